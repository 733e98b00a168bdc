"""The parts of a model under the names that a file gives them. `save` reads them, and `load` writes them back.

The names are PyTorch's, so `MLP(2, [3, 1])` holds `0.weight`, `0.bias`, `2.weight` and `2.bias`: place 1 is the ReLU.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from autograd import Value
from autograd.weights import Array
from nn.activations import log_softmax, name_of, resolve
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.module import Module
from nn.parameters import Parameters
from nn.storage.constants import is_constant, name_taken
from nn.walk import Part, inside, items, walk

Record = dict[str, Any]


@dataclass
class _Tensor:
    """Some of a model's numbers, seen as one array."""

    shape: tuple[int, ...]
    read: Callable[[], Any]
    write: Callable[[Array], None]


class Contents:
    """A model's weights, constants and the records of its modules, by name. What it holds twice has its first name."""

    def __init__(self, model: Module) -> None:
        self.tensors: dict[str, _Tensor] = {}
        self.architecture: dict[str, Record] = {}
        self.parts: dict[str, Part] = {}
        self.constants: list[Part] = []
        self._found: list[Any] = []
        for part in walk(model, _inside):
            self._visit(part, part.name)
        # A model's own parameters() may list Values that no attribute leads to.
        found = Parameters(self._found)
        if rest := (found + model.parameters())[len(found) :]:
            self._add_values("parameters()", rest, (len(rest),))
        self.size = len(found) + len(rest)
        if sum(math.prod(tensor.shape) for tensor in self.tensors.values()) != self.size:
            # Tensors overlap, as a layer and one of its neurons do. Records cannot say that, so only `into` will do.
            self.architecture[""] |= {"type": "custom", "name": type(model).__name__}

    def _visit(self, part: Part, name: str) -> None:
        thing, holder = part.thing, part.holder and part.holder.thing
        self.parts[name] = part
        if isinstance(holder, Sequential) and part.is_item and not isinstance(thing, Module):
            self.architecture[name] = {"type": "function", "function": _spelled(thing)}
        if isinstance(thing, Value):
            if not thing.op:
                self._add_values(name, [thing], ())
        elif is_constant(thing):
            self.constants.append(part)
        elif part.first:
            if isinstance(thing, Module):
                self.architecture[name] = {"type": "same", "as": part.first.name}
        elif isinstance(thing, Module):
            kind = type(thing)
            ours = kind in (MLP, Sequential, Layer, Neuron)
            self.architecture[name] = {"type": kind.__name__} if ours else {"type": "custom", "name": kind.__name__}
            if isinstance(thing, (Layer, Neuron)):
                self._add_units(thing, name)
        elif leaves := _only_leaves(thing):
            self._add_values(name, leaves, getattr(thing, "shape", (len(leaves),)))
        elif isinstance(thing, (set, frozenset)) and any(isinstance(x, (Value, Module)) for x in thing):
            raise TypeError(f"{name} is a set, whose order changes from run to run; keep weights in a list or a dict.")

    def _add_units(self, units: Layer | Neuron, name: str) -> None:
        weights = units._span.weights
        rows = units._span.of(weights.array).reshape(-1, units.nin + 1)

        def write(columns: Array, numbers: Array) -> None:
            columns[...] = numbers
            weights.changed()

        self.architecture[name] |= {"nin": units.nin, "nout": len(rows), "activation": _spelled(units.activation)}
        self._found.append(units._span)
        for key, columns in (("weight", rows[:, :-1]), ("bias", rows[:, -1])):
            self._add(joined(name, key), _Tensor(columns.shape, columns.view, partial(write, columns)))

    def _add_values(self, name: str, values: list[Value], shape: tuple[int, ...]) -> None:
        def write(numbers: Array) -> None:
            for value, number in zip(values, numbers.ravel().tolist(), strict=True):
                value.data = number

        self._found.append(values)
        self._add(name, _Tensor(shape, lambda: np.reshape([value.data for value in values], shape), write))

    def _add(self, name: str, tensor: _Tensor) -> None:
        if name in self.tensors or name == "__metadata__":
            raise name_taken(name)
        self.tensors[name] = tensor


def _inside(part: Part) -> list[Part]:
    """The parts that have names of their own. Those of a `Sequential` are its places."""
    thing = part.thing
    if is_constant(thing) or _only_leaves(thing) or isinstance(thing, (set, frozenset)):
        return []
    parts = inside(part, plain=True)
    if isinstance(thing, (Layer, Neuron)):
        return [each for each in parts if each.key not in ("nin", "nout")]  # they are in its record
    if not isinstance(thing, Sequential):
        return parts
    stages, place = [], 0
    for stage in thing.layers:
        stages.append(Part(stage, part, place, is_item=True))
        place += 2 if isinstance(stage, (Layer, Neuron)) and stage.activation is not None else 1
    return stages + [each for each in parts if each.key != "layers"]


def _only_leaves(thing: Any) -> list[Value]:
    """The items of a sequence that holds nothing but leaves, which make one tensor."""
    values = list(items(thing).values()) if isinstance(thing, (list, tuple, deque, np.ndarray)) else []
    return values if all(isinstance(x, Value) and not x.op for x in values) else []


def joined(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def _spelled(function: Any) -> str | Record | None:
    """A function as the file holds it: its name if `load` will know it, and otherwise a note that it is the user's."""
    function = "log_softmax" if function is log_softmax else resolve(function)
    return {"custom": name_of(function)} if callable(function) else function
