"""Derivatives by central differences, for the densities that are computed by a procedure and not a formula."""

from collections.abc import Callable, Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats

_RELATIVE, _STANDARD_ERRORS = 2e-4, 0.03  # no difference is longer than either


def stencil(theta: Sequence[float], typical: Floats, information: Floats, free: Flags) -> Floats:
    """A square matrix whose columns are moves of the free parameters.

    They lie along the axes of the information, so that a nearly singular Hessian keeps its small eigenvalues.
    """
    information = information[free][:, free]
    with np.errstate(divide="ignore"):
        sizes = _RELATIVE * np.maximum(
            np.abs(theta)[free], np.fmin(np.abs(information.diagonal()) ** -0.5, typical[free])
        )
    values, vectors = np.linalg.eigh(information * np.outer(sizes, sizes) / _STANDARD_ERRORS**2)
    moves: Floats = sizes[:, None] * vectors / np.sqrt(1 + np.abs(values))
    return moves


def differences(
    function: Callable[[list[float]], Floats],
    theta: Sequence[float],
    centre: Floats,
    order: int,
    moves: Floats,
    free: Flags,
) -> Floats:
    """Rows of values, first and second derivatives, as a kernel gives them; zeros for parameters that are held."""
    count, steps = len(moves), np.zeros((len(moves), len(free)))
    inverse = np.zeros_like(steps)
    steps[:, free], inverse[:, free] = moves.T, np.linalg.inv(moves)

    def around(step: Floats) -> tuple[Floats, Floats]:
        up, down = function((theta + step).tolist()), function((theta - step).tolist())
        return (up - down) / 2, up + down - 2 * centre

    with np.errstate(all="ignore"):
        first, second = np.empty((count, len(centre))), np.empty((count, count, len(centre)))
        for i in range(count):
            first[i], second[i, i] = around(steps[i])
            for j in range(i if order == 2 else 0):
                second[i, j] = second[j, i] = (around(steps[i] + steps[j])[1] - second[i, i] - second[j, j]) / 2
        rows = [centre[None], inverse.T @ first]
        if order == 2:
            rows.append(
                np.einsum("ia,jb,ijn->abn", inverse, inverse, second, optimize=True)[np.tril_indices(len(free))]
            )
    return np.concatenate(rows)
