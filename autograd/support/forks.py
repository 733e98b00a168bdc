"""Surviving `fork`. The child has one thread, so whatever the others were in the middle of stays half done there.

Work that is harmless to abandon needs only a lock that the child finds open: `fork_safe_lock`. A call into a C library
must end first: `hold_during_fork`. So must an import that our code has set off, or the child would hang on that module.
"""

from __future__ import annotations

import _imp
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType
from typing import Any

_PATIENCE = 30  # seconds; an import may itself be waiting for the forking thread

_opened: weakref.WeakSet[Any] = weakref.WeakSet()
_held = [threading.RLock()]  # the first guards the list
_taken = threading.local()


def in_child(reset: Callable[[], object], prepare: Callable[[], object] = bool) -> None:
    """Call `reset` in the child after each fork, and `prepare` in the forking thread before it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=prepare, after_in_child=reset)


def fork_safe_lock() -> threading.RLock:
    """A re-entrant lock that is open in a forked child if another thread held it."""
    _opened.add(lock := threading.RLock())
    return lock


def hold_during_fork(lock: threading.RLock) -> threading.RLock:
    """Make each fork wait until no other thread holds `lock`."""
    with _held[0]:
        if lock not in _held:
            _held.append(lock)
    return lock


def _imports_for_us(frame: FrameType | None) -> bool:
    importing = False
    while frame is not None:
        importing = importing or frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        if importing and str(frame.f_globals.get("__name__")).partition(".")[0] in ("autograd", "nn"):
            return True
        frame = frame.f_back
    return False


def _take_all(stack: ExitStack, deadline: float) -> bool:
    for lock in _held:
        if not lock.acquire(timeout=0.05):
            return False
        stack.callback(lock.release)
    _imp.acquire_lock()  # no import can start now
    stack.callback(_imp.release_lock)
    stacks = sys._current_frames()
    del stacks[threading.get_ident()]
    return time.monotonic() > deadline or not any(map(_imports_for_us, stacks.values()))


def _before_fork() -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        with ExitStack() as stack:  # all or none, since the holder of one lock may need another
            if _take_all(stack, deadline):
                _taken.locks = stack.pop_all()
                return
        time.sleep(0.001)


def _after_fork() -> None:
    vars(_taken).pop("locks", ExitStack()).close()


def _open_locks() -> None:
    for lock in _opened:
        if lock.acquire(blocking=False):  # it is open, or the forking thread's own
            lock.release()
        else:
            lock._at_fork_reinit()  # as `logging` does with its locks


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
in_child(_open_locks)
