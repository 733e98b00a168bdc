"""A graph as the numbered steps of the program that made it, which is the form in which loops are looked for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

CONSTANT = -1


@dataclass
class Trace:
    """Steps, in the order in which they ran. Two with the same `form` could share a formula, whatever they read.

    `reads` has the step behind each operand, or `CONSTANT`, and `numbers` what each held. A leaf reads nothing.
    """

    forms: list[int] = field(default_factory=list)
    reads: list[Sequence[int]] = field(default_factory=list)
    numbers: Callable[[int], Sequence[Any]] = lambda step: ()
    is_list: Callable[[int], bool] = lambda step: False  # whether it takes any number of operands, in any order

    def probes(self, step: int) -> Sequence[int]:
        """What a step reads, or for a list of any length a sample that has one length."""
        reads = self.reads[step]
        return (reads[0], reads[1], reads[-1]) if len(reads) > 3 and self.is_list(step) else reads


def cycles(edges: Collection[tuple[Hashable, Hashable]]) -> list[set[Any]]:
    """The largest sets of vertices that can each reach all the others and themselves."""
    if not edges:
        return []
    from scipy.sparse import coo_array, csgraph  # SciPy is slow to import

    vertices = list(dict.fromkeys(vertex for edge in edges for vertex in edge))
    number = {vertex: k for k, vertex in enumerate(vertices)}
    tails, heads = np.array([(number[tail], number[head]) for tail, head in edges], np.int32).T
    matrix = coo_array((np.ones(len(tails)), (tails, heads)), (len(vertices),) * 2)
    _, labels = csgraph.connected_components(matrix, connection="strong")
    found: dict[int, set[Any]] = {label: set() for label in labels[tails][labels[tails] == labels[heads]].tolist()}
    for vertex, label in zip(vertices, labels.tolist(), strict=True):
        if label in found:
            found[label].add(vertex)
    return list(found.values())


def reached(starts: Iterable[Any], onward: Callable[[Any], Iterable[Any]]) -> set[Any]:
    """All that lies one or more moves from the `starts`."""
    found: set[Any] = set()
    todo = list(starts)
    while todo:
        fresh = set(onward(todo.pop())) - found
        found |= fresh
        todo += fresh
    return found
