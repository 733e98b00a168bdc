"""Everyday NumPy and SciPy calls give NumPy's values, shapes and errors, and the slopes of finite differences."""

import os

import numpy as np
import pytest
import scipy.special

import autograd as ag
from tests.autograd.arrays.ways import PLACES, WAYS, compiled, defined

X = np.random.default_rng(1).uniform(0.1, 0.9, 12)
NAMES = {"np": np, "la": np.linalg, "sp": scipy.special, "ag": ag, "nan": np.nan, "inf": np.inf}
NAMES |= {"c": np.array([0.5, -1.0, 2.0, 0.3]), "k": np.array([2, 0, 2, 1]), "t": np.array([0.0, 0.2, 0.5, 1.0])}
# x has 12 numbers. v, w and c have 4, m is 3 by 4, q is 3 by 3, s is symmetric, b is 2 by 2 by 3, and h holds a NaN.
SETUP = "v, w, m, b, q = x[:4], x[4:8], x.reshape(3, 4), x.reshape(2, 2, 3), x[:9].reshape(3, 3)"
ON_DEMAND = {"s": "q @ q.T + np.eye(3)", "h": "m * np.where(np.eye(3, 4, 1), nan, 1)"}

UNARY = """
negative positive abs fabs square sqrt cbrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh
arcsin arccos arctan arcsinh arctanh deg2rad degrees sign floor ceil trunc rint isnan isfinite signbit sinc conj real
sum prod mean var std max min ptp median argmax argmin cumsum cumprod sort argsort diff gradient trapezoid ravel
transpose flip fliplr flipud rot90 squeeze tril triu diag diagonal trace copy zeros_like ones_like any all count_nonzero
average cov corrcoef shape ndim size atleast_3d nan_to_num
"""
BINARY = """
add subtract multiply divide power float_power remainder fmod floor_divide divmod maximum minimum fmax fmin arctan2
hypot logaddexp logaddexp2 copysign heaviside less equal logical_and logical_xor isclose allclose array_equal dot vdot
inner outer kron vecdot convolve correlate polyval append meshgrid broadcast_arrays
"""
SPECIAL = "erf erfc erfcx gamma gammaln digamma expit logit log_expit ndtr log_ndtr entr"
SKIPPING = "sum prod mean var std max min median cumsum cumprod argmax argmin"
WRITTEN = """
m * v[0] - v[1] / m | 2 * m - c / (1 + v[0]) | c ** v + v ** 2 + 2 ** v + (-v) ** 3 | v[:, None] % w | (v > 0.5) * w
(v > 0.5).sum() * v[0] | np.where(m > 0.5, m, 0) | np.where((v > 0.2) & ~(w > 0.5), 1.0, c) | np.where(v[0] > 0.5, c, w)
np.clip(m, 0.3, w) | m.clip(max=0.5) | np.select([v < 0.3, v < 0.7], [v, v * v], -1) | np.round(v, 2) | np.modf(5 * v)
np.arccosh(1 + v) | sp.xlogy(v, w) | sp.betaln(v, w) | sp.rel_entr(v, w) | sp.huber(0.5, v)
np.exp(np.concatenate([v, c])) | v / (0 * c)[0] > 1 | m[1] | m[:, -1] | m[::-1, 1:3] | m[None, ..., 0] | m[k] | m[:, k]
m[k, k] | m[k[:, None], k] | m[[0, 1], 1:] | m[:, c > 0] | b[[0, 1], :, [2, 0]] | b[:, [0, 1], [2, 0]] | b[0, :, k]
b[..., k] | b[None, :, [1], None] | b[:, [0], ..., [1]] | v[[]] | m[np.eye(3, 4) > 0] | v[np.argsort(w)]
v[np.argmax(w)] | v[(4 * w).astype(int)] | np.take(m, k, 1) | m.take([5, 20], mode="wrap")
np.take_along_axis(m, m.argsort(0), 0) | np.delete(m, 1, 1) | np.insert(v, 2, w[0]) | np.insert(c, [0, 2], w[:2])
m.T.reshape(2, -1) | m.flatten("F") | b.swapaxes(0, 2) | np.moveaxis(b, 0, -1) | b.mT | np.expand_dims(v, 1)
m.tolist() | np.broadcast_to(v, (2, 4)) | np.concatenate([m, [c]]) | np.concatenate([m, q], axis=1)
np.concatenate([m, v], None) | np.stack([v, c], -1) | np.stack([v[0], w[1]]) | np.hstack([v, 1, w[0]])
np.vstack([m, c]) | np.dstack([v, w]) | np.column_stack([m.T, c]) | np.split(x, 3) | np.array_split(m, [1], 1)
m[np.where(m > 0.5)].sum() | (c[(v > 0.3).nonzero()[0]] * w[v > 0.3]).mean() | np.where(m > 0.5)[1].sum() * v
np.roll(m, int(9 * v[0]), 1) | x[int(9 * v[0]) : int(9 * v[0]) + 2] | np.max([v[0], w[0]]) | np.asarray(m).min(0)
np.roll(m, 5) | np.roll(m, (1, -1), (0, 1)) | np.tile(v, (2, 2)) | np.tile(m, 2) | np.repeat(m, 2, 0) | np.repeat(v, k)
np.pad(m, 1) | np.pad(v, (1, 2), "reflect") | np.pad(m, ((0, 1), (2, 0)), constant_values=3) | np.pad(v, 2, "edge")
np.diag(v, 1) | np.diag(v, -2) | np.resize(v, 6) | np.full_like(v, w[0]) | v.astype(float)
np.lib.stride_tricks.sliding_window_view(x, 3) | np.vander(v, 3) | np.unwrap(9 * x) | m.sum(0) | m.sum(1, keepdims=True)
b.sum((0, 2)) | m.sum(keepdims=True) | m.sum(where=c > 0) | m[:0].sum(0) | m.prod(1) | m.mean(-1) | m.var(0, ddof=1)
m.std(1, keepdims=True) | b.max((0, 1)) | m.min(1, keepdims=True) | v.max(initial=2) | m.argmax(0)
m.argmin(1, keepdims=True) | m.cumsum(0) | m.cumprod(1) | np.maximum.accumulate(x) | np.subtract.reduce(m)
np.logaddexp.reduce(m, 1) | np.multiply.outer(v, c) | np.add.reduceat(x, [0, 3, 8]) | (m > 0.5).any(0)
(m > 0.5).mean() | np.average(m, 1, w) | np.average(c, weights=w) | np.median(m, 0) | np.percentile(x, [10, 75])
np.quantile(m, 0.3, 1, keepdims=True) | np.sort(m, 0) | np.sort(h) | np.argmax(h, 1) | h.max(0) | np.median(h, 0)
np.cov(v, w) | np.bincount(k, v) | np.nan_to_num(h) | np.searchsorted(t, v) | np.digitize(v, t)
np.searchsorted(np.sort(x), v, "right") | np.bincount((3 * v).astype(int), w, 3) | m @ v | c @ m.T | q @ m | b @ m
b.mT @ b | v @ w | np.dot(b, b.mT) | np.dot(v[0], m) | np.inner(m, m) | np.kron(q, m)
np.tensordot(b, b, ([0, 2], [1, 2])) | np.tensordot(m, m) | np.cross(v[:3], w[:3]) | np.cross(q, c[:3])
la.multi_dot([q, m, v]) | np.einsum("ij,j", m, v) | np.einsum("ii", q) | np.einsum("ii->i", q)
np.einsum("...i,ij->...j", b, m) | np.einsum("ji", m) | np.einsum("ni,ij,nj->n", m.T, q, m.T)
np.einsum("ij,jk,kl->il", q, m, m.T, optimize=True) | np.einsum("i,", v, w[0]) | np.convolve(x, c, "same")
np.convolve(c, x, "valid") | np.correlate(v, x[:7], "same") | np.correlate(x, v, "full") | np.polyval(c, v[0])
np.polyval(v, 2.0) | np.polyfit(t, v, 2) | np.polyfit(v, c, 1, w=w) | np.diff(x, 2, prepend=0) | np.gradient(v, t)
np.gradient(m, 0.5, axis=1, edge_order=2) | np.gradient(c, v.cumsum(), edge_order=2) | np.trapezoid(m, t)
np.interp(x, t, v) | np.interp(t, v.cumsum() / 2, w) | np.interp(v[0], t, c) | np.interp(3 * v, t[:3], w[:3], period=1)
np.linspace(v[0], v[1], 5) | np.linspace(v, 2, 3, False, True) | np.logspace(v[0], 1, 3) | np.geomspace(v[0], v[1], 4)
la.solve(q, v[:3]) | la.solve(q, m) | la.solve(b[..., :2], c[:2]) | la.solve(np.eye(4)[::-1], v) | la.inv(q) | la.det(q)
la.det(b[..., 1:]) | la.slogdet(q) | la.slogdet(b[..., 1:]) | la.cholesky(s)
la.cholesky(s + np.triu(q, 1), upper=True) | la.det(np.eye(4, k=1) * v[0] + (x[4] - X4) * np.eye(4, k=-3))
la.matrix_power(q, 5) | la.matrix_power(s, -1) | la.cond(q) | la.norm(m) | la.norm(m, axis=1, keepdims=True)
la.norm(v, 1) | la.norm(v, 3) | la.norm(v, inf) | la.norm(m, 1) | la.norm(m, 2) | la.norm(m, "nuc") | la.norm(m, -inf)
la.eigvalsh(q) | la.eigvalsh(b[..., 1:], "U") | la.eigh(s)[1] ** 2 | la.svdvals(m) | la.qr(m.T) | la.qr(m)
la.qr(m.T, "complete") | la.lstsq(m.T, c) | la.lstsq(m, q) | la.pinv(m) | la.vector_norm(m) | ag.exp(m)
ag.where(v > 0.5, v, c) | ag.maximum(v, w, 0.5) | ag.maximum(v) | ag.sum(m) | ag.logsumexp(m) | ag.norm(v)
ag.dot(v, c) | x[x > 0.5].sum() | np.log(v[v > 0.5] - 0.5).mean() | m[v[:3] < 0.8].mean(0) | m[m < 0.5].max()
x[x > 0.5].std(ddof=1) | (v[v < 0.8] * w[v < 0.8]).prod() | (m[v[:3] < 0.8] @ w).min() | len(x[x > 0.5]) * v[0]
m[v[:3] < 0.8, 1:].sum(1).var() | (v[0] * m[v[:3] < 0.8][:, 2]).sum() | x[x > 0.5] @ x[x > 0.5] | sp.softmax(m, axis=1)
np.stack(m, 1) | np.concatenate(b, 1) | np.vstack(b) | np.hstack(b) | np.column_stack(m) | np.hstack(m) | np.vstack(v)
np.r_[v, 1, w[0]] | np.c_[m.T, c] | np.max([v[0], w[1], 0.2]) | np.take(c, np.argsort(v)) * v | c[np.argsort(v)] * v
m[np.unravel_index(m.argmax(), m.shape)] | np.dot(x[x > 0.5], x[x > 0.5])
"""


def listed(table):
    return table.strip().replace("\n", " | ").split(" | ")


CALLS = [
    *(f"np.{name}(m)" for name in UNARY.split()),
    *(f"np.{name}(v, w)" for name in BINARY.split()),
    *(f"sp.{name}(v)" for name in SPECIAL.split()),
    *(f"np.nan{name}(h, 1)" for name in SKIPPING.split()),
    *listed(WRITTEN),
]
WRITES = [
    "m[1] = v",
    "m[:, 1:] = m[:, :-1]",
    "x[1:] += x[:-1]",
    "q += q.T",
    "q @= q",
    "m[k, k] = w",
    "m[k] += v",
    "m[:, k] = m",
    "x[k] = x[1:5]",
    "b[0, :, k] = m.T[:, :2]",
    "m[m > 0.5] = 0",
    "m[np.where(m > 0.5)] *= v[0]",
    "m[np.flatnonzero(v[:3] < 0.8), 1] = w[0]",
    "m[v[:3] > 0.5] = v[0]",
    "m[m > 0.5] *= v[0]",
    "v[w > 0.5] = np.log(w[w > 0.5] - 0.5)",
    "m[v[:3] < 0.8] = w",
    "m[v[:3] < 0.8, 1] += q[v[:3] < 0.8, 2]",
    "m[:, c > 0] *= 2",
    "m[...] = v[None, None]",
    "np.add.at(x, k, v)",
    "np.multiply.at(m, (k, k), w)",
    "np.exp(v, out=w, where=c > 0)",
    "np.cumsum(x, out=x)",
    "np.copyto(v, w, where=w > 0.5)",
    "np.fill_diagonal(m, w[1:])",
    "np.put_along_axis(m, k[None], w, 0)",
    "np.putmask(m, m > 0.5, w)",
    "m.sort(0)",
    "v.fill(w[0])",
    "m.T[0] *= 3",
    "np.flip(m)[0] = 1",
    "np.split(x, 2)[1][0] = 5",
    "m.ravel()[3] = 7",
    "x.reshape(2, 6)[1] *= 2",
    "np.transpose(a=m)[0] += 1",
    "m.T.ravel()[3] = 7",
    "m.flatten()[3] = 7",
    "m[k][0] = 7",
    "np.roll(v, 0)[0] = 7",
]
EAGER_ONLY = """
np.quantile(x, 0.3, method="nearest") | np.pad(v, 1, "maximum")
x[x > 0.5] | np.unique(x) | np.nonzero(v > 0.5) | np.where(m > 0.5) | np.block([[m], [v]]) | np.polyder(v)
np.apply_along_axis(np.sum, 0, m) | np.polynomial.polynomial.polyval(v, c)
np.piecewise(v, [v < 0.5], [np.sin, np.cos]) | np.ediff1d(v) | np.polymul(v, w) | np.pad(v, 1, "mean")
"""
MISTAKES = """
v + m.T | m @ m | v[0] @ v | m[3] | m[[3]] | m[0, 0, 0] | m[k, k, k] | m[c] | m[c > 0] | m[k, k[:3]] | m.sum(2)
v[:0].max() | v[:0].argmax() | m.reshape(5) | np.concatenate([m, q]) | np.stack([v, x]) | np.einsum("ij,j", m, x)
v.__iadd__(m) | v.__setitem__(slice(2), w) | m.__setitem__(k, q) | np.diag(m).__setitem__(0, 1) | np.interp(v, t, x)
la.inv(m) | la.inv(0 * q) | la.cholesky(-s) | la.solve(q, v) | la.det(v) | la.norm(b, 1) | np.quantile(v, 2) | bool(v)
v[v > 2].max() | m[v > 0.5].sum()
"""


def function(code, place="straight"):
    """The expression, or the statement and then x, as a function of x and of the n that `PLACES` needs."""
    used = compile(code, "call", "exec").co_names
    lines = ["def f(x, n=2):", "x, result = x.copy(), None", SETUP]
    lines += [f"{name} = {text}" for name, text in ON_DEMAND.items() if name in used]
    lines += [
        PLACES[place],
        *([f"    {code}", "return x"] if code in WRITES else [f"    result = {code}", "return result"]),
    ]
    return defined("\n    ".join(lines) + "\n", {**NAMES, "X4": X[4]})


def parts(result):
    return [part for item in result for part in parts(item)] if isinstance(result, (tuple, list)) else [result]


def flat(result):
    return np.concatenate([np.array(part, dtype=object).ravel() for part in parts(result)])


def digest(f, shapes):
    """One number that depends on every element of the result, whose parts must have these shapes."""

    def total(x, n=2):
        results, out = parts(f(x, n)), 0.0
        if shapes_of(results) != shapes:  # pytest rewrites an assert, and then the source no longer matches
            raise AssertionError(shapes_of(results))
        for k, shape in enumerate(shapes):
            weights = np.cos(k + np.arange(np.prod(shape))).reshape(shape)
            out = out + np.sum(np.where(results[k] != results[k], 7.0, results[k]) * weights)
        return out

    return total


def shapes_of(result):
    return [np.shape(part) for part in parts(result)]


@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")
@pytest.mark.parametrize("code", CALLS + WRITES + listed(EAGER_ONLY))
def test_same_as_numpy(code):
    f = function(code)
    expected, found = f(X), f(ag.array([ag.Value(x) for x in X]))
    assert shapes_of(found) == shapes_of(expected)
    assert ag.numbers(flat(found)) == pytest.approx(flat(expected).astype(float), rel=1e-11, abs=1e-13, nan_ok=True)
    total = digest(f, shapes_of(expected))
    slopes = [(total(X + step) - total(X - step)) / 2e-6 for step in 1e-6 * np.eye(len(X))]
    assert ag.grad(total)(X) == pytest.approx(slopes, rel=1e-5, abs=1e-6)


def compiled_cases():
    """The calls take the ways in turn, and each write is in a loop too. With GLASSGRAD_PROGRAMS set, each takes all."""
    ways = [(place, stored) for place in PLACES for stored in (False, True)]
    for k, code in enumerate(CALLS + WRITES):
        few = {ways[k % len(ways)], *([("loop", k % 2 == 0)] if code in WRITES else [])}
        for place, stored in ways if "GLASSGRAD_PROGRAMS" in os.environ else sorted(few):
            yield code, place, stored


@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:invalid value")
@pytest.mark.parametrize("either_backend", ["interpreted"], indirect=True)  # which starts sooner
@pytest.mark.parametrize(("code", "place", "stored"), list(compiled_cases()))
def test_same_when_compiled(code, place, stored, either_backend):
    f = function(code, place)
    total = digest(f, shapes_of(f(X)))
    program = compiled(ag.value_and_grad(total), X[::-1], 1, stored=stored)
    for n in (0, 2) if code in WRITES else (2,):
        value, gradient = program(X, n)
        assert value == pytest.approx(total(X, n), rel=1e-10, abs=1e-12)
        assert gradient == pytest.approx(ag.grad(total)(X, n), rel=1e-8, abs=1e-10)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("code", listed(MISTAKES))
def test_mistakes_raise_what_numpy_raises(code, way):
    f = function(code)
    with pytest.raises((ValueError, IndexError)) as expected:
        f(X)
    with pytest.raises(expected.type):
        way(lambda x: f(x * ag.Value(1)), X)
