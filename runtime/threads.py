"""Runs a kernel on several parts of its input at once, and keeps a fork from copying a lock that is held."""

import logging  # noqa: F401  Its lock must be taken after ours at a fork, and so be registered before.
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from queue import SimpleQueue

_STEPS_PER_THREAD = 20_000  # with fewer, waking a thread takes as long as the work

# Held to derive, compile or load code. A fork waits for it, since the child could never finish that work.
compiling = threading.RLock()


def thread_count(steps: int) -> int:
    """LAMPERTI_THREADS, or else every processor that this process may use, if there is work for them."""
    if steps < 2 * _STEPS_PER_THREAD:
        return 1
    setting = os.environ.get("LAMPERTI_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting) > 0):
        raise ValueError(f"LAMPERTI_THREADS is {setting!r}; set it to a whole number from 1, or unset it")
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(int(setting or available), steps // _STEPS_PER_THREAD)


def run_parts(work: Callable[[int, int], object], cuts: Sequence[int], threads: int | None = None) -> None:
    """work(start, stop) between each two cuts, on a thread for each part or on so many `threads`.

    Each thread, the calling one too, takes the next part that is left, so none waits for another to wake.
    """
    job = _Job(work, cuts)
    count = len(job.parts)
    try:
        _helpers.offer(job, min(threads or count, count) - 1)
        job.run()
        errors = [job.outcomes.get() for _ in range(count)]
    except BaseException as interrupt:
        job.parts.clear()
        job.interrupt = interrupt  # its traceback keeps the callers' arrays alive while parts still write to them
        raise
    for error in errors:
        if error is not None:
            raise error


class _Job:
    def __init__(self, work: Callable[[int, int], object], cuts: Sequence[int]) -> None:
        self._work, self.parts = work, deque(part for part in pairwise(cuts) if part[0] < part[1])
        self.outcomes: SimpleQueue[Exception | None] = SimpleQueue()
        self.interrupt: BaseException | None = None

    def run(self) -> None:
        while True:
            try:
                part = self.parts.popleft()
            except IndexError:
                return
            try:
                self._work(*part)
            except Exception as error:
                self.outcomes.put(error)
            else:
                self.outcomes.put(None)


class _Helpers:
    """Threads that wait on a queue. An executor's futures cost a tenth of a short kernel's time."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._count = 0

    def offer(self, job: _Job, count: int) -> None:
        while self._count < count:
            self._count += 1
            threading.Thread(target=self._serve, name="lamperti", daemon=True).start()
        for _ in range(count):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get().run()


_helpers = _Helpers()


def _in_the_child() -> None:
    """Of the parent's threads, only the one that forked lives on."""
    global _helpers
    _helpers = _Helpers()
    compiling.release()
    if sys.version_info < (3, 12):  # where a cached property has one lock for all instances
        modules = [module for name, module in sys.modules.items() if name.startswith("lamperti.")]
        for owner in {item for module in modules for item in vars(module).values() if isinstance(item, type)}:
            for member in vars(owner).values():
                if isinstance(member, cached_property):
                    vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=compiling.acquire, after_in_parent=compiling.release, after_in_child=_in_the_child)
