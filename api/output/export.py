"""Fits as plain values, as DataFrames, and as the tables that papers print."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from lamperti.inference.comparison import compare, default_names
from lamperti.output.layout import Name, Row, Table, numeral
from lamperti.output.plain import plain
from lamperti.output.summary import estimates, kind_of_errors, remark
from lamperti.result import Fit
from lamperti.runtime.errors import DataError, ModelError

_FACTS = ["params", "std_err", "cov", "cov_type", "loglik", "aic", "bic", "n_transitions", "n_dropped", "n_rerouted"]
_FACTS += ["converged", "message", "fixed", "at_bound", "not_identified"]
_TOTALS = {"loglik": "Log-likelihood", "aic": "AIC", "bic": "BIC", "n_transitions": "Transitions"}


def to_dict(fit: Fit) -> dict[str, Any]:
    """Plain values, ready for JSON; a missing standard error is None."""
    found = {
        "model": {"name": fit.model.name, "drift": fit.model.drift, "diffusion": fit.model.diffusion},
        "method": str(fit.method),
        "estimator": fit.estimator,
        "time": fit.data.timing,
        **{fact: getattr(fit, fact) for fact in _FACTS},
        "outliers": fit.outliers()[["label", "value"]].to_dict("records"),
        "loglik_error": fit.loglik_error if math.isfinite(fit.loglik_error) else None,
    }
    return dict(plain(found))


def to_frame(fit: Fit) -> pd.DataFrame:
    """A row for each parameter: estimate, std_err, corrected, and lower and upper of the 95% interval."""
    return estimates(fit, rounded).to_frame()


def to_latex(fit: Fit, caption: str | None = None, label: str | None = None) -> str:
    """The table of estimates for the package booktabs; with a caption or a label, inside a floating `table`."""
    body = estimates(fit, rounded)
    totals = [_total(name, [getattr(fit, name)]) for name in _TOTALS]
    notes = [f"Standard errors: {kind_of_errors(fit)}." if fit.converged else f"Not converged: {fit.message}."]
    return replace(body, sections=[*body.sections, totals], notes=notes).to_latex(caption, label)


def _repr_html_(fit: Fit) -> str | None:
    return fit.summary()._repr_html_()


def table(fits: Fit | Iterable[Fit] | Mapping[str, Fit]) -> Table:
    """Fits side by side, each estimate over its standard error. A mapping's keys head the columns.

    The log-likelihood, AIC and BIC are left out, with a note, unless `compare` takes the fits.
    """
    every = list(fits.values() if isinstance(fits, Mapping) else fits if isinstance(fits, Iterable) else [fits])
    if not every or not all(isinstance(fit, Fit) for fit in every):
        raise ModelError("table takes a fit, a list of fits, or a mapping of headings to fits")
    named = dict(zip(fits if isinstance(fits, Mapping) else default_names(every), every, strict=True))
    columns, numbers, rows = [str(name) for name in named], dict[tuple[str, str], tuple[float, ...]](), list[Row]()
    for name in dict.fromkeys(name for fit in every for name in fit.model.parameters):
        pairs = [(fit.params.get(name, math.nan), fit.std_err.get(name, math.nan)) for fit in every]
        numbers[name, "estimate"], numbers[name, "std_err"] = zip(*pairs, strict=True)
        cells = [_stacked(fit, name, *pair) for fit, pair in zip(every, pairs, strict=True)]
        rows += [[Name(name), *(top for top, _ in cells)], ["", *(bottom for _, bottom in cells)]]
    notes, totals = [_kinds_of_error(named)], list(_TOTALS)
    try:
        compare(named)
    except (ModelError, DataError) as reason:
        notes.append(f"The likelihoods cannot be compared: {reason}.")
        totals = totals[-1:]
    for total in totals:
        given = total == "n_transitions"
        numbers[total, ""] = tuple(getattr(fit, total) if fit.converged or given else math.nan for fit in every)
    if lost := [str(name) for name, fit in named.items() if not fit.converged]:
        notes.append(f"Not converged: {', '.join(lost)}; the values are where the search stopped.")
    frame = pd.DataFrame(numbers.values(), pd.MultiIndex.from_tuples(numbers), columns, dtype=float)
    return Table(["", *columns], [rows, [_total(total, numbers[total, ""]) for total in totals]], notes, _frame=frame)


def _stacked(fit: Fit, name: str, value: float, error: float) -> tuple[str, str]:
    forms = rounded(value, error)
    return numeral(value, forms[0]), remark(fit, name) or numeral(error, forms[1], "({})")


def _kinds_of_error(named: Mapping[Any, Fit]) -> str:
    robust = [str(name) for name, fit in named.items() if fit.cov_type == "sandwich"]
    if len(robust) == len(named):
        return "Sandwich standard errors in parentheses."
    return "Standard errors in parentheses" + (f"; for {', '.join(robust)}, sandwich ones." if robust else ".")


def _total(name: str, values: Iterable[float]) -> Row:
    return [_TOTALS[name], *(numeral(value, ",.0f" if name == "n_transitions" else ".2f") for value in values)]


def rounded(value: float, error: float) -> tuple[str, str]:
    """Three digits of the standard error, and the estimate to the same place."""
    if not 0 < error < math.inf:
        return ".4g", ".3g"
    last = math.floor(math.log10(error)) - 2
    if last >= -7 and max(abs(value), error) < 1e7:
        return (f".{max(-last, 0)}f",) * 2
    first = math.floor(math.log10(max(abs(value), error)))
    return f".{min(first - last, 15)}e", ".2e"
