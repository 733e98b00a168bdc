"""Finding the loops that made a graph: which of its steps come from one site, one place in the code.

A graph keeps no record of the code, so this is a guess from how the steps repeat. A poor guess gives a clumsy picture
but never a false one, since the formulas and the counts are read from the graph afterwards.

First the stretches that repeat exactly are merged, from the inside out. That shows which sites write to one variable:
the value that enters a loop, and the one that takes its place. From there, any step that does the same thing to the
same variables joins the same site, which brings in the rounds that took another branch or lack a step.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import count

from autograd.diagrams.laps import FEWEST_ROUNDS, in_loops, without_short_cycles
from autograd.diagrams.repeats import LONGEST_PERIOD, Repeat, Search, differ_in_a_constant
from autograd.diagrams.trace import CONSTANT, Trace

MOST_SITES = 2000  # past which no picture could show them all
CROWDED = 60  # steps that are in no loop, past which shorter stretches are tried too
CANDIDATES = 8
PASSES = 12


def find_sites(trace: Trace, own_leaves: Iterable[int]) -> dict[int, int]:
    """The site of each step that is in a loop, or is often computed from one.

    Leaves of one form count as one variable, but each of `own_leaves` may turn out to start a variable of a loop.
    """
    sites = _Sites(trace, own_leaves)
    for fewest in (FEWEST_ROUNDS, 3, 2):
        for _ in range(PASSES):
            before = len(sites.all)
            if not sites.merge_repeats(fewest):
                sites.merge_backward()
                sites.merge_forward()
            if len(sites.all) > 0.98 * before - 1 + (before < 50):
                break
        if sites.loose() <= CROWDED or len(sites.all) > 10 * MOST_SITES:
            break
    if len(sites.all) > MOST_SITES:
        return {}
    found, left_over = in_loops(trace, sites.sites.flat())
    # A loop that was first met in mid-round leaves part of a round at each end. Together they may make a whole one.
    if left_over and sites.merge_heads(found):
        turned, still_left = in_loops(trace, sites.sites.flat())
        found = turned if still_left < left_over else found
    return without_short_cycles(trace, found)


class _Partition:
    """Sets of steps, each known by its earliest."""

    def __init__(self, size: int) -> None:
        self.parent = list(range(size))

    def find(self, step: int) -> int:
        parent = self.parent
        while parent[step] != step:
            parent[step] = step = parent[parent[step]]
        return step

    def join(self, one: int, other: int) -> tuple[int, int]:
        """The name that stays, and the one that goes."""
        kept, gone = sorted((self.find(one), self.find(other)))
        self.parent[gone] = kept
        return kept, gone

    def flat(self) -> list[int]:
        parent = self.parent
        for step, above in enumerate(parent):
            parent[step] = parent[above]
        return parent


class _Sites:
    def __init__(self, trace: Trace, own_leaves: Iterable[int]) -> None:
        self.trace, self.own_leaves = trace, set(own_leaves)
        self.sites, self.variables = _Partition(len(trace.forms)), _Partition(len(trace.forms))
        self.all = [step for step, reads in enumerate(trace.reads) if reads]
        self.latest: dict[int, int] = {}  # the last step of a site that has several
        self.repeats: dict[int, frozenset[int]] = {}  # the loops that a site was found in
        self.carried: set[int] = set()  # the variables that pass from round to round
        self.starts: dict[int, int] = {}  # for a leaf that starts a variable, a site of that variable
        self._serial = count().__next__

    def variable(self, step: int) -> int:
        if step == CONSTANT:
            return CONSTANT
        if self.trace.reads[step] or step in self.starts:
            return self.variables.find(self.starts.get(step, step))
        return CONSTANT - 1 - self.trace.forms[step]

    def loose(self) -> int:
        """How many sites have not been seen to repeat much."""
        sizes = Counter(self.sites.flat())
        return sum(sizes[site] < FEWEST_ROUNDS for site in self.all)

    def merge_repeats(self, fewest: int) -> bool:
        """Whether that made a real difference."""
        variables, before = [*self.variables.flat(), CONSTANT], len(self.all)
        for step, reads in enumerate(self.trace.reads):
            if not reads:
                variables[step] = CONSTANT - 1 - self.trace.forms[step]
        for repeat in list(Search(self.trace, self.all, self.sites.flat(), variables).repeats(fewest)):
            self._merge(repeat)
        self._tidy()
        return len(self.all) < 0.9 * before

    def merge_backward(self) -> None:
        """Merge whatever writes to a carried variable with a known round that computes it in the same way."""
        known: dict[int, list[int]] = defaultdict(list)
        for site in [site for site in self.all if site in self.latest and self.variable(site) in self.carried]:
            if not any(self._absorb(site, other) for other in known[self.trace.forms[site]][-CANDIDATES:]):
                known[self.trace.forms[site]].append(site)
        for site in reversed(self.all):
            if self.variable(site) in self.carried and site not in self.latest:
                alike = [
                    other
                    for other in known[self.trace.forms[site]][-CANDIDATES:]
                    if self.variable(other) == self.variable(site)
                ]
                any(self._absorb(site, other) for other in alike)
        self._tidy()

    def merge_forward(self) -> None:
        """Merge the sites that do the same thing to the same variables."""
        known: dict[Hashable, list[int]] = defaultdict(list)
        changing, before_loops = set(self.carried), self._before_loops()
        for site in self.all:
            variables = tuple(map(self.variable, self.trace.probes(self._last(site))))
            alike = known[self.trace.forms[site], variables]
            if len(known) > 2 * MOST_SITES:  # this graph does not repeat
                break
            if changing.isdisjoint(variables):  # computed from data alone, so there is nothing to tell two apart by
                if self.variable(site) not in self.carried:
                    alike[:] = alike or [site]
                    self._join_variables(site, alike[0])
                continue
            if site not in before_loops:
                if others := [other for other in alike[-CANDIDATES:] if self._may_repeat(site, other)]:
                    self._join(site, min(others, key=lambda other: self._distance(site, other)))
                else:
                    alike.append(site)
            changing.add(self.variable(site))
        self._tidy()

    def _before_loops(self) -> set[int]:
        """The sites that lead to a loop and follow from none. They may begin like its body, but are no part of it."""
        site, after, before = self.sites.flat(), set(self.repeats), set[int]()
        for each in self.all:
            if any(read != CONSTANT and site[read] in after for read in self.trace.reads[each]):
                after.add(each)
        for each in reversed(self.all):
            if each in before or each in self.repeats:
                before.update(site[read] for read in self.trace.reads[each] if read != CONSTANT)
        return before - after

    def merge_heads(self, found: dict[int, int]) -> bool:
        """Move the start of each loop back over steps like its own, while that takes no more starting values."""
        looping, before = set(found.values()), len(self.all)
        for site in reversed(self.all):
            if site in looping or self.variable(site) not in set(map(self.variable, looping)):
                continue
            for other in looping:
                if self.variable(other) != self.variable(site) or self.trace.forms[other] != self.trace.forms[site]:
                    continue
                pairs = set(zip(self.trace.probes(site), self.trace.probes(self._last(other)), strict=True))
                entries = {pair for pair in pairs if pair[1] in found}
                is_like = all(self.variable(read) == self.variable(usual) for read, usual in pairs - entries)
                if (
                    is_like
                    and len(entries) == 1
                    and not differ_in_a_constant(self.trace, site, other, self._last(other))
                ):
                    self._join(site, other)
                    self._enter(*entries.pop())
                    break
        self._tidy()
        return len(self.all) < before

    def _tidy(self) -> None:
        self.all = [site for site in self.all if self.sites.parent[site] == site]

    def _last(self, site: int) -> int:
        site = self.sites.find(site)
        return self.latest.get(site, site)

    def _merge(self, repeat: Repeat) -> None:
        mark = frozenset({self._serial()})
        for phase, site in enumerate(repeat.steps[: repeat.period]):
            later = repeat.steps[phase + repeat.period :: repeat.period]
            for other in later:
                if other in self.latest or self.variables.parent[other] != other or other in self.carried:
                    self._join(site, other)
                else:  # the same for a lone step, only quicker
                    self.sites.parent[other] = self.variables.parent[other] = site
            self.latest[site] = max(self._last(site), *later[-1:], site)
            if repeat.entries:
                self.repeats[site] = self.repeats.get(site, mark) | mark
        for entry, usual in dict(repeat.entries).items():
            self._enter(entry, usual)
        self.carried.update(self.variable(usual) for _, usual in repeat.entries)

    def _enter(self, entry: int, usual: int) -> None:
        if entry in self.own_leaves and self.trace.reads[usual]:
            self.starts[entry] = usual
        elif entry != CONSTANT and self.trace.reads[entry] and self.trace.reads[usual]:
            self._join_variables(entry, usual)

    def _join_variables(self, one: int, other: int) -> None:
        kept, gone = self.variables.join(one, other)
        if gone in self.carried:
            self.carried.add(kept)

    def _join(self, one: int, other: int) -> None:
        latest = max(self._last(one), self._last(other))
        kept, gone = self.sites.join(one, other)
        self.latest[kept] = latest
        if gone in self.repeats:
            self.repeats[kept] = self.repeats.get(kept, frozenset()) | self.repeats[gone]
        self._join_variables(kept, gone)

    def _are_two(self, one: int, other: int) -> bool:
        """Whether two sites are two places in the code, as they have only ever been found side by side."""
        one, other = self.sites.find(one), self.sites.find(other)
        return one in self.repeats and self.repeats[one] == self.repeats.get(other)

    def _may_repeat(self, site: int, other: int) -> bool:
        is_same_round = self.trace.reads[self._last(other)] in (
            self.trace.reads[site],
            self.trace.reads[self._last(site)],
        )
        return not is_same_round and not self._are_two(site, other)

    def _distance(self, site: int, other: int) -> tuple[bool, int]:
        """Of several sites that a step could join, it takes one with its constants, and then the longest unused."""
        return differ_in_a_constant(self.trace, site, self._last(other)), self._last(other)

    def _absorb(self, site: int, other: int) -> bool:
        """Merge two sites and all behind them, if they agree as far back as the carried variables."""
        pairs, entries, todo = dict[int, int](), [], [(site, other)]
        while todo:
            one, model = map(self.sites.find, todo.pop())
            if model in (one, pairs.get(one)):
                continue
            if one in pairs or len(pairs) > LONGEST_PERIOD or self.trace.forms[one] != self.trace.forms[model]:
                return False
            if self._are_two(one, model) or differ_in_a_constant(self.trace, one, model, self._last(model)):
                return False
            pairs[one] = model
            for read, usual in zip(*(self.trace.probes(self._last(each)) for each in (one, model)), strict=True):
                if self.variable(usual) in self.carried:
                    entries.append((read, usual))
                elif min(self.variable(read), self.variable(usual)) >= 0 and self.trace.reads[read]:
                    todo.append((read, usual))
                elif self.variable(read) != self.variable(usual):
                    return False
        for pair in pairs.items():
            self._join(*pair)
        for pair in entries:
            self._enter(*pair)
        return True
