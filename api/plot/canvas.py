"""Panels, their text, and the look that all figures share."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.arguments.seeds import read_level
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from lamperti.data.observations import Observations

# Okabe and Ito's colours. Lines in one panel also differ in their dashes, for print in grey.
BLUE, RED, GREEN = "#0072b2", "#d55e00", "#009e73"
CYCLE = ("0.2", BLUE, RED, GREEN, "#cc79a7", "#e69f00")
Style = dict[str, Any]
FIRST: Style = {"color": BLUE, "linestyle": "-", "linewidth": 1.6}
SECOND: Style = {"color": RED, "linestyle": "--", "linewidth": 1.6}
THIRD: Style = {"color": GREEN, "linestyle": "-.", "linewidth": 1.6}
REFERENCE: Style = {"color": "black", "linestyle": ":", "linewidth": 1.2}
GUIDE: Style = {"color": "0.7", "linewidth": 0.7, "zorder": 0.5}
DATA: Style = {"color": "0.2", "linewidth": 0.7}
BAND: Style = {"color": BLUE, "alpha": 0.2, "linewidth": 0}
DOTS: Style = {"color": "0.2", "marker": "o", "markersize": 3, "linestyle": "none"}
PLAIN: Style = {"parse_math": False, "usetex": False}  # names come from users' files and formulas

_WIDTH, _HEIGHT = 3.6, 2.8  # of a panel, in inches
_LONGEST_NAME = 40


def require(given: Any, *kinds: type) -> None:
    if not isinstance(given, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise ModelError(f"this plot needs a {wanted}, not a {type(given).__name__}")


def panels(ax: Any, count: int, columns: int | None = None, *, wide: float = 1, tall: float = 1) -> list[Axes]:
    """The user's axes, or those of a new figure, row by row."""
    if ax is None:
        columns = columns or (2 if count == 4 else min(count, 3))
        return mosaic([range(first, first + columns) for first in range(0, count, columns)], count, wide, tall)
    given = list(np.ravel(ax))
    if len(given) != count or not all(hasattr(axes, "plot") for axes in given):
        raise ModelError(f"ax must hold {count} matplotlib Axes, one for each panel of this plot")
    return given


def mosaic(rows: list[Any], count: int, wide: float = 1, tall: float = 1) -> list[Axes]:
    """A new figure. Each cell holds the number of the panel that covers it; those from `count` on stay empty."""
    from lamperti.plot.figure import new_figure

    figure = new_figure(wide * _WIDTH * len(rows[0]), tall * _HEIGHT * len(rows))
    layout: Any = [[str(cell) if cell < count else "." for cell in row] for row in rows]
    made = figure.subplot_mosaic(layout)
    for axes in made.values():
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize="small")
        axes.ticklabel_format(scilimits=(-3, 5))
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
    return [made[str(number)] for number in range(count)]


def figure_of(axes: Axes) -> Figure:
    from lamperti.plot.figure import shown_once

    return shown_once(axes.figure.figure)


def label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, fontsize="medium", **PLAIN)
    axes.set_xlabel(x, **PLAIN)
    axes.set_ylabel(y, **PLAIN)


def legend(axes: Axes, loc: Any = "best", *, room: float = 0.0, columns: int = 1) -> None:
    """`room` raises the top of the panel by this share of its height."""
    if room:
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + room * (high - low))
    for text in axes.legend(loc=loc, ncols=columns, frameon=False, fontsize="small", columnspacing=1).get_texts():
        text.set(**PLAIN)


def note(axes: Axes, text: str) -> None:
    """In place of what cannot be drawn."""
    box = {"facecolor": "white", "edgecolor": "0.7", "alpha": 0.9}
    axes.text(0.5, 0.95, text, transform=axes.transAxes, ha="center", va="top", size="small", bbox=box, **PLAIN)


def name_of(name: Any) -> str:
    text = "x" if name is None else " ".join(str(name).split())
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def series_name(data: Observations) -> str:
    return name_of(data.name if len(data.parts) == 1 else None)


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def limits(values: Any, margin: float = 0.05) -> tuple[float, float]:
    """Those of the finite values, with a margin."""
    finite = np.asarray(values)[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    pad = margin * (high - low) if low < high else abs(low) / 10 or 1.0
    return low - pad, high + pad


def normal_quantile(level: Any) -> float:
    """The half-width of an interval of this coverage, in standard errors."""
    return NormalDist().inv_cdf((1 + read_level(level)) / 2)


def normal_density(x: Any, scale: float = 1.0) -> Any:
    return np.exp(-((x / scale) ** 2) / 2) / (scale * math.sqrt(2 * math.pi))
