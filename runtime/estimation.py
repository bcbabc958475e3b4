"""Maximum likelihood, from the search for a start to the verdict on the result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.evaluation import Total
from lamperti.runtime.identification import Identification
from lamperti.runtime.newton import Optimum, Stop, maximise
from lamperti.runtime.start import Search

_MAX_STARTS = 4


@dataclass(frozen=True)
class Estimate:
    optimum: Optimum
    unidentified: Flags
    rank: int  # how many parameters were in effect estimated


def estimate(
    compiled: Compiled, x: Floats, dt: float | Floats, given: Mapping[int, float], fixed: Mapping[int, float]
) -> Estimate:
    """`given` and `fixed` map positions of parameters to values. A complete start is used as it stands."""
    search = Search(compiled, x, dt, given, fixed)
    total = Total(compiled.density(equal_steps=not isinstance(dt, np.ndarray)), x, dt, compiled.coordinate)
    identify = Identification(compiled, x)
    known = {**given, **fixed}
    complete = [np.array([known[j] for j in sorted(known)])] if len(known) == len(compiled.parameters) else []

    def climb(theta: Floats, held: Flags) -> Optimum:
        space = replace(search.space, free=search.space.free & ~held)
        return maximise(lambda point: total.derivatives(point.tolist()), theta, space)

    best = None
    for start in islice(chain(complete, search.starts()), _MAX_STARTS):
        held, _ = identify(start, search.space.free)
        optimum = climb(start, held)
        if optimum.stop is Stop.UNDEFINED:
            continue
        redundant, unidentified = identify(optimum.theta, search.space.free)
        if (redundant != held).any():  # the start or the end is special, as when a factor is zero
            optimum = climb(optimum.theta, redundant)
            redundant, unidentified = identify(optimum.theta, search.space.free)
        if best is None or _better(optimum, best.optimum):
            best = Estimate(optimum, unidentified, int((search.space.free & ~redundant).sum()))
        if best.optimum.stop is Stop.CONVERGED:
            break
    if best is None:
        raise ModelError(
            "the likelihood is not defined at the values given, or at any that were tried with them: the diffusion "
            "must be positive, and both formulas finite, over the whole range of the data; check the model, "
            "start= and fixed="
        )
    return best


def _better(new: Optimum, old: Optimum) -> bool:
    return new.value > old.value - (1e-3 if new.stop is Stop.CONVERGED else 0.0)
