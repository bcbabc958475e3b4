"""The limit laws of the estimates, against closed forms, published tables and direct simulation."""

import json
import math
import pickle

import numpy as np
import pytest
from covariances import THEOREM_4_3
from scipy import special, stats
from scipy.linalg import block_diag

import lamperti as lp
from lamperti.cli import main
from lamperti.runtime.limits import information, mittag_leffler

LINEAR, SR = ("a1 + a2*x", "b"), ("a1 + a2*x", "b*sqrt(x)")
EXAMPLE = ("a1 + a2/x", "sqrt(b1 + b2*x)")


def limit_of(formulas, *params):
    return (lp.Model.named(formulas) if isinstance(formulas, str) else lp.Model(*formulas)).asymptotics(params)


@pytest.mark.parametrize(("formulas", "params", "mean", "informations", "covariances"), THEOREM_4_3)
def test_theorem_4_3(formulas, params, mean, informations, covariances):
    limit = limit_of(formulas, *params)
    assert list(limit.cov.index) == list(limit.cov.columns) == list(limit.model.parameters)
    np.testing.assert_allclose(limit.cov, block_diag(*covariances), rtol=1e-10)
    np.testing.assert_allclose(
        limit.information, block_diag(informations[0], 2 * np.array(informations[1])), rtol=1e-10
    )
    assert limit.stationary.mean() == pytest.approx(mean, rel=1e-10)
    assert (set(limit.rates), set(limit.theorems)) == ({0.5}, {"4.3"})
    np.testing.assert_allclose(limit.quantile(0.975), 1.959963984540054 * np.sqrt(np.diag(limit.cov)), rtol=1e-12)
    np.testing.assert_allclose(limit.sample(40_000, 1).std(), np.sqrt(np.diag(limit.cov)), rtol=0.02)


@pytest.mark.parametrize(
    ("a1", "a2", "b"), [(0.3, -0.7, 0.5), (0.125001, -0.7, 0.5), (3e9, -1e-3, 1), (3e-20, -7e3, 1e-10)]
)
def test_square_root_covariance_in_any_units_and_near_the_border(a1, a2, b):
    gap = b**2 - 2 * a1
    np.testing.assert_allclose(
        limit_of(SR, a1, a2, b).cov, block_diag([[a1 * gap / a2, gap], [gap, -2 * a2]], b**2 / 2), rtol=1e-8
    )


@pytest.mark.parametrize(("k", "m", "s"), [(2, 0.3, 0.5), (1, 0.6, 0.85), (1, 0.999, 0.04)])
def test_jacobi_covariance(k, m, s):
    a, b = 2 * k * m / s**2, 2 * k * (1 - m) / s**2
    left, right = (a + b - 1) / (a - 1), (a + b - 1) / (b - 1)  # the means of 1/X and 1/(1 - X)
    cross = k * (m * left - (1 - m) * right)
    exact = np.array([[m**2 * left + (1 - m) ** 2 * right - 1, cross], [cross, k**2 * (left + right)]]) / s**2
    np.testing.assert_allclose(limit_of("jacobi", k, m, s).information.iloc[:2, :2], exact, rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "params", "words"),
    [
        ("ou", (0.5, 3, 0.2), "x is normal with mean 3 and sd 0.2"),
        ("3/2", (2, 0.1, 1), "x**-1 is gamma with shape 6 and rate 0.4"),
        ("radial-ou", (1, 2, 1), "x**2 is gamma with shape 1.5 and rate 2"),
        ("black-karasinski", (0.5, -3, 0.3), "log x is normal with mean -3 and sd 0.3"),
    ],
)
def test_closed_forms_agree_with_quadrature(model, params, words, monkeypatch):
    limit = limit_of(model, *params)
    with monkeypatch.context() as patch:
        patch.setattr(information, "integrate", None)
        closed = limit.cov
    monkeypatch.setattr(information, "recognise", lambda support: None)
    assert limit.stationary.closed_form == words
    np.testing.assert_allclose(limit_of(model, *params).cov, closed, rtol=1e-9, atol=1e-11)


def test_a_parameter_in_both_formulas_belongs_to_the_diffusion():
    limit = limit_of(("s - k*x", "s"), 0.4, 0.5)
    np.testing.assert_allclose(limit.cov, np.diag([0.08, 0.16 / (0.64 + 0.16)]), rtol=1e-12)


def test_infinite_information_is_detected():
    limit = limit_of(SR, 0.125, -0.7, 0.5)
    with pytest.raises(lp.ModelError, match="information on a1 is infinite"):
        limit.cov  # noqa: B018
    assert limit.information.loc["a1", "a1"] == math.inf
    assert limit.knowing("a1").cov.loc["a2", "a2"] == pytest.approx(1.4)
    # Here log X is a martingale less 0.7 t, so T times the error of a1 is b**2/0.7 times a chi-square.
    assert list(limit.rates) == [1, 0.5, 0.5]
    assert stats.kstest(limit.sample(4000, 1)["a1"], stats.chi2(1, scale=0.25 / 0.7).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("formulas", "params", "message"),
    [
        (SR, (0.1, -0.7, 0.5), "transient: it reaches x = 0"),
        (LINEAR, (0, 0, 1), "null recurrent"),
        (("-a*b*x", "1"), (1, 2), "a, b cannot be identified"),
        (("-x - (x - c)/abs(x - c)", "1"), (1,), "infinite"),
        (("-x - sqrt(abs(x - c))", "1"), (1,), "infinite"),
    ],
)
def test_no_covariance_where_the_theorem_fails(formulas, params, message):
    with pytest.raises(lp.ModelError, match=message):
        limit_of(formulas, *params).cov  # noqa: B018


def test_example_4_5():
    limit = limit_of(EXAMPLE, 0.3, 1, 1.2, 1.5)
    assert limit.index == pytest.approx(-1 / 3)
    assert (limit.K, *limit.speed_constants) == pytest.approx((0.5366357081105, 2.733801302151, 0), rel=1e-10)
    assert limit.rates.to_dict() == {"a1": 0.3, "a2": 0.3, "b1": 0.3, "b2": 0.5}
    assert list(limit.theorems) == ["4.4", "4.4", "4.4", "4.5"]
    expected = block_diag([[0.4960854384701, 0.2232384473115], [0.2232384473115, 0.6697153419346]], 0.03796572233189)
    np.testing.assert_allclose(limit.information.iloc[:3, :3], expected, rtol=1e-10)
    exact = limit.quantile([0.05, 0.75], size=100)
    assert exact.loc[0.05, "b2"] == pytest.approx(stats.norm.ppf(0.05, scale=4.5**0.5), rel=1e-9)
    # These draws mix over the limit path's local time, and those quantiles over Kanter's formula.
    draws = limit.sample(20_000, seed=1)
    for level in exact.index:
        np.testing.assert_allclose(
            (draws < exact.loc[level]).mean(), level, atol=3.5 * (level * (1 - level) / 2e4) ** 0.5
        )


def test_theorem_4_4():
    limit = limit_of(("-c*x/(1 + x**2)", "1"), 0.25)
    assert (limit.K, *limit.speed_constants) == pytest.approx((0.284213839431, *[0.7631428283689] * 2), rel=1e-10)
    assert limit.information.loc["c", "c"] == pytest.approx(0.2724224290328, rel=1e-10)
    assert limit.rates["c"] == 0.375
    variance = (limit.sample(50_000, 1) / limit.sample(50_000, 1, "t"))["c"] ** 2
    assert (1 / variance).mean() == pytest.approx(0.2724224290328 * 1.088065252131, rel=0.01)
    assert limit.quantile(0.975, "t")["c"] == pytest.approx(1.959963984540054)
    assert pytest.approx(0.5**0.5, rel=1e-12) == limit_of(LINEAR, 0, 0, 1).K


@pytest.mark.parametrize("rho", [0.05, 0.5, 0.95])
def test_the_mittag_leffler_rule_has_the_right_moments(rho):
    values, weights = mittag_leffler.rule(rho)
    for k in (0.5, 1, 2):
        assert weights @ values**k == pytest.approx(special.gamma(1 + k) / special.gamma(1 + k * rho), rel=1e-8)


def test_a_unit_root_gives_dickey_and_fuller():
    limit = limit_of(LINEAR, 0, 0, 0.3)
    assert list(limit.rates) == [0.5, 1, 0.5]
    ratios = limit.quantile([0.01, 0.05, 0.1], "t", size=60_000)["a2"]
    np.testing.assert_allclose(ratios, [-3.43, -2.86, -2.57], atol=0.03)
    assert limit.quantile(0.05, size=30_000)["a2"] == pytest.approx(-14.1, abs=0.3)
    assert limit.knowing("a1").quantile(0.05, "t", size=30_000)["a2"] == pytest.approx(-1.94, abs=0.03)


@pytest.mark.parametrize("c", [-0.45, 0.25, 0.49])
def test_a_skew_bessel_limit_is_driven_by_brownian_motion(c):
    """The error of a constant added to the drift is W(1), whatever the dimension and the skew."""
    limit = limit_of(("d + (1 - c*x)/(1 + x**2)", "2"), 0, 4 * c).knowing("c")
    assert limit.index == pytest.approx(-4 * c / (2 * c + 1))
    assert stats.kstest(limit.sample(8000, 1)["d"], stats.norm(0, 2).cdf).pvalue > 0.01


def test_limits_along_a_squared_bessel_process():
    """Far out, X/T is one of dimension 4 a = 1.6, which is simulated here in time."""
    limit = limit_of(("a + 1/x + b*x", "s*x**g"), 0.4, 0, 1, 0.5).knowing("a")
    assert (list(limit.rates), list(limit.log_rates)) == ([1, 0.5, 0.5], [0, -1, 0])
    rng, path = np.random.default_rng(0), [np.zeros(10_000)]
    for _ in range(400):
        path.append(rng.noncentral_chisquare(1.6, path[-1] * 1600) / 1600)
    path, draws = np.array(path[1:]), limit.sample(8000, 1)
    assert stats.ks_2samp(draws["b"], (path[-1] - 0.4) / (path.mean(axis=0) - path[-1] / 800)).pvalue > 0.01
    ratios = limit.sample(8000, 1, "t")
    assert (2 * (draws["g"] / ratios["g"]) ** 2).pow(-1).mean() == pytest.approx(
        np.log(path).var(axis=0).mean(), rel=0.04
    )
    np.testing.assert_allclose(draws["s"], -draws["g"], rtol=1e-9)  # since log X is log T, to leading order


def test_scores_with_proportional_tails_are_separated():
    """Example 4.5 again, with b1 = s**2 and b2 = c s**2: both errors are now those of b1."""
    limit = limit_of(("a1 + a2/x", "s*sqrt(1 + c*x)"), 0.3, 1, 1.2**0.5, 1.25)
    of_b1 = limit_of(EXAMPLE, 0.3, 1, 1.2, 1.5).quantile(0.9, size=10)["b1"]
    assert set(limit.rates) == {0.3}
    np.testing.assert_allclose(
        limit.quantile(0.9)[["s", "c"]], of_b1 * np.array([0.5 / 1.2**0.5, 1.25 / 1.2]), rtol=1e-8
    )


def test_constant_scores_need_no_recurrence():
    limit = limit_of("gbm", 0.2, 0.5)
    assert (limit.recurrence, list(limit.theorems)) == ("transient", ["4.1", "4.1"])
    np.testing.assert_allclose(limit.quantile(stats.norm.cdf(1)), [0.5, 0.5 / 2**0.5])
    assert limit_of(LINEAR, 0, 1, 1).rates.isna().to_dict() == {"a1": True, "a2": True, "b": False}


def test_assumptions():
    def failing(*arguments):
        table = limit_of(*arguments).assumptions
        return list(table.index[table.status == "fails"])

    assert list(limit_of(SR, 0.3, -0.7, 0.5).assumptions.status).count("checked") == 6
    assert failing(SR, 0.125, -0.7, 0.5) == ["3.1(c)"]
    assert failing(("-a*x*abs(x)", "1"), 1) == ["3.1(b) smoothness"]
    assert failing(("a - exp(x)", "1"), 1) == ["3.1(b) growth"]
    assert failing("ou", 0, 1, 1) == ["3.2"]


def test_mistakes_are_named():
    limit = pickle.loads(pickle.dumps(limit_of("ou", 1, 0, 1).knowing("mu")))
    assert list(limit.cov.index) == ["kappa", "sigma"]
    for mistake, message in [
        (lambda: limit.knowing("nu"), "parameters are"),
        (lambda: limit.sample(0), "size must"),
        (lambda: limit.sample(5, "a"), "seed must"),
        (lambda: limit.sample(5, 1, "z"), "statistic must"),
        (lambda: limit.quantile(1), "strictly between"),
        (lambda: limit_of("ou", 0, 1, 1).sample(5), "mu cannot be identified"),
    ]:
        with pytest.raises((lp.ModelError, lp.DataError), match=message):
            mistake()


def test_the_command(capsys):
    assert main(["analyse", "ckls", "--params", "kappa=0.09,mu=0.08,sigma=0.8,gamma=3/2", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["recurrence"], found["stationary"]["variance"]) == ("positive", "inf")
    assert found["cov"]["kappa"]["kappa"] == pytest.approx(0.4455141679464)
    assert main(["analyse", "--model", "cir", "--params", "kappa=1,mu=0.1,sigma=1"]) == 0
    assert "regular, reached in finite time" in capsys.readouterr().out
    assert main(["analyse", "cir", "--params", "kappa=1"]) == 2
    assert "no value for mu, sigma" in capsys.readouterr().err
