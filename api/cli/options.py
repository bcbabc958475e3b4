"""The flags that several commands share."""

import argparse
import os

import lamperti as lp
from lamperti.arguments.numerals import fraction

_EITHER = "give either a model (--model with a name or a spec file), or both --drift and --diffusion"


def add_model(parser: argparse.ArgumentParser, *, positional: bool = True, several: bool = False) -> None:
    parser.set_defaults(first=None)
    group = parser.add_argument_group("the model")
    if positional:
        group.add_argument("first", nargs="?", metavar="MODEL", help="the same as --model")
    meaning = "a name from `lamperti models`, a TOML spec file, or a saved fit"
    meaning += "; repeat it, or list several with commas, to compare them" * several
    group.add_argument("--model", type=_models, action="extend", default=[], help=meaning)
    group.add_argument("--drift", help="a formula in x, in place of a named model or a spec file")
    group.add_argument("--diffusion", help="a formula in x")
    group.add_argument("--domain", type=names, metavar="LO,HI", help="such as 0,inf")


def _models(text: str) -> list[str]:
    return [text] if os.path.isfile(text) else names(text)


def model_name(options: argparse.Namespace) -> str | None:
    given: list[str] = [*filter(None, [options.first]), *options.model]
    if len(given) > 1:
        raise lp.ModelError(f"this command takes one model, but was given {' and '.join(given)}")
    return given[0] if given else None


def chosen_model(options: argparse.Namespace) -> "lp.Model":
    name = model_name(options)
    if (name is None) != has_formulas(options):
        raise lp.ModelError(_EITHER)
    return written_model(options) if name is None else named_model(name)


def has_formulas(options: argparse.Namespace) -> bool:
    return (options.drift, options.diffusion, options.domain) != (None, None, None)


def written_model(options: argparse.Namespace) -> "lp.Model":
    if None in (options.drift, options.diffusion):
        raise lp.ModelError(_EITHER)
    return lp.Model(options.drift, options.diffusion, domain=options.domain)


def named_model(name: str) -> "lp.Model":
    if is_saved(name):
        model: lp.Model = lp.load_fit(name).model
        return model
    return lp.Model.from_file(name) if is_spec(name) or os.path.isfile(name) else lp.Model.named(name)


def saved_fit(options: argparse.Namespace) -> "lp.Fit | None":
    """The one that is named as the model, if any is."""
    name = model_name(options)
    return lp.load_fit(name) if name is not None and is_saved(name) and not has_formulas(options) else None


def is_spec(name: str) -> bool:
    return name.lower().endswith(".toml")


def is_saved(name: str) -> bool:
    return name.lower().endswith(".json")


def add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")


def add_method(parser: argparse._ActionsContainer, default: str) -> None:
    parser.add_argument("--method", default=default, help=f"the transition density (default: {default})")
    parser.add_argument("--order", type=int, help="for a series, the last power of dt (default: 2)")


def add_values(parser: argparse._ActionsContainer, flag: str, purpose: str) -> None:
    """A flag that gives parameters values. It may be repeated, and each may list several: a=1,b=1/2."""
    parser.add_argument(flag, type=assignments, action="extend", default=[], metavar="NAME=VALUE", help=purpose)


def add_sampling(parser: argparse._ActionsContainer, purpose: str = "the law of the intervals") -> None:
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


def numbers(text: str) -> list[float]:
    return [number(part) for part in text.split(",")]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def assignments(text: str) -> list[tuple[str, float]]:
    parts = [part.partition("=") for part in text.split(",")]
    if not all(equals for _, equals, _ in parts):
        raise argparse.ArgumentTypeError(f"{text!r} lacks an '='; write it as gamma=0.5, or kappa=1,gamma=0.5")
    return [(name.strip(), number(value)) for name, _, value in parts]
