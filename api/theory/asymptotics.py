"""What Jeong and Park's limit theory says of a model at given parameters, with labels."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.arguments.parameters import all_values, some_values
from lamperti.runtime.arrays import Floats
from lamperti.runtime.limits.analysis import Analysis
from lamperti.runtime.longrun.scale import scale_and_speed
from lamperti.runtime.longrun.stationary import StationaryLaw, elementwise

if TYPE_CHECKING:
    import pandas as pd

    from lamperti.model import Model
    from lamperti.output.summary import Summary


class Asymptotics:
    """The long-run behaviour of the process, and of its estimates as the span T grows and the step dt shrinks.

    Each part is computed on first use. One that does not exist at these parameters raises ModelError, saying why;
    `index`, `K` and `speed_constants` are then None, and `rates` NaN.
    """

    def __init__(self, model: Model, params: Any, known: tuple[int, ...] = ()) -> None:
        self.model, self._known = model, known
        self.params = dict(zip(model.parameters, all_values(model.parameters, params), strict=True))
        self.analysis = Analysis(model._compiled, list(self.params.values()), known)

    def knowing(self, *names: str) -> Asymptotics:
        """The same, when these parameters are not estimated."""
        known = some_values(self.model.parameters, dict.fromkeys(names, 0), "knowing")
        return Asymptotics(self.model, self.params, (*self._known, *known))

    @property
    def recurrence(self) -> str:
        """One of "positive", "null", "transient" and "undecided". An end that can be reached makes it transient."""
        return self.analysis.recurrence

    @property
    def boundaries(self) -> pd.DataFrame:
        """For the lower and the upper end: where it is, Feller's class, and whether scale and speed are finite."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.analysis.boundaries, orient="index")

    def scale(self, x: Any) -> Any:
        """s(x), the integral of `scale_density` from `base_point`."""
        return self._scale_and_speed(x, 0)

    def scale_density(self, x: Any) -> Any:
        """s'(x): the exponential of minus the integral of 2 mu/sigma**2 from `base_point`."""
        return self._scale_and_speed(x, 1)

    def speed_density(self, x: Any) -> Any:
        """m(x) = 1/(sigma**2 s')."""
        return self._scale_and_speed(x, 2)

    @property
    def base_point(self) -> float:
        """Scale, speed, `K` and `speed_constants` depend on it. Nothing else does."""
        return self.analysis.support.base

    @property
    def stationary(self) -> StationaryLaw:
        """With pdf, cdf, sf, quantile, moment, mean, variance and sample. An end that can be reached reflects."""
        return self.analysis.stationary

    @property
    def index(self) -> float | None:
        """r, if the process is null recurrent and regular."""
        return self.analysis.index

    @property
    def speed_constants(self) -> tuple[float, float] | None:
        """a and b: the speed density in natural scale is like a y**r far above, and like b |y|**r far below."""
        return self.analysis.speed_constants

    @property
    def K(self) -> float | None:
        """The constant of Theorems 3.5 and 4.4."""
        return self.analysis.K

    @property
    def rates(self) -> pd.Series[float]:
        """The exponent of T in each rate. That of a diffusion parameter has the further factor 1/sqrt(dt)."""
        return self._series(self.analysis.rates)

    @property
    def log_rates(self) -> pd.Series[float]:
        """The exponent of log T in each rate; nearly always 0."""
        return self._series(self.analysis.log_rates)

    @property
    def theorems(self) -> pd.Series[str]:
        """For each parameter "4.3", "4.4", "4.5", "4.1" (Example 4.1), "beyond" the paper, or "none"."""
        return self._series(self.analysis.theorems)

    @cached_property
    def cov(self) -> pd.DataFrame:
        """Theorem 4.3: of sqrt(T) times the drift's errors, and sqrt(T/dt) times the diffusion's."""
        return self._frame(self.analysis.cov, _labels(self.analysis.parameters).view())

    @property
    def information(self) -> pd.DataFrame:
        """The inverse of `cov`, or under Theorem 4.4 its counterpart with K m for pi. Infinite entries are inf."""
        return self._frame(self.analysis.information, _labels(self.analysis.parameters).view())

    @property
    def assumptions(self) -> pd.DataFrame:
        """For each of Assumptions 3.1 to 3.3, whether it was "checked", "fails" or is "assumed"."""
        import pandas as pd

        return pd.DataFrame.from_dict(self.analysis.assumptions, orient="index", columns=["status", "finding"])

    def sample(self, size: int, seed: Any = None, statistic: str = "error") -> pd.DataFrame:
        """Joint draws from the limit law: of each "error" times its rate, or of the "t" ratios."""
        return self._frame(self.analysis.law.sample(size, seed, statistic), None)

    def quantile(self, q: Any, statistic: str = "error", *, size: int = 100_000, seed: Any = 0) -> Any:
        """Of the limit law: a Series for one level, else a row for each. Theorem 4.5's come from `size` draws."""
        frame = self._frame(self.analysis.law.quantile(q, statistic, size, seed), np.ravel(q))
        return frame if np.ndim(q) else frame.iloc[0]

    def to_dict(self) -> dict[str, Any]:
        """Ready for JSON: what does not exist is None, and an infinity is the text "inf" or "-inf"."""
        from lamperti.theory.asymptotics_report import facts

        return facts(self)

    def summary(self) -> Summary:
        from lamperti.theory.asymptotics_report import summarise

        return summarise(self.to_dict())

    def __repr__(self) -> str:
        return str(self.summary())

    def __reduce__(self) -> tuple[Any, ...]:
        return Asymptotics, (self.model, self.params, self._known)

    def _scale_and_speed(self, x: Any, row: int) -> Any:
        return elementwise(lambda x: scale_and_speed(self.analysis.support, x)[row], x, "x")

    def _series(self, values: dict[str, Any]) -> pd.Series[Any]:
        import pandas as pd

        return pd.Series(values)

    def _frame(self, values: Floats, index: Any) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(values, index, _labels(self.analysis.parameters).view(), copy=True)


@lru_cache(maxsize=64)
def _labels(names: tuple[str, ...]) -> Any:
    """Making an index of text takes longer than a covariance in closed form."""
    import pandas as pd

    return pd.Index(names)
