"""The fitted model over what the data say without it."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.plot import canvas
from lamperti.plot.marks import dots, histogram
from lamperti.plot.smoothing import Regression, bulk, regression
from lamperti.result import Fit
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.stationary import StationaryLaw, stationary_law
from lamperti.sampling.law import positive

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_CROWDED = 0.05  # where half the data would lie in this part of the axis, x is drawn and smoothed on a log scale
_LONG = 0.1  # a step of this part of the drift's time scale biases kernel estimates by 5%
_THIRDS = np.array([1 / 3, 2 / 3])


def coefficients(fit: Fit, *, level: float = 0.95, smoothing: float = 1.0, ax: Any = None) -> Figure:
    """The drift and the diffusion with pointwise bands, over kernel estimates. `smoothing` scales the bandwidth."""
    canvas.require(fit, Fit)
    z, smoothing = canvas.normal_quantile(level), positive("smoothing", smoothing, 0.1, 100)
    process, steps = Process.new(fit.model._compiled, fit.params.tolist()), fit.data.steps
    (low, high), logarithmic = bulk(steps.x0), _wide(steps.x0)
    drift, variance = _kernel_estimates(fit, logarithmic, smoothing)
    x = (np.geomspace if logarithmic else np.linspace)(low, high, 200)
    functions = {"Drift": process.formulas.mu, "Diffusion": abs(process.formulas.sigma)}
    both, over_a_step = canvas.panels(ax, 2), _over_a_step(fit, process, drift.x)

    for j, (axes, (title, function), found) in enumerate(zip(both, functions.items(), (drift, variance), strict=True)):
        values, errors = _delta_method(fit, process, function, x)
        axes.plot(x, values, label="fit", **canvas.FIRST)
        if np.isfinite(errors).all() and errors.any():
            lower = (values - z * errors).clip(0 if j else -np.inf)
            axes.fill_between(x, lower, values + z * errors, label=f"{canvas.percent(level)} band", **canvas.BAND)
        if over_a_step is not None:
            axes.plot(over_a_step[0], over_a_step[1 + j], label="fit, over a step", **canvas.SECOND)
        dots(axes, found.x, np.sqrt(found.positive_marks(z)) if j else found.marks(z))
        axes.axhline(0, **canvas.GUIDE)
        if logarithmic:
            axes.set_xscale("log")
        canvas.label(axes, title, canvas.series_name(fit.data), "σ(x)" if j else "μ(x)")
    both[1].set_ylim(bottom=0)
    canvas.legend(both[1], "upper left", room=0.28, columns=2)
    return canvas.figure_of(both[0])


def _delta_method(fit: Fit, process: Process, function: Value, x: Floats) -> tuple[Floats, Floats]:
    """Values and standard errors. The latter are NaN if a parameter that matters was estimated but has none."""
    table = process.at(x, function, *gradient(function, process.formulas.parameters))
    varying = ~fit.params.index.isin(fit.fixed + fit.at_bound) & table[1:].any(axis=1)
    slopes, cov = table[1:][varying], fit.cov.to_numpy()[np.ix_(varying, varying)]
    return table[0], np.sqrt((slopes * (cov @ slopes)).sum(axis=0).clip(0))


def _kernel_estimates(fit: Fit, logarithmic: bool, smoothing: float) -> tuple[Regression, Regression]:
    """Of mu and sigma**2. Steps of unequal length are weighted as in the likelihood."""
    steps = fit.data.steps
    u, change, dt = np.log(steps.x0) if logarithmic else steps.x0, steps.x1 - steps.x0, steps.durations
    drift = regression(u, change / dt, dt, smoothing)
    expected = np.interp(u, drift.x, drift.mean) * dt if len(drift.x) else 0.0
    both = drift, regression(u, (change - expected) ** 2 / dt, None, smoothing)
    first, second = (Regression(np.exp(r.x), r.mean, r.error) if logarithmic else r for r in both)
    return first, second


def _over_a_step(fit: Fit, process: Process, x: Floats) -> Floats | None:
    """States, and what the kernel estimates tend to there under the fit, if long steps make that another curve."""
    dt, formulas = fit.data.steps.durations, process.formulas
    if len(x) < 2 or not np.median(np.abs(process.at(x, formulas.slope(formulas.mu)))) * dt.mean() > _LONG:
        return None
    ordered = np.sort(dt)  # each group holds at most a third of the steps and, unless it is one step, of the time
    cuts = np.searchsorted(np.cumsum(ordered), ordered.sum() * _THIRDS), (len(dt) * _THIRDS).astype(int)
    groups = [ordered] if fit.data.steps.equal else [g for g in np.split(ordered, np.union1d(*cuts)) if len(g)]
    lengths, shares = np.array([(group.mean(), len(group) / len(dt)) for group in groups]).T
    x = np.linspace(x[0], x[-1], 9)[:, None]
    with suppress(ModelError), np.errstate(all="ignore"):
        change = fit.model.mean(x, lengths, fit.params) - x
        drift = change @ shares / (lengths @ shares)
        squares = fit.model.variance(x, lengths, fit.params) + (change - drift[:, None] * lengths) ** 2
        return np.array([x[:, 0], drift, np.sqrt(squares / lengths @ shares)])
    return None


def _wide(x: Floats) -> bool:
    return bool(x.min() > 0 and np.median(x) < _CROWDED * bulk(x)[1])


def stationary(fit: Fit, *, ax: Any = None) -> Figure:
    """The stationary density over the share of time spent at each value. If there is none, the panel says so."""
    canvas.require(fit, Fit)
    (axes,), steps, name = canvas.panels(ax, 1, wide=1.3, tall=1.15), fit.data.steps, canvas.series_name(fit.data)
    dt = steps.durations.clip(max=np.quantile(steps.durations, 0.99))  # a market's night is not time at its last price
    logarithmic = _wide(steps.x0)
    u = np.log(steps.x0) if logarithmic else steps.x0
    low, high = canvas.limits(u, 0)
    tallest = histogram(axes, u, low, high, "data", dt).max()
    canvas.label(axes, "Stationary law", f"log {name}" if logarithmic else name, "density")
    try:
        law = stationary_law(fit.model._compiled, fit.params.tolist(), float(np.median(steps.x0)))
        x, y, outside = _density(law, low, high, logarithmic)
    except ModelError as error:
        verdict = "There is no stationary law" if "no stationary law" in str(error) else "No stationary law was found"
        canvas.note(axes, f"{verdict}\nat these estimates")
        axes.set_ylim(0, 1.25 * tallest)
    else:
        axes.plot(x, y, label="fit" + (f" ({outside:.0%} off the scale)" if outside > 0.02 else ""), **canvas.FIRST)
        axes.set_ylim(0, 1.25 * np.clip(y.max(), tallest, 3 * tallest))  # the density may have a pole
        canvas.legend(axes)
    return canvas.figure_of(axes)


def _density(law: StationaryLaw, low: float, high: float, logarithmic: bool) -> tuple[Floats, Floats, float]:
    """Points over the data's range and as much of the law's as is near, the density there, and the mass beyond."""
    quantiles = law.quantile(np.linspace(0.005, 0.995, 100))
    quantiles = np.log(quantiles.clip(1e-300)) if logarithmic else quantiles
    quantiles = quantiles.clip(low - (high - low) / 2, high + (high - low) / 2)
    u = np.union1d(np.linspace(min(quantiles[0], low), max(quantiles[-1], high), 300), quantiles)
    x = np.exp(u) if logarithmic else u
    return u, law.pdf(x) * (x if logarithmic else 1), law.cdf(x[0]) + law.sf(x[-1])
