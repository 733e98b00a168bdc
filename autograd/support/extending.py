"""Adding methods to the core's classes from outside, so that a reader of the core need not meet them.

functions.naming       further functions, such as `x.relu()`
functions.powers       `_to_power`, for an exponent that is a Value
functions.rounding     `%`, `//`, `int` and `round`
support.conditions     comparisons and truth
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
        def _operator(self, other: Any, /) -> Any: ...

        expm1 = log1p = tan = atan = tanh = erf = relu = sigmoid = softplus = __pos__ = __bool__ = _function
        __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = __rpow__ = _operator


def extends(kind: type) -> Callable[[type[T]], type[T]]:
    """A class decorator: what the class defines is given to `kind`."""

    def give(extension: type[T]) -> type[T]:
        for name, member in vars(extension).items():
            if name != "__doc__" and (callable(member) or isinstance(member, property)):
                setattr(kind, name, member)
        return extension

    return give
