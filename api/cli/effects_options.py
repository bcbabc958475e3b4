"""The part of `lamperti analyse` that compares the three estimators under a law of the intervals."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import lamperti as lp
from lamperti.cli.options import add_sampling, number

if TYPE_CHECKING:
    from lamperti.theory.effects_report import Comparison


def add_comparison(parser: ArgumentParser) -> None:
    add_sampling(parser, "compare FIML, IOML and PFML under this law (default for a file: its own intervals)")
    parser.add_argument(
        "--span", type=number, metavar="T", help="the time that the data cover (default: the file's, or 1)"
    )
    parser.add_argument("--order", type=int, help="sum the series through this power of the mean interval")
    parser.add_argument("--assumed", type=number, metavar="DT", help="PFML's interval (default: the mean one)")


def comparison(options: Namespace, model: lp.Model, params: dict[str, float], fit: lp.Fit | None) -> Comparison | None:
    """None if there is neither a law nor a fitted file."""
    if fit is None and options.sampling is None:
        if (options.span, options.order, options.assumed, options.plot) != (None,) * 4:
            raise lp.ModelError("--span, --order, --assumed and --plot are for a law of the intervals; add --sampling")
        return None
    from lamperti.arguments.parameters import some_values
    from lamperti.sampling.law import duration
    from lamperti.theory.effects import Scheme
    from lamperti.theory.effects_report import Comparison

    gaps = None if fit is None else fit.data.steps.durations
    own = None if fit is None or fit.estimator == "fiml" else fit._likelihood.sampling  # its steps are only means
    law = lp.sampling.as_law(options.sampling or own or "empirical", gaps)
    known = some_values(model.parameters, dict.fromkeys(options.known, 0), "--known")
    estimate = [name for j, name in enumerate(model.parameters) if j not in known]
    span = options.span if options.span is not None else 1.0 if gaps is None else gaps.sum()
    return Comparison(
        Scheme.new(model, params, law, estimate, options.order, options.assumed), duration("--span", span)
    )
