"""Fit a model in a window that moves through a series.

examples:
  lamperti rolling rates.csv --model cir --window 10Y --step 1Y --plot rolling.png
  lamperti rolling best.json --window 120 --step 12 --expanding -o windows.csv

exit codes: 0 some window has estimates, 1 none has, 2 a mistake in the input
"""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

import lamperti as lp
from lamperti.arguments.numerals import fraction
from lamperti.cli.file_options import file_arguments
from lamperti.cli.fit_options import add_fitting, are_saved, chosen_models, fit_arguments, require_one
from lamperti.cli.outputs import add_frame_outputs, give_frame, require_outputs


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--window",
        type=_span,
        required=True,
        help="a whole number of observations, a span of dates such as 5Y, 6M or 90D, or a time such as 2.5",
    )
    parser.add_argument("--step", type=_span, default=1, help="how far it moves each time, likewise (default: 1)")
    parser.add_argument("--expanding", action="store_true", help="keep its start at the first value")
    add_frame_outputs(parser, "the estimates over time")
    add_fitting(parser)


def _span(text: str) -> Any:
    with suppress(ValueError):
        return int(text) if text.isdecimal() else fraction(text)
    return text


def run(options: Namespace) -> int:
    require_outputs(options, (options.output, ""))
    require_one(options)
    if are_saved(options):
        fit = lp.load_fit(options.file[0])
        model, arguments = fit.model, _as_fitted(fit)
    else:
        arguments = file_arguments(options) | fit_arguments(options, set())
        (model,) = chosen_models(options).values()
    result = model.rolling(window=options.window, step=options.step, expanding=options.expanding, **arguments)
    title = result.summary().partition("\n")[0]
    frame, shown = result.to_frame().rename_axis("last"), [*model.parameters, "loglik"]
    give_frame(options, frame, title, lambda: lp.plot.rolling(result), shown)
    return 0 if result.converged.any() else 1


def _as_fitted(fit: "lp.Fit") -> dict[str, Any]:
    """The arguments that would give this fit."""
    from dataclasses import asdict

    import pandas as pd

    data, method = fit.data, asdict(fit.method)
    if len(data.parts) > 1:
        raise lp.DataError("a rolling window moves through one series, and this fit has several")
    return {
        "data": pd.Series(data.values, data.index(), name=data.name),
        "dt": data.dt,
        "fixed": {name: fit.params[name] for name in fit.fixed},
        "estimator": fit.estimator,
        "sampling": fit._likelihood.sampling,
        "method": method.pop("name"),
        **method,
    }
