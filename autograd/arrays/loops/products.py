"""Sums of products. Axes before those named are a batch."""

from __future__ import annotations

from typing import Any

from autograd.arrays.interface import zeros
from autograd.arrays.loops.nests import Index, each, fold


def matrix_product(a: Any, b: Any, kind: type) -> Any:
    """(n, m) by (m, p). Each row of the result is a weighted sum of the rows of `b`."""
    n, m, p = a.shape[-2], a.shape[-1], b.shape[-1]
    out = zeros((*a.shape[:-1], p), kind)

    def one(batch: Index) -> None:
        for i in range(n):
            for k in range(m):
                for j in range(p):
                    out[(*batch, i, j)] += a[(*batch, i, k)] * b[(*batch, k, j)]

    each(a.shape[:-2], one)
    return out


def sum_of_products(factors: list[Any], kept: int, kind: type) -> Any:
    """Multiply arrays of one shape element by element, and sum over all but the first `kept` axes."""
    shape = factors[0].shape

    def add(total: Any, index: Index) -> Any:
        product = factors[0][index]
        for factor in factors[1:]:
            product = product * factor[index]
        return total + product

    if kept == 0:
        return fold(shape, add, kind(0))
    out = zeros(shape[:kept], kind)

    def element(start: Index) -> None:
        out[start] = fold(shape, add, kind(0), start)

    each(out.shape, element)
    return out


def convolve(a: Any, v: Any, kind: type) -> Any:
    """The full convolution, which is also the product of two polynomials."""
    out = zeros(len(a) + len(v) - 1, kind)
    for k in range(len(v)):
        for i in range(len(a)):
            out[i + k] += a[i] * v[k]
    return out


def horner(coefficients: Any, x: Any) -> Any:
    """A polynomial at each of the points `x`. The highest power comes first."""
    out = zeros(x.shape)

    def element(index: Index) -> None:
        total = 0.0
        for k in range(len(coefficients)):
            total = total * x[index] + coefficients[k]
        out[index] = total

    each(x.shape, element)
    return out
