"""Which cycles among the sites of a graph are gone round often enough to be called loops.

A site is known by its first step, so an edge to a site with a number that is no higher begins a new lap.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from autograd.diagrams.trace import CONSTANT, Trace, cycles, reached

FEWEST_ROUNDS = 4


def in_loops(trace: Trace, site: Sequence[int]) -> tuple[dict[int, int], int]:
    """The `site` of each step that is in a loop or is often computed from one, and how many steps are left over.

    Those are the steps of an unfinished last round, which more likely came after the loop.
    """
    reads, sizes, users = trace.reads, Counter(site), defaultdict(list)
    edges = {(site[read], site[step]) for step, each in enumerate(reads) for read in each if read != CONSTANT}
    for source, user in edges:
        users[source].append(user)
    found = cycles(edges)
    cycle_of = {each: k for k, cycle in enumerate(found) for each in cycle}
    steps: list[dict[int, int]] = [{} for _ in found]
    for step, each in enumerate(site):
        if each in cycle_of:
            steps[cycle_of[each]][step] = each
    looping = {each for cycle, its in zip(found, steps, strict=True) if not _few_laps(trace, its) for each in cycle}
    ends = {source for source, user in edges if source >= user and source in looping}
    ends |= {each for each in reached(looping, users.__getitem__) - looping if sizes[each] >= FEWEST_ROUNDS}
    kept, needed = [], set[int]()
    for step in reversed(range(len(site))):
        if site[step] in ends or (site[step] in looping and step in needed):
            kept.append(step)
            needed.update(reads[step])
    return {step: site[step] for step in reversed(kept)}, sum(sizes[each] for each in looping | ends) - len(kept)


def without_short_cycles(trace: Trace, site: dict[int, int]) -> dict[int, int]:
    """Two places in a body that end alike may have been taken for one, which makes a cycle. Each lap is a site."""
    if len(set(Counter(site.values()).values())) <= 1:
        return site
    edges = {(site[read], each) for step, each in site.items() for read in trace.reads[step] if read in site}
    heads = set(map(min, cycles(edges)))
    for cycle in cycles([edge for edge in edges if heads.isdisjoint(edge)]):
        laps = _few_laps(trace, {step: each for step, each in site.items() if each in cycle}) or {}
        first: dict[tuple[int, int], int] = {}
        split = {step: first.setdefault((site[step], lap), step) for step, lap in laps.items()}
        if 1 in Counter(each for each, _ in first).values():  # or else all of it does run twice at times, as an arm may
            site = site | split
    return site


def _few_laps(trace: Trace, site: Mapping[int, int]) -> dict[int, int] | None:
    """The lap of each step of a cycle, unless some path goes round it as often as a loop would."""
    laps: dict[int, int] = {}
    for step, each in site.items():
        laps[step] = max((laps[read] + (site[read] >= each) for read in trace.reads[step] if read in site), default=1)
        if laps[step] >= FEWEST_ROUNDS:
            return None
    return laps
