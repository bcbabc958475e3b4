"""Finds the parameters that the data cannot tell apart.

The likelihood sees the parameters only through the drift and the diffusion. So they are identified exactly
when those two, over the range of the data, respond to each parameter in a way that the others cannot mimic.
"""

from functools import cached_property

import numpy as np

from lamperti.runtime.arrays import Flags, Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value, evaluate
from lamperti.runtime.steps import Steps

_DEPENDENT = 1e-10  # the part of a response, scaled to length 1, that earlier ones do not explain


class Identification:
    def __init__(self, compiled: Compiled, steps: Steps) -> None:
        self._compiled, self._inputs, self._steps = compiled, compiled.inputs, steps

    @cached_property
    def _slopes(self) -> list[list[Value]]:
        mu, sigma = self._compiled.coefficients(self._inputs)
        return [[slope / sigma for slope in gradient(f, self._inputs.parameters)] for f in (mu, sigma)]

    @cached_property
    def _x(self) -> Floats:
        return np.append(self._steps.x0[:: max(1, self._steps.count // 100)], np.linspace(*self._steps.extent, 50))

    def __call__(self, theta: Floats, free: Flags) -> tuple[Flags, Flags]:
        """Parameters that can be held without loss, and all those that are not identified."""
        given = {self._inputs.x0: self._x, **dict(zip(self._inputs.parameters, theta, strict=True))}
        responses = np.zeros((len(theta), 2, len(self._x)))
        for block, slopes in enumerate(self._slopes):
            for j, response in enumerate(evaluate(slopes, given)):
                responses[j, block] = np.where(np.isfinite(response), response, 0.0)
            # The drift has other units than the diffusion: compare the two per relative change of the parameters.
            # And no point counts for more than a typical one, however small sigma is there.
            sizes = np.abs(responses[:, block] * theta[:, None]).max(axis=0, initial=0)
            responses[:, block] /= np.maximum(sizes, np.median(sizes) or sizes.max() or 1.0)
        columns = responses.reshape(len(theta), 2 * len(self._x)).T
        columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)

        redundant, involved = np.zeros_like(free), np.zeros_like(free)
        if not free.any() or np.linalg.svd(columns[:, free], compute_uv=False)[-1] > 100 * _DEPENDENT:
            return redundant, involved
        basis: list[int] = []
        for j in np.flatnonzero(free).tolist():
            weights = np.linalg.lstsq(columns[:, basis], columns[:, j])[0]
            if np.abs(columns[:, j] - columns[:, basis] @ weights).max() > _DEPENDENT:
                basis.append(j)
            else:
                redundant[j] = involved[j] = True
                involved[basis] |= np.abs(weights) > 1e-6
        return redundant, involved
