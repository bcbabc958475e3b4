"""Cuts the legs into cells, and ends the outer two where what lies beyond no longer matters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.green import magnus
from lamperti.runtime.green.survey import Leg
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.kernels.graph import Number
from lamperti.runtime.kernels.program import Inputs, Program, Table
from lamperti.runtime.maths import size, where

_ROUNDS, _MAX_SPLIT = 30, 8
_MAX_CELLS = 100_000  # of one leg, times its packs of s
_MAX_ALL_CELLS = 500_000
_NO_ROOM = 1e-8  # so near a boundary, the rest of the way has a formula
_BROKEN = 2.0  # a leg ends with a cell in which the model is undefined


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
    crowded, packs, numbers = np.tile(skipped, 3), np.tile(packs, 3), np.arange(3 * count)
    scale = np.minimum(*(np.abs(side.z[:, 1] - side.z[:, 0]) for side in (legs[0], legs[2])))
    origins = z[np.searchsorted(leg, numbers)]
    of_legs = np.array([*np.tile([centre, reach, scale], 3), origins, numbers // count != 1])
    facts, fresh = np.empty((5, len(z))), np.arange(len(z))
    for attempt in range(_ROUNDS):
        columns = z[fresh], length[fresh], *of_legs.take(leg[fresh], axis=1)
        facts[:, fresh] = tabulate(compiled.program(_facts), theta, *columns)
        least, accurate, most, shield, last = facts
        starts = np.searchsorted(leg, numbers)
        spare = _before(shield, starts, leg) - needed[leg]
        enough = spare + shield > 0
        wanted = _before(enough | (last > 0), starts, leg) == 0

        # Cells that the step is partly shielded from may be coarser.
        pieces = np.fmax(least, accurate * np.exp(np.minimum(np.maximum(spare + nats, 0), 12) / -8))
        pieces = np.minimum(np.ceil(pieces - 0.1), most).astype(int)
        pieces[~wanted] = 1  # kept, since a coarse cell before them may prove to shield less than it seems to
        crowded |= np.add.reduceat(pieces * wanted, starts) * packs > _MAX_CELLS
        pieces[crowded[leg]] = 1
        if pieces.sum() > _MAX_ALL_CELLS:
            raise TooMany
        if pieces.max() == 1 or attempt == _ROUNDS - 1:
            crowded[leg[pieces > 1]] = True
            break
        parents = np.arange(len(z)).repeat(pieces)
        within, pieces = np.arange(len(parents)) - (pieces.cumsum() - pieces)[parents], pieces[parents]
        length, leg, facts = length[parents] / pieces, leg[parents], facts.take(parents, axis=1)
        z, fresh = z[parents] + within * length, np.flatnonzero(pieces > 1)

    shielded = np.logical_or.reduceat(wanted & enough, starts)
    length = np.where(last == _BROKEN, 0.0, length)
    wanted &= last != _BROKEN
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


def _facts(compiled: Compiled, inputs: Inputs) -> Program:
    """A cell, and what is known of its leg -> how to cut it, by how many nats it shields, and if its leg ends with it.

    The first three are numbers of pieces: the least, those that accuracy calls for, and the most.
    """
    z, length, s, reach, scale, origin, outer = columns = inputs.new_columns(7)
    stable, accurate, shield, room = magnus.demands(compiled, inputs, z, length, s, reach)

    def if_defined(value: Number, otherwise: Number) -> Number:
        return where(math.inf - size(stable), value, otherwise)

    def within(value: Number, low: float, high: float) -> Number:
        return where(value - high, high, where(value - low, value, low))

    # An edge of the model is closed in on only so far that the formulas keep their digits.
    extent, way = size(z) + 0.01 * scale, 0.05 * size(z - origin)
    shortest = 1e-14 * extent + if_defined(0.0, where(way - 1e-8 * extent, 1e-8 * extent, way))
    return Table(
        inputs,
        columns,
        if_defined(within(stable, 1.0, _MAX_SPLIT), where(outer, _MAX_SPLIT, 1.0)),
        if_defined(accurate, 0.0),
        where(shortest - size(length), 1.0, _MAX_SPLIT),
        outer * if_defined(where(size(shield), within(shield, -1e3, 1e3), 0.0), 0.0),
        outer * if_defined(where(_NO_ROOM - room, 1.0, 0.0), _BROKEN),
    )


def _leak(part: Leg, centre: Floats) -> Floats:
    """Further nats of shielding that a long step needs.

    Its paths have many tries at getting through; and the way down into a well is no barrier to those in it.
    """
    passed = np.cumsum(2 * part.rate(centre) * part.dy, axis=1)
    near = np.ones(passed.shape, dtype=bool)
    near[:, 1:] = passed[:, :-1] < 8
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
    total = values.cumsum() - values
    result: Floats = total - total[starts][leg]
    return result
