"""Finding one form for several objects, and moving a list into the program's memory in the form of its items.

For `(1, [x, y])` and `(2, [z, 0.0])`, `unify` finds a tuple of a whole number and a row of two floats.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, takewhile
from typing import Any

import numpy as np

from autograd.arrays.selections import Selection
from autograd.compiler.capture.arrays import SMALL, StoredArray, stored, strides_of
from autograd.compiler.capture.buffers import Column, Numbers
from autograd.compiler.capture.columns import (
    Objects,
    Optional,
    Record,
    Rows,
    Same,
    Views,
    depth_of,
    fields_of,
    has_moved,
    is_ragged,
    is_taken,
    key_of,
    layout_of,
    location_of,
)
from autograd.compiler.capture.dtypes import narrow_type
from autograd.compiler.capture.guards import ATOMS
from autograd.compiler.capture.numbers import kind_of
from autograd.compiler.capture.objects import (
    ARRAYS,
    NOTHING,
    Lost,
    Maybe,
    StoredList,
    is_fresh,
    items_of,
    storage_of,
    stored_list,
)
from autograd.compiler.capture.plain import joined
from autograd.compiler.capture.state import UNSET, Again, Region, current
from autograd.compiler.capture.ties import are_bare
from autograd.compiler.ir.builder import widest
from autograd.compiler.ir.statements import MOST
from autograd.core.value import Value
from autograd.support.recording import trace_error

_FEW_OBJECTS, _MOST_LAYERS = 8, 64


def unify(values: Sequence[Any], regions: Sequence[Region] = (), is_variable: bool = False, depth: int = 0) -> Column:
    """A column that can hold each of the values. What was made in one of the `regions` must be copied out of it.

    A variable may hold lists and arrays as copies. In a list they must keep their identity.
    """
    if len(values) > 64 and not is_variable and set(map(type, values)) == {Value}:  # such as a table of weights
        values = values[:1] if current().types.keys().isdisjoint(map(id, values)) else values
    values = [x for x in values if x is not NOTHING]
    kinds = {kind_of(x) for x in {type(x): x for x in values}.values()}
    first = values[0] if values else NOTHING
    largest = 2**53 if float in kinds else MOST
    if int in kinds and any(type(x) is int and abs(x) > largest for x in values):
        kinds.add(None)
    is_one = all(key_of(x) == key_of(first) for x in values) if is_variable or None in kinds else not values
    if is_one and _may_stay(first, regions, is_variable):
        return Same(first)
    if None not in kinds:
        kind = widest(*kinds)  # type: ignore[arg-type]
        return Numbers(kind, joined(values, kind, is_carried=any(x.site for x in regions)))
    if is_variable and any(has_moved(view.column) for view in map(stored_list, values) if view):
        return Same(Lost("a row of a table that has since become part of another"))
    if lost := [x for x in values if type(x) is Lost]:
        return Same(lost[0])
    absent = {id(x): x for x in (y.absent if type(y) is Maybe else y for y in values) if x is None or x is UNSET}
    if len(absent) == 1 and not (depth and is_variable):
        (missing,) = absent.values()
        present = [x.value if type(x) is Maybe else x for x in values if x is not missing]
        inner = unify(present, regions, is_variable, depth)
        return inner if is_lost(inner) else Optional(missing, inner)
    column = _unify_containers(values, regions, is_variable, depth + 1) if depth < 12 else None
    if column is not None and not any(map(is_lost, (column.items,) if isinstance(column, Rows) else column.parts())):
        return column
    first, *others = dict.fromkeys(
        "array" if isinstance(x, ARRAYS) else type(x).__name__ for x in values if x is not UNSET
    )
    return Same(Lost(f"either of the types {first} and {others[0]}" if others else f"one {first} or another"))


def is_lost(column: Column) -> bool:
    return isinstance(column, Same) and type(column.value) is Lost


def _may_stay(x: Any, regions: Sequence[Region], is_variable: bool) -> bool:
    """Whether the one object itself can stand in the column."""
    if isinstance(x, Value):
        return all(x._order < region.since for region in regions)
    if type(x) is Maybe:
        return _may_stay(x.is_there, regions, is_variable) and _may_stay(x.value, regions, is_variable)
    if type(x) is Selection:
        return _may_stay((x.mask, x.rows), regions, is_variable)
    if isinstance(x, tuple):
        return is_variable and all(_may_stay(item, regions, is_variable) for item in x)
    if isinstance(x, (list, *ARRAYS)):
        start = x.start if isinstance(x, StoredArray) else view.start if (view := stored_list(x)) else 0
        is_new = _is_inner(x, regions) if isinstance(x, list) else is_fresh(x, regions)
        return is_variable and not is_new and _may_stay(start, regions, is_variable)
    if layout_of(x) is not None:
        return not is_fresh(x, regions)
    # The age of a function or a set is not known, and a list must not take one round's for those of all.
    return is_variable or not regions or isinstance(x, ATOMS) or x is NOTHING or bool(current().guards.name_of(x))


def _unify_containers(values: Sequence[Any], regions: Sequence[Region], is_variable: bool, depth: int) -> Column | None:
    layouts = set(map(layout_of, values))
    kinds = {layout and layout[0] for layout in layouts}
    if len(kinds) > 1 or None in kinds:
        return None
    kind, keys = next(iter(layouts)) or (type(None), None)
    if kind in (list, np.ndarray) and len(layouts) == 1 and (views := _as_views(values, regions, is_variable)):
        return views
    if len(layouts) > 1 or keys is None:
        if kind is not list:
            return None
        return Rows(unify(_samples(values), regions, False, depth), (None,), None, is_variable)
    is_long = kind in (list, np.ndarray) and (not is_variable or np.prod(keys) > 2 * SMALL)
    if is_long and kind is np.ndarray:
        items = Numbers(widest(*(stored(x).kind for x in values)), item_type=narrow_type(values))
        return Rows(items, keys, strides_of(keys), is_variable, are_bare(values))
    if is_long:
        return Rows(unify(_samples(values), regions, False, depth), (keys,), None, is_variable)
    are_many = (
        kind is not dict and depth == 1 and len(values) > _FEW_OBJECTS and all(map(current().guards.name_of, values))
    )
    form = Record if is_variable or issubclass(kind, tuple) else Objects if are_many and current().is_a_model else None
    if form is not None:
        fields = zip(*(_inspected(fields_of, x) for x in values), strict=True)
        return form(kind, keys, [unify(each, regions, is_variable, depth) for each in fields], are_bare(values))
    return None


def _inspected(read: Callable[[Any], Any], x: Any) -> Any:
    """Read from an object whose region may have closed. Only the forms of what comes out are of any use."""
    state = current()
    with state.placer.sampling():
        return read(x)


def _samples(lists: Sequence[Any]) -> list[Any]:
    """Items of every form that the lists hold."""
    found: list[Any] = []
    for x in lists:
        found += [_inspected(view.get, 0)] if (view := stored_list(x)) else items_of(x)
    return found


def _as_views(values: Sequence[Any], regions: Sequence[Region], is_variable: bool) -> Views | None:
    """Lists or arrays from before the regions keep their identity, if they lie in one pool or can be moved into one."""
    state = current()
    if any(_is_inner(x, regions) for x in values):
        return None
    places = [_inspected(location_of, x) for x in values]
    first = places[0]
    if first is not None and all(x is not None and x[0] is first[0] and x[2:] == first[2:] for x in places):
        return Views(first[0], *first[2:])
    distinct = list({id(x): x for x in values}.values())
    births = {
        id(b): b for x in distinct for b in [(getattr(storage_of(x)[0], "birth", None) or state.born(x)).nearest_open()]
    }
    is_free = not any(
        id(each) in state.frozen or state.guards.name_of(each) for x in distinct for each in storage_of(x)
    )
    if is_variable and len(births) == 1 and is_free and len(distinct) > 1 and all(map(_can_pool, distinct)):
        (birth,) = births.values()
        raise Again(birth, lambda: _pool(distinct, birth))
    return None


def _is_inner(x: Any, regions: Sequence[Region]) -> bool:
    last = storage_of(x)[-1 if type(x) is list else 0]
    birth = last.birth if isinstance(last, Column) else current().born(last)
    return any(birth.is_within(region) for region in regions)


def _can_pool(x: Any) -> bool:
    """Only what a loop or a branch writes to is worth it, as the two arrays of `u, v = v, u` are."""
    if type(x) is list:
        return not is_taken(x) and not is_lost(unify(_samples([x])))
    array = stored(x)
    return (
        array.numbers.pool is None
        and not array.numbers.is_pool
        and array.strides == strides_of(array.shape)
        and type(array.start) is int
        and array.size == array.numbers.size
        and x.dtype in (float, object)
    )


def _pool_lists(things: list[Any], birth: Region) -> None:
    """The lists move with all their rows. Another name for one of those rows is refused from now on."""
    views = [moved(x) for x in things]
    table = Rows(unify(_samples(things)), (views[0].length,), None)
    levels = _levels(table)
    if not all(rows.is_regular for view in views for rows in _levels(view.column)):
        table.fill(things, birth)  # whose rows are then copies, and cannot be written to
        return
    table.allocate(len(things), birth)
    for rows in levels:
        rows.is_variable = True
    for i, x in enumerate(things):
        table.put(i, x)
    for rows in levels:
        rows.is_variable = False
    for i, x in enumerate(things):
        table.adopt(x, i * table.width)


def _levels(column: Column) -> list[Rows]:
    return [column, *_levels(column.items)] if isinstance(column, Rows) else []


def _pool(things: list[Any], birth: Region) -> None:
    if type(things[0]) is list:
        _pool_lists(things, birth)
        return
    parts = list({id(x.numbers): x.numbers for x in map(stored, things)}.values())
    pool, starts = Numbers(widest(*(x.kind for x in parts))), list(accumulate((x.size for x in parts), initial=0))
    pool.allocate(starts[-1], birth)
    pool.is_pool = True
    for part, start in zip(parts, starts, strict=False):
        current().placer.copy(part.buffer, 0, pool.buffer, start, part.size)
        part.take(pool.buffer, pool.kind, start, pool)


# Moving a list


def _filled(column: Column, items: Sequence[Any], birth: Region) -> Column:
    if is_lost(column):
        raise trace_error(
            "A recorded index, a loop or a branch needed a list of mixed objects in the program's memory",
            "Only numbers, and tuples, lists or arrays of them in one form, can be held there. To choose among "
            "functions or modules, loop over them: `for i, f in enumerate(fs): if i == k: ...`.",
        )
    with current().placer.inside(birth.block):
        column.fill(items, birth)
    return column


def mirror(x: Sequence[Any]) -> StoredList:
    """A list or a tuple for a recorded index to read. It stays real too, unless it has rows that may be written."""
    state = current()
    if view := stored_list(x) or (state.mirrors.get(id(x)) or (None, None))[1]:
        return view
    items = items_of(x)
    if any(isinstance(item, ARRAYS if state.guards.name_of(x) else (list, tuple, *ARRAYS)) for item in items[:9]):
        state.unroll_short(len(items))
    if type(x) is list and not state.guards.name_of(x) and any(type(item) is list for item in items):
        return moved(x)
    newest = max((item._order for item in items if isinstance(item, Value)), default=0)
    birth = state.birth(x) if type(x) is list else state.region
    while type(x) is not list and birth.parent is not None and birth.since > newest and kind_of(items[0]):
        birth = birth.parent
    column = unify(items)
    if len(items) <= _MOST_LAYERS and is_ragged(column) and depth_of(column) > 1:
        state.unroll(range(1, len(items) + 1))  # a loop over the layers of a model would make every width unknown
    view = StoredList(_filled(column, items, birth), 0, len(items))
    if type(x) is list or birth is state.top:
        state.register(state.mirrors, x, (x, view))
    return view


def moved(x: list[Any], *more: Any) -> StoredList:
    """A list that is to be written to in the program's memory. It must also have room for objects like `more`."""
    state = current()
    if name := state.guards.name_of(x):
        raise trace_error(
            f"{name}, a list from outside the function, was changed in a loop or a branch", "Make the list inside it."
        )
    if stored_list(x) is None:
        birth = state.birth(x)
        inner = list(takewhile(lambda region: region is not birth, state.region.enclosing()))
        column = unify([*x, *more], inner)  # now, since `more` may lose its items when the rounds are undone
        if isinstance(column, Views) and column.strides is None and id(column.pool) in state.frozen:
            column = Rows(unify(_samples([*x, *more]), inner), column.shape, None)  # and the pool may be undone too
        state.do_in(birth, lambda: StoredList(_filled(column, list(x), birth), 0, len(x)).handle(x))
    view = stored_list(x)
    assert view is not None
    return view


def for_writing(x: list[Any], is_recorded: bool, *more: Any) -> StoredList | None:
    """Where a write to a list goes: None for the real list."""
    state = current()
    view = stored_list(x)
    state.about_to_write(x, *([view.column] if view else []))
    if is_recorded or stored_list(x) or state.birth(x) is not state.region:
        return moved(x, *more)
    if id(x) in state.mirrors:
        state.register(state.mirrors, x, None)
    if id(x) in state.guards.unread:
        state.guards.altered.add(id(x))
    return None
