"""The flags that say what to print, draw and write about fits, for `lamperti fit` and `lamperti show`."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import lamperti as lp
from lamperti.cli.options import add_json, assignments
from lamperti.cli.outputs import add_plot, require_outputs
from lamperti.output.tex import checked_label

_FIGURES = ("overview", "coefficients", "residuals", "stationary", "profiles", "finite-sample", "intervals")


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--robust", action="store_true", help="use sandwich standard errors")
    best = parser.add_argument_group("about the fit, or of several the one with the lowest AIC")
    best.add_argument("--diagnostics", action="store_true", help="test the residuals, and list the least likely steps")
    best.add_argument(
        "--derive",
        type=_formula,
        action="append",
        default=[],
        metavar="[NAME=]FORMULA",
        help='estimate a function of the parameters, such as "half_life=log(2)/kappa"',
    )
    best.add_argument(
        "--test",
        type=assignments,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="test a value, or several jointly: gamma=1/2,mu=0.05",
    )
    best.add_argument("--intervals", action="store_true", help="add intervals and corrected estimates to the JSON")
    best.add_argument("--save", metavar="FILE", help="write the fit, with its data, to this .json file")
    best.add_argument("--residuals", metavar="FILE", help="write the residuals to this CSV file")
    add_plot(best, "a figure")
    best.add_argument("--figure", choices=_FIGURES, metavar="KIND", help=f"{', '.join(_FIGURES)} (default: the first)")
    form = parser.add_argument_group("the form of the output")
    add_json(form)
    form.add_argument(
        "--latex", nargs="?", const="", metavar="FILE", help="print LaTeX tables, or write them to this .tex file"
    )
    form.add_argument("--caption", help="of the main LaTeX table, which then floats")
    form.add_argument("--label", help="of that table, such as tab:rates")


def _formula(text: str) -> tuple[str, str]:
    name, equals, formula = (part.strip() for part in text.rpartition("="))
    if not formula or (equals and not name):
        raise ArgumentTypeError(f"write {text!r} as log(2)/kappa, or half_life=log(2)/kappa")
    return name or formula, formula


def check_report(options: Namespace) -> None:
    """Before the work starts."""
    if options.json and options.latex == "":
        raise lp.ModelError("--json and --latex would both print; give --latex a .tex file to write")
    if options.figure and not options.plot:
        raise lp.ModelError("--figure says what --plot draws; add --plot FILE")
    if options.latex is None and (options.caption or options.label):
        raise lp.ModelError("--caption and --label are for a LaTeX table; add --latex")
    if options.label:
        checked_label(options.label)
    require_outputs(options, (options.save, ".json"), (options.latex or None, ".tex"), (options.residuals, ""))
