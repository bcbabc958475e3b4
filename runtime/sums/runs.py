"""Sorts the steps of a series into runs, each of which can use one quadrature rule.

How many nodes a step needs depends on the parameters, so it must be settled at every call, and checking each
step would triple the work. Instead, steps of like place, length and duration form a cell, and a probe is the
shortest step that covers them all. A run is a pack of cells, and gets the rule that its probes need.
"""

from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.kernels.loops import PACK
from lamperti.runtime.steps import Steps

MAX_RUN = 4096  # steps; runs are also the units that threads share and that sums are made of
_FEW = 20_000
_INDEX_BITS = 16
BLOCK = 1 << _INDEX_BITS  # steps sorted at a time, which bounds the temporary memory


@dataclass(frozen=True)
class Runs:
    order: Integers  # of the steps
    steps: Steps  # in that order
    cells: Integers  # where each starts in that order, with empty ones to fill the last pack
    probes: Floats  # x0, x1 and dt, each with a pack of probes for every run


def arrange(steps: Steps, z0: Floats, z1: Floats) -> Runs:
    """Runs for at most BLOCK steps, whose ends have the straightened coordinates z0 and z1."""
    length, low, dt = np.abs(z1 - z0), np.minimum(z0, z1), steps.dt
    # One class for all steps up to `short`, then one per factor sqrt(2). Few steps do not repay many probes.
    means, cells_in_it = (2, 2) if steps.count > _FEW else (3, 1)
    short = means * float(length.sum()) / steps.count or 1.0
    size = np.ceil(2 * np.log2(np.maximum(length / short, 1.0), dtype=np.float32))
    place = np.minimum((low - low.min()) * (cells_in_it / short) * np.exp2(-0.5 * size), 2**24 - 1)
    key = size.astype(np.int64) << 35 | place.astype(np.int64)
    if isinstance(dt, np.ndarray):
        key |= (np.frexp(dt)[1].astype(np.int64) + 1100) >> 1 << 24  # a class per factor 4
    key = np.sort(key << _INDEX_BITS | np.arange(len(key)))
    order, key = key & (BLOCK - 1), key >> _INDEX_BITS

    opens = np.empty(len(key), dtype=bool)
    np.not_equal(key[1:], key[:-1], out=opens[1:])
    opens[:: MAX_RUN // PACK] = True
    cells = np.flatnonzero(opens)
    steps = steps.take(order)
    x0, x1, dt = steps.x0, steps.x1, steps.dt
    probes = np.empty((3, len(cells) + -len(cells) % PACK))
    probes[0, : len(cells)] = np.minimum.reduceat(np.minimum(x0, x1), cells)
    probes[1, : len(cells)] = np.maximum.reduceat(np.maximum(x0, x1), cells)
    probes[2, : len(cells)] = np.maximum.reduceat(dt, cells) if isinstance(dt, np.ndarray) else dt
    probes[:, len(cells) :] = probes[:, len(cells) - 1, None]
    return Runs(order, steps, np.append(cells, np.full(-len(cells) % PACK, len(key))), probes)
