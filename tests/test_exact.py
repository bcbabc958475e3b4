"""The exact density, in closed form and by numerical solution, and the default that is built on it."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from truths import DISGUISES, cir_logpdf, cir_mean_and_variance, cir_path, differences, mp, ou_logpdf

import lamperti as lp
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.program import Inputs, Table
from lamperti.runtime.special import log_bessel

CIR = lp.Model.named("cir")
HARD = [
    ([0.5, 0.05, 0.1], 1 / 252, 5000),
    ([0.5, 0.025, 0.15], 1 / 12, 600),
    ([1.2, 0.05, 0.15], 1.0, 200),
    ([0.3, 0.02, 0.14], 1 / 252, 5000),
]


def test_log_bessel_everywhere():
    rng, inputs = np.random.default_rng(0), Inputs.new(0, equal_steps=True)
    order = np.concatenate([10 ** rng.uniform(-3, 3.5, 200) - 1, rng.uniform(-1, 35, 200), [2, 2000, 2]])
    z = np.concatenate([10 ** rng.uniform(-12, 3.5, 200), rng.uniform(0, 40, 200), [800, 10, 1e10]])
    columns = inputs.new_columns(2)
    truth = [float(mp.log(mp.besseli(v, x, maxterms=10**6)) - x) for v, x in zip(order, z, strict=True)]
    values = tabulate(Table(inputs, columns, log_bessel(*columns)), [], order, z)[0]
    np.testing.assert_allclose(values, truth, rtol=1e-13, atol=1e-12)


@pytest.mark.parametrize("method", ["exact", "auto"])
def test_where_others_overflow(method):
    assert CIR.logpdf(0.061, 0.06, 1 / 12, [2, 0.06, 0.02], method) == pytest.approx(5.41873987065, abs=1e-10)
    assert CIR.logpdf(2e-4, 1e-4, 1 / 12, [0.5, 0.06, 0.3], method) == pytest.approx(6.19531894421, abs=1e-10)


def log_normal(x1, x0, dt, kappa, mean, sigma):
    return ou_logpdf(mp.log(x1), mp.log(x0), dt, [kappa, mean, sigma]) - mp.log(x1)


def inverse_cir(x1, x0, dt, k, m, s):
    return cir_logpdf(1 / mp.mpf(x1), 1 / mp.mpf(x0), dt, [k * m, (k + s**2) / (k * m), s]) - 2 * mp.log(x1)


@pytest.mark.parametrize(
    ("drift", "diffusion", "truth"),
    [
        ("a*b", "c", lambda *s, a, b, c: ou_logpdf(*s, [mp.mpf("1e-45"), a * b * 10**45, c])),
        (
            "(a + b)*x/2",
            "x*sqrt(c)",
            lambda *s, a, b, c: log_normal(*s, mp.mpf("1e-45"), (a + b - c) / 2 * 10**45, c**0.5),
        ),
        ("-(x - a)/b", "exp(c)", lambda *s, a, b, c: ou_logpdf(*s, [1 / b, a, mp.exp(c)])),
        ("a*x*log(b/x)", "c*x", lambda *s, a, b, c: log_normal(*s, a, mp.log(b) - c**2 / (2 * a), c)),
        ("a - b*x", "sqrt(2*c*x)", lambda *s, a, b, c: cir_logpdf(*s, [b, a / b, (2 * c) ** 0.5])),
        ("a*b*(1 - x/b)", "c*x^0.5/10", lambda *s, a, b, c: cir_logpdf(*s, [a, b, c / 10])),
        ("a*x*(b - x)", "c*x*sqrt(x)", lambda *s, a, b, c: inverse_cir(*s, a, b, c)),
        (
            "a/x - b*x",
            "c",
            lambda y, x, t, a, b, c: cir_logpdf(y * y, x * x, t, [2 * b, (a + c * c / 2) / b, 2 * c]) + mp.log(2 * y),
        ),
    ],
)
def test_closed_forms_are_recognised_in_any_parametrisation(drift, diffusion, truth):
    theta = [0.9, 1.4, 0.6]
    likelihood = lp.Model(drift, diffusion).likelihood([0.75, 1.25], 0.5, method="exact")

    def exact(point):
        return truth(1.25, 0.75, 0.5, **dict(zip("abc", map(mp.mpf, point), strict=True)))

    assert likelihood.error(theta) == 0 and likelihood(theta) == pytest.approx(float(exact(theta)), rel=1e-12)
    for ours, theirs in zip(likelihood.derivatives(theta)[1:], differences(exact, theta), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize(
    ("drift", "diffusion"), [("a - b*x", "c*x"), ("a - b*x**2", "c*sqrt(x)"), ("a - b*x", "c*sqrt(x + 1)")]
)
def test_near_misses_are_not_recognised(drift, diffusion):
    with pytest.raises(lp.ModelError, match="no exact density in closed form"):
        lp.Model(drift, diffusion).source("exact")


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize(
    ("theta", "dt"), [*(row[:2] for row in HARD), ([0.1, 0.1, 0.5], 1 / 12), ([5, 0.05, 0.1], 20.0)]
)
def test_the_numerical_density_far_into_the_tails(disguise, theta, dt):
    drift, diffusion, forward, log_slope = DISGUISES[disguise]
    x0, distance = theta[1] * np.array([[0.02], [0.3], [1], [2.5]]), np.linspace(-20, 20, 41)
    mean, variance = cir_mean_and_variance(x0, dt, theta)
    x1 = mean + np.sqrt(variance) * distance
    x1 = np.where(x1 > 0, x1, mean * 10 ** (distance / 3))
    values = lp.Model(drift, diffusion).logpdf(forward(x1), forward(x0), dt, theta, "exact") + log_slope(x1)
    errors = np.abs(values - CIR.logpdf(x1, x0, dt, theta))
    assert errors[:, np.abs(distance) <= 6].max() < 1e-5 and errors.max() < 1e-3


@pytest.mark.parametrize("dt", [1e-8, 0.3, 2.0, 1000.0])
@pytest.mark.parametrize("start", [0.0, 3.0, 25.0])
def test_the_numerical_density_under_a_strong_drift(dt, start):
    """OU in sinh, started up to 25 stationary deviations away."""
    model = lp.Model("x*s**2/2 - sqrt(1 + x**2)*asinh(x)", "s*sqrt(1 + x**2)")
    x0 = start * 0.1
    x1 = x0 * math.exp(-dt) + 0.1 * math.sqrt(-math.expm1(-2 * dt)) * np.linspace(-5, 5, 11)
    values = model.logpdf(np.sinh(x1), np.sinh(x0), dt, [0.02**0.5], "exact") + np.log(np.cosh(x1))
    np.testing.assert_allclose(
        values, [float(ou_logpdf(end, x0, dt, [1, 0, 0.02**0.5])) for end in x1], atol=1e-5, rtol=0
    )


def test_auto_sees_a_boundary_that_the_series_cannot():
    x1, model = np.array([0.01, 0.3, 2.0, 9.0]), lp.Model("0", "s", domain=(0, math.inf))
    reflected = np.log(stats.norm.pdf(x1, 0.2, 0.7) + stats.norm.pdf(x1, -0.2, 0.7))
    np.testing.assert_allclose(model.logpdf(x1, 0.2, 1.0, [0.7]), reflected, atol=1e-9)
    walls = lp.Model("0", "s", domain=(1, 2))
    images = sum(stats.norm.pdf(1.3, centre + 2 * k, 0.4) for k in range(-9, 9) for centre in (1.5, 0.5))
    assert walls.logpdf(1.3, 1.5, 1.0, [0.4]) == pytest.approx(math.log(images), abs=1e-5)


@pytest.mark.parametrize("drift", ["-a*x/abs(x)", "-a*tanh(x*1e4)"])
def test_auto_sees_a_switch_that_the_series_cannot(drift):
    """Dry friction, whose density is in Karatzas and Shreve, section 6.5."""
    model, x0, x1, a = lp.Model(drift, "1", domain=(-math.inf, math.inf)), 0.4, np.array([0.1, 0.7, 2.0]), 1.5
    truth = stats.norm.pdf(x1, x0 - a) + a * np.exp(-2 * a * x1) * stats.norm.sf(x0 + x1 - a)
    np.testing.assert_allclose(model.logpdf(x1, x0, 1.0, [a]), np.log(truth), atol=2e-4 if "tanh" in drift else 1e-5)


def test_a_boundary_that_moves_with_a_parameter():
    model, theta = lp.Model("k*(m - x)", "s*sqrt(x - c)"), [0.8, 1.05, 0.3, 1.0]
    x = 1 + cir_path([0.8, 0.05, 0.3], 0.05, 0.25, 20, seed=4)
    likelihood = model.likelihood(x, 0.25)

    def exact(point):
        k, m, s, c = point
        return sum(cir_logpdf(b - c, a - c, 0.25, [k, m - c, s]) for a, b in pairwise(x))

    assert likelihood(theta) == pytest.approx(float(exact([mp.mpf(t) for t in theta])), abs=1e-4)
    np.testing.assert_allclose(likelihood.score(theta), differences(exact, theta)[0], rtol=2e-3)


def test_steps_that_share_a_line_beside_steps_that_cannot():
    """Rounded values that repeat, durations too far apart for one window, outliers, and a boundary that moves."""
    model, theta = lp.Model("k*(m - x)", "s*sqrt(x - c)"), np.array([0.8, 1.05, 0.3, 1.0])
    dt = np.resize([0.02, 0.25, 1.0], 600)
    x = 1.001 + cir_path([0.8, 0.05, 0.3], 0.05, dt, 600, seed=4).round(2)
    x[[100, 400]] = 1.9

    def exact(point):
        k, m, s, c = point
        return CIR.logpdf(x[1:] - c, x[:-1] - c, dt, [k, m - c, s])

    likelihood = model.likelihood(x, dt)
    np.testing.assert_allclose(likelihood.per_step(theta), exact(theta), atol=1e-5, rtol=0)
    slopes = np.transpose([(exact(theta + move) - exact(theta - move)) / 2e-7 for move in 1e-7 * np.eye(4)])
    sizes = np.abs(slopes).mean(axis=0)
    np.testing.assert_allclose(likelihood.per_step(theta, 1) / sizes, slopes / sizes, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize(("theta", "dt"), [row[:2] for row in HARD[1:]])
def test_derivatives_of_the_numerical_density(method, theta, dt):
    drift, diffusion, forward, _ = DISGUISES["ratio"]
    x = cir_path(theta, 0.002, dt, 300, seed=6)
    likelihood, closed = (
        lp.Model(drift, diffusion).likelihood(forward(x), dt, method=method),
        CIR.likelihood(x, dt, method="exact"),
    )
    scale = np.sqrt((closed.per_step(theta, 1) ** 2).sum(axis=0))  # about one over each standard error
    for ours in (likelihood.score(theta), likelihood.per_step(theta, 1).sum(axis=0)):
        np.testing.assert_allclose(ours / scale, closed.score(theta) / scale, atol=1e-3)
    np.testing.assert_allclose(
        (likelihood.hessian(theta) - closed.hessian(theta)) / np.outer(scale, scale), 0, atol=1e-3
    )
    assert likelihood([0.5, 0.05, -0.1]) == -math.inf


@pytest.mark.parametrize("mean", [0.005, 0.03, 0.1, 0.25])
def test_mass_piled_on_a_boundary_that_moves(mean):
    x1, model = np.array([1e-6, 1e-3, 0.05, 0.3]), lp.Model("k*(m - x)", "s*sqrt(x - c)")
    values = model.logpdf(x1 - 0.7, 0.04 - 0.7, 0.5, [0.8, mean - 0.7, 0.4, -0.7])
    np.testing.assert_allclose(values, CIR.logpdf(x1, 0.04, 0.5, [0.8, mean, 0.4]), atol=1e-5, rtol=0)


def maximum_by_scipy(x, dt, start):
    def cost(logs):
        kappa, mu, sigma = np.exp(logs)
        c = 4 * kappa / (sigma**2 * -np.expm1(-kappa * dt))
        return -np.sum(
            stats.ncx2.logpdf(c * x[1:], 4 * kappa * mu / sigma**2, c * x[:-1] * np.exp(-kappa * dt)) + np.log(c)
        )

    best = optimize.minimize(cost, np.log(start), method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-8})
    return np.exp(best.x), -best.fun


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("row", [*range(4), "random times", "treasury"])
def test_the_default_fit_is_the_exact_one(disguise, row):
    if row == "treasury":
        x, dt, theta = lp.load_example().to_numpy() / 100, 1 / 252, [0.04, 0.05, 0.04]
    else:
        theta, dt, n = HARD[1 if row == "random times" else row]
        dt = np.random.default_rng(0).exponential(dt, n) if row == "random times" else dt
        x = cir_path(theta, theta[1], dt, n, seed=5)
    estimates, loglik = maximum_by_scipy(x, dt, theta)
    drift, diffusion, forward, log_slope = DISGUISES[disguise]
    for fit, shift in ((lp.Model(drift, diffusion).fit(forward(x), dt), log_slope(x[1:]).sum()), (CIR.fit(x, dt), 0)):
        assert fit.converged and fit.loglik + shift == pytest.approx(loglik, abs=2e-3)
        assert np.all(np.abs(fit.params - estimates) < 0.005 * fit.std_err)
        assert fit.loglik_error < 2e-3 and (fit.n_rerouted > 0) == (row not in (0, "treasury"))
        np.testing.assert_allclose(fit.std_err, CIR.fit(x, dt, method="exact").std_err, rtol=2e-3)


def test_real_series(fed_funds):
    treasury = lp.load_example() / 100
    for name, data, dt, estimates, loglik in [
        ("ou", fed_funds, 1 / 12, [0.26128, 0.071705, 0.022368], 1566.467),
        ("cir", fed_funds, 1 / 12, [0.21894, 0.072067, 0.066644], 1688.785),
        ("cir", treasury, 1 / 252, [0.040548, 0.049910, 0.043398], 88208.214),
        ("cir", treasury, None, [0.052753, 0.052361, 0.047901], 87657.926),
    ]:
        fit, default = (lp.Model.named(name).fit(data, dt, method=method) for method in ("exact", "auto"))
        assert fit.converged and fit.loglik == pytest.approx(loglik, abs=5e-4)
        np.testing.assert_allclose(fit.params, estimates, rtol=4e-5)
        assert default.loglik == pytest.approx(fit.loglik, abs=1e-3)
        assert np.all(np.abs(default.params - fit.params) < 1e-3 * fit.std_err)


@pytest.mark.parametrize(("drift", "diffusion"), [("k*(m - x)", "s"), ("k*(m - x) - 1e-9*x**3", "s")])
def test_a_series_that_alternates_has_no_maximum(drift, diffusion):
    fit = lp.Model(drift, diffusion).fit([1, -1, 0.9, -1.1, 1, -0.8, 1.1, -1], 1)
    assert not fit.converged and fit.std_err.isna().all()


def test_a_long_step_among_many_wells():
    """A coarse cell takes the drift for a steady one, which would shield the step. The truth is Bloch's expansion."""
    x0, x1, dt, cell = -0.7242, -0.9801, 40.0, np.arange(64) * 2 * np.pi / 64
    potential, n = np.fft.fft(9 * np.sin(cell) ** 2 / 0.49 + 15 * np.cos(cell)) / 128, np.arange(-15, 16)
    total = 0
    for waves in 5 * (n + np.arange(40)[:, None] / 40):
        rates, modes = np.linalg.eigh(np.diag(0.245 * waves**2) + potential[n[:, None] - n])
        total += np.vdot(np.exp(1j * waves * x0) @ modes, np.exp(1j * waves * x1) @ modes * np.exp(-rates * dt)).real
    truth = math.log(total / 16 / np.pi) - 0.6 / 0.49 * (math.cos(5 * x1) - math.cos(5 * x0))
    assert lp.Model("3*sin(5*x)", "0.7").logpdf(x1, x0, dt, []) == pytest.approx(truth, abs=1e-5)


def test_a_model_without_a_closed_form_obeys_chapman_and_kolmogorov():
    model, theta = lp.Model.named("double-well"), [2.0, 1.0, 0.8]
    via = np.linspace(-3.5, 3.5, 281)
    joined = integrate.trapezoid(np.exp(model.logpdf(via, -1.2, 0.7, theta) + model.logpdf(1.5, via, 2.3, theta)), via)
    assert math.log(joined) == pytest.approx(model.logpdf(1.5, -1.2, 3.0, theta), abs=1e-5)


@pytest.mark.parametrize("dt", [1.0, 30.0])
def test_a_diffusion_that_grows_with_the_state_on_the_whole_line(dt):
    model = lp.Model("x*s**2/2 - k*sqrt(1 + x**2)*asinh(x)", "s*sqrt(1 + x**2)")  # sinh of OU
    y = 0.9 * math.exp(-0.2 * dt) + math.sqrt(-math.expm1(-0.4 * dt) / 0.4) * np.linspace(-20, 20, 21)
    values = model.logpdf(np.sinh(y), math.sinh(0.9), dt, {"s": 1, "k": 0.2}) + np.log(np.cosh(y))
    np.testing.assert_allclose(values, [float(ou_logpdf(end, 0.9, dt, [0.2, 0, 1])) for end in y], atol=1e-4, rtol=0)


@pytest.mark.parametrize("noise", [1e-2, 3e-3, 1e-3, 1e-5])
def test_a_nearly_deterministic_model(noise):
    model = lp.Model("x*(1 - x)*(-log(x/(1 - x)) + s**2*(1 - 2*x)/2)", "s*x*(1 - x)")  # the logistic function of OU
    y = -3 * math.exp(-0.25) + 0.44 * noise * np.linspace(-6, 6, 5)
    x = 1 / (1 + np.exp(-y))
    values = model.logpdf(x, 1 / (1 + math.exp(3)), 0.25, [noise]) + np.log(x * (1 - x))
    np.testing.assert_allclose(values, [float(ou_logpdf(end, -3, 0.25, [1, 0, noise])) for end in y], atol=1e-5, rtol=0)


def test_a_density_that_is_out_of_reach_is_refused():
    """Thousands of deviations at speed, and then a rest: neither a mesh nor the saddle point will do."""
    with pytest.raises(lp.ModelError, match="out of reach"):
        lp.Model("-x - x**3", "s").logpdf(1e-5, 1.0, 20.0, [1e-4])
