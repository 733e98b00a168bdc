"""Finding the op at which a NaN began."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from autograd.arrays.vectors import Element, Vector, scalar_step
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.functions.selection import TAKE
from autograd.support.extending import extends
from autograd.support.selected import WHERE
from autograd.transforms.sweeps import numeric_sweep


def nan_origin(root: Any) -> Any:
    """The `Value` that first held the NaN that the `Value` `root` holds, or None if it holds none."""
    if not math.isnan(root._data):
        return None
    node = root
    while True:
        op, operands, numbers = scalar_step(node)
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


def describe_nan(nodes: list[Node]) -> str:
    """Say where the NaN that a backward sweep over `nodes` meets was made."""
    origin = nan_origin(nodes[-1])
    if origin is not None:
        op, _, numbers = scalar_step(origin)
        return f"NaN came from {written_call(op, numbers)}" if op else f"NaN came from the input {origin!r}"
    gradients: dict[Node, Any] = {nodes[-1]: 1.0}
    for node in reversed(nodes):  # the sweep again, a node at a time
        numeric_sweep([node], gradients)
        if any(_has_nan(gradients.get(operand)) for operand in node._operands() if isinstance(operand, Node)):
            if isinstance(node, (Vector, Element)):
                break
            local = node._operation.rule(node._data, *node._numbers())
            return (
                f"a NaN gradient came from {written_call(node._operation, node._numbers())}, with upstream gradient "
                f"{gradients[node]:g} and local gradients ({_listed(local)})"
            )
    return "a NaN gradient came from a dense layer whose inputs, weights or upstream gradient are not finite"


@extends(Value)
class _Warning(Value):
    def _warn_of_nan(self) -> None:
        warnings.warn(f"In backward(), {describe_nan(topological_order([self]))}.", RuntimeWarning, stacklevel=3)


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
