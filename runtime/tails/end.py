"""One end of the state's interval: the expansions there, and what they say about scale and speed."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from lamperti.runtime.kernels.graph import Value, needs
from lamperti.runtime.tails import calculus, ranges
from lamperti.runtime.tails.functions import OPERATIONS, log
from lamperti.runtime.tails.periodic import mean_and_swing
from lamperti.runtime.tails.powers import Powers
from lamperti.runtime.tails.ranges import Unknown
from lamperti.runtime.tails.series import POWERS_AND_LOGS, Monomial, Scale, Series, Undefined, Widen

_DEPTHS = (1, 2, 4, 8, 16)  # terms kept; the first nearly always does
_MAX_BASIS = 12

Answer = TypeVar("Answer")


class Expansion:
    """Formulas as series in t, where x is side*t at an infinite end and point - side/t at a finite one."""

    def __init__(self, end: "End", scale: Scale) -> None:
        self.scale, self._end = scale, end
        self._power = 1 if math.isinf(end.point) else -1
        x = scale.term(ranges.around(end.side * self._power), scale.t(self._power))
        if self._power < 0 and end.point:
            # A root of a polynomial stands in the domain with 13 digits.
            rounded = float(f"{end.point:.9g}") != end.point == float(f"{end.point:.13g}")
            x += scale.term(ranges.around(end.point, 5e-13 if rounded else ranges.ROUNDING))
        self._known = {end.x: x} | {leaf: scale.constant(number) for leaf, number in end.parameters.items()}
        self._integrable: dict[tuple[Monomial, float], bool] = {}

    def of(self, value: Value) -> Series:
        known = self._known
        for needed in needs(value):
            if needed not in known:
                arguments = [known[argument] for argument in needed.args]
                known[needed] = OPERATIONS[needed.op](*arguments) if arguments else self.scale.constant(needed.number)
        return known[value]

    @cached_property
    def jacobian(self) -> Monomial:
        """|dx/dt|."""
        return self.scale.t(self._power - 1)

    @cached_property
    def potential(self) -> Series:
        """The integral of 2 mu/sigma**2 in x, up to a constant."""
        end, scale = self._end, self.scale
        pull = self.of(end.pull)
        if self._power > 0 and pull.order == scale.one and pull.terms and pull.lead[1][0] <= 0 <= pull.lead[1][1]:
            with suppress(Unknown):
                mean, swing = mean_and_swing(end.pull, end.x, end.parameters)
                return scale.constant(mean) * self.of(end.x) + scale.term(swing)
        return calculus.integral(pull.times(self.jacobian, ranges.around(end.side)))

    @cached_property
    def log_sigma(self) -> Series:
        return log(self.of(self._end.sigma))

    @cached_property
    def log_scale(self) -> Series:
        """Of the scale density in t."""
        return self.scale.log(self.jacobian) - self.potential

    @cached_property
    def log_speed(self) -> Series:
        """Of the speed density in t."""
        return self.potential + self.scale.log(self.jacobian) + self.log_sigma * self.scale.constant(-2.0)

    @cached_property
    def _speed_margin(self) -> Series:
        return calculus.margin(self.log_speed)

    def monomial_integrable(self, monomial: Monomial, power: float) -> bool:
        """Whether monomial**power has a finite integral in the speed measure."""
        if (monomial, power) not in self._integrable:
            self._integrable[monomial, power] = calculus.falls(self._speed_margin + self.scale.log(monomial, power))
        return self._integrable[monomial, power]

    def integrable(self, value: Value, power: float) -> bool:
        series = self.of(value)
        # A bound proves convergence. Divergence takes a leading term that keeps its sign.
        return series.order is None or self.monomial_integrable(series.order, power) or not series.sign

    def crossed_in_finite_time(self, log_density: Series) -> bool:
        """Feller's double integral of scale and speed, given the log of the density that is integrable."""
        scale = self.scale
        lead = calculus.margin(log_density).lead[0]
        rate = scale.product(lead, calculus.growth_rate(scale, lead).lead[0])
        product = scale.log(self.jacobian, 2) + self.log_sigma * scale.constant(-2.0)
        return calculus.falls(calculus.margin(product - scale.log(rate)))


class End:
    """The lower (side -1) or upper (side 1) end. Each verdict is None where the expansions cannot give it.

    `pull` is 2 mu/sigma**2, and `parameters` maps the graph's other leaves to their values.
    """

    def __init__(
        self, x: Value, sigma: Value, pull: Value, parameters: Mapping[Value, float], point: float, side: int
    ) -> None:
        self.x, self.sigma, self.pull, self.parameters, self.point, self.side = x, sigma, pull, parameters, point, side
        self._basis = POWERS_AND_LOGS
        self._expansions: dict[int, Expansion] = {}
        self.powers = Powers(x, sigma, pull, parameters, point, side)

    def settle(self, question: Callable[[Expansion], Answer], least_depth: int = 1) -> Answer | None:
        """Ask of longer and longer expansions, until one has the answer."""
        depths = [depth for depth in _DEPTHS if depth >= least_depth]
        while depths:
            if depths[0] not in self._expansions:
                self._expansions[depths[0]] = Expansion(self, Scale(self._basis, depths[0]))
            try:
                return question(self._expansions[depths[0]])
            except Widen as wider:
                if len(wider.basis[0]) > _MAX_BASIS:
                    break
                self._basis, self._expansions = wider.basis, {}
            except Undefined:
                break
            except (Unknown, OverflowError):
                del depths[0]
        return None

    @cached_property
    def scale_finite(self) -> bool | None:
        quick = self.powers.scale_finite
        return self.settle(lambda at: calculus.falls(calculus.margin(at.log_scale))) if quick is None else quick

    @cached_property
    def speed_finite(self) -> bool | None:
        quick = self.powers.speed_finite
        return self.settle(lambda at: at.monomial_integrable(at.scale.one, 1)) if quick is None else quick

    def integrable(self, value: Value, power: float = 1) -> bool | None:
        """Whether |value|**power has a finite integral in the speed measure, near this end."""
        quick = self.powers.integrable(value, power)
        return self.settle(lambda at: at.integrable(value, power)) if quick is None else quick

    @cached_property
    def kind(self) -> str:
        """Feller's class: "regular", "exit", "entrance" or "natural"; or "undecided"."""
        if self.scale_finite is None or self.speed_finite is None:
            return "undecided"
        if self.scale_finite == self.speed_finite:
            return "regular" if self.scale_finite else "natural"
        quick = self.settle(lambda at: at.crossed_in_finite_time(at.log_scale if self.scale_finite else at.log_speed))
        return "undecided" if quick is None else "natural" if not quick else "exit" if self.scale_finite else "entrance"

    @property
    def reachable(self) -> bool | None:
        """In finite time."""
        if self.scale_finite is False:
            return False
        return None if self.kind == "undecided" else self.kind in ("regular", "exit")


def agree(left: End, right: End, value: Value, degree: int) -> bool:
    """Whether a function has the same Taylor polynomial of that degree on both sides of a point."""

    def taylor(at: Expansion) -> list[ranges.Range]:
        series, powers = at.of(value), [at.scale.t(-k) for k in range(degree + 1)]
        if series.rest and series.rest >= powers[-1]:
            raise Unknown
        if any(monomial >= powers[-1] and monomial not in powers for monomial, _ in series.terms):
            raise Undefined
        return [dict(series.terms).get(power, (0.0, 0.0)) for power in powers]

    below, above = left.settle(taylor), right.settle(taylor)
    if below is None or above is None:
        return False
    pairs = zip(map(ranges.middle, below), map(ranges.middle, above), strict=True)
    return all(math.isclose((-1) ** k * a, b, rel_tol=1e-9) for k, (a, b) in enumerate(pairs))
