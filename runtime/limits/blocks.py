"""Which theorem holds for each parameter of a block, at what rate, and how its error is made of the directions'."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.limits.directions import Direction, find_directions
from lamperti.runtime.limits.information import invert, roots
from lamperti.runtime.limits.natural import DIGITS, Clock
from lamperti.runtime.limits.scores import Block
from lamperti.runtime.longrun.support import Support, scan
from lamperti.runtime.tails.end import agree


@dataclass(frozen=True)
class BlockLimit:
    """The error of a parameter, times T**rate log(T)**log_rate, tends to one of two things.

    It is its row of `spread` times independent normals, over the square root of the Mittag-Leffler variable if
    `mixed`; or its row of `loads` times the errors in the `growing` directions. With a `problem` there is no law.
    """

    block: Block
    theorems: list[str]
    rates: list[float]
    log_rates: list[float]
    problem: str | None = None
    spread: Floats = field(default_factory=lambda: np.empty((0, 0)))
    mixed: bool = False
    loads: Floats = field(default_factory=lambda: np.empty((0, 0)))
    growing: Sequence[Direction] = ()
    singular: bool = False


def block_limits(support: Support, blocks: Sequence[Block], clock: Clock | str) -> list[BlockLimit]:
    """`clock` is a reason if the process has none."""
    if isinstance(clock, str):
        return [_without_clock(support, block, clock) for block in blocks]
    found = [None if _jump_movers(support, block) else find_directions(support, block.scores) for block in blocks]
    finite = [[d for d in directions or () if not d.shape] for directions in found]
    groups = [[_combined(support, b, d) for d in directions] for b, directions in zip(blocks, finite, strict=True)]
    factors = roots(support, groups, clock.log_k if clock.leading and any(groups) else None)
    return [
        _no_limit(block, f"the {block.name}'s information is infinite or undecided, in a way that no theorem covers")
        if directions is None
        else _limit(support, block, clock, directions, root)
        for block, directions, root in zip(blocks, found, factors, strict=True)
    ]


def _limit(support: Support, block: Block, clock: Clock, directions: list[Direction], root: Floats) -> BlockLimit:
    count, rho = len(block.members), clock.rho
    finite = len(root)  # they come first
    loads, orders = np.zeros((count, count)), []
    for j in range(count):
        parts = [
            ((d.q, d.logs - power), k, multiple)
            for k, d in enumerate(directions)
            for (score, power), multiple in d.multiples.items()
            if score == j
        ]
        orders.append(slowest := min(parts)[0])
        for order, k, multiple in parts:
            loads[j, k] += multiple * rho ** -order[1] * (order == slowest)
    spread, null = invert(root) if finite else (np.empty((0, 0)), np.empty((0, 0)))
    rates = [round(rho * (q + 1), DIGITS - 1) for q, _ in orders]
    log_rates = [float(logs) for _, logs in orders]
    if len(null):
        lost = (np.abs(loads[:, :finite] @ null.T) > 1e-7 * np.abs(loads[:, :finite]) @ np.abs(null.T)).any(axis=1)
        names = ", ".join(support.process.formulas.compiled.parameters[j] for j in np.array(block.members)[lost])
        problem = f"the information is singular: {names} cannot be identified at these values; take some as known"
        rates, log_rates = (np.where(lost, np.nan, row).tolist() for row in (rates, log_rates))
        return BlockLimit(block, ["none"] * count, rates, log_rates, problem, singular=True)
    beyond = any(side not in clock.leading for d in directions for side, _, _ in d.shape)
    theorems = ["beyond" if beyond else "4.5" if q > -0.5 else "4.4" if clock.leading else "4.3" for q, _ in orders]
    spread = loads[:, :finite] @ spread / block.weight**0.5
    return BlockLimit(
        block, theorems, rates, log_rates, None, spread, bool(clock.leading), loads[:, finite:], directions[finite:]
    )


def _combined(support: Support, block: Block, direction: Direction) -> Value:
    if len(direction.multiples) == 1:
        return block.scores[next(iter(direction.multiples))[0]]
    parts = [multiple * block.scores[j] for (j, _), multiple in direction.multiples.items()]
    total = sum(parts[1:], parts[0])
    with np.errstate(all="ignore"):
        values = np.abs(support.process.at(scan(*support.interval), total, *parts))
        return total if np.any(values[0] > 1e-12 * values[1:].sum(axis=0)) else 0 * total  # rounding is not information


def _without_clock(support: Support, block: Block, reason: str) -> BlockLimit:
    """A score that is constant has a normal limit whatever the path does (Example 4.1), so long as it lasts."""
    if len(block.members) == 1 and all(end.reachable is False for end in support.ends):
        values = support.process.at(scan(*support.interval), *block.scores)
        values = values[np.isfinite(values)]
        if len(values) and np.ptp(values) < 1e-12 * abs(values[0]):
            spread = np.array([[1 / (values[len(values) // 2] * block.weight**0.5)]])
            return BlockLimit(block, ["4.1"], [0.5], [0.0], None, spread, loads=np.empty((1, 0)))
    return _no_limit(block, reason)


def _no_limit(block: Block, problem: str) -> BlockLimit:
    count = len(block.members)
    return BlockLimit(block, ["none"] * count, [np.nan] * count, [np.nan] * count, problem)


def finite_information(support: Support, block: Block) -> list[bool | None]:
    """For each member, whether its score is square integrable; None if that is undecided."""
    jumps = _jump_movers(support, block)
    return [i not in jumps and support.integrable(score, 2) for i, score in enumerate(block.scores)]


def _jump_movers(support: Support, block: Block) -> set[int]:
    """The members that move a jump. Their scores are infinite at that one point, which their formulas do not show."""
    process, formulas, movers = support.process, support.process.formulas, set()
    for (point, factor), (left, right) in zip(support.rough.items(), support.beside, strict=True):
        if not agree(left, right, formulas.mu if block.name == "drift" else formulas.sigma, 0):
            slopes = gradient(factor, [formulas.parameters[j] for j in block.members])
            movers |= set(np.flatnonzero(process.at(np.array([point]), *slopes)).tolist())
    return movers
