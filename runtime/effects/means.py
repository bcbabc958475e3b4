"""Stationary means of many products of a few functions of the state, and their sums of autocovariances."""

import math
from functools import cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.mesh import points_at
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun import panels
from lamperti.runtime.longrun.axis import Axis, find_axis
from lamperti.runtime.longrun.stationary import StationaryLaw
from lamperti.runtime.longrun.support import Support

_ZERO = -1e4  # stands for the log of zero, and its opposite for that of an overflow
_NEGLIGIBLE, _CUT_OFF = 1e-19, 1e-8

REMEDY = "lower the order, or leave order= out for the value at this very interval"


def logs_and_signs(exponents: Floats, factors: Floats) -> tuple[Floats, Floats]:
    """Of products of powers, a row of exponents for each. Logs keep them in range whatever the units."""
    odd = (exponents % 2) @ (factors < 0)
    return exponents @ _log_size(factors), 1.0 - 2.0 * (odd.astype(np.int8) & 1)


class Products:
    """Each product is exp(`log_scales`) times a function whose size has a mean near 1; `means` are of the latter."""

    def __init__(self, support: Support, factors: tuple[Value, ...], exponents: Floats) -> None:
        law, self._process, self._factors = StationaryLaw(support), support.process, factors
        chosen = exponents[self._extremes(find_axis(support), exponents)].astype(int).tolist()
        extremes = [_product(law.formulas.x, factors, tuple(row)) for row in chosen]
        for end in support.ends:
            if not all(end.integrable(function) for function in extremes):
                raise ModelError(
                    f"the series needs a stationary mean that does not exist at these parameters: it diverges near "
                    f"x = {end.point:g}; {REMEDY}"
                )
        self._grid = grid = law.grid(extremes)
        sizes = np.abs(np.concatenate([grid.terms, grid.weights[None]])).sum(axis=2)
        matter = np.flatnonzero((sizes > _NEGLIGIBLE * sizes.sum(axis=1, keepdims=True)).any(axis=0))
        self._kept = kept = slice(matter[0], matter[-1] + 1)
        self._u = u = (grid.edges[:-1, None] + grid.half_widths[:, None] * (1 + panels.NODES))[kept]
        self._points = points_at(grid.axis, u.ravel())
        values = self._process.at(self._points.x, *factors, law.formulas.sigma)
        logs, self._log_sigma = logs_and_signs(exponents, values[:-1]), _log_size(values[-1])
        log_terms, log_weights = logs[0], grid.log_measure[kept].ravel() - grid.log_mass
        if not self._points.reached.all():
            beyond = self._beyond(grid.axis, values)
            log_terms, self._log_sigma = log_terms + exponents @ beyond[:-1], self._log_sigma + beyond[-1]
        log_terms += log_weights
        self.log_scales = log_terms.max(axis=1)
        log_terms -= self.log_scales[:, None]
        self._terms, self._weights = np.exp(np.maximum(log_terms, -700, out=log_terms)) * logs[1], np.exp(log_weights)
        self.means: Floats = self._terms.sum(axis=1)

    def fluxes(self, coefficients: Floats) -> Floats:
        """For functions that are sums of the products, rows whose inner products are E[f (-A)**-1 g]."""
        terms = coefficients @ self._terms
        terms = (terms - terms.sum(axis=1, keepdims=True) * self._weights).reshape(len(terms), *self._u.shape)
        below, above = self._grid.running(terms)
        fluxes = np.where(self._u < 0, below, -above)
        # Far down a steep panel a running integral is only its error, which the density would then divide.
        noise = 3 * panels.roughness(terms / panels.WEIGHTS) + 1e-15 * np.abs(terms).sum(axis=-1)
        steep = self._weights.reshape(self._u.shape)
        steep = steep < 1e-4 * steep.max(axis=1, keepdims=True)
        result: Floats = np.where(steep & (np.abs(fluxes) < noise[..., None]), 0, fluxes * self._flux_weights)
        squares = result**2
        if np.any(squares[:, [0, -1], [0, -1]].sum(axis=1) > _CUT_OFF * squares.sum(axis=(1, 2))):
            raise ModelError(f"the series needs a sum of autocovariances that does not converge here; {REMEDY}")
        return result.reshape(len(terms), -1)

    @cached_property
    def _flux_weights(self) -> Floats:
        grid, kept = self._grid, self._kept
        pace = grid.log_jacobian[kept] - self._log_sigma.reshape(self._u.shape)
        logs = pace + (grid.log_measure[kept] + grid.log_mass) / 2 - grid.log_density[kept]
        result: Floats = math.sqrt(2) * np.exp(np.minimum(logs, 700))
        return result

    def _extremes(self, axis: Axis, exponents: Floats) -> list[int]:
        """The products that grow fastest towards each end, and one of the highest degree."""
        x = points_at(axis, np.array([-1e3, 1e3, -0.1, 0.13])).x
        logs = _log_size(self._process.at(x, *self._factors))
        growth = exponents @ (logs[:, :2] - logs[:, 2:].max(axis=1, keepdims=True))
        return sorted({*growth.argmax(axis=0).tolist(), int(np.abs(exponents).sum(axis=1).argmax())})

    def _beyond(self, axis: Axis, values: Floats) -> Floats:
        """What the logs gain where x cannot follow u. A mean that reaches so far has a tail that is a power."""
        excess = self._points.excess
        inner = points_at(axis, self._u.ravel() - excess - np.sign(excess)).x
        before = self._process.at(inner, *self._factors, self._process.formulas.sigma)
        result: Floats = (_log_size(values) - _log_size(before)) * np.abs(excess)
        return result


@lru_cache(maxsize=1024)
def _product(x: Value, factors: tuple[Value, ...], exponents: tuple[int, ...]) -> Value:
    return math.prod((factor**n for factor, n in zip(factors, exponents, strict=True)), start=x**0)


def _log_size(values: Floats) -> Floats:
    result: Floats = np.fmin(np.maximum(np.log(np.abs(values)), _ZERO), -_ZERO)
    return result
