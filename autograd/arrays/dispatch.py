"""How a call of a NumPy function finds our version of it, or NumPy's own code for object arrays, or an error."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from autograd.arrays.indexing import assign
from autograd.arrays.interface import holds_proxy
from autograd.arrays.objects import ARRAYS, as_value_array, is_proxy, is_recording
from autograd.core.value import Value
from autograd.functions.named import array_call, is_outermost

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

_ALWAYS: dict[Function, Function] = {}
_RECORDED: dict[Function, Function] = {}
_NUMPY = np.empty(0)

_WAYS_OUT = {
    "eig eigvals": "For a symmetric matrix use eigh or eigvalsh.",
    "svd": "svdvals gives the singular values, and eigh(a.T @ a) the vectors.",
    "fft ifft rfft irfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn": (
        "Values are real: multiply by the transform's matrices of cosines and sines, or use np.convolve."
    ),
    "roots": "Find the root on plain numbers, and then take one Newton step on Values.",
    "histogram histogram2d": "Use np.bincount(np.digitize(x, edges), weights).",
}
_WAY_OUT = (
    "If no gradient should pass through it, call it on autograd.numbers(x). Otherwise write it with the functions "
    "in docs/arrays.md, or as a loop over the elements."
)


def implements(*functions: Function) -> Callable[[F], F]:
    """The decorated function takes the place of NumPy's."""
    return lambda ours: _ALWAYS.update(dict.fromkeys(functions, ours)) or ours


def records(*functions: Function) -> Callable[[F], F]:
    """The same, but only while recording. Eagerly, NumPy's code for objects does the same thing sooner."""
    return lambda ours: _RECORDED.update(dict.fromkeys(functions, ours)) or ours


def apply_function(_: Any, function: Function, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`__array_function__`."""
    if not all(issubclass(kind, (Value, *ARRAYS)) for kind in types):
        return NotImplemented
    if is_outermost():
        return array_call(function.__name__, lambda: apply_function(_, function, types, args, kwargs), args, kwargs)
    ours = _ALWAYS.get(function) or (_RECORDED.get(function) if is_recording() else None)
    if ours is None:
        return on_objects(function, *args, **kwargs)
    options = {name: x for name, x in kwargs.items() if name != "out" and x is not np._NoValue}
    try:
        result, out = ours(*args, **options), kwargs.get("out")
    except TypeError:
        if _accepts(ours, args, options):
            raise
        return on_objects(function, *args, **kwargs)  # a rare option, which NumPy's code may know
    if out is not None:
        assign(out, result)
    return result if out is None else out


def _accepts(ours: Function, args: Any, options: dict[str, Any]) -> bool:
    try:
        inspect.signature(ours).bind(*args, **options)
    except TypeError:
        return False
    return True


def numpys_own(function: Function, *args: Any, **kwargs: Any) -> Any:
    """Run NumPy's code for a function, without asking the arguments again."""
    return _NUMPY.__array_function__(function, (np.ndarray,), args, kwargs)


def on_objects(function: Function, *args: Any, **kwargs: Any) -> Any:
    """Run NumPy's code on object arrays. The compiler keeps no loop there."""
    if is_recording():
        args, kwargs = _objects(args), {name: _objects(x) for name, x in kwargs.items()}
    try:
        result = numpys_own(function, *args, **kwargs)
    except (TypeError, AttributeError) as error:
        name = function.__name__
        way_out = next((way for names, way in _WAYS_OUT.items() if name in names.split()), _WAY_OUT)
        raise TypeError(
            f"{function.__module__}.{name} cannot take these Values. {way_out} NumPy says: {error}"
        ) from error
    return type(result)(map(as_value_array, result)) if type(result) in (tuple, list) else as_value_array(result)


def _objects(x: Any) -> Any:
    if not holds_proxy(x):
        return x
    if not is_proxy(x):
        return type(x)(map(_objects, x))
    out = np.fromiter((x[index] for index in np.ndindex(x.shape)), object, x.size).reshape(x.shape)
    out.flags.writeable = False  # a write to this copy would be lost
    return as_value_array(out)
