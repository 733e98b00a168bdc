"""How a `Value` meets NumPy's numbers, arrays and functions."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from autograd.arrays.objects import ValueArray, as_value_array
from autograd.core import ops
from autograd.core.ops import OPS, Op
from autograd.core.value import Value
from autograd.functions.composed import formula_for
from autograd.functions.elementwise import elementwise, is_masked_array, unmasked
from autograd.functions.naming import scipy_op
from autograd.functions.reductions import MAXIMUM, MINIMUM
from autograd.functions.selection import clip, equal, maximum, minimum, where
from autograd.support import recording
from autograd.support.extending import extends
from autograd.support.protocols import CUTS_THE_GRAPH

_UFUNCS: dict[Any, Op] = {op.array: op for op in reversed(OPS.values()) if isinstance(op.array, np.ufunc)}
_UFUNCS |= {np.maximum: MAXIMUM, np.minimum: MINIMUM}
_OPERATORS = {np.add, np.subtract, np.multiply, np.divide, np.power, np.negative, np.positive, np.abs}
_COMPOSED: dict[str, Callable[..., Any]] = {  # by name, since the ufunc behind `np.clip` is private
    "clip": clip,
    "fmax": lambda a, b: maximum(where(a != a, b, a), where(b != b, a, b)),
    "fmin": lambda a, b: minimum(where(a != a, b, a), where(b != b, a, b)),
}


def op_for(ufunc: np.ufunc) -> Op | None:
    """The op for a ufunc of NumPy or of `scipy.special`, if we have one."""
    return _UFUNCS.get(ufunc) or scipy_op(ufunc)


@extends(Value)
class _NumPy(Value):
    fabs, conjugate = Value.__abs__, Value.__pos__  # what NumPy looks for in an object array

    def _with_other(self, op: Op, other: Any, reflected: bool = False) -> Any:
        """A masked array leaves its operators to us. Anything else that is not a number gets its own turn."""
        if is_masked_array(other):
            return elementwise(op, other, self) if reflected else elementwise(op, self, other)
        if isinstance(other, Number):  # Python would settle == by identity
            raise TypeError(f"A Value works with real numbers but met the {type(other).__name__} {other}; use a float.")
        return NotImplemented

    @property
    def _mask(self) -> NoReturn:
        """`numpy.ma` takes any object's `_data` for its number, which would cut the graph. But it reads this too."""
        raise TypeError(
            "numpy.ma cannot keep the graph of a Value. Use a plain array, from a.compressed() or a.filled(0), "
            "and NumPy's plain functions."
        )


def _apply_ufunc(caller: Value | ValueArray, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    op, out = op_for(ufunc), options.get("out")
    if op and method == "__call__" and not options and not any(isinstance(x, ValueArray) for x in inputs):
        return elementwise(op, *inputs)
    if method == "__call__" and not options and ufunc is np.divmod:  # it has no loop for objects
        return np.floor_divide(*inputs), np.remainder(*inputs)
    if isinstance(options.get("where"), (Value, ValueArray)):
        raise TypeError("where= takes plain booleans; to choose by a Value, write autograd.where(condition, a, b).")
    inputs = tuple(map(_plain, inputs))
    options = {name: tuple(map(_plain, x)) if name == "out" else _plain(x) for name, x in options.items()}
    if op in ops.CONDITIONS and options.get("dtype") != np.dtype(object):
        inputs = tuple(map(_numbers, inputs))  # that gives plain booleans, which can serve as an index
    elif any(map(_holds_objects, inputs)):
        if out and any(x is not None and x.dtype.kind == "f" for x in out):
            raise TypeError(CUTS_THE_GRAPH)
        if options.get("dtype") is None:
            ufunc = _on_objects(ufunc)
    with np.errstate(all="ignore"):  # an object loop would report the flags that Python's floats leave behind
        result = getattr(ufunc, method)(*inputs, **options)
    return out[0] if out and len(out) == 1 else as_value_array(result)


def _holds_objects(x: Any) -> bool:
    return bool(getattr(x, "dtype", None) == np.dtype(object))


def _plain(x: Any) -> Any:
    """What a ufunc can be given without calling back here."""
    if isinstance(x, Value):
        return np.array(x, dtype=object)
    if is_masked_array(x) and not np.ma.is_masked(x):
        x = unmasked(x)
    return x.view(np.ndarray) if isinstance(x, ValueArray) else x


def _numbers(x: Any) -> Any:
    if type(x) is not np.ndarray or not _holds_objects(x):
        return x
    recording.refuse(
        "An array of Values was turned into plain booleans",
        "They would be frozen into the program. Test each element, as in where([v > 0 for v in x], a, b).",
    )
    return np.array([item._data if isinstance(item, Value) else item for item in x.flat]).reshape(x.shape)


@cache
def _on_objects(ufunc: np.ufunc) -> np.ufunc:
    """The ufunc as a loop over the engine's op. NumPy's own loop would branch in Python, or lack the op."""
    op = op_for(ufunc)
    if op is None or ufunc in _OPERATORS:
        function = _COMPOSED.get(ufunc.__name__) or formula_for(ufunc)
    elif ufunc.nin == 1:
        function = partial(_one, Value._unary(op), op)
    else:
        function = partial(elementwise, op)
    if function is None and not any("O" in loop for loop in ufunc.types):
        raise TypeError(
            f"{ufunc.__name__} has no rule for Values. Write it with autograd's functions, or give it one with "
            f"autograd.primitive({ufunc.__name__}, derivative)."
        )
    # An identity of None lets it reduce over several axes.
    return ufunc if function is None else np.frompyfunc(function, ufunc.nin, 1, identity=None)


def _one(method: Callable[[Value], Value], op: Op, x: Any) -> Any:
    return method(x) if isinstance(x, Value) else elementwise(op, x)


def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    out = where(equal(x, np.inf), sys.float_info.max if posinf is None else posinf, x)
    out = where(equal(x, -np.inf), -sys.float_info.max if neginf is None else neginf, out)
    out = where(equal(x, x), out, nan)
    if copy or isinstance(x, Value):
        return out
    x[...] = out
    return x


def _apply_function(caller: Value | ValueArray, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if not all(issubclass(kind, (Value, np.ndarray)) for kind in types):
        return NotImplemented
    if function is np.nan_to_num:
        return _nan_to_num(*args, **kwargs)
    return as_value_array(np.empty(0).__array_function__(function, (), args, kwargs))  # NumPy's own code for it


class _OnTheClassOnly:
    """NumPy looks for `__array_ufunc__` on the class. A masked array asks the instance, and gives way to None."""

    def __get__(self, instance: Any, owner: type) -> Any:
        return _apply_ufunc if instance is None else None


_kind: Any
for _kind in Value, ValueArray:
    _kind.__array_ufunc__, _kind.__array_function__ = _OnTheClassOnly(), _apply_function
