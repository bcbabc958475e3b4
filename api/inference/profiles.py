"""A fit's profile likelihoods."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.parameters import some_values
from lamperti.arguments.seeds import read_count
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.inference.intervals import Critical, interval_end
from lamperti.runtime.inference.profile import Profile

if TYPE_CHECKING:
    from lamperti.result import Fit

_ROOT, _LEVEL = 3.3, 0.999  # how far the default values reach, and the normal probability within that
_WIDEST = 10.0  # standard errors, where the profile levels off


@np.errstate(all="ignore")
def profile(fit: Fit, name: str, values: Any = None, n: int = 41) -> pd.DataFrame:
    """The likelihood at each value of one parameter, with the others estimated afresh.

    `root` is the signed root of the likelihood ratio, as in `test`. By default there are n values around the estimate,
    out to a root of 3.3 if the profile falls so far. A row is NaN if the other parameters' maximum was not reached.
    """
    names = fit.model.parameters
    (j,) = some_values(names, {str(name): 0.0}, "the profile")
    fit._require_converged("a profile")
    if names[j] in fit.fixed + fit.not_identified:
        raise ModelError(f"{names[j]} is fixed or not identified in this fit, so it has no profile")
    peak = fit._shared_inference._peak
    curve = Profile(replace(peak, likelihood=fit._likelihood._series) if fit.estimator == "ioml" else peak, j)
    if values is None:
        grid = _grid(curve, peak.space.lower[j], peak.space.upper[j], read_count("n", n, 3, 10_000))
    else:
        held = [fit.model._within_bounds({name: value}, "values")[j] for value in np.ravel(values).tolist()]
        grid = np.array(held, dtype=float)

    falls, thetas = np.empty(len(grid)), np.empty((len(grid), len(names)))
    for i in np.argsort(np.abs(grid - curve.estimate)):
        point = curve.at(grid[i]) if values is None else curve.toward(grid[i])
        falls[i] = curve.fall(point) if point.reached else np.nan
        thetas[i] = point.theta if math.isfinite(falls[i]) else np.nan
    roots = np.sign(curve.estimate - grid) * np.sqrt(2 * np.maximum(falls, 0))
    columns = np.column_stack([fit.loglik - falls, roots, np.delete(thetas, j, axis=1)])
    return pd.DataFrame(columns, pd.Index(grid, name=names[j]), ["loglik", "root", *names[:j], *names[j + 1 :]])


def _grid(curve: Profile, lower: float, upper: float, n: int) -> Floats:
    """Even on each side of the estimate, which is among the values."""
    critical, reach = Critical(_LEVEL, lambda _: _ROOT, lambda _: _ROOT, 0.1), _WIDEST * curve.scale
    low = interval_end(curve, max(lower, curve.estimate - reach), critical)
    high = interval_end(curve, min(upper, curve.estimate + reach), critical)
    below = 0 if low == curve.estimate else n - 1 if high == curve.estimate else n // 2
    return np.append(np.linspace(low, curve.estimate, below + 1)[:-1], np.linspace(curve.estimate, high, n - below))
