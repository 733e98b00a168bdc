"""Sequential minimal optimisation: Platt's method, with the choice of pairs of Fan, Chen and Lin (2005).

`_climb` is the textbook's loop, and `autograd.compile` makes machine code of it. A program's shapes are fixed, so its
arrays have room for `CAPACITY` rows and it is told how many there are. Then one build serves every problem.

The same loop also runs in NumPy, on all rows at once, and gives the same bits. That is the way without llvmlite, and in
a process's first fit, which is usually over sooner than the build would be.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

import autograd
from autograd.compiler.backend import has_llvm
from autograd.support.recording import scalar_loops
from autograd.weights import Array

CAPACITY = 1000
_TRIAL_STEPS = 10_000  # in NumPy, these take about as long as the build
_RUN = 8  # numbers that `_argmax` takes at a time; it divides the capacity


@scalar_loops
def _climb(rows: Iterable[Any], argmax: Callable[[Any], Any], gram: Any, state: Any, aim: Any, max_steps: Any) -> Any:
    """Raise one coefficient and lower another, until no pair's gradients differ by `aim`. Return them and the steps."""
    duals, gradient, low, high, diagonal = state[0].copy(), state[1].copy(), state[2], state[3], state[4]
    merit, steps = np.full_like(gradient, -math.inf), 0.0
    while steps < max_steps:
        for i in rows:
            merit[i] = np.where(duals[i] < high[i], gradient[i], -math.inf)
        up = argmax(merit)
        top = merit[up]
        for i in rows:  # twice what the objective would gain with this row as the other of the pair
            slope, curvature = top - gradient[i], abs(diagonal[up] + diagonal[i] - 2 * gram[up, i])
            merit[i] = np.where((duals[i] > low[i]) & (slope > aim), slope * slope / curvature, 0.0)
        down = argmax(merit)
        if not merit[down] > 0:
            break
        above, below = high[up] - duals[up], duals[down] - low[down]
        amount = min(merit[down] / (top - gradient[down]), above, below)
        # A coefficient that reaches its bound must be on it exactly.
        duals[up] = high[up] if amount == above else duals[up] + amount
        duals[down] = low[down] if amount == below else duals[down] - amount
        for i in rows:
            gradient[i] -= amount * (gram[up, i] - gram[down, i])
        steps += 1
    return duals, steps


@scalar_loops
def _argmax(count: Any, numbers: Any) -> Any:
    """Taken one by one, each comparison would wait for the last, and a step would take twice as long."""
    best, top = 0, -math.inf
    for start in range(0, count, _RUN):
        largest = max(numbers[start : start + _RUN])
        if largest > top:
            best, top = start, largest
    while numbers[best] < top:
        best += 1
    return best


@scalar_loops
def _climb_first(count: Any, *problem: Any) -> Any:
    count = int(count) % (CAPACITY + 1)  # which shows the compiler that these rows exist, and need no check
    return _climb(range(count), partial(_argmax, count), *problem)


class _Room(threading.local):
    """The program's arrays. Fresh memory would cost more than a small fit."""

    def __init__(self) -> None:
        self.gram, self.state = np.empty((CAPACITY, CAPACITY)), np.empty((5, CAPACITY))


@cache
def _program() -> tuple[autograd.Program, _Room] | None:
    """None if this file's source cannot be read, as in a frozen application."""
    room = _Room()
    with suppress(autograd.TraceError):
        return autograd.compile(_climb_first, 0, room.gram, room.state, 0.0, 0.0), room
    return None


class _Trial:
    """The steps that the first fit may yet take in NumPy."""

    steps = _TRIAL_STEPS


def note_fit() -> None:
    """A fit has ended. If it climbed, the next one builds the program: where there are two, there are often many."""
    if _Trial.steps < _TRIAL_STEPS:
        _Trial.steps = 0


def _climbed(gram: Array, state: Array, aim: float, max_steps: int) -> tuple[Array, float]:
    """The coefficients after some steps, and the effort of those. A trial counts as compiled, so that fits repeat."""
    count, is_trial = len(gram), _Trial.steps > 0
    if built := has_llvm() and not is_trial and _program():
        program, room = built
        room.gram[:count, :count], room.state[:, :count] = gram, state
        duals, steps = program(count, room.gram, room.state, aim, max_steps)
    else:  # each loop over the rows becomes one round that takes them all
        duals, steps = _climb([slice(None)], np.argmax, gram, state, aim, max_steps)
        _Trial.steps -= steps
    is_cheap = built or (is_trial and has_llvm())
    return duals[:count], steps * (count + 50 if is_cheap else 2 * count + 3000)


def move_pairs(
    gram: Array, gradient: Array, duals: Array, low: Array, high: Array, aim: float, effort: float
) -> Array | None:
    """Climb the dual objective from `duals`, where its gradient is given, until no pair's gradients differ by `aim`.

    With a large C or a nearly singular kernel that can take millions of steps, so it returns None once the `effort` is
    spent. The unit is what a compiled step spends on one row: about a nanosecond.
    """
    state = np.array([duals, gradient, low, high, gram.diagonal()])
    duals, gradient = state[:2]
    while True:
        rising, falling = movable(gradient, duals, low, high)
        top, bottom = rising.max(), falling.min()
        if top - bottom <= aim:
            return duals  # type: ignore[no-any-return]
        if effort <= 0 or not np.isfinite(top - bottom):
            return None
        # Shrinking: a row that is in no pair with a gain sits out, which soon leaves little more than the margin.
        chosen = np.flatnonzero((rising > bottom) | (falling < top))
        if len(chosen) > CAPACITY:
            chosen = working_set(rising, falling, CAPACITY)
        whole = len(gram) <= min(1.3 * len(chosen), CAPACITY)  # then picking out the others would not pay
        rows: Any = slice(None) if whole else chosen
        part = gram if whole else gram.take(chosen[:, None] * len(gram) + chosen)
        new, spent = _climbed(part, state[:, rows], aim, 2 * len(part) + 200_000 // (100 + len(part)))
        gradient -= (new - duals[rows]) @ gram[rows]
        duals[rows] = new
        effort -= spent + len(part) * len(gram) + 40_000


def movable(gradient: Array, duals: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The gradients of coefficients that can rise, else −inf, and of those that can fall, else inf."""
    return np.where(duals < high, gradient, -np.inf), np.where(duals > low, gradient, np.inf)


def working_set(rising: Array, falling: Array, size: int) -> Array:
    """Up to `size` rows that are worth solving for together."""
    chosen, can_rise, can_fall = np.zeros(len(rising), bool), np.isfinite(rising), np.isfinite(falling)
    free = can_rise & can_fall

    def add_worst(among: Array | bool, places: int) -> None:
        for order, can_move, sides in ((-rising, can_rise, 2), (falling, can_fall, 1)):
            rows, wanted = np.flatnonzero(among & can_move & ~chosen), (places - np.count_nonzero(chosen)) // sides
            chosen[rows if len(rows) <= wanted else rows[np.argpartition(order[rows], wanted)[:wanted]]] = True

    add_worst(free, size // 2)  # the rows on the margin would zigzag if they were left out
    # The worst rows tend to lie together, where a few would do for all. So a sample of the others comes first.
    level = rising[free].mean() if free.any() else (rising.max() + falling.min()) / 2
    places = (size - np.count_nonzero(chosen)) // 3
    for astray in (rising > level, falling < level):
        rows = np.flatnonzero(astray & ~chosen)
        chosen[rows[:: 1 + len(rows) // places]] = True
    add_worst(True, size)
    return np.flatnonzero(chosen)
