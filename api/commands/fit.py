"""Fit a model to a series.

examples:
  lamperti fit example:ust10y --model ckls
  lamperti fit rates.csv --drift "a - b*x" --diffusion "s*x**g" --dt 1/12 --fix g=0.5 --json
  lamperti fit prices.csv --model gbm --estimator ioml --sampling exponential:1/252
"""

import json
from argparse import ArgumentParser, Namespace

from lamperti.file_options import add_file_options, file_arguments
from lamperti.options import add_method, add_model, add_sampling, add_values, chosen_model


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a CSV or other delimited file, - for standard input, or example:ust10y")
    add_model(parser, positional=False)
    add_method(parser, "auto")
    parser.add_argument(
        "--estimator",
        type=str.lower,
        choices=["fiml", "ioml", "pfml"],
        default="fiml",
        help="use the times (fiml, the default), integrate them out (ioml), or pretend that they are even (pfml)",
    )
    add_sampling(parser, "the law of the intervals, for ioml and pfml (default: empirical)")
    add_file_options(parser)
    add_values(parser, "--start", "a starting value")
    add_values(parser, "--fix", "hold a parameter at a value")
    for flag, meaning in (("--paths", "for each step"), ("--substeps", "of each path"), ("--seed", "of the paths")):
        parser.add_argument(flag, type=int, help=f"{meaning}, with the methods bridge and pedersen")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> int:
    fit = chosen_model(options).fit(
        **file_arguments(options),
        estimator=options.estimator,
        sampling=options.sampling,
        start=dict(options.start),
        fixed=dict(options.fix),
        method=options.method,
        order=options.order,
        paths=options.paths,
        substeps=options.substeps,
        seed=options.seed,
    )
    print(json.dumps(fit.to_dict(), indent=2) if options.json else fit.summary())
    return 0 if fit.converged else 1
