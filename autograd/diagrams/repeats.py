"""Finding the stretches of a list of steps that say the same thing over and over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from autograd.diagrams.trace import CONSTANT, Trace

LONGEST_PERIOD = 400  # steps; a longer body would not fit a picture
FEWEST_LANES = 6  # of a stretch whose repeats do not read each other, as over the elements of an array
LONG_STRETCH = 24  # steps, from which fewer such repeats will do
_NOWHERE = -(2**40)


@dataclass
class Repeat:
    """`steps[k]` and `steps[k + period]` come from one place in the code.

    `entries` pairs each operand that the first rounds read from outside with a step that later takes its place.
    """

    steps: Sequence[int]
    period: int
    entries: list[tuple[int, int]]


class Search:
    """Each of the `steps` stands for all that have been merged with it: `site` gives that one for any step.

    Two operands agree if they are of one `variable`, or else lie a period apart themselves.
    """

    def __init__(self, trace: Trace, steps: list[int], site: Sequence[int], variable: Sequence[int]) -> None:
        self.trace, self.steps, self.variable = trace, steps, variable
        place = np.full(len(trace.forms) + 1, _NOWHERE)  # the last is for `CONSTANT`
        place[steps] = np.arange(len(steps))
        place = place[[*site, CONSTANT]]
        self.place: list[int] = place.tolist()
        forms = np.array([*trace.forms, CONSTANT])
        reads = [trace.reads[step] for step in steps]
        sample = np.array([[x[0] for x in reads], [x[len(x) > 1] for x in reads], [x[-1] for x in reads]])
        self._forms = forms[steps].astype(np.int32)
        self._operands = np.array(variable)[sample], place[sample], forms[sample]
        self._is_free = np.ones(len(steps), bool)

    def repeats(self, fewest: int) -> Iterator[Repeat]:
        """Those of at least `fewest` periods. They do not overlap, and a shorter period wins."""
        for period in range(1, LONGEST_PERIOD + 1):
            if fewest * period > np.count_nonzero(self._is_free):
                return
            for start, stop in self._stretches(period, fewest):
                if self._is_free[start:stop].all() and (found := self._whole(start, stop, period)):
                    yield found

    def _stretches(self, period: int, fewest: int) -> Iterator[tuple[int, int]]:
        agrees = (self._forms[period:] == self._forms[:-period]) & self._is_free[period:] & self._is_free[:-period]
        if b"\1" * ((fewest - 1) * period) not in agrees.tobytes():
            return
        (variable, later_variable), (place, later_place), (form, later_form) = (
            (each[:, :-period], each[:, period:]) for each in self._operands
        )
        agrees &= ((variable == later_variable) | ((place + period == later_place) & (form == later_form))).all(0)
        ends = np.flatnonzero(np.diff(agrees, prepend=False, append=False)).reshape(-1, 2)
        for start, stop in ends[ends[:, 1] - ends[:, 0] >= (fewest - 1) * period].tolist():
            yield start, stop + period

    def _whole(self, start: int, stop: int, period: int) -> Repeat | None:
        """The stretch with its first round, which reads starting values and so does not quite agree with the rest."""

        def model(at: int) -> int:
            """The same place in the last period."""
            return stop - 1 - (stop - 1 - at) % period

        live = self._live(start, stop, period)
        first = self._earliest(start, period, model)
        # The last op or two before a loop may look like the end of its body. Fewer values cross the true boundary.
        near = range(first, first + min(4, period))
        first = min(near, key=lambda at: (live[at % period] > 0, (stop - at) % period > 0, live[at % period]))
        entries = [
            (read, usual)
            for at in range(first, min(first + 4 * period, stop - period))
            for read, usual in self._pairs(at, model(at))
            if self.place[usual] >= start and self.place[usual] - (model(at) - at) < first
        ]
        shared = {
            x for at in range(stop - period, stop) for x in self.trace.probes(self.steps[at]) if self.place[x] < start
        }
        entries = [(CONSTANT if read in shared else read, usual) for read, usual in entries]  # it stays what it is
        if not entries and stop - first < min(FEWEST_LANES * period, LONG_STRETCH):
            return None
        self._is_free[first:stop] = False
        return Repeat(self.steps[first:stop], period, entries)

    def _pairs(self, at: int, other: int) -> Iterator[tuple[int, int]]:
        return zip(self.trace.probes(self.steps[at]), self.trace.probes(self.steps[other]), strict=True)

    def _live(self, start: int, stop: int, period: int) -> list[int]:
        """For each place in the period, how many values from before it are still to be read."""
        last_read: dict[int, int] = {}  # how far ahead
        for at in range(stop - period, stop):
            for read in self.trace.probes(self.steps[at]):
                if start <= (made := self.place[read]) < at:
                    last_read[made % period] = max(last_read.get(made % period, 0), at - made)
        live = [0] * period
        for made, ahead in last_read.items():
            for at in range(made + 1, made + min(ahead, 4 * period) + 1):
                live[at % period] += 1
        return live

    def _earliest(self, start: int, period: int, model: Callable[[int], int]) -> int:
        """How far back from `start` the steps follow the pattern, but for what they read from before that."""
        floor, at = max(0, start - 4 * period), start - 1
        while at >= floor and self._is_free[at] and self._forms[at] == self._forms[usual_at := model(at)]:
            if differ_in_a_constant(
                self.trace, *(self.steps[k] for k in (at, usual_at, usual_at - period, at + period))
            ):
                break
            for read, usual in self._pairs(at, usual_at):
                if self.place[usual] < start:  # the same in all rounds
                    if self.variable[read] != self.variable[usual]:
                        return at + 1
                elif self.place[read] != (expected := self.place[usual] - (usual_at - at)):
                    floor = max(floor, expected + 1, self.place[read] + 1)  # so it must be a starting value
            at -= 1
        return at + 1


def differ_in_a_constant(trace: Trace, step: int, *others: int) -> bool:
    """Whether `step` lacks a constant on which the `others` agree."""
    reads = trace.reads[others[0]]
    if CONSTANT not in reads or trace.is_list(step):
        return False
    own, *theirs = map(trace.numbers, (step, *others))
    return any(
        read == CONSTANT and len(usual := {numbers[k] for numbers in theirs}) == 1 and own[k] not in usual
        for k, read in enumerate(reads)
    )
