"""Our figures are pyplot's, so that `plt.show()` finds them."""

from functools import partial
from typing import Any

try:
    from matplotlib import pyplot
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('plots need matplotlib: pip install "lamperti[plot]"', name=error.name) from error


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout="constrained")


def shown_once(figure: Figure) -> Figure:
    """A notebook shows a cell's value, and then all that pyplot still holds. So showing it takes it from pyplot."""
    vars(figure)["_repr_mimebundle_"] = partial(_release, figure)
    return figure


def _release(figure: Figure, **_: Any) -> dict[str, Any]:
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)
    return {}
