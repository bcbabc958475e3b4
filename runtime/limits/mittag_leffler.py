"""The Mittag-Leffler variable A of index rho, with E A**k = k!/Gamma(1 + k rho), and scale mixtures of normals."""

import numpy as np

from lamperti.runtime.arrays import Floats


def _kanter(rho: float, angle: Floats, exponential: Floats) -> Floats:
    """Kanter's representation, from an angle that is uniform on (0, pi) and an exponential variable."""
    below = np.sin(rho * angle) ** rho * np.sin((1 - rho) * angle) ** (1 - rho)
    result: Floats = exponential ** (1 - rho) * np.sin(angle) / below
    return result


def draw(rho: float, count: int, rng: np.random.Generator) -> Floats:
    return _kanter(rho, np.pi * (1 - rng.random(count)), rng.exponential(size=count))


def rule(rho: float) -> tuple[Floats, Floats]:
    """Values of A and their weights: the trapezoidal rule in the angle's logit and the exponential's log."""
    logit, log = np.meshgrid(np.arange(-24, 32, 0.5), np.arange(-32, 4, 0.3))
    weights = np.exp(log - np.exp(log)) / np.cosh(logit / 2) ** 2
    return _kanter(rho, np.pi / (1 + np.exp(-logit)), np.exp(log)).ravel(), weights.ravel() / weights.sum()


def mixture_quantiles(levels: Floats, sds: Floats, weights: Floats) -> Floats:
    """Of a centred normal variable whose standard deviation is drawn from `sds` with these probabilities."""
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri

    def quantile(level: float) -> float:
        tail = min(level, 1 - level)
        lowest, highest = -ndtri(tail) * sds.min(), -ndtri(tail) * sds.max()
        if not highest > lowest * (1 + 1e-12):
            return float(np.copysign(lowest, level - 0.5))
        log = brentq(lambda log: weights @ ndtr(-np.exp(log) / sds) - tail, np.log(lowest) - 1, np.log(highest) + 1)
        return float(np.copysign(np.exp(log), level - 0.5))

    return np.array([quantile(level) for level in levels])
