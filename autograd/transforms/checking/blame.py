"""Finding the op behind a wrong gradient, by checking ops alone at the operands that they had."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from autograd.arrays.vectors import Element
from autograd.core import ops
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value, make_node
from autograd.functions.primitives import UserOp
from autograd.functions.reductions import STOP_GRADIENT
from autograd.transforms.checking.differences import Slope
from autograd.transforms.checking.probing import Comparison, compare, compare_with_values, depending_on
from autograd.transforms.nans import describe_nan, written_call
from autograd.transforms.sweeps import numeric_sweep

_PER_OP = 24  # how many uses of one op are checked


def _uses(outputs: Sequence[Value], leaves: Sequence[Value], own_only: bool) -> Iterator[tuple[Value, list[int]]]:
    """Nodes that the gradient crosses, each with the positions of its operands that vary. Primitives come first."""
    nodes = topological_order(dict.fromkeys(outputs))
    by_op: dict[ops.Op, dict[tuple[float, ...], Value]] = defaultdict(dict)
    candidates = [node for node in nodes if isinstance(node._operation, UserOp if own_only else ops.Op)]
    if not candidates:
        return
    varying = depending_on(nodes, leaves)
    reached: set[Node] = {node for output in outputs for node in numeric_sweep(topological_order((output,)))}
    for node in candidates:
        if isinstance(node, Value) and not isinstance(node, Element) and node in varying and node in reached:
            by_op[node._operation][node._numbers()] = node
    for op in sorted(by_op, key=lambda op: not isinstance(op, UserOp)):
        uses = [by_op[op][numbers] for numbers in sorted(by_op[op])]
        for k in sorted({i * (len(uses) - 1) // (_PER_OP - 1) for i in range(_PER_OP)}):  # spread over their range
            yield uses[k], [i for i, x in enumerate(uses[k]._operands()) if isinstance(x, Node) and x in varying]


def _alone(node: Value, positions: list[int], order: int) -> Iterator[Comparison]:
    operands = [Value(x) if i in positions else x for i, x in enumerate(node._numbers())]
    leaves = [x for x in operands if isinstance(x, Value)]

    def outputs() -> list[Value]:
        return [make_node(node._operation, tuple(operands))]

    yield from compare(outputs, leaves, order)
    for i, leaf in enumerate(leaves if order > 1 else ()):
        found = compare_with_values(outputs, leaf, order)
        if found.status == "mismatch" and len(found.slopes) == 2:
            yield replace(found, path=(0, *[i] * order))


def _wrong_rule(node: Value, positions: list[int], found: Comparison) -> str:
    order = len(found.path) - 1
    what = "local gradient" if order == 1 else f"derivative of order {order}"
    by = f" by operand {positions[found.path[-1]] + 1}" if len(node._numbers()) > 1 else ""
    sides = found.slopes[:1] if found.status == "mismatch" else (found.left, found.right)
    return (
        f"The rule of {node.op} is wrong: at {written_call(node._operation, node._numbers())} its {what}{by} is "
        f"{found.gradient:.9g}, but finite differences give {' and '.join(f'{side.value:.9g}' for side in sides)}."
    )


def _is_wrong(found: Comparison) -> bool:
    """Whether a single op's slope is plainly off. At a kink, any slope between those of its two sides will do."""
    if len(found.path) == 2 and not any(side.clear for side in found.slopes):  # it may have rounded to a constant
        return False
    if found.status != "kink" or len(found.slopes) < 2:
        return found.status == "mismatch"
    left, right = found.left, found.right
    between = Slope((left.value + right.value) / 2, abs(left.value - right.value) / 2 + left.error + right.error)
    return not between.allows(found.gradient)


def wrong_primitive(outputs: Sequence[Value], leaves: Sequence[Value], order: int) -> tuple[int, str] | None:
    """A leaf whose gradient crosses a wrong primitive, and the fault, which a larger term or a kink can hide."""
    for node, positions in _uses(outputs, leaves, own_only=True):
        for found in _alone(node, positions, order):
            if _is_wrong(found):
                before = topological_order((node._operands()[positions[found.path[-1]]],))
                leaf = next(i for i, leaf in enumerate(leaves) if not depending_on(before, [leaf]).isdisjoint(before))
                return leaf, _wrong_rule(node, positions, found)
    return None


def cause(output: Value, leaves: Sequence[Value], mismatch: Comparison) -> str:
    """Why a derivative of `output` by `leaves` is wrong, as far as that can be told."""
    order = len(mismatch.path) - 1
    if order == 1 and math.isnan(mismatch.gradient):
        nodes = topological_order((output,))
        return f"In the backward pass, {describe_nan(nodes)}."
    doubts = []
    for node, positions in _uses([output], leaves, own_only=False):
        if node._operation is STOP_GRADIENT:
            doubts.append("The gradient meets stop_gradient, which finite differences cannot see.")
            continue
        for found in _alone(node, positions, order):
            if found.status == "mismatch":
                return _wrong_rule(node, positions, found)
            if found.status == "kink" and found.slopes:
                call = written_call(node._operation, node._numbers())
                doubts.append(f"The function is smooth here, but {call} is at a kink; write it without one.")
    doubts.append("No op is wrong by itself. Look for a cut in the graph: a use of .data, or a node made before f ran.")
    return doubts[0]
