"""Compares two expressions: exactly where a normal form can, and else in high precision."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp

from lamperti.symbolic.algebra.element import Element, TooLarge
from lamperti.symbolic.algebra.jets import is_jet, is_plain_jet
from lamperti.symbolic.algebra.ring import element_of
from lamperti.symbolic.equality.numerical import agree
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import plain_text
from lamperti.symbolic.sampling.normal_form import NormalForm
from lamperti.symbolic.sampling.notation import E, Mixed, Moment, Resolvent
from lamperti.symbolic.theory.process import Process

EXACT, NUMERICAL = "exactly", "numerically"

_EXACT_TERMS = 100_000

normal_form = lru_cache(maxsize=32)(NormalForm)


@dataclass(frozen=True)
class Comparison:
    """It is true if the two sides are equal. "numerically" means to 18 digits, at several values of the unknowns."""

    holds: bool
    method: str
    difference: sp.Expr  # the left side less the right, with its means in normal form

    @cached_property
    def residual(self) -> sp.Expr:
        """The difference, factored if it is small enough for that to help."""
        if isinstance(self.difference, sp.MatrixBase):
            return self.difference.applyfunc(lambda entry: sp.S.Zero if self.holds else tidy(entry))
        return sp.S.Zero if self.holds else tidy(self.difference)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return (
            f"holds ({self.method})"
            if self.holds
            else f"fails ({self.method}): left - right = {plain_text(self.residual)}"
        )


def tidy(expression: sp.Expr) -> sp.Expr:
    try:
        return expression if _is_infinite(expression) else element_of(expression, limit=2000).factored
    except TooLarge:
        return expression


def compare(
    left: sp.Expr, right: sp.Expr, process: Process, at: Mapping[sp.Symbol, sp.Expr] | None = None
) -> Comparison:
    """`at` gives symbols values, for an identity that holds only in a region. Matrices are compared entry by entry."""
    if isinstance(left, sp.MatrixBase) or isinstance(right, sp.MatrixBase):
        if getattr(left, "shape", ()) != getattr(right, "shape", ()):
            raise FormulaError("the two sides differ in shape; compare a matrix with a matrix of the same size")
        parts = [compare(a, b, process, at) for a, b in zip(left, right, strict=True)]
        deciding = [part for part in parts if not part] or parts
        method = EXACT if (all if all(parts) else any)(part.method == EXACT for part in deciding) else NUMERICAL
        return Comparison(
            all(parts), method, sp.ImmutableMatrix(*left.shape, [0 if part else part.difference for part in parts])
        )
    return _compare(left, right, process, frozenset((at or {}).items()))


@lru_cache(maxsize=1024)
def _compare(left: sp.Expr, right: sp.Expr, process: Process, at: frozenset[tuple[sp.Symbol, sp.Expr]]) -> Comparison:
    if left.has(E, Resolvent) or right.has(E, Resolvent):
        left, right = map(normal_form(process), (left, right))
    difference = left - right
    if _is_infinite(difference):
        return Comparison(False, EXACT, difference)
    try:
        element = element_of(difference, limit=_EXACT_TERMS)
        if (zero := element.vanishes()) or (not at and _is_free(element, process)):
            return Comparison(zero, EXACT, difference)
    except TooLarge:
        pass
    return Comparison(agree(sp.Tuple(left, right), process, dict(at)), NUMERICAL, difference)


def _is_infinite(expression: sp.Expr) -> bool:
    """oo counts only as a term or its factor, since it may be the limit of an integral."""
    factors = (factor for term in sp.Add.make_args(expression) for factor in sp.Mul.make_args(term))
    return not {sp.oo, -sp.oo}.isdisjoint(factors) or bool(expression.has(sp.zoo, sp.nan))


def _is_free(element: Element, process: Process) -> bool:
    """Whether its atoms obey no relation, so that only the zero polynomial in them is zero."""
    bases = [element.ring.atoms[i].as_base_exp() for i in element.used()]

    def is_free(base: sp.Expr) -> bool:
        if base.func in (E, Resolvent):
            return is_jet(process.drift) and all(map(is_monomial, base.args))
        return base.is_Symbol or base.func in (Moment, Mixed) or is_plain_jet(base)

    def is_monomial(f: sp.Expr) -> bool:
        factors = (factor.as_base_exp() for factor in sp.Mul.make_args(f))
        return all(
            e.is_Integer and (is_monomial(b.function) if isinstance(b, sp.Integral) else is_free(b)) for b, e in factors
        )

    return all(e.is_Rational and is_free(base) for base, e in bases) and len(dict(bases)) == len(bases)
