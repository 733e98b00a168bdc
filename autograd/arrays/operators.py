"""Python's operators as calls of NumPy's ufuncs, for what takes an array's place in a recording."""

from __future__ import annotations

from typing import Any

import numpy as np


def method(function: Any) -> Any:
    return lambda self, *args, **options: function(self, *args, **options)


def _operators(ufunc: np.ufunc) -> tuple[Any, Any, Any]:
    """The plain, the reflected and the in-place form."""
    return lambda a, b: ufunc(a, b), lambda a, b: ufunc(b, a), lambda a, b: ufunc(a, b, out=a)


class Operators:
    """NumPy's own mixin would give way to a Value, for the reason that a masked array does."""

    __slots__ = ()
    __add__, __radd__, __iadd__ = _operators(np.add)
    __sub__, __rsub__, __isub__ = _operators(np.subtract)
    __mul__, __rmul__, __imul__ = _operators(np.multiply)
    __truediv__, __rtruediv__, __itruediv__ = _operators(np.divide)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(np.floor_divide)
    __mod__, __rmod__, __imod__ = _operators(np.remainder)
    __pow__, __rpow__, __ipow__ = _operators(np.power)
    __matmul__, __rmatmul__, __imatmul__ = _operators(np.matmul)
    __and__, __rand__, __iand__ = _operators(np.bitwise_and)
    __or__, __ror__, __ior__ = _operators(np.bitwise_or)
    __xor__, __rxor__, __ixor__ = _operators(np.bitwise_xor)
    __divmod__, __rdivmod__ = _operators(np.divmod)[:2]
    __lt__, __le__, __gt__, __ge__ = map(method, (np.less, np.less_equal, np.greater, np.greater_equal))
    __eq__, __ne__ = map(method, (np.equal, np.not_equal))
    __neg__, __pos__, __abs__, __invert__ = map(method, (np.negative, np.positive, np.abs, np.invert))
