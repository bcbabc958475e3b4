"""Monte Carlo studies: simulate many paths, fit each, and keep the estimates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.seeds import read_count, read_level, read_seed
from lamperti.methods import Method
from lamperti.output.summary import Summary
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.inference.blocks import Blocks, representative
from lamperti.runtime.inference.primary import FOR_ERRORS, Sample, Stretch, primary_draws
from lamperti.runtime.longrun.formulas import Process
from lamperti.studies.replications import CONVERGED, Experiment, Outcome
from lamperti.studies.simulation import make_design

if TYPE_CHECKING:
    from lamperti.model import Model
    from lamperti.result import Fit


def study(
    model: Model,
    params: Any,
    x0: Any = "stationary",
    dt: Any = None,
    n: int | None = None,
    replications: int = 1000,
    seed: Any = None,
    *,
    times: Any = None,
    sampling: Any = None,
    scheme: str = "auto",
    substeps: int = 1,
    fixed: Any = None,
    statistic: Callable[[Fit], Mapping[str, float]] | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Study:
    """Replication i fits path i of `simulate` with the same arguments, starting from the true parameters.

    `scheme` is the method of simulation. `fixed` and the other `options`, such as `method` and `estimator`, go to
    `fit`. `statistic` maps each converged fit to further named numbers. A progress bar shows on a terminal.
    """
    if "paths" in options and not Method(str(options.get("method"))).simulated:
        raise ModelError("give the number of paths as replications=; paths= is for the densities bridge and pedersen")
    count = read_count("replications", replications, most=100_000_000)
    design = make_design(model, params, x0, dt, n, count, seed, times, sampling, scheme, substeps)
    held = {model.parameters[j]: value for j, value in model._within_bounds(fixed, "fixed").items()}
    if design.n < len(model.parameters) - len(held):
        raise DataError(f"{design.n} steps cannot determine {len(model.parameters) - len(held)} parameters; raise n")
    if options.get("estimator", "fiml") != "fiml" and sampling is not None:
        options["sampling"] = design.intervals
    return run(Experiment((design,), design.theta, held, options, statistic), executor, progress)


def run(experiment: Experiment, executor: Executor | None, progress: bool | None) -> Study:
    from tqdm.auto import tqdm

    design = experiment.design
    values, intervals = design.draw(0, min(experiment.share, design.paths, 16))
    inside = (design.model.domain[0] < values[0]) & (values[0] < design.model.domain[1])
    # A mistake in the options is the user's to hear of, and no failure of a replication.
    design.model.likelihood(np.resize(values[0, inside], 2), float(np.mean(intervals)), **experiment.options)
    firsts, outcomes = range(0, design.paths, experiment.share), list[Outcome]()
    pending = [executor.submit(experiment.run, first) for first in firsts] if executor else []
    try:
        with tqdm(
            total=design.paths, unit="fit", leave=False, disable=None if progress is None else not progress
        ) as bar:
            for part in (future.result() for future in pending) if executor else map(experiment.run, firsts):
                outcomes += part
                bar.update(len(part))
    finally:
        for future in pending:
            future.cancel()
    return Study(experiment, outcomes)


@dataclass(frozen=True)
class Primary:
    """Draws from the primary asymptotics: a row for each, and a column for each parameter."""

    errors: pd.DataFrame
    t_ratios: pd.DataFrame


class Study:
    """Made by `Model.study`. It prints as its summary.

    Its tables have a row for each replication. `estimates`, `std_err` and `t_ratios` are NaN for those that failed.
    """

    def __init__(self, experiment: Experiment, outcomes: list[Outcome]) -> None:
        self._experiment, names = experiment, list(experiment.design.model.parameters)
        self.truth = pd.Series(experiment.design.theta, index=names, name="truth", dtype=float)
        self.status = pd.Series([outcome.status for outcome in outcomes], name="status")
        self.loglik = pd.Series([outcome.loglik for outcome in outcomes], name="loglik")
        self.estimates = pd.DataFrame(np.array([outcome.theta for outcome in outcomes]), columns=names)
        self.estimates[self.status != CONVERGED] = np.nan
        self.std_err = pd.DataFrame(np.array([outcome.std_err for outcome in outcomes]), columns=names)
        self.statistics = pd.DataFrame([outcome.statistics or {} for outcome in outcomes])

    @property
    def failures(self) -> dict[str, int]:
        """How many replications gave no estimate, by cause."""
        return dict(Counter(self.status[self.status != CONVERGED]))

    @cached_property
    def t_ratios(self) -> pd.DataFrame:
        return (self.estimates - self.truth) / self.std_err

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """For each parameter, over the converged fits. `bias_error` is the Monte Carlo standard error of `bias`."""
        errors, critical = self.estimates - self.truth, NormalDist().inv_cdf((1 + read_level(level)) / 2)
        columns = {
            "truth": self.truth,
            "bias": errors.mean(),
            "bias_error": errors.sem(),
            "median_bias": errors.median(),
            "sd": errors.std(),
            "rmse": (errors**2).mean() ** 0.5,
            "wald_coverage": (self.t_ratios.abs() <= critical).sum() / self.t_ratios.count(),
        }
        return pd.DataFrame(columns)

    def primary(self, draws: int = 10_000, seed: Any = 0) -> Primary:
        """What Theorem 4.1 of Jeong and Park predicts for the errors and the t-ratios, at the true parameters."""
        experiment, design, count = self._experiment, self._experiment.design, read_count("draws", draws, 2, 10**7)
        if experiment.options.get("estimator", "fiml") != "fiml":
            raise ModelError("the primary asymptotics are those of the estimator 'fiml' only")
        paths, states = [], []
        for one in experiment.designs:
            values, intervals = one.draw(0, min(experiment.share, one.paths))
            starts = one.starts(slice(0, count if one.x0 is None else one.paths))
            paths.append(Stretch(np.resize(starts, count), float(np.mean(intervals)) * one.n, one.n))
            states.append(values[np.isfinite(values)])
        sample = Sample(paths, representative(np.concatenate(states)))
        process, free = Process.new(design.model._compiled, design.theta), ~self.truth.index.isin(experiment.fixed)
        blocks = Blocks.at(process, sample.points, free)
        found = primary_draws(process, sample, blocks, FOR_ERRORS, count, read_seed(seed, 1), diffusion=True)
        return Primary(*(pd.DataFrame(part, columns=self.truth.index) for part in (found.errors, found.ratios)))

    def summary(self) -> Summary:
        failures = ", ".join(f"{count:,} {cause}" for cause, count in self.failures.items())
        heading = f"{len(self.status):,} replications of {self._experiment.steps:,} steps; "
        heading += f"left out: {failures}" if failures else "all converged"
        return Summary(f"{heading}\n\n{self.table().to_string(float_format='{:.4g}'.format)}")

    def __repr__(self) -> str:
        return self.summary()
