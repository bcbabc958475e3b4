"""List the built-in models."""

from argparse import ArgumentParser, Namespace

from lamperti import catalogue


def add_options(parser: ArgumentParser) -> None:
    """It has none."""


def run(options: Namespace) -> int:
    for entry in catalogue.entries():
        print(f"{', '.join(entry.names)}: {entry.title}")
        print(f"    dX = ({entry.spec.drift}) dt + ({entry.spec.diffusion}) dW")
    return 0
