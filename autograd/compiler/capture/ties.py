"""Object arrays that NumPy makes alone in eager code, as `np.array([a, b])` does.

NumPy does not ask us about those. Its own `max` hands on the first of two equal Values, where ours shares the gradient.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.arrays.indexing import choose
from autograd.arrays.interface import as_array, as_operand
from autograd.arrays.objects import Shaped
from autograd.compiler.capture.plain import may_be_plain
from autograd.compiler.capture.state import current
from autograd.core.value import Value
from autograd.support.recording import callee

Function = Callable[..., Any]


def is_bare(x: Any) -> bool:
    return id(x) in current().bare


def are_bare(things: Iterable[Any]) -> bool:
    """Whether there is such an array among them, and nothing for which NumPy would ask us."""
    if not current().bare:
        return False
    ours = [x for x in things if isinstance(x, Shaped) or (isinstance(x, Value) and not may_be_plain(x))]
    return bool(ours) and all(map(is_bare, ours))


def bare(x: Any) -> Any:
    """Note that eager code has such an array in the place of `x`."""
    if isinstance(x, Shaped) and x.size and current().is_active:
        current().bare[id(x)] = x
    return x


def _first_extreme(place_of: Function, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = as_array(a)
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    kept = [n for k, n in enumerate(a.shape) if k not in axes]
    rows = np.moveaxis(a, sorted(axes), range(-len(axes), 0)).reshape(*kept, -1)
    out = np.take_along_axis(rows, as_array(place_of(rows, -1))[..., None], -1)
    return as_operand(out.reshape([1 if k in axes else n for k, n in enumerate(a.shape)] if keepdims else kept))


def _first_of_two(wins: Function, a: Any, b: Any) -> Any:
    a, b = as_operand(a), as_operand(b)
    return choose(wins(a, b) | (a != a), a, b)


_larger, _smaller = partial(_first_of_two, np.greater_equal), partial(_first_of_two, np.less_equal)


def _clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    a = a if a_min is None else _larger(a, a_min)
    return a if a_max is None else _smaller(a, a_max)


_FIRST_WINS: dict[str, Function] = {"maximum": _larger, "minimum": _smaller, "clip": _clip}
_FIRST_WINS |= dict.fromkeys(("max", "amax"), partial(_first_extreme, np.argmax))
_FIRST_WINS |= dict.fromkeys(("min", "amin"), partial(_first_extreme, np.argmin))
_OPTIONS = {"axis", "keepdims", "a_min", "a_max"}


def with_numpys_ties(name: str, compute: Function, /, *args: Any, **options: Any) -> Any:
    """Call the function or the method of NumPy's that has this name. From such arrays alone it makes another."""
    if not are_bare(y for x in args for y in (x if type(x) in (list, tuple) else (x,))):
        return compute(*args, **options)
    is_usual = len(args) <= (3 if name == "clip" else 2) and options.keys() <= _OPTIONS
    return bare((callee(_FIRST_WINS[name]) if is_usual and name in _FIRST_WINS else compute)(*args, **options))
