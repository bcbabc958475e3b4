"""The exact transitions, and the two classical schemes. The numbers of each begin with the parameters."""

import math

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.graph import Number
from lamperti.runtime.maths import exp, expm1, log, power, size, sqrt, where
from lamperti.runtime.paths.adaptive import larger, slope
from lamperti.runtime.paths.kernel import Scheme, Walk


def exact(compiled: Compiled, walk: Walk) -> Scheme:
    """For a model of which a power or the log is an Ornstein-Uhlenbeck or a square-root process."""
    k, root, a, b, c = compiled.formula("affine_form")(*walk.numbers(len(compiled.parameters)))
    x, h = walk.x, walk.interval

    def grown(rate: Number) -> Number:
        """The integral of exp(rate*t) over the interval."""
        return where(size(rate * h), expm1(rate * h) / rate, h) if walk.graph.constant(rate).varies or rate else h

    if root:
        scale = c * grown(b) / 2
        y = scale * _bessel(walk, 2 * a / c, _raised(x, k) * exp(b * h) / scale)
        return Scheme(walk, _raised(where(a, larger(y, 1e-300), y), 1 / k), walk.remaining)
    noise = sqrt(c * grown(2 * b)) * walk.shock
    if k:
        return Scheme(walk, x + (a + b * x) * grown(b) + noise, walk.remaining)
    return Scheme(walk, where(x, x * exp((a + b * log(x)) * grown(b) + noise), 0.0), walk.remaining)


def _raised(base: Number, exponent: float) -> Number:
    return power(base, exponent) if 2 * exponent % 1 else base**exponent


def _bessel(walk: Walk, shape: Number, centre: Number) -> Number:
    """Half a chi-square with 2*shape degrees of freedom and noncentrality 2*centre; absorbed at 0 if shape <= 0.

    It is a gamma variable plus a Poisson number of exponential ones. Given that the first event of that Poisson
    process falls in time, they sum to half a noncentral chi-square with 2 degrees, so no count need be drawn.
    """
    gamma = walk.gamma(where(shape, shape, 1 - shape))
    rest = centre - where(shape, walk.exponential(), gamma)
    events = (sqrt(rest) + 0.5**0.5 * walk.shock) ** 2 + 0.5 * walk.normal() ** 2
    return where(shape, gamma, 0.0) + where(rest, events, 0.0)


def classical(compiled: Compiled, walk: Walk, milstein: bool) -> Scheme:
    """The numbers end with that of the equal sub-steps in an interval. A path fails if it leaves the domain."""
    mu, sigma = compiled.formula("coefficients")(walk.x, *walk.numbers(len(compiled.parameters)))
    h = walk.interval / walk.number()
    dw = sqrt(h) * walk.shock
    x = walk.x + mu * h + sigma * dw
    if milstein:
        x = x + 0.5 * sigma * slope(walk, sigma) * (dw * dw - h)
    failed = where(sigma, 0.0, 1.0)
    for side, end in zip((1, -1), compiled.domain, strict=True):
        if math.isfinite(end):
            failed = where(side * (x - end), failed, 1.0)
    return Scheme(walk, walk.rarely(failed, math.nan, x), where(walk.remaining - 1.5 * h, h, walk.remaining))
