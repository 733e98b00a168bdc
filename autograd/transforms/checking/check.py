"""`gradcheck` itself: from the user's function to a table or an error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

from autograd.arrays.trees import argument_names, as_scalars, flatten, numbers, shaped, unflatten
from autograd.core.backward import topological_order
from autograd.core.value import Value
from autograd.functions.elementwise import scalars
from autograd.support.arguments import count
from autograd.transforms.checking.blame import cause, wrong_primitive
from autograd.transforms.checking.differences import UNDEFINED
from autograd.transforms.checking.probing import Comparison, as_node, compare
from autograd.transforms.checking.table import GradcheckError, Row, Table
from autograd.transforms.nans import describe_nan


def gradcheck(f: Callable[..., Any], *args: Any, order: int = 1, wrt: Value | Iterable[Value] | None = None) -> Table:
    """Compare each derivative of `f(*args)`, up to `order`, with finite differences, and return them as a table.

    It varies the arguments, or else the leaves `wrt`, which it restores. No `.grad` changes. A mismatch raises
    `GradcheckError`, an `AssertionError`. A point with a different slope on each side is listed as a kink and does not.

    >>> gradcheck(lambda x, y: x.relu() + 3 * y, 0.0, 2.0).kinks[0].name
    '∂f/∂x'
    """
    order = count(order, "order")
    names, arguments = _vary_arguments(f, args) if wrt is None else (_vary_leaves(wrt), lambda: args)
    leaves = list(names)
    if not leaves:
        raise ValueError("gradcheck has nothing to vary; pass f's arguments, or leaves as wrt=model.parameters().")

    def outputs() -> list[Value]:
        _, parts = flatten(f(*arguments()), "The function's result")
        return [as_node(x) for name, part in parts for x in as_scalars(part, name).flat]

    results = outputs()
    _require_checkable(results, outputs())

    def as_row(found: Comparison) -> Row:
        output, *inputs = found.path
        return Row(
            "f" if len(results) == 1 else f"f[{output}]",
            tuple(names[leaves[i]] for i in inputs),
            found.gradient,
            *(*found.slopes, UNDEFINED)[0],
            found.left.value,
            found.right.value,
            found.status,
        )

    table = Table([])
    for current in range(1, order + 1):
        comparisons = sorted(compare(outputs, leaves, current), key=lambda found: found.path)
        table.rows += map(as_row, comparisons)
        for found in comparisons:
            if found.status == "mismatch":
                row, (output, *inputs) = as_row(found), found.path
                _fail(
                    f"{row.name} is {row.gradient:.9g} at {row.inputs[-1]} = {leaves[inputs[-1]].data:.9g}, "
                    f"but finite differences give {row.estimate:.9g}.",
                    cause(results[output], [leaves[i] for i in inputs], found),
                    table,
                )
        if hidden := wrong_primitive(results, leaves, current):
            _fail(f"The derivative by {names[leaves[hidden[0]]]} crosses a wrong rule.", hidden[1], table)
    if all(row.status == "unchecked" for row in table.rows):
        raise ValueError("gradcheck found no finite slope beside this point to compare with; choose another point.")
    return table


def _fail(problem: str, reason: str, table: Table) -> NoReturn:
    error = GradcheckError(f"{problem}\n{reason}\n\n{table}")
    error.table = table
    raise error


def _vary_arguments(f: Callable[..., Any], args: Sequence[Any]) -> tuple[dict[Value, str], Callable[[], Sequence[Any]]]:
    """A fresh leaf for each number in the arguments, with its name, and what builds the arguments from them."""
    names: dict[Value, str] = {}
    forms, groups = [], []
    for argument, tree in zip(argument_names(f, len(args)), args, strict=True):
        form, parts = flatten(tree, argument)
        forms.append(form)
        for name, part in parts:
            array = as_scalars(part, f"The argument {name}")
            group = [Value(numbers(x)) for x in array.flat]
            for leaf, index in zip(group, np.ndindex(array.shape), strict=True):
                names[leaf] = getattr(array[index], "label", "") or (f"{name}{list(index)}" if index else name)
            groups.append((group, array.shape))
    return names, lambda: unflatten(forms, [shaped(group, shape) for group, shape in groups])


def _vary_leaves(wrt: Value | Iterable[Value]) -> dict[Value, str]:
    names: dict[Value, str] = {}
    for i, leaf in enumerate(scalars(wrt)):
        if not isinstance(leaf, Value) or leaf.op:
            got = f"the result of {leaf.op}" if isinstance(leaf, Value) else f"the number {leaf}"
            raise TypeError(f"wrt takes leaves, such as model.parameters(), but wrt[{i}] is {got}.")
        names.setdefault(leaf, leaf.label or f"wrt[{i}]")
    return names


def _require_checkable(results: list[Value], again: list[Value]) -> None:
    if not results:
        raise ValueError("gradcheck needs a function that returns at least one number, but it returned none.")
    for result in results:
        if math.isnan(result.data):
            origin = describe_nan(topological_order((result,)))
            raise ValueError(f"gradcheck needs a point where the function is defined, but {origin}.")
    if numbers(results) != numbers(again):
        raise ValueError(
            "gradcheck needs a function that repeats itself, but two calls gave different results. "
            "Draw any random numbers outside it, or call autograd.random.seed(0) at its start."
        )
