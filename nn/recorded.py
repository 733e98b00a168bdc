"""Recording a model on the user's behalf, for `predict`, `fit` and `objective`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from autograd import Value
from autograd.arrays.trees import shaped
from autograd.compiler.tape.layout import source_offsets
from autograd.compiler.tape.recipe import Recipe, record_recipe
from autograd.compiler.tape.runners import map_rows
from autograd.core.backward import Node
from autograd.core.ops import COPY
from autograd.core.value import make_node
from autograd.functions.elementwise import scalars
from autograd.support import recording
from autograd.weights import Array
from nn.parameters import Parameters, Span
from nn.reach import watched
from nn.rows import features, require_same_order

Loss = Callable[[Any, Any], Any]


def dtype_of(parameters: Parameters) -> np.dtype[Any]:
    """float32 if every layer is, and else float64."""
    types = [part.weights.array.dtype for part in parameters._parts if isinstance(part, Span)]
    return np.result_type(*types) if types else np.dtype(float)


def _example(values: list[Value]) -> Array:
    return shaped(values, (len(values),))  # type: ignore[no-any-return]


_predictors: WeakKeyDictionary[Any, tuple[object, Recipe, np.dtype[Any]]] = WeakKeyDictionary()


def predict(model: Any, X: Any) -> Array:
    """A model is recorded at each call, unless its `_form` vouches that nothing but its weights has changed."""
    recording.refuse("predict was called", "Its result would be frozen. Call the model itself instead.")
    require_same_order(X, getattr(model, "_columns", []))
    matrices: dict[Any, int] = {}
    form = (shape := model._form(matrices)) and (shape, matrices)
    known = _predictors.get(model) if form is not None else None
    if known and known[0] == form:
        _, recipe, dtype = known
        rows = features(X, dtype)
        if recipe.tape.inputs == rows.shape[1:]:
            return evaluate(recipe, [rows], recipe.captures.read(dtype))

    def outputs(x: list[Value]) -> Any:
        values = scalars(call(_example(x)))
        return values[0] if len(values) == 1 else values

    dtype = dtype_of(Parameters(model.parameters()))
    rows = features(X, dtype)
    with watched(model) as call:
        try:
            recipe = record_recipe(outputs, [[0.0] * rows.shape[1]], ())
        except ValueError as error:
            if np.ndim(X) == 1:
                raise ValueError(f"{error} A flat X is many rows of one feature; for one example pass [x].") from error
            raise
    if form is not None:
        _predictors[model] = form, recipe, dtype
    return evaluate(recipe, [rows], recipe.captures.read(dtype))


def evaluate(recipe: Recipe, data: Sequence[Array], sources: Sequence[Array], prefix: str = "") -> Array:
    """The first output of a recipe that has no gradient, for each row. A failed check names the first row to fail."""
    outputs = map_rows(recipe.tape, data, (True,) * len(data), sources)
    recipe.checks.raise_first(outputs, prefix)
    return outputs[0]


class RecordedLoss:
    """`loss(model(x), y)` for rows shaped like those of `X` and `y`, with its gradient by `parameters`."""

    def __init__(self, model: Callable[[Any], Any], loss: Loss, X: Array, y: Array, parameters: Parameters) -> None:
        recording.refuse("A model was trained", "A program would not repeat that. Train outside the compiled function.")
        if not callable(loss):
            raise TypeError(f"loss must be a function of (output, target), such as nn.cross_entropy, but is {loss!r}.")

        def row_loss(x: list[Value], target: Value | list[Value]) -> Value:
            results = scalars(loss(call(_example(x)), _example(target) if isinstance(target, list) else target))
            if len(results) != 1:
                raise TypeError(f"The loss must return one number for one example but returned {len(results)}.")
            return make_node(COPY, (results[0],))

        trained = dict.fromkeys(part.weights if isinstance(part, Span) else part for part in parameters._parts)
        self.parameters = parameters
        with watched(model, parameters) as call:
            self.recipe = record_recipe(row_loss, [X[0].tolist(), y[0].tolist()], list(trained))
        if not any(total.products or total.entries for total in self.recipe.sums):
            raise ValueError(
                "No gradient leads from the loss to the parameters that are to be trained. Check that the optimizer "
                "was made from this model's parameters(), and that the loss uses the output."
            )
        # Where each part of the parameters lies in a row of a `Descent`'s memory.
        captures, offsets = self.recipe.captures, source_offsets(self.recipe.tape)
        starts: dict[Node, int] = dict(zip(captures.matrices, offsets[1:], strict=False))
        starts |= {leaf: index for index, leaf in enumerate(captures.leaves)}
        self._slices = [
            slice(starts[part.weights] + part.start, starts[part.weights] + part.stop)
            if isinstance(part, Span)
            else slice(starts[part], starts[part] + 1)
            for part in parameters._parts
        ]
        self._loss_only: Recipe | None = None

    def pick(self, row: Array) -> Array:
        """From a row of the memory, the entries of the parameters, in their order and in float64."""
        return np.concatenate([row[place] for place in self._slices], dtype=float)

    def put(self, row: Array, numbers: Array) -> None:
        start = 0
        for place in self._slices:
            row[place] = numbers[start : (start := start + place.stop - place.start)]

    def penalised(self) -> Array:
        """For each parameter, whether the l2 penalty covers it: it does the weights of layers, but not their biases."""
        covered = np.concatenate(
            [
                part.of(part.weights.penalised()) if isinstance(part, Span) else [False]
                for part in self.parameters._parts
            ]
        )
        if not covered.any():
            raise ValueError(
                "l2 penalises the weights of layers and neurons, but none is being trained. Loose Values cannot be "
                "told from biases, so add their penalty in the loss."
            )
        return covered

    def losses(self, X: Array, y: Array, sources: Sequence[Array], prefix: str = "") -> Array:
        """Each row's loss, under the weights in `sources`."""
        self._loss_only = self._loss_only or self.recipe.without_gradient()
        return evaluate(self._loss_only, [X, y], sources, prefix)
