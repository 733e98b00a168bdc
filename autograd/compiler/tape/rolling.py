"""Rolling scalar code back into loops.

Recording unrolls `[f(x) for x in xs]`, NumPy code on object arrays, and a user's own activation. What is left is many
scalar instructions of one form, which meet again in a stack or in a long sum. Such a *column* of scalars becomes one
vector instruction, and so do the columns of their operands in turn. No result changes by a bit, but the code is far
shorter, and a single row can fill the vector lanes.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from autograd.compiler.tape.instructions import Instruction, Tape, pruned
from autograd.compiler.tape.writer import Writer

_SHORTEST = 16
_LEAVES = frozenset({"input", "constant", "captured", "element"})

Column = tuple[int, ...]


@dataclass
class _Plan:
    """New instructions, numbered on from those that exist, and the scalars that become their elements."""

    added: list[Instruction] = field(default_factory=list)
    replaced: dict[int, Instruction] = field(default_factory=dict)
    computed: int = 0  # units; more than those replaced if columns overlap
    gathered: int = 0  # units that must be copied together first

    def cost(self) -> int:
        return self.computed + 3 * self.gathered


def rolled(tape: Tape) -> Tape:
    instructions = list(tape.instructions)
    budget = 8 * len(instructions)  # keeps the search linear
    for found in _columns(tape):
        column = tuple(position for position in found if instructions[position][0] != "element")
        if len(column) < _SHORTEST or budget < 0:
            continue
        plans = [_plan(instructions, order, budget) for order in (column, column[::-1])]  # gradients come in reverse
        budget -= sum(plan.computed for plan in plans)
        best = min(plans, key=_Plan.cost)
        if budget >= 0 and best.cost() <= 1.6 * len(best.replaced):
            instructions += best.added
            for position, element in best.replaced.items():
                instructions[position] = element
    return tape if len(instructions) == len(tape.instructions) else _in_order(instructions, tape)


def _columns(tape: Tape) -> list[Column]:
    """Scalars of one form that go into one stack or one sum, the longest columns first."""
    meetings: list[Column | list[int]] = []
    sums: dict[int, list[int]] = {}  # the terms so far, by the position of the running total
    for position, (name, size, operands, _) in enumerate(tape.instructions):
        if name == "stack":
            meetings.append(operands)
        elif name in ("+", "-") and not size:
            total, term = operands if operands[0] in sums or operands[1] not in sums else operands[::-1]
            terms = sums[position] = sums.pop(total, [total])
            terms.append(term)
    meetings = [members for members in (*meetings, *sums.values()) if len(members) >= _SHORTEST]
    if not meetings:
        return []

    # Instructions of one form are equally deep in the graph, so none of them depends on another.
    numbering: dict[object, int] = {}
    forms: list[int] = []
    for position, (name, size, operands, _) in enumerate(tape.instructions):
        form = position if size else (name, *map(forms.__getitem__, operands))
        forms.append(numbering.setdefault(form, len(numbering)))
    columns = []
    for members in meetings:
        by_form: dict[int, list[int]] = {}
        for position in dict.fromkeys(members):
            if tape.instructions[position][0] not in _LEAVES:
                by_form.setdefault(forms[position], []).append(position)
        columns += [tuple(column) for column in by_form.values() if len(column) >= _SHORTEST]
    return sorted(columns, key=len, reverse=True)


def _plan(instructions: list[Instruction], top: Column, budget: int) -> _Plan:
    plan, size = _Plan(), len(top)
    positions: dict[Column, int] = {}
    waiting: list[Column] = []

    def position_of(column: Column) -> int:
        if column.count(column[0]) == size:
            return column[0]  # a scalar operand stands for every unit
        if column not in positions:
            positions[column] = len(instructions) + len(plan.added)
            plan.added.append(("stack", size, column, None))
            waiting.append(column)
        return positions[column]

    position_of(top)
    while waiting and plan.computed <= budget:
        column = waiting.pop()
        members, position = [instructions[x] for x in column], positions[column]
        names = {member[0] for member in members}
        if names & _LEAVES:  # it stays a stack, which is free if it is constant or a slice of a vector
            plan.gathered += 0 if names == {"constant"} or Writer.is_slice(members) else size
            continue
        operands = tuple(map(position_of, zip(*(member[2] for member in members), strict=True)))
        plan.added[position - len(instructions)] = (names.pop(), size, operands, None)
        plan.computed += size
        for index, scalar in enumerate(column):
            plan.replaced.setdefault(scalar, ("element", 0, (position,), index))
    return plan


def _in_order(instructions: list[Instruction], tape: Tape) -> Tape:
    """Write the tape again, with each new instruction just before its first use."""
    writer = Writer()
    moved: dict[int, int] = {}
    waiting = list(reversed(range(len(tape.instructions))))
    while waiting:
        position = waiting.pop()
        if position in moved:
            continue
        name, size, operands, detail = instructions[position]
        missing = [operand for operand in operands if operand not in moved]
        if missing:
            waiting += [position, *reversed(missing)]
            continue
        operands = tuple(map(moved.__getitem__, operands))
        moved[position] = writer.stack(operands) if name == "stack" else writer.emit(name, size, operands, detail)
    return pruned(writer.instructions, [moved[output] for output in tape.outputs], tape.sources)
