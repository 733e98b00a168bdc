"""The clock that orders nodes, and the state of a thread while `compile` records it."""

from __future__ import annotations

import gc
import itertools
import linecache
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

MAX_OPS = 3_000_000


class TraceError(RuntimeError):
    """The function did something that a recording cannot replay on other inputs."""


@dataclass
class Recording:
    checks: list[tuple[Any, str, Any]] = field(default_factory=list)  # the arguments of each `require`
    ops: int = 0


class _ThisThread(threading.local):
    recording: Recording | None = None
    transforms: int = 0  # how many calls of grad and its kin are running


this_thread = _ThisThread()
active: list[Recording] = []  # in all threads; testing it for emptiness is quicker than asking `this_thread`
_lock = threading.Lock()
_collector_was_on = True

_clock = itertools.count(1).__next__
tick: Callable[[], int] = _clock


def _counted_tick() -> int:
    recording = this_thread.recording
    if recording is not None:
        recording.ops += 1
        if recording.ops > MAX_OPS:
            raise too_large()
    return _clock()


def too_large() -> TraceError:
    return TraceError(
        f"The recording passed the limit of {MAX_OPS:,} ops. Loops are unrolled, so compile the body of a long loop "
        "and call it repeatedly, or use program.map for many rows."
    )


@contextmanager
def record() -> Iterator[Recording]:
    """Mark this thread as recording.

    Eager code pays nothing for the size limit, because the counting clock is swapped in only here. The cycle
    collector rests meanwhile: graphs have no cycles, and scanning them would take as long as building them.
    """
    global tick, _collector_was_on
    outer, recording = this_thread.recording, Recording()
    with _lock:
        if not active:
            _collector_was_on = gc.isenabled()
            gc.disable()
        active.append(recording)
        tick = _counted_tick
    this_thread.recording = recording
    try:
        yield recording
    finally:
        this_thread.recording = outer
        with _lock:
            active.pop()
            if not active:
                tick = _clock
                if _collector_was_on:
                    gc.enable()


def is_library(frame: FrameType) -> bool:
    """Whether the frame runs our code or a library's on our behalf, as opposed to the user's."""
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("autograd", "nn", "numpy", "copy", "pickle")


def trace_error(problem: str, way_out: str, place: tuple[str, int] | None = None) -> TraceError:
    """An error that quotes the user's line: the one at `place`, or else the one that is running."""
    if place is None:
        frame = sys._getframe()
        while frame.f_back is not None and is_library(frame):
            frame = frame.f_back
        place = frame.f_code.co_filename, frame.f_lineno
    source = linecache.getline(*place).strip()
    quoted = f"\n    {source}" if source else ""
    file = "a notebook cell" if "ipykernel" in place[0] else place[0]
    return TraceError(f"{problem} while recording, at {file}, line {place[1]}:{quoted}\n{way_out}")


def refuse(problem: str, way_out: str) -> None:
    """Raise `TraceError` if this thread is recording."""
    if this_thread.recording is not None:
        raise trace_error(problem, way_out)
