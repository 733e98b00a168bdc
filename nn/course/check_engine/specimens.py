"""Small graphs on which to try a student's sweep. Their nodes note what is done to them."""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import autograd
from autograd.core import ops
from autograd.diagrams import Diagram, palette
from autograd.diagrams.markup import cell, table, text
from autograd.diagrams.notation import number
from autograd.weights import Array
from nn.course.check_engine.opinions import differences
from nn.course.judging import NotYet, close

OPS = {"+": ops.ADD, "×": ops.MUL}
MOST_LOOKS = 5_000  # at the operands of one node. No sweep of these graphs needs so many, unless it follows every path


class Node:
    """Like the student's Value. `events` has "visit" for a look at its local gradients, and "change" for a new grad."""

    def __init__(self, name: str, data: float, operands: tuple[Node, ...] = (), slopes: tuple[float, ...] = ()) -> None:
        self.name, self.data, self.events = name, data, list[str]()
        self._operands, self._slopes, self._grad, self._looks = operands, slopes, 0.0, 0

    @property
    def operands(self) -> tuple[Node, ...]:
        self._looks += 1
        if self._looks > MOST_LOOKS:
            raise NotYet(
                f"your code came to one node over {MOST_LOOKS:,} times. Either it never ends, or it follows every "
                "path, and the paths double at each fan-out. Do not enter a node that you have seen before."
            )
        return self._operands

    @property
    def local_gradients(self) -> tuple[float, ...]:
        self.events.append("visit")
        return self._slopes

    @property
    def grad(self) -> Any:
        return self._grad

    @grad.setter
    def grad(self, gradient: Any) -> None:
        self.events.append("change")
        self._grad = gradient

    def __repr__(self) -> str:
        return self.name


def hand_on(node: Node) -> None:
    for operand, local in zip(node.operands, node.local_gradients, strict=True):
        operand.grad += node.grad * local


@dataclass
class Specimen:
    """A graph: the leaves' numbers, and steps such as `"d": "a × b"`. The last step is the root."""

    leaves: dict[str, float]
    steps: dict[str, str]

    def __str__(self) -> str:
        return ", ".join(f"{name} = {step}" for name, step in self.steps.items())

    def _run(self, leaves: Mapping[str, Any], apply: Callable[..., Any]) -> dict[str, Any]:
        found = dict(leaves)
        for name, step in self.steps.items():
            left, sign, right = step.split()
            found[name] = apply(name, OPS[sign], found[left], found[right])
        return found

    def nodes(self) -> list[Node]:
        """A fresh graph, with each node after its operands."""

        def apply(name: str, op: ops.Op, x: Node, y: Node) -> Node:
            out = op(x.data, y.data)
            return Node(name, out, (x, y), tuple(op.rule(out, x.data, y.data)))

        return list(self._run({name: Node(name, float(x)) for name, x in self.leaves.items()}, apply).values())

    def gradients(self) -> dict[str, float]:
        """By glassgrad, for every node."""
        values = self._run({name: autograd.Value(x) for name, x in self.leaves.items()}, lambda _, op, x, y: op(x, y))
        [*values.values()][-1].backward()
        return {name: value.grad for name, value in values.items()}

    def differences(self) -> Array:
        """By finite differences, for the leaves."""

        def root(*numbers: float) -> Any:
            return self._run(dict(zip(self.leaves, numbers, strict=True)), lambda _, op, x, y: op(x, y)).popitem()[1]

        return differences(root, list(self.leaves.values()))

    def picture(self, nodes: list[Node]) -> Diagram:
        """The graph with the gradients that a sweep left in `nodes`, and the right ones where they differ."""
        graph, right = Diagram._on_paper(rankdir="LR", ranksep="0.35"), self.gradients()
        graph.node_attr |= {"shape": "box", "style": "rounded,filled", "margin": "0.12,0.06", "tooltip": " "}
        graph.edge_attr |= {"color": palette.LINE, "penwidth": "1.4", "arrowsize": "0.8", "tooltip": " "}
        for node in nodes:
            title = f"{node} = {self.steps[node.name]}" if node._operands else node.name
            lines = [text(title, bold=True), text(number(node.data)), text(f"your grad: {number(node.grad)}", 12)]
            look = {"color": palette.LINE, "fillcolor": palette.PAPER if node._operands else palette.INPUT}
            if not close(node.grad, right[node.name]):
                lines.append(text(f"should be {number(right[node.name])}", 12, palette.ALARM, bold=True))
                look = {"color": palette.ALARM, "fillcolor": palette.ALARM_FILL, "penwidth": "2"}
            graph.node(node.name, f"<{table(map(cell, lines))}>", **look)
            graph.edges((operand.name, node.name) for operand in node._operands)
        return graph


def _tangle(seed: int) -> Specimen:
    """Each step uses the one before it, on either side, and any other node."""
    rng, names, steps = random.Random(seed), ["x", "y", "z"], {}
    for name in "abcdeL":
        steps[name] = f" {rng.choice('+×')} ".join(rng.sample([names[-1], rng.choice(names)], 2))
        names.append(name)
    unused = {"x", "y"} - set(" ".join(steps.values()))
    return Specimen({name: rng.choice([-1.5, -0.5, 0.75, 1.25]) for name in "xyz" if name not in unused}, steps)


TREE = Specimen({"a": 3, "b": 4, "c": -2, "w": 5}, {"d": "w × b", "e": "a + d", "L": "c × e"})
SHORTCUT = Specimen({"x": 2, "w": 3, "b": 4}, {"h": "x × w", "p": "h + b", "L": "h × p"})

# From the plainest on, so that a slip is shown on the smallest graph that can show it.
SPECIMENS = [
    TREE,
    Specimen({"t": 2, "a": 3, "b": 5}, {"p": "a × t", "q": "t + b", "L": "p × q"}),
    Specimen({"x": 3, "c": 5}, {"s": "x × x", "L": "c × s"}),
    SHORTCUT,
    Specimen(SHORTCUT.leaves, SHORTCUT.steps | {"L": "p × h"}),
    Specimen({"a": 2, "b": 2, "c": 3}, {"p": "a + b", "q": "a × b", "r": "p × c", "L": "q + r"}),  # equal numbers
    *map(_tangle, range(20)),
    Specimen({"x0": 1}, {f"x{i + 1}": f"x{i} + x{i}" for i in range(16)}),  # 65,536 paths
]
