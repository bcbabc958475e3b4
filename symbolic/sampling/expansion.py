"""One estimator's series in epsilon, from the model to the matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import latex, plain_text
from lamperti.symbolic.sampling.means import Formulas, Numbers
from lamperti.symbolic.sampling.notation import K_CHI, K_DELTA, Mixed, Moment
from lamperti.symbolic.sampling.quadrature import Stationary
from lamperti.symbolic.sampling.scores import Scores
from lamperti.symbolic.sampling.series import Matrices, information, of_likelihood, of_pseudo_likelihood
from lamperti.symbolic.theory.operators import EPSILON
from lamperti.symbolic.theory.process import Process

ESTIMATORS = ("fiml", "ioml", "pfml")
_SHOWN_DIGITS = 15


class Law(Protocol):
    """What the series need of a law of `lamperti.sampling`. Delta_0 is its interval over its mean."""

    depends_on_state: bool
    var_chi2: float
    var_delta0: float

    def scaled(self, mean: float) -> "Law": ...
    def moment(self, k: float) -> float: ...
    def constant(self, n: int, *powers: int) -> float: ...


@dataclass(frozen=True, repr=False)
class SamplingSeries:
    """Matrices of polynomials in epsilon, each complete through epsilon**order, with rows in the order of `parameters`."""

    estimator: str
    order: int
    parameters: tuple[sp.Symbol, ...]
    variance: sp.ImmutableMatrix  # of sqrt(T) times the estimate less its limit
    bias: sp.ImmutableMatrix  # the limit less the truth
    information: sp.ImmutableMatrix | None  # in one step: I for FIML, and I - J for IOML
    loss: sp.ImmutableMatrix | None  # J, for IOML

    def _shown(self) -> dict[str, sp.Matrix]:
        return {
            name: value
            for name in ("information", "loss", "bias", "variance")
            if (value := getattr(self, name)) is not None
        }

    def __repr__(self) -> str:
        heading = f"{self.estimator.upper()} for {self.parameters}, through epsilon**{self.order}"
        return "\n".join([heading, *(f"{name} = {plain_text(value)}" for name, value in self._shown().items())])

    def _repr_latex_(self) -> str:
        rows = r"\\".join(rf"\text{{{name}}} &= {latex(value)}" for name, value in self._shown().items())
        return rf"$\begin{{aligned}}{rows}\end{{aligned}}$"


def sampling_series(
    process: Process,
    estimator: str,
    order: int,
    estimated: tuple[sp.Symbol, ...],
    values: Mapping[sp.Symbol, sp.Expr] | None = None,
    law: Law | None = None,
    assumed: sp.Expr | None = None,
) -> SamplingSeries:
    scores = Scores(process, estimated, order, "divisors")
    if assumed is not None and not (estimator == "pfml" and all(scores.slow)):
        raise FormulaError(
            "assumed= is for PFML estimates of drift parameters alone: by (6.13), a wrong interval biases those "
            "of sigma at order epsilon**0, so there is no series about the truth"
        )
    numerical = values is not None and law is not None and (assumed is None or assumed.is_number)

    def constants(expression: sp.Expr) -> sp.Expr:
        return expression if law is None else with_law(expression, law)

    def polynomial(matrices: Matrices) -> sp.ImmutableMatrix:
        if not numerical:
            matrices = [matrix.applyfunc(constants) for matrix in matrices]
        if not numerical and values is not None:
            stationary = Stationary(process.with_values(values))
            matrices = [stationary(matrix.xreplace(values)) for matrix in matrices]
        if values is not None:
            matrices = [matrix.evalf(_SHOWN_DIGITS) for matrix in matrices]
        return sp.ImmutableMatrix(sum((term * EPSILON**k for k, term in enumerate(matrices[1:], 1)), matrices[0]))

    means = Numbers(process, values or {}, constants) if numerical else Formulas(process)
    loss = None
    if estimator == "pfml":
        effects = of_pseudo_likelihood(scores, scores.pseudo(Moment(1) if assumed is None else assumed), means)
    elif estimator == "fiml":
        effects = of_likelihood(scores, scores.full_information(), means)
    else:
        effects = of_likelihood(scores, scores.integrated_information(), means)
        full = information(scores, scores.full_information(), means)
        loss = polynomial([(a - b).applyfunc(means.tidy) for a, b in zip(full, effects.information or [], strict=True)])
    known = None if effects.information is None else polynomial(effects.information)
    return SamplingSeries(
        estimator, order, estimated, polynomial(effects.variance), polynomial(effects.bias), known, loss
    )


def with_law(expression: sp.Expr, law: Law) -> sp.Expr:
    """With a law's numbers for its constants."""
    if law.depends_on_state:
        raise FormulaError("these series are for intervals that are independent of the state; use sampling_effects")
    numbers = {node: law.scaled(1).moment(int(node.args[0])) for node in expression.atoms(Moment)}
    numbers |= {node: law.constant(*map(int, node.args)) for node in expression.atoms(Mixed)}
    numbers |= {
        symbol: getattr(law, name)
        for symbol, name in ((K_CHI, "var_chi2"), (K_DELTA, "var_delta0"))
        if expression.has(symbol)
    }
    return expression.xreplace({node: _number(node, value) for node, value in numbers.items()})


def _number(constant: sp.Expr, value: float) -> sp.Expr:
    """A simple fraction where it is one to within rounding."""
    if not abs(value) < float("inf"):
        raise FormulaError(f"the series needs {constant}, which is infinite for this law; try a lower order")
    simple = sp.Rational(value).limit_denominator(1024)
    return simple if abs(simple - value) <= 2e-14 * abs(value) else sp.Float(value)
