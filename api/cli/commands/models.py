"""List the built-in models.

examples:
  lamperti models
  lamperti models --json
"""

from argparse import ArgumentParser, Namespace

from lamperti.cli.options import add_json
from lamperti.output.plain import as_json


def add_options(parser: ArgumentParser) -> None:
    add_json(parser)


def run(options: Namespace) -> int:
    from lamperti.catalogue import entries

    found = {
        entry.names[0]: {
            "title": entry.title,
            "aliases": entry.names[1:],
            "drift": entry.spec.drift,
            "diffusion": entry.spec.diffusion,
        }
        for entry in entries()
    }
    if options.json:
        print(as_json(found))
        return 0
    for name, model in found.items():
        print(f"{', '.join([name, *model['aliases']])}: {model['title']}")
        print(f"    dX = ({model['drift']}) dt + ({model['diffusion']}) dW")
    return 0
