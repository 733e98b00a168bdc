"""Holding Ctrl-C back. Python would raise it between any two statements, where machine code hears it between rounds."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

_SIGNALS = signal.valid_signals()


def with_signals_held(run: Callable[[], None], waiting: list[Callable[[], object]]) -> None:
    """Call `run`. The handlers of signals that come meanwhile are left in `waiting`, for it to call when it can."""

    def hold(handler: Callable[..., object], *args: Any) -> None:
        waiting.append(partial(handler, *args))

    def restore(number: int, handler: Any, holder: Any) -> None:
        if signal.getsignal(number) is holder:  # or else the handler has installed another
            signal.signal(number, handler)

    with ExitStack() as stack:
        stack.callback(handle, waiting)
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                stack.callback(restore, number, handler, holder := partial(hold, handler))
                signal.signal(number, holder)
        run()


def handle(waiting: list[Callable[[], object]]) -> None:
    while waiting:
        waiting.pop(0)()
