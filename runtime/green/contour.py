"""Places each step's parabola, s = centre + i*width*t - t**2/2, by the WKB form of the Green's function.

It should cross the real axis at the saddle point, where the time to travel the step at the rate
sqrt(2 s + nu**2) equals dt, but must keep clear of the spectrum. That ends at -min(nu**2/2) over the region
that the paths can reach, which is why a strong drift lets the contour go left of zero.
"""

from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Flags, Floats, Integers
from lamperti.runtime.green.survey import Leg
from lamperti.runtime.kernels.loops import PACK

_CLEARANCE = 3.5  # from the spectrum, in widths of the integrand's Gaussian
_PRICE = 8.0  # nats of cancellation that may be paid for clearance
_MAX_PACKS = 256


@dataclass(frozen=True)
class Contours:
    centre: Floats
    reach: Floats  # the largest |s - centre|
    spacing: Floats  # of t, in widths of the integrand's Gaussian
    starts: Integers  # each step's first row of nodes
    packs: Integers  # and how many rows it has
    # A row holds a pack of s, real and imaginary parts, and then of weights. The inverse transform of G is
    # exp(centre*dt) times the real part of sum(weights*G).
    nodes: Floats


def place_contours(legs: tuple[Leg, Leg, Leg], dt: Floats, nats: float, stretch: float, *, pole: bool) -> Contours:
    """For errors of exp(-nats) of the largest term. `pole`: the transform has one at zero, to be kept clear of."""
    behind, middle, beyond = legs
    lowest = middle.least.min(axis=1)
    deep = np.flatnonzero(lowest * dt > 3) if not pole else np.empty(0, dtype=int)
    spectrum = _Spectrum([behind.take(deep), beyond.take(deep)], middle.take(deep), dt[deep], nats)

    def examine(s: Floats) -> tuple[Flags, Floats, Floats, Floats]:
        edge = np.zeros_like(s)
        if len(deep):
            edge[deep] = spectrum.edge(s[deep])
        rate = middle.rate(s) + 1e-100
        time = (middle.dy + 1e-150 * rate) / rate
        spare = dt - time.sum(axis=1)
        width = np.sqrt(time.sum(axis=1) / (time / rate**2).sum(axis=1))
        margin = np.maximum(s - edge, 0)
        # The width is there to follow the delay of the journey; if that is short, the parabola can bend sooner.
        narrow = np.minimum(width, np.sqrt(2 * margin) + 1e-100)
        width = narrow + (width - narrow) * np.clip((1 - spare / dt - 0.1) / 0.2, 0, 1)
        clearance = np.sqrt(dt) * 2 * margin / (width + np.sqrt(np.maximum(width**2 - 2 * margin, 0)))
        clearance = np.minimum(clearance, width * np.sqrt(dt))
        return (spare >= 0) & ((clearance >= _CLEARANCE) | (margin * spare >= _PRICE)), width, clearance, spare

    base = np.zeros_like(dt)
    base[deep] = -lowest[deep]
    enough = np.maximum(2 * _PRICE / dt, 2 * (middle.dy.sum(axis=1) / dt) ** 2)
    low, high = np.zeros_like(dt), np.sqrt(2 * (enough - base))
    for _ in range(int(np.clip(np.log2(np.nanmax(high**2 * dt, initial=1)), 5, 30))):
        trial = 0.5 * (low + high)
        good = examine(base + 0.5 * trial**2)[0]
        low, high = np.where(good, low, trial), np.where(good, trial, high)
    centre = base + 0.5 * high**2
    _, width, clearance, spare = examine(centre)

    # The midpoint rule in t, whose aliases must clear the spectrum on one side and the Gaussian on the other.
    extent = np.sqrt(2 * nats)
    clearance = np.clip(clearance, 1e-3, extent)
    frequency = np.maximum(nats / clearance + clearance / 2, width * spare / np.sqrt(dt) + extent) * np.sqrt(stretch)
    packs = np.clip(np.ceil(np.nan_to_num(frequency) * extent * stretch / (2 * np.pi * PACK)), 1, _MAX_PACKS).astype(
        int
    )
    spacing = np.sqrt(2 * np.pi / frequency * extent * stretch / (PACK * packs) / dt)  # spare points serve both
    starts, owner = np.cumsum(packs) - packs, np.repeat(np.arange(len(dt)), packs)
    t = ((np.arange(len(owner)) - starts[owner])[:, None] * PACK + np.arange(PACK) + 0.5) * spacing[owner, None]
    shift = t * (1j * width[owner, None] - 0.5 * t)
    weights = np.exp(shift * dt[owner, None]) * (width[owner, None] + 1j * t) * (spacing / np.pi)[owner, None]
    nodes = np.stack([centre[owner, None] + shift.real, shift.imag, weights.real, weights.imag], axis=1)
    return Contours(centre, np.abs(shift[starts + packs - 1, -1]), spacing * np.sqrt(dt), starts, packs, nodes)


class _Spectrum:
    """Where the spectrum ends, for steps that lie in a strong drift throughout."""

    def __init__(self, sides: list[Leg], middle: Leg, dt: Floats, nats: float) -> None:
        self._sides, self._middle, self._dt, self._nats = sides, middle, dt, nats
        self._least = [np.minimum.accumulate(np.where(side.dy > 0, side.least, 0), axis=1) for side in sides]
        # A path may also leave for the calmest place on either side, wait there, and come back.
        self._detours = []
        for side, least in zip(sides, self._least, strict=True):
            s = -least[:, -1]
            way = (side.rate(s) * side.dy * (least > least[:, -1:])).sum(axis=1)
            self._detours.append((s, self._action(s) + 2 * way))

    def edge(self, s: Floats) -> Floats:
        edge: Floats = -self._middle.least.min(axis=1)
        action, rows = self._action(s), np.arange(len(s))
        for side, least, (waiting, cost) in zip(self._sides, self._least, self._detours, strict=True):
            within = (np.cumsum(2 * side.rate(s) * side.dy, axis=1) < self._nats).sum(axis=1)
            edge = np.maximum(edge, -least[rows, np.minimum(within, least.shape[1] - 1)])
            edge = np.where(cost < action + self._nats, np.maximum(edge, waiting), edge)
        return edge

    def _action(self, s: Floats) -> Floats:
        action: Floats = (self._middle.rate(s) * self._middle.dy).sum(axis=1) - s * self._dt
        return action
