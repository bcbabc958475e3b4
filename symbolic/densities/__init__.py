"""One file per transition density, each with a function `log_density(step, order)`."""

from collections.abc import Callable
from importlib import import_module

import sympy as sp


def density(method: str) -> Callable[..., sp.Expr]:
    function: Callable[..., sp.Expr] = import_module(f"{__name__}.{method.replace('-', '_')}").log_density
    return function
