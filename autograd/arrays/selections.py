"""`a[mask]` while the mask is recorded, so that its length is not known.

Every row is kept, beside the mask. Arithmetic runs on them all, and a reduction or `b[mask] = ...` looks at the mask.
"""

from __future__ import annotations

import math
from typing import Any, NoReturn

import numpy as np

from autograd.arrays.interface import as_array, as_operand, kind_of, shape_of
from autograd.arrays.operators import Operators, method
from autograd.functions.requiring import require
from autograd.support.recording import trace_error

_EXTREMES: dict[Any, float] = {np.max: -math.inf, np.amax: -math.inf, np.min: math.inf, np.amin: math.inf}
_REDUCTIONS = {np.sum, np.prod, np.mean, np.var, np.std, np.any, np.all, *_EXTREMES}
_ELEMENTWISE = {np.clip, np.round, np.copy}


def refuse(*args: Any, **options: Any) -> NoReturn:
    raise trace_error(
        "The length of an array depended on a recorded condition",
        "a[condition] can go into arithmetic, into sum, mean, max and their kin, or into b[condition]. For anything "
        "else, keep the size with np.where(condition, a, 0).",
    )


class Selection(Operators):
    """Those of `rows` for which the vector `mask` holds. Nothing else refers to either."""

    def __init__(self, mask: Any, rows: Any, origin: tuple[Any, int] | None = None) -> None:
        self.mask, self.rows, self.ndim = mask, rows, rows.ndim
        self.origin = origin  # for a result of `np.nonzero`: the mask in its own shape, and the axis

    __array__ = __iter__ = __len__ = __bool__ = __setitem__ = refuse
    sum, prod, mean, var, std = map(method, (np.sum, np.prod, np.mean, np.var, np.std))
    max, min, any, all, clip, copy = map(method, (np.max, np.min, np.any, np.all, np.clip, np.copy))
    shape = property(lambda self: (np.sum(self.mask), *self.rows.shape[1:]))
    size = property(lambda self: math.prod(self.shape))

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and name != "dtype" and hasattr(np.ndarray, name):
            refuse()
        raise AttributeError(name)

    def __getitem__(self, index: Any) -> Selection:
        if type(index) is not tuple or not is_basic(index) or index[:1] != (slice(None),):
            refuse()
        return Selection(self.mask, self.rows[index])

    def beside(self, other: Any) -> Any:
        """What to compute with in place of `other`, for each of the rows."""
        if not isinstance(other, Selection):
            other = other if other is None else as_operand(other)
            return other if len(shape_of(other)) < self.ndim else refuse()
        if other.ndim != self.ndim or other.mask.shape != self.mask.shape:
            refuse()
        if other.mask is not self.mask:
            require(np.all(other.mask == self.mask), "In a program, a[p] meets b[q] only if p and q are the same.")
        return other.rows

    def __array_ufunc__(self, ufunc: np.ufunc, how: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        if how != "__call__" or options or ufunc.nout > 1 or (out and (out[0] is not self or self.origin)):
            refuse()
        if ufunc is np.matmul and self is inputs[0] and not out:
            other = inputs[1]
            if isinstance(other, Selection):
                return np.sum(self * other) if self.ndim == 1 else refuse()
            return Selection(self.mask, self.rows @ other) if self.ndim == 2 >= as_array(other).ndim else refuse()
        if ufunc.signature:
            refuse()
        rows = ufunc(*map(self.beside, inputs), **({"out": self.rows} if out else {}))
        return self if out else Selection(self.mask, rows)

    def __array_function__(self, function: Any, types: Any, args: Any, options: dict[str, Any]) -> Any:
        if function in _REDUCTIONS and args and args[0] is self:
            return self._reduced(function, *args[1:], **options)
        if function is np.dot and not options and all(isinstance(x, Selection) or shape_of(x) for x in args):
            return np.matmul(*args)
        if not options and (function in _ELEMENTWISE or (function is np.where and len(args) == 3)):
            return Selection(self.mask, function(*map(self.beside, args)))
        return refuse()

    def _reduced(self, function: Any, axis: Any = None, *more: Any, **options: Any) -> Any:
        if more or options.keys() - {"ddof", "keepdims"} or not isinstance(axis, int | None):
            refuse()
        if axis not in (None, 0, -self.ndim):
            return Selection(self.mask, function(self.rows, axis, **options))
        if function in _EXTREMES:
            require(np.any(self.mask), f"zero-size array to {function.__name__}, which has no identity")
            options["initial"] = _EXTREMES[function] if kind_of(self.rows) is float else refuse()
        return function(self.rows, axis, where=self.mask.reshape(-1, *[1] * (self.ndim - 1)), **options)


def with_masks(index: Any) -> Any:
    """The index, with the mask itself in the place of what `np.nonzero` gave for it."""
    entries = index if type(index) is tuple else (index,)
    if Selection not in map(type, entries):
        return index
    mask, _ = (type(entries[0]) is Selection and entries[0].origin) or refuse()
    origins = [x.origin for x in entries if type(x) is Selection and x.origin and x.origin[0] is mask]
    rest = entries[mask.ndim :]
    return (mask, *rest) if [axis for _, axis in origins] == list(range(mask.ndim)) and is_basic(rest) else refuse()


def is_basic(entries: tuple[Any, ...]) -> bool:
    return all(x is None or x is ... or isinstance(x, (slice, int)) for x in entries)
