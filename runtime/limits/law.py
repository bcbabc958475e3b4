"""The joint limit of the scaled errors, and of the t-ratios: draws and quantiles."""

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.errors import DataError, ModelError
from lamperti.runtime.limits import mittag_leffler
from lamperti.runtime.limits.blocks import BlockLimit
from lamperti.runtime.limits.brownian import Brownian, Shape
from lamperti.runtime.limits.natural import Clock

MAX_DRAWS = 20_000_000
_BATCH = 8192


class LimitLaw:
    """Results have a column for each estimated parameter, in the model's order.

    `statistic` is "error", the estimate less the truth, times its rate; or "t", the same over its standard error.
    """

    def __init__(self, limits: Sequence[BlockLimit], clock: Clock | str) -> None:
        for limit in limits:
            if limit.problem:
                raise ModelError(f"there is no limit law: {limit.problem}")
        self._limits, self._clock = limits, clock if isinstance(clock, Clock) else None
        members = sorted(j for limit in limits for j in limit.block.members)
        self._columns = [[members.index(j) for j in limit.block.members] for limit in limits]
        self._count = len(members)
        self._kept: tuple[int, Any, tuple[Floats, Floats]] | None = None  # the draws behind the last quantiles

    def sample(self, size: int, seed: Any = None, statistic: str = "error") -> Floats:
        errors, sds = self._draws(size, seed)
        return errors / sds if _is_ratio(statistic) else errors

    def quantile(self, q: Any, statistic: str = "error", size: int = 100_000, seed: Any = 0) -> Floats:
        """A row for each level. Exact under Theorems 4.3 and 4.4; else from `size` draws."""
        levels, ratio = _levels(q), _is_ratio(statistic)
        result = np.empty((len(levels), self._count))
        drawn = self._kept[2] if self._kept and type(seed) is int and self._kept[:2] == (size, seed) else None
        for limit, columns in zip(self._limits, self._columns, strict=True):
            for column, spread, loads in zip(columns, limit.spread, limit.loads, strict=True):
                sds, weights = np.array([1.0 if ratio else math.hypot(*spread)]), np.ones(1)
                if loads.any() and (limit.block.name == "drift" or not ratio):
                    errors, all_sds = drawn = drawn or self._draws(size, seed)
                    self._kept = size, seed, drawn
                    if limit.block.name == "drift":
                        result[:, column] = np.quantile(
                            errors[:, column] / (all_sds[:, column] if ratio else 1), levels
                        )
                        continue
                    sds, weights = all_sds[:, column], np.full(size, 1 / size)
                elif limit.mixed and not ratio and self._clock:
                    mixing, weights = mittag_leffler.rule(self._clock.rho)
                    sds = sds / np.sqrt(mixing)
                result[:, column] = mittag_leffler.mixture_quantiles(levels, sds, weights)
        return result

    def _draws(self, size: int, seed: Any) -> tuple[Floats, Floats]:
        """The errors, and the standard errors that go with them."""
        if not isinstance(size, Integral) or not 1 <= size <= MAX_DRAWS:
            raise ModelError(f"size must be a whole number from 1 to {MAX_DRAWS:,}, not {size!r}")
        try:
            rng = np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise ModelError(f"seed must be a whole number from 0, not {seed!r}") from None
        result, done = np.empty((2, size, self._count)), 0
        while done < size:
            batch = self._batch(min(int(1.4 * (size - done)) + 16, _BATCH), rng)[:, : size - done]
            result[:, done : done + batch.shape[1]] = batch
            done += batch.shape[1]
        return result[0], result[1]

    def _batch(self, count: int, rng: np.random.Generator) -> Floats:
        if self._shapes:
            paths = self._brownian[0].draw(count, rng)
            mixing, count = paths.local_time, len(paths.local_time)
        elif self._clock and self._clock.leading:
            mixing = mittag_leffler.draw(self._clock.rho, count, rng)
        result = np.empty((2, count, self._count))
        for k, (limit, columns) in enumerate(zip(self._limits, self._columns, strict=True)):
            factor = mixing[:, None] ** -0.5 if limit.mixed else np.ones((count, 1))
            errors = factor * (rng.standard_normal((count, limit.spread.shape[1])) @ limit.spread.T)
            sds = factor * np.linalg.norm(limit.spread, axis=1)
            if limit.growing:
                coefficients = self._brownian[1][k]
                information = limit.block.weight * coefficients @ paths.information @ coefficients.T
                sizes = np.sqrt(np.einsum("nii->ni", information))[..., None] + 1e-150
                # A side that a path hardly visits leaves its information singular in floating point.
                root = np.linalg.cholesky(
                    information / sizes / sizes.swapaxes(1, 2) + 1e-13 * np.eye(len(coefficients))
                )
                whiten = np.linalg.inv(root) / sizes.swapaxes(1, 2)
                # The diffusion's score is driven by a Brownian motion of its own.
                drift = limit.block.name == "drift"
                shocks = whiten @ (coefficients @ paths.score) if drift else rng.standard_normal(sizes.shape)
                spread = whiten @ limit.loads.T
                errors += (spread * shocks).sum(axis=1)
                sds += np.linalg.norm(spread, axis=1)
            result[:, :, columns] = errors, sds
        return result

    @cached_property
    def _shapes(self) -> list[Shape]:
        used = [shape for limit in self._limits for direction in limit.growing for shape in direction.shape]
        return sorted({(side, q, i) for side, q, n in used for i in range(n + 1)})

    @cached_property
    def _brownian(self) -> tuple[Brownian, list[Floats]]:
        """The limit process, in the natural scale for which K = 1; and each block's directions in its shapes."""
        clock, shapes = self._clock, self._shapes
        assert clock
        log_sizes, log_roots = [0.0, 0.0], [0.0, 0.0]
        for side in {side for side, _, _ in shapes}:
            tail, gain = clock.tail(side), clock.log_gain(side) - clock.log_k
            log_sizes[side], log_roots[side] = math.log(tail.size) + gain, math.log(tail.root_size) - gain
        factors = np.exp([log_roots[side] - q * log_sizes[side] for side, q, _ in shapes])
        coefficients = [
            np.array([[d.shape.get(shape, 0.0) for shape in shapes] for d in limit.growing]).reshape(-1, len(shapes))
            * factors
            for limit in self._limits
        ]
        constants = [math.exp(log + clock.log_k / clock.rho) for log in clock.log_constants]
        return Brownian(clock.rho, constants, shapes, [-log for log in log_sizes]), coefficients


def _is_ratio(statistic: str) -> bool:
    if statistic not in ("error", "t"):
        raise ModelError(f'statistic must be "error" or "t", not {statistic!r}')
    return statistic == "t"


def _levels(q: Any) -> Floats:
    try:
        levels = np.asarray(q, dtype=float).ravel()
    except (TypeError, ValueError):
        levels = np.array([np.nan])
    if not np.all((levels > 0) & (levels < 1)):
        raise DataError("q must be a probability strictly between 0 and 1, or a list of them")
    return levels
