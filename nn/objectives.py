"""The training objective as a plain function of a flat array, for optimizers from outside."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.tape.descent import Descent
from autograd.compiler.tape.layout import GRADIENT, WEIGHTS
from autograd.support.arguments import float_array
from autograd.support.forks import fork_safe_lock
from autograd.weights import Array
from nn.module import Module
from nn.optimizers import setting
from nn.parameters import Parameters
from nn.recorded import Loss, RecordedLoss, dtype_of
from nn.rows import column_names, examples, remember_columns, require_same_order
from nn.trainer import DivergenceError

Objective = Callable[[Any], tuple[float, Array]]


def objective(model: Module, X: Any, y: Any, loss: Loss, l2: float = 0) -> tuple[Objective, Array]:
    """Return `(fun, w0)`: `fun(w)` gives the mean loss + (l2/2)·ΣW² and its gradient, and `w0` is the model's weights.

    `fun` leaves the model alone. Write a result back with `model.set_weights(w)`. As with `fit`, the model notes the
    order of a DataFrame's columns.
    """
    columns = column_names(X)
    require_same_order(X, getattr(model, "_columns", []))
    l2, parameters = setting(l2, "l2"), Parameters(model.parameters())
    X, y = examples(X, y, dtype_of(parameters))
    X, y = X.copy(), y.copy()  # `fun` outlives this call, and the user's arrays may change
    recorded = RecordedLoss(model, loss, X, y, parameters)
    decay = l2 * recorded.penalised() if l2 else np.zeros(len(parameters))
    descent, lock = Descent(recorded.recipe, [X, y], batch_size=len(X)), fork_safe_lock()
    no_coefficients = np.zeros((1, 0), X.dtype)

    def fun(w: Any) -> tuple[float, Array]:
        w = parameters._one_each(float_array(w, decay.dtype, "w"))
        with lock, np.errstate(all="ignore"):
            descent.read_captures()  # the loss may read Values that are not parameters
            recorded.put(descent.memory[WEIGHTS], w)
            total = 0.0
            for losses, failed in descent.epoch(None, no_coefficients):
                if failed:
                    recorded.losses(X, y, descent.sources)
                total += float(losses.sum(dtype=float))
            pull = decay * w
            gradient = recorded.pick(descent.memory[GRADIENT]) / len(X) + pull
            return total / len(X) + 0.5 * float((pull * w).sum()), gradient

    remember_columns(model, columns)
    return fun, np.array(parameters.data)


def minimize(model: Module, X: Any, y: Any, loss: Loss, method: str = "L-BFGS-B", l2: float = 0, **options: Any) -> Any:
    """Minimise `objective` with SciPy, leave the result in the model, and return SciPy's report.

    `method` is "L-BFGS-B" or "CG". `callback` and `tol` go to `scipy.optimize.minimize`, and any other keyword, such as
    `maxiter`, among its options. A run that stops short of convergence warns.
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

    fun, start = objective(model, X, y, loss, l2)
    direct = {name: options.pop(name, None) for name in ("callback", "tol")}
    result = scipy.optimize.minimize(fun, start, jac=True, method=method, options=options, **direct)
    if not (np.isfinite(result.fun) and np.isfinite(result.x).all()):
        raise DivergenceError(
            f"The objective became {result.fun}, so the model keeps the weights that it had. Scale the data."
        )
    model.set_weights(result.x)
    return result
