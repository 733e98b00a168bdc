"""Writing statements. Constants are folded, and a value that is already at hand is not computed again.

No rule here changes a bit of any float. So `x * 0` and `x - x` stay, for the sake of inf and NaN.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from autograd.compiler.ir import wholes
from autograd.compiler.ir.statements import (
    LEAST,
    MOST,
    Block,
    Buffer,
    Failure,
    Loop,
    Operand,
    Statement,
    bounds,
    emptied,
    kind_of,
)
from autograd.core import ops
from autograd.core.ops import Op
from autograd.support.conditions import AND, CONDITIONS, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT, OR
from autograd.support.recording import now
from autograd.support.selected import WHERE

COMPARISONS = (LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL)
LOGIC = (AND, OR, NOT)
ARITHMETIC = frozenset((ops.ADD, ops.SUB, ops.MUL, ops.DIV))
_NEUTRAL = (0.0, 1.0, -1.0)


def widest(*kinds: type) -> type:
    return float if float in kinds else int if int in kinds else bool


class Builder:
    """Appends to `block`. A loop or a branch is appended only when it closes, so what is put into an outer block
    meanwhile comes before it.
    """

    few = 16  # rounds of our own loops that are written out

    def __init__(self, block: Block | None = None) -> None:
        self.block = Block() if block is None else block
        self.opened: dict[Block, int] = {}  # when each was entered, by the clock of the nodes

    def emit(self, op: Any, *args: Operand, kind: type | None = None, detail: Any = None) -> Statement:
        statement = Statement(op, args, kind, self.block, detail)
        self.block.append(statement)
        return statement

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        outer, self.block = self.block, block
        self.opened.setdefault(block, now())
        try:
            yield block
        finally:
            self.block = outer

    @contextmanager
    def at(self, block: Block, position: int) -> Iterator[None]:
        """Write into the middle of a finished block."""
        rest, hidden, outer = emptied(block, position), [], block.parent
        while outer is not None:  # what the outer blocks know may come later
            hidden.append((outer, outer.known))
            outer.known, outer = {}, outer.parent
        self.opened[block] = 0  # nothing may be put further out, where it would come too late
        with self.inside(block):
            yield
        block += rest
        block.known = {}
        for outer, known in hidden:
            outer.known = known

    # Memory

    def alloc(self, size: Operand = 1, holds: type = float, **details: Any) -> Statement:
        return self.emit("alloc", size, detail=Buffer(holds, **details))

    def alloc_like(self, buffer: Statement, size: Operand, **changes: Any) -> Statement:
        return self.emit("alloc", size, detail=replace(buffer.detail, **changes))

    def load(self, buffer: Statement, index: Operand = 0) -> Operand:
        return self.emit("load", buffer, index, kind=buffer.detail.holds)

    def store(self, buffer: Statement, index: Operand, value: Operand) -> None:
        self.emit("store", buffer, index, self.convert(value, buffer.detail.holds))

    def add(self, buffer: Statement, index: Operand, value: Operand) -> None:
        if type(value) is Statement or value:
            self.emit("add", buffer, index, self.convert(value, buffer.detail.holds))

    def check(self, condition: Operand, failure: Failure, shown: Operand = 0) -> None:
        if condition is not True:
            self.emit("check", condition, shown, detail=failure)

    def copy(self, source: Statement, start: Operand, target: Statement, place: Operand, size: Operand) -> None:
        for i in self.rounds(size):
            self.store(target, self.apply("+", place, i), self.load(source, self.apply("+", start, i)))

    # Control flow

    def body(self, count: Operand) -> Block:
        """A new block for a loop."""
        body = Block(self.block)
        body.counter = Statement("index", (), int, body)
        body.counter.low, body.counter.high = 0, max(bounds(count)[1] - 1, 0)
        return body

    def close(self, op: str, args: tuple[Operand, ...], *bodies: Block, detail: Any = None) -> Statement:
        statement = self.emit(op, *args, detail=detail or (None if op == "if" else Loop()))
        statement.bodies = bodies
        return statement

    @contextmanager
    def loop(self, count: Operand, detail: Loop | None = None) -> Iterator[Statement]:
        with self.inside(self.body(count)) as body:
            yield body.counter
        self.close("for", (count,), body, detail=detail)

    def rounds(self, count: Operand) -> Iterator[Operand]:
        """The index of a loop, or each number in turn if they are few."""
        if type(count) is int and count <= self.few:
            yield from range(count)
        else:
            with self.loop(count) as index:
                yield index

    # Values

    def convert(self, x: Operand, kind: type) -> Operand:
        have = kind_of(x)
        if have is kind:
            return x
        if kind is bool:
            return self.apply(NOT, self.apply(EQUAL, x, have(0)))
        if have is bool:
            return self.apply(WHERE, x, kind(1), kind(0))
        return self.apply(kind.__name__, x)

    def apply(self, op: Op | str, *args: Operand) -> Operand:
        """A pure statement. Operands are converted as the op needs."""
        if op in ARITHMETIC and (statement := self.arithmetic(op, *args)) is not None:
            return statement
        if isinstance(op, str):
            kind = wholes.OPS[op][1]
            if op in ("+", "*") and type(args[0]) is int:
                args = args[::-1]
        elif op is WHERE:
            kind = widest(kind_of(args[1]), kind_of(args[2]))
            args = self.convert(args[0], bool), self.convert(args[1], kind), self.convert(args[2], kind)
        else:
            kind = bool if op in CONDITIONS else float
            wanted = bool if op in LOGIC else widest(int, *map(kind_of, args)) if op in COMPARISONS else float
            args = tuple([self.convert(x, wanted) for x in args])
        if not any(type(x) is Statement for x in args):
            return kind(wholes.OPS[op][0](*args) if isinstance(op, str) else op(*args))
        simpler = self._simpler_whole(op, *args) if isinstance(op, str) else self._simpler(op, *args)
        return self._shared(op, args, kind) if simpler is None else simpler

    def arithmetic(self, op: Any, a: Operand, b: Operand) -> Statement | None:
        """A shortcut for most of any long program: + - * / with nothing to convert or to fold. Otherwise None."""
        if type(b) is Statement:
            is_plain = a.kind is float if type(a) is Statement else type(a) is float and a not in _NEUTRAL
            if not is_plain or b.kind is not float or b.op is ops.NEG:
                return None
        elif type(a) is not Statement or a.kind is not float or type(b) is not float or b in _NEUTRAL:
            return None
        block, key = self.block, (op, a, b)
        if block.parent is not None:
            return self._shared(op, (a, b), float)
        statement = block.known.get(key)
        if statement is None:
            block.append(statement := Statement(op, (a, b), float, block))
            block.known[key] = statement
        return statement

    def _shared(self, op: Op | str, args: tuple[Operand, ...], kind: type) -> Statement:
        # 1 is not 1.0, nor is 0.0 -0.0
        key = (op, *[x if type(x) is Statement or (type(x) is float and x) else repr(x) for x in args])
        block: Block | None = self.block
        while block is not None:
            if key in block.known:
                return block.known[key]
            block = block.parent
        statement = self.block.known[key] = self.emit(op, *args, kind=kind)
        if kind is int and op != "int":
            a, b = map(bounds, args[-2:])
            low, high = wholes.result_range(op, a, b) if isinstance(op, str) else (min(a[0], b[0]), max(a[1], b[1]))
            if low >= LEAST and high <= MOST:
                statement.low, statement.high = low, high
        return statement

    def _simpler_whole(self, op: str, a: Operand, b: Operand = None) -> Operand | None:
        if b is None or op == "is whole":
            return None
        if op.startswith("fits"):
            low, high = wholes.result_range(op[-1], bounds(a), bounds(b))
            return True if low >= LEAST and high <= MOST else None
        if type(b) is not int:
            return 0 if op == "-" and a is b else None
        if op == "-" and b > LEAST:
            return self.apply("+", a, -b)
        if (op, b) in (("+", 0), ("*", 1), ("//", 1), (">>", 0), ("<<", 0)) or (op == "%" and 0 <= a.low <= a.high < b):
            return a
        if (op, b) in (("*", 0), ("%", 1)):
            return 0
        if op in ("//", "%") and b > 0 and b & (b - 1) == 0:
            return self.apply(">>", a, b.bit_length() - 1) if op == "//" else self.apply("&", a, b - 1)
        if op == "+" and a.op == "+" and type(a.args[1]) is int and LEAST <= a.args[1] + b <= MOST:
            return self.apply("+", a.args[0], a.args[1] + b)
        return None

    def _simpler(self, op: Op, a: Operand, *rest: Operand) -> Operand | None:
        if op is ops.COPY:
            return a
        if op is WHERE:
            yes, no = rest
            if type(a) is bool or yes is no:
                return no if a is False else yes
            return a if yes is True and no is False else None
        if op in (ops.NEG, NOT):
            return a.args[0] if a.op is op else None
        if op in (AND, OR, ops.MUL):
            x, constant = (a, rest[0]) if type(a) is Statement else (rest[0], a)
            if type(constant) is bool:
                return x if constant is (op is AND) else constant
            if type(constant) is float and abs(constant) == 1.0:
                return x if constant > 0 else self.apply(ops.NEG, x)
        elif op is ops.ADD:
            if -0.0 in (a, *rest) and "-0.0" in map(repr, (a, *rest)):
                return a if type(a) is Statement else rest[0]
            if type(rest[0]) is Statement and rest[0].op is ops.NEG:
                return self.apply(ops.SUB, a, rest[0].args[0])
        elif op in COMPARISONS and kind_of(a) is int:
            (low, high), (least, most) = bounds(a), bounds(rest[0])
            if op is EQUAL:
                return False if high < least or most < low else True if a is rest[0] else None
            return op(low, most) if op(low, most) == op(high, least) else None
        return None
