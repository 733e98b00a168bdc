"""A loss for one row, recorded with all that is needed to sum its gradient over a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from autograd.compiler.lowering import Lowering
from autograd.compiler.tape import Captures, Tape, pruned
from autograd.compiler.tracing import Checks, check_outputs, trace
from autograd.node import Node, topological_order
from autograd.recording import Recording
from autograd.selection import settle
from autograd.symbolic import dependents, symbolic_sweep
from autograd.value import Value
from autograd.weights import Weight, Weights


class Sum(NamedTuple):
    """How the gradient of one source comes from the tape's outputs, which are named by their number."""

    source: int
    products: tuple[tuple[int, int, float], ...]  # (upstream, inputs, bias): add upstream ⊗ (*inputs, bias)
    entries: tuple[int, ...]  # flat indices of the entries that were used as scalars
    entry_output: int  # the vector of their gradients, if there are any


@dataclass
class Recipe:
    """The tape's outputs are the loss, the two of the checks if there are any, and then those that `sums` name."""

    tape: Tape
    sums: tuple[Sum, ...]
    captures: Captures
    checks: Checks

    @property
    def verdicts(self) -> int:
        """How many outputs come before those of the gradient."""
        return 3 if self.checks else 1

    def without_gradient(self) -> Recipe:
        outputs = self.tape.outputs[: self.verdicts]
        return Recipe(pruned(self.tape.instructions, outputs, self.tape.sources), (), self.captures, self.checks)


def record_recipe(loss: Callable[..., Any], examples: Sequence[Any], trained: Sequence[Node]) -> Recipe:
    """Record `loss` on a row like `examples`, each a float or a list of them.

    `trained` holds the loose leaves and the weight matrices whose gradients are wanted. If there are none, `loss`
    may also return a list.
    """

    def run(current: Recording) -> Recipe:
        arguments = [
            [Value(x) for x in example] if isinstance(example, list) else Value(example) for example in examples
        ]
        root = loss(*arguments)
        checks, verdict = check_outputs(current.checks)
        nodes = topological_order((root,) if trained else ())
        wanted = set(trained)
        leaves = [node for node in nodes if (node.weights if isinstance(node, Weight) else node) in wanted]
        gradients = symbolic_sweep(nodes, dict.fromkeys(nodes[-1:], 1.0), dependents(nodes, leaves))
        lowering, outputs = Lowering(arguments), [root, *verdict]
        # These become the first sources, even if the loss does not use them: momentum and decay still move them.
        sources = {lowering.source(x) if isinstance(x, Weights) else lowering.place(x)[0] for x in trained}

        products: dict[int, list[tuple[int, int, float]]] = {}
        entries: dict[int, dict[int, Any]] = {}
        for leaf in filter(gradients.__contains__, leaves):
            if isinstance(leaf, Weights):
                for upstream, inputs, bias in gradients[leaf].terms:
                    products.setdefault(lowering.source(leaf), []).append((len(outputs), len(outputs) + 1, bias))
                    outputs += [upstream, inputs]
            else:
                source, index = lowering.place(leaf)
                entries.setdefault(source, {})[index] = settle(gradients[leaf])
        sums = []
        for source in sorted(sources):
            own = entries.get(source, {})
            sums.append(Sum(source, tuple(products.get(source, ())), tuple(own), len(outputs)))
            outputs += [list(own.values())] if own else []
        return Recipe(lowering.tape(outputs), tuple(sums), lowering.captures, checks)

    return trace(run)


def record_update(update: Callable[..., Sequence[Any]], count: int) -> Tape:
    """The tape of a function of `count` scalars that returns a sequence of scalars."""

    def run(current: Recording) -> Tape:
        arguments = [Value(1.0) for _ in range(count)]
        lowering = Lowering(arguments)
        tape = lowering.tape(update(*arguments))
        if lowering.captures or current.checks:
            raise TypeError("An optimizer's update may use only its arguments and plain numbers, and no require().")
        return tape

    return trace(run)
