"""Values from several groups that one place in a formula reads, such as a loop's start and then its own results."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from autograd.core.value import Value
from autograd.diagrams.operations import Operation, time_of
from autograd.diagrams.rounds import Loops

Reading = tuple[Operation, Sequence[int]]  # one copy of a formula, and the positions of the operands that it reads


@dataclass(eq=False)
class Slot:
    """One place in the formula of a `group`, which reads from the groups `sources`."""

    group: int
    run: Hashable
    readings: list[Reading]
    sources: set[int]

    def uses(self) -> Iterator[tuple[Any, float, Operation]]:
        """Each operand in turn, with the number that it held and its user."""
        for operation, positions in self.readings:
            for at in positions:
                yield operation.operands[at], operation.numbers[at], operation


@dataclass(eq=False)
class Pool:
    """The `items` are Values and floats. `picks` says which of them a step reads in one run of its operands."""

    slots: list[Slot]
    items: list[Any] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    picks: dict[tuple[Hashable, Any], list[int]] = field(default_factory=dict)


def pooled(slots: list[Slot], loops: Loops) -> list[Pool]:
    """The slots that read one variable of the loop that they are in share a pool."""
    sharing: list[tuple[set[int], list[Slot]]] = []
    for slot in slots:
        around = loops.around(slot.group)
        sources, joined = (slot.sources & around[-1].groups if around else set()), [slot]
        for other in [other for other in sharing if other[0] & sources]:
            sharing.remove(other)
            sources, joined = sources | other[0], other[1] + joined
        sharing.append((sources, joined))
    return [_fill(Pool(slots)) for _, slots in sharing]


def _key(operand: Any, number: float) -> Hashable:
    """Never the Value itself, whose `==` compares numbers. A leaf counts twice if it was changed between two uses."""
    if not isinstance(operand, Value):
        return repr(number)
    return id(operand) if operand._operation else (id(operand), repr(number))


def _fill(pool: Pool) -> Pool:
    """The items are what the slot with the most uses reads, if that will do for all, or else each value once."""
    uses = [list(slot.uses()) for slot in pool.slots]
    keys = [[_key(operand, number) for operand, number, _ in each] for each in uses]
    longest = max(range(len(uses)), key=lambda k: len(uses[k]))
    chosen, order = uses[longest], keys[longest]
    computed = [key for key in order if type(key) is int]
    if len(set(computed)) < len(computed) or not all(map(set(order).issuperset, keys)):
        distinct: dict[Hashable, tuple[Any, float, Operation]] = {}
        for its_keys, its_uses in zip(keys, uses, strict=True):
            for key, use in zip(its_keys, its_uses, strict=True):
                distinct.setdefault(key, use)
        order = sorted(distinct, key=lambda key: _when(*distinct[key]))
        chosen = [distinct[key] for key in order]
    pool.items, pool.numbers = [use[0] for use in chosen], [use[1] for use in chosen]
    place = {key: at for at, key in enumerate(order)}
    for slot, its_keys in zip(pool.slots, keys, strict=True):
        places = iter(range(len(order)) if its_keys == order else map(place.__getitem__, its_keys))
        for operation, positions in slot.readings:
            pool.picks[slot.run, operation.step] = [next(places) for _ in positions]
    return pool


def _when(operand: Any, number: float, user: Operation) -> tuple[float, ...]:
    return time_of(operand) if isinstance(operand, Value) else (user.node._order - 0.5,)
