"""How the benchmarks time things."""

import time
import timeit
from collections.abc import Callable

import numpy as np


def race(
    *functions: Callable[[], object], rounds: int = 15, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each function's best time. They take turns, so that a busy spell of the machine falls on all alike."""
    for function in functions:
        function()
    repeats = [max(1, int(0.01 / timeit.timeit(function, number=1))) for function in functions]
    times = [
        [timeit.timeit(f, number=k, timer=clock) / k for f, k in zip(functions, repeats, strict=True)]
        for _ in range(rounds)
    ]
    return np.min(times, axis=0).tolist()
