"""A model as read from its two formulas."""

from dataclasses import dataclass

import sympy as sp

from lamperti.symbolic.errors import FormulaError
from lamperti.symbolic.formulas.domain import Interval, check_domain, infer_domain
from lamperti.symbolic.formulas.parser import Formula, parse
from lamperti.symbolic.symbols import X

MAX_PARAMETERS = 32


@dataclass(frozen=True)
class Diffusion:
    """dX = drift dt + diffusion dW on the open interval `domain`."""

    drift: sp.Expr
    diffusion: sp.Expr
    parameters: tuple[str, ...]
    domain: Interval


def read_diffusion(drift: str, diffusion: str, domain: Interval | None = None) -> Diffusion:
    mu, sigma = _parse("drift", drift), _parse("diffusion", diffusion)
    parameters = tuple(dict.fromkeys(mu.parameters + sigma.parameters))
    if len(parameters) > MAX_PARAMETERS:
        raise FormulaError(
            f"{len(parameters)} parameters is over the limit of {MAX_PARAMETERS}; replace some by numbers"
        )
    if "X" in parameters and X not in mu.expression.free_symbols | sigma.expression.free_symbols:
        raise FormulaError("the formulas have X but no x: the state is written x, in lower case")
    if domain is None:
        domain = infer_domain(mu.expression, sigma.expression)
    else:
        check_domain(mu.expression, sigma.expression, domain)
    return Diffusion(mu.expression, sigma.expression, parameters, domain)


def _parse(role: str, text: str) -> Formula:
    try:
        return parse(text)
    except FormulaError as error:
        raise FormulaError(f"in the {role}: {error}") from None
