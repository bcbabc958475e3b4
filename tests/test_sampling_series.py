"""The series in epsilon, against coefficients that were computed independently and against exact OU."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import lamperti as lp
from lamperti.symbolic import E, Moment, Workbench

x, epsilon, kappa, mu, sigma, theta, s = sp.symbols("x epsilon kappa mu sigma theta s")

TRUTHS = json.loads((Path(__file__).parent / "sampling_effects.json").read_text())
MODELS = {
    "ou": (Workbench("-theta*x", "sqrt(sigma2)"), [10, 1], 5),
    "cubic": (Workbench("-theta*x**3", "sqrt(sigma2)"), [1, 1], 5),
    "state_dependent": (Workbench("a - k*x**3", "sqrt(b + c*x**2)"), [0.5, 1, 1, 0.25], 3),
}
LAWS = {
    "dirac": lp.sampling.Fixed(1),
    "uniform": lp.sampling.Uniform(1),
    "exponential": lp.sampling.Exponential(1),
    "twopoint": lp.sampling.Discrete([0.5, 2], [2 / 3, 1 / 3]),
}
CASES = {"theta_alone": "theta", "sigma2_alone": "sigma2", "drift_only": ("a", "k"), "diffusion_only": ("b", "c")}
DRIFTS = CASES["theta_alone"], CASES["drift_only"]


def coefficients(entry, count):
    return [float(entry.coeff(epsilon, k)) for k in range(count)]


@pytest.mark.parametrize("name", MODELS)
def test_the_reference_coefficients(name):
    bench, params, order = MODELS[name]

    @cache
    def series(law, estimator, estimate):
        needed = order - (estimate in DRIFTS)  # for these, the references have one term less
        return bench.sampling_series(estimator, needed, estimate=estimate, params=params, law=LAWS[law])

    laws = TRUTHS[name]["series"].items()
    rows = [(law, key, *case) for law, found in laws for key, cases in found.items() for case in cases.items()]
    assert len(rows) == 44
    for law, estimator, case, tables in rows:
        found = series(law, estimator, CASES.get(case))
        for what, table in {"information": tables}.items() if case == "information" else tables.items():
            for key, expected in table.items():
                place = [found.parameters.index(sp.Symbol(p)) for p in key.split(",")] + [0]
                actual = coefficients(getattr(found, what)[place[0], place[1]], len(expected))
                np.testing.assert_allclose(actual, expected, rtol=1e-11, atol=1e-11, err_msg=f"{law} {estimator} {key}")


def test_the_pfml_bias_of_ou_for_any_law():
    """Exactly, the limit of theta is -log E[exp(-theta Delta)]/E[Delta]."""
    bias = Workbench("-theta*x", "sqrt(s)").sampling_series("pfml", 3).bias
    transform = sum(Moment(k) * (-theta * epsilon) ** k / sp.factorial(k) for k in range(5))
    exact = sum(-((-1) ** (k + 1)) * (transform - 1) ** k / k for k in range(1, 5)) / (epsilon * Moment(1)) - theta
    for k in range(4):
        assert sp.cancel(bias[0].coeff(epsilon, k) - sp.expand(exact).coeff(epsilon, k)) == 0
        assert sp.cancel(bias[1].coeff(epsilon, k) - bias[0].coeff(epsilon, k) * s / theta) == 0


@pytest.mark.parametrize("estimator", ["fiml", "ioml", "pfml"])
def test_a_parameter_in_both_formulas_follows_the_delta_method(estimator):
    """In sigma*sqrt(2*kappa), the diffusion alone cannot tell kappa from sigma."""
    law, (k, v) = lp.sampling.Uniform(1), (1.3, 0.7)
    shared = Workbench("-kappa*(x + x**3)", "sigma*sqrt(2*kappa)").sampling_series(estimator, 2, params=[k, v], law=law)
    apart = Workbench("-kappa*(x + x**3)", "sqrt(s)").sampling_series(estimator, 2, params=[k, 2 * k * v**2], law=law)
    limit = sp.Matrix([k, v]) + shared.bias
    jacobian = sp.Matrix([[1, 0], [2 * limit[1] ** 2, 4 * limit[0] * limit[1]]])
    mapped = [*(jacobian * shared.variance * jacobian.T), limit[0] - k, 2 * limit[0] * limit[1] ** 2 - 2 * k * v**2]
    for found, expected in zip(mapped, [*apart.variance, *apart.bias], strict=True):
        assert coefficients(sp.expand(found), 3) == pytest.approx(coefficients(expected, 3), rel=1e-11, abs=1e-12)


@pytest.mark.parametrize(
    ("drift", "diffusion", "params"),
    [("kappa*(mu - x)", "sigma*sqrt(x)", [0.9, 1.2, 0.4]), ("-a*tanh(x) - b*x", "s*exp(sin(x)/4)", [0.8, 0.7, 1.1])],
)
def test_formulas_and_numbers_agree(drift, diffusion, params):
    bench, law = Workbench(drift, diffusion), lp.sampling.Gamma(1, 3)
    estimate = bench.parameters[::2]
    for estimator in ("ioml", "pfml"):
        formulas = bench.sampling_series(estimator, 1, estimate=estimate, law=law)
        numbers = bench.sampling_series(estimator, 1, estimate=estimate, params=params, law=law)
        evaluated = bench.evaluate(formulas.written_out(formulas.variance.row_join(formulas.bias)), params)
        for found, expected in zip(evaluated, numbers.variance.row_join(numbers.bias), strict=True):
            assert coefficients(found, 2) == pytest.approx(coefficients(expected, 2), rel=1e-11, abs=1e-13)


def test_cir_has_closed_forms():
    series = Workbench("kappa*(mu - x)", "sigma*sqrt(x)").sampling_series("ioml", 1, law=lp.sampling.Exponential(0.1))
    assert not series.variance.has(E, Moment) and series.variance[0, 0].coeff(epsilon, 0) == 2 * kappa
    assert series.variance[2, 2] == epsilon * sigma**2  # twice that of FIML
    assert series.loss[2, 2].coeff(epsilon, 0) == 1 / sigma**2


def test_unknown_drift_and_diffusion():
    bench = Workbench()
    m, v = bench.drift, bench.diffusion
    variance = bench.sampling_series("pfml", 1, estimate="beta").variance[0]
    square = E((v.diff(bench.parameters[1]) / v) ** 2)
    assert bench.check(variance, epsilon * (3 * Moment(2) - Moment(1) ** 2) / (4 * Moment(1) * square))
    assert bench.check(bench.sampling_series("fiml", 0).variance[0, 0], 1 / E((m.diff(bench.parameters[0]) / v) ** 2))


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (("kappa*(mu - x)", "sigma*sqrt(x)"), {"order": 3, "params": [1, 1, 1], "law": LAWS["dirac"]}, "infinite"),
        (("-a*b*x", "s"), {"params": [1, 2, 1], "law": LAWS["dirac"]}, "not identified"),
        (("-a*b*x", "s"), {}, "not identified"),
        (("-a*x", "s"), {"estimator": "pfml", "assumed": 2}, "6.13"),
        (("-a*x", "s"), {"estimate": ["b"]}, "estimate must name"),
        (("-a*x", "s"), {"estimator": "mle"}, "no estimator"),
        (("-a*x", "s"), {"law": "exponential"}, "lamperti.sampling"),
        (("-a*x", "s"), {"params": {"a": 1}}, "a number for each"),
    ],
)
def test_mistakes(model, options, words):
    with pytest.raises(lp.ModelError, match=words):
        Workbench(*model).sampling_series(**options)
