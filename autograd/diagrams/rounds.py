"""Which groups of a folded picture form a loop, how the loops nest, and how many rounds each ran."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from autograd.diagrams.notation import counted
from autograd.diagrams.trace import CONSTANT, cycles, reached
from autograd.weights import Array

HEADS = 8  # groups that are tried as the start of a round

Edge = tuple[int, int]  # a group, and one that reads it


@dataclass(eq=False)
class Loop:
    """`runs` has a list for each time that the loop was entered, with the first step of each round."""

    groups: set[int]  # those of inner loops too
    runs: list[list[int]]
    inner: list[Loop] = field(default_factory=list)

    @property
    def rounds(self) -> int:
        return sum(map(len, self.runs))

    def title(self) -> str:
        fewest, most = min(map(len, self.runs)), max(map(len, self.runs))
        rounds = f"{fewest:,} to " * (fewest < most) + counted(most, "round")
        return rounds + f", {len(self.runs):,} times" * (len(self.runs) > 1)

    def round_of(self, steps: ArrayLike) -> Array:
        """The round in which each step ran, counted from 1 through all the runs."""
        return np.asarray(np.searchsorted(np.concatenate(self.runs), steps, "right"))

    def rounds_of(self, steps: Sequence[int]) -> list[int]:
        """Those in which any of the steps ran."""
        return np.unique(self.round_of(steps)).tolist()  # type: ignore[no-any-return]


class Loops:
    """`outermost` holds the loops. `carried` holds the edges along which a value passes to a later round."""

    def __init__(self, reads: Sequence[Sequence[int]], groups: Sequence[int]) -> None:
        self._reads, self._group = reads, [*groups, CONSTANT]
        self._steps: dict[int, list[int]] = defaultdict(list)
        read_together: set[tuple[int, ...]] = set()  # a group, and then those of its operands
        for step, each in enumerate(reads):
            if each:
                self._steps[groups[step]].append(step)
                read_together.add((groups[step], *map(self._group.__getitem__, each)))
        self._slots: dict[tuple[int, int], set[int]] = defaultdict(set)  # what a group reads at each position
        for user, *sources in read_together:
            for position, source in enumerate(sources):
                self._slots[user, position].add(source)
        self._edges = {(source, user) for (user, _), sources in self._slots.items() for source in sources}
        self.carried: set[Edge] = set()
        self.outermost = self._find(set(self._steps), [])
        self._cyclic = {group for loop in self.outermost for group in loop.groups}
        for group in self._steps.keys() - self._cyclic:
            for loop in self._around(self.outermost, self._steps[group]):
                loop.groups.add(group)
        for loop in self.outermost:
            self._count_again(loop)

    def around(self, group: int) -> tuple[Loop, ...]:
        """The loops that a group is in, from the outermost."""
        found, loops = [], self.outermost
        while loop := next((loop for loop in loops if group in loop.groups), None):
            found.append(loop)
            loops = loop.inner
        return tuple(found)

    def _count_again(self, loop: Loop) -> None:
        """With all its variables at once, and with a last round of which the root needs nothing that it carries."""
        cyclic, carried = loop.groups & self._cyclic, {edge for edge in self.carried if loop.groups.issuperset(edge)}
        sources = {source for source, _ in carried}
        for (user, _), read in self._slots.items():
            if user in loop.groups and read - loop.groups:  # it began by reading a starting value
                carried |= {(source, user) for source in read & sources}
        if not loop.inner and (carried - self.carried or len(self._cycles(cyclic)) > 1):
            runs = self._count(cyclic | {user for _, user in carried}, carried, [])
            if len(runs) == len(loop.runs) and 0 <= sum(map(len, runs)) - loop.rounds <= len(runs):
                loop.runs = runs
                self.carried |= carried

    def _cycles(self, groups: set[int]) -> list[set[int]]:
        found = cycles([edge for edge in self._edges if groups.issuperset(edge)])
        return sorted(found, key=lambda cycle: min(self._steps[group][0] for group in cycle))

    def _steps_of(self, groups: set[int]) -> list[int]:
        return sorted(step for group in groups for step in self._steps[group])

    def _find(self, groups: set[int], breaks: list[int]) -> list[Loop]:
        """The loops among `groups`. Variables that do not read each other but take turns are of one loop."""
        loops: list[Loop] = []
        for loop in sorted((self._loop(cycle, breaks) for cycle in self._cycles(groups)), key=lambda loop: loop.rounds):
            around = list(self._around(loops, self._steps_of(loop.groups)))
            for outer in around:
                outer.groups |= loop.groups
            if around and loop.rounds < 2 * around[-1].rounds and len(loop.runs) <= len(around[-1].runs):
                around[-1].runs = loop.runs  # it has as many rounds or more
                around[-1].inner += loop.inner
            else:
                (around[-1].inner if around else loops).append(loop)
        return loops

    def _around(self, loops: list[Loop], steps: Sequence[int]) -> Iterator[Loop]:
        """The loops in most of whose rounds some of those steps ran, from the outermost."""
        for loop in loops:
            if 2 * len(steps) > loop.rounds and 2 * len(loop.rounds_of(steps)) > max(loop.rounds, 2):
                yield loop
                yield from self._around(loop.inner, steps)
                return

    def _loop(self, cycle: set[int], breaks: list[int]) -> Loop:
        """Groups that run more rarely than the rest of their cycle, and seldom twice running, are an outer loop."""
        counts = [(self._count(cycle, carried, breaks), carried) for carried in self._ways_round(cycle)]
        runs, carried = min(counts, key=lambda count: sum(map(len, count[0])))
        self.carried |= carried
        loop = Loop(set(cycle), runs)
        visits = {group: len(loop.rounds_of(self._steps[group])) for group in sorted(cycle)}
        for most, next_most in pairwise(sorted(set(visits.values()))):
            if most > 1 and next_most >= 2 * most:
                known = set(self.carried)
                marker = next(group for group in visits if visits[group] == most)
                common = {group for group in cycle if visits[group] > most}
                inner = self._find(common, sorted([*breaks, *self._steps[marker]]))
                if inner and all(map(self._stands_alone, inner)):
                    loop.inner = inner
                    loop.runs = list(self._outer_runs(loop, marker))
                    break
                self.carried = known
        return loop

    def _stands_alone(self, inner: Loop) -> bool:
        """Whether it runs whole rounds, and several at a time. If not, what lies between its runs is a branch."""
        heads = {user for source, user in self.carried if source in inner.groups}
        lone = sum(len(run) < 2 for run in inner.runs[1:-1])  # the first and the last may be cut short
        is_whole = all(self._group[run[0]] in heads for run in inner.runs[1:])
        return is_whole and 20 * lone <= len(inner.runs) and 2 * inner.rounds >= 5 * len(inner.runs)

    def _outer_runs(self, loop: Loop, marker: int) -> Iterator[list[int]]:
        inner = [start for run in loop.inner[0].runs for start in run[:1]]
        rounds = [start for run in loop.runs for start in run]
        marks = [rounds[serial - 1] for serial in loop.rounds_of(self._steps[marker])]
        for start, stop in pairwise([*(run[0] for run in loop.runs), len(self._reads)]):
            # The first or the last round may lack either part.
            parts = [each[bisect_right(each, start - 1) : bisect_right(each, stop - 1)] for each in (inner, marks)]
            yield [start, *max(parts, key=len)[1:]]

    def _count(self, cycle: set[int], carried: set[Edge], breaks: list[int]) -> list[list[int]]:
        """A round begins with a step that reads a value carried from the current one.

        A run begins after one of the `breaks`, or where nothing from before is read again.
        """
        group, carried_into = self._group, defaultdict(set)
        for source, user in carried:
            carried_into[user].add(source)
        runs: list[list[int]] = []
        start = next_break = -1
        steps, afresh, oldest = self._steps_of(cycle), set(), len(group)
        for step in reversed(steps):
            for read in self._reads[step]:
                if read < oldest and group[read] in cycle:
                    oldest = read
            if oldest >= step:
                afresh.add(step)
        for step in steps:
            reads = self._reads[step]
            if step > next_break or (step in afresh and len(runs[-1]) > 1):
                runs.append([start := step])
                at = bisect_right(breaks, step)
                next_break = breaks[at] if at < len(breaks) else len(group)
            elif sources := carried_into.get(group[step]):
                for read in reads:
                    if read >= start and group[read] in sources:
                        runs[-1].append(start := step)
                        break
        return runs

    def _as_written(self, cycle: set[int]) -> list[int]:
        """The groups in the order of the code: each follows the one that had just run when it first did."""
        steps, order = self._steps_of(cycle), list[int]()
        for first in sorted(self._steps[group][0] for group in cycle):
            before = self._group[steps[bisect_right(steps, first) - 2]]
            order.insert(order.index(before) + 1 if order else 0, self._group[first])
        return order

    def _ways_round(self, cycle: set[int]) -> list[set[Edge]]:
        """Sets of edges that might be the carried ones.

        Those into a group that every round passes will do. If there is none, it takes the edges that lead back to an
        earlier group, and those from one arm of a branch to the start of another.
        """
        edges = {edge for edge in self._edges if cycle.issuperset(edge)}
        users = defaultdict(list)
        for source, user in edges:
            users[source].append(user)

        def loops_without(start: int, avoided: int) -> bool:
            return start in reached([start], lambda at: [x for x in users[at] if x != avoided])

        order = self._as_written(cycle)

        def is_always_passed(group: int) -> bool:
            return not cycles([edge for edge in edges if group not in edge])

        if is_always_passed(order[0]):
            # Where the body works on one element after another, only some places in it divide the rounds cleanly.
            sizes = {len(self._steps[group]) for group in cycle}
            heads = filter(is_always_passed, order[: HEADS if max(sizes) >= 2 * min(sizes) else 1])
            return [{edge for edge in edges if edge[1] == head} for head in heads]
        rank = {group: k for k, group in enumerate(order)}
        back = {(source, user) for source, user in edges if rank[source] >= rank[user]}
        slots = [
            {(source, user) for source in read} & edges for (user, _), read in self._slots.items() if user in cycle
        ]
        return [back | {edge for slot in slots if slot & back for edge in slot - back if loops_without(*edge)}]
