"""The `lamperti` command: it finds the commands in `commands/`, and turns mistakes into messages."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import lamperti
from lamperti import commands
from lamperti.runtime.errors import DataError, ModelError

_EPILOG = """examples:
  lamperti fit example:ust10y --model ckls
  lamperti compile spec.toml -o mymodel.py
  lamperti COMMAND --help

exit codes: 0 success, 1 a fit that did not converge, 2 a mistake in the input"""


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(_joined(sys.argv[1:] if arguments is None else arguments))
    try:
        code: int = options.run(options)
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
        prog="lamperti", description=lamperti.__doc__, epilog=_EPILOG, formatter_class=style
    )
    choices = parser.add_subparsers(dest="command", required=True)
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        summary, _, examples = str(module.__doc__).partition("\n\n")
        command = choices.add_parser(
            found.name, help=summary, description=summary, epilog=examples, formatter_class=style
        )
        module.add_options(command)
        command.set_defaults(run=module.run)
    return parser
