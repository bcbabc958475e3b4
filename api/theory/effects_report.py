"""The three estimators side by side: what is lost by dropping the times, or by ignoring them?"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from lamperti.estimators import ESTIMATORS
from lamperti.output.layout import Name, Summary, Table, numeral
from lamperti.output.plain import plain
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.theory.effects import Scheme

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
        notes = (f"{note[0].upper()}{note[1:]}." for note in self.notes)
        return Summary.of(facts, self._errors(), self._costs(), *notes)

    def to_dict(self) -> dict[str, Any]:
        """For JSON. Covariances are of sqrt(T) times the estimates; `std_err` and `rmse` are for the span."""
        estimators = {
            name: {
                **{s.name: s for s in (effect.bias, effect.std_err(self.span), effect.rmse(self.span))},
                "cov": effect.cov,
                "error": effect.error,
                "order": effect.order,
            }
            for name, effect in self.effects.items()
        }
        found = {
            "law": str(self._full.law),
            "mean_interval": self._full.mean_interval,
            "span": self.span,
            "params": self._full.params,
        }
        return dict(plain({**found, **estimators, **self.costs, "notes": self.notes}))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_()

    def _those_that_exist(self, makers: dict[str, Callable[[], T]]) -> dict[str, T]:
        found = {}
        for name, make in makers.items():
            try:
                found[name] = make()
            except ModelError as error:
                self.notes += [] if str(error) in self.notes else [str(error)]
        return found

    def _errors(self) -> Table:
        table, rows = self.table, []
        for parameter, value in self._full.params.items():
            own, labels = table.loc[str(parameter)], [Name(parameter), numeral(value)]
            for name, (bias, std_err, rmse) in own.iterrows():
                shown = bias if abs(bias) > 1e-8 * std_err else 0.0  # rounding, where the bias is truly zero
                numbers = [numeral(number, ".4g") for number in (shown, std_err, rmse)]
                rows.append([*labels, str(name).upper(), *numbers, numeral(rmse / own["rmse"].iloc[0], ".4f")])
                labels = ["", ""]
        return Table(["", "true", "", "bias", "std. error", "RMSE", "RMSE/FIML's"], [rows])

    def _costs(self) -> Table:
        titles = dict(zip(_COSTS, ("continuous record", "+ discreteness", "+ randomness"), strict=False))
        shown = {title: self.costs[name].to_numpy().diagonal() for name, title in titles.items() if name in self.costs}
        title = "Variance times T: discreteness leads to FIML's, and randomness on to IOML's"
        return Table.of(pd.DataFrame(shown, index=self._full.params.index), ".4g", title=title)
