"""Randomly spaced data: the three estimators, and the effects of sampling."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import lamperti as lp
from benchmarks.tables import Table, duration, figure
from benchmarks.timing import afresh, race
from lamperti.sampling import Exponential, Uniform

N = 100_000
CKLS = (0.5, 0.05, 0.3, 0.8)
SERIES = (("ckls", CKLS, 252), ("ckls", CKLS, 12), ("ou", (10, 0, 1), 252))
EFFECTS = (
    ("ou", (10, 0, 1)),
    ("ckls", CKLS),
    ("nonlinear-cev", (-0.035, 0.7, -4, 0.0007, 0.8, 1.5)),
    ("ait-sahalia", (0.2, 0.3, -0.5, 0.6, 0.05, 0.2, 0.4, 3)),
)


def likelihoods() -> Table:
    note = f"Nanoseconds a step of a log-likelihood of {N:,} steps, and in brackets of its Hessian."
    table = Table("IOML", note, ("Model", "Intervals", "FIML, `hermite`", "IOML, `hermite`", "IOML, `auto`"))
    for (name, theta, frequency), family in product(SERIES, (Exponential, Uniform)):
        model, law = lp.Model.named(name), family(1 / frequency)
        (x,), (times,) = model.simulate(theta, n=N, sampling=law, seed=1)
        kinds = (("fiml", "hermite"), ("ioml", "hermite"), ("ioml", "auto"))
        each = [model.likelihood(x, times=times, estimator=e, sampling=law, method=method) for e, method in kinds]
        values = race(*(partial(lik, theta) for lik in each), seconds=0.03)
        hessians = race(*(partial(lik.hessian, theta) for lik in each), seconds=0.03)
        cells = (f"{figure(a / N * 1e9)} ({figure(b / N * 1e9)})" for a, b in zip(values, hessians, strict=True))
        intervals = f"{family.__name__.lower()}, {frequency} a year"
        table.add(f"`{name}` {theta}", intervals, *cells)
        allowed = 3 if family is Exponential else 30  # a quadrature takes some ten densities
        table.hold(f"`{name}`, {intervals}", values[2], allowed * values[0], f"{allowed}x FIML")
    return table


def fits() -> Table:
    estimators, model = ("fiml", "ioml", "pfml"), lp.Model.named("ckls")
    table = Table("Estimators", "A CKLS fit of 5,000 steps, 252 a year.", ("Intervals", *map(str.upper, estimators)))
    for family in (Exponential, Uniform):
        law = family(1 / 252)
        (x,), (times,) = model.simulate(CKLS, n=5000, sampling=law, seed=1)
        seconds = race(*(partial(model.fit, x, times=times, estimator=name, sampling=law) for name in estimators))
        table.add(family.__name__.lower(), *map(duration, seconds))
    return table


def effect(model: lp.Model, theta: tuple[float, ...], estimator: str, order: int | None) -> float:
    return afresh(lambda c: model.sampling_effects(theta, Exponential(c / 12), estimator=estimator, order=order))


def effects() -> Table:
    note = "`sampling_effects` for all parameters, with exponential intervals of a month."
    table = Table("Effects of sampling", note, ("Model", "Series of order 2, IOML", "PFML", "Default, IOML", "PFML"))
    for name, theta in EFFECTS:
        model = lp.Model.named(name)
        seconds = [effect(model, theta, estimator, order) for order in (2, None) for estimator in ("ioml", "pfml")]
        table.add(f"`{name}`", *map(duration, seconds))
        table.hold(f"`{name}`", max(seconds), 3, "3 s")
    return table


def tables() -> Iterator[Table]:
    yield likelihoods()
    yield fits()
    yield effects()
