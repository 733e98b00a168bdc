"""The training objective as a plain function of a flat array, for optimizers from outside."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.batches.steps import GRADIENT, WEIGHTS, Update
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Doubt
from autograd.support.arguments import float_array
from autograd.support.forks import fork_safe_lock
from autograd.support.streams import fresh_key
from autograd.weights import Array
from nn.gradients import Problem
from nn.module import Module
from nn.optimizers import setting
from nn.parameters import Parameters
from nn.recorded import Loss, dtype_of
from nn.rows import column_names, examples, remember_columns, require_same_order, row_weights
from nn.trainer import DivergenceError

Objective = Callable[[Any], tuple[float, Array]]


def objective(
    model: Module, X: Any, y: Any, loss: Loss, l2: float = 0, sample_weight: Any = None
) -> tuple[Objective, Array]:
    """Return `(fun, w0)`: `fun(w)` gives the mean loss + (l2/2)·ΣW² and its gradient, and `w0` is the model's weights.

    Dropout is off. `fun` leaves the model alone; write a result back with `model.set_weights(w)`. As with `fit`, the
    model notes the order of a DataFrame's columns.
    """
    columns = column_names(X)
    require_same_order(X, getattr(model, "_columns", []))
    l2, parameters = setting(l2, "l2"), Parameters(model.parameters())
    X, y = examples(X, y, dtype_of(parameters))
    X, y = X.copy(), y.copy()  # `fun` outlives this call, and the user's arrays may change
    problem = Problem(model, loss, X, y, parameters, row_weights(sample_weight, X), training=False)
    decay = l2 * problem.penalised() if l2 else np.zeros(len(parameters))
    descent, lock = problem.descent(len(X), Update()), fork_safe_lock()
    key = fresh_key() if problem.recorded.program.draws else 0  # the same draws for every `w`

    def attempt(w: Array) -> tuple[float, Array]:
        problem.refresh(descent)  # the loss may read Values that are not parameters
        problem.put(descent.memory[WEIGHTS], w)
        try:
            ((_, losses),) = descent.epoch(decay, key, 0)
        except Failed as failed:
            if failed.failure.error is Doubt:
                return 0.0, np.full(len(w), np.nan)
            problem.losses()  # which names the first row, if the data are to blame
            raise failed.error(f"In row {failed.row}: ") from None
        return problem.total(losses, slice(None)) / len(X), problem.pick(descent.memory[GRADIENT])

    def fun(w: Any) -> tuple[float, Array]:
        nonlocal descent
        w = parameters._one_each(float_array(w, decay.dtype, "w"))
        with lock, np.errstate(all="ignore"):
            if not problem.recorded.is_current():  # such as a coefficient of the loss that is lowered between runs
                problem.record()
                descent = problem.descent(len(X), Update())
            value, gradient = attempt(w)
            if math.isfinite(value) and math.isnan(gradient.sum()) and problem.be_careful():
                descent = problem.descent(len(X), Update())
                value, gradient = attempt(w)
            pull = decay * w
            return value + 0.5 * float((pull * w).sum()), gradient + pull

    remember_columns(model, columns)
    return fun, np.array(parameters.data)


def minimize(model: Module, X: Any, y: Any, loss: Loss, method: str = "L-BFGS-B", l2: float = 0, **options: Any) -> Any:
    """Minimise `objective` with SciPy, leave the result in the model, and return SciPy's report.

    `method` is "L-BFGS-B" or "CG". `sample_weight` goes to `objective`, `callback` and `tol` to
    `scipy.optimize.minimize`, and any other keyword, such as `maxiter`, among its options.
    A run that stops short of convergence warns.
    """
    if str(method).upper() not in ("L-BFGS-B", "CG"):
        raise ValueError(
            f'method must be "L-BFGS-B" or "CG" but is {method!r}; hand nn.objective to any other optimizer.'
        )
    result = solve(model, X, y, loss, method, l2, **options)
    if not result.success:
        warnings.warn(f"{method} did not converge: {result.message}", RuntimeWarning, stacklevel=2)
    return result


def solve(model: Module, X: Any, y: Any, loss: Loss, method: str, l2: float, **options: Any) -> Any:
    """`minimize`, for a caller that reports a lack of convergence in its own way."""
    import scipy.optimize

    fun, start = objective(model, X, y, loss, l2, options.pop("sample_weight", None))
    direct = {name: options.pop(name, None) for name in ("callback", "tol")}
    result = scipy.optimize.minimize(fun, start, jac=True, method=method, options=options, **direct)
    if not (np.isfinite(result.fun) and np.isfinite(result.x).all()):
        raise DivergenceError(
            f"The objective became {result.fun}, so the model keeps the weights that it had. Scale the data."
        )
    model.set_weights(result.x)
    return result
