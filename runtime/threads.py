"""Runs a kernel on several parts of its input at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

_STEPS_PER_THREAD = 20_000  # with fewer, waking a thread takes as long as the work


def thread_count(steps: int) -> int:
    """LAMPERTI_THREADS, or else every processor that this process may use, if there is work for them."""
    if steps < 2 * _STEPS_PER_THREAD:
        return 1
    setting = os.environ.get("LAMPERTI_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting) > 0):
        raise ValueError(f"LAMPERTI_THREADS is {setting!r}; set it to a whole number from 1, or unset it")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(int(setting or available), steps // _STEPS_PER_THREAD)


def run_parts(work: Callable[[int, int], object], cuts: Sequence[int]) -> None:
    """work(start, stop) between each two cuts; the calling thread takes the first part."""
    first, *others = [(start, stop) for start, stop in pairwise(cuts) if start < stop]
    pending = [_pool(os.getpid()).submit(work, *part) for part in others]
    try:
        work(*first)
    finally:  # the parts write to the caller's arrays, which must outlive them
        for future in pending:
            future.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(max_workers=os.cpu_count(), thread_name_prefix="lamperti")
