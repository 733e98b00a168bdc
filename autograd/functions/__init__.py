"""The ops as functions, and the ops beyond the core. Each gives a `Value` if it was given one."""

from autograd.functions.elementary import (
    atan,
    cos,
    erf,
    exp,
    expm1,
    log,
    log1p,
    relu,
    sigmoid,
    sin,
    softplus,
    sqrt,
    tan,
    tanh,
)
from autograd.functions.primitives import primitive
from autograd.functions.reductions import dot, logsumexp, mean, norm, sum
from autograd.functions.requiring import require
from autograd.functions.selection import clip, equal, maximum, minimum, stop_gradient, take, where

__all__ = [
    "atan",
    "clip",
    "cos",
    "dot",
    "equal",
    "erf",
    "exp",
    "expm1",
    "log",
    "log1p",
    "logsumexp",
    "maximum",
    "mean",
    "minimum",
    "norm",
    "primitive",
    "relu",
    "require",
    "sigmoid",
    "sin",
    "softplus",
    "sqrt",
    "stop_gradient",
    "sum",
    "take",
    "tan",
    "tanh",
    "where",
]
