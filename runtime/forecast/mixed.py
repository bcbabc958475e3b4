"""A forecast that allows for the errors of the estimates.

What is drawn is the two functions, not the parameters: the drift and the log of the diffusion, each linear in a
normal error. That does not depend on how the model is written. In kappa*(mu - x) it makes kappa and kappa*mu normal,
as the likelihood has them, where a normal mu would be far too sure of itself near a unit root.

Each path has its own draw, which the compiled schemes do not allow for, so a plain one walks them. The same noise
also drives paths at the estimates, and what those miss of the exact forecast is put back.
"""

import math

import numpy as np
from scipy.interpolate import PchipInterpolator

from lamperti.runtime.arrays import Floats
from lamperti.runtime.forecast.exact import spread_over, support
from lamperti.runtime.inference.blocks import representative, responses
from lamperti.runtime.longrun.formulas import Process

_PATHS, _KNOTS, _STEPS = 8192, 32, 200
_FRACTION = 0.1  # of the model's time scale, in one step
_HUGE = 1e100
_TAIL = 0.01  # of the paths on each side, which are pulled in: under heavy tails a few would decide the moments
_MOST_BIAS = 5.4  # of the rate of mean reversion, times the span: that at a unit root


@np.errstate(all="ignore")
def mixed_forecast(
    process: Process,
    bias: Floats,
    covariance: Floats,
    values: Floats,
    x0: float,
    times: Floats,
    levels: Floats,
    exact: Floats,
    seed: int,
) -> Floats:
    """`exact` is the forecast at the estimates, which come from these values."""
    rng, points, knots = np.random.default_rng(seed), representative(values), spread_over(times**0.5, _KNOTS)
    lo, hi = support(process, x0)
    errors = _draws(process, bias, covariance, (values.min(), values.max()), rng)
    paths = _walk(process, errors, x0, times[knots], np.append(points, x0), (lo, hi), rng)
    plain, mixed = (_described(x, levels) for x in paths)

    # Near an end, a value moves by a share of its distance from there.
    at = exact[knots]
    share = np.fmin(np.minimum(mixed - lo, hi - mixed) / np.minimum(plain - lo, hi - plain), 1.0)
    change = np.nan_to_num(mixed + share * (at - plain) - at, posinf=0.0, neginf=0.0)
    change[:, 1] = np.nan_to_num(np.log(mixed[:, 1] / plain[:, 1]), posinf=0.0, neginf=0.0)
    if len(knots) < len(times):
        change = PchipInterpolator(times[knots], change)(times)
    table: Floats = np.clip(exact + change, lo, hi)
    table[:, 1], table[:, 2:] = exact[:, 1] * np.exp(change[:, 1]), np.sort(table[:, 2:], axis=1)
    exploded = np.logical_or.accumulate((np.abs(paths[1]) >= _HUGE).mean(axis=1) >= _TAIL)
    table[exploded[np.searchsorted(knots, np.arange(len(times)))], :2] = np.nan, np.inf
    return table


def _described(x: Floats, levels: Floats) -> Floats:
    """For each row, the winsorised mean and standard deviation, and the quantiles."""
    low, high, *quantiles = np.quantile(x, [_TAIL, 1 - _TAIL, *levels], axis=1)
    tamed = np.clip(x, low[:, None], high[:, None])
    return np.column_stack([tamed.mean(axis=1), tamed.std(axis=1), *quantiles])


def reversion_bias(process: Process, bias: Floats, covariance: Floats, values: Floats, span: float) -> Floats:
    """The part of a bias that is too much mean reversion, as the least unlikely change of the parameters.

    Biases that were found for each parameter alone do not fit together where the estimates are strongly correlated.
    """
    points = representative(values)
    weight, *slopes = process.at(points, 1 / process.formulas.sigma, *responses(process.formulas)[0])
    centred = weight * (points - np.average(points, weights=weight**2))
    steepness = np.array([slope @ centred for slope in slopes]) / (centred @ centred)  # of the drift's best line
    direction = covariance @ steepness
    variance = float(steepness @ direction)
    if not variance > 0:
        return 0 * bias
    coherent: Floats = direction / variance * np.clip(steepness @ bias, -_MOST_BIAS / span, 0.0)
    return coherent


def _draws(
    process: Process, bias: Floats, covariance: Floats, extent: tuple[float, float], rng: np.random.Generator
) -> Floats:
    """A column for each path. They keep to the bounds, and revert from far out if the estimates do."""
    formulas, compiled = process.formulas, process.formulas.compiled
    sizes = np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0) ** 0.5
    spectrum, axes = np.linalg.eigh(covariance / np.outer(sizes, sizes))
    factor = (sizes * (covariance.diagonal() > 0))[:, None] * axes * np.sqrt(np.maximum(spectrum, 0))
    errors = factor @ rng.standard_normal((len(sizes), 8 * _PATHS)) - bias[:, None]

    theta = errors + np.array(process.theta)[:, None]
    allowed = ((compiled.lower[:, None] <= theta) & (theta <= compiled.upper[:, None])).all(axis=0)
    low, high = np.sort(compiled.coordinate(np.array(extent)))
    reach = 1e6 * (high - low) if np.isinf(compiled.domain).all() else 20.0
    far = compiled.state(np.clip([low - reach, high + reach], *compiled.limits))
    pull, *slopes = process.at(far, formulas.mu / formulas.sigma, *responses(formulas)[0]) * [1, -1]
    if np.all(pull > 0) and (reverting := allowed & (pull + errors.T @ slopes > 0).all(axis=1)).sum() > 100:
        allowed = reverting
    kept: Floats = errors[:, np.resize(np.flatnonzero(allowed), _PATHS)] if allowed.any() else 0 * errors[:, :_PATHS]
    return kept


def _walk(
    process: Process,
    errors: Floats,
    x0: float,
    times: Floats,
    points: Floats,
    ends: tuple[float, float],
    rng: np.random.Generator,
) -> Floats:
    """The values at the estimates and at the draws, by time and path.

    A step has the mean and variance of the local linearisation. It is lognormal in the distance to the nearer end
    where the diffusion grows at least as that distance's square root, and else normal and reflected.
    """
    formulas, (lo, hi) = process.formulas, ends
    drift, spread = responses(formulas)
    terms = [formulas.mu, formulas.slope(formulas.mu), formulas.sigma, formulas.slope(formulas.sigma) / formulas.sigma]
    terms += [*(pulls := [term * formulas.sigma for term in drift]), *map(formulas.slope, pulls), *spread]
    slopes = process.at(points, terms[1], formulas.slope(formulas.sigma))
    rate = np.nan_to_num(np.median(np.abs(slopes[0]) + slopes[1] ** 2))
    longest = np.clip(_FRACTION / rate, times[-1] / _STEPS, times[-1] / 20)

    x, result = np.full((2, _PATHS), x0), np.empty((2, len(times), _PATHS))
    for k, interval in enumerate(np.diff(times, prepend=0)):
        h = interval / (count := math.ceil(interval / longest))
        for _ in range(count):
            changed = process.at(x[1], *terms)
            local = np.stack([process.at(x[0], *terms[:4]), changed[:4]], axis=1)
            shifts = np.einsum("kjn,jn->kn", changed[4:].reshape(3, -1, _PATHS), errors)
            local[:2, 1] += shifts[:2]
            local[2, 1] *= np.exp(shifts[2])
            growth = np.where(local[1] == 0, 1e-300, np.minimum(local[1] * h, 1.0))
            grown = np.expm1(growth)
            mean = x + local[0] * h * grown / growth
            deviation = local[2] * np.sqrt(h * grown * (grown + 2) / (2 * growth))
            shock = rng.standard_normal(_PATHS)
            moved = mean + deviation * shock
            if math.isfinite(lo) or math.isfinite(hi):
                side = np.where(x - lo < hi - x, 1.0, -1.0)
                end = np.where(side > 0, lo, hi)
                room = np.maximum(side * (mean - end), 1e-9 * np.abs(x - end))
                variance = np.log1p((deviation / room) ** 2)
                lognormal = room * np.exp(side * np.sqrt(variance) * shock - variance / 2)
                moved = end + side * np.where(local[3] * (x - end) > 0.47, lognormal, np.abs(moved - end))
            x = np.clip(np.where((lo < moved) & (moved < hi), moved, x), -_HUGE, _HUGE)
        result[:, k] = x
    return result
