"""How often the diagnostics and the classical tests reject a true model at 5%, as in docs/diagnostics.md."""

import argparse

import pandas as pd

import lamperti as lp

CIR = {"kappa": 0.5, "mu": 0.05, "sigma": 0.1}
DESIGNS = {  # the model, the step and the number of steps
    "daily, 10 years": ("cir", 1 / 252, 2520),
    "monthly, 10 years": ("cir", 1 / 12, 120),
    "yearly, 200 years": ("cir", 1.0, 200),
}


def pvalues(fit: lp.Fit) -> dict[str, float]:
    found = {str(name): float(pvalue) for name, pvalue in fit.diagnostics()["pvalue"].items()}
    null, robust = {"sigma": CIR["sigma"]}, fit.robust()
    for test in (fit.wald_test, fit.lr_test, fit.score_test, robust.wald_test, robust.score_test):
        result = test(null)
        found[result.name] = result.pvalue
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=500)
    count, sizes = parser.parse_args().replications, {}
    for label, (name, dt, n) in DESIGNS.items():
        study = lp.Model.named(name).study(CIR, dt=dt, n=n, replications=count, seed=1, statistic=pvalues)
        sizes[label] = 100 * (study.statistics.dropna() < 0.05).mean()
    print(pd.DataFrame(sizes).round(1).to_string())


if __name__ == "__main__":
    main()
