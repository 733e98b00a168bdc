"""Running a user's function under the rules for recording."""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from autograd.core.value import Value
from autograd.functions.requiring import fill_in
from autograd.support import recording
from autograd.support.recording import Recording
from autograd.support.selected import WHERE
from autograd.weights import Array

T = TypeVar("T")


def trace(run: Callable[[Recording], T]) -> T:
    """Call `run` while recording, and refuse it if it draws from a global random generator."""
    before = _random_state()
    result = recording.record(run)
    if _random_state() != before:
        # Another thread may have drawn. Only a draw of `run` itself comes at the same moment twice.
        draws = _find_draws(run)
        own = sorted(draws & _find_draws(run)) if draws else []
        if own:
            way_out = "The program would reuse that one draw. Draw outside, and pass the numbers in as an argument."
            raise recording.trace_error("A random number was drawn", way_out, own[0][1:])
    return result


def _random_state() -> tuple[Any, bytes]:
    return random.getstate(), pickle.dumps(np.random.get_state(legacy=False))


class _Enough(BaseException):
    """Ends the search for draws, which is slow."""


def _find_draws(run: Callable[[Recording], Any]) -> set[tuple[int, str, int]]:
    """Run again line by line, and give the first moments and places at which a generator moved."""
    draws: set[tuple[int, str, int]] = set()
    state, moment, place = _random_state(), 0, ("", 0)

    def watch(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal state, moment, place
        if recording.is_library(frame) or frame.f_globals is vars(random):
            return None
        now = _random_state()
        if now != state and moment:
            draws.add((moment, *place))
            if len(draws) == 50:
                raise _Enough
        running = (
            frame.f_back if event == "return" and frame.f_back and not recording.is_library(frame.f_back) else frame
        )
        state, moment, place = now, moment + 1, (running.f_code.co_filename, running.f_lineno)
        return watch

    def watched(current: Recording) -> None:
        debugger = sys.gettrace()
        try:
            sys.settrace(watch)
            run(current)
        finally:
            sys.settrace(debugger)

    try:
        recording.record(watched)
    except _Enough:
        return draws
    if _random_state() != state:
        draws.add((moment, *place))
    return draws


@dataclass(frozen=True)
class Checks:
    """The messages of a recording's `require` calls, and whether each shows a number.

    If there are any, a tape has two more outputs: the first check that failed, counted from 1, and its number.
    """

    messages: tuple[tuple[str, bool], ...]

    def __bool__(self) -> bool:
        return bool(self.messages)

    def error(self, failed: float, shown: Any, where: str = "") -> ValueError:
        message, shows = self.messages[int(failed) - 1]
        return ValueError(where + fill_in(message, shown if shows else None))

    def raise_first(self, outputs: Sequence[Array], prefix: str = "") -> None:
        """Given a tape's outputs for many rows, raise for the first row that failed a check."""
        if self.messages and outputs[-2].any():
            row = int(np.flatnonzero(outputs[-2])[0])
            raise self.error(outputs[-2][row], outputs[-1][row], f"In {prefix}row {row}: ")


def check_outputs(checks: Sequence[tuple[Value, str, Any]]) -> tuple[Checks, list[Any]]:
    """The `Checks` of a recording, and its two further outputs."""
    failed, shown = 0.0, 0.0
    for number, (condition, _, value) in reversed(list(enumerate(checks, start=1))):
        failed = WHERE(condition, failed, float(number))
        shown = shown if value is None else WHERE(condition, shown, value)
    return Checks(tuple((message, value is not None) for _, message, value in checks)), [
        failed,
        shown,
    ] if checks else []
