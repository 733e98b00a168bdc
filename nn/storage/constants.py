"""A model's numbers that are not trained: arrays, tables, plain numbers, and lists and dicts of those.

Each is stored as a little JSON, which refers to its arrays by the names of their tensors.
"""

from __future__ import annotations

import copy
import inspect
from collections import Counter, OrderedDict, defaultdict, deque
from functools import partial
from typing import Any

import numpy as np

from autograd import Value
from autograd.weights import Array
from nn.walk import Part, is_open, is_table, items, walk

DTYPES = {"BOOL", "F16", "F32", "F64", *(f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64))}
_NUMBERS = (bool, int, float)
_REFILLED = (
    Counter,
    OrderedDict,
    defaultdict,
    deque,
)  # stored as dicts and lists; the instance keeps its kind


def is_constant(thing: Any, depth: int = 0) -> bool:
    if type(thing) in _NUMBERS:
        return True
    if is_table(thing):
        return not any(isinstance(each, Value) or is_open(type(each)) for each in items(thing).values())
    if isinstance(thing, (np.ndarray, np.generic)):
        return thing.dtype.kind in "biufc"
    kinds = (list, tuple, dict, *(() if depth else _REFILLED))
    if type(thing) not in kinds or not thing or depth > 8:  # a list may hold itself
        return False
    if isinstance(thing, dict) and not all(map(_is_key, thing)):
        return False
    return all(is_constant(each, depth + 1) for each in (thing.values() if isinstance(thing, dict) else thing))


def _is_key(key: Any) -> bool:
    if type(key) is tuple:
        return all(map(_is_key, key))
    return type(key) in (str, *_NUMBERS) or (isinstance(key, np.generic) and key.dtype.kind in "biufU")


def _encode_key(key: Any) -> Any:
    if type(key) is tuple:
        return {"tuple": list(map(_encode_key, key))}
    return key.item() if isinstance(key, np.generic) else key  # which is equal to it, and has its hash


def has_arrays(constant: Any) -> bool:
    return any(isinstance(part.thing, np.ndarray) or is_table(part.thing) for part in walk(constant))


def encode(thing: Any, name: str, arrays: dict[str, Array]) -> Any:
    """The JSON for a constant. Its arrays go into `arrays`."""
    if type(thing) in _NUMBERS:
        return thing
    if isinstance(thing, dict):
        return {"dict": [[_encode_key(key), encode(each, f"{name}.{key}", arrays)] for key, each in thing.items()]}
    if isinstance(thing, (list, tuple, deque)):
        kind = "tuple" if isinstance(thing, tuple) else "list"
        return {kind: [encode(each, f"{name}.{i}", arrays) for i, each in enumerate(thing)]}
    if is_table(thing):
        return _encode_table(thing, name, arrays)
    if np.ma.isMaskedArray(thing):
        return {"masked": encode((thing.data, np.ma.getmaskarray(thing)), name, arrays)}
    if thing.dtype.kind == "c" or thing.dtype.itemsize > 8 or isinstance(thing, np.matrix):
        raise cannot_hold(name, f"{type(thing).__name__} of {thing.dtype}")
    if name in arrays:
        raise name_taken(name)
    arrays[name] = np.asarray(thing, thing.dtype.newbyteorder("="))
    return {"scalar" if isinstance(thing, np.generic) else "array": name}


def _encode_table(table: Any, name: str, arrays: dict[str, Array]) -> Any:
    def column(entries: Any, name: str) -> Any:
        if isinstance(entries.dtype, np.dtype) and entries.dtype.kind in "biuf":
            return [encode(entries.to_numpy(), name, arrays), str(entries.dtype)]
        return labels(entries)

    def labels(entries: Any) -> Any:
        if getattr(entries, "nlevels", 1) > 1:
            raise cannot_hold(name, f"{type(table).__name__} with a MultiIndex")
        listed = (entries.astype(str) if entries.dtype.kind in "mM" else entries).to_numpy(object, na_value=None)
        if odd := {type(each) for each in listed} - {str, type(None), *_NUMBERS}:
            raise cannot_hold(name, f"{type(table).__name__} with a {odd.pop().__name__} in it")
        return [{"labels": listed.tolist()}, str(entries.dtype)]

    if table.ndim == 1:
        return {"series": [labels(table.index), column(table, name)]}
    columns = [column(table.iloc[:, i], f"{name}.{i}") for i in range(table.shape[1])]
    return {"frame": [labels(table.index), labels(table.columns), *columns]}


def decode(code: Any, arrays: dict[str, Array]) -> Any:
    """The constant again. Its arrays are taken out of `arrays`."""
    if not isinstance(code, dict):
        return code
    ((kind, content),) = code.items()
    if kind in ("array", "scalar"):
        return arrays.pop(content) if kind == "array" else arrays.pop(content)[()]
    if kind == "dict":
        return {decode(key, arrays): decode(each, arrays) for key, each in content}
    if kind == "masked":
        return np.ma.MaskedArray(*decode(content, arrays))
    if kind in ("series", "frame"):
        return _decode_table(kind, content, arrays)
    return {"list": list, "labels": list, "tuple": tuple}[kind](decode(each, arrays) for each in content)


def _decode_table(kind: str, content: list[Any], arrays: dict[str, Array]) -> Any:
    import pandas as pd

    index, *rest = (pd.Series(decode(entries, arrays), dtype=dtype) for entries, dtype in content)
    table = rest[0] if kind == "series" else pd.DataFrame(dict(enumerate(rest[1:])), index.index)
    return (table if kind == "series" else table.set_axis(rest[0], axis=1)).set_axis(index)


def cannot_hold(name: str, kind: str) -> TypeError:
    return TypeError(f"{name} is a {kind}, which a model file cannot hold; keep it as a NumPy array of real numbers.")


def name_taken(name: str) -> ValueError:
    return ValueError(f"Two parts of the model would both be saved as {name!r}; rename an attribute or a key.")


def can_put(place: Part) -> bool:
    """Whether a constant may go there: it would replace nothing but another, or a placeholder such as None."""
    assert place.holder is not None
    holder = place.holder.thing
    present = place.thing if place.is_item else inspect.getattr_static(holder, place.key, None)
    if inspect.ismemberdescriptor(present):  # a slot
        present = getattr(holder, place.key, None)
    elif isinstance(holder, tuple):
        if type(holder) is not tuple and not hasattr(holder, "_make"):  # as in SciPy's results
            return False
    elif not hasattr(holder, "__setitem__" if place.is_item else "__dict__"):
        return False
    is_empty = type(present) in (list, tuple, dict, *_REFILLED) and not present
    return present is None or is_constant(present) or is_empty


def put(place: Part, thing: Any) -> None:
    """Replace what is at a place. An array is not overwritten, since the user may hold it too."""
    assert place.holder is not None
    holder = place.holder.thing
    if type(place.thing) in _REFILLED and isinstance(thing, dict if isinstance(place.thing, dict) else list):
        entries, thing = thing, copy.copy(place.thing)
        thing.clear()
        thing.update(entries) if isinstance(thing, dict) else thing.extend(entries)
    place.thing = thing
    if isinstance(holder, partial):
        state = {"func": holder.func, "args": holder.args, "keywords": holder.keywords, place.key: thing}
        holder.__setstate__((*state.values(), vars(holder)))  # type: ignore[attr-defined]
    elif not place.is_item:
        object.__setattr__(holder, place.key, thing)  # also in a frozen dataclass
    elif isinstance(holder, tuple):
        put(place.holder, getattr(holder, "_make", tuple)((*holder[: place.key], thing, *holder[place.key + 1 :])))
    else:
        (holder.flat if isinstance(holder, np.ndarray) else holder)[place.key] = thing
