"""A law of sampling intervals as weighted points, and the short quadrature rules that are made from those.

All that is averaged over an interval, such as exp(-a*dt) or exp(-a/dt), is smooth in log(dt) whatever a is.
So the points are placed, and the rules are Gaussian, in that variable.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.quadrature import gauss_rule

MAX_POWER = 16  # of the interval, or of its reciprocal, that the points are laid out for
_NODES, _NATS = 16, 8.0  # in a panel, and by how much the log density may change across one
_LOWEST, _HIGHEST, _UNDERFLOW = -600.0, 300.0, -700.0


@dataclass(frozen=True, eq=False)
class Atoms:
    """Logs of intervals, rising, and of their probabilities.

    A tail that falls only like a power is cut off: below `floor`, or above `ceiling`, the law goes on unseen.
    """

    logs: Floats
    log_weights: Floats
    floor: float = -math.inf
    ceiling: float = math.inf

    def scaled(self, factor: float) -> "Atoms":
        shift = math.log(factor)
        return Atoms(self.logs + shift, self.log_weights, self.floor + shift, self.ceiling + shift)

    def moment(self, k: float) -> float:
        """Infinite if the terms do not fall towards an end that is cut off."""
        terms, total = self.log_weights + k * self.logs, 0.0
        for distance in (self.logs - self.floor, self.ceiling - self.logs):
            last, before = (log_sum(terms[(lo <= distance) & (distance < lo + 8)]) for lo in (0, 8))
            if last > before - 1e-3 and last > -np.inf:
                return math.inf
            total += math.exp(last) / math.expm1(before - last) if last > before - 700 else 0.0
        with np.errstate(over="ignore"):
            return total + float(np.exp(log_sum(terms)))

    def completed(self, k: float) -> "Atoms":
        """With what lies below the floor put on the lowest point, so that the k-th moment is right if it exists."""
        missing = self.moment(k) - math.exp(log_sum(self.log_weights + k * self.logs))
        if not 0 < missing < math.inf or self.floor == -math.inf:
            return self
        lowest = np.logaddexp(self.log_weights[0], math.log(missing) - k * self.logs[0])
        return replace(self, log_weights=np.append(lowest, self.log_weights[1:]))

    def gauss(self, edges: Floats, counts: Sequence[int]) -> "Atoms":
        """Between each two edges, the Gauss rule of the law itself with so many nodes."""
        cuts = np.searchsorted(self.logs, edges)
        cuts[0], cuts[-1] = 0, len(self.logs)
        rules = [
            _gauss(self.logs[a:b], self.log_weights[a:b], count)
            for (a, b), count in zip(pairwise(cuts), counts, strict=True)
            if a < b
        ]
        logs, log_weights = map(np.concatenate, zip(*rules, strict=True))
        return Atoms(logs, log_weights, self.floor, self.ceiling)

    def thinned(self, width: float) -> "Atoms":
        """Where points crowd within this width, a Gauss rule stands for them."""
        edges = np.append(np.unique(np.floor(self.logs / width)) * width, math.inf)
        return self.gauss(edges, [_NODES] * (len(edges) - 1))

    def rule(self, tolerance: float) -> "Atoms":
        """Few points: for bounded functions, and for powers up to the fourth that have a mean."""
        shares = [k * self.logs - math.log(self.moment(k)) for k in range(5)]
        importance = self.log_weights + np.max(shares, axis=0) - math.log(tolerance)
        matters = self.logs[importance > -5]
        edges = np.linspace(matters[0], matters[-1], math.ceil((matters[-1] - matters[0]) / 1.5) + 2)
        cuts = [0, *np.searchsorted(self.logs, edges[1:-1]), len(self.logs)]
        nats = [log_sum(importance[a:b]) for a, b in pairwise(cuts)]
        return self.gauss(edges, [math.ceil(max(n, 0.1) / 2.8) for n in nats])


def log_sum(terms: Floats) -> float:
    top = terms.max(initial=-np.inf)
    return float(top + np.log(np.exp(terms - top).sum())) if np.isfinite(top) else float(top)


def of_values(intervals: Floats, probabilities: Floats, width: float) -> Atoms:
    """Of rising values."""
    return Atoms(np.log(intervals), np.log(probabilities)).thinned(width / 4)


def of_mixture(parts: Sequence[Atoms], weights: Sequence[float]) -> Atoms:
    logs = np.concatenate([part.logs for part in parts])
    log_weights = np.concatenate([part.log_weights + math.log(w) for part, w in zip(parts, weights, strict=True)])
    floor, ceiling = max(part.floor for part in parts), min(part.ceiling for part in parts)
    order = np.argsort(logs)
    return Atoms(logs[order], log_weights[order], floor, ceiling)


@np.errstate(all="ignore")
def of_density(
    log_density: Callable[[Floats], Floats],
    landmarks: Floats,
    width: float,
    support: tuple[float, float] = (-math.inf, math.inf),
    cdf: Callable[[Floats], Floats] | None = None,
) -> Atoms:
    """From the log density of t = log(dt), for a law of mean near 1. All arguments are in t.

    `landmarks` lie across the bulk of the law, however narrow it is. No panel near it is wider than `width`.
    `cdf` finds jumps, and the mass at a pole.
    """
    ends = support[1] - 0.5 ** np.arange(1, 16)
    grid = np.concatenate([np.arange(_LOWEST, _HIGHEST + 1), np.arange(-20, 10, width), landmarks, ends])
    grid = np.unique(np.clip(grid, max(support[0], _LOWEST), min(support[1], _HIGHEST)))
    heights = np.nan_to_num(log_density(grid), nan=-np.inf, neginf=-np.inf)
    first = max(int(np.argmax(heights - MAX_POWER * np.minimum(grid, 0) > -60)) - 1, 0)
    last = min(len(grid) - int(np.argmax(heights[::-1] > _UNDERFLOW)), len(grid) - 1)
    floor, ceiling = -math.inf, math.inf

    def straight(end: float) -> bool:
        return bool(abs(np.diff(log_density(end + np.arange(-1.0, 2.0)), 2)[0]) < 1e-4)

    if grid[first] < -90 and straight(grid[first] + 30):
        floor = max(min(-90.0, math.floor(grid[np.argmax(heights > -60)])), grid[first])
    if grid[last] > 40 and straight(0.7 * grid[last]):
        ceiling = min(max(120.0, math.ceil(grid[heights > -60][-1])), grid[last] - 1)
    grid = grid[first : last + 1]
    grid = grid[(floor <= grid) & (grid <= ceiling)]

    nodes, weights, _ = gauss_rule(_NODES)

    def panels(lo: Floats, hi: Floats) -> tuple[Floats, Floats, Floats]:
        t = lo[:, None] + (hi - lo)[:, None] * nodes
        height = np.nan_to_num(log_density(t), nan=-np.inf, neginf=-np.inf, posinf=-np.inf)
        return t, height, height + np.log((hi - lo)[:, None] * weights)

    lo, hi, done = grid[:-1], grid[1:], []
    while len(lo):
        middle = (lo + hi) / 2
        t, height, terms = panels(lo, hi)
        mass = np.logaddexp.reduce(terms, axis=1)
        halves = np.logaddexp.reduce(np.hstack([panels(lo, middle)[2], panels(middle, hi)[2]]), axis=1)
        rough = np.abs(mass - halves) * np.minimum(1e3 * (hi - lo), 1) > 2e-14 * (1 + np.abs(mass))
        rough &= mass > _UNDERFLOW
        if cdf is not None:  # a jump can hide between a panel's end and its first node
            bulk = np.abs(middle) < 30
            rough[bulk] |= np.abs(np.exp(mass[bulk]) - (cdf(hi[bulk]) - cdf(lo[bulk]))) > 1e-12
        steep = (np.ptp(height, axis=1) > _NATS * np.where(hi < 0, 3, 1)) & (height.max(axis=1) > _UNDERFLOW)
        split = (rough | steep) & (hi - lo > 1e-13 * (1 + np.abs(hi))) & (len(lo) < 2000)
        if cdf is not None:
            tiny = ~split & (hi - lo < 1e-5) & (mass > np.log(hi - lo) + 3)
            terms[tiny] += (np.log(np.maximum(cdf(hi[tiny]) - cdf(lo[tiny]), 0)) - mass[tiny])[:, None]
        done.append((t[~split].ravel(), terms[~split].ravel()))
        lo, hi = np.concatenate([lo[split], middle[split]]), np.concatenate([middle[split], hi[split]])
    logs, log_weights = map(np.concatenate, zip(*done, strict=True))
    order = np.argsort(logs)
    order = order[np.isfinite(log_weights[order])]
    atoms = Atoms(logs[order], log_weights[order], floor, ceiling)
    return atoms if cdf is None else atoms.thinned(1e-3)  # the points crowd at poles and jumps


def _gauss(points: Floats, log_weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Golub and Welsch's rule, from Lanczos's recurrence on the points."""
    if len(points) <= count:
        return points, log_weights
    mass = log_sum(log_weights)
    basis = np.zeros((count, len(points)))
    basis[0] = np.exp((log_weights - mass) / 2)
    centre = basis[0] ** 2 @ points
    offsets = points - centre
    for k in range(1, count):
        vector = offsets * basis[k - 1]
        for _ in range(2):
            vector -= (basis[:k] @ vector) @ basis[:k]
        if (norm := np.linalg.norm(vector)) <= 1e-13 * np.ptp(points):
            basis = basis[:k]
            break
        basis[k] = vector / norm
    nodes, vectors = np.linalg.eigh((basis * offsets) @ basis.T)
    kept = vectors[0] != 0
    return centre + nodes[kept], mass + 2 * np.log(np.abs(vectors[0, kept]))
