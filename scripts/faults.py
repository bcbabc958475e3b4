"""Puts the cache, processes, threads and other processors under strain, and checks that the answers stay the same.

Each trial starts new processes with a cache folder of its own, so a run takes a few minutes. It needs a POSIX system.
"""

import argparse
import ctypes
import errno
import json
import multiprocessing
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import lamperti as lp

FORMULAS, THETA = ("a*sin(x) - b*x", "s*(1 + x**2)**g"), [1.0, 2.0, 0.7, 0.3]
PATIENCE = 240  # seconds, after which a process is taken to hang


def model() -> lp.Model:
    return lp.Model(*FORMULAS)


def series(n: int = 2000) -> Any:
    """Made without the code under test."""
    return np.convolve(np.random.default_rng(0).normal(0, 0.15, n + 59), 0.93 ** np.arange(60), "valid")


def derivatives(*arguments: Any, **options: Any) -> Any:
    return np.hstack([np.ravel(part) for part in model().likelihood(*arguments, **options).derivatives(THETA)])


def fitted() -> Any:
    fit = model().fit(series(), 0.05)
    assert fit.converged and fit.summary()
    return [*fit.params, *fit.std_err, fit.loglik]


WORK: dict[str, Callable[[], Any]] = {
    "long series": lambda: derivatives(series(100_000), 0.002, method="hermite"),
    "fit": fitted,
    "logpdf": lambda: model().logpdf(series(50), 0.1, 0.01, THETA),
    "unequal steps": lambda: derivatives(series(), np.linspace(0.01, 0.05, 1999), method="hermite", order=3),
    "exact": lambda: model().logpdf(series(50), 0.1, 1.0, THETA, "exact"),
    "ioml": lambda: derivatives(series(200), estimator="ioml", sampling=lp.sampling.Uniform(0.02)),
    "paths": lambda: model().simulate(THETA, 0.1, 0.02, 500, paths=200, seed=1)[:, -1],
    "square root": lambda: lp.Model.named("cir").simulate([1, 0.05, 0.2], 0.05, 0.1, 50, paths=40, seed=1)[:, -1],
    "stationary": lambda: model().asymptotics(THETA).cov,
}
SOME = ("long series", "fit")
DIFFERENCED = ("fit", "ioml")  # some steps take the numerical density, whose differences magnify rounding

Answers = dict[str, list[float]]


def answer(name: str) -> Answers:
    return {name: np.ravel(WORK[name]()).tolist()}


# What a new process does. Each returns its answers.


def some() -> list[Answers]:
    return list(map(answer, SOME))


def everything() -> list[Answers]:
    return list(map(answer, WORK))


def in_threads() -> list[Answers]:
    sys.setswitchinterval(1e-5)
    names = np.random.default_rng(int(os.environ["SEED"])).permutation(list(WORK)).repeat(4)
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(answer, names.tolist()))


def in_pool() -> list[Answers]:
    """After threads have run here."""
    first, likelihood = some(), model().likelihood(series(100_000), 0.002)
    with multiprocessing.get_context(os.environ["START"]).Pool(2) as pool:
        assert pool.map(likelihood, [THETA] * 2) == [pickle.loads(pickle.dumps(likelihood))(THETA)] * 2
        return first + pool.map(answer, WORK)


def forked_meanwhile() -> list[Answers]:
    """Forks again and again while another thread derives and compiles what the children need."""
    lp.Model.named("ou").fit(series(), 0.05).summary()  # Python's own locks on imports do not survive a fork
    names = ("logpdf", "long series", "paths", "unequal steps")
    lp.Model.named("ou").simulate([1, 0, 1], 0, 0.1, 1)
    busy = threading.Thread(target=lambda: list(map(answer, names)))
    busy.start()
    pools = []
    while busy.is_alive() and len(pools) < 16:
        pools.append(multiprocessing.get_context("fork").Pool(1))
        time.sleep(0.03)
    try:
        return [found for pool in pools for found in pool.map_async(answer, names).get(PATIENCE / 4)]
    finally:
        for pool in pools:
            pool.terminate()


def with_a_full_disk() -> list[Answers]:
    """The system takes the first bytes of each file, and refuses the rest."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
    return some()


def without_permission() -> list[Answers]:
    folder = Path(os.environ["LAMPERTI_CACHE_DIR"])
    if os.getuid() == 0:  # permissions hold for root only once it gives up its capabilities
        ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
    try:
        (folder / "probe").touch()
    except OSError as error:
        assert error.errno == errno.EACCES
        return some()
    raise AssertionError("the folder can be written")


TASKS = (some, everything, in_threads, in_pool, forked_meanwhile, with_a_full_disk, without_permission)


def start(task: Callable[[], object], folder: Path, **environment: object) -> subprocess.Popen[str]:
    env = {**os.environ, "LAMPERTI_CACHE_DIR": str(folder), **{name: str(v) for name, v in environment.items()}}
    command = [sys.executable, "-B", __file__, "--task", task.__name__]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> list[Answers]:
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == 0, f"exit code {process.returncode}\n{errors}"
    return list(json.loads(output))


@cache
def undisturbed() -> Answers:
    with tempfile.TemporaryDirectory() as folder:
        return {name: found[name] for found in finish(start(everything, Path(folder))) for name in found}


def check(process: subprocess.Popen[str], tolerance: float = 0.0) -> None:
    answers = finish(process)
    assert answers
    for found in answers:
        for name, values in found.items():
            allowed = tolerance * (1e5 if name in DIFFERENCED else 1)
            np.testing.assert_allclose(values, undisturbed()[name], rtol=allowed, equal_nan=False, err_msg=name)


# The trials.


def eight_processes(folder: Path) -> None:
    for process in [start(some, folder) for _ in range(8)]:
        check(process)
    assert not list(folder.glob("*.tmp"))


def killed(folder: Path) -> None:
    """As soon as each file appears, and a little later."""
    check(start(some, folder / "whole"))
    for count in range(len(list((folder / "whole").iterdir()))):
        process, own = start(some, folder / str(count)), folder / str(count)
        while process.poll() is None and len(list(own.glob("*"))) <= count:
            pass
        time.sleep(0.05 * (count % 2))
        process.kill()
        process.communicate()
        check(start(some, own))


def damaged(folder: Path) -> None:
    check(start(some, folder))
    whole = {path: path.read_bytes() for path in folder.iterdir()}
    harms: list[Callable[[bytes], bytes]] = [
        lambda content: b"",
        lambda content: content[:40],
        lambda content: content[:-1],
        lambda content: content[:200] + bytes(len(content) - 200),
        lambda content: next(other for other in whole.values() if other != content),
    ]
    for harm in harms:
        for path, content in whole.items():
            path.write_bytes(harm(content))
        check(start(some, folder))
        assert {path: path.read_bytes() for path in whole} == whole


def deleted_meanwhile(folder: Path) -> None:
    process, deadline = start(some, folder), time.monotonic() + PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.002)
    check(process)


def unwritable(folder: Path) -> None:
    folder.mkdir(0o555)
    check(start(without_permission, folder))


def full_disk(folder: Path) -> None:
    check(start(with_a_full_disk, folder))
    assert not list(folder.iterdir())


def pools(folder: Path) -> None:
    for method in multiprocessing.get_all_start_methods():
        check(start(in_pool, folder / method, START=method))


def forks(folder: Path) -> None:
    check(start(forked_meanwhile, folder))


def threads(folder: Path) -> None:
    for seed in range(4):  # from an empty cache, and from a full one
        check(start(in_threads, folder / str(seed // 2), SEED=seed))


def processors(folder: Path) -> None:
    for name in ("haswell", "generic"):
        check(start(everything, folder, LAMPERTI_CPU=name), 1e-9)


TRIALS = (eight_processes, killed, damaged, deleted_meanwhile, unwritable, full_disk, pools, forks, threads, processors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    trials, tasks = ({function.__name__: function for function in group} for group in (TRIALS, TASKS))
    parser.add_argument("--only", nargs="+", choices=trials, default=list(trials), help="default: all")
    parser.add_argument("--task", choices=tasks, help=argparse.SUPPRESS)
    options, failures = parser.parse_args(), 0
    if options.task:
        print(json.dumps(tasks[options.task]()))
        return 0
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            try:
                trials[name](Path(folder) / "cache")
                print(f"{name}: right", flush=True)
            except (AssertionError, subprocess.TimeoutExpired) as error:
                failures += 1
                print(f"{name}: FAILED {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
