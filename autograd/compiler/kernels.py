"""From a finished program to what runs it: machine code where that can be had, and else NumPy."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from autograd.compiler.backend import NoMachineCode, has_llvm
from autograd.compiler.interpreter.flow import Interpreted
from autograd.compiler.ir.statements import Block, Statement
from autograd.compiler.llvm import target
from autograd.compiler.llvm.loops.frames import Kernel


def kernel_of(program: Block, dtype: np.dtype[Any], rows: Statement | None) -> Any:
    """`rows` is the number that a failed check reports as its row."""
    if has_llvm():
        with suppress(NoMachineCode):
            return Kernel(program, dtype, rows)
    return Interpreted(program, dtype, rows)


def register_of(dtype: np.dtype[Any]) -> int:
    """How many floats fill a vector register, or 0 if there is no machine code."""
    return target.host().lanes(dtype) if has_llvm() else 0
