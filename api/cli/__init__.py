"""The `lamperti` command: it finds the commands in `commands/`, and turns mistakes into messages."""

import argparse
import io
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import lamperti
from lamperti.cli import commands
from lamperti.cli.terminal import NotConvergedError, complain, die_on_interrupt
from lamperti.runtime.errors import DataError, ModelError

_EPILOG = """examples:
  lamperti fit example:ust10y --model ou,cir,ckls --save best.json
  lamperti forecast best.json --horizon 20 --plot fan.png
  lamperti compile cir -o mymodel.py
  lamperti fit --help

exit codes: 0 success, 1 a fit that did not converge, 2 a mistake in the input,
3 a failure of the machine or of lamperti, 130 Ctrl-C, 141 a closed pipe"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ModelError(f"{message}; see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    """Without `arguments`, it takes those of the process, and charge of its Ctrl-C and its output."""
    if arguments is None:
        die_on_interrupt()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            return _run(_joined(sys.argv[1:] if arguments is None else arguments))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except (ModelError, DataError, NotConvergedError) as error:
        complain(error)
        return 1 if isinstance(error, NotConvergedError) else 2
    except OSError as error:
        if arguments is None:  # or Python would try to flush it again, and report that
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 141
        complain(error)
    except MemoryError:
        complain("out of memory; try less data, or fewer paths or steps")
    except Exception as error:
        if os.environ.get("LAMPERTI_TRACEBACK"):
            raise
        complain(f"{type(error).__name__}: {error} (set LAMPERTI_TRACEBACK=1 to see where it arose)")
    return 3


def _run(arguments: list[str]) -> int:
    whole, each = parsers()
    if arguments and arguments[0] in each:  # only a parser without subcommands lets files stand among the flags
        options = each[arguments[0]].parse_intermixed_args(arguments[1:])
        code: int = options.run(options)
        return code
    if whole.parse_args(arguments).version:
        print(f"lamperti {lamperti.__version__}")
        return 0
    whole.print_help(sys.stderr)
    return 2


def _joined(arguments: Sequence[str]) -> list[str]:
    """argparse would take a value such as -a*x, -1/2 or -inf,0 for an option, unless it is joined to its own."""
    joined = [""]
    for argument in arguments:
        formula = joined[-1] in ("--drift", "--diffusion", "--domain", "--of") and not argument.startswith("--")
        if formula or (re.fullmatch(r"--[\w-]+", joined[-1]) and re.match(r"-[\d.]", argument)):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined[1:]


def parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """That of the program, and those of its commands."""
    style = argparse.RawDescriptionHelpFormatter
    parser = _Parser(prog="lamperti", description=lamperti.__doc__, epilog=_EPILOG, formatter_class=style)
    parser.add_argument("--version", action="store_true", help="print the version")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        summary, _, examples = str(module.__doc__).partition("\n\n")
        command = choices.add_parser(
            found.name, help=summary, description=summary, epilog=examples, formatter_class=style
        )
        module.add_options(command)
        command.set_defaults(run=module.run)
        first = (f"{a.metavar}{'...' * (a.nargs == '+')}" for a in command._actions if not a.option_strings)
        command.usage = " ".join(["%(prog)s", *first, "[options]"])
    return parser, dict(choices.choices)
