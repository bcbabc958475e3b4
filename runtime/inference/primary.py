"""The primary asymptotics: Theorem 4.1 of Jeong and Park, by simulation.

With f = mu_alpha/sigma, the drift parameters' error is (int f f' dt)**-1 int f dW over the sample's own span. That
of the diffusion parameters is normal given the path, with covariance (dt/2) (int g g' dt)**-1, g = sigma_beta/sigma.
The integrals are sums in the noise that drives the simulated path, so they are martingales however coarse it is.
Over independent paths they add up.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.inference.blocks import Blocks
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Number, Value
from lamperti.runtime.longrun.formulas import Formulas, Process
from lamperti.runtime.maths import size, sqrt, where
from lamperti.runtime.paths.adaptive import Local, larger, slope, substep
from lamperti.runtime.paths.ends import finite_ends
from lamperti.runtime.paths.kernel import Scheme, Walk
from lamperti.runtime.paths.simulator import Simulator
from lamperti.runtime.paths.streams import path_keys

_FRACTION, _PIECES = 0.3, 4  # a step is cut, into so many pieces at most, if it is over this much of a time scale
_PATHS, _LEAST = 16, 12  # the most paths in one draw, and the fewest steps along each


@dataclass(frozen=True)
class Grid:
    """How finely the span is covered: in steps of this fraction of the time scale of mean reversion, within limits.

    If the most steps do not cover it, the process has forgotten its start many times over. The t-ratio is then
    all but normal, and the law for the span that they do cover is carried over: the bias falls as 1/T.
    So it is from a few independent paths to many.
    """

    fraction: float
    least: int
    most: int


FOR_RATIOS, FOR_ERRORS = Grid(0.15, 64, 400), Grid(0.1, 128, 1200)


@dataclass(frozen=True)
class Stretch:
    """The design of one path."""

    x0: Floats  # one start, or one for each draw
    span: float
    steps: int


@dataclass(frozen=True)
class Sample:
    """What the law depends on, besides the parameters."""

    paths: Sequence[Stretch]  # independent of each other
    points: Floats  # typical states

    @cached_property
    def span(self) -> float:
        return sum(path.span for path in self.paths)

    @cached_property
    def simulated(self) -> Sequence[Stretch]:
        """Of many paths, a few: spread evenly over the order of their starts, with chances in proportion to span."""
        if len(self.paths) <= _PATHS:
            return self.paths
        ordered = sorted(self.paths, key=lambda path: (path.x0[0], path.span))
        marks = (np.arange(_PATHS) + 0.5) * self.span / _PATHS
        return [ordered[k] for k in np.unique(np.searchsorted(np.cumsum([path.span for path in ordered]), marks))]


@dataclass(frozen=True)
class Draws:
    """A row for each draw, and a column for each parameter; zeros for those that were not simulated."""

    errors: Floats
    ratios: Floats
    scores: Floats  # a column for each direction of the drift block; their means are zero


def primary_draws(
    process: Process,
    sample: Sample,
    blocks: Blocks,
    grid: Grid,
    count: int,
    seed: int,
    *,
    nearby: Sequence[float] | None = None,
    diffusion: bool = False,
) -> Draws:
    """The derivatives f are taken at `nearby`, where the blocks were, if some vanish at the process's parameters."""
    rate = float(np.nan_to_num(np.median(np.abs(process.at(sample.points, _reversion(process.formulas))))))
    paths, span = sample.simulated, sum(path.span for path in sample.simulated)
    least = [min(max(grid.least * path.span / span, _LEAST), path.steps) for path in paths]
    wanted = [max(rate * path.span / grid.fraction, floor) for path, floor in zip(paths, least, strict=True)]
    shortened = min(grid.most / sum(wanted), 1.0)
    covered = shortened * span / sample.span

    bases = (blocks.drift, blocks.diffusion[:, : None if diffusion else 0])
    ends = finite_ends(process, min(path.x0.min() for path in paths), max(path.x0.max() for path in paths))
    r, q = (basis.shape[1] for basis in bases)
    drift_terms = r + r * (r + 1) // 2
    sums = np.zeros((drift_terms + q * (q + 1) // 2, count))
    for k, (path, fineness) in enumerate(zip(paths, wanted, strict=True)):
        steps, dt = math.ceil(fineness * shortened * (1 - 1e-12)), path.span / path.steps
        interval = path.span * shortened / steps
        numbers = [*process.theta, *(process.theta if nearby is None else nearby), max(dt, interval / _PIECES)]
        numbers += [*(end.at for end in ends), *bases[0].ravel(), *bases[1].ravel()]
        simulator = Simulator(process.formulas.compiled, _scheme, (tuple(end.side for end in ends), r, q), numbers)
        own = simulator.run(path_keys(seed, k * count, count), path.x0, interval, steps).T
        own[drift_terms:] *= 2 / dt
        with np.errstate(all="ignore"):
            sums += own
    score, information, curvature = np.split(sums, [r, drift_terms])

    errors, variances = np.zeros((2, len(process.theta), count))
    with np.errstate(all="ignore"):
        noises = [*_whitened(information, score), *np.random.default_rng(seed).standard_normal((q, count))]
        rows = _whitened(information, bases[0].T[:, :, None]) + _whitened(curvature, bases[1].T[:, :, None])
        for noise, row in zip(noises, rows, strict=True):
            errors += noise * row
            variances += row**2
        ratios = np.where(variances == 0, 0.0, errors / np.sqrt(variances))
    sound = np.isfinite(ratios).all(axis=0)
    errors, ratios, score = (part.T if sound.all() else part.T[sound] for part in (errors, ratios, score))
    if covered < 1 and sound.any():
        errors = (errors - errors.mean(axis=0)) * covered**0.5 + errors.mean(axis=0) * covered
        ratios = ratios - ratios.mean(axis=0) * (1 - covered**0.5)
    return Draws(errors, ratios, score)


def _whitened(triangle: Floats, rows: Floats) -> list[Floats]:
    """L**-1 times the rows, where L L' is a matrix given by its lower triangle. Draws lie along the last axis."""
    entries, factor, solved = iter(triangle), list[list[Floats]](), list[Floats]()
    for row in rows:
        line = list[Floats]()
        for above in factor:
            line.append((next(entries) - sum(a * b for a, b in zip(line, above, strict=False))) / above[-1])
        pivot = np.sqrt(next(entries) * (1 + 1e-12) - sum(a * a for a in line))
        solved.append((row - sum(a * done for a, done in zip(line, solved, strict=True))) / pivot)
        factor.append([*line, pivot])
    return solved


@lru_cache(maxsize=256)
def _reversion(formulas: Formulas) -> Value:
    """The derivative in y = int dx/sigma of the drift of Y."""
    return formulas.sigma * formulas.slope(formulas.mu / formulas.sigma - 0.5 * formulas.slope(formulas.sigma))


def _scheme(compiled: Compiled, walk: Walk, sides: tuple[int, ...], r: int, q: int) -> Scheme:
    """Bounded work matters more here than the fine structure at an end: Euler's step, reflected, serves there.

    A path that the drift drives through an end stops at it, as its record would.
    """
    count = len(compiled.parameters)
    theta, nearby, resolution = walk.numbers(count), walk.numbers(count), walk.number()
    local, ends = Local.of(compiled, walk, theta), walk.numbers(len(sides))
    distances = [side * (walk.x - at) for side, at in zip(sides, ends, strict=True)]
    nearness = sum((local.sigma / distance) ** 2 for distance in distances)
    rate = abs(local.nu[1]) + 0.7 * larger(local.bends[0] ** 2, nearness)
    h = substep(walk, larger(_FRACTION / rate, walk.interval / _PIECES))
    dw = sqrt(h) * walk.shock
    euler = walk.x + local.mu * h / (1 + size(slope(walk, local.mu)) * h) + local.sigma * dw
    too_long = rate * h - 2 * _FRACTION
    x: Number = walk.rarely(too_long, euler, local.step(h, dw, local.corrections))
    for side, at in zip(sides, ends, strict=True):
        x = where(side * (at - x), where(-side * local.mu, math.nan, 2 * at - x), x)

    def combined(slopes: list[Value], width: int) -> list[Number]:
        rows = [walk.numbers(width) for _ in slopes]
        return [sum(s * row[k] for s, row in zip(slopes, rows, strict=True)) / local.sigma for k in range(width)]

    # A continuous record learns without limit from a path that touches an end; one with gaps does not.
    damping = 1 / sqrt(1 + resolution * nearness)
    mu = walk.graph.constant(compiled.formula("coefficients")(walk.x, *nearby)[0])
    f, g = [damping * f for f in combined(gradient(mu, nearby), r)], combined(gradient(local.sigma, theta), q)
    # Within a step f is taken to be linear in y, which leaves the law an error of order h**2.
    changes, dy = [0.5 * local.sigma * slope(walk, term) for term in f], dw + where(too_long, 0.0, local.nu[0] * h)
    means = [term + change * dy for term, change in zip(f, changes, strict=True)]
    terms: list[Number] = [mean * dw - change * h for mean, change in zip(means, changes, strict=True)]
    terms += [h * (means[i] * means[j] + h * changes[i] * changes[j]) for i in range(r) for j in range(i + 1)]
    terms += [h * g[i] * g[j] for i in range(q) for j in range(i + 1)]
    return Scheme(walk, x, h, terms=[*map(walk.graph.constant, terms)])
