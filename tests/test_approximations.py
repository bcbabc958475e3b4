"""The densities that approximate: each against its definition, and all against their own derivatives."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate
from truths import cir_logpdf, cir_mean_and_variance, cir_path, mp, ou_logpdf

import lamperti as lp

SQUARE_ROOT = lp.Model("a1 + a2*x", "b*sqrt(x)")
CIR, THETA = lp.Model.named("cir"), [1.5, 0.05, 0.25]
FORMULAS = ["milstein", "milstein-gaussian", "kessler", "ozaki", "shoji-ozaki", "hermite-density", "hermite-polynomial"]


def gaussian_moments(model, x0, dt, theta, method, order=None):
    """Mean and variance, read back from three values of a Gaussian log density."""
    h = 0.01 * math.sqrt(dt)
    down, middle, up = model.logpdf([x0 - h, x0, x0 + h], x0, dt, theta, method, order)
    variance = -(h**2) / (up - 2 * middle + down)
    return x0 + variance * (up - down) / (2 * h), variance


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("exact", 0.1796782737569),
        ("euler", 0.2884465597894),
        ("milstein", 0.2166180578539),
        ("milstein-gaussian", 0.293045412049),
        ("kessler", 0.2430011570335),
    ],
)
def test_independently_computed_values(method, expected):
    assert SQUARE_ROOT.logpdf(0.55, 0.4, 0.1, [0.3, -0.7, 0.5], method, 2) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("gamma", [1.5, -1.0])
def test_milstein_is_the_law_of_its_scheme(gamma):
    model, theta, dt = lp.Model.named("ckls"), [0.5, 1.2, 0.4, gamma], 0.6
    slope = 0.4 * gamma
    edge = 1 + 0.1 * dt - 0.4 / (2 * slope) - dt * 0.4 * slope / 2
    for x1 in (edge + np.sign(gamma) * 1e-3, 0.9, 1.3):
        shocks = np.roots([0.4 * slope / 2, 0.4, 1 + 0.1 * dt - dt * 0.4 * slope / 2 - x1])
        density = np.exp(-(shocks**2) / (2 * dt)) / np.sqrt(2 * np.pi * dt) / np.abs(0.4 * (1 + slope * shocks))
        assert model.logpdf(x1, 1.0, dt, theta, "milstein") == pytest.approx(np.log(density.sum()), abs=1e-11)
    assert model.logpdf(edge - np.sign(gamma) * 1e-6, 1.0, dt, theta, "milstein") == -math.inf


def test_milstein_is_euler_where_sigma_is_flat():
    likelihood, theta = lp.Model.named("ckls").likelihood([1, 1.3, 0.8], 0.5, method="milstein"), [0.5, 1.2, 0.4, 0]
    assert likelihood(theta) == pytest.approx(
        lp.Model.named("ou").likelihood([1, 1.3, 0.8], 0.5, method="euler")(theta[:3])
    )
    assert np.all(likelihood.hessian(theta) != 0)


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_kessler_has_the_true_moments_to_its_order(order):
    """For a nonlinear model: exp of a square-root process, whose moments are its generating function."""
    model = lp.Model("x*(kappa*(mu - log(x)) + sigma**2*log(x)/2)", "sigma*x*sqrt(log(x))")
    kappa, mu, sigma = theta = [1.5, 0.8, 0.6]

    def moment(k, dt):
        shrink = 1 - k * sigma**2 * -mp.expm1(-kappa * dt) / (2 * kappa)
        return shrink ** (-2 * kappa * mu / sigma**2) * mp.exp(k * mp.log(2) * mp.exp(-kappa * dt) / shrink)

    series = [mp.taylor(f, 0, order) for f in (lambda t: moment(1, t), lambda t: moment(2, t) - moment(1, t) ** 2)]
    expected = [float(mp.polyval(coefficients[::-1], 0.2)) for coefficients in series]
    assert gaussian_moments(model, 2.0, 0.2, theta, "kessler", order) == pytest.approx(expected, rel=1e-9)


def test_local_linearisations_follow_their_definitions():
    model, x, dt = lp.Model("a*x - b*x**3", "s*x"), 1.3, 0.4
    mu, slope, bend, sigma = 1.3 - 0.5 * 1.3**3, 1 - 1.5 * 1.3**2, -3 * 1.3, 0.2 * 1.3
    mean = x + mu / slope * math.expm1(slope * dt)
    rate = math.log(mean / x) / dt
    ozaki = mean, sigma**2 * math.expm1(2 * rate * dt) / (2 * rate)
    mean += sigma**2 * bend / (2 * slope**2) * (math.expm1(slope * dt) - slope * dt)
    shoji = mean, sigma**2 * math.expm1(2 * slope * dt) / (2 * slope)
    assert gaussian_moments(model, x, dt, [1, 0.5, 0.2], "ozaki") == pytest.approx(ozaki, rel=1e-9)
    assert gaussian_moments(model, x, dt, [1, 0.5, 0.2], "shoji-ozaki") == pytest.approx(shoji, rel=1e-9)
    for kappa in (2.0, 1e-3, 1e-12):
        value = lp.Model.named("ou").logpdf(0.3, 0.1, 0.5, [kappa, 1, 0.4], "shoji-ozaki")
        assert value == pytest.approx(float(ou_logpdf(0.3, 0.1, 0.5, [kappa, 1, 0.4])), abs=1e-13)


@pytest.mark.parametrize("order", range(4))
def test_the_density_form_has_its_order(order):
    errors = [
        CIR.logpdf(0.0101, 0.01, dt, THETA, "hermite-density", order) - cir_logpdf(0.0101, 0.01, dt, THETA)
        for dt in (1e-3, 5e-4)
    ]
    assert float(mp.log(errors[0] / errors[1], 2)) == pytest.approx(order + 1, abs=0.2)


@pytest.mark.parametrize("order", [0, 1, 2, 4, 7])
def test_the_polynomial_form_has_its_order_and_unit_mass(order):
    errors = []
    for dt in (1e-3, 2.5e-4):
        x1 = (0.1 + 0.125 * math.sqrt(dt) * np.linspace(-3, 3, 7)) ** 2  # at the same shocks
        truth = np.array([float(cir_logpdf(end, 0.01, dt, THETA)) for end in x1])
        errors.append(np.abs(CIR.logpdf(x1, 0.01, dt, THETA, "hermite-polynomial", order) - truth).max())
    assert math.log(errors[0] / errors[1], 4) == pytest.approx((order + 1) / 2, abs=0.15)
    mass = integrate.quad(lambda y: math.exp(CIR.logpdf(y, 0.05, 1e-3, THETA, "hermite-polynomial", order)), 0.03, 0.07)
    assert mass[0] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(("method", "order"), [("hermite-density", 1), ("hermite-polynomial", 1), ("kessler", 2)])
def test_a_negative_series_gives_minus_infinity(method, order):
    assert lp.Model.named("ou").logpdf(6.0, 5.0, 1.0, [2.0, 0.0, 1.0], method, order) == -math.inf


@pytest.mark.parametrize("method", [*FORMULAS, "bridge", "pedersen"])
def test_derivatives_match_differences(method):
    model, theta = lp.Model("kappa*(mu - x) - x**2", "sigma*x**gamma"), np.array([1.5, 0.06, 0.25, 0.6])
    likelihood = model.likelihood(cir_path([1.5, 0.05, 0.15], 0.05, 0.1, 12, seed=1), 0.1, method=method)

    def slopes(function):  # to fourth order
        moves = np.diag(theta * 0.01)
        near, far = ([function(theta + k * move) - function(theta - k * move) for move in moves] for k in (1, 2))
        return (8 * np.array(near) - np.array(far)).T / (12 * theta * 0.01)

    np.testing.assert_allclose(likelihood.score(theta), slopes(likelihood), rtol=1e-4)
    np.testing.assert_allclose(likelihood.hessian(theta), slopes(likelihood.score), rtol=1e-3)
    np.testing.assert_allclose(likelihood.per_step(theta, 2).sum(axis=0), likelihood.hessian(theta), rtol=1e-5)
    assert likelihood([1.5, 0.06, -0.25, 0.6]) == -math.inf


@pytest.mark.parametrize("method", ["bridge", "pedersen"])
def test_simulated_densities_converge_and_know_their_noise(method):
    theta, dt = [1.2, 0.05, 0.15], 0.5
    mean, variance = cir_mean_and_variance(0.04, dt, theta)
    x = [0.04, mean + 1.5 * math.sqrt(variance)]
    truth = float(cir_logpdf(x[1], x[0], dt, theta))
    assert abs(CIR.logpdf(x[1], x[0], dt, theta, "hermite", 1) - truth) > 0.01
    runs = [CIR.likelihood(x, dt, method=method, paths=512, substeps=256, seed=seed) for seed in range(30)]
    values, errors = np.array([(run(theta), run.error(theta)) for run in runs]).T
    assert values.mean() == pytest.approx(truth, abs=3 * errors.mean() / math.sqrt(30) + 0.5 / 256)
    assert 0.6 < values.std() / np.sqrt(np.mean(errors**2)) < 1.5
    assert runs[0](theta) == values[0]


@pytest.mark.parametrize("method", [*FORMULAS, "euler", "hermite", "bridge", "pedersen"])
def test_a_fit_says_how_far_its_density_is_from_exact(method):
    x = cir_path([0.8, 0.06, 0.1], 0.05, 1 / 12, 150, seed=2)
    fit = CIR.fit(x, 1 / 12, method=method, paths=8, substeps=4)
    with mp.workdps(20):
        exact = float(sum(cir_logpdf(b, a, 1 / 12, fit.params) for a, b in pairwise(x)))
    assert fit.converged and fit.exact_loglik == pytest.approx(exact, abs=1e-4)
    assert f"log-likelihood {abs(fit.loglik - fit.exact_loglik):.3g} " in fit.summary()
    assert ("Monte Carlo" in fit.summary()) == (method in ("bridge", "pedersen"))


def test_a_start_inside_milsteins_support_is_used_when_eulers_maximum_is_not(fed_funds):
    fit = lp.Model.named("ckls").fit(fed_funds, dt=1 / 12, method="milstein", start=[0.1, 0.08, 0.37, 1.2])
    assert fit.loglik > 1778
