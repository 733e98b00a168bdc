"""Stacks of layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import autograd
from autograd.support import recording
from autograd.weights import Weights
from nn.activations import BY_UNIT, Activation, log_softmax, resolve, softmax
from nn.layers.base import generator, is_built_in
from nn.layers.dense import Layer, unpacked
from nn.layers.flattening import flatten
from nn.module import Module

FUNCTIONS = {name: getattr(autograd, name) for name in BY_UNIT} | {
    f.__name__: f for f in (softmax, log_softmax, flatten)
}


def name_of_ours(function: Any) -> str | None:
    """Its name among `FUNCTIONS`, which are the stages that need no code of the user's."""
    return next((name for name, each in FUNCTIONS.items() if each is function), None)


class Sequential(Module):
    """Modules, or plain functions, each fed the output of the one before. They are in `layers`."""

    def __init__(self, *modules: Callable[[Any], Any]) -> None:
        for module in modules:
            if not callable(module):
                raise TypeError(f"Sequential takes modules as separate arguments but got a {type(module).__name__}.")
        self.layers: list[Any] = list(modules)

    @recording.takes_stored
    def __call__(self, x: Any) -> Any:
        packed, has_vectors = False, not recording.memory()  # between two plain layers the outputs stay in their vector
        for module in self.layers:
            if has_vectors and type(module) is Layer:
                x, packed = module._outputs(x), True
            else:
                x, packed = recording.callee(module)(unpacked(x) if packed else x), False
        return unpacked(x) if packed else x

    def _form(self, matrices: dict[Weights, int] | None = None) -> object:
        matrices = {} if matrices is None else matrices
        forms = tuple(x._form(matrices) if isinstance(x, Module) else name_of_ours(x) for x in self.layers)
        return forms if is_built_in(self) and None not in forms else None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(name_of_ours(x) or repr(x) for x in self.layers)})"


class MLP(Sequential):
    """Dense layers of the given `sizes`, which count the output layer but not the input.

    >>> MLP(2, [16, 1])
    MLP(Layer(2, 16, relu), Layer(16, 1, linear))
    """

    def __init__(
        self,
        nin: int,
        sizes: Iterable[int] | None = None,
        activation: Activation = "relu",
        output_activation: Activation = None,
        seed: Any = None,
        dtype: Any = "float64",
        *,
        nouts: Iterable[int] | None = None,
    ) -> None:
        if sizes is not None and nouts is not None:
            raise TypeError("nouts is micrograd's name for sizes; pass only one of them.")
        sizes = nouts if sizes is None else sizes
        if not isinstance(sizes, Iterable):
            raise TypeError(f"sizes lists the width of each layer, as in MLP({nin}, [16, 1]), but is {sizes!r}.")
        widths, rng = [nin, *sizes], generator(seed)
        if len(widths) == 1:
            raise ValueError("sizes is empty; list at least the width of the output layer.")
        activations = [resolve(activation)] * (len(widths) - 2) + [output_activation]
        super().__init__(*(Layer(widths[i], widths[i + 1], each, rng, dtype) for i, each in enumerate(activations)))
