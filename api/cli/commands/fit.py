"""Fit a model to a series, or compare several models.

examples:
  lamperti fit example:ust10y --model ckls --diagnostics --plot fit.png
  lamperti fit rates.csv --model ou,cir,ckls --save best.json --latex table.tex
  lamperti fit rates.csv --drift "a - b*x" --diffusion "s*x**g" --fix g=0.5 --json
  lamperti fit rates.csv --model cir --robust --derive "half_life=log(2)/kappa"
  lamperti fit rates.csv --model gbm --estimator ioml --sampling exponential:1/12
"""

from argparse import ArgumentParser, Namespace

from lamperti.cli.fit_options import add_fitting, chosen_fits
from lamperti.cli.report_options import add_report, check_report


def add_options(parser: ArgumentParser) -> None:
    add_fitting(parser, several=True)
    add_report(parser)


def run(options: Namespace) -> int:
    check_report(options)
    fits = chosen_fits(options)
    from lamperti.cli.report import report

    return report(options, fits)
