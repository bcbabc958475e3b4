"""The limit of PFML, (4.24), and its sandwich, (4.25): the parameters that best explain the pairs by one interval."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.differences import differences
from lamperti.runtime.effects.design import Moments, inverse
from lamperti.runtime.effects.observed import Observed
from lamperti.runtime.effects.spectrum import Spectrum
from lamperti.runtime.effects.transitions import USELESS, Routes, Transitions
from lamperti.runtime.errors import ModelError
from lamperti.runtime.green.solver import Solution
from lamperti.runtime.kernels.evaluation import unpack

# Moves of the parameters are measured by `Spectrum.metric`.
_STRIDE, _FAR_OFF, _NEAR, _SETTLED, _DIFFERENCE = 0.5, 0.03, 3e-3, 1e-6, 7e-5
_ROUGH, _MAX_STEPS = 2e-5, 50
_FAR_COST, _FAR_BUDGET = 1e-5, 12_000  # the error that calls for Green's function, and how many of its densities


@dataclass(frozen=True)
class _Score:
    """The score of each pair, and the share of its square that is out of reach.

    The derivative of its mean lacks what the `spectral` pairs add, which is costly.
    """

    values: Floats  # the log densities, NaN where out of reach
    rows: Floats
    doubt: float
    jacobian: Floats
    spectral: Integers
    spectral_rows: Floats
    spectral_weights: Floats


class Pseudo:
    """`bias` and `jacobian` are those of the last search, from which one on a finer quadrature may start."""

    def __init__(self, observed: Observed, coarser: "Pseudo | None" = None) -> None:
        self._observed, self._design = observed, observed.design
        self._duration = np.array([observed.design.assumed or observed.mean_interval])
        self._chosen, self._tolerance = list(self._design.estimated), observed.resolution.tolerance
        self.bias: Floats = np.zeros(len(self._chosen)) if coarser is None else coarser.bias
        self.jacobian: Floats = np.zeros((len(self.bias),) * 2) if coarser is None else coarser.jacobian
        sizes = 1 + observed.pairs.half_squares / self._duration
        importance = np.mean([observed.weights * s / (observed.weights @ s) for s in (sizes, sizes**2)], axis=0)
        order = np.argsort(importance)
        self._which = np.sort(order[np.cumsum(importance[order]) > self._tolerance / 300])
        # An error in a log density counts for as much as it is of the density's exponent.
        self._weights, self._cost, self._sizes = (a[self._which] for a in (observed.weights, importance, sizes))
        self._far: tuple[Integers, Floats, Floats, Floats] | None = None

    @np.errstate(all="ignore")
    def solve(self, *, bias_only: bool = False) -> Moments:
        """The result's error is what the pairs that are out of reach may cause."""
        inverse(self._observed.spectrum.metric)  # refuses parameters that are not identified
        with suppress(ModelError):  # a matrix that is singular on the way
            if found := self._search(bias_only):
                return found
        raise ModelError(
            "PFML has no limit inside the model's range at these values: with one interval for all, the likelihood "
            "rises towards a bound or an edge, or is flat; estimate fewer parameters, or use FIML or IOML"
        )

    def _search(self, bias_only: bool) -> Moments | None:
        truth = np.array(self._design.theta)
        theta, step, before, polished = truth, np.zeros(len(truth)), np.inf, 0
        step[self._chosen], values = self.bias, np.full(len(self._weights), np.nan)
        for _ in range(_MAX_STEPS):
            transitions = self._transitions(theta + step)
            score = None if transitions is None else self._score(theta + step, transitions)
            if transitions is None or score is None or (before > _FAR_OFF and self._is_worse(score.values, values)):
                step /= 3
                continue
            theta, values, metric = theta + step, score.values, transitions.spectrum.metric
            mean, inverse_square = score.rows @ self._weights, inverse((score.rows * self._weights) @ score.rows.T)
            move, length = self._ascent(mean, inverse_square, metric)
            polished += self._far is not None
            last = polished > 0 and length < min(_SETTLED * 3 ** max(polished - 3, 0), _NEAR)  # noise may forbid less
            if last or not length < min(before / 8, _FAR_OFF) or not len(score.spectral):
                self.jacobian = self._jacobian(theta, transitions, score, central=last)
                move, length = self._ascent(mean, inverse_square, metric)
            step[self._chosen], before = move * _STRIDE / max(length, _STRIDE), length
            self.bias = (theta + step - truth)[self._chosen]
            if bias_only and length < _ROUGH and score.doubt < _NEAR:
                return Moments(self._observed.mean_interval, self.bias, np.empty(0))
            if last and np.all(np.linalg.eigvals(inverse_square @ self.jacobian).real < 0):
                return Moments(
                    self._observed.mean_interval, self.bias, self._sandwich(score), error=score.doubt + length
                )
            if self._far is None and length < _NEAR:
                self._far, before = self._solve_far(theta, transitions), np.inf
        return None

    def _ascent(self, mean: Floats, inverse_square: Floats, metric: Floats) -> tuple[Floats, float]:
        """Newton's step, turned uphill along any direction in which the likelihood is convex; and its length."""
        root = np.linalg.cholesky(inverse_square)
        values, vectors = np.linalg.eigh(np.nan_to_num(root.T @ self.jacobian @ root))
        axes = root @ vectors
        move = axes @ (mean @ axes / np.abs(values))
        return move, float(np.sqrt(move @ metric @ move))

    def _is_worse(self, values: Floats, before: Floats) -> bool:
        """A pair that has gone out of reach has lost some nats at least."""
        gains = np.where(np.isnan(before), 0, np.nan_to_num(values - before, nan=-3.0))
        return self._far is None and float(gains @ self._weights) < -1e-6

    def _transitions(self, theta: Floats) -> Transitions | None:
        """None outside the model's range."""
        observed, design = self._observed, self._design
        spectrum = Spectrum(observed.formulas, theta.tolist(), design.estimated, observed.pairs.mesh)
        if not spectrum.defined:
            return None
        return Transitions(design, theta.tolist(), observed.pairs, spectrum, float(self._duration[0]))

    def _routes(self, transitions: Transitions) -> Routes:
        enough = np.minimum(self._tolerance * self._sizes / (self._cost * len(self._cost)), USELESS)
        return transitions.routes(self._which, self._duration, enough)

    def _score(self, theta: Floats, transitions: Transitions) -> _Score:
        chosen, count, pairs = self._chosen, len(self._weights), self._observed.pairs
        routes, values, rows = self._routes(transitions), np.full(count, np.nan), np.zeros((len(chosen), count))
        values[routes.spectral], rows[:, routes.spectral] = routes.spectral_rows[0], routes.spectral_rows[1:]
        curvatures, by_differences = np.zeros((len(chosen), len(chosen), count)), routes.spectral
        if len(taken := routes.formula):
            logs, slopes, hessians = unpack(transitions.formula(self._which[taken], self._duration, 2), len(theta))
            values[taken], rows[:, taken] = logs + pairs.ends.log_jacobian[self._which[taken]], slopes[chosen]
            curvatures[..., taken] = hessians[np.ix_(chosen, chosen)]
        if self._far is not None:
            far, centre, slopes, hessians = self._far
            rows[:, far], curvatures[..., far] = slopes + (theta - centre)[chosen] @ hessians, hessians
            routes.errors[far], by_differences = 0, np.setdiff1d(by_differences, far)

        # Under the assumed law the score h has mean zero, and so has its derivative plus h h'. What they have
        # instead is the error of series and quadrature, which for a drift parameter is divided by the interval.
        given, start = self._assumed_law(values), pairs.start[self._which]
        assumed = given * self._observed.starts[start]
        weights = self._weights - assumed
        jacobian = curvatures @ weights - (rows * assumed) @ rows.T
        centred, doubt = rows - self._by_start(given * rows)[:, start], float(self._cost @ (routes.errors >= USELESS))
        return _Score(
            values, centred, doubt, jacobian, by_differences, rows[:, by_differences], weights[by_differences]
        )

    def _assumed_law(self, values: Floats) -> Floats:
        """The probability of each end given its start; zero for the starts whose ends do not cover that law."""
        pairs = self._observed.pairs
        masses = np.nan_to_num(pairs.end_weights[self._which] * np.exp(values))
        covered = (np.abs(self._by_start(masses[None])[0] - 1) < 100 * self._tolerance) & (
            self._duration <= pairs.means
        )
        result: Floats = masses * covered[pairs.start[self._which]]
        return result

    def _by_start(self, rows: Floats) -> Floats:
        start, count = self._observed.pairs.start[self._which], len(self._observed.starts)
        return np.array([np.bincount(start, row, count) for row in rows])

    def _jacobian(self, theta: Floats, at: Transitions, score: _Score, *, central: bool) -> Floats:
        """The spectrum's part comes from differences."""
        jacobian, taken = score.jacobian, score.spectral

        def change(move: Floats) -> Floats:
            point = theta.copy()
            point[self._chosen] += move
            rows = (self._transitions(point) or at).spectral(self._which[taken], self._duration)[0]
            result: Floats = np.nan_to_num(rows[1:] - score.spectral_rows) @ score.spectral_weights
            return result

        if len(taken):
            moves = self._moves(at).T
            changes = [(change(move) - change(-move)) / 2 if central else change(move) for move in moves]
            jacobian = jacobian + np.linalg.solve(moves, np.array(changes))
        result: Floats = (jacobian + jacobian.T) / 2
        return result

    def _moves(self, at: Transitions) -> Floats:
        result: Floats = _DIFFERENCE * np.linalg.cholesky(inverse(at.spectrum.metric))
        return result

    def _solve_far(self, theta: Floats, at: Transitions) -> tuple[Integers, Floats, Floats, Floats]:
        """Long intervals make steps that lie far in the tails for the assumed one. Where neither the series nor the
        spectrum has them, Green's function gives their scores as linear functions of the parameters."""
        design, pairs, errors = self._design, self._observed.pairs, self._routes(at).errors
        costs = self._cost * np.where(errors < USELESS, errors / self._sizes, 1)
        costs *= pairs.starts.reached[pairs.start[self._which]] & pairs.ends.reached[self._which] & (errors > 1e-3)
        order, count = np.argsort(costs), len(self._chosen)
        far = order[np.cumsum(costs[order]) > _FAR_COST][-_FAR_BUDGET // (count**2 + count + 3) :]
        if not len(far):
            return far, theta, np.zeros((count, 0)), np.zeros((count, count, 0))
        steps, free = at.steps(self._which[far], self._duration), np.isin(np.arange(len(theta)), self._chosen)
        solution = Solution(design.compiled, theta.tolist(), steps, split_up=False)
        rows = differences(solution.at, theta.tolist(), solution.values, 2, 3 * self._moves(at), free)
        good = np.isfinite(rows).all(axis=0) & (solution.errors < 1e-3)
        _, slopes, curvatures = unpack(rows[:, good], len(theta))
        return far[good], theta, slopes[free], curvatures[np.ix_(free, free)]

    def _sandwich(self, score: _Score) -> Floats:
        observed, weighted = self._observed, score.rows * self._weights
        given_start = self._by_start(weighted) / np.maximum(observed.starts, 1e-300)
        between = weighted @ observed.later(given_start)[:, self._which].T
        bread = inverse(self.jacobian)
        cov: Floats = observed.mean_interval * bread @ (weighted @ score.rows.T + between + between.T) @ bread
        return cov
