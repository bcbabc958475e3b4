"""How things are timed."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from timeit import timeit
from typing import Any
from unittest.mock import patch

Call = Callable[[], object]
_CALLS = itertools.count()
_BATCH = 0.005  # seconds: quick calls are repeated for this long between two readings of the clock


def race(*calls: Call, seconds: float = 0.1, clock: Callable[[], float] = time.process_time) -> list[float]:
    """Each call's best time, once warm. They take turns, so that a busy spell of the machine falls on all alike.

    A call drops out when it has run for so many seconds.
    """
    best, spent = [timeit(call, number=1, timer=clock) for call in calls], [0.0] * len(calls)
    while min(spent) < seconds:
        for j, call in enumerate(calls):
            if spent[j] < seconds:
                repeats = max(1, int(_BATCH / best[j]))
                taken = timeit(call, number=repeats, timer=clock)
                best[j], spent[j] = min(best[j], taken / repeats), spent[j] + taken
    return best


def best(call: Call) -> float:
    return race(call)[0]


def afresh(call: Callable[[float], object]) -> float:
    """The best time of a call that gets a new factor near 1 each time, so that it can remember nothing."""
    return best(lambda: call(1 + 1e-9 * next(_CALLS)))


def once(call: Callable[..., object], *arguments: object) -> float:
    return timeit(lambda: call(*arguments), number=1, timer=time.process_time)


@contextmanager
def patience(seconds: float) -> Iterator[None]:
    """Raises TimeoutError after so much processor time. A timer on that time itself would make its clock coarse."""
    deadline = time.process_time() + seconds

    def check(*_: object) -> None:
        if time.process_time() > deadline:
            raise TimeoutError

    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, seconds, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def gain_of_two_threads(call: Call) -> float:
    def on(threads: str) -> None:
        with patch.dict(os.environ, LAMPERTI_THREADS=threads):
            call()

    one, two = race(lambda: on("1"), lambda: on("2"), seconds=0.7, clock=time.perf_counter)
    return one / two


def on_one_core(function: Callable[..., Any], *arguments: object) -> Any:
    """The function's result, from a new process that is pinned before the function imports anything."""
    context, core = multiprocessing.get_context("spawn"), max(os.sched_getaffinity(0))
    with ProcessPoolExecutor(1, context, os.sched_setaffinity, (0, {core})) as pool:
        return pool.submit(function, *arguments).result()


def process(*arguments: str, **environment: str) -> tuple[float, str]:
    """The processor time of Python with these arguments, and what it printed."""
    began = sum(os.times()[2:4])
    output = subprocess.check_output([sys.executable, *arguments], env=os.environ | environment, text=True)
    return sum(os.times()[2:4]) - began, output
