"""LLVM vectors with Python's operators, and loops over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

DOUBLE, INDEX = ir.DoubleType(), ir.IntType(64)
_INT32 = ir.IntType(32)
_CONTRACT = ("contract",)  # fused multiply-add, and none of the flags that would drop NaN or infinity


class Vector:
    """Doubles, 64-bit integers or truth values, one for each lane."""

    def __init__(self, lanes: Lanes, value: ir.Value) -> None:
        self.lanes, self.value = lanes, value

    def _binary(self, for_doubles: str, for_integers: str, other: Vector | float) -> Vector:
        operand, builder = self._like(other), self.lanes.builder
        if self.value.type.element == DOUBLE:
            return Vector(self.lanes, getattr(builder, for_doubles)(self.value, operand, flags=_CONTRACT))
        return Vector(self.lanes, getattr(builder, for_integers)(self.value, operand))

    def _like(self, other: Vector | float) -> ir.Value:
        return other.value if isinstance(other, Vector) else self.lanes.constant(other, self.value.type.element).value

    def __add__(self, other: Vector | float) -> Vector:
        return self._binary("fadd", "add", other)

    def __sub__(self, other: Vector | float) -> Vector:
        return self._binary("fsub", "sub", other)

    def __mul__(self, other: Vector | float) -> Vector:
        return self._binary("fmul", "mul", other)

    def __truediv__(self, other: Vector | float) -> Vector:
        return self._binary("fdiv", "sdiv", other)

    def __and__(self, other: Vector | int) -> Vector:
        return self._binary("", "and_", other)

    def __or__(self, other: Vector | int) -> Vector:
        return self._binary("", "or_", other)

    def __xor__(self, other: Vector | int) -> Vector:
        return self._binary("", "xor", other)

    def __lshift__(self, count: int) -> Vector:
        return self._binary("", "shl", count)

    def __rshift__(self, count: int) -> Vector:
        return self._binary("", "lshr", count)

    def __invert__(self) -> Vector:
        return self ^ 1

    def __neg__(self) -> Vector:
        return Vector(self.lanes, self.lanes.builder.fneg(self.value, flags=_CONTRACT))

    def __abs__(self) -> Vector:
        return self.call("fabs")

    def compare(self, relation: str, other: Vector | float) -> Vector:
        """False in the lanes that hold a NaN."""
        builder = self.lanes.builder
        instruction = builder.fcmp_ordered if self.value.type.element == DOUBLE else builder.icmp_signed
        return Vector(self.lanes, instruction(relation, self.value, self._like(other)))

    def __lt__(self, other: Vector | float) -> Vector:
        return self.compare("<", other)

    def __gt__(self, other: Vector | float) -> Vector:
        return self.compare(">", other)

    def select(self, if_true: Vector | float, if_false: Vector | float) -> Vector:
        a, b = (v if isinstance(v, Vector) else self.lanes.constant(v) for v in (if_true, if_false))
        return Vector(self.lanes, self.lanes.builder.select(self.value, a.value, b.value))

    def reinterpret(self) -> Vector:
        """The same bits, doubles as integers or integers as doubles."""
        element = INDEX if self.value.type.element == DOUBLE else DOUBLE
        return Vector(self.lanes, self.lanes.builder.bitcast(self.value, ir.VectorType(element, self.lanes.count)))

    def call(self, intrinsic: str) -> Vector:
        name = f"llvm.{intrinsic}.v{self.lanes.count}f64"
        return Vector(self.lanes, self.lanes.call(name, self.value.type, self.value))

    def reduce(self, operation: str) -> ir.Value:
        """One scalar from all lanes: "and" or "or" of truth values, "fmax" or "fadd" of doubles."""
        element = self.value.type.element
        name = f"llvm.vector.reduce.{operation}.v{self.lanes.count}{element.intrinsic_name}"
        start = [DOUBLE(0.0)] if operation == "fadd" else []
        return self.lanes.call(name, element, *start, self.value)


class Lanes:
    """Emits instructions on vectors of `count` lanes, which LLVM splits to fit the processor's registers."""

    def __init__(self, builder: ir.IRBuilder, count: int) -> None:
        self.builder, self.count = builder, count
        self.doubles = ir.VectorType(DOUBLE, count)

    def constant(self, number: float, element: ir.Type = DOUBLE) -> Vector:
        return Vector(self, ir.Constant(ir.VectorType(element, self.count), [number] * self.count))

    def broadcast(self, scalar: ir.Value) -> Vector:
        empty = ir.Constant(ir.VectorType(scalar.type, self.count), ir.Undefined)
        first = self.builder.insert_element(empty, scalar, _INT32(0))
        return Vector(self, self.builder.shuffle_vector(first, empty, self.constant(0, _INT32).value))

    def indices(self, first: ir.Value) -> Vector:
        offsets = ir.Constant(ir.VectorType(INDEX, self.count), list(range(self.count)))
        return self.broadcast(first) + Vector(self, offsets)

    def item(self, pointer: ir.Value, index: ir.Value | int) -> ir.Value:
        return self.builder.load(self.offset(pointer, index))

    def offset(self, pointer: ir.Value, index: ir.Value | int) -> ir.Value:
        return self.builder.gep(pointer, [INDEX(index) if isinstance(index, int) else index])

    def load(self, pointer: ir.Value, index: ir.Value | int) -> Vector:
        return Vector(self, self.builder.load(self._vector_at(pointer, index), align=1))

    def store(self, vector: Vector, pointer: ir.Value, index: ir.Value | int) -> None:
        self.builder.store(vector.value, self._vector_at(pointer, index), align=1)

    def gather(self, pointer: ir.Value, indices: Vector) -> Vector:
        """Lane by lane, which is no slower than the processors' own instruction."""
        result = ir.Constant(ir.VectorType(pointer.type.pointee, self.count), ir.Undefined)
        for lane in map(_INT32, range(self.count)):
            item = self.item(pointer, self.builder.extract_element(indices.value, lane))
            result = self.builder.insert_element(result, item, lane)
        return Vector(self, result)

    def scatter(self, vector: Vector, pointer: ir.Value, indices: Vector) -> None:
        for lane in map(_INT32, range(self.count)):
            item, index = (self.builder.extract_element(part.value, lane) for part in (vector, indices))
            self.builder.store(item, self.offset(pointer, index))

    def transposed(self, rows: Sequence[Vector]) -> list[Vector]:
        """Of as many vectors as there are lanes."""
        values, count, mask = [row.value for row in rows], self.count, ir.VectorType(_INT32, self.count)
        for _ in range(count.bit_length() - 1):
            weaves = [mask([first + k // 2 + k % 2 * count for k in range(count)]) for first in (0, count // 2)]
            pairs = zip(values[: count // 2], values[count // 2 :], strict=True)
            values = [self.builder.shuffle_vector(a, b, weave) for a, b in pairs for weave in weaves]
        return [Vector(self, value) for value in values]

    def _vector_at(self, pointer: ir.Value, index: ir.Value | int) -> ir.Value:
        vector = ir.VectorType(pointer.type.pointee, self.count)
        return self.builder.bitcast(self.offset(pointer, index), vector.as_pointer())

    def call(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        module = self.builder.module
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), arguments)

    def repeat(self, state: Sequence[Any], body: Callable[..., tuple[ir.Value, Sequence[Any]]]) -> list[Any]:
        """Do `again, state = body(*state)` until `again` is false. The state holds scalars and vectors."""
        builder = self.builder
        before, top = builder.block, builder.append_basic_block()
        builder.branch(top)
        builder.position_at_end(top)
        phis = [builder.phi(_raw(item).type) for item in state]
        again, results = body(*(self._like(item, phi) for item, phi in zip(state, phis, strict=True)))
        for phi, first, result in zip(phis, state, results, strict=True):
            phi.add_incoming(_raw(first), before)
            phi.add_incoming(_raw(result), builder.block)
        after = builder.append_basic_block()
        builder.cbranch(again, top, after)
        builder.position_at_end(after)
        return list(results)

    def loop(
        self, start: ir.Value, stop: ir.Value, stride: int, state: Sequence[Any], body: Callable[..., Sequence[Any]]
    ) -> list[Any]:
        """Do `state = body(i, *state)` for i in range(start, stop, stride), which must not be empty."""

        def advance(i: ir.Value, *carried: Any) -> tuple[ir.Value, Sequence[Any]]:
            results = body(i, *carried)
            following = self.builder.add(i, INDEX(stride))
            return self.builder.icmp_signed("<", following, stop), [following, *results]

        return self.repeat([start, *state], advance)[1:]

    def patch(self, lanes: Vector, usual: Vector, rare: Callable[[], Vector]) -> Vector:
        """`usual`, but `rare()` in the given lanes; that is computed only if there are any."""
        return self.patch_all(lanes, [usual], lambda: [rare()])[0]

    def patch_all(self, lanes: Vector, usual: Sequence[Vector], rare: Callable[[], Sequence[Vector]]) -> list[Vector]:
        builder = self.builder
        condition, before = lanes.reduce("or"), builder.block
        with builder.if_then(condition, likely=False):
            patched = [lanes.select(new, old) for new, old in zip(rare(), usual, strict=True)]
            inside = builder.block
        phis = [builder.phi(self.doubles) for _ in usual]
        for phi, old, new in zip(phis, usual, patched, strict=True):
            phi.add_incoming(old.value, before)
            phi.add_incoming(new.value, inside)
        return [Vector(self, phi) for phi in phis]

    def _like(self, item: Any, value: ir.Value) -> Any:
        return Vector(self, value) if isinstance(item, Vector) else value


def _raw(item: Any) -> ir.Value:
    return item.value if isinstance(item, Vector) else item
