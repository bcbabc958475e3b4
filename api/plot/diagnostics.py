"""The normal residuals, which are independent and standard normal if the model is right."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.arguments.seeds import read_count
from lamperti.data.observations import Observations
from lamperti.plot import canvas
from lamperti.plot.marks import histogram, same_series, trace_sessions
from lamperti.result import Fit
from lamperti.runtime.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_FARTHEST = 40.0  # stands for a residual whose probability underflows
_TAIL, _MIDDLE = 100, 300  # points of the QQ plot: all in each tail, and so many between


def residuals(fit: Fit, *, lags: int = 30, level: float = 0.95, ax: Any = None) -> Figure:
    """Five panels: over time, the histogram, normal quantiles, and the autocorrelations of values and squares."""
    canvas.require(fit, Fit)
    z, lags, series = canvas.normal_quantile(level), read_count("lags", lags, 1, 1000), fit.residuals(kind="normal")
    values: Floats = np.nan_to_num(series.to_numpy(float), posinf=_FARTHEST, neginf=-_FARTHEST)
    five = canvas.mosaic([[0, 0], [1, 2], [3, 4]], 5, tall=0.85) if ax is None else canvas.panels(ax, 5)
    canvas.label(five[0], "Residuals", trace_sessions(five[0], series.index, values, linewidth=0.5), "residual")

    x = np.linspace(-5, 5, 201)
    histogram(five[1], values, x[0], x[-1], "residuals")
    five[1].plot(x, canvas.normal_density(x), label="standard normal", **canvas.FIRST)
    canvas.label(five[1], "Distribution", "residual", "density")
    canvas.legend(five[1], "upper left", room=0.3)

    _quantiles(five[2], np.sort(values), level)
    for axes, title, terms in ((five[3], "Residuals", values), (five[4], "Squared residuals", values**2)):
        found, margin = _autocorrelations(terms, fit.data, lags), z / np.sqrt(len(terms))
        axes.axhspan(-margin, margin, label=f"{canvas.percent(level)} if independent", **canvas.BAND)
        axes.vlines(steps := np.arange(1, len(found) + 1), 0, found, color="0.45", linewidth=0.8)
        axes.plot(steps, found, **canvas.DOTS)
        axes.axhline(0, **canvas.GUIDE)
        axes.locator_params("x", integer=True)
        axes.set_ylim(canvas.limits([*found, -1.5 * margin, 1.5 * margin]))
        canvas.label(axes, title, "lag", "autocorrelation")
    canvas.legend(five[3], "upper right", room=0.15)
    return canvas.figure_of(five[0])


def _quantiles(axes: Axes, ordered: Floats, level: float) -> None:
    from scipy.special import betaincinv, ndtr, ndtri

    n = len(ordered)
    between = n * ndtr(np.linspace(-5, 5, _MIDDLE))
    ranks = np.unique(np.concatenate([np.arange(_TAIL), between, n - 1 - np.arange(_TAIL)]).clip(0, n - 1).astype(int))
    normal = ndtri((ranks + 0.5) / n)
    lower, upper = (ndtri(betaincinv(ranks + 1, n - ranks, (1 + side * level) / 2)) for side in (-1, 1))
    axes.fill_between(normal, lower, upper, label=f"{canvas.percent(level)} if normal", **canvas.BAND)
    axes.plot(normal[[0, -1]], normal[[0, -1]], color=canvas.BLUE, linewidth=1)
    axes.plot(normal, ordered[ranks], **canvas.DOTS)
    canvas.label(axes, "Quantiles", "standard normal", "residual")
    canvas.legend(axes, "upper left")


def _autocorrelations(values: Floats, data: Observations, lags: int) -> Floats:
    """From lag 1. No pair spans two series."""
    centred, lags = values - values.mean(), min(lags, max(part.n_transitions for part in data.parts) - 1)
    sums = [(centred[lag:] * same_series(data, lag)) @ centred[:-lag] for lag in range(1, lags + 1)]
    return np.divide(sums, centred @ centred or np.nan, dtype=np.float64)
