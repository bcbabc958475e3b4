"""Simulated paths, against exact laws."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lamperti as lp
from lamperti import sampling
from lamperti.cli import main

CEV, PAPER = lp.Model.named("cev"), [0.09, 0.08, 0.8, 1.5]
OU, CIR = lp.Model.named("ou"), lp.Model.named("cir")


def cir_cdf(x1, x0, dt, kappa, mu, sigma):
    scale = sigma**2 * -np.expm1(-kappa * dt) / (4 * kappa)
    return stats.ncx2.cdf(x1 / scale, 4 * kappa * mu / sigma**2, x0 * np.exp(-kappa * dt) / scale)


def ou_shocks(x, dt, kappa, mu, sigma):
    surprise = x[:, 1:] - mu - (x[:, :-1] - mu) * np.exp(-kappa * dt)
    return surprise / (sigma * np.sqrt(-np.expm1(-2 * kappa * dt) / (2 * kappa)))


def test_the_normals_are_normal_and_independent():
    z = np.diff(lp.Model.named("bm").simulate([0, 1], x0=0, dt=1, n=1000, paths=2000, seed=1))
    assert stats.kstest(z[:, :200].ravel(), "norm").pvalue > 1e-3
    assert abs((np.abs(z) > 4).sum() - 2 * stats.norm.sf(4) * z.size) < 45
    for power in (z, (z**2 - 1) / 2**0.5):
        for product in (power[:, 1:] * power[:, :-1], power[:, 2:] * power[:, :-2], power[1:] * power[:-1], power):
            assert abs(product.mean()) < 4 / z.size**0.5


@pytest.mark.parametrize(
    ("model", "theta", "dt", "size"),
    [
        (CIR, [0.5, 0.05, 0.1], 1 / 12, 200),
        (CIR, [0.1, 0.1, 0.5], 1 / 12, 200),  # far from Feller's condition
        (CEV, [0.5, 0.05, 0.1, 0.5], 1 / 252, 200),
        (CEV, [1.2, 0.05, 0.15, 0.5], 1.0, 100),
        (CEV, [0.5, 0.05, 0.3, 0.5], 0.5, 80),  # reaches zero
    ],
)
def test_every_step_follows_the_square_root_law(model, theta, dt, size):
    x = model.simulate(theta, x0=0.05, dt=dt, n=size, paths=size, seed=2)
    assert x.shape == (size, size + 1) and (x[:, 0] == 0.05).all() and x.min() > 0
    assert stats.kstest(cir_cdf(x[:, 1:], x[:, :-1], dt, *theta[:3]).ravel(), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("model", "theta", "x0", "dt"),
    [
        (CEV, PAPER, 0.08, 10),
        (CEV, [0.5, 0.05, 0.1, 0.25], 0.02, 1),  # reflects
        (CIR, [0.5, -0.01, 0.3], 0.05, 1),  # absorbs
        (("-a/x - x**2", "s"), [1, 1], 1, 0.5),  # absorbs, with a drift that has no bound
        ("three-halves", [2, 0.5, 1], 0.4, 1),
        ("gompertz", [1, 2, 0.5], 0.4, 1),
        ("jacobi", [1, 0.4, 1], 0.5, 1),
        (("-x**3", "s"), [1], 0, 5),  # starts where all is flat
        (("k*(m - x)", "s*sqrt(x - c)"), [1, 2.2, 0.8, 2], 2.2, 1),  # an end that moves
    ],
)
def test_one_long_step_follows_the_numerical_law(model, theta, x0, dt):
    model = lp.Model.named(model) if isinstance(model, str) else lp.Model(*model) if isinstance(model, tuple) else model
    x = model.simulate(theta, x0=x0, dt=dt, n=1, paths=20_000, seed=3)[:, 1]
    points = np.quantile(x[x != 0], np.linspace(0.02, 0.98, 13))
    assert np.abs(model.cdf(points, x0, dt, theta) - (x[:, None] <= points).mean(axis=0)).max() < 1.7 / len(x) ** 0.5


def test_a_strong_drift_is_followed_to_a_fraction_of_the_noise():
    exact, ours = (
        OU.simulate([3, 0, 1e-3], x0=5, dt=0.5, n=1, paths=4000, seed=1, method=method)[:, 1]
        for method in ("exact", "adaptive")
    )
    assert stats.ks_2samp(exact, ours).pvalue > 1e-3


@pytest.mark.parametrize(("method", "order"), [("euler", 0.5), ("milstein", 1.0)])
def test_the_classical_schemes_have_their_strong_orders(method, order):
    gbm, errors = lp.Model.named("gbm"), []
    for n in (16, 256):  # with one sub-step, each method meets the same normals
        exact, rough = (gbm.simulate([0.1, 0.4], 1, 1 / n, n, 2000, 1, method=m)[:, -1] for m in ("exact", method))
        errors.append(np.abs(exact - rough).mean())
    assert np.log(errors[0] / errors[1]) / np.log(16) == pytest.approx(order, abs=0.06)
    fine = gbm.simulate([0.1, 0.4], 1, 1 / 16, 16, 2000, 1, method=method, substeps=16)
    assert fine[:, -1] == pytest.approx(rough, rel=1e-10)


def test_a_path_depends_on_the_seed_and_its_number_alone(monkeypatch):
    def run(threads, paths, seed=4):
        monkeypatch.setenv("LAMPERTI_THREADS", str(threads))
        return CEV.simulate(PAPER, dt=0.1, n=1000, paths=paths, seed=seed)

    assert np.array_equal(run(1, 100), run(3, 100)) and np.array_equal(run(1, 100)[:3], run(1, 3))
    assert not np.isin(run(1, 3, seed=5), run(1, 100)).any()


def test_unequal_steps_that_differ_between_paths():
    dt = np.random.default_rng(0).exponential(size=(50, 300))
    x = OU.simulate([2, 1, 0.3], x0=np.linspace(0, 2, 50), dt=dt, seed=1)
    assert stats.kstest(ou_shocks(x, dt, 2, 1, 0.3).ravel(), "norm").pvalue > 1e-3
    times = np.cumsum(np.hstack([np.ones((50, 1)), dt]), axis=1)
    assert OU.simulate([2, 1, 0.3], x0=x[:, 0], times=times, seed=1) == pytest.approx(x, abs=1e-8)
    days = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-12"])
    by_dates = OU.simulate([2, 1, 0.3], x0=1, times=days, seed=1)
    assert by_dates == pytest.approx(OU.simulate([2, 1, 0.3], x0=1, dt=np.array([1, 10]) / 365.25, seed=1))


def test_a_stationary_start_stays_stationary():
    x = CIR.simulate([0.5, 0.05, 0.1], dt=1.0, n=2, paths=20_000, seed=1)
    for column in x.T:
        assert stats.kstest(column, stats.gamma(5, scale=0.01).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "law", [sampling.Exponential(0.5), sampling.StateDependent(sampling.Exponential(1), "0.5*exp(1 - x)")]
)
def test_sampling_at_random_times(law):
    x, times = OU.simulate([2, 1, 1], x0=1, sampling=law, n=200, paths=100, seed=1)
    dt = np.diff(times)
    assert stats.kstest((dt / law.mean_at(x[:, :-1])).ravel(), "expon").pvalue > 1e-3
    assert stats.kstest(ou_shocks(x, dt, 2, 1, 1).ravel(), "norm").pvalue > 1e-3


def test_an_ornstein_uhlenbeck_bridge_is_gaussian():
    times, kappa = np.array([0, 0.1, 1, 1.5, 4, 4.01]), 1.5
    x = OU.simulate([kappa, 0, 1], x0=6, x1=5, times=times, paths=3000, seed=1)
    covariance = (np.exp(-kappa * np.abs(times - times[:, None])) - np.exp(-kappa * (times + times[:, None]))) / 3
    free, gain = 6 * np.exp(-kappa * times), covariance[-1] / covariance[-1, -1]
    root = np.linalg.cholesky((covariance - np.outer(gain, covariance[-1]))[1:-1, 1:-1])
    shocks = np.linalg.solve(root, (x - free - gain * (5 - free[-1]))[:, 1:-1].T)
    assert (x[:, [0, -1]] == [6, 5]).all() and all(stats.kstest(row, "norm").pvalue > 1e-3 for row in shocks)


def test_bridges_to_drawn_ends_are_free_paths():
    theta = [0.5, 0.05, 0.3]  # reaches zero
    last = CIR.simulate(theta, x0=0.05, dt=2, n=1, paths=800, seed=1)[:, 1]
    x = CIR.simulate(theta, x0=0.05, x1=last, dt=0.4, n=5, paths=800, seed=2)
    assert stats.kstest(cir_cdf(x[:, 1:], x[:, :-1], 0.4, *theta).ravel(), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("timing", [["--dt", "1/12"], ["--sampling", "exponential:1/12"]])
def test_the_command_writes_what_fit_reads(timing, tmp_path, capsys):
    path = str(tmp_path / "paths.csv")
    command = ["simulate", "cir", "--params", "kappa=1,mu=0.05,sigma=0.1", "-n", "500", "--seed", "1", *timing]
    assert main([*command, "-o", path]) == main(["fit", path, "--model", "cir", "--time-column", "t", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["params"]["sigma"] == pytest.approx(0.1, rel=0.1)
    assert main([*command, "--paths", "3"]) == 0
    several, one = (pd.read_csv(source) for source in (io.StringIO(capsys.readouterr().out), path))
    assert several["x1"].equals(one["x"]) and list(several)[-1] == "x3"


def test_no_path_fails_in_silence():
    for model, theta, method, cause in (
        (CIR, [0.1, 0.1, 0.5], "euler", "raise substeps"),
        (lp.Model("x**3", "s"), [0.5], "auto", "infinity"),
    ):
        options = {"x0": 0.1, "dt": 0.2, "n": 20, "paths": 32, "seed": 1, "method": method}
        with pytest.raises(lp.ModelError, match=cause):
            model.simulate(theta, **options)
        lost = np.isnan(model.simulate(theta, failed="nan", **options))
        assert 0 < lost[:, -1].sum() < 32 and (np.diff(lost.astype(int)) >= 0).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x0": -1}, "inside the domain"),
        ({"x0": "first"}, "must be a number"),
        ({"x0": [0.1, 0.2], "paths": 3}, "3 by paths but 2 by x0"),
        ({"dt": 0}, "positive"),
        ({"dt": None}, "in one way"),
        ({"dt": None, "n": None, "times": [2, 1, 0]}, "must rise"),
        ({"dt": [1, 2]}, "leave n out"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**6, "paths": 10**6}, "over the limit"),
        ({"x1": [0.1, 0.2]}, "2 values for 1 paths"),
        ({"x1": 0.1, "x0": None}, "a bridge needs"),
        ({"seed": -1}, "seed must be"),
        ({"method": "exact"}, "no exact transitions"),
        ({"method": "heun"}, "no method"),
        ({"params": [1, 1, -1, 1]}, "outside the model's range"),
        ({"params": [-1, -1, 1, 0.5], "x0": "stationary"}, "give the first value as x0"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises((lp.ModelError, lp.DataError), match=message):
        CEV.simulate(**{"params": PAPER, "x0": 0.1, "dt": 1, "n": 3} | change)
