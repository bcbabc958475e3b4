"""Fit every catalogue model to simulated series, from the default start and from the truth, and compare.

python scripts/study_fits.py [SERIES_PER_MODEL] [MODEL ...]
"""

import sys
import time
from collections import Counter

import numpy as np
import sympy as sp

import lamperti as lp

DESIGNS = {  # parameters, x0, dt, steps
    "bm": ([0.3, 1.2], 0.0, 1 / 52, 500),
    "gbm": ([0.08, 0.25], 100.0, 1 / 252, 1000),
    "ou": ([0.5, 0.05, 0.02], 0.05, 1 / 12, 400),
    "cir": ([0.5, 0.025, 0.15], 0.025, 1 / 12, 400),
    "ckls": ([0.09, 0.08, 0.8, 1.5], 0.08, 1 / 52, 1000),
    "ait-sahalia": ([0.2, 0.3, -0.5, 0.6, 0.3, 0.2, 0.4, 3.0], 1.3, 1 / 52, 2000),
    "nonlinear-cev": ([-0.035, 0.7, -4.0, 0.0007, 0.8, 1.5], 0.08, 1 / 52, 2000),
    "three-halves": ([4.0, 0.1, 1.0], 0.08, 1 / 12, 400),
    "brennan-schwartz": ([0.4, 0.06, 0.3], 0.06, 1 / 12, 400),
    "black-karasinski": ([0.3, -3.0, 0.3], 0.05, 1 / 12, 400),
    "logistic": ([0.8, 500.0, 0.25], 20.0, 0.25, 200),
    "gompertz": ([0.3, 80.0, 0.1], 5.0, 0.5, 100),
    "jacobi": ([1.5, 0.3, 0.6], 0.3, 1 / 12, 400),
    "pearson": ([1.0, 0.5, 0.2, -0.1, 0.4], 0.5, 1 / 12, 1000),
    "hyperbolic": ([1.5, 0.8], 0.0, 0.25, 400),
    "radial-ou": ([1.0, 0.8, 0.7], 1.0, 0.1, 400),
    "double-well": ([1.0, 1.0, 0.7], 1.0, 0.1, 1000),
}


def simulate(model: lp.Model, theta: list[float], x0: float, dt: float, n: int, paths: int) -> np.ndarray:
    """Euler's scheme with 100 substeps, reflected at the ends of the domain."""
    symbols = {name: sp.Symbol(name) for name in ("x", *model.parameters)}
    formulas = sp.lambdify(list(symbols.values()), sp.sympify([model.drift, model.diffusion], symbols))
    rng, (lo, hi), h = np.random.default_rng(1), model.domain, dt / 100
    x = np.full(paths, x0)
    series = [x]
    for _ in range(n):
        for shock in rng.standard_normal((100, paths)):
            mu, sigma = formulas(x, *theta)
            x = x + mu * h + sigma * h**0.5 * shock
            x = np.where(x < lo, 2 * lo - x, np.where(x > hi, 2 * hi - x, x))
        series.append(x)
    return np.array(series).T


def verdict(fit: lp.Fit, guided: lp.Fit) -> str:
    if fit.converged:
        return "reached" if fit.loglik > guided.loglik - 0.01 else "MISSED" if guided.converged else "local maximum"
    return "no maximum" if not guided.converged or fit.loglik > guided.loglik - 0.01 else "MISSED"


def main() -> int:
    paths, missed = int(sys.argv[1]) if sys.argv[1:] else 20, 0
    for name in sys.argv[2:] or DESIGNS:
        model, (theta, x0, dt, n) = lp.Model.named(name), DESIGNS[name]
        verdicts, seconds = Counter[str](), []
        for x in simulate(model, theta, x0, dt, n, paths):
            began = time.perf_counter()
            fit = model.fit(x, dt)
            seconds.append(time.perf_counter() - began)
            verdicts[verdict(fit, model.fit(x, dt, start=theta))] += 1
        missed += verdicts["MISSED"]
        print(f"{name:18} median {np.median(seconds):6.3f} s, longest {max(seconds):6.2f} s  {dict(verdicts)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
