"""The forms in which the program's memory holds objects other than numbers.

`(1, [x, y])` is a `Record` of a whole number and a row of two floats. A column of that form has a buffer for each part.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.compiler.capture.arrays import Shape, StoredArray, home_of, live, stored, strides_of
from autograd.compiler.capture.buffers import Column, Numbers, refuse_form, rounds
from autograd.compiler.capture.guards import is_users
from autograd.compiler.capture.numbers import offset
from autograd.compiler.capture.objects import (
    ARRAYS,
    NOTHING,
    Lost,
    Maybe,
    StoredList,
    freeze_copied,
    is_fresh,
    items_of,
    length_of,
    storage_of,
    stored_list,
)
from autograd.compiler.capture.state import Place, Region, current, refuse_copy
from autograd.compiler.capture.ties import bare


@dataclass
class Same(Column):
    value: Any = field(compare=False)
    key: object = None

    def __post_init__(self) -> None:
        self.key = key_of(self.value)

    def get(self, index: Any) -> Any:
        return self.value

    def put(self, index: Any, value: Any) -> None:
        if value is not NOTHING and not isinstance(self.value, Lost) and key_of(value) != self.key:
            refuse_form(value)


def key_of(x: Any) -> object:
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
    is_bare: bool = False  # see `ties.py`

    def parts(self) -> Sequence[Column]:
        return self.fields

    def fill(self, values: Sequence[Any], birth: Region) -> None:
        """Records from outside go in field by field, so that their leaves can be read where they lie."""
        if not values or not all(map(current().guards.name_of, values)):
            return super().fill(values, birth)
        self.birth = birth
        for column, items in zip(self.fields, zip(*map(fields_of, values), strict=True), strict=True):
            column.fill(items, birth)
        return None

    def get(self, index: Any) -> Any:
        return self.build([column.get(index) for column in self.fields])

    def build(self, items: list[Any]) -> Any:
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, items)
        if self.kind is np.ndarray:
            array = as_value_array(current().made(np.array(items, object).reshape(self.keys).copy()))
            return bare(array) if self.is_bare else array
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


class Objects(Record):
    """Like objects from outside, such as a list of neurons. A recorded index gives a stand-in that can only be read."""

    def get(self, index: Any) -> Any:
        state, stand_in = current(), super().get(index)
        state.freeze(stand_in)
        state.stand_ins[id(stand_in)] = stand_in
        return stand_in

    def put(self, index: Any, value: Any, how: str = "put") -> None:
        refuse_form(value)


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
            found = location_of(value)
            if found is None or found[0] is not self.pool or found[2:] != (self.shape, self.strides):
                refuse_form(value)
            self.starts.put(index, found[1])


def _view(pool: Any, start: Any, shape: Any, strides: Shape | None) -> Any:
    if strides is None:
        return StoredList(pool, start, shape[0], is_row=True).handle()
    return StoredArray(pool, shape, start, strides)


def location_of(x: Any) -> tuple[Column, Any, Any, Shape | None] | None:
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
    is_bare: bool = False

    def __post_init__(self) -> None:
        self.starts, self.lengths = Numbers(int), Numbers(int)
        self.width = 0 if self.shape == (None,) else math.prod(self.shape)
        self.is_regular, self.count, self.used = self.shape != (None,), 0, 0

    def allocate(self, size: Any, birth: Region) -> None:
        self.birth, self.count = birth, size
        current().births[id(self)] = self, birth
        with current().placer.inside(birth.block):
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
        if self.strides is not None or any(state.birth(row) is not birth or is_taken(row) for row in distinct):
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
            self.adopt(row, starts[id(row)])
        return None

    def adopt(self, row: list[Any], start: Any) -> None:
        if current().guards.name_of(row):
            self.seal()
            return
        if old := stored_list(row):
            _retire(old.column)
        StoredList(self.items, start, length_of(row), is_row=True).handle(row)

    def get(self, index: Any) -> Any:
        start = offset(0, (index, self.width)) if self.is_regular else self.starts.get(index)
        shape = (self.lengths.get(index),) if self.shape == (None,) else self.shape
        view = _view(self.items, start, shape, self.strides)
        return bare(view) if self.is_bare else view

    def put(self, index: Any, value: Any) -> None:
        if value is NOTHING:
            return
        state, found = current(), location_of(value) if self.strides is None else None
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
        if kind is list and is_fresh(value, [state.region]) and not is_taken(value):
            self.adopt(value, start)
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
        elif view := stored_list(value) or (len(value) > 64 and current().mirror(value)):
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


def is_taken(row: list[Any]) -> bool:
    view = stored_list(row)
    return id(row) in current().frozen or (view is not None and (view.is_row or type(view.length) is not int))


def is_ragged(column: Column) -> bool:
    if isinstance(column, Rows):
        return not column.is_regular or is_ragged(column.items)
    return any(map(is_ragged, column.parts()))


def depth_of(column: Column) -> int:
    """How many lists deep its numbers lie."""
    return 1 + depth_of(column.items) if isinstance(column, Rows) else max(map(depth_of, column.parts()), default=0)


def has_moved(column: Column) -> bool:
    return has_moved(column.items) if isinstance(column, Rows) else isinstance(column, Numbers) and column.is_retired


def _retire(column: Column) -> None:
    """Its contents have been copied elsewhere. Whatever still refers to it is refused."""
    if isinstance(column, Numbers):
        current().change(column, is_retired=True)
    for part in (column.items,) if isinstance(column, Rows) else column.parts():
        _retire(part)
