"""What a scheme of sampling costs each estimator: the bias and the variance of Aït-Sahalia and Mykland."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.parameters import all_values, some_values
from lamperti.estimators import read_estimator
from lamperti.loading import SeriesRequest, load, load_series, with_series
from lamperti.methods import DEFAULT
from lamperti.runtime.effects.design import Design, Moments, relative
from lamperti.runtime.effects.finite import Finite
from lamperti.runtime.effects.series import Expansion, terms_at
from lamperti.runtime.errors import ModelError
from lamperti.sampling import Law, as_law
from lamperti.sampling.law import duration
from lamperti.spec import Spec
from lamperti.theory.effects_result import SamplingEffects

if TYPE_CHECKING:
    from lamperti.model import Model

MAX_ORDER = 6

# The default tries the series where the long intervals are this small a part of the time to cross the stationary law.
_SHORT, _ORDERS = 1e-2, (2, 3, 4)
_NEGLIGIBLE, _SMALL = 1e-9, 1e-4  # a last term that ends the search, and one that lets the series stand
_BIAS_STEPS = 8
_QUICK = 10_000  # terms in a series, such that the next order is derived in a second or so

_recent = lru_cache(maxsize=2)(Finite)  # quadratures take tens of megabytes, so results do not hold on to theirs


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
    estimator = read_estimator(estimator)
    if assumed is not None and estimator != "pfml":
        raise ModelError(f"assumed= is the interval that PFML pretends to, and {estimator.upper()} has none")
    return Scheme.new(model, params, law, estimate, order, assumed).effects(estimator)


def pfml_bias(model: Model, params: Any, law: Any, estimate: Any = None, *, assumed: Any = None) -> pd.Series[float]:
    """PFML's bias alone, to about 1e-4 of each parameter's scale. It is quicker, and never derives a series."""
    scheme = Scheme.new(model, params, law, estimate, None, assumed)
    return pd.Series(scheme.finite.rough_bias(), index=scheme.labels, name="bias")


def bias_behind(model: Model, estimates: pd.Series[float], law: Law, errors: pd.Series[float]) -> pd.Series[float]:
    """PFML's bias at the true values whose limit is the estimates, by Broyden's method.

    `errors` holds the standard errors of the parameters that were estimated.
    """
    names, scale = list(errors.index), errors.to_numpy()
    shift, slope = np.zeros(len(names)), np.eye(len(names))  # the estimates less the truth, in standard errors
    before = None
    for _ in range(_BIAS_STEPS):
        truth = estimates.sub(pd.Series(shift * scale, names), fill_value=0.0)
        excess = pfml_bias(model, truth, law, names).to_numpy() / scale - shift
        if before is not None:
            step = shift - before[0]
            slope += np.outer(before[1] - excess - slope @ step, step) / (step @ step)
        before, shift = (shift, excess), shift + np.linalg.solve(slope, excess)
        if np.all(np.abs(excess) < 0.05 + 0.02 * np.abs(shift)):
            return pd.Series(shift * scale, names, name="bias")
    raise ModelError("no true values were found that would give these estimates")


def series_source(model: Model, density: str, estimator: str, estimate: Any, order: int, *, any_interval: bool) -> str:
    """The text of a density's module, with a series after it."""
    estimated = _positions(model.parameters, estimate)
    request = SeriesRequest(read_estimator(estimator), estimated, _checked_order(order), any_interval)
    return with_series(density, model._spec, request)


@lru_cache(maxsize=256)
def _index(names: tuple[str, ...]) -> pd.Index[str]:
    """Making one takes a tenth of the time that a series does."""
    return pd.Index(names)


def _checked_order(order: Any) -> int:
    if isinstance(order, bool) or not isinstance(order, Integral) or not 0 <= int(order) <= MAX_ORDER:
        raise ModelError(f"the series' order must be a whole number from 0 to {MAX_ORDER}, not {order!r}")
    return int(order)


def _positions(names: tuple[str, ...], estimate: Any) -> tuple[int, ...]:
    """Of the estimated parameters, in the order given."""
    try:
        chosen = list(names if estimate is None else [estimate] if isinstance(estimate, str) else estimate)
        labelled = dict.fromkeys(map(str, chosen), 0.0)
    except TypeError:
        raise ModelError(f"estimate must be a list of parameters' names, not {estimate!r}") from None
    if not labelled:
        raise ModelError(
            "there is nothing to estimate; " + ("name a parameter" if names else "the model has no parameters")
        )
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
        theta, estimated = tuple(all_values(model.parameters, params)), _positions(model.parameters, estimate)
        order = None if order is None else _checked_order(order)
        return cls(
            model._spec,
            theta,
            as_law(law),
            estimated,
            order,
            assumed if assumed is None else duration("assumed", assumed),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Scheme, (self.spec, self.theta, self.law, self.estimated, self.order, self.assumed)

    @property
    def labels(self) -> pd.Index[str]:
        return _index(tuple(load(self.spec, DEFAULT).parameters[j] for j in self.estimated)).copy()

    @cached_property
    def design(self) -> Design:
        return Design(load(self.spec, DEFAULT), self.theta, self.estimated, self.law, self.assumed)

    @property
    def finite(self) -> Finite:
        return _recent(self.design)

    def effects(self, estimator: str) -> SamplingEffects:
        if (estimator := read_estimator(estimator)) not in self._known:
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
        if not (shortness := long / self.finite.survey.relaxation) < _SHORT:
            return None
        best = None
        with suppress(ModelError):  # the series ends here; the other route says so if it has no answer either
            for order in _ORDERS:
                found = self._series(estimator, order, shortness**order)  # its last term may happen to vanish
                best = found if best is None or found.error < best.error else best
                if found.error < _NEGLIGIBLE or self._expansion(estimator, order).size > _QUICK:
                    break
        return best if best is not None and best.error < _SMALL else None

    def _ratio(self, estimator: str) -> float:
        """Of the interval that the estimator assumes to the mean one."""
        if estimator != "pfml" or self.assumed is None or self.law.depends_on_state:
            return 1.0
        return 1.0 if math.isclose(self.assumed, self.law.mean, rel_tol=1e-14) else self.assumed / self.law.mean

    def _expansion(self, estimator: str, order: int) -> Expansion:
        return load_series(self.spec, SeriesRequest(estimator, self.estimated, order, self._ratio(estimator) != 1))

    def _series(self, estimator: str, order: int, least_error: float = 0.0) -> SamplingEffects:
        series, mean = self._expansion(estimator, order)(self.theta, self.law, self._ratio(estimator)), self.law.mean
        bias, cov = (terms_at(coefficients, mean) for coefficients in (series.bias, series.cov))
        information = None if series.information is None else terms_at(series.information, mean).sum(axis=0)
        error = max(relative(cov[-1], cov.sum(axis=0)), least_error)
        moments = Moments(mean, bias.sum(axis=0), cov.sum(axis=0), information, error, np.abs(bias[-1]))
        return SamplingEffects(estimator, self, moments, series)
