"""Linear algebra on Values, under NumPy's names. These take lists and object arrays too, and stacks of matrices.

Here the shapes are checked. The mathematics is in `arrays/loops/linalg.py`.

>>> import autograd
>>> autograd.grad(lambda t: det([[t, 1], [2, t]]))(4.0)
8.0
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from autograd.arrays.dispatch import implements, records
from autograd.arrays.indexing import choose
from autograd.arrays.interface import as_array, as_operand, broadcast, is_numbers, moved_last, run
from autograd.arrays.loops import linalg as loops
from autograd.functions.named import array_call, is_outermost
from autograd.functions.requiring import require

__all__ = [
    "LinAlgError",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "matrix_power",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svdvals",
]
F = TypeVar("F", bound=Callable[..., Any])


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


def _also_numpys(ours: F) -> F:
    """NumPy's function of that name runs this one on Values, and this one runs NumPy's on plain numbers."""
    theirs = getattr(np.linalg, ours.__name__)

    @wraps(ours)
    def function(*args: Any, **options: Any) -> Any:
        args = tuple(as_array(x) if k < arrays else x for k, x in enumerate(args))
        numbers = len(args) >= arrays and all(map(is_numbers, args[:arrays]))
        if not numbers and is_outermost():
            return array_call(ours.__name__, lambda: ours(*args, **options), args, options)
        return (theirs if numbers else ours)(*args, **options)

    arrays = 2 if ours.__name__ in ("solve", "lstsq") else 1
    return cast(F, implements(theirs)(function))


def _matrices(a: Any, square: bool = True) -> Any:
    a = as_array(a)
    if a.ndim < 2:
        raise LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    if square and a.shape[-1] != a.shape[-2]:
        raise LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _last(a: Any, index: int) -> Any:
    return as_operand(a[..., index])


@_also_numpys
def cholesky(a: Any, *, upper: bool = False) -> Any:
    """The lower triangular L with `L @ L.T == a`. As in NumPy, only the lower triangle of `a` is read."""
    a = _matrices(a)
    return cholesky(a.mT).mT if upper else run(loops.for_each_matrix, loops.cholesky, a.shape[-2:], a)


@_also_numpys
def solve(a: Any, b: Any) -> Any:
    """The x with `a @ x == b`."""
    a, b = _matrices(a), as_array(b)
    if b.ndim == 1:
        return solve(a, b[:, None])[..., 0]
    if b.ndim == 0 or b.shape[-2] != a.shape[-1]:
        raise ValueError(f"solve needs as many rows in b as in a but got shapes {a.shape} and {b.shape}.")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = broadcast(a, batch + a.shape[-2:]), broadcast(b, batch + b.shape[-2:])
    return run(loops.for_each_matrix, loops.solve, b.shape[-2:], a, b)


@_also_numpys
def inv(a: Any) -> Any:
    """The inverse."""
    return solve(a, np.eye(_matrices(a).shape[-1]))


@_also_numpys
def det(a: Any) -> Any:
    """The determinant. Its derivatives are right at a singular matrix too."""
    return run(loops.for_each_matrix, loops.determinant, (), _matrices(a))


@_also_numpys
def slogdet(a: Any) -> SlogdetResult:
    """The sign of the determinant, and the logarithm of its size."""
    both = run(loops.for_each_matrix, loops.sign_and_log_determinant, (2,), _matrices(a))
    return SlogdetResult(_last(both, 0), _last(both, 1))


@_also_numpys
def matrix_power(a: Any, n: int) -> Any:
    """`a @ a @ ...`, by repeated squaring."""
    a = _matrices(a)
    if n < 0:
        return matrix_power(inv(a), -n)
    if n < 2:
        return a if n else np.zeros_like(a) + np.eye(a.shape[-1])
    rest = matrix_power(a @ a, n // 2)
    return rest @ a if n % 2 else rest


@_also_numpys
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A norm of vectors or of matrices. The Euclidean one is `autograd.norm`, which cannot overflow."""
    x = as_array(x)
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if len(axes) not in (1, 2) and (ord is not None or axis is not None):
        raise ValueError("Improper number of dimensions to norm.")
    if ord is None or ord == (2 if len(axes) == 1 else "fro"):
        return np.hypot.reduce(x, axes, keepdims=keepdims)  # type: ignore[call-overload]
    out = (_vector_norm if len(axes) == 1 else _matrix_norm)(moved_last(x, axes), ord)
    return np.expand_dims(as_array(out), axes) if keepdims else out


def _vector_norm(x: Any, order: Any) -> Any:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if abs(order) == math.inf:
        return np.abs(x).max(-1) if order > 0 else np.abs(x).min(-1)
    if order in (0, 1):
        return np.sum(np.abs(x) if order else choose(x != 0, 1.0, 0.0), -1)
    return np.sum(np.abs(x) ** order, -1) ** (1 / order)


def _matrix_norm(x: Any, order: Any) -> Any:
    if order == "nuc":
        return svdvals(x).sum(-1)
    if order not in (1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError("Invalid norm order for matrices.")
    sizes = svdvals(x) if abs(order) == 2 else np.abs(x).sum(-2 if abs(order) == 1 else -1)
    return sizes.max(-1) if order > 0 else sizes.min(-1)


def _diagonalized(a: Any, triangle: str) -> EighResult:
    a = _matrices(a)
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    n = a.shape[-1]
    both = run(loops.for_each_matrix, loops.diagonalize, (n + 1, n), a if triangle.upper() == "L" else a.mT)
    return EighResult(both[..., 0, :], both[..., 1:, :])


@_also_numpys
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    """The eigenvalues of a symmetric matrix, in rising order."""
    return _diagonalized(a, UPLO).eigenvalues


@_also_numpys
def eigh(a: Any, UPLO: str = "L") -> EighResult:
    """Those, which must differ, and the eigenvectors as columns. The sign of each may differ from NumPy's."""
    result = _diagonalized(a, UPLO)
    run(loops.require_distinct, result.eigenvalues.reshape(-1, result.eigenvalues.shape[-1]))
    return result


@_also_numpys
def svdvals(x: Any) -> Any:
    """The singular values, in falling order. They are eigenvalues of [[0, xᵀ], [x, 0]]."""
    x = _matrices(x, square=False)
    *batch, m, n = x.shape
    return eigvalsh(np.pad(x, [(0, 0)] * len(batch) + [(n, 0), (0, m)]))[..., ::-1][..., : min(m, n)]


def _triangulated(name: str, a: Any, beside: Any) -> tuple[Any, Any]:
    """R and Qᵀ `beside`, where `a = Q @ R`."""
    if a.ndim != 2:
        raise LinAlgError(f"{name} takes one matrix of Values but got shape {a.shape}; loop over a stack of them.")
    n, size = a.shape[1], min(a.shape)
    both = run(loops.triangulate, np.concatenate([a, beside], 1), n)
    run(loops.require_full_rank, both[:size, :size], sys.float_info.epsilon * max(a.shape))
    return both[:, :n], both[:, n:]


@_also_numpys
def qr(a: Any, mode: str = "reduced") -> Any:
    """Orthonormal columns Q and an upper triangular R with `Q @ R == a`, for a matrix of full rank."""
    a = _matrices(a, square=False)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr of Values takes the mode 'reduced', 'complete' or 'r' but got {mode!r}.")
    r, turned = _triangulated("qr", a, np.eye(len(a), 0 if mode == "r" else len(a)))
    size = len(a) if mode == "complete" else min(a.shape)
    return r[:size] if mode == "r" else QRResult(turned[:size].T, r[:size])


def _least_squares(a: Any, b: Any) -> tuple[Any, Any, Any]:
    """The solution, the sums of squared residuals, and a square matrix with the singular values of `a`."""
    if b.ndim not in (1, 2) or len(b) != len(a):
        raise LinAlgError("Incompatible dimensions")
    m, n = a.shape[-2:]
    if m < n:
        q, r = qr(a.T)
        return q @ solve(r.T, b), np.empty(0), r
    r, turned = _triangulated("lstsq", a, b.reshape(m, -1))
    residuals = np.sum(turned[n:] ** 2, 0) if m > n else np.empty(0)
    return solve(r[:n], turned[:n]).reshape(n, *b.shape[1:]), residuals, r[:n]


@_also_numpys
def lstsq(a: Any, b: Any, rcond: float | None = None) -> tuple[Any, Any, int, Any]:
    """The x that brings `a @ x` nearest to `b`, the residuals, the rank and the singular values. `a` has full rank."""
    a, b = _matrices(a, square=False), as_array(b)
    x, residuals, r = _least_squares(a, b)
    sizes = svdvals(r)
    if rcond is not None and rcond > 0:
        require(sizes[-1] > rcond * sizes[0], "lstsq cannot drop a singular value below rcond; add a ridge penalty.")
    return x, residuals, len(r), sizes


@_also_numpys
def pinv(a: Any) -> Any:
    """The pseudo-inverse of a matrix of full rank."""
    a = _matrices(a, square=False)
    if a.shape[-2] < a.shape[-1]:
        return pinv(a.mT).mT
    q, r = qr(a)
    return solve(r, q.T)


@implements(np.polyfit)
def _polyfit(x: Any, y: Any, deg: int, *, w: Any = None) -> Any:
    powers, y = np.vander(as_array(x), deg + 1), as_array(y)
    if w is not None:
        powers, y = powers * as_array(w)[:, None], (y.T * as_array(w)).T
    return _least_squares(as_array(powers), y)[0]


@implements(np.linalg.cond)
def _cond(x: Any, p: Any = None) -> Any:
    if p in (None, 2):
        sizes = svdvals(x)
        return _last(sizes, 0) / _last(sizes, -1)
    return norm(x, p, (-2, -1)) * norm(inv(x), p, (-2, -1))


@implements(np.linalg.vector_norm)
def _vector_norm_of_any_shape(x: Any, *, axis: int | None = None, keepdims: bool = False, ord: Any = 2) -> Any:
    if axis is not None:
        return norm(x, ord, axis, keepdims)
    return norm(x.ravel(), ord, keepdims=True).reshape((1,) * x.ndim) if keepdims else norm(x.ravel(), ord)


implements(np.linalg.matrix_norm)(lambda x, *, keepdims=False, ord="fro": norm(x, ord, (-2, -1), keepdims))
records(np.linalg.multi_dot)(lambda arrays: reduce(np.dot, arrays))
