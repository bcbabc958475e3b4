"""Theorem 4.3's covariance and stationary draws, beside what a user would write with scipy."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy import integrate
from scipy.stats import sampling

import lamperti as lp
from benchmarks.designs import CEV, PARAMS, THETA
from benchmarks.tables import Table, duration, times
from benchmarks.timing import afresh, best

CASES = PARAMS | {"double-well": (1, 1, 0.5), "jacobi": (1, 0.6, 0.85), "pearson": (1, 0, -0.3, 0, 1)}
KAPPA, MU, SIGMA, _ = THETA.tolist()


def cev_density(x: float) -> float:
    """The speed density for gamma = 1.5, integrated on paper: a head start that a new model would not have."""
    return np.exp(KAPPA / SIGMA**2 * (2 / x - MU / x**2)) / x**3 if x > 0 else 0.0


def cev_by_quad() -> tuple[np.ndarray, np.ndarray]:
    def integrand(x: float) -> np.ndarray:
        scores = np.array([(MU - x) / (SIGMA * x**1.5), KAPPA / (SIGMA * x**1.5), 1 / SIGMA, np.log(x)])
        return np.append(np.outer(scores, scores), 1) * cev_density(x)

    sums = integrate.quad_vec(integrand, 0, np.inf, epsrel=1e-8)[0]
    means = sums[:-1].reshape(4, 4) / sums[-1]
    return np.linalg.inv(means[:2, :2]), np.linalg.inv(2 * means[2:, 2:])


def cev_draws(count: int) -> np.ndarray:
    density = SimpleNamespace(pdf=cev_density)
    return sampling.NumericalInversePolynomial(density, center=0.06, domain=(0, np.inf)).rvs(count)


def covariance(model: lp.Model, theta: tuple[float, ...]) -> float:
    return afresh(lambda c: model.asymptotics([theta[0] * c, *theta[1:]]).cov)


def draws(count: int) -> float:
    return afresh(lambda c: CEV.asymptotics(THETA * [c, 1, 1, 1]).stationary.sample(count, 1))


def tables() -> Iterator[Table]:
    table = Table("Limit theory", "The rival is given CEV's stationary density.", ("Task", "Time", "Against scipy"))
    for name, theta in CASES.items():
        label, seconds = f"Covariance, `{name}`", covariance(lp.Model.named(name), theta)
        table.add(label, duration(seconds), f"{times(best(cev_by_quad) / seconds)} `quad_vec`" * (name == "ckls"))
        table.hold(label, seconds, 2e-3, "2 ms")
    for count in (1000, 1_000_000):
        label, seconds, rival = f"{count:,} stationary draws of CEV", draws(count), best(partial(cev_draws, count))
        table.add(label, duration(seconds), f"{times(rival / seconds)} `NumericalInversePolynomial`")
        table.hold(label, seconds, rival, "scipy")
    unit_root = lp.Model("a + b*x", "s").asymptotics([0, 0, 1])
    table.add("10,000 draws of a Dickey-Fuller limit", duration(best(partial(unit_root.sample, 10_000, 1))), "")
    yield table
