"""The flags that say how to read a series from a file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import lamperti as lp
from lamperti.cli.options import number

EXAMPLE = "example:"


def add_file_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dt", type=number, help="the time between rows, such as 1/12 (default: from the dates)")
    parser.add_argument(
        "--column", action="append", help="the column of values, by name or number; several share one fit"
    )
    parser.add_argument("--sheet", help="the sheet of a workbook, by name or number")
    parser.add_argument("--time-column", help="the column of dates or times")
    parser.add_argument("--date-order", choices=["dmy", "mdy"], help="for dates such as 01/02/2024")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    parser.add_argument("--repeated", choices=["error", "last"], default="error", help="for rows with the same time")
    parser.add_argument(
        "--skip-missing", action="store_true", help="with --dt, let rows without a value take no time, as for holidays"
    )
    parser.add_argument("--scale", type=number, default=1.0, help="multiply the values by this, such as 1/100")


def file_arguments(options: Namespace) -> dict[str, Any]:
    """The arguments of `Model.fit` that give it the series in `options.file`, which is one path or a list."""
    from lamperti.data.containers import without_missing
    from lamperti.files.series import read_columns

    paths, found = [options.file] if isinstance(options.file, str) else options.file, {}
    for path in paths:
        if path.startswith(EXAMPLE):
            columns = [lp.load_example(path.removeprefix(EXAMPLE))]
        else:
            choices = options.time_column, options.date_order, options.decimal, options.sheet
            columns = read_columns(path, options.column or [None], *choices)
        for series in columns:
            name = series.name if len(paths) == 1 else path if len(columns) == 1 else f"{path}: {series.name}"
            if name in found:
                raise lp.DataError(f"two series are called {name!r}. Give each file and each --column once.")
            found[name] = (without_missing(series) if options.skip_missing else series) * options.scale
    times = {name: series.index if series.index.dtype.kind == "f" else None for name, series in found.items()}
    timed = any(index is not None for index in times.values())
    data, clock = (found, times) if len(found) > 1 else (*found.values(), *times.values())
    return {"data": data, "dt": options.dt, "times": clock if timed else None, "repeated": options.repeated}
