"""Observations that are likely errors.

A slip drags the estimates towards itself, so the model cannot be asked to find it. The data nominate it, by the size
of its steps against their neighbours, and the model only confirms.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lamperti.checks.residuals import first_steps, normal_residuals, step_table
from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.fitting.estimation import estimate
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.steps import Steps

if TYPE_CHECKING:
    from lamperti.result import Fit

_AROUND = 20  # steps on each side that give the local scale
_SPIKE, _JUMP = 8.0, 20.0  # in that scale: a move that the next one undoes, and one that stays
_EXTREME = 4.5  # a normal residual
_MOST = 20


def outliers(fit: Fit) -> pd.DataFrame:
    """A row for each observation that is likely an error, the worst first; usually none.

    `label` and `value` are the observation's. The rest is as in `least_likely`, for the step that leads to it, or from
    it if it is the first of a series.
    """
    steps, firsts = fit.data.steps, first_steps(fit)
    rows, spikes = _suspects(steps, firsts)
    try:
        scores = _confirmed(fit, rows, spikes)
    except (DataError, ModelError):  # the law cannot be computed, so the data's word stands
        scores = np.full(len(rows), np.nan)
    kept = ~(np.abs(scores) < _EXTREME)
    rows, spikes, table = rows[kept], spikes[kept], step_table(fit, rows[kept], scores[kept])
    table.insert(1, "value", table["to"])
    for k in np.flatnonzero(np.isin(rows, firsts) & ~spikes).tolist():
        table.iat[k, 0], table.iat[k, 1] = fit.data.label(fit.data.start_of(rows[k])), steps.x0[rows[k]]
    return table


def _suspects(steps: Steps, firsts: Integers) -> tuple[Integers, Flags]:
    """Steps, the worst first, and whether the next one undoes each."""
    change = steps.x1 - steps.x0
    # A price moves by whole ticks however short the interval, so a short one does not make a move remarkable.
    usual = steps.dt if steps.equal else np.maximum(steps.dt, np.mean(steps.dt))
    moves, ends = np.abs(change) / np.sqrt(usual), np.append(firsts, steps.count)
    moving = np.flatnonzero(moves)
    if len(moving) < 8:
        return moving[:0], np.zeros(0, dtype=bool)
    calm = np.median(moves[moving[:: len(moving) // 1000 + 1]])
    rows = np.flatnonzero(moves > 2 * calm)
    near = np.minimum(*(moves[np.clip(rows + side, 0, steps.count - 1)] for side in (-2, 2)))
    rows = np.union1d(rows[moves[rows] > 3 * near], np.concatenate([firsts, firsts + 1, ends[1:] - 1, ends[1:] - 2]))
    rows = rows[(rows >= 0) & (rows < steps.count)]

    width = min(2 * _AROUND + 1, len(moving))
    starts = np.clip(np.searchsorted(moving, rows) - _AROUND, 0, len(moving) - width)
    around = np.lib.stride_tricks.sliding_window_view(moves[moving], width)[starts]
    rank = min(int(0.8 * width), width - 3)
    scale = np.maximum(np.partition(around, rank, axis=1)[:, rank] / 1.28, calm / 4)

    following = np.minimum(rows + 1, steps.count - 1)
    undone = np.abs(change[rows] + change[following]) < 0.5 * np.abs(change[rows])
    sizes = moves[rows] / scale
    spikes = undone & ~np.isin(rows + 1, ends) & (np.minimum(sizes, moves[following] / scale) > _SPIKE)
    chosen = (spikes | (sizes > _JUMP)) & ~np.isin(rows, rows[spikes] + 1)
    order = np.argsort(-sizes[chosen])[:_MOST]
    return rows[chosen][order], spikes[chosen][order]


def _confirmed(fit: Fit, rows: Integers, spikes: Flags) -> Floats:
    """The normal residuals; where the fit has bent to a suspect, those of a fit without the suspects."""
    if not len(rows):
        return np.zeros(0)
    steps = fit.data.steps
    scores = normal_residuals(fit, steps.take(rows))
    if np.all(np.abs(scores) >= _EXTREME):
        return scores
    rest = steps.take(np.setdiff1d(np.arange(steps.count), np.append(rows, rows[spikes] + 1)))
    compiled = fit.model._compiled
    likelihood = SeriesLikelihood(compiled, fit._likelihood._series._density, rest)
    found = estimate(compiled, rest, likelihood, {}, fit._held, local=fit.method.approximate)
    return normal_residuals(replace(fit, _theta=found.optimum.theta), steps.take(rows))
