"""Classify a model at given parameters, give the limit laws of its estimates, and price its sampling.

examples:
  lamperti analyse ckls --params kappa=0.09,mu=0.08,sigma=0.8,gamma=1.5
  lamperti analyse --drift "a + b*x" --diffusion s --params a=0,b=0,s=1 --known a --json
  lamperti analyse cir --params kappa=2,mu=0.05,sigma=0.3 --sampling exponential:1/12 --span 20
  lamperti analyse example:ust10y --model ou
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from lamperti.effects_options import add_comparison, comparison
from lamperti.file_options import EXAMPLE, add_file_options, file_arguments
from lamperti.options import add_model, add_values, chosen_model


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "--data", dest="file", metavar="FILE", help="a series to fit first; with --model, it may stand first"
    )
    add_values(parser, "--params", "the parameters' values; with a file, the others are fitted")
    parser.add_argument(
        "--known",
        type=lambda text: [name.strip() for name in text.split(",")],
        action="extend",
        default=[],
        metavar="NAME",
        help="parameters that are not estimated",
    )
    add_comparison(parser)
    add_file_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> int:
    if options.file is None and _is_series(options.first):
        options.file, options.first = options.first, None
    model, params, fit = chosen_model(options), dict(options.params), None
    if options.file is not None:
        fit = model.fit(**file_arguments(options), fixed=params)
        if not fit.converged:
            print(f"lamperti: the fit did not converge: {fit.message}; give values with --params", file=sys.stderr)
            return 1
        params = dict(zip(model.parameters, fit.params, strict=True))
    limit = model.asymptotics(params).knowing(*options.known)
    compared = comparison(options, model, params, fit)
    if options.json:
        sampling = {} if compared is None else {"sampling": compared.to_dict()}
        print(json.dumps(limit.to_dict() | sampling, indent=2))
    else:
        print(limit.summary() + ("" if compared is None else f"\n\n{compared.summary()}"))
    return 0


def _is_series(name: str | None) -> bool:
    """And not a model's name or spec file."""
    if name is None or name.lower().endswith(".toml"):
        return False
    return name == "-" or name.startswith(EXAMPLE) or Path(name).suffix != ""
