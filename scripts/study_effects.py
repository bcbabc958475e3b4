"""Sets the predicted bias and standard deviation of FIML, IOML and PFML against those of simulated estimates.

The series are long, so that the bias of order 1/T that every estimator has is below the simulation's own error.
"""

from __future__ import annotations

import sys

import numpy as np
import pandas as pd
from tqdm import tqdm

import lamperti as lp

ESTIMATORS = ("fiml", "ioml", "pfml")
OU = lp.Model("-theta*x", "sqrt(sigma2)", name="OU")
DESIGNS = (
    (OU, {"theta": 10, "sigma2": 1}, "exponential:1/252", 100_000),
    (OU, {"theta": 10, "sigma2": 1}, "exponential:1/12", 20_000),
    (lp.Model.named("cir"), {"kappa": 2, "mu": 0.05, "sigma": 0.3}, "exponential:1/12", 20_000),
)


def simulated_errors(
    model: lp.Model, params: dict[str, float], law: str, steps: int, paths: int, estimate: list[str]
) -> dict[str, pd.DataFrame]:
    """For each estimator, the estimates less the truth: a row for each path."""
    fixed, sampling = {k: v for k, v in params.items() if k not in estimate}, lp.sampling.as_law(law)
    rows: dict[str, list[pd.Series[float]]] = {name: [] for name in ESTIMATORS}
    for seed in tqdm(range(paths), leave=False, disable=None):
        (x,), (times,) = model.simulate(params, n=steps, sampling=sampling, seed=seed)
        for name, found in rows.items():
            fit = model.fit(x, times=times, estimator=name, sampling=sampling, start=params, fixed=fixed)
            if not fit.converged:
                raise SystemExit(f"{name} did not converge on path {seed}: {fit.message}")
            found.append(fit.params)
    return {name: (pd.DataFrame(found) - pd.Series(params))[estimate] for name, found in rows.items()}


def main(paths: int) -> None:
    print("| Model and law | Estimator | Parameter | Bias | Simulated | Std. dev. | Simulated |\n" + "|---" * 7 + "|")
    scores = []
    for model, params, law, steps in DESIGNS:
        for name, errors in simulated_errors(model, params, law, steps, paths, list(params)).items():
            effect = model.sampling_effects(params, law, name)
            for parameter, predicted in effect.std_err(steps * effect.mean_interval).items():
                bias, column = effect.bias[str(parameter)], errors[parameter]
                spread, noise = column.std(), column.std() * np.sqrt((column.kurt() + 2) / (4 * paths))
                scores += [(column.mean() - bias) / column.sem(), (spread - predicted) / noise]
                cells = [f"{model.name}, `{law}`", name.upper(), parameter, f"{bias:.4g}"]
                cells += [
                    f"{column.mean():.4g} ± {column.sem():.1g}",
                    f"{predicted:.4g}",
                    f"{spread:.4g} ± {noise:.1g}",
                ]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\nOf {len(scores)} differences, in standard errors of the simulation, the largest is ", end="")
    print(f"{np.abs(scores).max():.1f} and the root mean square {np.sqrt(np.mean(np.square(scores))):.2f}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
