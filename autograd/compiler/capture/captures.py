"""The leaves and weights that a recorded function closed over. A program reads them afresh at each call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array, Weight, Weights

Run = tuple[int, int, int]  # a source, the index of a first entry in it, and how many follow one another
_SHORTEST_TABLE = 2
_number = attrgetter("_data")


@dataclass
class Captures:
    """Each source is one buffer: a layer's weights, or a table of leaves. Source 0 holds leaves that came singly."""

    sources: list[Weights | list[Value]] = field(default_factory=lambda: [[]])
    _places: dict[int, tuple[int, int]] = field(default_factory=dict)  # by id, while recording

    @classmethod
    def of(cls, matrices: Sequence[Weights]) -> Captures:
        captures = cls()
        for weights in matrices:
            captures.source(weights)
        return captures

    def __bool__(self) -> bool:
        return len(self.sources) > 1 or bool(self.sources[0])

    def size(self, source: int) -> int:
        held = self.sources[source]
        return len(held) if isinstance(held, list) else held.array.size

    def __contains__(self, leaf: Value | Weights) -> bool:
        return id(leaf) in self._places

    def source(self, weights: Weights) -> int:
        if id(weights) not in self._places:
            self._places[id(weights)] = len(self.sources), 0
            self.sources.append(weights)
        return self._places[id(weights)][0]

    def place(self, leaf: Any) -> tuple[int, int]:
        """The source and the flat index of a captured `Value`."""
        if isinstance(leaf, Weight):
            return self.source(leaf._weights), leaf._index
        if id(leaf) not in self._places:
            self._add([leaf], 0)
        return self._places[id(leaf)]

    def _add(self, leaves: Sequence[Value], source: int) -> None:
        table: Any = self.sources[source]
        self._places.update({id(leaf): (source, index) for index, leaf in enumerate(leaves, len(table))})
        table += leaves

    def runs(self, leaves: Sequence[Value]) -> list[Run]:
        """Where the leaves lie. Those that are new become a table of their own, in this order."""
        new = list({id(x): x for x in leaves if id(x) not in self._places and not isinstance(x, Weight)}.values())
        if len(new) >= _SHORTEST_TABLE:
            self.sources.append([])
            self._add(new, len(self.sources) - 1)
            if len(new) == len(leaves):
                return [(len(self.sources) - 1, 0, len(new))]
        numbered = groupby(enumerate(map(self.place, leaves)), lambda pair: (pair[1][0], pair[1][1] - pair[0]))
        return [(*run[0], len(run)) for run in ([place for _, place in group] for _, group in numbered)]

    def read(self, dtype: np.dtype[Any]) -> list[Array]:
        """Each source as it is now."""
        return [
            np.fromiter(map(_number, x), dtype, len(x)) if isinstance(x, list) else np.asarray(x.array, dtype)
            for x in self.sources
        ]
