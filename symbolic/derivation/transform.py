"""The Lamperti transform y = int dx/sigma of one step, without an antiderivative or an inverse.

Derivatives in y are sigma d/dx, and integrals over y are integrals of dx/sigma along the step.
"""

from functools import cached_property

import sympy as sp

from lamperti.symbolic.derivation.gaussian import log_gaussian
from lamperti.symbolic.derivation.step import Step
from lamperti.symbolic.primitives import mean, require, running
from lamperti.symbolic.symbols import DT, S


class Lamperti:
    """The step as Y sees it, where dY = nu dt + dW. `nu` and `lam` are functions of x."""

    def __init__(self, step: Step) -> None:
        self.step = step
        sheet = step.sheet
        self._inverse_sigma = sheet.power(step.sigma, -1)
        self.nu = sheet.product(step.mu, self._inverse_sigma) - sheet.derivative(step.sigma) / 2
        self._lambdas: list[sp.Expr] = []

        # A constant factor of sigma cancels from every average, and leaving it out shortens their derivatives.
        constant, shape = sheet.split_constant(sheet.product(step.jacobian, self._inverse_sigma))
        self._weight = step.along("w", shape)
        if sheet.split_positive(shape)[1] != 1:
            self._weight = step.let("w", require(constant * self._weight, self._weight))
        self._total = step.let("w_mean", mean(self._weight))
        self.h = step.let("h", constant * step.dz * self._total)  # y1 - y0

    def derivative(self, function: sp.Expr) -> sp.Expr:
        """d/dy."""
        return self.step.sheet.product(self.step.sigma, self.step.sheet.derivative(function))

    def lam(self, m: int = 0) -> sp.Expr:
        """The m-th derivative in y of lambda = -(nu^2 + nu')/2."""
        if not self._lambdas:
            self._lambdas.append(-(self.step.sheet.product(self.nu, self.nu) + self.derivative(self.nu)) / 2)
        while len(self._lambdas) <= m:
            self._lambdas.append(self.derivative(self._lambdas[-1]))
        return self._lambdas[m]

    @cached_property
    def u(self) -> sp.Expr:
        """(y - y0)/h, along the step."""
        return self.step.let("u", self.partial_average(sp.S.One))

    def average(self, terms: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
        """The integral over u from 0 to 1 of a sum of weights times functions.

        The weights are put together first: they depend on fewer parameters, so their derivatives are cheaper.
        """
        du = self.step.let("du", self._weight / self._total)
        return mean(sp.Add(*(self.step.let("weight", du * weight) * function for weight, function in terms)))

    def partial_average(self, integrand: sp.Expr) -> sp.Expr:
        """The integral over u from 0 to each point along the step."""
        return running(self._weight * integrand, S) / self._total

    def log_leading_term(self) -> sp.Expr:
        """The log density of x1 before any correction in dt: Gaussian in h, Girsanov's factor, the Jacobian.

        int nu dy is taken as int mu/sigma^2 dx - log(sigma1/sigma0)/2, which is undefined, as it should be,
        unless sigma is positive at both ends.
        """
        step, sheet = self.step, self.step.sheet
        pull = sheet.product(step.jacobian, step.mu, self._inverse_sigma, self._inverse_sigma)
        constant, shape = sheet.split_constant(pull)
        girsanov = step.let("girsanov", constant * step.dz * mean(step.along("pull", shape)))
        log_sigma = sheet.log(step.sigma)
        jacobian = step.start("log_sigma0", log_sigma) / 2 - 3 * step.end("log_sigma1", log_sigma) / 2
        return girsanov + jacobian + log_gaussian(self.h, DT)
