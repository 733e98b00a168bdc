"""Finding the op at which a NaN began."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd.core.node import Node
from autograd.core.ops import TAKE, WHERE


def nan_origin(root: Any) -> Any:
    """The `Value` that first held the NaN that the `Value` `root` holds, or None if it holds none."""
    if not math.isnan(root._data):
        return None
    node = root
    while True:
        op, operands, numbers = node._step()
        # These two may hold a NaN that they did not select.
        slopes = op.rule(node._data, *numbers) if op in (WHERE, TAKE) else numbers
        sources = [
            operand
            for operand, number, slope in zip(operands, numbers, slopes, strict=True)
            if isinstance(operand, Node) and math.isnan(number) and slope is not None
        ]
        if not sources:
            return node
        node = min(sources, key=lambda source: source._order)


def describe_nan(nodes: list[Node], gradients: dict[Node, Any]) -> str:
    """Say where the NaN that a backward sweep met was made."""
    origin = nan_origin(nodes[-1])
    if origin is not None:
        op, _, numbers = origin._step()
        return f"NaN came from {written_call(op, numbers)}" if op else f"NaN came from the input {origin!r}"
    replay: dict[Node, Any] = {nodes[-1]: 1.0}
    for node in reversed(nodes):
        if node._operation is not None and node in replay:
            node._pass_back(replay)
            if any(_has_nan(replay.get(operand)) for operand in node._operands() if isinstance(operand, Node)):
                if not isinstance(node._data, float):
                    break
                slopes = _listed(node._operation.local_gradients(node._data, node._numbers()))
                return (
                    f"a NaN gradient came from {written_call(node._operation, node._numbers())}, "
                    f"with upstream gradient {gradients[node]:g} and local gradients ({slopes})"
                )
    return "a NaN gradient came from a dense layer whose inputs, weights or upstream gradient are not finite"


def _has_nan(gradient: Any) -> bool:
    if gradient is None or isinstance(gradient, float):
        return gradient != gradient
    return bool(np.isnan(gradient.total()).any())


def _listed(numbers: Any) -> str:
    shown = ", ".join("none" if number is None else f"{number:g}" for number in numbers[:6])
    return shown + (", ..." if len(numbers) > 6 else "")


def written_call(op: Any, numbers: tuple[float, ...]) -> str:
    if len(numbers) == 2 and not op.name[0].isalpha():
        return f"{numbers[0]:g} {op.name} {numbers[1]:g}"
    return f"{op.name}({_listed(numbers)})"
