"""Built-in functions in plain Python. They are rewritten like the user's code, so their loops can be kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

NO_DEFAULT: Any = object()


def total(items: Iterable[Any], /, start: Any = 0) -> Any:
    for x in items:
        start = start + x
    return start


def product(items: Iterable[Any], /, start: Any = 1) -> Any:
    for x in items:
        start = start * x
    return start


def mean(items: Iterable[Any]) -> Any:
    running, count = -0.0, 0
    for x in items:
        running, count = running + x, count + 1
    if count == 0:
        raise ValueError("mean needs at least one value but got none.")
    return running / count


def dot(a: Iterable[Any], b: Iterable[Any]) -> Any:
    running = -0.0
    for x, y in zip(a, b, strict=True):
        running = running + x * y
    return running


def any_(items: Iterable[Any]) -> bool:
    for x in items:  # noqa: SIM110
        if x:
            return True
    return False


def all_(items: Iterable[Any]) -> bool:
    for x in items:  # noqa: SIM110
        if not x:
            return False
    return True


def best(is_max: bool, items: Iterable[Any], key: Callable[[Any], Any] | None = None, default: Any = NO_DEFAULT) -> Any:
    """The first of the largest, or of the smallest."""
    chosen = score = None
    for x in items:
        own = x if key is None else key(x)
        if score is None or (own > score if is_max else own < score):
            chosen, score = x, own
    if score is not None:
        return score if key is None else chosen
    if default is NO_DEFAULT:
        raise ValueError(f"{'max' if is_max else 'min'}() arg is an empty sequence")
    return default


def best_in_list(is_max: bool, items: Sequence[Any]) -> Any:
    """The same for numbers, of which there is surely one. No round need ask whether it is the first."""
    chosen = items[0]
    for x in items:
        if x > chosen if is_max else x < chosen:
            chosen = x
    return chosen


def index(items: Sequence[Any], wanted: Any) -> int:
    for i, x in enumerate(items):
        if x == wanted:
            return i
    raise ValueError("The item is not in the list.")


def count(items: Iterable[Any], wanted: Any) -> Any:
    return sum(1 for x in items if x == wanted)


def compared(test: Callable[[Any, Any], Any], left: Sequence[Any], right: Sequence[Any]) -> Any:
    """Lists and tuples compare as their first items that differ do."""
    for a, b in zip(left, right, strict=False):
        if a != b:
            return test(a, b)
    return test(len(left), len(right))


def chained(sources: Iterable[Iterable[Any]]) -> Iterable[Any]:
    return (x for source in sources for x in source)


def nested(ranges: Sequence[Iterable[int]]) -> Iterable[tuple[int, ...]]:
    if len(ranges) == 1:
        return ((i,) for i in ranges[0])
    return ((i, *rest) for i in ranges[0] for rest in nested(ranges[1:]))


def reduce(function: Callable[[Any, Any], Any], items: Iterable[Any], state: Any = NO_DEFAULT) -> Any:
    if state is NO_DEFAULT:
        items = list(items)
        state, items = items[0], items[1:]
    for x in items:
        state = function(state, x)
    return state
