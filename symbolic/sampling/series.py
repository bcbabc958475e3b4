"""One estimator's series in epsilon, from the model to the matrices."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.printing import latex, plain_text
from lamperti.symbolic.sampling.laws import Law, with_law
from lamperti.symbolic.sampling.matrices import Matrices, information, of_likelihood, of_pseudo_likelihood
from lamperti.symbolic.sampling.means import Formulas, Numbers
from lamperti.symbolic.sampling.notation import Moment
from lamperti.symbolic.sampling.scores import Scores
from lamperti.symbolic.symbols import EPSILON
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
    definitions: dict[sp.Symbol, sp.Expr]  # names for the parts of long formulas, each in terms of earlier ones

    def written_out(self, expression: sp.Expr) -> sp.Expr:
        """Without those names. For many parameters the result is too long to print."""
        known: dict[sp.Symbol, sp.Expr] = {}
        for name, value in self.definitions.items():
            known[name] = value.xreplace(known)
        return expression.xreplace(known)

    def _shown(self, printer: Callable[[sp.Expr], str]) -> list[tuple[str, str]]:
        matrices = {name: getattr(self, name) for name in ("information", "loss", "bias", "variance")}
        rows = [(sp.Symbol(name), value) for name, value in matrices.items() if value is not None]
        return [(printer(name), printer(value)) for name, value in [*rows, *self.definitions.items()]]

    def __repr__(self) -> str:
        heading = f"{self.estimator.upper()} for {self.parameters}, through epsilon**{self.order}"
        return "\n".join([heading, *map(" = ".join, self._shown(plain_text))])

    def _repr_latex_(self) -> str:
        return r"$\begin{aligned}" + r"\\".join(map(" &= ".join, self._shown(latex))) + r"\end{aligned}$"


def sampling_series(
    process: Process,
    estimator: str,
    order: int,
    estimated: tuple[sp.Symbol, ...],
    values: Mapping[sp.Symbol, sp.Expr] | None = None,
    law: Law | None = None,
    assumed: sp.Expr | None = None,
) -> SamplingSeries:
    if order:
        process.require_smooth()
    scores = _scores(process, estimated, order, "divisors")
    if assumed is not None and not (estimator == "pfml" and all(scores.slow)):
        raise FormulaError(
            "assumed= is for PFML estimates of drift parameters alone: by (6.13), a wrong interval biases those "
            "of sigma at order epsilon**0, so there is no series about the truth"
        )
    if values and (law is None or not (assumed is None or assumed.is_number)):
        raise FormulaError("params gives numbers throughout, so give a law too, such as lp.sampling.Exponential(1)")

    def constants(expression: sp.Expr) -> sp.Expr:
        return expression if law is None else with_law(expression, law, refined=bool(values))

    means = Numbers(process, values, constants) if values else Formulas(process)
    loss = None
    if estimator == "pfml":
        effects = of_pseudo_likelihood(scores, _pseudo(scores, Moment(1) if assumed is None else assumed), means)
    elif estimator == "fiml":
        effects = of_likelihood(scores, _full(scores), means)
    else:
        effects = of_likelihood(scores, _integrated(scores), means)
        pairs = zip(information(scores, _full(scores), means), effects.information or [], strict=True)
        loss = [(full - integrated).applyfunc(means.tidy) for full, integrated in pairs]

    def polynomial(matrices: Matrices | None) -> sp.ImmutableMatrix | None:
        if matrices is None:
            return None
        terms = [matrix.evalf(_SHOWN_DIGITS) if values else matrix.applyfunc(constants) for matrix in matrices]
        return sp.ImmutableMatrix(sum((term * EPSILON**k for k, term in enumerate(terms[1:], 1)), terms[0]))

    variance, bias, held, lost = map(polynomial, (effects.variance, effects.bias, effects.information, loss))
    definitions = {name: constants(value) for name, value in means.definitions.items()}
    return SamplingSeries(estimator, order, estimated, variance, bias, held, lost, definitions)
