"""Forecast from a saved fit, or from a series and a model.

examples:
  lamperti forecast best.json --horizon 24 --plot fan.png -o forecast.csv
  lamperti forecast best.json --horizon 5 --every YE --uncertainty
  lamperti forecast rates.csv --model cir --at 2030-01-01 --quantiles 0.01,0.99 --json
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import lamperti as lp
from lamperti.arguments.numerals import fraction
from lamperti.cli.fit_options import add_fitting, chosen_fit
from lamperti.cli.options import names, number, numbers
from lamperti.cli.outputs import add_frame_outputs, give_frame, require_outputs
from lamperti.cli.terminal import progress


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
        default=[0.05, 0.25, 0.5, 0.75, 0.95],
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
    horizon = options.horizon if options.at is None else [_number_or_text(when) for when in options.at]
    with progress("forecasting"):
        settings = {name: getattr(options, name) for name in ("x0", "quantiles", "uncertainty")}
        ahead = fit.forecast(horizon, options.every, **settings)
    start = f"{fit.data.values[-1]:g} at {fit.data.label(-1)}" if options.x0 is None else f"{options.x0:g}"
    errors = "allowing for their errors" if options.uncertainty else "taking them to be exact"
    title = f"Forecast from {start}, at the estimates of {fit.model.name or 'the model'}, {errors}"
    dated = ahead.index.dtype.kind == "M"
    give_frame(options, ahead.rename_axis("date" if dated else "ahead"), title, lambda: lp.plot.forecast(fit, ahead))
    return 0
