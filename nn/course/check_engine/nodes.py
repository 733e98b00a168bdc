"""The checks of the forward pass: the student's `Value`, and the ops that make new ones."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import autograd
from nn.course.check_engine.opinions import differences, side_by_side
from nn.course.judging import (
    BLANK,
    NotYet,
    attempt,
    compare_function,
    exercise,
    require_function,
    require_written,
    spelled,
)

Slips = Mapping[str, Callable[..., Any]]

FIELDS = ("data", "grad", "operands", "local_gradients")
PAIRS = [(1.5, -2.5), (-0.75, 4.0), (3.0, 0.25)]
COMMA = "A tuple of one needs its comma: (x,), for (x) is just x."
ERRORS = {
    "recursion": "An op on nodes calls this very function. Compute with the numbers inside them, such as x.data.",
    "real number, not": "The functions of math need the number inside the node, x.data.",
    "not iterable": COMMA,
    "no attribute 'data'": "Only a node has .data. An exponent is a plain number.",
}


def require_value(Value: Any) -> None:
    """Refuse a class that does not keep what it is given."""
    require_function(Value)
    with attempt("Value(3.0)", "A leaf is made from its number alone."):
        leaf = Value(3.0)
    missing = [name for name in FIELDS if not hasattr(leaf, name)]
    if len(missing) >= 3 or any(getattr(leaf, name, None) is ... for name in FIELDS):
        raise NotYet(BLANK)
    if missing:
        raise NotYet(f"a Value has no attribute {missing[0]}. Keep it with self.{missing[0]} = ….")
    with attempt("Value(9.0, (x, x), (3.0, 3.0))", "Keep the operands and their local gradients as they are given."):
        square = Value(9.0, (leaf, leaf), (3.0, 3.0))
        if (leaf.data, square.data) != (3, 9):
            raise NotYet(f"Value(3.0).data is {leaf.data!r}, and should be 3.0.")
        if (leaf.grad, square.grad) != (0, 0):
            raise NotYet(f"a new Value has grad = {leaf.grad or square.grad!r}. It is a sum of no terms so far, so 0.")
        if any(isinstance(each, set | frozenset | dict) for each in (square.operands, square.local_gradients)):
            raise NotYet("a set loses the order, and keeps one x of the two in x * x. Keep the tuples as they are.")
        if [*map(id, square.operands)] != [id(leaf)] * 2 or [*square.local_gradients] != [3, 3]:
            raise NotYet("operands should hold the nodes that were given, and local_gradients the numbers.")
        if len(leaf.operands) or len(leaf.local_gradients):
            raise NotYet("a leaf should have no operands and no local gradients. Do all your nodes share one list?")


@exercise
def value(Value: Any) -> None:
    """`Value(data, operands, local_gradients)` keeps the three, and starts with a `grad` of 0."""
    require_value(Value)


@exercise
def add(function: Any, Value: Any) -> str:
    """`function(x, y)` makes the node x + y."""
    slips: Slips = {
        "That is the rule for a product.": lambda x, y: (y, x),
        "Those are the operands' values. If x grows by 1, by how much does x + y?": lambda x, y: (x, y),
        "A local gradient is the op's own slope, and does not wait for .grad.": lambda x, y: (0, 0),
    }
    return _judge(function, Value, operator.add, 2, PAIRS, "If x grows by 1, by how much does x + y?", slips)


@exercise
def multiply(function: Any, Value: Any) -> str:
    """`function(x, y)` makes the node x × y."""
    slips: Slips = {
        "They are the wrong way round: the slope for one factor is the other factor.": lambda x, y: (x, y),
        "That is the rule for a sum.": lambda x, y: (1, 1),
        "A local gradient comes from the operands' .data, not their .grad.": lambda x, y: (0, 0),
    }
    return _judge(function, Value, operator.mul, 2, PAIRS, "If x grows by 1, by how much does x × y?", slips)


@exercise
def power(function: Any, Value: Any) -> str:
    """`function(x, n)` makes the node xⁿ, for a plain number n."""
    slips: Slips = {
        "Lower the exponent by one.": lambda x, n: n * x**n,
        "Bring the exponent down in front.": lambda x, n: x ** (n - 1),
        "That holds for a square alone.": lambda x, n: n * x,
        "The exponent needs brackets: (n - 1).": lambda x, n: n * x**n - 1,
        "The slope is taken at the operand, not at the result.": lambda x, n: n * abs(x**n) ** (n - 1),
    }
    trials = [(1.5, 3), (2.5, 2), (4.0, -1), (0.75, 0.5)]
    return _judge(function, Value, operator.pow, 1, trials, "Use the power rule.", slips)


@exercise
def tanh(function: Any, Value: Any) -> str:
    """`function(x)` makes the node tanh x."""
    slips: Slips = {
        "The slope is 1 − t², where t is the result and not the operand.": lambda x: 1 - x * x,
        "Square the result.": lambda x: 1 - math.tanh(x),
        "Square the result alone, and then subtract.": lambda x: (1 - math.tanh(x)) ** 2,
        "That is the slope of the sigmoid.": lambda x: math.tanh(x) * (1 - math.tanh(x)),
    }
    return _judge(function, Value, autograd.tanh, 1, [(0.5,), (-1.25,), (3.0,)], "The slope is 1 − tanh² x.", slips)


def _judge(
    function: Any,
    Value: Any,
    right: Callable[..., Any],
    count: int,
    trials: Sequence[tuple[float, ...]],
    hint: str,
    slips: Slips,
) -> str:
    """Compare an op with `right`. The first `count` numbers of a trial become nodes, and the rest stay plain."""
    try:
        require_value(Value)
    except NotYet as fault:
        raise NotYet(f"your Value comes first. In its cell, {fault}") from None
    require_function(function)
    name = getattr(function, "__name__", "your op")

    def applied(*numbers: float) -> tuple[float, list[float]]:
        operands = [Value(x) for x in numbers[:count]]
        with attempt(name, "It should return Value(number, operands, local_gradients).", ERRORS):
            out = function(*operands, *numbers[count:])
            if any((x.data, x.grad) != (number, 0) for x, number in zip(operands, numbers, strict=False)):
                raise NotYet(f"{name} changes an operand, which other nodes may use too. Make a new Value.")
            return _contents(out, operands, name, type(operands[0]))

    def result(*numbers: float) -> float:
        return applied(*numbers)[0]

    def local_gradients(*numbers: float) -> list[float]:
        return applied(*numbers)[1]

    ours = autograd.grad(right, argnums=tuple(range(count)))
    result.__name__, local_gradients.__name__ = name, f"for its local gradients, {name}"
    compare_function(result, right, trials, "The first argument of Value is the op's result.", {})
    compare_function(local_gradients, ours, trials, hint, slips)
    first = trials[0]
    slopes = differences(result, first)[:count]
    return side_by_side(f"The local gradients at {spelled(first)}", local_gradients(*first), ours(*first), slopes)


def _contents(out: Any, operands: list[Any], name: str, Value: type) -> tuple[float, list[float]]:
    """The number in a new node, and its local gradient for each of `operands`, in whatever order it lists them."""
    require_written(out, f"the result of {name}")
    if not isinstance(out, Value):
        raise NotYet(f"{name} returns {out!r:.60}, which remembers nothing. Return a Value.")
    data, _, listed, local_gradients = (getattr(out, field) for field in FIELDS)
    if any(each is ... for each in (data, listed, local_gradients)):
        raise NotYet(BLANK)
    if isinstance(listed, Value) or isinstance(local_gradients, Real):
        raise NotYet(f"the operands and the local gradients are tuples. {COMMA}")
    if any(isinstance(each, set | frozenset) for each in (listed, local_gradients)):
        raise NotYet("a set has no order, and the operands must line up with their local gradients. Use tuples.")
    require_written([*listed, *local_gradients], "a part of the new Value")
    if sorted(map(id, listed)) != sorted(map(id, operands)):
        wanted = "the nodes x and y themselves, not their numbers" if len(operands) == 2 else "the node x alone"
        raise NotYet(f"the new Value's operands should be {wanted}. The gradient finds its way back through them.")
    if len(local_gradients) != len(listed):
        raise NotYet(f"there should be one local gradient for each operand, so {len(listed)}.")
    if any(isinstance(each, Value) for each in (data, *local_gradients)):
        raise NotYet("the data and the local gradients should be plain numbers, such as x.data, and not nodes.")
    by_operand = dict(zip(map(id, listed), local_gradients, strict=True))
    return data, [by_operand[id(x)] for x in operands]
