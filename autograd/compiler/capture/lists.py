"""What Python does with lists, for those that are in the program's memory or have a recorded index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.capture.arrays import live
from autograd.compiler.capture.buffers import Column
from autograd.compiler.capture.columns import Rows, is_ragged
from autograd.compiler.capture.control import run_over, try_keeping
from autograd.compiler.capture.loops import KeptLoop
from autograd.compiler.capture.numbers import as_whole, larger, offset, operand_of, position, select, smaller
from autograd.compiler.capture.objects import StoredList, items_of, length_of, resolved, stored_list
from autograd.compiler.capture.sequences import (
    Indexed,
    Lazy,
    Mapped,
    Range,
    Reversed,
    indexed,
    item_at,
    new_range,
    pull,
)
from autograd.compiler.capture.state import Place, TooShort, current, site_of
from autograd.compiler.capture.unifying import for_writing, is_lost, mirror, unify
from autograd.compiler.ir.placing import Placed
from autograd.compiler.ir.wholes import affine
from autograd.core.value import Value
from autograd.support.recording import trace_error

_MOST_EMPTY = 64  # lists


def item(source: Any, index: Any, may_be_none: bool = False) -> Any:
    """`source[index]`, for a list or a tuple."""
    view = stored_list(source)
    if type(index) is slice:
        return _slice(source, index)
    if view is None and not isinstance(index, Value):
        if (guards := current().guards).name_of(source) and (id(source), index) not in guards.written:
            guards.contents(source)
        return source[index]
    place = position(index, length_of(source))
    found = source[place] if view is None and type(place) is int else mirror(source).get(place)
    return found if may_be_none else resolved(found)


def _indices(span: slice, length: Any) -> range | Range:
    if not any(isinstance(x, Value) for x in (span.start, span.stop, span.step, length)):
        return range(length)[span]
    step = 1 if span.step is None else range(span.step).stop
    least, most = (0, length) if step > 0 else (-1, length - 1)

    def end(given: Any, default: Any) -> Any:
        if given is None:
            return default
        given = as_whole(given)
        return smaller(larger(select(given < 0, given + length, given), least), most)

    chosen = Range(end(span.start, least if step > 0 else most), end(span.stop, most if step > 0 else least), step)
    terms, distance = affine(current().placer.apply("-", operand_of(chosen.stop), operand_of(chosen.start)))
    chosen.length = chosen.length if terms else len(range(0, distance, step))
    return chosen


def part_of_range(whole: range | Range, span: slice) -> range | Range:
    if type(whole) is range and not any(isinstance(x, Value) for x in (span.start, span.stop, span.step)):
        return whole[span]
    indices = _indices(span, whole.length if isinstance(whole, Range) else len(whole))
    ends = (whole.start + index * whole.step for index in (indices.start, indices.stop))
    return new_range(*ends, whole.step * indices.step)  # type: ignore[no-any-return]


def _slice(source: Any, span: slice) -> Any:
    indices = _indices(span, length_of(source))
    if stored_list(source) is None and type(indices) is range:
        return current().made(items_of(source)[span])
    part = collect(Mapped(lambda i: item_at(source, i), [indices]))
    return part if type(source) is list else tuple(items_of(part))


def set_item(target: list[Any], index: Any, value: Any) -> None:
    if type(index) is slice:
        return _set_slice(target, index, value)
    view = for_writing(target, isinstance(index, Value), value)
    if view is None:
        target[index] = value
        current().guards.wrote(target, index)
    else:
        view.column.replace(offset(view.start, (position(index, view.length), 1)), value)
    return None


def _set_slice(target: list[Any], span: slice, source: Any) -> None:
    values, indices = collect(source), _indices(span, length_of(target))
    if for_writing(target, type(indices) is Range or stored_list(values) is not None, *_first(values)) is None:
        target[span] = values
        return
    count = indices.length if isinstance(indices, Range) else len(indices)
    if (count == length_of(values)) is not True and operand_of(count) is not operand_of(length_of(values)):
        raise trace_error("A slice of a list was replaced by one of another length", "Build a new list instead.")
    run_over(Mapped(lambda *pair: pair, [indices, values]), lambda pair: set_item(target, *pair), [], None, _set_slice)


def _first(values: list[Any]) -> list[Any]:
    view = stored_list(values)
    return values[:1] if view is None else [view.get(0)]


def _resizing(target: list[Any], *more: Any) -> StoredList | None:
    view = for_writing(target, False, *more)
    if view is not None and view.is_row:
        raise trace_error("A row of a table changed its length in a loop or a branch", "Give the rows a fixed length.")
    return view


def append(target: list[Any], value: Any) -> None:
    view = _resizing(target, value)
    if view is None:
        target.append(value)
        return
    end = view.length
    current().write(Place(view, "length", "length"), end + 1)
    view.column.reserve(view.length)
    view.column.put(end, value)


def extend(target: list[Any], source: Any) -> None:
    run_over(collect(source) if source is target else source, lambda x: append(target, x), [], None, extend)


def pop(target: list[Any], index: Any = -1) -> Any:
    view = _resizing(target)
    if view is None:
        current().guards.contents(target)
        return target.pop(index)
    if (index == -1) is not True or isinstance(view.column, Rows):
        return real(target, "pop")(index)
    last = item(target, -1)
    current().write(Place(view, "length", "length"), view.length - 1)
    return last


def real(target: list[Any], name: str) -> Callable[..., Any]:
    """A method that only a real list has. Outside any loop or branch, a stored list can become a real one again."""
    state, view = current(), stored_list(target)
    if view is not None:
        state.opaque(f"A list's {name}() was called")
        settle(target)
    for_writing(target, False)
    state.guards.contents(target)
    return getattr(target, name)  # type: ignore[no-any-return]


def settle(handle: list[Any]) -> None:
    """Put the items back into the real list. A table, or a row of one, may then no longer be written to."""
    state, view = current(), stored_list(handle)
    if view is not None:
        handle[:] = items_of(handle)
        if view.is_row or isinstance(view.column, Rows):
            state.freeze(handle)
            state.freeze(view.column)
        else:
            state.register(state.homes, handle, None)


def collect(source: Any = ()) -> list[Any]:
    """`list(source)`, and a list comprehension."""
    state, items = current(), indexed(source)
    is_real = isinstance(source, np.ndarray) and source.dtype == object and isinstance(live(source), np.ndarray)
    # `zip(*table)` keeps a copy of each column, which a loop reads more cheaply than its Values.
    is_a_column = type(source) is tuple and id(source) in state.mirrors and Placed in map(type, source[:1])
    if is_real or (type(source) in (list, tuple, range) and not stored_list(source) and not is_a_column):
        return state.made(list(source))
    try:
        made = None if items is None else _collect_in_a_loop(items, getattr(source, "element", collect))
    except _Ragged:
        made = items = None
    if made is not None:
        if isinstance(source, Lazy):
            source.take_over(to_the_end=True)
        return made
    if items is not None or not isinstance(source, Lazy) or source.pulling is not None:
        return state.made(list(pull(source)))
    out: list[Any] = state.made([])
    run_over(source, lambda x: append(out, x), [], None, collect)
    return out


class _Ragged(BaseException):
    """The items hold lists of different lengths, for which room can only be made one by one."""


def _collect_in_a_loop(items: Indexed, named: Any) -> list[Any] | None:
    state, count, columns = current(), items.length(), list[Column]()
    if type(count) is int and count <= (1 if state.is_a_model else 8):
        return None
    outer = state.region

    def one_round(index: Any) -> None:
        value = items.at(index)
        columns.append(column := unify([value], [state.region]))
        if is_lost(column):
            raise trace_error(
                f"A loop made a list of {type(value).__name__}s", "Only numbers can be held in a program."
            )
        if type(count) is int and count <= _MOST_EMPTY and isinstance(column, Rows) and column.shape == (0,):
            raise TooShort  # the rows are about to be appended to, and the rows of a table cannot be
        if is_ragged(column):
            raise _Ragged
        column.allocate(count, outer)
        column.put(index, value)

    if not try_keeping(KeptLoop(count, one_round, [], site_of(named)), must=type(count) is not int):
        return None
    return StoredList(columns[-1], 0, count).handle() if columns else state.made([])


def combine(name: str, left: Any, right: Any) -> Any:
    """`+` and `*` where a list is stored or a count is recorded."""
    if name == "add":
        out = collect(left)
        extend(out, right)
        return out
    source, times = (left, right) if type(left) is list else (right, left)
    items = items_of(source)
    total = Range(0, as_whole(times, "A count") * len(items), 1)
    return collect(Mapped(lambda i: items[0] if len(items) == 1 else item_at(source, i % len(items)), [total]))


def reverse(target: list[Any]) -> None:
    if (view := stored_list(target)) is None or isinstance(view.column, Rows):
        return real(target, "reverse")()  # type: ignore[no-any-return]
    backwards = collect(Reversed(Indexed(lambda: view.length, lambda i: item_at(target, i))))
    return run_over(new_range(view.length), lambda i: set_item(target, i, item_at(backwards, i)), [], None, reverse)


METHODS: dict[str, Callable[..., Any]] = {
    "append": append,
    "extend": extend,
    "pop": pop,
    "copy": collect,
    "reverse": reverse,
}
