"""Rebuilds Tables 1 to 5 and Figures 3 to 8 of Aït-Sahalia and Mykland. It needs lamperti[plot].

The tables are printed, and the figures written to a folder.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sympy as sp
from matplotlib.figure import Figure
from scipy import stats
from study_effects import ESTIMATORS, OU, simulated_errors

from lamperti import plot
from lamperti.plot.costs import STYLES
from lamperti.sampling import Exponential, Fixed, Uniform
from lamperti.symbolic import Workbench

TRUTH = {"theta": 10.0, "sigma2": 1.0}
SYMBOLS = {"theta": "θ", "sigma2": "σ²"}
COLOURS = {estimator: style["color"] for estimator, style in STYLES.items()}
DAYS = 21 * np.linspace(0.03, 1, 20) ** 2  # up to a month, in a year of 252
SIMULATIONS = (  # the figure, what is estimated, T, and the mean interval
    (6, "theta", 25, 1 / 252, "T = 25 years, E[Δ] = 1 day"),
    (7, "sigma2", 10, 1 / 252, "T = 10 years, E[Δ] = 1 day"),
    (8, "sigma2", 1 / 12, 1 / 25200, "T = 1 month, E[Δ] = 1/100 day"),
)


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n{table.to_string(float_format='{:.5g}'.format)}")


def table_1() -> None:
    columns = {
        (SYMBOLS[name], estimator.upper()): series.cov.ravel().round(9)
        for name in TRUTH
        for estimator in ESTIMATORS[:2]
        if (series := OU.sampling_effects(TRUTH, Exponential(1), estimator, name, order=2).coefficients)
    }
    title = "Table 1. The variance's coefficients, for θ = 10, σ² = 1 and exponential intervals"
    show(title, pd.DataFrame(columns).rename_axis("order in ε"))


def table_2() -> None:
    columns = {
        type(law).__name__: {
            **{f"E[Δ0^{k}]": law.moment(k) for k in range(1, 5)},
            **{f"m_{q}({b})": law.m(q, b) for q in (0, 2, 4) for b in (0.5, 2)},
            "E Var[χ² | χ²Δ0]": law.var_chi2,
            "E Var[Δ0 | χ²Δ0]": law.var_delta0,
        }
        for law in (Fixed(1), Uniform(1), Exponential(1))
    }
    show("Table 2. Moments of the sampling process, with E[Δ0] = 1", pd.DataFrame(columns))


def tables_3_and_4() -> None:
    workbench = Workbench(OU.drift, OU.diffusion)
    titles = {"fiml": "Table 3. FIML", "ioml": "Table 3. IOML", "pfml": "Table 4. PFML"}
    for estimator, title in titles.items():
        print(f"\n{title} for the Ornstein-Uhlenbeck process, with Moment(k) for E[Δ0^k]\n")
        for names in (["theta"], ["sigma2"], list(TRUTH)):
            series = workbench.sampling_series(estimator, 1 if estimator == "ioml" else 2, estimate=names)
            print(f"  estimating {' and '.join(names)}")
            for i, name in enumerate(names):
                if estimator == "pfml":
                    print(f"    bias[{name}] = {sp.sstr(series.bias[i])}")
                for j, other in enumerate(names[: i + 1]):
                    print(f"    variance[{other}, {name}] = {sp.sstr(series.variance[j, i])}")


def sweep(names: list[str], order: int | None = None) -> list[Any]:
    return [OU.sampling_effects(TRUTH, Exponential(days / 252), estimate=names, order=order) for days in DAYS]


def panels(title: str, rows: int, columns: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(4.6 * columns, 3.4 * rows + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False)


def label(axes: Any, title: str, quantity: str) -> None:
    axes.set(title=title, xlabel="mean interval in days", ylabel=quantity, xlim=(0, DAYS[-1]))
    axes.legend(frameon=False)


def figure_3(exact: dict[str, list[Any]]) -> Figure:
    figure, grid = panels("Figure 3. Accuracy of the expansions of FIML's variance", 2, 2)
    for row, name in zip(grid, TRUTH, strict=True):
        for axes, (case, names) in zip(row, ((name, [name]), ("both", list(TRUTH))), strict=True):
            axes.plot(DAYS, [effect.std_err()[name] for effect in exact[case]], "k", linewidth=2.5, label="exact")
            for order, style in ((1, ":"), (2, "-."), (3, "--")):
                axes.plot(DAYS, [e.std_err()[name] for e in sweep(names, order)], style, label=f"order {order}")
            title = f"{SYMBOLS[name]}, with the other parameter {'unknown' if case == 'both' else 'known'}"
            label(axes, title, "standard error × √T")
    return figure


def figure_4() -> Figure:
    figure, grid = panels("Figure 4. The three estimators under exponential sampling", 2, 3)
    for row, name in zip(grid, TRUTH, strict=True):
        plot.sampling_costs(OU, TRUTH, Exponential(1), DAYS / 252, estimate=name, ax=row)
        for axes in row:
            axes.set_xlabel("mean interval in years")
    return figure


def figure_5(exact: dict[str, list[Any]]) -> Figure:
    figure, (row,) = panels("Figure 5. The cost of discreteness and the cost of randomness", 1, 2)
    for axes, name in zip(row, TRUTH, strict=True):
        for cost, colour in (("discreteness", COLOURS["fiml"]), ("randomness", COLOURS["ioml"])):
            leading = sweep([name], 2 if (name, cost) == ("theta", "discreteness") else 1)
            for effects, style, text in ((exact[name], "-", cost), (leading, "--", f"{cost}, leading term")):
                values = [getattr(effect, f"cost_of_{cost}").iloc[0, 0] for effect in effects]
                axes.plot(
                    DAYS, values, style, color=colour, label=text, dashes=(4, 2 + len(axes.lines)) * (style != "-")
                )
        label(axes, f"Estimating {SYMBOLS[name]}", "variance × T")
    return figure


def simulations(paths: int) -> dict[int, Figure]:
    """Prints Table 5, and draws Figures 6 to 8."""
    figures, rows = {}, {}
    for number, name, span, mean, design in SIMULATIONS:
        law = f"exponential:{mean!r}"
        figures[number], (row,) = panels(f"Figure {number}. Estimates of {SYMBOLS[name]}: {design}", 1, 3)
        errors = simulated_errors(OU, TRUTH, law, round(span / mean), paths, [name])
        bins = np.linspace(*np.quantile(pd.concat(errors.values()), [0, 1]), round(paths**0.5 * 0.7) + 2)
        for axes, (estimator, found) in zip(row, errors.items(), strict=True):
            effect, column = OU.sampling_effects(TRUTH, law, estimator, name), found[name]
            limit = stats.norm(effect.bias[name], effect.std_err(span)[name])
            key = (f"{SYMBOLS[name]}: {design}", estimator.upper())
            rows[*key, "simulated"] = [column.mean(), column.std(), column.skew(), stats.kurtosis(column) + 3]
            rows[*key, "asymptotic"] = [limit.mean(), limit.std(), 0, 3]
            axes.hist(column, bins, density=True, color=COLOURS[estimator], alpha=0.5, label=f"{paths:,} simulations")
            axes.plot(points := np.linspace(bins[0], bins[-1], 300), limit.pdf(points), "k", label="asymptotic")
            axes.set(title=estimator.upper(), xlabel="estimate less truth", ylabel="density")
            axes.sharey(row[0])
        row[0].legend(frameon=False, loc="upper right", fontsize="small")
    table = pd.DataFrame(rows, index=["mean", "std. dev.", "skewness", "kurtosis"]).T
    show(f"Table 5. Moments of the estimates less the truth, in {paths:,} simulations", table)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the figures")
    parser.add_argument("--paths", type=int, default=5000, help="in each simulation (default: the paper's 5000)")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    table_1()
    table_2()
    tables_3_and_4()
    exact = {"both": sweep(list(TRUTH)), **{name: sweep([name]) for name in TRUTH}}
    figures = {3: figure_3(exact), 4: figure_4(), 5: figure_5(exact), **simulations(options.paths)}
    for number, figure in figures.items():
        figure.savefig(options.folder / f"figure_{number}.png", dpi=120)


if __name__ == "__main__":
    main()
