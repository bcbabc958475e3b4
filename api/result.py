"""The result of a fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_level
from lamperti.data.observations import Observations
from lamperti.deferred import Deferred
from lamperti.inference.finite_span import FOR_MEANS, FOR_TESTS, Inference, Law, Test
from lamperti.likelihood import Likelihood
from lamperti.methods import Method
from lamperti.output.summary import Summary, summarise
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.fitting.estimation import Estimate
from lamperti.runtime.fitting.newton import Stop

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from lamperti.checks.diagnostics import diagnostics
    from lamperti.checks.outliers import outliers
    from lamperti.checks.residuals import least_likely, residuals
    from lamperti.forecasting.forecasts import forecast
    from lamperti.inference.delta import derived
    from lamperti.inference.profiles import profile
    from lamperti.inference.restrictions import lr_test, score_test, wald_test
    from lamperti.inference.robust import robust
    from lamperti.model import Model
    from lamperti.output.export import _repr_html_, to_dict, to_frame, to_latex
    from lamperti.saving.fits import save
    from lamperti.studies.study import Study


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """Made by `Model.fit`. It prints as its summary.

    `converged`, `at_bound` and `not_identified` are separate facts. A standard error is NaN where the usual
    theory gives none: for a parameter that is fixed, at a bound or not identified, and without convergence.
    """

    model: Model
    loglik: float
    converged: bool
    message: str  # why the search stopped
    distance: float  # from the estimate to the optimum, in standard errors, as Newton's method predicts it
    iterations: int
    fixed: tuple[str, ...]
    at_bound: tuple[str, ...]
    not_identified: tuple[str, ...]
    n_estimated: int  # what AIC and BIC count: the free parameters, less the redundant ones
    _likelihood: Likelihood
    _theta: Floats
    _covariance: Floats
    cov_type: str = "information"  # or "sandwich"
    cov_lags: int | None = None  # of the sandwich

    @cached_property
    def params(self) -> pd.Series[float]:
        return pd.Series(self._theta, index=self._index, name="estimate", copy=True)

    @cached_property
    def std_err(self) -> pd.Series[float]:
        return pd.Series(np.sqrt(self._covariance.diagonal()), index=self._index, name="std_err")

    @cached_property
    def cov(self) -> pd.DataFrame:
        """The inverse of the observed information, or a sandwich: see `cov_type`."""
        return pd.DataFrame(self._covariance, index=self._index, columns=self._index, copy=True)

    @property
    def method(self) -> Method:
        return self._likelihood._method

    @property
    def data(self) -> Observations:
        return self._likelihood._data

    @property
    def estimator(self) -> str:
        return self._likelihood.estimator

    @cached_property
    def bias(self) -> pd.Series[float]:
        """What does not vanish as the series grows: zero but for PFML, where it follows from the sampling law."""
        law = self._likelihood.sampling
        if self.estimator != "pfml" or law is None or self.std_err.isna().all():
            return (0 * self.std_err).rename("bias")
        from lamperti.theory.effects import bias_behind

        return bias_behind(self.model, self.params, law, self.std_err.dropna()).reindex(self._index)

    @property
    def n_transitions(self) -> int:
        return self._likelihood.n_transitions

    @property
    def n_dropped(self) -> int:
        """Missing values; the step across each spans its gap."""
        return self.data.dropped

    @property
    def aic(self) -> float:
        return 2 * self.n_estimated - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_transitions) * self.n_estimated - 2 * self.loglik

    @cached_property
    def loglik_error(self) -> float:
        """How far `loglik` is from the exact log-likelihood at the estimate: see `Likelihood.error`."""
        return self._likelihood.error(self._theta)

    @cached_property
    def n_rerouted(self) -> int:
        """The steps that "auto" took from the series and gave to the exact density."""
        return self._likelihood.n_rerouted(self._theta)

    @cached_property
    def exact_loglik(self) -> float:
        """The exact log-likelihood at the estimate, whichever density was fitted."""
        if not self.method.approximate:
            return self.loglik
        return self._likelihood._exact(self._theta)

    def conf_int(
        self,
        level: float = 0.95,
        *,
        method: str | None = None,
        draws: int | None = None,
        seed: Any = 0,
        executor: Executor | None = None,
    ) -> pd.DataFrame:
        """For each parameter, the values around its estimate that `test` does not reject. An end may be infinite.

        `method` is "primary" or "bootstrap", as in `test`, or "wald": the estimate plus and minus a normal quantile
        times its standard error. The default is "primary", but "wald" for IOML, PFML and `robust` fits.
        """
        level, ends = read_level(level), np.full((len(self._theta), 2), np.nan)
        if method == "wald" or (method is None and not self._finite_span):
            margin = NormalDist().inv_cdf((1 + level) / 2) * self.std_err
            return pd.DataFrame({"lower": self.params - margin, "upper": self.params + margin})
        law = Law.read(method or "primary", draws, seed, executor, FOR_TESTS)
        if self.converged:
            inference = self._inference(f"the method {law.method!r}", of_ratios=True)
            for j in np.flatnonzero(inference.regular).tolist():
                ends[j] = inference.interval(j, level, law)
        return pd.DataFrame(ends, index=self._index, columns=["lower", "upper"])

    def test(
        self,
        parameter: str,
        value: float,
        *,
        alternative: str = "two-sided",
        method: str = "primary",
        draws: int | None = None,
        seed: Any = 0,
        executor: Executor | None = None,
    ) -> Test:
        """Of the null that the parameter has this value, against "two-sided", "greater" or "less".

        The likelihood ratio's law is simulated at the estimates under the null: from Jeong and Park's primary
        asymptotics, or with method="bootstrap" by fitting simulated paths, on the `executor` if one is given.
        """
        ((j, null),) = self.model._within_bounds({parameter: value}, "the test").items()
        inference = self._inference("a test", of_ratios=True)
        if not inference.regular[j]:
            raise ModelError(f"{parameter} is fixed or not identified in this fit, so it cannot be tested")
        return inference.test(j, null, alternative, Law.read(method, draws, seed, executor, FOR_TESTS))

    def corrected(
        self, *, method: str = "primary", draws: int | None = None, seed: Any = 0, executor: Executor | None = None
    ) -> pd.Series[float]:
        """The estimates less their bias, as simulated at the estimates, and held within their bounds."""
        theta = self._inference("a correction").corrected(Law.read(method, draws, seed, executor, FOR_MEANS))
        return pd.Series(theta, index=self._index, name="corrected", copy=True)

    def bootstrap(
        self, draws: int = 999, *, seed: Any = 0, executor: Executor | None = None, progress: bool | None = None
    ) -> Study:
        """A study at the estimates, from the first value and at the times of the data."""
        law = Law.read("bootstrap", draws, seed, executor, FOR_MEANS)
        return self._inference("a bootstrap").bootstrap(self._theta, law, progress=progress)

    def summary(self) -> Summary:
        return summarise(self)

    if TYPE_CHECKING:
        to_dict, to_frame, to_latex, _repr_html_, save = to_dict, to_frame, to_latex, _repr_html_, save
        residuals, least_likely, outliers = residuals, least_likely, outliers
        diagnostics, forecast, profile, robust, derived = diagnostics, forecast, profile, robust, derived
        wald_test, lr_test, score_test = wald_test, lr_test, score_test
    else:
        to_dict, to_frame, to_latex, _repr_html_ = (Deferred("output.export") for _ in range(4))
        residuals, least_likely = (Deferred("checks.residuals") for _ in range(2))
        wald_test, lr_test, score_test = (Deferred("inference.restrictions") for _ in range(3))
        save = Deferred("saving.fits")
        outliers = Deferred("checks.outliers")
        diagnostics = Deferred("checks.diagnostics")
        forecast = Deferred("forecasting.forecasts")
        profile = Deferred("inference.profiles")
        robust = Deferred("inference.robust")
        derived = Deferred("inference.delta")

    @property
    def _full_information(self) -> bool:
        return self.estimator == "fiml"

    @property
    def _finite_span(self) -> bool:
        """Whether the likelihood ratio has the law that `test` simulates."""
        return self._full_information and self.cov_type == "information"

    @property
    def _held(self) -> dict[int, float]:
        return {j: float(self._theta[j]) for j, name in enumerate(self.model.parameters) if name in self.fixed}

    def _require_converged(self, what: str) -> None:
        if not self.converged:
            raise ModelError(f"{what} needs a fit that converged, but {self.message}")

    def _inference(self, what: str, *, of_ratios: bool = False) -> Inference:
        if not self._full_information:
            raise ModelError(
                f"{what} needs the estimator 'fiml', not {self.estimator!r}; for this fit, "
                "use std_err and conf_int(), which gives Wald intervals"
            )
        if of_ratios and not self._finite_span:
            raise ModelError(
                f"{what} takes the model to be right, and a robust fit does not; use its conf_int() and wald_test(), "
                "or go back to the fit that it came from"
            )
        self._require_converged(what)
        return self._shared_inference

    @cached_property
    def _shared_inference(self) -> Inference:
        return Inference(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_shared_inference"}

    @cached_property
    def _index(self) -> pd.Index[str]:
        return pd.Index(self.model.parameters, dtype=str)

    def __repr__(self) -> str:
        return self.summary()


def make_fit(model: Model, likelihood: Likelihood, estimate: Estimate, fixed: tuple[str, ...]) -> Fit:
    def names(flags: Flags) -> tuple[str, ...]:
        return tuple(name for name, flag in zip(model.parameters, flags, strict=True) if flag)

    optimum = estimate.optimum
    converged, message = optimum.stop is Stop.CONVERGED, optimum.stop.value
    if not converged and optimum.moving.any():
        message += f" (still moving: {', '.join(names(optimum.moving))})"
    regular = converged & ~(estimate.unidentified | optimum.at_bound)
    return Fit(
        model=model,
        _likelihood=likelihood,
        loglik=optimum.value,
        converged=converged,
        message=message,
        distance=math.sqrt(2 * max(optimum.gain, 0.0)),
        iterations=optimum.iterations,
        fixed=fixed,
        at_bound=names(optimum.at_bound),
        not_identified=names(estimate.unidentified),
        n_estimated=estimate.rank,
        _theta=optimum.theta,
        _covariance=np.where(np.outer(regular, regular), optimum.covariance, np.nan),
        cov_type="sandwich" if likelihood.estimator == "pfml" else "information",
    )
