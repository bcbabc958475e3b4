"""Write a model's numba module.

examples:
  lamperti compile spec.toml -o mymodel.py
  lamperti compile cir --method exact -o mymodel.py
  lamperti compile ckls --series pfml --series-order 3 --estimate kappa,sigma -o mymodel.py
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import lamperti as lp
from lamperti.cli.options import add_method, add_model, chosen_model, names
from lamperti.cli.outputs import require_outputs, write_output
from lamperti.cli.terminal import progress


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    add_method(parser, "hermite")
    parser.add_argument(
        "--series",
        type=str.lower,
        metavar="ESTIMATOR",
        help="add the series of the bias and variance of fiml, ioml or pfml in the mean interval",
    )
    parser.add_argument("--series-order", type=int, metavar="K", help="its last power (default: 2)")
    parser.add_argument("--estimate", type=names, metavar="NAME,...", help="its estimated parameters (default: all)")
    parser.add_argument("--any-interval", action="store_true", help="let PFML assume another interval than the mean")
    parser.add_argument("-o", "--output", metavar="FILE", help="the module to write (default: standard output)")


def run(options: Namespace) -> int:
    require_outputs(options, (options.output, ".py"))
    with progress("deriving"):
        source = _source(options)
    if options.output is None:
        print(source, end="")
        return 0
    path = Path(options.output).expanduser()
    if path.exists() and (old := path.read_bytes()) and not old.startswith(source.partition(".")[0].encode()):
        raise lp.ModelError(
            f"{options.output} exists and was not written by lamperti; remove it or choose another name"
        )
    write_output(options.output, source.encode())
    return 0


def _source(options: Namespace) -> str:
    model = chosen_model(options)
    density = model.source(options.method, options.order)
    if options.series is None:
        if options.series_order is not None or options.estimate or options.any_interval:
            raise lp.ModelError("--series-order, --estimate and --any-interval describe a series; add --series")
        return density
    from lamperti.theory.effects import series_source

    order = 2 if options.series_order is None else options.series_order
    return series_source(model, density, options.series, options.estimate, order, any_interval=options.any_interval)
