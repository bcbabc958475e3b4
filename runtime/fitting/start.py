"""Starting values: the best maxima of the Euler likelihood, sought from guesses of the right size."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Formula
from lamperti.runtime.errors import DataError
from lamperti.runtime.fitting.balance import Balance, anatomy
from lamperti.runtime.fitting.newton import Optimum, Space, Stop, maximise
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.kernels.program import Inputs, Program
from lamperti.runtime.longrun.formulas import Process, formulas_of
from lamperti.runtime.steps import Steps
from lamperti.runtime.sums.condensed.sum import summation
from lamperti.runtime.sums.total import finite_or_undefined

Guide = Callable[[Sequence[float]], tuple[float, Floats, Floats]]  # the sums of `Scoring`

_SEARCH_STEPS = 50_000  # guesses are compared on at most this many steps
_SECOND_BATCH = 16
_SAME, _RIVAL = 3e-3, 5.0  # differences in log-likelihood
_SHORT = 0.05  # a step, over the time in which drift or diffusion change
_MAX_GUESSES = 1000  # most may be outside the model's range, which costs little to find out


class Scoring(Program):
    """The Euler density with minus its expected information in place of the Hessian.

    That matrix is definite however poor the guess, and one step with it solves for all that is linear in the drift.
    """

    def __init__(self, compiled: Compiled, inputs: Inputs) -> None:
        super().__init__(inputs, compiled.log_density("euler", inputs), *compiled.coefficients(inputs))

    def outputs(self, order: int) -> list[Value]:
        _, mu, sigma = self.roots
        drift, spread = ([slope / sigma for slope in gradient(f, self.inputs.parameters)] for f in (mu, sigma))
        pairs = [(i, j) for i in range(len(drift)) for j in range(i + 1)]
        information = [self.inputs.dt * drift[i] * drift[j] + 2 * spread[i] * spread[j] for i, j in pairs]
        return [*super().outputs(1), *(-entry for entry in information)]


class _Scored(Formula):
    def program(self, *, equal_steps: bool) -> Program:
        return self.compiled.program(Scoring, equal_steps=equal_steps)


def scoring(compiled: Compiled, steps: Steps) -> Guide:
    total = summation(_Scored(compiled, "euler"), steps)
    return lambda theta: finite_or_undefined(total.sums(theta, 2, -math.inf, None), len(theta))


class Search:
    """The search for one series. `given` values are where it starts; `fixed` ones never move."""

    def __init__(
        self, compiled: Compiled, steps: Steps, given: Mapping[int, float], fixed: Mapping[int, float]
    ) -> None:
        self._compiled, self._known, self._fixed = compiled, {**given, **fixed}, fixed
        self._free = np.array([j not in fixed for j in range(len(compiled.parameters))], dtype=bool)
        self._balance, self._steps = Balance(compiled, steps), steps
        volatility = self._balance.volatility
        if volatility == 0:
            raise DataError("all values are equal, so the likelihood has no maximum; check the series")
        if not (1e-150 < volatility < 1e150 and max(map(abs, steps.extent)) < 1e150):
            raise DataError("the squares of these values are beyond double precision; rescale the data or the time")
        self._central = self._balance.guess(self._known) if self._known else self._balance.typical
        ends = np.array([compiled.lower, compiled.upper])
        rescalable = self._free & ((ends == 0) | np.isinf(ends)).all(axis=0)
        coupling = self._balance.coupling(self._central) * rescalable[:, None]
        self.space = Space(compiled.lower, compiled.upper, self._free, self._balance.typical, coupling)

        self._whole = self._part = scoring(compiled, steps)
        if steps.count > _SEARCH_STEPS and self._effort() > 1:
            self._part = scoring(compiled, steps.take(slice(_SEARCH_STEPS)))

    def tamed(self, start: Floats) -> Floats:
        """A complete start as it stands, unless Euler's likelihood is the better guide to the maximum near it.

        It is if the start is far off. On short steps it is even a standard error away, where the Hessian may not
        be definite, and Newton's method would try parameters at which the exact density is very slow.
        """
        top = self._climb(self._whole, start)
        rise, short = top.value - self._whole(start.tolist())[0], self._has_short_steps(top.theta)
        if top.stop is Stop.CONVERGED:
            return top.theta if rise > (0.1 if short else 0.25 * self._steps.count + 10) else start
        # The maximum may lie beyond a point at infinity, where only other guesses find it.
        found = next(self.starts()) if short and top.stop is not Stop.UNDEFINED else []
        return next((theta for theta in found if self._whole(theta.tolist())[0] > top.value), start)

    def _has_short_steps(self, theta: Floats) -> bool:
        formulas, states = formulas_of(self._compiled), self._steps.x0[:: self._steps.count // 100 + 1]
        slopes = Process(formulas, tuple(theta)).at(states, *map(formulas.slope, (formulas.mu, formulas.sigma)))
        return bool(np.mean(np.abs(slopes[0]) + slopes[1] ** 2) * np.mean(self._steps.dt) < _SHORT)

    def starts(self) -> Iterator[list[Floats]]:
        """Rounds of distinct starting values. A round holds rivals that Euler's likelihood cannot rank.

        The first round is the most promising, and the others are sought only if they are asked for.
        """
        trials, seen = self._trials(), list[float]()
        for batch in (self._effort(), _SECOND_BATCH):
            tops = self._finish(islice(trials, batch))
            if batch == 1 and tops and tops[0].stop is not Stop.CONVERGED:
                tops = self._finish([*tops, *islice(trials, _SECOND_BATCH)])
            tops = [top for top in tops if all(abs(top.value - value) > _SAME for value in seen)]
            seen += [top.value for top in tops]
            maxima = [top for top in tops if top.stop is Stop.CONVERGED]
            rivals = [top for top in maxima if top.value > maxima[0].value - _RIVAL and top is not tops[0]]
            others = [top for top in tops[1:] if not any(top is rival for rival in rivals)]
            for group in (tops[:1] + rivals, others[:2]):
                yield [
                    top.theta if self._part is self._whole else self._climb(self._whole, top.theta).theta
                    for top in group
                ]

    def tells_apart(self, theta: Floats, free: Flags) -> bool:
        """Whether Euler's information is clearly definite here. If it is not, `Identification` has the last word."""
        information = -self._whole(theta.tolist())[2][free][:, free]
        sizes = np.sqrt(information.diagonal())
        if not all(size > 1e-150 for size in sizes.tolist()):
            return False
        return all(np.linalg.eigvalsh(information / sizes / sizes[:, None]) > 1e-7)

    def _finish(self, trials: Iterable[Optimum]) -> list[Optimum]:
        """Follow the best few distinct trials to the top, best first."""
        tops = [t if t.stop is Stop.CONVERGED else self._climb(self._part, t.theta) for t in self._best(trials)[:6]]
        return self._best(tops)

    def _best(self, climbs: Iterable[Optimum]) -> list[Optimum]:
        """Of equally good points, such as b and -b in b**2, only the nearest to the central guess is kept."""
        if len(climbs := list(climbs)) < 2:
            return climbs
        kept: list[Optimum] = []
        for climb in sorted(climbs, key=lambda c: np.abs(np.arcsinh(c.theta / self.space.typical - 1)).sum()):
            if all(abs(climb.value - other.value) > _SAME for other in kept):
                kept.append(climb)
        return sorted(kept, key=lambda climb: -climb.value)

    def _effort(self) -> int:
        """How many guesses to follow: one, if only an exponent of the diffusion enters nonlinearly."""
        graph = anatomy(self._compiled)
        in_drift, in_diffusion = (len(places - self._known.keys()) for places in graph.nonlinear)
        if not in_drift and in_diffusion <= 1 and not graph.oscillates:
            return 1
        return 256 if graph.oscillates else min(12 * in_drift + 4 * in_diffusion, 48)

    def _trials(self) -> Iterator[Optimum]:
        """A few steps uphill from each guess."""
        generator = cache(lambda: np.random.default_rng(0))  # most searches end before they need one
        lower, upper = self._compiled.lower, self._compiled.upper
        kept = self._effort() if len(self._known) < len(lower) else 1
        for attempt in range(_MAX_GUESSES if len(self._fixed) < len(lower) else 1):
            # A start that leads nowhere is given up in the end, for guesses that keep only the fixed values.
            known = self._known if attempt < kept else self._fixed
            theta = self._balance.guess(known, generator()) if attempt else self._central.copy()
            for j in np.flatnonzero((theta < lower) | (theta > upper)):
                reach = min(abs(theta[j]), generator().uniform(0.1, 0.9) * (upper[j] - lower[j]))
                theta[j] = lower[j] + reach if theta[j] < lower[j] else upper[j] - reach
            climb = self._climb(self._part, theta, limit=8)
            if climb.stop is not Stop.UNDEFINED:
                yield climb

    def _climb(self, total: Guide, theta: Floats, limit: int = 60) -> Optimum:
        return maximise(lambda t, _: total(t.tolist()), theta, self.space, exact=False, goal=1e-5, limit=limit)
