"""Cutting a program into functions, and laying out the frame that they share.

LLVM's time grows faster than a function's length, so a long program is cut into runs of statements. The body of a loop
that goes to threads is a function too. A value that another function needs is passed through the frame.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from itertools import pairwise

from autograd.compiler.ir.builder import ARITHMETIC
from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.statements import ACCESSES, LOOPS, Block, Statement, operands, walk
from autograd.compiler.ir.wholes import affine
from autograd.compiler.llvm.ir import Module
from autograd.compiler.llvm.kernels.products import can_multiply
from autograd.compiler.llvm.kernels.tiles import extent
from autograd.compiler.llvm.loops.lanes import Lanes, plan
from autograd.compiler.llvm.target import Effort
from autograd.compiler.passes.products import Product, product_in

# The frame starts with these entries, of 64 bits each. Those that several threads write have cache lines apart.
THREAD, CALLBACK, REQUEST, SUBJECT, AMOUNT, FUEL, SHOWN, ROW, PART, YIELD, SAVE, RESTORE, CALL, RELEASE = range(14)
TICKET, OVER, HELPED, DONE, FAILED, _HEADER = 16, 17, 18, 24, 25, 32
PARAMETERS = "ptr %frame, ptr %shared"
POLL, RESERVE, SPREAD = range(3)  # the requests
POINTER, CAPACITY, LENGTH = range(3)  # the entries of a buffer that Python allocates
_LONGEST, _RUN = 1500, 400  # statements: in a program that stays whole, and in a function of one that does not
_MANY_CHECKS = 8
_STRETCH, _MOST_SCHEDULED = 100, 5000  # statements
_INLINE = 2**16  # bytes of a buffer that lies in the frame itself


@dataclass(eq=False)
class Part:
    """One function. That of a loop for threads has the loop as its `spread`."""

    number: int
    statements: list[Statement]
    spread: Statement | None = None
    lanes: Lanes | None = None  # of the loop that it is a piece of
    calls_others: bool = False
    has_loops: bool = False  # in its own code
    checks: int = 0

    @property
    def has_cells(self) -> bool:
        return any(s.op in ACCESSES and s.args[0].is_cell for s in walk(self.statements))


@dataclass
class Layout:
    program: Block
    module: Module
    rows: Statement | None  # the counter of `map`
    parts: list[Part] = field(default_factory=list)
    starts: dict[Statement, Part] = field(default_factory=dict)  # the part that begins at a statement
    home: dict[Statement, Part] = field(default_factory=dict)
    crossing: set[Statement] = field(default_factory=set)  # values and cells that several parts use
    lanes: dict[Statement, Lanes] = field(default_factory=dict)
    products: dict[Statement, Product] = field(default_factory=dict)
    filled: dict[Statement, Statement] = field(
        default_factory=dict
    )  # buffers, with the product that spares clearing them
    private: set[Statement] = field(default_factory=set)  # what each thread has its own of
    entries: dict[object, int] = field(default_factory=dict)
    size: int = _HEADER
    requests: set[int] = field(default_factory=set)  # that the code may make of Python

    def __post_init__(self) -> None:
        self.length = sum(1 for _ in walk(self.program))
        self._whole = [s for s in walk(self.program) if s.op == "for" and s.detail.whole]
        self._find_products(self.program)
        self._assign(self.program, self._new(list(self.program)), may_cut=self.length > _LONGEST)
        home, crossing = self.home, self.crossing
        for s in walk(self.program):
            part = home[s]
            for x in self.needs(s) if type(s.op) is str else s.args:
                if type(x) is Statement and home[x] is not part:
                    crossing.add(x)
        survey = Survey(self.program if self.products else ())
        for loop, product in self.products.items():
            target, add = product.buffers[2], product.add
            first, *others = survey.uses[target]
            is_alone = target.block is loop.block or (
                target.detail.is_written_once and all(s.op == "load" for s in others)
            )
            if target.detail.zeroed and target.detail.is_plain and first is add and is_alone:
                inner = zip(survey.around(add, loop.block), product.axes, strict=True)
                outer = survey.around(loop, target.block)
                stretch = survey.stretch(add, [*outer, *(s for s, axis in inner if axis.c)])
                # Each run of the product may clear its entries as one block, and knows nothing of outer lanes.
                is_block = extent(product.axes, 3) == math.prod(axis.length for axis in product.axes if axis.c)
                if stretch and len(stretch) == target.args[0] and is_block and self.lanes.keys().isdisjoint(outer):
                    self.filled[target] = loop

    def _find_products(self, block: Block) -> None:
        for s in block:
            if s.bodies and (product := product_in(s)):
                self.products[s] = product
            else:
                for body in s.bodies:
                    self._find_products(body)

    def needs(self, s: Statement) -> list[Statement]:
        """What the code for a statement may read. Lanes find their entries from the terms of an index."""
        if s.op in ACCESSES:
            return [*operands(s), *affine(s.args[1])[0]]
        row = self.row_of(s) if s.op == "check" else None
        return operands(s) if row is None else [*operands(s), row]

    def row_of(self, check: Statement) -> Statement | None:
        return self.rows if self.rows is not None and check.block.is_within(self.rows.block) else None

    def _new(self, statements: list[Statement], spread: Statement | None = None) -> Part:
        self.parts.append(Part(len(self.parts), statements, spread))
        return self.parts[-1]

    def _size(self, s: Statement) -> int:
        return 4 if s in self.products else 1 + sum(self._size(t) for body in s.bodies for t in body)

    def _assign(self, statements: list[Statement], part: Part, may_cut: bool, within: Lanes | None = None) -> None:
        sizes = [self._size(s) if s.bodies else 1 for s in statements] if may_cut else []
        run, room, is_short = None, 0, sum(sizes) <= _RUN
        breaks = _ends_of_stretches(statements) if may_cut else ()
        for i, s in enumerate(statements):
            room = 0 if i in breaks else room
            if room > 0 and run is not None and not s.bodies:
                run.statements.append(s)
                self.home[s], room = run, room - 1
                continue
            has_kernel = s in self.products and can_multiply(self.module, self.products[s].axes)
            found = plan(s, self.module.lanes) if s.bodies and not within and not has_kernel else None
            has_threads = bool(s.bodies) and any(t.op == "for" and t.detail.spread for t in walk([s]))
            may_open = s.detail.lanes == s.args[0] if found else not within or s not in within.varying
            if is_short or has_threads or (sizes[i] > _RUN and may_open):
                run = None
            elif run is None or sizes[i] > room:
                run, room, part.calls_others = self._new([]), _RUN, True
                self.starts[s], run.lanes = run, within
            if run is not None:
                run.statements.append(s)
                room -= sizes[i]
            if found is not None:
                self.lanes[s] = found
            self._place(s, run or part, found or within, may_cut and run is None and may_open)

    def _place(self, s: Statement, part: Part, within: Lanes | None, may_cut: bool) -> None:
        self.home[s] = part
        own = list(walk([s])) if within and not may_cut else [s]
        part.has_loops |= any(t.op in LOOPS for t in own)
        part.checks += sum(t.op == "check" for t in own)
        if within and not may_cut:
            self.home |= {x: part for t in own for x in (t, *(body.counter for body in t.bodies))}
            return
        if s.op == "for" and s.detail.spread:
            part.calls_others = True
            self.private.update(x for t in walk([s]) for x in (t, *(body.counter for body in t.bodies)))
            part = self.starts[s.bodies[0].counter] = self._new(list(s.bodies[0]), s)
        for body in s.bodies:
            self.home[body.counter] = part
            self._assign(body, part, may_cut, within)

    def entry(self, key: object, count: int = 1) -> int:
        """Where something lies in the frame."""
        if key not in self.entries:
            self.size += -self.size % 8 if count > 3 else 0
            self.entries[key], self.size = self.size, self.size + count
        return self.entries[key]

    def is_inline(self, buffer: Statement, entry_bytes: int) -> bool:
        return buffer.detail.is_plain and type(buffer.args[0]) is int and buffer.args[0] * entry_bytes <= _INLINE

    def is_whole(self, part: Part) -> bool:
        """Whether it lies in a loop that Ctrl-C must not cut short."""
        return any(part.statements[0].block.is_within(s.bodies[0]) for s in self._whole if part.statements)

    def effort(self, part: Part) -> Effort:
        """Optimising long straight code would take longer than it could ever save, above all if it runs once a call."""
        is_repeated = part.statements and part.statements[0].block is not self.program
        if part.has_loops or (is_repeated and (self.length <= _LONGEST or part.has_cells)):
            return Effort.FULL if part.checks >= _MANY_CHECKS else Effort.MUCH
        if self.length <= _MOST_SCHEDULED * (4 if is_repeated else 1):
            return Effort.SOME
        return Effort.LITTLE if is_repeated or any(s.op not in ARITHMETIC for s in part.statements) else Effort.NONE


def _ends_of_stretches(statements: list[Statement]) -> set[int]:
    """Long straight code shares no function with a loop, for which LLVM would optimise it all."""
    loops = [i for i, s in enumerate(statements) if s.bodies and any(t.op in LOOPS for t in walk([s]))]
    return {i for a, b in pairwise([-1, *loops, len(statements)]) if b - a > _STRETCH for i in (a + 1, b)}
