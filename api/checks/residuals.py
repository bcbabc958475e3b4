"""A fit's probability-integral residuals, and the steps that it finds least likely."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_count
from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import ModelError
from lamperti.runtime.steps import Steps
from lamperti.runtime.transition.distribution import log_probabilities
from lamperti.runtime.transition.probability import normal_scores

if TYPE_CHECKING:
    from lamperti.result import Fit

_REMOTE = 1e-4  # from here on, an absolute error of 1e-7 would show in a normal residual
_RARE = 1e-9  # intervals that IOML's law makes rarer are left out


def residuals(fit: Fit, kind: str = "uniform") -> pd.Series[float]:
    """For each step, the probability of a value at or below the one observed; with kind="normal", its normal quantile.

    Under the model they are independent, and uniform or standard normal. The law is the exact one at the estimates:
    for IOML averaged over the intervals, and for PFML at the mean interval.
    """
    if kind not in ("uniform", "normal"):
        raise ModelError(f'kind must be "uniform" or "normal", not {kind!r}')
    below, above = _log_probabilities(fit, fit.data.steps)
    values = np.exp(below) if kind == "uniform" else normal_scores(below, above)
    return pd.Series(values, index=fit.data.step_index(), name=f"{kind} residual")


def least_likely(fit: Fit, n: int = 5) -> pd.DataFrame:
    """The n steps that end furthest out in their laws, the worst first."""
    scores = normal_residuals(fit, fit.data.steps)
    rows = np.argsort(-np.abs(scores), kind="stable")[: read_count("n", n)]
    return step_table(fit, rows, scores[rows])


def normal_residuals(fit: Fit, steps: Steps) -> Floats:
    return normal_scores(*_log_probabilities(fit, steps))


def step_table(fit: Fit, rows: Integers, scores: Floats) -> pd.DataFrame:
    """`label` names the observation at which each of these steps ends."""
    steps = fit.data.steps.take(rows)
    densities = fit._likelihood._series._density.evaluate(fit._theta.tolist(), steps).values if len(rows) else scores
    columns = {
        "label": pd.array([fit.data.label(fit.data.start_of(row) + 1) for row in rows.tolist()], dtype=str),
        "from": steps.x0,
        "to": steps.x1,
        "dt": steps.durations,
        "log_density": densities,
        "residual": scores,
    }
    return pd.DataFrame(columns, index=fit.data.step_index()[rows])


def first_steps(fit: Fit) -> Integers:
    """Where each series starts among the steps."""
    return np.cumsum([0, *(part.n_transitions for part in fit.data.parts[:-1])])


def _log_probabilities(fit: Fit, steps: Steps) -> tuple[Floats, Floats]:
    compiled, theta, law = fit.model._compiled, fit._theta.tolist(), fit._likelihood.sampling
    if fit.estimator != "ioml" or law is None:
        return log_probabilities(compiled, theta, steps, remote=_REMOTE)
    sums = np.full((2, steps.count), -np.inf)
    for ratio, weight in zip(*law.scaled(1.0).quadrature(_RARE), strict=True):
        sides = log_probabilities(compiled, theta, Steps(steps.x0, steps.x1, steps.dt * float(ratio)))
        sums = np.logaddexp(sums, np.log(weight) + sides)
    below, above = sums - np.logaddexp(*sums)
    return below, above
