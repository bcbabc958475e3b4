"""Standard errors that do not take the model to be right."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from lamperti.arguments.seeds import read_count
from lamperti.checks.residuals import first_steps
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.inference.sandwich import chosen_lags, sandwich

if TYPE_CHECKING:
    from lamperti.result import Fit


def robust(fit: Fit, lags: int | None = None) -> Fit:
    """The same fit with the sandwich covariance, which its intervals and tests then use.

    The scores may be correlated over so many `lags`, chosen from the data by default; 0 gives White's estimator.
    The new fit's `cov_lags` holds their number.
    """
    fit._require_converged("a robust covariance")
    lags = None if lags is None else read_count("lags", lags, 0, fit.n_transitions - 1)
    active, covariance = estimated(fit), fit._covariance.copy()
    if active.any():
        scores, information = scores_and_information(fit, fit._theta, active)
        bread = inverse(information)
        lags = chosen_lags(bread, scores) if lags is None else lags
        covariance[np.ix_(active, active)] = sandwich(bread, scores, lags, first_steps(fit)[1:].tolist())
    covariance[np.isnan(fit._covariance)] = np.nan
    return replace(fit, _covariance=covariance, cov_type="sandwich", cov_lags=lags)


def estimated(fit: Fit) -> Flags:
    """The parameters that the maximum was free to move: not fixed, at a bound or redundant."""
    if not fit.not_identified:
        return np.isfinite(fit._covariance.diagonal())
    return fit._shared_inference._peak.space.free & ~np.isin(fit.model.parameters, fit.at_bound)


def scores_and_information(fit: Fit, theta: Floats, active: Flags) -> tuple[Floats, Floats]:
    """In these parameters: a row of the steps' scores for each, and minus the Hessian."""
    series, point = fit._likelihood._series, theta.tolist()
    hessian = series.derivatives(point, free=active)[2]
    return series.per_step(point, 1, active)[active], -hessian[np.ix_(active, active)]


def inverse(matrix: Floats) -> Floats:
    """Of a symmetric one, whose rows may differ in size by any factor."""
    scales = np.outer(*[np.abs(matrix.diagonal()) ** -0.5] * 2)
    result: Floats = np.linalg.pinv(matrix * scales, 1e-14, hermitian=True) * scales
    return result
