"""The `lamperti` command: its options and its exit codes. What each command does is in `commands`."""

import argparse
import math
import sys
from collections.abc import Sequence

import lamperti
from lamperti.runtime.errors import DataError, ModelError

_EXAMPLES = """examples:
  lamperti fit example:ust10y --model ckls
  lamperti fit rates.csv --drift "a - b*x" --diffusion "s*x**g" --dt 1/12 --fix g=0.5 --json
  lamperti compile spec.toml -o mymodel.py

exit codes: 0 success, 1 a fit that did not converge, 2 a mistake in the input"""


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(_joined(sys.argv[1:] if arguments is None else arguments))
    try:
        from lamperti import commands

        code: int = getattr(commands, f"run_{options.command}")(options)
    except (ModelError, DataError, OSError) as error:
        print(f"lamperti: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return code


def _joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take a value such as -a*x or -inf,0 for an option, unless it is joined to its own."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in ("--drift", "--diffusion", "--domain") and not argument.startswith("--"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _parser() -> argparse.ArgumentParser:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="lamperti", description=lamperti.__doc__, epilog=_EXAMPLES, formatter_class=style
    )
    commands = parser.add_subparsers(dest="command", required=True)

    fit = commands.add_parser("fit", help="fit a model to a series", epilog=_EXAMPLES, formatter_class=style)
    fit.add_argument("file", help="a CSV or other delimited file, - for standard input, or example:ust10y")
    fit.add_argument("--model", help="a name from `lamperti models`, or a TOML spec file")
    _add_model_options(fit, "auto")
    fit.add_argument("--dt", type=_number, help="the time between rows, such as 1/12 (default: from the dates)")
    fit.add_argument("--column", help="the column of values, by name or number")
    fit.add_argument("--time-column", help="the column of dates or times")
    fit.add_argument("--date-order", choices=["dmy", "mdy"], help="for dates such as 01/02/2024")
    fit.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    fit.add_argument("--repeated", choices=["error", "last"], default="error", help="for rows with the same time")
    fit.add_argument("--scale", type=_number, default=1.0, help="multiply the values by this, such as 1/100")
    for flag, purpose in (("--start", "a starting value"), ("--fix", "hold a parameter at a value")):
        fit.add_argument(flag, type=_assignment, action="append", default=[], metavar="NAME=VALUE", help=purpose)
    for flag, meaning in (("--paths", "for each step"), ("--substeps", "of each path"), ("--seed", "of the paths")):
        fit.add_argument(flag, type=int, help=f"{meaning}, with the methods bridge and pedersen")
    fit.add_argument("--json", action="store_true", help="print one JSON object")

    compile_ = commands.add_parser("compile", help="write a model's numba module")
    compile_.add_argument("model", nargs="?", metavar="SPEC", help="a TOML spec file, or a name from `lamperti models`")
    _add_model_options(compile_, "hermite")
    compile_.add_argument("-o", "--output", metavar="FILE", help="the module to write (default: standard output)")

    commands.add_parser("models", help="list the built-in models")
    return parser


def _add_model_options(parser: argparse.ArgumentParser, method: str) -> None:
    parser.add_argument("--drift", help="a formula in x, in place of a named model or a spec file")
    parser.add_argument("--diffusion", help="a formula in x")
    parser.add_argument("--domain", type=lambda text: text.split(","), metavar="LO,HI", help="such as 0,inf")
    parser.add_argument("--method", default=method, help=f"the transition density (default: {method})")
    parser.add_argument("--order", type=int, help="for a series, the last power of dt (default: 2)")


def _number(text: str) -> float:
    top, slash, bottom = text.partition("/")
    try:
        if math.isfinite(value := float(top) / (float(bottom) if slash else 1.0)):
            return value
    except (ValueError, ZeroDivisionError):
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number; write it as 0.25 or 1/4")


def _assignment(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} has no '='; write it as gamma=0.5")
    return name.strip(), _number(value)
