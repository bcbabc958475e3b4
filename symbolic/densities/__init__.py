"""One file per transition density.

Each has a function `log_density(step, order)`, and may list in `HELPERS` further such functions that the
runtime needs, with their inputs. A helper that does not apply to a model returns None.
"""

import pkgutil
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import sympy as sp

from lamperti.symbolic.derivation.step import Routine, derive
from lamperti.symbolic.formulas.diffusion import Diffusion
from lamperti.symbolic.symbols import STEP


def module_of(method: str) -> ModuleType:
    return import_module(f"{__name__}.{method.replace('-', '_')}")


@cache
def single_formulas() -> list[str]:
    """The methods that need no helper."""
    names = (found.name.replace("_", "-") for found in pkgutil.iter_modules(__path__))
    return [name for name in names if not hasattr(module_of(name), "HELPERS")]


def derive_density(model: Diffusion, method: str, order: int) -> list[Routine]:
    """The log density, named after the file that defines it, and then its helpers."""
    module = module_of(method)

    def routine(name: str, formula: Callable[..., Any], inputs: tuple[sp.Symbol, ...]) -> Routine:
        return derive(model, name, str(formula.__doc__).splitlines()[0], partial(formula, order=order), inputs)

    main = routine(module.log_density.__module__.rpartition(".")[2], module.log_density, STEP)
    helpers = [routine(helper.__name__, helper, inputs) for helper, inputs in getattr(module, "HELPERS", {}).items()]
    return [main, *(helper for helper in helpers if helper.outputs)]
