"""A lazy list of trainable Values."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from operator import attrgetter
from typing import Any, overload

import numpy as np

from autograd.core.value import Value
from autograd.support import recording
from autograd.weights import Array, Weight, Weights
from nn.flat import Flat
from nn.walk import holds_only_values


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


def is_row_of_leaves(x: Any) -> bool:
    return bool(items := holds_only_values(x)) and not any(map(attrgetter("_operation"), items))


class _Listing:
    """Collects spans and loose Values, and leaves out what it has already."""

    def __init__(self, sources: Iterable[Any]) -> None:
        self.parts: list[Span | Value] = []
        self._listed: dict[Any, Any] = {}  # each loose Value, and for each matrix a mask of its listed entries
        self._add(sources)

    def _add(self, source: Any) -> None:
        if isinstance(source, Weight):
            self._add_span(Span(source._weights, {source._index: source}, source._index, source._index + 1))
        elif isinstance(source, Span):
            self._add_span(source)
        elif isinstance(source, Value):
            if source.op:
                raise ValueError(f"A parameter must be a leaf, but this one is the result of {source.op}.")
            if source not in self._listed:
                self._listed[source] = True
                self.parts.append(source)
        elif isinstance(source, Iterable) and not isinstance(source, str):
            items = source._parts if isinstance(source, Parameters) else source
            if is_row_of_leaves(items) and self._listed.keys().isdisjoint(
                new := dict.fromkeys(holds_only_values(items))
            ):
                self._listed |= new
                self.parts += new
                return
            for each in items:
                self._add(each)
        else:
            raise TypeError(
                f"Parameters must be Values, as from model.parameters(), but got a {type(source).__name__}."
            )

    def _add_span(self, span: Span) -> None:
        if span.weights not in self._listed:
            self._listed[span.weights] = np.zeros(span.weights.array.size, dtype=bool)
        listed = span.of(self._listed[span.weights])
        last = self.parts[-1] if self.parts else None
        if listed.any():
            edges = span.start + np.flatnonzero(np.diff(listed, prepend=True, append=True))
            self.parts += [replace(span, start=start, stop=stop) for start, stop in edges.reshape(-1, 2).tolist()]
        elif isinstance(last, Span) and last.weights is span.weights and last.stop == span.start:
            if last.views is not span.views:
                last.views.update(span.views)
            self.parts[-1] = replace(last, stop=span.stop)
        else:
            self.parts.append(span)
        listed[:] = True


class Parameters(Sequence[Value]):
    """Leaves to train, each listed once. The weights of a layer stay in their array until one is asked for."""

    def __init__(self, sources: Iterable[Any] = ()) -> None:
        self._terms: tuple[Parameters, ...] = ()  # the two sides of a `+` that has not been worked out yet
        self._parts = _Listing(sources).parts

    @cached_property
    def _parts(self) -> list[Span | Value]:
        """Those of a sum. They are listed on first use, so that a long chain of `+` takes linear time."""
        terms, waiting, seen = [], [self], set()
        while waiting:
            if id(term := waiting.pop()) not in seen:
                seen.add(id(term))
                if "_parts" in vars(term):
                    terms.append(term)
                else:
                    waiting += reversed(term._terms)
        self._parts, self._terms = _Listing(terms).parts, ()
        return self._parts

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(part) if type(part) is Span else 1 for part in self._parts), initial=0))

    @cached_property
    def _places(self) -> dict[int, list[tuple[Any, int]]]:
        """By the id of a loose Value or of a matrix: its parts, each with the position at which it starts."""
        places: dict[int, list[tuple[Any, int]]] = {}
        for part, start in zip(self._parts, self._starts, strict=False):
            places.setdefault(id(part.weights if isinstance(part, Span) else part), []).append((part, start))
        return places

    def __reduce__(self) -> tuple[Any, ...]:
        return Parameters, (), {"_parts": self._parts}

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

    # `==` on Values goes by number, so the search that `Sequence` offers would find any weight of the same size.
    def __contains__(self, value: object) -> bool:
        return self._position(value) is not None

    def count(self, value: Any) -> int:
        return int(value in self)

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        position = self._position(value)
        if position is None or position not in range(len(self))[start:stop]:
            raise ValueError(f"{value!r} is not among these parameters.")
        return position

    def _position(self, value: object) -> int | None:
        if not isinstance(value, Weight):
            return next((start for _, start in self._places.get(id(value), ())), None)
        for span, start in self._places.get(id(value._weights), ()):
            if span.start <= value._index < span.stop:
                return int(start + value._index - span.start)
        return None

    def _covers(self, part: Span | Value) -> bool:
        if not isinstance(part, Span):
            return part in self
        spans = self._places.get(id(part.weights), ())
        return sum(len(range(max(span.start, part.start), min(span.stop, part.stop))) for span, _ in spans) == len(part)

    def __add__(self, other: Iterable[Value]) -> Parameters:
        return _sum_of(self, other)

    def __radd__(self, other: Iterable[Value]) -> Parameters:
        return _sum_of(other, self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (Parameters, list, tuple)):
            return NotImplemented
        return len(self) == len(other) and all(a is b for a, b in zip(self, other, strict=True))

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<{len(self):,} parameters>"

    @property
    def data(self) -> Array:
        """All the numbers, as a flat float64 array. Change them by assigning to it, or with `-=` and the like."""
        numbers = [part.of(part.weights.numbers()) if isinstance(part, Span) else [part.data] for part in self._parts]
        return Flat.of(_joined(numbers), self, "data")

    @data.setter
    def data(self, numbers: Any) -> None:
        self._assign(self._one_each(np.asarray(numbers, dtype=float)))

    def _assign(self, flat: Array) -> None:
        if is_row_of_leaves(self._parts) and not recording.active:
            for leaf, number in zip(self._parts, flat.tolist(), strict=True):
                leaf._data = number  # type: ignore[union-attr]
            return
        for part, start in zip(self._parts, self._starts, strict=False):
            if isinstance(part, Span):
                part.of(part.weights.numbers())[:] = flat[start : start + len(part)]
                part.weights.changed()
            else:
                part.data = flat[start]

    @property
    def grad(self) -> Array:
        """All the gradients, in the same form as `data`."""
        recording.refuse("Gradients were read", "Use grad(f) or value_and_grad(f) inside the compiled function.")
        numbers = [part.of(part.weights.grad) if isinstance(part, Span) else [part.grad] for part in self._parts]
        return Flat.of(_joined(numbers), self, "grad")

    @grad.setter
    def grad(self, numbers: Any) -> None:
        flat = self._one_each(np.asarray(numbers, dtype=float))
        for part, start in zip(self._parts, self._starts, strict=False):
            if isinstance(part, Span):
                part.of(part.weights.grad)[:] = flat[start : start + len(part)]
            else:
                part.grad = flat[start]

    def _one_each(self, flat: Array) -> Array:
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


def _sum_of(*terms: Iterable[Value]) -> Parameters:
    total = Parameters.__new__(Parameters)
    total._terms = tuple(term if isinstance(term, Parameters) else Parameters([term]) for term in terms)
    return total


def _joined(pieces: list[Any]) -> Array:
    return np.concatenate([[], *pieces], dtype=float)
