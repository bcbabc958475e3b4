"""Splits the free parameters' directions in two: those that move the diffusion, and those that only the drift shows.

The first are learnt so much faster that the second can treat them as known. In most models they are simply the
parameters of each formula, but not in k*(m - x) with sqrt(k*v*x), where the diffusion shows only the product k*v.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.formulas import Formulas, Process

_POINTS = 48
_DEPENDENT = 1e-10  # a singular value, of columns that have length 1


@dataclass(frozen=True)
class Blocks:
    """A column for each direction, scaled to give unit information at the points. Redundant ones are left out."""

    drift: Floats
    diffusion: Floats
    slow: Flags  # the parameters whose error is that of the drift block

    @classmethod
    def at(cls, process: Process, points: Floats, free: Flags) -> "Blocks":
        f, g = (np.nan_to_num(process.at(points, *slopes).T) * free for slopes in responses(process.formulas))
        shown, unseen = _principal(g, np.eye(len(free))[:, g.any(axis=0)])
        drift, _ = _principal(f, np.hstack([np.eye(len(free))[:, f.any(axis=0) & ~g.any(axis=0)], unseen]))
        return cls(drift, shown, np.count_nonzero(drift, axis=1) > 0)


@lru_cache(maxsize=256)
def responses(formulas: Formulas) -> tuple[list[Value], list[Value]]:
    """The derivatives of mu and of sigma in each parameter, over sigma."""
    f, g = (gradient(formula, formulas.parameters) for formula in (formulas.mu, formulas.sigma))
    return [slope / formulas.sigma for slope in f], [slope / formulas.sigma for slope in g]


def representative(x: Floats) -> Floats:
    """A few points that are spread as the values are."""
    points: Floats = np.quantile(x[:: len(x) // 20_000 + 1], (np.arange(_POINTS) + 0.5) / _POINTS)
    return points


def _principal(response: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Combinations of the basis whose responses are orthonormal in the mean; and those that have none."""
    if not basis.shape[1]:
        return basis, basis
    basis = basis / np.maximum(np.linalg.norm(response @ basis, axis=0), 1e-300)
    _, sizes, rows = np.linalg.svd(response @ basis, full_matrices=False)
    seen, rows = sizes > _DEPENDENT, np.where(np.abs(rows) > 1e-13, rows, 0.0)
    unseen = np.where(np.abs(rows[~seen]) > 1e-5, rows[~seen], 0.0)
    return basis @ rows[seen].T * (len(response) ** 0.5 / sizes[seen]), basis @ unseen.T
