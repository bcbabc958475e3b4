"""Forecasts: their laws and their calendars."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from test_distribution import cir_law
from truths import cir_mean_and_variance, cir_path

import lamperti as lp
from lamperti.cli import main
from lamperti.runtime.forecast.mixed import reversion_bias
from lamperti.runtime.inference.blocks import representative
from lamperti.runtime.longrun.formulas import Process

BM, OU, CIR, CKLS = map(lp.Model.named, ("bm", "ou", "cir", "ckls"))
X = cir_path([0.5, 0.05, 0.1], 0.05, 1 / 12, 119, 1)
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def at(model, theta):
    return model.fit(X[:2], 1 / 12, fixed=theta, method="euler")


@pytest.mark.parametrize("theta", [[0.5, 0.05, 0.1], [0.1, 0.1, 0.5], [1.0, 0.5, 0.002]])
def test_the_law_is_exact_over_thirty_years(theta):
    table = at(CKLS, [*theta, 0.5]).forecast(360, x0=0.01)
    law = cir_law(0.01, table.index.to_numpy()[:, None], theta)
    assert table.columns.tolist() == ["mean", "std", "5%", "25%", "50%", "75%", "95%"]
    np.testing.assert_allclose(table[["mean", "std"]], np.hstack([law.mean(), law.std()]), rtol=1e-4)
    np.testing.assert_allclose(law.cdf(table.iloc[:, 2:]), np.tile(LEVELS, (360, 1)), atol=2e-4)


def test_absorbed_mass_and_infinite_variance():
    """Feller's branching diffusion has died out with probability exp(-2 x0/(s**2 t)), here 0.67."""
    row = at(CIR, [0.0, 0.0, 1.0]).forecast([1.0], x0=0.2).iloc[0]
    assert row["50%"] == 0 < row["75%"]
    assert (row["mean"], row["std"] ** 2) == pytest.approx((0.2, 0.2), rel=1e-4)
    row = at(CKLS, [0.2, 0.06, 2.0, 1.5]).forecast([30.0], x0=0.05).iloc[0]  # the tail falls as 1/x**2
    assert row["std"] == np.inf > row["mean"]


def test_quantiles_of_a_law_that_the_drift_drives_through_zero():
    theta = [-0.1, 0.05, 0.1, 0.6]
    low, high = CKLS.quantile([0.5, 0.95], 0.04, 30, theta)
    assert low == 0 and CKLS.cdf(high, 0.04, 30, theta) == pytest.approx(0.95) and CKLS.cdf(1e-9, 0.04, 30, theta) > 0.5


def test_an_explosive_drift_beyond_the_numerical_solution():
    theta = [-0.3, 0.05, 0.02]
    row, (mean, variance) = (
        at(CKLS, [*theta, 0.5]).forecast([30.0], x0=0.08).iloc[0],
        cir_mean_and_variance(0.08, 30, theta),
    )
    assert (row["mean"], row["std"]) == pytest.approx((mean, variance**0.5), rel=0.02)


def test_uncertainty_is_that_of_the_predictive_law():
    fit = BM.fit(X, 1 / 12)
    table = fit.forecast(120, uncertainty=True)
    t = table.index.to_numpy()[:, None]
    sd = np.sqrt(fit.params["sigma"] ** 2 * t + (fit.std_err["mu"] * t) ** 2)
    np.testing.assert_allclose(table[["std"]], sd, rtol=0.03)
    scores = (table.iloc[:, 2:].to_numpy() - X[-1] - fit.params["mu"] * t) / sd
    np.testing.assert_allclose(scores, np.tile(stats.norm.ppf(LEVELS), (120, 1)), atol=0.07)


def test_uncertainty_near_a_unit_root_is_wide_but_tame():
    fit = CIR.fit(X, 1 / 12)
    plain, mixed = (fit.forecast(30, 1.0, uncertainty=flag).iloc[-1] for flag in (False, True))
    assert 0 < mixed["5%"] < plain["5%"] < plain["95%"] < mixed["95%"] < 3 * plain["95%"]


def test_the_correction_of_a_nonlinear_drift_only_weakens_its_pull():
    """Taken as it stands, this bias would move the drift by many standard errors."""
    model, x = lp.Model.named("ait-sahalia"), representative(values := np.linspace(0.02, 0.08, 50))
    process = Process.new(model._compiled, [-0.02, 0.5, -3, 5e-4, 1e-4, 0, 0, 2])
    design, covariance = np.array([x**0, x, x**2, 1 / x]), np.zeros((8, 8))
    covariance[:4, :4] = np.linalg.inv(design @ design.T)
    change = reversion_bias(process, np.array([0.05, -1, 0, 0, 0, 0, 0, 0]), covariance, values, 20.0)[:4] @ design
    np.testing.assert_allclose(change, -5.4 / 20 * (x - 0.05), atol=1e-8)


@pytest.mark.parametrize("frequency", ["MS", "ME", "BME", "BMS", "QE", "YS", "B", "D", "W-WED", "h"])
def test_dates_follow_the_calendar_despite_a_gap(frequency):
    dates = pd.date_range("1900-01-01", periods=len(X) + 8, freq=frequency)
    table = OU.fit(pd.Series(X, dates[:-8]).drop(dates[-12])).forecast(8)
    assert table.index.tolist() == dates[-8:].tolist()


def test_times_ahead():
    series = pd.Series(X, pd.date_range("2000-01-01", periods=len(X), freq="MS"))
    by_calendar, by_dt = BM.fit(series), BM.fit(series, 1.0)
    for fit, table, elapsed in (
        (by_calendar, by_calendar.forecast(2), 62 / 365.25),
        (by_calendar, by_calendar.forecast(["2010-12-01"]), 365 / 365.25),
        (by_calendar, by_calendar.forecast(3, "7D"), 21 / 365.25),
        (by_calendar, by_calendar.forecast([pd.Timedelta(days=9)]), 9 / 365.25),
        (by_calendar, by_calendar.forecast(2, 0.25), 0.5),
        (by_dt, by_dt.forecast(3), 3.0),
    ):
        assert table["std"].iloc[-1] == pytest.approx(fit.params["sigma"] * elapsed**0.5, rel=1e-6)
    assert by_dt.forecast(3).index[-1] == pd.Timestamp("2010-03-01")
    for arguments in ((0,), (["2001-01-01"],), (2, -1.0), (2, "often"), (3, [1.0, 2.0]), (9, 1e9)):
        with pytest.raises((lp.DataError, lp.ModelError)):
            by_calendar.forecast(*arguments)


HOURS = pd.DatetimeIndex(
    [day + pd.Timedelta(hours=h) for day in pd.bdate_range("2024", periods=20) for h in range(9, 15)]
)


@pytest.mark.parametrize(
    ("dates", "frequency", "rows"),
    [
        (pd.bdate_range("2000", periods=120), "B", 1),
        (pd.bdate_range("2000", periods=120), "7D", 5),
        (pd.date_range("2000", periods=120, freq="MS"), "12MS", 12),
        (HOURS, "B", 6),
    ],
)
def test_a_fit_that_counted_rows_counts_them_to_any_date(dates, frequency, rows):
    fit = BM.fit(pd.Series(X, dates), 0.01)
    steps = fit.forecast(3 * rows).iloc[rows - 1 :: rows]
    for table in (
        fit.forecast(3, frequency),
        fit.forecast(steps.index),
        fit.forecast(rows * np.array([0.01, 0.02, 0.03])),
    ):
        assert table.index.tolist() == steps.index.tolist()
        np.testing.assert_allclose(
            table["std"], fit.params["sigma"] * np.sqrt(0.01 * rows * np.arange(1, 4)), rtol=1e-6
        )


def test_heavy_tails_do_not_make_noise_of_the_uncertain_moments():
    fit = lp.Model.named("gbm").fit(np.exp(BM.simulate([0.0, 1.0], 0, 1.0, 2000, seed=1)[0] / 4), 1.0)
    plain, mixed = (fit.forecast([64.0], x0=1.0, uncertainty=flag).iloc[0] for flag in (False, True))
    other = fit.forecast([64.0], x0=1.0, uncertainty=True, seed=1).iloc[0]
    assert other["std"] == pytest.approx(mixed["std"], rel=0.1) and plain["std"] < mixed["std"] < 2 * plain["std"]


def test_the_command_asks_about_a_year_and_fits_the_screen(tmp_path, capsys):
    OU.fit(pd.Series(X, pd.bdate_range("2000", periods=120))).save(path := str(tmp_path / "fit.json"))
    assert main(["forecast", path, "--at", "2024"]) == 2 and "2024-12-31" in capsys.readouterr().err
    assert main(["forecast", path]) == 0
    assert any(line.split()[::7] == ["date", "95%"] for line in capsys.readouterr().out.splitlines())
