"""Simulate paths of a model, as CSV.

examples:
  lamperti simulate cir --params kappa=0.5,mu=0.05,sigma=0.1 --dt 1/252 -n 2520 --seed 1 -o rates.csv
  lamperti simulate --drift "-k*x" --diffusion "s" --params k=1,s=0.2 --x0 1 --sampling exponential:1/12 -n 600
"""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path

import lamperti as lp
from lamperti.options import add_model, add_sampling, add_values, chosen_model, number

_ROWS = 1 << 16  # numbers that are written at a time


def add_options(parser: ArgumentParser) -> None:
    add_model(parser)
    add_values(parser, "--params", "the value of each parameter")
    parser.add_argument("--x0", type=number, help="the first value (default: drawn from the stationary law)")
    parser.add_argument("--x1", type=number, help="the last value, for a bridge")
    parser.add_argument("--dt", type=number, help="the time between rows, such as 1/252")
    parser.add_argument("-n", "--n", "--steps", type=int, help="the number of steps")
    parser.add_argument("--times", type=_numbers, metavar="T0,T1,...", help="the times, in place of --dt and -n")
    add_sampling(parser, "random intervals, in place of --dt")
    parser.add_argument("--paths", type=int, default=1, help="the number of paths (default: 1)")
    parser.add_argument("--seed", type=int, help="makes the paths repeatable")
    parser.add_argument("--method", default="auto", help="auto, exact, adaptive, euler or milstein (default: auto)")
    parser.add_argument("--substeps", type=int, default=1, help="in each step of euler or milstein (default: 1)")
    parser.add_argument("--failed", choices=["error", "nan"], default="error", help="for a path that fails")
    parser.add_argument("-o", "--output", metavar="FILE", help="the file to write (default: standard output)")


def _numbers(text: str) -> list[float]:
    return [number(part) for part in text.split(",")]


def run(options: Namespace) -> int:
    """Columns t and x, or x1, x2, ... for several paths; at random times each of those has its own t1, t2, ..."""
    import numpy as np

    if sum(getattr(options, name) is not None for name in ("dt", "times", "sampling")) != 1:
        raise lp.DataError("give the time in one way: --dt and -n, --times, or --sampling and -n")
    given = ("x0", "x1", "dt", "n", "times", "sampling", "paths", "seed", "method", "substeps", "failed")
    result = chosen_model(options).simulate(dict(options.params), **{name: getattr(options, name) for name in given})
    numbers = [""] if options.paths == 1 else range(1, options.paths + 1)
    if isinstance(result, np.ndarray):
        names = ["t", *(f"x{k}" for k in numbers)]
        columns = np.vstack([options.times or np.arange(options.n + 1) * options.dt, result])
    else:
        names = [f"{letter}{k}" for k in numbers for letter in "tx"]
        columns = np.stack([result.times, result.values], axis=1).reshape(len(names), -1)
    with Path(options.output).open("w", encoding="utf-8") if options.output else nullcontext(sys.stdout) as file:
        print(",".join(names), file=file)
        for rows in np.array_split(columns.T, min(columns.size // _ROWS + 1, columns.shape[1])):
            file.write("".join(",".join(map(repr, row)) + "\n" for row in rows.tolist()))
    return 0
