"""What the commands can add to a fit's summary, each as plain values and as tables."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from lamperti.output.export import to_frame
from lamperti.output.layout import Table
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.result import Fit


@dataclass(frozen=True)
class Finding:
    values: dict[str, Any]  # further members of the JSON object
    tables: list[Table]


def intervals(fit: Fit) -> Finding:
    """The summary has them already."""
    frame = to_frame(fit)
    return Finding({"corrected": frame["corrected"], "conf_int": frame[["lower", "upper"]].to_dict("index")}, [])


def diagnostics(fit: Fit) -> Finding:
    tests, worst = fit.diagnostics(), fit.least_likely()
    tables = [
        Table.of(tests, ".4g", title="Tests of the residuals; a small p-value speaks against the model"),
        Table.of(worst.set_index("label").rename_axis(None), ".5g", title="The least likely steps"),
    ]
    return Finding({"diagnostics": tests.to_dict("index"), "least_likely": worst.to_dict("records")}, tables)


def derived(fit: Fit, formulas: dict[str, str]) -> Finding:
    frame = fit.derived(formulas)
    title = "Derived quantities, with 95% Wald intervals"
    return Finding({"derived": frame.to_dict("index")}, [Table.of(frame, ".5g", title=title)])


def tests(fit: Fit, nulls: list[dict[str, float]]) -> Finding:
    found = {", ".join(f"{name} = {value:g}" for name, value in null.items()): _tests(fit, null) for null in nulls}
    tables = [Table.of(frame, ".4g", title=f"Tests of {null}", notes=notes) for null, (frame, notes) in found.items()]
    return Finding({"tests": {null: frame.to_dict("index") for null, (frame, _) in found.items()}}, tables)


def _tests(fit: Fit, null: dict[str, float]) -> tuple[pd.DataFrame, list[str]]:
    """Those that apply, and why the others do not."""
    kinds = {"Wald": fit.wald_test, "likelihood ratio": fit.lr_test, "score": fit.score_test}
    makers: dict[str, Any] = {name: partial(test, null) for name, test in kinds.items()}
    if len(null) == 1 and fit._finite_span:
        makers["likelihood ratio, at this span"] = partial(fit.test, *next(iter(null.items())))
    rows, refusals, notes = {}, {}, []
    for name, make in makers.items():
        try:
            test = make()
        except ModelError as error:
            refusals[name] = error
            continue
        rows[name] = (test.statistic if name in kinds else test.statistic**2, len(null), test.pvalue)
        notes += [test.note] if name in kinds and test.note else []
    if not rows:
        raise refusals["Wald"]
    notes += [f"No {name} test: {error}." for name, error in refusals.items()]
    return pd.DataFrame.from_dict(rows, "index", columns=["statistic", "df", "pvalue"]), list(dict.fromkeys(notes))
