"""The intervals between observations, as in Figures 1 and 2 of Aït-Sahalia and Mykland."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.data.observations import Observations, Repeated, observe
from lamperti.plot import canvas
from lamperti.plot.marks import dots, histogram, same_series
from lamperti.plot.smoothing import regression
from lamperti.result import Fit
from lamperti.runtime.errors import DataError
from lamperti.sampling.law import duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BREAK = 50  # times the 99% quantile
_IN_A_YEAR = {"years": 1, "days": 365.25, "hours": 8766, "minutes": 525_960, "seconds": 31_557_600}


def intervals(
    data: Any,
    dt: Any = None,
    *,
    times: Any = None,
    repeated: Repeated = "error",
    longest: Any = None,
    level: float = 0.95,
    smoothing: float = 1.0,
    ax: Any = None,
) -> Figure:
    """Four panels: the histogram, and the mean interval given the last change, value and interval.

    `data` is a fit, or what `Model.fit` takes. Intervals over `longest` are breaks, such as a market's nights, and
    are left out. By default those are the ones over 50 times the 99% quantile.
    """
    observed = _of_fit(data) if isinstance(data, Fit) else observe(data, dt, times, repeated)
    steps, z = observed.steps, canvas.normal_quantile(level)
    most = _BREAK * np.quantile(steps.durations, 0.99) if longest is None else duration("longest", longest)
    kept = steps.durations <= most
    if not kept.any() or np.ptp(steps.durations[kept]) <= 1e-8 * most:
        raise DataError("The intervals do not vary, so there is nothing to draw. Give dates or times=, and no dt=.")
    unit, factor = _unit(observed, steps.durations[kept].mean())
    spans, name = factor * steps.durations, canvas.series_name(observed)
    four, mean = canvas.panels(ax, 4), spans[kept].mean()

    top = max(float(np.quantile(spans[kept], 0.99)), 2 * mean)
    heights, x = histogram(four[0], spans[kept], 0, top, "data"), np.linspace(0, top, 200)
    four[0].plot(x, np.exp(-x / mean) / mean, label=f"exponential, mean {mean:.3g}", **canvas.FIRST)
    four[0].set_ylim(0, 1.3 * max(heights.max(), 1 / mean))
    breaks = f", without {count:,} break{'s' * (count > 1)}" if (count := int(np.sum(~kept))) else ""
    canvas.label(four[0], f"{kept.sum():,} intervals{breaks}", f"interval{unit}", "density")
    canvas.legend(four[0], "upper right")

    pairs = kept[1:] & kept[:-1] & same_series(observed, 1)
    causes = {
        "change": (f"last change in {name}", (steps.x1 - steps.x0)[:-1]),
        "value": (name, steps.x0[1:]),
        "interval": (f"last interval{unit}", spans[:-1]),
    }
    for axes, (title, (text, cause)) in zip(four[1:], causes.items(), strict=True):
        found = regression(cause[pairs], spans[1:][pairs], None, smoothing)
        dots(axes, found.x, found.positive_marks(z))
        axes.axhline(mean, label="overall mean", **canvas.FIRST)
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        canvas.label(axes, f"Given the last {title}", text, f"mean interval{unit}")
    canvas.legend(four[1], "lower center")
    return canvas.figure_of(four[0])


def _of_fit(fit: Fit) -> Observations:
    if fit.estimator != "fiml":
        raise DataError(f"A fit by {fit.estimator.upper()} does not keep the intervals. Give the series itself.")
    return fit.data


def _unit(observed: Observations, mean: float) -> tuple[str, float]:
    """For an axis's label, the largest unit that the mean is about one of or more; and how many make a year."""
    if "in years" not in observed.timing:
        return "", 1.0
    unit = next((unit for unit, count in _IN_A_YEAR.items() if mean * count > 0.9), "seconds")
    return f" ({unit})", _IN_A_YEAR[unit]
