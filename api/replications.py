"""The work of a study: simulate some of its paths and fit them. It runs wherever an executor puts it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.methods import choose
from lamperti.routing import density_for
from lamperti.runtime.arrays import Floats
from lamperti.runtime.batch import Maxima, fit_all
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.steps import Steps
from lamperti.simulation import Design

if TYPE_CHECKING:
    from lamperti.result import Fit

CONVERGED, NOT_CONVERGED, REFUSED, LOST = "converged", "did not converge", "refused by fit", "path failed"


@dataclass(frozen=True)
class Outcome:
    """Of one replication."""

    status: str
    theta: Floats
    std_err: Floats
    loglik: float = math.nan
    statistics: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Experiment:
    design: Design
    start: tuple[float, ...]
    fixed: Mapping[str, float]
    options: Mapping[str, Any]  # for Model.fit
    statistic: Callable[[Fit], Mapping[str, float]] | None = None

    @property
    def share(self) -> int:
        """The replications in one task. It does not depend on the executor, and so neither do the results."""
        enough = 2 ** int(math.log2(max(2**18 / self.design.n, 1)))
        return min(enough, 128 if self.statistic is None else 16)

    def run(self, first: int) -> list[Outcome]:
        values, intervals = self.design.draw(first, min(self.share, self.design.paths - first))
        steps = list(intervals) if np.ndim(intervals) == 2 else [intervals] * len(values)  # type: ignore[arg-type]
        rough, fine = self._quickly(values, steps)
        return [
            Outcome(CONVERGED, fine.theta[i], np.sqrt(fine.variances[i]), fine.value[i])
            if fine.found[i] and self.statistic is None
            else self._in_full(x, dt, fine.theta[i] if fine.found[i] else rough.theta[i] if rough.found[i] else None)
            for i, (x, dt) in enumerate(zip(values, steps, strict=True))
        ]

    def _in_full(self, x: Floats, dt: Any, start: Floats | None) -> Outcome:
        missing = np.full(len(self.start), np.nan)
        if np.isnan(x[-1]):
            return Outcome(LOST, missing, missing)
        try:
            fit = self.design.model.fit(x, dt, start=start, fixed=self.fixed, **self.options)
        except (DataError, ModelError):
            return Outcome(REFUSED, missing, missing)
        outcome = Outcome(NOT_CONVERGED, fit._theta, np.sqrt(fit._covariance.diagonal()), fit.loglik)
        if not fit.converged:
            return outcome
        return replace(outcome, status=CONVERGED, statistics=self.statistic and dict(self.statistic(fit)))

    def _quickly(self, values: Floats, steps: list[Any]) -> tuple[Maxima, Maxima]:
        """The maxima of Euler's likelihood, and of the chosen one where a formula gives that."""
        model, (lo, hi) = self.design.model, self.design.model.domain
        held = {model.parameters.index(name): value for name, value in self.fixed.items()}
        start = np.array([held.get(j, value) for j, value in enumerate(self.start)])
        low, high = values.min(axis=1), values.max(axis=1)
        usable = (lo < low) & (low < high) & (high < hi) & (self.options.get("estimator", "fiml") == "fiml")
        series = [Steps.along(x, dt) if ok else None for x, dt, ok in zip(values, steps, usable, strict=True)]
        simulation = {name: self.options.get(name) for name in ("paths", "substeps", "seed")}
        method = choose(self.options.get("method", "auto"), self.options.get("order"), **simulation)
        return fit_all(model._compiled, density_for(model._spec, method, self.design.n), series, start, held)
