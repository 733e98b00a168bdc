"""Decompositions of one matrix, and what follows from them.

Where it can, each writes a cell once, as a dot product of cells that are already final. Nothing that the way back needs
is then overwritten. Neighbouring dot products do not need one another, so the processor overlaps them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.linalg import LinAlgError

from autograd.arrays.interface import Shape, zeros, zeros_to_fill
from autograd.arrays.loops.elements import copy_into, copy_of, counting, mapped
from autograd.arrays.loops.nests import Index, each
from autograd.arrays.loops.ordering import before
from autograd.arrays.loops.products import matrix_product
from autograd.arrays.scalars import divide
from autograd.core.ops import LOG, SIGN, SQRT
from autograd.functions.reductions import STOP_GRADIENT
from autograd.support.recording import highest_order


def for_each_matrix(function: Callable[..., Any], shape: Shape, *stacks: Any) -> Any:
    """Apply `function`, whose result has `shape`, to each matrix of the stacks."""
    batch = stacks[0].shape[:-2]
    if not batch:
        return function(*stacks)
    out = zeros(batch + shape)

    def one(index: Index) -> None:
        result = function(*[stack[index] for stack in stacks])
        if shape:
            copy_into(out[index], result)
        else:
            out[index] = result

    each(batch, one)
    return out


def _less_dot(total: Any, a: Any, i: int, b: Any, j: int, count: int) -> Any:
    """`total - a[i, :count] @ b[j, :count]`."""
    for k in range(count):
        total = total - a[i, k] * b[j, k]
    return total


def cholesky(a: Any) -> Any:
    """The lower triangular L with L Lᵀ = A. It reads the lower triangle of A alone."""
    n = len(a)
    lower = zeros_to_fill((n, n))
    for j in range(n):
        square = _less_dot(a[j, j], lower, j, lower, j, j)
        if square <= 0.0:
            raise LinAlgError("Matrix is not positive definite")
        lower[j, j] = SQRT(square)
        for i in range(j + 1, n):
            lower[i, j] = _less_dot(a[i, j], lower, i, lower, j, j) / lower[j, j]
    return copy_of(lower)


def eliminate(a: Any) -> tuple[Any, Any, Any, Any]:
    """Crout's elimination, a column of L and a row of U at a time, with the largest pivot: `a[order] = L U`.

    Rows stay where they are, so L[i, k] is `lower[order[i], k]`. U[k, j] is `upper[j, k]`. The sign is that of `order`.
    """
    n = len(a)
    lower, upper = zeros_to_fill((n, n)), zeros_to_fill((n, n))
    column, order, sign = zeros(n), counting(n), 1.0
    for j in range(n):
        best, largest = j, -1.0
        for i in range(j, n):
            entry = _less_dot(a[order[i], j], lower, order[i], upper, j, j)
            column[order[i]] = entry
            if abs(entry) > largest or entry != entry:
                best, largest = i, abs(entry)
        if best != j:
            sign = -sign
        order[j], order[best] = order[best], order[j]
        pivot = column[order[j]]
        upper[j, j] = pivot
        if pivot != 0.0:
            for i in range(j + 1, n):
                lower[order[i], j] = column[order[i]] / pivot
        for k in range(j + 1, n):
            upper[k, j] = _less_dot(a[order[j], k], lower, order[j], upper, k, j)
    return lower, upper, order, sign


def solve(a: Any, b: Any) -> Any:
    """The X with A X = B."""
    order = highest_order()
    return _solve_to_order(order, a, b) if order and len(a) > 16 * order * b.shape[1] else _solver(a)(b)


def _solve_to_order(order: int, a: Any, b: Any) -> Any:
    """With derivatives up to that order alone. They take n² steps a column, and not the n³ of elimination.

    A step of Newton's method with the inverse held fixed makes one more order right. Only its derivatives are added.
    """
    n, m = b.shape
    by_inverse = _solver(mapped(STOP_GRADIENT, a.shape, float, a))
    x = by_inverse(mapped(STOP_GRADIENT, b.shape, float, b))
    for _ in range(order):
        rows, residual = copy_of(x.T), zeros((n, m))
        for j in range(m):
            for i in range(n):
                residual[i, j] = _less_dot(b[i, j], a, i, rows, j, n)
        x = mapped(lambda x, step: x + (step - STOP_GRADIENT(step)), b.shape, float, x, by_inverse(residual))
    return x


def _solver(a: Any) -> Callable[[Any], Any]:
    """What takes B down through L, and then up through U."""
    n = len(a)
    lower, upper, order, _ = eliminate(a)
    for i in range(n):
        if upper[i, i] == 0.0:
            raise LinAlgError("Singular matrix")
    rows = zeros((n, n))
    for i in range(n):
        for k in range(n):
            rows[i, k] = upper[k, i]  # so that the sums below read memory in order

    def substitute(b: Any) -> Any:
        m = b.shape[1]
        y, x = zeros_to_fill((m, n)), zeros_to_fill((m, n))
        for i in range(n):
            for j in range(m):
                y[j, i] = _less_dot(b[order[i], j], lower, order[i], y, j, i)
        for i in range(n - 1, -1, -1):
            for j in range(m):
                total = y[j, i]
                for k in range(i + 1, n):
                    total = total - rows[i, k] * x[j, k]
                x[j, i] = total / rows[i, i]
        return copy_of(x.T)

    return substitute


def determinant(a: Any) -> Any:
    _, upper, _, product = eliminate(a)
    stuck = False
    for i in range(len(a)):
        product = product * upper[i, i]
        stuck = stuck or (i < len(a) - 1 and upper[i, i] == 0.0)
    if stuck:  # elimination skipped a column, so the determinant is 0 but its derivatives are lost
        polynomial = _determinant_without_division(a)
        product = polynomial - STOP_GRADIENT(polynomial)
    return product


def _determinant_without_division(a: Any) -> Any:
    """Bird's algorithm: n - 1 times, replace X by M A, where M has the upper triangle of X and sums of its diagonal."""
    n = len(a)
    x, m = copy_of(a), zeros((n, n))
    for _ in range(n - 1):
        below = 0.0
        for i in range(n - 1, -1, -1):
            m[i, i] = below
            below = below + x[i, i]
            for j in range(i + 1, n):
                m[i, j] = -x[i, j]
        copy_into(x, matrix_product(m, a, float))
    return x[0, 0]


def sign_and_log_determinant(a: Any) -> Any:
    _, upper, _, sign = eliminate(a)
    total, out = 0.0, zeros(2)
    for i in range(len(a)):
        sign, total = sign * SIGN(upper[i, i]), total + LOG(abs(upper[i, i]))
    out[0], out[1] = sign, total
    return out


def triangulate(a: Any, columns: int) -> Any:
    """Qᵀ A, where Householder's reflections Q make the first `columns` of A upper triangular."""
    m, n = a.shape
    r = copy_of(a)
    for j in range(min(columns, m - 1)):
        dots, shares = zeros(n), zeros(n)  # of each column with column j, below the diagonal
        for i in range(j + 1, m):
            for k in range(j, n):
                dots[k] += r[i, j] * r[i, k]
        length = SQRT(r[j, j] * r[j, j] + dots[j])
        diagonal = length if r[j, j] < 0.0 else -length  # the sign that avoids cancellation
        head = r[j, j] - diagonal  # with the column below it, the normal of the mirror
        r[j, j] = diagonal
        for k in range(j + 1, n):
            shares[k] = divide(head * r[j, k] + dots[k], diagonal * head)
            r[j, k] += shares[k] * head
        for i in range(j + 1, m):
            normal, r[i, j] = r[i, j], 0.0
            for k in range(j + 1, n):
                r[i, k] += shares[k] * normal
    return r


def require_full_rank(r: Any, tolerance: float) -> None:
    """Raise unless each entry on the diagonal of a triangular matrix counts beside the rest of its column."""
    for j in range(len(r)):
        column = 0.0
        for i in range(j + 1):
            column = column + abs(r[i, j])
        if not abs(r[j, j]) > tolerance * column:
            raise LinAlgError("The matrix lacks full rank, so the solution has no derivative; add a ridge penalty.")


def diagonalize(a: Any) -> Any:
    """A symmetric matrix's rising eigenvalues in row 0, above its eigenvectors as columns, by Jacobi's rotations."""
    n = len(a)
    work = zeros((2 * n, n))  # A above V, as a rotation mixes the same columns of both
    for i in range(n):
        work[n + i, i] = 1.0
        for j in range(n):
            work[i, j] = a[max(i, j), min(i, j)]
    settled = 0.0
    for _ in range(50):  # a `while` might never end, so it would stay in a program that does not use the result
        if settled < 2.0:  # the derivatives settle later than the numbers
            settled = settled + 1.0 if _sweep(work) else 0.0
    out = zeros((n + 1, n))
    for j in range(n):
        rank = 0.0
        for k in range(n):
            comes_first = not before(work[j, j], work[k, k]) if k < j else before(work[k, k], work[j, j])
            rank = rank + (1.0 if comes_first else 0.0)
        for k in range(n):
            if rank == k:
                out[0, k] = work[j, j]
                for i in range(n):
                    out[i + 1, k] = work[n + i, j]
    return out


def _sweep(work: Any) -> Any:
    """Rotate each pair once. Return whether the matrix was as good as diagonal before."""
    n, off, whole = work.shape[1], 0.0, 0.0
    for i in range(n):
        for j in range(n):
            whole = whole + abs(work[i, j])
            off = off + (0.0 if i == j else abs(work[i, j]))
    for pair in range(n * n):  # two short loops would be unrolled, into code that is slow to build
        if pair // n < pair % n:
            _rotate(work, pair // n, pair % n, 1e-15 * whole)
    return not off > 1e-14 * whole


def _rotate(work: Any, p: int, q: int, noise: Any) -> None:
    """Make entry (p, q) zero. One that is zero already is rotated too, since its derivative need not be."""
    gap, twice = work[q, q] - work[p, p], 2.0 * work[p, q]
    if abs(gap) + abs(twice) > noise:
        root = SQRT(gap * gap + twice * twice)
        tangent = divide(twice, gap - root if gap < 0.0 else gap + root)
        cosine = 1.0 / SQRT(1.0 + tangent * tangent)
        sine = tangent * cosine
        for i in range(len(work)):
            x, y = work[i, p], work[i, q]
            work[i, p], work[i, q] = cosine * x - sine * y, sine * x + cosine * y
        for j in range(work.shape[1]):
            x, y = work[p, j], work[q, j]
            work[p, j], work[q, j] = cosine * x - sine * y, sine * x + cosine * y


def require_distinct(eigenvalues: Any) -> None:
    """Each row is in rising order."""
    for k in range(len(eigenvalues)):
        for i in range(1, eigenvalues.shape[1]):
            size = abs(eigenvalues[k, 0]) + abs(eigenvalues[k, -1])
            if eigenvalues[k, i] - eigenvalues[k, i - 1] <= 1e-13 * size:
                raise LinAlgError("Two eigenvalues are equal, so the eigenvectors have no derivative; eigvalsh works.")
