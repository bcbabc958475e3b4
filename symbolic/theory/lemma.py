"""Lemmas 3.1 and A5 of Jeong and Park for any density, and the leading terms of its score and Hessian.

The lemmas concern l = t log(sqrt(t) p) at the parameters theta, while A and B act at the true ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import sympy as sp

from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.algebra.ring import Ring
from lamperti.symbolic.equality import compare
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.theory import plain
from lamperti.symbolic.theory.operators import Diagonal
from lamperti.symbolic.theory.process import GENERIC, Process, T, specialise
from lamperti.symbolic.theory.small_time import SmallTime

_WORDS = ("", "A", "B", "BB", "AA", "AB", "BA", "BBB", "y", "t", "yy", "ty", "tt", "tyy", "yyy", "yyyy")
_TERMS = 3  # of the log density, in sqrt(t)


@dataclass(frozen=True)
class Condition:
    """One limit of a lemma. The found and the stated value may differ by terms free of the `watched` parameters."""

    lemma: str
    limit: str
    found: sp.Expr
    stated: sp.Expr
    watched: tuple[sp.Symbol, ...]
    holds: bool

    def __str__(self) -> str:
        difference = f"it is {self.found}, and the lemma has {self.stated}"
        return f"Lemma {self.lemma}, {self.limit}: " + ("holds" if self.holds else f"fails: {difference}")


@dataclass(frozen=True)
class LeadingTerms:
    """(24) to (28), at the true parameters; each is summed over the steps, times what its comment names."""

    drift_parameters: tuple[sp.Symbol, ...]
    diffusion_parameters: tuple[sp.Symbol, ...]
    drift_score: sp.Matrix  # dW
    diffusion_score: sp.Matrix  # (dW**2 - dt)/dt
    drift_hessian: sp.Matrix  # dt
    drift_hessian_noise: sp.Matrix  # dW
    diffusion_hessian: sp.Matrix  # 1
    mixed_hessian: sp.Matrix  # 1


class Limits(Mapping[str, sp.Expr]):
    """limits["AB"] is ABl(0, x, x), and limits["tyy"] is l_tyy(0, x, x). It is true if both lemmas are met."""

    def __init__(self, process: Process, limit: Callable[[str], sp.Expr]) -> None:
        self._process, self._limit = process, cache(limit)

    def __getitem__(self, word: str) -> sp.Expr:
        if word not in _WORDS:
            raise KeyError(f"{word!r} is none of the lemmas' limits, which are {_WORDS}")
        return self._limit(word)

    def __iter__(self):  # type: ignore[no-untyped-def]
        return iter(_WORDS)

    def __len__(self) -> int:
        return len(_WORDS)

    @cached_property
    def conditions(self) -> list[Condition]:
        process, true = self._process, self._process.true
        mu, sigma, s, zero = process.drift, process.diffusion, process.variance, sp.S.Zero
        theta, alpha = process.parameters, process.drift_parameters
        curvature = (true.variance - s) * self["tyy"]
        table = [
            ("3.1", "l", self[""], zero, theta),
            ("3.1", "Al", self["A"], -true.variance / (2 * s) - sp.log(sigma), theta),
            ("3.1", "Bl", self["B"], zero, theta),
            ("3.1", "BBl", self["BB"], -true.variance / s, theta),
            ("3.1", "AAl", self["AA"], (2 * true.drift - mu) * mu / s + curvature, alpha),
            ("3.1", "ABl", self["AB"], true.diffusion * mu / s, alpha),
            ("3.1", "BAl", self["BA"], true.diffusion * mu / s, alpha),
            ("3.1", "BBBl", self["BBB"], zero, alpha),
            ("A5", "l_y", self["y"], zero, theta),
            ("A5", "l_t", self["t"], -sp.log(sigma), theta),
            ("A5", "l_yy", self["yy"], -1 / s, theta),
            ("A5", "l_ty", self["ty"], mu / s, alpha),
            ("A5", "l_tt + sigma**2 l_tyy", self["tt"] + s * self["tyy"], -(mu**2) / s, alpha),
            ("A5", "l_yyy", self["yyy"], zero, alpha),
            ("A5", "l_yyyy", self["yyyy"], zero, alpha),
        ]
        return [Condition(*row, self._free_of(row[2] - row[3], row[4])) for row in table]

    def _free_of(self, gap: sp.Expr, parameters: tuple[sp.Symbol, ...]) -> bool:
        if gap.has(sp.zoo, sp.nan):
            return False
        element = Ring(gap).enter(gap)
        return all(compare(element.diff(p).expression, sp.S.Zero, self._process) for p in parameters)

    @property
    def failures(self) -> list[Condition]:
        return [condition for condition in self.conditions if not condition.holds]

    @property
    def holds(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return "\n".join(map(str, self.failures)) or "The density meets Lemmas 3.1 and A5."

    @cached_property
    def leading_terms(self) -> LeadingTerms:
        process = self._process
        alpha = process.drift_parameters
        beta = tuple(p for p in process.parameters if p not in alpha)
        truth = {true: p for p, true in process.true_names.items()}

        def derivatives(limit: sp.Expr, rows: tuple[sp.Symbol, ...], columns: tuple[sp.Symbol, ...] | None) -> sp.Matrix:
            if limit.has(sp.zoo, sp.nan):
                raise FormulaError("a limit of this density is infinite, so it has no such terms; see its failures")
            element = Ring(limit, sums="divisors").enter(limit)

            def entry(i: int, j: int) -> sp.Expr:
                value = element.diff(rows[i]) if columns is None else element.diff(rows[i]).diff(columns[j])
                at_truth = value.expression.xreplace(truth)
                return Ring(at_truth).enter(at_truth).factored

            return sp.Matrix(len(rows), 1 if columns is None else len(columns), entry)

        mixed = (self["AB"] + self["BA"]) / 2
        return LeadingTerms(
            alpha,
            beta,
            derivatives(mixed, alpha, None),
            derivatives(self["BB"] / 2, beta, None),
            derivatives(self["AA"] / 2, alpha, alpha),
            derivatives(mixed, alpha, alpha),
            derivatives(self["A"], beta, beta),
            derivatives(self["A"], alpha, beta),
        )


def _diagonal(process: Process, log_density: sp.Expr | None) -> Diagonal:
    """With no density, of the exact one."""
    formulas = (process.drift, process.diffusion, process.true.drift, process.true.diffusion)
    step = SmallTime(process, Ring(*formulas, *([] if log_density is None else [log_density])))
    if log_density is None:
        constant = Series({0: step.ring.enter(-sp.log(process.diffusion) - (sp.log(2) + sp.log(sp.pi)) / 2)})
        series = step.log_density(_TERMS) + constant
    else:
        series = step.expand(log_density + sp.log(T) / 2, _TERMS)
    return Diagonal(process.true, series.shifted(2))


@cache
def _generic(method: str, order: int) -> Callable[[str], sp.Expr]:
    return cache(_diagonal(GENERIC, None if method == "exact" else plain.log_density(GENERIC, method, order)))


def of_method(process: Process, method: str, order: int) -> Limits:
    """Derived once for unknown functions, so that the time does not depend on the model."""
    pairs = ((GENERIC, process), (GENERIC.true, process.true))
    functions = {getattr(a, role): getattr(b, role) for a, b in pairs for role in ("drift", "diffusion")}
    return Limits(process, lambda word: specialise(_generic(method, order)(word), functions))


def of_formula(process: Process, log_density: sp.Expr) -> Limits:
    return Limits(process, _diagonal(process, log_density))
