"""Maximum likelihood, from the search for a start to the verdict on the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.identification import Identification
from lamperti.runtime.newton import Optimum, Space, Stop
from lamperti.runtime.series import SeriesLikelihood
from lamperti.runtime.start import Search


@dataclass(frozen=True)
class Estimate:
    optimum: Optimum
    unidentified: Flags
    rank: int  # how many parameters were in effect estimated


def estimate(
    compiled: Compiled,
    x: Floats,
    dt: float | Floats,
    likelihood: SeriesLikelihood,
    given: Mapping[int, float],
    fixed: Mapping[int, float],
    *,
    local: bool,
) -> Estimate:
    """`given` and `fixed` map positions of parameters to values. A complete start is tried first, as it stands.

    An approximate likelihood may rise without end where it is not valid. For one of those, `local` lets any
    maximum win over a search that ran away.
    """
    search, identify = Search(compiled, x, dt, given, fixed), Identification(compiled, x)
    known = {**given, **fixed}
    complete = [np.array([known[j] for j in sorted(known)])] if len(known) == len(compiled.parameters) else []
    best, highest = None, -math.inf
    for starts in chain([complete], search.starts()):
        if len(starts) > 1 or best is not None:
            # Euler's likelihood has spikes where sigma nearly vanishes at one value; the true one is far lower there.
            values = [likelihood.value(start.tolist()) for start in starts]
            highest = max([highest, *values])
            starts = [start for start, value in zip(starts, values, strict=True) if value >= highest - len(x)]
        for start in starts:
            found = _from_start(start, likelihood, search.space, identify)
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
            "density positive at every step; check the model, start=, fixed= and method="
        )
    return best


def _from_start(start: Floats, likelihood: SeriesLikelihood, space: Space, identify: Identification) -> Estimate:
    held, _ = identify(start, space.free)
    optimum = likelihood.climb(start, replace(space, free=space.free & ~held))
    redundant, unidentified = identify(optimum.theta, space.free)
    if (redundant != held).any():  # the start or the end is special, as when a factor is zero
        optimum = likelihood.climb(optimum.theta, replace(space, free=space.free & ~redundant))
        redundant, unidentified = identify(optimum.theta, space.free)
    if redundant.any() and optimum.stop is Stop.CONVERGED:
        # Parameters that matter at ordinary values but not here have run so far that their terms died out.
        ordinary = space.typical * np.linspace(1.1, 1.3, len(start))
        structural, involved = identify(np.where(space.free & ~optimum.at_bound, ordinary, optimum.theta), space.free)
        if structural.sum() < redundant.sum():
            optimum = replace(optimum, stop=Stop.RUNAWAY, moving=unidentified & ~involved)
    return Estimate(optimum, unidentified, int((space.free & ~redundant).sum()))


def _merit(found: Estimate, local: bool) -> tuple[bool, float]:
    """A maximum wins a near tie with a search that did not finish."""
    converged = found.optimum.stop is Stop.CONVERGED
    return local and converged, found.optimum.value + 1e-3 * converged
