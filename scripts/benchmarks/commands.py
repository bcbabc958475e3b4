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
    "`fit`, five models compared": ("fit example:ust10y --model ou,cir,gbm,ckls,brennan-schwartz --save {fit}", 2),
    "`show --diagnostics` of the saved fit": ("show {fit} --diagnostics", 2),
    "`forecast` from it": ("forecast {fit} --at 1,5,10", 1.5),
    "`rolling` with it, 50 windows": ("rolling {fit} --window 2500 --step 250", 1.5),
    "`compile`, a new model of 8 parameters": (f"compile {LARGE}", 2),
    "`simulate`, 100,000 steps": (f"simulate {CKLS} --dt 1/252 -n 100000 --seed 1", 1),
    "`analyse`": (f"analyse {CKLS}", 1),
    "`derive ckls hermite`": ("derive ckls hermite", 2),
}
FORMATS = {  # the suffix, the number of rows, and how pandas writes and reads it
    "CSV": ("csv", 100_000, pd.DataFrame.to_csv, partial(pd.read_csv, index_col=0, parse_dates=True)),
    "Excel": ("xlsx", 10_000, pd.DataFrame.to_excel, partial(pd.read_excel, index_col=0, engine="calamine")),
    "Parquet": ("parquet", 100_000, pd.DataFrame.to_parquet, pd.read_parquet),
}


def processes() -> Table:
    note = "A whole process. Fits are of the Treasury series, which has 14,801 steps."
    table = Table("The command line", note, ("Command", "Empty cache", "Warm cache"))
    with tempfile.TemporaryDirectory() as folder:
        for number, (label, (command, allowed)) in enumerate(COMMANDS.items()):
            arguments, cache = shlex.split(command.format(fit=Path(folder, "fit.json"))), f"{folder}/{number}"
            cold, warm = (process("-m", "lamperti", *arguments, LAMPERTI_CACHE_DIR=cache)[0] for _ in range(2))
            table.add(label, duration(cold), duration(warm))
            table.hold(label, warm, allowed, f"{allowed} s")
    table.add("`check`", "", duration(process("-m", "lamperti", "check")[0]))
    return table


def files() -> Table:
    table = Table("Files", "`read_series` on dated rows.", ("Format", "Rows", "Time", "Against pandas"))
    with tempfile.TemporaryDirectory() as folder:
        for label, (suffix, rows, write, read) in FORMATS.items():
            data = pd.DataFrame({"x": series(rows)[1:]}, pd.date_range("2000", periods=rows, freq="h", name="date"))
            write(data, file := Path(folder, f"series.{suffix}"))
            ours, theirs = race(partial(lp.read_series, file), partial(read, file))
            table.add(label, f"{rows:,}", duration(ours), times(theirs / ours))
            table.hold(label, ours, 3 * theirs, "3x pandas, which is told the layout")
    return table


def tables() -> Iterator[Table]:
    yield processes()
    yield files()
