"""The ops on whole numbers of 64 bits, and the range that each result lies in.

If `i` is from 0 to 9 then `2 * i + 1` is from 1 to 19, so it is a valid index into 20 numbers and needs no check.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any

from autograd.compiler.ir.statements import LEAST, MOST, Operand, Statement, operands
from autograd.core import ops
from autograd.support.conditions import GREATER, LESS
from autograd.support.selected import WHERE
from autograd.support.streams import word

Range = tuple[int, int]


def _fits(op: Callable[[int, int], int]) -> Callable[[int, int], bool]:
    return lambda a, b: LEAST <= op(a, b) <= MOST


# None of these fails, so any may be moved. A check beside it refuses the operands that have no right answer.
OPS: dict[str, tuple[Callable[..., Any], type]] = {
    "+": (operator.add, int),
    "-": (operator.sub, int),
    "*": (operator.mul, int),
    "//": (lambda a, b: a // (b or 1), int),
    "%": (lambda a, b: a % (b or 1), int),
    "&": (operator.and_, int),
    "|": (operator.or_, int),
    "^": (operator.xor, int),
    ">>": (lambda a, b: a >> min(max(b, 0), 63), int),
    "<<": (lambda a, b: a << min(max(b, 0), 63), int),
    "fits +": (_fits(operator.add), bool),
    "fits -": (_fits(operator.sub), bool),
    "fits *": (_fits(operator.mul), bool),
    "int": (lambda x: int(x) if math.isfinite(x) else 0, int),
    "is whole": (lambda x, limit: abs(x) <= limit and x == int(x), bool),
    "float": (float, float),
    "draw": (word, int),
}


def result_range(name: str, a: Range, b: Range) -> Range:
    """The range of the true result, which may be beyond 64 bits."""
    if name in ("+", "-", "*") or (name == "//" and (b[0] > 0 or b[1] < 0)) or (name in (">>", "<<") and b[0] >= 0):
        corners = [OPS[name][0](x, y) for x, y in product(a, b)]
        return min(corners), max(corners)
    if name == "//":
        return -max(-a[0], a[1]), max(-a[0], a[1])
    if name == "%":
        return min(b[0] + 1, 0), max(b[1] - 1, 0)
    if name == "&" and max(a[0], b[0]) >= 0:
        return 0, min(high for low, high in (a, b) if low >= 0)
    return LEAST, MOST


def limits(x: Operand, depth: int = 4) -> tuple[float, float]:
    """The range of a float that is the smaller or the larger of others, unless it is NaN. It holds in float32 too."""
    if type(x) is not Statement:
        return (x, x) if abs(x) <= 2**24 else (-math.inf, math.inf)
    if depth and x.op is WHERE and x.args[0].op in (LESS, GREATER):
        test, *choices = x.args
        if test.args in (tuple(choices), tuple(choices[::-1])):
            yes, no = (limits(each, depth - 1) for each in choices)
            cap = no if type(choices[0]) is Statement else yes  # a NaN fails the test, and so caps nothing
            if (test.op is LESS) == (test.args == tuple(choices)):
                return min(yes[0], no[0]), min(cap[1], no[1])
            return max(cap[0], no[0]), max(yes[1], no[1])
    return -math.inf, math.inf


Affine = tuple[dict[Statement, int], int]


def affine(index: Operand) -> Affine:
    """An index as a sum of multiples of other whole numbers, and a constant: `8 * i + 3` is `({i: 8}, 3)`."""
    terms: dict[Statement, int] = {}
    constant, pending, steps = 0, [(index, 1)], 0
    while pending:
        x, factor = pending.pop()
        steps += 1
        if type(x) is not Statement:
            constant += factor * x
        elif steps < 100 and x.op in ("+", "-"):
            pending += [(x.args[0], factor), (x.args[1], factor if x.op == "+" else -factor)]
        elif steps < 100 and x.op == "*" and type(x.args[1]) is int:
            pending.append((x.args[0], factor * x.args[1]))
        else:
            terms[x] = terms.get(x, 0) + factor
    return {x: factor for x, factor in terms.items() if factor}, constant


_SIGNS: dict[Any, tuple[int, ...]] = {"+": (1, 1), "-": (1, -1), ops.ADD: (1, 1), ops.SUB: (1, -1), ops.NEG: (-1,)}
_SIGNS |= {"float": (1,)}


def distance_between(start: Operand, stop: Operand) -> int | None:
    """`stop - start` if that looks constant: also if they were computed as floats, or from two loads of one item."""
    terms: dict[object, float] = defaultdict(float)
    pending, steps = [(stop, 1.0), (start, -1.0)], 0
    while pending:
        (x, factor), steps = pending.pop(), steps + 1
        if type(x) is not Statement:
            terms[None] += factor * x
        elif steps < 200 and x.op in _SIGNS:
            pending += [(each, factor * sign) for each, sign in zip(x.args, _SIGNS[x.op], strict=True)]
        elif steps < 200 and x.op in ("*", ops.MUL) and len(factors := operands(x)) == 1:
            pending.append((factors[0], factor * next(each for each in x.args if each is not factors[0])))
        else:
            terms[_spelled(x, 6)] += factor
    distance = terms.pop(None, 0.0)
    return None if any(terms.values()) or distance % 1 else int(distance)


def _spelled(x: Operand, depth: int) -> object:
    """Equal for operands that are written alike."""
    if type(x) is not Statement or not x.args or x.op == "alloc" or not depth:
        return x
    return x.op, *(_spelled(each, depth - 1) for each in x.args)
