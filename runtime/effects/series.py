"""The series of an estimator's bias and variance in the mean interval, from the tables of a generated module."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lamperti.runtime.arrays import Floats, Integers
from lamperti.runtime.compiled import Compiled
from lamperti.runtime.effects.design import Intervals, inverse
from lamperti.runtime.effects.means import REMEDY, Products, logs_and_signs
from lamperti.runtime.errors import ModelError
from lamperti.runtime.kernels.graph import Tape, Value
from lamperti.runtime.longrun.formulas import Process
from lamperti.runtime.longrun.support import Support, find_support

_TABLES = ("information", "forward", "backward", "jacobian", "square")


@dataclass(frozen=True)
class Coefficients:
    """Of the powers of the mean interval, along the first axis. PFML has no information."""

    bias: Floats
    cov: Floats
    information: Floats | None


def terms_at(coefficients: Floats, mean: float) -> Floats:
    result: Floats = (coefficients.T * mean ** np.arange(len(coefficients))).T
    return result


class Expansion:
    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace, self._compiled = namespace, Compiled(namespace)
        self._order: int = namespace["SERIES_ORDER"]
        self._slow = np.array(namespace["SLOW"])
        self._size = (len(_TABLES), self._order + 3, len(self._slow), len(self._slow))
        self._of_law = lru_cache(maxsize=64)(self._law_factors)

    @np.errstate(all="ignore")
    def __call__(self, params: Sequence[float], law: Intervals, assumed: float = 1.0) -> Coefficients:
        """`params` follows PARAMETERS. `assumed` is PFML's interval over the mean one, if the module allows for it."""
        if len(params) != len(names := self._compiled.parameters) or isinstance(params, Mapping):
            raise ModelError(f"params must hold {len(names)} numbers, for {', '.join(names)}, in that order")
        if law.depends_on_state:
            raise ModelError(
                "the series is for intervals that do not depend on the state; leave order= out for the value under "
                "the observations' own law"
            )
        if not self._namespace["ENTRIES"]:
            inverse(np.zeros((1, 1)))
        if assumed != 1 and not (self._slow.all() and "assumed" in self._namespace["MOMENT_COLUMNS"]):
            raise ModelError(
                "with a wrong interval there is a series only if it was compiled for one, and if sigma is known: else "
                "the bias stays as the intervals shrink; leave order= out for the value at this very interval"
            )
        process = Process.new(self._compiled, params)
        support = find_support(process)
        products = Products(support, self._state_factors, self._table("STATE"))
        if self._order:
            _require_smooth(support)
        numbers = np.array(self._constants(1.0, *process.theta), dtype=float)
        basis = numbers[: len(self._slow) ** 2].reshape(len(self._slow), -1)
        logs, signs = logs_and_signs(self._table("CONSTANT"), numbers[basis.size :])
        state, constant = self._terms[1:3]
        weights = np.exp(logs[constant] + products.log_scales[state]) * signs[constant]
        weights *= self._of_law(law.scaled(1.0), assumed)
        if not np.isfinite(weights.sum()):
            raise ModelError(f"the series is undefined at these parameters, as a formula divides by zero; {REMEDY}")
        if self._namespace["ESTIMATOR"] == "pfml":
            return self._pseudo(products, weights)
        means = np.bincount(self._terms[0], weights * products.means[state], math.prod(self._size))
        return self._likelihood(_symmetric(means.reshape(self._size)[0]), basis)

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self._rows["TERMS"])

    def _likelihood(self, information: Floats, basis: Floats) -> Coefficients:
        """(4.9) and (4.18)."""
        shifted = self._shifted(information)
        inverted = _inverse(shifted, inverse(shifted[0]))
        cov = inverted * self._slow
        cov[1:] += (inverted * (1 - self._slow))[:-1]
        back = np.linalg.inv(basis)
        return Coefficients(np.zeros(cov.shape[:2]), basis.T @ cov @ basis, back @ information[: len(cov)] @ back.T)

    def _pseudo(self, products: Products, weights: Floats) -> Coefficients:
        """(4.24) order by order, and then the sandwich (4.25)."""
        state, (slots, of_bias, groups) = self._terms[1], self._groups
        exponents, slow, count = self._table("BIAS"), self._slow, self._order + 1
        columns = tuple(np.array(self._namespace["BIAS_COLUMNS"], dtype=int).reshape(-1, 2).T)
        bias, means = np.zeros((count, len(slow))), np.bincount(groups, weights * products.means[state])

        def tables() -> tuple[Floats, Floats]:
            factors = np.prod(bias[columns] ** exponents, axis=1)
            return np.bincount(slots, means * factors[of_bias], math.prod(self._size)).reshape(self._size), factors

        (_, forward, _, jacobian, square), factors = tables()
        leading = inverse(self._shifted(jacobian)[0])
        for k in range(1, count):
            bias[k] = -leading @ self._shifted(forward)[k, :, 0]
            (_, forward, _, jacobian, square), factors = tables()

        which, rows = self._conditional
        shape = (2 * self._size[1] * len(slow), len(products.means))
        sums = np.bincount(
            rows * shape[1] + state[which], weights[which] * factors[self._terms[5, which]], math.prod(shape)
        )
        sums, fluxes = sums.reshape(shape), np.zeros((shape[0], 1))
        if len(used := np.flatnonzero(sums.any(axis=1))):
            found = products.fluxes(sums[used].astype(float))
            fluxes = np.zeros((shape[0], found.shape[1]))
            fluxes[used] = found
        after, before = fluxes.reshape(2, self._size[1], len(slow), -1)
        between = _product(before, after.mT)
        spread = between + between.mT
        spread[1:] += _symmetric(square)[:-1]
        meat = np.take_along_axis(spread, np.arange(count)[:, None, None] + slow[:, None] + slow, axis=0)
        bread = _inverse(self._shifted(jacobian), leading)
        return Coefficients(bias, _product(_product(bread, meat), bread.mT), None)

    def _shifted(self, table: Floats) -> Floats:
        """A score along which sigma is constant has its row divided by the mean interval."""
        return np.where(self._slow[:, None], table[1 : self._order + 2], table[: self._order + 1])

    def _law_factors(self, unit: Intervals, assumed: float) -> Floats:
        """Each term's coefficient, times what the law of the intervals gives it."""
        moments = [assumed if k == "assumed" else unit.moment(k) for k in self._namespace["MOMENT_COLUMNS"]]
        mixed, columns = [], self._namespace["POSTERIOR_COLUMNS"]
        for row in self._table("POSTERIOR").astype(int).tolist():
            powers = dict(zip(columns, row, strict=True))
            degree = powers.pop("v", 0)
            given = [k for k, n in powers.items() for _ in range(n)]
            mixed.append(unit.constant(degree, *given) if degree or given else 1.0)
        if not np.isfinite([*moments, *mixed]).all():
            raise ModelError(f"the series needs a moment of the intervals that is infinite under this law; {REMEDY}")
        of_moments = np.prod(np.array(moments) ** self._table("MOMENT"), axis=1)
        result: Floats = self._rows["TERMS"][:, -1] * of_moments[self._terms[3]] * np.array(mixed)[self._terms[4]]
        return result

    def _table(self, name: str) -> Floats:
        """Without the rows' numbers."""
        return self._rows[name][:, 1:]

    @cached_property
    def _rows(self) -> dict[str, Floats]:
        names = ("STATE", "CONSTANT", "MOMENT", "POSTERIOR", "BIAS", "TERMS")
        return {name: np.loadtxt(io.StringIO(self._namespace[name]), ndmin=2) for name in names}

    @cached_property
    def _terms(self) -> Integers:
        """A row for each table of the module. The first holds places in the array of all means."""
        terms = np.ascontiguousarray(self._rows["TERMS"][:, :-1].T, dtype=np.int64)
        entries = np.array([(_TABLES.index(name), k, i, j) for name, i, j, k in self._namespace["ENTRIES"]])
        terms[0] = np.ravel_multi_index(tuple(entries.T), self._size)[terms[0]]
        return terms

    @cached_property
    def _groups(self) -> tuple[Integers, Integers, Integers]:
        """The pairs of a place and a row of BIAS that occur, and which pair each term has."""
        keys, groups = np.unique(self._terms[0] * len(self._rows["BIAS"]) + self._terms[5], return_inverse=True)
        return *np.divmod(keys, len(self._rows["BIAS"])), groups

    @cached_property
    def _conditional(self) -> tuple[Integers, Integers]:
        """The terms of the score's mean given the start or the end, and to which of those functions each belongs."""
        table, power, row, _ = np.unravel_index(self._terms[0], self._size)
        which = np.flatnonzero((table == 1) | (table == 2))
        return which, (((table - 1) * self._size[1] + power) * len(self._slow) + row)[which]

    def _traced(self, name: str) -> list[Value]:
        inputs = self._compiled.inputs
        return list(map(inputs.x0.graph.constant, self._namespace[name](inputs.x0, *inputs.parameters)))

    @cached_property
    def _state_factors(self) -> tuple[Value, ...]:
        return tuple(self._traced("state_factors"))

    @cached_property
    def _constants(self) -> Tape:
        inputs = self._compiled.inputs
        return Tape([*self._traced("basis"), *self._traced("constant_factors")], [inputs.x0, *inputs.parameters])


def _require_smooth(support: Support) -> None:
    """At a kink or a wall, a step's density has terms in the root of the interval, which the series leaves out."""
    walls = [end.point for end in support.ends if end.scale_finite]
    if walls or support.rough:
        cause = (
            f"the process reaches x = {walls[0]:g}" if walls else f"a formula has a kink at x = {min(support.rough):g}"
        )
        raise ModelError(f"there is no series in whole powers of the interval, because {cause}; {REMEDY}")


def _inverse(series: Floats, leading: Floats) -> Floats:
    """Given that of its first term."""
    result = np.zeros_like(series)
    result[0] = leading
    for k in range(1, len(series)):
        result[k] = -leading @ (series[k:0:-1] @ result[:k]).sum(axis=0)
    return result


def _symmetric(lower: Floats) -> Floats:
    return lower + np.tril(lower, -1).mT


def _product(left: Floats, right: Floats) -> Floats:
    return np.array([(left[: k + 1] @ right[k::-1]).sum(axis=0) for k in range(len(left))])
