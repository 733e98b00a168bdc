"""Calls of NumPy and SciPy that would take a long list or an array apart before they reached a hook of ours."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd.arrays.interface import as_array, is_numbers
from autograd.arrays.objects import Shaped
from autograd.compiler.capture.arrays import StoredArray, stored
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.columns import Rows
from autograd.compiler.capture.numbers import kind_of
from autograd.compiler.capture.objects import items_of, stored_list
from autograd.compiler.capture.replacements import DECLINED, REPLACEMENTS, is_recorded
from autograd.support.recording import callee

Function = Callable[..., Any]


def as_one_array(x: Any) -> Any:
    """A list of Values, or one that a loop has filled with rows of one shape, as an array. Anything else stays."""
    view = stored_list(x)
    if view is None and type(x) in (list, tuple) and is_recorded(*items_of(x)) and all(map(kind_of, x)):
        return REPLACEMENTS[np.array](x)
    column = view and view.column
    while isinstance(column, Rows) and column.width:
        column = column.items
    return REPLACEMENTS[np.array](x) if view and type(view.length) is int and isinstance(column, Numbers) else x


def _stack(parts: Any, axis: int = 0) -> Any:
    return np.moveaxis(parts, 0, axis)


def _concatenate(parts: Any, axis: int | None = 0) -> Any:
    if axis is None:
        return parts.ravel()
    shape, axis = parts.shape[1:], normalize_axis_index(axis, parts.ndim - 1)
    return _stack(parts, axis).reshape(*shape[:axis], len(parts) * shape[axis], *shape[axis + 1 :])


def _joining(join: Function, parts: Any = None, *args: Any, **options: Any) -> Any:
    """NumPy would ask each of the parts in turn. They are the rows of one array, so a view of that will do."""
    whole = parts.copy() if type(parts) is StoredArray else stored_list(parts) and as_one_array(parts)
    if type(whole) is not StoredArray or not whole.size or len(args) > 1 or options.keys() - {"axis"}:
        return DECLINED
    return join(whole, *args, **options)


_JOINS: dict[Any, Function] = {
    np.stack: _stack,
    np.concatenate: _concatenate,
    np.vstack: lambda parts: _concatenate(parts) if parts.ndim > 2 else parts.reshape(len(parts), -1),
    np.hstack: lambda parts: _concatenate(parts, 1) if parts.ndim > 2 else parts.ravel(),
    np.column_stack: lambda parts: _concatenate(parts, 1) if parts.ndim > 2 else parts.reshape(len(parts), -1).T,
}
REPLACEMENTS.update({original: partial(_joining, join) for original, join in _JOINS.items()})


def _by_recorded(function: Function, a: Any, *args: Any, **options: Any) -> Any:
    """For `np.take` and `np.roll`, NumPy asks only the first array, which may be plain."""
    given = [y for x in (*args, *options.values()) for y in (x if type(x) is tuple else (x,))]
    if is_numbers(a) and any(isinstance(x, Shaped) or is_recorded(x) for x in given):
        return callee(function)(stored(a), *args, **options)
    return DECLINED


REPLACEMENTS.update({original: partial(_by_recorded, original) for original in (np.take, np.roll)})


def in_brackets(container: Any, key: Any) -> Any:
    """`np.r_[a, b]` and `np.c_[a, b]`."""
    parts = key if type(key) is tuple else (key,)
    if (container is not np.r_ and container is not np.c_) or any(isinstance(x, (str, slice)) for x in parts):
        return DECLINED
    arrays = [callee(np.atleast_1d)(as_one_array(x)) for x in parts]
    if container is np.r_:
        return callee(np.concatenate)(arrays)
    return callee(np.concatenate)([x[:, None] if x.ndim == 1 else x for x in arrays], -1)


def _logsumexp(a: Any, axis: Any = None, b: Any = None, keepdims: Any = False) -> Any:
    if b is None:
        return np.logaddexp.reduce(a, axis, keepdims=keepdims)
    terms = np.where(as_array(b) == 0, -np.inf, a)
    shift = np.max(terms, axis, keepdims=True)
    shift = as_array(np.where(np.isfinite(shift), shift, 0.0))
    out = shift + np.log(np.sum(b * np.exp(terms - shift), axis, keepdims=True))
    return out if keepdims else np.sum(out, axis)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    x = x - np.max(x, axis, keepdims=True)  # which saves the digits of large numbers
    return x - _logsumexp(x, axis, keepdims=True)


# By name, since SciPy is slow to import.
_SPECIAL: dict[str, Function] = {
    "logsumexp": _logsumexp,
    "log_softmax": _log_softmax,
    "softmax": lambda x, axis=None: np.exp(_log_softmax(x, axis)),
}


def in_place_of_scipy(f: Any) -> Function | None:
    """For a function of `scipy.special` that is no ufunc, the same on an array that may be recorded."""
    ours = _SPECIAL.get(f.__name__) if str(f.__module__).startswith("scipy.special") else None

    def function(x: Any, *args: Any, **options: Any) -> Any:
        assert ours is not None
        x, weights = as_array(x), options.get("b", args[1] if len(args) > 1 else None)
        is_plain = is_numbers(x) and (weights is None or is_numbers(as_array(weights)))
        return (f if is_plain else ours)(x, *args, **options)

    return function if ours else None
