"""The slope of a function on one side of a point, from its values alone.

No one step suits every function: log at 1e-200 needs a tiny one, and exp at the same point a wide one. So the steps
form a ladder, from wide to narrow. Each four rungs give a slope, extrapolated to a step of 0, and its error.

`scipy.differentiate` cannot do this: it gives up at the first step that leaves the function's domain, and it knows
nothing of the rounding inside the function, so it would call right gradients wrong.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

TOLERANCE = 1e-6  # the relative difference at which two slopes disagree
_RUNGS = 4


class Slope(NamedTuple):
    value: float
    error: float

    def allows(self, other: float) -> bool:
        return abs(self.value - other) <= self.error + TOLERANCE * abs(self.value)

    @property
    def clear(self) -> bool:
        """Whether it is plainly not 0."""
        return abs(self.value) > 100.0 * self.error


class Sample(NamedTuple):
    """The function at `step` from the point. Its rounding error is costly to find, so that is put off."""

    step: float
    value: float
    rounding: Callable[[], float]


UNDEFINED = Slope(math.nan, math.nan)  # the function has no finite values on that side
ROUGH = Slope(math.nan, math.inf)  # it has, but their slope never settles, as at a jump


def ladders(x: float) -> Iterator[list[float]]:
    """Runs of steps, each step a quarter of the one before. Far down, where little happens, the runs have gaps."""
    widest = 0.1137 * max(abs(x), 1.0)  # not a round number, which could be a multiple of a period
    rung = 0
    while math.ldexp(widest, -2 * (rung + _RUNGS)) > max(math.ulp(x) / 8.0, 1e-305):
        steps = [math.ldexp(widest, -2 * (rung + i)) for i in range(_RUNGS)]
        yield steps
        rung += 1 if rung < 32 or steps[-1] < 1e6 * abs(x) else 8


def _extrapolate(centre: float, samples: Sequence[Sample]) -> float:
    """The difference quotient at a step of 0, by Neville's scheme. SciPy's interpolators double the time of a check."""
    quotients = [(sample.value - centre) / sample.step for sample in samples]
    for level in range(1, len(samples)):
        quotients = [
            narrow + (narrow - wide) / (samples[i].step / samples[i + level].step - 1.0)
            for i, (wide, narrow) in enumerate(pairwise(quotients))
        ]
    return quotients[0]


def one_sided(x: float, centre: Sample, sample: Callable[[float], Sample], claim: float) -> Slope:
    """The slope beside `x`, where `sample(h)` evaluates the function at a distance h on that side.

    The search ends at the widest steps that settle on the slope `claim`. Any other slope has to survive all the
    narrower steps, because wide ones can stride over the detail that `claim` reflects.
    """
    found, rough_match = UNDEFINED, None
    for steps in ladders(x):
        samples = [sample(step) for step in steps]
        if len({0.0, *(each.step for each in samples)}) <= _RUNGS:  # the input has no finer steps
            break
        value = _extrapolate(centre.value, samples)
        truncation = 2.0 * abs(value - _extrapolate(centre.value, samples[:-1]))
        if not math.isfinite(truncation):
            if math.isinf(claim) and all(math.isfinite(each.value) for each in samples):  # the slope overflows
                return UNDEFINED
            continue
        if max(truncation, abs(value - claim)) <= TOLERANCE * abs(value) and (value or math.isnan(found.value)):
            return Slope(value, truncation)
        rounding = 8.0 * max(centre.rounding(), samples[-1].rounding()) / abs(samples[-1].step) + 1e-320
        rounding += 8.0 * samples[0].rounding() / abs(samples[0].step)
        slope = Slope(value, truncation + rounding)
        size = max(abs(each.value) for each in (centre, *samples))
        if 0.0 < size < 100.0 * centre.rounding() and not slope.allows(claim):
            return ROUGH  # its values are all rounding error, as those of sin(3 * x) are at 1e17
        if truncation > rounding + TOLERANCE * abs(value):
            if slope.allows(claim) and slope.error < (rough_match.error if rough_match else 0.25 * abs(claim)):
                rough_match = slope
            found = found if found.clear else ROUGH
        elif slope.error < found.error or not slope.allows(found.value):
            if slope.allows(claim) and not (claim and samples[0].rounding() > 4.0 * centre.rounding()):
                return slope  # narrower steps would only add to the rounding
            found = slope if slope.clear or slope.allows(claim) or not found.clear else found
        elif found.allows(claim) or rounding > 1e3 * max(abs(claim), abs(found.value)):
            break
    # A primitive may round more coarsely inside than its result shows. Narrow steps then see a staircase.
    return rough_match if rough_match and not rough_match.allows(found.value) else found
