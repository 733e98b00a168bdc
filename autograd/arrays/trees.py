"""Arguments and results as users write them: numbers and arrays, nested in tuples, lists, dicts and dataclasses.

tree     {"w": [1.0, 2.0], "rest": (3.0, None)}
leaves   p['w'] = [1.0, 2.0] and p['rest'][0] = 3.0       a rectangular list or tuple is one array
form     {"w": ..., "rest": (..., None)}
"""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.core.value import Value, as_float
from autograd.functions.elementwise import unmasked
from autograd.support import recording
from autograd.weights import Array

_NUMBERS = {float, int, Value, np.float64}


def argument_names(f: Callable[..., Any], count: int) -> list[str]:
    """What to call the first `count` arguments of `f` in a message or a listing."""
    try:
        parameters = list(inspect.signature(f).parameters.values())
    except (TypeError, ValueError):  # some built-in functions have no signature
        parameters = []
    named = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    spare = "arg" + "_" * any(name[:3] == "arg" and name[3:].isdigit() for name in named)
    return [named[i] if i < len(named) else f"{spare}{i}" for i in range(count)]


def branches(tree: Any) -> dict[Any, Any] | None:
    """What a container holds, by key, position or field. None for anything else."""
    if isinstance(tree, dict):
        return tree
    if isinstance(tree, (tuple, list)):
        return dict(zip(getattr(tree, "_fields", range(len(tree))), tree, strict=True))
    if hasattr(type(tree), "__dataclass_fields__"):
        return {field.name: getattr(tree, field.name) for field in dataclasses.fields(tree)}
    return None


def like(tree: Any) -> Callable[[Iterable[Any]], Any]:
    """What builds a container of the same type and keys from new branches."""
    if isinstance(tree, (tuple, list)):
        return getattr(tree, "_make", list if isinstance(tree, list) else tuple)
    kind, keys = type(tree), list(branches(tree) or ())
    if kind is dict:
        return lambda parts: dict(zip(keys, parts, strict=True))

    def build_dict(parts: Iterable[Any]) -> Any:
        new = copy.copy(tree)  # which keeps the factory of a defaultdict
        dict.update(new, zip(keys, parts, strict=True))
        return new

    def build_dataclass(parts: Iterable[Any]) -> Any:
        new = object.__new__(kind)  # a gradient need not pass the checks of `__post_init__`
        for key, part in zip(keys, parts, strict=True):
            object.__setattr__(new, key, part)
        return new

    if isinstance(tree, dict):
        return build_dict
    for name in getattr(tree, "__dict__", {}).keys() - {*keys, "__orig_class__"}:
        if not isinstance(getattr(kind, name, None), cached_property):
            raise TypeError(
                f"This {kind.__name__} has the attribute {name}, which is not one of its fields and would be lost. "
                "Make it a field or, if it follows from the fields, a property."
            )
    return build_dataclass


def map_tree(function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> Any:
    """Apply `function` to whatever in `tree` is not a container, and keep the structure."""
    parts = None if is_leaf and is_leaf(tree) else branches(tree)
    if parts is None:
        return function(tree)
    return like(tree)(map_tree(function, part, is_leaf) for part in parts.values())


def _is_plain_sequence(x: Any) -> bool:
    return isinstance(x, (tuple, list)) and not hasattr(x, "_fields")


def shape_of(x: Any) -> tuple[int, ...] | None:
    """The shape of `x` as an array, or None if it is a tree."""
    if not _is_plain_sequence(x):
        return None if x is None or branches(x) is not None else np.shape(x) if hasattr(x, "__len__") else ()
    shapes = {()} if _NUMBERS.issuperset(map(type, x)) else {shape_of(recording.present(item)) for item in x}
    shape = shapes.pop()
    return None if shapes or shape is None else (len(x), *shape)


def _path(name: str, tree: Any, key: Any) -> str:
    return f"{name}[{key!r}]" if isinstance(tree, dict) or _is_plain_sequence(tree) else f"{name}.{key}"


def flatten(tree: Any, name: str) -> tuple[Any, list[tuple[str, Any]]]:
    """The form of `tree`, and its numbers and arrays, each with its name."""
    if type(tree) in _NUMBERS:
        return ..., [(name, tree)]
    leaves: list[tuple[str, Any]] = []
    return _form(tree, name, leaves), leaves


def _form(tree: Any, name: str, leaves: list[tuple[str, Any]]) -> Any:
    tree = recording.present(tree)
    parts = None if _is_plain_sequence(tree) and shape_of(tree) is not None else branches(tree)
    if parts is None:
        leaves.append((name, tree))
        return ...
    return like(tree)(x if x is None else _form(x, _path(name, tree, key), leaves) for key, x in parts.items())


def unflatten(form: Any, leaves: Iterable[Any]) -> Any:
    """A tree of that form, with the next of these new leaves in each place."""
    leaves = iter(leaves)
    if form is ... or form is None:
        return form and recording.new(next(leaves))
    return recording.new(like(form)(unflatten(x, leaves) for x in (branches(form) or {}).values()))


def paths(form: Any, name: str) -> list[str]:
    """The name of each leaf."""
    if form is ...:
        return [name]
    return [path for key, part in (branches(form) or {}).items() for path in paths(part, _path(name, form, key))]


def leaves_in(tree: Any, form: Any, name: str) -> list[Any]:
    """What `tree` holds in the places of the form's leaves. A list may stand for a tuple, and keys have any order."""
    if form is ...:
        return [tree]
    wanted, found = branches(form), branches(tree)
    if isinstance(form, dict):
        fits = isinstance(tree, dict)
    else:
        fits = _is_plain_sequence(tree) if _is_plain_sequence(form) else type(tree) is type(form)
    if not fits or (wanted or {}).keys() != (found or {}).keys():
        raise TypeError(f"{name} must be {_described(form)}, but it is {_described(tree)}.")
    if not wanted or not found:
        return []
    leaves = []
    for key, part in wanted.items():
        leaves += [found[key]] if part is ... else leaves_in(found[key], part, _path(name, form, key))
    return leaves


def _described(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if _is_plain_sequence(tree):
        return f"a {type(tree).__name__} of {len(tree)}"
    return "None" if tree is None else f"of type {type(tree).__name__}"


def values_in(*trees: Any) -> list[Value]:
    """Each `Value` anywhere in the trees."""
    found, pending, seen = [], list(trees), {}
    while pending:
        x = pending.pop()
        if isinstance(x, Value):
            found.append(x)
        elif type(x) is not float and id(x) not in seen:
            seen[id(x)] = x
            if isinstance(x, np.ndarray):
                pending.extend(x.flat if x.dtype == object else ())
            else:
                pending.extend(x if isinstance(x, (tuple, list)) else (branches(x) or {}).values())
    return found


def as_scalars(data: Any, name: str) -> Array:
    """A number, a `Value`, or a sequence or array of them, as an object array of floats and Values."""
    if type(data) is float or type(data) is Value:
        array = np.empty((), object)
        array[()] = data
        return array
    if type(data) is np.ndarray and data.dtype.char == "d":
        return data.astype(object, order="C")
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
        if leaf is None and result is not None:
            return None
        array = as_scalars(leaf, "The argument of numbers")
        return shaped([x.data if isinstance(x, Value) else x for x in array.flat], array.shape, kind)

    kind = float if recording.this_thread.recording is None else object  # where `.data` is a Value with no gradient
    return map_tree(convert, result)
