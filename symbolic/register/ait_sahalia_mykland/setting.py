"""The paper's model dX = mu(X, theta) dt + sqrt(s) dW, its notation, and the series that are derived for it."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import sympy as sp

from lamperti.symbolic.register.entry import DoesNotApply, Setting
from lamperti.symbolic.register.forms import spelled
from lamperti.symbolic.sampling.notation import E, Moment
from lamperti.symbolic.sampling.series import sampling_series
from lamperti.symbolic.symbols import EPSILON, X
from lamperti.symbolic.theory import coefficients
from lamperti.symbolic.theory.generic import GENERIC_DRIFT, THETA, specialise
from lamperti.symbolic.theory.process import Process

m, v = sp.symbols("m v")
mu, s = GENERIC_DRIFT.drift, GENERIC_DRIFT.variance
a = mu.diff(THETA)
W, B, C = E(a**2), E(a.diff(X)), E(mu.diff(X))

OU = Process(-THETA * X, sp.sqrt(s), (THETA, s))

POSITIVE = {X: sp.S.One}  # for `at`: an entry with any value given is tried at positive values of the others

_MOMENTS = {m: Moment(1), v: Moment(2) - Moment(1) ** 2}


class Model(Setting):
    """The statements' theta is one of the drift's parameters, and the others are known."""

    def __init__(self, process: Process, theta: sp.Symbol) -> None:
        super().__init__(process)
        self.theta, self.variance = theta, process.variance
        self.series = cache(self._series)
        self.log_coefficients = cache(lambda order: coefficients.log_coefficients(process, order))

    def meaning(self, form: sp.Expr, definitions: Mapping[Any, Any] = {}) -> sp.Expr:
        form = spelled(form, {**_MOMENTS, **definitions}).xreplace({s: self.variance})
        return self._with_drift(form)

    def _with_drift(self, form: sp.Expr) -> sp.Expr:
        if self.process.is_generic:
            return form
        form = specialise(form, {mu: self.process.drift, THETA: self.theta})
        return form.replace(
            lambda node: isinstance(node, sp.Integral) and node.limits == ((X,),),
            lambda node: self.process.integral(node.function, None, X),
        )

    def _series(self, estimator: str, estimated: str, order: int, assumed: sp.Expr | None = None) -> Any:
        names = tuple({"t": self.theta, "s": self.variance}[letter] for letter in estimated)
        return sampling_series(self.process, estimator, order, names, assumed=assumed)

    def term(self, estimator: str, matrix: str, estimated: str, entry: str, k: int) -> sp.Expr:
        """A coefficient of epsilon**k. The letters t and s stand for theta and sigma**2."""
        order = max(k, 1) if estimated != "ts" or matrix == "information" else 2 if k == 2 else 1
        place = [estimated.index(letter) for letter in entry] + [0]
        series = self.series(estimator, estimated, order)
        return series.written_out(getattr(series, matrix)[place[0], place[1]].coeff(EPSILON, k))


def settings(process: Process | None) -> list[Setting]:
    if process is None or process in (GENERIC_DRIFT, OU):
        return [Model(process or GENERIC_DRIFT, THETA)]
    if process.diffusion.has(X):
        raise DoesNotApply("the paper's sigma does not depend on the state")
    thetas = [p for p in process.parameters if process.drift.has(p)]
    if not thetas:
        raise DoesNotApply("the drift has no parameter")
    hidden = {p: sp.Dummy(p.name) for p in thetas}  # the statements have names of their own
    constant = Process(process.drift.xreplace(hidden), sp.sqrt(s), (*hidden.values(), s), process.domain)
    return [Model(constant, theta) for theta in hidden.values()]
