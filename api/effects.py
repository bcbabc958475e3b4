"""What a scheme of sampling costs each estimator: the bias and the variance of Aït-Sahalia and Mykland."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.loading import SeriesRequest, load, load_series
from lamperti.methods import DEFAULT
from lamperti.parameters import all_values, some_values
from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.continuous import continuous_cov
from lamperti.runtime.effects.design import Design, Moments, relative
from lamperti.runtime.effects.finite import Finite
from lamperti.runtime.effects.series import Coefficients
from lamperti.runtime.errors import ModelError
from lamperti.sampling import Law, as_law
from lamperti.sampling.law import duration
from lamperti.spec import Spec

if TYPE_CHECKING:
    from lamperti.model import Model

ESTIMATORS = ("fiml", "ioml", "pfml")
MAX_ORDER = 6

# The default is the series where the long intervals are this small a part of the time to cross the stationary law.
_SHORT, _SHORT_ORDER, _SMALL_TERM = 3e-5, 2, 1e-3


def sampling_effects(
    model: Model,
    params: Any,
    law: Any,
    estimator: str = "fiml",
    estimate: Any = None,
    order: int | None = None,
    *,
    assumed: Any = None,
) -> SamplingEffects:
    """The asymptotic bias and covariance of an estimator, when the intervals between observations follow `law`.

    `estimate` names the parameters that are estimated; the others are known. With `order=k` the result is the
    series through the k-th power of the mean interval, and by default the value at this very mean interval.
    `assumed` is the interval that PFML takes for every step, if that is not the mean one.
    """
    estimator = checked_estimator(estimator)
    if assumed is not None and estimator != "pfml":
        raise ModelError(f"assumed= is the interval that PFML pretends to, and {estimator.upper()} has none")
    return Scheme.new(model, params, law, estimate, order, assumed).effects(estimator)


def pfml_bias(model: Model, params: Any, law: Any, estimate: Any = None, *, assumed: Any = None) -> pd.Series:
    """PFML's bias alone, to about 1e-4 of each parameter's scale. It is quicker, and never derives a series."""
    scheme = Scheme.new(model, params, law, estimate, None, assumed)
    return pd.Series(scheme.finite.rough_bias(), index=scheme.labels, name="bias")


def checked_estimator(estimator: Any) -> str:
    if str(estimator).lower() not in ESTIMATORS:
        raise ModelError(f"there is no estimator {estimator!r}; the estimators are {', '.join(ESTIMATORS)}")
    return str(estimator).lower()


def checked_order(order: Any) -> int:
    if isinstance(order, bool) or not isinstance(order, Integral) or not 0 <= int(order) <= MAX_ORDER:
        raise ModelError(f"the series' order must be a whole number from 0 to {MAX_ORDER}, not {order!r}")
    return int(order)


def positions(names: tuple[str, ...], estimate: Any) -> tuple[int, ...]:
    """Of the estimated parameters, in the order given."""
    try:
        chosen = list(names if estimate is None else [estimate] if isinstance(estimate, str) else estimate)
        labelled = dict.fromkeys(map(str, chosen), 0.0)
    except TypeError:
        raise ModelError(f"estimate must be a list of parameters' names, not {estimate!r}") from None
    if not labelled:
        raise ModelError("there is nothing to estimate; " + ("name a parameter" if names else "the model has no parameters"))
    found = tuple(some_values(names, labelled, "estimate"))
    return tuple(sorted(found)) if isinstance(estimate, set | frozenset) else found


@dataclass(frozen=True, eq=False)
class Scheme:
    """A model at given parameters and a law of the intervals. The three estimators share the work done here."""

    spec: Spec
    theta: tuple[float, ...]
    law: Law
    estimated: tuple[int, ...]
    order: int | None
    assumed: float | None
    _known: dict[str, SamplingEffects] = field(default_factory=dict, repr=False)

    @classmethod
    def new(cls, model: Model, params: Any, law: Any, estimate: Any, order: Any, assumed: Any) -> Scheme:
        theta, estimated = tuple(all_values(model.parameters, params)), positions(model.parameters, estimate)
        order = None if order is None else checked_order(order)
        return cls(model._spec, theta, as_law(law), estimated, order, assumed if assumed is None else duration("assumed", assumed))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scheme, (self.spec, self.theta, self.law, self.estimated, self.order, self.assumed)

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index([load(self.spec, DEFAULT).parameters[j] for j in self.estimated])

    @cached_property
    def design(self) -> Design:
        return Design(load(self.spec, DEFAULT), self.theta, self.estimated, self.law, self.assumed)

    @cached_property
    def finite(self) -> Finite:
        return Finite(self.design)

    def effects(self, estimator: str) -> SamplingEffects:
        if estimator not in self._known:
            if self.order is not None:
                found = self._series(estimator, self.order)
            else:
                found = self._if_short(estimator) or self._at_this_interval(estimator)
            self._known[estimator] = found
        return self._known[estimator]

    def _at_this_interval(self, estimator: str) -> SamplingEffects:
        finite = self.finite
        moments = finite.pseudo() if estimator == "pfml" else finite.likelihood(integrated=estimator == "ioml")
        return SamplingEffects(estimator, self, moments, None)

    def _if_short(self, estimator: str) -> SamplingEffects | None:
        """Where the effects are so small that a quadrature would lose their digits, the series keeps them."""
        if self.law.depends_on_state:
            return None
        unit = self.law.scaled(1.0)
        long = max(self.law.mean * math.sqrt(unit.moment(4) / unit.moment(2)), self.assumed or 0)
        if not long < _SHORT * self.finite.survey.relaxation:
            return None
        try:
            found = self._series(estimator, _SHORT_ORDER)
        except ModelError:  # there is no series; the other route says so if it has no answer either
            return None
        return found if found.error < _SMALL_TERM else None

    def _series(self, estimator: str, order: int) -> SamplingEffects:
        if self.law.depends_on_state:
            raise ModelError(
                "the series is for intervals that do not depend on the state; leave order= out for the value under "
                "the observations' own law"
            )
        mean = self.law.mean
        ratio = self.assumed / mean if self.assumed and estimator == "pfml" else 1.0
        request = SeriesRequest(estimator, self.estimated, order, abs(ratio - 1) > 1e-14)
        series = load_series(self.spec, request)(self.theta, self.law, ratio)
        bias, cov = (_terms(coefficients, mean) for coefficients in (series.bias, series.cov))
        information = None if series.information is None else _terms(series.information, mean).sum(axis=0)
        error = relative(cov[-1], cov.sum(axis=0))
        moments = Moments(mean, bias.sum(axis=0), cov.sum(axis=0), information, error, np.abs(bias[-1]))
        return SamplingEffects(estimator, self, moments, series)


def _terms(coefficients: Floats, mean: float) -> Floats:
    result: Floats = (coefficients.T * mean ** np.arange(len(coefficients))).T
    return result


@dataclass(frozen=True, eq=False, repr=False)
class SamplingEffects:
    """One estimator under one law of the intervals. What needs another estimator is computed when it is asked for.

    `coefficients` holds the series' arrays `bias`, `cov` and `information`, by the power of the mean interval; it is
    None for a value at the mean interval itself.
    """

    estimator: str
    _scheme: Scheme
    _moments: Moments
    coefficients: Coefficients | None

    @property
    def law(self) -> Law:
        return self._scheme.law

    @property
    def order(self) -> int | None:
        """Of the series, if that is what was summed."""
        return None if self.coefficients is None else len(self.coefficients.cov) - 1

    @property
    def mean_interval(self) -> float:
        """Under the observations' own law, if the intervals depend on the state."""
        return self._moments.mean_interval

    @property
    def params(self) -> pd.Series:
        """The true values of the estimated parameters."""
        return self._vector(np.take(self._scheme.theta, self._scheme.estimated), "true")

    @property
    def bias(self) -> pd.Series:
        """The estimator's limit less the truth."""
        return self._vector(self._moments.bias, "bias")

    @property
    def cov(self) -> pd.DataFrame:
        """Of sqrt(T) times the estimate less its limit, where T is the span of the data."""
        return self._matrix(self._moments.cov)

    @property
    def error(self) -> float:
        """An estimate of the relative error of `cov`. For a series it is the size of the last term."""
        return self._moments.error

    @property
    def bias_error(self) -> pd.Series:
        """The same for `bias`, in the parameters' units."""
        return self._vector(self._moments.bias_error + 0 * self._moments.bias, "bias_error")

    def std_err(self, span: Any = 1.0) -> pd.Series:
        """For data that cover this span of time. NaN where a diverging series makes a variance negative."""
        variances = self._moments.cov.diagonal() / duration("span", span)
        return self._vector(np.sqrt(np.where(variances < 0, np.nan, variances)), "std_err")

    def rmse(self, span: Any = 1.0) -> pd.Series:
        return self._vector(np.hypot(self.std_err(span).to_numpy(), self._moments.bias), "rmse")

    def of(self, estimator: str) -> SamplingEffects:
        """Another estimator under the same scheme, from the work already done."""
        return self._scheme.effects(checked_estimator(estimator))

    @property
    def information(self) -> pd.DataFrame:
        """I: Fisher's information in one step whose interval is seen."""
        return self._matrix(self.of("fiml")._moments.information)

    @property
    def information_loss(self) -> pd.DataFrame:
        """J: what of it is lost when the interval is not seen."""
        return self.information - self._matrix(self.of("ioml")._moments.information)

    @property
    def continuous_cov(self) -> pd.DataFrame:
        """`cov` if the whole path were seen."""
        series = self.coefficients and self.of("fiml").coefficients
        return self._matrix(series.cov[0] if series else continuous_cov(self._scheme.design))

    @property
    def cost_of_discreteness(self) -> pd.DataFrame:
        """FIML's covariance less that of a continuous record."""
        return self.of("fiml").cov - self.continuous_cov

    @property
    def cost_of_randomness(self) -> pd.DataFrame:
        """IOML's covariance less FIML's."""
        return self.of("ioml").cov - self.of("fiml").cov

    def __repr__(self) -> str:
        route = "at this mean interval" if self.order is None else f"series of order {self.order}"
        table = pd.concat([self.params, self.bias, self.std_err().rename("std_err*sqrt(T)")], axis=1)
        heading = f"{self.estimator.upper()} under {self.law}: {route}, relative error about {self.error:.0e}"
        return f"{heading}\n{table.to_string(float_format='{:.6g}'.format)}"

    def _vector(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, index=self._scheme.labels, name=name, copy=True)

    def _matrix(self, values: Floats | None) -> pd.DataFrame:
        assert values is not None
        return pd.DataFrame((values + values.T) / 2, index=self._scheme.labels, columns=self._scheme.labels)
