"""The operators and methods of an array of Values, and the hooks by which NumPy reaches it and a lone `Value`."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Number
from typing import Any, NoReturn

import numpy as np

from autograd import linalg
from autograd.arrays import indexing, numerical, ordering, shaping, statistics  # noqa: F401  # they fill the tables
from autograd.arrays.dispatch import apply_function
from autograd.arrays.objects import RecordedArray, Shaped, ValueArray, is_recording
from autograd.arrays.operators import Operators, method
from autograd.arrays.ufuncs import apply_ufunc
from autograd.core.ops import Op
from autograd.core.value import Value
from autograd.functions.elementwise import elementwise, is_masked_array
from autograd.functions.reductions import LOGSUMEXP, MAXIMUM, MEAN, MINIMUM, NORM, SUM
from autograd.support.conditions import CONDITIONS
from autograd.support.extending import extends
from autograd.support.selected import WHERE

_REDUCTIONS: dict[Op, Callable[..., Any]] = {SUM: np.sum, MEAN: np.mean, MAXIMUM: np.max, MINIMUM: np.min}
_REDUCTIONS |= {NORM: linalg.norm, LOGSUMEXP: lambda a: np.logaddexp.reduce(a, None)}


def _view(name: str) -> Any:
    return lambda self, *args, **options: self.rearranged(lambda view: getattr(view, name)(*args, **options))


class _Computing(Shaped):
    """What a `ValueArray` does differently from any other object array."""

    __slots__ = ()
    __array_ufunc__, __array_function__ = apply_ufunc, apply_function
    mean, var, std, dot, trace = map(method, (np.mean, np.var, np.std, np.dot, np.trace))
    argmax, argmin, argsort, argpartition = map(method, (np.argmax, np.argmin, np.argsort, np.argpartition))
    any, all, clip, round, nonzero = map(method, (np.any, np.all, np.clip, np.round, np.nonzero))
    searchsorted, astype = map(method, (np.searchsorted, shaping.astype))

    def sort(self, axis: int = -1, *args: Any, **options: Any) -> None:
        indexing.assign(self, np.sort(self, axis), fresh=True)  # type: ignore[call-overload]

    def partition(self, kth: Any, axis: int = -1) -> None:
        self.sort(axis)

    def _elementwise(self, op: Op, operands: tuple[Any, ...]) -> Any:
        """How `autograd.exp` and its kin stay loops."""
        if op is WHERE:
            return indexing.choose(*operands)
        return indexing.mapped(op, bool if op in CONDITIONS else float, *operands)

    def _reduced(self, op: Op) -> Any:
        """How `autograd.sum` and its kin stay loops."""
        return _REDUCTIONS[op](self)


class _Copying(Shaped):
    """What NumPy's own code does well enough eagerly, but would hide from the compiler."""

    __slots__ = ()
    copy = method(shaping.copy)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()  # type: ignore[call-overload]

    def fill(self, value: Any) -> None:
        indexing.assign(self, value)


class ArrayMixin(Operators, _Computing, _Copying):
    """All the rest of an array, for a class that has a shape, `rearranged`, and indexing by ints and slices.

    That class passes on to `super()` an index that `indexing.has_arrays`, and a write unless `indexing.picks_one`.
    """

    __slots__ = ()
    __getitem__, __setitem__ = indexing.get, indexing.put
    sum, prod, max, min, cumsum, cumprod = map(method, (np.sum, np.prod, np.max, np.min, np.cumsum, np.cumprod))
    reshape, ravel, transpose, swapaxes = map(_view, ("reshape", "ravel", "transpose", "swapaxes"))
    squeeze, diagonal = map(_view, ("squeeze", "diagonal"))
    T, mT, real = (property(method(f)) for f in (np.transpose, np.matrix_transpose, np.real))
    take, repeat, conj, conjugate = map(method, (np.take, np.repeat, np.conjugate, np.conjugate))

    @property
    def flat(self) -> Any:
        """Where this has to be a copy it is read-only, or a write would be lost."""
        line = self.ravel()
        return line if self.overlaps(line) else np.broadcast_to(line, line.shape)

    def view(self) -> Any:
        return self[...]

    def item(self, *index: Any) -> Any:
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        return self[index] if len(index) > 1 else self.ravel()[index[0] if index else 0]

    def tolist(self) -> Any:
        return [row.tolist() if self.ndim > 1 else row for row in self] if self.ndim else self[()]

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError("The truth value of an array with more than one element is ambiguous. Use any() or all().")
        return bool(self.item())


extends(ValueArray)(_Computing)
extends(RecordedArray)(_Copying)


@extends(RecordedArray)
class _Indexing(RecordedArray):
    def __getitem__(self, index: Any) -> Any:
        if type(index) is not int and is_recording() and indexing.has_arrays(index):
            return indexing.get(self, index)
        return np.ndarray.__getitem__(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if is_recording() and not indexing.picks_one(self, index):
            indexing.put(self, index, value)
        else:
            np.ndarray.__setitem__(self, index, value)


@extends(Value)
class _NumPy(Value):
    __array_function__ = apply_function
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


class _OnTheClassOnly:
    """NumPy looks for `__array_ufunc__` on the class. A masked array asks the instance, and gives way to None."""

    def __get__(self, instance: Any, owner: type) -> Any:
        return apply_ufunc if instance is None else None


Value.__array_ufunc__ = ValueArray.__array_ufunc__ = _OnTheClassOnly()  # type: ignore[attr-defined, method-assign, assignment]
