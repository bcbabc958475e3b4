"""Recognises a sum of powers of x, however it was written."""

from collections import defaultdict

import sympy as sp

from lamperti.symbolic.derivation.sheet import Sheet
from lamperti.symbolic.primitives import power
from lamperti.symbolic.symbols import X

Powers = dict[tuple[sp.Rational, sp.Rational], sp.Expr]  # (m, n): the coefficient of x**m log(x)**n

_MAX_TERMS = 8  # no law that is known in closed form has as many


def as_powers(sheet: Sheet, polynomial: sp.Expr) -> Powers | None:
    """None if the expression is anything else. The coefficients are free of x."""
    total: Powers = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(polynomial):
        constant, varying = sheet.split_constant(term)
        product: Powers | None = {(sp.S.Zero, sp.S.Zero): constant}
        for base, exponent in varying.as_powers_dict().items() if varying != 1 else ():
            product = _times(product, _raised(_of_name(sheet, base), exponent))
        if product is None:
            return None
        for key, coefficient in product.items():
            total[key] += coefficient
    return {key: sheet.name(value) if value.is_Add else value for key, value in total.items() if value != 0}


def _of_name(sheet: Sheet, name: sp.Symbol) -> Powers | None:
    if name == X:
        return {(sp.S.One, sp.S.Zero): sp.S.One}
    definition = sheet.definitions[name]
    if not definition.is_Function:
        return as_powers(sheet, definition)
    inner = _of_name(sheet, definition.args[0])
    if inner is None or len(inner) != 1:
        return None
    (((m, n), coefficient),) = inner.items()
    if definition.func is sp.log and not n:
        parts = {(sp.S.Zero, sp.S.One): m, (sp.S.Zero, sp.S.Zero): sheet.log(coefficient)}
        return {key: value for key, value in parts.items() if value != 0}
    if definition.func == power and definition.args[1].is_Rational and (n, coefficient) == (0, 1):
        return {(m * definition.args[1], n): coefficient}
    return None


def _raised(base: Powers | None, exponent: sp.Rational) -> Powers | None:
    if base is None or abs(exponent) > _MAX_TERMS:
        return None
    if len(base) == 1:
        (((m, n), coefficient),) = base.items()
        return (
            {(m * exponent, n * exponent): coefficient**exponent} if exponent.is_Integer or coefficient == 1 else None
        )
    if not (exponent.is_Integer and exponent > 0):
        return None
    return base if exponent == 1 else _times(base, _raised(base, exponent - 1))


def _times(left: Powers | None, right: Powers | None) -> Powers | None:
    if left is None or right is None:
        return None
    product: Powers = defaultdict(lambda: sp.S.Zero)
    for (m, n), a in left.items():
        for (i, j), b in right.items():
            product[m + i, n + j] += a * b
    return product if len(product) <= _MAX_TERMS else None
