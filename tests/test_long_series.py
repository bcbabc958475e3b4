"""A long series is summed at weighted points. That must change nothing but the time."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import stats
from truths import DISGUISES, cir_path

import lamperti as lp
from lamperti.runtime.sums import total
from lamperti.runtime.sums.condensed.sum import Condensed

N, DAY = 60_001, 1 / 252
WEEK = np.resize([DAY, DAY, DAY, DAY, 3 * DAY], N)


def served(likelihood, theta, order=0):
    """The share of the steps that weighted points stand for."""
    part, count = likelihood._series._sum, 0
    while isinstance(part, Condensed):
        _, kept, others = part._split(theta, order)
        part, count = others, count + part._grid.counts[kept].sum()
    return count / likelihood.n_transitions


@pytest.fixture(scope="module")
def path():
    return cir_path([0.5, 0.05, 0.1], 0.05, DAY, N, seed=1)


@pytest.mark.parametrize(
    ("theta", "dt"),
    [([0.5, 0.05, 0.1], DAY), ([0.5, 0.05, 0.1], WEEK), ([0.5, 0.05, 0.1], 1 / 12), ([0.3, 0.02, 0.14], DAY)],
    ids=["days", "weekends", "months", "boundary"],
)
@pytest.mark.parametrize(("method", "error"), [("exact", 1e-6), ("auto", 1e-3)])
def test_against_the_noncentral_chi_square(theta, dt, method, error):
    kappa, mu, sigma = theta
    x, c = cir_path(theta, 0.05, dt, N, seed=2), -4 * kappa / (sigma**2 * np.expm1(-kappa * dt))
    truth = stats.ncx2.logpdf(x[1:], 4 * kappa * mu / sigma**2, c * x[:-1] * np.exp(-kappa * dt), scale=1 / c)
    likelihood = lp.Model.named("cir").likelihood(x, dt, method=method)
    assert likelihood(theta) == pytest.approx(math.fsum(truth), abs=error, rel=0)
    assert served(likelihood, theta) > 0.5


@pytest.mark.parametrize("seed", range(6))
def test_any_parameters_and_wild_steps(path, seed):
    rng, x = np.random.default_rng(seed), path.copy()
    x[rng.integers(N, size=20)] *= rng.lognormal(size=20)
    dt = np.where(rng.random(N) < 0.02, rng.exponential(DAY, N), WEEK) if seed % 2 else DAY
    theta = (np.array([0.5, 0.05, 0.1, 0.5]) * rng.lognormal(size=4) ** (seed / 3)).tolist()
    likelihood = lp.Model.named("ckls").likelihood(x, dt, method="hermite")
    for order, found in enumerate(likelihood.derivatives(theta)):
        terms = likelihood.per_step(theta, order)
        assert np.all(np.abs(terms.sum(axis=0) - found) <= (1e-7 if order else 1e-10) * np.abs(terms).sum(axis=0))


def test_what_lies_between_the_points_is_not_missed():
    model = lp.Model("a*exp(-((x - m)/w)**2) + b*sin(900*x)", "s")
    x = np.linspace(0, 1, N) + 1e-5 * np.random.default_rng(1).standard_normal(N)
    likelihood = model.likelihood(x, 1e-6, method="euler")
    smooth, bump = [1, 0.5, 0.3, 0, 0.01], [50, 0.5, 3e-4, 0, 0.01]
    assert served(likelihood, smooth) == 1
    assert likelihood(bump) == pytest.approx(likelihood.per_step(bump).sum(), abs=1e-6, rel=0)
    # With b = 0 the value is smooth, but not its slope in b.
    np.testing.assert_allclose(likelihood.score(smooth), likelihood.per_step(smooth, 1).sum(axis=0), rtol=1e-7)


def test_out_of_range_anywhere_is_minus_infinity(path):
    likelihood = lp.Model("k*(m - x)", "s*sqrt(x + c)", bounds={"k": (0, None)}).likelihood(path, DAY, method="euler")
    lowest = path[:-1].min()
    for theta in ([-1, 0.05, 0.1, 0], [1, 0.05, -0.1, 0], [1, math.nan, 0.1, 0], [1, 0.05, 0.1, -1.001 * lowest]):
        assert likelihood(theta) == -math.inf and not likelihood.hessian(theta).any()
    assert likelihood([1, 0.05, 0.1, -0.999 * lowest]) > -math.inf


def test_a_fit_needs_under_four_times_the_memory_of_its_data(path):
    model, x = lp.Model.named("ckls"), np.concatenate([path, path[::-1]] * 8)
    model.fit(x, DAY)  # which compiles
    tracemalloc.start()
    try:
        fit = model.fit(x, DAY)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fit.converged and peak < 4 * x.nbytes


@pytest.mark.parametrize("method", ["hermite", "euler"])
def test_the_longest_series_keep_only_their_data(path, method, monkeypatch):
    model, dt, theta = lp.Model.named("ckls"), np.random.default_rng(1).exponential(DAY, N), [0.5, 0.05, 0.3, 0.8]
    monkeypatch.setattr(total, "_PLAIN", N)
    truth = math.fsum(model.logpdf(path[1:], path[:-1], dt, theta, method))
    assert model.likelihood(path, dt, method=method)(theta) == pytest.approx(truth, rel=1e-11)


def test_ioml_under_exponential_intervals():
    """For Brownian motion that density is an asymmetric Laplace law, which has a cusp."""
    mu, sigma, mean, rng = 0.3, 0.8, 1e-3, np.random.default_rng(1)
    intervals = rng.exponential(mean, N)
    moves = mu * intervals + sigma * intervals**0.5 * rng.standard_normal(N)
    root = math.sqrt(mu**2 + 2 * sigma**2 / mean)
    truth = (mu * moves - root * np.abs(moves)) / sigma**2 - math.log(mean * root)
    law = lp.sampling.Exponential(mean)
    likelihood = lp.Model.named("bm").likelihood(np.append(0, moves.cumsum()), estimator="ioml", sampling=law)
    assert likelihood([mu, sigma]) == pytest.approx(math.fsum(truth), abs=1e-6, rel=0)
    assert served(likelihood, [mu, sigma]) > 0.9


def test_the_higher_order_serves_a_long_series_with_long_steps():
    """Against the closed form, which the disguise hides."""
    drift, diffusion, transform, jacobian = DISGUISES["log"]
    theta, dt = [0.5, 0.05, 0.1], np.random.default_rng(1).uniform(0.01, 0.04, N)
    r = cir_path(theta, 0.05, dt, N, seed=3)
    hidden, exact = lp.Model(drift, diffusion).likelihood(transform(r), dt), lp.Model.named("cir").likelihood(r, dt)
    assert hidden.n_rerouted(theta) > 5000
    value, score, hessian = exact.derivatives(theta)
    assert hidden(theta) + jacobian(r[1:]).sum() == pytest.approx(value, abs=1e-3, rel=0)
    sizes = np.sqrt(-hessian.diagonal())
    np.testing.assert_allclose(hidden.score(theta) / sizes, score / sizes, atol=1e-4)
    np.testing.assert_allclose(*(h / np.outer(sizes, sizes) for h in (hidden.hessian(theta), hessian)), atol=1e-5)
