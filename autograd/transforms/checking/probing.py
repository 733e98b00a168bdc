"""Running a function at shifted inputs, and comparing what it does with what the engine says."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from autograd.arrays.vectors import DENSE, TRANSPOSED, Vector, gradient_of
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.functions.reductions import DOT, LOGSUMEXP, MEAN, SUM
from autograd.support.selected import settle
from autograd.transforms.checking.differences import ROUGH, UNDEFINED, Sample, Slope, one_sided
from autograd.transforms.sweeps import dependents, numeric_sweep, symbolic_sweep
from autograd.weights import Weight

Outputs = Callable[[], list[Value]]  # runs the function on the numbers that the leaves hold now
Path = tuple[int, ...]  # an output, then each leaf by which it is differentiated
_ADDING = (SUM, MEAN, DOT, LOGSUMEXP)
_EPSILON = math.ulp(1.0)


@dataclass(frozen=True, slots=True)
class Comparison:
    """One derivative, by the engine and from each side."""

    path: Path
    gradient: float
    left: Slope
    right: Slope

    @property
    def slopes(self) -> list[Slope]:
        """The sides that have a slope, the more exact one first."""
        return sorted((side for side in (self.left, self.right) if not math.isnan(side.value)), key=lambda s: s.error)

    @property
    def status(self) -> str:
        slopes = self.slopes
        if slopes and math.isnan(self.gradient):
            return "mismatch"
        if self.left is ROUGH or self.right is ROUGH:
            return "kink"
        if not slopes:
            return "unchecked"
        # The side that needed the narrower steps has seen detail that the other may have missed.
        sides = [Slope(side.value, slopes[-1].error) for side in slopes]
        if all(side.allows(self.gradient) for side in sides):
            return "ok"
        return "mismatch" if Slope(sides[0].value, 2.0 * sides[0].error).allows(sides[-1].value) else "kink"


def as_node(x: Any) -> Value:
    return x if isinstance(x, Value) else Value(x)


def depending_on(nodes: list[Node], leaves: Sequence[Value]) -> set[Node]:
    """The leaves, and those of `nodes` that are computed from them, directly or through a layer."""
    return dependents(nodes, [*leaves, *(leaf._weights for leaf in leaves if isinstance(leaf, Weight))])


def _derivatives(outputs: Outputs, leaves: Sequence[Value], order: int) -> dict[Path, Value]:
    """The derivatives of one order as graphs, each mixed partial once."""
    level: dict[Path, Value] = {(i,): output for i, output in enumerate(outputs())}
    for _ in range(order):
        lower, level = level, {}
        for path, node in lower.items():
            nodes = topological_order((node,))
            gradients = symbolic_sweep(nodes, {node: 1.0}, depending_on(nodes, leaves))
            for i in range(path[-1] if len(path) > 1 else 0, len(leaves)):
                gradient = settle(gradient_of(leaves[i], gradients))
                level[(*path, i)] = as_node(0.0 if gradient is None else gradient)
    return level


@np.errstate(all="ignore")
def _rounding(root: Value) -> float:
    """How far rounding may have moved `root`: the last digit of each node, times the gradient that reaches it."""
    total = math.ulp(root._data if root._operation is None else 0.0)  # a result that is cut off was rounded too
    for node, gradient in numeric_sweep(topological_order((root,))).items():
        if node._operation is None:
            continue
        size = abs(node._data)  # where terms may have cancelled, theirs counts too
        if type(node) is Vector:
            if node._operation in (DENSE, TRANSPOSED):
                matrix = abs(node._left_data[0].matrix)
                size = size + (matrix if node._operation is DENSE else matrix.T) @ abs(node._left_data[1])
            share = float(abs(gradient.total()) @ np.spacing(size))
        else:
            if node._operation in _ADDING:
                numbers = node._numbers()
                slopes = node._operation.rule(node._data, *numbers)
                size += sum(abs(x * slope) for x, slope in zip(numbers, slopes, strict=True) if slope)
            share = abs(gradient) * max(_EPSILON * size, math.ulp(0.0))
        total += share if math.isfinite(share) else 0.0
    return total


def _samples(step: float, level: dict[Path, Value]) -> dict[Path, Sample]:
    return {path: Sample(step, node._data, cache(partial(_rounding, node))) for path, node in level.items()}


def _shifted(leaf: Value, evaluate: Callable[[], dict[Path, Value]], step: float) -> tuple[float, dict[Path, Sample]]:
    """The step that the leaf could take, which in float32 is coarse, and what the function gave there."""
    x = leaf._data
    version = leaf._weights.version() if isinstance(leaf, Weight) else None
    try:
        with np.errstate(all="ignore"):
            leaf._data = x + step
            step = leaf._data - x
            return step, _samples(step, evaluate())
    except (ArithmeticError, ValueError):  # outside the domain of a primitive, or a `require` failed
        return step, {}
    finally:
        leaf._data = x
        if isinstance(leaf, Weight):  # graphs made before the check stay current
            leaf._weights._version = version


def compare(outputs: Outputs, leaves: Sequence[Value], order: int) -> Iterator[Comparison]:
    """Each derivative of this order beside the finite differences of the order below."""
    evaluate = partial(_derivatives, outputs, leaves, order - 1)
    level = evaluate()
    centres = _samples(0.0, level)
    sweeps = {path: numeric_sweep(topological_order((node,))) for path, node in level.items()}
    for i, leaf in enumerate(leaves):
        at = cache(partial(_shifted, leaf, evaluate))
        for path, centre in centres.items():
            found = gradient_of(leaf, sweeps[path])
            gradient = 0.0 if found is None else float(found)
            left = right = UNDEFINED
            if math.isfinite(leaf._data) and math.isfinite(centre.value):
                left, right = (
                    one_sided(leaf._data, centre, partial(_sample, at, path, sign), gradient) for sign in (-1.0, 1.0)
                )
            yield Comparison((*path, i), gradient, left, right)


def compare_with_values(outputs: Outputs, leaf: Value, order: int) -> Comparison:
    """A higher derivative of the one output, beside what its values leave over from the lower Taylor terms.

    `compare` trusts the order below near the point, so it passes a rule that is right at the point and drifts off.
    """
    *lower, highest = (_derivatives(outputs, [leaf], k).popitem()[1] for k in range(order + 1))
    at = cache(partial(_shifted, leaf, partial(_derivatives, outputs, [leaf], 0)))
    errors = [_rounding(node) for node in lower]

    def remainder(sign: float, step: float) -> Sample:
        h, value, rounding = _sample(at, (0,), sign, step)
        with np.errstate(all="ignore"):
            powers = np.float64(h) ** np.arange(order) / [math.factorial(k) for k in range(order)]
            terms, scale = powers * [node._data for node in lower], order / powers[-1]
            error = float(abs(scale) * (rounding() + abs(powers) @ errors + _EPSILON * abs(terms).sum()))
            return Sample(h, float(scale * (value - terms.sum())), lambda: error)

    sides = (one_sided(leaf._data, Sample(0.0, 0.0, float), partial(remainder, s), highest._data) for s in (-1.0, 1.0))
    return Comparison((0,) * (order + 1), highest._data, *sides)


def _sample(at: Callable[[float], tuple[float, dict[Path, Sample]]], path: Path, sign: float, step: float) -> Sample:
    taken, samples = at(sign * step)
    return samples.get(path, Sample(taken, math.nan, float))
