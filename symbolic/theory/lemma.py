"""Lemmas 3.1 and A5 of Jeong and Park for any density, and the leading terms of its score and Hessian.

The lemmas concern l = t log(sqrt(t) p) at the parameters theta, while A and B act at the true ones.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import sympy as sp

from lamperti.symbolic.algebra.power_series import Series
from lamperti.symbolic.algebra.ring import Ring, element_of
from lamperti.symbolic.equality.comparison import compare
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import plain_text
from lamperti.symbolic.symbols import T
from lamperti.symbolic.theory import plain
from lamperti.symbolic.theory.diagonal import Diagonal
from lamperti.symbolic.theory.generic import GENERIC, formulas_for, specialise
from lamperti.symbolic.theory.process import Process
from lamperti.symbolic.theory.small_time import SmallTime

_WORDS = ("", "A", "B", "BB", "AA", "AB", "BA", "BBB", "y", "t", "yy", "ty", "tt", "tyy", "yyy", "yyyy")
_TERMS = 3  # of the log density, in sqrt(t)

LIMIT = {word: sp.Dummy(f"l_{word}" if word.islower() else f"{word}l") for word in _WORDS}


def _statements() -> list[tuple[str, str, sp.Expr, sp.Expr, bool]]:
    """The lemma, the limit's name, the limit, its stated value, and whether only its terms in alpha count."""
    mu, s, true, zero = GENERIC.drift, GENERIC.variance, GENERIC.true, sp.S.Zero
    log_sigma, mixed = sp.log(GENERIC.diffusion), true.diffusion * mu / s
    curved = -(mu**2) / s + true.drift * 2 * mu / s + (true.variance - s) * LIMIT["tyy"]
    groups = [
        ("3.1", False, {"": zero, "A": -true.variance / (2 * s) - log_sigma, "B": zero, "BB": -true.variance / s}),
        ("3.1", True, {"AA": curved, "AB": mixed, "BA": mixed, "BBB": zero}),
        ("A5", False, {"y": zero, "t": -log_sigma, "yy": -1 / s}),
        ("A5", True, {"ty": mu / s, "yyy": zero, "yyyy": zero}),
    ]
    rows = [
        (lemma, LIMIT[w].name, LIMIT[w], value, of_alpha)
        for lemma, of_alpha, group in groups
        for w, value in group.items()
    ]
    return [*rows, ("A5", "l_tt + sigma**2 l_tyy", LIMIT["tt"] + s * LIMIT["tyy"], -(mu**2) / s, True)]


STATEMENTS = _statements()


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
        difference = f"it is {plain_text(self.found)}, and the lemma has {plain_text(self.stated)}"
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

    def __iter__(self) -> Iterator[str]:
        return iter(_WORDS)

    def __len__(self) -> int:
        return len(_WORDS)

    @cached_property
    def conditions(self) -> list[Condition]:
        functions = formulas_for(GENERIC, self._process)
        conditions = []
        for lemma, name, subject, stated, of_alpha in STATEMENTS:
            found, stated = (self.put_into(specialise(side, functions)) for side in (subject, stated))
            watched = self._process.drift_parameters if of_alpha else self._process.parameters
            conditions.append(Condition(lemma, name, found, stated, watched, self._free_of(found - stated, watched)))
        return conditions

    def put_into(self, expression: sp.Expr) -> sp.Expr:
        """With its values for the symbols in LIMIT."""
        return expression.xreplace({symbol: self[word] for word, symbol in LIMIT.items() if expression.has(symbol)})

    def _free_of(self, gap: sp.Expr, parameters: tuple[sp.Symbol, ...]) -> bool:
        if gap.has(sp.zoo, sp.nan):
            return False
        element = element_of(gap)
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

        def derivatives(
            limit: sp.Expr, rows: tuple[sp.Symbol, ...], columns: tuple[sp.Symbol, ...] | None
        ) -> sp.Matrix:
            if limit.has(sp.zoo, sp.nan):
                raise FormulaError("a limit of this density is infinite, so it has no such terms; see its failures")
            element = element_of(limit, sums="divisors")

            def entry(i: int, j: int) -> sp.Expr:
                value = element.diff(rows[i]) if columns is None else element.diff(rows[i]).diff(columns[j])
                at_truth = value.expression.xreplace(truth)
                return element_of(at_truth).factored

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
    functions = formulas_for(GENERIC, process)
    return Limits(process, lambda word: specialise(_generic(method, order)(word), functions))


def of_formula(process: Process, log_density: sp.Expr) -> Limits:
    return Limits(process, _diagonal(process, log_density))
