"""One page on a fit."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

from lamperti.output.export import rounded
from lamperti.output.summary import equation
from lamperti.plot import canvas
from lamperti.plot.diagnostics import residuals
from lamperti.plot.fitted import coefficients, stationary
from lamperti.plot.marks import trace, trace_sessions
from lamperti.result import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def overview(fit: Fit, *, ax: Any = None) -> Figure:
    """Nine panels: the data, then those of `stationary`, `coefficients` and `residuals`."""
    canvas.require(fit, Fit)
    rows = [[0, 0, 0, 0, 1, 1], [2, 2, 2, 3, 3, 3], [4, 4, 4, 4, 5, 5], [6, 6, 7, 7, 8, 8]]
    nine = canvas.mosaic(rows, 9, wide=0.46, tall=0.85) if ax is None else canvas.panels(ax, 9)
    _data(nine[0], fit)
    stationary(fit, ax=nine[1])
    coefficients(fit, ax=nine[2:4])
    figure = residuals(fit, ax=nine[4:])
    if ax is None:
        figure.suptitle(_heading(fit), fontsize="medium", **canvas.PLAIN)
    return figure


def _data(axes: Axes, fit: Fit) -> None:
    parts = fit.data.parts[: len(canvas.CYCLE)]
    indexes = [part.index() for part in parts]
    alike = len({str(index.dtype) for index in indexes}) == 1
    draw = trace_sessions if len(parts) == 1 else trace
    for part, index, colour in zip(parts, indexes, canvas.CYCLE, strict=False):
        time = draw(axes, index if alike else pd.RangeIndex(len(index)), part.values, color=colour)
    title = "Data" if len(parts) == len(fit.data.parts) else f"The first {len(parts)} of {len(fit.data.parts):,} series"
    canvas.label(axes, title, time, canvas.series_name(fit.data))


def _with_error(value: float, error: float) -> str:
    forms = rounded(value, error)
    return format(value, forms[0]) + (f" ({error:{forms[1]}})" if error > 0 else "")


def _heading(fit: Fit) -> str:
    model = textwrap.shorten(equation(fit.model.drift, fit.model.diffusion), 200, placeholder=" …")
    entries = (  # a line is not broken at a no-break space
        f"{canvas.name_of(name)} = {_with_error(value, error)}".replace(" ", "\u00a0")
        for name, value, error in zip(fit.model.parameters, fit.params, fit.std_err, strict=True)
    )
    lines = [model, ",   ".join(entries), "" if fit.converged else f"Not converged: {fit.message}"]
    return "\n".join(part for line in lines for part in textwrap.wrap(line, 110))
