"""Integrals of series, whether they converge, and the values of series far out."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.tails import ranges
from lamperti.runtime.tails.ranges import Unknown
from lamperti.runtime.tails.series import Monomial, Scale, Series, Term

_LEVELS = 4  # t, log t, log log t, log log log t


def growth_rate(scale: Scale, monomial: Monomial) -> Series:
    """The derivative of the monomial's logarithm."""
    terms: list[Term] = []
    for place, exponent in enumerate(monomial):
        if exponent and place in scale.chain:
            terms.append((scale.t(-1, scale.chain.index(place) + 1), ranges.around(exponent)))
        elif exponent:
            size, inner = scale.logs[place]
            terms += growth_rate(scale, inner).times(inner, ranges.around(exponent * size)).terms
    return scale.collect(terms, None)


def leading_integral(scale: Scale, monomial: Monomial) -> Term:
    """Of the antiderivative that grows or vanishes. It is m M/M', where M = m t log t log log t ..."""
    rate, size = growth_rate(scale, scale.product(monomial, scale.t(1, _LEVELS))).lead
    return scale.product(monomial, scale.power(rate, -1)), ranges.inverse(size)


def integral(series: Series) -> Series:
    """The antiderivative without a constant term; by parts where a term has no simple one."""
    scale, found = series.scale, []
    for _ in range(len(series.terms) + 2 * scale.depth):
        if not series.terms:
            break
        monomial, factor = leading_integral(scale, series.lead[0])
        coefficient = ranges.times(series.lead[1], factor)
        found.append((monomial, coefficient))
        series = Series(scale, series.terms[1:], series.rest)
        if further := growth_rate(scale, monomial).terms[1:]:
            series -= Series(scale, further, None).times(monomial, coefficient)
    return scale.collect(found, series.order and leading_integral(scale, series.order)[0])


def margin(log_integrand: Series) -> Series:
    """The log of the integrand over 1/(t log t log log t). The integral converges if and only if that `falls`."""
    scale = log_integrand.scale
    return log_integrand + scale.log(scale.t(1, _LEVELS - 1))


def falls(margin: Series) -> bool:
    if not margin.terms or margin.lead[0] < margin.scale.logs[margin.scale.chain[-2]][1]:
        raise Unknown
    return margin.sign < 0


def values(many: Sequence[Series], log_t: Floats) -> tuple[Floats, Floats]:
    """For each series, the sign of its terms' sum and the log of its size, which hold where t would overflow."""
    if not many:
        return np.empty((0, *log_t.shape)), np.empty((0, *log_t.shape))
    scale, count = many[0].scale, max(1, *(len(series.terms) for series in many))
    padded = [series.terms + [(series.order or scale.one, (0.0, 0.0))] * (count - len(series.terms)) for series in many]
    exponents = np.array([[monomial for monomial, _ in terms] for terms in padded], dtype=float)
    coefficients = np.array([[ranges.middle(coefficient) for _, coefficient in terms] for terms in padded])
    exponents[:, 1:] -= exponents[:, :1]
    logs = exponents @ _basis_logs(scale, log_t.ravel())
    totals = coefficients[:, 0, None] + (coefficients[:, None, 1:] @ np.exp(logs[:, 1:]))[:, 0]
    shape = (len(many), *log_t.shape)
    return np.sign(totals).reshape(shape), (logs[:, 0] + np.log(np.abs(totals))).reshape(shape)


def _basis_logs(scale: Scale, log_t: Floats) -> Floats:
    """The log of each element of the basis. Where an iterated log is not yet positive, its powers are taken as 1."""
    logs = np.zeros((len(scale.one), len(log_t)))
    for place in scale.chain:
        logs[place], log_t = log_t, np.log(np.where(log_t > 0, log_t, 1))
    for place in reversed(range(len(scale.logs))):  # an exponential's argument is made of slower elements
        if place not in scale.chain:
            size, inner = scale.logs[place]
            logs[place] = np.minimum(size * np.exp(np.array(inner) @ logs), 1e290)
    return logs
