"""The papers' objects for one model, as sympy expressions."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import sympy as sp

from lamperti.symbolic.arguments import (
    read_expression,
    read_numbers,
    read_order,
    read_parameters,
    read_process,
    read_sides,
    read_values,
    read_word,
)
from lamperti.symbolic.densities import single_formulas
from lamperti.symbolic.derivation.log_series import density_coefficients
from lamperti.symbolic.equality.comparison import Comparison, compare, normal_form, tidy
from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import latex, plain_text
from lamperti.symbolic.sampling.laws import Law
from lamperti.symbolic.sampling.notation import K_CHI, K_DELTA, E, Moment
from lamperti.symbolic.sampling.quadrature import with_numbers
from lamperti.symbolic.sampling.series import ESTIMATORS, SamplingSeries, sampling_series
from lamperti.symbolic.symbols import DELTA, EPSILON, X0, X1, T, X
from lamperti.symbolic.theory import coefficients, lemma, operators, scale
from lamperti.symbolic.theory.diagonal import Diagonal, ito_taylor, weight
from lamperti.symbolic.theory.generic import GENERIC
from lamperti.symbolic.theory.process import Process


class Workbench:
    """For dX = drift dt + diffusion dW. A formula that is left out is an unknown function.

    Functions are given as text or in sympy. One of a state is in `x`, and one of a step is in `x0`, `x1` and the
    time `t` between them. Aït-Sahalia and Mykland's interval is `epsilon` times `Delta_0`.
    """

    x, x0, x1, t, epsilon, Delta_0 = X, X0, X1, T, EPSILON, DELTA

    def __init__(self, drift: Any = GENERIC.drift, diffusion: Any = GENERIC.diffusion, *, domain: Any = None) -> None:
        self.process = read_process(drift, diffusion, domain)

    @classmethod
    def of(cls, process: Process) -> Workbench:
        bench = cls.__new__(cls)
        bench.process = process
        return bench

    @property
    def drift(self) -> sp.Expr:
        return self.process.drift

    @property
    def diffusion(self) -> sp.Expr:
        return self.process.diffusion

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self.process.parameters

    @cached_property
    def true(self) -> Workbench:
        """The same model with kappa_0 for kappa, and so on. Its operators act on a likelihood at other values."""
        return self.of(self.process.true)

    # The transform and the densities

    def transform(self, base: Any = None) -> sp.Expr:
        """Lamperti's y(x), the integral of 1/sigma from `base`. By default its constant is the one that reads best."""
        return scale.transform(self.process, self._base(base))

    def nu(self) -> sp.Expr:
        """The drift of y(X), as a function of x."""
        return scale.unit_drift(self.process)

    def lam(self) -> sp.Expr:
        """lambda = -(nu**2 + dnu/dy)/2, as a function of x."""
        return scale.potential(self.process)

    def scale_density(self, base: Any = None) -> sp.Expr:
        """s'(x), which is 1 at `base`."""
        return scale.scale_density(self.process, self._base(base))

    def speed_density(self, base: Any = None) -> sp.Expr:
        """1/(sigma**2 s'), to which the stationary density is proportional."""
        return scale.speed_density(self.process, self._base(base))

    def hermite_coefficients(self, order: int = 2) -> list[sp.Expr]:
        """c_0 to c_order: the density is its leading term times the sum of c_j t**j/j!."""
        return density_coefficients(self.log_coefficients(order))

    def log_coefficients(self, order: int = 2) -> list[sp.Expr]:
        """f_1 to f_order: the log density is its leading term plus the sum of f_j t**j."""
        return coefficients.log_coefficients(self.process, read_order(order))

    def polynomial_coefficients(self, degree: int = 2, order: int | None = None) -> list[sp.Expr]:
        """eta_0 to eta_degree of Jeong and Park's (16), through t**(order/2). The order defaults to the degree."""
        degree = read_order(degree, "degree")
        return coefficients.polynomial_coefficients(
            self.process, degree, degree if order is None else read_order(order)
        )

    def log_density(self, method: str = "hermite", order: int = 2) -> sp.Expr:
        """The formula that `Model.logpdf` computes for this method."""
        return coefficients.log_density(self.process, *self._density(method, order))

    # Operators

    def generator(self, f: Any, times: int = 1) -> sp.Expr:
        """mu f' + sigma**2 f''/2, applied so many times to a function of x."""
        return operators.generator(self.process, self._of_state(f), read_order(times, "times"))

    def conditional_mean(self, f: Any, order: int = 2) -> sp.Expr:
        """E[f | x0] through t**order, for a function of the step; x stands for x1."""
        return operators.conditional_mean(self.process, self._of_step(f), read_order(order))

    def conditional_moment(self, k: int, order: int = 2, *, central: bool = False) -> sp.Expr:
        """E[X_t**k | x0] through t**order; if `central`, of X_t less its mean."""
        centre = self.conditional_mean(X1, order) if central else 0
        return self.conditional_mean((X1 - centre) ** read_order(k, "k"), order)

    def A(self, f: Any) -> sp.Expr:
        """f_t + mu f_y + sigma**2 f_yy/2, where y is x1."""
        return self.apply("A", f)

    def B(self, f: Any) -> sp.Expr:
        """sigma f_y."""
        return self.apply("B", f)

    def apply(self, word: str, f: Any) -> sp.Expr:
        """A word such as "AB" acts from right to left."""
        f = self._of_step(f)
        element = operators.ring_for(self.process, f).enter(f)
        return operators.apply(self.process, read_word(word), element).collected(X0, X1, T)

    def diagonal(self, word: str, f: Any) -> sp.Expr:
        """The limit of `apply(word, f)` as t goes to 0 at x1 = x0 = x. It is zoo if it is infinite."""
        word = read_word(word)
        return Diagonal.of(self.process, self._of_step(f), weight(word))(word)

    def ito_taylor(self, f: Any, order: int = 2) -> sp.Expr:
        """f(t, x, X_t) through sqrt(t)**order, in iterated integrals: I_AB is of ds inside dW, as in (21)."""
        return ito_taylor(Diagonal.of(self.process, self._of_step(f), read_order(order)), order)

    def gamma(self, f: Any, path: Any = None, times: int = 1) -> sp.Expr:
        """Theorem 1's Gamma, applied so many times. `path` maps symbols of f to functions of epsilon."""
        moving = self._path(path)
        if shared := set(moving) & set(self.parameters):
            raise FormulaError(f"Gamma holds the model's {shared.pop()} fixed; call it on `true`, or rename that of f")
        return operators.gamma(self.process, self._of_step(f), moving, read_order(times, "times"))

    def expectation(self, f: Any, order: int = 2, path: Any = None, *, conditional: bool = False) -> sp.Expr:
        """(3.14): E[f] through epsilon**order, where t is epsilon Delta_0.

        If `conditional`, it is (3.13): given x0 and Delta_0.
        `path` gives the values at which f takes its parameters, as functions of epsilon. f may have powers of 1/t.
        """
        terms = operators.expectation(self.process, self._of_step(f), read_order(order), self._path(path))
        if conditional:
            return sp.Add(*(power * operators.at_start(self.process, term) for power, term in terms.items()))
        if order:
            self.process.require_smooth(self._of_step(f))
        means = {power: E(term.replace_powers(DELTA, Moment).expression) for power, term in terms.items()}
        if any(mean.has(DELTA) for mean in means.values()):
            raise FormulaError("the mean over Delta_0 is no plain moment, as for log(t); use conditional=True")
        return sp.Add(*(power * tidy(self.normal_form(mean)) for power, mean in means.items()))

    # The papers' results

    def limits(self, density: Any = "exact", order: int = 2) -> lemma.Limits:
        """The limits of Lemmas 3.1 and A5, for a method's name or for a log density in x0, x1 and t."""
        if isinstance(density, str) and not any(state in density for state in ("x0", "x1")):
            return lemma.of_method(self.process, *self._density(density, order))
        return lemma.of_formula(self.process, self._of_step(density))

    def leading_terms(self, density: Any = "exact", order: int = 2) -> lemma.LeadingTerms:
        """Of the score and the Hessian: Jeong and Park's (24) to (28)."""
        return self.limits(density, order).leading_terms

    def sampling_series(
        self,
        estimator: str = "fiml",
        order: int = 1,
        *,
        estimate: Any = None,
        params: Any = None,
        law: Law | None = None,
        assumed: Any = None,
    ) -> SamplingSeries:
        """Information, bias and variance through epsilon**order, when the parameters in `estimate` are unknown.

        `params` and a `law` of `lamperti.sampling` turn the means and the moments into numbers; epsilon is then
        the mean interval. With `assumed`, PFML takes the interval to be epsilon times that, as in Proposition 6.
        """
        if (name := str(estimator).lower()) not in ESTIMATORS:
            raise FormulaError(f"there is no estimator {estimator!r}; the estimators are {', '.join(ESTIMATORS)}")
        if law is not None and not hasattr(type(law), "atoms"):
            raise FormulaError(f"law must be one of lamperti.sampling, such as Exponential(1), not {law!r}")
        self._require_free_names()
        estimated = read_parameters(self.parameters if estimate is None else estimate, self.process, "estimate")
        values = None if params is None else read_numbers(params, self.process)
        return sampling_series(self.process, name, read_order(order), estimated, values, law, self._optional(assumed))

    def mean(self, f: Any, params: Any = None) -> sp.Expr:
        """The stationary mean of a function of x: in normal form, or with `params` as a number."""
        mean = E(self._of_state(f))
        return tidy(self.normal_form(mean)) if params is None else self.evaluate(mean, params)

    def evaluate(self, expression: Any, params: Any) -> sp.Expr:
        """With numbers for the parameters, and so for the stationary means."""
        values = read_numbers(params, self.process)
        expression = read_expression(expression, self.process).xreplace(values)
        return with_numbers(expression, self.process.with_values(values)).evalf(15)

    def normal_form(self, expression: Any) -> sp.Expr:
        """With its stationary means `E(f)` integrated by parts as far as they go."""
        return normal_form(self.process)(read_expression(expression, self.process))

    def check(self, left: Any, right: Any = None, *, at: Any = None) -> Comparison:
        """Whether an identity holds. Give its two sides, a sympy Eq, or text with an equals sign."""
        left, right = (read_expression(side, self.process) for side in read_sides(left, right))
        return compare(left, right, self.process, read_values(at, self.process, "at"))

    def _density(self, name: Any, order: Any) -> tuple[str, int]:
        if (method := str(name).lower().replace("_", "-")) not in (known := single_formulas()):
            raise FormulaError(f"{name!r} is not a density that is one formula; those are {', '.join(known)}")
        if (method, read_order(order)) == ("kessler", 0):
            raise FormulaError("Kessler's density has no variance at order 0; use an order from 1")
        return method, int(order)

    def _optional(self, value: Any) -> sp.Expr | None:
        return None if value is None else read_expression(value, self.process)

    def _base(self, base: Any) -> sp.Expr | None:
        point, (lo, hi) = self._optional(base), self.process.domain
        if point is not None and point.is_number and not (point.is_real and lo < point < hi):
            raise FormulaError(f"base must lie inside the domain ({lo:g}, {hi:g}), not at {point}")
        return point

    def _of_state(self, f: Any) -> sp.Expr:
        expression = self._scalar(f)
        if expression.free_symbols & {X0, X1} and X not in expression.free_symbols:
            raise FormulaError("this takes a function of x; for one of x0, x1 and t, use A, B or expectation")
        return expression

    def _of_step(self, f: Any) -> sp.Expr:
        """Jeong and Park write f(t, x, y)."""
        expression, y = self._scalar(f), sp.Symbol("y")
        if y in expression.free_symbols and y not in self.parameters:
            return expression.subs({X: X0, y: X1})
        return expression.subs(X, X1)

    def _scalar(self, f: Any) -> sp.Expr:
        if isinstance(expression := read_expression(f, self.process), sp.MatrixBase):
            raise FormulaError("this takes one function, not a matrix; use the matrix's applyfunc")
        return expression

    def _path(self, path: Any) -> dict[sp.Symbol, sp.Expr]:
        self._require_free_names()
        return read_values(path, self.process, "path")

    def _require_free_names(self) -> None:
        if taken := {EPSILON, DELTA, K_CHI, K_DELTA}.intersection(self.parameters):
            raise FormulaError(f"{taken.pop()} has a meaning of its own in the series in epsilon; rename the parameter")

    def __repr__(self) -> str:
        return f"<Workbench of dX = ({plain_text(self.drift)}) dt + ({plain_text(self.diffusion)}) dW>"

    def _repr_latex_(self) -> str:
        return rf"$dX = \left({latex(self.drift)}\right) dt + \left({latex(self.diffusion)}\right) dW$"
