"""Loops that compute, copy or fetch each element by itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd.arrays.interface import Shape, shape_of, zeros
from autograd.arrays.loops.nests import Index, each


def mapped(function: Callable[..., Any], shape: Shape, kind: type, *operands: Any) -> Any:
    """`function` of each element. An operand is a scalar or has that shape."""
    out = zeros(shape, kind)

    def element(index: Index) -> None:
        out[index] = function(*[x[index] if shape_of(x) else x for x in operands])

    each(shape, element)
    return out


def copy_into(target: Any, source: Any) -> None:
    """The source is a scalar, or has the shape of the target and does not overlap it."""
    shape = shape_of(source)

    def element(index: Index) -> None:
        target[index] = source[index] if shape else source

    each(target.shape, element)


def copy_of(a: Any) -> Any:
    """The same numbers, as floats, in a new array."""
    out = zeros(a.shape)
    copy_into(out, a)
    return out


def whole(a: Any) -> Any:
    """Each element rounded towards 0, as an int."""
    out = zeros(a.shape, int)

    def element(index: Index) -> None:
        out[index] = int(a[index])

    each(a.shape, element)
    return out


def counting(n: int) -> Any:
    """0, 1, ..., n - 1."""
    out = zeros(n, int)
    for i in range(n):
        out[i] = i
    return out


def gather(a: Any, indices: list[Any], kind: type) -> Any:
    """`a[indices]`, for one array of indices, all of one shape, for each of the first axes of `a`."""
    places, rest = indices[0].shape, a.shape[len(indices) :]
    out = zeros(places + rest, kind)

    def row(place: Index) -> None:
        chosen = tuple([index[place] for index in indices])

        def element(inner: Index) -> None:
            out[place + inner] = a[chosen + inner]

        each(rest, element)

    each(places, row)
    return out


def scatter(a: Any, indices: list[Any], values: Any, combine: Callable[[Any, Any], Any] | None) -> None:
    """`a[indices] = values`. With `combine`, each value is combined with what is there, as by `np.add.at`."""

    def row(place: Index) -> None:
        chosen = tuple([index[place] for index in indices])

        def element(inner: Index) -> None:
            value = values[place + inner]
            a[chosen + inner] = value if combine is None else combine(a[chosen + inner], value)

        each(a.shape[len(indices) :], element)

    each(indices[0].shape, row)
