"""Models in safetensors files: named tensors, with the architecture and a format version in the metadata.

One walk over a model names its parts. `save` reads their numbers, and `load` writes them back by the same names. The
names are PyTorch's, so `MLP(2, [3, 1])` holds `0.weight`, `0.bias`, `2.weight` and `2.bias`: place 1 is the ReLU.
"""

from __future__ import annotations

import errno
import json
import math
import os
import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

import autograd
from autograd import Value
from autograd.weights import Array
from nn.activations import BY_UNIT, log_softmax, name_of, resolve, softmax
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.module import Module, attributes_of
from nn.parameters import Parameters

VERSION = 1
FUNCTIONS = {name: getattr(autograd, name) for name in BY_UNIT} | {"softmax": softmax, "log_softmax": log_softmax}
STACKS: dict[str, type[Sequential]] = {"MLP": MLP, "Sequential": Sequential}

Model = TypeVar("Model", bound=Module)
Record = dict[str, Any]


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the model's weights and architecture to `path`. If that fails, a file already there is left as it was."""
    if not isinstance(model, Module):
        hint = "; save an estimator with joblib.dump, or pass its fitted nn model" if hasattr(model, "fit") else ""
        raise TypeError(f"save(model, path) takes an nn.Module first but got a {type(model).__name__}{hint}.")
    contents = _Contents(model)
    tensors = {name: np.array(tensor.read(), order="C") for name, tensor in contents.tensors.items()}
    metadata = {"glassgrad.version": str(VERSION), "glassgrad.architecture": json.dumps(contents.architecture)}
    _replace_file(Path(path), safetensors.numpy.save(tensors, metadata))


@overload
def load(path: str | os.PathLike[str], into: None = None) -> Module: ...
@overload
def load(path: str | os.PathLike[str], into: Model) -> Model: ...
def load(path: str | os.PathLike[str], into: Module | None = None) -> Module:
    """Read a model that `save` wrote. The file holds no code, and loading runs none.

    A model that has code of your own in it, such as a `Module` subclass or a custom activation, needs `into`: an
    instance built like the saved one. It receives the weights and is returned; if it does not match, it is left alone.
    """
    if into is not None and not isinstance(into, Module):
        raise TypeError(f"into must be an instance of nn.Module, as in into=MyModel(), but is {into!r}.")
    architecture, arrays = _read(Path(path))
    model = _rebuild(architecture, arrays, path) if into is None else into
    contents = _Contents(model)
    if problems := list(_differences(contents, architecture, arrays)):
        more = f"; and {len(problems) - 4} more" if len(problems) > 4 else ""
        raise ValueError(
            f"{path} does not fit this {type(model).__name__}: {'; '.join(problems[:4])}{more}. "
            "Pass into= a model that is built like the saved one."
        )
    for name, tensor in contents.tensors.items():
        tensor.write(arrays[name])
    return model


@dataclass
class _Tensor:
    """Some of a model's numbers, seen as one array."""

    shape: tuple[int, ...]
    read: Callable[[], Any]
    write: Callable[[Array], None]


class _Contents:
    """A model's tensors and the records of its modules, by name. What it holds twice goes under the first name."""

    def __init__(self, model: Module) -> None:
        self.tensors: dict[str, _Tensor] = {}
        self.architecture: dict[str, Record] = {}
        self._names: dict[int, str] = {}
        self._found: list[Any] = []
        self._visit(model, "")
        # A model's own parameters() may list Values that no attribute leads to.
        found = Parameters(self._found)
        if rest := (found + model.parameters())[len(found) :]:
            self._add_values("parameters()", rest, (len(rest),))
        if sum(math.prod(tensor.shape) for tensor in self.tensors.values()) != len(found) + len(rest):
            # Tensors overlap, as a layer and one of its neurons do. Records cannot say that, so only `into` will do.
            self.architecture[""] |= {"type": "custom", "name": type(model).__name__}

    def _visit(self, thing: Any, name: str) -> None:
        if isinstance(thing, Value):
            if not thing.op:
                self._add_values(name, [thing], ())
        elif id(thing) in self._names:
            if isinstance(thing, Module):
                self.architecture[name] = {"type": "same", "as": self._names[id(thing)]}
        elif isinstance(thing, Module):
            self._names[id(thing)] = name
            self._visit_module(thing, name)
        elif isinstance(thing, (dict, list, tuple, deque)) or (isinstance(thing, np.ndarray) and thing.dtype == object):
            self._names[id(thing)] = name
            items = list(thing.values() if isinstance(thing, dict) else getattr(thing, "flat", thing))
            if items and not isinstance(thing, dict) and all(isinstance(x, Value) and not x.op for x in items):
                self._add_values(name, items, getattr(thing, "shape", (len(items),)))
            else:
                for key, item in thing.items() if isinstance(thing, dict) else enumerate(items):
                    self._visit(item, _joined(name, key))
        elif isinstance(thing, set) and any(isinstance(x, (Value, Module)) for x in thing):
            raise TypeError(f"{name} is a set, whose order changes from run to run; keep weights in a list or a dict.")

    def _visit_module(self, module: Module, name: str) -> None:
        kind = type(module)
        ours = kind in (MLP, Sequential, Layer, Neuron)
        self.architecture[name] = {"type": kind.__name__} if ours else {"type": "custom", "name": kind.__name__}
        attributes = attributes_of(module)
        if isinstance(module, (Layer, Neuron)):
            attributes.pop("_neurons", None)
            attributes.pop("_w", None)
            self._add_units(module, name)
        elif isinstance(module, Sequential):
            place = 0
            for part in attributes.pop("layers"):
                if not isinstance(part, Module):
                    self.architecture[_joined(name, place)] = {"type": "function", "function": _spelled(part)}
                self._visit(part, _joined(name, place))
                place += 2 if isinstance(part, (Layer, Neuron)) and part.activation is not None else 1
        for key, attribute in attributes.items():
            self._visit(attribute, _joined(name, key))

    def _add_units(self, units: Layer | Neuron, name: str) -> None:
        weights = units._span.weights
        rows = units._span.of(weights.array).reshape(-1, units.nin + 1)

        def write(columns: Array, numbers: Array) -> None:
            columns[...] = numbers
            weights.changed()

        self.architecture[name] |= {"nin": units.nin, "nout": len(rows), "activation": _spelled(units.activation)}
        self._found.append(units._span)
        for key, columns in (("weight", rows[:, :-1]), ("bias", rows[:, -1])):
            self._add(_joined(name, key), _Tensor(columns.shape, columns.view, partial(write, columns)))

    def _add_values(self, name: str, values: list[Value], shape: tuple[int, ...]) -> None:
        def write(numbers: Array) -> None:
            for value, number in zip(values, numbers.ravel().tolist(), strict=True):
                value.data = number

        self._found.append(values)
        self._add(name, _Tensor(shape, lambda: np.reshape([value.data for value in values], shape), write))

    def _add(self, name: str, tensor: _Tensor) -> None:
        if name in self.tensors or name == "__metadata__":
            raise ValueError(f"Two parts of the model would both be saved as {name!r}; rename an attribute or a key.")
        self.tensors[name] = tensor


def _joined(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def _spelled(function: Any) -> str | Record | None:
    """A function as the file holds it: its name if `load` will know it, and otherwise a note that it is the user's."""
    function = "log_softmax" if function is log_softmax else resolve(function)
    return {"custom": name_of(function)} if callable(function) else function


def _differences(contents: _Contents, architecture: dict[str, Record], arrays: dict[str, Array]) -> Iterator[str]:
    for name in contents.architecture | architecture:
        for key in ("activation", "function"):
            saved, given = (records.get(name, {}).get(key) for records in (architecture, contents.architecture))
            # The name of a user's function says little about it: it may be <lambda>, or have been changed.
            if saved != given and not (isinstance(saved, dict) and isinstance(given, dict)):
                yield f"the {key}{f' of {name!r}' if name else ''} is {saved} in the file but {given} in the model"
    for name, tensor in contents.tensors.items():
        if name not in arrays:
            yield f"the file has no {name!r}"
        elif arrays[name].shape != tensor.shape:
            yield f"{name!r} has shape {arrays[name].shape} in the file but {tensor.shape} in the model"
    yield from (f"the model has no {name!r}" for name in arrays if name not in contents.tensors)


def _rebuild(architecture: dict[str, Record], arrays: dict[str, Array], path: Any) -> Module:
    """The model that the records describe, with its starting weights."""
    for record in architecture.values():
        function = record.get("activation", record.get("function"))
        if record.get("type") == "custom" or isinstance(function, dict):
            name = function.get("custom") if isinstance(function, dict) else record.get("name")
            raise ValueError(
                f"{path} holds the weights of a model that needs your own code ({name}), and code is not saved. "
                "Build the model, then call nn.load(path, into=model)."
            )
    built: dict[str, Any] = {}
    try:
        for name, record in architecture.items():
            built[name] = _build(name, record, arrays, built)
            parent, _, place = name.rpartition(".")
            if place.isdigit():
                built[parent].layers.append(built[name])
        if not isinstance(model := built[""], Module):
            raise TypeError("the whole is not a module")
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(path, f"its architecture cannot be built ({error!r})") from error
    return model


def _build(name: str, record: Record, arrays: dict[str, Array], built: dict[str, Any]) -> Any:
    kind = record["type"]
    if kind == "same":
        return built[record["as"]]
    if kind == "function":
        return FUNCTIONS[record["function"]]
    if kind in STACKS:
        stack = Sequential.__new__(STACKS[kind])  # an MLP's layers may have been edited since its sizes were given
        Sequential.__init__(stack)
        return stack
    weight = arrays[_joined(name, "weight")]
    nout, nin = (
        weight.shape
    )  # sizes from the tensor, so that a wrong record cannot ask for more memory than the file has
    if (nin, nout) != (record["nin"], record["nout"]):
        raise ValueError(f"{name!r} is {record['nout']} by {record['nin']} but its weights are {nout} by {nin}")
    make: Any = {"Layer": partial(Layer, nin, nout), "Neuron": partial(Neuron, nin)}[kind]
    return make(record["activation"], seed=0, dtype=weight.dtype)  # with no seed it would advance `random`


def _read(path: Path) -> tuple[dict[str, Record], dict[str, Array]]:
    with path.open("rb") as stream:
        start = stream.read(9)
    if start[8:] != b"{":  # safetensors opens with eight bytes of length, then JSON
        if len(start) < 9:
            raise _damaged(path, f"it has only {len(start)} bytes")
        raise ValueError(
            f"{path} is not a glassgrad model: expected safetensors from nn.save, but it starts {start!r}."
        )
    try:
        with safe_open(path, framework="numpy") as file:
            architecture = _architecture(file.metadata() or {}, path)
            names = file.keys()
            if odd := {file.get_slice(name).get_dtype() for name in names} - {"F32", "F64"}:
                raise _damaged(path, f"its tensors should be F32 or F64 but one is {odd.pop()}")
            return architecture, {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise _damaged(path, str(error)) from error


def _architecture(metadata: dict[str, str], path: Path) -> dict[str, Record]:
    if "glassgrad.version" not in metadata:
        raise ValueError(
            f"{path} is not a glassgrad model: it is a safetensors file that nn.save did not write. "
            "Read it with safetensors.numpy.load_file, and assign its arrays to layer.weight and layer.bias."
        )
    version = metadata["glassgrad.version"]
    if not version.isdecimal() or int(version) < 1:
        raise _damaged(path, f"its format version is {version!r}")
    if int(version) > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the {VERSION} that this glassgrad reads; "
            "upgrade glassgrad."
        )
    try:
        return {name: dict(record) for name, record in json.loads(metadata["glassgrad.architecture"]).items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, f"its architecture cannot be read ({error!r})") from error


def _damaged(path: Any, detail: str) -> ValueError:
    return ValueError(f"{path} is truncated or damaged: {detail}. Copy or save it again.")


def _replace_file(path: Path, data: bytes) -> None:
    """Write beside the file and rename, so that a reader, or a crash, sees the old bytes or the new and never a mix."""
    target = path.resolve()  # a link stays a link
    # A rename would also replace what a plain write must not: a device, or a file marked read-only.
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        code = errno.EISDIR if target.is_dir() else errno.EACCES
        raise OSError(code, "Expected a file that may be overwritten; choose another name", str(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        error.filename = str(path)  # the user never chose the draft's name
        raise
    finally:
        if draft.exists():
            draft.unlink()
