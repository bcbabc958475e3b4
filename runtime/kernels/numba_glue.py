"""What numba code needs in order to call a kernel: its symbol, addresses, and memory on the stack."""

from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lamperti.runtime.kernels.machine import Kernel

jit = numba.njit(nogil=True, error_model="numpy")

_registered: dict[str, Kernel] = {}  # numba's code holds no reference that would keep a kernel alive


def external(kernel: Kernel) -> Any:
    """A step-by-step kernel, by a name that stays the same between processes, so callers may be cached."""
    llvm.add_symbol(kernel.name, _registered.setdefault(kernel.name, kernel).address)
    integer = types.int64
    return types.ExternalFunction(
        kernel.name, integer(integer, integer, integer, integer, types.float64, integer, integer)
    )


def _address(array: Any, index: int) -> Any:
    return numba.int64(array.ctypes.data) + 8 * index


address = jit(_address)


def scratch(count: int, kind: type) -> Any:
    """A function whose result is an array on its caller's stack."""
    element = numba.from_dtype(kind)

    def allocate(_: Any) -> Any:
        def emit(context: Any, builder: Any, *_: Any) -> Any:
            return cgutils.alloca_once(builder, context.get_data_type(element), size=count)

        return types.CPointer(element)(), emit

    pointer = intrinsic(lambda context: allocate(context))
    return numba.njit(inline="always")(lambda: numba.carray(pointer(), count))
