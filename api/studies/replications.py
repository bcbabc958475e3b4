"""The work of a study: simulate some of its paths and fit them. It runs wherever an executor puts it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.data.timing import collapse
from lamperti.methods import choose
from lamperti.routing import density_for
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.fitting.batch import Maxima, fit_all
from lamperti.runtime.steps import Steps
from lamperti.studies.simulation import Design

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
    designs: tuple[Design, ...]  # one for each of the independent series that a replication fits together
    start: tuple[float, ...]
    fixed: Mapping[str, float]
    options: Mapping[str, Any]  # for Model.fit
    statistic: Callable[[Fit], Mapping[str, float]] | None = None

    @property
    def design(self) -> Design:
        """For the model, the parameters and the number of replications, which all share."""
        return self.designs[0]

    @property
    def steps(self) -> int:
        return sum(design.n for design in self.designs)

    @property
    def share(self) -> int:
        """The replications in one task. It does not depend on the executor, and so neither do the results."""
        enough = 2 ** int(math.log2(max(2**18 * min(len(self.designs), 16) / self.steps, 1)))
        return min(enough, 128 if self.statistic is None else 16)

    def run(self, first: int) -> list[Outcome]:
        drawn = [design.draw(first, min(self.share, design.paths - first)) for design in self.designs]
        rough, fine = self._quickly(drawn)
        starts = [
            fine.theta[i] if fine.found[i] else rough.theta[i] if found else None for i, found in enumerate(rough.found)
        ]
        return [
            Outcome(CONVERGED, fine.theta[i], np.sqrt(fine.variances[i]), fine.value[i])
            if fine.found[i] and self.statistic is None
            else self._in_full({k: x[i] for k, (x, _) in enumerate(drawn)}, [_row(dt, i) for _, dt in drawn], start)
            for i, start in enumerate(starts)
        ]

    def _in_full(self, series: dict[int, Floats], steps: list[Any], start: Floats | None) -> Outcome:
        missing = np.full(len(self.start), np.nan)
        if any(np.isnan(x[-1]) for x in series.values()):
            return Outcome(LOST, missing, missing)
        data, dt = (series, dict(enumerate(steps))) if len(series) > 1 else (series[0], steps[0])
        try:
            fit = self.design.model.fit(data, dt, start=start, fixed=self.fixed, **self.options)
        except (DataError, ModelError):
            return Outcome(REFUSED, missing, missing)
        outcome = Outcome(NOT_CONVERGED, fit._theta, np.sqrt(fit._covariance.diagonal()), fit.loglik)
        if not fit.converged:
            return outcome
        return replace(outcome, status=CONVERGED, statistics=self.statistic and dict(self.statistic(fit)))

    def _quickly(self, drawn: list[tuple[Floats, Any]]) -> tuple[Maxima, Maxima]:
        """The maxima of Euler's likelihood, and of the chosen one where a formula gives that."""
        model, (lo, hi) = self.design.model, self.design.model.domain
        held = {model.parameters.index(name): value for name, value in self.fixed.items()}
        start = np.array([held.get(j, value) for j, value in enumerate(self.start)])
        x0, x1, dt = _end_to_end(drawn)
        low, high = np.minimum(x0.min(axis=1), x1.min(axis=1)), np.maximum(x0.max(axis=1), x1.max(axis=1))
        usable = (lo < low) & (low < high) & (high < hi) & (self.options.get("estimator", "fiml") == "fiml")
        series = [Steps(x0[i], x1[i], _row(dt, i)) if ok else None for i, ok in enumerate(usable)]
        simulation = {name: self.options.get(name) for name in ("paths", "substeps", "seed")}
        method = choose(self.options.get("method", "auto"), self.options.get("order"), **simulation)
        return fit_all(model._compiled, density_for(model._spec, method, self.steps), series, start, held)


def _row(intervals: Any, i: int) -> Any:
    return intervals[i] if np.ndim(intervals) == 2 else intervals


def _end_to_end(drawn: list[tuple[Floats, Any]]) -> tuple[Floats, Floats, Any]:
    """The starts, ends and intervals of all the series' steps, with a row for each replication."""
    pieces = [(values[:, :-1], values[:, 1:], intervals) for values, intervals in drawn]
    if len(pieces) == 1:
        return pieces[0]
    x0, x1, dt = (np.hstack([np.broadcast_to(piece[k], piece[0].shape) for piece in pieces]) for k in range(3))
    return x0, x1, collapse(dt)
