"""Writing the nodes of a graph as a `Trace`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from itertools import count
from typing import Any

import numpy as np

from autograd.arrays.vectors import Vector
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.operations import Operation
from autograd.diagrams.survey import Survey
from autograd.diagrams.trace import CONSTANT, Trace
from autograd.weights import Weights

SHORT_LIST = 3  # operands, up to which their number is part of an op's form


class Traced:
    """`nodes` has one for each step of the `trace`, and `step` goes the other way.

    The results of a call share a step, and so does an op that goes on to work on each of them.
    """

    def __init__(
        self,
        nodes: list[Node],
        survey: Survey,
        whole: Callable[[Node], Node],
        operation: Callable[[Node], Operation],
        input_form: Callable[[Node], Hashable],
    ) -> None:
        self.nodes: list[Node] = []
        self.step: dict[Any, int] = {}
        self._whole, self._survey, self._operation = whole, survey, operation
        lists: set[int] = set()
        wide: set[int] = set()  # the steps that give several numbers
        trace = self.trace = Trace(numbers=self._numbers, is_list=lists.__contains__)
        forms, of_call, step = defaultdict[Hashable, int](count().__next__), dict[Any, int](), self.step
        for node in nodes:
            if (box := survey.calls.get(node)) and of_call.setdefault(box, len(self.nodes)) < len(self.nodes):
                step[node] = of_call[box]
                continue
            form: Hashable
            reads: tuple[int, ...]
            if node._operation is None:
                form, reads = input_form(node) if isinstance(node, Value) else node, ()
            else:
                done = operation(node)
                if type(node) is Value and len(done.operands) <= SHORT_LIST:  # the usual case, sooner
                    reads = tuple([step[x] if type(x) is Value else self._read(x) for x in done.operands])
                    form = done.op, len(reads)
                else:
                    reads, form = self._reads(done), self._form(done)
            is_beside = wide and reads == trace.reads[-1] and forms[form] == trace.forms[-1]
            if is_beside and type(node) is Value and not wide.isdisjoint(reads):  # the next element of an array
                wide.add(step.setdefault(node, len(self.nodes) - 1))
                continue
            if type(node) is Vector or (box and box.results > 1):
                wide.add(len(self.nodes))
            if len(reads) > SHORT_LIST and done.is_unordered:
                lists.add(len(self.nodes))
            step[node] = len(self.nodes)
            self.nodes.append(node)
            trace.forms.append(forms[form])
            trace.reads.append(reads)

    def _read(self, operand: Any) -> int:
        return self.step[self._whole(operand)] if isinstance(operand, Node) else CONSTANT

    def _reads(self, operation: Operation) -> tuple[int, ...]:
        """A whole layer counts once for each unit, as a list of its units would."""
        if type(operation.node) is not Vector:
            return tuple(map(self._read, operation.operands))
        return tuple([step for x in operation.operands for step in [self._read(x)] * _units(x)])

    def _form(self, operation: Operation) -> Hashable:
        size = sum(map(_units, operation.operands))
        if operation.is_unordered:
            return operation.op, min(size, SHORT_LIST + 1)
        if type(operation.node) is not Vector and operation.node not in self._survey.calls:
            return operation.op, size
        z = self._survey.weighted_sum(operation.node) if type(operation.node) is Vector else None
        return operation.form(), size, bool(z), *(x for x in operation.operands if isinstance(x, Weights))

    def _numbers(self, step: int) -> list[Any]:
        operation = self._operation(self.nodes[step])
        return [x for seen in operation.numbers for x in (seen.tolist() if isinstance(seen, np.ndarray) else [seen])]


def _units(operand: Any) -> int:
    return len(operand) if isinstance(operand, (Vector, np.ndarray)) else 1
