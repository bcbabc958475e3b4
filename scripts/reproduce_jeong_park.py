"""Rebuilds Tables 1 and 2 and Figures 1 to 4 of Jeong and Park (2014). The figures need pip install ".[plot]".

The paper's numbers stand beside ours. The exit code is 1 if any differs by more than Monte Carlo error allows.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

import lamperti as lp
from lamperti.studies.study import Primary, Study

MODEL, TRUTH, X0 = lp.Model("a1 + a2*x", "b1*x**b2"), [0.0072, -0.09, 0.8, 1.5], 0.08
LABELS = {"a1": "α₁", "a2": "α₂", "b1": "β₁", "b2": "β₂"}
DAILY, MONTHLY, SPANS, SIZES = 0.005, 0.1, (10, 50), (0.01, 0.05, 0.1)

# By span, for a1, a2, b1 and b2.
BIAS = {10: [0.04082, -0.55809, 0.00885, -0.00496], 50: [0.00639, -0.10022, -0.00021, -0.00063]}
SD = {10: [0.03590, 0.45166, 0.18887, 0.08480], 50: [0.00762, 0.12177, 0.05151, 0.02341]}
NORMAL = {
    10: [[0.070, 0.066, 0.025, 0.009], [0.202, 0.189, 0.062, 0.049], [0.312, 0.296, 0.102, 0.095]],
    50: [[0.029, 0.028, 0.011, 0.011], [0.101, 0.092, 0.049, 0.048], [0.177, 0.166, 0.096, 0.099]],
}
CORRECTED = {
    10: [[0.008, 0.007, 0.029, 0.010], [0.052, 0.052, 0.062, 0.048], [0.103, 0.105, 0.100, 0.093]],
    50: [[0.012, 0.013, 0.009, 0.011], [0.056, 0.051, 0.045, 0.046], [0.105, 0.099, 0.095, 0.096]],
}
SIZE_TOLERANCES = (0.02, 0.03, 0.045)

Results = dict[tuple[int, float], tuple[Study, Primary]]


def row(label: str, ours: pd.Series, paper: list[float] | None = None, tolerance: object = np.inf) -> bool:
    """Prints it, and tells whether it agrees with the paper's."""
    agrees = np.abs(ours.to_numpy() - (0 if paper is None else paper)) <= tolerance
    theirs = [""] * len(ours) if paper is None else [f" ({value:.3g})" for value in paper]
    cells = [f"{a:.3g}{b}{'' if ok else ' !'}" for a, b, ok in zip(ours, theirs, agrees, strict=True)]
    print(f"| {label} | {' | '.join(cells)} |")
    return bool(agrees.all())


def heading(title: str) -> None:
    print(f"\n{title}, with the paper's in brackets\n\n| | {' | '.join(LABELS.values())} |\n{'|---' * 5}|")


def tables(results: Results) -> bool:
    verdicts = []
    heading("Table 1: bias correction")
    for span in SPANS:
        study, primary = results[span, DAILY]
        table, sd, corrected = study.table(), np.array(SD[span]), study.estimates - study.truth - primary.errors.mean()
        verdicts += [
            row(f"{span} years: bias", table["bias"], BIAS[span], 0.2 * np.append(np.abs(BIAS[span][:2]), sd[2:])),
            row("SD", table["sd"], SD[span], 0.12 * sd),
            row("RMSE", table["rmse"], np.hypot(BIAS[span], sd).tolist(), 0.2 * np.hypot(BIAS[span], sd)),
            row("corrected: bias", corrected.mean(), None, sd * [0.06, 0.06, 0.2, 0.2]),
            row("corrected: RMSE", (corrected**2).mean() ** 0.5, SD[span], 0.12 * sd),
        ]
    heading("Table 2: actual sizes of t-tests")
    for span in SPANS:
        study, primary = results[span, DAILY]
        ratios = study.t_ratios.dropna().abs()
        for size, normal, corrected, tolerance in zip(
            SIZES, NORMAL[span], CORRECTED[span], SIZE_TOLERANCES, strict=True
        ):
            usual, simulated = NormalDist().inv_cdf(1 - size / 2), primary.t_ratios.abs().quantile(1 - size)
            verdicts.append(row(f"{span} years, {size:.0%}", (ratios > usual).mean(), normal, tolerance))
            verdicts.append(row("corrected", (ratios > simulated).mean(), corrected, tolerance))
    return all(verdicts)


def figures(results: Results, folder: Path) -> None:
    from matplotlib.figure import Figure

    folder.mkdir(parents=True, exist_ok=True)
    blocks = {"drift": ("a1", "a2"), "diffusion": ("b1", "b2")}
    for number, (statistic, block) in enumerate(product(("error", "t"), blocks), 1):
        figure, names = Figure(figsize=(13, 6), layout="constrained"), blocks[block]
        for column, ((span, dt), (study, _)) in zip(figure.subplots(2, len(results)).T, results.items(), strict=True):
            lp.plot.finite_sample(study, names, statistic=statistic, ax=column)
            for axes, name in zip(column, names, strict=True):
                axes.set_title(f"{LABELS[name]}: T = {span}, Δ = {dt}")
        what = "t-ratios" if statistic == "t" else "errors"
        figure.suptitle(f"Figure {number}: densities of the {what} of the {block} parameters")
        figure.savefig(folder / f"jeong_park_figure_{number}.png", dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=5000)
    parser.add_argument("--method", default="milstein", help="the density to fit (default: milstein, as in the paper)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--figures", type=Path, metavar="FOLDER", help="also draw the figures there")
    options, began, results = parser.parse_args(), time.perf_counter(), Results()
    with ProcessPoolExecutor() as executor:
        for span in SPANS:
            for dt in (DAILY, MONTHLY) if options.figures else (DAILY,):
                design = (TRUTH, X0, dt, round(span / dt), options.replications, options.seed)
                study = MODEL.study(*design, method=options.method, executor=executor)
                results[span, dt] = study, study.primary(20_000)
                print(f"T = {span}, dt = {dt}: {study.summary().splitlines()[0]}")
    agree = tables(results)
    if options.figures:
        figures(results, options.figures)
    print(f"\n{'All agree' if agree else 'Those marked ! differ'}; {time.perf_counter() - began:.0f} s")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
