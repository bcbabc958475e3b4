"""Quadrature rules over the interval, each good to a relative 1e-10 for one class of steps.

As a function of the interval r, a step's density is much like exp(-u**2/(2r) - tilt*r)/sqrt(r), where u is its
length and the tilt comes from the drift. A class is a range of both. Its rule is Gauss's for the law of r given
such a step, with nodes added until it agrees with the law's own fine points throughout that range.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.integrated.intervals import Atoms
from lamperti.runtime.integrated.terms import TAILS
from lamperti.runtime.steps import Steps

_TOLERANCE = 1e-10
_COUNTS = (1, 2, 4, 6, 9, 12, 15, 18, 21, 24, 28)
_FEW = 12  # so many points are their own rule
_SHARPEST = 8000.0  # the curvature in log(r) beyond which a peak is not resolved
_ZERO, _LONGEST, _STEEPEST = -16, 24, 15  # the classes of u run from one to the other; those of the tilt up to this


@dataclass(frozen=True, eq=False)
class Rule:
    intervals: Floats  # in multiples of the mean, rising
    log_weights: Floats
    longest: float  # the largest u that it serves
    error: float = _TOLERANCE

    @cached_property
    def log_bases(self) -> Floats:
        """With the factor of the normal density."""
        bases: Floats = self.log_weights - 0.5 * np.log(2 * np.pi * self.intervals)
        return bases

    @cached_property
    def shares(self) -> Floats:
        """The law of the interval, given the longest step and no drift."""
        logs = self.log_bases - 0.5 * self.longest**2 / self.intervals
        shares: Floats = np.exp(logs - np.logaddexp.reduce(logs))
        return shares

    @cached_property
    def quantiles(self) -> Floats:
        """Where that law leaves the chances TAILS."""
        return self.intervals[::-1][np.searchsorted(np.cumsum(self.shares[::-1]), TAILS)]

    def exponents(self, features: Floats) -> Floats:
        """The series' log terms, without `rest`; as below, a row for each node and a column for each step."""
        powers = self.intervals[:, None] ** np.array([-1, *range(1, len(features))])
        exponents: Floats = self.log_bases[:, None] + powers @ features
        return exponents

    def guess(self, features: Floats) -> tuple[Floats, Floats]:
        """What the first two terms make of the log of the average; and of each node's share, at most."""
        _, plain = normalised(self.exponents(features[:1]))
        average, tilted = normalised(self.exponents(np.minimum(features[:2], 0)))
        shares = np.maximum(plain, tilted)
        # A drift that dies down along the step puts the likely intervals anywhere between the two peaks.
        return average, np.minimum(np.maximum.accumulate(shares), np.maximum.accumulate(shares[::-1])[::-1])

    def spread(self, steps: Steps) -> Steps:
        """The steps at each node, flattened."""
        count = len(self.intervals)
        return Steps(
            np.tile(steps.x0, count), np.tile(steps.x1, count), np.outer(self.intervals, steps.durations).ravel()
        )


def normalised(logs: Floats) -> tuple[Floats, Floats]:
    """The log of each column's sum, and each term's share in it."""
    top = np.maximum(logs.max(axis=0), -1e300)
    terms = np.exp(logs - top)
    total = terms.sum(axis=0)
    return top + np.log(total), terms / np.maximum(total, 1e-300)


class Rules:
    """For one shape of law. `atoms(width)` is that law, with mean 1, on panels of at most that width in log(r)."""

    def __init__(self, atoms: Callable[[float], Atoms]) -> None:
        self._atoms = atoms
        self._known: dict[int, Rule] = {}

    def classes(self, features: Floats) -> Iterator[tuple[Rule, Integers]]:
        """Each rule that these steps need, with the steps that it serves."""
        with np.errstate(divide="ignore"):
            length = np.log2(-2 * features[0]) / 2
        length = np.clip(np.ceil(np.where(length < 0, length / 4, length)), _ZERO, _LONGEST)
        tilt = np.minimum(np.ceil(np.log2(np.maximum(-features[1:2].sum(axis=0), 1)) / 2), _STEEPEST)
        keys = ((length - _ZERO) * (_STEEPEST + 1) + tilt).astype(np.int16)
        order, counts = np.argsort(keys, kind="stable"), np.bincount(keys)
        for key, end in zip(np.flatnonzero(counts).tolist(), np.cumsum(counts)[counts > 0], strict=True):
            if key not in self._known:
                self._known[key] = self._make(key // (_STEEPEST + 1) + _ZERO, 4.0 ** (key % (_STEEPEST + 1)))
            yield self._known[key], order[end - counts[key] : end]

    def _make(self, length: int, tilt: float) -> Rule:
        lo, hi = (0.0, 0.0) if length == _ZERO else (2.0 ** (k if k > 0 else 4 * k) for k in (length - 1, length))
        atoms = self._atoms(1.0)
        if len(atoms.logs) <= _FEW:
            return Rule(np.exp(atoms.logs), atoms.log_weights, hi)
        if not hi:
            atoms = atoms.completed(-0.5)
        curvature = 2 * hi * math.sqrt(tilt)
        resolution = math.sqrt(min(curvature, _SHARPEST))
        if resolution > 6:
            atoms = self._atoms(2.0 ** -math.ceil(math.log2(resolution / 6)))
        lengths = lo * (hi / lo) ** np.linspace(0, 1, 7) if hi else np.zeros(1)
        tilts = [0, *2.0 ** np.arange(-3, math.log2(tilt), 2), *tilt * np.geomspace(0.25, 2, 3 + int(resolution / 4))]
        # A process that settles down has a density that stops falling with r, hence the tests with the power 0.
        tests = np.array([(u * u / 2, t, -0.5) for u in lengths for t in tilts] + [(u * u / 2, 0, 0) for u in lengths])
        trial = _Trial(atoms, tests)
        logs, log_weights = map(np.concatenate, zip(*trial.nodes(0, len(trial.points)), strict=True))
        resolved = curvature <= _SHARPEST and not trial.underflows
        return Rule(np.exp(logs), log_weights, hi, _TOLERANCE if resolved else 1.0)


class _Trial:
    """The law's points that matter to some test functions, and how much each adds to each of their means."""

    def __init__(self, atoms: Atoms, tests: Floats) -> None:
        self._tests, self._scales = tests, np.zeros((len(tests), 1))
        logs = self._logs(atoms.logs) + atoms.log_weights
        top = logs.max(axis=1, keepdims=True)
        terms = np.exp(np.maximum(logs - top, -100))
        self._scales = top + np.log(terms.sum(axis=1, keepdims=True))
        self.underflows = atoms.log_weights[logs.argmax(axis=1)].min() < -620
        kept = terms.max(axis=0) > 1e-4 * _TOLERANCE
        self.points, self._log_weights = atoms.logs[kept], atoms.log_weights[kept]
        self._shares = terms[:, kept] / terms.sum(axis=1, keepdims=True)

    def nodes(self, first: int, last: int) -> Iterator[tuple[Floats, Floats]]:
        """Logs of nodes and of weights that stand for these points."""
        points, shares = self.points[first:last], self._shares[:, first:last]
        posterior, truth = Atoms(points, np.log(shares.sum(axis=0))), shares.sum(axis=1)
        for count in _COUNTS:
            if count >= len(points):
                yield points, self._log_weights[first:last]
                return
            rule = posterior.gauss(points[[0, -1]], [count])
            logs = self._logs(rule.logs)
            log_weights = rule.log_weights - np.logaddexp.reduce(logs, axis=0)
            slack = _TOLERANCE + 1e-14 * np.abs(self._scales[:, 0])
            if np.all(np.abs(np.exp(logs + log_weights).sum(axis=1) - truth) < slack):
                yield rule.logs, log_weights
                return
        middle = first + max(int(np.searchsorted(points, (points[0] + points[-1]) / 2)), 1)
        yield from self.nodes(first, middle)
        yield from self.nodes(middle, last)

    def _logs(self, t: Floats) -> Floats:
        """Of each test function over its mean, at these logs of the interval."""
        logs: Floats = self._tests @ np.array([-np.exp(-t), -np.exp(t), t]) - self._scales
        return logs
