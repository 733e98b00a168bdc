"""The leaves and weights that a recorded function closed over. A program reads them afresh at each call."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, repeat, takewhile
from operator import is_
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array, Weight, Weights

Run = tuple[int, int, int]  # a source, the index of a first entry in it, and how many follow one another
_SHORTEST_TABLE = 2
_NONE = np.empty(0)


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
        self._places.update(zip(map(id, leaves), zip(repeat(source), count(len(table))), strict=False))
        table += leaves

    def runs(self, leaves: Sequence[Value]) -> list[Run]:
        """Where the leaves lie. Those that are new become a table of their own, in this order."""
        is_known = all(map(self._places.__contains__, map(id, leaves)))
        new = [] if is_known else [x for x in leaves if id(x) not in self._places and type(x) is not Weight]
        if len(new := list(dict(zip(map(id, new), new, strict=True)).values())) >= _SHORTEST_TABLE:
            self.sources.append([])
            self._add(new, len(self.sources) - 1)
        runs, done = list[Run](), 0
        while done < len(leaves):
            source, start = self.place(leaves[done])
            held, length = self.sources[source], 1
            if isinstance(held, list):
                pairs = (
                    map(leaves.__getitem__, range(done, len(leaves))),
                    map(held.__getitem__, range(start, len(held))),
                )
                length = sum(takewhile(bool, map(is_, *pairs)))
            if runs and runs[-1][0] == source and sum(runs[-1][1:]) == start:
                runs[-1] = source, runs[-1][1], runs[-1][2] + length
            else:
                runs.append((source, start, length))
            done += length
        return runs

    def read(self, dtype: np.dtype[Any]) -> list[Array]:
        """Each source as it is now."""
        return [
            (_numbers(x).astype(dtype, copy=False) if x else _NONE)
            if isinstance(x, list)
            else x.array.astype(dtype, copy=False)
            for x in self.sources
        ]


def _numbers(leaves: list[Value]) -> Array:
    """`struct` takes half the time that NumPy does."""
    struct.pack_into(f"{len(leaves)}d", (out := np.empty(len(leaves))).data, 0, *[leaf._data for leaf in leaves])
    return out
