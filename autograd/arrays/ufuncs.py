"""How a `Value` meets NumPy's numbers, arrays and functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.core.ops import OPS, Op
from autograd.core.value import Value
from autograd.functions.elementary import ATAN
from autograd.functions.elementwise import elementwise
from autograd.functions.reductions import MAXIMUM, MINIMUM
from autograd.support.extending import extends

_UFUNCS: dict[Any, Op] = {op.array: op for op in reversed(OPS.values()) if isinstance(op.array, np.ufunc)}
_UFUNCS |= {np.maximum: MAXIMUM, np.minimum: MINIMUM}


@extends(Value)
class _NumPy(Value):
    arctan, fabs, conjugate = (
        Value._unary(ATAN),
        Value.__abs__,
        Value.__pos__,
    )  # what NumPy looks for in an object array

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc in _UFUNCS:
            return elementwise(_UFUNCS[ufunc], *inputs)
        if method == "__call__" and not options and ufunc is np.divmod:  # it has no loop for objects
            return np.floor_divide(*inputs), np.remainder(*inputs)
        boxed = (np.array(x, dtype=object) if isinstance(x, Value) else x for x in inputs)
        return getattr(ufunc, method)(*boxed, **options)
