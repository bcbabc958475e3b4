"""The flags that say how to read a series from a file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Any

import lamperti as lp
from lamperti.options import number

EXAMPLE = "example:"


def add_file_options(parser: ArgumentParser) -> None:
    parser.add_argument("--dt", type=number, help="the time between rows, such as 1/12 (default: from the dates)")
    parser.add_argument("--column", help="the column of values, by name or number")
    parser.add_argument("--time-column", help="the column of dates or times")
    parser.add_argument("--date-order", choices=["dmy", "mdy"], help="for dates such as 01/02/2024")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    parser.add_argument("--repeated", choices=["error", "last"], default="error", help="for rows with the same time")
    parser.add_argument("--scale", type=number, default=1.0, help="multiply the values by this, such as 1/100")


def file_arguments(options: Namespace) -> dict[str, Any]:
    """The arguments of `Model.fit` that give it the series in `options.file`."""
    if options.file.startswith(EXAMPLE):
        series = lp.load_example(options.file.removeprefix(EXAMPLE))
    else:
        series = lp.read_series(options.file, options.column, options.time_column, options.date_order, options.decimal)
    times = series.index if series.index.dtype.kind == "f" else None
    return {"data": series * options.scale, "dt": options.dt, "times": times, "repeated": options.repeated}
