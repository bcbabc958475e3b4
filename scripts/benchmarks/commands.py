"""Whole processes of the command line, and the reading of files."""

import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import lamperti as lp
from benchmarks.designs import series
from benchmarks.tables import Table, duration, times
from benchmarks.timing import process, race

SMALL = "--drift 'k*x*(m - log(x))' --diffusion 's*x**g'"
LARGE = "--drift 'a + b*x + c*x**2 + d/x' --diffusion 'sqrt(e + f*x + g*x**h)'"
CKLS = "ckls --params kappa=0.5,mu=0.05,sigma=0.3,gamma=0.8"
COMMANDS = {  # with the seconds that a warm run may take
    "`--help`": ("--help", 0.3),
    "`fit --json`, a new model of 4 parameters": (f"fit example:ust10y {SMALL} --json", 1),
    "`fit`, the same with its summary": (f"fit example:ust10y {SMALL}", 2),
    "`fit --json`, a new model of 8 parameters": (f"fit example:ust10y {LARGE} --json", 2),
    "`compile`, a new model of 8 parameters": (f"compile {LARGE}", 2),
    "`simulate`, 100,000 steps": (f"simulate {CKLS} --dt 1/252 -n 100000 --seed 1", 1),
    "`analyse`": (f"analyse {CKLS}", 1),
    "`derive ckls hermite`": ("derive ckls hermite", 2),
}
ROWS = 100_000
FORMATS = {"CSV": ("csv", pd.Series.to_csv, partial(pd.read_csv, index_col=0, parse_dates=True))}


def processes() -> Table:
    note = "A whole process. Fits are of the Treasury series, which has 14,801 steps."
    table = Table("The command line", note, ("Command", "Empty cache", "Warm cache"))
    for label, (command, allowed) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (process("-m", "lamperti", *shlex.split(command), LAMPERTI_CACHE_DIR=cache)[0] for _ in "12")
        table.add(label, duration(cold), duration(warm))
        table.hold(label, warm, allowed, f"{allowed} s")
    table.add("`check`", "", duration(process("-m", "lamperti", "check")[0]))
    return table


def files() -> Table:
    table = Table("Files", f"`read_series` on {ROWS:,} dated rows.", ("Format", "Time", "Against pandas"))
    data = pd.Series(series(ROWS)[1:], pd.date_range("2000", periods=ROWS, freq="h", name="date"), name="x")
    with tempfile.TemporaryDirectory() as folder:
        for label, (suffix, write, read) in FORMATS.items():
            write(data, file := Path(folder, f"series.{suffix}"))
            ours, theirs = race(partial(lp.read_series, file), partial(read, file))
            table.add(label, duration(ours), times(theirs / ours))
            table.hold(label, ours, 3 * theirs, "3x pandas, which is told the layout")
    return table


def tables() -> Iterator[Table]:
    yield processes()
    yield files()
