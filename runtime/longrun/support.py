"""The interval on which the process lives: the domain, cut where an edge moves with the parameters."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, pairwise

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import STEP, Value, ordered
from lamperti.runtime.longrun.formulas import Formulas, Process
from lamperti.runtime.tails.end import End

DISTANCES = 10 ** (1.2 * np.sinh(np.linspace(-5.1, 5.1, 161)))  # 1e-98 to 1e98, most of them near 1
_FRACTIONS = np.linspace(0, 1, 65)
_MAX_POINTS = 24


@dataclass(frozen=True)
class Support:
    """`rough` maps each kink or singularity that the process passes to the factor that vanishes there."""

    process: Process
    ends: tuple[End, End]
    rough: dict[float, Value]

    @cached_property
    def beside(self) -> list[tuple[End, End]]:
        """Each rough point, as seen from below and from above."""
        return [(self.process.end(point, 1), self.process.end(point, -1)) for point in self.rough]

    @property
    def singular(self) -> list[End]:
        """Where an integral may diverge: the two ends first."""
        return [*self.ends, *chain(*self.beside)]

    @property
    def interval(self) -> tuple[float, float]:
        return self.ends[0].point, self.ends[1].point

    @property
    def base(self) -> float:
        """Where the scale density is 1: at 0 on the line, 1 from the end of a half line, or in the middle."""
        lo, hi = self.interval
        if math.isinf(lo):
            return 0.0 if math.isinf(hi) else hi - max(1.0, abs(hi) * 1e-3)
        return lo + max(1.0, abs(lo) * 1e-3) if math.isinf(hi) else 0.5 * (lo + hi)

    @property
    def speed_finite(self) -> bool | None:
        return both([end.speed_finite for end in self.ends])

    def integrable(self, function: Value, power: float = 1) -> bool | None:
        """Whether |function|**power has a finite integral in the speed measure."""
        return both([end.integrable(function, power) for end in self.singular])


def both(verdicts: list[bool | None]) -> bool | None:
    return False if False in verdicts else None if None in verdicts else True


def find_support(process: Process, inside: float | None = None) -> Support:
    """Of several intervals, the one that holds `inside`, or else the only one with a stationary law."""
    with np.errstate(all="ignore"):
        pieces = list(_pieces(process, *process.formulas.compiled.domain, [_MAX_POINTS]))
    if inside is not None:
        pieces = [piece for piece in pieces if piece.interval[0] < inside < piece.interval[1]]
    if not pieces:
        raise ModelError(
            "the parameters are outside the model's range: the diffusion must be positive and the drift defined "
            + ("somewhere in the domain" if inside is None else f"at x = {inside:g}")
        )
    chosen = [piece for piece in pieces if piece.speed_finite] if len(pieces) > 1 else pieces
    if len(chosen) != 1:
        options = " or ".join("({!r}, {!r})".format(*piece.interval) for piece in pieces)
        raise ModelError(f"at these parameters the process may live on {options}; give the model one as its domain")
    return chosen[0]


@lru_cache(maxsize=64)
def scan(lo: float, hi: float) -> Floats:
    """Points at all distances from the ends and from zero, but none so near an end that a double zero is noise."""
    points = np.concatenate([-DISTANCES, [0.0], DISTANCES, lo + DISTANCES, hi - DISTANCES])
    if math.isfinite(hi - lo):
        points = np.append(points, lo + (hi - lo) * _FRACTIONS)
    margins = [min(1e-7 * abs(end), 1e-2 * (hi - lo)) if math.isfinite(end) else 0 for end in (lo, hi)]
    first, last = lo + margins[0], hi - margins[1]
    return np.unique(points[(points > first) & (points < last)])


def crossing(function: Callable[[Floats], Floats], left: float, right: float, enough: float = 0.0) -> float:
    """Where function > 0 stops or starts to hold: to the last digit, or until its change times x's is `enough`."""
    for _ in range(60):
        x = left + (right - left) * _FRACTIONS
        x[-1] = right
        values = function(x)
        positive = values > 0
        k = max(int((positive != positive[0]).argmax()), 1)
        left, right = float(x[k - 1]), float(x[k])
        before, after = abs(values[k - 1]), abs(values[k])
        if right - left <= math.ulp(left) or not before or not after or (before + after) * (right - left) < enough:
            break
    return right if after < before else left


def _pieces(process: Process, lo: float, hi: float, allowance: list[int]) -> Iterator[Support]:
    if hi - lo < 1e-12 * abs(lo) < math.inf:
        return
    x = scan(lo, hi)
    points = _special_points(process, x, allowance)
    if cuts := [point for point in points if not _is_passed(process, point)]:
        for start, stop in pairwise([lo, *cuts, hi]):
            yield from _pieces(process, start, stop, allowance)
        return
    mu, sigma = process.at(x, process.formulas.mu, process.formulas.sigma)
    if np.any((sigma > 0) & np.isfinite(mu)):
        yield Support(process, (process.end(lo, -1), process.end(hi, 1)), points)


def _special_points(process: Process, x: Floats, allowance: list[int]) -> dict[float, Value]:
    """The zeros of what stands under a root, a logarithm, a fraction bar or `abs`, and of the diffusion."""
    found: dict[float, Value] = {}
    for guard, slope in _guards(process.formulas):
        values, slopes = process.at(x, guard, slope)
        if not (values.min() > 0 and (slopes.min() >= 0 or slopes.max() <= 0)):
            for zero in _zeros(process, guard, slope, x, values, slopes):
                found |= {zero: guard} if all(abs(zero - other) > 1e-10 * abs(zero) for other in found) else {}
                allowance[0] -= 1
                if allowance[0] < 0:
                    raise ModelError(
                        f"the formulas have more than {_MAX_POINTS} kinks, poles or zeros of the diffusion in the "
                        "domain; give the model a narrower domain"
                    )
    return {zero: found[zero] for zero in sorted(found)}


def _zeros(process: Process, guard: Value, slope: Value, x: Floats, values: Floats, slopes: Floats) -> Iterator[float]:
    def run(function: Value, x: Floats) -> Floats:
        result: Floats = process.at(x, function)[0]
        return result

    keep = np.isfinite(values) & ((values != 0) | (slopes != 0) | (x == 0))  # not where it overflows or underflows
    x, values, slopes = x[keep], values[keep], slopes[keep] * np.sign(values[keep])
    yield from x[values == 0].tolist()
    signs = np.sign(values[:-1]) * np.sign(values[1:])
    brackets = [(x[k], x[k + 1]) for k in np.flatnonzero(signs < 0)]
    dips = np.flatnonzero((signs > 0) & (slopes[:-1] < 0) & (slopes[1:] > 0))  # may touch zero, or cross it twice
    for k in dips[np.argsort(np.abs(x[dips]))[:4]]:
        bottom = crossing(partial(run, slope), x[k], x[k + 1])
        depth = run(guard, np.array([bottom]))[0] / (values[k] + values[k + 1])
        if abs(depth) < 1e-12:
            yield bottom
        elif depth < 0:
            brackets += [(x[k], bottom), (bottom, x[k + 1])]
    for left, right in brackets:
        yield crossing(partial(run, guard), left, right)


@lru_cache(maxsize=256)
def _guards(formulas: Formulas) -> list[tuple[Value, Value]]:
    """The factors that can vanish, with their slopes."""
    waiting = [formulas.sigma]
    for value in ordered([formulas.mu, formulas.sigma]):
        if value.op in ("sqrt", "log", "reciprocal", "abs"):
            waiting.append(value.args[0])
        elif value.op in ("log1p", "asin", "acos"):
            waiting += [1 + value.args[0]] + ([] if value.op == "log1p" else [1 - value.args[0]])
    factors: dict[Value, None] = {}
    while waiting:
        value = waiting.pop()
        if value.op in ("multiply", "negative", "sqrt", "abs", "reciprocal"):
            waiting += dict.fromkeys(value.args)
        elif value.varies & STEP and value.op not in ("exp", "sign"):
            factors[value] = None
    lo, hi = formulas.compiled.domain
    return [(factor, formulas.slope(factor)) for factor in factors if factor is not formulas.x or lo < 0 < hi]


def _is_passed(process: Process, point: float) -> bool:
    """Engelbert and Schmidt's condition: 1/sigma**2 and mu/sigma**2 are integrable on both sides."""
    return all(
        end.speed_finite and end.settle(lambda at: not at.potential.split()[0])
        for end in (process.end(point, -1), process.end(point, 1))
    )
