"""Maximum likelihood, from the search for a start to the verdict on the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.fitting.identification import Identification
from lamperti.runtime.fitting.newton import Optimum, Space, Stop
from lamperti.runtime.fitting.start import Search
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.steps import Steps

_ENDLESS = (Stop.RUNAWAY, Stop.EXHAUSTED)
_FLATTENINGS = (0.05, 0.1, 0.2, 0.4, 0.7)


@dataclass(frozen=True)
class Estimate:
    optimum: Optimum
    unidentified: Flags
    rank: int  # how many parameters were in effect estimated


def estimate(
    compiled: Compiled,
    steps: Steps,
    likelihood: SeriesLikelihood,
    given: Mapping[int, float],
    fixed: Mapping[int, float],
    *,
    local: bool,
) -> Estimate:
    """`given` and `fixed` map positions of parameters to values. A complete start is tried first.

    An approximate likelihood may rise without end where it is not valid. For one of those, `local` lets any
    maximum win over a search that ran away.
    """
    search, identify = Search(compiled, steps, given, fixed), Identification(compiled, steps)
    known = {**given, **fixed}
    complete = []
    if len(known) == len(compiled.parameters):
        given_start = np.array([known[j] for j in sorted(known)])
        tamed = search.tamed(given_start)  # it may lie outside an approximate density's support
        complete = [given_start if local and likelihood.value(tamed.tolist()) == -math.inf else tamed]
    best, highest = None, -math.inf
    for starts in chain([complete], search.starts()):
        if len(starts) > 1 or best is not None:
            # Euler's likelihood has spikes where sigma nearly vanishes at one value; the true one is far lower there.
            values = [likelihood.value(start.tolist()) for start in starts]
            highest = max([highest, *values])
            starts = [start for start, value in zip(starts, values, strict=True) if value >= highest - steps.count]
        for start in starts:
            start = _within_support(start, likelihood, search.space) if local else start
            rival = best.optimum.value if best and not local and best.optimum.stop in _ENDLESS else -math.inf
            found = _from_start(start, likelihood, search, identify, rival)
            if found.optimum.stop is not Stop.UNDEFINED and (
                best is None or _merit(found, local) > _merit(best, local)
            ):
                best = found
        if best is not None:
            highest = max(highest, best.optimum.value) if not local else highest
            if best.optimum.stop is Stop.CONVERGED:
                break
    if best is None:
        raise ModelError(
            "the likelihood is not defined at the values given, or at any that were tried with them: the diffusion "
            "must be positive, and both formulas finite, over the whole range of the data, and an approximate "
            "density positive at every step; check the model, start=, fixed= and method=. A high power of x may "
            "also overflow: then divide the data by a typical value"
        )
    return best


def _from_start(
    start: Floats, likelihood: SeriesLikelihood, search: Search, identify: Identification, rival: float
) -> Estimate:
    space = search.space

    def redundancy(theta: Floats, movable: Flags) -> tuple[Flags, Flags]:
        """What holds only at this very point, as at b = 0 in b**2, is no lack of identification."""
        if search.tells_apart(theta, space.free):
            return (np.zeros_like(movable),) * 2
        here = identify(theta, space.free)
        if not here[0].any():
            return here
        nearby = np.where(movable, theta + 0.05 * space.typical * np.linspace(1, 2, len(theta)), theta)
        ordinary = np.where(movable, space.typical * np.linspace(1.1, 1.3, len(theta)), theta)
        return min(here, identify(nearby, space.free), identify(ordinary, space.free), key=lambda found: found[0].sum())

    held, _ = redundancy(start, space.free)
    reduced = replace(space, free=space.free & ~held)
    optimum = likelihood.climb(start, reduced, rival)
    if optimum.stop in _ENDLESS and (beyond := _through_infinity(optimum.theta, reduced)) is not None:
        optimum = max(optimum, likelihood.climb(beyond, reduced, rival), key=lambda found: found.value)
    redundant, unidentified = redundancy(optimum.theta, space.free & ~optimum.at_bound)
    if (redundant != held).any():  # a factor ended on a bound of zero, and took others with it
        optimum = likelihood.climb(optimum.theta, replace(space, free=space.free & ~redundant))
    return Estimate(optimum, unidentified, int((space.free & ~redundant).sum()))


def _within_support(start: Floats, likelihood: SeriesLikelihood, space: Space) -> Floats:
    """Milstein's density, for one, is zero for a step far down. A flatter diffusion has its edge further away."""
    exponents = np.where(space.coupling.any(axis=0) & space.free, start, 0.0)
    if not exponents.any() or likelihood.value(start.tolist()) > -math.inf:
        return start
    flatter = (np.clip(space.move(start, -share * exponents), space.lower, space.upper) for share in _FLATTENINGS)
    return next((theta for theta in flatter if likelihood.value(theta.tolist()) > -math.inf), start)


def _through_infinity(theta: Floats, space: Space) -> Floats | None:
    """As kappa in kappa*(mu - x) passes zero, mu passes infinity. This is a start on the other side."""
    with np.errstate(divide="ignore"):
        remoteness = np.log(np.abs(theta) / space.typical)
    passing = (
        space.free
        & ~space.coupling.any(axis=1)
        & (np.abs(remoteness) > 2)
        & (space.lower < -theta)
        & (-theta < space.upper)
    )
    if passing.sum() < 2 or not np.isfinite(remoteness[passing]).all():
        return None
    back = np.sign(remoteness) * (np.abs(remoteness[passing]).min() - 1)
    return np.where(passing, -theta * np.exp(-back), theta)


def _merit(found: Estimate, local: bool) -> tuple[bool, float]:
    """A maximum beats a search that stalled at a singularity, and wins a near tie with one that ran away."""
    stop = found.optimum.stop
    converged = stop is Stop.CONVERGED
    return converged or not (local or stop in (Stop.STALLED, Stop.UNSURE)), found.optimum.value + 1e-3 * converged
