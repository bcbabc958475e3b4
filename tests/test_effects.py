"""The bias and variance of the three estimators, against closed forms and independent computations.

sampling_effects.json holds series from exact rational arithmetic, and values at a finite interval from the
Ornstein-Uhlenbeck process's closed forms and from an extrapolated birth-death chain.
"""

import json
import pickle
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import lamperti as lp
from lamperti.sampling import DayNight, Discrete, Exponential, Fixed, Gamma, LogNormal, StateDependent, Uniform
from lamperti.theory.effects import pfml_bias

TRUTHS = json.loads((Path(__file__).parent / "sampling_effects.json").read_text())
LAWS = {
    "dirac": Fixed,
    "uniform": Uniform,
    "exponential": Exponential,
    "twopoint": lambda mean: Discrete([mean / 2, 2 * mean], [2, 1]),
}
CASES = {"theta_alone": ["theta"], "sigma2_alone": ["sigma2"], "drift_only": ["a", "k"], "diffusion_only": ["b", "c"]}
ESTIMATORS = ("fiml", "ioml", "pfml")
CIR = (0.5, 0.05, 0.1)


def reference(name):
    entry = TRUTHS[name]
    params = {key: float(Fraction(value)) for key, value in entry["params"].items()}
    return lp.Model(entry["drift"], f"sqrt({entry['variance']})"), params


def gap(found, expected):
    """In units of the standard deviations."""
    scale = np.sqrt(np.diag(expected))
    return np.abs((np.asarray(found) - np.asarray(expected)) / np.outer(scale, scale)).max()


@pytest.mark.parametrize("name", TRUTHS)
def test_every_coefficient_of_the_series(name):
    model, params = reference(name)
    for law, estimators in TRUTHS[name]["series"].items():
        for estimator, cases in estimators.items():
            for case, tables in cases.items():
                names = CASES.get(case, list(model.parameters))
                order = 3 if name == "state_dependent" else 5
                found = model.sampling_effects(params, LAWS[law](0.01), estimator, names, order).coefficients
                for quantity, table in ({case: tables} if case == "information" else tables).items():
                    for key, expected in table.items():
                        entry = (slice(len(expected)), *map(names.index, key.split(",")))
                        coefficients = getattr(found, quantity.replace("variance", "cov"))[entry]
                        assert coefficients == pytest.approx(expected, rel=1e-8, abs=1e-8)


@pytest.mark.parametrize(
    ("name", "mean", "law"),
    [(name, mean, law) for name in TRUTHS for mean, laws in TRUTHS[name]["finite"].items() for law in laws],
)
def test_every_value_at_a_finite_interval(name, mean, law):
    (model, params), estimators = reference(name), TRUTHS[name]["finite"][mean][law]
    close = {"rel": 1e-4, "abs": 5e-6 if name == "state_dependent" else 1e-12}
    for case in estimators["FIML"].keys() - {"information"}:
        full = model.sampling_effects(params, LAWS[law](float(Fraction(mean))), estimate=CASES.get(case))
        for estimator, cases in estimators.items():
            effect = full.of(estimator)
            assert effect.error < 1e-3 and effect.order is None
            for key, expected in cases[case]["variance"].items():
                assert effect.cov.loc[tuple(key.split(","))] == pytest.approx(expected, **close)
            for key, expected in cases[case].get("bias", {}).items():
                assert effect.bias[key] == pytest.approx(expected, **close)
            information = full.information - (estimator == "IOML") * full.information_loss
            for key, expected in cases.get("information", {}).items() if case == "joint" else ():
                assert information.loc[tuple(key.split(","))] == pytest.approx(expected, **close)


@pytest.mark.parametrize(
    ("law", "assumed"),
    [
        (LogNormal(0.05, 1.5), None),
        (Gamma(2.0, 0.5), None),
        (DayNight(Exponential(1e-6), Fixed(2e-3), 0.3), None),
        (lp.sampling.as_law(stats.pareto(2.5, scale=0.02)), None),
        (Exponential(1 / 12), 1 / 52),
        (Fixed(1 / 52), 1 / 4),
    ],
    ids=str,
)
def test_pfml_matches_the_first_autocorrelation_of_ou(law, assumed):
    intervals, weights = law.quadrature()
    kappa = -np.log(weights @ np.exp(-3 * intervals)) / (assumed or law.mean)
    expected = [kappa - 3, 0, 0.2 * np.sqrt(kappa / 3) - 0.2]
    effect = lp.Model.named("ou").sampling_effects((3, 1, 0.2), law, "pfml", assumed=assumed)
    assert effect.bias.to_numpy() == pytest.approx(expected, rel=1e-4, abs=1e-7)
    quick = pfml_bias(lp.Model.named("ou"), (3, 1, 0.2), law, assumed=assumed)
    assert quick.to_numpy() == pytest.approx(expected, rel=1e-3, abs=2e-5)


@pytest.mark.parametrize(("params", "law"), [(CIR, Uniform(1.0)), ((0.3, 0.02, 0.14), Discrete([0.02, 0.1]))])
def test_a_change_of_state_changes_nothing(params, law):
    """x/(1 + x) hides CIR's closed form, so this is the series and the spectrum against Bessel functions."""
    hidden = lp.Model("(1-x)*(kappa*(mu*(1-x) - x) - sigma**2*x*(1-x))", "sigma*sqrt(x)*(1-x)**1.5", domain=(0, 1))
    found, expected = (model.sampling_effects(params, law) for model in (hidden, lp.Model.named("cir")))
    for name in ESTIMATORS:
        assert gap(found.of(name).cov, expected.of(name).cov) < 1e-4
    assert found.of("pfml").bias.to_numpy() == pytest.approx(expected.of("pfml").bias.to_numpy(), rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("order", [None, 2])
def test_units_of_state_and_time_change_nothing(order):
    model, state, time = lp.Model.named("cir"), 1e-30, 3e7
    factors = np.array([1 / time, state, np.sqrt(state / time)])
    plain = model.sampling_effects(CIR, Discrete([0.01, 0.05]), "pfml", order=order)
    scaled = model.sampling_effects(CIR * factors, Discrete([0.01 * time, 0.05 * time]), "pfml", order=order)
    assert gap(scaled.cov / np.outer(factors, factors) / time, plain.cov) < 1e-5
    assert (scaled.bias / factors).to_numpy() == pytest.approx(plain.bias.to_numpy(), rel=1e-5, abs=1e-8)


@pytest.mark.parametrize(
    ("drift", "diffusion", "params"),
    [
        ("k*(m - x)", "s*sqrt(2*k*(1 + x**2/20))", (1, 0.3, 0.7)),
        ("a*sin(x) - k*x", "s*exp(b*cos(x))", (0.5, 1, 1, 0.2)),
    ],
)
def test_the_series_approaches_the_other_route_at_its_order(drift, diffusion, params):
    model, gaps = lp.Model(drift, diffusion), []
    for mean in (0.08, 0.04):
        exact, series = (model.sampling_effects(params, LAWS["twopoint"](mean), order=k) for k in (None, 2))
        gaps.append([np.abs(exact.of(name).cov - series.of(name).cov).to_numpy().max() for name in ESTIMATORS])
        gaps[-1].append(np.abs(exact.of("pfml").bias - series.of("pfml").bias).max())
        assert gap(series.cost_of_discreteness - exact.cost_of_discreteness + exact.cov, exact.cov) < 2e-2
    assert np.log2(np.divide(*gaps)) == pytest.approx(3, abs=0.4)


def test_seconds_keep_the_digits_of_the_costs():
    (model, params), mean = reference("ou"), 3e-8
    drift = model.sampling_effects(params, Exponential(mean), "pfml", ["theta"])
    assert drift.bias["theta"] == pytest.approx(-500 / 3 * mean**2, rel=1e-5)
    assert drift.cost_of_randomness.iloc[0, 0] == pytest.approx(150 * mean, rel=1e-5)
    assert drift.cost_of_discreteness.iloc[0, 0] == pytest.approx(4000 * mean**2, rel=1e-5, abs=0)


def test_a_law_with_mass_at_every_tiny_scale():
    (model, params), law = reference("ou"), Gamma(1e-4, 0.1)  # too skewed for the default to be the series
    exact, series = (model.sampling_effects(params, law, "ioml", ["sigma2"], order) for order in (None, 3))
    assert exact.order is None and gap(exact.cov, series.cov) < 1e-5


def test_proposition_6():
    (model, params), law = reference("cubic"), Uniform(0.002)
    second, fourth = (stats.gennorm(4, scale=2**0.25).moment(k) for k in (2, 4))
    sixth = 1.5 * second
    first_order = (1 - 0.5) * (2 * -9 * -fourth + 6 * fourth) / (12 * sixth)  # (6.12)
    series = model.sampling_effects(params, law, "pfml", ["theta"], 3, assumed=0.001)
    assert series.coefficients.bias[1, 0] == pytest.approx(first_order, rel=1e-9)
    same = StateDependent(law, "0.002")  # which has no series
    exact = model.sampling_effects(params, same, "pfml", ["theta"], assumed=0.001)
    assert exact.bias["theta"] == pytest.approx(series.bias["theta"], rel=1e-3) and gap(exact.cov, series.cov) < 1e-4
    wrong = model.sampling_effects(params, law, "pfml", ["sigma2"], assumed=0.001)
    assert wrong.bias["sigma2"] == pytest.approx(1, abs=0.01)  # (6.13)


@pytest.mark.parametrize(
    ("mean_at", "close"),
    [("exp(2*x)/20", 1e-5), (lambda x: np.where(x > 0.1025, 0.02, 0.1), 3e-4)],
    ids=["smooth", "jump"],
)
def test_intervals_that_depend_on_the_state_against_a_chain_of_normal_steps(mean_at, close):
    """The jump lies midway between two of the chain's states, which makes the chain's own error about 1e-4."""
    model, params = reference("ou")
    law = StateDependent(Discrete([1, 3]), mean_at)
    x = np.linspace(-1.6, 1.6, 641)
    times = np.array([0.5, 1.5])[:, None] * law.mean_at(x)

    def log_step(theta, t):
        return stats.norm.logpdf(
            x, (x * np.exp(-theta * t))[..., None], np.sqrt(-np.expm1(-2 * theta * t) / 2 / theta)[..., None]
        )

    def score(log_density, theta):
        return (log_density(theta + 1e-4) - log_density(theta - 1e-4)) / 2e-4

    step = np.exp(log_step(10, times)) * (x[1] - x[0]) / 2
    chain = step.sum(axis=0)
    seen = np.linalg.matrix_power(chain, 1024)[len(x) // 2]
    mean, joint = seen @ times.mean(axis=0), seen[:, None] * chain
    full = (seen[:, None] * step * score(lambda theta: log_step(theta, times), 10) ** 2).sum()
    integrated = (joint * score(lambda theta: np.logaddexp(*log_step(theta, times)), 10) ** 2).sum()

    effect = model.sampling_effects(params, law, "pfml", "theta")
    assert effect.mean_interval == pytest.approx(mean, rel=close)
    assert [effect.of(name).cov.iloc[0, 0] for name in ("fiml", "ioml")] == pytest.approx(
        [mean / full, mean / integrated], rel=close
    )
    limit = 10 + effect.bias["theta"]
    h, above, below = (score(lambda theta: log_step(theta, mean), limit + d) for d in (0, 1e-2, -1e-2))
    slope = (joint * (above - below)).sum() / 2e-2
    assert abs((joint * h).sum() / slope) < 10 * close < abs(effect.bias["theta"])
    later = np.linalg.solve(np.eye(len(x)) - chain + seen, (chain * h).sum(axis=1))
    assert effect.cov.iloc[0, 0] == pytest.approx(mean * (joint * h * (h + 2 * later)).sum() / slope**2, rel=close)


def test_a_kink_and_a_wall_agree():
    """|X| for the drift -k sign(x) is Brownian motion reflected at 0; independent steps tell only its mean."""
    wall = lp.Model("-k", "1", domain=(0, np.inf)).sampling_effects([2.0], Fixed(40.0))
    kink = lp.Model("-k*x/abs(x)", "1").sampling_effects([2.0], Fixed(40.0))
    assert [wall.information.iloc[0, 0], kink.information.iloc[0, 0]] == pytest.approx([0.25, 0.25], rel=1e-5)


def test_the_continuous_record_when_a_parameter_is_in_both_formulas():
    effect = lp.Model("-k*x", "s*sqrt(k)").sampling_effects((2.0, 3.0), Fixed(0.1))
    assert effect.continuous_cov.to_numpy() == pytest.approx(4 * np.outer([1, -0.75], [1, -0.75]))

    assert effect.cov.loc["k", "k"] == pytest.approx(np.expm1(0.4) / 0.1) and not effect.cost_of_randomness.any(
        axis=None
    )


@pytest.mark.parametrize(
    ("model", "params", "law", "options", "message"),
    [
        ("cir", (0.5, 0.05, 0.2), Fixed(0.1), {"order": 2}, "stationary mean that does not exist.*x = 0"),
        ("gbm", (0.1, 0.2), Fixed(0.1), {}, "no stationary law"),
        ("ou", (1, 0, 1), Fixed(100), {}, "not identified"),
        ("ou", (1, 0, 1), Fixed(1), {"estimator": "ml"}, "no estimator 'ml'"),
        ("ou", (1, 0, 1), Fixed(1), {"estimate": ["theta"]}, "estimate names 'theta'"),
        ("ou", (1, 0, 1), Fixed(1), {"estimate": []}, "nothing to estimate"),
        ("ou", (1, 0, 1), Fixed(1), {"order": 2.5}, "whole number"),
        ("ou", (1, 0, 1), Fixed(1), {"assumed": 2}, "FIML has none"),
        ("ou", (1, 0, 1), Fixed(1), {"estimator": "pfml", "assumed": 2, "order": 1}, "bias stays"),
        ("ou", (1, 0, 1), StateDependent(Fixed(1), "exp(x)"), {"order": 1}, "do not depend on the state"),
        ("ou", (1, 0, 1), stats.pareto(2.5), {"order": 3}, "moment of the intervals that is infinite"),
        (("-a*b*x", "s"), (1, 1, 1), Fixed(0.1), {}, "not identified"),
        (("-a*b*x", "s"), (1, 1, 1), Fixed(0.1), {"order": 1}, "not identified"),
        (("-k*x*abs(x)", "s"), (1, 1), Fixed(0.1), {"order": 2}, "kink at x = 0"),
        (("k*(2 - x)", "s*sqrt(x - c)"), (1, 0.5, 1), Discrete([0.02, 0.2]), {"estimator": "pfml"}, "no limit"),
        (("-x - abs(x - c)/2", "s"), (1, 1), Uniform(0.1), {"estimator": "pfml"}, "moves a kink"),
    ],
)
def test_refusals_name_their_cause(model, params, law, options, message):
    with pytest.raises(lp.ModelError, match=message):
        (lp.Model.named(model) if isinstance(model, str) else lp.Model(*model)).sampling_effects(params, law, **options)


def test_a_result_keeps_the_order_asked_for_and_can_be_pickled():
    effect = lp.Model.named("ou").sampling_effects((1, 0, 1), "discrete:1,2", "PFML", ["sigma", "kappa"])
    other = lp.Model.named("ou").sampling_effects((1, 0, 1), Discrete([1, 2]), "pfml", ["kappa", "sigma"])
    assert list(effect.bias.index) == ["sigma", "kappa"] and gap(effect.cov.iloc[::-1, ::-1], other.cov) < 1e-6
    copy = pickle.loads(pickle.dumps(effect))
    assert copy.cov.equals(effect.cov) and copy.information.equals(effect.information) and "PFML" in repr(copy)
