"""The stationary law, against exact laws and high-precision quadrature."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import lamperti as lp
from lamperti.runtime import maths
from lamperti.runtime.longrun.stationary import stationary_law


def law_of(model, *theta):
    model = lp.Model.named(model) if isinstance(model, str) else lp.Model(*model)
    return stationary_law(model._compiled, theta)


SHIFTED = ("k*(m - x)", "s*sqrt(x - c)")
EXACT = [
    ("ou", (0.5, 0.3, 0.4), stats.norm(0.3, 0.4)),
    ("ou", (0.5, 3e20, 4e19), stats.norm(3e20, 4e19)),
    ("ou", (0.5, 0, 4e-25), stats.norm(0, 4e-25)),
    ("ou", (0.5, -1e4, 0.1), stats.norm(-1e4, 0.1)),
    ("cir", (0.5, 0.05, 0.1), stats.gamma(5, scale=0.01)),
    ("cir", (0.5, 0.05, 1), stats.gamma(0.05)),  # reflected
    ("cir", (0.5, 5e12, 1e4), stats.gamma(5e4, scale=1e8)),
    ("ckls", (0.5, 2, 2, 1), stats.invgamma(1.25, scale=0.5)),
    ("jacobi", (2, 0.25, 0.5), stats.beta(4, 12)),
    ("jacobi", (0.5, 0.6, 1), stats.beta(0.6, 0.4)),
    ("pearson", (0.5, 0, 1, 0, 3), stats.t(2, scale=math.sqrt(1.5))),
    ("pearson", (2, 5.04, -1, 10.1, -25.5), stats.beta(1.6, 2.4, 5, 0.1)),  # both ends move
    (SHIFTED, (0.5, 4, 1, 3), stats.gamma(1, 3)),
]


@pytest.mark.parametrize(("model", "theta", "exact"), EXACT)
def test_exact_laws(model, theta, exact):
    law, q = law_of(model, *theta), np.array([1e-4, 0.01, 0.3, 0.5, 0.77, 0.999])
    x = exact.ppf(q)
    assert law.support == pytest.approx(exact.support(), rel=1e-12)
    np.testing.assert_allclose(law.pdf(x), exact.pdf(x), rtol=2e-8)
    np.testing.assert_allclose(law.cdf(x), exact.cdf(x), rtol=2e-8)
    np.testing.assert_allclose(law.sf(x), exact.sf(x), rtol=2e-8)
    np.testing.assert_allclose(exact.cdf(law.quantile(q)), q, rtol=2e-8)
    uniform = np.random.default_rng(1).random(10_000)
    np.testing.assert_allclose(exact.cdf(law.sample(10_000, 1)), uniform, atol=1e-7)
    assert law.mean() == pytest.approx(exact.mean(), abs=1e-10 * (x[4] - x[2]), rel=1e-11)
    assert law.variance() == pytest.approx(exact.var(), rel=1e-9, abs=0)


def test_far_tails_keep_their_digits():
    law = law_of("cir", 0.5, 0.05, 0.1)
    x, exact = np.array([1e-40, 1e-8, 1.0, 6.0]), stats.gamma(5, scale=0.01)
    for ours, theirs in ((law.pdf, exact.pdf), (law.cdf, exact.cdf), (law.sf, exact.sf)):
        np.testing.assert_allclose(ours(x), theirs(x), rtol=1e-7)
    assert law.quantile(1e-200) == pytest.approx(exact.ppf(1e-200), rel=1e-8, abs=0)
    assert list(law.cdf([-1, 0, 1e9, np.inf])) == [0, 0, 1, 1]
    assert list(law.pdf([-1, 1e9])) == [0, 0]
    assert list(law.quantile([0, 1])) == [0, np.inf]


def test_means_that_barely_exist_and_those_that_do_not():
    gamma = law_of("cir", 0.5, 1.001, 1)
    assert gamma.moment(-1) == pytest.approx(1000, rel=1e-10)
    assert gamma.expect(lambda x: maths.log(x) / x) == pytest.approx(1000 * special.digamma(0.001), rel=1e-9)
    assert law_of("cir", 0.5, 1, 1).moment(-1) == math.inf
    assert law_of("jacobi", 0.5, 0.99, 1).expect(lambda x: maths.log(1 - x)) == pytest.approx(
        special.digamma(0.01) - special.digamma(1), rel=1e-9
    )
    cev = law_of("ckls", 0.09, 0.08, 0.8, 1.5)
    assert cev.mean() == pytest.approx(0.07708346290148, rel=1e-11)
    assert cev.variance() == math.inf
    x = cev.formulas.x
    assert [cev.exists(x * x / maths.log(2 + x) ** k) for k in (1, 2)] == [False, True]
    assert math.isnan(law_of("pearson", 0, 0, 1, 0, 1).mean())  # Cauchy
    assert law_of("ou", 0.5, 0.3, 0.4).expect(maths.exp) == pytest.approx(math.exp(0.38), rel=1e-11)


@pytest.mark.parametrize(
    ("model", "theta", "log_density", "points"),
    [
        ("double-well", (1, 1, 0.02), lambda x: (x**2 - x**4 / 2 - 0.5) / 0.0004, [-2, -1.1, -1, -0.9, 0.9, 1, 1.1, 2]),
        (("x - x**3 + c", "0.1"), (0.01,), lambda x: 100 * (x**2 - x**4 / 2 + x / 50), np.linspace(-2, 2, 17)),
        (("-a*abs(x - 1)*(x - 1) - 1", "1"), (3,), lambda x: -2 * abs(x - 1) ** 3 - 2 * x, [-9, -1, 0, 1, 2, 9]),
        (
            ("-tanh(a*x) - x", "1"),
            (1e3,),
            lambda x: -mpmath.log(mpmath.cosh(1e3 * x)) / 500 - x * x,
            [-9, -0.01, 0, 0.01, 9],
        ),
        (("a*sin(x) - x/9", "1"), (2,), lambda x: -4 * mpmath.cos(x) - x * x / 9, np.linspace(-30, 30, 31)),
    ],
)
def test_several_modes_kinks_and_switches(model, theta, log_density, points):
    law = law_of(model, *theta)
    mass, *moments = (mpmath.quad(lambda x, k=k: x**k * mpmath.exp(log_density(x)), list(points)) for k in range(3))
    x = law.formulas.x
    np.testing.assert_allclose(law.means([x, x * x]), [float(m / mass) for m in moments], rtol=1e-10, atol=1e-10)
    assert law.pdf(1.01) == pytest.approx(float(mpmath.exp(log_density(1.01)) / mass), rel=1e-8)


def test_a_mode_beyond_the_range_of_the_formulas_is_found():
    """log X has the density exp(V), with a low peak at 0, a deep valley and the main peak at 150."""
    law = law_of(("x*(1 - a*log(x)*(log(x) - 50)*(log(x) - 150))", "sqrt(2)*x"), 1e-4)
    assert law.expect(maths.log) == pytest.approx(150, abs=0.1)


def test_running_integrals_solve_the_stationary_equation():
    """The integral of mu pi up to x is sigma**2 pi/2."""
    law = law_of("ait-sahalia", 0.2, 0.3, -0.5, 0.6, 0.3, 0.2, 0.4, 3)
    grid = law.grid([law.formulas.mu], deep=True)
    below, above = grid.running(grid.terms[0])
    seen = (grid.x > 1e-6) & (grid.x < 1e6)
    x = grid.x[seen]
    flux = 0.5 * (0.3 + 0.2 * x + 0.4 * x**3) * np.exp(grid.log_pdf[seen])
    np.testing.assert_allclose(np.where(x < 1, below[seen], -above[seen]), flux, rtol=1e-9)


def test_draws_are_seeded_and_follow_the_law():
    law = law_of("jacobi", 0.5, 0.6, 1)
    draws = law.sample(20_000, seed=1)
    assert np.array_equal(draws, law.sample(20_000, seed=1))
    assert law.reflected
    assert stats.kstest(draws, stats.beta(0.6, 0.4).cdf).pvalue > 0.01
    assert law_of("jacobi", 0.5, 0.99, 1).sample(100, seed=1).max() < 1


@pytest.mark.parametrize(
    ("model", "theta", "message"),
    [
        ("ou", (0, 0, 1), "no stationary law"),
        ("cir", (1, 0, 1), "infinite mass near x = 0"),
        ("ou", (1, 0, -1), "diffusion must be positive"),
        ("ou", (1, math.nan, 1), "give a finite value"),
        (("a/(x - c) - x", "1"), (1, 2), "may live on"),
    ],
)
def test_refusals(model, theta, message):
    with pytest.raises(lp.ModelError, match=message):
        law_of(model, *theta)
