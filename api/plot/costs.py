"""What sampling costs as the mean interval grows, as in Figures 4 and 5 of Aït-Sahalia and Mykland."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.model import Model
from lamperti.plot import canvas
from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import ModelError
from lamperti.sampling import as_law
from lamperti.sampling.law import duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lamperti.theory.effects_report import Comparison

STYLES = {"fiml": canvas.FIRST, "ioml": canvas.SECOND, "pfml": canvas.THIRD}
_COSTS = {"discreteness": canvas.FIRST, "randomness": canvas.SECOND}


def sampling_costs(
    model: Model,
    params: Any,
    law: Any,
    means: Any = None,
    *,
    estimate: Any = None,
    order: int | None = None,
    span: Any = 1.0,
    ax: Any = None,
) -> Figure:
    """Three panels for each estimated parameter: standard errors, biases, and the two costs in variance.

    `law` is scaled to each of `means`; by default to eight, up to its own. `span` is that of the data, and
    `estimate` and `order` are those of `Model.sampling_effects`. What does not exist leaves a gap in its line.
    """
    canvas.require(model, Model)
    law, span = as_law(law), duration("span", span)
    if law.depends_on_state:
        raise ModelError(f"{law} has no one mean to vary; give a law that does not depend on the state")
    wanted = law.mean * np.linspace(0.15, 1, 8) ** 2 if means is None else np.ravel(means)
    x = np.sort([duration("each of means", mean) for mean in wanted])
    if len(x) < 2:
        raise ModelError("means must hold two mean intervals or more; for one, print model.sampling_effects(...)")
    found = [model.sampling_effects(params, law.scaled(mean), "fiml", estimate, order).compare(span) for mean in x]
    names = list(found[0].effects["fiml"].params.index)
    grid = canvas.panels(ax, 3 * len(names), 3, wide=0.9, tall=0.9)

    for j, name in enumerate(map(canvas.name_of, names)):
        errors, biases, costs = grid[3 * j : 3 * j + 3]
        for estimator, style in STYLES.items():
            effects = [each.effects.get(estimator) for each in found]
            table = np.array([(e.std_err(span).iloc[j], e.bias.iloc[j]) if e else (np.nan, np.nan) for e in effects])
            errors.plot(x, table[:, 0], label=estimator.upper(), **style)
            biases.plot(x, table[:, 1], label=estimator.upper(), **style)
        errors.plot(x, np.sqrt(_variance(found, "continuous_cov", j)), label="continuous record", **canvas.REFERENCE)
        least = 0.01 * errors.get_ylim()[1]  # a bias of zero would else show its rounding errors
        biases.set_ylim(canvas.limits([*biases.get_ylim(), -least, least], 0))
        for cost, style in _COSTS.items():
            costs.plot(x, _variance(found, f"cost_of_{cost}", j), label=cost, **style)
        for axes, title, quantity in (
            (errors, f"precision for T = {span:.4g}", "standard error"),
            (biases, "bias", "limit less truth"),
            (costs, "costs", "added variance"),
        ):
            axes.set_xlim(0, x[-1])
            canvas.label(axes, f"{name}: {title}", "mean interval", quantity)
    canvas.legend(grid[0], "upper left", room=0.5)
    canvas.legend(grid[2], "upper left")
    return canvas.figure_of(grid[0])


def _variance(found: list[Comparison], name: str, j: int) -> Floats:
    return np.array([each.costs[name].to_numpy()[j, j] / each.span if name in each.costs else np.nan for each in found])
