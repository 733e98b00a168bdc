"""Adding methods to the core's classes from outside, so that a reader of the core need not meet them.

functions.elementary   further functions, such as `x.sigmoid()`
support.protocols      Python's conversions, `_keep_result` for the edit of an inner node, and micrograd's names
support.copying        pickling and copying at any depth
support.recording      refusals, only while `compile` records
arrays.methods         NumPy's protocols, and `_with_other` for an operand that is not one number
transforms.nans        `_warn_of_nan`, which says where a NaN began
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


class Extended:
    """A base of `Value` that is empty when the code runs. It tells type checkers of the methods that are added."""

    __slots__ = ()

    if TYPE_CHECKING:

        def _function(self) -> Any: ...

        expm1 = log1p = tan = atan = erf = sigmoid = softplus = _function


def extends(kind: type) -> Callable[[type[T]], type[T]]:
    """A class decorator: what the class defines is given to `kind`."""

    def give(extension: type[T]) -> type[T]:
        for name, member in vars(extension).items():
            if name != "__doc__" and (callable(member) or isinstance(member, property)):
                setattr(kind, name, member)
        return extension

    return give
