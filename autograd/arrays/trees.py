"""Arguments and results as users write them: numbers, arrays, and tuples, lists or dicts of those."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.core.value import Value, as_float
from autograd.functions.elementwise import unmasked
from autograd.support import recording
from autograd.weights import Array


def argument_names(f: Callable[..., Any], count: int) -> list[str]:
    """What to call the first `count` arguments of `f` in a message or a listing."""
    try:
        parameters = list(inspect.signature(f).parameters.values())
    except (TypeError, ValueError):  # some built-in functions have no signature
        parameters = []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [named[i] if i < len(named) else f"arg{i}" for i in range(count)]


def map_tree(function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> Any:
    """Apply `function` to whatever in `tree` is not a tuple, list or dict, and keep the structure."""
    if isinstance(tree, dict):
        return {key: map_tree(function, branch, is_leaf) for key, branch in tree.items()}
    if isinstance(tree, (tuple, list)) and not (is_leaf and is_leaf(tree)):
        return like(tree)(map_tree(function, branch, is_leaf) for branch in tree)
    return function(tree)


def like(sequence: Sequence[Any]) -> Callable[[Iterable[Any]], Any]:
    """What builds a sequence of the same type, named tuples included."""
    return getattr(sequence, "_make", list if isinstance(sequence, list) else tuple)


def holds_value(tree: Any) -> bool:
    """Whether there is a `Value` anywhere in `tree`."""
    if isinstance(tree, np.ndarray):
        return tree.dtype == object and any(map(holds_value, tree.flat))
    if isinstance(tree, (dict, tuple, list)):
        return any(map(holds_value, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, Value)


def as_scalars(data: Any, name: str) -> Array:
    """A number, a `Value`, or a sequence or array of them, as an object array of floats and Values."""
    expected = f"{name} must be a number, a Value, or a sequence or array of them with rows of one length"
    data = unmasked(data)
    try:
        array = np.array(data, dtype=object, order="C")
    except ValueError:
        raise TypeError(f"{expected}, but it holds arrays of different shapes.") from None
    flat = array.reshape(-1)
    for i, x in enumerate(flat):
        if type(x) is not float and not isinstance(x, Value):
            try:
                flat[i] = as_float(x)
            except TypeError:
                raise TypeError(f"{expected}, but it holds the {type(x).__name__} {x!r:.40}.") from None
    return array


def shaped(items: Sequence[Any], shape: tuple[int, ...], dtype: type = object) -> Any:
    """The items as an array of that shape; the one item itself if the shape is ()."""
    return as_value_array(np.fromiter(items, dtype, len(items)).reshape(shape)) if shape else items[0]


def numbers(result: Any) -> Any:
    """`result` with each `Value` replaced by its number, and each object array by a float array."""

    def convert(leaf: Any) -> Any:
        array = as_scalars(leaf, "The argument of numbers")
        return shaped([x.data if isinstance(x, Value) else x for x in array.flat], array.shape, kind)

    kind = float if recording.this_thread.recording is None else object  # where `.data` is a Value with no gradient
    return map_tree(convert, result)
