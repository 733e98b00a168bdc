"""Parameters that have a shape, as `named_parameters()` gives them and a model file holds them."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from autograd.arrays.interface import Shape
from autograd.core.value import Value
from autograd.support import recording
from autograd.weights import Array
from nn.flat import Flat
from nn.parameters import Parameters, Span


class Tensor(Parameters):
    """Its `data` and `grad` have its `shape`. As a sequence it is flat, like any other parameters."""

    dtype: np.dtype[Any] = np.dtype(float)
    __reduce__ = object.__reduce__  # type: ignore[assignment]  # that of `Parameters` would drop the shape

    def __init__(self, values: list[Value], shape: Shape) -> None:
        self.shape, self._values = shape, values

    @cached_property
    def _terms(self) -> tuple[Parameters, ...]:  # type: ignore[override]
        return (Parameters(self._values),)

    def _read(self, field: str) -> Array:
        return np.array([getattr(value, field) for value in self._values])

    def _write(self, field: str, numbers: Array) -> None:
        for value, number in zip(self._values, numbers.ravel().tolist(), strict=True):
            setattr(value, field, number)

    def _get(self, field: str) -> Array:
        return Flat.of(np.array(self._read(field).reshape(self.shape), float), self, field)

    def assign(self, field: str, numbers: Any, name: str = "This parameter") -> None:
        array = np.asarray(numbers)
        if array.dtype.kind not in "biuf":
            raise TypeError(
                f"{name} takes plain real numbers but got {array.dtype} entries; for Values, pass their .data."
            )
        if array.shape != self.shape:
            raise ValueError(f"{name} has shape {self.shape} but got {array.shape}.")
        self._write(field, array)

    @property
    def data(self) -> Array:
        return self._get("data")

    @data.setter
    def data(self, numbers: Any) -> None:
        self.assign("data", numbers)

    @property
    def grad(self) -> Array:
        return self._get("grad")

    @grad.setter
    def grad(self, numbers: Any) -> None:
        self.assign("grad", numbers)

    def __repr__(self) -> str:
        return f"<parameters of shape {self.shape}>"


class Columns(Tensor):
    """The weights or the biases in whole rows of a matrix."""

    def __init__(self, span: Span, is_bias: bool, shape: Shape) -> None:
        self.span, self.shape, self.dtype = span, shape, span.weights.array.dtype
        nin, self._width = span.weights.nin, span.weights.array.shape[1]
        self._columns = slice(nin, self._width) if is_bias else slice(0, nin)

    @cached_property
    def _terms(self) -> tuple[Parameters, ...]:  # type: ignore[override]
        span, columns = self.span, self._columns
        rows = range(span.start, span.stop, self._width)
        return (Parameters(replace(span, start=row + columns.start, stop=row + columns.stop) for row in rows),)

    def _read(self, field: str) -> Array:
        if field == "grad":
            recording.refuse("Gradients were read", recording.USE_GRAD)
        whole = self.span.weights.grad if field == "grad" else self.span.weights.numbers()
        return self.span.of(whole).reshape(-1, self._width)[:, self._columns]

    def _write(self, field: str, numbers: Array) -> None:
        target = self._read(field)
        target[...] = numbers.reshape(target.shape)
        if field == "data":
            self.span.weights.changed()
