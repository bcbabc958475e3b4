"""How often the default 95% intervals cover the truth when several series share a fit, and the bias that is left."""

import argparse
from functools import partial

import pandas as pd
from study_coverage import judge

import lamperti as lp

# The model, its parameters, and for each series its first value, its step and its number of steps.
DESIGNS = {
    "ou, 3 series": ("ou", [0.2, 0, 1], [(0, 1 / 12, 60), (1.5, 1 / 52, 100), (-1, 1 / 12, 24)]),
    "cir, 2 series": ("cir", [0.5, 0.05, 0.1], [(0.04, 1 / 52, 260), (0.06, 1 / 252, 250)]),
    "logistic, 1 long and 5 short": ("logistic", [0.5, 100, 0.2], [(100, 1 / 52, 260), *[(90, 1 / 52, 13)] * 5]),
    "ou, 40 series": ("ou", [0.2, 0, 1], [(k / 40 - 0.5, 1 / 12, 3 + k % 7) for k in range(40)]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=1000)
    count = parser.parse_args().replications
    print("| Design | Parameter | Default | Wald | Bias | Bias, corrected | Failed fits |\n" + "|---" * 7 + "|")
    for title, (name, theta, series) in DESIGNS.items():
        model = lp.Model.named(name)
        paths = [model.simulate(theta, *timing, count, seed=k) for k, timing in enumerate(series)]
        fits = [model.fit(dict(enumerate(x)), [dt for _, dt, _ in series]) for x in zip(*paths, strict=True)]
        fits, truth = [fit for fit in fits if fit.converged], dict(zip(model.parameters, theta, strict=True))
        means = pd.DataFrame(map(partial(judge, truth), fits)).astype(float).mean()
        errors = pd.DataFrame([fit.params - theta for fit in fits])
        wald = (errors.abs() < 1.959964 * pd.DataFrame([fit.std_err for fit in fits]).to_numpy()).mean()
        for p in model.parameters:
            cells = [title, p, f"{means[f'{p} covers']:.1%}", f"{wald[p]:.1%}", f"{errors[p].mean():.2g}"]
            print("|", " | ".join([*cells, f"{means[f'{p} error']:.2g}", str(count - len(fits))]), "|", flush=True)


if __name__ == "__main__":
    main()
