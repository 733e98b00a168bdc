"""Update rules. Each is written once: `step()` runs it on arrays, and `fit` records it and compiles it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from autograd import Value, sqrt
from autograd.core.value import as_float
from autograd.weights import Array
from nn.parameters import Parameters


def setting(number: Any, name: str, below: float = math.inf) -> float:
    """Check that an argument is a number from 0 up to, but not including, `below`."""
    if not 0.0 <= as_float(number) < below:
        raise ValueError(f"{name} must be at least 0 and below {below:g} but is {number}.")
    return float(number)


Rate = float | Callable[[int], float]  # a learning rate, or a function of the step that gives one


def _rate(lr: Rate) -> Rate:
    return lr if callable(lr) else setting(lr, "lr")


def _at(lr: Rate, step: Any) -> float:
    return setting(lr(step), f"lr({step})") if callable(lr) else lr


class Optimizer:
    """The base of an optimizer that `fit` can compile. A subclass defines `coefficients` and `update`."""

    memory = 0  # how many numbers it remembers per weight

    def __init__(self, params: Iterable[Value]) -> None:
        self.params = Parameters(params)
        if not self.params:
            raise ValueError("The optimizer got no parameters; pass model.parameters().")
        self.steps = 0
        self._state: list[Array] = []

    @property
    def state(self) -> list[Array]:
        """What it remembers: `memory` flat arrays in the order of `params`, which start at 0."""
        self._state += [np.zeros(len(self.params)) for _ in range(self.memory - len(self._state))]
        return self._state[: self.memory]

    @state.setter
    def state(self, arrays: Sequence[Any]) -> None:
        self._state[: len(arrays)] = [np.array(array, dtype=float) for array in arrays]  # `fit` writes into them

    def coefficients(self, step: Any) -> Sequence[Any]:
        """The numbers that all weights share at a step, counted from 1."""
        raise NotImplementedError

    def update(self, weight: Any, gradient: Any, state: Sequence[Any], coefficients: Sequence[Any]) -> Sequence[Any]:
        """The new weights, followed by their new state. It gets flat arrays: of numbers, or of Values for `fit`."""
        raise NotImplementedError

    def step(self) -> None:
        """Move each parameter according to its `.grad`."""
        self._move(np.array(self.params.grad))

    def _move(self, gradients: Array) -> None:
        weights = np.array(self.params.data)  # `update` may edit it
        with np.errstate(all="ignore"):
            weights, *remembered = self._updated(weights, gradients, self.state, self.coefficients(self.steps + 1))
        self.params.data, self.state = weights, remembered
        self.steps += 1

    def _updated(self, weight: Any, gradient: Any, state: Sequence[Any], coefficients: Sequence[Any]) -> Sequence[Any]:
        results = self.update(weight, gradient, state, coefficients)
        if len(results) != len(state) + 1:
            raise TypeError(
                f"update must return the weight and {len(state)} numbers of state but returned {len(results)}."
            )
        return results

    def zero_grad(self) -> None:
        self.params.zero_grad()


class SGD(Optimizer):
    """Gradient descent, with PyTorch's form of momentum."""

    def __init__(self, params: Iterable[Value], lr: Rate, momentum: float = 0) -> None:
        super().__init__(params)
        self.lr, self.momentum = _rate(lr), setting(momentum, "momentum", below=1)

    @property
    def memory(self) -> int:  # type: ignore[override]
        return 1 if self.momentum else 0

    def coefficients(self, step: Any) -> Sequence[Any]:
        return _at(self.lr, step), self.momentum

    def update(self, weight: Any, gradient: Any, state: Sequence[Any], coefficients: Sequence[Any]) -> Sequence[Any]:
        lr, momentum = coefficients
        if not state:
            return (weight - lr * gradient,)
        velocity = momentum * state[0] + gradient
        return weight - lr * velocity, velocity


class Adam(Optimizer):
    """Steps scaled by running means of the gradient and its square (Kingma and Ba, 2015), as in PyTorch."""

    memory = 2

    def __init__(
        self, params: Iterable[Value], lr: Rate = 1e-3, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        super().__init__(params)
        self.lr, self.eps = _rate(lr), setting(eps, "eps")
        self.betas = setting(betas[0], "betas[0]", below=1), setting(betas[1], "betas[1]", below=1)

    def coefficients(self, step: Any) -> Sequence[Any]:
        beta1, beta2 = self.betas
        # Both means start at 0, and the two corrections undo that pull.
        lr = _at(self.lr, step)
        return lr / (1 - beta1**step), (1 - beta2**step) ** -0.5, beta1, 1 - beta1, beta2, 1 - beta2, self.eps

    def update(self, weight: Any, gradient: Any, state: Sequence[Any], coefficients: Sequence[Any]) -> Sequence[Any]:
        corrected_lr, correction, beta1, rest1, beta2, rest2, eps = coefficients
        mean = beta1 * state[0] + rest1 * gradient
        square = beta2 * state[1] + rest2 * gradient * gradient
        return weight - corrected_lr * mean / (sqrt(square) * correction + eps), mean, square
