"""A working day: five models fitted and summarised on each real series."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import lamperti as lp
from benchmarks.tables import Table, duration
from benchmarks.timing import once, patience

MODELS = ("ou", "cir", "ckls", "nonlinear-cev", "ait-sahalia")
PATIENCE = 10  # seconds
FILES = {
    "Fed funds, monthly": ("fedfunds_monthly_1963_1998.csv", None),
    "VIX, weekly": ("yahoo_VIX_weekly.csv", "Close"),
    "3-month bills, daily": ("fred_DGS3MO_blank_missing.csv", None),
    "Trades": ("trades_clean.csv", "PRICE"),
}


def real_series() -> dict[str, pd.Series]:
    """The bundled series, and the others if LAMPERTI_TEST_DATA names their folder."""
    found = {"10-year Treasury, daily": lp.load_example("ust10y")}
    if folder := os.environ.get("LAMPERTI_TEST_DATA"):
        found |= {name: lp.read_series(Path(folder, file), column=column) for name, (file, column) in FILES.items()}
    return {name: x[x > 0] / 100 for name, x in found.items()}


def fit_and_summarise(model: lp.Model, x: pd.Series) -> tuple[lp.Fit, float, float]:
    """The better of two rounds, since the first may compile."""
    rounds, fits = [], list[lp.Fit]()
    for _ in range(2):
        with patience(PATIENCE):
            rounds.append((once(lambda: fits.append(model.fit(x, repeated="last"))), once(fits[-1].summary)))
    return fits[-1], *np.min(rounds, axis=0)


def tables() -> Iterator[Table]:
    note = "The default fit, and then its summary with simulated intervals. A star marks a fit that did not converge."
    table = Table("Real series", note, ("Series", "Values", *(f"`{name}`" for name in MODELS)))
    for label, x in real_series().items():
        cells = []
        for name in MODELS:
            try:
                fit, fitting, summary = fit_and_summarise(lp.Model.named(name), x)
            except TimeoutError:
                cells.append(f"over {PATIENCE} s")
                table.hold(f"`{name}`, {label}, cut short", PATIENCE, 2, "2 s")
            else:
                cells.append(f"{duration(fitting)} + {duration(summary)}{'' if fit.converged else ' *'}")
                table.hold(f"`{name}`, {label}", fitting + summary, 2, "2 s")
        table.add(label, f"{len(x):,}", *cells)
    yield table
