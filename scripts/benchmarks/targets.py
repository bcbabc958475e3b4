"""The six targets, and the times behind them."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import lamperti as lp
from benchmarks import peer
from benchmarks.designs import CEV, DT, PARAMS, THETA, X0, series, unequal_series
from benchmarks.tables import Table, duration, times
from benchmarks.timing import best, gain_of_two_threads, on_one_core, once, race

N = 100_000
Races = dict[str, Sequence[float]]  # our time and the rival's, by the work


def against_jax() -> Races:
    from benchmarks.by_hand import rivals

    lik, races = CEV.likelihood(series(N), DT, method="hermite", order=2), {}
    calls = {"value": lik, "score": lik.score, "Hessian": lik.hessian}
    for (name, call), ways in zip(calls.items(), rivals(series(N), DT, THETA), strict=True):
        expected = call(THETA)[np.tril_indices(4)] if name == "Hessian" else call(THETA)
        for way in ways:
            np.testing.assert_allclose(way(), expected, rtol=1e-9 if call is lik else 3e-4)
        ours, *theirs = race(partial(call, THETA), *ways, seconds=1)
        races[f"CEV order 2, {name}, against JAX"] = ours, min(theirs)
    return races


def fits() -> Races:
    def ours(n: int) -> object:
        return CEV.fit(series(n), DT).std_err

    short = race(partial(ours, 1000), lambda: peer.hermite_fit(series(1000)), seconds=1)
    before, theirs, after = best(partial(ours, N)), once(lambda: peer.hermite_fit(series(N))), best(partial(ours, N))
    return {"Fit of 1,000 points, against pymle": short, f"Fit of {N:,} points": (min(before, after), theirs)}


def densities() -> Races:
    races = {}
    for name, method in peer.DENSITIES:
        x = series(N + 1, name)[1:]  # the peer's Ozaki density is undefined where the drift is 0, as at the start
        lik = lp.Model.named(name).likelihood(x, DT, method=method)
        calls = partial(lik, np.array(PARAMS[name])), peer.value(name, method, x)
        np.testing.assert_allclose(calls[0](), -calls[1](), rtol=0.01)  # the peer's approximations differ in detail
        races[f"`{method}` for `{name}`, value, against pymle"] = race(*calls, seconds=0.3)
    return races


def study(replications: int) -> float:
    """By the clock, with the start of the two workers."""
    began = time.perf_counter()
    with ProcessPoolExecutor(2) as pool:
        CEV.study(THETA, X0, DT, 2000, replications, 1, executor=pool, progress=False)
    return time.perf_counter() - began


def tables() -> Iterator[Table]:
    note = "On one core unless stated. A ratio is the rival's time over lamperti's, in the same run."
    table = Table("Targets", note, ("Work", "Target", "Measured", ""))
    detail = Table("Behind the targets", f"Series have {N:,} steps unless stated.", ("Work", "lamperti", "Rival", ""))

    def row(work: str, target: str, measured: str, met: bool) -> None:
        table.add(work, target, measured, "met" if met else "missed")

    def ratios(races: Races, goals: Sequence[float]) -> tuple[list[float], bool]:
        met = []
        for (work, (ours, theirs)), goal in zip(races.items(), goals, strict=True):
            detail.add(work, duration(ours), duration(theirs), times(theirs / ours))
            met.append(table.hold(work, ours, theirs / goal, f"{goal}x the rival"))
        return [theirs / ours for ours, theirs in races.values()], all(met)

    found, met = ratios(on_one_core(against_jax), (2, 5, 30))
    work = "CEV order 2, 100,000 steps: value / score / Hessian"
    row(work, "2x / 5x / 30x JAX", " / ".join(map(times, found)), met)
    found, met = ratios(fits(), (50, 200))
    work = "Default fit with standard errors, 1,000 / 100,000 points"
    row(work, "50x / 200x pymle's Hermite fit", " / ".join(map(times, found)), met)
    found, met = ratios(densities(), [5] * len(peer.DENSITIES))
    row("Every density that pymle also has, value", "5x pymle", f"{times(min(found))} to {times(max(found))}", met)

    CEV.study(THETA, X0, DT, 2000, 10, 1, progress=False)
    work, seconds = "A Monte Carlo study of 5,000 CEV fits, 2,000 points each", study(5000)
    row(work, "under 5 s on 2 cores", duration(seconds), table.hold(work, seconds, 5, "5 s"))
    work, seconds = "One call of `lik(params)` on 100 points", best(partial(CEV.likelihood(series(99), DT), THETA))
    row(work, "under 10 µs", duration(seconds), table.hold(work, seconds, 10e-6, "10 µs"))
    uneven = unequal_series(10**6)
    for kind, lik in {
        "unequal steps, `hermite`": CEV.likelihood(*uneven, method="hermite"),
        "unequal steps": CEV.likelihood(*uneven),
        "equal steps": CEV.likelihood(series(10**6), DT),
    }.items():
        call, work = partial(lik, THETA), f"Two threads, 1 million points, {kind}"
        gain = gain_of_two_threads(call)
        measured = f"{times(gain)}, where one takes {duration(best(call))}"
        row(work, "1.7x one thread", measured, table.hold(work, 1.7, gain, "1.7x one thread"))
    yield from (table, detail)
