"""A call of a named function as one step of a picture, once it is known to have read nothing but its arguments."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from autograd.arrays.vectors import Element, operands_of
from autograd.core.backward import Node
from autograd.core.ops import COPY
from autograd.core.value import NUMBERS, Value
from autograd.diagrams.notation import printable, spell_call
from autograd.functions.named import Call, Key, Result, Shape
from autograd.weights import Weight, Weights

# As NumPy's methods pass them on, whether the user wrote them or not.
_DEFAULTS = {"keepdims": False, "where": True}


class Box:
    """The `operands` are the call's arguments, end to end, and then the `weights` that it read besides.

    `numbers` are what they held at the time, and `hidden` is the nodes between them and the results.
    """

    def __init__(self, call: Call, hidden: set[Node], weights: Sequence[Weights], seen: dict[Node, float]) -> None:
        self.call, self.name, self.results, self.hidden, self.weights = call, call.name, call.results, hidden, weights
        scalars = [x if isinstance(x, Value) else float(x) for x in call.operands]
        self.operands = (*scalars, *weights)
        self.numbers = tuple(seen.get(x, x._data) if isinstance(x, Node) else x for x in self.operands)
        self.lengths = [math.prod(shape) if shape else None for shape in call.arguments.values()] + [None] * len(
            weights
        )
        self.is_whole = call.is_on_arrays or bool(weights)  # so it is not shown a result at a time, unless asked
        self.settings = {
            key: setting
            for key, setting in call.settings.items()
            if isinstance(key, int) or not (setting is None or setting is _DEFAULTS.get(key))
        }

    def likeness(self) -> tuple[Any, ...]:
        """What two calls must have in common, besides like operands, for one formula to describe both."""
        return self.name, *self.call.arguments.items(), repr(self.settings), self.call.shapes, len(self.weights)

    def describe(self, argument: int) -> tuple[str, Shape]:
        """The name of an argument, if it has one, and its shape, if that matters."""
        key, shape = list(self.call.arguments.items())[argument]
        return key if isinstance(key, str) else "", shape if self.is_whole else ()

    def spell(self, arguments: Sequence[str]) -> str:
        """The formula, given a text for each argument and for each layer's weights."""
        if self.name == "matmul" and self.call.is_numpys:
            return " @ ".join(arguments) if not self.settings else spell_call(self.name, arguments)
        keys = list(self.call.arguments)
        settings = {key: printable(repr(x) if isinstance(x, str) else x) for key, x in self.settings.items()}
        texts: dict[Key, str] = dict(zip(keys, arguments, strict=False)) | settings
        unnamed = sorted(key for key in texts if isinstance(key, int)) if self.call.is_numpys else keys
        parts = [*(texts.pop(key) for key in unnamed), *arguments[len(keys) :]]
        return spell_call(self.name, [*parts, *(f"{key}={text}" for key, text in texts.items())], most=9)

    def picked(self, formula: str, subscript: str) -> str:
        """Some of the results."""
        return (
            f"({formula}){subscript}" if subscript and not formula.startswith(f"{self.name}(") else formula + subscript
        )

    def signature(self) -> str:
        """The shapes that go in and come out, as NumPy writes them."""
        given, made = (
            ", ".join(str(shape or "scalar") for shape in shapes)
            for shapes in (self.call.arguments.values(), self.call.shapes)
        )
        return f"{given} → {made}"


def arrays_of(call: Call) -> Iterator[tuple[Shape, list[Any]]]:
    """The shape and the elements of each argument that is an array."""
    start = 0
    for shape in call.arguments.values() if call.is_on_arrays else ():
        if shape and all(shape):
            yield shape, call.operands[start : start + math.prod(shape)]
        start += math.prod(shape)


def results_by_call(nodes: list[Node]) -> dict[Call, list[Result]]:
    """Those among `nodes`, and those behind the parts of an argument that no result happened to need."""
    results: dict[Call, list[Result]] = defaultdict(list)
    todo: list[Node] = [node for node in nodes if type(node) is Result]
    known = set(nodes if todo else ())
    for node in todo:
        operands: Sequence[Any] = node._operands()
        if type(node) is Result:
            operands = operands if node._call in results else (*operands, *node._call.operands)
            results[node._call].append(node)
        for operand in operands:
            if isinstance(operand, Node) and operand not in known:
                known.add(operand)
                todo.append(operand)
    return results


def is_as_returned(result: Result) -> bool:
    """False if its `.data` was set."""
    return not (result._operation is COPY and abs(result._data - result._numbers()[0]) > 0)


def closed(call: Call, results: Sequence[Result]) -> Box | None:
    """The box behind those results of a call, or None if they do not follow from its arguments and from weights."""
    if not all(issubclass(kind, (Value, *NUMBERS)) for kind in set(map(type, call.operands))):
        return None
    given: set[Node] = {x for x in call.operands if isinstance(x, Value)}
    units = Counter(x._left[0] for x in given if type(x) is Element)
    entries = Counter(x._weights for x in given if type(x) is Weight)
    given.update(vector for vector, count in units.items() if count == len(vector))  # a layer reads these whole
    given.update(weights for weights, count in entries.items() if count == weights.array.size)
    inside: list[Node] = list(results)
    hidden: set[Node] = set()
    weights: set[Weights] = set()
    seen: dict[Node, float] = {}
    for node in inside:
        numbers = node._numbers() or (None, None)  # an element has none
        for operand, number in zip(operands_of(node), numbers, strict=False):
            if not isinstance(operand, Node) or operand in hidden:
                continue
            if operand in given:
                seen[operand] = number
            elif operand._operation is not None:
                hidden.add(operand)
                inside.append(operand)
            elif isinstance(operand, (Weight, Weights)):
                weights.add(operand._weights if isinstance(operand, Weight) else operand)
            else:
                return None
    return Box(call, hidden, sorted(weights, key=lambda each: each._order), seen)
