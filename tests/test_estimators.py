"""IOML and PFML, against exact laws averaged by brute force."""

import json
import pickle

import numpy as np
import pytest
from scipy import special, stats
from truths import DISGUISES, cir_path

import lamperti as lp
from lamperti.cli import main
from lamperti.runtime.inference.sandwich import sandwich
from lamperti.runtime.integrated.exponential import Gathered
from lamperti.runtime.steps import Steps
from lamperti.sampling import Discrete, Exponential, Fixed, Gamma, LogNormal, StateDependent, Uniform

# For dX = -10 X dt + dW, by law and observations a year: the exact log densities, and (4.15) with J = 3.
Y0, Y1 = [0.0, 0.0, 0.1, 0.3, -0.2], [0.0, 0.05, 0.12, 0.1, 0.25]
EXACT = {
    ("uniform", 252): [2.20554072328, 1.40213591387, 1.88883351988, -1.92086186577, -13.99124494736],
    ("exponential", 252): [2.42805898962, 1.30391969492, 1.95971403895, -1.64205913673, -7.71004106326],
    ("twopoint", 252): [2.02583879661, 1.49976897176, 1.91700140759, -1.69539187107, -12.43719573132],
    ("uniform", 12): [0.92284645297, 0.78210114085, 0.81475136117, 0.57079879082, -0.85415541002],
    ("exponential", 12): [1.08857322206, 0.87076817447, 0.95560645188, 0.495626942, -1.02653990112],
    ("twopoint", 12): [0.78272351705, 0.74360493203, 0.71626363202, 0.6573572529, -0.97661783126],
}
PROPOSITION_3 = {
    ("exponential", 252): [2.42805901002, 1.30391974146, 1.95971398463, -1.64206238271, -7.71004692125],
    ("exponential", 12): [1.08437313036, 0.86535060756, 0.94792096804, 0.47685438303, -1.06944288843],
}
LAWS = {"uniform": Uniform, "exponential": Exponential, "twopoint": lambda m: Discrete([m / 2, 2 * m], [2, 1])}
DRIFT, DIFFUSION, DISGUISE, LOG_SLOPE = DISGUISES["log"]


@pytest.fixture(scope="module")
def ou():
    return lp.Model.named("ou")


@pytest.fixture(scope="module")
def cir():
    return lp.Model.named("cir")


@pytest.fixture(scope="module")
def hidden():
    """The log of a square-root process, for which lamperti knows no closed form."""
    return lp.Model(DRIFT, DIFFUSION)


def fine_rule(law):
    """Intervals and log weights that owe nothing to the law's own rules."""
    if isinstance(law, Discrete):
        return law.intervals, np.log(law.probabilities)
    if isinstance(law, Uniform):
        roots, weights = special.roots_sh_legendre(500)
        return 2 * law.mean * roots**4, np.log(4 * roots**3 * weights)
    r = np.exp(np.arange(-48, 10, 0.1))
    shape = stats.lognorm(1, scale=np.exp(-0.5)) if isinstance(law, LogNormal) else stats.expon
    return law.mean * r, shape.logpdf(r) + np.log(0.1 * r)


def averaged_cir(x, law, theta):
    (kappa, mu, sigma), x0, x1 = theta, x[:-1, None], x[1:, None]
    dt, log_weights = fine_rule(law.scaled(1))
    dt = np.minimum(dt * law.mean_at(x0), 100 / kappa)
    c, q = -2 * kappa / (sigma**2 * np.expm1(-kappa * dt)), 2 * kappa * mu / sigma**2 - 1
    u, v = np.sqrt(c * x0 * np.exp(-kappa * dt)), np.sqrt(c * x1)
    bessel = np.where(u * v > 1e8, (4 * np.pi * u * v) ** -0.5, special.ive(q, 2 * u * v))
    return special.logsumexp(np.log(c * bessel) - (u - v) ** 2 + q * np.log(v / u) + log_weights, axis=1)


def numerically(function, theta, step=1e-3):
    """Gradient and Hessian in the logs of the parameters' sizes."""
    moves = step * np.diag(theta)
    gradient = [function(theta + a) - function(theta - a) for a in moves]
    hessian = [
        [sum(i * j * function(theta + i * a + j * b) for i in (1, -1) for j in (1, -1)) for a in moves] for b in moves
    ]
    return np.array(gradient) / (2 * step), np.array(hessian) / (2 * step) ** 2


@pytest.mark.parametrize(("name", "frequency"), EXACT)
def test_log_densities_of_the_papers_design(ou, name, frequency):
    law = LAWS[name](1 / frequency)
    np.testing.assert_allclose(ou.logpdf(Y1, Y0, law, [10, 0, 1]), EXACT[name, frequency], rtol=0, atol=1e-8)
    if name == "exponential":
        series = ou.logpdf(Y1, Y0, law, [10, 0, 1], "hermite", 3)
        np.testing.assert_allclose(series, PROPOSITION_3[name, frequency], rtol=0, atol=1e-10)


@pytest.mark.parametrize("make", [*LAWS.values(), lambda m: LogNormal(m, 1)], ids=[*LAWS, "lognormal"])
@pytest.mark.parametrize(
    ("theta", "mean"), [((0.5, 0.05, 0.1), 1 / 252), ((1.2, 0.05, 0.15), 1.0), ((0.5, 0.025, 0.2), 1 / 12)]
)
def test_auto_is_exact_for_short_steps_long_steps_and_at_a_boundary(cir, hidden, make, theta, mean):
    law = make(mean)
    x = cir_path(theta, theta[1], law.draw(60, seed=1), 60, seed=2)
    x[31] = x[30]
    truth = averaged_cir(x, law, theta)
    for model, y, expected in ((cir, x, truth), (hidden, DISGUISE(x), truth - LOG_SLOPE(x[1:]))):
        likelihood = model.likelihood(y, estimator="ioml", sampling=law)
        np.testing.assert_allclose(likelihood.per_step(theta), expected, rtol=0, atol=2e-6)
        assert abs(likelihood(theta) - expected.sum()) < 2 * likelihood.error(theta) + 1e-7 < 1e-4


@pytest.mark.parametrize(
    ("law", "disguised"),
    [
        (Exponential(1 / 252), False),
        (Exponential(0.5), False),
        (Uniform(1 / 252), False),
        (LogNormal(1.0, 1), False),
        (Uniform(0.5), True),
        (StateDependent(Exponential(1), lambda x: 1e-4 / x), False),
    ],
    ids=str,
)
def test_score_and_hessian(cir, hidden, law, disguised):
    theta = np.array([1.2, 0.05, 0.12])
    x = cir_path(theta, 0.04, law.mean_at(0.05), 24, seed=3)
    x[11] = x[10]
    model, y = (hidden, DISGUISE(x)) if disguised else (cir, x)
    _, score, hessian = model.likelihood(y, estimator="ioml", sampling=law).derivatives(theta)
    gradient, curvature = numerically(lambda point: averaged_cir(x, law, point).sum(), theta)
    np.testing.assert_allclose(score * theta, gradient, rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(hessian * np.outer(theta, theta), curvature, rtol=1e-3, atol=1e-4)


def test_far_tails_and_strong_drifts(ou):
    """Against Brownian motion with drift, whose average over a gamma law is a Bessel function."""
    x1, shape = np.array([1e-9, 0.3, -2.0, 5.0, 30.0, 120.0]), 1.5
    for drift in (1e-3, 12.0):
        rate, order = shape + drift**2 / 2, shape - 0.5
        z = np.abs(x1) * np.sqrt(2 * rate)
        factor = 2 * shape**shape / special.gamma(shape) / np.sqrt(2 * np.pi) * (z / (2 * rate)) ** order
        truth = np.log(factor * special.kve(order, z)) - z + drift * x1
        for method in ("auto", "euler"):
            found = ou.logpdf(x1, 0.0, Gamma(1, shape), [1e-13, drift * 1e13, 1], method)
            np.testing.assert_allclose(found, truth, rtol=0, atol=1e-8)


def test_the_two_exact_routes_agree_in_a_strong_drift_that_dies_down():
    """A gamma law of shape nearly 1 is averaged node by node; the exponential law takes one Green's function."""
    model, rng = lp.Model("-a*x**3", "s"), np.random.default_rng(6)
    x0 = rng.uniform(0.3, 1.5, 40)
    x1 = x0 * rng.uniform(0.3, 1, 40)
    by_nodes, direct = (model.logpdf(x1, x0, law, [1, 0.06]) for law in (Gamma(1, 1 + 1e-12), Exponential(1)))
    np.testing.assert_allclose(by_nodes, direct, rtol=0, atol=1e-5)


def test_one_greens_function_serves_a_whole_series(cir):
    """If it failed, the quadrature would give the same number unnoticed, in fifty times as long."""
    theta, x = [1.2, 0.05, 0.15], cir_path([1.2, 0.05, 0.15], 0.05, 0.1, 300, seed=2)
    total = Gathered(cir._compiled, Steps.along(x, 0.1)).evaluate(theta, 1e-6).values.item()
    assert total == pytest.approx(cir.logpdf(x[1:], x[:-1], Gamma(0.1, 1 + 1e-12), theta).sum(), abs=1e-5)


def test_a_step_of_length_zero_under_a_law_with_a_pole(ou):
    truth = np.log(Gamma(1, 0.55).moment(-0.5) / np.sqrt(2 * np.pi))
    assert ou.logpdf(0.0, 0.0, Gamma(1, 0.55), [1e-13, 0, 1]) == pytest.approx(truth, abs=1e-8)
    assert ou.logpdf(0.0, 0.0, Gamma(1, 0.5), [1, 0, 1]) == np.inf


@pytest.mark.parametrize(("make", "order"), [(Exponential, 0), (Exponential, 2), (Uniform, 0), (Uniform, 2)])
def test_the_error_of_the_series_falls_with_its_order(cir, make, order):
    theta, x = (1.2, 0.05, 0.15), np.array([0.05, 0.05])
    errors = [
        cir.logpdf(x[1], x[0], law, theta, "hermite", order) - averaged_cir(x, law, theta)[0]
        for law in (make(1 / 50), make(1 / 100))
    ]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order + 1, abs=0.2)


@pytest.mark.parametrize("law", [Exponential(0.5), Uniform(0.5)], ids=str)
def test_outside_the_range_the_density_is_zero(cir, law):
    assert cir.logpdf([-1.0, 0.0, np.inf], 0.05, law, [1, 0.05, 0.1]).tolist() == [-np.inf] * 3
    value, score, _ = cir.likelihood([0.04, 0.05, 0.06], estimator="ioml", sampling=law).derivatives([1, 0.05, -0.1])
    assert value == -np.inf and not score.any()


def test_ioml_is_consistent_and_pfml_has_its_known_limit(ou):
    law, n = Exponential(1 / 12), 40_000
    x, rng = [0.0], np.random.default_rng(4)
    for decay, shock in zip(np.exp(-10 * law.draw(n, rng)).tolist(), rng.standard_normal(n).tolist(), strict=True):
        x.append(decay * x[-1] + ((1 - decay**2) / 20) ** 0.5 * shock)
    limit = 12 * np.log(1 + 10 / 12)
    for estimator, kappa, variance in (("ioml", 10, 99.32), ("pfml", limit, 34.58)):
        fit = ou.fit(x, estimator=estimator, sampling=law, fixed={"mu": 0})
        assert fit.converged and abs(fit.params["kappa"] - kappa) < 3 * fit.std_err["kappa"]
        assert fit.std_err["kappa"] == pytest.approx((variance / (n / 12)) ** 0.5, rel=0.05)
        assert estimator.upper() in fit.summary()


def test_a_gap_of_a_thousand_relaxation_times_has_a_hessian(cir):
    long, longer = (cir.likelihood([0.05, 0.06], dt).hessian([1, 0.05, 0.1]) for dt in (100.0, 1000.0))
    np.testing.assert_allclose(longer, long, rtol=1e-3)  # by differences


def test_the_sandwich_sees_serial_correlation():
    noise = np.random.default_rng(5).standard_normal((2, 200_002))
    scores = np.array([noise[0, 2:] + noise[0, 1:-1] + noise[0, :-2], noise[1, 2:] + noise[0, :-2]])
    np.testing.assert_allclose(sandwich(np.eye(2), scores) / 200_000, [[9, 3], [3, 2]], rtol=0.08)


def test_the_law_comes_from_the_times_unless_it_is_given(ou):
    times, x, theta = np.array([0, 1, 4, 5, 6.0]) / 100, [0.1, 0.2, 0.1, 0.0, 0.05], [1, 0, 1]
    own = lp.sampling.Empirical(times)
    for estimator in ("ioml", "pfml"):
        likelihood = pickle.loads(pickle.dumps(ou.likelihood(x, times=times, estimator=estimator)))
        assert (likelihood.estimator, likelihood.sampling) == (estimator, own)
        assert likelihood(theta) == ou.likelihood(x, estimator=estimator, sampling=own)(theta)
        assert ou.likelihood(x, 0.1, estimator=estimator)(theta) == ou.likelihood(x, 0.1)(theta)
    assert ou.likelihood(x, times=times, estimator="pfml")(theta) == pytest.approx(ou.likelihood(x, 0.015)(theta))
    assert ou.likelihood(x, times=times, estimator="ioml", sampling="exponential").sampling.mean == pytest.approx(0.015)
    assert ou.likelihood(x, times=times).sampling is None
    assert ou.likelihood(x, sampling=Fixed(0.1))(theta) == ou.likelihood(x, 0.1)(theta)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2, 3], {"estimator": "ml", "dt": 1}, "fiml, ioml, pfml"),
        ([1, 2, 3], {"estimator": "ioml"}, "sampling="),
        ([1, 2, 3], {"sampling": Uniform(1)}, "FIML needs the time"),
        ([1, 2, 3], {"estimator": "ioml", "sampling": 0.1}, "not a law"),
        ([1, 2, 3], {"estimator": "ioml", "sampling": Uniform(1), "method": "bridge"}, "simulated"),
        ([1, 2, np.nan, 3], {"estimator": "ioml", "sampling": Uniform(1)}, "missing after position 1"),
        ([1, 2, 2], {"estimator": "ioml", "sampling": Gamma(1, 0.5)}, "repeats after position 1"),
    ],
)
def test_mistakes_are_named(ou, x, options, message):
    with pytest.raises((lp.ModelError, lp.DataError), match=message):
        ou.likelihood(x, **options)


@pytest.mark.parametrize("estimator", ["fiml", "ioml", "pfml"])
def test_trades_are_fitted_from_the_command_line(ou, fed_funds_file, capsys, estimator):
    path = fed_funds_file.with_name("trades_clean.csv")
    assert main(["fit", str(path), "--model", "ou", "--column", "PRICE", "--estimator", estimator, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    likelihood = ou.likelihood(lp.read_series(path, "PRICE"), estimator=estimator)
    value, score, hessian = likelihood.derivatives(printed["params"])
    assert value == pytest.approx(printed["loglik"]) and score @ np.linalg.solve(-hessian, score) < 1e-6


def test_pfml_states_the_bias_at_the_truth_behind_its_estimates():
    model, law = lp.Model.named("ou"), lp.sampling.Exponential(1 / 12)
    x = model.simulate([10, 0, 1], n=4000, sampling=law, seed=1).values[0]
    fit = model.fit(x, estimator="pfml", sampling=law, fixed={"mu": 0})
    kappa = fit.params["kappa"]  # exactly, the limit is 12 log(1 + kappa/12)
    assert fit.bias["kappa"] == pytest.approx(kappa - 12 * np.expm1(kappa / 12), rel=0.01)
    assert f"kappa by {fit.bias['kappa']:+.2g}" in " ".join(fit.summary().split()) and np.isnan(fit.bias["mu"])
    assert model.fit(x, estimator="ioml", sampling=law).bias.eq(0).all()
