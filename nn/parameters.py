"""A lazy list of trainable Values."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, overload

import numpy as np

from autograd.core.value import Value
from autograd.support import recording
from autograd.weights import Array, Weight, Weights


@dataclass(frozen=True)
class Span:
    """Consecutive entries of a weight matrix. `views` keeps those that have been made into Values."""

    weights: Weights
    views: dict[int, Weight]
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def __getitem__(self, offset: int) -> Weight:
        index = self.start + offset
        if index not in self.views:
            self.views[index] = self.weights.view(index)
        return self.views[index]

    def of(self, array: Array) -> Array:
        """The matching part of an array shaped like the weights."""
        return array.reshape(-1)[self.start : self.stop]


class Parameters(Sequence[Value]):
    """Leaves to train, each listed once. The weights of a layer stay in their array until one is asked for."""

    def __init__(self, sources: Iterable[Any] = ()) -> None:
        self._parts: list[Span | Value] = []
        self._listed: dict[Any, Any] = {}  # each loose Value, and for each matrix a mask of its listed entries
        self._add(sources)
        del self._listed
        self._starts = list(accumulate((len(part) if type(part) is Span else 1 for part in self._parts), initial=0))

    def _add(self, source: Any) -> None:
        if isinstance(source, Weight):
            self._add_span(Span(source.weights, {source.index: source}, source.index, source.index + 1))
        elif isinstance(source, Span):
            self._add_span(source)
        elif isinstance(source, Value):
            if source.op:
                raise ValueError(f"A parameter must be a leaf, but this one is the result of {source.op}.")
            if source not in self._listed:
                self._listed[source] = True
                self._parts.append(source)
        elif isinstance(source, Iterable) and not isinstance(source, str):
            for each in source._parts if isinstance(source, Parameters) else source:
                self._add(each)
        else:
            raise TypeError(
                f"Parameters must be Values, as from model.parameters(), but got a {type(source).__name__}."
            )

    def _add_span(self, span: Span) -> None:
        if span.weights not in self._listed:
            self._listed[span.weights] = np.zeros(span.weights.array.size, dtype=bool)
        listed = span.of(self._listed[span.weights])
        last = self._parts[-1] if self._parts else None
        if listed.any():
            edges = span.start + np.flatnonzero(np.diff(listed, prepend=True, append=True))
            self._parts += [replace(span, start=start, stop=stop) for start, stop in edges.reshape(-1, 2).tolist()]
        elif isinstance(last, Span) and last.weights is span.weights and last.stop == span.start:
            if last.views is not span.views:
                last.views.update(span.views)
            self._parts[-1] = replace(last, stop=span.stop)
        else:
            self._parts.append(span)
        listed[:] = True

    def __len__(self) -> int:
        return self._starts[-1]

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> list[Value]: ...
    def __getitem__(self, index: int | slice) -> Value | list[Value]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"There are {len(self)} parameters, so {index} is out of range.")
        index = range(len(self))[index]
        position = bisect_right(self._starts, index) - 1
        part = self._parts[position]
        return part[index - self._starts[position]] if isinstance(part, Span) else part

    def __iter__(self) -> Iterator[Value]:
        for part in self._parts:
            yield from map(part.__getitem__, range(len(part))) if isinstance(part, Span) else (part,)

    def __add__(self, other: Iterable[Value]) -> Parameters:
        return Parameters([self, other])

    def __radd__(self, other: Iterable[Value]) -> Parameters:
        return Parameters([other, self])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (Parameters, list, tuple)):
            return NotImplemented
        return len(self) == len(other) and all(a is b for a, b in zip(self, other, strict=True))

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<{len(self):,} parameters>"

    @property
    def data(self) -> Array:
        """All the numbers, as a new float64 array. Assign to it to change them."""
        return _joined(
            [part.of(part.weights.numbers()) if isinstance(part, Span) else [part.data] for part in self._parts]
        )

    @data.setter
    def data(self, numbers: Any) -> None:
        flat = self.one_each(np.asarray(numbers, dtype=float))
        for part, start in zip(self._parts, self._starts, strict=False):
            if isinstance(part, Span):
                part.of(part.weights.numbers())[:] = flat[start : start + len(part)]
                part.weights.changed()
            else:
                part.data = flat[start]

    @property
    def grad(self) -> Array:
        """All the gradients, as a new float64 array."""
        recording.refuse("Gradients were read", "Use grad(f) or value_and_grad(f) inside the compiled function.")
        return _joined([part.of(part.weights.grad) if isinstance(part, Span) else [part.grad] for part in self._parts])

    def one_each(self, flat: Array) -> Array:
        """Check that an array has one number for each parameter."""
        if flat.shape != (len(self),):
            raise ValueError(f"Expected a flat array of {len(self)} weights but got shape {flat.shape}.")
        return flat

    def zero_grad(self) -> None:
        for part in self._parts:
            if isinstance(part, Span):
                part.of(part.weights.grad)[:] = 0.0
            else:
                part.grad = 0.0


def _joined(pieces: list[Any]) -> Array:
    return np.concatenate([[], *pieces], dtype=float)
