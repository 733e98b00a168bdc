"""One pass over a graph that finds what every diagram needs: order, gradients, layers and names."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

from autograd.arrays.vectors import DENSE, STACK, VECTOR_OPS, Element, Vector, gradient_of, operands_of
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.diagrams.boxes import Box, arrays_of, closed, is_as_returned, results_by_call
from autograd.diagrams.notation import indexed, printable
from autograd.diagrams.operations import Operation, scalar_operation
from autograd.functions.elementwise import scalars
from autograd.functions.named import Result, Shape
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


def _outputs(root: Any) -> list[Value]:
    """One Value, or all those in a list or an array, nested or not."""
    if isinstance(root, (str, bytes)) or hasattr(root, "parameters") or not isinstance(root, Iterable):
        check_value(root, "root")
    outputs = scalars(root)
    if not outputs:
        raise ValueError("There is nothing to draw in an empty list; pass at least one Value.")
    for output in outputs:
        check_value(output, "Each output")
    return outputs


def _gradient(value: Value, gradients: dict[Node, Any]) -> float | None:
    gradient = gradients.get(value) if type(value) is Value else gradient_of(value, gradients)
    return gradient if gradient is None or type(gradient) is float else float(settle(gradient))


class Survey:
    """The graph behind `root`. The gradients come from a sweep of our own, so no `.grad` is read or written.

    Given several `outputs`, it has no `root` and no gradients. A call of a named function counts as one step, and is
    listed in `calls`, unless `opened` is True or holds its name, or it reads weights and the survey `opens_layers`.
    `shown` is the nodes that this leaves in sight.
    """

    def __init__(self, root: Any, opened: bool | Collection[str] = True, opens_layers: bool = False) -> None:
        outputs = _outputs(root)
        if recording.active:
            recording.refuse("A diagram was made", "Call the function on Values outside compile, and draw its result.")
        self.outputs = {output: serial for serial, output in enumerate(dict.fromkeys(outputs), 1)}
        self.root = outputs[0] if len(self.outputs) == 1 else None
        self.nodes = topological_order(self.outputs)
        self.gradients = {} if self.root is None else numeric_sweep(self.nodes)
        self.results = results_by_call(self.nodes)
        self.calls: dict[Any, Box] = {}
        self.shown = self.nodes if opened is True else self._close_calls(opened or (), opens_layers)
        self.boxes = list(dict.fromkeys(self.calls.values()))
        self.vectors = [node for node in self.shown if type(node) is Vector]
        self.layers = {weights: number for number, weights in enumerate(dict.fromkeys(self._matrices()), 1)}

    def _close_calls(self, opened: Collection[str], opens_layers: bool) -> list[Node]:
        results = {
            call: list(filter(is_as_returned, each)) for call, each in self.results.items() if call.name not in opened
        }
        if not results:
            return self.nodes
        shown: list[Node] = list(self.outputs)
        found = set(shown)
        for node in shown:
            operands = () if node in self.calls else node._operands()
            if type(node) is Result and (together := results.pop(node._call, None)):
                box = closed(node._call, together)
                if box and not (opens_layers and box.weights):
                    self.calls |= dict.fromkeys(together, box)
                    operands = box.operands if node in self.calls else (*box.operands, *operands)
            for operand in operands:
                if isinstance(operand, Node) and operand not in found:
                    found.add(operand)
                    shown.append(operand)
        return sorted(shown, key=attrgetter("_order"))

    def _matrices(self) -> Iterator[Weights]:
        """The weights of each layer, in the order of use."""
        has_views = Weight in set(map(type, self.shown))
        for node in self.shown if self.vectors or self.boxes or has_views else ():
            for operand in self.calls[node].weights if node in self.calls else node._operands():
                if isinstance(operand, (Weights, Weight)):
                    yield operand._weights if isinstance(operand, Weight) else operand
        yield from (node._weights for node in self.shown if type(node) is Weight)

    def operation(self, value: Value) -> Operation:
        box = self.calls.get(value)
        return Operation(value, box, box.operands, box.numbers) if box else scalar_operation(value)

    def shown_as(self, value: Value) -> Value:
        """A result of the call that hides `value`, one that is NaN if there is any, or else `value` itself."""
        node = value._left[0] if isinstance(value, Element) else value
        hiding = [result for result, box in self.calls.items() if node in box.hidden]
        return value if value in self.uses else max(hiding, key=lambda x: math.isnan(x._data), default=value)

    def gradient(self, value: Value) -> float | None:
        return _gradient(value, self.gradients)

    def downstream(self, operation: Operation) -> list[float | None]:
        """What an op, a layer or a box passes back to each of its operands, which are single numbers."""
        node, box = operation.node, self.calls.get(operation.node)
        if not box and type(node) is not Vector:
            upstream = self.gradients.get(node)
            return [None if upstream is None or x is None else upstream * x for x in operation.local_gradients()]
        if box:
            ends, inside = [*self.results[box.call]], [*box.hidden]
        else:
            ends, inside = [node], [z for z in [self.weighted_sum(node)] if z and z is not node]
            inside += [x for x in [node, *inside][-1]._operands() if x._operation is STACK]
        seeds: dict[Node, Any] = {end: self.gradients[end] for end in ends if end in self.gradients}
        sent = numeric_sweep(sorted([*inside, *ends], key=attrgetter("_order")), seeds) if seeds else {}
        for unit in [x for x in sent.keys() - inside if type(x) is Element]:
            numeric_sweep([unit], sent)  # into its layer, where its gradient is kept
        first = {x: at for at, x in reversed(list(enumerate(operation.operands))) if isinstance(x, Value)}
        shares = {at: _gradient(x, sent) for x, at in first.items()}  # a value that was passed twice gets it all once
        return list(map(shares.get, range(len(operation.operands))))

    @cached_property
    def uses(self) -> Counter[Node]:
        """How often each node is an operand. Being an output counts too."""
        operands: list[Any] = [*self.outputs, *(x for box in self.boxes for x in box.operands)]
        for node in self.shown:
            if node not in self.calls:
                operands += node._operands() if node._right is None else (node._left, node._right)
        return Counter([x for x in operands if type(x) is not float])

    @cached_property
    def seen(self) -> dict[Node, list[float]]:
        """The numbers that each leaf held when it was used. It may have been changed since, or between two uses."""
        seen: dict[Node, dict[float, None]] = {x: {} for x in self.nodes if not x._operation and isinstance(x, Value)}
        for node in self.nodes:
            if node._right is not None:
                pairs: Any = (node._left, node._left_data), (node._right, node._right_data)
            else:
                pairs = zip(operands_of(node), node._numbers(), strict=False) if node._operation else ()
            for operand, number in pairs:
                if isinstance(operand, Value) and operand in seen:
                    seen[operand][number] = None
        return {leaf: list(numbers) for leaf, numbers in seen.items() if numbers}

    @cached_property
    def arrays(self) -> list[tuple[Shape, list[Any]]]:
        """The arrays that were passed to named functions, whether their boxes are closed or not."""
        return [array for call in self.results for array in arrays_of(call)]

    def size(self) -> int:
        """How many values the graph holds, the units and weights of its layers among them."""
        kinds = Counter(map(type, self.nodes))
        loose = sum(kinds[kind] for kind in kinds if issubclass(kind, Value) and kind not in (Element, Weight))
        units = sum(len(vector) for vector in self.nodes if type(vector) is Vector and vector._operation is not STACK)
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

    def weight_name(self, weight: Weight) -> str:
        width = weight._weights.array.shape[1]
        row, column = divmod(weight._index, width)
        is_bias = column == weight._weights.nin
        return self.in_layer("b" if is_bias else "w", weight._weights, row, None if is_bias else column)

    def name(self, value: Value) -> str:
        """The label, or else the name that a textbook would give it."""
        if label := printable(value.label):
            return label
        if isinstance(value, Weight):
            return self.weight_name(value)
        if isinstance(value, Element):
            vector, row = value._left
            if z := self.weighted_sum(vector):
                return self.in_layer("z" if z is vector else "a", z._left[0], row)
        if value in self.outputs and value._operation is not None:
            return self.root_name if value is self.root else indexed("y", self.outputs[value])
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
        for node in self.shown:
            if isinstance(node, Value) and not isinstance(node, (Element, Weight)) and not printable(node.label):
                (ops if node._operation else inputs).append(node)
        return {node: serial for group in (inputs, ops, self.vectors) for serial, node in enumerate(group, 1)}
