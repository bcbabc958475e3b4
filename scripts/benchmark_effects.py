"""Times the effects of sampling, in CPU time on one core, once everything is derived and compiled."""

import itertools
import time
from collections.abc import Callable
from functools import partial

import lamperti as lp
from lamperti.effects import pfml_bias
from lamperti.sampling import Exponential

CALLS = itertools.count()
MODELS = (
    ("OU", lp.Model.named("ou"), (10, 0, 1)),
    ("CIR", lp.Model.named("cir"), (0.5, 0.05, 0.1)),
    ("CKLS", lp.Model.named("ckls"), (0.5, 0.05, 0.2, 0.8)),
    ("`a - k*x**3`, `sqrt(b + c*x**2)`", lp.Model("a - k*x**3", "sqrt(b + c*x**2)"), (0.5, 1, 1, 0.25)),
    ("Nonlinear CEV, 6 parameters", lp.Model.named("nonlinear-cev"), (-0.035, 0.7, -4, 0.0007, 0.8, 1.5)),
)


def best(call: Callable[[Exponential], object], repeats: int) -> float:
    """Each call has a mean interval of its own, so that none reuses the work of another."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call(Exponential(1 / 12 + 1e-9 * next(CALLS)))
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    print("| Model | Series of order 2, IOML | PFML | Default, IOML | PFML | `pfml_bias` |\n" + "|---" * 6 + "|")
    for title, model, params in MODELS:
        calls = [partial(model.sampling_effects, params, estimator=name) for name in ("ioml", "pfml")]
        cells = [f"{1e3 * best(partial(call, order=2), 20):.1f} ms" for call in calls]
        cells += [f"{best(call, 2):.1f} s" for call in calls]
        cells += [f"{best(partial(pfml_bias, model, params), 2):.2f} s"]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
