"""The covariance of an estimate whose likelihood is not the true one, so that its score is serially correlated."""

import numpy as np

from lamperti.runtime.arrays import Floats


def sandwich(inverse_information: Floats, scores: Floats) -> Floats:
    """`scores` has a row for each parameter and a column for each step.

    Their long-run covariance is estimated with Parzen's weights, which keep it positive. Those are the weights of
    the squares of a moving sum of moving sums, so the cost does not grow with the bandwidth.
    """
    smoothed = inverse_information @ (scores - scores.mean(axis=1, keepdims=True))  # each step's pull on the estimate
    width = max(round(_bandwidth(smoothed) / 2), 1)
    for _ in range(2):
        sums = np.cumsum(np.pad(smoothed, ((0, 0), (width, width - 1))), axis=1)
        smoothed = sums[:, width:] - sums[:, :-width]
    covariance: Floats = smoothed @ smoothed.T * 3 / (2 * width**3 + width)
    return covariance


def _bandwidth(series: Floats) -> float:
    """Andrews's choice for series like AR(1), and no less than it takes to see a weak but lasting correlation."""
    count = series.shape[1]
    rho = (series[:, 1:] * series[:, :-1]).sum(axis=1) / np.maximum((series**2).sum(axis=1), 1e-300)
    rho = np.clip(rho, -0.97, 0.97)
    weights = ((1 + rho) / (1 - rho)) ** 2
    alpha = weights @ (4 * rho**2 / (1 - rho) ** 4) / weights.sum()
    return float(min(max(2.6614 * (alpha * count) ** 0.2, 1.5 * count ** (1 / 3)), count / 5))
