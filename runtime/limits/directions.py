"""Combinations of a block's scores that each grow at a rate of their own: the matrix kappa of Definition 3.3.

In natural scale a score counts as phi = score * sqrt(speed density). The terms of phi that are not square
integrable must be like |y|**q log(|y|)**n, with q > -1/2. Over a span T, y is T**rho times its limit, so log|y| is
L = rho log T plus its limit, and the information of such a term grows like (T**(rho (q + 1)) L**n)**2.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.limits.natural import DIGITS, Tail
from lamperti.runtime.longrun.support import Support
from lamperti.runtime.tails import ranges
from lamperti.runtime.tails.end import Expansion
from lamperti.runtime.tails.ranges import Range, Unknown
from lamperti.runtime.tails.series import Undefined

# q, the power of L, n, side. The entry q = -inf, n = j holds instead the multiple of score j in the combination.
Key = tuple[float, int, int, int]
Row = dict[Key, Range]
_REST = 2  # in place of a side: terms that were not expanded, which do no harm unless they come to lead


@dataclass(frozen=True)
class Direction:
    """A combination whose phi is T**(rho q) L**logs times the sum of `shape`, to leading order."""

    q: float  # -1/2 if it is square integrable
    logs: int
    shape: dict[tuple[int, float, int], float]  # by side, q and n; in the terms of that side's `Tail`
    multiples: dict[tuple[int, int], float]  # by score and power of L


def find_directions(support: Support, scores: Sequence[Value]) -> list[Direction] | None:
    """None if some score diverges in another way, or if that is undecided."""
    rows = []
    for j, score in enumerate(scores):
        row: Row = {(-math.inf, 0, j, 0): ranges.around(1.0)}
        for side, end in enumerate(support.singular):
            if not end.integrable(score, 2):
                terms = end.settle(partial(_divergent_terms, score, side)) if side < 2 else None
                if terms is None:
                    return None
                row |= terms
        rows.append(row)
    try:
        rows = _reduced(rows)  # with constant multiples first, so that the integrable combinations are constant
        return [_direction(row) for row in _reduced([_with_span(row) for row in rows])]
    except Unknown:
        return None


def _divergent_terms(score: Value, side: int, at: Expansion) -> Row:
    series, tail, scale = at.of(score), Tail.of(at), at.scale
    (log_y, slope), *further = scale.log(tail.monomial).terms
    row: Row = {}
    if series.rest and not at.monomial_integrable(series.rest, 2):
        if scale.depth < 8:
            raise Unknown
        row[tail.in_y(scale.product(series.rest, tail.root))[0] + 1e-9, 0, 0, _REST] = (1.0, 1.0)
    for monomial, coefficient in series.terms:
        if not at.monomial_integrable(monomial, 2):
            q, left = tail.in_y(scale.product(monomial, tail.root))
            n = next((n for n in range(1 if further else 9) if scale.power(log_y, n) == left), None)
            if n is None or not -0.5 < round(q, DIGITS) < math.inf or not ranges.is_narrow(coefficient):
                raise Undefined
            row[round(q, DIGITS), 0, n, side] = ranges.times(coefficient, ranges.around(ranges.middle(slope) ** -n))
    return row


def _with_span(row: Row) -> Row:
    """With L + log|y| in place of log|y|."""
    return {
        (q, i, n - i, side): ranges.times(coefficient, ranges.around(math.comb(n, i)))
        for (q, _, n, side), coefficient in row.items()
        for i in range(n + 1 if q > -math.inf else 1)
    }


def _reduced(rows: list[Row]) -> list[Row]:
    """Eliminates until no two rows lead with the same function (a weak Popov form, in L)."""
    owners: dict[tuple[float, int, int], Row] = {}
    done, waiting = [], rows[::-1]
    while waiting:
        row = waiting.pop()
        q, _, n, side = max(row)
        if side == _REST:
            raise Unknown
        if q == -math.inf:
            done.append(row)
        elif (other := owners.setdefault((q, n, side), row)) is not row:
            owners[q, n, side], larger = (other, row) if max(other) <= max(row) else (row, other)
            waiting.append(_eliminated(larger, owners[q, n, side]))
    return done + list(owners.values())


def _eliminated(row: Row, by: Row) -> Row:
    top, pivot = max(row), max(by)
    factor = ranges.times(ranges.times(row[top], ranges.around(-1.0)), ranges.inverse(by[pivot]))
    result = dict(row)
    for (q, i, n, side), coefficient in by.items():
        key, part = (q, i + top[1] - pivot[1], n, side), ranges.times(coefficient, factor)
        total = ranges.plus(result.pop(key), part) if key in result and side != _REST else part
        if total and key != top and not total[0] <= 0 <= total[1]:
            result[key] = total
    return result


def _direction(row: Row) -> Direction:
    order = max(row)[:2]
    multiples = {(j, i): ranges.middle(c) for (q, i, j, _), c in row.items() if q == -math.inf}
    if order[0] == -math.inf:
        return Direction(-0.5, 0, {}, multiples)
    shape = {(side, q, n): ranges.middle(c) for (q, i, n, side), c in row.items() if (q, i) == order}
    return Direction(*order, shape, multiples)
