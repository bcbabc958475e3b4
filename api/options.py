"""The flags that several commands share."""

import argparse
from pathlib import Path

import lamperti as lp
from lamperti.numerals import fraction


def add_model(parser: argparse.ArgumentParser, *, positional: bool = True) -> None:
    parser.set_defaults(first=None)
    if positional:
        parser.add_argument("first", nargs="?", metavar="MODEL", help="the same as --model")
    parser.add_argument("--model", help="a name from `lamperti models`, or a TOML spec file")
    parser.add_argument("--drift", help="a formula in x, in place of a named model or a spec file")
    parser.add_argument("--diffusion", help="a formula in x")
    parser.add_argument("--domain", type=lambda text: text.split(","), metavar="LO,HI", help="such as 0,inf")


def model_name(options: argparse.Namespace) -> str | None:
    if options.first and options.model:
        raise lp.ModelError("the model is given twice; leave out --model")
    name: str | None = options.first or options.model
    return name


def chosen_model(options: argparse.Namespace) -> "lp.Model":
    name, formulas = model_name(options), (options.drift, options.diffusion)
    if name is None and None not in formulas:
        return lp.Model(*formulas, domain=options.domain)
    if name is None or formulas != (None, None) or options.domain:
        raise lp.ModelError("give either a model (a name or a spec file), or both --drift and --diffusion")
    is_file = name.lower().endswith(".toml") or Path(name).is_file()
    return lp.Model.from_file(name) if is_file else lp.Model.named(name)


def add_method(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--method", default=default, help=f"the transition density (default: {default})")
    parser.add_argument("--order", type=int, help="for a series, the last power of dt (default: 2)")


def add_values(parser: argparse.ArgumentParser, flag: str, purpose: str) -> None:
    """A flag that gives parameters values. It may be repeated, and each may list several: a=1,b=1/2."""
    parser.add_argument(flag, type=_assignments, action="extend", default=[], metavar="NAME=VALUE", help=purpose)


def add_sampling(parser: argparse.ArgumentParser, purpose: str = "the law of the intervals") -> None:
    """The flag's text is for `lp.sampling.as_law`, and for any argument `sampling=`."""
    parser.add_argument(
        "--sampling",
        metavar="LAW",
        help=f"{purpose}: fixed:MEAN, uniform:MEAN, exponential:MEAN, gamma:MEAN,SHAPE, lognormal:MEAN,SIGMA, "
        "discrete:1/365@4,3/365@1, empirical, mixture:LAW@WEIGHT,LAW@WEIGHT, daynight:LAW@1/3,LAW or "
        "scipy:weibull_min,1.5,scale=1/252. MEAN is such as 1/252, a formula in x, or empty for the data's own",
    )


def number(text: str) -> float:
    try:
        return fraction(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number; write it as 0.25 or 1/4") from None


def _assignments(text: str) -> list[tuple[str, float]]:
    parts = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in parts):
        raise argparse.ArgumentTypeError(f"{text!r} lacks an '='; write it as gamma=0.5, or kappa=1,gamma=0.5")
    return [(name.strip(), number(value)) for name, _, value in parts]
