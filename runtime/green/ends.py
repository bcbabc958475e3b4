"""The conditions at the outer ends of the legs."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.evaluation import tabulate
from lamperti.runtime.green import magnus
from lamperti.runtime.green.mesh import Mesh


def far_ends(
    compiled: Compiled, theta: Sequence[float], mesh: Mesh, z: Floats, length: Floats, edges: Floats
) -> tuple[Flags, Floats]:
    """For each leg: whether it ends at a boundary that holds a finite speed measure, and then u'/(s u) there.

    No flux goes into such a boundary; at any other end u = 0. With m the speed density, u' = s u (the mass
    beyond)/m, and that mass is found as if m were exponential in z or, a gap away from an edge of the model,
    a power of the distance to it.
    """
    outermost = mesh.spans[:, 1] - 1
    ends, inward = z[outermost] + length[outermost], -length[outermost]
    a, b, _ = tabulate(compiled.program(magnus.points), theta, np.concatenate([ends, z[outermost]]))
    (outer, inner), drift, gaps = a.reshape(2, -1), b[: len(a) // 2], ends - edges
    growth = drift + np.log(inner / outer) / inward  # of m, in z
    power = drift * gaps + np.log(inner / outer) / np.log1p(inward / gaps)
    growth = np.where(np.isnan(gaps), growth, (power + 1) / gaps)
    return ~mesh.shielded & ~(growth * inward <= 0), np.where(inward != 0, outer / growth, 0.0)
