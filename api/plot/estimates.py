"""A panel for each parameter: its profile, its law in a finite sample, and its course through rolling windows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lamperti.arguments.parameters import some_values
from lamperti.inference.finite_span import FOR_MEANS, Law
from lamperti.plot import canvas
from lamperti.plot.marks import spread, time_axis
from lamperti.plot.smoothing import density
from lamperti.result import Fit
from lamperti.runtime.errors import ModelError
from lamperti.runtime.inference.primary import FOR_ERRORS, primary_draws
from lamperti.runtime.longrun.formulas import Process
from lamperti.studies.rolling import Rolling
from lamperti.studies.study import Primary, Study

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.figure import Figure


_DRAWS = 20_000


def profiles(fit: Fit, parameters: Any = None, *, level: float = 0.95, ax: Any = None) -> Figure:
    """The log-likelihood, at its maximum over the other parameters, beside the parabola of the standard error."""
    canvas.require(fit, Fit)
    z, names = canvas.normal_quantile(level), _chosen(parameters, fit.model.parameters, _estimated(fit))
    count = 81 if fit.n_transitions < 50_000 else 21  # a long series makes each point costly, and the curve plain
    tables, grid = [fit.profile(name, n=count) for name in names], canvas.panels(ax, len(names))
    for axes, name, table in zip(grid, names, tables, strict=True):
        values, fall = table.index.to_numpy(), table["loglik"].to_numpy() - fit.loglik
        axes.plot(values, fall, label="profile", **canvas.FIRST)
        x = np.linspace(values.min(), values.max(), 200)
        axes.plot(x, -(((x - fit.params[name]) / fit.std_err[name]) ** 2) / 2, label="parabola", **canvas.SECOND)
        axes.axhline(-z * z / 2, label=f"classical {canvas.percent(level)}", **canvas.REFERENCE)
        axes.axvline(fit.params[name], **canvas.GUIDE)
        axes.set_ylim(-max(4.5, 0.65 * z * z), 0.3)
        canvas.label(axes, "", canvas.name_of(name), "relative log-likelihood")
    canvas.legend(grid[0], "lower center")
    return canvas.figure_of(grid[0])


def finite_sample(
    result: Fit | Study,
    parameters: Any = None,
    *,
    statistic: str = "t",
    method: str = "primary",
    draws: int | None = None,
    seed: Any = 0,
    executor: Executor | None = None,
    ax: Any = None,
) -> Figure:
    """The law of each "t" ratio or "error" over the data's own span, against the normal law of the classical theory.

    For a fit it is that of Jeong and Park's primary asymptotics at the estimates; method="bootstrap" adds that of
    fits to simulated paths. For a study, both are drawn.
    """
    canvas.require(result, Fit, Study)
    if statistic not in ("t", "error"):
        raise ModelError(f"statistic must be 't' or 'error', not {statistic!r}")
    law, ratios = Law.read(method, draws, seed, executor, FOR_MEANS | {"primary": _DRAWS}), statistic == "t"
    count, primary = law.draws if method == "primary" else _DRAWS, None
    if isinstance(result, Fit):
        errors = result.std_err
        names = _chosen(parameters, result.model.parameters, list(errors.dropna().index))
        primary = _primary(result, count, law.seed)
        study = result.bootstrap(law.draws, seed=seed, executor=executor) if method == "bootstrap" else None
    else:
        study, errors = result, result.std_err.median()
        names = _chosen(parameters, list(errors.index), list(errors.dropna().index))
        if study._experiment.options.get("estimator", "fiml") == "fiml":
            primary = study.primary(count, seed)
    laws = []
    if study:
        laws.append(("simulated fits", canvas.SECOND, study.t_ratios if ratios else study.estimates - study.truth))
    if primary:
        laws.append(("primary asymptotics", canvas.FIRST, primary.t_ratios if ratios else primary.errors))

    grid = canvas.panels(ax, len(names))
    for axes, name in zip(grid, names, strict=True):
        scale, samples = 1.0 if ratios else errors[name], [table[name].dropna().to_numpy() for _, _, table in laws]
        if min(map(len, samples)) < 10:
            raise ModelError(f"too few draws of {name} succeeded to show their law; raise their number")
        ends = [*np.concatenate([np.quantile(sample, [0.01, 0.99]) for sample in samples]), -3.5 * scale, 3.5 * scale]
        x = np.linspace(*canvas.limits(ends), 300)
        for (text, style, _), sample in zip(laws, samples, strict=True):
            axes.plot(x, density(sample, x), label=text, **style)
        axes.plot(x, canvas.normal_density(x, scale), label="normal", **canvas.REFERENCE)
        axes.axvline(0, **canvas.GUIDE)
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])
        canvas.label(axes, canvas.name_of(name), "t-ratio" if ratios else "estimate less truth", "density")
    canvas.legend(grid[0], "upper left")
    return canvas.figure_of(grid[0])


def _primary(fit: Fit, count: int, seed: int) -> Primary:
    inference, process = fit._inference("the finite-sample law"), Process.new(fit.model._compiled, fit.params.tolist())
    found = primary_draws(process, inference._sample, inference._blocks, FOR_ERRORS, count, seed, diffusion=True)
    return Primary(*(pd.DataFrame(part, columns=fit.params.index) for part in (found.errors, found.ratios)))


def rolling(result: Rolling, parameters: Any = None, *, level: float = 0.95, ax: Any = None) -> Figure:
    """Each window's estimate and classical interval, at its end. A window that failed leaves a gap."""
    canvas.require(result, Rolling)
    z, every = canvas.normal_quantile(level), list(result.params.columns)
    names = _chosen(parameters, every, [name for name in every if result.std_err[name].notna().any()])
    grid, kept = canvas.panels(ax, len(names), 1, wide=1.8, tall=0.65), spread(len(result.params), 2000)
    for axes, name in zip(grid, names, strict=True):
        times, text = time_axis(axes, result.params.index[kept])
        values, margins = result.params[name].to_numpy()[kept], z * result.std_err[name].to_numpy()[kept]
        axes.plot(times, values, label="estimate", marker="." if len(kept) < 60 else "", **canvas.FIRST)
        axes.fill_between(times, values - margins, values + margins, label=canvas.percent(level), **canvas.BAND)
        # A few windows that all but fail to identify the parameter would flatten the rest.
        ends = np.array([values - margins, values, values + margins])
        first, last = np.nanquantile(ends, [0.15, 0.85])
        axes.set_ylim(canvas.limits(ends.clip(first - 2 * (last - first), last + 2 * (last - first))))
        axes.margins(x=0.01)
        canvas.label(axes, "", f"{text or 'date'} at the window's end" * (axes is grid[-1]), canvas.name_of(name))
    canvas.legend(grid[0], "upper left", room=0.15, columns=2)
    return canvas.figure_of(grid[0])


def _estimated(fit: Fit) -> list[str]:
    return [name for name in fit.model.parameters if name not in fit.fixed + fit.not_identified]


def _chosen(given: Any, names: Sequence[str], usable: Sequence[str]) -> list[str]:
    """One name, several, or by default all that can be drawn."""
    wanted = usable if given is None else [given] if isinstance(given, str) else given
    chosen = [names[j] for j in some_values(tuple(names), dict.fromkeys(wanted, 0.0), "parameters")]
    if not chosen or set(chosen) - set(usable):
        raise ModelError(
            f"there is nothing to draw for {', '.join(name for name in chosen or names if name not in usable)}: "
            "a parameter must be estimated and identified, in a fit that converged"
        )
    return chosen
