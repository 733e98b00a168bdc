"""Arrays in the program's memory.

A large argument, and the large result of an array function, is a `StoredArray` from the start. A real array gets a
home there when a recorded index reads it, and keeps its own numbers until a loop, a branch or such an index writes one.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograd.arrays import indexing
from autograd.arrays.interface import kind_of as kind_held
from autograd.arrays.methods import ArrayMixin
from autograd.arrays.objects import as_value_array
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.guards import unchanged
from autograd.compiler.capture.numbers import as_whole, kind_of, offset, operand_of, position, range_of, select
from autograd.compiler.capture.plain import type_of_items
from autograd.compiler.capture.state import Region, current
from autograd.compiler.ir.statements import Statement, operands
from autograd.compiler.ir.wholes import affine, distance_between
from autograd.core.value import Value
from autograd.functions.elementwise import is_masked_array
from autograd.support.recording import trace_error

SMALL = 16  # an array of no more numbers is made of ordinary Values
_COUNTED = 2**40  # a counter that may pass this belongs to a loop which cannot be unrolled
Shape = tuple[int, ...]


def strides_of(shape: Shape) -> Shape:
    return tuple(math.prod(shape[k + 1 :]) for k in range(len(shape)))


def _address(array: np.ndarray[Any, Any]) -> int:
    return int(array.__array_interface__["data"][0])


class StoredArray(ArrayMixin):
    """A view of `numbers`. Its start may be recorded, and its shape and strides are plain."""

    __slots__ = ("is_writable", "numbers", "shape", "start", "strides")
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self, numbers: Numbers, shape: Shape, start: Any = 0, strides: Shape | None = None, is_writable: bool = True
    ) -> None:
        self.numbers, self.shape, self.start, self.is_writable = numbers, shape, start, is_writable
        self.strides = strides_of(shape) if strides is None else strides

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    kind = property(lambda self: self.numbers.kind)
    dtype = property(lambda self: np.dtype(object if self.kind is float else self.kind))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<recorded array of shape {self.shape}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """A copy made of Values. Unless a copy was asked for, neither it nor this array may be written to any more."""
        out = np.fromiter(map(self.__getitem__, np.ndindex(self.shape)), object, self.size).reshape(self.shape)
        if not copy:
            out.flags.writeable = False
            current().freeze(self.numbers)
        return out if dtype is None else out.astype(dtype, copy=False)

    def __deepcopy__(self, memo: Any = None) -> Any:
        return self.copy()

    __copy__ = __deepcopy__

    def _view(self, index: Any) -> StoredArray:
        entries = index if isinstance(index, tuple) else (index,)
        used = sum(x is not None and x is not ... for x in entries)
        if used > self.ndim:
            raise IndexError(f"too many indices for array: it is {self.ndim}-dimensional, but {used} were indexed")
        axes, kept, terms = zip(self.shape, self.strides, strict=True), [], []
        for x in entries:
            if x is None:
                kept.append((1, 0))
            elif x is ...:
                kept += [next(axes) for _ in range(self.ndim - used)]
            elif isinstance(x, slice):
                length, stride = next(axes)
                first, count, step = fixed_slice(x, length)
                terms.append((first, stride))
                kept.append((count, step * stride))
            elif kind_of(x) is bool:
                raise trace_error("An array was indexed by a lone truth value", "Use int(condition).")
            else:
                length, stride = next(axes)
                terms.append((position(x, length), stride))
        shape, strides = zip(*kept, *axes, strict=True) if kept or used < self.ndim else ((), ())
        return StoredArray(self.numbers, shape, offset(self.start, *terms), strides, self.is_writable)

    def __getitem__(self, index: Any) -> Any:
        if type(index) is not int and indexing.has_arrays(index):
            return super().__getitem__(index)
        view = self._view(index)
        if view.shape or index is ... or (type(index) is tuple and any(x is ... for x in index)):
            self.numbers.is_lent = True
            return view
        return self.numbers.get(view.start)

    def __setitem__(self, index: Any, value: Any) -> None:  # type: ignore[override]
        if not self.is_writable:
            raise ValueError("assignment destination is read-only")
        if not indexing.picks_one(self, index):
            return super().__setitem__(index, value)
        if kind_of(value) is None:
            value = value.item() if hasattr(value, "item") else float(value)
        current().about_to_write(self.numbers, self.numbers.owner, self.numbers.pool)
        return self.numbers.put(self._view(index).start, self.numbers.converted(value))

    def rearranged(self, view: Callable[[Any], Any]) -> Any:
        """NumPy works out the new strides, on an array of the same layout whose bytes are never touched."""
        reaches = [stride * max(length - 1, 0) for length, stride in zip(self.shape, self.strides, strict=True)]
        before, room = -sum(x for x in reaches if x < 0), np.empty(sum(map(abs, reaches)) + 1, bool)
        layout = np.ndarray(self.shape, bool, room, before, self.strides) if self.size else np.empty(self.shape, bool)
        new = view(layout)
        if not new.size:
            return np.empty(new.shape, self.dtype)
        if isinstance(new, np.ndarray) and np.may_share_memory(new, room):
            start, is_writable = offset(self.start, (_address(new) - _address(layout), 1)), new.flags.writeable
            return StoredArray(self.numbers, new.shape, start, new.strides, self.is_writable and is_writable)
        if self.strides != strides_of(self.shape):
            return self.copy().rearranged(view)
        return self.ravel()[view(np.arange(self.size).reshape(self.shape))]

    def overlaps(self, other: Any) -> bool:
        theirs = other.numbers if isinstance(other, StoredArray) else home_of(other)
        return theirs is not None and (theirs.pool or theirs) is (self.numbers.pool or self.numbers)

    def promise_single_writes(self) -> None:
        self.numbers.buffer.detail = replace(self.numbers.buffer.detail, is_written_once=True)

    def is_same_view(self, other: Any) -> bool:
        if not isinstance(other, StoredArray) or other.numbers is not self.numbers:
            return False
        starts = operand_of(self.start), operand_of(other.start)
        return (self.shape, self.strides, starts[0]) == (other.shape, other.strides, starts[1])


def fixed_slice(span: slice, length: int) -> tuple[Any, int, int]:
    """The first index, the count and the step of a slice. Recorded ends must be a plain distance apart."""
    if not any(isinstance(x, Value) for x in (span.start, span.stop, span.step)):
        chosen = range(length)[span]
        return chosen.start if chosen else 0, len(chosen), chosen.step
    if span.start is not None and span.stop is not None and type(span.step) in (int, type(None)):
        start, step = as_whole(span.start), span.step or 1
        distance = distance_between(operand_of(span.start), operand_of(span.stop))
        if distance is not None and distance >= 0 and step > 0:
            first = _start_of(start, as_whole(span.stop), distance, length)
            if first is not None:
                return first, len(range(0, distance, step)), step
    raise trace_error(
        "The length of a slice of an array depended on the inputs",
        "An array has one shape at every call. Loop over the indices instead.",
    )


def _start_of(start: Any, stop: Any, distance: int, length: int) -> Any:
    """Where a slice begins, checked to lie within the array. None if the counters of loops will take it past an end."""
    state, (low, high) = current(), range_of(start)
    if affine(state.placer.apply("-", operand_of(stop), operand_of(start)))[0]:
        message = f"A slice from {{}} must be {distance} long, as an array has one shape at every call."
        state.check(operand_of(stop - start == distance), IndexError, message, operand_of(start))
    if low >= 0 and high + distance <= length:
        return start
    if all(x.op == "index" and x.high < _COUNTED for x in affine(operand_of(start))[0]):
        return None
    if not _is_from_the_inputs(operand_of(start)):
        state.doubt_loops("A slice could have passed an end of its array")
    first = select(start < 0, start + length, start)
    inside = (first >= 0) & (first + distance <= length) & ((start >= 0) | (start < -distance))
    message = (
        f"A slice of {distance} from {{}} passes an end of {length} items, and an array has one shape at every call."
    )
    state.check(operand_of(inside), IndexError, message, operand_of(start))
    return first


def _is_from_the_inputs(index: Statement) -> bool:
    """Whether it is computed from an argument or a stored float, so that unrolling would not make it plain."""
    pending, seen = [index], set()
    while pending:
        seen.add(x := pending.pop())
        if x.op == "alloc" and x.detail.holds is float and x.detail.constants is None:
            return True
        pending += [each for each in operands(x) if each not in seen]
    return False


def zeros(shape: Shape, kind: type) -> StoredArray:
    numbers = Numbers(kind)
    numbers.allocate(math.prod(shape), current().region, zeroed=True)
    current().statements += 1
    return StoredArray(numbers, shape)


def owner_of(array: Any) -> Any:
    """The array whose memory this one is a view of."""
    owner, base = array, array.base
    while base is not None:
        owner, base = base if isinstance(base, np.ndarray) else owner, getattr(base, "base", None)
    return owner


def home_of(array: Any) -> Numbers | None:
    homes = current().homes
    found = homes.get(id(owner_of(array))) if homes and isinstance(array, np.ndarray) else None
    return found and found[1]


def give_home(owner: Any, kind: type, birth: Region, make: Callable[[], Statement] | None = None) -> Numbers:
    """`make` gives a buffer that holds what the array holds now."""
    numbers, state = Numbers(kind, item_type=type_of_items(owner)), current()
    if make is None:
        numbers.fill(owner.view(np.ndarray).ravel("K"), birth)
    numbers.make, numbers.owner, numbers.birth, numbers.size, numbers.is_shared = make, owner, birth, owner.size, True
    state.homes[id(owner)] = owner, numbers, None if state.guards.name_of(owner) else unchanged(owner.view(np.ndarray))
    return numbers


def stored(array: Any) -> StoredArray:
    """The same array, as a view of the program's memory."""
    if isinstance(array, StoredArray):
        return array
    state, owner = current(), owner_of(array)
    if is_masked_array(array) or array.dtype.kind not in "biufO" or array.dtype != owner.dtype:
        raise trace_error(f"A recorded index met an array of {array.dtype}", "Use a plain array of real numbers.")
    if array.dtype == object and any(kind_of(x) is None for x in owner.flat) and home_of(array) is None:
        raise trace_error("A recorded index met an array of objects", "Use an array of numbers or Values.")
    if (owner.size > 2 * array.size + 1024 and state.guards.name_of(owner)) or not owner.flags.forc:
        copy = np.ascontiguousarray(array)  # a small part of a large table
        copy = copy.copy() if copy is array or copy.base is not None else copy
        state.freeze(copy)
        return stored(copy)
    numbers = home_of(array) or give_home(owner, kind_held(as_value_array(owner)), state.birth(owner))
    start, strides = _address(array) - _address(owner), tuple(x // array.itemsize for x in array.strides)
    return StoredArray(numbers, array.shape, start // array.itemsize, strides, array.flags.writeable)


def live(array: Any) -> Any:
    """The form of a real array that holds its present numbers."""
    numbers = home_of(array)
    return as_value_array(array) if numbers is None or numbers.is_shared else stored(array)


def for_writing(array: Any, is_recorded: bool) -> Any:
    """Where a write to a real array goes. `is_recorded` says that the array itself could not take it."""
    state, owner, numbers = current(), owner_of(array), home_of(array)
    state.about_to_write(owner)
    if (
        not is_recorded
        and state.birth(owner) is state.region
        and not (numbers and (numbers.is_lent or not numbers.is_shared))
    ):
        if numbers is not None:
            state.register(state.homes, owner, None)
        return array
    if name := state.guards.name_of(owner) or state.guards.name_of(array):
        raise trace_error(f"{name}, an array from outside the function, was written to", "Make the array inside it.")
    if array.dtype not in (float, int, bool, object):
        raise trace_error(f"An array of {array.dtype} was written to by recorded code", "Use float64 or int64.")
    view = stored(array)
    view.numbers.prepare(view.kind)
    return view


def settle(array: Any) -> Any:
    """A real array for code that we cannot see into."""
    numbers = home_of(array)
    if numbers is None or numbers.is_shared:
        return array
    owner, state = numbers.owner, current()
    if owner.dtype != object or numbers.is_lent or numbers.pool:
        return as_value_array(np.asarray(stored(array)))
    owner.view(np.ndarray).ravel("K")[:] = list(map(numbers.get, range(owner.size)))
    state.register(state.homes, owner, None)
    return array
