"""The constants that the series are written in."""

from typing import Any

import sympy as sp

from lamperti.symbolic.symbols import X

K_CHI, K_DELTA = sp.symbols("K_chi K_Delta")  # E Var[chi2 | chi2 Delta_0] and E Var[Delta_0 | chi2 Delta_0]


class _OverStates(sp.Function):  # type: ignore[misc]
    """A number made from functions of x."""

    is_commutative = True

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        return set().union(*(argument.free_symbols for argument in self.args)) - {X}

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr | None:
        return self if old == X else None

    def _eval_evalf(self, precision: int) -> None:
        """Without this, sympy would look for a function of the same name in mpmath."""


class E(_OverStates):
    """E(f): the mean of f(x) under the stationary law."""

    nargs = 1

    @classmethod
    def eval(cls, f: sp.Expr) -> sp.Expr | None:
        return None if X in f.free_symbols else f

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"E\left[{printer._print(self.args[0])}\right]" + (f"^{{{exp}}}" if exp else "")


class Resolvent(_OverStates):
    """Resolvent(f, g): the integral over t > 0 of Cov(f(X_0), g(X_t)), which is E[f r] where A r = E g - g."""

    nargs = 2

    @classmethod
    def eval(cls, f: sp.Expr, g: sp.Expr) -> sp.Expr | None:
        if X not in f.free_symbols or X not in g.free_symbols:
            return sp.S.Zero
        return cls(g, f) if sp.default_sort_key(g) < sp.default_sort_key(f) else None


class Moment(sp.Function):  # type: ignore[misc]
    """Moment(k): E[Delta_0**k]."""

    nargs = 1

    @classmethod
    def eval(cls, k: sp.Expr) -> sp.Expr | None:
        return sp.S.One if k == 0 else None

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        power = "" if self.args[0] == 1 else f"^{{{self.args[0]}}}"
        return rf"E\left[\Delta_0{power}\right]" + (f"^{{{exp}}}" if exp else "")


class Mixed(sp.Function):  # type: ignore[misc]
    """Mixed(n, k1, k2, ...): the mean of v**n E[Delta_0**k1 | v] E[Delta_0**k2 | v] ..., where v ~ N(0, Delta_0)."""

    @classmethod
    def eval(cls, n: sp.Integer, *powers: sp.Integer) -> sp.Expr | None:
        if n % 2:
            return sp.S.Zero
        if len(powers) < 2:
            return sp.factorial2(n - 1) * Moment(n // 2 + sum(powers))
        whole, lost = NAMED.get((n, *powers), (None, None))
        return None if whole is None else whole - lost


NAMED = {(4, -1, -1): (sp.Integer(3), K_CHI), (0, 1, 1): (Moment(2), K_DELTA)}  # Proposition 5
