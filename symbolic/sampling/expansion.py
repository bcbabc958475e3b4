"""One estimator's series in epsilon, from the model to the matrices."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import latex, plain_text
from lamperti.symbolic.sampling.laws import Law, with_law
from lamperti.symbolic.sampling.means import Formulas, Numbers
from lamperti.symbolic.sampling.notation import Moment
from lamperti.symbolic.sampling.quadrature import stationary
from lamperti.symbolic.sampling.scores import Scores
from lamperti.symbolic.sampling.series import Matrices, information, of_likelihood, of_pseudo_likelihood
from lamperti.symbolic.theory.operators import EPSILON
from lamperti.symbolic.theory.process import Process

ESTIMATORS = ("fiml", "ioml", "pfml")
_SHOWN_DIGITS = 15

# A sweep over values or laws derives once.
_kept = lru_cache(maxsize=8)
_scores, _full = _kept(Scores), _kept(Scores.full_information)
_integrated, _pseudo = _kept(Scores.integrated_information), _kept(Scores.pseudo)


@dataclass(frozen=True, repr=False)
class SamplingSeries:
    """Matrices of polynomials in epsilon, complete through epsilon**order. Their rows follow `parameters`."""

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
    scores = _scores(process, estimated, order, "divisors")
    if assumed is not None and not (estimator == "pfml" and all(scores.slow)):
        raise FormulaError(
            "assumed= is for PFML estimates of drift parameters alone: by (6.13), a wrong interval biases those "
            "of sigma at order epsilon**0, so there is no series about the truth"
        )
    numerical = values is not None and law is not None and (assumed is None or assumed.is_number)

    def constants(expression: sp.Expr) -> sp.Expr:
        return expression if law is None else with_law(expression, law, refined=numerical)

    def polynomial(matrices: Matrices) -> sp.ImmutableMatrix:
        if not numerical:
            matrices = [matrix.applyfunc(constants) for matrix in matrices]
        if not numerical and values is not None:
            matrices = [stationary(process.with_values(values))(matrix.xreplace(values)) for matrix in matrices]
        if values is not None:
            matrices = [matrix.evalf(_SHOWN_DIGITS) for matrix in matrices]
        return sp.ImmutableMatrix(sum((term * EPSILON**k for k, term in enumerate(matrices[1:], 1)), matrices[0]))

    means = Numbers(process, values or {}, constants) if numerical else Formulas(process)
    loss = None
    if estimator == "pfml":
        effects = of_pseudo_likelihood(scores, _pseudo(scores, Moment(1) if assumed is None else assumed), means)
    elif estimator == "fiml":
        effects = of_likelihood(scores, _full(scores), means)
    else:
        effects = of_likelihood(scores, _integrated(scores), means)
        full = information(scores, _full(scores), means)
        loss = polynomial([(a - b).applyfunc(means.tidy) for a, b in zip(full, effects.information or [], strict=True)])
    known = None if effects.information is None else polynomial(effects.information)
    return SamplingSeries(
        estimator, order, estimated, polynomial(effects.variance), polynomial(effects.bias), known, loss
    )
