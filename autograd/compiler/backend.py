"""Whether machine code can be had."""

from __future__ import annotations

import warnings
from functools import cache


@cache
def has_llvm() -> bool:
    """Whether llvmlite is installed. If it is not, the first call says so."""
    try:
        import llvmlite.binding  # noqa: F401
    except ImportError:
        message = "llvmlite is not installed, so compiled code runs in NumPy: the same results, more slowly."
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return False
    return True
