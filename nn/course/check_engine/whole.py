"""The checks of the finished engine: whole formulas, and a step of gradient descent."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import autograd
from autograd.weights import Array
from nn.course.check_engine.nodes import require_value
from nn.course.check_engine.opinions import differences, side_by_side
from nn.course.check_engine.specimens import Node, hand_on
from nn.course.judging import BLANK, NotYet, attempt, close, exercise, numbers_in, require_function, spelled

POINT = (0.5, -1.25, 2.0)
RATE = 0.1
GO_BACK = "Finish the steps above, and run their cells, until each check says Correct!"


def _recurrence(a: Any, b: Any, c: Any) -> Any:
    for _ in range(20):
        a = (a * b + c).tanh() - a / 4
    return a


FORMULAS: dict[str, Callable[..., Any]] = {
    "c(a + 2b)": lambda a, b, c: c * (a + 2 * b),
    "a·a·a + b·b + c": lambda a, b, c: a * a * a + b * b + c,
    "(a − b)² / c": lambda a, b, c: (a - b) ** 2 / c,
    "tanh(ab + c) − 1/a": lambda a, b, c: (a * b + c).tanh() - 1 / a,
    "20 rounds of a ← tanh(ab + c) − a/4": _recurrence,
}


@exercise
def engine(Value: Any) -> str:
    """The student's `Value`, with its operators and its `backward`, agrees with ours and with finite differences."""
    try:
        require_value(Value)
    except NotYet:
        raise NotYet(GO_BACK.replace("Finish", "finish")) from None
    return [_compared(name, formula, Value) for name, formula in FORMULAS.items()][-1]


def _compared(name: str, formula: Callable[..., Any], Value: Any) -> str:
    with attempt(name, GO_BACK):
        leaves = [Value(x) for x in POINT]
        formula(*leaves).backward()
        yours = numbers_in([leaf.grad for leaf in leaves], (3,), "a gradient")
        slopes = differences(lambda *point: formula(*map(Value, point)).data, POINT)
    ours = autograd.grad(formula, argnums=(0, 1, 2))(*POINT)
    table = side_by_side(f"For {name}, the gradients of a, b, c", yours, ours, slopes)
    if not (close(yours, ours) and close(yours, slopes)):
        raise NotYet(f"the engines disagree. {GO_BACK}\n{table}")
    return table


def _loss(w: Any) -> Any:
    return (w[0] * w[1] - 1) ** 2 + w[0]


class _Loss(Node):
    """The whole loss as one op on the weights. It takes the student's `backward(loss)` as well as `loss.backward()`."""

    def __init__(self, weights: list[Node]) -> None:
        loss, slopes = autograd.value_and_grad(_loss)([w.data for w in weights])
        super().__init__("loss", loss, tuple(weights), tuple(map(float, slopes)))

    def backward(self) -> None:
        self.grad = 1.0
        hand_on(self)


@exercise
def step(function: Any) -> None:
    """`function(loss, weights, rate)` takes one step of gradient descent, and can be called again for the next."""
    require_function(function)
    weights = [Node("w0", 1.5), Node("w1", -0.5)]

    def moved() -> tuple[Array, Array]:
        """How the weights move in one call, and the gradient that they should follow."""
        before, loss = [w.data for w in weights], _Loss(weights)
        with attempt("step", "Change the number inside each weight, w.data, and keep the node."):
            function(loss, list(weights), RATE)
        move = numbers_in([w.data for w in weights], (2,), "the weights' data") - before
        if not move.any():
            if not loss.grad:
                raise NotYet(f"loss.backward() was not called, and no weight moved: {BLANK}")
            if any(w.grad for w in weights):
                raise NotYet("the gradients are there, but no weight moved. Change w.data, after the backward pass.")
            raise NotYet("the gradients were cleared before they were used. Clear them before the backward pass.")
        return move, np.array(loss.local_gradients)

    move, slope = moved()
    if not close(move, -RATE * slope):
        slips = {"That is uphill. Subtract the gradient.": RATE * slope, "Scale the gradient by the rate.": -slope}
        advice = next((advice for advice, wrong in slips.items() if close(move, wrong)), "Use w ← w − rate · ∂L/∂w.")
        raise NotYet(f"the weights move by {spelled(move)}, and should by {spelled(-RATE * slope)}. {advice}")
    move, slope = moved()
    if not close(move, -RATE * slope):
        raise NotYet(
            "the first step is right, but the second is not. A weight's grad still holds the gradient of the first, "
            "and backward adds to it. Set each to 0 before the backward pass."
        )
