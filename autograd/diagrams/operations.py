"""What a node did, as a picture tells it: one op, or one whole call of a named function."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from autograd.arrays.vectors import DENSE, Element, Vector, scalar_step
from autograd.core.backward import Gradients, pass_back, sweep
from autograd.core.ops import Op
from autograd.core.value import Value
from autograd.diagrams.boxes import Box
from autograd.diagrams.notation import listed, spell, spell_call
from autograd.functions.reductions import DOT, LOGSUMEXP, MAXIMUM, MEAN, MINIMUM, NORM, SUM
from autograd.functions.selection import TAKE
from autograd.weights import Weight

UNORDERED = frozenset({SUM, MEAN, NORM, LOGSUMEXP, MAXIMUM, MINIMUM})


@dataclass(slots=True)
class Operation:
    """`numbers` are what the `operands` held at the time."""

    node: Any
    op: Op | Box
    operands: Sequence[Any]
    numbers: Sequence[Any]
    lengths: Sequence[int | None] | None = None  # of each argument that is a list, if the op does not imply them
    _slopes: Sequence[Any] | None = None

    @property
    def is_unordered(self) -> bool:
        return isinstance(self.op, Op) and self.op in UNORDERED

    @property
    def step(self) -> Any:
        """The same for all the results of one call."""
        return self.op if isinstance(self.op, Box) else self.node

    def form(self) -> Hashable:
        """What it takes, besides like operands, for two operations to share a formula."""
        op, node = self.op, self.node
        if isinstance(node, Vector):
            return op, len(node), op is DENSE and node._left[2]
        return op.likeness() if isinstance(op, Box) else op

    def arguments(self) -> list[int | range]:
        """Where each argument lies among the operands: at one position, or in a range if it is a list."""
        found: list[int | range] = []
        start = 0
        for length in self._lengths():
            found.append(start if length is None else range(start, start + length))
            start += 1 if length is None else length
        return found

    def _lengths(self) -> Sequence[int | None]:
        op, count = self.op, len(self.operands)
        if self.lengths is not None:
            return self.lengths
        if isinstance(op, Box):
            return op.lengths
        if op in UNORDERED:
            return [count]
        return [count // 2] * 2 if op is DOT else [None, count - 1] if op is TAKE else [None] * count

    def spell(self, arguments: Sequence[Sequence[str]], inner_ops: Sequence[str] = (), has_lists: bool = False) -> str:
        """The formula, given the texts of each argument. With `has_lists`, some stand for several operands."""
        name, parts = self.op.name, [text for argument in arguments for text in argument]
        if self.op is TAKE:
            return spell_call(name, list(map(listed, reversed(arguments))))
        if isinstance(self.op, Box):
            return self.op.spell(list(map(listed, arguments)))
        if self.op is DOT and has_lists:
            return spell_call(name, list(map(listed, arguments)))
        if self.is_unordered or self.op is DOT:
            return spell_call(name, parts) if has_lists else spell(name, parts, inner_ops)
        return spell(name, list(map(listed, arguments)), inner_ops if len(parts) == len(arguments) else ())

    def spell_operands(self, parts: Sequence[str]) -> str:
        """The formula, given a text for each operand."""
        formula = self.spell(
            [[parts[at]] if isinstance(at, int) else parts[at.start : at.stop] for at in self.arguments()]
        )
        is_one_of_many = isinstance(self.op, Box) and self.op.results > 1
        return self.op.picked(formula, f"[{self.node._position}]") if is_one_of_many else formula  # type: ignore[union-attr]

    def local_gradients(self) -> Sequence[Any]:
        """One for each operand, or None where no gradient passes."""
        if self._slopes is None:
            op = self.op
            self._slopes = self._across(op) if isinstance(op, Box) else op.rule(self.node._data, *self.numbers)
        return self._slopes

    def _across(self, box: Box) -> list[float | None]:
        inside = {each.node: each for each in _inside_box(self.node, box)}

        def visit(gradients: Gradients, node: Value, upstream: float) -> None:
            for operand, local in zip(inside[node].operands, inside[node].local_gradients(), strict=True):
                pass_back(gradients, operand, upstream, local)

        gradients = sweep(list(inside), {self.node: 1.0}, visit)
        slopes: list[float | None] = []
        for operand in self.operands:
            slopes.append(gradients.get(operand) if isinstance(operand, Value) else None)
            if slopes[-1] is not None:  # a value that was passed twice gets its whole gradient along the first edge
                gradients[operand] = 0.0
        return slopes


def scalar_operation(value: Value) -> Operation:
    if value._right is not None:  # the usual cases, sooner
        return Operation(value, value._operation, (value._left, value._right), (value._left_data, value._right_data))
    if type(value._left) is Value:
        return Operation(value, value._operation, (value._left,), (value._left_data,))
    op, operands, numbers = scalar_step(value)
    assert op is not None
    return Operation(value, op, operands, numbers)


def _inside_box(result: Value, box: Box) -> list[Operation]:
    """The ops from a result back to the box's operands, each after its own operands."""
    seen = {x for x in box.operands if isinstance(x, Value)}
    inside = [scalar_operation(result)]
    for operation in inside:
        for operand in operation.operands:
            if isinstance(operand, Value) and operand not in seen and operand._operation:
                seen.add(operand)
                inside.append(scalar_operation(operand))
    return sorted(inside, key=lambda operation: time_of(operation.node))


def time_of(value: Value) -> tuple[int, int, int]:
    """A key that sorts each value after its operands."""
    if isinstance(value, Element):  # it is made when first asked for, which may be after the units that use it
        return value._left[0]._order, value._left[1], 0
    return value._order, value._index if isinstance(value, Weight) else 0, 0
