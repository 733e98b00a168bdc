"""A flat program, and the live values that it reads."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from autograd.core.value import Value
from autograd.weights import Array, Weight, Weights

# (name, size, operands, detail). The size is 0 for a scalar. Operands are positions of earlier instructions. The name
# is that of an op with no spelling, or one of these:
#   input       detail: which argument           constant    detail: the number as text, so that -0.0 is not 0.0
#   captured    detail: (source, flat index)     dense       detail: (source, bias)
#   element     detail: the index                transposed  detail: (source,)
#   slice       detail: the first index          stack, any
Instruction = tuple[str, int, tuple[int, ...], Any]


class Tape(NamedTuple):
    """The work for one row. It holds no live value, so equal tapes can share their machine code."""

    instructions: tuple[Instruction, ...]  # the inputs come first, in order
    inputs: tuple[int, ...]  # the size of each
    sources: tuple[tuple[int, int], ...]  # the shape of each array in `Captures`
    outputs: tuple[int, ...]  # positions of instructions

    def __hash__(self) -> int:
        return hash((len(self.instructions), self.instructions[-4:], self.sources))  # quick, for the cache of kernels

    def size(self, position: int) -> int:
        return self.instructions[position][1]

    def cost(self, positions: Iterable[int] | None = None) -> int:
        """Roughly how many multiply-adds one row takes, in these instructions or in all."""
        total = 1
        chosen = self.instructions if positions is None else map(self.instructions.__getitem__, positions)
        for name, size, _, detail in chosen:
            if name in ("dense", "transposed"):
                total += self.sources[detail[0]][0] * self.sources[detail[0]][1]
            elif name not in ("constant", "element", "slice"):
                total += (size or 1) * (40 if name in ELEMENTARY else 2)
        return total


ELEMENTARY = frozenset({"exp", "expm1", "log", "log1p", "sin", "cos", "tan", "atan", "erf", "tanh", "pow"})
ELEMENTARY |= {"exp2", "log2", "log10", "cbrt", "asin", "acos", "atan2", "hypot", "sinh", "cosh", "asinh", "acosh"}
ELEMENTARY |= {"atanh", "erfc", "erfcx", "ndtr", "log_ndtr", "inverse_mills", "gamma", "lgamma", "digamma", "trigamma"}


def pruned(instructions: Sequence[Instruction], outputs: Sequence[int], sources: tuple[tuple[int, int], ...]) -> Tape:
    """The tape of the inputs and of all that `outputs` need."""
    inputs = tuple(size for name, size, _, _ in instructions if name == "input")
    live = {*outputs, *range(len(inputs))}
    for position in range(len(instructions) - 1, -1, -1):
        if position in live:
            live.update(instructions[position][2])
    kept = sorted(live)
    moved = dict(zip(kept, range(len(kept)), strict=True)).__getitem__
    renumbered = [
        (name, size, tuple(map(moved, operands)), detail)
        for name, size, operands, detail in map(instructions.__getitem__, kept)
    ]
    return Tape(tuple(renumbered), inputs, sources, tuple(map(moved, outputs)))


@dataclass
class Captures:
    """What a recorded function closed over. Source 0 is the loose leaves, as one row, and the matrices follow."""

    leaves: list[Value] = field(default_factory=list)
    matrices: list[Weights] = field(default_factory=list)
    _places: dict[int, int] = field(default_factory=dict)  # by id, while recording

    def __bool__(self) -> bool:
        return bool(self.leaves or self.matrices)

    def source(self, weights: Weights) -> int:
        if id(weights) not in self._places:
            self.matrices.append(weights)
            self._places[id(weights)] = len(self.matrices)
        return self._places[id(weights)]

    def place(self, leaf: Any) -> tuple[int, int]:
        """The source and the flat index of a captured `Value`."""
        if isinstance(leaf, Weight):
            return self.source(leaf._weights), leaf._index
        if id(leaf) not in self._places:
            self._places[id(leaf)] = len(self.leaves)
            self.leaves.append(leaf)
        return 0, self._places[id(leaf)]

    def shapes(self) -> tuple[tuple[int, int], ...]:
        return (1, len(self.leaves)), *(matrix.array.shape for matrix in self.matrices)

    def read(self, dtype: np.dtype[Any]) -> list[Array]:
        """Each source as it is now."""
        leaves = np.array([[leaf._data for leaf in self.leaves]], dtype)
        return [leaves, *(np.asarray(matrix.array, dtype) for matrix in self.matrices)]


def listing(tape: Tape, arguments: Sequence[str], captures: Captures) -> tuple[list[str], list[str]]:
    """One line for each instruction that computes something, and the name of each output."""
    names: list[str] = []
    lines: list[str] = []
    for name, size, operands, detail in tape.instructions:
        terms = [names[operand] for operand in operands]
        if name == "input":
            names.append(arguments[detail])
        elif name == "constant":
            names.append(detail.removesuffix(".0"))
        elif name == "element":
            names.append(f"{terms[0]}[{detail}]")
        elif name == "slice":
            names.append(f"{terms[0]}[{detail}:{detail + size}]")
        else:
            if name == "captured" and detail[0] == 0:
                formula = f"captured({captures.leaves[detail[1]].label or detail[1]!r})"
            elif name == "captured":
                formula = f"W{detail[0]}{list(divmod(detail[1], tape.sources[detail[0]][1]))}"
            elif name == "dense":
                formula = f"W{detail[0]} @ {terms[0]}" + (f" + b{detail[0]}" if detail[1] else "")
            elif name == "transposed":
                formula = f"W{detail[0]}.T @ {terms[0]}"
            elif name == "stack":
                formula = f"[{', '.join(terms)}]"
            elif name in ("neg", "~"):
                formula = name.replace("neg", "-") + terms[0]
            else:
                formula = f"{name}({', '.join(terms)})" if name[0].isalpha() else f" {name} ".join(terms)
            names.append(f"t{len(lines)}")
            lines.append(f"{names[-1]} = {formula}" + (f"  # {size} values" if size and name != "stack" else ""))
    return lines, [names[output] for output in tape.outputs]
