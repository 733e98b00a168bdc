"""Functions that turn a function into its derivative: `grad`, `value_and_grad`, `jacobian` and `hessian`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import wraps
from typing import Any

from autograd.arrays.trees import unflatten
from autograd.transforms.runs import Function, Run

Argnums = int | Sequence[int]


def grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The gradient of `f`, which returns one number, with respect to the arguments at `argnums`.

    With `has_aux`, `f` returns `(number, aux)` and the new function `(gradient, aux)`.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    >>> grad(lambda p: p["a"] * p["b"])({"a": 2, "b": 5})
    {'a': 5.0, 'b': 2.0}
    """
    both = value_and_grad(f, argnums, has_aux)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, slopes = both(*args, **kwargs)
        return (slopes, value[1]) if has_aux else slopes

    return wraps(f, updated=())(gradient)


def value_and_grad(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """Like `grad`, but the function returns `(value, gradient)`, or `((value, aux), gradient)`."""

    def both(*args: Any, **kwargs: Any) -> Any:
        positions = _positions(argnums, len(args))
        run = Run(f, args, kwargs, positions, has_aux)
        if run.form is not ... or run.results[0].shape:
            got = f"shape {run.results[0].shape}" if run.form is ... else f"a {type(run.form).__name__}"
            raise TypeError(
                f"grad needs a function that returns one number but got {got}; use jacobian, or has_aux=True for "
                "a pair of the number and something else."
            )
        return (run.value(), run.aux()) if has_aux else run.value(), _derivatives(run, argnums, positions)

    return wraps(f, updated=())(both)


def jacobian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The derivative of each output of `f` by each input, shaped `output.shape + argument.shape`.

    For trees it has the form of the result, with the form of the argument in place of each leaf.
    """

    def derivatives(*args: Any, **kwargs: Any) -> Any:
        positions = _positions(argnums, len(args))
        run = Run(f, args, kwargs, positions, has_aux)
        blocks = _derivatives(run, argnums, positions)
        return (blocks, run.aux()) if has_aux else blocks

    return wraps(f, updated=())(derivatives)


def hessian(f: Function, argnums: Argnums = 0, has_aux: bool = False) -> Function:
    """The second derivatives of `f`. With several `argnums` it gives a tuple of tuples of blocks."""
    if not isinstance(argnums, Sequence):
        return jacobian(jacobian(f, argnums, has_aux), argnums, has_aux)
    rows = [jacobian(jacobian(f, argnum, has_aux), argnums, has_aux) for argnum in argnums]

    def blocks(*args: Any, **kwargs: Any) -> Any:
        found = tuple(row(*args, **kwargs) for row in rows)
        return (tuple(row for row, _ in found), found[0][1]) if has_aux else found

    return wraps(f, updated=())(blocks)


def _positions(argnums: Argnums, count: int) -> list[int]:
    if type(argnums) is int and 0 <= argnums < count:
        return [argnums]
    listed = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    if not all(-count <= argnum < count for argnum in listed):
        raise TypeError(f"argnums is {argnums}, but the function was called with {count} positional arguments.")
    return [argnum % count for argnum in listed]


def _derivatives(run: Run, argnums: Argnums, positions: list[int]) -> Any:
    found = []
    for blocks in run.jacobians():
        trees = run.by_position(blocks)
        found.append(tuple(trees[i] for i in positions) if isinstance(argnums, Sequence) else trees[positions[0]])
    return unflatten(run.form, found)
