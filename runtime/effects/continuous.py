"""The variance that remains when the whole path is seen, against which the cost of discreteness is measured."""

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.design import Design, inverse
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.stationary import stationary_law


def continuous_cov(design: Design) -> Floats:
    """The path reveals sigma. Along the directions that leave it alone, Girsanov's formula gives the information."""
    law = stationary_law(design.compiled, design.theta)
    formulas, process = law.formulas, Process.new(design.compiled, design.theta)
    chosen = [formulas.parameters[j] for j in design.estimated]
    x = law.quantile((np.arange(100) + 0.3) / 100)
    responses = process.at(x, *(slope / formulas.sigma for slope in gradient(formulas.sigma, chosen)))
    sizes = np.abs(responses).max(axis=1)
    sizes[sizes == 0] = 1
    left, values, _ = np.linalg.svd(responses / sizes[:, None], full_matrices=False)
    directions = np.where(np.abs(left) > 1e-12, left, 0)[:, values < 1e-10] / sizes[:, None]
    if not directions.size:
        return np.zeros((len(chosen), len(chosen)))
    moved = directions.any(axis=1)
    slopes = [s / formulas.sigma * float(m) for s, m in zip(gradient(formulas.mu, chosen), moved, strict=True)]
    information = law.means([a * b for a in slopes for b in slopes]).reshape(len(slopes), -1)
    if not np.isfinite(information).all():
        raise ModelError(
            "the cost of discreteness is not defined at these parameters: the information in a continuous record is "
            "a stationary mean that does not exist, as where the process reaches a boundary"
        )
    result: Floats = directions @ inverse(directions.T @ information @ directions) @ directions.T
    return result
