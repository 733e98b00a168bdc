"""Whether machine code can be had."""

from __future__ import annotations

import atexit
import warnings
from functools import cache
from typing import Any

from autograd.support.forks import hold_during_fork

_OLDEST_LLVM = 15  # that of llvmlite 0.44
_obstacles: dict[str, object] = {}  # the first that was met


class NoMachineCode(RuntimeError):
    """The system has forbidden machine code since `has_llvm` said yes. From now on it says no."""


@cache
def has_llvm() -> bool:
    """Whether llvmlite is installed and may run what it compiles. If not, one warning says why."""
    if _obstacles:
        return False
    try:
        import llvmlite.binding as llvm

        _guard(llvm.ffi.lib._lock._lock)
        if llvm.llvm_version_info[0] < _OLDEST_LLVM:
            raise ImportError("it is older than 0.44")
        llvm.check_jit_execution()
    except ModuleNotFoundError:
        _give_up("llvmlite is not installed")
    except Exception as error:  # a broken installation can raise anything
        _give_up(f"llvmlite cannot be used ({error})")
    return not _obstacles


def require_executable_memory() -> None:
    """A process may enter a sandbox at any time. LLVM would not notice, and the first call of its code would crash."""
    import llvmlite.binding as llvm

    try:
        llvm.check_jit_execution()
    except OSError as error:
        _give_up(f"llvmlite cannot be used ({error})")
        raise NoMachineCode("This process may no longer make memory executable. Call again to run in NumPy.") from error


def _give_up(reason: str) -> None:
    mine = object()
    first = _obstacles.setdefault("first", mine) is mine  # threads may meet it together
    has_llvm.cache_clear()
    if first:
        message = f"{reason}, so compiled code runs in NumPy: the same results, more slowly."
        warnings.warn(message, RuntimeWarning, stacklevel=1)


@cache
def _guard(lock: Any) -> None:
    """Let no other thread be inside LLVM at a fork or at exit. llvmlite holds `lock` during each call into it."""
    hold_during_fork(lock)
    atexit.register(_LastOut(lock).arm)


class _LastOut:
    """Takes a lock for good, so that no daemon thread is compiling while the process destroys LLVM's globals.

    Another exit function may still wait for such a thread. So this acts when `atexit` drops it, after the last of them.
    """

    def __init__(self, lock: Any) -> None:
        self._lock, self._armed = lock, False

    def arm(self) -> None:
        self._armed = True

    def __del__(self) -> None:
        if self._armed:  # `multiprocessing` drops the exit functions, uncalled, when a child starts
            self._lock.acquire()
