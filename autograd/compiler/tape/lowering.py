"""From a graph of nodes to a tape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.arrays import vectors
from autograd.arrays.vectors import Vector, operands_of
from autograd.compiler.tape.instructions import Captures, Tape, pruned
from autograd.compiler.tape.rolling import rolled
from autograd.compiler.tape.writer import Writer
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.functions.selection import TAKE
from autograd.support import recording
from autograd.weights import Weights


class Lowering:
    """Translates nodes. `arguments` holds, for each input, its `Value` or the list of its Values."""

    def __init__(self, arguments: Sequence[Value | list[Value]]) -> None:
        self.writer, self.captures = Writer(), Captures()
        self._positions: dict[Node, int] = {}
        self.takes: list[Node] = []
        inputs = [
            self.writer.emit("input", len(x) if isinstance(x, list) else 0, (), i) for i, x in enumerate(arguments)
        ]
        for position, argument in zip(inputs, arguments, strict=True):
            if isinstance(argument, list):
                self._positions |= {x: self.writer.element(position, i) for i, x in enumerate(argument)}
            else:
                self._positions[argument] = position

    @recording.own_work
    def lower(self, outputs: Sequence[Any]) -> None:
        """Translate these outputs. Each is a node, a number, an array of numbers, or a list of scalars."""
        flat = (x for output in outputs for x in (output if isinstance(output, list) else (output,)))
        self._lower(
            topological_order(dict.fromkeys(x for x in flat if isinstance(x, Node) and x not in self._positions))
        )

    def tape(self, outputs: Sequence[Any]) -> Tape:
        self.lower(outputs)
        positions = [self._position(output) for output in outputs]
        return rolled(pruned(self.writer.instructions, positions, self.captures.shapes()))

    def _position(self, operand: Any) -> int:
        if isinstance(operand, Node):
            return self._positions[operand]
        if isinstance(operand, (list, np.ndarray)):
            return self.writer.stack(tuple(map(self._position, operand)))
        return self.writer.constant(float(operand))

    def _lower(self, nodes: list[Node]) -> None:
        positions, apply, constant = self._positions, self.writer.apply, self.writer.constant
        for node in nodes:
            if node in positions:
                continue
            op, a, b = node._operation, node._left, node._right
            if type(node) is Weights:
                positions[node] = self.captures.source(node)
            elif op is None:
                positions[node] = self.writer.emit("captured", 0, (), self.captures.place(node))
            elif op.spelling is not None:
                self.takes += [node] if op is TAKE else []
                since = recording.now()
                spelled = op.spelling(*operands_of(node))
                if isinstance(spelled, Node):
                    self._lower(topological_order((spelled,), since))
                positions[node] = self._position(spelled)
            elif b is not None:
                left = constant(a) if type(a) is float else positions[a]
                positions[node] = apply(op.name, 0, (left, constant(b) if type(b) is float else positions[b]))
            elif op in vectors.VECTOR_OPS:
                positions[node] = self._vector_op(node)
            else:
                size = len(node) if type(node) is Vector else 0
                positions[node] = apply(op.name, size, tuple(map(self._position, operands_of(node))))

    def _vector_op(self, node: Any) -> int:
        op, operands = node._operation, node._left
        if op is vectors.ELEMENT:
            return self.writer.element(self._positions[operands[0]], operands[1])
        if op is vectors.STACK:
            return self._position(list(operands))
        if op is vectors.ANY:
            return self.writer.emit("any", len(node), (self._position(operands[0]),))
        weights, x, *bias = operands
        return self.writer.emit(op.name, len(node), (self._position(x),), (self.captures.source(weights), *bias))
