"""The asymptotic bias and variance of one estimator under one law of the intervals."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.output.layout import Table
from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.continuous import continuous_cov
from lamperti.runtime.effects.series import Coefficients, terms_at
from lamperti.sampling.law import Law, duration

if TYPE_CHECKING:
    from lamperti.runtime.effects.design import Moments
    from lamperti.theory.effects import Scheme
    from lamperti.theory.effects_report import Comparison


@dataclass(frozen=True, eq=False, repr=False)
class SamplingEffects:
    """What needs another estimator is computed when it is asked for.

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
    def params(self) -> pd.Series[float]:
        """The true values of the estimated parameters."""
        return self._vector(np.take(self._scheme.theta, self._scheme.estimated), "true")

    @property
    def bias(self) -> pd.Series[float]:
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
    def bias_error(self) -> pd.Series[float]:
        """The same for `bias`, in the parameters' units."""
        return self._vector(self._moments.bias_error + 0 * self._moments.bias, "bias_error")

    def std_err(self, span: Any = 1.0) -> pd.Series[float]:
        """For data that cover this span of time. NaN where a diverging series makes a variance negative."""
        variances = self._moments.cov.diagonal() / duration("span", span)
        return self._vector(np.sqrt(np.where(variances < 0, np.nan, variances)), "std_err")

    def rmse(self, span: Any = 1.0) -> pd.Series[float]:
        return self._vector(np.hypot(self.std_err(span).to_numpy(), self._moments.bias), "rmse")

    def of(self, estimator: str) -> SamplingEffects:
        """Another estimator under the same scheme, from the work already done."""
        return self._scheme.effects(estimator)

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
        series = self._full_series
        return self._matrix(series.cov[0] if series else continuous_cov(self._scheme.design))

    @property
    def cost_of_discreteness(self) -> pd.DataFrame:
        """FIML's covariance less that of a continuous record."""
        if series := self._full_series:  # a difference would lose its digits
            return self._matrix(terms_at(series.cov, self.mean_interval)[1:].sum(axis=0))
        return self.of("fiml").cov - self.continuous_cov

    @property
    def cost_of_randomness(self) -> pd.DataFrame:
        """IOML's covariance less FIML's."""
        return self.of("ioml").cov - self.of("fiml").cov

    def compare(self, span: Any = 1.0) -> Comparison:
        """All three estimators side by side, for data that cover this span of time."""
        from lamperti.theory.effects_report import Comparison

        return Comparison(self._scheme, duration("span", span))

    def __repr__(self) -> str:
        return repr(self._table)

    def _repr_html_(self) -> str:
        return self._table._repr_html_()

    @property
    def _table(self) -> Table:
        route = "at this mean interval" if self.order is None else f"series of order {self.order}"
        frame = pd.concat([self.params, self.bias, self.std_err().rename("std_err*sqrt(T)")], axis=1)
        heading = f"{self.estimator.upper()} under {self.law}: {route}, relative error about {self.error:.0e}"
        return Table.of(frame, title=heading)

    @property
    def _full_series(self) -> Coefficients | None:
        return self.coefficients and self.of("fiml").coefficients

    def _vector(self, values: Floats, name: str) -> pd.Series[float]:
        return pd.Series(values, index=self._scheme.labels, name=name, copy=True)

    def _matrix(self, values: Floats | None) -> pd.DataFrame:
        assert values is not None
        return pd.DataFrame((values + values.T) / 2, index=self._scheme.labels, columns=self._scheme.labels)
