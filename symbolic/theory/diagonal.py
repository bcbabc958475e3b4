"""Words in Jeong and Park's A and B, at the point (0, x, x) where a step has shrunk to nothing."""

from __future__ import annotations

import itertools
from functools import lru_cache

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import derivative
from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.algebra.ring import Ring, element_of
from lamperti.symbolic.algebra.taylor import LOG_R
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.symbols import T, X
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.theory.small_time import SmallTime, U

_WEIGHTS = {"A": 2, "B": 1, "t": 2, "y": 1}  # in powers of sqrt(t)
_D = sp.Dummy("d")
_DRIFT, _DIFFUSION = sp.Function("_drift")(_D), sp.Function("_diffusion")(_D)
_MAX_ITO_ORDER = 8  # the number of words grows as the Fibonacci numbers do


class Diagonal:
    """The limits of a function's derivatives as t goes to 0 at x1 = x0: Jeong and Park's f(0, x, x)."""

    def __init__(self, process: Process, series: Series) -> None:
        """`series` is the function's expansion by `SmallTime`, and `process` is the one whose A and B act."""
        self._process = process
        self._terms: dict[sp.Expr, Element] = {}
        self._ring = None
        for n, term in series.terms.items():
            self._ring = term.ring
            if not term.is_sum_of_powers(U):
                term = _near_zero(term, series.order, process)
            for k, part in term.coefficients(U).items():
                for logs, coefficient in part.coefficients(LOG_R).items():
                    self._terms[_D**k * T ** sp.Rational(n - k, 2) * (sp.log(T) / 2) ** logs] = coefficient

    @classmethod
    def of(cls, process: Process, f: sp.Expr, order: int) -> Diagonal:
        """For words up to this weight."""
        return cls(process, SmallTime(process, Ring(process.drift, process.diffusion, f)).expand(f, order + 1))

    def __call__(self, word: str) -> sp.Expr:
        """The letters are A, B, and t and y for plain derivatives. An infinite limit is zoo."""
        return sp.zoo if (value := self._element(word)) is None else value.collected(X) if value else sp.S.Zero

    def _element(self, word: str) -> Element | None:
        ring, process = self._ring or Ring(), self._process
        jets = {
            derivative(unknown, _D, k): derivative(formula, X, k)
            for unknown, formula in ((_DRIFT, process.drift), (_DIFFUSION, process.diffusion))
            for k in range(weight(word) - 1 + (unknown == _DIFFUSION))
        }
        by_time: dict[sp.Expr, Element] = {}
        for shape, coefficient in self._terms.items():
            for time, factor in _acted(word, shape):
                by_time[time] = coefficient * factor.xreplace(jets) + by_time.get(time, 0)
        if any(_grows(time) and not part.vanishes() for time, part in by_time.items()):
            return None
        return by_time.get(sp.S.One, ring.enter(0))


@lru_cache(maxsize=4096)
def _acted(word: str, shape: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """The word on a product of powers of d = x1 - x0, t and log(t), at d = 0: functions of t, and their factors."""
    if (power := shape.as_coeff_exponent(_D)[1]) < 0 or power > weight(word):
        return [(1 / T, sp.S.One)] if power < 0 else []
    f = element_of(shape)
    for letter in reversed(word):
        slope = f.diff(_D)
        if letter == "A":
            f = f.diff(T) + slope * _DRIFT + slope.diff(_D) * _DIFFUSION**2 / 2
        else:
            f = f.diff(T) if letter == "t" else slope * (_DIFFUSION if letter == "B" else 1)
    at_zero = f.coefficients(_D).get(0, f.ring.enter(0))
    return [(time, part.expression) for time, part in at_zero.by_terms_in(T).items()]


def _grows(time: sp.Expr) -> bool:
    """As t goes to 0."""
    power = time.subs(sp.log(T), 1).as_coeff_exponent(T)[1]
    return bool(power < 0 or (power == 0 and time != 1))


def _near_zero(term: Element, order: int, process: Process) -> Element:
    """A coefficient that is no polynomial in u, such as log(1 + u**2), by its Taylor series at u = 0."""
    ring = term.ring
    series = SmallTime(process, ring).expand(term.expression, order + 1, more={U: Series({1: ring.enter(1)})})
    return ring.sum(part * U**k for k, part in series.terms.items())


def weight(word: str) -> int:
    return sum(_WEIGHTS[letter] for letter in word)


def ito_taylor(limit: Diagonal, order: int) -> sp.Expr:
    if order > _MAX_ITO_ORDER:
        raise FormulaError(f"the order is over the limit of {_MAX_ITO_ORDER}; ask `diagonal` for the words you need")
    every = ("".join(letters) for n in range(order + 1) for letters in itertools.product("AB", repeat=n))
    values = {word: limit(word) for word in every if weight(word) <= order}
    if infinite := [word for word, value in values.items() if value is sp.zoo]:
        raise FormulaError(f"{infinite[0]}f is infinite at (0, x, x); multiply f by a power of t, or use expectation")
    return sp.Add(*(value * (sp.Symbol(f"I_{word}") if word else 1) for word, value in values.items()))
