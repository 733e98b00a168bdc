"""One pass over a graph that finds what every diagram needs: order, gradients, layers and names."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from autograd.arrays.vectors import DENSE, STACK, VECTOR_OPS, Element, Vector, gradient_of, operands_of
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.diagrams.notation import indexed, printable
from autograd.support import recording
from autograd.support.selected import settle
from autograd.transforms.sweeps import numeric_sweep
from autograd.weights import Weight, Weights


def check_value(value: Any, role: str) -> None:
    if isinstance(value, Value):
        return
    way_out = "For several outputs, pick one or add them up with autograd.sum."
    if hasattr(value, "parameters"):
        way_out = "Call the model on an example first, or use nn.draw(model) for its neurons."
    elif not hasattr(value, "__len__") or isinstance(value, str):
        way_out = "Pass the Value itself, not its number or its label."
    raise TypeError(f"{role} must be one Value but is a {type(value).__name__}. {way_out}")


class Survey:
    """The graph behind `root`. The gradients come from a sweep of our own, so no `.grad` is read or written."""

    def __init__(self, root: Value) -> None:
        check_value(root, "root")
        if recording.active:
            recording.refuse("A diagram was made", "Call the function on Values outside compile, and draw its result.")
        self.root = root
        self.nodes = topological_order([root])
        self.gradients = numeric_sweep(self.nodes)
        self.vectors = [node for node in self.nodes if isinstance(node, Vector)]
        matrices = [vector._left[0] for vector in self.vectors if isinstance(vector._left[0], Weights)]
        matrices += [node.weights for node in self.nodes if isinstance(node, Weight)]
        self.layers = {weights: number for number, weights in enumerate(dict.fromkeys(matrices), 1)}

    @np.errstate(all="ignore")
    def gradient(self, value: Value) -> float | None:
        gradient = gradient_of(value, self.gradients)
        return None if gradient is None else float(settle(gradient))

    @cached_property
    def uses(self) -> Counter[Node]:
        return Counter(operand for node in self.nodes for operand in operands_of(node) if isinstance(operand, Node))

    @cached_property
    def seen(self) -> dict[Node, float]:
        """The number that each leaf held when it was used. It may have been changed since."""
        pairs = (pair for node in self.nodes for pair in zip(operands_of(node), node._numbers(), strict=False))
        return {operand: number for operand, number in pairs if isinstance(operand, Value) and not operand._operation}

    def size(self) -> int:
        """How many values the graph holds, the units and weights of its layers among them."""
        loose = sum(isinstance(node, Value) and not isinstance(node, (Element, Weight)) for node in self.nodes)
        units = sum(len(vector) for vector in self.vectors if vector._operation is not STACK)
        return loose + units + sum(weights.array.size for weights in self.layers)

    def weighted_sum(self, vector: Vector) -> Vector | None:
        """The W·x + b of the layer whose output is `vector`, if that is what it is."""
        if vector._operation not in VECTOR_OPS and len(vector._left) == 1 and self.uses[vector._left[0]] == 1:
            vector = vector._left[0]
        return vector if vector._operation is DENSE and vector._left[2] else None

    def in_layer(self, letter: str, weights: Weights, row: int | None = None, column: int | None = None) -> str:
        """A name such as w₁₂⁽³⁾, less the indices that could only be 1."""
        indices = [row + 1] if row is not None and len(weights.array) > 1 else []
        indices += [] if column is None else [column + 1]
        return indexed(letter, *indices, layer=self.layers.get(weights) if len(self.layers) > 1 else None)

    def name(self, value: Value) -> str:
        """The label, or else the name that a textbook would give it."""
        if label := printable(value.label):
            return label
        if isinstance(value, Weight):
            width = value.weights.array.shape[1]
            row, column = divmod(value._index, width)
            is_bias = column == width - 1
            return self.in_layer("b" if is_bias else "w", value.weights, row, None if is_bias else column)
        if isinstance(value, Element):
            vector, row = value._left
            if z := self.weighted_sum(vector):
                return self.in_layer("z" if z is vector else "a", z._left[0], row)
        if value is self.root and value._operation is not None:
            return self.root_name
        if isinstance(value, Element):
            return indexed("u", self._serials.get(value._left[0], 0), value._left[1] + 1)
        return indexed("v" if value._operation else "x", self._serials[value]) if value in self._serials else "x"

    @cached_property
    def root_name(self) -> str:
        return "out" if any(getattr(node, "label", None) == "L" for node in self.nodes) else "L"

    @cached_property
    def _serials(self) -> dict[Node, int]:
        """Unnamed inputs, ops and vectors are each counted in the order they were made."""
        inputs: list[Node] = []
        ops: list[Node] = []
        for node in self.nodes:
            if isinstance(node, Value) and not isinstance(node, (Element, Weight)) and not printable(node.label):
                (ops if node._operation else inputs).append(node)
        return {node: serial for group in (inputs, ops, self.vectors) for serial, node in enumerate(group, 1)}
