"""Print the accuracy and the cost of every density, as the table in docs/densities.md.

The model is a square-root process seen through x/(1 + x): its drift is cubic and nothing recognises its closed
form, yet scipy's noncentral chi-square gives the truth.
"""

import os
import timeit

import numpy as np
from scipy import stats

import lamperti as lp

MODEL = lp.Model("kappa*(1 - x)*(mu*(1 - x) - x) - sigma**2*x*(1 - x)**2", "sigma*sqrt(x)*(1 - x)**1.5")
STEPS = 2000
DESIGNS = {
    "daily": ([0.5, 0.05, 0.1], 1 / 252),
    "monthly": ([0.5, 0.05, 0.1], 1 / 12),
    "yearly": ([1.2, 0.05, 0.15], 1.0),
    "near zero": ([0.3, 0.02, 0.14], 1 / 252),
}
METHODS = [
    *((name, None) for name in ("euler", "milstein", "milstein-gaussian", "ozaki", "shoji-ozaki")),
    *(("kessler", 2), ("hermite-polynomial", 6), ("hermite-density", 2), ("hermite", 2), ("hermite", 4)),
    *((name, None) for name in ("pedersen", "bridge", "auto", "exact")),
]


def sample(theta: list[float], dt: float) -> tuple[np.ndarray, float]:
    """A path and its exact log-likelihood."""
    kappa, mu, sigma = theta
    c, freedom, decay = 4 * kappa / (sigma**2 * -np.expm1(-kappa * dt)), 4 * kappa * mu / sigma**2, np.exp(-kappa * dt)
    rng, path = np.random.default_rng(1), [mu]
    for _ in range(STEPS):
        path.append(rng.noncentral_chisquare(freedom, c * path[-1] * decay) / c)
    r = np.array(path)
    logs = stats.ncx2.logpdf(c * r[1:], freedom, c * r[:-1] * decay) + np.log(c) + 2 * np.log1p(r[1:])
    return r / (1 + r), float(logs.sum())


def cell(method: str, order: int | None, theta: list[float], dt: float) -> str:
    x, truth = sample(theta, dt)
    likelihood = MODEL.likelihood(x, dt, method=method, order=order)
    error = abs(likelihood(theta) - truth)
    nanoseconds = min(timeit.repeat(lambda: likelihood(theta), number=3, repeat=5)) / 3 / STEPS * 1e9
    return f"{error:.0e} ({float(f'{nanoseconds:.2g}'):,.0f})" if np.isfinite(error) else "undefined"


if __name__ == "__main__":
    os.environ["LAMPERTI_THREADS"] = "1"
    print(f"| Method | {' | '.join(DESIGNS)} |\n|{'---|' * (len(DESIGNS) + 1)}")
    for method, order in METHODS:
        label = f"`{method}`" + (f", order {order}" if order else "")
        print(f"| {label} | {' | '.join(cell(method, order, *design) for design in DESIGNS.values())} |")
