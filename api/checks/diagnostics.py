"""Whether a fit's residuals are as the model says."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr

from lamperti.arguments.seeds import read_count
from lamperti.checks.residuals import first_steps, normal_residuals
from lamperti.inference.robust import estimated
from lamperti.runtime.errors import DataError
from lamperti.runtime.inference import adequacy

if TYPE_CHECKING:
    from lamperti.result import Fit

_FEWEST, _DEGREE = 20, 4


@np.errstate(all="ignore")
def diagnostics(fit: Fit, lags: int | None = None) -> pd.DataFrame:
    """Tests of the residuals' law and independence; a small p-value speaks against the model.

    `lags` is for Ljung and Box's tests: by default 10, or a fifth of a short series.
    """
    fit._require_converged("a test of the residuals")
    steps, firsts, active = fit.data.steps, first_steps(fit), estimated(fit)
    if steps.count < _FEWEST:
        raise DataError(f"the tests need {_FEWEST} transitions, not {steps.count}; look at residuals() instead")
    lengths = np.diff(firsts, append=steps.count)
    longest, series = int(lengths.max()), np.repeat(np.arange(len(lengths)), lengths)
    lags = min(max(longest // 5, 1), 10) if lags is None else read_count("lags", lags, 1, min(longest - 1, 1000))

    z = normal_residuals(fit, steps)
    scores = fit._likelihood._series.per_step(fit._theta.tolist(), 1, active)[active] if active.any() else z[:0, None]
    basis = np.linalg.qr(np.broadcast_to(scores, (len(scores), len(z))).T)[0].T
    levels = adequacy.legendre((pd.Series(steps.x0).rank().to_numpy() - 0.5) / len(z), _DEGREE)
    shifts, squares = adequacy.standardised(z), adequacy.standardised(z**2)
    tests = {
        "Neyman": ("uniform", adequacy.moments(adequacy.legendre(ndtr(z), _DEGREE), basis)),
        "Anderson-Darling": ("normal shape", adequacy.anderson_darling(z)),
        "Jarque-Bera": ("normal tails", adequacy.jarque_bera(z)),
        "Mean by level": ("right drift", adequacy.moments(levels * shifts, basis)),
        "Variance by level": ("right diffusion", adequacy.moments(levels * squares, basis)),
    }
    if longest > 1:
        tests["Ljung-Box"] = ("no autocorrelation", adequacy.ljung_box(z, lags, series, basis))
        tests["Ljung-Box, squares"] = ("no clustering", adequacy.ljung_box(z**2, lags, series, basis))
    rows = [(*outcome, null) for null, outcome in tests.values()]
    return pd.DataFrame(rows, pd.Index(list(tests), name="test"), ["statistic", "df", "pvalue", "null"])
