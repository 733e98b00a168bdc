"""NumPy's reductions and statistics, with those that skip NaN, written with the ufuncs."""

from __future__ import annotations

import math
import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from autograd.arrays.dispatch import Function, implements
from autograd.arrays.indexing import assign, choose
from autograd.arrays.interface import as_array, broadcast
from autograd.functions.requiring import require


def _total(ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, *more: Any, **options: Any) -> Any:
    return ufunc.reduce(as_array(a), axis, dtype, *more, **options)


def _extreme(ufunc: np.ufunc, a: Any, axis: Any = None, *more: Any, **options: Any) -> Any:
    return ufunc.reduce(as_array(a), axis, None, *more, **options)


def _running(ufunc: np.ufunc, a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return ufunc.accumulate(as_array(a).ravel() if axis is None else as_array(a), axis or 0, dtype)


implements(np.sum)(partial(_total, np.add))
implements(np.prod)(partial(_total, np.multiply))
implements(np.max, np.amax)(partial(_extreme, np.maximum))
implements(np.min, np.amin)(partial(_extreme, np.minimum))
implements(np.any)(partial(_extreme, np.logical_or))
implements(np.all)(partial(_extreme, np.logical_and))
implements(np.cumsum)(partial(_running, np.add))
implements(np.cumprod)(partial(_running, np.multiply))


@implements(np.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@implements(np.count_nonzero)
def _count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(as_array(a) != 0, axis, keepdims=keepdims)


def _count(a: Any, axis: Any, keepdims: bool, where: Any) -> Any:
    if where is not True:
        return np.sum(broadcast(as_array(where), a.shape), axis, keepdims=keepdims)
    return a.size if axis is None else math.prod(a.shape[k] for k in normalize_axis_tuple(axis, a.ndim))


@implements(np.mean)
def _mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True) -> Any:
    a = as_array(a)
    return np.divide(np.sum(a, axis, keepdims=keepdims, where=where), _count(a, axis, keepdims, where))


@implements(np.var)
def _var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
    mean: Any = None,
    correction: float = 0,
) -> Any:
    a = as_array(a)
    deviation = a - (_mean(a, axis, keepdims=True, where=where) if mean is None else mean)
    freedom = np.maximum(_count(a, axis, keepdims, where) - ddof - correction, 0)
    return np.divide(np.sum(deviation * deviation, axis, keepdims=keepdims, where=where), freedom)


@implements(np.std)
def _std(a: Any, *args: Any, **options: Any) -> Any:
    return np.sqrt(_var(a, *args, **options))


@implements(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False) -> Any:
    a = as_array(a)
    weights = as_array(np.broadcast_to(1.0, a.shape) if weights is None else weights)
    if weights.shape != a.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        axes = normalize_axis_tuple(axis, a.ndim)
        if weights.shape != tuple(a.shape[k] for k in axes):
            raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
        shape = [n if k in axes else 1 for k, n in enumerate(a.shape)]
        weights = broadcast(weights.transpose(np.argsort(axes)).reshape(shape), a.shape)
    total = np.sum(weights, axis, keepdims=keepdims)
    require(np.all(total != 0), "Weights sum to zero, can't be normalized")
    average = np.sum(a * weights, axis, keepdims=keepdims) / total
    return (average, total) if returned else average


def _variables(m: Any, y: Any, rowvar: bool) -> Any:
    arrays = [as_array(x) for x in (m, y) if x is not None]
    return np.vstack([a if rowvar else a.T for a in arrays])


@implements(np.cov)
def _cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: int | None = None) -> Any:
    x = _variables(m, y, rowvar)
    x = x - x.mean(1, keepdims=True)
    out = x @ x.T / (x.shape[1] - (int(not bias) if ddof is None else ddof))
    return out if len(out) > 1 else out[0, 0]


@implements(np.corrcoef)
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = np.atleast_2d(_cov(x, y, rowvar))
    spread = np.sqrt(np.diag(covariance))
    out = covariance / spread[:, None] / spread
    return out if len(out) > 1 else out[0, 0]


def _filling_nan(function: Function, fill: float, a: Any, *args: Any, **options: Any) -> Any:
    return function(choose(np.isnan(a), fill, a), *args, **options)


def _where_not_nan(function: Function, a: Any, *args: Any, where: Any = True, **options: Any) -> Any:
    return _filling_nan(function, 0.0, a, *args, where=np.logical_and(a == a, where), **options)


def _extreme_of_numbers(function: Function, fill: float, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    best = _filling_nan(function, fill, a, axis, keepdims=keepdims)
    return choose(np.all(np.isnan(a), axis, keepdims=keepdims), math.nan, best)


implements(np.nansum)(partial(_filling_nan, np.sum, 0.0))
implements(np.nanprod)(partial(_filling_nan, np.prod, 1.0))
implements(np.nancumsum)(partial(_filling_nan, np.cumsum, 0.0))
implements(np.nancumprod)(partial(_filling_nan, np.cumprod, 1.0))
implements(np.nanmean)(partial(_where_not_nan, np.mean))
implements(np.nanvar)(partial(_where_not_nan, np.var))
implements(np.nanstd)(partial(_where_not_nan, np.std))
implements(np.nanmax)(partial(_extreme_of_numbers, np.max, -math.inf))
implements(np.nanmin)(partial(_extreme_of_numbers, np.min, math.inf))


@implements(np.nan_to_num)
def _nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    out = choose(x == math.inf, sys.float_info.max if posinf is None else posinf, x)
    out = choose(x == -math.inf, -sys.float_info.max if neginf is None else neginf, out)
    out = choose(x != x, nan, out)
    if not copy and np.ndim(x):
        assign(x, out, fresh=True)
        return x
    return out
