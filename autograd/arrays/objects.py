"""The arrays of Values that the engine hands out. `methods.py` gives them their operators and methods.

Eagerly such an array is a `ValueArray`. The compiler may put any other `Shaped` in its place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.support import recording


class Shaped:
    """An array whose elements may be Values."""

    __slots__ = ()
    if TYPE_CHECKING:
        shape: Any
        size: Any
        ndim: Any

        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[Any]: ...
        def _elementwise(self, op: Any, operands: tuple[Any, ...]) -> Any: ...
        def _reduced(self, op: Any) -> Any: ...

    def rearranged(self, view: Callable[[Any], Any]) -> Any:
        """`view(self)`, for a function of NumPy's that only changes shape and strides."""
        raise NotImplementedError

    def overlaps(self, other: Any) -> bool:
        """Whether writing to this array may change `other`."""
        return True

    def promise_single_writes(self) -> None:
        """See `interface.zeros_to_fill`."""

    def is_same_view(self, other: Any) -> bool:
        """Whether `other` is known to be the same cells in the same order."""
        return other is self


class ValueArray(np.ndarray[Any, Any], Shaped):
    """An object array of Values and numbers, on which NumPy's functions are differentiable."""

    def rearranged(self, view: Callable[[Any], Any]) -> Any:
        return as_value_array(view(self.view(np.ndarray)))

    def overlaps(self, other: Any) -> bool:
        return not isinstance(other, np.ndarray) or np.may_share_memory(plain(self), plain(other))

    def __repr__(self) -> str:
        return repr(plain(self))


class RecordedArray(ValueArray):
    """A `ValueArray` made while recording, whose indices may be recorded too. Eager indexing stays in C."""


ARRAYS = (np.ndarray, Shaped)


def plain(x: Any) -> Any:
    """A view of a `ValueArray` that NumPy will not hand back to us."""
    return x.view(np.ndarray) if isinstance(x, ValueArray) else x


def as_value_array(x: Any) -> Any:
    """An object array as a `ValueArray`, and an array of numbers as a plain one."""
    if type(x) is np.ndarray:
        return x.view(RecordedArray if is_recording() else ValueArray) if x.dtype == object else x
    return plain(x) if isinstance(x, ValueArray) and x.dtype != object else x


def is_recording() -> bool:
    return recording.this_thread.recording is not None


def is_proxy(x: Any) -> bool:
    """Whether `x` is the compiler's stand-in for an array."""
    return isinstance(x, Shaped) and not isinstance(x, np.ndarray)


def is_long(x: Any) -> bool:
    """Whether a recording should reduce `x` by a loop. One node of many operands would be written out in full."""
    return (is_proxy(x) and x.size > 0) or (type(x) is RecordedArray and x.size > 256 and is_recording())
