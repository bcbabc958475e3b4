"""Integrals of series, whether they converge, and the values of series far out."""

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


def values(series: Series, log_t: Floats) -> tuple[Floats, Floats]:
    """The sign of the terms' sum and the log of its size, which hold where t itself would overflow."""
    if not series.terms:
        return np.zeros_like(log_t), np.full_like(log_t, -np.inf)
    scale = series.scale
    logs: dict[int, Floats] = {scale.chain[0]: log_t}

    def log_of(monomial: Monomial) -> Floats:
        for place, exponent in enumerate(monomial):
            if exponent and place not in logs:
                if place in scale.chain:
                    logs[place] = np.log(log_of(element(scale, scale.chain[scale.chain.index(place) - 1])))
                else:
                    logs[place] = scale.logs[place][0] * np.exp(log_of(scale.logs[place][1]))
        return sum((exponent * logs[place] for place, exponent in enumerate(monomial) if exponent), 0 * log_t)

    top = log_of(series.lead[0])
    total = np.full_like(log_t, ranges.middle(series.lead[1]))
    for monomial, coefficient in series.terms[1:]:
        total += ranges.middle(coefficient) * np.exp(log_of(monomial) - top)
    return np.sign(total), top + np.log(np.abs(total))


def element(scale: Scale, place: int) -> Monomial:
    return tuple(int(i == place) for i in range(len(scale.one)))
