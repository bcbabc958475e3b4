"""All that the limit theory says of a compiled model at given parameters. Each part is computed on first use."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError
from lamperti.runtime.limits import assumptions
from lamperti.runtime.limits.blocks import BlockLimit, block_limits, finite_information
from lamperti.runtime.limits.information import roots
from lamperti.runtime.limits.law import LimitLaw
from lamperti.runtime.limits.natural import Clock, find_clock
from lamperti.runtime.limits.scores import blocks_of
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.stationary import StationaryLaw
from lamperti.runtime.longrun.support import find_support

Item = TypeVar("Item")


class Analysis:
    """Arrays and dictionaries follow `parameters`: the model's, less those whose positions are `known`."""

    def __init__(self, compiled: Compiled, theta: Sequence[float], known: Iterable[int] = ()) -> None:
        self.support, known = find_support(Process.new(compiled, theta)), frozenset(known)
        self.blocks = blocks_of(self.support.process.formulas, known)
        self._places = {j: i for i, j in enumerate(j for j in range(len(theta)) if j not in known)}
        self.parameters = tuple(compiled.parameters[j] for j in self._places)

    @cached_property
    def recurrence(self) -> str:
        """One of "positive", "null", "transient" and "undecided". An end that can be reached makes it transient."""
        bounded = [end.scale_finite for end in self.support.ends]
        if True in bounded:
            return "transient"
        if None in bounded or self.support.speed_finite is None:
            return "undecided"
        return "positive" if self.support.speed_finite else "null"

    @property
    def boundaries(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "point": end.point,
                "class": end.kind,
                "reachable": end.reachable,
                "scale_finite": end.scale_finite,
                "speed_finite": end.speed_finite,
            }
            for name, end in zip(("lower", "upper"), self.support.ends, strict=True)
        }

    @cached_property
    def stationary(self) -> StationaryLaw:
        return StationaryLaw(self.support)

    @property
    def index(self) -> float | None:
        """r, if the process is null recurrent and regular."""
        return self._regular.index if self._regular else None

    @property
    def speed_constants(self) -> tuple[float, float] | None:
        """a and b: the speed density in natural scale is like a y**r far above, and like b |y|**r far below."""
        clock = self._regular
        return (_exp(clock.log_constants[1]), _exp(clock.log_constants[0])) if clock else None

    @property
    def K(self) -> float | None:
        """Of Theorems 3.5 and 4.4."""
        return _exp(self._regular.log_k) if self._regular else None

    @property
    def rates(self) -> dict[str, float]:
        """The exponent of T in each rate of convergence; NaN if there is no limit theorem."""
        return self._by_name([limit.rates for limit in self._limits])

    @property
    def log_rates(self) -> dict[str, float]:
        """The exponent of log T."""
        return self._by_name([limit.log_rates for limit in self._limits])

    @property
    def theorems(self) -> dict[str, str]:
        return self._by_name([limit.theorems for limit in self._limits])

    @property
    def roles(self) -> dict[str, str]:
        """Each is "drift" or "diffusion". The rate of the second has the further factor 1/sqrt(dt)."""
        return self._by_name([[block.name] * len(block.members) for block in self.blocks])

    @property
    def problems(self) -> list[str]:
        """Why some parameters have no limit law."""
        return list(dict.fromkeys(limit.problem for limit in self._limits if limit.problem))

    @cached_property
    def cov(self) -> Floats:
        """Theorem 4.3: of sqrt(T) times the drift's errors, and sqrt(T/dt) times the diffusion's."""
        if self.recurrence != "positive":
            kind = self._clock if self.recurrence != "null" else "the process is null recurrent; see rates and quantile"
            raise ModelError(f"Theorem 4.3 gives no covariance: {kind}")
        for limit in self._limits:
            if limit.problem or limit.growing:
                finite = self._by_name([finite_information(self.support, block) for block in self.blocks])
                names = ", ".join(name for name, verdict in finite.items() if verdict is False)
                infinite = (
                    f"the information on {names} is infinite; take such parameters as known, or see rates and quantile"
                )
                raise ModelError(f"Theorem 4.3 gives no covariance: {infinite if names else limit.problem}")
        return self._block_diagonal([limit.spread @ limit.spread.T for limit in self._limits])

    @cached_property
    def information(self) -> Floats:
        """pi(f f') if positive recurrent and K m(f f') if null, for the scores f; twice that for the diffusion.

        A score that is not square integrable has inf on the diagonal and NaN beside it; an undecided one has NaN.
        """
        clock = self._clock
        if isinstance(clock, str):
            raise ModelError(f"the information has no limit: {clock}")
        verdicts = [finite_information(self.support, block) for block in self.blocks]
        finite = [[i for i, verdict in enumerate(row) if verdict] for row in verdicts]
        groups = [[block.scores[i] for i in row] for block, row in zip(self.blocks, finite, strict=True)]
        factors, parts = roots(self.support, groups, clock.log_k if clock.leading else None), []
        for block, row, kept, root in zip(self.blocks, verdicts, finite, factors, strict=True):
            parts.append(np.where(np.diag([verdict is False for verdict in row]), np.inf, np.nan))
            parts[-1][np.ix_(kept, kept)] = block.weight * root @ root.T
        return self._block_diagonal(parts)

    @cached_property
    def law(self) -> LimitLaw:
        return LimitLaw(self._limits, self._clock)

    @cached_property
    def assumptions(self) -> dict[str, assumptions.Finding]:
        return assumptions.check(self.support, self._clock, self._limits)

    @cached_property
    def _clock(self) -> Clock | str:
        if self.recurrence == "undecided":
            return "the recurrence class is undecided: the formulas' tails have no expansion that settles it"
        for end in self.support.ends:
            if end.scale_finite:
                how = "reaches" if end.reachable else "can drift away to"
                return f"the process is transient: it {how} x = {end.point:g}"
        return find_clock(self.support)

    @property
    def _regular(self) -> Clock | None:
        return self._clock if isinstance(self._clock, Clock) and self._clock.leading else None

    @cached_property
    def _limits(self) -> list[BlockLimit]:
        return block_limits(self.support, self.blocks, self._clock)

    def _by_name(self, rows: Sequence[Sequence[Item]]) -> dict[str, Item]:
        items = {
            j: item for b, row in zip(self.blocks, rows, strict=True) for j, item in zip(b.members, row, strict=True)
        }
        return {name: items[j] for name, j in zip(self.parameters, self._places, strict=True)}

    def _block_diagonal(self, parts: Sequence[Floats]) -> Floats:
        matrix = np.zeros((len(self.parameters),) * 2)
        for block, part in zip(self.blocks, parts, strict=True):
            places = np.array([self._places[j] for j in block.members])
            matrix[places[:, None], places] = part
        return matrix


def _exp(log: float) -> float:
    return math.exp(log) if log < 709 else math.inf
