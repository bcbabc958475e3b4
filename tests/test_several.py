"""Independent series that share one fit."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import lamperti as lp
from lamperti.data.observations import joined, observe

OU, CIR = lp.Model.named("ou"), lp.Model.named("cir")
THETA = [2.0, 1.0, 0.3]
DAYS = pd.to_datetime(["2020-01-13", "2020-01-14", "2020-01-21"])
A, B = [1.0, 3.0, 2.0], [5.0, 4.0, 6.0]
WIDE = pd.DataFrame({"a": A, "b": B}, index=DAYS)
WEEK = [1 / 365.25, 7 / 365.25]


@pytest.fixture(scope="module")
def dated():
    rng, series = np.random.default_rng(1), {}
    for k, (name, x0, n) in enumerate([("low", 0.5, 150), ("high", 2.0, 60), ("brief", 1.0, 1)]):
        dates = pd.Timestamp(f"200{k}") + pd.to_timedelta(np.cumsum(rng.integers(3, 12, n + 1)), "D")
        series[name] = pd.Series(CIR.simulate(THETA, x0, times=dates, seed=k)[0], dates)
    return series


@pytest.mark.parametrize(
    ("data", "timing", "steps"),
    [
        ([A, B], {"dt": 0.5}, [0.5] * 4),
        (np.array([A, B]), {"dt": [[1, 2], [3, 4]]}, [1, 2, 3, 4]),
        ((np.array(A), pl.Series(B)), {"dt": [1, [2, 3]]}, [1, 1, 2, 3]),
        ({"a": A, "b": B}, {"dt": {"b": 2, "a": 1}}, [1, 1, 2, 2]),
        ([A, B], {"times": [0, 1, 3]}, [1, 2, 1, 2]),
        ([A, B[::-1]], {"times": [[0, 1, 3], [9, 5, 0]]}, [1, 2, 5, 4]),
        (dict(WIDE), {}, WEEK * 2),
        (dict(WIDE.reset_index()), {}, WEEK * 2),
        (pl.DataFrame({"day": DAYS.date.tolist(), "a": A, "b": B}).to_dict(), {}, WEEK * 2),
        ([WIDE[["a"]], WIDE["b"].reset_index()], {}, WEEK * 2),
    ],
)
def test_no_step_leads_from_one_series_to_the_next(data, timing, steps):
    seen = observe(data, **timing)
    assert (seen.steps.x0.tolist(), seen.steps.x1.tolist()) == ([1, 3, 5, 4], [3, 2, 4, 6])
    assert seen.steps.durations.tolist() == pytest.approx(steps)
    assert ([part.values.tolist() for part in seen.parts], seen.n_transitions) == ([A, B], 4)


def test_labels_and_counts():
    seen = observe({"a": pd.Series([1, None, 2], DAYS), "b": WIDE["b"]})
    assert seen.step_index().tolist() == [("a", DAYS[2]), ("b", DAYS[1]), ("b", DAYS[2])]
    assert seen.index()[2] == ("b", DAYS[0]) and [seen.start_of(step) for step in range(3)] == [0, 2, 3]
    assert (seen.label(2), seen.dropped, seen.name) == ("2020-01-13 of series 'b'", 1, "2 series (a, b)")
    for again in joined(seen.parts), pickle.loads(pickle.dumps(seen)):
        assert again.index().equals(seen.index()) and again.dt.tolist() == seen.dt.tolist()
    assert observe([WIDE["a"], WIDE["a"]]).step_index().get_level_values("series").tolist() == [0, 0, 1, 1]


def test_what_simulate_returns_is_read_by_rows():
    for shape in (1, 30), (5, 30), (300, 4), (20, 1):
        paths = OU.simulate([1, 0, 1], 0.5, 0.1, shape[1], shape[0], seed=1)
        assert observe(paths, 0.1).steps.x1.tolist() == paths[:, 1:].ravel().tolist()
    sampled = OU.simulate([1, 0, 1], n=3, paths=20, sampling=lp.sampling.Exponential(0.1), seed=1)
    for seen in observe(sampled), observe(sampled.values, times=sampled.times):
        assert seen.dt.tolist() == np.diff(sampled.times).ravel().tolist()


TIMES, WALKS = np.arange(40.0), np.random.default_rng(1).normal(size=(40, 60)).cumsum(axis=0)


@pytest.mark.parametrize(
    ("data", "timing", "message"),
    [
        (np.column_stack([TIMES, WALKS[:, 0]]), {"dt": 1}, r"times=data\[:, 0\]"),
        (list(zip(TIMES, WALKS[:, 0], strict=True)), {"dt": 1}, r"shape \(40, 2\)"),
        (list(zip(pd.date_range("2020", periods=40), WALKS[:, 0], strict=True)), {}, r"shape \(40, 2\)"),
        (np.column_stack([np.ones(40), TIMES, WALKS[:, 0]]), {"dt": 1}, r"shape \(40, 3\)"),
        (WALKS[:, :5], {"dt": 1}, r"list\(data.T\)"),
        (WALKS, {"dt": 1}, r"list\(data.T\)"),
        (np.array([TIMES, WALKS[:, 0]]), {"dt": 1}, "series 0 only rises"),
        ((WALKS[:, 0], TIMES**2), {"dt": 1}, "series 1 only rises"),
        ([pd.Series(TIMES), pl.Series(WALKS[:, 0])], {"dt": 1}, "series 0 only rises"),
        (["a.csv", "b.csv"], {}, "series 0: a.csv: cannot be read"),
        ([[], []], {"dt": 1}, r"shape \(2, 0\)"),
        ({"time": TIMES, "x": WALKS[:, 0]}, {"dt": 1}, "key 'time'"),
        (WIDE, {}, r"\(a, b\).*dict\(frame\)"),
        (WIDE.stack().swaplevel().sort_index(), {"dt": 1}, "out of order.*stacked"),
        ({}, {"dt": 1}, "no series"),
        ([A, [1.0]], {"dt": 1}, "series 1: At least 2"),
        ({"a": A, "b": [1, np.inf]}, {"dt": 1}, "series 'b': data is infinite at position 1"),
        ({"a": A, "b": [1, 0, 2]}, {"dt": 1}, "0 at position 1 of series 'b'"),
        ([A, B], {"dt": [1, 2]}, "each transition or for each series"),
        ([A, B], {"times": [[0, 1, 2]] * 3}, "3 entries for 2 series"),
        ({"a": A, "b": B}, {"dt": {"a": 1}}, "keys of the series"),
        ([WIDE["a"], B], {"sampling": lp.sampling.Fixed(1)}, "series 1 has no times"),
        ([A, [1, None, 2]], {"sampling": lp.sampling.Exponential(1), "estimator": "ioml"}, "position 0 of series 1"),
    ],
)
def test_doubt_is_reported(data, timing, message):
    with pytest.raises(lp.DataError, match=message):
        CIR.likelihood(data, **timing)


def test_the_likelihood_is_the_sum_of_the_separate_ones(dated):
    together, apart = CIR.likelihood(dated), [CIR.likelihood(series) for series in dated.values()]
    for k, part in enumerate(together.derivatives(THETA)):
        np.testing.assert_allclose(part, sum(one.derivatives(THETA)[k] for one in apart), rtol=1e-9)
    np.testing.assert_allclose(together.per_step(THETA), np.concatenate([one.per_step(THETA) for one in apart]))


@pytest.mark.parametrize("estimator", ["ioml", "pfml"])
def test_so_it_is_for_the_other_estimators(dated, estimator):
    options = {"estimator": estimator, "sampling": lp.sampling.Uniform(0.02)}
    total = sum(OU.likelihood(series, **options)(THETA) for series in dated.values())
    assert OU.likelihood(dated, **options)(THETA) == pytest.approx(total)
    assert OU.likelihood([series.to_numpy() for series in dated.values()], **options)(THETA) == pytest.approx(total)
    assert "years" in OU.likelihood(dated, **options)._data.timing


def test_the_estimate_is_the_pooled_regression():
    paths = OU.simulate([2, 1, 0.5], [0.0, 1.0, 3.0], 0.1, 50, seed=1)
    fit, line = OU.fit(paths, 0.1), stats.linregress(paths[:, :-1].ravel(), paths[:, 1:].ravel())
    expected = [-np.log(line.slope) / 0.1, line.intercept / (1 - line.slope)]
    assert fit.params[["kappa", "mu"]].tolist() == pytest.approx(expected) and fit.n_transitions == 150


@pytest.mark.parametrize("count", [3, 40])
def test_the_correction_is_the_known_bias_of_the_whole_span(count):
    """With a known mean it is 2/T, for paths long enough to forget their starts."""
    paths = [OU.simulate([1, 0, 1], dt=0.02, n=1000 + 500 * (k % 3), seed=k)[0] for k in range(count)]
    fit = OU.fit(paths, 0.02, fixed={"mu": 0})
    assert fit.params["kappa"] - fit.corrected()["kappa"] == pytest.approx(2 / (0.02 * fit.n_transitions), rel=0.15)


def test_the_bootstrap_gives_each_path_its_own_start_and_times():
    """Far starts tell so much of kappa that its error is normal, with the fit's standard error."""
    steps = [0.01, np.linspace(0.01, 0.05, 40)]
    paths = [
        OU.simulate([1, 0, 1], x0, dt, 40, seed=k)[0] for k, (x0, dt) in enumerate(zip([0, 30], steps, strict=True))
    ]
    fit = OU.fit(paths, steps)
    study = fit.bootstrap(200, seed=1)
    assert "80 steps; all converged" in study.summary()
    for errors in study.estimates, study.primary(2000).errors:
        assert errors.std().tolist() == pytest.approx(fit.std_err.tolist(), rel=0.15)
    wald = fit.conf_int(method="wald").loc["kappa"].tolist()
    assert fit.conf_int().loc["kappa"].tolist() == pytest.approx(wald, abs=0.15 * fit.std_err["kappa"])
