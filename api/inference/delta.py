"""Formulas of the parameters, by the delta method."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_level
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.result import Fit


@dataclass(frozen=True)
class Linear:
    """A formula at the estimates."""

    value: float
    gradient: Floats  # zero for fixed parameters
    irregular: tuple[str, ...]  # the parameters in it that are estimated, but have no standard error


def derived(fit: Fit, *formulas: Any, level: float = 0.95) -> pd.DataFrame:
    """The estimate, standard error and Wald interval of each formula, such as "log(2)/kappa".

    Name one as in "half_life = log(2)/kappa", or by a mapping.
    There is no standard error if a parameter in it is at a bound or not identified.
    """
    fit._require_converged("the delta method")
    named: dict[Any, Any] = {}
    for given in formulas:
        texts = given if isinstance(given, list | tuple) else [given]
        named |= given if isinstance(given, Mapping) else dict(map(_named, texts))
    if not named:
        raise ModelError('give one or more formulas of the parameters, such as "log(2)/kappa"')
    found, covariance = [linearised(fit, text) for text in named.values()], np.nan_to_num(fit._covariance)
    values = np.array([one.value for one in found])
    variances = np.array([np.nan if one.irregular else one.gradient @ covariance @ one.gradient for one in found])
    errors = np.sqrt(np.abs(variances))
    margins = NormalDist().inv_cdf((1 + read_level(level)) / 2) * errors
    columns = {"estimate": values, "std_err": errors, "lower": values - margins, "upper": values + margins}
    return pd.DataFrame(columns, index=list(named))


def _named(text: Any) -> tuple[str, Any]:
    name, _, formula = (part.strip() for part in str(text).partition("="))
    return (name, formula) if isinstance(text, str) and name and formula else (str(text), text)


def linearised(fit: Fit, text: Any) -> Linear:
    from lamperti.symbolic.formulas.gradient import value_and_gradient

    if not isinstance(text, str):
        raise ModelError(f'a formula is text, such as "log(2)/kappa", not {text!r:.60}')
    point = dict(zip(fit.model.parameters, fit._theta.tolist(), strict=True))
    value, gradient, names = value_and_gradient(text, point)
    irregular = tuple(name for name in names if name in fit.at_bound + fit.not_identified)
    gradient[list(fit._held)] = 0.0
    if not np.isfinite(value) or not (irregular or np.isfinite(gradient).all()):
        where = ", ".join(f"{name} = {point[name]:g}" for name in names)
        raise ModelError(f"{text!r} has no finite value or slope at the estimates, {where}; check the formula")
    return Linear(value, gradient, irregular)
