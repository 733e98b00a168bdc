"""What a `for` can run over, as a length and the item at an index, either of which may be recorded.

`zip`, `enumerate` and generator expressions become lazy objects of our own, which are also ordinary iterators.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import is_
from typing import Any

import numpy as np

from autograd.arrays.objects import Shaped
from autograd.compiler.capture.arrays import StoredArray, live, stored
from autograd.compiler.capture.dtypes import indexed_as_eagerly
from autograd.compiler.capture.guards import is_ours, is_users
from autograd.compiler.capture.numbers import Whole, as_whole, larger, offset, operand_of, range_of, smaller, within
from autograd.compiler.capture.objects import items_of, length_of, resolved, stored_list
from autograd.compiler.capture.state import current, variables_of
from autograd.compiler.capture.ties import bare, is_bare
from autograd.compiler.capture.unifying import mirror
from autograd.compiler.ir.wholes import affine
from autograd.core.value import Value
from autograd.functions.elementwise import is_masked_array
from autograd.support import recording
from autograd.support.conditions import Condition
from autograd.support.recording import trace_error


@dataclass
class Indexed:
    length: Callable[[], Any]  # a list may grow meanwhile
    at: Callable[[Any], Any]  # takes an index that is known to be in range
    holds_objects: bool = False  # whether the items are rows or the like, which a recorded index would have to copy


class Range:
    """A `range` with a recorded end."""

    def __init__(self, start: Any, stop: Any, step: Any) -> None:
        self.start, self.stop, self.step = start, stop, step
        current().check(operand_of(step != 0), ValueError, "The step of a range must not be zero.")
        if type(step) is int:
            distance = stop - start if step > 0 else start - stop
            terms, constant = affine(operand_of(distance))
            distance = distance if terms else constant  # as in `range(start, start + 4)`
            self.length = larger((distance + abs(step) - 1) // abs(step), 0)
        else:
            self.length = larger(-((start - stop) // step), 0)

    def at(self, index: Any) -> Any:
        if type(self.step) is not int:
            return self.start + index * self.step
        (low, high), (least, most) = range_of(self.start), range_of(self.stop)
        item = offset(self.start, (index, self.step))
        # What is known here holds only inside the loop. With a plain index, the same statement may stand outside it.
        return (
            within(item, *((low, most - 1) if self.step > 0 else (least + 1, high))) if type(index) is Whole else item
        )

    def __len__(self) -> int:
        return range(self.length).stop

    def __iter__(self) -> Iterator[Any]:
        return map(self.at, range(self.length))


def new_range(*ends: Any) -> Any:
    if not any(isinstance(x, Value) for x in ends) or not 1 <= len(ends) <= 3:
        return range(*ends)
    whole = [as_whole(x, "A count") for x in ends]
    return Range(*([0, *whole, 1] if len(whole) == 1 else [*whole, 1][:3]))


def indexed(source: Any) -> Indexed | None:
    """None if the items can only be had in turn."""
    kind = type(source)
    if kind is range:
        if max(abs(source.start), abs(source.stop)) >= 2**62:
            return None
        return Indexed(
            source.__len__, lambda i: source[i] if type(i) is int else offset(source.start, (i, source.step))
        )
    if kind is Range:
        return Indexed(lambda: source.length, source.at)
    if kind is list or kind is tuple:
        current().guards.contents(source)
        holds_objects = bool(source) and not stored_list(source) and not isinstance(source[0], (int, float, Value))
        return Indexed(lambda: length_of(source), lambda i: item_at(source, i), holds_objects)
    if isinstance(source, (np.ndarray, StoredArray)) and source.ndim and not is_masked_array(source):
        return Indexed(source.__len__, lambda i: array_item(source, i))
    if are_parameters(source):
        return indexed(current().made(list(source)))
    return source.indexed() if isinstance(source, Lazy) else None


def are_parameters(x: Any) -> bool:
    """Whether it is what `parameters()` gives: our only sequence, which never changes."""
    return isinstance(x, Sequence) and is_ours(type(x))


def item_at(source: Sequence[Any], index: Any) -> Any:
    view = stored_list(source) if type(index) is int else mirror(source)
    return source[index] if view is None else resolved(view.get(index))


def array_item(array: Any, index: Any) -> Any:
    result = _array_item(array, index)
    return bare(result) if is_bare(array) else result


def _array_item(array: Any, index: Any) -> Any:
    if not isinstance(array, StoredArray):
        entries = index if type(index) is tuple else (index,)
        parts = (y for x in entries for y in ((x.start, x.stop, x.step) if type(x) is slice else (x,)))
        is_recorded = any(
            isinstance(x, (Value, StoredArray)) or (isinstance(x, Shaped) and array.dtype != object) for x in parts
        )
        array = stored(array) if is_recorded else live(array)
    return indexed_as_eagerly(array[index], array)


def pull(source: Any) -> Iterator[Any]:
    """The items in turn, for a loop that is unrolled."""
    state = current()
    if isinstance(source, Lazy):
        return iter(source)
    if (items := indexed(source)) is not None:
        return state.made(InTurn(items))
    if isinstance(source, Iterator):
        require_own(source)
        return iter(source)
    if is_users(type(source)) and hasattr(type(source), "__iter__"):
        return pull(recording.callee(type(source).__iter__)(source))
    if not isinstance(source, (dict, set, frozenset, str, type({}.items()), type({}.keys()), type({}.values()))):
        state.guards.everything(source)
    state.guards.contents(source)
    iterator: Iterator[Any] = iter(source)
    return state.made(iterator)


class InTurn:
    """The items one at a time."""

    def __init__(self, items: Indexed) -> None:
        self.items, self.taken = items, 0

    def __iter__(self) -> Iterator[Any]:
        return self

    def has_more(self) -> bool:
        return self.taken < range(self.items.length()).stop

    def __next__(self) -> Any:
        if not self.has_more():
            raise StopIteration
        self.taken += 1
        return self.items.at(self.taken - 1)


def require_own(iterator: Any) -> None:
    """To take an item from an iterator changes it, which can be neither undone nor repeated."""
    state = current()
    if name := state.guards.name_of(iterator):
        raise trace_error(
            f"{name}, an iterator from outside the function, was advanced",
            "The program would reuse those items. Pass them in as an argument.",
        )
    if state.birth(iterator) is not state.region:
        state.opaque("An iterator was advanced")


class Lazy:
    """An iterator that a loop can take over whole, as long as no item has been pulled from it."""

    def __init__(self) -> None:
        self.pulling: Iterator[Any] | None = None
        current().made(self)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        require_own(self)
        if self.pulling is None:
            self.pulling = self.start()
        return next(self.pulling)

    def start(self) -> Iterator[Any]:
        raise NotImplementedError

    def whole(self) -> Indexed | None:
        raise NotImplementedError

    def sources(self) -> Sequence[Any]:
        raise NotImplementedError

    def chain(self) -> list[Lazy]:
        return [self, *(x for source in self.sources() if isinstance(source, Lazy) for x in source.chain())]

    def indexed(self) -> Indexed | None:
        chain = self.chain()
        return self.whole() if all(x.pulling is None for x in chain) and len(set(chain)) == len(chain) else None

    def take_over(self, to_the_end: bool) -> None:
        """A loop has used it by index. How far a loop that may stop early got, or one part of a `zip`, is not known."""
        for each in self.chain():
            require_own(each)
            each.pulling = iter(()) if to_the_end and each is self else unknown_rest()


def unknown_rest() -> Iterator[Any]:
    current().suspect_loops()
    raise trace_error("An iterator was used again after a loop had taken items from it", "Make a list of it first.")
    yield


class Mapped(Lazy):
    """`map`. With a function that makes a tuple it is `zip`, and with a count as well it is `enumerate`."""

    def __init__(self, function: Callable[..., Any], sources: Sequence[Any], strict: bool = False) -> None:
        super().__init__()
        self.function, self._sources, self.strict = function, sources, strict

    def sources(self) -> Sequence[Any]:
        return self._sources

    def start(self) -> Iterator[Any]:
        return (self.function(*items) for items in zip(*map(pull, self._sources), strict=self.strict))

    def whole(self) -> Indexed | None:
        parts = [x for x in map(indexed, self._sources) if x is not None]
        if not parts or len(parts) < len(self._sources):
            return None

        def length() -> Any:
            shortest, *others = (part.length() for part in parts)
            for other in others:
                if self.strict:
                    current().check(operand_of(other == shortest), ValueError, "The arguments of zip differ in length.")
                shortest = min(shortest, other) if type(shortest) is type(other) is int else smaller(shortest, other)
            return shortest

        return Indexed(length, lambda i: self.function(*[x.at(i) for x in parts]), any(x.holds_objects for x in parts))


class Reversed(Lazy):
    def __init__(self, items: Indexed) -> None:
        super().__init__()
        count = items.length()
        self._items = Indexed(lambda: count, lambda i: items.at(_from_the_end(i, count)), items.holds_objects)

    def sources(self) -> Sequence[Any]:
        return ()

    def start(self) -> Iterator[Any]:
        return InTurn(self._items)

    def whole(self) -> Indexed:
        return self._items


def _from_the_end(index: Any, count: Any) -> Any:
    place = offset(count - 1, (index, -1))
    return within(place, 0, range_of(count)[1] - 1) if type(index) is Whole else place


class Generator(Lazy):
    """A generator expression, in the parts that `expressions` cuts it into."""

    def __init__(self, first: Any, scope: Callable[..., Any]) -> None:
        super().__init__()
        cells, self.clauses, self.element = scope(*[None] * scope.__code__.co_argcount)
        self.first, self.variables = first, variables_of(cells)
        self._places = {place.name: place for place in self.variables}

    def sources(self) -> Sequence[Any]:
        return (self.first,)

    def bind(self, pattern: Any, item: Any) -> None:
        if type(pattern) is str:
            self._places[pattern.lstrip("*")].set(item)
            return
        for part, each in zip(pattern, split(item, pattern), strict=True):
            self.bind(part, each)

    def start(self, depth: int = 0) -> Iterator[Any]:
        source, pattern, tests = self.clauses[depth]
        for item in pull(source() if depth else self.first):
            self.bind(pattern, item)
            if all(decided(test()) for test in tests):
                yield from self.start(depth + 1) if depth + 1 < len(self.clauses) else (self.element(),)

    def whole(self) -> Indexed | None:
        (_, pattern, tests), *more = self.clauses
        if tests or more or (items := indexed(self.first)) is None:
            return None

        def at(index: Any) -> Any:
            self.bind(pattern, items.at(index))
            return self.element()

        return Indexed(items.length, at, items.holds_objects)


def split(value: Any, pattern: tuple[Any, ...]) -> list[Any]:
    """The part of `value` for each target of an unpacking."""
    stars = [i for i, part in enumerate(pattern) if type(part) is str and part.startswith("*")]
    items = (
        list(pull(value)) if stars else [item for item, _ in zip(pull(value), range(len(pattern) + 1), strict=False)]
    )
    if len(items) < len(pattern) - len(stars) or (not stars and len(items) > len(pattern)):
        problem = "too many" if len(items) > len(pattern) else "not enough"
        raise ValueError(f"{problem} values to unpack (expected {len(pattern) - len(stars)})")
    for i in stars:
        end = len(items) - (len(pattern) - i - 1)
        items[i:end] = [current().made(items[i:end])]
    return items


def truth(x: Any) -> Any:
    """`bool(x)`, or the recorded condition for it."""
    if type(x) is bool or not current().is_active:
        return bool(x)
    if isinstance(x, Value):
        return x if isinstance(x, Condition) else x != 0
    if isinstance(x, (np.ndarray, StoredArray)) and x.size == 1:
        return truth(array_item(x, (0,) * x.ndim))
    if stored_list(x) or type(x) is Range:
        return (x.length if type(x) is Range else length_of(x)) > 0
    for special in ("__bool__", "__len__") if is_users(type(x)) else ():
        if hasattr(type(x), special):
            return truth(recording.callee(getattr(type(x), special))(x))
    current().guards.contents(x)
    return bool(x)


def decided(x: Any) -> bool:
    """For a branch that cannot be recorded."""
    return bool(truth(x))


def exported(x: Any, depth: int = 0) -> Any:
    """`x` for code that only reads it, and is not rewritten: real lists and arrays with their present contents."""
    kind = type(x)
    if kind is list or kind is tuple:
        items = items_of(x)
        if depth > 32 or (items is x and all(type(item) in _PLAIN for item in x)):
            return x
        new = [exported(item, depth + 1) for item in items]
        return x if items is x and all(map(is_, new, x)) else kind(new)
    if kind is dict:
        current().guards.contents(x)
        values = exported(list(x.values()), depth)
        return x if all(map(is_, values, x.values())) else dict(zip(x, values, strict=True))
    if isinstance(x, Lazy):
        return map(exported, x)
    return live(x) if isinstance(x, np.ndarray) else x


_PLAIN = {float, int, Value, str, bool}
