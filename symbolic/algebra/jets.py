"""Unknown functions and their derivatives, called jets, and polynomials in them."""

from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from lamperti.symbolic.algebra.element import Element


def is_jet(expression: sp.Expr) -> bool:
    """Whether it is an unknown function, or a derivative of one."""
    return isinstance(expression.expr if expression.is_Derivative else expression, AppliedUndef)


def is_plain_jet(expression: sp.Expr) -> bool:
    """Whether it is a jet whose arguments are all symbols."""
    return is_jet(expression) and all(argument.is_Symbol for argument in jet_parts(expression)[0].args)


def jet_parts(jet: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, sp.Integer]]:
    """The function, and how often it is differentiated by each variable."""
    return (jet.expr, dict(jet.variable_count)) if jet.is_Derivative else (jet, {})


@lru_cache(maxsize=4096)
def derivative(f: sp.Expr, symbol: sp.Symbol, times: int = 1) -> sp.Expr:
    """Kept, because sympy takes milliseconds to build one of an unknown function, and the same few recur."""
    return f.diff(symbol, times)


def jets_in(expression: sp.Expr) -> list[sp.Expr]:
    return list(filter(is_jet, expression.atoms(sp.Derivative, AppliedUndef)))


def split_exact(polynomial: Element, x: sp.Symbol) -> tuple[Element, Element]:
    """(p, rest), where the polynomial is dp/dx + rest, and rest is the same for all that differ by a derivative.

    A term is integrated by parts while its highest derivative is linear in it and, once lowered, still the highest.
    """
    ring = polynomial.ring
    exact = ring.enter(0)

    def rank(atom: sp.Expr) -> tuple[int, str]:
        if not is_jet(atom):
            return -1, ""
        function, counts = jet_parts(atom)
        return int(counts.pop(x, 0)), str((function, counts))

    while True:
        step = ring.enter(0)
        for powers, constant in polynomial.split(lambda atom: x in atom.free_symbols).items():
            ranked = sorted(((rank(ring.atoms[i]), k, i) for i, k in powers), reverse=True)
            if not ranked or ranked[0][0][0] < 1 or ranked[0][1] != 1:
                continue
            ((order, name), _, top), others = ranked[0], ranked[1:]
            repeats = sum(k for place, k, _ in others if place == (order - 1, name))
            if repeats != -1 and all((-1, "") < place <= (order - 1, name) for place, _, _ in others):
                atom = ring.atoms[top]
                lowered = atom.expr.diff(*((v, n - (v == x)) for v, n in atom.variable_count))
                step += constant * ring.monomial(powers) / atom * lowered / (repeats + 1)
        if not step:
            return exact, polynomial
        exact, polynomial = exact + step, polynomial - step.diff(x)
