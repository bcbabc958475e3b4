"""Gauss-Legendre rules on [0, 1], from coarse to fine."""

from functools import cache

import numpy as np

from lamperti.runtime.arrays import Floats

NODE_COUNTS = (2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 64)


@cache
def gauss_rule(count: int) -> tuple[Floats, Floats, Floats]:
    """Nodes, weights, and the matrix that takes values at the nodes to integrals from 0 to each node.

    With that matrix, nested integrals are a Gauss collocation step and keep the rule's order, 2*count.
    """
    legendre = np.polynomial.legendre
    nodes, weights = legendre.leggauss(count)
    to_series = (np.arange(count) + 0.5)[:, None] * legendre.legvander(nodes, count - 1).T * weights
    partial = legendre.legvander(nodes, count) @ legendre.legint(to_series, lbnd=-1)
    return (nodes + 1) / 2, weights / 2, partial / 2
