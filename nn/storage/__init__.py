"""`save` and `load`: models in safetensors files."""

from __future__ import annotations

import array
import os
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, overload

import numpy as np

from autograd.weights import Array
from nn.module import Model, Module
from nn.optimizers import Optimizer
from nn.reach import Reach, described, refuse_unsaved
from nn.rows import remember_columns
from nn.storage import files, resuming
from nn.storage.building import rebuild
from nn.storage.constants import can_put, cannot_hold, encode, has_arrays, name_taken, put
from nn.storage.contents import Contents, joined
from nn.walk import Part, as_in_version_1, is_open, is_table, notes

_VARIABLE, _OPTIMIZER = "variable:", "optimizer:"

# What changes a result but no shape of a weight.
_COMPARED = ("activation", "function", "size", "stride", "padding", "heads", "causal", "eps")


def save(model: Module, path: str | os.PathLike[str], optimizer: Optimizer | None = None) -> None:
    """Write the model's weights, constants and architecture. If that fails, a file at `path` is left as it was.

    With `optimizer`, the file also holds what that remembers, so that `load` can resume the training.
    """
    if not isinstance(model, Module):
        hint = "; save an estimator with joblib.dump, or pass its fitted nn model" if hasattr(model, "fit") else ""
        raise TypeError(f"save(model, path) takes an nn.Module first but got a {type(model).__name__}{hint}.")
    reach, contents = Reach(model), Contents(model)
    refuse_unsaved(reach)
    tensors = {name: tensor.data.astype(tensor.dtype) for name, tensor in contents.tensors.items()}
    constants = _constants(contents, reach, tensors)
    for name, record in contents.architecture.items():
        module = contents.parts[name].thing
        if columns := getattr(module, "_columns", None):
            record["columns"] = columns
        if isinstance(module, Module) and module.training is False:
            record["training"] = False
    if optimizer is not None:
        contents.architecture[""]["optimizer"] = resuming.record_of(optimizer, contents)
        constants[_OPTIMIZER] = encode(resuming.numbers_of(optimizer), _OPTIMIZER, tensors)
    files.write(Path(path), contents.architecture, constants, tensors)


def _constants(contents: Contents, reach: Reach, tensors: dict[str, Array]) -> dict[str, Any]:
    """Their JSON, by name. Their arrays go into `tensors`."""
    for name, part in contents.parts.items():
        kind = type(part.thing)
        foreign = hasattr(kind, "toarray") or hasattr(kind, "__dlpack__")  # a sparse matrix, or a PyTorch tensor
        if foreign and not isinstance(part.thing, (np.ndarray, np.generic)) and reach.reads(part):
            raise cannot_hold(name, kind.__name__)
        if isinstance(part.thing, np.ndarray) and part.thing.dtype.names and reach.reads(part):
            raise cannot_hold(name, "structured array")
    codes = {name: encode(numbers, name, tensors) for name, (_, numbers) in _variables(contents, reach).items()}
    for part in filter(can_put, contents.constants):
        name, arrays = part.name, dict[str, Array]()
        # A number that no call reads, such as a learning rate among shared settings, is not the model's to restore.
        with nullcontext() if reach.reads(part) else suppress(TypeError):
            if reach.reads(part) or has_arrays(part.thing):
                code = encode(part.thing, name, arrays)
                if name in codes or name == "__metadata__" or arrays.keys() & tensors.keys():
                    raise name_taken(name)
                codes[name] = code
                tensors |= arrays
    return codes


def _variables(contents: Contents, reach: Reach) -> dict[str, tuple[Part, Array]]:
    """The numbers that a call reads and that `load` could not put back, so compares: chiefly those from outside."""

    def has_floats(thing: Any) -> bool:
        if type(thing) in (list, tuple):
            return bool(thing) and all(isinstance(each, float) for each in thing)
        is_array = isinstance(thing, (float, np.floating, np.ndarray)) or is_table(thing)
        return is_array and np.asarray(thing).dtype.kind in "biuf"

    found = [x for x in reach.outside() if x.holder and has_floats(x.thing) and not has_floats(x.holder.thing)]
    found += [x for x in contents.constants if not can_put(x) and reach.reads(x) and has_floats(x.thing)]
    found += [x for x in contents.parts.values() if _are_odd_numbers(x.thing) and reach.reads(x)]
    return {f"{_VARIABLE}{part}": (part, np.asarray(part.thing, float)) for part in found}


def _are_odd_numbers(thing: Any) -> bool:
    is_index = hasattr(type(thing), "inferred_type") and thing.dtype.kind in "biuf"  # pandas's
    return is_index or isinstance(thing, (Fraction, Decimal, array.array))


@overload
def load(path: str | os.PathLike[str], into: None = None, optimizer: None = None) -> Module: ...
@overload
def load(path: str | os.PathLike[str], into: Model, optimizer: Optimizer | None = None) -> Model: ...
def load(path: str | os.PathLike[str], into: Module | None = None, optimizer: Optimizer | None = None) -> Module:
    """Read a model that `save` wrote. The file holds no code, and loading runs none.

    A model that has code of your own in it, such as a `Module` subclass or a custom activation, needs `into`: an
    instance built like the saved one. It receives the numbers and is returned; if it does not match, it is left alone.

    `optimizer`, which must train `into`, receives the state, the steps and the settings of the one that was saved.
    """
    if into is not None and not isinstance(into, Module):
        raise TypeError(f"into must be an instance of nn.Module, as in into=MyModel(), but is {into!r}.")
    if optimizer is not None and into is None:
        raise TypeError("An optimizer belongs to a model; pass that too, as in load(path, into=model, optimizer=...).")
    saved = files.read(Path(path))
    progress = saved.constants.pop(_OPTIMIZER, None)
    model = rebuild(saved.architecture, saved.weights, path) if into is None else into
    contents = Contents(model) if saved.version > 1 else _contents_in_version_1(model, saved)
    reach = Reach(model)
    # What a call writes, such as a recurrent state, may be a leaf here and have been a result in the saved model.
    for name in contents.tensors.keys() & contents.parts.keys() - saved.weights.keys():
        if reach.is_state(contents.parts[name]):
            del contents.tensors[name]
    places = {name: _place(name, contents) for name in saved.constants if not name.startswith(_VARIABLE)}
    problems = list(_differences(contents, saved))
    if into is not None and saved.version > 1:  # a model that was rebuilt has no code that could read a constant
        problems += _differences_in_constants(contents, reach, saved, places)
        problems += _differences_in_variables(contents, reach, saved)
    if problems:
        more = f"; and {len(problems) - 4} more" if len(problems) > 4 else ""
        raise ValueError(
            f"{path} does not fit this {type(model).__name__}: {'; '.join(problems[:4])}{more}. "
            "Pass into= a model that is built like the saved one."
        )
    if optimizer is not None:
        resuming.restore(optimizer, contents, saved.architecture[""].get("optimizer"), progress, path)
    for name, tensor in contents.tensors.items():
        tensor.data = saved.weights[name]
    for name, place in places.items():
        if place:
            put(place, saved.constants[name])
    for name, record in saved.architecture.items():
        part = contents.parts.get(name)
        if part and not part.first and isinstance(part.thing, Module):
            vars(part.thing).pop("_columns", None)
            remember_columns(part.thing, record.get("columns", []))
    return model


def _contents_in_version_1(model: Module, saved: files.Saved) -> Contents:
    with as_in_version_1():
        contents = Contents(model)
    # Such a file also has what a call had noted down, as in `self.last = x`.
    noted = tuple(f"{joined(name, key)}." for name, part in contents.parts.items() for key in notes(part.thing))
    saved.weights = {name: each for name, each in saved.weights.items() if not f"{name}.".startswith(noted)}
    if (whole := Contents(model)).size > contents.size:
        missing = [name for name in whole.tensors if name not in contents.tensors]
        warnings.warn(f"Version 1 files did not store {missing}, so the model keeps its own.", stacklevel=3)
    return contents


def _place(name: str, contents: Contents) -> Part | None:
    """Where a constant goes, if it can. The model need not have that attribute or key yet."""
    place = contents.parts.get(name)
    if place is None:
        above, _, key = name.rpartition(".")
        holder = contents.parts.get(above)
        if holder is None or not (isinstance(holder.thing, dict) or is_open(type(holder.thing))):
            return None
        if not key.isidentifier():  # the name does not tell the key 1 from the key "1"
            return None
        place = Part(None, holder, key, isinstance(holder.thing, dict))
    return place if place.holder and can_put(place) else None


def _differences(contents: Contents, saved: files.Saved) -> Iterator[str]:
    architecture, arrays = saved.architecture, saved.weights
    for name in contents.architecture | architecture:
        for key in _COMPARED:
            stored, given = (records.get(name, {}).get(key) for records in (architecture, contents.architecture))
            # The name of a user's function says little about it: it may be <lambda>, or have been changed.
            if stored != given and not (isinstance(stored, dict) and isinstance(given, dict)):
                yield f"the {key}{f' of {name!r}' if name else ''} is {stored} in the file but {given} in the model"
    for name, tensor in contents.tensors.items():
        if name not in arrays:
            yield f"the file has no {name!r}"
        elif arrays[name].shape != tensor.shape:
            yield f"{name!r} has shape {arrays[name].shape} in the file but {tensor.shape} in the model"
    yield from (f"the model has no {name!r}" for name in arrays if name not in contents.tensors)


def _differences_in_constants(
    contents: Contents, reach: Reach, saved: files.Saved, places: dict[str, Part | None]
) -> Iterator[str]:
    for name, place in places.items():
        if place is None:
            yield f"the model has no place for the numbers in {name!r}"
            continue
        stored, given = (getattr(each, "shape", ()) for each in (saved.constants[name], place.thing))
        if stored != given and stored and given and 0 not in given and reach.reads(place):  # empty is a placeholder
            yield f"{name!r} has shape {stored} in the file but {given} in the model"
    for part in contents.constants:
        if part.name not in places and reach.reads(part) and can_put(part) and (part.is_item or has_arrays(part.thing)):
            yield f"the file has no {part.name!r}"


def _differences_in_variables(contents: Contents, reach: Reach, saved: files.Saved) -> Iterator[str]:
    for name, (part, given) in _variables(contents, reach).items():
        stored = saved.constants.get(name, given)
        # Another machine may round a mean differently, even in float32.
        slack = 1e-6 * np.abs(given[np.isfinite(given)]).max(initial=0)
        if stored.shape != given.shape or not np.allclose(stored, given, 0, slack, equal_nan=True):
            shown = np.array2string(stored, threshold=6, floatmode="unique")
            yield f"{described(part, reach.model)} has changed from {shown}, which is the file's tensor {name!r}"
