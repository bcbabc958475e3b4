"""What a fit says of the values to come."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_seed
from lamperti.arguments.steps import read_steps
from lamperti.forecasting.future import future
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.forecast.exact import exact_forecast
from lamperti.runtime.forecast.mixed import mixed_forecast, reversion_bias
from lamperti.runtime.longrun.formulas import Process

if TYPE_CHECKING:
    from lamperti.result import Fit


def forecast(
    fit: Fit,
    horizon: Any,
    dt: Any = None,
    *,
    x0: Any = None,
    quantiles: Any = (0.05, 0.25, 0.5, 0.75, 0.95),
    uncertainty: bool = False,
    seed: Any = 0,
) -> pd.DataFrame:
    """The mean, standard deviation and quantiles of each of `horizon` steps after the last observation.

    The steps are like the data's, unless `dt` gives a length or, for dated data, a pandas frequency. `horizon` may
    also hold the dates themselves, or the times ahead. With `uncertainty`, the law allows for the estimates' errors.
    """
    fit._require_converged("a forecast")
    model, levels, single = fit.model, _read_levels(quantiles), len(fit.data.parts) == 1
    if x0 is None and not single:
        raise DataError("this fit has several series, so say where the forecast starts, with x0=")
    if np.ndim(x0):
        raise DataError("x0 must be one number")
    start = fit.data.values[-1] if x0 is None else x0
    steps, _ = read_steps(start, start, 1.0, model.domain, "x0")
    theta, (times, index) = model._in_range(fit._theta, steps), future(fit.data, horizon, dt, dated=single)
    process = Process.new(model._compiled, theta)
    table = exact_forecast(process, float(steps.x0[0]), times, levels, read_seed(seed, 3))
    if uncertainty:
        if fit.not_identified:
            raise ModelError(
                f"the uncertainty of {', '.join(fit.not_identified)} is unknown, as they are not identified; "
                "hold one with fixed="
            )
        covariance = np.nan_to_num(fit._covariance)
        bias = np.nan_to_num(fit._theta - fit.corrected().to_numpy()) if fit._full_information else 0 * fit._theta
        span = float(fit.data.steps.durations.sum()) / len(fit.data.parts)
        bias = reversion_bias(process, bias, covariance, fit.data.values, span)
        table = mixed_forecast(
            process, bias, covariance, fit.data.values, float(steps.x0[0]), times, levels, table, read_seed(seed, 2)
        )
    return pd.DataFrame(table, index=index, columns=["mean", "std", *(f"{100 * level:.10g}%" for level in levels)])


def _read_levels(quantiles: Any) -> Floats:
    levels = np.ravel(() if quantiles is None else quantiles)
    if levels.dtype.kind != "f" or not np.all((levels > 0) & (levels < 1)) or len(levels) > 999:
        raise ModelError(f"quantiles must be up to 999 probabilities, such as (0.05, 0.95), not {quantiles!r:.60}")
    return np.unique(levels).astype(float)
