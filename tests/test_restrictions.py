"""The sandwich, the classical tests, profiles and the delta method."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from truths import cir_path

import lamperti as lp

BM, OU, CIR, CKLS = map(lp.Model.named, ("bm", "ou", "cir", "ckls"))
DT = 1 / 52
X = cir_path([0.5, 0.05, 0.1], 0.05, DT, 600, 1)
MOVES = np.diff(X)


@pytest.fixture(scope="module")
def fit():
    return CKLS.fit(X, DT)


def test_the_sandwich_of_brownian_motion():
    fit, e, n = BM.fit(X, DT), MOVES - MOVES.mean(), len(MOVES)
    white = fit.robust(0)
    assert (fit.cov_type, white.cov_type) == ("information", "sandwich")
    assert white.std_err["sigma"] == pytest.approx(fit.params["sigma"] * math.sqrt((stats.kurtosis(e) + 2) / 4 / n))
    two_lags = e @ e + 2 * (5 / 9) * (e[1:] @ e[:-1]) + 2 * (2 / 27) * (e[2:] @ e[:-2])
    assert fit.robust(2).std_err["mu"] == pytest.approx(math.sqrt(two_lags) / n / DT)
    chosen = fit.robust()
    assert chosen.cov.equals(fit.robust(chosen.cov_lags).cov) and f"with {chosen.cov_lags} lags" in chosen.summary()
    np.testing.assert_allclose(white.conf_int()["upper"], white.params + 1.959964 * white.std_err)
    for refused in (lambda: white.test("mu", 0), lambda: white.lr_test({"mu": 0})):
        with pytest.raises(lp.ModelError, match="robust"):
            refused()


def test_the_three_tests_of_a_mean():
    fit, n, share = BM.fit(X, DT), len(MOVES), (MOVES.mean() - 0.01 * DT) ** 2 / MOVES.var()
    assert fit.wald_test({"mu": 0.01}).statistic == pytest.approx(n * share)
    assert fit.lr_test({"mu": 0.01}).statistic == pytest.approx(n * math.log1p(share))
    e = MOVES - 0.01 * DT
    scores = np.column_stack([e, e**2 - np.mean(e**2)])
    assert fit.score_test({"mu": 0.01}).statistic == pytest.approx(
        np.sum(scores @ np.linalg.lstsq(scores, np.ones(n))[0]), rel=1e-5
    )


def test_joint_and_nested_restrictions(fit):
    cir, null = CIR.fit(X, DT), {"gamma": 0.5, "mu": 0.05}
    for test in (fit.lr_test(cir), fit.lr_test({"gamma": 0.5})):
        assert test.statistic == pytest.approx(2 * (fit.loglik - cir.loglik), abs=2e-3)
        assert test.pvalue == pytest.approx(stats.chi2.sf(test.statistic, 1))
    gaps = fit.params[list(null)] - list(null.values())
    expected = gaps @ np.linalg.solve(fit.cov.loc[list(null), list(null)], gaps)
    for test in (fit.wald_test(null), fit.wald_test("2*gamma = 1", "mu = 1/20")):
        assert (test.statistic, test.df) == (pytest.approx(expected), 2)
    assert "Wald test of mu = 0.05, gamma = 0.5" in repr(fit.wald_test(null))


def test_what_has_no_chi_squared_law_is_refused(fit):
    cir, gbm = CIR.fit(X, DT), lp.Model.named("gbm").fit(X, DT)
    for reason, call in {
        "drops out": lambda: fit.lr_test({"kappa": 0}),
        "not to be nested": lambda: cir.lr_test(gbm),
        "fewer parameters": lambda: cir.lr_test(fit),
        "not at the highest": lambda: replace(fit, loglik=cir.loglik - 1).lr_test(cir),
        "follow from the rest": lambda: fit.wald_test("gamma = 1", "2*gamma = 2"),
        "names 'kapa'": lambda: fit.wald_test("kapa = 1"),
        "one equation": lambda: fit.wald_test("gamma"),
    }.items():
        with pytest.raises(lp.ModelError, match=reason):
            call()


def test_bounds():
    model, rising = lp.Model("mu", "sigma", bounds={"mu": (0, None)}), X + 0.0002 * np.arange(len(X))
    inside, edge = model.fit(rising, DT), model.fit(-rising, DT)
    for test in (inside.wald_test, inside.lr_test, inside.score_test):
        assert (result := test({"mu": 0})).pvalue == pytest.approx(stats.norm.sf(result.statistic**0.5))
    assert inside.lr_test(BM.fit(rising, DT, fixed={"mu": 0})).pvalue == pytest.approx(inside.lr_test({"mu": 0}).pvalue)
    assert edge.lr_test({"mu": 0}).pvalue == edge.score_test({"mu": 0}).pvalue == 1
    assert edge.derived("mu + sigma")["std_err"].isna().all()
    with pytest.raises(lp.ModelError, match="at a bound"):
        edge.lr_test({"sigma": 0.02})


def test_profile(fit):
    table = fit.profile("gamma", n=5)
    np.testing.assert_allclose(table["root"].iloc[[0, 2, 4]], [3.3, 0, -3.3], atol=0.02)
    for gamma, other in ((0.0, OU.fit(X, DT)), (0.5, CIR.fit(X, DT))):
        row = fit.profile("gamma", [gamma]).iloc[0]
        assert row["loglik"] == pytest.approx(other.loglik, abs=2e-3)
        np.testing.assert_allclose(row[["kappa", "mu", "sigma"]], other.params, rtol=2e-3)


def test_a_profile_follows_a_parameter_over_many_powers_of_ten_or_says_that_it_cannot():
    """The log of this process is OU, with the drift r*(log(K) - y) - sigma**2/2."""
    x = np.exp(BM.simulate([0.1, 0.1], 0, 1 / 12, 240, seed=1)[0])
    kappas = [4e-4, 1e-7]  # K is about 1e110, and then beyond any float
    table = lp.Model.named("gompertz").fit(x, 1 / 12).profile("r", kappas)
    truth = OU.fit(np.log(x), 1 / 12, fixed={"kappa": kappas[0]}).loglik - np.log(x[1:]).sum()
    assert table["loglik"].iloc[0] == pytest.approx(truth, abs=2e-3) and table.iloc[1].isna().all()


def test_delta_method(fit):
    assert fit.derived("hl = log(2)/kappa").equals(fit.derived({"hl": "log(2)/kappa"}))
    kappa, _, sigma, gamma = fit.params
    table = fit.derived({"half-life": "log(2)/kappa", "local": "abs(tanh(-sigma))*0.05**gamma"})
    assert table.loc["half-life", "std_err"] == pytest.approx(math.log(2) / kappa**2 * fit.std_err["kappa"])
    slope = 0.05**gamma * np.array([0, 0, math.cosh(sigma) ** -2, math.tanh(sigma) * math.log(0.05)])
    assert table.loc["local", "std_err"] == pytest.approx(math.sqrt(slope @ fit.cov.to_numpy() @ slope))
    for text in ("__import__('os')", "log(-kappa)", "x*kappa"):
        with pytest.raises(lp.ModelError):
            fit.derived(text)
