"""Cuts the legs into cells, and ends the outer two where what lies beyond no longer matters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.survey import Leg

_ROUNDS, _MAX_SPLIT = 30, 8
_MAX_CELLS = 100_000  # of one leg, times its packs of s
_MAX_ALL_CELLS = 500_000
_NO_ROOM = 1e-8  # so near a boundary, the rest of the way has a formula


class TooMany(Exception):
    """These steps need too much memory to be meshed together."""


@dataclass(frozen=True)
class Mesh:
    """Cells by leg, each leg outwards. Of n steps, step i has the legs i, n + i and 2n + i."""

    z: Floats  # inner ends
    length: Floats  # signed, outwards
    leg: Integers
    spans: Integers  # each leg's first cell, and the one after its last
    shielded: Flags  # for each leg: it ends because paths do not get so far, not at a boundary
    resolved: Flags  # for each step: its cells are as fine as they should be

    @cached_property
    def origins(self) -> Floats:
        return self.z[self.spans[:, 0]]

    def stretched(self, shares: Floats, cells: Integers | slice = slice(None)) -> tuple[Floats, Floats]:
        """The cells' inner ends and lengths, with each leg longer by its share."""
        z, leg = self.z[cells], self.leg[cells]
        return z + shares[..., leg] * (z - self.origins[leg]), self.length[cells] * (1 + shares[..., leg])


def cut_legs(
    compiled: Compiled,
    theta: Sequence[float],
    legs: tuple[Leg, Leg, Leg],
    centre: Floats,
    reach: Floats,
    packs: Integers,
    nats: float,
    skipped: Flags,
) -> Mesh:
    """For so many `packs` of s for each step, within `reach` of its real `centre`.

    The cells of the `skipped` steps, and of any that would need too many, are left coarse.
    """
    count = len(centre)
    needed = np.concatenate([nats + _leak(part, centre) for part in legs])
    parts = (_coarse(part, k, centre, needed) for k, part in enumerate(legs))
    z, length, leg = map(np.concatenate, zip(*parts, strict=True))
    crowded, packs = np.tile(skipped, 3), np.tile(packs, 3)
    scale = np.minimum(*(np.abs(side.z[:, 1] - side.z[:, 0]) for side in (legs[0], legs[2])))
    facts, fresh = np.empty((4, len(z))), np.ones(len(z), dtype=bool)
    for attempt in range(_ROUNDS):
        step = leg[fresh] % count
        facts[:, fresh] = tabulate(
            compiled.program(magnus.demands), theta, z[fresh], length[fresh], centre[step], reach[step]
        )
        outer, broken = leg // count != 1, ~np.isfinite(facts[0])
        starts = np.searchsorted(leg, np.arange(3 * count))
        shield = np.where(outer, np.clip(np.nan_to_num(facts[2]), -1e3, 1e3), 0)
        behind = _before(shield, starts, leg)
        ends = outer & ((behind + shield > needed[leg]) | broken | (facts[3] < _NO_ROOM))
        wanted = _before(ends, starts, leg) == 0

        # Cells that the step is partly shielded from may be coarser.
        pieces = np.fmax(facts[0], facts[1] * np.exp(-np.clip(behind + nats - needed[leg], 0, 12) / 8))
        pieces = np.clip(np.ceil(pieces - 0.1), 1, _MAX_SPLIT).astype(int)
        pieces[broken] = np.where(outer[broken], _MAX_SPLIT, 1)
        # An edge of the model is closed in on only so far that the formulas keep their digits.
        size = np.abs(z) + 0.01 * scale[leg % count]
        near_enough = np.minimum(1e-8 * size, 0.05 * np.abs(z - z[starts][leg]))
        pieces[np.abs(length) < 1e-14 * size + near_enough * broken] = 1
        pieces *= wanted
        crowded |= np.add.reduceat(pieces, starts) * packs > _MAX_CELLS
        pieces = np.where(crowded[leg], wanted, pieces)
        if pieces.sum() > _MAX_ALL_CELLS:
            raise TooMany
        if pieces.max() == 1 or attempt == _ROUNDS - 1:
            crowded[leg[pieces > 1]] = True
            break
        within = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
        length = np.repeat(length / np.maximum(pieces, 1), pieces)
        z, leg = np.repeat(z, pieces) + within * length, np.repeat(leg, pieces)
        facts, fresh = np.repeat(facts, pieces, axis=1), np.repeat(pieces > 1, pieces)

    shielded = np.logical_or.reduceat(wanted & (behind + shield > needed[leg]), starts)
    length = np.where(outer & broken, 0.0, length)
    wanted &= ~(outer & broken)
    wanted[starts] = True
    z, length, leg = z[wanted], length[wanted], leg[wanted]
    edges = np.searchsorted(leg, np.arange(3 * count + 1))
    return Mesh(
        z,
        length,
        leg,
        np.column_stack([edges[:-1], edges[1:]]),
        shielded,
        ~np.logical_or.reduce(crowded.reshape(3, -1)),
    )


def _leak(part: Leg, centre: Floats) -> Floats:
    """Further nats of shielding that a long step needs.

    Its paths have many tries at getting through; and the way down into a well is no barrier to those in it.
    """
    passed = np.cumsum(2 * part.rate(centre) * part.dy, axis=1)
    near = np.roll(passed, 1, axis=1) < 8
    near[:, 0] = True
    tries = (part.potential * near).max(axis=1) / np.abs(centre)
    downhill = np.logical_and.accumulate(part.least > 0, axis=1)
    depth = (np.sqrt(8 * part.potential) * part.dy * downhill).sum(axis=1)
    nats: Floats = np.fmin(np.log1p(tries), 250) + np.where((passed * downhill).max(axis=1) < 60, depth, 0)
    return nats


def _coarse(part: Leg, which: int, centre: Floats, needed: Floats) -> tuple[Floats, Floats, Integers]:
    """The survey's intervals that may be needed, several to a cell."""
    z = part.z[:, :: 12 if which == 1 else 2]
    keep = np.diff(z) != 0
    if which != 1:
        shield = np.cumsum(2 * np.sqrt(2 * np.maximum(centre[:, None] + part.least, 0)) * part.dy, axis=1)
        keep[:, 1:] &= shield[:, 1:-1:2] < 1.5 * needed.reshape(3, -1, 1)[which]
    keep[:, 0] = True
    return z[:, :-1][keep], np.diff(z)[keep], np.nonzero(keep)[0] + which * len(z)


def _before(values: np.ndarray, starts: Integers, leg: Integers) -> Floats:
    """The sum over the earlier cells of the same leg."""
    total = np.cumsum(values) - values
    result: Floats = total - total[starts][leg]
    return result
