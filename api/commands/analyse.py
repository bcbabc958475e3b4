"""Classify a model at given parameters, and give the limit laws of its estimates.

examples:
  lamperti analyse ckls --params kappa=0.09,mu=0.08,sigma=0.8,gamma=1.5
  lamperti analyse --drift "a + b*x" --diffusion s --params a=0,b=0,s=1 --known a --json
"""

import json
from argparse import ArgumentParser, Namespace

import lamperti as lp
from lamperti.options import add_model, add_values, chosen_model


def add_options(parser: ArgumentParser) -> None:
    add_model(parser, "model")
    parser.add_argument("--model", dest="named", metavar="MODEL", help="the same as MODEL")
    add_values(parser, "--params", "the parameters' values")
    parser.add_argument(
        "--known",
        type=lambda text: [name.strip() for name in text.split(",")],
        action="extend",
        default=[],
        metavar="NAME",
        help="parameters that are not estimated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> int:
    if options.model and options.named:
        raise lp.ModelError("the model is given twice; leave out --model")
    options.model = options.model or options.named
    limit = chosen_model(options).asymptotics(dict(options.params)).knowing(*options.known)
    print(json.dumps(limit.to_dict(), indent=2) if options.json else limit.summary())
    return 0
