"""Compiles an LLVM module for this processor, through the cache, and loads the machine code."""

import ctypes
import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from lamperti.runtime.cache import cached, source_digest
from lamperti.runtime.threads import compiling

_HUGE = 3_000_000  # characters of assembly, beyond which careful register allocation takes quadratic time


class Kernel:
    """The function named "kernel" of a module. Calling it releases the GIL."""

    def __init__(self, key: object, build: Callable[[], object], *argument_types: type) -> None:
        with compiling:
            key = (key, _processor(), llvmlite.__version__, source_digest(Path(__file__).parents[1]))
            code = cached(key, ".o", lambda: _compile(str(build())))
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", llvm.create_context()), _target())
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            self.address: int = engine.get_function_address("kernel")
        self.name = "lamperti_" + hashlib.sha256(code).hexdigest()[:32]
        self.call = ctypes.CFUNCTYPE(ctypes.c_int64, *argument_types)(self.address)
        vars(self.call)["engine"] = engine  # which owns the machine code; callers may hold `call` alone


@cache
def _processor() -> tuple[str, str, str]:
    """Triple, name and features. LAMPERTI_CPU names another processor, such as "haswell" or "generic"."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("LAMPERTI_CPU"):
        triple = llvm.get_process_triple()  # LLVM warns of an unknown name, but aborts without these features
        return triple, name, "+64bit,+sse2" if triple.startswith("x86_64") else ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target(effort: int = 2) -> llvm.TargetMachine:
    triple, name, features = _processor()
    relocation = "static" if triple.startswith("x86") else "default"
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=effort, reloc=relocation, codemodel="jitdefault", jit=True)


def _compile(assembly: str) -> bytes:
    """No optimisation passes are run: the graph has already shared and hoisted what they would."""
    module, target = llvm.parse_assembly(assembly, llvm.create_context()), _target(2 if len(assembly) < _HUGE else 0)
    module.triple, module.data_layout = target.triple, str(target.target_data)
    module.verify()
    return bytes(target.emit_object(module))
