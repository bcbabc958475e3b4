"""An estimate of the error of the log series, which needs no integral.

The next two terms show most failures. They cannot show what lies near the step but leaves no trace in the
derivatives on it: a boundary, a kink, a sharp switch. For each of those, the estimate adds the probability
that a Brownian bridge touches it, exp(-2 d0 d1/dt), where d0 and d1 are its distances in y from the two ends.
"""

import sympy as sp

from lamperti.symbolic.derivation.log_series import Lambda, M, log_coefficient
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.derivation.transform import Lamperti
from lamperti.symbolic.primitives import where
from lamperti.symbolic.symbols import DT

_SWITCHES = (sp.tanh, sp.exp, sp.cosh)  # they change from flat to flat around an argument of 0


def next_terms(step: Step, order: int) -> sp.Expr:
    """The size of the two terms that follow the series, for a short step at x."""
    y = Lamperti(step)

    def size(k: int) -> sp.Expr:
        generic = _on_the_spot(log_coefficient(k))
        wanted = sorted(int(term.args[0]) for term in generic.atoms(Lambda))
        jets = {Lambda(m): step.let(f"lambda{m}", y.lam(m)) for m in wanted}
        return sp.Abs(step.let(f"f{k}", generic.xreplace(jets)), evaluate=False) * DT**k

    if order == 4:  # the sixth term would take longer to derive than all the rest; it is like the fourth to the 3/2
        return size(5) + step.let("fourth", size(4)) ** sp.Rational(3, 2)
    return size(order + 1) + size(order + 2)


def obstacles(step: Step, order: int) -> sp.Expr:
    """The probability that the path touches a boundary, a kink or a sharp switch."""
    return _boundary(step) + sp.Add(*_features(step, Lamperti(step)))


def _on_the_spot(generic: sp.Expr) -> sp.Expr:
    """A coefficient for a step of length zero, where M_n[g] = g/n."""
    return sp.expand(generic.replace(M, lambda n, g: g / n))


def _boundary(step: Step) -> sp.Expr:
    """Where sigma in z is a power of the distance to a boundary, that distance in y is 1/|sigma'|."""
    sheet = step.sheet
    sigma = sheet.product(step.sigma, sheet.power(step.jacobian, -1))
    slope = sheet.product(step.jacobian, sheet.derivative(sigma))
    if slope == 0:
        return sp.S.Zero
    bend = sheet.product(sigma, step.jacobian, sheet.derivative(slope))  # for the middle of an interval
    nearness = []
    for at in (step.start, step.end):
        first, second = at("slope", slope) ** 2, sp.Abs(at("bend", bend), evaluate=False)
        nearness.append(step.let("nearness", where(first - second, first, second)))
    return step.let("boundary", 2 * sp.exp(-2 / (DT * sp.sqrt(step.let("both", nearness[0] * nearness[1])))))


def _features(step: Step, y: Lamperti) -> list[sp.Expr]:
    chances = []
    for name in step.sheet.needed([step.mu, step.sigma]):
        call = step.sheet.definitions[name]
        if call.func in (sp.Abs, *_SWITCHES) and step.sheet.varies(name):
            argument, slope = call.args[0], y.derivative(call.args[0])
            gaps = step.let("gaps", step.start("gap", argument) * step.end("gap", argument))
            steepness = step.let(
                "steepness", DT * (step.start("slope", slope) ** 2 + step.end("slope", slope) ** 2) / 2
            )
            chance = where(gaps, sp.exp(-2 * gaps / steepness), 1)
            sharp = 1 if call.func is sp.Abs else where(steepness - 4, 1, (steepness / 4) ** 8)
            chances.append(step.let("feature", sharp * chance))
    return chances
