"""Tests, intervals and corrected estimates for one fit, under the law that holds over its own span."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from lamperti.arguments.seeds import read_count, read_seed
from lamperti.routing import density_for
from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.densities import Automatic
from lamperti.runtime.errors import ModelError
from lamperti.runtime.fitting.identification import Identification
from lamperti.runtime.fitting.start import Search, scoring
from lamperti.runtime.inference.bias import curved, mean_error
from lamperti.runtime.inference.blocks import Blocks, representative
from lamperti.runtime.inference.intervals import Critical, outer_end
from lamperti.runtime.inference.primary import FOR_ERRORS, FOR_RATIOS, Sample, Stretch, primary_draws
from lamperti.runtime.inference.profile import Peak, Profile
from lamperti.runtime.likelihood import SeriesLikelihood
from lamperti.runtime.longrun.formulas import Process, formulas_of

if TYPE_CHECKING:
    from lamperti.result import Fit
    from lamperti.studies.study import Study

# A tail's quantile takes more draws than a mean does.
FOR_TESTS, FOR_MEANS = {"primary": 15_999, "bootstrap": 399}, {"primary": 3999, "bootstrap": 399}
_SIDES = {"two-sided": 0, "greater": 1, "less": -1}
# Standard errors in a correction. Data that tell much more than the model's typical path do not have its bias.
_MOST = 2.5
_BUDGET, _LOOSEST = 0.1, 1e-4  # what the series may be out by along a profile: in all, and in one step
_NUDGE, _WIDE_NUDGE = 1e-5, 1e-2  # of the way from a null value to the estimate


@dataclass(frozen=True, repr=False)
class Test:
    """Made by `Fit.test`. `statistic` is the signed root of the likelihood ratio, which reads like a t-ratio."""

    __test__ = False  # for pytest, whose users may import it

    parameter: str
    value: float
    alternative: str
    statistic: float
    pvalue: float
    normal_pvalue: float  # what the classical theory makes of the same statistic
    draws: int  # behind `pvalue`; none where the law is normal
    restricted: dict[str, float]  # the estimates under the null

    def __repr__(self) -> str:
        against = {"two-sided": "!=", "greater": ">", "less": "<"}[self.alternative]
        return (
            f"Test of {self.parameter} = {self.value:g} against {self.parameter} {against} {self.value:g}: "
            f"statistic {self.statistic:.4g}, p-value {self.pvalue:.4g}\n"
            f"That allows for the span of the data; by the classical theory it would be {self.normal_pvalue:.4g}."
        )


@dataclass(frozen=True)
class Law:
    """Where the statistics' law comes from."""

    method: str
    draws: int
    seed: int
    executor: Executor | None = field(compare=False)

    @classmethod
    def read(cls, method: str, draws: Any, seed: Any, executor: Executor | None, usual: Mapping[str, int]) -> Law:
        if method not in usual:
            raise ModelError(f"there is no method {method!r}; use 'primary', 'bootstrap' or, for intervals, 'wald'")
        count = usual[method] if draws is None else read_count("draws", draws, 19, 1_000_000)
        return cls(method, count, read_seed(seed, 1), executor)


class Inference:
    def __init__(self, fit: Fit) -> None:
        self._fit, self._compiled, self._theta, data = fit, fit.model._compiled, fit._theta, fit.data
        self._names, steps = fit.model.parameters, fit.n_transitions
        paths = [Stretch(p.values[:1], float(np.mean(p.dt)) * p.n_transitions, p.n_transitions) for p in data.parts]
        self._sample = Sample(paths, representative(data.values))
        self.regular = np.array([name not in fit.fixed + fit.not_identified for name in self._names], dtype=bool)
        self._free = np.array([name not in fit.fixed for name in self._names], dtype=bool)
        self._known = dict[object, Floats]()  # results, by what was asked
        self._blocks = self._blocks_at(self._theta, self._free)
        # Bartlett's factor for a normal regression, which matters below a few hundred steps.
        self._inflation = math.sqrt(1 + (fit.n_estimated + 0.5) / steps)

    def corrected(self, law: Law) -> Floats:
        return self._once(self._corrected, law)

    def interval(self, j: int, level: float, law: Law) -> Floats:
        return self._once(self._interval, j, level, law)

    @np.errstate(all="ignore")
    def _once(self, work: Callable[..., Floats], *arguments: Any) -> Floats:
        key = (work.__name__, *arguments)
        if key not in self._known:
            self._known[key] = work(*arguments)
        return self._known[key]

    def _corrected(self, law: Law) -> Floats:
        if law.method == "bootstrap":
            errors = self.bootstrap(self._theta, law).estimates.dropna().to_numpy() - self._theta
            controls = errors[:, :0]
        elif self._blocks.slow.any():
            process = Process.new(self._compiled, self._theta.tolist())
            draws = primary_draws(process, self._sample, self._blocks, FOR_ERRORS, law.draws, law.seed)
            errors, controls = curved(process, self._sample.points, self._blocks.drift, draws.errors), draws.scores
        else:
            return self._theta
        bias = mean_error(formulas_of(self._compiled), errors, controls) if 2 * len(errors) > law.draws else np.nan
        most = np.nan_to_num(_MOST * self._fit.std_err.to_numpy())
        theta: Floats = np.clip(self._theta - np.clip(bias, -most, most), self._compiled.lower, self._compiled.upper)
        return theta

    @np.errstate(all="ignore")
    def test(self, j: int, value: float, alternative: str, law: Law) -> Test:
        if alternative not in _SIDES:
            raise ModelError(f"alternative must be {' or '.join(map(repr, _SIDES))}, not {alternative!r}")
        # At kappa = 0 in kappa*(mu - x), mu drops out. Just beside it, the statistic is Dickey and Fuller's.
        profile, distance = Profile(self._peak, j), self._theta[j] - value
        point = profile.toward(value + _NUDGE * distance)
        if not point.reached and value == 0 and (further := profile.toward(_WIDE_NUDGE * distance)).reached:
            point = further  # in kappa*log(mu/x), mu overflows any nearer
        fall = self._fit.loglik - self._fit._likelihood(point.theta)
        statistic, null = math.copysign(math.sqrt(2 * max(fall, 0.0)), distance), point.theta.copy()
        null[j] = value
        if not math.isfinite(statistic):
            raise ModelError(f"the model cannot give these data with {self._names[j]} = {value:g}; test another value")
        side, roots = _SIDES[alternative], self._roots(j, null, point.theta, law)
        if roots is None:
            pvalue = _normal_tail(statistic / self._inflation, side)
        else:
            beyond = side * roots >= side * statistic if side else np.abs(roots) >= abs(statistic)
            pvalue = (1 + np.count_nonzero(beyond)) / (1 + len(roots))
            pvalue = pvalue if side else max(pvalue, _normal_tail(statistic, 0))
        facts = (statistic, float(pvalue), _normal_tail(statistic, side), 0 if roots is None else len(roots))
        return Test(self._names[j], value, alternative, *facts, dict(zip(self._names, null.tolist(), strict=True)))

    def _interval(self, j: int, level: float, law: Law) -> Floats:
        normal = NormalDist().inv_cdf((1 + level) / 2)

        def quantile(law: Law, theta: Floats) -> float:
            if (roots := self._roots(j, theta, theta, law)) is None:
                return normal * self._inflation
            rank = min(math.ceil(level * (len(roots) + 1) - 1e-9), len(roots))
            return max(float(np.sort(np.abs(roots))[rank - 1]), normal)

        if (1 - level) * (law.draws + 1) < 1 - 1e-9:
            raise ModelError(f"a level of {level:g} needs draws={math.ceil(20 / (1 - level))} or so, not {law.draws}")
        fewer = replace(law, draws=min(law.draws, max(law.draws // 8, math.ceil(5 / (1 - level)))))
        critical = Critical(level, partial(quantile, fewer), partial(quantile, law), 3 / math.sqrt(fewer.draws))
        profile, bounds = Profile(self._peak, j), (self._compiled.lower[j], self._compiled.upper[j])

        def accepts(value: float) -> bool:
            if not self._blocks.slow[j]:  # its critical value never jumps, and a scale near 0 is costly to try
                return False
            try:
                pvalue = self.test(j, value, "two-sided", fewer).pvalue
                if abs(pvalue - (1 - level)) < 3 * math.sqrt(level * (1 - level) / fewer.draws) and fewer != law:
                    pvalue = self.test(j, value, "two-sided", law).pvalue
            except ModelError:  # the model cannot give the data there
                return False
            return pvalue > 1 - level

        return np.array([outer_end(profile, float(bound), critical, accepts) for bound in bounds])

    def bootstrap(
        self, theta: Floats, law: Law, start: Floats | None = None, *held: int, progress: bool | None = False
    ) -> Study:
        """Paths at theta, from each series' first value and at its times, fitted as the data were."""
        from lamperti.studies.replications import Experiment
        from lamperti.studies.simulation import Design
        from lamperti.studies.study import run

        fit, start = self._fit, theta if start is None else start
        scheme = "exact" if self._compiled.closed else "adaptive"
        designs = tuple(
            Design(fit.model, tuple(theta.tolist()), p.values[:1], p.dt, p.n_transitions, law.draws, seed, scheme, 1)
            for k, p in enumerate(fit.data.parts)
            for seed in [read_seed(law.seed, k) if k else law.seed]
        )
        fixed = {name: float(start[j]) for j, name in enumerate(self._names) if j in held or name in fit.fixed}
        method, options = fit.method, {"method": fit.method.name, "order": fit.method.order}
        options |= {"paths": method.paths, "substeps": method.substeps, "seed": method.seed} if method.simulated else {}
        return run(Experiment(designs, tuple(start.tolist()), fixed, options), law.executor, progress)

    def _roots(self, j: int, null: Floats, nearby: Floats, law: Law) -> Floats | None:
        """Draws of the statistic under the null; None if it is normal."""
        if law.method == "bootstrap":
            full, restricted = self.bootstrap(null, law, nearby), self.bootstrap(null, law, nearby, j)
            ratios = np.sqrt(2 * np.maximum((full.loglik - restricted.loglik).to_numpy(), 0.0))
            roots: Floats = np.copysign(ratios, full.estimates.iloc[:, j].to_numpy() - null[j])[np.isfinite(ratios)]
            if 2 * len(roots) < law.draws:
                raise ModelError(
                    f"most of the bootstrap's fits failed at {self._names[j]} = {null[j]:g}; use 'primary'"
                )
            return roots
        inside = (self._compiled.lower < nearby) & (nearby < self._compiled.upper)
        blocks = self._blocks_at(nearby, self._free & (inside | (np.arange(len(null)) == j)))
        if not blocks.slow[j]:
            return None
        process = Process.new(self._compiled, null.tolist())
        draws = primary_draws(process, self._sample, blocks, FOR_RATIOS, law.draws, law.seed, nearby=nearby.tolist())
        # Where most paths overflow, the process explodes, and then the t-ratio is normal.
        return draws.ratios[:, j] * self._inflation if 2 * len(draws.ratios) > law.draws else None

    @np.errstate(all="ignore")
    def _blocks_at(self, theta: Floats, free: Flags) -> Blocks:
        return Blocks.at(Process.new(self._compiled, theta.tolist()), self._sample.points, free)

    @cached_property
    def _peak(self) -> Peak:
        compiled, steps, theta = self._compiled, self._fit.data.steps, self._theta
        held = {j: theta[j] for j in np.flatnonzero(~self._free).tolist()}
        space = Search(compiled, steps, dict(enumerate(theta.tolist())), held).space
        if self._fit.not_identified:
            space = replace(space, free=space.free & ~Identification(compiled, steps)(theta, space.free)[0])
        density = density_for(self._fit.model._spec, self._fit.method, steps.count)
        if isinstance(density, Automatic):  # a likelihood ratio needs fewer digits than an estimate and its curvature
            density = replace(density, tolerance=max(min(_BUDGET / steps.count, _LOOSEST), density.tolerance))
        return Peak(SeriesLikelihood(compiled, density, steps), scoring(compiled, steps), steps.count, space, theta)


def _normal_tail(statistic: float, side: int) -> float:
    return math.erfc(side * statistic / math.sqrt(2)) / 2 if side else math.erfc(abs(statistic) / math.sqrt(2))
