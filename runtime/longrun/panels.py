"""Polynomials on [-1, 1], held by their values at Chebyshev points."""

import numpy as np
from numpy.polynomial import chebyshev

from lamperti.runtime.arrays import Flags, Floats

COUNT = 25
# With the ends among the nodes no kink can hide beside one. They are pulled in, as a formula may be 0/0 just there.
NODES = -np.cos(np.linspace(0, np.pi, COUNT)) * (1 - 3e-14)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(NODES, COUNT - 1))
_LAST_TERMS = np.ascontiguousarray(_TO_SERIES[-3:].T)


def interpolation(points: Floats, derivative: int = 0) -> Floats:
    """values @ matrix gives the polynomial, or a derivative of it, at the points."""
    return np.asarray(chebyshev.chebval(points, chebyshev.chebder(_TO_SERIES, derivative)), dtype=float)


def integration(points: Floats, start: float = -1.0) -> Floats:
    """values @ matrix gives the polynomial's integrals from `start` to the points."""
    return np.asarray(chebyshev.chebval(points, chebyshev.chebint(_TO_SERIES, lbnd=start)), dtype=float)


RUNNING = integration(NODES)
RUNNING[:, 0] = 0
WEIGHTS = integration(np.ones(1))[:, 0]
_SUMMED = WEIGHTS[:, None] * (np.triu(np.ones((COUNT, COUNT)), 1) + np.diag([0] + [0.5] * (COUNT - 2) + [1]))
_THREE = np.ones(3)


def roughness(values: Floats) -> Floats:
    """An estimate of the error of interpolation, from the size of the last coefficients."""
    result: Floats = np.abs(values @ _LAST_TERMS) @ _THREE
    return result


def before(totals: Floats) -> Floats:
    """For each panel, the sum over those that precede it."""
    result = np.zeros(totals.shape)
    totals[..., :-1].cumsum(axis=-1, out=result[..., 1:])
    return result


def after(totals: Floats) -> Floats:
    return before(totals[..., ::-1])[..., ::-1]


def outward(values: Floats, lower: int, coarse: Flags | None = None) -> Floats:
    """The integrals to each node from the start of panel `lower`, for values that hold the half widths.

    On `coarse` panels the weights are just summed, which is rough, but never moves against the values' sign.
    """
    mirrored = np.concatenate([-values[:lower, ::-1], values[lower:]])
    result: Floats = mirrored @ RUNNING
    if coarse is not None:
        result = np.where(coarse[:, None], mirrored @ _SUMMED, result)
    totals = mirrored @ WEIGHTS
    result[:lower] = result[:lower, ::-1] + after(totals[:lower])[:, None]
    result[lower:] += before(totals[lower:])[:, None]
    return result


def quartered(edges: Floats, split: Flags) -> Floats:
    return np.sort(np.append(edges, edges[:-1][split, None] + np.diff(edges)[split, None] * [0.25, 0.5, 0.75]))
