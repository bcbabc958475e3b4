"""What a step's length tells about its duration: the constants of Aït-Sahalia and Mykland's section 5.

The interval Delta0 has mean 1, u given Delta0 is N(0, Delta0), and rho_k(u) = E[Delta0**k | u].
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.integrated.intervals import MAX_POWER, Atoms

_PROBES = ((0,), (24,), (0, 1, 1), (4, -1, -1), (12, -3, -3), (0, 2, 2), (8, -4, 2))
_CHUNK = 1 << 16  # terms at a time, so that they stay in the cache


def log_mixture(atoms: Atoms, k: float, log_u: Floats) -> Floats:
    """The log of E[Delta0**k times the normal density of u with variance Delta0]."""
    base, result = atoms.log_weights + (k - 0.5) * atoms.logs - 0.5 * math.log(2 * math.pi), np.empty(len(log_u))
    rows, precision = max(_CHUNK // len(base), 1), np.exp(-atoms.logs) / 2
    with np.errstate(over="ignore", invalid="ignore"):
        for first in range(0, len(log_u), rows):
            terms = base - np.exp(2 * log_u[first : first + rows, None]) * precision
            top = terms.max(axis=1, keepdims=True)
            result[first : first + rows] = top[:, 0] + np.log(np.exp(np.fmax(terms - top, -50)).sum(axis=1))
    return result


class Posterior:
    """Means over u, by the trapezoidal rule in log u. Beyond the grid the terms are taken to fall geometrically."""

    def __init__(self, atoms: Atoms) -> None:
        kept = (atoms.log_weights + 2 * MAX_POWER * atoms.logs > -60) | (atoms.logs < 0)
        self._atoms = Atoms(atoms.logs[kept], atoms.log_weights[kept], atoms.floor, atoms.ceiling)
        self._known: dict[tuple[int, ...], float] = {}
        self._rows: dict[int, Floats] = {}

    def constant(self, n: int, powers: Sequence[int]) -> float:
        """E[u**n times the product of rho_k(u) over the powers k]; infinite if that does not exist."""
        key = (n, *sorted(powers))
        if key not in self._known:
            self._known[key] = 0.0 if n % 2 else self._mean(key, self._grid)
        return self._known[key]

    @cached_property
    def _grid(self) -> Floats:
        """Halving the spacing squares the error, so every other point need only be good to half the digits."""
        atoms = self._atoms
        lowest = max(atoms.logs[0] / 2 - 15, atoms.floor / 2 + 3)
        highest = min(atoms.logs[-1] / 2 + 3, atoms.ceiling / 4)
        for halvings in range(4, 10):
            grid: Floats = np.arange(math.floor(lowest * 2**halvings), highest * 2**halvings) / 2**halvings
            self._rows.clear()
            pairs = [(self._mean(probe, grid), self._mean(probe, grid, 2)) for probe in _PROBES]
            if not any(abs(fine - coarse) > 1e-8 * fine for fine, coarse in pairs if math.isfinite(fine + coarse)):
                break
        return grid

    def _mean(self, key: tuple[int, ...], grid: Floats, stride: int = 1) -> float:
        n, *powers = key
        logs = (n + 1) * grid + self._row(0, grid)
        for k in powers:
            logs += self._row(k, grid) if k else 0.0
        logs = logs[::stride]
        if (top := float(logs.max())) > 700:
            return math.inf
        total, unit = float(np.exp(logs - top).sum()), round(1 / float(stride * (grid[1] - grid[0])))
        for end, inner in ((logs[0], logs[unit]), (logs[-1], logs[-1 - unit])):
            if end > top - 50:
                if inner - end < 1e-3:
                    return math.inf
                total += math.exp(end - top) / math.expm1(min((inner - end) / unit, 700))
        return 2 * total * math.exp(top) / unit

    def _row(self, k: int, grid: Floats) -> Floats:
        """The log of u's density for k = 0, and else of rho_k."""
        if k not in self._rows:
            row = log_mixture(self._atoms, k, grid) - (self._row(0, grid) if k else 0.0)
            self._rows[k] = row if k <= 0 or self._atoms.moment(k - 0.5) < math.inf else row + math.inf
        return self._rows[k]
