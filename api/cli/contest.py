"""Several fits as the commands report them: ranked, side by side, and the best in full."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from lamperti.inference.comparison import compare
from lamperti.output.export import table
from lamperti.output.layout import Part, Summary, Table
from lamperti.result import Fit
from lamperti.runtime.errors import DataError, ModelError

_SHOWN = ["loglik", "n_params", "delta_aic", "delta_bic", "weight"]


class Contest:
    """`failed` says why a model has no fit."""

    def __init__(self, fits: dict[str, Fit], failed: dict[str, str]) -> None:
        self._fits, self._failed = fits, failed
        self._ranking = None
        with suppress(ModelError, DataError):  # the table says why
            ranking = compare(fits)
            self._ranking = ranking[ranking.pop("converged")]
        self._winner = None if self._ranking is None or self._ranking.empty else self._ranking.index[0]

    @property
    def best(self) -> Fit:
        if self._winner is None:
            raise ModelError("no fit is the best, since none converged or they cannot be compared; give only one")
        return self._fits[self._winner]

    def to_dict(self) -> dict[str, Any]:
        return {
            "best": self._winner,
            "comparison": None if self._ranking is None else self._ranking.to_dict("index"),
            "fits": {name: fit.to_dict() for name, fit in self._fits.items()},
            "failed": self._failed,
        }

    def to_latex(self, caption: str | None, label: str | None) -> str:
        return table(self._fits).to_latex(caption, label)

    def __repr__(self) -> str:
        parts: list[Part] = [table(self._fits), *(f"Not fitted: {name}. {why}" for name, why in self._failed.items())]
        if self._ranking is None or self._winner is None:
            return Summary.of(*parts)
        ranking = self._ranking[_SHOWN].rename(columns={"weight": "Akaike weight"})
        parts += [Table.of(ranking.rename_axis(None), ".2f"), f"The lowest AIC is that of {self._winner}:"]
        return f"{Summary.of(*parts)}\n\n{self.best.summary()}"
