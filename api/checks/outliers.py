"""Observations that are likely errors.

A slip drags the estimates towards itself, so the model cannot be asked to find it. The data nominate it, by the size
of its steps against their neighbours, and the model only confirms.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lamperti.checks.residuals import first_steps, normal_residuals, step_table
from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.fitting.estimation import estimate
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.steps import Steps

if TYPE_CHECKING:
    from lamperti.result import Fit

_AROUND = 20  # steps on each side that give the local scale
_RUN, _LEVEL = 10, 15  # the most slips in a row, and the values on each side whose median is the local level
_SPIKE, _JUMP = 8.0, 20.0  # in that scale: a move that is soon undone, and one that stays
_EXTREME = 4.5  # a normal residual
_MOST = 200


def outliers(fit: Fit) -> pd.DataFrame:
    """A row for each observation that is likely an error, the worst first; usually none.

    `label` and `value` are the observation's. The rest is as in `least_likely`, for the step that gives it away: the
    one into its run of errors, or else the one out of it.
    """
    data, found = fit.data, list[tuple[float, int, int]]()
    for k, (part, first) in enumerate(zip(data.parts, first_steps(fit).tolist(), strict=True)):
        found += [(-size, first + k + place, first + row) for size, place, row in _suspects(part.values, part.steps)]
    places, rows = np.array([suspect[1:] for suspect in sorted(found)], dtype=int).reshape(-1, 2).T
    try:
        scores = _confirmed(fit, rows[:_MOST], np.append(rows, _steps_beside(fit, places)))
    except (DataError, ModelError):  # the law cannot be computed, so the data's word stands
        scores = np.full(len(rows[:_MOST]), np.nan)
    kept = np.flatnonzero(~(np.abs(scores) < _EXTREME))
    places, table = places[kept], step_table(fit, rows[kept], scores[kept])
    table["label"] = pd.array([data.label(place) for place in places.tolist()], dtype=str)
    table.insert(1, "value", data.values[places])
    return table.set_axis(data.index()[places])


def _suspects(values: Floats, steps: Steps) -> Iterator[tuple[float, int, int]]:
    """In one series: the size of the step that gives each away, its place among the values, and that step."""
    rows, sizes = _large_steps(steps)
    size, change = dict(zip(rows.tolist(), sizes.tolist(), strict=True)), steps.x1 - steps.x0
    runs: list[tuple[int, int]] = []  # the steps into and out of each
    for before, after in pairwise([-1, *size, steps.count]):  # the large steps cut the series into stretches
        if after - before > _RUN or not size:
            continue
        level = np.median(values[max(before + 1 - _LEVEL, 0) : after + 1 + _LEVEL])
        least = min(abs(change[row]) * max(0.5, 0.75 * _SPIKE / size[row]) for row in (before, after) if row in size)
        if np.abs(values[before + 1 : after + 1] - level).min() > least:
            runs.append((runs.pop()[0] if runs and runs[-1][1] == before else before, after))
    witnesses: dict[int, int] = {}
    for before, after in runs:
        cuts = [row for row in (before, after) if row in size]
        if len(cuts) == 2 or any(size[row] > _JUMP for row in cuts):
            witnesses |= dict.fromkeys(range(before + 1, after + 1), cuts[0])

    # What remains are shifts of the level. The wrong side is the one that is left again, or else the shorter.
    shifts = [row for row in size if row not in witnesses and row + 1 not in witnesses]
    while shifts:
        row = shifts.pop(0)
        if shifts and abs(change[row] + change[shifts[0]]) < 0.5 * abs(change[row]):
            back = shifts.pop(0)
            sides = {row + 1: row, back: back}
        else:
            sides = {row + (2 * row >= steps.count): row}
        witnesses |= {place: step for place, step in sides.items() if size[step] > _JUMP}
    return ((size[row], place, row) for place, row in witnesses.items())


def _large_steps(steps: Steps) -> tuple[Integers, Floats]:
    """And their sizes, in the local scale."""
    # A price moves by whole ticks however short the interval, so a short one does not make a move remarkable.
    usual = steps.dt if steps.equal else np.maximum(steps.dt, np.mean(steps.dt))
    moves = np.abs(steps.x1 - steps.x0) / np.sqrt(usual)
    moving = np.flatnonzero(moves)
    if len(moving) < 8:
        return moving[:0], moves[:0]
    calm = np.median(moves[moving[:: len(moving) // 1000 + 1]])
    rows = np.flatnonzero(moves > 2 * calm)
    near = np.min([moves[np.clip(rows + side, 0, steps.count - 1)] for side in (-_RUN - 1, -2, 2, _RUN + 1)], axis=0)
    rows = rows[moves[rows] > 5 * near]

    width = min(2 * _AROUND + 1, len(moving))
    starts = np.clip(np.searchsorted(moving, rows) - _AROUND, 0, len(moving) - width)
    around = np.lib.stride_tricks.sliding_window_view(moves[moving], width)[starts]
    rank = min(int(0.8 * width), width - 3)
    sizes = moves[rows] / np.maximum(np.partition(around, rank, axis=1)[:, rank] / 1.28, calm / 4)
    return rows[sizes > _SPIKE], sizes[sizes > _SPIKE]


def _steps_beside(fit: Fit, places: Integers) -> Integers:
    """Those into and out of these values. At the end of a series, one is its neighbour's."""
    firsts = first_steps(fit)
    leaving = places + 1 - np.searchsorted(firsts + np.arange(len(firsts)), places, "right")
    return np.append(leaving - 1, leaving)


def _confirmed(fit: Fit, rows: Integers, doubtful: Integers) -> Floats:
    """The normal residuals; where the fit has bent to a suspect, those of a fit without the doubtful steps."""
    if not len(rows):
        return np.zeros(0)
    steps = fit.data.steps
    scores = normal_residuals(fit, steps.take(rows))
    if np.all(np.abs(scores) >= _EXTREME):
        return scores
    rest = steps.take(np.setdiff1d(np.arange(steps.count), doubtful))
    compiled = fit.model._compiled
    likelihood = SeriesLikelihood(compiled, fit._likelihood._series._density, rest)
    found = estimate(compiled, rest, likelihood, {}, fit._held, local=fit.method.approximate)
    return normal_residuals(replace(fit, _theta=found.optimum.theta), steps.take(rows))
