"""Functions that turn a function into its derivative: `grad`, `value_and_grad`, `jacobian` and `hessian`.

Each call hands `f` fresh nodes, even for an argument that is already a `Value`, and differentiates with respect to
those alone. In `grad(lambda x: x * grad(lambda y: x + y)(x))` the inner `y` is a copy of `x`, so the inner sweep cannot
mistake the captured `x` for its own variable.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from autograd.arrays.trees import as_scalars, holds_value, shaped
from autograd.arrays.vectors import Element, Vector, operands_of
from autograd.core.backward import Node, topological_order
from autograd.core.ops import COPY
from autograd.core.value import Value, make_node
from autograd.support import recording
from autograd.support.selected import add, settle
from autograd.transforms.bypass import refuse_bypass
from autograd.transforms.sweeps import dependents, numeric_sweep, symbolic_sweep

Function = Callable[..., Any]
Argnums = int | Sequence[int]


def grad(f: Function, argnums: Argnums = 0) -> Function:
    """The gradient of `f`, which returns one number, with respect to the arguments at `argnums`.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    """
    both = value_and_grad(f, argnums)
    return wraps(f, updated=())(lambda *args, **kwargs: both(*args, **kwargs)[1])


def value_and_grad(f: Function, argnums: Argnums = 0) -> Function:
    """Like `grad`, but the function returns `(value, gradient)`."""
    return wraps(f, updated=())(lambda *args, **kwargs: _differentiate(f, argnums, args, kwargs, scalar=True))


def jacobian(f: Function, argnums: Argnums = 0) -> Function:
    """The derivative of each output of `f` by each input, shaped `output.shape + argument.shape`."""
    return wraps(f, updated=())(lambda *args, **kwargs: _differentiate(f, argnums, args, kwargs, scalar=False)[1])


def hessian(f: Function, argnums: Argnums = 0) -> Function:
    """The second derivatives of `f`. With several `argnums` it gives a tuple of tuples of blocks."""
    if not isinstance(argnums, Sequence):
        return jacobian(jacobian(f, argnums), argnums)
    rows = [jacobian(jacobian(f, argnum), argnums) for argnum in argnums]
    return wraps(f, updated=())(lambda *args, **kwargs: tuple(row(*args, **kwargs) for row in rows))


def _positions(argnums: Argnums, count: int) -> list[int]:
    listed = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not all(-count <= argnum < count for argnum in listed):
        raise TypeError(f"argnums is {argnums}, but the function was called with {count} positional arguments.")
    return [argnum % count for argnum in listed]


def _differentiate(
    f: Function, argnums: Argnums, args: Sequence[Any], kwargs: dict[str, Any], scalar: bool
) -> tuple[Any, Any]:
    thread = recording.this_thread
    positions = _positions(argnums, len(args))
    names, since = {position: f"Argument {position}" for position in positions}, recording.now()
    derivation = thread.recording and thread.recording.derivation([args[i] for i in names], list(names.values()))
    if derivation:
        given, fresh, handed = (
            dict(zip(names, x, strict=True)) for x in (derivation.given, derivation.fresh, derivation.arguments)
        )
        keep_graph = True
    else:
        given = {position: as_scalars(args[position], name) for position, name in names.items()}
        keep_graph = thread.transforms > 0 or thread.recording is not None
        keep_graph = keep_graph or holds_value([[given.get(i, arg) for i, arg in enumerate(args)], kwargs])
        fresh = {
            i: [make_node(COPY, (x,)) if keep_graph else Value(x) for x in array.flat] for i, array in given.items()
        }
        handed = {i: shaped(fresh[i], array.shape) for i, array in given.items()}
    inputs = [x for values in fresh.values() for x in values]
    thread.transforms += 1
    try:
        result = recording.callee(f)(*[handed.get(i, arg) for i, arg in enumerate(args)], **kwargs)
        result = derivation.outputs(result) if derivation else as_scalars(result, "The function's result")
        if scalar and result.shape:
            raise TypeError(
                f"grad needs a function that returns one number but got shape {result.shape}; use jacobian."
            )
        if derivation and derivation.needs_statements:
            blocks = dict(zip(names, derivation.jacobians(result), strict=True))
            return result[()] if scalar else None, _chosen(blocks, positions, argnums)
    finally:
        thread.transforms -= 1
        if derivation:
            derivation.close()

    outputs = [x if isinstance(x, Value) else make_node(COPY, (x,)) for x in result.flat]
    nodes = topological_order(dict.fromkeys(outputs), since)
    refuse_bypass(args, given, fresh, nodes, since)
    keep_graph = keep_graph or (bool(nodes) and nodes[0]._order < since)
    if keep_graph and thread.recording is None:  # a recording has refused any edit already
        _refuse_edits(nodes, since)
    rows = _jacobian(outputs, inputs, nodes, since, keep_graph)

    blocks, start = {}, 0
    for position, values in fresh.items():
        entries = [entry for row in rows for entry in row[start : start + len(values)]]
        shape = result.shape + given[position].shape
        blocks[position] = shaped(_as_values(entries, since), shape) if keep_graph else shaped(entries, shape, float)
        start += len(values)
    return (None if not scalar else outputs[0] if keep_graph else outputs[0]._data), _chosen(blocks, positions, argnums)


def _chosen(blocks: dict[int, Any], positions: list[int], argnums: Argnums) -> Any:
    return tuple(blocks[i] for i in positions) if isinstance(argnums, Sequence) else blocks[positions[0]]


def _as_values(entries: list[Any], since: int) -> list[Value]:
    """Each as a node made after `since`. The gradient of k·x must not be k itself, or updating k would change it."""
    zero = make_node(COPY, (0.0,))  # most of a large Hessian
    entries = [zero if type(x) is float and x == 0.0 else x for x in entries]
    return [x if type(x) is Value and x._order >= since else make_node(COPY, (x,)) for x in entries]


def _refuse_edits(nodes: list[Node], since: int) -> None:
    """A gradient that is a graph reads each operand as it is now, so it must still hold the number that was used."""
    for node in nodes:
        if node._order < since or node._operation is None or type(node) is Element:
            continue
        if type(node) is Vector:
            node.check_current()
        for operand, used in zip(operands_of(node), node._numbers(), strict=True):
            if isinstance(operand, Value) and operand._data != used and used == used:
                raise RuntimeError(
                    f"A Value was changed from {used} to {operand._data} after the function had used it, so the "
                    "gradient would be wrong. Make the change outside the function that is differentiated."
                )


def _jacobian(outputs: list[Value], inputs: list[Value], nodes: list[Node], since: int, graph: bool) -> list[list[Any]]:
    """One row per output. `nodes` is what the outputs depend on."""
    if len(outputs) <= 2 * len(inputs) or not inputs:
        return _rows(outputs, inputs, nodes, since, graph, dependents(nodes, inputs) if graph else None)
    # A sweep per output would cross a shared trunk, such as a simulation, again and again. The gradient for upstream
    # gradients u is Jᵀu, which is linear in u, so differentiating it by u gives the columns: one sweep per input.
    wanted = dependents(nodes, inputs)
    start = recording.now()
    upstream = [make_node(COPY, (1.0,)) for _ in outputs]
    seeds: dict[Node, Any] = {}
    for output, u in zip(outputs, upstream, strict=True):
        seeds[output] = add(seeds.get(output), u)
    gradients = symbolic_sweep(nodes, seeds, wanted, since)
    products = _as_values([settle(gradients.get(x, 0.0)) for x in inputs], since)
    made = topological_order(dict.fromkeys(products), start)
    columns = _rows(products, upstream, made, start, graph, dependents(made, upstream))
    return [list(row) for row in zip(*columns, strict=True)]


def _rows(
    outputs: list[Value], inputs: list[Value], nodes: list[Node], since: int, graph: bool, wanted: set[Node] | None
) -> list[list[Any]]:
    """One sweep per output, over the `wanted` nodes if those are given."""
    rows = []
    for output in outputs:
        own = nodes if len(outputs) == 1 else topological_order((output,), since)
        if wanted is not None:
            own = [node for node in own if node in wanted]
        if graph or not own:
            gradients = symbolic_sweep(own, {output: 1.0}, wanted or set(), since)
            rows.append([settle(gradients.get(x, 0.0)) for x in inputs])
        else:
            gradients = numeric_sweep(own)
            rows.append([gradients.get(x, 0.0) for x in inputs])
    return rows
