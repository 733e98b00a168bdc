"""A loss for one row, recorded with all that is needed to sum its gradient over a batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from autograd.arrays.vectors import operands_of
from autograd.compiler.tape.instructions import Captures, Tape, pruned
from autograd.compiler.tape.lowering import Lowering
from autograd.compiler.tape.tracing import Checks, check_outputs, trace
from autograd.core.backward import Node, topological_order
from autograd.core.value import Value
from autograd.support import recording
from autograd.support.recording import Recording, TraceError
from autograd.support.selected import settle
from autograd.transforms.sweeps import dependents, symbolic_sweep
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
    may also return a list. Nobody asked for this recording by name, so `loss` runs twice and must do the same.
    """

    def run(current: Recording) -> Recipe | None:
        arguments = [
            [Value(x) for x in example] if isinstance(example, list) else Value(example) for example in examples
        ]
        since, outlines = recording.now(), []
        for _ in range(2):
            current.checks.clear()
            root = loss(*arguments)
            checks, verdict = check_outputs(current.checks)
            outlines.append((checks, _outline([*(root if isinstance(root, list) else [root]), *verdict], since)))
        if outlines[0] != outlines[1]:
            return None  # `trace` may have a better explanation
        nodes = topological_order((root,) if trained else ())
        wanted = set(trained)
        leaves = [node for node in nodes if (node._weights if isinstance(node, Weight) else node) in wanted]
        gradients = symbolic_sweep(nodes, dict.fromkeys(nodes[-1:], 1.0), dependents(nodes, leaves))
        lowering, outputs = Lowering(arguments), [root, *verdict]
        # These become the first sources, even if the loss does not use them: momentum and decay still move them.
        sources = {
            lowering.captures.source(x) if isinstance(x, Weights) else lowering.captures.place(x)[0] for x in trained
        }

        products: dict[int, list[tuple[int, int, float]]] = {}
        entries: dict[int, dict[int, Any]] = {}
        for leaf in filter(gradients.__contains__, leaves):
            if isinstance(leaf, Weights):
                for upstream, inputs, bias in gradients[leaf].terms:
                    products.setdefault(lowering.captures.source(leaf), []).append(
                        (len(outputs), len(outputs) + 1, bias)
                    )
                    outputs += [upstream, inputs]
            else:
                source, index = lowering.captures.place(leaf)
                entries.setdefault(source, {})[index] = settle(gradients[leaf])
        sums = []
        for source in sorted(sources):
            own = entries.get(source, {})
            sums.append(Sum(source, tuple(products.get(source, ())), tuple(own), len(outputs)))
            outputs += [list(own.values())] if own else []
        return Recipe(lowering.tape(outputs), tuple(sums), lowering.captures, checks)

    recipe = trace(run)
    if recipe is None:
        raise TraceError(
            "The model or the loss recorded differently on two calls with the same row, so one recording cannot stand "
            "for it. Keep random draws and changing state out of it: pass noise in as columns of X, or train in a loop "
            "with backward()."
        )
    return recipe


@recording.own_work
def _outline(outputs: list[Any], since: int) -> list[object]:
    """What two recordings must share: their ops and constants, and the very nodes that were made before `since`."""
    nodes = topological_order(dict.fromkeys(x for x in outputs if isinstance(x, Node)), since)
    names = {node: node if node._order < since else index for index, node in enumerate(nodes)}

    def named(operands: Sequence[Any]) -> list[object]:
        return [(names[x],) if isinstance(x, Node) else np.asarray(x).tobytes() for x in operands]

    made = (node for node in nodes if node._order >= since)
    return [*((node._operation, named(operands_of(node) or (_held(node),))) for node in made), named(outputs)]


def _held(leaf: Node) -> Any:
    return leaf.array if isinstance(leaf, Weights) else leaf._data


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
