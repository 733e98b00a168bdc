"""Recording an optimizer's update of one weight."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.compiler.ir.placing import Placed
from autograd.compiler.ir.statements import Block, Operand
from autograd.compiler.passes.spelling import Speller
from autograd.core.backward import Node, topological_order
from autograd.core.ops import OPS, Op
from autograd.core.value import Value
from autograd.support import recording


@dataclass(frozen=True)
class Rule:
    """Ops on numbered inputs. A term is a constant's text, or the position of an input or of an earlier op's result."""

    inputs: int
    steps: tuple[tuple[Op, tuple[int | str, ...]], ...] = field(repr=False)
    results: tuple[int | str, ...]

    def write(self, block: Block, inputs: Sequence[Operand]) -> list[Operand]:
        speller, values = Speller(block, lambda node: None), list(inputs)
        for op, terms in self.steps:
            values.append(speller.apply(op, *(values[x] if type(x) is int else float(x) for x in terms)))
        return [values[x] if type(x) is int else float(x) for x in self.results]


def record_rule(update: Callable[..., Sequence[Any]], own: int, shared: int, is_trusted: bool = False) -> Rule | None:
    """`update` takes arrays with an entry for each weight, and then numbers that all weights share.

    The result is None unless it does one and the same thing to each weight, whatever the others are and however many.
    """

    def rules(count: int) -> list[Rule | None]:
        columns, common = [[Value(1.0) for _ in range(count)] for _ in range(own)], [Value(1.0) for _ in range(shared)]
        arrays = (as_value_array(np.array(column, object)) if not is_trusted else column[0] for column in columns)
        results = [np.broadcast_to(np.asarray(x, object), count) for x in update(*arrays, *common)]
        return [_as_rule([*(x[i] for x in columns), *common], [x[i] for x in results]) for i in range(count)]

    def run(current: recording.Recording) -> Rule | None:
        found = {*rules(1), *(() if is_trusted else rules(2))}
        return found.pop() if len(found) == 1 and not current.checks else None

    try:
        return recording.record(run)
    except Exception:  # it needs real numbers. If it is simply wrong, it will raise again on those
        return None


@recording.own_work
def _as_rule(inputs: list[Value], results: list[Any]) -> Rule | None:
    positions: dict[Node, int] = {x: i for i, x in enumerate(inputs)}

    def term(x: Any) -> int | str:
        return positions[x] if isinstance(x, Node) else repr(float(x))

    steps: list[Any] = []
    for node in topological_order(dict.fromkeys(x for x in results if isinstance(x, Node))):
        op = node._operation
        if node not in positions:
            if op is None or OPS.get(op.name) is not op or type(node) is Placed:
                return None
            steps.append((op, tuple(map(term, node._operands()))))
            positions[node] = len(positions)
    return Rule(len(inputs), tuple(steps), tuple(map(term, results)))
