"""Which modules and which of the runtime's densities carry out a method."""

from functools import lru_cache, partial

from lamperti.loading import load
from lamperti.methods import DEFAULT, DEFAULT_ORDER, Method
from lamperti.runtime import simulated
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Formula, Numerical
from lamperti.runtime.errors import ModelError
from lamperti.spec import Spec

_FINER = Method("auto", 4)
# What the series may be out by: in a whole log-likelihood, and in one step at most and at least.
_BUDGET, _LOOSEST, _TIGHTEST = 1e-3, 1e-6, 1e-9


@lru_cache(maxsize=1024)
def density_for(spec: Spec, method: Method, steps: int | None = None) -> Density:
    """For a series of so many steps, or for single densities."""
    base = load(spec, DEFAULT)
    if method.name in ("auto", "exact"):
        tolerance = _TIGHTEST
        if method.name == "auto":
            tolerance = 1e-8 if steps is None else min(max(_BUDGET / steps, _TIGHTEST), _LOOSEST)
        series = Formula(load(spec, method) if method.name == "auto" else base, "hermite")
        if not base.closed:
            return Automatic(series, Numerical(base, partial(_finer, spec), tolerance), tolerance)
        closed = Formula(base, "closed_form")
        cheaper_series = method.name == "auto" and steps is not None and base.uses("log_bessel")
        return Automatic(series, closed, tolerance) if cheaper_series else closed
    if method.simulated:
        compiled = load(spec, Method("bridge")) if method.name == "bridge" else base
        return simulated.Simulated(
            compiled, getattr(simulated, method.name), method.paths, method.substeps, method.seed
        )
    if method in (Method("euler"), Method("hermite", DEFAULT_ORDER)):
        return Formula(base, method.name)
    compiled = load(spec, method)
    return Formula(compiled, compiled.method)


@lru_cache(maxsize=256)
def _finer(spec: Spec) -> Compiled | None:
    try:
        return load(spec, _FINER)
    except ModelError:  # too large to derive; it only saves time
        return None
