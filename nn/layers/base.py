"""What the built-in layers share: their settings, their weights under PyTorch's names, and the checks of a call."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd.arrays.interface import Shape
from autograd.support.arguments import float_type
from autograd.weights import Array, Weights
from nn.module import Module
from nn.parameters import Span
from nn.tensors import Columns

Sizes = tuple[Any, ...]  # a shape in which a word stands for a length that is not known


def generator(seed: Any) -> np.random.Generator:
    """NumPy's generator for a seed. With no seed it draws one from Python's, so `random.seed` governs it."""
    return np.random.default_rng(random.getrandbits(64) if seed is None else seed)


def matrix(array: Array, dtype: Any, biased: bool = True, decays: bool = True) -> Span:
    """A layer's new weights, with one row for each unit."""
    weights = Weights(array.astype(float_type(dtype), copy=False), biased=biased, decays=decays)
    return Span(weights, {}, 0, array.size)


class Numbers(property):
    """The weights or the biases of one of a layer's matrices. They read as a read-only copy, and can be assigned."""

    def __init__(
        self, shape: Callable[[Any], Shape], span: str = "_span", is_bias: bool = False, name: str = ""
    ) -> None:
        super().__init__(self._get, self._set)
        self.shape, self.span, self.is_bias, self.name = shape, span, is_bias, name

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = self.name or name

    if TYPE_CHECKING:

        def __get__(self, layer: Any, owner: Any = None) -> Array: ...  # type: ignore[override]

    def of(self, layer: Any) -> Columns | None:
        span = getattr(layer, self.span)
        return Columns(span, self.is_bias, self.shape(layer)) if span.weights.biased or not self.is_bias else None

    def _get(self, layer: Any) -> Array | None:
        if (tensor := self.of(layer)) is None:
            return None
        array = tensor._read("data").reshape(tensor.shape).copy()
        array.flags.writeable = False
        return array

    def _set(self, layer: Any, numbers: Any) -> None:
        if (tensor := self.of(layer)) is None:
            raise ValueError("This layer was made with bias=False, so it has no bias to set.")
        tensor.assign("data", numbers, self.name)


class BuiltIn(Module):
    """A layer of ours, which its `_settings` are enough to build again."""

    _settings: tuple[str, ...] = ()  # arguments of `__init__`, each kept in an attribute

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._settings}

    @classmethod
    def _numbers(cls) -> list[Numbers]:
        return [x for base in cls.__mro__ for x in vars(base).values() if isinstance(x, Numbers)]

    def _tensors(self) -> dict[str, Columns]:
        return {each.name: tensor for each in self._numbers() if (tensor := each.of(self)) is not None}

    def _form(self, matrices: dict[Weights, int] | None = None) -> object:
        arguments, matrices = self._arguments(), {} if matrices is None else matrices
        if not is_built_in(self) or any(map(callable, arguments.values())):
            return None
        spans = [x for x in vars(self).values() if type(x) is Span]
        places = [(matrices.setdefault(x.weights, len(matrices)), x.start, x.weights.array.shape) for x in spans]
        return type(self), *arguments.values(), *places, *(x.weights.array.dtype for x in spans)

    def _input_shape(self) -> Sizes | None:
        """The usual one, or None if it has none."""
        return None

    def _output_shape(self, shape: Sizes) -> Sizes:
        """It raises if the layer does not take that shape."""
        return shape

    def _require_shape(self, shape: Sizes, what: str, way_out: str) -> None:
        wanted = self._input_shape() or ()
        lengths = (pair for pair in zip(wanted, shape, strict=False) if str not in map(type, pair))
        if len(shape) != len(wanted) or 0 in shape or any(a != b for a, b in lengths):
            raise ValueError(
                f"{self!r} takes {what} of shape ({', '.join(map(str, wanted))}) but got {shape}; {way_out}."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={x}' for name, x in self._arguments().items())})"


class Weighted(BuiltIn):
    _span: Span

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._span.weights.array.dtype


def is_built_in(module: Any) -> bool:
    """Whether it is one of our layers or stacks, and no subclass of the user's."""
    return type(module).__module__.startswith("nn.layers.")
