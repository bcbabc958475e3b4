"""The mathematics, in sympy: densities for the compiler, and a workbench for the papers' results."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lamperti.symbolic.printing import latex, plain_text
    from lamperti.symbolic.register import check_register
    from lamperti.symbolic.sampling.notation import K_CHI, K_DELTA, E, Mixed, Moment, Resolvent
    from lamperti.symbolic.workbench import Workbench

__all__ = [
    "K_CHI",
    "K_DELTA",
    "E",
    "Mixed",
    "Moment",
    "Resolvent",
    "Workbench",
    "check_register",
    "latex",
    "plain_text",
]

# Imported on first use: a model that is in the cache needs this package's files, but not sympy.
_HOMES = {"Workbench": "workbench", "check_register": "register", "latex": "printing", "plain_text": "printing"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'sampling.notation')}"), name)


def __dir__() -> list[str]:
    return __all__
