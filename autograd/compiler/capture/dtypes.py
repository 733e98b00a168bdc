"""Recorded arrays that are ordinary NumPy arrays in eager code, such as the row `X[i]` of a `uint8` table.

The loops of the array functions work on whole numbers of 64 bits and on the program's floats. NumPy then tells, from
arrays of ones, what type the result has in eager code, and the result is held to that type.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autograd.arrays.indexing import mapped
from autograd.arrays.objects import as_value_array, plain
from autograd.compiler.capture.arithmetic import cast
from autograd.compiler.capture.arrays import StoredArray, home_of, live
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.guards import ATOMS
from autograd.compiler.capture.numbers import Whole, kind_of
from autograd.compiler.capture.plain import VALUE, Types, is_narrow, tell_apart, type_of_items, typed, types_of
from autograd.compiler.capture.state import current
from autograd.compiler.capture.ties import with_numpys_ties
from autograd.core.value import Value
from autograd.support.conditions import Condition
from autograd.support.recording import callee, now

Function = Callable[..., Any]


def item_type(array: Any) -> type | None:
    """The type of NumPy's that its items have in eager code, if it is no object array there."""
    return type_of_items(array) if (numbers := _numbers_of(array)) is None else numbers.item_type


def _numbers_of(array: Any) -> Numbers | None:
    return array.numbers if isinstance(array, StoredArray) else home_of(array)


def narrow_type(arrays: Iterable[Any]) -> type | None:
    """The type that rounds or wraps, if they all have it. No other is worth recording a loop again."""
    kind, *others = set(map(item_type, arrays))
    return kind if kind and not others and is_narrow(kind) else None


def as_items_of(array: Any, value: Any) -> Any:
    """A number or an array that is to be written to a recorded array."""
    is_recorded = isinstance(array, StoredArray) or array.dtype == object
    if current().is_in_library or not is_recorded or (kind := narrow_type([array])) is None:
        return value
    if not isinstance(value, (Value, StoredArray)) and (numbers := np.asarray(value)).dtype != object:
        return np.asarray(value, kind)[()] if numbers.ndim == 0 else numbers.astype(kind)
    if _samples([value], []) is not None:
        return _cast_all(value, frozenset([kind]))
    if home := _numbers_of(array):  # it takes a Value, so eagerly it is an object array after all
        current().do_in(home.birth.nearest_open(), lambda: current().change(home, item_type=None))
    return value


def indexed_as_eagerly(result: Any, array: Any) -> Any:
    """What an index took from an array. Eagerly, one of indices or of conditions is an ordinary array."""
    if current().is_in_library:
        return _widened(result)
    if not isinstance(result, Value):
        return _cast_all(result, frozenset([kind])) if (kind := item_type(array)) else result
    if isinstance(result, Condition) and types_of(result) == VALUE:
        return typed(result, [np.bool_, Value], now())
    is_index = type(result) is Whole and isinstance(array, StoredArray) and not item_type(array)
    return typed(result, [np.int64]) if is_index else result


def _widened(item: Any) -> Any:
    """An item as the loops of the array functions take it."""
    if isinstance(item, np.generic):
        return item.item() if is_narrow(type(item)) else item
    if isinstance(item, Value) and any(map(is_narrow, types_of(item))):
        return typed(item, [int] if type(item) is Whole else VALUE, now())
    return item


def _samples(things: Iterable[Any], seen: list[Types]) -> list[Any] | None:
    """What eager code has in their places, with ones for the recorded numbers, whose types are noted in `seen`.

    None if it has a Value there, or something such as a function or an iterator, which a trial call might change.
    """
    samples = []
    for x in things:
        sample: Any = None
        if type(x) in (list, tuple):
            sample = None if (items := _samples(x, seen)) is None else type(x)(items)
        elif isinstance(x, Value):
            seen.append(types := types_of(x))
            kinds = sorted(types - VALUE, key=lambda kind: (issubclass(kind, np.generic), kind.__name__))
            sample = kinds[-1](1) if kinds else None
        elif isinstance(x, StoredArray) or (isinstance(x, np.ndarray) and x.dtype == object):
            seen.append(frozenset())
            sample = np.ones(x.shape, kind) if (kind := item_type(x)) else None
        elif isinstance(x, (*ATOMS, np.ndarray, slice, type)):
            sample = x
        if sample is None and x is not None:
            return None
        samples.append(sample)
    return samples


def as_numpy_would(function: Function, compute: Function, /, *args: Any, **options: Any) -> Any:
    """What `compute` gives, held to the type that `function` gives in eager code."""
    seen: list[Types] = []
    given = None if current().is_in_library else _samples([*args, *options.values()], seen)
    if given is None or not seen:
        return compute(*args, **options)
    samples, named = given[: len(args)], dict(zip(options, given[len(args) :], strict=True))
    doubt = VALUE.intersection(frozenset().union(*seen))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            sample = function(*samples, **named)
            common = frozenset([np.result_type(*samples).type]) if _meets_a_float(function, samples) else None
    except Exception:  # such as the inverse of a matrix of ones
        return compute(*args, **options)
    if common:
        args = tuple(cast(x, common | doubt) if type(one) is float else x for x, one in zip(args, samples, strict=True))
    result, kind = compute(*args, **options), sample.dtype.type if isinstance(sample, np.ndarray) else type(sample)
    if doubt and is_narrow(kind):
        tell_apart()
    is_number = kind in (float, int, bool) or issubclass(kind, (np.number, np.bool_))
    return _cast_all(result, doubt | {kind}) if is_number and (kind_of(result) or not doubt) else result


@dataclass
class Method:
    """A method of a recorded array that is one of NumPy's own in eager code."""

    array: Any
    name: str

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        def call(array: Any, /, *args: Any, **options: Any) -> Any:
            return callee(getattr(live(array) if isinstance(array, np.ndarray) else array, self.name))(*args, **options)

        compute = partial(with_numpys_ties, self.name, call)
        return as_numpy_would(getattr(np.ndarray, self.name), compute, self.array, *args, **options)


def _meets_a_float(function: Function, samples: list[Any]) -> bool:
    """Python's float takes the type of the other operand, so `X[i] > 0.1` may compare with a `float32`."""
    is_elementwise = isinstance(function, np.ufunc) or getattr(function, "__module__", "") == "_operator"
    return is_elementwise and float in map(type, samples) and not any(type(x) in (list, tuple) for x in samples)


def _cast_all(result: Any, types: Types) -> Any:
    if isinstance(result, Value):
        return cast(result, types)
    result, kind = live(result) if isinstance(result, np.ndarray) else result, next(iter(types))
    if (
        not isinstance(result, (StoredArray, np.ndarray))
        or not issubclass(kind, np.generic)
        or item_type(result) is kind
    ):
        return result
    if isinstance(result, StoredArray) and (is_narrow(kind) or result.numbers.owner is not None):
        result = mapped(partial(cast, types=types), result.kind, result)
    if isinstance(result, StoredArray):
        result.numbers.item_type = kind
        return result
    if result.dtype != object:
        return result
    items = [cast(x, types) if isinstance(x, Value) else kind(x) for x in plain(result).flat]
    return as_value_array(current().made(np.fromiter(items, object, len(items)).reshape(result.shape).copy()))
