"""Integrals of products of scores, held as a matrix R with R R' equal to them.

Inverting through R loses half as many digits as inverting the products would.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.closed import closed_root, recognise
from lamperti.runtime.longrun.mesh import Demand, integrate
from lamperti.runtime.longrun.support import Support

_SINGULAR = 1e-10


def roots(support: Support, groups: Sequence[Sequence[Value]], log_k: float | None) -> list[Floats]:
    """An R for each group of square-integrable functions: in the stationary law, or, given K, in K times the speed."""
    family = recognise(support) if log_k is None else None
    closed = [closed_root(support, family, group) if family and group else None for group in groups]
    left = [group if root is None else [] for group, root in zip(groups, closed, strict=True)]
    rows = np.empty((0, 0))
    if functions := [function for group in left for function in group]:
        grid = integrate(support, Demand(functions, power=2, finite=log_k is None))
        logs = grid.log_sizes + 0.5 * (grid.log_measure + (-grid.log_mass if log_k is None else log_k))
        if any(340 < abs(top) < np.inf for top in logs.max(axis=(1, 2)).tolist()):
            raise ModelError("the information is beyond the range of floating point; check the parameters' units")
        rows = (grid.signs * np.exp(logs)).reshape(len(functions), -1)
    stops = accumulate(map(len, left))
    return [
        rows[stop - len(group) : stop] if root is None else root
        for group, root, stop in zip(left, closed, stops, strict=True)
    ]


def invert(root: Floats) -> tuple[Floats, Floats]:
    """C such that C C' is the inverse of R R'; and, as rows, the combinations that R takes to zero, if any."""
    if root.shape[1] < len(root):
        root = np.pad(root, ((0, 0), (0, len(root))))
    sizes = np.abs(root).max(axis=1, initial=0)
    sizes[sizes == 0] = 1
    _, spectrum, vectors = np.linalg.svd((root / sizes[:, None]).T, full_matrices=False)
    lost: Flags = spectrum <= _SINGULAR * spectrum[:1]
    null = np.where(np.abs(vectors[lost]) > 1e-7, vectors[lost], 0) / sizes
    return vectors[~lost].T / spectrum[~lost] / sizes[:, None], null
