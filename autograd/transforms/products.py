"""The Jacobian times a vector, from the right (`jvp`) and from the left (`vjp`), without forming it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd.arrays.objects import is_long, is_proxy
from autograd.arrays.trees import as_scalars, flatten, leaves_in, paths, unflatten
from autograd.functions.elementwise import elementwise
from autograd.functions.selection import ALONG
from autograd.support import recording
from autograd.transforms.runs import Function, Run, pair


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> tuple[Any, ...]:
    """`f(*primals)`, and how fast it changes as the arguments move along `tangents`. With `has_aux`, also `aux`.

    That is the derivative of f(x + t·v) by the one number t, at 0, so `compile` takes it in forward mode.

    >>> jvp(lambda x, y: x * y, (2.0, 3.0), (1.0, 10.0))
    (6.0, 23.0)
    """
    form, leaves = flatten(_by_position(primals, "primals"), "primals")
    if len(_by_position(tangents, "tangents")) != len(form):
        raise TypeError(f"jvp needs one tangent for each primal but got {len(tangents)} for {len(form)}.")
    points = [_as_array(x, name) for name, x in leaves]
    directions = _arrays_like(_by_position(tangents, "tangents"), form, points, "tangents")
    moved: list[list[Any]] = []  # the nodes that `f` is handed, which it may overwrite in its arrays

    def along(t: Any) -> Any:
        arrays = [elementwise(ALONG, _item(x), t, _item(v)) for x, v in zip(points, directions, strict=True)]
        moved[:] = [[] if is_proxy(x) else np.asarray(x, object).ravel().tolist() for x in arrays]
        return recording.callee(f)(*unflatten(form, arrays).values())

    run = Run(along, [0.0], {}, [0], has_aux)
    run.refuse_bypass([x for _, x in leaves], points, moved)
    both = run.value(), unflatten(run.form, [by_t for (by_t,) in run.jacobians()])
    return (*both, run.aux()) if has_aux else both


def vjp(f: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`f(*primals)`, and a function from its upstream gradient to a tuple of each argument's gradient.

    With `has_aux`, `aux` comes third.

    >>> value, pull_back = vjp(lambda x, y: x * y, 2.0, 3.0)
    >>> pull_back(10.0)
    (30.0, 20.0)
    """
    positions = range(len(primals))
    with_the_same_draws = (recording.this_thread.recording or recording.Recording()).draws_from_here()
    run = Run(f, primals, {}, positions, has_aux, derives=False)
    if run.has_statements:
        points = run.by_position([x.copy() if x.shape else x[()] for x in run.inputs])
        require_unchanged = run.derivation.watch(f)

    def replayed(upstream: list[Any]) -> list[Any]:
        """A loop leaves no graph to sweep later, so this is the gradient of upstream · f, which runs `f` again."""

        def weighted(*args: Any) -> Any:
            result = recording.callee(f)(*args)
            _, outputs = flatten(pair(result)[0] if has_aux else result, "The function's result")
            return sum(np.sum(_as_array(y, name) * u) for (name, y), u in zip(outputs, upstream, strict=True))

        require_unchanged()
        again: Run = with_the_same_draws(lambda: Run(weighted, list(points.values()), {}, positions, False))
        return again.jacobians()[0]

    def pull_back(cotangent: Any) -> tuple[Any, ...]:
        upstream = _arrays_like(cotangent, run.form, run.results, "cotangent")
        gradients = replayed(upstream) if run.has_statements else run.pulled_back(upstream)
        return tuple(run.by_position(gradients).values())

    return (run.value(), pull_back, run.aux()) if has_aux else (run.value(), pull_back)


def _by_position(arguments: Sequence[Any], name: str) -> dict[int, Any]:
    """As a dict, since a tuple of numbers would count as one array."""
    if not isinstance(arguments, (tuple, list)):
        raise TypeError(
            f"{name} must be a tuple with an entry for each argument but is of type {type(arguments).__name__}; "
            "for one argument write jvp(f, (x,), (v,))."
        )
    return dict(enumerate(arguments))


def _arrays_like(tree: Any, form: Any, arrays: Sequence[Any], name: str) -> list[Any]:
    """The leaves of `tree`, which must have this form and the shapes of these arrays."""
    names = paths(form, name)
    found = [_as_array(recording.present(x), path) for path, x in zip(names, leaves_in(tree, form, name), strict=True)]
    for path, x, wanted in zip(names, found, arrays, strict=True):
        if x.shape != wanted.shape:
            raise ValueError(f"{path} must have the shape {wanted.shape} of what it belongs to, but has {x.shape}.")
    return found


def _as_array(x: Any, name: str) -> Any:
    return x if is_proxy(x) or is_long(x) else as_scalars(x, name)


def _item(array: Any) -> Any:
    return array if array.shape else array[()]
