"""Tests that normal residuals are independent and standard normal, though the parameters were estimated.

Each gives its statistic, degrees of freedom and p-value.
"""

import math

import numpy as np
from scipy.special import chdtrc, log_ndtr

from lamperti.runtime.arrays import Floats, Integers

Outcome = tuple[float, float, float]


def legendre(uniform: Floats, count: int) -> Floats:
    """A row for each degree from 1, with mean 0 and variance 1."""
    columns = np.polynomial.legendre.legvander(2 * uniform - 1, count) * np.sqrt(2 * np.arange(count + 1) + 1)
    return np.asarray(columns.T[1:], dtype=float)


def standardised(values: Floats) -> Floats:
    result: Floats = (values - values.mean()) / values.std()
    return result


def anderson_darling(z: Floats) -> Outcome:
    """Of the standardised residuals. The p-value is D'Agostino and Stephens's, for an estimated mean and variance."""
    n = len(z)
    z = np.sort(standardised(z)) * math.sqrt(1 - 1 / n)
    statistic = float(-n - np.arange(1, 2 * n, 2) @ (log_ndtr(z) + log_ndtr(-z[::-1])) / n)
    a = statistic * (1 + 0.75 / n + 2.25 / n**2)
    if a >= 0.6:
        return statistic, math.nan, math.exp(1.2937 - 5.709 * a + 0.0186 * min(a, 10) ** 2)
    if a >= 0.34:
        return statistic, math.nan, math.exp(0.9177 - 4.279 * a - 1.38 * a**2)
    exponent = -8.318 + 42.796 * a - 59.938 * a**2 if a >= 0.2 else -13.436 + 101.14 * a - 223.73 * a**2
    return statistic, math.nan, -math.expm1(exponent)


def jarque_bera(z: Floats) -> Outcome:
    square = (z := standardised(z)) ** 2
    statistic = float(len(z) * (np.mean(square * z) ** 2 / 6 + (np.mean(square**2) - 3) ** 2 / 24))
    return statistic, 2.0, float(chdtrc(2, statistic))


def moments(terms: Floats, basis: Floats) -> Outcome:
    """Of rows that are uncorrelated, with mean 0 and variance 1. `basis` has orthonormal rows that span the scores."""
    statistic = np.square(terms.sum(axis=1)).sum() / terms.shape[1]
    return _allowing(float(statistic), np.array([_overlap(row, basis) for row in terms]))


def ljung_box(values: Floats, lags: int, series: Integers, basis: Floats) -> Outcome:
    """`series` numbers the series of each step; no pair spans two."""
    values, statistic, overlaps = standardised(values), 0.0, []
    for lag in range(1, lags + 1):
        paired = series[lag:] == series[:-lag]
        products = values[lag:] * values[:-lag] * paired
        statistic += (1 + 2 / len(values)) * float(products.sum() ** 2 / np.count_nonzero(paired))
        overlaps.append(_overlap(products, basis[:, lag:]))
    return _allowing(statistic, np.array(overlaps))


def _overlap(term: Floats, basis: Floats) -> Floats:
    term = term - term.mean()
    result: Floats = basis @ term / np.linalg.norm(term)
    return result


def _allowing(statistic: float, overlaps: Floats) -> Outcome:
    """Estimation takes from each term what the scores explain of it.

    The sum of squares is then one of chi-squared variables with unequal weights, and Satterthwaite's law stands for it.
    """
    taken = np.minimum(np.linalg.svd(np.nan_to_num(overlaps), compute_uv=False) ** 2, 1.0)
    weights = 1 - np.pad(taken, (0, len(overlaps) - len(taken)))
    df, scale = float(weights.sum()), float(weights @ weights / weights.sum())
    return statistic, df, float(chdtrc(df / scale, statistic / scale)) if df > 0.05 else math.nan
