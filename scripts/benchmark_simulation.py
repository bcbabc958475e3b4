"""Time simulation beside a scalar numba loop, and the inference and studies that rest on it. One thread, CPU time."""

import os
import time
from functools import partial

import numba
import numpy as np
from racing import race

import lamperti as lp

DT, X0, THETA = 1 / 252, 0.08, (0.09, 0.08, 0.8, 1.5)  # Jeong and Park's CEV design
CEV = lp.Model.named("cev")
timed = partial(race, clock=time.process_time)


@numba.njit(fastmath=True)
def scalar_loop(rng, theta, n, paths):
    """Euler's scheme, on NumPy's generator or, without one, on numba's own."""
    kappa, mu, sigma, gamma = theta
    out, root = np.empty((paths, n + 1)), DT**0.5
    for path in range(paths):
        x = out[path, 0] = X0
        for i in range(n):
            shock = np.random.standard_normal() if rng is None else rng.standard_normal()
            x = out[path, i + 1] = abs(x + kappa * (mu - x) * DT + sigma * x**gamma * root * shock)
    return out


def paths(n: int, count: int) -> None:
    calls = {
        "numba loop, np.random": partial(scalar_loop, None, THETA, n, count),
        "numba loop, Generator": partial(scalar_loop, np.random.default_rng(1), THETA, n, count),
        "CEV, default": partial(CEV.simulate, THETA, X0, DT, n, count, 1),
        "CEV, euler": partial(CEV.simulate, THETA, X0, DT, n, count, 1, method="euler", failed="nan"),
        "OU, exact": partial(lp.Model.named("ou").simulate, (0.5, 0.05, 0.02), X0, DT, n, count, 1),
        "CIR, exact": partial(lp.Model.named("cir").simulate, (0.5, 0.05, 0.1), X0, DT, n, count, 1),
    }
    print(f"\n{count:,} paths of {n:,} daily steps: ns a step, and times faster than each loop")
    seconds = timed(*calls.values(), rounds=7)
    for label, each in zip(calls, seconds, strict=True):
        print(f"  {label:24}{each / n / count * 1e9:7.1f}{seconds[0] / each:7.1f}x{seconds[1] / each:7.1f}x")


def summary(label: str, x: object, dt: float | None) -> None:
    alone, both = timed(lambda: CEV.fit(x, dt), lambda: CEV.fit(x, dt).summary(), rounds=2)
    print(f"  {label:24}{both - alone:7.2f}")


def main() -> None:
    os.environ["LAMPERTI_THREADS"] = "1"
    paths(2520, 1000)
    paths(500_000, 1)
    print("\nThe summary of a CEV fit, with corrected estimates and intervals: seconds")
    summary("2,520 daily steps", CEV.simulate(THETA, X0, DT, 2520, seed=1)[0], DT)
    summary("14,801, Treasury", lp.load_example(), None)
    summary("1,000,000", CEV.simulate((0.5, 0.08, 0.3, 1.5), X0, DT, 1_000_000, seed=1)[0], DT)
    (seconds,) = timed(partial(CEV.study, THETA, X0, DT, 2000, 512, 1, progress=False), rounds=2)
    print(f"\nA study of CEV paths of 2,000 steps: {seconds / 512 * 1e3:.2f} ms a replication")


if __name__ == "__main__":
    main()
