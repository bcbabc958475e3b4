"""What follows a fit."""

import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import lamperti as lp
from benchmarks.designs import CEV, DT, series
from benchmarks.tables import Table, duration
from benchmarks.timing import once

SIZES = (2520, 100_000)


def save_and_load(fit: lp.Fit) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fit.save(file := Path(folder, "fit.json"))
        lp.load_fit(file)


CALLS: dict[str, Callable[[lp.Fit], object]] = {
    "`summary()`": lambda fit: fit.summary(),
    "`conf_int()`": lambda fit: fit.conf_int(),
    "`test`": lambda fit: fit.test("kappa", 0.5).pvalue,
    "`corrected()`": lambda fit: fit.corrected(),
    "`bootstrap`, 20 draws": lambda fit: fit.bootstrap(draws=20),
    "`robust()`": lambda fit: fit.robust().std_err,
    "`derived`": lambda fit: fit.derived("log(2)/kappa"),
    "`wald_test`, `lr_test` and `score_test`": lambda fit: [
        fit.wald_test("gamma = 1.4"),
        *(test({"gamma": 1.4}) for test in (fit.lr_test, fit.score_test)),
    ],
    "`profile`, 41 values": lambda fit: fit.profile("kappa"),
    "`residuals()`": lambda fit: fit.residuals(),
    "`diagnostics()`": lambda fit: fit.diagnostics(),
    "`forecast`, 12 months": lambda fit: fit.forecast(12, 1 / 12),
    "the same with `uncertainty`": lambda fit: fit.forecast(12, 1 / 12, uncertainty=True),
    "`rolling`, 100 windows of 1,000 steps": lambda fit: CEV.rolling(
        fit.data.values, 1000, (fit.n_transitions - 1000) // 100, dt=DT
    ),
    "`compare`, with fits of `ou` and `cir`": lambda fit: lp.compare(
        [fit, *(lp.Model.named(name).fit(fit.data.values, DT) for name in ("ou", "cir"))]
    ),
    "`save` and `load_fit`": save_and_load,
    "`plot.overview`, saved as PNG": lambda fit: lp.plot.overview(fit).savefig(io.BytesIO()),
}


def tables() -> Iterator[Table]:
    table = Table("After a fit", "CEV, on daily steps.", ("Call", *(f"{n:,} steps" for n in SIZES)))
    for label, call in CALLS.items():
        # A fit keeps what it has computed, so each round has its own.
        seconds = [min(once(call, CEV.fit(series(n), DT)) for _ in range(2)) for n in SIZES]
        table.add(label, *map(duration, seconds))
        table.hold(label, max(seconds), 1, "1 s")
    yield table
