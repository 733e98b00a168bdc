"""What is called in place of a built-in function, or of one of ours, so that it takes recorded numbers and lists."""

from __future__ import annotations

import copy
import functools
import itertools
import math
import operator
import os
import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from autograd import functions
from autograd.arrays import interface
from autograd.arrays.selections import Selection
from autograd.compiler.capture import lists, prelude
from autograd.compiler.capture.arithmetic import converted, from_math
from autograd.compiler.capture.arrays import SMALL, StoredArray, live, zeros
from autograd.compiler.capture.buffers import Numbers, rounds
from autograd.compiler.capture.columns import Rows
from autograd.compiler.capture.guards import GENERATORS, is_users
from autograd.compiler.capture.loops import ENDLESS
from autograd.compiler.capture.numbers import Truth, kind_of, larger, operand_of, range_of, recorded, rounded, smaller
from autograd.compiler.capture.objects import ARRAYS, items_of, length_of, stored_list
from autograd.compiler.capture.plain import answer, may_be_plain, typed, types_of
from autograd.compiler.capture.sequences import (
    Lazy,
    Mapped,
    Range,
    Reversed,
    are_parameters,
    array_item,
    decided,
    indexed,
    new_range,
    pull,
    truth,
)
from autograd.compiler.capture.state import current
from autograd.compiler.capture.ties import bare
from autograd.compiler.capture.transposing import zipped
from autograd.compiler.ir.placing import Placed
from autograd.core.value import Value
from autograd.functions.rounding import CEIL, FLOOR, RINT, TRUNC
from autograd.support.conditions import AND, GREATER_EQUAL, LESS
from autograd.support.recording import callee, now, trace_error

DECLINED: Any = object()  # a replacement's way of saying that the original will do
Function = Callable[..., Any]


def is_recorded(*things: Any) -> bool:
    return any(isinstance(x, Value) for x in things)


def _is_worth_a_loop(items: Any) -> bool:
    """Real sequences of a few plain numbers are left to Python, whose `sum` may round in its own way."""
    return (
        type(items) not in (list, tuple)
        or bool(stored_list(items))
        or any(kind_of(x) is None or is_recorded(x) for x in items_of(items))
    )


def _looping(loop: Function, *first: Any) -> Function:
    return lambda items, *rest, **options: (
        callee(loop)(*first, items, *rest, **options) if _is_worth_a_loop(items) else DECLINED
    )


def _extreme(is_max: bool) -> Function:
    def extreme(*items: Any, **options: Any) -> Any:
        source = items[0] if len(items) == 1 else items
        are_ints = len(items) > 1 and all(kind_of(x) is int and types_of(x) == {int} for x in items)
        if not options and are_ints and is_recorded(*items):
            return functools.reduce(larger if is_max else smaller, items)  # which know the range of the result
        if not options and isinstance(source, ARRAYS) and source.ndim == 1 and len(source) > SMALL:
            return callee(prelude.best_in_list)(is_max, source)
        if not options and (stored_list(source) or (current().is_a_model and isinstance(source, Lazy))):
            view = stored_list(source := lists.collect(source) if isinstance(source, Lazy) else source)
            if view and type(view.column) is Numbers and range_of(view.length)[0] > 0:
                return callee(prelude.best_in_list)(is_max, source)
        return callee(prelude.best)(is_max, source, **options) if options or _is_worth_a_loop(source) else DECLINED

    return extreme


def _is_collected(x: Any) -> bool:
    """Whether a reduction first gathers its items, which for many of them is a loop."""
    return isinstance(x, Lazy) or (current().is_a_model and are_parameters(x))


def _of_ours(loop: Function) -> Function:
    """`autograd.sum` and its kin make one node of real Values. Over anything longer they are loops."""

    def reduction(*sources: Any) -> Any:
        if not any(_is_collected(x) or stored_list(x) or type(x) is StoredArray for x in sources):
            return DECLINED
        flat = [lists.collect(x) if _is_collected(x) else x for x in sources]
        views = [view.column for x in flat if (view := stored_list(x))]
        is_flat = all(isinstance(x, Numbers) for x in views) and all(getattr(x, "ndim", 1) == 1 for x in flat)
        if is_flat and (views or any(type(x) is StoredArray for x in flat)):
            return callee(loop)(*flat) * 1.0
        return DECLINED if all(map(operator.is_, flat, sources)) else callee(_ORIGINALS[loop])(*flat)

    return reduction


_ORIGINALS: dict[Function, Function] = {
    prelude.total: functions.sum,
    prelude.mean: functions.mean,
    prelude.dot: functions.dot,
}


def _on_an_array(original: Function) -> Function:
    """The other reductions have loops for arrays."""

    def reduction(*sources: Any) -> Any:
        if len(sources) > 1 or not (_is_collected(sources[0]) or stored_list(sources[0])):
            return DECLINED
        items = lists.collect(sources[0])
        return callee(original)(_array(items) if stored_list(items) else items)

    return reduction


def _length(x: Any) -> Any:
    if type(x) is Range:
        return x.length
    if type(x) is Selection:
        return x.shape[0]
    if is_users(type(x)) and hasattr(type(x), "__len__"):
        return callee(type(x).__len__)(x)
    current().guards.contents(x)
    return length_of(x)


def _reversed(source: Any) -> Any:
    items = None if isinstance(source, Lazy) else indexed(source)
    return DECLINED if items is None else Reversed(items)


def _enumerate(iterable: Iterable[Any], start: Any = 0) -> Any:
    return Mapped(lambda item, number: (number, item), [iterable, new_range(start, start + ENDLESS)])


def _over_items(original: Any) -> Function:
    """It hands items on, and later, so it must not be given a copy of a list."""

    def iterator(*args: Any, **options: Any) -> Any:
        given = (pull(x) if isinstance(x, Iterable) else x for x in args)
        result = original(*given, **options)
        return tuple(map(current().made, result)) if type(result) is tuple else current().made(result)

    return iterator


def _product(*sources: Any, repeat: Any = 1) -> Any:
    """Of ranges, it is the nested loops that it stands for."""
    if not sources or repeat < 1 or any(type(x) not in (range, Range) for x in sources):
        return _over_items(itertools.product)(*sources, repeat=repeat)
    return callee(prelude.nested)(sources * repeat)


def _round(number: Any, ndigits: Any = None) -> Any:
    if not is_recorded(number) or ndigits is not None:
        return DECLINED
    return rounded(number, RINT)


_STANDS_FOR: dict[type, type] = {StoredArray: np.ndarray, Range: range}


def _of_type(question: Callable[[type], Any], x: Any) -> Any:
    """The answer for what eager code has in the place of `x`. What an array held may or may not be a `Value`."""
    if type(x) is Placed and current().is_in_a_pass:
        return question(Value)
    if may_be_plain(x) or type(x) in (Placed, Truth):
        is_known = may_be_plain(x) or type(x) is Truth
        return answer(question, types_of(x) if is_known else frozenset([float, Value]))
    return question(_STANDS_FOR.get(type(x), type(x)))


def _isinstance(x: Any, kinds: Any) -> Any:
    is_ours = isinstance(x, (Value, *_STANDS_FOR))
    return _of_type(lambda kind: issubclass(kind, kinds), x) if is_ours else isinstance(x, kinds)


def _take(values: Any, index: Any) -> Any:
    """One load. A short table outside any loop stays a selection, which needs no memory."""
    state = current()
    if (
        not is_recorded(index)
        or not isinstance(values, (list, tuple, *ARRAYS))
        or type(count := length_of(values)) is not int
    ):
        return DECLINED
    if count <= 8 and state.region is state.top and not stored_list(values) and type(values) is not StoredArray:
        return DECLINED
    placer, given = state.placer, operand_of(index)
    inside = placer.apply(AND, placer.apply(GREATER_EQUAL, given, 0), placer.apply(LESS, given, count))
    is_whole = kind_of(index) is not float or placer.apply("is whole", given, state.whole_limit)
    message = f"take needs a whole-number index from 0 to {count - 1} but got {{}}."
    state.check(placer.apply(AND, inside, is_whole), ValueError, message, given)
    place = recorded(placer.apply("&", placer.convert(given, int), 2**63 - 1))
    row = array_item(values, place) if isinstance(values, ARRAYS) else lists.item(values, place)
    return _array(row) if isinstance(row, (list, tuple)) else row.copy() if isinstance(row, ARRAYS) else row


def _array(data: Any, dtype: Any = None, copy: bool | None = True, **options: Any) -> Any:
    """`np.array`. What holds Values already holds floats."""
    data = live(data) if isinstance(data, np.ndarray) else data
    if options or dtype not in (None, float, object, np.float64):
        return DECLINED
    if type(data) is StoredArray or (isinstance(data, np.ndarray) and data.dtype == object and dtype is not object):
        return (
            data.astype(float)
            if dtype is not None and interface.kind_of(data) is not float
            else data.copy()
            if copy
            else data
        )
    if not isinstance(data, (list, tuple)):
        return DECLINED
    view = stored_list(data)
    if view is not None and type(view.length) is int and isinstance(view.column, (Numbers, Rows)):
        shape = [view.length]
        column: Any = view.column
        while isinstance(column, Rows) and column.width:
            shape, column = [*shape, *column.shape], column.items
        if isinstance(column, Numbers):
            out = zeros(tuple(shape), column.kind if dtype is None else float)
            _copy_rows(out, data)
            return out
    rows = [_array(x) if isinstance(x, (list, tuple)) else x for x in items_of(data)]
    rows = [np.array(x) if row is DECLINED else row for x, row in zip(items_of(data), rows, strict=True)]
    if not any(is_recorded(x) or type(x) is StoredArray or getattr(x, "dtype", None) == np.dtype(object) for x in rows):
        return DECLINED
    if all(kind_of(x) for x in rows):
        return live(current().made(np.array(rows, object)))
    return callee(np.stack)(rows)


def _as_array(data: Any, *args: Any, **options: Any) -> Any:
    """`np.asarray`, which gives a view of an array of ours."""
    array = _array(data, *args, **({"copy": None} | options))
    return bare(array[...] if array is data else array)


def _copy_rows(out: StoredArray, source: Any) -> None:
    for i in rounds(len(out)):
        row = source[i] if type(source) is StoredArray else lists.item(source, i)
        _copy_rows(out[i], row) if out.ndim > 1 else out.__setitem__(i, row)


def _seeded(make: Function) -> Function:
    """A generator that the function makes from a seed gives the same draws at every call."""

    def generator(*args: Any, **options: Any) -> Any:
        state = current()
        state.opaque("A random generator was made")
        seeds = [*args, *options.values()]
        seed = seeds[0] if seeds else None
        if seed is None or (isinstance(seed, GENERATORS) and id(seed) not in state.generators):
            refuse_draw()
        state.guards.everything(seed)
        new = make(*args, **options)
        state.generators[id(new)] = new
        return new

    return generator


def refuse_draw() -> None:
    raise trace_error(
        "A random number was drawn",
        "The program would reuse that one draw. Draw outside, and pass the numbers in as an argument, or call "
        "autograd.random.uniform() or normal() from the thread that compiles: they are fresh at each call. "
        "If a model makes its layers in its first call, call it once first.",
    )


def checked(result: Any) -> Any:
    """On plain floats, Python raises where a program gives inf or NaN. Inside a `try`, that could change the result."""
    state = current()
    errors = ZeroDivisionError, OverflowError, ValueError
    if isinstance(result, Value) and state.would_catch(*errors):
        state.may_raise(*errors)
        message = "An op gave {} inside a `try`, which a program cannot catch. Test the operands with `if` instead."
        state.check(operand_of(abs(result) < math.inf), ArithmeticError, message, operand_of(result))
    return result


def _from_math(ours: Function) -> Function:
    return lambda *args: from_math(checked(ours(*args)), *args) if is_recorded(*args) else DECLINED


def _logarithm(x: Any, base: Any = None) -> Any:
    return functions.log(x) if base is None else functions.log(x) / functions.log(base)


def _if_recorded(convert: Function) -> Function:
    return lambda *args, **options: convert(*args, **options) if args and is_recorded(args[0]) else DECLINED


def _as_float(kind: type, x: Value) -> Any:
    return converted(x * 1.0 if kind_of(x) is not float else x, kind, x)


def _as_constant(x: Value, label: str = "") -> Any:
    return functions.stop_gradient(x * 1.0 if kind_of(x) is not float else x)


def _copy(x: Any) -> Any:
    return lists.collect(x) if type(x) is list else DECLINED


_MATH = {name: getattr(functions, name) for name in dir(math) if name in functions.__all__}
_MATH |= {"log": _logarithm, "fabs": abs, "pow": lambda x, y: (x * 1.0) ** (y * 1.0)}
_MATH |= {"radians": lambda x: x * (math.pi / 180.0), "degrees": lambda x: x * (180.0 / math.pi)}
_MATH |= {"hypot": lambda *xs: functions.norm(xs)}

_FROM_A_SEED: list[Any] = [
    random.Random,
    np.random.default_rng,
    np.random.RandomState,
    np.random.Generator,
    np.random.SeedSequence,
]
_FROM_A_SEED += [np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64]
_OVER_ITEMS = "cycle islice pairwise permutations combinations zip_longest tee"  # of `itertools`

REPLACEMENTS: dict[Any, Function] = {
    **{getattr(math, name): _from_math(ours) for name, ours in _MATH.items()},
    **{
        f: _if_recorded(partial(rounded, op=op))
        for f, op in {math.floor: FLOOR, math.ceil: CEIL, math.trunc: TRUNC, int: TRUNC}.items()
    },
    **{original: _of_ours(loop) for loop, original in _ORIGINALS.items()},
    **{f: _on_an_array(f) for f in (functions.maximum, functions.minimum, functions.norm, functions.logsumexp)},
    **{kind: _if_recorded(partial(_as_float, kind)) for kind in (float, np.float64)},
    **{make: _seeded(make) for make in _FROM_A_SEED},
    bool: lambda x=False: typed(truth(x), [bool], now()),
    **{f: _over_items(f) for f in map(vars(itertools).get, _OVER_ITEMS.split())},
    itertools.chain: lambda *sources: callee(prelude.chained)(sources),
    itertools.chain.from_iterable: lambda sources: callee(prelude.chained)(sources),
    itertools.product: _product,
    filter: lambda test, items: current().made(filter(lambda x: decided(callee(test)(x) if test else x), pull(items))),
    os.urandom: lambda count: refuse_draw(),
    np.isscalar: lambda x: _isinstance(x, (int, float, np.generic)) if isinstance(x, Value) else DECLINED,
    round: _round,
    Value: _if_recorded(_as_constant),
    len: _length,
    range: new_range,
    zip: zipped,
    map: lambda function, *sources, strict=False: Mapped(callee(function), sources, strict),
    enumerate: _enumerate,
    reversed: _reversed,
    itertools.count: lambda start=0, step=1: (
        Mapped(lambda i: start + i * step, [range(ENDLESS)]) if type(step) is int else DECLINED
    ),
    iter: lambda source, *more: DECLINED if more else pull(source),
    list: lists.collect,
    tuple: lambda source=(): tuple(items_of(lists.collect(source))),
    copy.copy: _copy,
    sum: _looping(prelude.total),
    math.prod: _looping(prelude.product),
    any: _looping(prelude.any_),
    all: _looping(prelude.all_),
    max: _extreme(True),
    min: _extreme(False),
    functools.reduce: lambda *args: callee(prelude.reduce)(*args),
    isinstance: _isinstance,
    type: lambda x, *more: DECLINED if more else _of_type(lambda kind: kind, x),
    functions.take: _take,
    np.array: lambda *args, **options: bare(_array(*args, **options)),
    interface.array: lambda data: DECLINED if not stored_list(data) else _array(data, float),
    np.asarray: _as_array,
    np.asanyarray: partial(_array, copy=None),
}
