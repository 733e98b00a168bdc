"""Linear algebra that the solvers share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from scipy.linalg import lapack

from autograd.support import blas
from autograd.weights import Array

Solve = Callable[[Array], Array]

_CACHED_NUMBERS = 2**17


def blocks(rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Runs of rows, each short enough for `width` numbers per row to stay in the processor's cache."""
    size = max(least, _CACHED_NUMBERS // max(width, 1))
    return (slice(start, start + size) for start in range(0, rows, size))


def cholesky(matrix: Array, diagonal: Array) -> Solve:
    """What solves `(matrix + diag(diagonal))·x = b`, for a matrix that is positive semidefinite but for rounding.

    If rounding has the upper hand, the diagonal is raised a little. That damps a Newton step but moves no optimum.
    """
    total = matrix.diagonal() + diagonal
    if not np.isfinite(total).all():
        raise ValueError("Products of the features overflow; scale the features, for instance with StandardScaler.")
    total[total == 0] = 1.0
    for damping in (0.0, 1e-15, 1e-13, 1e-11, 1e-8, 1e-5):
        damped = matrix.copy()
        np.fill_diagonal(damped, total * (1 + damping))
        factor, failed = lapack.dpotrf(damped.T, lower=True, overwrite_a=True, clean=False)
        if not failed:
            return lambda b: lapack.dpotrs(factor, b, lower=True)[0]
    raise np.linalg.LinAlgError("The matrix is not positive semidefinite.")


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and keep NumPy quiet: the solvers check for overflow themselves.

    NumPy and SciPy each bring a pool whose idle threads spin, so alternating between them on small matrices is many
    times slower than using no pool. One thread also gives the same bits here as in a worker of a parallel search.
    """
    with np.errstate(all="ignore"), blas.single_threaded():
        yield
