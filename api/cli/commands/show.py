"""Report on saved fits, without fitting them again.

examples:
  lamperti show best.json --diagnostics --test mu=5
  lamperti show best.json --plot residuals.pdf --figure residuals
  lamperti show best.json other.json --latex --caption "Two models"
"""

from argparse import ArgumentParser, Namespace

from lamperti.cli.fit_options import loaded
from lamperti.cli.report_options import add_report, check_report


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="+", metavar="FIT", help="a file from --save; several are compared")
    add_report(parser)


def run(options: Namespace) -> int:
    check_report(options)
    from lamperti.cli.report import report

    return report(options, loaded(options.file))
