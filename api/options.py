"""The flags that several commands share."""

import argparse
import math
from pathlib import Path

import lamperti as lp


def add_model(parser: argparse.ArgumentParser, name: str) -> None:
    """`name` is "--model", or "model" for a positional argument."""
    optional = {} if name.startswith("-") else {"nargs": "?", "metavar": "MODEL"}
    parser.add_argument(name, help="a name from `lamperti models`, or a TOML spec file", **optional)  # type: ignore[arg-type]
    parser.add_argument("--drift", help="a formula in x, in place of a named model or a spec file")
    parser.add_argument("--diffusion", help="a formula in x")
    parser.add_argument("--domain", type=lambda text: text.split(","), metavar="LO,HI", help="such as 0,inf")


def chosen_model(options: argparse.Namespace) -> "lp.Model":
    formulas = (options.drift, options.diffusion)
    if options.model is None and None not in formulas:
        return lp.Model(*formulas, domain=options.domain)
    if options.model is None or formulas != (None, None) or options.domain:
        raise lp.ModelError("give either a model (a name or a spec file), or both --drift and --diffusion")
    is_file = options.model.lower().endswith(".toml") or Path(options.model).is_file()
    return lp.Model.from_file(options.model) if is_file else lp.Model.named(options.model)


def add_method(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--method", default=default, help=f"the transition density (default: {default})")
    parser.add_argument("--order", type=int, help="for a series, the last power of dt (default: 2)")


def add_values(parser: argparse.ArgumentParser, flag: str, purpose: str) -> None:
    """A flag that gives parameters values. It may be repeated, and each may list several: a=1,b=1/2."""
    parser.add_argument(flag, type=_assignments, action="extend", default=[], metavar="NAME=VALUE", help=purpose)


def number(text: str) -> float:
    top, slash, bottom = text.partition("/")
    try:
        if math.isfinite(value := float(top) / (float(bottom) if slash else 1.0)):
            return value
    except (ValueError, ZeroDivisionError):
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number; write it as 0.25 or 1/4")


def _assignments(text: str) -> list[tuple[str, float]]:
    parts = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in parts):
        raise argparse.ArgumentTypeError(f"{text!r} lacks an '='; write it as gamma=0.5, or kappa=1,gamma=0.5")
    return [(name.strip(), number(value)) for name, _, value in parts]
