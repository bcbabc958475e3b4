"""The three estimators side by side: what is lost by dropping the times, or by ignoring them?"""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from lamperti.estimators import ESTIMATORS
from lamperti.runtime.errors import ModelError
from lamperti.summary import Summary

if TYPE_CHECKING:
    from lamperti.effects import Scheme

T = TypeVar("T")

_MEANINGS = {"fiml": "uses the times", "ioml": "integrates them out", "pfml": "pretends that they are even"}
_COSTS = ("continuous_cov", "cost_of_discreteness", "cost_of_randomness", "information", "information_loss")


class Comparison:
    """`effects` maps each estimator to its result, and `costs` the names of the shared matrices to them.

    What does not exist is left out, and `notes` says why. If even FIML's variance does not, that is an error.
    """

    def __init__(self, scheme: Scheme, span: float) -> None:
        self.span, self._order, self._full = span, scheme.order, scheme.effects("fiml")
        self.notes: list[str] = []
        self.effects = self._those_that_exist({name: partial(scheme.effects, name) for name in ESTIMATORS})
        self.costs: dict[str, pd.DataFrame] = self._those_that_exist(
            {name: partial(getattr, self._full, name) for name in _COSTS}
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each parameter and estimator: the bias, and the standard error and RMSE for the span."""
        parts = {
            name: pd.concat([effect.bias, effect.std_err(self.span), effect.rmse(self.span)], axis=1)
            for name, effect in self.effects.items()
        }
        rows = [(parameter, name) for parameter in self._full.params.index for name in parts]
        return pd.concat(parts, names=["estimator", "parameter"]).swaplevel().loc[rows]

    def summary(self) -> Summary:
        full = self._full
        errors = max(effect.error for effect in self.effects.values())
        route = "at this mean interval" if self._order is None else f"series of order {self._order}"
        facts = {
            "Sampling": f"{full.law}; mean interval {full.mean_interval:.6g}",
            "Span": f"T = {self.span:.6g}, or {self.span / full.mean_interval:,.0f} steps",
            "Values": f"{route}; relative error about {errors:.0e}",
            "Estimators": "; ".join(f"{name.upper()} {_MEANINGS[name]}" for name in self.effects),
        }
        lines = [*(f"{label:<16}{text}" for label, text in facts.items()), "", *self._rows(), "", *self._cost_rows()]
        for note in self.notes:
            lines += ["", textwrap.fill(f"{note[0].upper()}{note[1:]}.", 100)]
        return Summary("\n".join(lines))

    def to_dict(self) -> dict[str, Any]:
        """For JSON. Covariances are of sqrt(T) times the estimates; `std_err` and `rmse` are for the span."""
        estimators = {
            name: {
                **{s.name: _plain(s) for s in (effect.bias, effect.std_err(self.span), effect.rmse(self.span))},
                "cov": effect.cov.to_dict(),
                "error": effect.error,
                "order": effect.order,
            }
            for name, effect in self.effects.items()
        }
        return {
            "law": str(self._full.law),
            "mean_interval": self._full.mean_interval,
            "span": self.span,
            "params": self._full.params.to_dict(),
            **estimators,
            **{name: matrix.to_dict() for name, matrix in self.costs.items()},
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return self.summary()

    def _those_that_exist(self, makers: dict[str, Callable[[], T]]) -> dict[str, T]:
        found = {}
        for name, make in makers.items():
            try:
                found[name] = make()
            except ModelError as error:
                self.notes += [] if str(error) in self.notes else [str(error)]
        return found

    @property
    def _width(self) -> int:
        return max(map(len, self._full.params.index)) + 2

    def _rows(self) -> Iterator[str]:
        yield " " * (self._width + 18) + "".join(
            f"{text:>13}" for text in ("bias", "std. error", "RMSE", "RMSE/FIML's")
        )
        table = self.table
        for parameter, value in self._full.params.items():
            rows, label = table.loc[str(parameter)], f"{parameter:<{self._width}}{value:<14.6g}"
            for name, (bias, std_err, rmse) in rows.iterrows():
                shown = bias if abs(bias) > 1e-8 * std_err else 0.0  # rounding, where the bias is truly zero
                numbers = "".join(f"{number:>13.4g}" for number in (shown, std_err, rmse))
                yield f"{label}{str(name).upper()}{numbers}{rmse / rows['rmse'].iloc[0]:>13.4f}"
                label = " " * len(label)

    def _cost_rows(self) -> Iterator[str]:
        titles = dict(zip(_COSTS, ("continuous record", "+ discreteness", "+ randomness"), strict=False))
        shown = [name for name in titles if name in self.costs]
        yield "Variance times T: the cost of discreteness leads to FIML's, and that of randomness to IOML's"
        yield " " * self._width + "".join(f"{titles[name]:>20}" for name in shown)
        for j, parameter in enumerate(self._full.params.index):
            yield f"{parameter:<{self._width}}" + "".join(f"{self.costs[n].to_numpy()[j, j]:>20.4g}" for n in shown)


def _plain(values: pd.Series[float]) -> dict[str, float | None]:
    return {str(name): None if np.isnan(value) else value for name, value in values.items()}
