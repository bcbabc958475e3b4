"""The limit of PFML, (4.24), and its sandwich, (4.25): the parameters that best explain the pairs by one interval."""

from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.differences import differences
from lamperti.runtime.effects.design import Moments, inverse
from lamperti.runtime.effects.observed import Observed
from lamperti.runtime.effects.spectrum import Spectrum
from lamperti.runtime.effects.transitions import USELESS, Transitions
from lamperti.runtime.errors import ModelError
from lamperti.runtime.evaluation import unpack
from lamperti.runtime.green.solver import Solution

# Moves of the parameters are measured by `Spectrum.metric`.
_DIFFERENCE, _STRIDE, _NEAR, _SETTLED = 3e-4, 0.7, 3e-3, 2e-6
_MAX_STEPS, _MAX_FAR = 40, 600


@dataclass(frozen=True)
class _Score:
    """Of each pair, and the derivative of their mean. `doubt` is the share of its square that is out of reach."""

    rows: Floats
    jacobian: Floats
    doubt: float = 0.0


class Pseudo:
    def __init__(self, observed: Observed) -> None:
        self._observed, self._design = observed, observed.design
        self._duration = np.array([observed.design.assumed or observed.mean_interval])
        self._chosen = list(self._design.estimated)
        pairs, tolerance = observed.pairs, observed.resolution.tolerance
        squares = pairs.distance**2 / self._duration
        importance = observed.weights * (1 + squares) ** 2
        importance /= importance.sum()
        self._which = np.flatnonzero(importance > tolerance / len(importance))
        self._weights = observed.weights[self._which]
        # An error in a log density counts for as much as it is of the density's exponent.
        self._cost, self._sizes = importance[self._which], 1 + squares[self._which] / 2
        self._far: tuple[Integers, Floats, Floats, Floats] | None = None

    @np.errstate(all="ignore")
    def solve(self, start: Floats, *, bias_only: bool = False) -> Moments:
        """From a guess at the bias. The result's error is what the pairs that are out of reach may cause."""
        truth = np.array(self._design.theta)
        theta, step = truth.copy(), np.zeros(len(truth))
        step[self._chosen] = start
        for _ in range(_MAX_STEPS):
            transitions = self._transitions(theta + step)
            if transitions is None:
                step /= 2
                continue
            theta, metric = theta + step, transitions.spectrum.metric
            score = self._score(theta, transitions, final=self._far is not None)
            move = _ascent(score.jacobian, score.rows @ self._weights, self._observed.full)
            length = float(np.sqrt(move @ metric @ move))
            step[self._chosen] = move * min(1, _STRIDE / length) if length else 0
            bias = (theta + step - truth)[self._chosen]
            if bias_only and length < _NEAR and score.doubt < _NEAR:
                return Moments(self._observed.mean_interval, bias, np.empty(0))
            if self._far is not None and length < _SETTLED:
                return self._sandwich(bias, score)
            if self._far is None and length < _NEAR:
                self._far = self._solve_far(theta, transitions)
        raise ModelError(
            "PFML has no limit inside the model's range at these values: with one interval for all, the likelihood "
            "rises towards a bound or without end; estimate fewer parameters, or use FIML or IOML"
        )

    def _transitions(self, theta: Floats) -> Transitions | None:
        """None outside the model's range."""
        observed, design = self._observed, self._design
        spectrum = Spectrum(observed.formulas, theta.tolist(), design.estimated, observed.pairs.mesh)
        if not spectrum.defined:
            return None
        return Transitions(design, theta.tolist(), observed.pairs, spectrum, float(self._duration[0]))

    def _score(self, theta: Floats, transitions: Transitions, *, final: bool) -> _Score:
        chosen, weights = self._chosen, self._weights
        enough = self._observed.resolution.tolerance * self._sizes / (self._cost * len(weights))
        routes = transitions.routes(self._which, self._duration, enough)
        rows, jacobian = np.zeros((len(chosen), len(weights))), np.zeros((len(chosen), len(chosen)))
        open_, errors = np.ones(len(weights), dtype=bool), routes.errors
        if self._far is not None:
            far, centre, slopes, curvatures = self._far
            rows[:, far] = slopes + (theta - centre)[chosen] @ curvatures
            jacobian += curvatures @ weights[far]
            open_[far], errors[far] = False, 0
        if len(taken := routes.formula[open_[routes.formula]]):
            _, slopes, curvatures = unpack(transitions.formula(self._which[taken], self._duration, 2), len(theta))
            rows[:, taken] = slopes[chosen]
            jacobian += (curvatures @ weights[taken])[np.ix_(chosen, chosen)]
        if len(taken := routes.spectral[open_[routes.spectral]]):
            rows[:, taken] = routes.spectral_rows[1:, open_[routes.spectral]]
            jacobian += self._by_differences(theta, transitions, taken, rows[:, taken], final=final)
        return _Score(rows, (jacobian + jacobian.T) / 2, float(self._cost @ (errors >= USELESS)))

    def _by_differences(self, theta: Floats, at: Transitions, taken: Integers, centre: Floats, *, final: bool) -> Floats:
        """The spectrum's part of the Jacobian."""
        moves, columns = self._moves(at), []

        def change(move: Floats) -> Floats:
            point = theta.copy()
            point[self._chosen] += move
            moved = self._transitions(point) or at
            rows = moved.spectral(self._which[taken], self._duration)[0][1:]
            result: Floats = np.nan_to_num(rows - centre) @ self._weights[taken]
            return result

        for move in moves.T:
            columns.append((change(move) - change(-move)) / 2 if final else change(move))
        result: Floats = np.linalg.solve(moves.T, np.array(columns)).T
        return result

    def _moves(self, at: Transitions) -> Floats:
        result: Floats = _DIFFERENCE * np.linalg.cholesky(inverse(at.spectrum.metric))
        return result

    def _solve_far(self, theta: Floats, at: Transitions) -> tuple[Integers, Floats, Floats, Floats]:
        """Long intervals make steps that lie far in the tails for the assumed one. Where neither the series nor the
        spectrum has them, Green's function gives their scores as linear functions of the parameters."""
        design, tolerance = self._design, self._observed.resolution.tolerance
        pairs, errors = self._observed.pairs, at.routes(self._which, self._duration, 0.0).errors
        costs = self._cost * np.where(errors < USELESS, errors / self._sizes, 1)
        costs *= pairs.starts.reached[pairs.start[self._which]] & pairs.ends.reached[self._which] & (errors > 1e-3)
        order = np.argsort(costs)
        far = order[np.cumsum(costs[order]) > 100 * tolerance][-_MAX_FAR:]
        count = len(self._chosen)
        if not len(far):
            return far, theta, np.zeros((count, 0)), np.zeros((count, count, 0))
        steps, free = at.steps(self._which[far], self._duration), np.isin(np.arange(len(theta)), self._chosen)
        solution = Solution(design.compiled, theta.tolist(), steps.x0, steps.x1, steps.durations, split_up=False)
        rows = differences(solution.at, theta.tolist(), solution.values, 2, 3 * self._moves(at), free)
        good = np.isfinite(rows).all(axis=0) & (solution.errors < 1e-3)
        _, slopes, curvatures = unpack(rows[:, good], len(theta))
        return far[good], theta, slopes[free], curvatures[np.ix_(free, free)]

    def _sandwich(self, bias: Floats, score: _Score) -> Moments:
        observed, start = self._observed, self._observed.pairs.start[self._which]
        weighted, count = score.rows * self._weights, len(observed.pairs.start_weights)
        totals = np.bincount(start, self._weights, count)
        given_start = np.array([np.bincount(start, row, count) for row in weighted]) / np.where(totals > 0, totals, 1)
        between = weighted @ observed.later(given_start)[:, self._which].T
        bread = inverse(score.jacobian)
        cov = observed.mean_interval * bread @ (weighted @ score.rows.T + between + between.T) @ bread
        return Moments(observed.mean_interval, bias, cov, error=score.doubt)


def _ascent(jacobian: Floats, mean: Floats, information: Floats) -> Floats:
    """Newton's step, turned uphill along any direction in which the likelihood is convex."""
    root = np.linalg.cholesky(inverse(information))
    values, vectors = np.linalg.eigh(np.nan_to_num(root.T @ jacobian @ root))
    axes = root @ vectors
    result: Floats = axes @ (mean @ axes / np.abs(values))
    return result
