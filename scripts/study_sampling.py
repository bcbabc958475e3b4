"""Fits simulated series by FIML, IOML and PFML, and sets their spread against their standard errors."""

import sys

import numpy as np
from tqdm import tqdm

import lamperti as lp

STEPS = 5000
DESIGNS = (
    ("ou", (10.0, 0.0, 1.0), "exponential:1/12"),
    ("ou", (10.0, 0.0, 1.0), "exponential:1/252"),
    ("cir", (2.0, 0.05, 0.3), "exponential:1/12"),
    ("cir", (2.0, 0.05, 0.3), "discrete:1/24@2,1/6@1"),
)


def main(paths: int) -> None:
    print(
        "| Model | Law | Estimator | Mean of κ | Spread over standard error | Mean of σ | Spread over standard error |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, params, law in DESIGNS:
        model = lp.Model.named(name)
        sampled = model.simulate(params, n=STEPS, paths=paths, sampling=law, seed=1)
        for estimator in ("fiml", "ioml", "pfml"):
            fits = [
                model.fit(x, times=times, estimator=estimator, sampling=law)
                for x, times in tqdm(zip(*sampled, strict=True), total=paths, leave=False, disable=None)
            ]
            if not all(fit.converged for fit in fits):
                raise SystemExit(f"a fit by {estimator} did not converge for {name} and {law}")
            cells = []
            for parameter in ("kappa", "sigma"):
                estimates, errors = np.array([(fit.params[parameter], fit.std_err[parameter]) for fit in fits]).T
                spread = estimates.std(ddof=1)
                cells += [f"{estimates.mean():.4g} ± {spread / paths**0.5:.1g}", f"{spread / errors.mean():.2f}"]
            print(f"| `{name}` {params} | `{law}` | {estimator} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
