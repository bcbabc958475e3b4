"""The generator and what is built from it: Jeong and Park's A and B, Aït-Sahalia and Mykland's Gamma."""

import itertools
from collections.abc import Mapping
from functools import lru_cache

import sympy as sp

from lamperti.symbolic.algebra.element import Element
from lamperti.symbolic.algebra.jets import derivative
from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.algebra.taylor import LOG_R
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.parser import X
from lamperti.symbolic.step import X0, X1
from lamperti.symbolic.theory.process import Process, T
from lamperti.symbolic.theory.small_time import SmallTime, U

EPSILON, DELTA = sp.symbols("epsilon Delta_0")  # an interval is epsilon times Delta_0

_WEIGHTS = {"A": 2, "B": 1, "t": 2, "y": 1}  # in powers of sqrt(t)
_D = sp.Dummy("d")
_DRIFT, _DIFFUSION = sp.Function("_drift")(_D), sp.Function("_diffusion")(_D)
_MAX_ITO_ORDER = 8  # the number of words grows as the Fibonacci numbers do
_DEEPEST_POLE = 8  # in sqrt(t)


def ring_for(process: Process, *formulas: sp.Expr) -> Ring:
    """For results that are read: the model's divisors stay whole, at whichever state they stand."""
    own = (formula.subs(X, state) for formula in (process.drift, process.diffusion) for state in (X, X0, X1))
    return Ring(*own, *formulas, sums="divisors")


def generator(process: Process, f: sp.Expr, times: int) -> sp.Expr:
    ring = ring_for(process, f)
    result = ring.enter(f)
    for _ in range(times):
        result = process.generator(result)
    return result.collected(X)


def apply(process: Process, word: str, f: Element) -> Element:
    """The letters act from right to left, on a function of t, x0 and x1."""
    for letter in reversed(word):
        f = f.diff(X1) * process.diffusion.subs(X, X1) if letter == "B" else f.diff(T) + process.generator(f, X1)
    return f


def gamma(process: Process, f: sp.Expr, path: Mapping[sp.Symbol, sp.Expr], times: int) -> sp.Expr:
    """(3.12), where `path` gives each beta as a function of epsilon."""
    ring = ring_for(process, f)
    result = ring.enter(f)
    for _ in range(times):
        moved = ring.sum(result.diff(beta) * value.diff(EPSILON) for beta, value in path.items())
        result = apply(process, "A", result) * DELTA + result.diff(EPSILON) + moved
    return result.collected(X0, X1, T, EPSILON)


def expectation(process: Process, f: sp.Expr, order: int, path: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Expr, Element]:
    """E[f | x, Delta_0] through epsilon**order, by the power of epsilon. Unlike (3.13) it allows powers of 1/t."""
    return _expectation(process, f, order, EPSILON, DELTA, path)


def conditional_mean(process: Process, f: sp.Expr, order: int) -> sp.Expr:
    """E[f | x0] through t**order."""
    terms = _expectation(process, f, order, T, sp.S.One, {})
    return sp.Add(*(power * at_start(process, term) for power, term in terms.items()))


def _expectation(
    process: Process, f: sp.Expr, order: int, scale: sp.Symbol, delta: sp.Expr, path: Mapping[sp.Symbol, sp.Expr]
) -> dict[sp.Expr, Element]:
    """For a step of length scale times delta."""
    ring = Ring(process.drift, process.diffusion, f)
    step, size = SmallTime(process, ring), 2 * order + 1
    small = {scale: Series({2: ring.enter(1)})}
    moving = {beta: step.expand(value, size + _DEEPEST_POLE, delta, small) for beta, value in path.items()}
    series = step.expand(f, size, delta, small | moving)
    if not all(term.is_sum_of_powers(U) and min(term.coefficients(U)) >= 0 for term in series.terms.values()):
        raise FormulaError(
            "each term of f must be a polynomial in (x1 - x0)/sqrt(t) as the step shrinks, as a log density's is; "
            "write f with no division by x1 - x0 and no other function of that ratio"
        )
    result = step.expectation(series, lambda j: delta**j)
    return {
        scale ** sp.Rational(n, 2): term.replace_powers(LOG_R, lambda k: (sp.log(scale) / 2) ** k)
        for n, term in result.terms.items()
    }


def at_start(process: Process, term: Element) -> sp.Expr:
    """A coefficient of `expectation`, as a function of x0."""
    value = term.factored
    return ring_for(process, value).enter(value).collected(X).subs(X, X0)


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

    def __call__(self, word: str) -> sp.Expr:
        """The letters are A, B, and t and y for plain derivatives. An infinite limit is zoo."""
        return sp.zoo if (value := self.element(word)) is None else value.collected(X) if value else sp.S.Zero

    def element(self, word: str) -> Element | None:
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
    ring = Ring(shape)
    f = ring.enter(shape)
    for letter in reversed(word):
        slope = f.diff(_D)
        if letter == "A":
            f = f.diff(T) + slope * _DRIFT + slope.diff(_D) * _DIFFUSION**2 / 2
        else:
            f = f.diff(T) if letter == "t" else slope * (_DIFFUSION if letter == "B" else 1)
    return [(time, part.expression) for time, part in f.coefficients(_D).get(0, ring.enter(0)).by_terms_in(T).items()]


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


def diagonal(process: Process, f: sp.Expr, order: int) -> Diagonal:
    """For words up to this weight."""
    return Diagonal(process, SmallTime(process, Ring(process.drift, process.diffusion, f)).expand(f, order + 1))


def ito_taylor(limit: Diagonal, order: int) -> sp.Expr:
    if order > _MAX_ITO_ORDER:
        raise FormulaError(f"the order is over the limit of {_MAX_ITO_ORDER}; ask `diagonal` for the words you need")
    every = ("".join(letters) for n in range(order + 1) for letters in itertools.product("AB", repeat=n))
    values = {word: limit(word) for word in every if weight(word) <= order}
    if infinite := [word for word, value in values.items() if value is sp.zoo]:
        raise FormulaError(f"{infinite[0]}f is infinite at (0, x, x); multiply f by a power of t, or use expectation")
    return sp.Add(*(value * (sp.Symbol(f"I_{word}") if word else 1) for word, value in values.items()))
