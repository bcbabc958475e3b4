"""Nodes and weights for the speed measure, with the integrands that they were fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.axis import Axis


@dataclass(frozen=True)
class Grid:
    """Arrays have a row for each panel, in increasing order of x, and a column for each of its nodes.

    Far out, x may have overflowed or been rounded to the end, while the logs here are still right.
    """

    axis: Axis
    edges: Floats  # of the panels, in u
    x: Floats
    log_jacobian: Floats  # of dx/du
    potential: Floats  # the integral of 2 mu/sigma**2 from the axis' centre, as far as formulas were evaluated
    log_density: Floats  # of the speed measure in u, where the scale density is 1 at the centre
    signs: Floats  # of each function
    log_sizes: Floats
    constants: tuple[float, ...]  # what each end's expansion of the potential lacks; NaN if it was not needed

    @cached_property
    def half_widths(self) -> Floats:
        return 0.5 * np.diff(self.edges)

    @cached_property
    def log_measure(self) -> Floats:
        """The log of each node's weight in the speed measure."""
        result: Floats = self.log_density + np.log(self.half_widths[:, None] * panels.WEIGHTS)
        return result

    @cached_property
    def log_mass(self) -> float:
        top = self.log_measure.max()
        return float(top + np.log(np.exp(self.log_measure - top).sum()))

    @property
    def weights(self) -> Floats:
        """Probabilities in the stationary law."""
        result: Floats = np.exp(self.log_measure - self.log_mass)
        return result

    @property
    def log_pdf(self) -> Floats:
        return self.log_density - self.log_jacobian - self.log_mass

    @property
    def terms(self) -> Floats:
        """Each function times the weights. The sum over the last two axes is its stationary mean."""
        result: Floats = self.signs * np.exp(self.log_sizes + (self.log_measure - self.log_mass))
        return result

    def running(self, terms: Floats) -> tuple[Floats, Floats]:
        """For terms f*weights: the integrals of f pi from the lower end to each node, and from it to the upper end.

        Each keeps its digits in its own tail. For an f of mean zero, take the first on the left and minus the second
        on the right.
        """
        values, totals = terms / panels.WEIGHTS, terms.sum(axis=-1)
        below = panels.before(totals)[..., None] + values @ panels.RUNNING
        return below, panels.after(totals)[..., None] + values @ panels.RUNNING[::-1, ::-1]
