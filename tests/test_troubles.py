"""Kinds of input on which estimators of diffusions often go wrong, each with its right outcome."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lamperti as lp
from lamperti.catalogue import entries

OU, CIR, CKLS = map(lp.Model.named, ("ou", "cir", "ckls"))
THETA = [0.5, 0.06, 0.1]


def exact(x, dt, theta=THETA):
    """CIR's log-likelihood, from the noncentral chi-squared law."""
    (kappa, mu, sigma), x = theta, np.asarray(x)
    decay = np.exp(-kappa * np.asarray(dt))
    scale = sigma**2 * (1 - decay) / (4 * kappa)
    return stats.ncx2.logpdf(x[1:], 4 * kappa * mu / sigma**2, x[:-1] * decay / scale, scale=scale).sum()


@pytest.fixture(scope="module")
def rates():
    return CIR.simulate(THETA, 0.05, 1 / 12, 300, seed=1)[0]


def test_a_value_on_the_boundary():
    x = [0.05, 0.03, 0.01, 0, 0, 0.01, 0.02, 0.01]
    with pytest.raises(lp.DataError, match=r"2 of 8 .*\(0, inf\): 0 at position 3, 0 at position 4\. Choose"):
        CIR.fit(x, 1 / 12)
    with pytest.raises(lp.DataError, match=r"0 at 2020-04-01, 0 at 2020-05-01\. Choose"):
        CIR.fit(pd.Series(x, pd.period_range("2020-01", periods=8, freq="M")))
    with pytest.raises(lp.DataError, match=r"8 of 8 .*\(0, 1\): 1.05 at position 0.* and 3 more"):
        lp.Model.named("jacobi").fit(np.add(x, 1), 1 / 12)


def test_missing_values(rates):
    holed = np.where(np.arange(301) == 100, np.nan, rates)
    steps = np.where(np.arange(299) == 99, 2 / 12, 1 / 12)
    expected = exact(np.delete(rates, 100), steps)
    assert CIR.likelihood(holed, 1 / 12, method="exact")(THETA) == pytest.approx(expected, abs=1e-8)
    fit = OU.fit(holed, 1 / 12)
    assert fit.n_dropped == 1 and "1 missing" in fit.summary()


def test_repeated_time_stamps(rates):
    times = [0, 1, 2, 2, 3, 4]
    with pytest.raises(lp.DataError, match=r'at position 3\..*repeated="last".*--repeated last'):
        CIR.fit(rates[:6], times=times)
    last = CIR.likelihood(rates[:6], times=times, repeated="last")
    assert last(THETA) == pytest.approx(exact(rates[[0, 1, 3, 4, 5]], 1))


@pytest.mark.parametrize("gap", [0, 1e-12])
def test_repeated_values(gap):
    def derivatives(gap):
        value, score, hessian = CKLS.likelihood([0.05, 0.05 + gap], 1 / 252).derivatives([*THETA, 0.5])
        return np.array([value, *score, *hessian.flat])

    assert derivatives(gap)[0] == pytest.approx(exact([0.05, 0.05 + gap], 1 / 252), abs=1e-7)
    np.testing.assert_allclose(derivatives(gap), (derivatives(1e-8) + derivatives(-1e-8)) / 2, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("index", [range(301), range(301, 0, -1), [7] * 301, [f"r{k}" for k in range(301)]])
def test_a_pandas_series(rates, index):
    series = pd.Series(np.broadcast_to(rates, 301), index, copy=False).iloc[11::2]  # read-only
    assert OU.fit(series, 1 / 6).params.equals(OU.fit(rates[11::2].copy(), 1 / 6).params)


def test_uneven_dates(rates):
    days = np.where(np.arange(300) % 20, 1, 7)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.cumsum([0, *days]), "D")
    assert CIR.likelihood(pd.Series(rates, dates))(THETA) == pytest.approx(exact(rates, days / 365.25), rel=1e-10)


# The true parameters, and what they become when x is multiplied by a and time by b.
RESCALED = {
    "gbm": ([0.1, 0.3], lambda a, b, mu, s: [mu / b, s / b**0.5]),
    "ou": ([1, 0.5, 0.3], lambda a, b, k, mu, s: [k / b, mu * a, s * a / b**0.5]),
    "cir": ([1, 0.5, 0.3], lambda a, b, k, mu, s: [k / b, mu * a, s * (a / b) ** 0.5]),
    "ckls": ([1, 0.5, 0.3, 1.2], lambda a, b, k, mu, s, g: [k / b, mu * a, s * a ** (1 - g) / b**0.5, g]),
    "logistic": ([1, 3, 0.3], lambda a, b, r, k, s: [r / b, k * a, s / b**0.5]),
    "black-karasinski": ([1, -0.5, 0.4], lambda a, b, k, m, s: [k / b, m + math.log(a), s / b**0.5]),
    "double-well": ([1, 0.5, 0.9], lambda a, b, p, q, s: [p / b, q / a**2 / b, s * a / b**0.5]),
}


@pytest.mark.parametrize("name", RESCALED)
def test_units(name):
    model, (truth, rescaled) = lp.Model.named(name), RESCALED[name]
    x = model.simulate(truth, 1.0, 1 / 252, 2000, seed=1, method="euler")[0]
    base, drawn = model.fit(x, 1 / 252), 10 ** np.random.default_rng(1).uniform(-6, 6, (3, 2))
    for a, b in [(100, 31_557_600), (1e-6, 1e6), (1e6, 1e-6), *drawn]:
        fit = model.fit(x * a, b / 252)
        assert fit.converged and fit.loglik + 2000 * math.log(a) == pytest.approx(base.loglik, abs=1e-6)
        np.testing.assert_allclose(fit.params, rescaled(a, b, *base.params), rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "theta", "expected"),
    [([0.06, 0.061], [2, 0.06, 0.02], 5.41873987065), ([1e-4, 2e-4], [0.5, 0.06, 0.3], 6.19531894421)],
)
def test_bessel_overflow_and_values_near_zero(x, theta, expected):
    assert CIR.likelihood(x, 1 / 12)(theta) == pytest.approx(expected, abs=1e-10)
    assert CKLS.likelihood(x, 1 / 12)([*theta, 0.5]) == pytest.approx(expected, abs=1e-4)  # with no closed form


def test_fellers_condition_fails():
    paths = CIR.simulate([0.1, 0.1, 0.5], 0.1, 1 / 12, 120, 20_000, seed=1)
    assert paths.min() >= 0 and abs(paths[:, -1].mean() - 0.1) < 3 * stats.sem(paths[:, -1])


def test_no_maximum():
    with pytest.raises(lp.DataError, match="values are equal"):
        OU.fit([0.05] * 8, 1)
    fit = OU.fit([1, -1, 0.9, -1.1, 1, -0.8, 1.1, -1], 1)
    assert not fit.converged and "no maximum" in fit.message and fit.std_err.isna().all()


def test_parameters_that_are_not_identified(rates):
    fit = lp.Model("a*b*x", "s").fit(rates, 1 / 12)
    assert fit.not_identified == ("a", "b") and fit.std_err.isna().tolist() == [True, True, False]


def test_a_state_by_another_name(rates):
    model = lp.Model("m*r", "s*r")
    with pytest.raises(lp.ModelError, match="write x for r"):
        model.fit(rates, 1 / 12, method="euler")
    assert model.fit(rates, 1 / 12, method="euler", fixed={"r": 1}).converged


def test_differentials_in_the_formula(rates):
    with pytest.raises(lp.ModelError, match="leave out dt and dW"):
        lp.Model("k*(m - x)*dt", "s*dW").fit(rates, 1 / 12, method="euler")


def test_a_typing_slip_meets_no_floor(rates):
    slipped = np.where(np.arange(301) == 100, 10 * rates, rates)
    likelihood = CIR.likelihood(slipped, 1 / 12)
    assert likelihood.per_step(THETA).min() < -300 and likelihood(THETA) == pytest.approx(exact(slipped, 1 / 12))


def test_time_in_the_formula():
    with pytest.raises(lp.ModelError, match=r"t is reserved for time.*not supported"):
        lp.Model("sin(2*pi*t) - x", "s")


def test_biased_mean_reversion():
    """The path is the one whose estimate is the average."""
    study = OU.study([0.2, 0, 1], dt=1 / 12, n=60, replications=500, seed=1)
    estimates = study.estimates["kappa"]
    assert estimates.mean() == pytest.approx(1.28, abs=3 * estimates.sem())
    fit = OU.fit(
        OU.simulate([0.2, 0, 1], dt=1 / 12, n=60, paths=500, seed=1)[(estimates - 1.28).abs().idxmin()], 1 / 12
    )
    corrected, (lower, upper) = fit.corrected()["kappa"], fit.conf_int().loc["kappa"]
    assert abs(corrected - 0.2) < 0.3 and lower < 0.2 < upper
    row = next(line for line in fit.summary().splitlines() if line.startswith("kappa"))
    assert list(map(float, row.split()[3:6])) == pytest.approx([corrected, lower, upper], rel=1e-3)


@pytest.mark.parametrize("entry", entries(), ids=lambda entry: entry.names[0])
def test_the_listed_formula_is_the_one_computed(entry):
    model = lp.Model.named(entry.names[0])
    theta = np.linspace(0.4, 0.9, len(model.parameters))
    names = {**vars(math), **dict(zip(model.parameters, theta, strict=True)), "x": 0.3}
    mu, sigma = eval(entry.spec.drift, names), eval(entry.spec.diffusion, names)
    expected = stats.norm.logpdf(0.35, 0.3 + 0.1 * mu, sigma * 0.1**0.5)
    assert model.logpdf(0.35, 0.3, 0.1, theta, "euler") == pytest.approx(expected, rel=1e-12)


def test_noise_in_tick_data_is_pointed_out():
    rng = np.random.default_rng(1)
    times = np.cumsum(rng.lognormal(0, 3, 500))
    walk = np.cumsum(np.sqrt(np.diff(times, prepend=0)) * rng.standard_normal(500))
    clean, noisy = (lp.Model.named("bm").fit(walk + size * rng.standard_normal(500), times=times) for size in (0, 3))
    assert "shortest gaps" in noisy.summary() and "shortest gaps" not in clean.summary()
