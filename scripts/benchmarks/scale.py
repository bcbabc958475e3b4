"""From 100 steps to 10 million: time, threads and memory."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import lamperti as lp
from benchmarks.designs import CEV, DT, PARAMS, series, unequal_series
from benchmarks.tables import Table, duration, times
from benchmarks.timing import best, gain_of_two_threads, on_one_core, race

LONG = 10_000_000


def sizes() -> Table:
    note = "The default density on daily steps; unequal ones are exponential. A fit finds its own start."
    table = Table("Sizes", note, ("Model", "Steps", "Value", "With Hessian", "Fit with standard errors"))
    cases = [("ckls", 10**k, False) for k in range(2, 7)] + [("ckls", 10**5, True)]
    for name, n, unequal in [*cases, ("ait-sahalia", 10**5, False), ("ait-sahalia", 10**5, True)]:
        model, theta = lp.Model.named(name), np.array(PARAMS[name])
        x, dt = unequal_series(n, name) if unequal else (series(n, name), DT)
        lik = model.likelihood(x, dt)
        seconds = race(partial(lik, theta), partial(lik.derivatives, theta), partial(model.fit, x, dt))
        label, steps = f"`{name}`, {len(theta)} parameters", f"{n:,}{', unequal' * unequal}"
        table.add(label, steps, *map(duration, seconds))
        if n >= 10**5:
            table.hold(f"fit of {label}, {steps}", seconds[2], 1e-6 * n, "1 µs a step")
    return table


def threads() -> Table:
    table = Table("Two threads", "CEV, a million steps.", ("Work", "Against one thread"))
    x, theta = series(10**6), PARAMS["ckls"]
    calls = {
        "Preparing a likelihood": partial(CEV.likelihood, x, DT),
        "Value, score and Hessian on unequal steps": partial(CEV.likelihood(*unequal_series(10**6)).derivatives, theta),
        "`logpdf`": partial(CEV.logpdf, x[1:], x[:-1], DT, theta),
        "Fit": partial(CEV.fit, x, DT),
        "1,000 simulated paths": partial(CEV.simulate, theta, x[0], DT, 1000, 1000, 1),
    }
    for label, call in calls.items():
        table.add(label, times(gain := gain_of_two_threads(call)))
        table.hold(label, 1.5, gain, "1.5x one thread")
    return table


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def long_fit(file: Path, n: int) -> tuple[float, float]:
    """Seconds, and the peak of memory above the warmed-up process with its data, in units of those data."""
    x = np.fromfile(file, count=n + 1)
    CEV.fit(x[:100_000], DT)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("VmRSS")
    return best(lambda: CEV.fit(x, DT).std_err), (_resident("VmHWM") - before) / x.nbytes


def memory() -> Table:
    note = "CEV fits in a new process. Memory is the peak above that of the warmed-up process and its data."
    table = Table("Long series", note, ("Steps", "Fit", "A step", "Memory over the data's"))
    with tempfile.TemporaryDirectory() as folder:
        series(LONG).tofile(file := Path(folder, "series"))
        found = {n: on_one_core(long_fit, file, n) for n in (LONG // 10, LONG)}
    for n, (seconds, peak) in found.items():
        table.add(f"{n:,}", duration(seconds), duration(seconds / n), times(peak))
    table.hold("memory", found[LONG][1], 4, "4x the data")
    table.hold("time", found[LONG][0], 12 * found[LONG // 10][0], "12x that of a tenth of the steps")
    return table


def tables() -> Iterator[Table]:
    yield sizes()
    yield threads()
    yield memory()
