"""What follows a fit."""

from collections.abc import Callable, Iterator

import lamperti as lp
from benchmarks.designs import CEV, DT, series
from benchmarks.tables import Table, duration
from benchmarks.timing import once

SIZES = (2520, 100_000)
CALLS: dict[str, Callable[[lp.Fit], object]] = {
    "`summary()`": lambda fit: fit.summary(),
    "`conf_int()`": lambda fit: fit.conf_int(),
    "`test`": lambda fit: fit.test("kappa", 0.5).pvalue,
    "`corrected()`": lambda fit: fit.corrected(),
    "`bootstrap`, 20 draws": lambda fit: fit.bootstrap(draws=20),
}


def tables() -> Iterator[Table]:
    table = Table("After a fit", "CEV, on daily steps.", ("Call", *(f"{n:,} steps" for n in SIZES)))
    for label, call in CALLS.items():
        # A fit keeps what it has computed, so each round has its own.
        seconds = [min(once(call, CEV.fit(series(n), DT)) for _ in range(2)) for n in SIZES]
        table.add(label, *map(duration, seconds))
        table.hold(f"{label}, {SIZES[-1]:,} steps", seconds[-1], 1, "1 s")
    yield table
