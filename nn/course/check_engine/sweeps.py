"""The checks of the backward pass: one step, the order of the steps, and the sweep that joins the two."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from numbers import Real
from typing import Any

from nn.course.check_engine.opinions import side_by_side
from nn.course.check_engine.specimens import SHORTCUT, SPECIMENS, TREE, Node, Specimen, hand_on
from nn.course.judging import BLANK, NotYet, attempt, close, exercise, require_function, require_written, spelled

FIELDS = "A node has data, grad, operands and local_gradients."
RULE = "Each operand's grad should gain the node's grad times the local gradient for that operand."


@exercise
def pass_back(function: Any) -> str:
    """`function(node)` adds upstream × local to the grad of each of the node's operands."""
    require_function(function)
    *others, root = TREE.nodes()
    root.grad = 7.0
    with attempt("pass_back", FIELDS):
        function(root)
    if root.events.count("change") > 1:
        raise NotYet("pass_back changes the node's own grad. That is the upstream gradient, which it should only read.")
    if any(node.events.count("change") for node in others if node not in root.operands):
        raise NotYet("pass_back goes on to the operands' operands. Take one step only, as an operand may have to wait.")
    if [node.data for node in others] != [node.data for node in TREE.nodes()[:-1]]:
        raise NotYet("pass_back changes an operand's data. The gradient belongs in its grad.")
    if not any("change" in node.events for node in others):
        raise NotYet(f"no operand's grad has changed: {BLANK}")
    return _judge(lambda nodes: _sweep(nodes, function), "pass_back")


@exercise
def topological_order(function: Any) -> str:
    """`function(root)` lists each node behind `root` once, after its operands."""
    require_function(function)

    def listed(nodes: list[Node]) -> list[Node]:
        with attempt("topological_order", FIELDS):
            order = function(nodes[-1])
            require_written(order, "the result of topological_order")
            if not isinstance(order, list | tuple | Iterator):
                raise NotYet(f"topological_order should return a list, which has an order, and not {order!r:.60}.")
            return list(order)

    for specimen in SPECIMENS:
        nodes = specimen.nodes()
        order = listed(nodes)
        _require_each_once(order, nodes, specimen)
        _require_operands_first(order, nodes, specimen)
        if len(listed(nodes)) != len(nodes):
            raise NotYet(
                "the first call is right, but a second call on the same graph is not. Something is kept between calls, "
                "such as a default argument seen=set(), which Python makes only once."
            )
    return _judge(lambda nodes: _sweep(listed(nodes)), "topological_order")


@exercise
def backward(function: Any) -> str:
    """`function(root)` leaves in each node the gradient of `root`."""
    require_function(function)
    return _judge(lambda nodes: function(nodes[-1]), "backward")


def _sweep(order: list[Node], visit: Callable[[Node], Any] = hand_on) -> None:
    order[-1].grad = 1.0
    for node in reversed(order):
        visit(node)


def _require_each_once(order: list[Any], nodes: list[Node], specimen: Specimen) -> None:
    if not order:
        raise NotYet(f"the list is empty: {BLANK}")
    if not all(isinstance(each, Node) for each in order):
        raise NotYet(f"the list should hold the nodes themselves, and nothing else, but is {order!r:.60}.")
    if not set(order) <= set(nodes):
        raise NotYet("the list holds nodes from an earlier call. Start each call with a new list.")
    seen = f"for {specimen} your order is {order}"
    if repeated := [node for node, count in Counter(order).items() if count > 1]:
        raise NotYet(
            f"{seen}. {repeated[0]} is there more than once, as more than one path leads to it, and would hand on its "
            "gradient each time. Keep a set of the nodes that you have seen."
        )
    if missing := [node for node in nodes if node not in order]:
        if missing == nodes[-1:]:
            advice = "The root belongs in the list too, at its end."
        elif missing == nodes[: len(specimen.leaves)]:
            advice = "The leaves belong in the list too."
        elif {node.data for node in missing} <= {node.data for node in order}:
            advice = "Two nodes can hold the same number, so remember the nodes that you have seen, not their data."
        else:
            advice = "Go on to the operands' operands, to any depth."
        raise NotYet(f"{seen}, which lacks {missing}. {advice}")


def _require_operands_first(order: list[Node], nodes: list[Node], specimen: Specimen) -> None:
    seen = f"for {specimen} your order is {order}"
    if order[-1] is not nodes[-1]:
        advice = "Add a node to the list after you have been through its operands, not before."
        raise NotYet(f"{seen}, but the root should come last, as it is computed last. {advice}")
    for user in order:
        for operand in user.operands:
            if order.index(operand) > order.index(user):
                _sweep(order)
                raise NotYet(
                    f"{seen}, which has {user} before its operand {operand}. Going backwards, {operand} then hands on "
                    f"its gradient before the share from {user} has arrived. A node must wait for all its users, "
                    "however near the root it is.",
                    specimen.picture(nodes),
                )


def _judge(sweep: Callable[[list[Node]], Any], name: str) -> str:
    """Try a sweep on each specimen, and explain the wrong gradient nearest the root: the rest follow from it."""
    for specimen in SPECIMENS:
        nodes, right = specimen.nodes(), specimen.gradients()
        with attempt(name, FIELDS, {"ellipsis": f"In topological_order, {BLANK}"}):
            sweep(nodes)
        if not any("change" in node.events for node in nodes):
            raise NotYet(f"no grad has changed: {BLANK}")
        for node in nodes:
            require_written(node.grad, f"the grad of {node}")
            if not isinstance(node.grad, Real):
                raise NotYet(f"a grad should be a number, but that of {node} is {node.grad!r:.60}.")
        for node in reversed(nodes):
            if not close(node.grad, right[node.name]):
                found = f"{node} ends with a grad of {spelled(node.grad)}, and should have {spelled(right[node.name])}"
                raise NotYet(f"for {specimen}, {found}. {_cause(node, nodes)}", specimen.picture(nodes))
    nodes, count = SHORTCUT.nodes(), len(SHORTCUT.leaves)
    sweep(nodes)
    yours, ours = [node.grad for node in nodes[:count]], [*SHORTCUT.gradients().values()][:count]
    heading = f"For {SHORTCUT}, the gradients of {', '.join(SHORTCUT.leaves)}"
    return side_by_side(heading, yours, ours, SHORTCUT.differences())


def _cause(node: Node, nodes: list[Node]) -> str:
    """Why `node` has a wrong gradient, though each of its users has the right one."""
    if node is nodes[-1]:
        return "The sweep starts from ∂L/∂L = 1, so set the root's grad to 1 first."
    uses = [(user, place) for user in nodes for place, operand in enumerate(user._operands) if operand is node]
    for user, _ in uses:
        events = [event for event, _ in groupby(user.events)]
        if "visit" not in events:
            return f"Nothing was handed on from {user}. Every node needs its turn with your pass_back."
        if events.count("visit") > 1:
            return (
                f"{user} handed on its gradient more than once, each time with all that it had gathered so far, so "
                "the first share counts twice. Visit each node once, after all its users."
            )
        if "change" in events[events.index("visit") :]:
            return (
                f"The order is wrong: {user} handed on its gradient before all of it had arrived. Go from the root "
                "back to the leaves, through the topological order reversed."
            )
    shares = [user.grad * user._slopes[place] for user, place in uses]
    if len(uses) > 1 and any(close(node.grad, share) for share in shares):
        if len({user for user, _ in uses}) == 1:
            return f"{node} is both operands of {uses[0][0]}, and gets a share as each. A set or a dict keeps only one."
        arrivals = " and ".join(f"{spelled(share)} from {user}" for share, (user, _) in zip(shares, uses, strict=True))
        return f"It is a fan-out, and gets {arrivals}, but one has overwritten the other. Write += and not =."
    slips: dict[str, Callable[[Node, int], float]] = {
        "It got nothing. Hand a share to every operand, and add it to what is there.": lambda user, i: 0,
        "That is the local gradient alone. Multiply it by the upstream one.": lambda user, i: user._slopes[i],
        "That is the upstream gradient alone. Multiply it by the local one.": lambda user, i: user.grad,
        "The chain rule multiplies upstream by local; it does not add them.": lambda user, i: (
            user.grad + user._slopes[i]
        ),
        "The upstream gradient is the node's grad, not its data.": lambda user, i: user.data * user._slopes[i],
        "That is the other operand's share.": lambda user, i: user.grad * user._slopes[1 - i],
        "Add the share. The minus sign belongs to gradient descent.": lambda user, i: -user.grad * user._slopes[i],
        "It got its share twice. Visit each node once.": lambda user, i: 2 * user.grad * user._slopes[i],
    }
    return next((advice for advice, share in slips.items() if close(node.grad, sum(share(*use) for use in uses))), RULE)
