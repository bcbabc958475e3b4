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
    """A square matrix whose columns are moves of the free parameters.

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
    if stretched:
        moves *= _LEAST / np.clip(_STANDARD_ERRORS * np.abs(values) ** 0.5, _LEAST / _STRETCH, _LEAST)
    return moves


def one_by_one(function: Callable[[list[float]], Floats]) -> AtPoints:
    return lambda thetas: np.array([function(theta) for theta in thetas.tolist()])


@np.errstate(all="ignore")
def differences(
    function: AtPoints, theta: Sequence[float], centre: Floats, order: int, moves: Floats, free: Flags
) -> Floats:
    """Rows of values, first and second derivatives, as a kernel gives them; zeros for parameters that are held."""
    count, steps = len(moves), np.zeros((len(moves), len(free)))
    if not count:
        return np.pad(centre[None], ((0, output_count(len(free), order) - 1), (0, 0)))
    inverse = np.zeros_like(steps)
    steps[:, free], inverse[:, free] = moves.T, np.linalg.inv(moves)
    i, j = _below(count if order == 2 else 0, -1)
    steps = np.concatenate([steps, steps[i] + steps[j]])
    up, down = function(np.add(theta, np.concatenate([steps, -steps]))).reshape(2, len(steps), -1)
    rows = [centre[None], inverse.T @ (up[:count] - down[:count]) / 2]
    if order == 2:
        second = up + down - 2 * centre
        second[count:] = (second[count:] - second[i] - second[j]) / 2
        left, right = (inverse[:, index] for index in _below(len(free), 0))
        rows.append(np.concatenate([left * right, left[i] * right[j] + left[j] * right[i]]).T @ second)
    return np.concatenate(rows)
