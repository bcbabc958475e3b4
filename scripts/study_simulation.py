"""The default simulation's law against `model.cdf`, on long steps and at boundaries."""

import argparse
import time

import numpy as np

import lamperti as lp

CEV = lp.Model.named("cev")

# The model, its parameters, the first value, the step, and the number of steps.
CASES = {
    "CEV, ten years in one step": (CEV, [0.09, 0.08, 0.8, 1.5], 0.08, 10, 1),
    "CEV, ten years in 40 steps": (CEV, [0.09, 0.08, 0.8, 1.5], 0.08, 0.25, 40),
    "CEV, a year of days": (CEV, [2, 0.08, 0.8, 1.5], 0.2, 1 / 252, 252),
    "square root, reflected": (CEV, [0.5, 0.05, 0.25, 0.5], 0.02, 1, 1),
    "fourth root, reflected": (CEV, [0.5, 0.05, 0.1, 0.25], 0.02, 1, 1),
    "double well": (lp.Model.named("double-well"), [1, 1, 1], 0, 3, 1),
    "logistic growth": (lp.Model.named("logistic"), [1, 1e6, 0.5], 1e3, 8, 1),
    "a kink": (lp.Model("-k*x*abs(x - 0.3)", "s*(1 + abs(x))"), [1, 0.5], 1, 2, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paths", type=int, default=400_000)
    paths = parser.parse_args().paths
    print(f"Exact draws would give gaps below {1.36 / paths**0.5:.4f} in 95% of runs.\n")
    print("| Case | Largest gap in the cdf | µs a path |\n|---|---|---|")
    for title, (model, theta, x0, dt, n) in CASES.items():
        began = time.process_time()
        ends = np.concatenate([model.simulate(theta, x0, dt, n, paths // 10, seed)[:, -1] for seed in range(10)])
        spent, levels = time.process_time() - began, np.linspace(0.01, 0.99, 50)
        gaps = model.cdf(np.quantile(ends, levels), x0, n * dt, theta) - levels
        print(f"| {title} | {np.abs(gaps).max():.4f} | {spent / paths * 1e6:.1f} |", flush=True)


if __name__ == "__main__":
    main()
