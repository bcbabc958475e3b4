"""Which modules and which of the runtime's densities carry out a method."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from lamperti.loading import load
from lamperti.methods import DEFAULT, DEFAULT_ORDER, Method
from lamperti.runtime import simulated
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import WORTH_DERIVING, Automatic, Density, Formula, LongSteps, Numerical, Series
from lamperti.runtime.errors import ModelError
from lamperti.runtime.integrated.averaged import Averaged
from lamperti.runtime.integrated.bessel import Bessel, Resummed
from lamperti.runtime.integrated.exponential import Waited
from lamperti.runtime.integrated.series import MixedSeries
from lamperti.runtime.integrated.solved import Solved
from lamperti.spec import Spec

if TYPE_CHECKING:
    from lamperti.sampling import Law

_FINER = Method("auto", 4)
_LONG = 50_000  # steps, from which one numerical solution would take longer than all the others
# What the series may be out by: in a whole log-likelihood, and in one step at most and at least.
_BUDGET, _LOOSEST, _TIGHTEST = 1e-3, 1e-6, 1e-9


@lru_cache(maxsize=1024)
def density_for(spec: Spec, method: Method, steps: int | None = None) -> Density:
    """For a series of so many steps, or for single densities."""
    base = load(spec, DEFAULT)
    if not method.approximate:
        tolerance, series = _tolerance(method, steps), Series(_judge(spec, method), "hermite")
        if not base.closed:
            numerical = Numerical(base, partial(_finer, spec), tolerance, eager=(steps or 0) >= _LONG)
            return Automatic(series, numerical, tolerance, base.domain, True)
        if method.name == "auto" and steps is not None and base.uses("log_bessel"):  # the series is cheaper
            return Automatic(series, LongSteps(base, "closed_form"), tolerance, base.domain, False)
        return Formula(base, "closed_form")
    if method.simulated:
        compiled = load(spec, Method("bridge")) if method.name == "bridge" else base
        return simulated.Simulated(
            compiled, getattr(simulated, method.name), method.paths, method.substeps, method.seed
        )
    if method in (Method("euler"), Method("hermite", DEFAULT_ORDER)):
        return Formula(base, method.name)
    compiled = load(spec, method)
    return Formula(compiled, compiled.method)


def integrated_density(spec: Spec, method: Method, law: Law, steps: int | None = None) -> Density:
    """IOML's density, whose `dt` is the mean interval."""
    if method.simulated:
        raise ModelError(f"IOML cannot use the simulated density {method.name}; leave method= at auto, which is exact")
    if len(law.atoms.logs) == 1:
        return density_for(spec, method, steps)
    base, tolerance = load(spec, DEFAULT), _tolerance(method, steps)
    order = method.order if method.name in ("auto", "hermite", "hermite-density") else DEFAULT_ORDER
    terms = load(spec, Method("hermite-terms", order))
    if law.is_exponential and method.name in ("hermite", "hermite-density"):
        return Bessel(terms, "hermite_terms")
    if method.name == "hermite":
        return MixedSeries(terms, law.rules)
    if method.approximate:
        return Averaged(terms, law.rules, density_for(spec, method), exact=False)

    judge = _judge(spec, method)
    exact: Density = Averaged(terms, law.rules, Formula(base, "closed_form"), exact=True)
    if not base.closed:
        exact = Solved(base, partial(_best_series, spec, (terms, judge)), law.rules, tolerance)
    if law.is_exponential:
        return Automatic(Resummed(judge, "hermite_terms", terms), Waited(base, exact), tolerance, base.domain, True)
    return Automatic(MixedSeries(terms, law.rules, judge), exact, tolerance, base.domain, True)


def _best_series(spec: Spec, usual: tuple[Compiled, Compiled], steps: int) -> list[tuple[Compiled, Compiled]]:
    finer = _finer(spec) if steps >= WORTH_DERIVING else None
    return [usual] if finer is None else [(load(spec, Method("hermite-terms", _FINER.order)), finer), usual]


def _tolerance(method: Method, steps: int | None) -> float:
    if method.name != "auto":
        return _TIGHTEST
    return 1e-8 if steps is None else min(max(_BUDGET / steps, _TIGHTEST), _LOOSEST)


def _judge(spec: Spec, method: Method) -> Compiled:
    """The module that estimates the error of the series."""
    return load(spec, method if method.name == "auto" else DEFAULT)


@lru_cache(maxsize=256)
def _finer(spec: Spec) -> Compiled | None:
    try:
        return load(spec, _FINER)
    except ModelError:  # too large to derive; it only saves time
        return None
