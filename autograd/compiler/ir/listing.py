"""A program as text that reads like Python. A value that is used once is written where it is used."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from autograd.compiler.ir.statements import Block, Doubt, Operand, Statement, effects, operands, walk

_LEVELS = {
    "or": 1,
    "and": 2,
    "|": 4,
    "^": 4,
    "&": 4,
    "==": 3,
    "<": 3,
    "<=": 3,
    ">": 3,
    ">=": 3,
    "!=": 3,
    "<<": 4,
    ">>": 4,
}
_LEVELS |= {"+": 5, "-": 5, "*": 6, "/": 6, "//": 6, "%": 6, "**": 8}
_WORDS = {"equal": "==", "&": "and", "|": "or"}
_ATOM, _LONGEST = 9, 60


def listing(program: Block, given: Mapping[Any, tuple[str, bool]]) -> list[str]:
    """`given` has the name of each given array, and whether it is a single number."""
    return _Listing(program, given).block(program)


class _Listing:
    def __init__(self, program: Block, given: Mapping[Any, tuple[str, bool]]) -> None:
        self.given, self.uses = given, Counter(x for s in walk(program) for x in operands(s))
        self.user = {x: s for s in walk(program) for x in operands(s)}
        self.first_user = {x: s for s in reversed(list(walk(program))) for x in operands(s)}
        self.cells: dict[Statement, set[Statement]] = {}  # for a load that goes by the name of its buffer, that buffer
        self.texts: dict[Statement, tuple[str, int]] = {}
        self.taken = Counter(name for name, _ in given.values())

    def name(self, s: Statement, wanted: str) -> str:
        self.taken[wanted] += 1
        count = self.taken[wanted]
        self.texts[s] = wanted + (str(count) if count > 1 or wanted in ("t", "b") else ""), _ATOM
        return self.texts[s][0]

    def text(self, x: Operand, level: int = 0) -> str:
        text, own = self.texts[x] if type(x) is Statement else (f"{x!r}".removesuffix(".0"), 7 if x < 0 else _ATOM)
        return f"({text})" if own < level else text

    def entry(self, buffer: Statement, index: Operand) -> str:
        is_single = buffer.is_cell or self.given.get(buffer.detail.given, ("", False))[1]
        return self.text(buffer) if is_single else f"{self.text(buffer)}[{self.text(index)}]"

    def formula(self, s: Statement) -> tuple[str, int]:
        name = s.op if isinstance(s.op, str) else _WORDS.get(s.op.name, s.op.name)
        if name == "load":
            return self.entry(*s.args), _ATOM
        if name in _LEVELS:
            return f"{self.text(s.args[0], _LEVELS[name])} {name} {self.text(s.args[1], _LEVELS[name] + 1)}", _LEVELS[
                name
            ]
        if name in ("neg", "~"):
            return (f"-{self.text(s.args[0], 7)}", 7) if name == "neg" else (f"not {self.text(s.args[0], 3)}", 2)
        if name.startswith("fits"):
            return f"fits({self.text(s.args[0], 6)} {name[-1]} {self.text(s.args[1], 7)})", _ATOM
        return (
            f"{name.replace(' ', '_')}({', '.join(map(self.text, s.args[: 1 if name == 'is whole' else None]))})",
            _ATOM,
        )

    def block(self, block: Block) -> list[str]:
        lines: list[str] = []
        waiting: dict[Statement, set[Statement]] = {}  # values that are not written yet, and the buffers that they read
        names = _unchanged_while_used(block)
        for s in block:
            reads = set().union(*(waiting.pop(x, self.cells.get(x, ())) for x in operands(s)))
            changed = effects([s])[1]
            for x in [x for x, buffers in waiting.items() if buffers & changed]:
                lines.append(self.assignment(x))
                del waiting[x]
            if s.kind is None:
                lines += self.statement(s)
                continue
            self.texts[s] = text, _ = self.formula(s)
            if s in names:
                self.cells[s] = {s.args[0]}
            elif self.uses[s] != 1 or self.user[s].block is not block or len(text) > _LONGEST:
                lines.append(self.assignment(s))
            else:
                waiting[s] = reads | ({s.args[0]} if s.op == "load" else set())
        return lines

    def assignment(self, s: Statement) -> str:
        text = self.texts[s][0]
        return f"{self.name(s, 't')} = {text}"

    def inner(self, head: str, body: Block) -> list[str]:
        return [head, *(f"    {line}" for line in self.block(body) or ["pass"])]

    def statement(self, s: Statement) -> list[str]:
        if s.op == "alloc":
            return self.alloc(s)
        if s.op in ("store", "add"):
            return [f"{self.entry(*s.args[:2])} {'=' if s.op == 'store' else '+='} {self.text(s.args[2])}"]
        if s.op == "grow":
            return [f"grow({self.text(s.args[0])}, {self.text(s.args[1])})"]
        if s.op == "check":
            error = (
                "a gradient that is not finite is computed again, carefully"
                if s.detail.error is Doubt
                else f"else {s.detail.error.__name__}"
            )
            return [f"require({self.text(s.args[0])})  # {error}"]
        if s.op == "if":
            yes, no = s.bodies
            if not yes:
                return self.inner(f"if not {self.text(s.args[0], 3)}:", no)
            return self.inner(f"if {self.text(s.args[0])}:", yes) + (self.inner("else:", no) if no else [])
        (body,), count = s.bodies, self.text(s.args[0])
        depth = sum(1 for block in _enclosing(body) if block.counter is not None)
        index = "ijklmn"[depth - 1] if depth <= 6 else f"i{depth}"
        index += "_" * (index in self.taken)
        self.texts[body.counter] = index, _ATOM
        if s.op == "for":
            return self.inner(
                f"for {index} in {f'reversed(range({count}))' if s.detail.backwards else f'range({count})'}:", body
            )
        limit = "" if s.args[0] == 2**56 else f" and {index} < {count}"
        counts = f"  # {index} counts the rounds" if limit or self.uses[body.counter] else ""
        return self.inner(f"while {self.text(s.args[1])}{limit}:{counts}", body)

    def alloc(self, s: Statement) -> list[str]:
        buffer = s.detail
        if buffer.given is not None:
            self.texts[s] = self.given[buffer.given][0], _ATOM
            return []
        name = self.name(s, buffer.name or "b")
        if s.is_cell:
            first = self.first_user.get(s, s)
            return [f"{name} = 0"] if buffer.zeroed and (first.op != "store" or first.block is not s.block) else []
        kind = "constants" if buffer.constants is not None else "zeros" if buffer.zeroed else "empty"
        return [f"{name} = {kind}({self.text(s.args[0])})"]


def _unchanged_while_used(block: Block) -> set[Statement]:
    """The loads at a fixed index that nothing overwrites before their last use, so that they need no name."""
    found, overwritten = set[Statement](), set[Statement]()
    loads: dict[Statement, list[Statement]] = defaultdict(list)  # by buffer
    for s in block:
        changed = effects([s])[1]
        if s.bodies:
            overwritten.update(x for buffer in changed for x in loads.pop(buffer, ()))
        found -= {x for t in walk([s]) for x in operands(t) if x in overwritten}
        overwritten.update(x for buffer in changed for x in loads.pop(buffer, ()))
        if s.op == "load" and type(s.args[1]) is int:
            found.add(s)
            loads[s.args[0]].append(s)
    return found


def _enclosing(block: Block | None) -> list[Block]:
    return [] if block is None else [block, *_enclosing(block.parent)]
