"""Write a model's numba module.

examples:
  lamperti compile spec.toml -o mymodel.py
  lamperti compile cir --method exact -o mymodel.py
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import lamperti as lp
from lamperti.options import add_method, add_model, chosen_model
from lamperti.runtime.cache import write_whole


def add_options(parser: ArgumentParser) -> None:
    add_model(parser, "model")
    add_method(parser, "hermite")
    parser.add_argument("-o", "--output", metavar="FILE", help="the module to write (default: standard output)")


def run(options: Namespace) -> int:
    source = chosen_model(options).source(options.method, options.order)
    if options.output is None:
        print(source, end="")
        return 0
    path = Path(options.output).resolve()
    if path.suffix != ".py" or not path.parent.is_dir():
        raise lp.ModelError(f"cannot write {options.output}: name a .py file in a folder that exists")
    if path.exists() and (old := path.read_bytes()) and not old.startswith(source.partition(".")[0].encode()):
        raise lp.ModelError(
            f"{options.output} exists and was not written by lamperti; remove it or choose another name"
        )
    write_whole(path, source.encode())
    return 0
