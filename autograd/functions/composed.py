"""The ufuncs of NumPy and `scipy.special` that need no op of their own, as formulas on Values and numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.ops import Function
from autograd.functions.elementary import softplus
from autograd.functions.gammas import lgamma
from autograd.functions.naming import is_in
from autograd.functions.probability import logaddexp
from autograd.functions.selection import where


def _fmod(x: Any, y: Any) -> Any:
    return np.remainder(x, where(x < 0, -abs(y), abs(y)))


_FORMULAS: dict[str, Function] = {
    **dict.fromkeys(["deg2rad", "radians"], lambda x: x * (math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda x: x * (180 / math.pi)),
    "fmod": _fmod,
    "logaddexp2": lambda x, y: logaddexp(x * math.log(2), y * math.log(2)) / math.log(2),
    "exp10": lambda x: np.power(10.0, x),
    "log_expit": lambda x: -softplus(-x),
    "betaln": lambda a, b: lgamma(a) + lgamma(b) - lgamma(a + b),
}


def formula_for(ufunc: np.ufunc) -> Function | None:
    return _FORMULAS.get(ufunc.__name__) if is_in("numpy", ufunc) or is_in("scipy.special", ufunc) else None
