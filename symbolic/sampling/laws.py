"""Puts the numbers of a sampling law for the constants of `notation`."""

import math
from collections.abc import Hashable
from functools import cache, cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.sampling.notation import NAMED, Mixed, Moment

_HIGHEST_POWER = 16  # of the interval, for which the far tail is kept
_STEP, _LOWEST = 1 / 32, -45  # of the trapezoidal rule in log v


class Law(Hashable, Protocol):
    """What the series need of a law of `lamperti.sampling`. Delta_0 is its interval over its mean."""

    depends_on_state: bool
    atoms: Any

    def constant(self, n: int, *powers: int) -> float: ...


def with_law(expression: sp.Expr, law: Law, *, refined: bool = False) -> sp.Expr:
    """Simple fractions where they are such to within rounding; or if `refined`, numbers of some 19 digits."""
    if law.depends_on_state:
        raise FormulaError("these series are for intervals that are independent of the state; use sampling_effects")
    expression = expression.xreplace({name: value for name, value in _DEFINITIONS.items() if expression.has(name)})
    numbers = {}
    for node in expression.atoms(Moment, Mixed):
        key = (0, int(node.args[0])) if node.func is Moment else tuple(map(int, node.args))
        if not abs(value := law.constant(*key)) < math.inf:
            raise FormulaError(f"the series needs {node}, which is infinite for this law; try a lower order")
        better = _refined(law).constant(*key) if refined else sp.Rational(value).limit_denominator(1024)
        numbers[node] = better if abs(better - value) <= 1e-13 * abs(value) else sp.Float(value)
    return expression.xreplace(numbers)


_DEFINITIONS = {name: whole - Mixed(*key, evaluate=False) for key, (whole, name) in NAMED.items()}


class _Refinement:
    """IOML's terms cancel by five digits and more. So the law's own points are taken as exact, and all its constants
    are computed from them in long doubles: their errors are then those of a nearby law, and do not add up."""

    def __init__(self, law: Law) -> None:
        logs, log_weights = (np.longdouble(1) * part for part in (law.atoms.logs, law.atoms.log_weights))
        kept = log_weights + _HIGHEST_POWER * np.maximum(logs, 0) > _LOWEST
        self._points, self._weights = np.exp(logs[kept]), np.exp(log_weights[kept]) / np.exp(log_weights[kept]).sum()
        self._v = np.exp(np.arange(_LOWEST, logs[kept][-1] / 2 + 3, _STEP, dtype=np.longdouble))
        self.constant, self._joint = cache(self._constant), cache(self._times_density)
        self._weighted = cache(lambda n: self._v ** (n + 1) * self._joint(0))  # powers of long doubles are slow

    @cached_property
    def _gaussians(self) -> Any:
        return np.exp(np.maximum(np.outer(self._v**2, -0.5 / self._points), -700))

    def _times_density(self, k: int) -> Any:
        """E[Delta_0**k | v] times the density of v."""
        return self._gaussians @ (
            self._weights * self._points**k / np.sqrt(8 * np.arctan(np.longdouble(1)) * self._points)
        )

    def _constant(self, n: int, *powers: int) -> sp.Expr:
        with np.errstate(all="ignore"):
            if len(powers) == 1:
                value = self._weights @ self._points ** powers[0]
            else:
                ratios = (self._joint(k) / self._joint(0) for k in powers)
                value = 2 * _STEP * math.prod(ratios, start=self._weighted(n)).sum()
        return sp.Rational(*value.as_integer_ratio()) if np.isfinite(value) else sp.oo


_refined = lru_cache(maxsize=4)(_Refinement)
