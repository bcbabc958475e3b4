"""Estimation: the optimum, its standard errors, and the verdicts."""

import math
import pickle

import numpy as np
import pytest
from truths import cir_path, euler_path

import lamperti as lp


@pytest.fixture(scope="module")
def rates():
    return cir_path([0.8, 0.06, 0.1], 0.05, 1 / 52, 2000, seed=3)


@pytest.mark.parametrize(
    ("name", "method", "estimates", "loglik"),
    [
        ("cir", "euler", [0.14514, 0.073185, 0.06520], 1694.259),
        ("ckls", "hermite", [0.08818, 0.084313, 0.78396, 1.4838], 1792.537),
    ],
)
def test_fed_funds(fed_funds, name, method, estimates, loglik):
    fit = lp.Model.named(name).fit(fed_funds, dt=1 / 12, method=method)
    assert fit.converged and fit.loglik == pytest.approx(loglik, abs=5e-4)
    np.testing.assert_allclose(fit.params, estimates, rtol=4e-5)


def test_euler_fit_is_least_squares(rates):
    design, n = np.column_stack([np.ones(2000), rates[:-1]]) / 52, 2000
    slopes, (squares,), *_ = np.linalg.lstsq(design, np.diff(rates))
    fit = lp.Model("a + b*x", "s").fit(rates, 1 / 52, method="euler")
    np.testing.assert_allclose(fit.params, [*slopes, math.sqrt(52 * squares / n)], rtol=1e-8)
    np.testing.assert_allclose(fit.cov.iloc[:2, :2], squares / n * np.linalg.inv(design.T @ design), rtol=1e-7)
    assert fit.std_err["s"] == pytest.approx(fit.params["s"] / math.sqrt(2 * n))
    loglik = -n / 2 * (1 + math.log(2 * math.pi * squares / n))
    assert (fit.aic, fit.bic) == pytest.approx((6 - 2 * loglik, 3 * math.log(n) - 2 * loglik))
    assert fit.conf_int(method="wald").loc["a", "upper"] == pytest.approx(slopes[0] + 1.959964 * fit.std_err["a"])


@pytest.mark.parametrize(("size", "time"), [(100, 1), (1e-6, 1), (1e9, 31_557_600), (1, 1e-6)])
@pytest.mark.parametrize(("method", "digits"), [("hermite", 1e-6), ("auto", 1e-4)])  # rerouted steps are differenced
def test_units_do_not_matter(rates, size, time, method, digits):
    model = lp.Model.named("ckls")
    base, fit = model.fit(rates, 1 / 52, method=method), model.fit(rates * size, time / 52, method=method)
    kappa, mu, sigma, gamma = base.params
    expected = [kappa / time, mu * size, sigma * size ** (1 - gamma) / math.sqrt(time), gamma]
    np.testing.assert_allclose(fit.params, expected, rtol=1e-6)
    assert fit.converged and fit.std_err["gamma"] == pytest.approx(base.std_err["gamma"], rel=digits)
    assert fit.loglik + 2000 * math.log(size) == pytest.approx(base.loglik, abs=1e-6)


UNSEEN = [  # drift, diffusion, truth, x0, dt
    ("r*x*(1 - x/K)", "s*x", [0.8, 5000, 0.2], 300, 0.1),
    ("a*x - b*x**3", "s", [1.0, 0.5, 0.9], 0.0, 0.02),
    ("k*(m - x)", "s", [3.0, -273_000, 2.0], -273_001, 0.01),
    ("k*x*(m - log(x))", "s*x", [1.0, -4.0, 0.4], 0.02, 0.02),
    ("-a*(x - m)/sqrt(d**2 + (x - m)**2)", "s", [3.0, 10.0, 0.5, 1.5], 10, 0.01),
    ("a*sin(b*x + c) - 0.2*x", "s", [3.0, 4.0, 1.0, 1.5], 0, 0.004),
    ("a - b*exp(c*x)", "exp(v + g*x)", [8.0, 0.5, 0.08, 2.0, -0.01], 40, 0.1),
    ("v*x/(h + x) - d*x", "sqrt(q*x)", [30.0, 5.0, 1.0, 2.0], 20, 0.02),
    ("-k*(x - m)", "sqrt(a + b*x + c*x**2)", [2.0, 1.0, 1.0, -0.6, 0.3], 1, 0.01),
    ("k*(m - x)", "s*sqrt(x*(1 - x))", [4.0, 0.3, 0.4], 0.3, 0.01),
    ("s**2*(a - x)", "s*x**g", [1.2, 4.0, 0.3], 4, 0.01),
    ("k*(m - x)", "s", [-0.1, 3.0, 1.0], 4, 0.01),
]


@pytest.mark.parametrize(("drift", "diffusion", "truth", "x0", "dt"), UNSEEN, ids=[case[0] for case in UNSEEN])
def test_the_default_start_finds_the_maximum_next_to_the_truth(drift, diffusion, truth, x0, dt):
    model = lp.Model(drift, diffusion)
    names = {**vars(math), **dict(zip(model.parameters, truth, strict=True))}
    mu, sigma = (eval(f"lambda x: {formula}", names) for formula in (drift, diffusion))
    for seed in range(3):
        x = euler_path(mu, sigma, x0, dt, 4000, seed)
        guided, fit = model.fit(x, dt, start=truth), model.fit(x, dt)
        assert guided.converged and np.all(np.abs(guided.params - truth) < 5 * guided.std_err)
        assert fit.converged and fit.loglik > guided.loglik - 1e-6


def test_a_fixed_parameter_gives_the_smaller_model(rates):
    fit, smaller = (
        lp.Model.named("ckls").fit(rates, 1 / 52, fixed={"gamma": 0.5}),
        lp.Model.named("cir").fit(rates, 1 / 52),
    )
    np.testing.assert_allclose(fit.params, [*smaller.params, 0.5], rtol=1e-5)
    np.testing.assert_allclose(fit.std_err, [*smaller.std_err, math.nan], rtol=1e-5)
    assert fit.fixed == ("gamma",) and fit.aic == pytest.approx(smaller.aic) and "fixed" in fit.summary()
    nothing_free = lp.Model.named("cir").fit(rates, 1 / 52, fixed=smaller.params)
    assert nothing_free.converged and nothing_free.loglik == pytest.approx(smaller.loglik)


def test_a_bound_is_reached_exactly_and_reported(rates):
    bounded = lp.Model("kappa*(mu - x)", "sigma*x**gamma", bounds={"gamma": (0.7, 2), "kappa": (0, None)})
    fit, fixed = bounded.fit(rates, 1 / 52), lp.Model.named("ckls").fit(rates, 1 / 52, fixed={"gamma": 0.7})
    assert (fit.converged, fit.at_bound, fit.not_identified, fit.params["gamma"]) == (True, ("gamma",), (), 0.7)
    np.testing.assert_allclose([fit.params, fit.std_err], [fixed.params, fixed.std_err], rtol=1e-6)
    with pytest.raises(lp.ModelError, match=r"start sets gamma to 3"):
        bounded.fit(rates, 1 / 52, start={"gamma": 3})


@pytest.mark.parametrize(
    ("drift", "diffusion", "which"),
    [("c - a*b*x", "s", ("a", "b")), ("c - a*x + 0*b", "s", ("b",)), ("c - a*x", "s + u", ("s", "u"))],
)
def test_parameters_that_are_not_identified_are_named(rates, drift, diffusion, which):
    fit, plain = lp.Model(drift, diffusion).fit(rates, 1 / 52), lp.Model("c - a*x", "s").fit(rates, 1 / 52)
    assert (fit.converged, fit.not_identified, fit.at_bound) == (True, which, ())
    assert tuple(fit.std_err.index[fit.std_err.isna()]) == which
    assert (fit.aic, fit.std_err["c"]) == pytest.approx((plain.aic, plain.std_err["c"]), rel=1e-6)
    assert f"Not identified: {', '.join(which)}" in fit.summary()


def test_a_likelihood_without_a_maximum_is_not_called_converged(rates):
    with pytest.raises(lp.DataError, match="values are equal"):
        lp.Model.named("ou").fit([1.0] * 8, 1)
    falling = lp.Model("exp(a)", "s").fit(rates - np.linspace(0, 1, 2001), 1 / 52)
    straight = lp.Model.named("bm").fit(np.arange(20.0), 1)
    for fit in (falling, straight):
        assert not fit.converged and fit.std_err.isna().all() and "Not converged" in fit.summary()
    assert "still moving: a" in falling.message


def test_missing_values_are_spanned_and_counted(rates):
    holed = rates.copy()
    holed[[5, 6, 900]] = math.nan
    kept = np.flatnonzero(np.isfinite(holed))
    fit, same = lp.Model.named("cir").fit(holed, 1 / 52), lp.Model.named("cir").fit(rates[kept], times=kept / 52)
    assert (fit.n_dropped, fit.n_transitions) == (3, 1997) and fit.loglik == pytest.approx(same.loglik, rel=1e-12)
    assert repr(pickle.loads(pickle.dumps(fit))) == str(fit.summary())


@pytest.mark.parametrize(
    ("name", "drift", "diffusion"), [("3/2", "a*x - b*x**2", "s*x**1.5"), ("ckls", "a - b*x", "s*x**g")]
)
def test_a_maximum_on_the_far_side_of_zero_mean_reversion(fed_funds, name, drift, diffusion):
    slipped = fed_funds.to_numpy() * np.where(np.arange(432) == 200, 1000, 100)
    fit, linear = lp.Model.named(name).fit(slipped, 1 / 12), lp.Model(drift, diffusion).fit(slipped, 1 / 12)
    assert fit.converged and fit.loglik == pytest.approx(linear.loglik, abs=1e-3)


@pytest.mark.parametrize(
    ("drift", "diffusion", "start"),
    [
        ("-k*x", "sqrt(s**2 + b**2*x**2)", None),
        ("-k**3*x", "s", [-0.5, 1]),
        ("-k**2*x", "s", [0, 1]),
        ("-a*b*x", "s", [0, 0, 1]),
    ],
)
def test_points_where_a_parameter_has_no_first_order_effect(drift, diffusion, start):
    x = [0.0]
    for shock in np.random.default_rng(3).normal(size=500):
        x.append(0.9 * x[-1] + 0.3 * shock)
    fit, plain = lp.Model(drift, diffusion).fit(x, 0.1, start=start), lp.Model("-k*x", "s").fit(x, 0.1)
    assert fit.converged and fit.loglik == pytest.approx(plain.loglik, abs=1e-3)
    assert fit.std_err["s"] == pytest.approx(plain.std_err["s"], rel=1e-3)


@pytest.mark.parametrize("start", [[50, 1, 3, 0.1], [1, 1, 1, 1], [0.5, 5, 0.1, 0.5], {"gamma": -3}])
def test_a_poor_start_does_no_harm(rates, start):
    model = lp.Model.named("ckls")
    assert model.fit(rates, 1 / 52, start=start).loglik == pytest.approx(model.fit(rates, 1 / 52).loglik, abs=1e-4)


def test_values_very_near_a_boundary_do_not_hide_a_parameter():
    model = lp.Model.named("cir")
    x = model.simulate([0.1, 0.1, 0.5], dt=1 / 12, n=600, seed=1)[0]
    fit = model.fit(x, dt=1 / 12)
    assert x.min() < 1e-20 and fit.converged and not fit.not_identified


def test_a_start_is_found_inside_milsteins_support(fed_funds):
    model = lp.Model.named("ckls")
    euler = model.fit(fed_funds, dt=1 / 12, method="euler")
    assert model.likelihood(fed_funds, dt=1 / 12, method="milstein")(euler.params) == -np.inf
    assert model.fit(fed_funds, dt=1 / 12, method="milstein").converged
