"""Check the papers' identities against what the engine derives.

examples:
  lamperti check
  lamperti check --paper jeong-park --model ckls
  lamperti check --json

exit codes: 0 every verdict is as recorded, 1 one is not, 2 a mistake in the input
"""

from argparse import ArgumentParser, Namespace

from lamperti.cli.options import add_json, add_model, chosen_model, has_formulas
from lamperti.cli.terminal import progress
from lamperti.output.plain import as_json


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--paper", help="jeong-park or ait-sahalia-mykland (default: both)")
    add_model(parser, positional=False)
    add_json(parser)


def run(options: Namespace) -> int:
    from lamperti.symbolic import check_register

    with progress("checking"):
        report = check_register(
            options.paper, chosen_model(options) if options.model or has_formulas(options) else None
        )
    print(as_json(report.to_dict()) if options.json else report)
    return 0 if report else 1
