"""Sums over a series, the range of the parameters, threads and processors."""

import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from truths import cir_path

import lamperti as lp

THETA = [0.5, 0.05, 0.3, 0.8]


@pytest.fixture(scope="module")
def path():
    return cir_path([0.5, 0.05, 0.1], 0.05, 1 / 252, 140_000, seed=1)


@pytest.mark.parametrize("method", ["hermite", "euler"])
@pytest.mark.parametrize("n", [1, 7, 8, 9, 1000, 139_999])
@pytest.mark.parametrize("equal", [True, False])
def test_sums_equal_their_terms(path, method, n, equal):
    dt = 1 / 252 if equal else np.random.default_rng(n).exponential(1 / 252, n) + 1e-5
    model, x = lp.Model.named("ckls"), path[: n + 1]
    likelihood = model.likelihood(x, dt, method=method)
    assert likelihood(THETA) == pytest.approx(math.fsum(model.logpdf(x[1:], x[:-1], dt, THETA, method)), rel=1e-11)
    stated = 1e-7 if n > 1000 else 1e-9  # the quadrature's tolerance for derivatives
    for derivative, total in ((1, likelihood.score(THETA)), (2, likelihood.hessian(THETA))):
        terms = likelihood.per_step(THETA, derivative)
        assert terms.shape == (n, *total.shape)
        assert np.all(np.abs(terms.sum(axis=0) - total) <= stated * np.abs(terms).sum(axis=0))


def test_nodes_follow_the_parameters(path):
    """A feature far narrower than the data's range, wherever the parameters put it."""
    model, x = lp.Model("a*tanh((m - x)/w)", "s"), path[:20_000]
    likelihood = model.likelihood(x, 1 / 252, method="hermite")
    for theta in ([0.02, 0.05, 1.0, 0.02], [0.02, 0.05, 1e-3, 0.02], [0.02, 0.11, 1e-3, 0.02]):
        assert likelihood(theta) == pytest.approx(likelihood.per_step(theta).sum(), abs=1e-6, rel=0)


@pytest.mark.parametrize("method", ["hermite", "euler"])
@pytest.mark.parametrize(
    "theta",
    [
        [1, 0.05, -0.1, 0],
        [1, 0.05, 0, 0],
        [1, 0.05, 0.1, -1],
        [-1, 0.05, 0.1, 0],
        [1, math.nan, 1, 0],
        [math.inf, 1, 1, 1],
    ],
)
def test_outside_the_range_is_minus_infinity(path, method, theta):
    model = lp.Model("k*(m - x)", "s*sqrt(x + c)", bounds={"k": (0, None)})
    likelihood = model.likelihood(path[:100], 1 / 252, method=method)
    assert likelihood(theta) == model.logpdf(0.05, 0.04, 0.1, theta, method) == -math.inf
    assert not likelihood.score(theta).any() and not likelihood.hessian(theta).any()


def test_a_series_that_is_negative_only_beyond_the_data_is_defined():
    x, theta = cir_path([0.8, 0.06, 0.1], 0.05, 1 / 12, 150, seed=2), [1.2, 0.053, 0.0975]
    likelihood = lp.Model.named("cir").likelihood(x, 1 / 12, method="hermite-polynomial")
    assert -math.inf < likelihood(theta) == pytest.approx(likelihood.per_step(theta).sum(), abs=1e-8)


def test_a_diffusion_that_vanishes_within_a_step_is_out_of_range():
    model = lp.Model("0", "a + cos(x)")
    assert model.logpdf(6.0, 0.0, 1.0, [0.5], "hermite") == -math.inf < model.logpdf(6.0, 0.0, 1.0, [1.5], "hermite")


@pytest.mark.parametrize("method", ["hermite", "euler"])
def test_logpdf_broadcasts(method):
    model, x1, dt = lp.Model.named("ckls"), np.array([[0.04], [0.05], [-1.0]]), [0.1, 0.2]
    table = model.logpdf(x1, 0.045, dt, THETA, method)
    assert table.shape == (3, 2) and np.all(table[2] == -math.inf)
    for params in (tuple(THETA), np.array(THETA), pd.Series(THETA, model.parameters)[::-1], pd.Series(THETA)):
        single = model.logpdf(0.05, 0.045, 0.2, params, method)
        assert type(single) is float and single == pytest.approx(table[1, 1], abs=1e-11)
    np.testing.assert_array_equal(model.logpdf(*np.broadcast_arrays(x1, 0.045, dt), THETA, method), table)
    assert model.logpdf([], [], 1, THETA, method).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((1, -1, 1, THETA), lp.DataError, "x0 must be inside the domain"),
        ((1, 1, [1, 0], THETA), lp.DataError, "dt must be positive"),
        ((math.nan, 1, 1, THETA), lp.DataError, "x1 must be a number"),
        (([1, 2], [1, 2, 3], 1, THETA), lp.DataError, "do not broadcast"),
        ((1, 1, 1, THETA[:3]), lp.ModelError, "must hold 4 numbers"),
        ((1, 1, 1, {"kappa": 1}), lp.ModelError, "no value for mu, sigma, gamma"),
        ((1, 1, 1, {"kapa": 1}), lp.ModelError, "names 'kapa'"),
        ((1, 1, 1, THETA, "eulr"), lp.ModelError, "no method 'eulr'"),
        ((1, 1, 1, THETA, "hermite", 1.5), lp.ModelError, "order of hermite must be a whole number"),
    ],
)
def test_mistakes_are_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        lp.Model.named("ckls").logpdf(*arguments)


@pytest.mark.parametrize("dt", [1 / 252, np.linspace(0.9, 1.1, 140_000) / 252], ids=["equal", "unequal"])
def test_sums_do_not_depend_on_threads(path, dt, monkeypatch):
    results = set()
    for threads in "1235":
        monkeypatch.setenv("LAMPERTI_THREADS", threads)
        likelihood = lp.Model.named("ckls").likelihood(path, dt)
        results.add((likelihood(THETA), likelihood.hessian(THETA).tobytes(), likelihood.per_step(THETA).tobytes()))
    assert len(results) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_and_processes_may_share_a_likelihood(path):
    likelihood = lp.Model.named("ckls").likelihood(path, 1 / 252)
    points = [[0.5, 0.05, 0.3, gamma] for gamma in np.linspace(0.5, 1, 12)]
    expected = [likelihood(point) for point in points]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(likelihood, points)) == expected
    assert pickle.loads(pickle.dumps(likelihood))(points[0]) == expected[0]
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map_async(likelihood, points).get(60) == expected


def test_a_generic_processor_agrees_with_this_one(python):
    program = """
import lamperti as lp
model = lp.Model("a*sin(x) - tanh(x)", "s*(1 + x**2)**g")
x, theta = [0.1, 0.5, -0.3, 2.0], [1, 0.7, 0.3]
print(model.likelihood(x, 0.1)(theta), *model.likelihood(x, 0.1, method="hermite").hessian(theta).ravel())"""
    here, generic = (np.array(python(program, LAMPERTI_CPU=name).split(), dtype=float) for name in ("", "generic"))
    np.testing.assert_allclose(generic, here, rtol=1e-8)
