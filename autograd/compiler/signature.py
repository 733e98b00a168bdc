"""The arguments that a program takes, and the errors for others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.arrays.trees import leaves_in
from autograd.support.arguments import float_array
from autograd.weights import Array

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Signature:
    """An engine sees only the leaves of the arguments: their numbers and arrays, one after another."""

    forms: dict[str, Any]  # of each argument
    names: list[str]  # of each leaf
    shapes: list[Shape]
    dtype: np.dtype[Any]

    @property
    def is_flat(self) -> bool:
        return all(form is ... for form in self.forms.values())

    def leaves(self, args: Sequence[Any]) -> tuple[Any, ...]:
        if len(args) != len(self.forms):
            raise self.wrong_count(args)
        leaves = []
        for x, (name, form) in zip(args, self.forms.items(), strict=True):
            leaves += [x] if form is ... else leaves_in(x, form, f"The argument {name}")
        return tuple(leaves)

    def array(self, i: int, x: Any) -> Array:
        return float_array(x, self.dtype, f"The argument {self.names[i]}")

    def rows(self, arrays: Sequence[Array]) -> tuple[int, tuple[bool, ...]]:
        """For `map`: the number of rows, and which arguments have them."""
        lengths = {}
        for i, (array, shape) in enumerate(zip(arrays, self.shapes, strict=True)):
            if array.ndim and array.shape[1:] == shape:
                lengths[i] = len(array)
            elif array.shape != shape:
                raise self.wrong_shape(i, array.shape, "; map takes that shape, or rows of it")
        if not lengths:
            raise ValueError(
                "map needs an argument with one more leading axis than its example; call the program instead."
            )
        if len(set(lengths.values())) > 1:
            found = ", ".join(f"{self.names[i]} has {length}" for i, length in lengths.items())
            raise ValueError(f"The arguments of map must have the same number of rows, but {found}.")
        return max(lengths.values()), tuple(i in lengths for i in range(len(arrays)))

    def wrong_count(self, args: Sequence[Any]) -> TypeError:
        return TypeError(
            f"The program takes {len(self.forms)} arguments ({', '.join(self.forms)}) but got {len(args)}."
        )

    def wrong_shape(self, i: int, shape: Shape, hint: str) -> ValueError:
        return ValueError(
            f"The argument {self.names[i]} was compiled with shape {self.shapes[i]} but has shape {shape}{hint}."
        )

    def __str__(self) -> str:
        return ", ".join(
            name + (str(list(shape)) if shape else "") for name, shape in zip(self.names, self.shapes, strict=True)
        )
