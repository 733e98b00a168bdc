"""glassgrad's engine: scalar reverse-mode autodiff that you can read, draw and compile."""

from typing import TYPE_CHECKING

from autograd.arrays import ufuncs as _ufuncs  # noqa: F401
from autograd.arrays.trees import numbers
from autograd.core.value import Value
from autograd.functions import (
    atan,
    ceil,
    clip,
    cos,
    dot,
    equal,
    erf,
    exp,
    expm1,
    floor,
    isfinite,
    isinf,
    isnan,
    log,
    log1p,
    logsumexp,
    maximum,
    mean,
    minimum,
    norm,
    relu,
    require,
    rint,
    sigmoid,
    sign,
    sin,
    softplus,
    sqrt,
    stop_gradient,
    sum,
    take,
    tan,
    tanh,
    trunc,
    where,
)
from autograd.functions.primitives import primitive
from autograd.support import protocols as _protocols  # noqa: F401
from autograd.support.lazy import lazy_names
from autograd.support.recording import TraceError
from autograd.transforms import nans as _nans  # noqa: F401
from autograd.transforms.derivatives import grad, hessian, jacobian, value_and_grad

if TYPE_CHECKING:
    from autograd.compiler.program import Program, compile
    from autograd.compiler.threads import get_threads, set_threads
    from autograd.diagrams import draw, explain, step_through
    from autograd.transforms.checking import GradcheckError as GradcheckError
    from autograd.transforms.checking import gradcheck
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "gradcheck": "transforms.checking",
            "GradcheckError": "transforms.checking",
            "compile": "compiler.program",
            "Program": "compiler.program",
            "set_threads": "compiler.threads",
            "get_threads": "compiler.threads",
            "draw": "diagrams",
            "explain": "diagrams",
            "step_through": "diagrams",
        },
    )

__all__ = [
    "Program",
    "TraceError",
    "Value",
    "atan",
    "ceil",
    "clip",
    "compile",
    "cos",
    "dot",
    "draw",
    "equal",
    "erf",
    "exp",
    "explain",
    "expm1",
    "floor",
    "get_threads",
    "grad",
    "gradcheck",
    "hessian",
    "isfinite",
    "isinf",
    "isnan",
    "jacobian",
    "log",
    "log1p",
    "logsumexp",
    "maximum",
    "mean",
    "minimum",
    "norm",
    "numbers",
    "primitive",
    "relu",
    "require",
    "rint",
    "set_threads",
    "sigmoid",
    "sign",
    "sin",
    "softplus",
    "sqrt",
    "step_through",
    "stop_gradient",
    "sum",
    "take",
    "tan",
    "tanh",
    "trunc",
    "value_and_grad",
    "where",
]


def __dir__() -> list[str]:
    return __all__
