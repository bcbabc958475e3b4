"""Derivatives by central differences, for the densities that are computed by a procedure and not a formula."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.kernels.program import output_count

_RELATIVE, _STANDARD_ERRORS = 2e-4, 0.03  # a difference is no longer than either
_LEAST, _STRETCH = 0.003, 10.0  # unless it is stretched, by no more than this, towards so many standard errors
_below = cache(np.tril_indices)

AtPoints = Callable[[Floats], Floats]  # the steps' values, a row for each row of parameters


def stencil(theta: Sequence[float], typical: Floats, information: Floats, free: Flags, *, stretched: bool) -> Floats:
    """Two square matrices whose columns are moves of the free parameters: for first differences, and for second.

    They lie along the axes of the information, so that a nearly singular Hessian keeps its small eigenvalues.
    Second differences of many steps must be `stretched` where the data say little, or they show the rounding.
    """
    information = information[free][:, free]
    with np.errstate(divide="ignore"):
        sizes = _RELATIVE * np.maximum(
            np.abs(theta)[free], np.fmin(np.abs(information.diagonal()) ** -0.5, typical[free])
        )
    values, vectors = np.linalg.eigh(information * np.outer(sizes, sizes) / _STANDARD_ERRORS**2)
    moves: Floats = sizes[:, None] * vectors / np.sqrt(1 + np.abs(values))
    stretches = _LEAST / np.clip(_STANDARD_ERRORS * np.abs(values) ** 0.5, _LEAST / _STRETCH, _LEAST)
    return np.stack([moves, moves * stretches if stretched else moves])


def one_by_one(function: Callable[[list[float]], Floats]) -> AtPoints:
    return lambda thetas: np.array([function(theta) for theta in thetas.tolist()])


@np.errstate(all="ignore")
def differences(
    function: AtPoints, theta: Sequence[float], centre: Floats, order: int, moves: Floats, free: Flags
) -> Floats:
    """Rows of values, first and second derivatives, as a kernel gives them; zeros for parameters that are held."""
    count = moves.shape[1]
    if not count:
        return np.pad(centre[None], ((0, output_count(len(free), order) - 1), (0, 0)))
    steps, inverses = np.zeros((2, 2, count, len(free)))
    steps[..., free], inverses[..., free] = moves.mT, np.linalg.inv(moves)
    (short, long), (slopes, inverse) = steps, inverses
    i, j = _below(count if order == 2 else 0, -1)
    apart = np.flatnonzero((short != long).any(axis=1))
    steps = np.concatenate([long, long[i] + long[j], short[apart]])
    up, down = function(np.add(theta, np.concatenate([steps, -steps]))).reshape(2, len(steps), -1)
    first, end = np.arange(count), count + len(i)
    first[apart] = end + np.arange(len(apart))
    rows = [centre[None], slopes.T @ (up[first] - down[first]) / 2]
    if order == 2:
        second = up[:end] + down[:end] - 2 * centre
        second[count:] = (second[count:] - second[i] - second[j]) / 2
        left, right = (inverse[:, index] for index in _below(len(free), 0))
        rows.append(np.concatenate([left * right, left[i] * right[j] + left[j] * right[i]]).T @ second)
    return np.concatenate(rows)
