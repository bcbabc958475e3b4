"""Random numbers in vector instructions.

Each is a hash (SplitMix64's) of a path's key and of the draw's place in that path. So a path depends neither on
its neighbours nor on the thread that makes it, and nearby parameters meet the same numbers.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from lamperti.runtime.kernels import elementary
from lamperti.runtime.kernels.vectors import INDEX, Vector

Keys = NDArray[np.uint64]

_GOLDEN = 0x9E3779B97F4A7C15
_ONE = 0x3FF << 52  # the bits of 1.0
_ANGLE_BITS = 24  # of the 64 behind two normals; the rest give the radius, which reaches 7.4


def _mix(bits: Any) -> Any:
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def path_keys(seed: int, first: int, count: int) -> Keys:
    """For the paths numbered from `first`."""
    keys: Keys = _mix(_mix(np.array([seed], np.uint64)) + np.arange(first, first + count, dtype=np.uint64) * _GOLDEN)
    return keys


class Stream:
    """The draws of one sub-step, told apart by the number of their slot."""

    def __init__(self, keys: Vector, position: ir.Value) -> None:
        self._lanes = keys.lanes
        self._origin = keys + keys.lanes.broadcast(keys.lanes.builder.mul(position, INDEX(_GOLDEN)))

    def uniform(self, slot: int) -> Vector:
        """Strictly between 0 and 1."""
        return _unit(_mix(self._slot(slot)), 52)

    def normals(self, slot: int) -> tuple[Vector, Vector]:
        return _normals(_mix(self._slot(slot)))

    def gamma(self, slot: int, shape: Vector) -> Vector:
        """Marsaglia and Tsang's method, for shapes from 1."""
        d = shape - 1 / 3
        c = self._lanes.constant(1.0) / (d * 9.0).call("sqrt")

        def attempt(place: Vector, found: Vector) -> tuple[ir.Value, list[Vector]]:
            bits = _mix(place)
            z, u = _normals(bits)[0], _unit(_mix(bits + _GOLDEN), 52)
            w = c * z
            excess = w * (w * (w + 3.0) + 3.0)  # (1 + w)**3 - 1, which keeps its digits for a huge shape
            rejected = ~(w > -1.0) | (elementary.log(u) > z * z * 0.5 + d * (elementary.log1p(excess) - excess))
            found = ((found < 0.0) & ~(rejected & (d > 0.0) & (d < math.inf))).select(abs(d + d * excess), found)
            return (found < 0.0).reduce("or"), [bits, found]

        result: Vector = self._lanes.repeat([self._slot(slot), self._lanes.constant(-1.0)], attempt)[1]
        return result

    def _slot(self, slot: int) -> Vector:
        return self._origin + int(path_keys(1, slot, 1)[0]) if slot else self._origin


def _unit(bits: Vector, count: int) -> Vector:
    """From the top `count` bits."""
    return (((bits >> (64 - count)) << (52 - count)) | _ONE).reinterpret() - (1 - 2.0 ** -(count + 1))


def _normals(bits: Vector) -> tuple[Vector, Vector]:
    """Box and Muller's. The angle covers half the circle, and the radius has a sign."""
    radius = (elementary.log_of_normal(_unit(bits, 64 - _ANGLE_BITS), degree=3) * -2.0).call("sqrt")
    radius = (radius.reinterpret() | (bits << 63)).reinterpret()
    sine, cosine = elementary.sin_and_cos((_unit(bits << (64 - _ANGLE_BITS), _ANGLE_BITS - 1) - 0.5) * (math.pi / 2), 3)
    twice = radius * sine * 2.0
    return twice * cosine, radius - twice * sine
