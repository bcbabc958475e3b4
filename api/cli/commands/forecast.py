"""Forecast from a saved fit, or from a series and a model.

examples:
  lamperti forecast best.json --horizon 24 --plot fan.png -o forecast.csv
  lamperti forecast best.json --horizon 5 --every YE --uncertainty
  lamperti forecast rates.csv --model cir --at 2030-01-01 --quantiles 0.01,0.99 --json
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import lamperti as lp
from lamperti.arguments.numerals import fraction
from lamperti.cli.fit_options import add_fitting, chosen_fit
from lamperti.cli.options import names, number, numbers
from lamperti.cli.outputs import add_frame_outputs, give_frame, require_outputs, write_frame
from lamperti.cli.terminal import progress

if TYPE_CHECKING:
    import pandas as pd


def add_options(parser: ArgumentParser) -> None:
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--horizon", type=int, default=10, metavar="N", help="the number of steps (default: 10)")
    when.add_argument("--at", type=names, metavar="WHEN,...", help="in their place, dates or times ahead")
    parser.add_argument(
        "--every",
        type=_number_or_text,
        metavar="STEP",
        help="a time such as 1/12, or a pandas frequency such as B, W, ME or YE (default: as in the data)",
    )
    parser.add_argument("--x0", type=number, help="the value to start from (default: the last)")
    parser.add_argument(
        "--quantiles",
        type=numbers,
        metavar="Q,...",
        help="probabilities (default: 0.05,0.25,0.5,0.75,0.95)",
    )
    parser.add_argument("--uncertainty", action="store_true", help="allow for the errors of the estimates")
    add_frame_outputs(parser, "the fan")
    add_fitting(parser)


def _number_or_text(text: str) -> Any:
    try:
        return fraction(text)
    except ValueError:
        return text


def run(options: Namespace) -> int:
    require_outputs(options, (options.output, ""))
    fit = chosen_fit(options)
    horizon = options.horizon if options.at is None else [_when(text, fit) for text in options.at]
    settings = {"dt": options.every, "x0": options.x0, "uncertainty": options.uncertainty}
    settings |= {} if options.quantiles is None else {"quantiles": options.quantiles}
    with progress("forecasting"):
        ahead = fit.forecast(horizon, **settings)
    start = f"{fit.data.values[-1]:g} at {fit.data.label(-1)}" if options.x0 is None else f"{options.x0:g}"
    errors = "allowing for their errors" if options.uncertainty else "taking them to be exact"
    title = f"Forecast from {start}, at the estimates of {fit.model.name or 'the model'}, {errors}"
    ahead = ahead.rename_axis("date" if ahead.index.dtype.kind == "M" else "ahead")
    if options.output:  # with all its digits
        write_frame(options.output, ahead)
    shown, rest = ahead if options.json else _narrowed(ahead), Namespace(**vars(options) | {"output": None})
    give_frame(rest, shown, title, lambda: lp.plot.forecast(fit, horizon, **settings))
    return 0


def _when(text: str, fit: lp.Fit) -> Any:
    if re.fullmatch(r"[12]\d{3}(\d\d){0,2}", text) and hasattr(fit.data.index(), "year"):
        raise lp.DataError(
            f"is --at {text} a date or a time ahead? Write a date in full, as {text[:4]}-12-31, and a time as {text}.0"
        )
    return _number_or_text(text)


def _narrowed(table: pd.DataFrame) -> pd.DataFrame:
    """With as many digits as let the columns stand side by side, unless that would blur the spread."""
    from lamperti.output.layout import Table

    def rounded(frame: pd.DataFrame, digits: int) -> pd.DataFrame:
        return frame.map(lambda value: float(f"{value:.{digits}g}"))

    sample = table.iloc[:: len(table) // 1000 + 1]
    for digits in (6, 5, 4, 3):
        short = rounded(sample, digits)
        if (short - sample).abs().gt(0.05 * sample["std"], axis=0).to_numpy().any():
            break
        if repr(Table.of(short)).count("\n") == len(short):
            return table if digits == 6 else rounded(table, digits)
    return table
