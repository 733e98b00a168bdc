"""Holding objects other than numbers in the program's memory, and moving a list there.

`unify` finds one form for several objects: for `(1, [x, y])` and `(2, [z, 0.0])` it is a tuple of a whole number and a
row of two floats. A column of that form has a buffer for each part.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.arrays.selections import Selection
from autograd.compiler.capture.arrays import SMALL, Shape, StoredArray, home_of, live, owner_of, stored, strides_of
from autograd.compiler.capture.buffers import Column, Gone, Numbers, refuse_form, rounds
from autograd.compiler.capture.guards import ATOMS, is_users
from autograd.compiler.capture.numbers import kind_of, offset, operand_of
from autograd.compiler.capture.state import UNSET, Again, Place, Region, current, refuse_copy
from autograd.compiler.ir.builder import widest
from autograd.compiler.ir.statements import MOST
from autograd.core.value import Value
from autograd.support.recording import trace_error

NOTHING: Any = type("Nothing", (), {})()  # the result of a function that has not returned: any other will do for it
ARRAYS = (np.ndarray, StoredArray)


class Unsettled:
    """What a variable holds when it is not simply an object. Rewritten code reads it through `get`."""

    def get(self) -> Any:
        raise NotImplementedError


@dataclass(eq=False)
class Lost(Unsettled):
    reason: str

    def get(self) -> Any:
        raise trace_error(
            f"A variable was read that {self.reason},",
            "Between the arms of a recorded branch, or from round to round, a variable may hold different numbers, but "
            "in tuples, lists or arrays of one form. Use it inside the branch instead.",
        )


@dataclass(eq=False)
class Maybe(Unsettled):
    """`value` if the recorded condition `is_there` holds, and else None or unbound."""

    value: Any
    is_there: Any
    absent: Any

    def get(self) -> Any:
        error, problem = (TypeError, "is None") if self.absent is None else (UnboundLocalError, "has not been assigned")
        current().check(operand_of(self.is_there), error, f"A variable that is used here {problem} for these inputs.")
        return self.value


@dataclass(eq=False)
class StoredList:
    """`length` items of a column, from `start` on. A real list, filled with `Gone`, stands for it."""

    column: Column
    start: Any
    length: Any
    is_row: bool = False  # whether the column also holds other lists

    def handle(self, existing: list[Any] | None = None) -> list[Any]:
        state = current()
        state.made(self)  # its length is handed on only by the loops that begin after this
        handle = state.made([]) if existing is None else existing
        was, handle[:] = handle[:], [Gone()]
        if existing is not None:
            state.on_undo(lambda: handle.__setitem__(slice(None), was))
            state.register(state.homes, handle, (handle, self))
        else:
            state.homes[id(handle)] = handle, self
        return handle

    def get(self, index: Any) -> Any:
        return self.column.get(offset(self.start, (index, 1)))


def stored_list(x: Any) -> StoredList | None:
    found = current().homes.get(id(x)) if type(x) is list else None
    return found and found[1]


def length_of(x: Any) -> Any:
    return view.length if (view := stored_list(x)) else len(x)


def items_of(x: Sequence[Any]) -> Sequence[Any]:
    """The items of a list or a tuple, as they are now."""
    view = stored_list(x)
    if view is None:
        current().guards.contents(x)
        return x
    if type(view.length) is not int:
        raise trace_error(
            "A list whose length depends on the inputs was used as a whole",
            "Loop over it, index it, or pass it to sum, max or min.",
        )
    return [resolved(view.get(i)) for i in range(view.length)]


def resolved(x: Any) -> Any:
    return x.get() if isinstance(x, Unsettled) else x


def storage_of(x: Any) -> list[Any]:
    """What a write to a list, an array or another object goes through."""
    if isinstance(x, ARRAYS):
        numbers = x.numbers if isinstance(x, StoredArray) else home_of(x)
        owner = numbers.owner if numbers else owner_of(x)
        return [each for each in (numbers, owner) if each is not None]
    return [x, view.column] if (view := stored_list(x)) else [x]


def is_fresh(x: Any, regions: Sequence[Region]) -> bool:
    """Whether it was made in one of the regions, so that nothing from before them refers to it."""
    births = [each.birth if isinstance(each, Column) else current().born(each) for each in storage_of(x)]
    return all(any(birth.is_within(region) for region in regions) for birth in births)


def freeze(x: Any) -> None:
    for each in storage_of(x):
        current().freeze(each)


def freeze_copied(x: Any) -> None:
    """The program has taken a copy of it. A write earlier in a kept round also follows that, in the next round."""
    state = current()
    writes = [state.written_in_place[id(each)][1] for each in storage_of(x) if id(each) in state.written_in_place]
    if writes and any(max(writes) > loop.since and not is_fresh(x, [loop]) for loop in state.loops()):
        refuse_copy()
    freeze(x)


# The forms


@dataclass
class Same(Column):
    value: Any = field(compare=False)
    key: object = None

    def __post_init__(self) -> None:
        self.key = _key(self.value)

    def get(self, index: Any) -> Any:
        return self.value

    def put(self, index: Any, value: Any) -> None:
        if value is not NOTHING and not isinstance(self.value, Lost) and _key(value) != self.key:
            refuse_form(value)


def _key(x: Any) -> object:
    """Equal for objects that a program could not tell apart."""
    if isinstance(x, (int, float, str, np.generic, range)):
        return type(x), repr(x)
    return Lost if type(x) is Lost else id(x)


@dataclass
class Optional(Column):
    absent: Any
    inner: Column
    flags: Numbers = field(default_factory=lambda: Numbers(bool))

    def parts(self) -> Sequence[Column]:
        return self.inner, self.flags

    def get(self, index: Any) -> Any:
        return Maybe(self.inner.get(index), self.flags.get(index), self.absent)

    def put(self, index: Any, value: Any, how: str = "put") -> None:
        is_maybe = type(value) is Maybe
        self.flags.put(index, value.is_there if is_maybe else value is not self.absent)
        if value is not self.absent:
            getattr(self.inner, how)(index, value.value if is_maybe else value)

    def replace(self, index: Any, value: Any) -> None:
        self.put(index, value, "replace")


@dataclass
class Record(Column):
    """A tuple, with a column for each position. In a variable, also a short list or array, a dict or an object."""

    kind: type
    keys: Any  # the length, the shape, or the names
    fields: list[Column]

    def parts(self) -> Sequence[Column]:
        return self.fields

    def get(self, index: Any) -> Any:
        return self.build([column.get(index) for column in self.fields])

    def build(self, items: list[Any]) -> Any:
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, items)
        if self.kind is np.ndarray:
            return as_value_array(current().made(np.array(items, object).reshape(self.keys).copy()))
        if self.kind in (list, dict):
            return current().made(items if self.kind is list else dict(zip(self.keys, items, strict=True)))
        new: Any = object.__new__(self.kind)
        vars(new).update(zip(self.keys, items, strict=True))
        return current().made(new)

    def put(self, index: Any, value: Any, how: str = "put") -> None:
        if value is not NOTHING:
            if layout_of(value) != (self.kind, self.keys):
                refuse_form(value)
            for column, item in zip(self.fields, fields_of(value), strict=True):
                getattr(column, how)(index, item)

    def replace(self, index: Any, value: Any) -> None:
        self.put(index, value, "replace")


def layout_of(x: Any) -> tuple[type, Any] | None:
    if isinstance(x, ARRAYS):
        return np.ndarray, x.shape
    if isinstance(x, tuple) or type(x) is list:
        length = length_of(x)
        return type(x), length if type(length) is int else None
    is_plain = (
        is_users(type(x))
        and inspect.getattr_static(type(x), "__new__") is object.__new__
        and not hasattr(x, "__slots__")
    )
    return (type(x), tuple(x if type(x) is dict else vars(x))) if type(x) is dict or is_plain else None


def fields_of(x: Any) -> Sequence[Any]:
    if isinstance(x, ARRAYS):
        now = x if isinstance(x, StoredArray) else live(x)
        return [now[index] for index in np.ndindex(x.shape)]
    if isinstance(x, (tuple, list)):
        return items_of(x)
    current().guards.everything(x)
    return list((x if type(x) is dict else vars(x)).values())


@dataclass
class Views(Column):
    """Lists or arrays that lie in one pool already. Only where each starts is held, so they keep their identity."""

    pool: Column = field(compare=False)
    shape: Shape
    strides: Shape | None  # None for lists
    starts: Numbers = field(default_factory=lambda: Numbers(int))

    def parts(self) -> Sequence[Column]:
        return (self.starts,)

    def get(self, index: Any) -> Any:
        return _view(self.pool, self.starts.get(index), self.shape, self.strides)

    def put(self, index: Any, value: Any) -> None:
        if value is not NOTHING:
            found = _location(value)
            if found is None or found[0] is not self.pool or found[2:] != (self.shape, self.strides):
                refuse_form(value)
            self.starts.put(index, found[1])


def _view(pool: Any, start: Any, shape: Any, strides: Shape | None) -> Any:
    if strides is None:
        return StoredList(pool, start, shape[0], is_row=True).handle()
    return StoredArray(pool, shape, start, strides)


def _location(x: Any) -> tuple[Column, Any, Any, Shape | None] | None:
    """The pool, start, shape and strides of a row of a table, or of an array that is in the program's memory."""
    if view := stored_list(x):
        return (view.column, view.start, (view.length,), None) if view.is_row and type(view.length) is int else None
    if isinstance(x, StoredArray) or home_of(x):
        array = stored(x)
        numbers = array.numbers
        numbers.is_lent = True
        return numbers.pool or numbers, offset(array.start, (numbers.base, 1)), array.shape, array.strides
    return None


@dataclass
class Rows(Column):
    """Lists or arrays, with their items in a pool. While it `is_regular`, they lie there in order and end to end."""

    items: Column
    shape: tuple[Any, ...]  # (None,) for lists of different lengths
    strides: Shape | None  # None for lists
    is_variable: bool = False

    def __post_init__(self) -> None:
        self.starts, self.lengths = Numbers(int), Numbers(int)
        self.width = 0 if self.shape == (None,) else math.prod(self.shape)
        self.is_regular, self.count, self.used = self.shape != (None,), 0, 0

    def allocate(self, size: Any, birth: Region) -> None:
        self.birth, self.count = birth, size
        current().births[id(self)] = self, birth
        self.items.allocate(offset(0, (size, self.width)), birth)
        for part in () if self.is_regular else (self.starts, self.lengths):
            part.allocate(size, birth)

    def reserve(self, size: Any) -> None:
        if self.is_regular:
            current().write(Place(self, "count"), size)
            self.items.reserve(offset(0, (size, self.width)))
        else:
            self.starts.reserve(size)
            self.lengths.reserve(size)

    def fill(self, values: Sequence[Any], birth: Region) -> None:
        """Rows that are real lists move into the pool, so that a write through any name for one is seen by all."""
        state, distinct = current(), list({id(row): row for row in values}.values())
        if self.strides is not None or any(state.birth(row) is not birth or _is_taken(row) for row in distinct):
            return super().fill(values, birth)
        contents = [items_of(row) for row in distinct]
        self.birth, self.count, self.used = birth, len(values), sum(map(len, contents))
        state.births[id(self)] = self, birth
        self.items.fill([item for row in contents for item in row], birth)
        starts = dict(zip(map(id, distinct), accumulate(map(len, contents), initial=0), strict=False))
        if len(distinct) < len(values) or not self.is_regular:
            self.is_regular = False
            self.starts.fill([starts[id(row)] for row in values], birth)
            self.lengths.fill([length_of(row) for row in values], birth)
        for row in distinct:
            self._adopt(row, starts[id(row)])
        return None

    def _adopt(self, row: list[Any], start: Any) -> None:
        if current().guards.name_of(row):
            self.seal()
            return
        if old := stored_list(row):
            _retire(old.column)
        StoredList(self.items, start, length_of(row), is_row=True).handle(row)

    def get(self, index: Any) -> Any:
        start = offset(0, (index, self.width)) if self.is_regular else self.starts.get(index)
        shape = (self.lengths.get(index),) if self.shape == (None,) else self.shape
        return _view(self.items, start, shape, self.strides)

    def put(self, index: Any, value: Any) -> None:
        if value is NOTHING:
            return
        state, found = current(), _location(value) if self.strides is None else None
        if found is not None and found[0] is self.items and not self.is_variable:
            self._make_irregular()
            self.starts.put(index, found[1])
            self.lengths.put(index, found[2][0])
            return
        layout = layout_of(value)
        kind, shape = layout or (None, None)
        if kind is not (np.ndarray if self.strides else list) or (self.width and self.shape not in (shape, (shape,))):
            refuse_form(value)
        start = offset(0, (index, self.width)) if self.is_regular else self.used
        if not self.is_regular:
            size = self.width or length_of(value)
            if not self.is_variable:  # whose one row takes the place of the last
                state.write(Place(self, "used"), start + size)
            self.items.reserve(start + size)
            self.starts.put(index, start)
            self.lengths.put(index, size)
        self.copy_in(start, value)
        if self.is_variable:
            return
        if kind is list and is_fresh(value, [state.region]) and not _is_taken(value):
            self._adopt(value, start)
        else:  # from now on there are two of it
            if not is_fresh(value, [state.region]) or any(id(x) in state.frozen for x in storage_of(value)):
                self.seal()
            freeze_copied(value)

    def seal(self) -> None:
        """The pool holds a copy of a row that others still refer to, so no row may be written to in place."""
        if id(self.items) in current().written_in_place and self.birth is not current().region:
            refuse_copy()
        current().freeze(self.items)

    def replace(self, index: Any, value: Any) -> None:
        self._make_irregular()  # the old row may still have a name
        self.put(index, value)

    def _make_irregular(self) -> None:
        def action() -> None:
            state = current()
            for part in (self.starts, self.lengths):
                part.allocate(self.count, state.region)
            for i in rounds(self.count):
                self.starts.put(i, offset(0, (i, self.width)))
                self.lengths.put(i, self.shape[0])
            state.change(self, is_regular=False, used=offset(0, (self.count, self.width)))

        if self.is_regular:
            current().do_in(self.birth.nearest_open(), action)

    def copy_in(self, start: Any, value: Any) -> None:
        if self.strides is not None:
            source = stored(value)
            _copy_array(StoredArray(self.items, source.shape, start), source)  # type: ignore[arg-type]
        elif view := stored_list(value) or (len(value) > 64 and mirror(value)):
            for j in rounds(view.length):
                self.items.put(offset(start, (j, 1)), view.get(j))
        else:
            for j, item in enumerate(items_of(value)):
                self.items.put(offset(start, (j, 1)), item)


def _copy_array(target: StoredArray, source: StoredArray) -> None:
    if not source.shape:
        target.numbers.put(target.start, source[()])
    elif source.ndim > 1 and source.strides == strides_of(source.shape):
        _copy_array(target.ravel(), source.ravel())
    else:
        for i in rounds(len(source)):
            _copy_array(target[i, ...], source[i, ...])


def _is_taken(row: list[Any]) -> bool:
    view = stored_list(row)
    return id(row) in current().frozen or (view is not None and (view.is_row or type(view.length) is not int))


def _retire(column: Column) -> None:
    """Its contents have been copied elsewhere. Whatever still refers to it is refused."""
    if isinstance(column, Numbers):
        current().change(column, is_retired=True)
    for part in (column.items,) if isinstance(column, Rows) else column.parts():
        _retire(part)


# Finding a form


def unify(values: Sequence[Any], regions: Sequence[Region] = (), is_variable: bool = False, depth: int = 0) -> Column:
    """A column that can hold each of the values. What was made in one of the `regions` must be copied out of it.

    A variable may hold lists and arrays as copies. In a list they must keep their identity.
    """
    values = [x for x in values if x is not NOTHING]
    kinds = {kind_of(x) for x in {type(x): x for x in values}.values()}
    first = values[0] if values else NOTHING
    largest = 2**53 if float in kinds else MOST
    if int in kinds and any(type(x) is int and abs(x) > largest for x in values):
        kinds.add(None)
    is_one = all(_key(x) == _key(first) for x in values) if is_variable or None in kinds else not values
    if is_one and _may_stay(first, regions, is_variable):
        return Same(first)
    if None not in kinds:
        return Numbers(widest(*kinds))  # type: ignore[arg-type]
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
    names = " or a ".join(dict.fromkeys(type(x).__name__ for x in values if x is not UNSET))
    return Same(Lost(f"holds one {names} or another, depending on the inputs"))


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
        return Rows(Numbers(widest(*(stored(x).kind for x in values))), keys, strides_of(keys), is_variable)
    if is_long:
        return Rows(unify(_samples(values), regions, False, depth), (keys,), None, is_variable)
    if is_variable or issubclass(kind, tuple):
        fields = zip(*(_inspected(fields_of, x) for x in values), strict=True)
        return Record(kind, keys, [unify(each, regions, is_variable, depth) for each in fields])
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
    places = [_inspected(_location, x) for x in values]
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
        return not _is_taken(x) and not is_lost(unify(_samples([x])))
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
        table._adopt(x, i * table.width)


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


def _column_for(items: Sequence[Any], birth: Region, *more: Any) -> Column:
    column = unify([*items, *more])
    if is_lost(column):
        raise trace_error(
            "A recorded index, a loop or a branch needed a list of mixed objects in the program's memory",
            "Only numbers, and tuples, lists or arrays of them in one form, can be held there.",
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
    if type(x) is list and not state.guards.name_of(x) and any(type(item) is list for item in items):
        return moved(x)
    newest = max((item._order for item in items if isinstance(item, Value)), default=0)
    birth = state.birth(x) if type(x) is list else state.region
    while type(x) is not list and birth.parent is not None and birth.since > newest and kind_of(items[0]):
        birth = birth.parent
    view = StoredList(_column_for(items, birth), 0, len(items))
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
        state.do_in(birth, lambda: StoredList(_column_for(list(x), birth, *more), 0, len(x)).handle(x))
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
