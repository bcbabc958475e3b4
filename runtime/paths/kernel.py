"""Compiles a scheme into the loop that walks a pack of paths through their intervals."""

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any

from llvmlite import ir

from lamperti.runtime.kernels import elementary
from lamperti.runtime.kernels.graph import PARAMETER, STEP, Graph, Number, Value, fingerprint, ordered
from lamperti.runtime.kernels.loops import new_kernel
from lamperti.runtime.kernels.lowering import INSTRUCTIONS, Lowering
from lamperti.runtime.kernels.machine import Kernel
from lamperti.runtime.kernels.vectors import DOUBLE, INDEX, Lanes, Vector
from lamperti.runtime.maths import log, power, where
from lamperti.runtime.paths.streams import Stream

WIDTH = 16  # paths in a pack: enough independent work to fill the wait for each sub-step's result
NARROW = 4  # the same when there are no more paths than this
MAX_SUBSTEPS = 2_000_000  # in one interval; a path that needs more fails
ROUND = 8  # sub-steps for which normals are drawn at a time

_INSTRUCTIONS = {**INSTRUCTIONS, "exp": elementary.quick_exp, "log": elementary.quick_log}
_ARRAY = DOUBLE.as_pointer()
_SIGNATURE = ir.FunctionType(INDEX, [_ARRAY, _ARRAY, INDEX.as_pointer(), _ARRAY, _ARRAY, _ARRAY, *[INDEX] * 4])


class Walk:
    """What a scheme is traced on. `number` and the draws give a new input at each call."""

    def __init__(self, *, equal_steps: bool) -> None:
        self.graph, self._numbers, self._slots = Graph(), count(), count(1)
        self.x = self.graph.leaf("column", 0, STEP | PARAMETER)  # so that formulas can be differentiated in it
        self.remaining, own = self.graph.leaf("column", 1, STEP), self.graph.leaf("column", 2, STEP)
        self.new_round = self.graph.leaf("column", 3, STEP)  # infinite at the first sub-step of a round, else 0
        self.memories: list[Value] = []
        common = self.number()
        self.interval = common if equal_steps else own
        self.shock = self.graph.leaf("shock", 0, STEP)  # the one normal that every sub-step needs

    def number(self) -> Value:
        """The next of the numbers that are common to all paths."""
        return self.graph.leaf("parameter", next(self._numbers), PARAMETER)

    def numbers(self, size: int) -> list[Value]:
        return [self.number() for _ in range(size)]

    def memory(self) -> Value:
        """The next of the values that the last sub-step kept; 0 at first."""
        self.memories.append(self.graph.leaf("memory", len(self.memories), STEP))
        return self.memories[-1]

    def uniform(self) -> Value:
        return self.graph.leaf("uniform", next(self._slots), STEP)

    def normal(self) -> Value:
        return self.graph.leaf("normal", next(self._slots), STEP)

    def gamma(self, shape: Number) -> Number:
        """Of any positive shape, and scale 1."""
        large = self.graph.apply("gamma", self.graph.leaf("slot", next(self._slots), STEP), shape + 1)
        return large * power(self.uniform(), 1 / shape)

    def exponential(self) -> Number:
        return -log(self.uniform())

    def rarely(self, condition: Number, value: Number, usual: Number) -> Value:
        """As `where`, but the value is computed only if some path of the pack needs it."""
        return self.graph.apply("rarely", condition, value, usual)

    def lookup(self, position: Number, last: Number, offset: Number) -> Value:
        """Interpolates in the part of the table that starts at `offset`. The position is held from 0 to `last`."""
        return self.graph.apply("lookup", where(position, where(last - position, position, last), 0.0) + offset)


@dataclass(frozen=True)
class Scheme:
    """One sub-step: the next state, the time it takes, what it keeps for the next, and terms to add up.

    Its kernels are called with (numbers, table, keys, starts, intervals, out, stride, n, first, last), and take the
    paths from `first` up to `last` through n intervals. Those of path i start at intervals[i*stride]. Row i of
    `out` gets the sums if there are any, and otherwise the n + 1 states. A path that fails goes on as NaN, and
    adds no more. The result counts such paths.
    """

    walk: Walk
    x: Number
    elapsed: Number
    kept: Sequence[Number] = ()
    terms: list[Value] = field(default_factory=list)

    @cached_property
    def outputs(self) -> list[Value]:
        return [*map(self.walk.graph.constant, (self.x, self.elapsed, *self.kept)), *self.terms]

    @cached_property
    def wide(self) -> Kernel:
        return self._kernel(WIDTH)

    @cached_property
    def narrow(self) -> Kernel:
        return self._kernel(NARROW)

    def _kernel(self, width: int) -> Kernel:
        key = ("paths", width, fingerprint([*self.outputs, self.walk.interval]))
        return Kernel(key, lambda: _Loop(self, width).module, *[ctypes.c_void_p] * 6, *[ctypes.c_int64] * 4)


class _Loop:
    def __init__(self, scheme: Scheme, width: int) -> None:
        self._scheme, self._walk = scheme, scheme.walk
        self._lanes, arguments = new_kernel(_SIGNATURE, width)
        numbers, self._table, self._keys, self._starts, self._intervals, self._out = arguments[:6]
        self._stride, self._n, first, self._last = arguments[6:]
        lanes = self._lanes
        values = ordered([*scheme.outputs, self._walk.interval])
        self._branches = dict.fromkeys(value for value in values if value.op == "rarely")
        self._usual, waiting = set[Value](), scheme.outputs  # what every sub-step computes
        while waiting:
            reached = set(ordered(waiting, self._branches)) - self._usual
            self._usual |= reached
            waiting = [arg for branch in reached & self._branches.keys() for arg in branch.args[::2]]
        fixed = [value for value in values if not value.varies & STEP]
        self._fixed = dict(zip(fixed, Lowering(lanes, fixed, [], numbers).steps({}, INDEX(0)), strict=True))
        self._shocks = lanes.builder.alloca(DOUBLE, ROUND * width)
        (failures,) = lanes.loop(first, self._last, width, [lanes.constant(0.0)], self._pack)
        lanes.builder.ret(lanes.builder.fptosi(failures.reduce("fadd"), INDEX))
        self.module = lanes.builder.module

    def _pack(self, first: ir.Value, failures: Vector) -> list[Vector]:
        lanes, builder, walk, terms = self._lanes, self._lanes.builder, self._walk, self._scheme.terms
        n, last, zero = lanes.broadcast(self._n), lanes.broadcast(self._last), lanes.constant(0.0)
        real = lanes.indices(first) < last
        paths = real.select(lanes.indices(first), last - 1)  # spare lanes repeat the last path
        keys, start = lanes.gather(self._keys, paths), lanes.gather(self._starts, paths)
        rows, own = paths * (n + 1), paths * lanes.broadcast(self._stride)

        def interval(done: Vector) -> Vector:
            if walk.interval in self._fixed:
                return self._fixed[walk.interval]
            return lanes.gather(self._intervals, own + (done < n).select(done, n - 1))

        def substep(
            position: ir.Value, done: Vector, x: Vector, left: Vector, tries: Vector, *carried: Vector
        ) -> tuple[ir.Value, list[Any]]:
            going, whole = done < n, interval(done)
            remaining = going.select((left > 0.0).select(left, whole), 0.0)
            known = {**self._fixed, walk.x: x, walk.remaining: remaining, walk.interval: whole}
            known |= zip(walk.memories, carried, strict=False)
            known[walk.shock], known[walk.new_round] = self._shock(keys, position)
            new, elapsed, *rest = self._emit(self._scheme.outputs, known, Stream(keys, position))
            # A branch, unlike a selection, does not keep the next sub-step waiting for the test.
            usual = going & (abs(new) < math.inf) & (tries < MAX_SUBSTEPS)
            new = lanes.patch(~usual, new, lambda: going.select(math.nan, x))
            sound = new.compare("==", new)
            within = (elapsed < remaining) & sound
            if not terms:
                lanes.scatter(new, self._out, rows + going.select(done + 1, n))
            for k in range(len(walk.memories), len(rest)):
                rest[k] = carried[k] + (going & sound).select(rest[k], 0.0)
            done = within.select(done, done + 1)
            state = [done, new, within.select(remaining - elapsed, 0.0), within.select(tries + 1.0, 0.0), *rest]
            return (done < n).reduce("or"), [builder.add(position, INDEX(1)), *state]

        if not terms:
            lanes.scatter(start, self._out, rows)
        state = [INDEX(0), lanes.constant(0, INDEX), start, *[zero] * len(self._scheme.outputs)]
        _, _, end, *carried = lanes.repeat(state, substep)
        for k, total in enumerate(carried[2 + len(walk.memories) :]):
            lanes.scatter(total, self._out, paths * len(terms) + k)
        return [failures + (real & ~end.compare("==", end)).select(1.0, 0.0)]

    def _shock(self, keys: Vector, position: ir.Value) -> tuple[Vector, Vector]:
        """Drawn several at a time, in a loop of their own whose turns do not wait for each other."""
        lanes, builder = self._lanes, self._lanes.builder
        place = builder.and_(position, INDEX(ROUND - 1))

        def draw(k: ir.Value) -> list[Any]:
            for offset, normal in enumerate(Stream(keys, builder.add(position, k)).normals(0)):
                lanes.store(normal, self._shocks, builder.mul(builder.add(k, INDEX(offset)), INDEX(lanes.count)))
            return []

        first = builder.icmp_signed("==", place, INDEX(0))
        with builder.if_then(first):
            lanes.loop(INDEX(0), INDEX(ROUND), 2, [], draw)
        signal = builder.select(first, DOUBLE(math.inf), DOUBLE(0.0))
        return lanes.load(self._shocks, builder.mul(place, INDEX(lanes.count))), lanes.broadcast(signal)

    def _emit(self, outputs: list[Value], known: dict[Value, Vector], stream: Stream) -> list[Vector]:
        for value in ordered(outputs, {*known, *self._branches}):
            if value in known or value.op == "slot":
                continue
            if value.op == "rarely":
                self._branch(value.args[0], known, stream)
            elif value.op == "uniform":
                known[value] = stream.uniform(int(value.number))
            elif value.op == "normal":
                known[value] = stream.normals(int(value.number))[0]
            elif value.op == "gamma":
                known[value] = stream.gamma(int(value.args[0].number), known[value.args[1]])
            elif value.op == "lookup":
                known[value] = _interpolate(self._lanes, self._table, known[value.args[0]])
            else:
                known[value] = _INSTRUCTIONS[value.op](*(known[arg] for arg in value.args))
        return [known[output] for output in outputs]

    def _branch(self, condition: Value, known: dict[Value, Vector], stream: Stream) -> None:
        """One branch for all the values that have this condition. What is needed anyway comes before it."""
        values = [value for value in self._branches if value.args[0] is condition]
        rare, usual = ([value.args[k] for value in values] for k in (1, 2))
        shared = [part for part in ordered(rare, {*known, *self._branches}) if part in self._usual]
        needed, *otherwise = self._emit([condition, *usual, *shared], known, stream)[: 1 + len(values)]
        patched = self._lanes.patch_all(needed > 0.0, otherwise, lambda: self._emit(rare, dict(known), stream))
        known |= zip(values, patched, strict=True)


def _interpolate(lanes: Lanes, table: ir.Value, position: Vector) -> Vector:
    rounded = position - 0.5 + 1.5 * 2.0**52
    index = rounded.reinterpret() & 0xFFFFFFFF
    below, above = lanes.gather(table, index), lanes.gather(table, index + 1)
    return below + (above - below) * (position - (rounded - 1.5 * 2.0**52))
