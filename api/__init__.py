"""Likelihood inference for scalar diffusions, derived from the drift and diffusion formulas."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lamperti.runtime.errors import DataError, ModelError

if TYPE_CHECKING:
    from lamperti import plot as plot
    from lamperti import sampling
    from lamperti.data.examples import load_example
    from lamperti.files.series import read_series
    from lamperti.inference.comparison import compare
    from lamperti.inference.finite_span import Test
    from lamperti.inference.restrictions import JointTest
    from lamperti.likelihood import Likelihood
    from lamperti.model import Model
    from lamperti.output.export import table
    from lamperti.result import Fit
    from lamperti.saving.fits import load_fit
    from lamperti.studies.rolling import Rolling
    from lamperti.studies.study import Study

__all__ = [
    "DataError",
    "Fit",
    "JointTest",
    "Likelihood",
    "Model",
    "ModelError",
    "Rolling",
    "Study",
    "Test",
    "compare",
    "load_example",
    "load_fit",
    "read_series",
    "sampling",
    "table",
]

# Imported on first use, so that the command line and generated modules start quickly.
_HOMES = {
    "Fit": "result",
    "JointTest": "inference.restrictions",
    "Likelihood": "likelihood",
    "Model": "model",
    "Rolling": "studies.rolling",
    "Study": "studies.study",
    "Test": "inference.finite_span",
    "compare": "inference.comparison",
    "load_example": "data.examples",
    "load_fit": "saving.fits",
    "read_series": "files.series",
    "table": "output.export",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("lamperti")
    if name in ("plot", "sampling"):
        return import_module(f"lamperti.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'lamperti' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"lamperti.{_HOMES[name]}"), name))


def __dir__() -> list[str]:
    return [*__all__, "plot"]  # which needs matplotlib, and so is not among those
