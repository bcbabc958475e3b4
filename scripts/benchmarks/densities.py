"""Each density's likelihood, and the calls for single transitions."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import lamperti as lp
from benchmarks.designs import CEV, DT, THETA, X0, series
from benchmarks.tables import Table, duration, figure, times
from benchmarks.timing import best, race

N = 100_000
FORMULAS = ("euler", "milstein", "milstein-gaussian", "ozaki", "shoji-ozaki", "kessler", "hermite-polynomial")
FORMULAS += ("hermite-density", "hermite", "auto", "exact")


def hidden_square_root() -> tuple[lp.Model, tuple[float, ...], np.ndarray]:
    """Yearly steps of a square-root process, on a scale that hides its closed form: nearly all must be solved."""
    model, theta = lp.Model("(kappa*(mu - exp(x)) - sigma**2/2)*exp(-x)", "sigma*exp(-x/2)"), (1.2, 0.05, 0.15)
    return model, theta, np.log(lp.Model.named("cir").simulate(theta, 0.05, 1.0, 1000, seed=1)[0])


def likelihoods() -> Table:
    note = "Nanoseconds a step of a prepared likelihood. The model is CEV, on daily steps."
    table = Table("Densities", note, ("Method", "Steps", "Value", "With score", "With Hessian"))

    def row(label: str, lik: lp.Likelihood, theta: object, derivatives: bool = True) -> None:
        calls = (lik, lik.score, lik.derivatives) if derivatives else (lik,)
        seconds = race(*(partial(call, theta) for call in calls), seconds=0.05)
        cells = [figure(each / lik.n_transitions * 1e9) for each in seconds]
        table.add(label, f"{lik.n_transitions:,}", *cells, *[""] * (3 - len(cells)))
        if derivatives:
            table.hold(f"{label}, Hessian", seconds[2], 10 * seconds[0], "10 values")

    for method in FORMULAS:
        row(f"`{method}`", CEV.likelihood(series(N), DT, method=method), THETA)
    row("`hermite`, order 4", CEV.likelihood(series(N), DT, method="hermite", order=4), THETA)
    for method in ("pedersen", "bridge"):
        row(f"`{method}`", CEV.likelihood(series(1000), DT, method=method), THETA, derivatives=False)
    model, theta, x = hidden_square_root()
    row("numerical: yearly steps of another model", model.likelihood(x, 1.0), theta)
    return table


def transitions() -> Table:
    table = Table("Transitions", "CEV, from fresh arrays.", ("Call", "One", "Each of many", "How many"))
    x = series(N)
    calls = {
        "`logpdf`, `hermite`": (lambda x1, x0: CEV.logpdf(x1, x0, DT, THETA, "hermite"), N),
        "`logpdf`, `auto`": (lambda x1, x0: CEV.logpdf(x1, x0, DT, THETA), N),
        "`cdf`": (lambda x1, x0: CEV.cdf(x1, x0, DT, THETA), 1000),
        "`quantile`, a year ahead": (lambda x1, _: CEV.quantile(x1 / (1 + x1), X0, 1.0, THETA), 10),
        "`mean`, a year ahead": (lambda _, x0: CEV.mean(x0, 1.0, THETA), 10),
    }
    each = []
    for label, (call, n) in calls.items():
        one, many = best(partial(call, x[1], x[0])), best(partial(call, x[1 : n + 1], x[:n]))
        table.add(label, duration(one), duration(many / n), f"{n:,}")
        each.append(many)
    table.hold("`logpdf`, `auto`", each[1], 1.5 * each[0], f"{times(1.5)} `hermite`")
    return table


def tables() -> Iterator[Table]:
    yield likelihoods()
    yield transitions()
