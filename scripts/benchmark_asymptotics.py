"""Times Theorem 4.3's covariance and stationary draws, beside what a user would write with scipy."""

import time

import numpy as np
from scipy import integrate
from scipy.stats import sampling

import lamperti as lp

CASES = {
    "ou": (0.5, 0.05, 0.02),
    "cir": (0.5, 0.05, 0.1),
    "ckls": (0.09, 0.08, 0.8, 1.5),
    "ait-sahalia": (0.2, 0.3, -0.5, 0.6, 0.3, 0.2, 0.4, 3),
    "double-well": (1, 1, 0.5),
    "jacobi": (1, 0.6, 0.85),
    "pearson": (1, 0, -0.3, 0, 1),
}


def best(work, repeats):
    """In milliseconds, with a new argument each time so that nothing can be remembered."""
    times = []
    for k in range(repeats):
        start = time.perf_counter()
        work(1 + k * 1e-4)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def cev_density(x, kappa=0.09, mu=0.08, sigma=0.8):
    """The speed density for gamma = 1.5, integrated on paper: a head start that a new model would not have."""
    return np.exp(kappa / sigma**2 * (2 / x - mu / x**2)) / x**3 if x > 0 else 0.0


def cev_by_quad(factor):
    kappa, mu, sigma = 0.09 * factor, 0.08, 0.8

    def integrand(x):
        scores = np.array([(mu - x) / (sigma * x**1.5), kappa / (sigma * x**1.5), 1 / sigma, np.log(x)])
        return np.append(np.outer(scores, scores), 1) * cev_density(x, kappa)

    sums = integrate.quad_vec(integrand, 0, np.inf, epsrel=1e-8)[0]
    means = sums[:-1].reshape(4, 4) / sums[-1]
    return np.linalg.inv(means[:2, :2]), np.linalg.inv(2 * means[2:, 2:])


def cev_draws_by_scipy(count):
    density = type("Density", (), {"pdf": staticmethod(cev_density)})
    return sampling.NumericalInversePolynomial(density, center=0.06, domain=(0, np.inf)).rvs(count)


def main():
    for name, theta in CASES.items():
        model = lp.Model.named(name)
        taken = best(lambda c: model.asymptotics([theta[0] * c, *theta[1:]]).cov, 200)  # noqa: B023
        rival = f", {best(cev_by_quad, 10) / taken:.0f}x scipy's quad_vec" if name == "ckls" else ""
        print(f"covariance, {name}: {taken:.2f} ms{rival}")
    cev = lp.Model.named("ckls")
    for count in (1000, 1_000_000):
        taken = best(lambda _: cev.asymptotics(CASES["ckls"]).stationary.sample(count, 1), 7)  # noqa: B023
        rival = best(lambda _: cev_draws_by_scipy(count), 7)  # noqa: B023
        print(f"{count:,} stationary draws with set-up, ckls: {taken:.1f} ms, {rival / taken:.1f}x scipy's inversion")
    unit_root = lp.Model("a + b*x", "s").asymptotics([0, 0, 1])
    print(f"100,000 draws of the Dickey-Fuller limit: {best(lambda _: unit_root.sample(100_000, 1), 3):.0f} ms")
    levels = unit_root.quantile([0.01, 0.05, 0.1], "t", size=2_000_000)["b"]
    print("its t-ratio at 1%, 5%, 10% from 2,000,000 draws:", *(f"{level:.3f}" for level in levels))


if __name__ == "__main__":
    main()
