"""Times IOML against FIML's Hermite likelihood of the same series. Run with LAMPERTI_THREADS=1."""

import time
from collections.abc import Callable
from functools import partial

import lamperti as lp

STEPS = 100_000
CASES = (
    ("cir", (0.5, 0.05, 0.1), 252),
    ("ckls", (0.5, 0.05, 0.3, 0.8), 252),
    ("ckls", (0.5, 0.05, 0.3, 0.8), 12),
    ("ou", (10.0, 0.0, 1.0), 252),
    ("ou", (10.0, 0.0, 1.0), 12),
)


def best(function: Callable[[], object]) -> float:
    """The least CPU time of a call, in about half a second of them."""
    function()
    times = list[float]()
    while sum(times) < 0.5:
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    print("| Model | Intervals a year | Hermite, ns a step | exponential, `hermite` | exponential | uniform |")
    print("|---|---|---|---|---|---|")
    for name, params, frequency in CASES:
        model, exponential = lp.Model.named(name), lp.sampling.Exponential(1 / frequency)
        cells = []
        for law, method in (
            (exponential, "hermite"),
            (exponential, "auto"),
            (lp.sampling.Uniform(1 / frequency), "auto"),
        ):
            x = model.simulate(params, n=STEPS, sampling=law, seed=1).values[0]
            likelihoods = (
                model.likelihood(x, law.mean, method="hermite"),
                model.likelihood(x, estimator="ioml", sampling=law, method=method),
            )
            values = [best(partial(likelihood, params)) for likelihood in likelihoods]
            hessians = [best(partial(likelihood.hessian, params)) for likelihood in likelihoods]
            cells.append(f"{values[1] / values[0]:.1f} ({hessians[1] / hessians[0]:.1f})")
        base = f"{values[0] / STEPS * 1e9:.0f} ({hessians[0] / STEPS * 1e9:.0f})"
        print(f"| `{name}` {params} | {frequency} | {base} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
