"""The parts of a model under the names that a file gives them. `save` reads them, and `load` writes them back.

The names are PyTorch's, so `MLP(2, [3, 1])` holds `0.weight`, `0.bias`, `2.weight` and `2.bias`: place 1 is the ReLU.
"""

from __future__ import annotations

import math
from collections import deque
from typing import Any

import numpy as np

from autograd import Value
from autograd.arrays.interface import Shape
from nn.activations import name_of, resolve
from nn.layers import Layer, Neuron, Sequential
from nn.layers.base import BuiltIn, is_built_in
from nn.layers.sequential import name_of_ours
from nn.module import Module
from nn.parameters import Parameters
from nn.storage.constants import is_constant, name_taken
from nn.tensors import Tensor
from nn.walk import Part, inside, is_as_in_version_1, items, walk

Record = dict[str, Any]


class Contents:
    """A model's weights, constants and the records of its modules, by name. What it holds twice has its first name."""

    def __init__(self, model: Module) -> None:
        self.tensors: dict[str, Tensor] = {}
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
            self._add_module(thing, name)
        elif table := _only_leaves(thing):
            self._add_values(name, *table)
        elif isinstance(thing, (set, frozenset)) and any(isinstance(x, (Value, Module)) for x in thing):
            raise TypeError(f"{name} is a set, whose order changes from run to run; keep weights in a list or a dict.")

    def _add_module(self, module: Module, name: str) -> None:
        kind = type(module).__name__
        record = self.architecture[name] = {"type": kind} if is_built_in(module) else {"type": "custom", "name": kind}
        if isinstance(module, BuiltIn):
            record |= {key: {"custom": name_of(x)} if callable(x) else x for key, x in module._arguments().items()}
            for key, tensor in module._tensors().items():
                self._found.append(tensor.span)
                self._add(joined(name, key), tensor)

    def _add_values(self, name: str, values: list[Value], shape: Shape) -> None:
        self._found.append(values)
        self._add(name, Tensor(values, shape))

    def _add(self, name: str, tensor: Tensor) -> None:
        if name in self.tensors or name == "__metadata__":
            raise name_taken(name)
        self.tensors[name] = tensor


def _inside(part: Part) -> list[Part]:
    """The parts that have names of their own. Those of a `Sequential` are its places."""
    thing = part.thing
    if is_constant(thing) or _only_leaves(thing) or isinstance(thing, (set, frozenset)):
        return []
    parts = inside(part, plain=True)
    if isinstance(thing, Module):  # the mode and a layer's settings are in its record
        left_out = getattr(thing, "_settings", ()) if isinstance(thing, BuiltIn) else ()
        parts = [x for x in parts if x.key not in left_out and not (x.key == "training" and type(x.thing) is bool)]
    if not isinstance(thing, Sequential):
        return parts
    stages, place = [], 0
    for stage in thing.layers:
        stages.append(Part(stage, part, place, is_item=True))
        place += 2 if isinstance(stage, (Layer, Neuron)) and stage.activation is not None else 1
    return stages + [each for each in parts if each.key != "layers"]


def _only_leaves(thing: Any, depth: int = 0) -> tuple[list[Value], Shape] | None:
    """The items and the shape of a sequence or a table that holds nothing but leaves, which make one tensor."""
    rows = list(items(thing).values()) if isinstance(thing, (list, tuple, deque, np.ndarray)) else []
    if rows and all(isinstance(x, Value) and not x.op for x in rows):
        return rows, getattr(thing, "shape", (len(rows),))
    if not rows or is_as_in_version_1() or isinstance(thing, np.ndarray) or depth > 8:  # a list may hold itself
        return None
    values, shapes = list[Value](), set[Shape]()
    for row in rows:
        if (found := _only_leaves(row, depth + 1)) is None:
            return None
        values += found[0]
        shapes.add(found[1])
    return (values, (len(rows), *shapes.pop())) if len(shapes) == 1 else None


def joined(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def _spelled(function: Any) -> str | Record | None:
    """A function as the file holds it: its name if `load` will know it, and otherwise a note that it is the user's."""
    function = name_of_ours(function) or resolve(function)
    return {"custom": name_of(function)} if callable(function) else function
