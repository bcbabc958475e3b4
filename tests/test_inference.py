"""Tests, intervals and corrections, against Dickey and Fuller's tables, known biases and exact regression theory."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import lamperti as lp

OU, LINEAR, CEV = lp.Model.named("ou"), lp.Model("a + b*x", "s"), lp.Model("a1 + a2*x", "b1*x**b2")


def fit_of(model, theta, x0, dt, n, seed=1, **options):
    return model.fit(model.simulate(theta, x0, dt, n, seed=seed)[0], dt, **options)


def regression_t(x):
    level, change = (part - part.mean(axis=-1, keepdims=True) for part in (x[..., :-1], np.diff(x)))
    r = (level * change).sum(axis=-1) / np.linalg.norm(level, axis=-1) / np.linalg.norm(change, axis=-1)
    return r * np.sqrt((x.shape[-1] - 3) / (1 - r * r))


@pytest.fixture(scope="module")
def rates():
    return fit_of(CEV, [0.0072, -0.09, 0.8, 1.5], 0.08, 1 / 252, 2520, seed=2)


@pytest.mark.parametrize(("level", "critical"), [(0.01, -3.43), (0.05, -2.86), (0.1, -2.57)])
def test_no_mean_reversion_is_dickey_and_fullers_test(level, critical):
    walks = OU.simulate([0, 0, 1], 0, 0.01, 1000, 1500, seed=1)
    x = walks[np.abs(regression_t(walks) - critical).argmin()]
    test = OU.fit(x, 0.01).test("kappa", 0, alternative="greater")
    assert test.statistic == pytest.approx(-regression_t(x), abs=0.01) == pytest.approx(-critical, abs=0.03)
    assert test.pvalue == pytest.approx(level, abs=0.03 * level**0.5) and test.normal_pvalue < level / 10


@pytest.mark.parametrize(("n", "dt"), [(2000, 0.02), (100_000, 0.02)])
@pytest.mark.parametrize(("fixed", "constant"), [(None, 4), ({"mu": 0}, 2)])
def test_the_correction_is_the_known_bias_over_a_long_span(n, dt, fixed, constant):
    fit = fit_of(OU, [1, 0, 1], 0, dt, n, fixed=fixed)
    change = fit.params - fit.corrected()
    assert change["kappa"] == pytest.approx(constant / (n * dt), rel=0.1)
    assert change["sigma"] == 0 and abs(change["mu"]) < 0.01


def test_a_constant_drift_has_students_interval_and_no_bias():
    x = lp.Model.named("bm").simulate([1, 2], 0, 0.1, 30, seed=1)[0]
    fit, exact = lp.Model.named("bm").fit(x, 0.1), stats.ttest_1samp(np.diff(x) / 0.1, 0).confidence_interval()
    assert fit.conf_int().loc["mu"].tolist() == pytest.approx(exact, abs=0.04 * fit.std_err["mu"])
    assert fit.corrected().tolist() == pytest.approx(fit.params.tolist(), abs=1e-3)


def test_the_interval_ends_where_the_test_rejects(rates):
    for name, ends in rates.conf_int().iterrows():
        assert [rates.test(name, end).pvalue for end in ends] == pytest.approx([0.05, 0.05], abs=0.004)
    test = rates.test("a2", -0.09)
    restricted = CEV.fit(rates.data.values, 1 / 252, fixed={"a2": -0.09})
    assert test.statistic == pytest.approx(-math.sqrt(2 * (rates.loglik - restricted.loglik)), abs=1e-3)
    assert test.restricted == pytest.approx(restricted.params.to_dict(), rel=1e-3)
    narrow, wide = rates.conf_int(0.8), rates.conf_int(0.99)
    assert (wide["lower"] < narrow["lower"]).all() and (narrow["upper"] < wide["upper"]).all()


def test_the_parametrisation_and_the_units_do_not_matter(rates):
    other = lp.Model.named("cev").fit(rates.data.values * 100, 12 / 252)
    assert (-12 * other.conf_int().loc["kappa"][::-1]).tolist() == pytest.approx(
        rates.conf_int().loc["a2"].tolist(), rel=0.01
    )
    assert -12 * other.corrected()["kappa"] == pytest.approx(rates.corrected()["a2"], rel=0.01)


def test_a_long_run_mean_is_unbounded_unless_there_is_reversion():
    weak, strong = (fit_of(OU, [kappa, 0, 1], 0, 1 / 52, 520).conf_int() for kappa in (0.1, 5))
    assert weak["lower"]["kappa"] < 0 and weak.loc["mu"].tolist() == [-math.inf, math.inf]
    assert strong["lower"]["kappa"] > 0 and -1 < strong["lower"]["mu"] < 0 < strong["upper"]["mu"] < 1


def test_an_interval_reaches_over_a_near_zero_that_is_not_rejected():
    walk = np.cumsum(0.1 + 0.3 * np.random.default_rng(1).normal(size=(3, 240))[2])
    fit = OU.fit(walk, 1 / 12)
    assert fit.test("kappa", 0.002).pvalue < 0.05 < fit.test("kappa", 0).pvalue
    assert fit.conf_int()["lower"]["kappa"] == 0


def test_the_test_holds_its_size_where_the_classical_one_does_not():
    def pvalues(fit):
        test = fit.test("b", -0.2, draws=199, seed=int(1e9 * abs(fit.loglik)))
        return {"ours": test.pvalue, "normal": test.normal_pvalue}

    study = LINEAR.study([0, -0.2, 1], 0, 1 / 12, 60, 200, seed=1, statistic=pvalues)
    assert stats.kstest(study.statistics["ours"], "uniform").pvalue > 0.01
    assert (study.statistics["normal"] < 0.1).mean() > 0.22


def test_a_parameter_that_the_diffusion_shows_only_in_a_product():
    x = OU.simulate([1, 0, 1], 0, 0.02, 500, seed=1)[0]
    plain, shared = OU.fit(x, 0.02), lp.Model("kappa*(mu - x)", "sqrt(2*kappa*v)").fit(x, 0.02)
    assert shared.test("kappa", 1).pvalue == pytest.approx(plain.test("kappa", 1).pvalue, abs=0.01)
    assert shared.corrected()["kappa"] == pytest.approx(plain.corrected()["kappa"], abs=0.01)


def test_bounds_fixed_parameters_and_unequal_steps():
    times = np.cumsum(np.random.default_rng(1).exponential(1 / 52, 400))
    model = lp.Model("kappa*(mu - x)", "sigma", bounds={"kappa": (0, None), "sigma": (1.1, 5)})
    fit = model.fit(OU.simulate([0.1, 0, 1], 0, times=times, seed=1)[0], times=times, fixed={"mu": 0})
    ends = fit.conf_int()
    assert fit.at_bound == ("sigma",) and ends["lower"].tolist() == pytest.approx([0, math.nan, 1.1], nan_ok=True)
    assert 1.1 < ends["upper"]["sigma"] < 1.2 and 0 <= fit.corrected()["kappa"] < fit.params["kappa"]


def test_an_explosive_path():
    fit = fit_of(OU, [-1, 0, 1], 1, 1 / 52, 520)
    gap = (fit.conf_int() - fit.conf_int(method="wald")).div(fit.std_err, axis=0)
    assert gap.abs().max(axis=None) < 0.2


def test_the_bootstrap_agrees_on_short_steps():
    fit = fit_of(OU, [1, 0, 1], 0, 1 / 20, 200, fixed={"mu": 0})
    assert fit.corrected(method="bootstrap", draws=999)["kappa"] == pytest.approx(fit.corrected()["kappa"], abs=0.06)
    null = fit.params["kappa"] - 1.3 * fit.std_err["kappa"]
    assert fit.test("kappa", null, method="bootstrap").pvalue == pytest.approx(fit.test("kappa", null).pvalue, abs=0.06)
    gap = (fit.conf_int(0.8, method="bootstrap", draws=99) - fit.conf_int(0.8)).div(fit.std_err, axis=0)
    assert gap.abs().max(axis=None) < 0.4
    assert fit.bootstrap(200).table()["sd"]["sigma"] == pytest.approx(fit.std_err["sigma"], rel=0.15)


def test_results_repeat_and_stand_in_the_summary(rates):
    copy = pickle.loads(pickle.dumps(rates))
    assert copy.conf_int().equals(rates.conf_int()) and copy.corrected(seed=1).equals(rates.corrected(seed=1))
    assert not rates.corrected(seed=2).equals(rates.corrected(seed=1))
    line = next(line for line in rates.summary().splitlines() if line.startswith("a2"))
    expected = [rates.params["a2"], rates.std_err["a2"], rates.corrected()["a2"], *rates.conf_int().loc["a2"]]
    assert [float(cell) for cell in line.split()[1:]] == pytest.approx(expected, rel=1e-3)


def test_refusals(rates):
    x = OU.simulate([1, 0, 1], 0, 0.1, 100, seed=1)[0]
    pretending, held = OU.fit(x, 0.1, estimator="pfml"), OU.fit(x, 0.1, fixed={"mu": 0})
    assert pretending.conf_int().equals(pretending.conf_int(method="wald")) and "Wald" in pretending.summary()
    for call, message in [
        (pretending.corrected, "needs the estimator 'fiml'"),
        (lambda: pretending.test("kappa", 1), "needs the estimator 'fiml'"),
        (lp.Model.named("bm").fit(np.arange(20.0), 1).corrected, "a fit that converged"),
        (lambda: held.test("mu", 1), "fixed or not identified"),
        (lambda: held.test("nu", 1), "the parameters are"),
        (lambda: held.test("sigma", -1), "cannot give these data"),
        (lambda: held.test("kappa", math.nan), "finite value"),
        (lambda: held.test("kappa", 1, alternative="up"), "alternative must be"),
        (lambda: held.conf_int(95), "level is the coverage"),
        (lambda: held.conf_int(0.999, draws=99), "needs draws="),
        (lambda: held.conf_int(method="profile"), "no method"),
    ]:
        with pytest.raises(lp.ModelError, match=message):
            call()


def test_the_profile_is_right_where_the_steps_are_long():
    model = lp.Model.named("ou")
    x = model.simulate([2, 1, 1], dt=1, n=200, paths=8, seed=5)[7]
    fit, (before, after) = model.fit(x, dt=1), (x[:-1], x[1:])
    free, held = (np.var(after - slope * before) for slope in (np.polyfit(before, after, 1)[0], np.exp(-20)))
    assert fit.test("kappa", 20).statistic == pytest.approx(-np.sqrt(200 * np.log(held / free)), abs=1e-3)
    assert fit.conf_int().loc["kappa", "upper"] == np.inf


def test_a_ratio_whose_error_has_no_mean_is_not_corrected():
    model = lp.Model.named("logistic")
    fit = model.fit(model.simulate([0.5, 100, 0.2], 100, 1 / 52, 260, 99, seed=1)[98], 1 / 52)
    assert fit.corrected()["r"] < fit.params["r"] < 0 and fit.corrected()["K"] == fit.params["K"]
