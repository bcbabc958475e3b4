"""Fits many series of one model side by side, from a start that is known to be good.

On a short series, most of a fit's time goes to the search for a start and to the safeguards of Newton's method.
Here plain scoring on Euler's likelihood leads to plain Newton steps, with the algebra done for all series at once.
A series on which that does not end at a regular maximum is left to the full method.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Formula, Series
from lamperti.runtime.fitting.newton import Space
from lamperti.runtime.fitting.start import Scoring, Search
from lamperti.runtime.inference.blocks import responses
from lamperti.runtime.kernels.evaluation import unpack
from lamperti.runtime.longrun.formulas import formulas_of
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.total import Total


@dataclass(frozen=True)
class Maxima:
    """A row for each series; the rest means nothing where `found` is false."""

    found: Flags
    theta: Floats
    value: Floats
    variances: Floats

    @classmethod
    def none(cls, count: int, start: Floats) -> "Maxima":
        theta = np.array(np.broadcast_to(start, (count, start.shape[-1])))
        return cls(np.zeros(count, dtype=bool), theta, np.full(count, np.nan), np.full_like(theta, np.nan))


def fit_all(
    compiled: Compiled, density: Density, series: Sequence[Steps | None], start: Floats, fixed: Mapping[int, float]
) -> tuple[Maxima, Maxima]:
    """The maxima of Euler's likelihood, and those of the density's.

    Where that is the expansion with a way to the exact density, the expansion alone serves every series on which
    its errors add up to no more than the density allows for all the steps together.
    """
    formula = density.series if isinstance(density, Automatic) else density
    if (first := next(filter(None, series), None)) is None:
        return (Maxima.none(len(series), start),) * 2
    space = Search(compiled, first, dict(enumerate(start.tolist())), fixed).space
    in_diffusion = np.array([not slope.equals(0) for slope in responses(formulas_of(compiled))[1]], dtype=bool)
    euler = compiled.program(Scoring, equal_steps=first.equal)
    guides = [Total(euler, one, compiled.coordinate) if one else None for one in series]
    rough = _climb(guides, start, space, 1e-2, 15, in_diffusion)
    if not isinstance(formula, Formula):
        return rough, Maxima.none(len(series), start)

    program = formula.program(equal_steps=first.equal)
    totals = [
        Total(program, one, compiled.coordinate) if one and found else None
        for one, found in zip(series, rough.found, strict=True)
    ]
    fine = _climb(totals, rough.theta, space, 1e-7, 6)
    for i, one in enumerate(series):
        if isinstance(density, Automatic) and isinstance(formula, Series) and one and fine.found[i]:
            errors = formula.errors(fine.theta[i].tolist(), one)
            fine.found[i] = errors.mean() <= density.tolerance
    return rough, fine


@np.errstate(all="ignore")
def _climb(
    totals: Sequence[Total | None], start: Floats, space: Space, goal: float, limit: int, wary: Flags | bool = False
) -> Maxima:
    """Full steps, the last of which is one that was to gain less than `goal`.

    After a step that overshot, the `wary` parameters wait a round: a diffusion would take the misfit for noise.
    """
    count, free = len(totals), space.free
    result = Maxima.none(count, start)
    rows = np.flatnonzero([total is not None for total in totals])
    heights = np.full(count, -np.inf)
    for _ in range(limit):
        if not len(rows):
            break
        theta = result.theta[rows]
        points = zip(rows.tolist(), theta.tolist(), strict=True)
        sums = np.array([total.sums(point, 2) for i, point in points if (total := totals[i])])
        value, gradient, hessian = (part.T for part in unpack(sums.T, len(free)))
        covariance = _inverse(-hessian[:, free][:, :, free])
        step = np.zeros_like(theta)
        step[:, free] = np.einsum("bij,bj->bi", covariance, gradient[:, free])
        overshot = value < heights[rows] - 1
        step[overshot] *= np.logical_not(wary)
        heights[rows] = value
        gain, moved = np.einsum("bi,bi->b", step[:, free], gradient[:, free]) / 2, space.bent(theta, step)
        sound = np.isfinite(value + gain) & ((space.lower < moved) & (moved < space.upper) | ~free).all(axis=1)
        still = (np.abs(step) <= goal**0.5 * np.maximum(np.abs(theta), space.typical)).all(axis=1)
        done = sound & still & (gain < goal) & ~overshot
        result.theta[rows], result.value[rows], result.found[rows] = moved, value + gain, done
        result.variances[np.ix_(rows, free)] = np.einsum("bii->bi", covariance)
        rows = rows[sound & ~done]
    return result


def _inverse(matrices: Floats) -> Floats:
    """NaN unless clearly positive definite."""
    scale = np.einsum("bii->bi", matrices) ** -0.5
    scales = scale[:, :, None] * scale[:, None, :]
    sizes, vectors = np.linalg.eigh(np.nan_to_num(matrices * scales, posinf=0.0, neginf=0.0))
    inverse: Floats = vectors / np.where(sizes > 1e-10, sizes, np.nan)[:, None, :] @ vectors.transpose(0, 2, 1) * scales
    return inverse
