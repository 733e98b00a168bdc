"""Cutting a program into functions, and laying out the frame that they share.

LLVM's time grows faster than a function's length, so a long program is cut into runs of statements. The body of a loop
that goes to threads is a function too. A value that another function needs is passed through the frame.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from autograd.compiler.ir.statements import ACCESSES, LOOPS, Block, Statement, operands, walk
from autograd.compiler.ir.wholes import affine
from autograd.compiler.llvm.loops.lanes import Lanes, plan

# The frame starts with these entries, of 64 bits each.
THREAD, CALLBACK, REQUEST, SUBJECT, AMOUNT, FUEL, SHOWN, ROW, PART, PARTS, SAVE, RESTORE, CALL, RELEASE = range(14)
NEXT_PART, _HEADER = 16, 24  # threads write this one, so it has a cache line to itself
POLL, RESERVE, SPREAD = range(3)  # the requests
POINTER, CAPACITY, LENGTH = range(3)  # the entries of a buffer that Python allocates
_LONGEST, _RUN = 1500, 400  # statements: in a program that stays whole, and in a function of one that does not
_INLINE = 8192  # bytes of a buffer that lies in the frame itself


@dataclass(eq=False)
class Part:
    """One function. That of a loop for threads has the loop as its `spread`."""

    number: int
    statements: list[Statement]
    spread: Statement | None = None
    calls_others: bool = False


@dataclass
class Layout:
    program: Block
    register: int  # floats in a vector register
    rows: Statement | None  # the counter of `map`
    parts: list[Part] = field(default_factory=list)
    starts: dict[Statement, Part] = field(default_factory=dict)  # the part that begins at a statement
    home: dict[Statement, Part] = field(default_factory=dict)
    crossing: set[Statement] = field(default_factory=set)  # values and cells that several parts use
    lanes: dict[Statement, Lanes] = field(default_factory=dict)
    private: set[Statement] = field(default_factory=set)  # what each thread has its own of
    entries: dict[object, int] = field(default_factory=dict)
    size: int = _HEADER

    def __post_init__(self) -> None:
        self.length = sum(1 for _ in walk(self.program))
        self._assign(self.program, self._new(list(self.program)), may_cut=self.length > _LONGEST)
        for s in walk(self.program):
            self.crossing.update(x for x in self.needs(s) if self.home[x] is not self.home[s])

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

    def _assign(self, statements: list[Statement], part: Part, may_cut: bool) -> None:
        sizes = [sum(1 for _ in walk([s])) for s in statements] if may_cut else []
        run, room = None, 0
        for i, s in enumerate(statements):
            found = plan(s, self.register) if s.bodies else None
            has_threads = bool(s.bodies) and any(t.op == "for" and t.detail.spread for t in walk([s]))
            if sum(sizes[: _RUN + 1]) <= _RUN or has_threads or (sizes[i] > _RUN and not found):
                run = None
            elif run is None or sizes[i] > room:
                run, room, part.calls_others = self._new([]), _RUN, True
                self.starts[s] = run
            if run is not None:
                run.statements.append(s)
                room -= sizes[i]
            self._place(s, run or part, found, may_cut and run is None)

    def _place(self, s: Statement, part: Part, found: Lanes | None, may_cut: bool) -> None:
        self.home[s] = part
        if found is not None:
            self.lanes[s] = found
            self.home |= {x: part for t in walk([s]) for x in (t, *(body.counter for body in t.bodies))}
            return
        if s.op == "for" and s.detail.spread:
            part.calls_others = True
            self.private.update(x for t in walk([s]) for x in (t, *(body.counter for body in t.bodies)))
            part = self.starts[s.bodies[0].counter] = self._new(list(s.bodies[0]), s)
        for body in s.bodies:
            self.home[body.counter] = part
            self._assign(body, part, may_cut)

    def entry(self, key: object, count: int = 1) -> int:
        """Where something lies in the frame."""
        if key not in self.entries:
            self.size += -self.size % 8 if count > 3 else 0
            self.entries[key], self.size = self.size, self.size + count
        return self.entries[key]

    def is_inline(self, buffer: Statement, width: int) -> bool:
        return buffer.detail.is_plain and type(buffer.args[0]) is int and buffer.args[0] * width * 8 <= _INLINE

    def is_hurried(self, part: Part) -> bool:
        """Whether optimising a part would take longer than it could ever save."""
        is_repeated = part.statements and part.statements[0].block is not self.program
        return self.length > 5000 and not is_repeated and not any(s.op in LOOPS for s in walk(part.statements))
