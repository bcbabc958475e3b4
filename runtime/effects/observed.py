"""The joint law of two successive observations, and the information in them."""

from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.pairs import Pairs
from lamperti.runtime.effects.spectrum import Spectrum
from lamperti.runtime.effects.survey import Resolution, Survey
from lamperti.runtime.effects.transitions import DECAYED, Transitions
from lamperti.runtime.integrated.intervals import Atoms
from lamperti.runtime.integrated.posterior import Posterior
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.longrun.formulas import Process


class Observed:
    """`weights` are the probabilities of the pairs, `starts` of their starts, and `lost` what the quadrature misses.

    `full` is the information in a step whose interval is seen. Both informations are empty unless it is `scored`.
    """

    @np.errstate(all="ignore")
    def __init__(self, survey: Survey, resolution: Resolution, *, scored: bool) -> None:
        self.design, self.resolution, self.formulas = survey.design, resolution, survey.law.formulas
        design, mesh, self._intervals = survey.design, survey.mesh(resolution), survey.intervals(resolution.tolerance)
        self._floor = survey.floor
        self.spectrum = Spectrum(self.formulas, design.theta, design.estimated, mesh)
        self.pairs = pairs = Pairs(self.spectrum, design.mean_at, self._intervals, resolution)
        starts = pairs.start_weights * (pairs.to_starts @ self._tilt if design.law.depends_on_state else 1)
        starts = starts.clip(0) / starts.sum()
        self.mean_interval = (
            float((starts * pairs.means).sum()) if design.law.depends_on_state else float(pairs.means[0])
        )
        base, count = starts[pairs.start] * pairs.end_weights, len(design.estimated) * scored

        shortest = self._intervals[0][0] * pairs.means.min()
        transitions = Transitions(design, design.theta, pairs, self.spectrum, shortest, scored=scored)
        self.weights, slopes, self.full = np.zeros(len(base)), np.zeros((count, len(base))), np.zeros((count, count))
        for node, weight, share in zip(*self._intervals, strict=True):
            durations = np.minimum(node * pairs.means, DECAYED / self.spectrum.rates[1])
            which, rows = transitions.rows(durations, *pairs.possible(node * pairs.means, share))
            mass = weight * base[which] * np.exp(rows[0])
            scores = np.where(mass > 0, rows[1:], 0)
            self.weights[which] += mass
            slopes[:, which] += mass * scores
            self.full += (mass * scores) @ scores.T
        self._integrated, self.starts = (slopes / np.where(self.weights > 0, self.weights, 1)) @ slopes.T, starts
        self.lost = abs(1 - float(self.weights.sum()))

    @property
    def integrated(self) -> Floats:
        """The information in a step whose interval is not seen.

        The rule raises the shortest intervals to a floor, where they would tell more about sigma than they do.
        At that scale only Theorem 3's leading term is left, so that gives the difference.
        """
        (nodes, weights, _), formulas = self._intervals, self.formulas
        if len(nodes) == 1:
            return self.full
        if nodes[0] > self._floor or weights[0] < self.resolution.tolerance:
            return self._integrated
        raised = Posterior(Atoms(np.log(nodes), np.log(weights))).constant(4, (-1, -1))
        slopes = gradient(formulas.sigma, [formulas.parameters[j] for j in self.design.estimated])
        responses = Process(formulas, self.design.theta).at(self.pairs.starts.x, *(s / formulas.sigma for s in slopes))
        result: Floats = (
            self._integrated + (self.design.law.constant(4, -1, -1) - raised) * (responses * self.starts) @ responses.T
        )
        return result

    def later(self, given_start: Floats) -> Floats:
        """Of functions at the starts, the sum of their centred means over this step and all later ones, at the ends."""
        spectrum, mesh = self.spectrum, self.pairs.mesh
        roots = np.sqrt(spectrum.masses)
        scaled = mesh.gathered(self.pairs.at_nodes(given_start) * spectrum.weights) / roots
        sums = spectrum.vectors[:, 1:] @ np.linalg.solve(self._mixing, scaled.T)[1:] / roots[:, None]
        return self.pairs.at_ends(sums.T[:, mesh.unknowns])

    @cached_property
    def _mixing(self) -> Floats:
        """1 - E exp(Delta A) on each mode, and in the first column the constant, which that annihilates."""
        spectrum, mesh = self.spectrum, self.pairs.mesh
        means = self.pairs.means
        if self.design.law.depends_on_state:
            means = mesh.gathered([self.design.mean_at(mesh.nodes.x) * spectrum.weights])[0] / spectrum.masses
        exponents, (nodes, weights, _) = -means[:, None] * spectrum.rates, self._intervals
        matrix: Floats = spectrum.vectors * -sum(
            w * np.expm1(t * exponents) for t, w in zip(nodes, weights, strict=True)
        )
        matrix[:, 0] = spectrum.vectors[:, 0]
        return matrix

    @property
    def _tilt(self) -> Floats:
        """The observations' density over the stationary one: the process is seen more where intervals are short."""
        first = np.eye(len(self._mixing), 1)[:, 0]
        result: Floats = np.linalg.solve(self._mixing.T, first) / np.sqrt(self.spectrum.masses)
        return result
