"""The threads of the BLAS libraries that NumPy and SciPy bring."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from autograd.support import forks

_searching = forks.hold_during_fork(threading.RLock())  # the search holds a lock of the system's loader
_limiting = forks.fork_safe_lock()
_before_our_limit: list[list[int]] = []


@cache
def _libraries(purpose: str) -> Any:
    """Finding them takes longer than a small fit. Each purpose looks once, since SciPy's may be loaded in between."""
    from threadpoolctl import ThreadpoolController

    with _searching:
        return ThreadpoolController().select(user_api="blas")


def allowed_threads() -> list[int]:
    """How many threads the user allows each library that can use several."""
    if before := _before_our_limit[:1]:
        return before[0]
    threaded = (x for x in _libraries("read").lib_controllers if getattr(x, "threading_layer", "") != "disabled")
    return [threads for library in threaded if (threads := library.num_threads)]


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold the libraries to one thread. `allowed_threads` does not change."""
    with ExitStack() as stack:
        # The limit is global. A second thread would find it set, and "restore" that for good.
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            _before_our_limit.append(allowed_threads())
            stack.callback(_before_our_limit.pop)
            stack.enter_context(_libraries("limit").limit(limits=1))
        yield
