"""The bias of the estimates, from simulated errors."""

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.inference.blocks import responses
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import PARAMETER, Tape
from lamperti.runtime.longrun.formulas import Formulas, Process

_FENCE, _WILD = 3.0, 10.0  # interquartile ranges beyond the quartiles
_MANY = 0.01  # of Cauchy's law, 3% are wild
_ROUNDS = 8


def mean_error(formulas: Formulas, errors: Floats, controls: Floats) -> Floats:
    """With far outliers pulled in; zero for a ratio that has so many of them that there is no mean.

    The controls are known to have mean zero, so the part of the noise that they explain is taken out.
    """
    lower, upper = np.quantile(errors, [0.25, 0.75], axis=0)
    beyond = np.maximum(lower - errors, errors - upper)
    wild = np.mean(beyond > _WILD * (upper - lower), axis=0) > _MANY
    wild &= any(slope.varies & PARAMETER for slope in gradient(formulas.mu, formulas.parameters))  # else no ratios
    fenced = np.clip(errors, lower - _FENCE * (upper - lower), upper + _FENCE * (upper - lower))
    design = np.column_stack([np.ones(len(errors)), controls / np.abs(controls).max(axis=0)])
    return np.where(wild, 0.0, np.linalg.lstsq(design, fenced)[0][0])


@np.errstate(all="ignore")
def curved(process: Process, points: Floats, basis: Floats, errors: Floats) -> Floats:
    """Theorem 4.1 gives the error of the drift, to first order in the parameters. These errors give that drift.

    They are found by Gauss and Newton's method. That is exact if the drift is linear in other parameters, as
    kappa*(mu - x) is in kappa and kappa*mu, where the first order alone fails as kappa nears zero. A draw for
    which they come nowhere near keeps its first order.
    """
    formulas, theta, points = process.formulas, np.array(process.theta), points[1::3]
    tape = Tape([formulas.mu, formulas.sigma, *responses(formulas)[0]], [formulas.x, *formulas.parameters])
    weight = 1 / process.at(points, formulas.sigma)[0]

    def drift(errors: Floats) -> tuple[Floats, Floats]:
        """Over sigma, and its derivatives along the parameters; by draw and point."""
        shape = (len(errors), len(points))
        mu, sigma, *slopes = (np.broadcast_to(v, shape) for v in tape(points, *(theta + errors).T[:, :, None]))
        return mu * weight, np.stack(slopes, axis=2) * (sigma * weight)[:, :, None]

    level, slopes = drift(np.zeros((1, len(theta))))
    target = level + errors @ slopes[0].T
    best, misfits, rows = errors.copy(), 0.1 * np.square(target - level).sum(axis=1), np.arange(len(errors))
    enough = 1e-7 * misfits
    for _ in range(_ROUNDS):
        level, slopes = drift(errors)
        residual, jacobian = target[rows] - level, slopes @ basis
        misfit = np.square(residual).sum(axis=1)
        better = misfit < misfits[rows]
        best[rows[better]], misfits[rows[better]] = errors[better], misfit[better]
        going = (misfit > enough[rows]) & np.isfinite(misfit + np.square(jacobian).sum(axis=(1, 2)))
        if not going.any():
            break
        rows, across = rows[going], jacobian[going].transpose(0, 2, 1)
        normal = across @ jacobian[going]
        normal += np.eye(basis.shape[1]) * (1e-12 * normal + 1e-300)
        errors = errors[going] + np.linalg.solve(normal, across @ residual[going, :, None])[:, :, 0] @ basis.T
    clipped: Floats = np.clip(theta + best, formulas.compiled.lower, formulas.compiled.upper) - theta
    return clipped
