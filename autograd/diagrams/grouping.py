"""Sorting the nodes of a graph into groups that are computed alike.

Two nodes are alike if they apply the same op to operands that are alike. So the hundred forward passes of a batch
fall into one row of groups, whatever the loss is and however it was written. The rounds of a loop are not
alike in that sense, as each reads the one before, so `sites.py` finds those first.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count, groupby, pairwise
from typing import Any

import numpy as np

from autograd.arrays.vectors import ANY, DENSE, STACK, Element, Vector, elements
from autograd.core.backward import Node
from autograd.core.ops import ADD
from autograd.core.value import Value
from autograd.diagrams.boxes import Box
from autograd.diagrams.crowds import crowd_of, data_of_rounds, used_alike
from autograd.diagrams.labels import label_of, stems_of
from autograd.diagrams.laps import FEWEST_ROUNDS
from autograd.diagrams.operations import Operation
from autograd.diagrams.pools import Slot, pooled
from autograd.diagrams.rounds import Loops
from autograd.diagrams.sites import find_sites
from autograd.diagrams.survey import Survey
from autograd.diagrams.tracing import Traced
from autograd.functions.reductions import SUM
from autograd.weights import Weight

DEEP = 12  # steps one after another, from which loops are looked for
SHORT_SUM = 4  # additions
MOST_RUNS = 3  # in an array, past which its elements are pooled
_CONSTANT, _WEIGHT = -1, -2

# Operands of one argument that are alike: the argument, their kind, and which such run.
# If they are of several kinds the second is `_MIXED`, and they are read from a pool.
Run = tuple[int, Hashable, int]
Runs = dict[Run, list[int]]
_MIXED = "mixed"


class Grouping:
    """`members` lists the nodes of each group. `of` gives the group of a node, and `row` its place in that list.

    The groups in `looping` are sites of a loop. Their members are alike but for where their operands come from.
    The few unlabelled inputs in `apart` get a group each, unless the grouping `is_coarse`.
    """

    def __init__(self, survey: Survey, is_coarse: bool = False) -> None:
        self.survey = survey
        self.inside = self._find_inside()
        self._new_kind = count().__next__
        self._sites: dict[Node, int] = {}
        self._site_runs: dict[int, Runs | None] = {}  # None where each member has its own
        self._operations: dict[Node, Operation] = {}
        self._kinds: dict[Node, int] = {}  # the groups, before the inputs are told apart by their uses
        self.of: dict[Node, int] = {}
        self.loops, self.step = Loops([], []), dict[Node, int]()  # `step` numbers the nodes as the loops do
        nodes = self._steps()
        self._stems = stems_of(set(map(label_of, nodes)))
        self._inputs = [node for node in nodes if not node._operation and isinstance(node, Value)]
        self._crowded = crowd_of(survey, self._inputs, self._stems)
        self.apart = [leaf for leaf in self._inputs if leaf not in self._crowded and not label_of(leaf)]
        self._crowded.update(self.apart if is_coarse else ())
        if not self._sort(nodes, DEEP):
            nodes = self._sort_with_loops()
        self.members: dict[int, list[Any]] = defaultdict(list)
        self.row: dict[Node, int] = {}
        for node in nodes:
            members = self.members[self.of[node]]
            self.row[node] = len(members)
            members.append(node)
        self.looping = self._site_runs.keys()
        self.pools = {(slot.group, slot.run): pool for pool in pooled(self._slots(), self.loops) for slot in pool.slots}

    def whole(self, node: Node) -> Any:
        """The layer that a unit or a weight is part of. The root must stay a single number."""
        if type(node) is Element and (node is not self.survey.root or len(node._left[0]) == 1):
            return node._left[0]
        return node._weights if type(node) is Weight and node is not self.survey.root else node

    def group_of(self, operand: Any) -> int | None:
        """None for a constant."""
        return self.of[self.whole(operand)] if isinstance(operand, Node) else None

    def size(self, group: int) -> tuple[int, int]:
        """How many members a group has, and how many numbers each."""
        return len(self.members[group]), np.size(self.members[group][0]._data)

    def place(self, value: Value) -> int:
        """Where a value lies among the numbers of its group."""
        whole = self.whole(value)
        return self.row[whole] if whole is value else self.row[whole] * len(whole) + value._left[1]

    def operation(self, node: Any) -> Operation:
        """What a node did, taken together with the nodes inside it."""
        if (operation := self._operations.get(node)) is None:
            operation = self._operations[node] = self._operation(node)
        return operation

    def with_runs(self, members: list[Any]) -> tuple[list[Operation], list[Runs]]:
        """What each member of one group did. Their positions can differ only where order does not matter."""
        operations, group = list(map(self.operation, members)), self.of[members[0]]
        if runs := self._site_runs.get(group):
            return operations, [runs] * len(members)
        if not operations[0].is_unordered:
            return operations, [self._runs(operations[0])] * len(members)
        found = list(map(self._runs, operations))
        if all(each.keys() == found[0].keys() for each in found):
            return operations, found
        return operations, [{(0, _MIXED, 0): list(range(len(each.operands)))} for each in operations]

    def _steps(self) -> list[Node]:
        """The nodes that get a group."""
        nodes = [node for node in self.survey.shown if type(node) is Value or self._is_step(node)]
        return [*self.survey.layers, *(node for node in nodes if node not in self.inside)]

    def _is_step(self, node: Node) -> bool:
        return isinstance(node, (Value, Vector)) and node._operation is not STACK and self.whole(node) is node

    def _operation(self, node: Any) -> Operation:
        if type(node) is Element:
            return Operation(node, node._operation, node._left[:1], (node._data,))
        if type(node) is Vector:
            return self._layer_operation(node, by_unit=node in self._sites)
        if node._operation is not ADD or node._left not in self.inside:
            return self.survey.operation(node)
        pairs, partial = [(node._right, node._right_data)], node
        while partial._left in self.inside:
            partial = partial._left
            pairs.append((partial._right, partial._right_data))
        if isinstance(partial._left, Node) or partial._left:  # the built-in sum starts from 0
            pairs.append((partial._left, partial._left_data))
        return Operation(node, SUM, *zip(*reversed(pairs), strict=True))

    def _runs(self, operation: Operation, kinds: Sequence[Hashable] | None = None) -> Runs:
        """The positions of the operands, argument by argument."""
        kinds = kinds or list(map(self._kind, operation.operands))
        runs: Runs = {}
        for argument, positions in enumerate(operation.arguments()):
            if isinstance(positions, int):
                runs[argument, _or_mixed(kinds[positions]), 0] = [positions]
                continue
            found = [(kind, list(run)) for kind, run in groupby(positions, kinds.__getitem__)]
            if len(found) > MOST_RUNS and isinstance(operation.op, Box) and operation.op.is_whole:
                found = [(_MIXED, list(positions))]
            for serial, (kind, run) in enumerate(found):
                runs.setdefault((argument, _or_mixed(kind), 0 if operation.is_unordered else serial), []).extend(run)
        return runs

    def _layer_operation(self, vector: Vector, by_unit: bool) -> Operation:
        """In a loop it lists its inputs `by_unit`, since one round may take a whole layer and another loose numbers."""
        step = self.survey.weighted_sum(vector) or vector
        operands: list[Any] = []
        numbers: list[Any] = []
        lengths: list[int | None] = []
        shown = {DENSE: 2, ANY: 1}.get(step._operation)  # their last operand is a setting
        for operand, seen in zip(step._left[:shown], step._left_data[:shown], strict=True):
            is_stack = isinstance(operand, Vector) and operand._operation is STACK
            is_listed = is_stack or (by_unit and isinstance(operand, (Vector, np.ndarray)))
            operands += elements(operand) if is_listed else [operand]
            numbers += seen.tolist() if is_listed else [seen]
            lengths.append(len(operand) if is_listed else None)
        return Operation(vector, vector._operation, operands, numbers, lengths)

    def _find_inside(self) -> dict[Node, Node]:
        """Nodes that belong to their only user: a partial sum, and the W·x + b before an activation."""
        inside: dict[Node, Node] = {}
        for node in self.survey.shown:
            first = node._left
            if node._operation is ADD and type(first) is Value and first._operation is ADD:
                if node not in self.survey.calls and self.survey.uses[first] == 1 and not label_of(first):
                    inside[first] = node
            elif type(node) is Vector and (z := self.survey.weighted_sum(node)) and z is not node:
                inside[z] = node
        return inside

    def _kind(self, operand: Any) -> int:
        if type(operand) is Value:
            return self._kinds[operand]
        if type(operand) is Weight:
            return _WEIGHT
        return self._kinds[self.whole(operand)] if isinstance(operand, Node) else _CONSTANT

    def _sort(self, nodes: list[Node], deepest: float = math.inf) -> bool:
        """Fill `of`, unless some node lies more than `deepest` steps from the inputs."""
        kinds, site_kinds = (defaultdict[Hashable, int](self._new_kind) for _ in range(2))
        places: dict[Hashable, list[Node]] = defaultdict(list)  # the inputs that each run of each group reads
        likenesses: dict[Any, int] = {}  # the results of one call are sorted once
        depths: dict[Hashable, int] = defaultdict(int)
        known, crowd, sites, calls = self._kinds, self._crowded, self._sites, self.survey.calls
        for node in nodes:
            if node in sites:
                known[node] = site_kinds[sites[node]]
                continue
            stem = self._stems.get(label_of(node), "")
            if node._operation is None:
                known[node] = kinds[stem] if node in crowd else self._new_kind()
                continue
            if (likeness := likenesses.get(calls.get(node))) is None:
                operation = self.operation(node)
                read = tuple(map(self._kind, operation.operands))
                if len(read) <= 2 and type(node) is Value and not operation.is_unordered:  # the same, sooner
                    likeness = kinds[operation.op, read]
                    for at, operand in enumerate(operation.operands) if crowd else ():
                        if operand in crowd:
                            places[likeness, at].append(operand)
                else:
                    runs = self._runs(operation, read)
                    likeness = likenesses[operation.step] = kinds[_likeness(operation, runs, read)]
                    self._note_places(places, likeness, operation, runs)
                if likeness not in depths:
                    depths[likeness] = 1 + max(map(depths.__getitem__, read), default=0)
                    if depths[likeness] > deepest:
                        return False
            kind = known[node] = kinds[stem, node in self.survey.outputs, likeness]
            depths[kind] = depths[likeness]
        self._sort_operands_of_sites(places)
        self.of = known | used_alike(list(places.values()), self._new_kind)
        return True

    def _note_places(self, places: dict[Hashable, list[Node]], kind: int, operation: Operation, runs: Runs) -> None:
        for run, positions in runs.items() if self._crowded else ():
            for operand in map(operation.operands.__getitem__, positions):
                if isinstance(operand, Value) and operand in self._crowded:
                    places[kind, run, self._kinds[operand]].append(operand)

    def _sort_operands_of_sites(self, places: dict[Hashable, list[Node]]) -> None:
        by_kind = defaultdict(list)
        for node in self._sites:
            by_kind[self._kinds[node]].append(node)
        for kind, members in by_kind.items():
            operations, shared = list(map(self.operation, self._one_for_each_call(members))), None
            if not operations[0].is_unordered:
                columns = zip(*(operation.operands for operation in operations), strict=True)
                kinds = [frozenset(map(self._kind, column)) for column in columns]
                shared = self._runs(operations[0], [each if len(each) > 1 else min(each) for each in kinds])
            self._site_runs[kind] = shared
            for operation in operations if self._crowded else ():
                self._note_places(places, kind, operation, shared or self._runs(operation))

    def _one_for_each_call(self, members: list[Any]) -> list[Any]:
        calls = self.survey.calls
        return list({calls[x]: x for x in members}.values()) if members[0] in calls else members

    def _sort_with_loops(self) -> list[Node]:
        # A short sum may owe its length to chance, as where the last round leaves a variable unread.
        short_sums = self._open_short_sums()
        self._operations.clear()
        nodes = self._steps()
        traced = Traced(nodes, self.survey, self.whole, self.operation, self._input_form)
        rare = [leaf for leaf in self._inputs if self.survey.uses[leaf] < 2 * FEWEST_ROUNDS]
        sites = find_sites(traced.trace, map(traced.step.__getitem__, rare))
        self._sites = {node: sites[step] for node, step in traced.step.items() if step in sites}
        for parts in short_sums:
            if not any(node in self._sites for node in parts):
                self.inside |= dict(pairwise(parts))
                del self._operations[parts[-1]]
        for vector in self._sites.keys() & self.survey.vectors:
            del self._operations[vector]  # it is now to be listed by unit
        if self._sites:
            self._crowded |= data_of_rounds(self.survey, traced, [x for x in self._inputs if x not in self._crowded])
        self._sort(nodes := [node for node in nodes if node not in self.inside])
        if self._sites:
            self.step = traced.step
            self.loops = Loops(
                traced.trace.reads, [self.of[x] if x in self.of else self._new_kind() for x in traced.nodes]
            )
        return nodes

    def _open_short_sums(self) -> list[list[Node]]:
        """Take their partial sums out of `inside`, and list the additions of each."""
        sums = []
        for last in [last for last in self.inside.values() if last not in self.inside and type(last) is not Vector]:
            parts = [last]
            while len(parts) <= SHORT_SUM and parts[-1]._left in self.inside:
                parts.append(parts[-1]._left)
            if len(parts) <= SHORT_SUM:
                sums.append(parts[::-1])
        for parts in sums:
            for part in parts[:-1]:
                del self.inside[part]
        return sums

    def _input_form(self, leaf: Node) -> Hashable:
        """The inputs that a loop could take one after another have the same form."""
        return "data" if leaf in self._crowded or self.survey.uses[leaf] < FEWEST_ROUNDS else leaf

    def _slots(self) -> list[Slot]:
        slots = []
        for group, members in self.members.items() if self.looping or self.survey.boxes else ():
            if group not in self.looping and members[0] not in self.survey.calls:
                continue
            if (shared := self._site_runs.get(group)) and all(run[1] != _MIXED for run in shared):
                continue
            operations, runs = self.with_runs(self._one_for_each_call(members))
            for run in [run for run in runs[0] if run[1] == _MIXED]:
                slot = Slot(group, run, [(each, its[run]) for each, its in zip(operations, runs, strict=True)], set())
                slot.sources = {source for x, _, _ in slot.uses() if (source := self.group_of(x)) is not None}
                slots.append(slot)
        return slots


def _or_mixed(kind: Hashable) -> Hashable:
    return _MIXED if isinstance(kind, frozenset) else kind


def _likeness(operation: Operation, runs: Runs, kinds: Sequence[int]) -> Hashable:
    """What two nodes must have in common for one formula to describe both."""
    if operation.is_unordered:
        return operation.op.name, frozenset(runs)
    return operation.form(), frozenset(kinds), *((run, len(positions)) for run, positions in runs.items())
