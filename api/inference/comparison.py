"""Fits of one series side by side, by AIC and BIC."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lamperti.result import Fit
from lamperti.runtime.errors import DataError, ModelError


def compare(fits: Iterable[Fit] | Mapping[Any, Fit]) -> pd.DataFrame:
    """A row for each fit, the lowest AIC first. `weight` is Akaike's.

    Fits that did not converge come last, without criteria. A mapping names the fits.
    """
    given = list(fits.values() if isinstance(fits, Mapping) else fits) if isinstance(fits, Iterable) else []
    if not given or not all(isinstance(fit, Fit) for fit in given):
        raise ModelError("compare takes a list of fits, or a mapping of names to fits, as made by Model.fit")
    names = list(fits) if isinstance(fits, Mapping) else default_names(given)
    for name, fit in zip(names[1:], given[1:], strict=True):
        require_comparable(given[0], fit, f"{names[0]} and {name}")
    columns = {"loglik": "loglik", "n_params": "n_estimated", "aic": "aic", "bic": "bic", "converged": "converged"}
    table = pd.DataFrame(
        {column: [getattr(fit, fact) for fit in given] for column, fact in columns.items()},
        index=pd.Index(names, name="model", tupleize_cols=False),
    )
    converged = table.pop("converged")
    for criterion in ("aic", "bic"):
        table[criterion] = table[criterion].where(converged)
        table[f"delta_{criterion}"] = table[criterion] - table[criterion].min()
    odds = table["delta_aic"].div(-2).map(np.exp)
    return table.assign(weight=odds / odds.sum(), converged=converged).sort_values("aic", kind="stable")


def require_comparable(first: Fit, second: Fit, which: str) -> None:
    """Raise unless the two log-likelihoods measure the same thing."""
    one, other = first.data.steps, second.data.steps
    if first.estimator != second.estimator:
        raise ModelError(
            f"{which} use different estimators, {first.estimator} and {second.estimator}, whose likelihoods are of "
            "different things; fit both with one estimator"
        )
    if one.count != other.count:
        raise DataError(f"{which} are fits of {one.count:,} and {other.count:,} transitions; fit both to the same data")
    if not np.allclose([one.x0, one.x1], [other.x0, other.x1], rtol=1e-12, atol=0):
        raise DataError(
            f"{which} are fits of different values, and a likelihood changes even with their units; fit both to the "
            "same series, and write any change of variable into the model"
        )
    if not np.allclose(one.durations, other.durations, rtol=1e-7, atol=0):
        raise DataError(
            f"{which} have different time steps ({first.data.timing}; {second.data.timing}); give both the same dt= "
            "or times="
        )
    if first.estimator == "ioml" and first._likelihood.sampling != second._likelihood.sampling:
        raise ModelError(f"{which} assume different laws of the intervals; give both the same sampling=")
    if (first.method.approximate or second.method.approximate) and first.method != second.method:
        raise ModelError(
            f"{which} use different densities ({first.method}; {second.method}), and the error of an approximation "
            "would pass for a better or worse model; fit both with the default method"
        )


def default_names(fits: list[Fit]) -> list[str]:
    names, seen = [], Counter[str]()
    for fit in fits:
        name = fit.model.name or " ".join(f"{fit.model.drift}; {fit.model.diffusion}".split())
        name += "".join(f", {held}={fit.params[held]:g}" for held in fit.fixed)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names
