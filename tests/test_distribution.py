"""Distribution functions, quantiles and moments."""

import math

import numpy as np
import pytest
from scipy import stats
from truths import DISGUISES, cir_mean_and_variance

import lamperti as lp
from lamperti.runtime.steps import Steps
from lamperti.runtime.transition.distribution import log_probabilities
from lamperti.runtime.transition.probability import normal_scores

CIR = lp.Model.named("cir")
SETTINGS = [([0.5, 0.05, 0.1], 1 / 252), ([1.2, 0.05, 0.15], 1.0), ([0.1, 0.1, 0.5], 1 / 12), ([2, 0.06, 0.02], 30.0)]


def cir_law(x0, dt, theta):
    kappa, mu, sigma = theta
    c = 4 * kappa / (sigma**2 * -np.expm1(-kappa * dt))
    return stats.ncx2(4 * kappa * mu / sigma**2, c * x0 * np.exp(-kappa * dt), scale=1 / c)


@pytest.mark.parametrize(("theta", "dt"), SETTINGS)
def test_cdf_and_quantiles(theta, dt):
    drift, diffusion, forward, _ = DISGUISES["ratio"]
    model, levels = lp.Model(drift, diffusion), np.array([1e-4, 0.05, 0.5, 0.9, 1 - 1e-4])
    x1 = cir_law(0.03, dt, theta).ppf(levels)
    np.testing.assert_allclose(model.cdf(forward(x1), forward(0.03), dt, theta), levels, atol=2e-6, rtol=0)
    quantiles = CIR.quantile(levels, 0.03, dt, theta)
    np.testing.assert_allclose(cir_law(0.03, dt, theta).cdf(quantiles), levels, atol=2e-6, rtol=0)


def test_edges_and_mistakes():
    theta = [0.5, 0.05, 0.1]
    assert CIR.cdf([-1, 0, math.inf], 0.05, 1, theta).tolist() == [0, 0, 1]
    assert CIR.quantile([0, 1], 0.05, 1, theta).tolist() == [0, math.inf]
    assert lp.Model.named("bm").cdf(-12, 0, 1, [0, 1]) == pytest.approx(stats.norm.cdf(-12), rel=1e-5)
    with pytest.raises(lp.DataError, match="probability"):
        CIR.quantile(95, 0.05, 1, theta)
    with pytest.raises(lp.ModelError, match="outside the model's range"):
        CIR.mean(0.05, 1, [0.5, 0.05, -0.1])


@pytest.mark.parametrize(("theta", "dt"), SETTINGS)
def test_moments(theta, dt):
    x0, model = np.array([0.01, 0.08]), lp.Model.named("ckls")
    mean, variance = cir_mean_and_variance(x0, dt, theta)
    np.testing.assert_allclose(model.mean(x0, dt, [*theta, 0.5]), mean, rtol=1e-5)
    np.testing.assert_allclose(model.variance(x0, dt, [*theta, 0.5]), variance, rtol=1e-5)
    assert CIR.moment(3, 0.08, dt, theta) == pytest.approx(cir_law(0.08, dt, theta).moment(3), rel=1e-6)


def test_moments_of_wide_and_two_humped_laws():
    assert lp.Model.named("gbm").moment(4, 2.0, 3.0, [0.1, 0.5]) == pytest.approx(16 * math.exp(5.7), rel=1e-6)
    x = np.linspace(-4, 4, 4001)
    stationary = np.exp((2 * x**2 - x**4 / 2) / 0.64)
    expected = (x**2 * stationary).sum() / stationary.sum()
    assert lp.Model.named("double-well").moment(2, 0.0, 20.0, [2.0, 1.0, 0.8]) == pytest.approx(expected, rel=1e-5)


def test_a_moment_that_does_not_exist_is_infinite():
    """1/X is a square-root process whose density at zero goes as y**2.125."""
    model, theta = lp.Model.named("3/2"), [0.5625, 1.0, 1.0]
    inverse = cir_law(1.0, 1.0, [0.5625, 1.5625 / 0.5625, 1.0])
    assert model.moment(2, 1.0, 1.0, theta) == pytest.approx(inverse.expect(lambda y: y**-2), rel=1e-5)
    assert model.moment(4, 1.0, 1.0, theta) == math.inf


def test_mass_absorbed_at_zero_is_counted():
    """Feller's branching diffusion is a martingale, and has died out with probability exp(-2 x0/(s**2 t))."""
    model = lp.Model("0", "s*sqrt(x)")
    assert model.cdf(1e-12, 0.2, 1.0, [1.0]) == pytest.approx(math.exp(-0.4), abs=2e-6)
    assert model.quantile(0.5, 0.2, 1.0, [1.0]) == 0
    assert (model.mean(0.2, 1.0, [1.0]), model.variance(0.2, 1.0, [1.0])) == pytest.approx((0.2, 0.2), rel=1e-5)


def test_moments_far_from_the_median():
    assert CIR.mean(0.1, 5, [0.1, 0.01, 0.5]) == pytest.approx(0.01 + 0.09 * math.exp(-0.5), rel=1e-5)
    assert lp.Model.named("gbm").mean(100, 30, [0.05, 1]) == pytest.approx(100 * math.exp(1.5), rel=1e-6)
    assert lp.Model("-x", "sqrt(1 + x**2)").variance(1, 1, []) == pytest.approx(1 - math.exp(-2), rel=1e-5)
    assert lp.Model("a*(1 - x) - b*x", "sqrt(x*(1 - x))").mean(0.3, 1000, [0.02, 0.02]) == pytest.approx(0.5, rel=1e-5)
    assert lp.Model.named("ckls").cdf([1e-300, 1e300], 0.05, 1, [0.5, 0.05, 0.3, 0.8]).tolist() == [0, 1]


@pytest.mark.parametrize("name", ["cir", "ckls"])
@pytest.mark.parametrize("dt", [1 / 252, 1.0])
def test_both_far_tails_keep_their_digits(name, dt):
    theta, z = [0.5, 0.05, 0.1], np.array([-20, -8, -1, 0.3, 8, 20])
    law = cir_law(0.03, dt, theta)
    x1 = np.where(z < 0, law.ppf(stats.norm.cdf(z)), law.isf(stats.norm.sf(z)))
    compiled, steps = lp.Model.named(name)._compiled, Steps(np.full(6, 0.03), x1, dt)
    sides = log_probabilities(compiled, [*theta, 0.5][: len(compiled.parameters)], steps, remote=1e-4)
    np.testing.assert_allclose(normal_scores(*sides), z, atol=1e-5)


def test_a_nearly_deterministic_step():
    z, sd = np.array([-3, 0.5, 2]), 1e-7 * math.sqrt(-math.expm1(-2) / 2)
    found = lp.Model.named("ou").cdf(math.exp(-1) + z * sd, 1.0, 1.0, [1, 0, 1e-7])
    np.testing.assert_allclose(found, stats.norm.cdf(z), rtol=1e-6)
