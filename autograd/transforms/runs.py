"""One run of a function that is being differentiated.

Each run hands `f` fresh nodes, even for an argument that is already a `Value`, and differentiates with respect to
those alone. In `grad(lambda x: x * grad(lambda y: x + y)(x))` the inner `y` is a copy of `x`, so the inner sweep cannot
mistake the captured `x` for its own variable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from autograd.arrays.trees import as_scalars, flatten, map_tree, numbers, shaped, unflatten, values_in
from autograd.core.backward import topological_order
from autograd.core.ops import COPY
from autograd.core.value import Value, make_node
from autograd.support import recording
from autograd.transforms.bypass import bypass_error, parameters_in, refuse_bypass
from autograd.transforms.jacobians import as_values, jacobian_rows, pulled_back, refuse_edits

Function = Callable[..., Any]


class Run:
    """Calls `f(*args, **kwargs)`, varying the arguments at `positions`. Inputs and results are leaves of trees.

    If `f` leaves loops or branches in a recording, it `has_statements` in place of a graph, and there are Jacobians
    only if the run `derives` them at once.
    """

    def __init__(
        self,
        f: Function,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        positions: Sequence[int],
        has_aux: bool,
        derives: bool = True,
    ) -> None:
        thread, self.since = recording.this_thread, recording.now()
        self.forms: dict[int, Any] = {}
        originals, names = [], []
        for i in dict.fromkeys(positions):
            self.forms[i], found = flatten(args[i], f"Argument {i}")
            for name, x in found:
                originals.append(x)
                names.append(name)
        derivation: Any = thread.recording and thread.recording.derivation(originals, names)
        self.derivation = derivation
        if derivation:
            self.inputs, fresh, handed = derivation.given, derivation.fresh, derivation.arguments
            self.keeps_graph = True
        else:
            self.inputs = list(map(as_scalars, originals, names))
            self.keeps_graph = thread.transforms > 0 or thread.recording is not None
            if not self.keeps_graph:
                others = [x for i, x in enumerate(args) if i not in self.forms]
                self.keeps_graph = bool(values_in(*self.inputs, *others, *kwargs.values()))
            fresh, handed = [], []
            for array in self.inputs:
                fresh.append([make_node(COPY, (x,)) if self.keeps_graph else Value(x) for x in array.flat])
                handed.append(shaped(fresh[-1], array.shape))
        varied = self.by_position(handed)
        self._aux: Any
        thread.transforms += 1
        try:
            result = recording.callee(f)(*[varied.get(i, x) for i, x in enumerate(args)], **kwargs)
            result, self._aux = pair(result) if has_aux else (result, None)
            self.form, found = flatten(result, "The function's result")
            self.results = [(derivation.output if derivation else as_scalars)(x, name) for name, x in found]
            self.has_statements = bool(derivation and derivation.needs_statements)
            if self.has_statements:
                self._blocks: list[list[Any]] = derivation.jacobians(self.results) if derives else []
                self.refuse_bypass(originals, self.inputs, fresh)
                return
        finally:
            thread.transforms -= 1
            if derivation:
                derivation.close()

        self._fresh = [x for values in fresh for x in values]
        self._outputs = [x if isinstance(x, Value) else make_node(COPY, (x,)) for a in self.results for x in a.flat]
        self._nodes = recording.own_work(topological_order)(dict.fromkeys(self._outputs), self.since)
        self.refuse_bypass(originals, self.inputs, fresh)
        if derivation:
            derivation.note(self._nodes)
        self.keeps_graph = self.keeps_graph or (bool(self._nodes) and self._nodes[0]._order < self.since)
        if self.keeps_graph and thread.recording is None:  # a recording has refused any edit already
            refuse_edits(self._nodes, self.since)

    def by_position(self, leaves: Iterable[Any]) -> dict[int, Any]:
        """The varied arguments, with these in place of the inputs."""
        leaves = iter(leaves)
        return {i: unflatten(form, leaves) for i, form in self.forms.items()}

    def refuse_bypass(self, originals: Sequence[Any], given: Sequence[Any], fresh: Sequence[list[Value]]) -> None:
        if not self.has_statements:
            refuse_bypass(originals, given, fresh, self._nodes, self.since)
        elif (parameters := parameters_in(originals, given)) and self.derivation.reads(parameters):
            raise bypass_error()

    def value(self) -> Any:
        """What `f` returned."""
        if self.has_statements:
            return unflatten(self.form, [x if x.shape else x[()] for x in self.results])
        outputs = self._outputs if self.keeps_graph else [x._data for x in self._outputs]
        return unflatten(self.form, _split(outputs, self.results, object if self.keeps_graph else float))

    def aux(self) -> Any:
        """What it returned beside that, with numbers for Values unless that would cut a graph."""
        nodes = [] if self.keeps_graph else topological_order(dict.fromkeys(values_in(self._aux)), self.since)
        if not nodes or nodes[0]._order < self.since:
            return self._aux
        return map_tree(lambda x: numbers(x) if values_in(x) else x, self._aux, lambda x: not values_in(x))

    def jacobians(self) -> list[list[Any]]:
        """For each result, its derivatives by each input."""
        if self.has_statements:
            return self._blocks
        rows = jacobian_rows(self._outputs, self._fresh, self._nodes, self.since, self.keeps_graph)
        blocks: list[list[Any]] = []
        for y, own in _spans(self.results):
            blocks.append([])
            for x, span in _spans(self.inputs):
                entries = [entry for row in rows[own] for entry in row[span]]
                entries = as_values(entries, self.since) if self.keeps_graph else entries
                blocks[-1].append(shaped(entries, y.shape + x.shape, object if self.keeps_graph else float))
        return blocks

    def pulled_back(self, upstream: Sequence[Any]) -> list[Any]:
        """The gradient of each input, from an array of upstream gradients for each result."""
        thread, start = recording.this_thread, recording.now()
        seeds = [u for array in upstream for u in array.flat]
        is_graph = self.keeps_graph or thread.transforms > 0 or thread.recording is not None or bool(values_in(seeds))
        if is_graph and thread.recording is None:
            refuse_edits(self._nodes, self.since)
        entries = pulled_back(self._outputs, seeds, self._fresh, self._nodes, self.since, is_graph)
        return (
            _split(as_values(entries, start), self.inputs, object) if is_graph else _split(entries, self.inputs, float)
        )


def pair(result: Any) -> Sequence[Any]:
    """The result of a function with `has_aux`."""
    result = result if type(result) is tuple else recording.present(result)
    if not isinstance(result, (tuple, list)) or len(result) != 2:
        raise TypeError(f"With has_aux=True the function must return a pair (result, aux), but it gave {result!r:.40}.")
    return result


def _spans(arrays: Sequence[Any]) -> Iterator[tuple[Any, slice]]:
    """Each array, and where it lies when their numbers are put one after another."""
    start = 0
    for array in arrays:
        yield array, slice(start, start := start + array.size)


def _split(entries: list[Any], arrays: Sequence[Any], kind: type) -> list[Any]:
    return [shaped(entries[span], array.shape, kind) for array, span in _spans(arrays)]
