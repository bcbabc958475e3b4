"""Gives a generated module its numba functions, each when it is first asked for."""

from collections.abc import Callable
from typing import Any

from lamperti.runtime.compiled import Compiled

_NAMES = (("logpdf", "loglik"), ("logpdf_score", "score"), ("logpdf_hessian", "hessian"))  # by order


def numba_functions(namespace: dict[str, Any]) -> Callable[[str], Any]:
    """A module's __getattr__, so that importing the module neither imports numba nor compiles."""

    def attribute(name: str) -> Any:
        for order, names in enumerate(_NAMES):
            if name in names:
                from lamperti.runtime.kernels.numba_wrappers import one_step_function, series_function

                make = one_step_function if name == names[0] else series_function
                return namespace.setdefault(name, make(Compiled(namespace), order))
        raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")

    return attribute
