"""Our figures are pyplot's, so that `plt.show()` finds them."""

from typing import Any

try:
    from matplotlib import pyplot
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('plots need matplotlib: pip install "lamperti[plot]"', name=error.name) from error


class _ShownOnce(Figure):
    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """A notebook shows a cell's value, and then all that pyplot still holds."""
        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return {}


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout="constrained", FigureClass=_ShownOnce)
