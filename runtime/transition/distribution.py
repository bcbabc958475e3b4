"""The distribution function, quantiles and moments of a transition."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.densities import Automatic, Density, Numerical
from lamperti.runtime.errors import ModelError
from lamperti.runtime.green import magnus
from lamperti.runtime.kernels.evaluation import tabulate
from lamperti.runtime.steps import Steps
from lamperti.runtime.transition.probability import locate, normal_scores

_OUT_OF_REACH = (
    "the distribution cannot be computed here: the model is not defined all the way from x0 to x1, or the drift "
    "covers hundreds of standard deviations in one step; check the parameters and their units, or shorten the step"
)
_STRIDE = 0.5  # of the variable t below: moments look this much further out at a time
_NEGLIGIBLE = 26.0  # nats below the largest term
_REMOTE = 1e60  # a moment to which such values still add is infinite


def cdf(compiled: Compiled, theta: Sequence[float], steps: Steps) -> Floats:
    return np.exp(log_probabilities(compiled, theta, steps)[0])


def log_probabilities(
    compiled: Compiled, theta: Sequence[float], steps: Steps, *, remote: float = 0.0
) -> tuple[Floats, Floats]:
    """Of lying at or below x1, and above it. See `locate` for `remote`."""
    lo, hi = compiled.domain
    below, above = np.where(steps.x1 >= hi, 0.0, -np.inf), np.where(steps.x1 >= hi, -np.inf, 0.0)
    inside = (lo < steps.x1) & (steps.x1 < hi)
    part = Steps(steps.x0, np.clip(steps.x1, -1e100, 1e100), steps.dt).take(inside)
    if lo == 0 or hi == 0:
        part = Steps(part.x0, np.copysign(np.maximum(np.abs(part.x1), 1e-100), part.x1), part.dt)
    below[inside], above[inside] = locate(compiled, theta, part, remote=remote).sides()
    if np.isnan(below).any():
        raise ModelError(_OUT_OF_REACH)
    return below, above


def quantile(compiled: Compiled, theta: Sequence[float], level: Floats, x0: Floats, dt: Floats) -> Floats:
    """A level that falls in the mass absorbed at an end of the domain gives that end."""
    from scipy.optimize import elementwise
    from scipy.special import ndtri

    z0 = compiled.coordinate(x0)
    a = tabulate(compiled.program(magnus.points), theta, z0)[0]
    unit = 1 / (np.sqrt(np.maximum(a, 1e-300) / (2 * dt)) + np.isfinite(compiled.domain).any())
    lowest, highest = compiled.limits
    (low, floor), (high, ceiling) = (_absorbed(compiled, theta, x0, dt, p, k) for k, p in enumerate([level, 1 - level]))

    def excess(t: Floats, i: Floats) -> Floats:
        """Of the cdf over the level, t units from the start, in normal scores: they are nearly linear in t."""
        rows = i.astype(int)
        z = np.clip(z0[rows] + t * unit[rows], lowest, highest)
        defined, scores = tabulate(compiled.program(magnus.points), theta, z)[0] > 0, np.copysign(np.inf, t)
        defined &= (floor[rows] < z) & (z < ceiling[rows])
        steps = Steps(x0[rows], compiled.state(z), dt[rows]).take(defined)
        scores[defined] = normal_scores(*log_probabilities(compiled, theta, steps))
        result: Floats = np.clip(scores, -40, 40) - ndtri(level[rows])
        return result

    result = np.where(level <= low, *compiled.domain)
    if len(rows := np.flatnonzero((level > low) & (level < 1 - high))):
        which, close = (rows.astype(float),), {"xatol": 1e-14, "fatol": 1e-9}
        around = elementwise.bracket_root(excess, np.full(len(rows), -0.5), 0.5, args=which)
        root = elementwise.find_root(excess, around.bracket, args=which, tolerances=close)
        z = z0[rows] + root.x * unit[rows]
        ends = [z < lowest + 1e-6 * unit[rows], z > highest - 1e-6 * unit[rows]]
        result[rows] = np.select(ends, compiled.domain, compiled.state(z))
    return result


@np.errstate(all="ignore")
def _absorbed(
    compiled: Compiled, theta: Sequence[float], x0: Floats, dt: Floats, wanted: Floats, side: int
) -> tuple[Floats, Floats]:
    """A lower bound on the mass that the drift has driven through the lower (0) or upper (1) end, and a z beyond
    which the tail is less than `wanted`.

    A root finder would follow that mass ever nearer to the end, where one value costs as much as a thousand.
    """
    end, least, limit = np.float64(compiled.domain[side]), np.zeros(len(x0)), np.full(len(x0), compiled.limits[side])
    if np.isinf(end) or not (2 * side - 1) * compiled.formula("coefficients")(end, *map(np.float64, theta))[0] > 0:
        return least, limit
    rows, before = np.arange(len(x0)), np.full(len(x0), np.nan)
    for share in 10.0 ** -np.arange(1, 10):
        steps = Steps(x0, end + share * (x0 - end), dt).take(rows)
        tail = np.exp(locate(compiled, theta, steps, remote=None).sides()[side])
        limit[rows] = np.where(tail < 0.99 * wanted[rows], compiled.coordinate(steps.x1), limit[rows])
        # Once the tail has levelled off, the density is bounded, and what remains is a ninth of the last fall.
        fall = np.abs(before[rows] - tail)
        least[rows], before[rows] = np.where(np.isnan(fall), least[rows], tail - fall - 1e-6), tail
        if not len(rows := rows[~(tail < 0.99 * wanted[rows])]):
            break
    return np.where(limit == compiled.limits[side], np.maximum(least, 0.0), 0.0), limit


def moment(
    compiled: Compiled, density: Density, theta: Sequence[float], k: int, x0: Floats, dt: Floats, *, central: bool
) -> Floats:
    """E[X**k], or that of X less its mean. Infinite, or NaN, if the tails are too heavy for it.

    The trapezoidal rule in t, where z = median + spread*sinh(t), on a range and a spacing that grow until it settles.
    """
    if isinstance(density, Automatic) and isinstance(density.exact, Numerical):
        density = replace(density, exact=replace(density.exact, far_tails=False))
    levels = np.repeat([0.25, 0.5, 0.75], len(x0))
    quartiles = quantile(compiled, theta, levels, np.tile(x0, 3), np.tile(dt, 3))
    lower, median, upper = np.clip(compiled.coordinate(quartiles), *compiled.limits).reshape(3, -1)
    pinned = (lower <= compiled.limits[0]) | (upper >= compiled.limits[1])  # by mass absorbed at an end
    median, spread = np.where(pinned, compiled.coordinate(x0), median), np.where(pinned, 1.0, upper - lower)
    spread = np.minimum(spread, 2.0) if np.isfinite(compiled.domain).any() else spread
    origin = compiled.state(median)

    def sample(t: Floats, rows: np.ndarray) -> tuple[Floats, Floats]:
        """x and the density in t, a row for each of the steps."""
        z = median[rows, None] + spread[rows, None] * np.sinh(t)
        inside, x = (compiled.limits[0] < z) & (z < compiled.limits[1]), compiled.state(np.clip(z, *compiled.limits))
        row, mass = rows[np.nonzero(inside)[0]], np.zeros(z.shape)
        jacobian = tabulate(compiled.program(magnus.points), theta, z[inside])[2]
        with np.errstate(divide="ignore"):
            mass[inside] = np.exp(density.evaluate(theta, Steps(x0[row], x[inside], dt[row])).values + np.log(jacobian))
        return x, mass * spread[rows, None] * np.cosh(t)

    with np.errstate(all="ignore"):
        previous = np.full(len(x0), np.nan)
        for points in (8, 16, 32, 64, 128):
            x, mass, heavy = _spread_out(sample, len(x0), points, origin, k)
            x, mass = _with_atoms(compiled, theta, x, mass, x0, dt)
            total = mass.sum(axis=1)
            mass /= total[:, None]
            centre = (mass * x).sum(axis=1, keepdims=True) if central else 0.0
            terms = np.where(mass > 0, mass * (x - centre) ** k, 0)
            result = terms.sum(axis=1)
            if np.all((np.abs(result - previous) < 1e-6 * np.abs(terms).sum(axis=1)) | heavy.any(axis=0)):
                break
            previous = result
        if not np.all((np.abs(total - 1) < 1e-4) | heavy.any(axis=0)):
            raise ModelError(_OUT_OF_REACH)
        final: Floats = result + np.where(heavy[0], (-1) ** k * np.inf, 0) + np.where(heavy[1], np.inf, 0)
    return final


def _spread_out(
    sample: Callable[[Floats, np.ndarray], tuple[Floats, Floats]], count: int, points: int, origin: Floats, k: int
) -> tuple[Floats, Floats, np.ndarray]:
    """Nodes and weights, stride by stride until they add nothing; and on which sides the moment diverges."""
    nodes, weights, heavy = [], [], np.zeros((2, count), dtype=bool)
    for side, sign in enumerate((-1, 1)):
        rows, largest = np.arange(count), np.full((2, count), -np.inf)
        for stride in range(120):
            x, mass = np.tile(origin[:, None], points), np.zeros((count, points))
            x[rows], mass[rows] = sample(sign * _STRIDE * (stride + (np.arange(points) + 0.5) / points), rows)
            nodes.append(x)
            weights.append(mass * _STRIDE / points)
            logs = np.log(mass) + np.array([0, k])[:, None, None] * np.log(np.abs(x - origin[:, None]) + 1e-300)
            largest = np.maximum(largest, logs.max(axis=2))
            heavy[side] |= ((np.abs(x) > _REMOTE) & (logs[1] > largest[1][:, None] - 10)).any(axis=1)
            if not len(rows := np.flatnonzero((logs[..., -1] > largest - _NEGLIGIBLE).any(axis=0) & ~heavy[side])):
                break
    return np.hstack(nodes), np.hstack(weights), heavy


def _with_atoms(
    compiled: Compiled, theta: Sequence[float], x: Floats, mass: Floats, x0: Floats, dt: Floats
) -> tuple[Floats, Floats]:
    """Add the mass that is absorbed at the ends of the domain, or lies too near them to be told apart."""
    atoms = np.zeros((len(x0), 2))
    if len(rows := np.flatnonzero(mass.sum(axis=1) < 1 - 1e-5)):
        held = mass[rows] > 0
        first, last = np.where(held, x[rows], np.inf).argmin(axis=1), np.where(held, x[rows], -np.inf).argmax(axis=1)
        below, above = (cdf(compiled, theta, Steps(x0[rows], x[rows, end], dt[rows])) for end in (first, last))
        atoms[rows] = np.column_stack([below - mass[rows, first] / 2, 1 - above - mass[rows, last] / 2])
        atoms[atoms < 1e-6] = 0
    ends = np.where(atoms > 0, compiled.domain, x[:, :2])
    mass = np.hstack([mass, atoms])
    return np.hstack([x, ends]), mass
