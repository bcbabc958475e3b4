"""Polynomials on [-1, 1], held by their values at Chebyshev points."""

import numpy as np
from numpy.polynomial import chebyshev

from lamperti.runtime.arrays import Floats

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
WEIGHTS = integration(np.ones(1))[:, 0]


def roughness(values: Floats) -> Floats:
    """An estimate of the error of interpolation, from the size of the last coefficients."""
    result: Floats = np.abs(values @ _LAST_TERMS) @ np.ones(3)
    return result


def before(totals: Floats) -> Floats:
    """For each panel, the sum over those that precede it."""
    result = np.zeros_like(totals)
    np.cumsum(totals[..., :-1], axis=-1, out=result[..., 1:])
    return result


def after(totals: Floats) -> Floats:
    return before(totals[..., ::-1])[..., ::-1]
