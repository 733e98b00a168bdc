"""An optimizer's `coefficients` and `update`, in the forms that compiled steps take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from autograd import Value, where
from autograd.compiler.batches.rules import Rule, record_rule
from autograd.weights import Array
from nn.optimizers import SGD, Adam, Optimizer


def _is_plain(optimizer: Optimizer) -> bool:
    return type(optimizer) in (SGD, Adam) and not {"update", "coefficients"} & vars(optimizer).keys()


@contextmanager
def _restored(optimizer: Optimizer) -> Iterator[dict[str, Any]]:
    before = dict(vars(optimizer))
    try:
        yield before
    finally:
        vars(optimizer).clear()
        vars(optimizer).update(before)


def coefficients(optimizer: Optimizer, first: int, count: int) -> Array | None:
    """A row for each step after `first`, as `step()` would get them. None if they cannot be had ahead of time."""
    if _is_plain(optimizer) and not callable(optimizer.lr):  # type: ignore[attr-defined]
        table = np.empty((count, len(columns := optimizer.coefficients(np.arange(first + 1.0, first + count + 1)))))
        for k, column in enumerate(columns):
            table[:, k] = column
        return table
    if {"state", "params"} & set(getattr(optimizer.coefficients, "__code__", _is_plain.__code__).co_names):
        return None
    with _restored(optimizer) as before:
        rows = []
        for optimizer.steps in range(first, first + count):
            rows.append(tuple(optimizer.coefficients(optimizer.steps + 1)))
            if len(rows) == 1 and any(np.ndim(x) for x in rows[0]):
                return None
        has_changed = any(x is not before.get(key) for key, x in vars(optimizer).items() if key != "steps")
    return None if has_changed else np.array(rows, float).reshape(count, -1)


def move_rule(optimizer: Optimizer, extras: Sequence[str], shared: int, dtype: np.dtype[Any]) -> Rule | None:
    """`update` for one weight, or None if it needs more than that weight's own numbers, as a norm does."""
    if not _is_plain(optimizer):
        return _record_move(optimizer, extras, shared, dtype)
    key = type(optimizer), optimizer.memory, tuple(extras), dtype
    return _plain_rules.get(key) or _plain_rules.setdefault(key, _record_move(optimizer, extras, shared, dtype))


_plain_rules: dict[object, Rule | None] = {}


def _record_move(optimizer: Optimizer, extras: Sequence[str], shared: int, dtype: np.dtype[Any]) -> Rule | None:
    tiny, memory, is_plain = float(np.finfo(dtype).tiny) * 2**20, optimizer.memory, _is_plain(optimizer)

    def move(weight: Any, gradient: Any, *rest: Any) -> list[Any]:
        own = dict(zip(extras, rest[memory:], strict=False))
        moved, *state = optimizer._updated(weight * 1.0, gradient * 1.0, rest[:memory], rest[memory + len(extras) :])
        moved = moved if is_plain else moved + 0.0 * gradient  # so that a NaN shows, even through `sign`
        # The state of a dead unit decays into the subnormal numbers, on which many processors are 100 times slower.
        state = [where(abs(x) < tiny, 0.0, x) for x in state]
        return [where(own["trained"], moved, weight) if "trained" in own else moved, *state]

    with _restored(optimizer) as before:
        optimizer.steps = Value(1.0)  # type: ignore[assignment]  # a rule that reads it is then no rule
        rule = record_rule(move, 2 + memory + len(extras), shared, is_plain)
        has_changed = any(x is not before.get(key) for key, x in vars(optimizer).items() if key != "steps")
    return None if has_changed else rule


@cache
def adjust_rule(memory: int, extras: tuple[str, ...]) -> Rule | None:
    """The gradient with the pull of the penalty, and with 0 for what is not trained."""

    def adjust(weight: Any, gradient: Any, *rest: Any) -> list[Any]:
        own = dict(zip(extras, rest[memory:], strict=True))
        gradient = gradient + own["decay"] * weight if "decay" in own else gradient
        return [where(own["trained"], gradient, 0.0) if "trained" in own else gradient]

    return record_rule(adjust, 2 + memory + len(extras), 0, is_trusted=True) if extras else None
