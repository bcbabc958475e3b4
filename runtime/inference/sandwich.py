"""The covariance of an estimate whose likelihood is not the true one, so that its score is serially correlated."""

import math
from collections.abc import Sequence

import numpy as np

from lamperti.runtime.arrays import Floats


def sandwich(
    inverse_information: Floats, scores: Floats, lags: int | None = None, breaks: Sequence[int] = ()
) -> Floats:
    """`scores` has a row for each parameter and a column for each step. A new series starts at each of the `breaks`.

    Their covariance at lag j has the weight of Parzen's kernel at j/(lags + 1), which keeps the sum positive. It is
    summed over frequencies, so the cost does not grow with the lags.
    """
    pulls = _pulls(inverse_information, scores)
    lags = chosen_lags(inverse_information, scores) if lags is None else lags
    covariance = np.zeros((len(pulls), len(pulls)))
    for part in np.split(pulls, breaks, axis=1):
        z = np.arange(min(lags + 1, part.shape[1])) / (lags + 1)
        weights = np.where(z <= 0.5, 1 - 6 * z**2 * (1 - z), 2 * (1 - z) ** 3)
        unit = 2 ** max(part.shape[1].bit_length() - 3, 1)
        size = math.ceil((part.shape[1] + len(z)) / unit) * unit  # even, with small factors, and no lag wraps around
        window, waves = 2 * np.fft.rfft(weights, size).real - 1, np.fft.rfft(part, size)
        window[1:-1] *= 2  # for the negative frequencies
        covariance += ((waves * window) @ waves.conj().T).real / size
    return covariance


def chosen_lags(inverse_information: Floats, scores: Floats) -> int:
    """Andrews's choice for series like AR(1), and no less than it takes to see a weak but lasting correlation."""
    pulls, count = _pulls(inverse_information, scores), scores.shape[1]
    rho = (pulls[:, 1:] * pulls[:, :-1]).sum(axis=1) / np.maximum((pulls**2).sum(axis=1), 1e-300)
    rho = np.clip(np.nan_to_num(rho), -0.97, 0.97)
    weights = ((1 + rho) / (1 - rho)) ** 2
    alpha = float(weights @ (4 * rho**2 / (1 - rho) ** 4) / weights.sum())
    bandwidth: float = min(max(2.6614 * (alpha * count) ** 0.2, 1.5 * count ** (1 / 3)), count / 5)
    return max(round(bandwidth) - 1, 0)


def _pulls(inverse_information: Floats, scores: Floats) -> Floats:
    """Of each step on the estimate."""
    pulls: Floats = inverse_information @ (scores - scores.mean(axis=1, keepdims=True))
    return pulls
