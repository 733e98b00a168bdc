"""How a running program may end early, and how much memory it may take, with either backend."""

from __future__ import annotations

from typing import Any

from autograd.compiler.ir.statements import Failure
from autograd.functions.requiring import fill_in

MOST_BYTES = 2**31  # that one thread may hold during a call, in lists, arrays and histories
KEPT_BYTES = 2**28  # up to here the memory is kept for the next call


class Failed(Exception):
    """A check failed. `row` means something only under `map`."""

    def __init__(self, failure: Failure, shown: Any, row: int) -> None:
        self.failure, self.shown, self.row = failure, shown, row

    def error(self, prefix: str = "") -> BaseException:
        return self.failure.error(prefix + fill_in(self.failure.message, self.shown if self.failure.shows else None))


class Stopped(Exception):
    """Ends the work of a thread that is no longer needed."""


def require_room(size: int, others: int) -> int:
    """Return the most bytes that a buffer may have beside `others`."""
    if size + others > MOST_BYTES:
        raise MemoryError(
            f"The program needs more than {MOST_BYTES / 2**30:g} GiB for its lists, or for the history that a gradient "
            "through its loops keeps. Take fewer rounds in a call, or differentiate by four inputs or fewer, for "
            "which forward mode needs no history."
        )
    return MOST_BYTES - others
