"""The processor to generate code for, and the just-in-time compiler."""

from __future__ import annotations

import ctypes
import hashlib
import re
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import numpy as np

from autograd.compiler.backend import require_executable_memory
from autograd.support.forks import fork_safe_lock
from autograd.weights import Array

T = TypeVar("T")
_HUGE_PAGE = 2**21  # bytes
_KEPT_MODULES, _KEPT_TEXT = 128, 50_000_000  # characters, each of which becomes about a quarter of a byte of code


class Effort(IntEnum):
    """How hard LLVM works on a function."""

    NONE = 0  # one instruction after another
    LITTLE = 1  # it also keeps numbers in registers across calls and branches, which takes twice as long
    SOME = 2  # it chooses and schedules instructions with care, which takes five times as long again
    MUCH = 3  # it first runs a few passes, which turn cells into registers. Most loops gain nothing from more
    FULL = 4  # it runs all its passes, which takes as long again. They prove many checks needless


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int

    @staticmethod
    def describe(triple: str, cpu: str, features: str) -> Target:
        present = features.split(",")
        vector_bytes = 64 if "+avx512f" in present else 32 if "+avx" in present else 16
        few_registers = triple.startswith("x86") and vector_bytes < 64
        return Target(triple, cpu, features, vector_bytes, 16 if few_registers else 32)

    def lanes(self, dtype: np.dtype[Any]) -> int:
        return self.vector_bytes // dtype.itemsize

    def machine(self, effort: Effort = Effort.FULL) -> Any:
        import llvmlite.binding as llvm

        level = 2 if effort >= Effort.MUCH else min(effort, 1)
        return llvm.Target.from_triple(self.triple).create_target_machine(self.cpu, self.features, level, jit=True)


@cache
def host() -> Target:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return Target.describe(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


def parse(text: str) -> Any:
    """A module in a context of its own."""
    import llvmlite.binding as llvm

    if llvm.llvm_version_info[0] > 15:
        context = llvm.create_context()
    else:  # llvmlite 0.44 knows `ptr` only in a context that asks for it, and has no `splat` and no gaps in numbers
        context = llvm.context.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
        text = re.sub(r"splat \((.*?)\)", _each_lane, re.sub(r"%(?=\d)", "%v", text))
    module = llvm.parse_assembly(text, context)
    # In a cycle, such as a traceback makes after Ctrl-C, the context could be freed first, and the module would crash.
    weakref.finalize(module, id, context).atexit = False
    return module


def _each_lane(splat: re.Match[str]) -> str:
    """The constant written out. Its type is the last vector type before it."""
    lanes = int(re.findall(r"<(\d+) x ", splat.string[splat.string.rfind("\n", 0, splat.start()) : splat.start()])[-1])
    return f"<{', '.join([splat[1]] * lanes)}>"


_loaded: dict[object, tuple[Any, int]] = {}  # the latest last: each `main`, and the length of its text
_lock = fork_safe_lock()


def load(units: Sequence[tuple[str, Effort]], target: Target, calling: Any = None) -> Any:
    """Compile modules and link them. Return their function `main`, which takes pointers and lets go of the GIL.

    `calling` is the ctypes class for a `main` of another kind. Equal texts share their code, so it must hold no state.
    """
    key = target, calling, *((hashlib.sha256(text.encode()).digest(), effort) for text, effort in units)
    found = _loaded.get(key) or (_link(units, target, calling), sum(len(text) for text, _ in units))
    with _lock:
        _loaded.pop(key, None)
        _loaded[key] = found
        while len(_loaded) > _KEPT_MODULES or sum(length for _, length in _loaded.values()) > _KEPT_TEXT:
            del _loaded[next(iter(_loaded))]
    return found[0]


_machine = cache(Target.machine)  # not for an engine, which takes its machine with it


def _prepared(text: str, effort: Effort, target: Target) -> Any:
    import llvmlite.binding as llvm

    module, machine = parse(text), _machine(target, effort)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    if effort >= Effort.MUCH:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.loop_unrolling = options.loop_interleaving = False  # we choose the lanes
        options.slp_vectorization = False
        passes = llvm.create_pass_builder(machine, options)
        if effort is Effort.FULL or llvm.llvm_version_info[0] <= 15:  # llvmlite 0.44 offers too few singly
            manager = passes.getModulePassManager()
        else:
            manager = llvm.create_new_module_pass_manager()
            for name in ("sroa", "instruction_combine", "simplify_cfg", "loop_rotate", "simplify_cfg"):
                getattr(manager, f"add_{name}_pass")()
        manager.run(module, passes)
        llvm.ffi.lib.LLVMPY_DisposeNewModulePassManger(manager)  # some versions of llvmlite never free it
        manager.detach()
    return module


def _link(units: Sequence[tuple[str, Effort]], target: Target, calling: Any) -> Any:
    import llvmlite.binding as llvm

    require_executable_memory()
    objects = [_machine(target, effort).emit_object(_prepared(text, effort, target)) for text, effort in units]
    engine = llvm.create_mcjit_compiler(_prepared("", Effort.NONE, target), target.machine(Effort.NONE))
    for code in objects:
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    main: Any = (calling or _Main)(engine.get_function_address("main"))
    # As an attribute, the engine could be collected in a cycle after its context, and freeing it then would crash.
    weakref.finalize(main, engine.close).atexit = False
    return main


class _Main(ctypes._CFuncPtr):  # type: ignore[name-defined, misc]
    _flags_ = ctypes._FUNCFLAG_CDECL  # type: ignore[attr-defined]
    _restype_ = None


def aligned(size: int, dtype: Any, make: Callable[..., Array] = np.zeros) -> Array:
    """An array that starts on a cache line, or on a huge page if it is large.

    NumPy asks the system for huge pages, but gets them only where one fits whole. The first touch of each small page
    at the two ends would cost more than a simple formula does.
    """
    itemsize = np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE if size * itemsize >= _HUGE_PAGE else 64
    memory = make(size + 2 * boundary // itemsize, dtype)
    start = -address(memory) % boundary // itemsize
    return memory[start : start + size]


def address(array: Array) -> int:
    """NumPy's C interface fixes where an array keeps this. Reading it there is ten times quicker than asking."""
    return _address_at(id(array) + object.__basicsize__).value or 0


_address_at = ctypes.c_void_p.from_address


def pointer(array: Array) -> ctypes.c_void_p:
    """An argument for `main`. The caller keeps the array alive."""
    return ctypes.c_void_p(address(array))
