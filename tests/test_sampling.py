"""The laws of sampling intervals, against closed forms and high-precision quadrature."""

import datetime
import math
import pickle

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import lamperti as lp
from lamperti.sampling import (
    DayNight,
    Discrete,
    Empirical,
    Exponential,
    Fixed,
    Gamma,
    LogNormal,
    Mixture,
    Scipy,
    StateDependent,
    Uniform,
    as_law,
)

TWO_POINT = Discrete([0.05, 0.2], [2, 1])
LAWS = [
    Fixed(0.3),
    Uniform(1 / 252),
    Exponential(1e-7),
    Gamma(2.0, 0.3),
    Gamma(0.1, 40),
    LogNormal(5.0, 0.8),
    TWO_POINT,
    Empirical(intervals=np.random.default_rng(1).exponential(size=20_000)),
    Mixture([Exponential(1.0), Fixed(3.0), Uniform(0.01)], [1, 2, 3]),
    DayNight(Exponential(0.01), Uniform(1.0), 1 / 3),
    Scipy(stats.weibull_min(1.5, scale=3)),
    Scipy(stats.triang(0.3, loc=1)),
    Scipy(stats.beta(0.6, 0.5)),
    Scipy(stats.geom(0.2)),
]
each_law = pytest.mark.parametrize("law", LAWS, ids=repr)


def test_the_laws_are_reached_from_the_package(python):
    assert python("import lamperti as lp; print(lp.sampling.Exponential(0.25))").strip() == "Exponential(mean=0.25)"


@pytest.mark.parametrize(
    ("law", "moments", "var_chi2", "var_delta0"),
    [
        (Fixed(0.1), [1, 1, 1, 1], 0.0, 0.0),
        (Uniform(0.1), [1, 4 / 3, 2, 16 / 5], 0.6274313753350491, 0.2788583890377996),
        (Exponential(0.1), [1, 2, 6, 24], 1.0, 0.75),
        (TWO_POINT, [1, 3 / 2, 11 / 4, 43 / 8], 0.654248432029735, 0.4109535571783751),
        (Scipy(stats.uniform(0, 0.2)), [1, 4 / 3, 2, 16 / 5], 0.6274313753350491, 0.2788583890377996),
        (Scipy(stats.expon(scale=0.1)), [1, 2, 6, 24], 1.0, 0.75),
    ],
    ids=repr,
)
def test_the_constants_of_proposition_5(law, moments, var_chi2, var_delta0):
    assert [law.moment(k) / 0.1**k for k in (1, 2, 3, 4)] == pytest.approx(moments, rel=1e-13)
    assert (law.var_chi2, law.var_delta0) == pytest.approx((var_chi2, var_delta0), abs=1e-13)


def test_m_is_that_of_table_2():
    b = np.geomspace(1e-6, 40, 30)
    k, r = np.sqrt(2 * b), np.sqrt(b / 2)
    phi, tail, chi2 = stats.norm.pdf(r), special.ndtr(-r), stats.chi2(1).pdf(b)
    table = {
        Exponential(3.0): [np.exp(-k), np.exp(-k) / k, np.exp(-k) * (1 + k) / k**3],
        Uniform(3.0): [tail, phi / r - tail, (phi / r**3 - phi / r + tail) / 3],
        Fixed(3.0): [b * chi2, chi2, chi2 / b],
    }
    for law, rows in table.items():
        np.testing.assert_allclose([law.m(q, b) for q in (0, 2, 4)], rows, rtol=1e-11)


@each_law
def test_the_constants_obey_the_tower_law(law):
    unit = law.scaled(1)
    for n, k in [(0, 0), (2, -1), (0, 3), (4, 2), (8, -4), (16, -6), (20, 1)]:
        truth = special.factorial2(n + 1) / (n + 1) * unit.moment(n // 2 + k)
        assert law.constant(n, k) == pytest.approx(truth, rel=1e-11)
    assert law.constant(3, 1) == 0


@pytest.mark.parametrize("shape", [0.3, 1, 4])
def test_products_of_conditional_moments(shape):
    def weighted(k, u):  # E[Delta0**k times the density of u]
        order, a = shape + k - 0.5, mp.mpf(shape)
        bessel = special.kv(order, float(u) * math.sqrt(2 * shape))
        return 2 * a**a / mp.gamma(a) / mp.sqrt(2 * mp.pi) * (u * u / (2 * a)) ** (order / 2) * bessel

    for n, *powers in [(0, 1, 2), (6, -2, -1), (10, -3, 1, -2, 2)]:

        def integrand(t, n=n, powers=powers):
            u = mp.exp(t)
            return 2 * u ** (n + 1) * weighted(0, u) * mp.fprod(weighted(k, u) / weighted(0, u) for k in powers)

        truth = sum(integrand(t / 8) for t in range(-480, 42)) / 8
        assert Gamma(1.0, shape).constant(n, *powers) == pytest.approx(float(truth), rel=1e-12)


def test_means_that_do_not_exist_are_infinite():
    pareto = Scipy(stats.pareto(2.5))
    assert Exponential(1).constant(0, -1) == Uniform(1).moment(-1) == pareto.moment(3) == math.inf
    assert pareto.constant(0, 3) == pareto.constant(2, 1, 1) == Scipy(stats.pareto(1.5)).var_delta0 == math.inf
    assert pareto.moment(2) == pytest.approx(5, rel=1e-11)
    assert Gamma(1, 1.25).constant(0, -1) == pytest.approx(5, rel=1e-11)


@each_law
def test_the_quadrature_rule_and_the_draws(law):
    intervals, weights = law.quadrature()
    assert len(intervals) < 400
    assert np.all(weights > 0) and np.all(np.diff(intervals) >= 0)
    for k in range(5):
        assert weights @ intervals**k == pytest.approx(law.moment(k), rel=1e-11)
    draws = law.draw(20_000, seed=1)
    assert np.array_equal(draws, law.draw(20_000, seed=1)) and draws.min() > 0
    for rate in (0.3 / law.mean, 3 / law.mean):
        discount = np.exp(-rate * draws)
        assert weights @ np.exp(-rate * intervals) == pytest.approx(discount.mean(), abs=discount.std() / 35 + 1e-14)
    assert isinstance(law.draw(seed=1), float) and law.draw((2, 3), 1).shape == (2, 3)


@pytest.mark.parametrize("tolerance", [1e-4, 1e-8, 1e-12])
def test_the_rule_meets_its_tolerance(tolerance):
    rates = np.geomspace(1e-3, 1e9, 200)
    for law, truth in [(Gamma(1, a), (1 + rates / a) ** -a) for a in (0.3, 1, 30)] + [
        (Uniform(1), -np.expm1(-2 * rates) / (2 * rates))
    ]:
        intervals, weights = law.quadrature(tolerance)
        assert np.abs(np.exp(-np.outer(rates, intervals)) @ weights - truth).max() < tolerance


@each_law
def test_laws_pickle_and_compare(law):
    copy = pickle.loads(pickle.dumps(law))
    assert copy == law and hash(copy) == hash(law) and repr(copy) == repr(law)
    assert LAWS.count(law) == 1 and law.scaled(7).mean == pytest.approx(7) and law.scaled(7) != law


def test_day_and_night_share_the_time():
    law = DayNight(Fixed(1.0), Fixed(10.0), 1 / 3)
    draws = law.draw(100_000, seed=1)
    assert draws[draws == 1].sum() / draws.sum() == pytest.approx(1 / 3, abs=0.01)
    assert law.var_chi2 == pytest.approx(Discrete([1, 10], [1 / 3, 2 / 30]).var_chi2, rel=1e-12)


def test_an_empirical_law_from_dates():
    dates = pd.to_datetime(["2024-01-04", "2024-01-05", "2024-01-05", "2024-01-08", "2024-01-09"])
    days = Empirical(intervals=[datetime.timedelta(d) for d in (1, 3, 1)])
    assert Empirical(dates) == Empirical(pd.Series(1.0, dates)) == days
    assert days.mean == pytest.approx(5 / 3 / 365.25) == Exponential(pd.Timedelta(hours=40)).mean
    assert Empirical([0, 1, 4, 5]).probabilities == pytest.approx([2 / 3, 1 / 3])


def test_a_mean_that_depends_on_the_last_value():
    law, x = StateDependent(Exponential(1), "0.01*(1 + x^2)"), np.repeat([0.0, 3.0], 10_000)
    assert law == as_law("exponential:0.01*(1 + x^2)") == pickle.loads(pickle.dumps(law))
    assert law.draw(x=x, seed=1).reshape(2, -1).mean(axis=1) == pytest.approx([0.01, 0.1], rel=0.04)
    assert law.var_delta0 == pytest.approx(0.75) and StateDependent(Fixed(1), np.exp).draw(x=0.0) == 1
    with pytest.raises(lp.ModelError, match="depends on the last value"):
        law.moment(2)
    with pytest.raises(lp.ModelError, match="is -1 at x = -1"):
        StateDependent(Fixed(1), lambda x: x).mean_at([1, -1])


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("exponential:1/252", Exponential(1 / 252)),
        ("Gamma: 2, 0.5", Gamma(2, 0.5)),
        ("log-normal:,1", LogNormal(2, 1)),
        ("uniform", Uniform(2)),
        ("empirical", Empirical(intervals=[1, 3])),
        ("discrete:1/20@2,1/5@1", TWO_POINT),
        ("mixture:gamma:1,2@1,fixed:3@3", Mixture([Gamma(1, 2), Fixed(3)], [0.25, 0.75])),
        ("day-night:exponential:1@1/3,uniform:9", DayNight(Exponential(1), Uniform(9), 1 / 3)),
        ("scipy:weibull_min,1.5,scale=3", Scipy(stats.weibull_min(1.5, scale=3))),
    ],
)
def test_laws_as_text(text, law):
    assert as_law(text, np.array([1.0, 3.0])) == law


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Exponential(0), "positive, finite"),
        (lambda: Uniform(math.nan), "positive, finite"),
        (lambda: Exponential(np.exp), "StateDependent"),
        (lambda: Discrete([0, 1]), "positive, finite"),
        (lambda: Discrete([1, 2], [1]), "2 finite numbers"),
        (lambda: Mixture([1, 2]), "not a law"),
        (lambda: Scipy(stats.norm(5)), "zero or negative"),
        (lambda: Scipy(stats.poisson(3)), "zero or negative"),
        (lambda: Scipy(stats.pareto(0.5)), "finite mean"),
        (lambda: as_law("poisson:1"), "no sampling law"),
        (lambda: as_law("gamma:1"), "gamma:MEAN,SHAPE"),
        (lambda: as_law("exponential"), "time stamps"),
        (lambda: as_law("scipy:describe"), "no distribution"),
        (lambda: as_law("exponential:a*x"), "only x and numbers"),
        (lambda: Exponential(1).constant(2, 0.5), "whole numbers"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(lp.ModelError, match=message):
        make()
