"""Writing LLVM IR as text, which is many times quicker than building it from objects.

Registers and literals are strings. A register has the number of its line, which LLVM reads much sooner than a name.
LLVM's passes may not run, so loops carry their values in phi nodes.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.compiler.llvm import target as jit
from autograd.compiler.llvm.target import Effort, Target

Index = int | str  # an i64, known now or in a register
# LLVM cannot be interrupted, so it gets a long module in units, of as many characters as take it a moment.
_LONGEST_UNIT = dict(zip(Effort, (1_000_000, 1_000_000, 250_000, 200_000, 100_000), strict=True))
_SHORTEST_UNIT = 30_000


class Module:
    """Functions that work on one float type. `lanes` of them fill a vector register."""

    def __init__(self, target: Target, dtype: np.dtype[Any]) -> None:
        self.target, self.dtype, self.lanes = target, dtype, target.lanes(dtype)
        self.scalar = "double" if dtype.itemsize == 8 else "float"
        self.definitions: dict[str, str] = {}  # by name
        self._functions: dict[str, tuple[Effort, str]] = {}  # with the declaration of each
        self._literals: dict[float | str, str] = {}
        self._notes: dict[object, str] = {}

    def type(self, lanes: int, element: str | None = None) -> str:
        element = element or self.scalar
        return element if lanes == 1 else f"<{lanes} x {element}>"

    def literal(self, number: float | str, lanes: int) -> str:
        key = number or str(number)  # 0.0 is not -0.0
        if key not in self._literals:
            with np.errstate(over="ignore"):
                self._literals[key] = "0x" + struct.pack(">d", self.dtype.type(float(number))).hex()
        return self._literals[key] if lanes == 1 else f"splat ({self.scalar} {self._literals[key]})"

    @contextmanager
    def function(
        self, name: str, parameters: str, returns: str = "void", effort: Effort = Effort.MUCH, inline: bool = True
    ) -> Iterator[Function]:
        """Define `@name`. One that returns a value writes its own `ret`."""
        function = Function(self)
        yield function
        if returns == "void":
            function.do("ret void")
        linkage = "" if name == "main" else "internal "
        signature = f"{returns} @{name}({parameters}) nounwind"
        signature += " noinline optnone" if effort is Effort.LITTLE else " noinline" * (not inline)
        self.definitions[name] = "\n".join([f"define {linkage}{signature} {{\nentry:", *function.lines, "}"])
        self._functions[name] = effort, f"declare {signature}"

    def declare(self, name: str, returns: str, parameters: Sequence[str]) -> None:
        self.definitions[name] = f"declare {returns} @{name}({', '.join(parameters)})"

    def _note(self, key: object, text: str) -> str:
        """A node of metadata."""
        if key not in self._notes:
            self._notes[key] = name = f"!{len(self._notes)}"
            self.definitions[name] = f"{name} = !{{{text}}}"
        return self._notes[key]

    def apart(self, memory: object) -> str:
        """Marks a load or a store as touching this memory, and none that is marked otherwise."""
        root = self._note("root", '!"memory"')
        kind = self._note(("type", memory), f'!"m{len(self._notes)}", {root}, i64 0')
        return "!tbaa " + self._note(("tag", memory), f"{kind}, {kind}, i64 0")

    def unlikely(self) -> str:
        """Marks a branch whose first way is seldom taken."""
        return "!prof " + self._note("unlikely", '!"branch_weights", i32 1, i32 100000')

    def load(self, calling: Any = None) -> Any:
        return jit.load(list(self._units()), self.target, calling)

    def _units(self) -> Iterator[tuple[str, Effort]]:
        groups: list[tuple[Effort, list[str]]] = []
        functions, room = self._functions, 0
        left = sum(len(self.definitions[name]) for name in functions)
        for name in sorted(functions, key=lambda name: -functions[name][0]):
            effort, length = functions[name][0], len(self.definitions[name])
            if not groups or (left > _SHORTEST_UNIT and (length > room or effort < groups[-1][0])):
                groups.append((effort, []))
                room = _LONGEST_UNIT[effort]
            groups[-1][1].append(name)
            room, left = room - length, left - length
        if len(groups) == 1:
            yield "\n".join(self.definitions.values()), groups[0][0]
            return
        common = [text for name, text in self.definitions.items() if name not in functions]
        for effort, names in groups:
            own = "\n".join(self.definitions[name].replace("define internal", "define", 1) for name in names)
            called = set(re.findall(r"@([-\w.]+)", own)).intersection(functions).difference(names)
            yield "\n".join([*common, *(functions[name][1] for name in sorted(called)), own]), effort


@dataclass
class Loop:
    index: Index
    values: list[str]  # what the loop carries: replace them in the body, and read them after it


class Function:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.block = "entry"
        self.is_in_loop = False  # whether the code is in one of the user's loops, where a branch is soon predicted
        self._known: dict[str, str] = {}

    def do(self, line: str) -> None:
        self.lines.append(line)

    def value(self, expression: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {expression}")
        return name

    def pure(self, expression: str) -> str:
        """Like `value`, but an expression that was written before is not written again."""
        name = self._known.get(expression)
        if name is None:
            name = self._known[expression] = f"%{len(self.lines)}"
            self.lines.append(f"{name} = {expression}")
        return name

    def intrinsic(self, name: str, lanes: int, *operands: str) -> str:
        """Call one of LLVM's functions from floats to a float, such as `sqrt` or `fmuladd`."""
        kind = self.module.type(lanes)
        name = f"llvm.{name}.{f'v{lanes}' if lanes > 1 else ''}f{8 * self.module.dtype.itemsize}"
        self.module.declare(name, kind, [kind] * len(operands))
        return self.pure(f"call {kind} @{name}({', '.join(f'{kind} {x}' for x in operands)})")

    # Memory. Offsets count floats unless an element type is given.

    def index(self, *terms: Index | tuple[Index, int]) -> Index:
        """A sum, in which a pair stands for a product."""
        total: Index | None = None
        known = 0
        for term in terms:
            index, factor = term if isinstance(term, tuple) else (term, 1)
            if isinstance(index, int):
                known += index * factor
            elif factor:
                index = index if factor == 1 else self.pure(f"mul nsw i64 {index}, {factor}")
                total = index if total is None else self.pure(f"add nsw i64 {total}, {index}")
        return known if total is None else self.pure(f"add nsw i64 {total}, {known}") if known else total

    def least(self, first: Index, second: Index) -> str:
        return self.pure(f"select i1 {self.pure(f'icmp slt i64 {first}, {second}')}, i64 {first}, i64 {second}")

    def at(self, pointer: str, offset: Index, element: str | None = None) -> str:
        if offset == 0:
            return pointer
        return self.pure(f"getelementptr inbounds {element or self.module.scalar}, ptr {pointer}, i64 {offset}")

    def entry(self, table: str, index: Index, kind: str = "ptr") -> str:
        """Read from a table of 64-bit pointers and integers."""
        return self.value(f"load {kind}, ptr {self.at(table, index, 'i64')}")

    def load(self, pointer: str, offset: Index, lanes: int) -> str:
        module = self.module
        return self.value(f"load {module.type(lanes)}, ptr {self.at(pointer, offset)}, align {module.dtype.itemsize}")

    def store(self, value: str, pointer: str, offset: Index, lanes: int) -> None:
        module = self.module
        self.do(f"store {module.type(lanes)} {value}, ptr {self.at(pointer, offset)}, align {module.dtype.itemsize}")

    def masked(
        self, name: str, lanes: int, where: tuple[str, str], mask: str, value: str = "", element: str = ""
    ) -> str:
        """A load, store, gather or scatter of the lanes in a mask. `where` has a type and a register."""
        element = element or self.module.scalar
        kind, align = self.module.type(lanes, element), {"i8": "1", "float": "4"}.get(element, "8")
        suffix = {"double": "f64", "float": "f32"}.get(element, element)
        name = f"llvm.masked.{name}.v{lanes}{suffix}.{'p0' if where[0] == 'ptr' else f'v{lanes}p0'}"
        arguments = [where, ("i32", align), (self.module.type(lanes, "i1"), mask)]
        arguments = [(kind, value), *arguments] if value else [*arguments, (kind, "zeroinitializer")]
        self.module.declare(name, "void" if value else kind, [each for each, _ in arguments])
        call = f"@{name}({', '.join(map(' '.join, arguments))})"
        if value:
            self.do(f"call void {call}")
            return ""
        # Without `freeze`, LLVM 22 merges the load into a later `select` by the same mask, even past a store.
        return self.value(f"freeze {kind} {self.value(f'call {kind} {call}')}")

    def clear(self, destination: str, size: int) -> None:
        self.module.declare("llvm.memset.p0.i64", "void", ["ptr", "i8", "i64", "i1"])
        self.do(
            f"call void @llvm.memset.p0.i64(ptr {destination}, i8 0, i64 {size * self.module.dtype.itemsize}, i1 false)"
        )

    def prefetch(self, pointer: str, offset: Index, for_writing: bool = False) -> None:
        """Ask for a cache line that is soon to be used."""
        self.module.declare("llvm.prefetch.p0", "void", ["ptr", "i32", "i32", "i32"])
        place = self.pure(f"getelementptr {self.module.scalar}, ptr {pointer}, i64 {offset}")  # it may be out of bounds
        self.do(f"call void @llvm.prefetch.p0(ptr {place}, i32 {int(for_writing)}, i32 {2 + for_writing}, i32 1)")

    # Lanes

    def shuffle(self, first: str, second: str, lanes: int, picks: Sequence[int | None]) -> str:
        kind, mask = self.module.type(lanes), ", ".join("i32 poison" if i is None else f"i32 {i}" for i in picks)
        return self.pure(f"shufflevector {kind} {first}, {kind} {second}, <{len(picks)} x i32> <{mask}>")

    def resize(self, value: str, lanes: int, wanted: int) -> str:
        """Drop lanes, or add some that hold nothing."""
        if lanes == wanted:
            return value
        if lanes == 1:
            return self.pure(f"insertelement {self.module.type(wanted)} poison, {self.module.scalar} {value}, i64 0")
        if wanted == 1:
            return self.pure(f"extractelement {self.module.type(lanes)} {value}, i64 0")
        return self.shuffle(value, "poison", lanes, [i if i < lanes else None for i in range(wanted)])

    def splat(self, scalar: str, lanes: int) -> str:
        return scalar if lanes == 1 else self.shuffle(self.resize(scalar, 1, lanes), "poison", lanes, [0] * lanes)

    # Control flow

    def label(self) -> str:
        return f"b{len(self.lines)}"

    def start(self, block: str) -> None:
        self.block = block
        self.do(f"{block}:")

    @contextmanager
    def loop(
        self, stop: Index, step: int = 1, start: Index = 0, carry: Sequence[tuple[str, str]] = ()
    ) -> Iterator[Loop]:
        """`for index in range(start, stop, step)`, which must run at least once. `carry` holds (type, first value)."""
        if isinstance(stop, int) and isinstance(start, int) and start + step >= stop:
            yield Loop(start, [first for _, first in carry])
            return
        head, before = self.label(), self.block
        self.do(f"br label %{head}")
        self.start(head)
        phis = len(self.lines)
        index, *values = names = [self.value("") for _ in range(len(carry) + 1)]
        loop = Loop(index, values)
        yield loop
        following = self.value(f"add nsw i64 {index}, {step}")
        incoming = zip(names, [("i64", start), *carry], [following, *loop.values], strict=True)
        for line, (name, (kind, first), later) in enumerate(incoming, start=phis):
            self.lines[line] = f"{name} = phi {kind} [{first}, %{before}], [{later}, %{self.block}]"
        self.do(f"br i1 {self.value(f'icmp slt i64 {following}, {stop}')}, label %{head}, label %{head}.end")
        self.start(f"{head}.end")

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Around code that may not run. Its registers are not available after it."""
        count = len(self._known)
        yield
        while len(self._known) > count:
            self._known.popitem()

    def either(self, condition: str, kind: str, *ways: Callable[[], Sequence[str]]) -> list[str]:
        """The registers of the first way if the i1 holds, and else of the second. A condition is written once."""
        if condition not in self._known:
            name, results = self.label(), []
            self.do(f"br i1 {condition}, label %{name}.0, label %{name}.1")
            for i, way in enumerate(ways):
                self.start(f"{name}.{i}")
                with self.scope():
                    results.append([f"[{register}, %{self.block}]" for register in way()])
                self.do(f"br label %{name}.end")
            self.start(f"{name}.end")
            self._known[condition] = " ".join(
                [self.value(f"phi {kind} {a}, {b}") for a, b in zip(*results, strict=True)]
            )
        return self._known[condition].split()

    @contextmanager
    def when(self, condition: str) -> Iterator[None]:
        """Run the body if the i1 holds."""
        block = self.label()
        self.do(f"br i1 {condition}, label %{block}, label %{block}.end")
        self.start(block)
        with self.scope():
            yield
        self.do(f"br label %{block}.end")
        self.start(f"{block}.end")


def pieces(total: int, step: int) -> list[tuple[int, int, int]]:
    """Cut `range(total)` for `Function.loop`: (start, stop, step) for the whole steps, then for what is left over."""
    whole = total - total % step
    return [piece for piece in ((0, whole, step), (whole, total, total - whole)) if piece[0] < piece[1]]
