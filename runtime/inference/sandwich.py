"""The covariance of an estimate whose likelihood is not the true one, so that its score is serially correlated."""

from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats


def sandwich(
    inverse_information: Floats, scores: Floats, lags: int | None = None, breaks: Sequence[int] = ()
) -> Floats:
    """`scores` has a row for each parameter and a column for each step. A new series starts at each of the `breaks`.

    Their long-run covariance is estimated with Parzen's weights, which keep it positive. Those are the weights of
    the squares of a moving sum of moving sums, so the cost does not grow with the lags.
    """
    pulls = inverse_information @ (scores - scores.mean(axis=1, keepdims=True))  # of each step on the estimate
    reach = 2 * max(round(_bandwidth(pulls) / 2), 1) - 2 if lags is None else lags
    widths = (reach // 2 + 1, reach - reach // 2 + 1)
    smoothed = np.hstack([_moving_sums(part, widths) for part in np.split(pulls, breaks, axis=1)])
    covariance: Floats = smoothed @ smoothed.T / np.square(_moving_sums(np.ones((1, 1)), widths)).sum()
    return covariance


def _moving_sums(series: Floats, widths: tuple[int, int]) -> Floats:
    for width in widths:
        sums = np.cumsum(np.pad(series, ((0, 0), (width, width - 1))), axis=1)
        series = sums[:, width:] - sums[:, :-width]
    return series


def _bandwidth(series: Floats) -> float:
    """Andrews's choice for series like AR(1), and no less than it takes to see a weak but lasting correlation."""
    count = series.shape[1]
    rho = (series[:, 1:] * series[:, :-1]).sum(axis=1) / np.maximum((series**2).sum(axis=1), 1e-300)
    rho = np.clip(rho, -0.97, 0.97)
    weights = ((1 + rho) / (1 - rho)) ** 2
    alpha = weights @ (4 * rho**2 / (1 - rho) ** 4) / weights.sum()
    return float(min(max(2.6614 * (alpha * count) ** 0.2, 1.5 * count ** (1 / 3)), count / 5))
