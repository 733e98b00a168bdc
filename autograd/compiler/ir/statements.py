"""A program is a block of statements. `total = 0.0; for x in xs: total += x * x` becomes

    total = alloc(1)
    for i in range(n):
        x = load(xs, i)
        add(total, 0, x * x)

A value can be used later in its own block and in the blocks inside, and nowhere else. So whatever leaves a loop or a
branch goes through a buffer. One of a single number is a cell.

    op       args                       what it does
    an Op    operands                   a float or a condition, from the op table
    a name   operands                   one of `wholes.OPS`, on whole numbers
    alloc    size                       a buffer; `detail` is its `Buffer`
    grow     buffer, size               lengthens it to at least that; `length` reads how long it is
    load     buffer, index
    store    buffer, index, value
    add      buffer, index, value       adds to what is there, and so commutes with other adds
    for      count                      runs its body, in which the statement `index` counts from 0
    while    count, cell                the same, but it stops before any round at which the cell is false
    if       condition                  has two bodies
    check    condition, shown           ends the program unless the condition holds; `detail` is its `Failure`
    mark                                where the function that a `derive` differentiates begins
    derive   mark, result, sources...   then one buffer per source, which is to receive the Jacobian. If `detail`
                                        is "adds", there is one result, and its gradient is added to them
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

LEAST, MOST = -(2**63), 2**63 - 1
LOOPS, WRITES, ACCESSES = ("for", "while"), ("store", "add", "grow"), ("load", "store", "add")
BLANK = float("0")  # the zero of a sum that has no term yet, known by its identity. Adding to it is storing
Operand = Any  # a Statement, or a constant: a float, an int or a bool


class Statement:
    """`kind` is float, int or bool if it gives a value. A whole number is known to lie from `low` to `high`."""

    __slots__ = ("args", "block", "bodies", "detail", "high", "kind", "low", "op")

    def __init__(self, op: Any, args: tuple[Operand, ...], kind: type | None, block: Block, detail: Any = None) -> None:
        self.op, self.args, self.kind, self.block, self.detail = op, args, kind, block, detail
        self.bodies: tuple[Block, ...] = ()
        self.low, self.high = LEAST, MOST

    @property
    def is_pure(self) -> bool:
        """Whether its value depends on its operands alone."""
        return self.kind is not None and self.op not in ("load", "length", "index")

    @property
    def is_cell(self) -> bool:
        return bool(self.op == "alloc" and self.args[0] == 1 and self.detail.is_plain)


class Block(list[Statement]):
    """A body. That of a loop has the statement `counter`, which is not in the list."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __init__(self, parent: Block | None = None) -> None:
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.counter: Any = None
        self.known: dict[tuple[Any, ...], Statement] = {}  # its pure statements, so that none is written twice

    def is_within(self, other: Block) -> bool:
        block = self
        while block.depth > other.depth and block.parent is not None:
            block = block.parent
        return block is other


@dataclass(frozen=True, eq=False)
class Buffer:
    holds: type = float
    zeroed: bool = False  # otherwise every entry is stored before it is loaded
    grows: bool = False
    given: tuple[str, int] | None = None  # for an array that the caller supplies: which argument, capture or output
    is_written_once: bool = False  # and no entry is read before that, so what was read stays there
    is_output: bool = False
    constants: Any = None  # an array, for a table that never changes
    name: str = ""

    @property
    def is_plain(self) -> bool:
        """Whether it is of one size, and the program's own to fill."""
        return not self.grows and self.given is None and self.constants is None


@dataclass(frozen=True)
class Loop:
    backwards: bool = False
    spread: bool = False  # whether its rounds go to several threads
    whole: bool = False  # whether Ctrl-C must wait until it has ended
    lanes: int = 0  # how many rounds run side by side, if that is not left to the backend
    repeated: bool = False  # it ran once before, so it is known to end


@dataclass(frozen=True)
class Failure:
    """What a failed check raises. The number that it shows replaces `{}` in the message."""

    error: type[BaseException]
    message: str
    shows: bool = True
    repeated: bool = field(default=False, compare=False)  # it passed once, and matters only if `shown` is used again


class Doubt(Exception):
    """A gradient is not finite, perhaps only because the quick form multiplied by 0 what was never reached."""


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    """The statements and all inside them, in the order of the text."""
    pending = [iter(statements)]
    while pending:
        for statement in pending[-1]:
            yield statement
            if statement.bodies:
                pending += map(iter, reversed(statement.bodies))
                break
        else:
            pending.pop()


def operands(statement: Statement) -> list[Statement]:
    return [x for x in statement.args if type(x) is Statement]


def kind_of(operand: Operand) -> Any:
    return operand.kind if type(operand) is Statement else type(operand)


def bounds(operand: Operand) -> tuple[int, int]:
    return (operand.low, operand.high) if type(operand) is Statement else (operand, operand)


def derived(statement: Statement) -> list[tuple[Statement, Statement]]:
    """Each source of a `derive`, with the buffer for its Jacobian."""
    buffers = statement.args[2:]
    return list(zip(buffers, buffers[len(buffers) // 2 :], strict=False))


def effects(statements: Iterable[Statement]) -> tuple[set[Statement], set[Statement]]:
    """The buffers that are read, and those that are changed, by the statements and all inside them."""
    read: set[Statement] = set()
    changed: set[Statement] = set()
    for s in walk(statements):
        if type(s.op) is not str:
            continue
        if s.op in ("load", "length"):
            read.add(s.args[0])
        elif s.op in WRITES:
            changed.add(s.args[0])
        elif s.op == "alloc":
            changed.add(s)
        elif s.op == "while":
            read.add(s.args[1])
        elif s.op == "derive":
            read.update(s.args[1:])
            changed.update(s.args[1:])
    return read, changed


def substitute(statements: Iterable[Statement], replacements: dict[Statement, Operand]) -> None:
    """Change the operands of the statements and of all inside them."""
    for s in walk(statements):
        s.args = tuple([replacements.get(x, x) if type(x) is Statement else x for x in s.args])


def emptied(block: Block, start: int = 0) -> list[Statement]:
    """Take the statements from `start` on out of a block, to write them again."""
    statements, block[start:], block.known = block[start:], [], {}
    return statements


def flattened(program: Block) -> list[Any]:
    """The program with numbers for its references, so that `pickle` need not follow a long chain of them."""
    numbers: dict[Statement, int] = {}

    def block(statements: Block) -> list[Any]:
        numbers[statements.counter] = len(numbers) if statements.counter else 0
        return [statement(s) for s in statements]

    def statement(s: Statement) -> tuple[Any, ...]:
        args = [[numbers[x]] if type(x) is Statement else x for x in s.args]
        bodies = [(body.counter and body.counter.high, block(body), numbers[body.counter]) for body in s.bodies]
        numbers[s] = len(numbers)
        return numbers[s], s.op, args, s.kind, s.detail, (s.low, s.high), bodies

    return block(program)


def unflattened(rows: list[Any], block: Block | None = None, made: dict[int, Statement] | None = None) -> Block:
    block, made = Block() if block is None else block, {} if made is None else made
    for number, op, args, kind, detail, ends, bodies in rows:
        s = made[number] = Statement(op, tuple(made[x[0]] if type(x) is list else x for x in args), kind, block, detail)
        (s.low, s.high), s.bodies = ends, tuple(Block(block) for _ in bodies)
        for body, (high, inner, counter) in zip(s.bodies, bodies, strict=True):
            if high is not None:
                body.counter = made[counter] = Statement("index", (), int, body)
                body.counter.low, body.counter.high = 0, high
            unflattened(inner, body, made)
        block.append(s)
    return block
