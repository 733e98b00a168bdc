"""Grouping a tape's instructions into stages, and giving a place in the frame to each value that outlives its stage."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from autograd.compiler.llvm.spelling import COMPARISONS
from autograd.compiler.llvm.target import aligned
from autograd.compiler.tape.instructions import Instruction, Tape
from autograd.weights import Array

# LLVM's time grows faster than a function's length, so a long run of instructions is cut into functions of this many.
STAGE_LENGTH = 256
ALONE = frozenset({"dense", "transposed", "any"})
_PARTS = frozenset({"element", "slice"})
_NO_CODE = _PARTS | {"input", "constant", "captured"}


class Copy(NamedTuple):
    """Puts the scalar at `source` into a stack, and with it the `units` - 1 elements that follow it in its vector."""

    source: int
    stack: int
    unit: int
    units: int


@dataclass
class Stage:
    """One loop: over rows for scalars, or over rows and `size` units for vectors. An op in `ALONE` starts its own."""

    size: int
    by_row: bool  # if not, it depends on shared inputs only and runs once
    work: list[int | Copy]  # an int is an instruction to compute


class Schedule:
    """`slots` maps a position to its first unit in the frame. The inputs come first, with no gaps."""

    def __init__(self, tape: Tape, by_row: Sequence[bool] | None, tile: int, lanes: int) -> None:
        """`by_row` marks the inputs that vary, if anything is shared."""
        self.tile, padding = tile, lanes if tile == 1 else 1  # a single row's vectors are rounded up to whole registers
        instructions = tape.instructions
        self.stages = [
            Stage(stage.size, stage.by_row, stage.work[start : start + STAGE_LENGTH])
            for stage in _group(tape, by_row, _riders(tape) if tile > 1 else {})
            for start in range(0, len(stage.work), STAGE_LENGTH)
        ]
        kept = {*tape.outputs, *range(len(tape.inputs))}
        for stage in self.stages:
            used: set[int] = set()
            for item in stage.work:
                used.update(instructions[item][2] if isinstance(item, int) else (item.source,))
            kept |= used.difference(stage.work)
        kept |= {instructions[position][2][0] for position in kept if instructions[position][0] in _PARTS}

        self.slots: dict[int, int] = {}
        self.units = 0
        constants: dict[int, float] = {}  # by unit; they are written when the frame is made
        for position in sorted(kept):
            name, size, operands, detail = instructions[position]
            if name in _PARTS:
                self.slots[position] = self.slots[operands[0]] + detail
            elif name not in ("constant", "captured"):
                self.slots[position] = self.reserve(size or 1, padding if size and name != "input" else 1)
            if name == "stack":
                units = enumerate(map(instructions.__getitem__, operands), start=self.slots[position])
                constants |= {unit: float(number) for unit, (kind, _, _, number) in units if kind == "constant"}
        self._constants = np.array(list(constants), dtype=int), np.array(list(constants.values()))
        self.reserve(padding)  # a loop over an input's units may read this far past it

    def reserve(self, units: int, padding: int = 1) -> int:
        start = -(-self.units // padding) * padding
        self.units = start + -(-units // padding) * padding
        return start

    def frame(self, dtype: np.dtype[Any]) -> Array:
        frame = aligned(self.units * self.tile, dtype)
        units, numbers = self._constants
        if len(units):
            with np.errstate(over="ignore"):
                frame.reshape(-1, self.tile)[units] = numbers[:, None]
        return frame


def _group(tape: Tape, inputs_by_row: Sequence[bool] | None, riders: dict[int, int]) -> list[Stage]:
    """Put each instruction in the earliest stage of its kind that is not before its operands.

    So an activation's local gradient joins the activation's own loop, where the two share their exponential.
    """
    instructions = tape.instructions
    stages: list[Stage] = []
    of_kind: dict[tuple[int, bool], list[int]] = {}
    ready: list[int] = []  # for each instruction, the stage that computes it
    varies: list[bool] = []
    stacked = _copies(tape)  # a unit goes into its stacks while it is still in a register
    filled: dict[int, int] = {}  # for each stack, the last stage that writes to it

    def place(item: int | Copy, candidates: list[int], earliest: int, size: int, by_row: bool) -> int:
        choice = bisect_left(candidates, earliest)
        if choice == len(candidates):
            candidates.append(len(stages))
            stages.append(Stage(size, by_row, []))
        stages[candidates[choice]].work.append(item)
        return candidates[choice]

    for position, (name, size, operands, detail) in enumerate(instructions):
        by_row = inputs_by_row is None or (
            inputs_by_row[detail] if name == "input" else any(varies[x] for x in operands)
        )
        stage = max(map(ready.__getitem__, operands)) if operands else 0
        if name == "stack":
            stage = filled.get(position, 0)
        elif name == "element" and instructions[operands[0]][0] != "input":
            stage += 1  # a loop that uses this one unit for all must wait until the whole vector is written
        elif name not in _NO_CODE and (name in ALONE or position not in riders):
            carried = [x for x in operands if riders.get(x) == position]
            if any(instructions[x][0] in ALONE and ready[x] == stage and varies[x] == by_row for x in carried):
                candidates = [stage]
            else:
                candidates = [] if name in ALONE else of_kind.setdefault((size, by_row), [])
            for item in (*(x for x in carried if instructions[x][0] not in ALONE), position):
                stage = place(item, candidates, stage, size, by_row)
        ready.append(stage)
        varies.append(by_row)
        if position in stacked:
            for unit in stacked[position]:
                written = place(unit, of_kind.setdefault((0, by_row), []), stage, 0, by_row)
                filled[unit.stack] = max(written, filled.get(unit.stack, 0))
    return stages


def _riders(tape: Tape) -> dict[int, int]:
    """Vectors that should share a stage with their only user, so that they are never stored.

    These are a comparison that feeds a `where`, and a matrix product that feeds a cheap op, such as `relu`. The latter
    costs a copy of the product's code, so it is for tapes with few products.
    """
    instructions = tape.instructions
    products = sum(instruction[0] in ALONE for instruction in instructions)
    uses = Counter(chain(tape.outputs, *(instruction[2] for instruction in instructions))) if products else Counter()

    def is_plain(position: int) -> bool:
        return all(instructions[x][1] or instructions[x][0] == "constant" for x in instructions[position][2])

    riders = {}
    for position, (name, size, operands, _) in enumerate(instructions):
        if size and name in ("relu", "where", "*", "+") and is_plain(position):
            for x in operands:
                is_product = instructions[x][0] in ("dense", "transposed") and products <= 16
                if uses[x] == 1 and (is_product or (instructions[x][0] in COMPARISONS and is_plain(x))):
                    riders[x] = position
    return riders


def _copies(tape: Tape) -> dict[int, list[Copy]]:
    """All that fills the stacks, by the position of its source. Their constants are in the frame from the start."""
    copies: dict[int, list[Copy]] = {}
    for position, (name, _, operands, _) in enumerate(tape.instructions):
        if name != "stack":
            continue
        following: Instruction | None = None
        latest: list[Copy] = []
        for unit, source in enumerate(operands):
            kind, _, vector, index = instruction = tape.instructions[source]
            if instruction == following:
                latest[-1] = latest[-1]._replace(units=latest[-1].units + 1)
            elif kind != "constant":
                latest = copies.setdefault(source, [])
                latest.append(Copy(source, position, unit, 1))
            following = (kind, 0, vector, index + 1) if kind == "element" else None
    return copies
