"""The series, its score and its Hessian, against high precision and against exact laws."""

from functools import cache

import numpy as np
import pytest
from truths import Series, cir_logpdf, differences, mp, ou_logpdf

import lamperti as lp

CKLS = ("kappa*(mu - x)", "sigma*x**gamma")
CASES = {  # drift, diffusion, parameters, x0
    "cev": (*CKLS, [0.5, 0.06, 0.8, 1.5], 0.08),
    "gamma=1": (*CKLS, [0.5, 0.06, 0.3, 1.0], 0.08),
    "gamma=1/2": (*CKLS, [0.5, 0.06, 0.1, 0.5], 0.08),
    "nonlinear": (
        "a1 + a2*x + a3*x**2 + a4/x",
        "sqrt(b1 + b2*x + b3*x**b4)",
        [0.2, 0.3, -0.5, 0.6, 0.3, 0.2, 0.4, 3],
        1.2,
    ),
    "trigonometric": ("a*sin(b*x) - x", "s*(2 + cos(x))", [1.5, 3.0, 0.4], 1.1),
    "tangent": ("-a*tan(x)", "s", [2.0, 0.7], 0.6),
    "logarithmic": ("x*(a - b*log(x))", "s*x*log(2 + x)", [0.4, 0.9, 0.3], 2.0),
    "jacobi": ("k*(m - x)", "s*sqrt(x*(1 - x))", [2.0, 0.4, 0.5], 0.45),
    "hyperbolic": ("-a*tanh(x/c) + sinh(x)/10", "s*cosh(x/3) + asinh(x)**2", [1.0, 0.8, 0.6], -0.9),
    "shared": ("s**2*(1 - x**3)", "s*exp(-g*x)*sqrt(1 + x**2)", [0.7, 0.2], 0.8),
    "abs": ("-a*x*abs(x)", "s*(1 + abs(x))**0.3", [1.0, 0.5], -0.7),
    "shifted": ("k*(1 - x)", "s*(5 - x)**g*atan(6 - x)", [0.4, 0.3, 0.7], 2.0),
    "tangled": ("a*sin(x)*exp(-x)*x**x/(1 + x**2)", "s*sqrt(2 + cos(x))*log(3 + x)*(1 + tanh(x))", [0.8, 0.3], 0.9),
}


@pytest.mark.parametrize("name", CASES)
def test_log_density_score_and_hessian_match_high_precision(name):
    drift, diffusion, theta, x0 = CASES[name]
    model = lp.Model(drift, diffusion)
    truth, order = Series(drift, diffusion, model.parameters), 3 if len(theta) == 3 else 2
    truth._local = cache(truth._local)  # all orders and intervals need the formulas at the same points
    for k in range(4) if (drift, diffusion) == CKLS else {order, 3}:  # an order only adds a term to the one before
        for x1 in (x0, x0 + 1e-9, x0 * 1.02, x0 / 2, x0 * 2):
            for dt in (1 / 252, 1 / 4):
                value = model.logpdf(x1, x0, dt, theta, "hermite", k)
                assert value == pytest.approx(float(truth(x1, x0, dt, theta, k)), abs=1e-9, rel=0)

    x, dt = [x0, x0, x0 * 1.5], [0.1, 0.25]
    gradient, hessian = differences(
        lambda t: truth(x[1], x[0], dt[0], t, order) + truth(x[2], x[1], dt[1], t, order), theta
    )
    likelihood = model.likelihood(x, dt, method="hermite", order=order)
    np.testing.assert_allclose(likelihood.score(theta), gradient, rtol=1e-8, atol=1e-9)
    np.testing.assert_allclose(likelihood.hessian(theta), hessian, rtol=1e-7, atol=1e-8)


def test_score_is_accurate_where_the_value_needs_few_nodes():
    """At a = 0 two nodes integrate the value exactly, but not its slope in a."""
    formulas, theta = ("a*sin(5*x)", "s"), [0.0, 1.0]
    truth = Series(*formulas, ("a", "s"))
    gradient, _ = differences(lambda t: truth(1.7, 0.1, 0.5, t, 2), theta)
    score = lp.Model(*formulas).likelihood([0.1, 1.7], 0.5, method="hermite").score(theta)
    np.testing.assert_allclose(score, gradient, rtol=1e-9)


EXACT = {"cir": (cir_logpdf, [3.0, 0.05, 0.25], 0.0101, 0.01), "ou": (ou_logpdf, [10.0, 0.2, 0.5], 0.23, 0.22)}


@pytest.mark.parametrize(("name", "order"), [*(("cir", order) for order in range(7)), ("ou", 3), ("ou", 6)])
def test_error_against_an_exact_law_shrinks_at_the_stated_order(name, order):
    exact, theta, x1, x0 = EXACT[name]
    dt = 0.002 * 1.5**order  # long enough for the error to stand clear of rounding
    errors = [
        lp.Model.named(name).logpdf(x1, x0, step, theta, "hermite", order) - exact(x1, x0, step, theta)
        for step in (dt, dt / 2)
    ]
    assert float(mp.log(errors[0] / errors[1], 2)) == pytest.approx(order + 1, abs=0.25)


def test_a_level_far_from_zero_costs_no_digits():
    model = lp.Model("-a*(x - m)**3", "s")
    near, far = (model.logpdf(m + 0.75, m + 0.5, 0.1, [2.0, m, 0.6], "hermite", 3) for m in (0.0, 2.0**20))
    assert far == pytest.approx(near, abs=1e-8)


def test_euler_is_the_gaussian_of_its_definition():
    mean, variance = 0.4 + 0.1 * (0.3 - 0.7 * 0.4), 0.1 * 0.25 * 0.4
    value = lp.Model("a1 + a2*x", "b*sqrt(x)").logpdf(0.55, 0.4, 0.1, [0.3, -0.7, 0.5], "euler")
    assert value == pytest.approx(-((0.55 - mean) ** 2) / (2 * variance) - np.log(2 * np.pi * variance) / 2, abs=1e-14)
