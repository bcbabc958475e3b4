"""Check the papers' identities against what the engine derives.

examples:
  lamperti check
  lamperti check --paper jeong-park --model ckls
  lamperti check --json

exit codes: 0 every verdict is as recorded, 1 one is not, 2 a mistake in the input
"""

import json
from argparse import ArgumentParser, Namespace

from lamperti.options import add_model, chosen_model


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--paper", help="jeong-park or ait-sahalia-mykland (default: both)")
    add_model(parser, positional=False)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> int:
    from lamperti.symbolic import check_register

    given = any(value is not None for value in (options.model, options.drift, options.diffusion, options.domain))
    report = check_register(options.paper, chosen_model(options) if given else None)
    print(json.dumps(report.to_dict(), indent=2) if options.json else report)
    return 0 if report else 1
