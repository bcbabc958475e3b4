"""Simulate paths of a model, as CSV.

examples:
  lamperti simulate cir --params kappa=0.5,mu=0.05,sigma=0.1 --dt 1/252 -n 2520 --seed 1 -o rates.csv
  lamperti simulate --drift "-k*x" --diffusion s --params k=1,s=0.2 \\
      --x0 1 --sampling exponential:1/12 -n 600
  lamperti simulate best.json --x0 4 --dt 1/12 -n 60 --paths 200 --plot fan.png -o paths.csv
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import lamperti as lp
from lamperti.cli.options import add_json, add_model, add_sampling, add_values, chosen_model, number, numbers, saved_fit
from lamperti.cli.outputs import add_plot, require_outputs, write_figure, write_output
from lamperti.cli.terminal import progress
from lamperti.output.plain import as_json

_ROWS = 1 << 16  # numbers that are written at a time


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    add_values(parser, "--params", "the value of each parameter (default for a saved fit: its estimate)")
    parser.add_argument("--x0", type=number, help="the first value (default: drawn from the stationary law)")
    parser.add_argument("--x1", type=number, help="the last value, for a bridge")
    parser.add_argument("--dt", type=number, help="the time between rows, such as 1/252")
    parser.add_argument("-n", "--n", "--steps", type=int, help="the number of steps")
    parser.add_argument("--times", type=numbers, metavar="T0,T1,...", help="the times, in place of --dt and -n")
    add_sampling(parser, "random intervals, in place of --dt")
    parser.add_argument("--paths", type=int, default=1, help="the number of paths (default: 1)")
    parser.add_argument("--seed", type=int, help="makes the paths repeatable")
    parser.add_argument("--method", default="auto", help="auto, exact, adaptive, euler or milstein (default: auto)")
    parser.add_argument("--substeps", type=int, default=1, help="in each step of euler or milstein (default: 1)")
    parser.add_argument("--failed", choices=["error", "nan"], default="error", help="for a path that fails")
    parser.add_argument("-o", "--output", metavar="FILE", help="the file to write (default: standard output)")
    add_plot(parser, "the paths")
    add_json(parser)


def run(options: Namespace) -> int:
    """Columns t and x, or x1, x2, ... for several paths; at random times each of those has its own t1, t2, ..."""
    import numpy as np

    untold = options.n is None and options.times is None
    if sum(getattr(options, name) is not None for name in ("dt", "times", "sampling")) != 1 or untold:
        raise lp.DataError("give the time in one way: --dt and -n, --times, or --sampling and -n")
    require_outputs(options, (options.output, ""))
    fit = saved_fit(options)
    model, params = (chosen_model(options), {}) if fit is None else (fit.model, fit.params.to_dict())
    given = ("x0", "x1", "dt", "n", "times", "sampling", "paths", "seed", "method", "substeps", "failed")
    with progress("simulating"):
        result = model.simulate(params | dict(options.params), **{name: getattr(options, name) for name in given})
    marks = [""] if options.paths == 1 else range(1, options.paths + 1)
    if isinstance(result, np.ndarray):
        names = ["t", *(f"x{k}" for k in marks)]
        columns = np.vstack([options.times or np.arange(options.n + 1) * options.dt, result])
    else:
        names = [f"{letter}{k}" for k in marks for letter in "tx"]
        columns = np.stack([result.times, result.values], axis=1).reshape(len(names), -1)
    if options.plot:
        shared = names[0] == "t"  # or else the paths are drawn against the number of the step
        values, times = (columns[1:], columns[0]) if shared else (columns[1::2], None)
        write_figure(options.plot, lambda: lp.plot.paths(values, times))
    pieces = [as_json(dict(zip(names, columns, strict=True))), "\n"] if options.json else _csv(names, columns, options)
    if options.output is None:
        sys.stdout.writelines(pieces)
    else:
        write_output(options.output, map(str.encode, pieces))
    return 0


def _csv(names: list[str], columns: Any, options: Namespace) -> Iterator[str]:
    yield ",".join(names) + "\n"
    size = max(_ROWS // len(names), 1)
    on_screen = options.output is None and sys.stdout.isatty()  # where a bar would stand among the rows
    with progress("writing", columns.shape[1], "row", hidden=on_screen) as count:
        for first in range(0, columns.shape[1], size):
            rows = columns.T[first : first + size].tolist()
            yield "".join(",".join(map(repr, row)) + "\n" for row in rows)
            count(len(rows))
