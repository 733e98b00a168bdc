"""What lanes add to one entry: the sum of a value, or of a product of two, along some axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from autograd.compiler.interpreter.lanes import Lanes

Shape = tuple[int, ...]


def total(factors: Sequence[Any], lanes: Lanes, kept: Shape) -> tuple[Any, Any]:
    """Sum along the axes on which `kept` is 1. Return that, and the mask of the sums that any running lane is in."""
    mask, full = lanes.mask, lanes.shape
    if kept == full:
        return factors[0] * factors[1] if factors[1:] else factors[0], mask
    axes = tuple([k for k, length in enumerate(kept) if length == 1])
    if mask is not None and (summed := _padded(mask, full).any(axes, keepdims=True)).size < mask.size:
        factors, mask = _zeroed(factors, mask), summed
    a, *rest = [_padded(x, full) for x in factors]
    if rest:
        return _contracted(a, rest[0], full, kept), mask
    if any(a.shape[k] == 1 for k in axes):
        a = np.broadcast_to(a, [full[k] if k in axes else length for k, length in enumerate(a.shape)])
    return np.add.reduce(a, axes, a.dtype, keepdims=True), mask


def _padded(x: Any, full: Shape) -> Any:
    return x if x.ndim == len(full) else x.reshape((1,) * (len(full) - x.ndim) + x.shape)


def _zeroed(factors: Sequence[Any], mask: Any) -> list[Any]:
    """One zero is enough unless the other factor is not finite. The mask may enlarge a factor, as it does weights."""
    first, *rest = sorted(factors, key=lambda x: np.broadcast(x, mask).size)
    zero = first.dtype.type(0)
    return [np.where(mask, first, zero), *(x if np.isfinite(x).all() else np.where(mask, x, zero) for x in rest)]


def _contracted(a: Any, b: Any, full: Shape, kept: Shape) -> Any:
    if (steps := _as_matrices(a.shape, b.shape, kept)) is not None:
        a_order, a_shape, b_order, b_shape, shape, order = steps
        product = a.transpose(a_order).reshape(a_shape) @ b.transpose(b_order).reshape(b_shape)
        return product.reshape(shape).transpose(order)
    every = list(range(len(full)))
    product = np.einsum(np.broadcast_to(a, full), every, b, every, [k for k in every if kept[k] > 1])
    return product.reshape(kept)


@lru_cache(4096)
def _as_matrices(a: Shape, b: Shape, kept: Shape) -> tuple[Shape, ...] | None:
    """How to make the factors two stacks of matrices, and their product an array of lanes again."""
    stack, rows, columns, inner = (list[int]() for _ in range(4))
    for k, length in enumerate(kept):
        if length > 1:
            (rows if b[k] == 1 else columns if a[k] == 1 else stack).append(k)
        elif a[k] == b[k] > 1:
            inner.append(k)
        else:
            return None
    if not rows and not columns:  # dot products
        return None

    def sizes(shape: Shape, *groups: list[int]) -> Shape:
        return tuple(math.prod(shape[k] for k in group) for group in groups)

    result = stack + rows + columns + inner
    return (
        (*stack, *rows, *inner, *columns),
        sizes(a, stack, rows, inner),
        (*stack, *inner, *columns, *rows),
        sizes(b, stack, inner, columns),
        tuple(1 if k in inner else max(a[k], b[k]) for k in result),
        tuple(map(result.index, range(len(kept)))),
    )
