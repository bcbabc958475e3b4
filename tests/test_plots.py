"""What the figures show, read back from their lines and held against exact laws."""

import io
import pickle
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy import stats

import lamperti as lp
from lamperti import plot
from lamperti.plot.marks import extremes, trace_sessions
from lamperti.plot.smoothing import regression

CIR, OU, BM = map(lp.Model.named, ("cir", "ou", "bm"))
TRUTH = (2.0, 0.05, 0.2)


@pytest.fixture(autouse=True)
def closed():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def long_fit():
    dt = np.random.default_rng(1).choice([0.001, 0.015], 100_000, p=[0.8, 0.2])
    return CIR.fit(CIR.simulate(TRUTH, 0.05, dt, len(dt), seed=1).ravel(), dt, method="hermite")


@pytest.fixture(scope="module")
def brownian():
    """A regression on a constant, whose every law is known."""
    x = np.cumsum(np.random.default_rng(2).normal(0.1, 1, 401))
    return BM.fit(pd.Series(x, name=r"US$ \bad{ in C$"), 1.0)


def line(axes, label):
    (found,) = [line for line in axes.lines if line.get_label() == label]
    return np.asarray(found.get_xdata()), np.asarray(found.get_ydata())


def band(axes, label):
    """x, and the lower and upper edge."""
    (found,) = [collection for collection in axes.collections if collection.get_label() == label]
    edges = pd.DataFrame(found.get_paths()[0].vertices).groupby(0)[1]
    return edges.min().index.to_numpy(), edges.min().to_numpy(), edges.max().to_numpy()


def scores(axes, truth):
    """The kernel estimates' errors, in their own standard errors."""
    x, y = line(axes, "kernel estimate")
    lower, upper = np.array(axes.collections[-1].get_segments())[:, :, 1].T
    return 1.96 * (y - truth(x)) / np.where(y > truth(x), y - lower, upper - y)


def test_kernel_estimates_find_the_true_functions_from_unequal_steps(long_fit):
    truths = (lambda x: 2 * (0.05 - x), lambda x: 0.2 * np.sqrt(x))
    for axes, truth in zip(plot.coefficients(long_fit).axes, truths, strict=True):
        errors = scores(axes, truth)
        assert len(errors) == 21 and np.abs(errors).max() < 3.5 and 0.5 < errors.std() < 1.6
        x, lower, upper = band(axes, "95% band")
        assert np.all(np.abs(line(axes, "fit")[1] - truth(x)) < upper - lower)


def test_bands_are_the_delta_method(long_fit):
    x, lower, upper = band(plot.coefficients(long_fit, level=0.9).axes[0], "90% band")
    slopes = np.array([long_fit.params["mu"] - x, long_fit.params["kappa"] + 0 * x])
    errors = np.sqrt(np.einsum("ix,ij,jx->x", slopes, long_fit.cov.iloc[:2, :2], slopes))
    np.testing.assert_allclose(upper - lower, 2 * stats.norm.ppf(0.95) * errors)


def test_long_steps_get_the_curve_that_kernel_estimates_tend_to():
    fit = OU.fit(OU.simulate([2, 0, 1], 0, 0.5, 5000, seed=1).ravel(), 0.5, fixed={"kappa": 2, "mu": 0, "sigma": 1})
    truths = (lambda x: x * np.expm1(-1) / 0.5, lambda x: np.sqrt(-np.expm1(-2) / 4 / 0.5))
    for axes, truth in zip(plot.coefficients(fit).axes, truths, strict=True):
        x, y = line(axes, "fit, over a step")
        np.testing.assert_allclose(y, truth(x), atol=1e-5)
        assert 0.5 < np.sqrt(np.mean(scores(axes, truth) ** 2)) < 1.6


def test_the_bars_of_kernel_estimates_cover():
    rng, covered = np.random.default_rng(0), []
    for x, noise in rng.normal(size=(100, 2, 3000)):
        mean, variance = regression(x, x + noise), regression(x, noise**2)
        for (_, lower, upper), truth in ((mean.marks(1.96), mean.x), (variance.positive_marks(1.96), 1)):
            covered.append(np.mean((lower < truth) & (truth < upper)))
    np.testing.assert_allclose([np.mean(covered[::2]), np.mean(covered[1::2])], 0.95, atol=0.025)


def test_the_stationary_law_and_the_histogram_are_gamma(long_fit):
    (axes,), (kappa, mu, sigma) = plot.stationary(long_fit).axes, long_fit.params
    law, (x, y) = stats.gamma(2 * kappa * mu / sigma**2, scale=sigma**2 / 2 / kappa), line(axes, "fit")
    np.testing.assert_allclose(y, law.pdf(x), rtol=1e-6)
    heights, edges, _ = axes.patches[0].get_data()
    assert np.abs(np.cumsum(heights * np.diff(edges)) - law.cdf(edges[1:])).max() < 0.02


def test_no_stationary_law_is_said_so(brownian):
    (axes,) = plot.stationary(brownian).axes
    assert not axes.lines and "no stationary law" in axes.texts[0].get_text()


def test_residuals_of_two_series_with_known_autocorrelations():
    noise = np.random.default_rng(3).normal(size=(2, 10_002))
    moves = (noise[:, 2:] + noise[:, :-2]) / np.sqrt(2)  # correlated by 1/2 at lag 2, and their squares by 1/4
    _, shape, quantiles, plain, squared = plot.residuals(BM.fit(list(moves.cumsum(axis=1)), 1.0), lags=3).axes
    np.testing.assert_allclose(plain.lines[0].get_ydata(), [0, 0.5, 0], atol=0.03)
    np.testing.assert_allclose(squared.lines[0].get_ydata(), [0, 0.25, 0], atol=0.03)
    heights, edges, _ = shape.patches[0].get_data()
    np.testing.assert_allclose(heights, np.diff(stats.norm.cdf(edges)) / np.diff(edges), atol=0.03)
    x, y = quantiles.lines[1].get_data()
    assert np.abs(y - x)[np.abs(x) < 2.5].max() < 0.1
    assert band(quantiles, "95% if normal")[2][-1] == pytest.approx(stats.norm.ppf(0.975 ** (1 / 19_998)))


def test_the_fan_is_brownian_and_starts_at_the_last_value(brownian):
    (axes,), (mu, sigma), values = plot.forecast(brownian, 5, history=8).axes, brownian.params, brownian.data.values
    np.testing.assert_array_equal(axes.lines[0].get_data(), [np.arange(-7, 1), values[-8:]])
    t, lower, upper = band(axes, "80%")
    exact = values[-1] + mu * t + sigma * np.sqrt(t) * stats.norm.ppf([[0.1], [0.9]])
    np.testing.assert_allclose([lower, upper], exact, rtol=1e-6)
    assert t.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "dates", [pd.period_range("2000", periods=60, freq="M"), pd.date_range("2000", periods=60, tz="Asia/Tokyo")]
)
def test_a_given_forecast_follows_dated_data(brownian, dates):
    fit = BM.fit(pd.Series(brownian.data.values[:60], dates))
    table = fit.forecast(3)
    (axes,) = plot.forecast(fit, table).axes
    times, medians = line(axes, "median")
    np.testing.assert_array_equal(medians, table["50%"])
    assert np.diff(times).min() * 0.9 < times[0] - axes.lines[0].get_xdata()[-1] < np.diff(times).max() * 1.1


def test_a_profile_is_the_normal_regressions(brownian):
    (axes,), (mu, sigma) = plot.profiles(brownian, "mu").axes, brownian.params
    x, y = line(axes, "profile")
    np.testing.assert_allclose(y, -200 * np.log1p(((x - mu) / sigma) ** 2), atol=2e-3)


def test_the_law_of_a_unit_root_t_ratio_is_dickey_and_fullers():
    walk = np.cumsum(np.append(0, np.random.default_rng(4).normal(size=400)))
    fit = OU.fit(walk, 1.0, fixed={"mu": 0})
    at_the_root = lp.Fit(
        **{name: getattr(fit, name) for name in fit.__dataclass_fields__} | {"_theta": np.r_[0, 0, 1.0]}
    )
    x, y = line(plot.finite_sample(at_the_root, "kappa").axes[0], "primary asymptotics")
    assert np.trapezoid(y[x > 1.95], x[x > 1.95]) == pytest.approx(0.05, abs=0.01)  # their 5% value; kappa is 1 - rho


def test_a_study_of_a_mean_is_normal():
    (axes,) = plot.finite_sample(BM.study([0, 2], 0, 1.0, 100, 1000, 1), "mu", statistic="error").axes
    for label in ("simulated fits", "primary asymptotics", "normal"):
        x, y = line(axes, label)
        np.testing.assert_allclose(y, stats.norm.pdf(x, 0, 0.2), atol=0.25)


def test_rolling_means():
    x = np.cumsum(np.random.default_rng(5).normal(size=200))
    ends, means = line(plot.rolling(BM.rolling(x, 51, 10, dt=1.0)).axes[0], "estimate")
    np.testing.assert_allclose(means, (x[ends.astype(int)] - x[ends.astype(int) - 50]) / 50, atol=1e-6)


def test_sampling_costs_are_those_of_an_autoregression():
    dt = np.array([0.1, 0.3])
    errors, _, costs = plot.sampling_costs(OU, [2, 0, 1], lp.sampling.Fixed(1), dt, estimate="mu", span=4).axes
    variances = dt / 4 / np.tanh(dt) / 4  # dt (1 + rho)/(1 - rho) sigma**2/(2 kappa), over T
    np.testing.assert_allclose(line(errors, "FIML")[1] ** 2, variances, rtol=1e-5)
    np.testing.assert_allclose(line(costs, "discreteness")[1], variances - 1 / 16, rtol=1e-3)


def test_intervals_that_shorten_after_large_changes():
    rng = np.random.default_rng(6)
    changes = rng.uniform(-1, 1, 30_000)
    gaps = rng.exponential(10 - 5 * np.append(0, changes[:-1]))
    gaps[15_000] = 60_000  # a night
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.append(0, gaps.cumsum()), "s")
    shape, given_change, _, given_interval = plot.intervals(pd.Series(np.append(0, changes.cumsum()), dates)).axes
    assert "without 1 break" in shape.get_title() and "seconds" in shape.get_xlabel()
    assert np.abs(scores(given_change, lambda x: 10 - 5 * x)).max() < 3.5
    assert np.abs(scores(given_interval, lambda x: 10)).max() < 3.5


def test_values_on_a_grid_show_no_comb():
    times = np.cumsum(np.tile(np.arange(1.0, 101), 100))
    heights = plot.intervals(np.sin(times), times=times).axes[0].patches[0].get_data().values
    np.testing.assert_allclose(heights[1:-1], 0.01, rtol=1e-3)


def test_the_quantiles_of_paths():
    t = np.arange(1.0, 6)
    paths = np.random.default_rng(7).normal(size=(20_000, 5)).cumsum(axis=1)
    np.testing.assert_allclose(band(plot.paths(paths, t).axes[0], "95%")[2], 1.96 * np.sqrt(t), rtol=0.03)


def test_thinning_keeps_every_spike():
    y = np.zeros(1_000_003)
    y[(spikes := [5, 400_001, 1_000_001])] = 1, -1, 1
    assert {0, *spikes, 1_000_002} <= set(kept := extremes(y).tolist()) and len(kept) <= 2002


def test_a_page_is_small_takes_text_as_text_and_changes_no_setting(long_fit, brownian):
    before = dict(mpl.rcParams)
    assert sum(len(line.get_xdata()) for axes in plot.overview(long_fit).axes for line in axes.lines) < 7000
    with mpl.rc_context({"svg.fonttype": "none"}):
        plot.stationary(brownian).savefig(svg := io.StringIO(), format="svg")
    assert r"US$ \bad{ in C$" in svg.getvalue() and dict(mpl.rcParams) == before


def test_given_axes_are_used(brownian):
    figure = Figure()
    assert plot.coefficients(brownian, ax=figure.subfigures(2)[0].subplots(2)) is figure
    assert not pyplot.get_fignums() and all(axes.lines for axes in figure.axes)


def test_a_notebook_takes_a_figure_from_pyplot_as_it_shows_it(brownian, monkeypatch):
    figure = pickle.loads(pickle.dumps(plot.stationary(brownian)))
    pyplot.close(1)
    figure._repr_mimebundle_()
    assert pyplot.get_fignums()
    monkeypatch.setattr(pyplot, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: plot.coefficients(fit, ax=Figure().subplots()), "2 matplotlib Axes"),
        (lambda fit: plot.coefficients(fit, level=95), "level"),
        (lambda fit: plot.overview(fit.model), "needs a Fit"),
        (lambda fit: plot.rolling(fit), "needs a Rolling"),
        (lambda fit: plot.profiles(fit, "nu"), "nu"),
        (lambda fit: plot.finite_sample(fit, statistic="z"), "statistic"),
        (lambda fit: plot.intervals(fit), "do not vary"),
        (lambda fit: plot.paths(np.zeros((3, 4)), [0, 1, 2]), "a column for each"),
    ],
)
def test_mistakes_are_named(brownian, call, words):
    with pytest.raises((lp.ModelError, lp.DataError), match=words):
        call(brownian)
    assert not pyplot.get_fignums()


def test_without_matplotlib_the_remedy_is_named():
    program = "import sys; sys.modules['matplotlib'] = None; import lamperti as lp; lp.plot.paths([1, 2])"
    assert "lamperti[plot]" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr


def test_nights_are_cut_out_of_the_time_axis():
    minutes = pd.date_range("2020-01-06", "2020-01-08", freq="min")
    index, axes = minutes[(minutes.hour >= 10) & (minutes.hour < 16)], Figure().subplots()
    trace_sessions(axes, index, np.arange(720.0))
    assert axes.lines[0].get_xdata()[-1] == pytest.approx(2 * 359 / 60)
    labels = {text.get_text(): text.get_position()[0] for text in axes.get_xticklabels()}
    assert labels["10:00\n2020-01-07"] == pytest.approx(359 / 60)
