"""The scheme for any model: a Taylor step in y = int dx/sigma, as long as the formulas near the path allow.

With dY = nu dt + dW, the step is the mean of Y's increment given W's, with its variance put right, through h**2;
a series carries it back to x. It has weak order 2. Its length is chosen before the noise is drawn, so the choice
biases nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.derivatives import differentiate
from lamperti.runtime.kernels.graph import STEP, Number, Value, ordered
from lamperti.runtime.maths import require, size, sqrt, where
from lamperti.runtime.paths.ends import jump
from lamperti.runtime.paths.kernel import ROUND, Scheme, Walk

_FRACTION = 0.04  # of the shortest local time scale, for one sub-step
_NOISE = 0.7  # weight of the time scale on which noise alone changes the formulas
_KINK = 30.0  # sub-steps near a kink are at most this much shorter than they would be without it
_FIRST = 2.0**-8  # of an interval, for a path's first sub-step
_AT_ONCE = 1e-20  # of an interval
_GROWTH = 2.0  # from one sub-step to the next at most, so that a flat spot in a formula misleads nothing


def slope(walk: Walk, function: Number) -> Value:
    return differentiate([walk.graph.constant(function)], walk.x)[0]


def larger(a: Number, b: Number) -> Number:
    return where(b - a, b, a)


def smaller(a: Number, b: Number) -> Number:
    return where(a - b, b, a)


@dataclass(frozen=True)
class Local:
    """The model at the path's state. Primes are in y."""

    walk: Walk
    mu: Value
    sigma: Value
    nu: tuple[Value, Value, Value]  # nu, nu', nu''
    bends: tuple[Value, Value, Value]  # sigma**(k - 1) times the k-th derivative of sigma in x

    @classmethod
    def of(cls, compiled: Compiled, walk: Walk, theta: Sequence[Value]) -> "Local":
        mu, sigma = map(walk.graph.constant, compiled.formula("coefficients")(walk.x, *theta))
        s1 = slope(walk, sigma)
        s2, s3 = sigma * slope(walk, s1), sigma * sigma * slope(walk, slope(walk, s1))
        ratio, pull = mu / sigma, slope(walk, mu)
        change = pull - ratio * s1
        curve = sigma * slope(walk, pull) - change * s1 - ratio * s2 - 0.5 * (s1 * s2 + s3)
        return cls(walk, mu, sigma, (ratio - 0.5 * s1, change - 0.5 * s2, curve), (s1, s2, s3))

    @property
    def corrections(self) -> list[Value]:
        """The coefficients of the step's small terms."""
        (_, change, curve), (s1, s2, s3) = self.nu, self.bends
        return [0.5 * change, curve / 6, (s1 * s1 + s2) / 6, (s1 * (s1 * s1 + 4 * s2) + s3) / 24]

    def step(self, h: Number, dw: Number, corrections: Sequence[Value]) -> Number:
        change, curve, third, fourth = corrections
        straight, growth = self.nu[0] * h + dw, h * change
        dy = straight + growth * (straight + growth * dw * (5 / 6)) + h * curve * (dw * dw + 0.5 * h)
        return self.walk.x + self.sigma * dy * (1 + dy * (0.5 * self.bends[0] + dy * (third + dy * fourth)))

    def closeness(self, distances: Sequence[Value]) -> tuple[Number, Number]:
        """1/d**2, where d is the way in x over which some function in the formulas changes its character.

        The derivatives at the state do not show what lies ahead: an end, a pole, a switch. The arguments of the
        functions do. The second number is the same for kinks, which a path may cross.
        """
        walk, smooth, kinks = self.walk, dict[Value, Number](), dict[Value, Number]()
        for value in ordered([self.mu, self.sigma]):
            if not (value.args and value.varies & STEP):
                continue
            g = value.args[0] + 1 if value.op == "log1p" else value.args[0]
            rate = slope(walk, g)
            if value.op == "abs":
                kinks[g] = (rate / g) ** 2
            elif value.op in ("reciprocal", "sqrt", "log", "log1p") and (g.op, value.op) != ("abs", "reciprocal"):
                smooth[g] = (rate / g) ** 2 + abs(slope(walk, rate) / g)
            elif value.op in ("sin", "cos", "asin", "acos"):
                smooth[value] = rate * rate / (1 if value.op in ("sin", "cos") else (1 - g * g) ** 2)
            elif value.op in ("exp", "expm1", "atan") and not any(arg.op == "log" for arg in g.args):
                smooth[value] = rate * rate / (4 + g * g / 9)
        ends = sum((1 / distance) ** 2 for distance in distances)
        return larger(sum(smooth.values()), ends), sum(kinks.values())

    def pace(self, distances: Sequence[Value]) -> Number:
        """The fourth power of the inverse of the shortest local time scale."""
        (nu, change, curve), (s1, _, _) = self.nu, self.bends
        smooth, kinks = self.closeness(distances)
        variance = self.sigma * self.sigma
        rate = abs(change) + _NOISE * larger(variance * smooth, s1 * s1)
        if isinstance(kinks, Value):
            most = _KINK * (rate + nu * nu * 0.1) + 0.2 / self.walk.interval
            near = variance * kinks + sqrt(kinks) * size(self.mu) * 0.1
            rate = rate + where(most - near, near, most)
        square = rate * rate + abs(nu * curve) + self.mu * self.mu * smooth * 0.25
        # The third derivative shows what the first two miss where a polynomial is flat.
        square = square + 0.25 * abs(variance * slope(self.walk, slope(self.walk, slope(self.walk, self.mu))))
        # A drift that covers many standard deviations must be followed to a fraction of one.
        return square * (square + rate * where(nu * nu - 1e10 * rate, 1e10 * rate, nu * nu))


def substep(walk: Walk, longest: Number) -> Number:
    """All the remaining time if it fits, and never a sliver of it."""
    left = walk.remaining
    return where(left - longest, where(left - 2 * longest, longest, 0.5 * left), left)


def adaptive(compiled: Compiled, walk: Walk, ends: tuple[tuple[int, bool], ...]) -> Scheme:
    """`ends` holds the side of each finite end, and whether it reflects.

    The numbers are the parameters; each end's place and nearest distance; and those of the layers.
    """
    local = Local.of(compiled, walk, walk.numbers(len(compiled.parameters)))
    places = [walk.numbers(2) for _ in ends]
    distances = [side * (walk.x - at) for (side, _), (at, _) in zip(ends, places, strict=True)]
    before, *kept = (walk.memory() for _ in range(5))
    allowed = _FRACTION / sqrt(sqrt(local.pace(distances)))
    allowed = smaller(allowed, where(before, smaller(_GROWTH * before, 1e300), _FIRST * walk.interval))
    # A path is absorbed once the drift would take it through the end at once. It then has one step, to NaN.
    alive: Number = 1.0
    rooms = [
        distance - larger(-side * local.mu * walk.interval * _AT_ONCE, 0.0)
        for (side, _), distance in zip(ends, distances, strict=True)
    ]
    for (_, reflects), room in zip(ends, rooms, strict=True):
        alive = alive if reflects else where(room, alive, 0.0)
    allowed = where(alive, allowed, 1e300)
    # That length, and the small terms, hold for a round of intervals that are no longer in all.
    stale, h = walk.new_round + (ROUND * walk.interval - before), substep(walk, allowed)
    fresh = [allowed, h, require(alive, sqrt(h)), *local.corrections]
    usual = [before, walk.interval, sqrt(walk.interval), *kept]
    allowed, h, root, *kept = (walk.rarely(stale, *pair) for pair in zip(fresh, usual, strict=True))
    x = local.step(h, root * walk.shock, kept)
    elapsed: Number = h
    following: Number = allowed

    for (side, reflects), (at, nearest), distance, room in zip(ends, places, distances, rooms, strict=True):
        beyond = side * (x - at)
        if not reflects:
            settled = where(room, where(nearest - size(beyond), at, at + side * size(beyond)), at)
            x = walk.rarely(where(beyond - nearest, 0.0, 1.0), settled, x)
            continue
        x = where(nearest - beyond, at + side * larger(-beyond, nearest), x)
        time, target = jump(walk, distance)
        time = walk.rarely(walk.remaining - allowed, time, 0.0)
        x = walk.rarely(time, where(walk.remaining - time, at + side * target, walk.x), x)
        elapsed, following = where(time, time, elapsed), where(time, time, following)
    return Scheme(walk, x, elapsed, [following, *kept])
