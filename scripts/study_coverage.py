"""How often the default 95% intervals and the classical ones cover the truth, and what the correction leaves."""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import lamperti as lp

# Drift, diffusion, parameters, first value, step and number of steps.
DESIGNS = {
    "cev": ("a1 + a2*x", "b1*x**b2", [0.0072, -0.09, 0.8, 1.5], 0.08, 0.005, 2000),
    "cir": ("kappa*(mu - x)", "sigma*sqrt(x)", [0.5, 0.05, 0.1], "stationary", 1 / 252, 2520),
    "ou": ("kappa*(mu - x)", "sigma", [0.5, 0.05, 0.02], "stationary", 1 / 252, 2520),
    "logistic": ("r*x*(1 - x/K)", "sigma*x", [0.5, 100, 0.2], "stationary", 1 / 252, 2520),
    "double-well": ("a*x - b*x**3", "sigma", [1, 1, 0.8], "stationary", 1 / 252, 2520),
    "ou-monthly": ("kappa*(mu - x)", "sigma", [0.2, 0.05, 0.02], "stationary", 1 / 12, 60),
    "ou-yearly": ("kappa*(mu - x)", "sigma", [0.5, 0.05, 0.02], "stationary", 1, 50),
}


def judge(truth: dict[str, float], fit: lp.Fit) -> dict[str, float]:
    ends, corrected, facts = fit.conf_int(), fit.corrected(), {}
    for name, value in truth.items():
        lower, upper = ends.loc[name]
        facts |= {
            f"{name} covers": lower <= value <= upper,
            f"{name} unbounded": math.isinf(upper - lower),
            f"{name} error": corrected[name] - value,
        }
    return facts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=DESIGNS, help=f"any of {', '.join(DESIGNS)} (default: all)")
    parser.add_argument("--replications", type=int, default=2000)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    print("| Design | Parameter | Default | Wald | Unbounded | Bias | Bias, corrected | Failed fits |")
    print("|---" * 8 + "|")
    with ProcessPoolExecutor(options.workers) as executor:
        for title in options.designs:
            drift, diffusion, theta, *timing = DESIGNS[title]
            model = lp.Model(drift, diffusion)
            statistic = partial(judge, dict(zip(model.parameters, theta, strict=True)))
            study = model.study(theta, *timing, options.replications, seed=1, statistic=statistic, executor=executor)
            table, means = study.table(), study.statistics.astype(float).mean()
            for name in model.parameters:
                shares = (means[f"{name} covers"], table["wald_coverage"][name], means[f"{name} unbounded"])
                cells = [title, name, *(f"{share:.1%}" for share in shares)]
                cells += [f"{table['bias'][name]:.2g}", f"{means[f'{name} error']:.2g}", sum(study.failures.values())]
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
