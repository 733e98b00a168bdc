"""The code for values: one number, or a vector with one for each lane."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from autograd.compiler.ir.statements import Operand, Statement, kind_of
from autograd.compiler.llvm.ir import Function
from autograd.compiler.llvm.loops.lanes import Lanes
from autograd.compiler.llvm.loops.parts import Layout, Part
from autograd.compiler.llvm.spelling import ARITHMETIC, COMPARISONS, LOGIC, spell
from autograd.compiler.llvm.target import Effort
from autograd.support.streams import ROUNDS, STEP

_WHOLE = {"+": "add", "-": "sub", "*": "mul", "&": "and", "|": "or", "^": "xor", ">>": "ashr", "<<": "shl"}
_WHOLE_COMPARISONS = {"<": "slt", "<=": "sle", ">": "sgt", ">=": "sge", "equal": "eq"}
_MOST_INLINED, _SHORT = 48, 300  # functions such as `exp` in a part; statements in a program


class Values:
    def __init__(self, f: Function, layout: Layout, part: Part) -> None:
        self.f, self.module, self.layout, self.part = f, f.module, layout, part
        self.registers: dict[Statement, str] = {}
        self.lanes: Lanes | None = part.lanes
        self.mask: str | None = None  # of the lanes that are running; None if all are
        self._allocas: list[str] = []
        self.is_optimised = layout.effort(part) >= Effort.MUCH
        is_hurried = not self.is_optimised and layout.length > _SHORT
        self._inlined, self.is_long_and_straight = _MOST_INLINED * is_hurried, is_hurried and part.lanes is None
        self._in_frame = (
            f", align 8, {self.module.apart('frame')}" if self.is_optimised else ", align 8" * bool(part.lanes)
        )

    # Types

    def element(self, kind: type) -> str:
        return self.module.scalar if kind is float else "i64" if kind is int else "i1"

    def type_of(self, kind: type, width: int) -> str:
        return self.module.type(width, self.element(kind))

    def width(self, *things: Operand) -> int:
        lanes = self.lanes
        return lanes.width if lanes and any(type(x) is Statement and x in lanes.varying for x in things) else 1

    def literal(self, x: Operand, width: int) -> str:
        if type(x) is float:
            return self.module.literal(x, width)
        text = str(x).lower()
        return text if width == 1 else f"splat ({self.element(type(x))} {text})"

    def call(self, name: str, returns: str, *arguments: tuple[str, str]) -> str:
        """Call a function of LLVM's, with (type, register) for each argument."""
        self.module.declare(f"llvm.{name}", returns, [kind for kind, _ in arguments])
        line = f"call {returns} @llvm.{name}({', '.join(map(' '.join, arguments))})"
        return self.f.value(line) if returns != "void" else self.f.do(line) or ""  # type: ignore[func-returns-value]

    def suffix(self, element: str, width: int) -> str:
        name = {"double": "f64", "float": "f32", "ptr": "p0"}.get(element, element)
        return name if width == 1 else f"v{width}{name}"

    def variable(self, kind: str) -> str:
        """Memory on the stack, which LLVM turns into registers."""
        name = f"%a{len(self._allocas)}"
        self._allocas.append(f"{name} = alloca {kind}\nstore {kind} zeroinitializer, ptr {name}")
        return name

    def finish(self) -> None:
        self.f.lines[:0] = self._allocas

    # Operands

    def get(self, x: Operand, width: int = 1) -> str:
        if type(x) is not Statement:
            return self.literal(x, width)
        register = self.registers.get(x) or self.fetch(x)
        return register if self.width(x) == width else self.splat(register, self.element(kind_of(x)), width)

    def splat(self, scalar: str, element: str, width: int) -> str:
        if width == 1:
            return scalar
        kind = f"<{width} x {element}>"
        first = self.f.pure(f"insertelement {kind} poison, {element} {scalar}, i64 0")
        return self.f.pure(f"shufflevector {kind} {first}, {kind} poison, <{width} x i32> zeroinitializer")

    def in_frame(self, key: object, count: int = 1, plus: int = 0) -> str:
        """A pointer to an entry of this thread's frame, or of the frame of the thread that handed out the work."""
        frame = "%frame" if key in self.layout.private else "%shared"
        return self.f.value(f"getelementptr i64, ptr {frame}, i64 {self.layout.entry(key, count) + plus}")

    def fetch(self, x: Statement) -> str:
        assert x in self.layout.crossing
        kind, place = self._crossing(x)
        return self.f.value(f"load {kind}, ptr {place}{self._in_frame}")

    def define(self, s: Statement, register: str) -> None:
        self.registers[s] = register
        if s in self.layout.crossing:
            kind, place = self._crossing(s)
            self.f.do(f"store {kind} {register}, ptr {place}{self._in_frame}")

    def _crossing(self, s: Statement) -> tuple[str, str]:
        """The type of a value that several parts use, and its place in the frame."""
        if self.lanes is None and s.kind is float:
            return self.module.scalar, self.in_frame(s)
        return self.type_of(kind_of(s), self.width(s)), self.in_frame(s, self.width(s))

    # Masks

    def select(self, condition: str, kind: str, width: int, yes: str, no: str) -> str:
        return self.f.pure(f"select {self.type_of(bool, width)} {condition}, {kind} {yes}, {kind} {no}")

    def where_running(self, kind: type, value: str, otherwise: str) -> str:
        assert self.lanes is not None
        width = self.lanes.width
        return (
            value if self.mask is None else self.select(self.mask, self.type_of(kind, width), width, value, otherwise)
        )

    def narrowed(self, condition: str) -> str:
        """The running lanes in which a condition holds."""
        assert self.lanes is not None
        return (
            condition
            if self.mask is None
            else self.f.pure(f"and {self.type_of(bool, self.lanes.width)} {self.mask}, {condition}")
        )

    def negated(self, condition: str, width: int) -> str:
        return self.f.pure(f"xor {self.type_of(bool, width)} {condition}, {self.literal(True, width)}")

    def bits(self, mask: str, width: int) -> str:
        return self.f.pure(f"bitcast {self.type_of(bool, width)} {mask} to i{width}")

    def any(self, mask: str, width: int) -> str:
        return mask if width == 1 else self.f.pure(f"icmp ne i{width} {self.bits(mask, width)}, 0")

    def largest(self, x: Operand) -> str:
        """Of a whole number, over the running lanes."""
        width = self.width(x)
        if width == 1:
            return self.get(x)
        running = self.where_running(int, self.get(x, width), "zeroinitializer")
        return self.call(f"vector.reduce.smax.v{width}i64", "i64", (self.type_of(int, width), running))

    @contextmanager
    def masked(self, mask: str | None) -> Iterator[None]:
        outer, self.mask = self.mask, mask
        yield
        self.mask = outer

    # Pure statements

    def arithmetic(self, s: Statement) -> None:
        """A shortcut for + - * / on single numbers, with no `exp` or the like in line that could share them."""
        registers, (a, b) = self.registers, s.args
        a, b = registers.get(a) or self.get(a), registers.get(b) or self.get(b)
        registers[s] = register = self.f.value(f"{ARITHMETIC[s.op.name]} {self.module.scalar} {a}, {b}")
        if s in self.layout.crossing:
            self.define(s, register)

    def compute(self, s: Statement) -> str:
        f, width = self.f, self.width(s)
        xs, kind = [self.get(x, width) for x in s.args], self.type_of(kind_of(s.args[-1]), width)
        if isinstance(s.op, str):
            return self._whole(s, width, *xs)
        name = s.op.name
        if name == "where":
            return self.select(xs[0], kind, width, *xs[1:])
        if name in LOGIC:
            return f.pure(f"{LOGIC[name]} {kind} {xs[0]}, {xs[1] if xs[1:] else self.literal(True, width)}")
        if name in COMPARISONS:
            test = f"fcmp {COMPARISONS[name]}" if kind_of(s.args[0]) is float else f"icmp {_WHOLE_COMPARISONS[name]}"
            return f.pure(f"{test} {kind} {xs[0]}, {xs[1]}")
        before = len(f.lines)
        register = spell(f, name, width, *xs, inline=self._inlined < _MOST_INLINED)
        self._inlined += len(f.lines) > before + 10
        return register

    def _whole(self, s: Statement, width: int, a: str, b: str = "") -> str:
        f, whole, real = self.f, self.type_of(int, width), self.type_of(float, width)
        if s.op == "float":
            return f.pure(f"sitofp {whole} {a} to {real}")
        if s.op == "int":
            return f.pure(f"freeze {whole} {f.pure(f'fptosi {real} {a} to {whole}')}")
        if s.op == "draw":
            z = f.pure(f"add {whole} {b}, {self.literal(1, width)}")
            z = f.pure(f"add {whole} {a}, {f.pure(f'mul {whole} {z}, {self.literal(STEP, width)}')}")
            for shift, factor in ROUNDS:
                z = f.pure(f"xor {whole} {z}, {f.pure(f'lshr {whole} {z}, {self.literal(shift, width)}')}")
                z = f.pure(f"mul {whole} {z}, {self.literal(factor, width)}")
            return z
        if s.op == "is whole":
            is_small = f.pure(f"fcmp ole {real} {f.intrinsic('fabs', width, a)}, {b}")
            is_level = f.pure(f"fcmp oeq {real} {f.intrinsic('trunc', width, a)}, {a}")
            return f.pure(f"and {self.type_of(bool, width)} {is_small}, {is_level}")
        if s.op.startswith("fits"):
            pair = f"{{{whole}, {self.type_of(bool, width)}}}"
            both = self.call(
                f"s{_WHOLE[s.op[-1]]}.with.overflow.{self.suffix('i64', width)}", pair, (whole, a), (whole, b)
            )
            return self.negated(f.value(f"extractvalue {pair} {both}, 1"), width)
        if s.op in (">>", "<<"):
            b = self.call(f"umin.{self.suffix('i64', width)}", whole, (whole, b), (whole, self.literal(63, width)))
        return f.pure(f"{_WHOLE[s.op]} {whole} {a}, {b}") if s.op in _WHOLE else self._divide(s.op, width, a, b)

    def _divide(self, name: str, width: int, a: str, b: str) -> str:
        """As Python does, towards minus infinity. The processor would trap at the divisors 0 and -1."""
        f, whole, flag = self.f, self.type_of(int, width), self.type_of(bool, width)
        zero, one = self.literal(0, width), self.literal(1, width)
        traps = f.pure(f"icmp ule {whole} {f.pure(f'add {whole} {b}, {one}')}, {one}")
        divisor = self.select(traps, whole, width, one, b)
        a = self.select(traps, whole, width, f.pure(f"sub {whole} {zero}, {a}"), a)
        quotient, rest = f.pure(f"sdiv {whole} {a}, {divisor}"), f.pure(f"srem {whole} {a}, {divisor}")
        differ = f.pure(f"icmp slt {whole} {f.pure(f'xor {whole} {rest}, {divisor}')}, {zero}")
        is_above = f.pure(f"and {flag} {differ}, {f.pure(f'icmp ne {whole} {rest}, {zero}')}")
        if name == "//":
            return f.pure(f"sub {whole} {quotient}, {f.pure(f'zext {flag} {is_above} to {whole}')}")
        return f.pure(f"add {whole} {rest}, {self.select(is_above, whole, width, divisor, zero)}")
