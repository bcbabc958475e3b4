"""Residuals, diagnostics, outliers, comparisons and rolling windows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from test_distribution import cir_law
from truths import cir_path

import lamperti as lp

OU, CIR, CKLS = map(lp.Model.named, ("ou", "cir", "ckls"))
THETA, DT = [0.5, 0.05, 0.1], 1 / 52
X = cir_path(THETA, 0.05, DT, 600, 1)
WEEKLY = pd.Series(X, pd.date_range("2000-01-07", periods=len(X), freq="W-FRI"))


@pytest.fixture(scope="module")
def fit():
    return CIR.fit(WEEKLY, DT)


def test_residuals_are_those_of_the_exact_law(fit):
    expected = cir_law(X[:-1], DT, fit.params).cdf(X[1:])
    np.testing.assert_allclose(fit.residuals(), expected, atol=1e-6)
    np.testing.assert_allclose(fit.residuals("normal"), stats.norm.ppf(expected), atol=1e-5)
    worst = np.argsort(-np.abs(stats.norm.ppf(expected)))[:3]
    table = fit.least_likely(3)
    assert table["label"].tolist() == [str(day.date()) for day in WEEKLY.index[worst + 1]]
    np.testing.assert_allclose(table["log_density"], cir_law(X[worst], DT, fit.params).logpdf(X[worst + 1]), atol=1e-5)


def test_ioml_residuals_average_over_the_intervals():
    fit = OU.fit(X[:60], estimator="ioml", sampling=lp.sampling.Exponential(DT))
    kappa, mu, sigma = fit.params

    def integrand(t):
        law = stats.norm(mu + (X[0] - mu) * np.exp(-kappa * t), sigma * np.sqrt(-np.expm1(-2 * kappa * t) / 2 / kappa))
        return law.cdf(X[1]) * np.exp(-t / DT) / DT

    assert fit.residuals().iloc[0] == pytest.approx(integrate.quad(integrand, 0, 30 * DT)[0], abs=1e-6)


def test_diagnostics_pass_the_true_model_and_find_what_is_wrong(fit):
    table, z = fit.diagnostics(5), fit.residuals("normal").to_numpy()
    assert table["pvalue"].min() > 0.01
    assert table.loc["Jarque-Bera", "statistic"] == pytest.approx(stats.jarque_bera(z).statistic)
    centred, n = z - z.mean(), len(z)
    box = sum(n * (n + 2) / (n - k) * (centred[k:] @ centred[:-k] / (centred @ centred)) ** 2 for k in range(1, 6))
    assert table.loc["Ljung-Box", "statistic"] == pytest.approx(box)
    assert OU.fit(X, DT).diagnostics()["pvalue"]["Variance by level"] < 1e-4
    assert CIR.fit((X[1:] + X[:-1]) / 2, DT).diagnostics()["pvalue"]["Ljung-Box"] < 1e-6
    assert CIR.fit(X, DT, fixed={"sigma": 0.14}).diagnostics()["pvalue"]["Neyman"] < 1e-6


def test_lags_stay_within_a_series():
    parts = [X[:200], X[200:350], X[350:]]
    one, other = CIR.fit(parts, DT), CIR.fit(parts[::-1], DT)
    np.testing.assert_allclose(one.diagnostics()["statistic"], other.diagnostics()["statistic"], rtol=1e-4)
    np.testing.assert_allclose(one.robust(20).std_err, other.robust(20).std_err, rtol=1e-5)


@pytest.mark.parametrize(
    ("count", "where", "factor"), [(601, 300, 10), (601, 77, 0.1), (24, 0, 10), (24, 9, 10), (24, 23, 10)]
)
def test_a_typing_slip_is_named(count, where, factor):
    series = WEEKLY[:count].copy()
    series.iloc[where] *= factor
    table = OU.fit(series, DT).outliers()
    assert (table["label"].tolist(), table["value"].tolist()) == (
        [str(series.index[where].date())],
        [series.iloc[where]],
    )


@pytest.mark.parametrize(
    "factors",
    [
        {300: 10, 301: 10},
        dict.fromkeys(range(300, 306), 0.1),
        {300: 100, 301: 10},
        {300: 10, 302: 10, 304: 0},
        {0: 10, 1: 10, 2: 10},
        {1: 10, 599: 10, 600: 10},
        dict.fromkeys(range(5, 600, 20), -1),
    ],
)
def test_runs_of_slips_are_named_and_no_value_between_them(factors):
    x = WEEKLY.to_numpy().copy()
    x[list(factors)] *= list(factors.values())
    table = OU.fit({"sound": X[:50], "slipped": x}, DT).outliers()
    assert sorted(table.index) == [("slipped", place) for place in factors]


def test_of_a_long_run_of_slips_the_ends_are_named():
    x = WEEKLY.to_numpy().copy()
    x[300:340] += 1
    assert sorted(OU.fit(x, DT).outliers().index) == [300, 339]


def test_real_jumps_and_wild_models_are_no_slips(fit):
    assert fit.outliers().empty
    assert OU.fit(lp.load_example("ust10y")).outliers().empty
    assert CIR.fit(cir_path([1.0, 0.02, 0.5], 0.02, 1.0, 300, 2), 1.0).outliers().empty


def test_compare(fit):
    ou = OU.fit(X, DT, method="exact")
    table = lp.compare({"ou": ou, "stopped": replace(fit, converged=False, loglik=1e9), "cir": fit})
    assert table.index.tolist() == ["cir", "ou", "stopped"]
    assert table["weight"]["ou"] == pytest.approx(1 / (1 + np.exp(fit.loglik - ou.loglik)))
    assert table.loc["stopped", ["aic", "weight"]].isna().all()
    assert lp.compare([fit, fit]).index.tolist() == ["cir", "cir (2)"]
    others = {
        "different densities": OU.fit(X, DT, method="euler"),
        "different values": OU.fit(100 * X, DT),
        "different time steps": OU.fit(X, 1.0),
        "transitions": OU.fit(X[1:], DT),
        "different estimators": OU.fit(X, DT, estimator="pfml"),
    }
    for reason, other in others.items():
        with pytest.raises(ValueError, match=reason):
            lp.compare([fit, other])


def test_rolling_windows_are_the_fits_of_their_slices():
    rolled = CKLS.rolling(WEEKLY, "5Y", "1Y", fixed={"mu": 0.05})
    assert len(rolled.params) == 7
    for end, first in rolled.first.items():
        assert pd.Timedelta(0) <= first - (end - pd.DateOffset(years=5)) < pd.Timedelta(days=7)
        alone = CKLS.fit(WEEKLY[first:end], fixed={"mu": 0.05})
        assert rolled.loglik[end] == pytest.approx(alone.loglik, abs=2e-3)
        np.testing.assert_allclose(rolled.params.loc[end], alone.params, rtol=2e-3)
        np.testing.assert_allclose(rolled.std_err.loc[end], alone.std_err, rtol=2e-3)
    assert OU.rolling(X, 201, 200, dt=DT, expanding=True).n_transitions.tolist() == [200, 400, 600]
    assert OU.rolling(X, 2.0, 4.0, dt=DT).first.to_dict() == {104: 0, 312: 208, 520: 416}


def test_a_window_that_fails_is_marked():
    x = X.copy()
    x[250] = 0.0
    rolled = CIR.rolling(x, 200, 100, dt=DT)
    assert rolled.converged.tolist() == [True, False, False, True, True]
    assert "outside the model's domain" in rolled.status[299]
    assert rolled.to_frame().loc[299, ["kappa", "kappa_std_err", "loglik"]].isna().all()
    for window, reason in ((1000, "longer than"), ("5Y", "dated"), ("soon", "span such as")):
        with pytest.raises(lp.DataError, match=reason):
            CIR.rolling(x, window, dt=DT)
