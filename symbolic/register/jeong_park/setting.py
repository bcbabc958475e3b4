"""The paper's model dX = mu(X, alpha) dt + sigma(X, beta) dW, and its examples."""

from functools import cache

import sympy as sp

from lamperti.symbolic.formulas.domain import HALF_LINE
from lamperti.symbolic.register.entry import DoesNotApply, Setting
from lamperti.symbolic.symbols import X
from lamperti.symbolic.theory import lemma
from lamperti.symbolic.theory.generic import ALPHA, BETA, GENERIC, formulas_for, specialise
from lamperti.symbolic.theory.process import Process

A1, A2, B1, B2 = sp.symbols("alpha_1 alpha_2 beta_1 beta_2")

BM = Process(ALPHA, BETA, (ALPHA, BETA))
OU = Process(A1 + A2 * X, BETA, (A1, A2, BETA))
SR = Process(A1 + A2 * X, BETA * sp.sqrt(X), (A1, A2, BETA), HALF_LINE)
CEV = Process(A1 + A2 * X, B1 * X**B2, (A1, A2, B1, B2), HALF_LINE)
NLD = Process(A1 + A2 / X, sp.sqrt(B1 + B2 * X), (A1, A2, B1, B2), HALF_LINE)


class Model(Setting):
    """Where a statement differentiates by alpha or beta, it is by the first parameter of that kind."""

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        alpha = process.drift_parameters
        beta = [p for p in process.parameters if p not in alpha]
        self._first = {name: group[0] for name, group in ((ALPHA, alpha), (BETA, beta)) if group}
        self.limits = cache(lambda method="exact", order=2: lemma.of_method(process, method, order))

    def meaning(self, form: sp.Expr) -> sp.Expr:
        if self.process == GENERIC:
            return form
        variables = {v for derivative in form.atoms(sp.Derivative) for v in derivative.variables}
        if missing := variables & {ALPHA, BETA} - set(self._first):
            raise DoesNotApply(f"the model has no parameter of the kind of {missing.pop()}")
        if BETA in variables and self.process.drift.has(self._first[BETA]):
            raise DoesNotApply("the paper keeps the parameters of the two formulas apart")
        return specialise(form, {**formulas_for(GENERIC, self.process), **self._first})


def settings(process: Process | None) -> list[Setting]:
    return [Model(process or GENERIC)]
