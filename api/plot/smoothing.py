"""Kernel estimates. The data are binned first, so the cost is a few passes over them."""

from dataclasses import dataclass

import numpy as np

from lamperti.runtime.arrays import Floats

_BINS, _POINTS, _REACH = 1024, 21, 4.0  # the last is in bandwidths
_FEWEST = 10  # effective observations behind an estimate


@dataclass(frozen=True)
class Regression:
    x: Floats
    mean: Floats
    error: Floats  # robust to unequal variances

    def marks(self, z: float) -> Floats:
        """Three rows: the estimates, and the same less and plus z standard errors."""
        return np.array([self.mean, self.mean - z * self.error, self.mean + z * self.error])

    def positive_marks(self, z: float) -> Floats:
        """The same on a log scale, for the skewed errors of a positive mean. NaN where a line fell to about 0."""
        mean = np.where(self.mean > self.error / 2, self.mean, np.nan)
        marks: Floats = mean * np.exp(Regression(self.x, 0 * mean, self.error / mean).marks(z))
        return marks


def bandwidth(x: Floats) -> float:
    """Silverman's rule of thumb."""
    quartiles = float(np.ptp(np.quantile(x, [0.25, 0.75])))
    return float(0.9 * min(x.std(), quartiles / 1.34 or np.inf) * len(x) ** -0.2)


def bulk(x: Floats) -> tuple[float, float]:
    """The range of all but the outermost values."""
    low, high = np.quantile(x, [0.005, 0.995]).tolist()
    return low, high


def density(draws: Floats, points: Floats) -> Floats:
    """Gauss's kernel estimate."""
    width = bandwidth(draws)
    counts, edges = np.histogram(draws, _BINS, (points[0] - _REACH * width, points[-1] + _REACH * width))
    kernel = np.exp(-(((points[:, None] - (edges[1:] + edges[:-1]) / 2) / width) ** 2) / 2)
    values: Floats = kernel @ counts / (len(draws) * width * np.sqrt(2 * np.pi))
    return values


def regression(x: Floats, y: Floats, weights: Floats | None = None, smoothing: float = 1.0) -> Regression:
    """The mean of y given x by local lines, which have no bias at the data's ends, wherever data suffice."""
    low, high = bulk(x)
    if low == high:
        return Regression(*np.empty((3, 0)))
    levels = np.unique(np.round((x[:: len(x) // 20_000 + 1] - low) / (high - low), 4).clip(0, 1))
    points = low + (high - low) * (levels if len(levels) < _POINTS else np.linspace(0, 1, _POINTS))
    width = smoothing * max(bandwidth(x), (high - low) / (_POINTS - 1) / 2)
    first, last = max(low - _REACH * width, x.min()), min(high + _REACH * width, x.max())
    near = (first <= x) & (x <= last)
    x, y, w = x[near], y[near], np.ones(near.sum()) if weights is None else weights[near] / weights.mean()
    bins = ((x - first) * ((_BINS - 1) / (last - first))).astype(np.intp)
    mass, places, total, *squares = (
        np.bincount(bins, terms) for terms in (w, w * x, w * y, w * w, w * w * y, (w * y) ** 2)
    )
    with np.errstate(all="ignore"):
        u = (np.nan_to_num(places / mass) - points[:, None]) / width
        kernel = np.exp(-u * u / 2)
        s0, s1, s2 = ((kernel * u**k @ mass)[:, None] for k in range(3))
        level, slope = (kernel * line / (s0 * s2 - s1**2) for line in (s2 - s1 * u, s0 * u - s1))
        lone = ~(s0 * s2 - s1**2 > 1e-6 * s0**2)  # all at one value of x, as prices on a grid of ticks can be
        level, slope = np.where(lone, kernel / s0, level), np.where(lone, 0.0, slope)
        mean = level @ total
        line = mean[:, None] + (slope @ total)[:, None] * u
        variance = (level**2 * (squares[2] - 2 * line * squares[1] + line**2 * squares[0])).sum(axis=1)
        enough = (level**2 @ squares[0] < 1 / _FEWEST) & ((np.abs(u) < 1.5) @ mass > 0)
    return Regression(points[enough], mean[enough], np.sqrt(np.maximum(variance[enough], 0)))
