"""Which inputs of a graph may share a box, and with which others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from statistics import median_low

from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.diagrams.labels import FEW, label_of
from autograd.diagrams.laps import FEWEST_ROUNDS
from autograd.diagrams.survey import Survey
from autograd.diagrams.tracing import Traced


def crowd_of(survey: Survey, inputs: list[Value], stems: dict[str, str]) -> set[Node]:
    """The inputs that may share a box. The few that many rows share, as weights written by hand are, may not."""
    in_arrays = set[Node](x for _, array in survey.arrays for x in array if isinstance(x, Value)) & {*inputs}
    inputs = [leaf for leaf in inputs if leaf not in in_arrays]
    if len(inputs) <= FEW:
        return in_arrays
    uses, by_stem = survey.uses, defaultdict(list)
    for leaf in inputs:
        by_stem[stems[label_of(leaf)]].append(leaf)
    crowd: set[Node] = set(inputs)
    for leaves in by_stem.values():
        usual = median_low(uses[leaf] for leaf in leaves) if len(leaves) > FEW else 1
        shared = [leaf for leaf in leaves if uses[leaf] > usual]
        crowd.difference_update(shared if len(shared) <= FEW else ())
    return crowd | in_arrays


def data_of_rounds(survey: Survey, traced: Traced, inputs: list[Value]) -> set[Node]:
    """Inputs that are each read a few times and in the same way, however few they are."""
    few = {traced.step[x] for x in inputs if survey.uses[x] < FEWEST_ROUNDS}
    read_alike = defaultdict(set)
    for form, reads in zip(traced.trace.forms, traced.trace.reads, strict=True) if len(few) > FEWEST_ROUNDS else ():
        for at, read in enumerate(reads):
            if read in few:
                read_alike[form, at].add(traced.nodes[read])
    return {leaf for leaves in read_alike.values() if len(leaves) > FEWEST_ROUNDS for leaf in leaves}


def used_alike(places: list[list[Node]], new_group: Callable[[], int]) -> dict[Node, int]:
    """Groups of inputs, as small as they can be while each place in a formula reads from just one."""
    places_of = defaultdict(list)
    for place in places:
        for leaf in place:
            places_of[leaf].append(place)
    groups: dict[Node, int] = {}
    for place in places:
        group, reached = new_group(), [place]
        while reached:
            leaves = reached.pop()
            while leaves:  # emptying a place marks it as done
                leaf = leaves.pop()
                groups[leaf] = group
                reached += places_of.pop(leaf, ())
    return groups
