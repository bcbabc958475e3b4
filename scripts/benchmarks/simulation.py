"""Simulation, beside a scalar numba loop."""

from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

import lamperti as lp
from benchmarks.designs import CEV, DT, PARAMS, THETA, X0
from benchmarks.tables import Table, figure
from benchmarks.timing import best, race

SHAPES = {"1,000 paths of 2,520 steps": (2520, 1000), "One path of 500,000": (500_000, 1)}


@numba.njit(fastmath=True)
def scalar_loop(theta: np.ndarray, rng: np.random.Generator, n: int, paths: int) -> np.ndarray:
    kappa, mu, sigma, gamma = theta
    out, root = np.empty((paths, n + 1)), DT**0.5
    for path in range(paths):
        x = out[path, 0] = X0
        for i in range(n):
            x = out[path, i + 1] = abs(x + kappa * (mu - x) * DT + sigma * x**gamma * root * rng.standard_normal())
    return out


def tables() -> Iterator[Table]:
    table = Table("Simulation", "Nanoseconds a daily step.", ("Scheme", *SHAPES))
    calls = {
        "CEV, Euler's scheme in a numba loop": partial(scalar_loop, THETA, np.random.default_rng(1)),
        "CEV, `euler`": partial(CEV.simulate, THETA, X0, DT, seed=1, method="euler", failed="nan"),
        "CEV, `milstein`": partial(CEV.simulate, THETA, X0, DT, seed=1, method="milstein", failed="nan"),
        "CEV, default": partial(CEV.simulate, THETA, X0, DT, seed=1),
        "OU, exact": partial(lp.Model.named("ou").simulate, PARAMS["ou"], X0, DT, seed=1),
        "CIR, exact": partial(lp.Model.named("cir").simulate, PARAMS["cir"], X0, DT, seed=1),
    }
    columns = []
    for label, (n, paths) in SHAPES.items():
        seconds = race(*(partial(call, n, paths) for call in calls.values()), seconds=0.2)
        columns.append([figure(each / n / paths * 1e9) for each in seconds])
        table.hold(f"`euler`, {label.lower()}", seconds[1], seconds[0], "the numba loop")
    for row in zip(calls, *columns, strict=True):
        table.add(*row)
    bridges = best(partial(CEV.simulate, THETA, X0, DT, 64, 100, 1, x1=X0))
    table.add("CEV, 100 bridges of 64 steps", figure(bridges / 6400 * 1e9), "")
    yield table
