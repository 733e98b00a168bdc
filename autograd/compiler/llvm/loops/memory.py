"""The code for buffers.

A cell is a variable, which LLVM keeps in a register. A buffer from inside a loop that runs in lanes holds a vector at
each index. One from outside is read with one vector load if the lanes' entries are neighbours, and else entry by entry.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from autograd.compiler.ir.statements import Operand, Statement
from autograd.compiler.ir.wholes import affine
from autograd.compiler.llvm.ir import Function
from autograd.compiler.llvm.loops.parts import (
    AMOUNT,
    CAPACITY,
    LENGTH,
    POINTER,
    REQUEST,
    RESERVE,
    SUBJECT,
    Layout,
    Part,
)
from autograd.compiler.llvm.loops.values import Values

_UNCACHED, _AHEAD, _LINE = 2**22, 2**13, 64  # bytes: of a buffer, by which it is fetched early, and of a cache line


class Memory(Values):
    def __init__(self, f: Function, layout: Layout, part: Part) -> None:
        super().__init__(f, layout, part)
        self.cells: dict[Statement, str] = {}
        self.totals: dict[Statement, str] = {}  # for a cell from outside the lanes, the sum that each lane has added
        self.first = "0"  # the round of lane 0
        self._masks: dict[Statement, str | None] = {}  # under which each of the lanes' own buffers was made
        self.fetched: set[tuple[Statement, str]] = set()  # the buffers that are fetched early, each with a `first`

    def header(self, entry: int, frame: str = "%frame") -> str:
        return self.f.value(f"getelementptr i64, ptr {frame}, i64 {entry}")

    def ask(self, request: int, subject: int = 0, amount: str = "0") -> None:
        """Have Python do something. If that raises, the program ends."""
        self.layout.requests.add(request)
        for entry, value in ((REQUEST, request), (SUBJECT, subject), (AMOUNT, amount)):
            self.f.do(f"store i64 {value}, ptr {self.header(entry)}")
        self.leave_unless_zero(self.f.value("call i32 @ask(ptr %frame) cold"))

    def leave_unless_zero(self, status: str) -> None:
        with self.rarely(self.f.value(f"icmp ne i32 {status}, 0"), returns=True):
            self.f.do(f"ret i32 {status}")

    @contextmanager
    def rarely(self, condition: str, returns: bool = False) -> Iterator[None]:
        f, block = self.f, self.f.label()
        f.do(f"br i1 {condition}, label %{block}, label %{block}.end, {self.module.unlikely()}")
        f.start(block)
        with f.scope():
            yield
        if not returns:
            f.do(f"br label %{block}.end")
        f.start(f"{block}.end")

    # Where buffers are

    def stored(self, buffer: Statement) -> str:
        return "i8" if buffer.detail.holds is bool else self.element(buffer.detail.holds)

    def _bytes(self, buffer: Statement) -> int:
        """Of one entry, in all lanes."""
        return {bool: 1, int: 8, float: self.module.dtype.itemsize}[buffer.detail.holds] * self.width(buffer)

    def pointer(self, buffer: Statement) -> str:
        if buffer in self.registers:
            return self.registers[buffer]
        if self.layout.is_inline(buffer, self._bytes(buffer)):
            return self.in_frame(buffer, max(-(-buffer.args[0] * self._bytes(buffer) // 8), 4))
        place = self.in_frame(buffer.detail.given or buffer, 3)
        return self.f.value(f"load ptr, ptr {place}, {self.module.apart('frame')}")

    def cell(self, buffer: Statement) -> str:
        if buffer not in self.cells:
            if buffer in self.layout.crossing and self.part.calls_others:
                return self.in_frame(buffer, self.width(buffer))
            self.cells[buffer] = self.variable(self.type_of(buffer.detail.holds, self.width(buffer)))
        return self.cells[buffer]

    def _field(self, buffer: Statement, which: int) -> str:
        return self.f.value(f"load i64, ptr {self.in_frame(buffer, 3, which)}, {self.module.apart('frame')}")

    def length(self, buffer: Statement) -> str:
        return self._field(buffer, LENGTH) if buffer.detail.grows else self.largest(buffer.args[0])

    def alloc(self, buffer: Statement) -> None:
        self._masks[buffer] = self.mask
        if buffer.is_cell:
            self.cells.pop(buffer, None)
            if buffer.detail.zeroed:
                kind = self.type_of(buffer.detail.holds, self.width(buffer))
                self.f.do(f"store {kind} zeroinitializer, ptr {self.cell(buffer)}")
            return
        self.registers.pop(buffer, None)
        if buffer.detail.given is None and buffer.detail.constants is None:
            self._resize(buffer, "0", self.largest(buffer.args[0]))
        if not buffer.detail.grows:
            self.registers[buffer] = self.pointer(buffer)

    def grow(self, buffer: Statement, size: Operand) -> None:
        old, new = self.length(buffer), self.largest(size)
        with self.f.when(self.f.value(f"icmp sgt i64 {new}, {old}")):
            self._resize(buffer, old, new)

    def _resize(self, buffer: Statement, old: str, new: str) -> None:
        f, each = self.f, self._bytes(buffer)
        if not self.layout.is_inline(buffer, self._bytes(buffer)):
            new = self.call(
                "smax.i64",
                "i64",
                ("i64", self.call("smin.i64", "i64", ("i64", new), ("i64", str(2**50)))),
                ("i64", "0"),
            )
            needed = f.value(f"mul i64 {new}, {each}")
            with self.rarely(f.value(f"icmp sge i64 {needed}, {self._field(buffer, CAPACITY)}")):
                self.ask(RESERVE, self.layout.entry(buffer, 3) + POINTER, needed)
            f.do(f"store i64 {new}, ptr {self.in_frame(buffer, 3, LENGTH)}, {self.module.apart('frame')}")
        if buffer.detail.zeroed and buffer not in self.layout.filled:
            self.clear(buffer, old, new)

    def clear(self, buffer: Statement, old: str, new: str) -> None:
        f, each = self.f, self._bytes(buffer)
        start = f.value(f"getelementptr [{each} x i8], ptr {self.pointer(buffer)}, i64 {old}")
        count = f.value(f"mul i64 {f.value(f'sub i64 {new}, {old}')}, {each}")
        self.call("memset.p0.i64", "void", ("ptr", start), ("i8", "0"), ("i64", count), ("i1", "false"))

    # Loads, stores and adds

    def access(self, s: Statement) -> str:
        buffer, index = s.args[:2]
        if buffer.is_cell:
            return self._access_cell(s)
        width = self.width(*s.args) if s.op == "load" or not self._is_outer(buffer) else self.lanes.width  # type: ignore[union-attr]
        value = "" if s.op == "load" else self._to_memory(buffer, self.get(s.args[2], width), width)
        if s.op == "add" and width > 1 and self.width(buffer, index) == 1:
            value, width = (
                self.total(self.where_running(buffer.detail.holds, value, self._nothing(buffer, width)), buffer),
                1,
            )
        where = self.locate(buffer, index, width)
        if s.op == "load":
            return self._from_memory(buffer, where.load(), width)
        where.add(value) if s.op == "add" else where.store(value)
        return ""

    def _is_outer(self, buffer: Statement) -> bool:
        return self.lanes is not None and not buffer.block.is_within(self.lanes.body)

    def is_unmasked(self, buffer: Statement) -> bool:
        """Whether it was made under the present mask, so that nobody will read what its idle lanes hold."""
        return not self._is_outer(buffer) and self._masks.get(buffer) == self.mask

    def _nothing(self, buffer: Statement, width: int) -> str:
        return self.literal(-0.0 if buffer.detail.holds is float else 0, width)

    def plus(self, buffer: Statement, width: int, a: str, b: str) -> str:
        return self.f.value(
            f"{'f' * (buffer.detail.holds is float)}add {self.type_of(buffer.detail.holds, width)} {a}, {b}"
        )

    def total(self, vector: str, buffer: Statement) -> str:
        """The sum of the lanes, in a fixed order."""
        assert self.lanes is not None
        width, holds = self.lanes.width, buffer.detail.holds
        while width > 1:
            halves = [self.pick(vector, self.type_of(holds, width), range(k, k + width // 2)) for k in (0, width // 2)]
            width //= 2
            vector = self.plus(buffer, width, *halves)
        return vector

    def pick(self, vector: str, kind: str, lanes: Sequence[int], second: str = "poison") -> str:
        if len(lanes) == 1:
            return self.f.pure(f"extractelement {kind} {vector}, i64 {lanes[0]}")
        picks = ", ".join(f"i32 {i}" for i in lanes)
        return self.f.pure(f"shufflevector {kind} {vector}, {kind} {second}, <{len(lanes)} x i32> <{picks}>")

    def _to_memory(self, buffer: Statement, value: str, width: int) -> str:
        is_flag = buffer.detail.holds is bool
        return (
            self.f.pure(f"zext {self.type_of(bool, width)} {value} to {self.module.type(width, 'i8')}")
            if is_flag
            else value
        )

    def _from_memory(self, buffer: Statement, value: str, width: int) -> str:
        kind = self.module.type(width, self.stored(buffer))
        if buffer.detail.holds is not float:  # a lane that is not running may have read what was never written
            value = self.f.value(f"freeze {kind} {value}")
        return self.f.pure(f"icmp ne {kind} {value}, zeroinitializer") if buffer.detail.holds is bool else value

    def _access_cell(self, s: Statement) -> str:
        f, buffer, holds = self.f, s.args[0], s.args[0].detail.holds
        is_total = s.op == "add" and buffer in self.totals
        width = self.lanes.width if self.lanes and is_total else self.width(buffer)
        place, kind = self.totals[buffer] if is_total else self.cell(buffer), self.type_of(holds, width)
        old = f.value(f"load {kind}, ptr {place}")
        if s.op == "load":
            return old
        if s.op == "store" and self._is_outer(buffer) and width == 1:
            new = self._of_last_lane(s.args[2], holds, old)
        else:
            new = self.get(s.args[2], width)
            new = self.plus(buffer, width, old, new) if s.op == "add" else new
            if width > 1 and (is_total or not self.is_unmasked(buffer)):
                new = self.where_running(holds, new, old)
        f.do(f"store {kind} {new}, ptr {place}")
        return ""

    def _of_last_lane(self, value: Operand, holds: type, old: str) -> str:
        assert self.lanes is not None
        width = self.lanes.width
        mask = self.mask or self.literal(True, width)
        idle = self.call(f"ctlz.i{width}", f"i{width}", (f"i{width}", self.bits(mask, width)), ("i1", "false"))
        lane = self.f.value(f"and i{width} {self.f.value(f'sub i{width} {width - 1}, {idle}')}, {width - 1}")
        last = self.f.value(f"extractelement {self.type_of(holds, width)} {self.get(value, width)}, i{width} {lane}")
        return self.select(self.any(mask, width), self.element(holds), 1, last, old)

    def locate(self, buffer: Statement, index: Operand, width: int) -> _Entries:
        f, element, base = self.f, self.stored(buffer), self.pointer(buffer)
        if self.width(index) == 1 and (width == 1 or self.width(buffer) > 1):
            place = f.value(f"getelementptr [{width} x {element}], ptr {base}, i64 {self.get(index)}")
            return _Neighbours(self, buffer, width, place, is_own=True)
        assert self.lanes is not None
        whole, stride = self.type_of(int, width), self.lanes.stride(index) if self.width(buffer) == 1 else None
        if stride is not None and (stride == 1 or (self.mask is None and stride)):
            place = f.value(f"getelementptr {element}, ptr {base}, i64 {self.in_first_lane(index)}")
            return (
                _Neighbours(self, buffer, width, place) if stride == 1 else _Strided(self, buffer, width, place, stride)
            )
        indices = self.get(index, width)
        if self.width(buffer) > 1:
            indices = f.pure(
                f"add {whole} {f.pure(f'mul {whole} {indices}, {self.literal(width, width)}')}, {self.counting()}"
            )
        return _Scattered(self, buffer, width, f.value(f"getelementptr {element}, ptr {base}, {whole} {indices}"))

    def counting(self) -> str:
        assert self.lanes is not None
        return f"<{', '.join(f'i64 {i}' for i in range(self.lanes.width))}>"

    def in_first_lane(self, index: Operand) -> str:
        return self.sum_of(*affine(index))

    def sum_of(self, terms: dict[Statement, int], constant: int) -> str:
        total = str(constant)
        for x, factor in terms.items():
            term = self.first if self.lanes and x is self.lanes.body.counter else self.get(x)
            total = self.f.pure(f"add i64 {self.f.pure(f'mul i64 {term}, {factor}')}, {total}")
        return total


class _Entries:
    """The entries that one access touches, one for each lane."""

    def __init__(self, code: Memory, buffer: Statement, width: int, place: str) -> None:
        self.code, self.f, self.buffer, self.width, self.place = code, code.f, buffer, width, place
        self.element, self.tag = code.stored(buffer), code.module.apart(buffer.detail.given or buffer)
        self.kind = code.module.type(width, self.element)
        self.align = 1 if self.element == "i8" else 4 if self.element == "float" else 8

    def load(self) -> str:
        raise NotImplementedError

    def store(self, value: str) -> None:
        raise NotImplementedError

    def add(self, value: str) -> None:
        self.store(self.code.plus(self.buffer, self.width, self.load(), value))

    def _masked(self, name: str, where: tuple[str, str], value: str = "") -> str:
        mask = self.code.mask or self.code.literal(True, self.width)
        return self.f.masked(name, self.width, where, mask, value, self.element)


class _Neighbours(_Entries):
    def __init__(self, code: Memory, buffer: Statement, width: int, place: str, is_own: bool = False) -> None:
        super().__init__(code, buffer, width, place)
        self.is_whole = code.mask is None or width == 1
        self.is_whole |= is_own and code.is_unmasked(buffer)
        self.is_own = is_own  # then the entries of idle lanes exist too, and no other thread has them

    def load(self) -> str:
        if self.is_whole or self.is_own:
            return self.f.value(f"load {self.kind}, ptr {self.place}, align {self.align}, {self.tag}")
        return self._masked("load", ("ptr", self.place))

    def store(self, value: str) -> None:
        if not self.is_whole and not self.is_own:
            self._masked("store", ("ptr", self.place), value)
            return
        if not self.is_whole:
            value = self.code.select(self.code.mask or "", self.kind, self.width, value, self.load())
        self.f.do(f"store {self.kind} {value}, ptr {self.place}, align {self.align}, {self.tag}")


class _Strided(_Entries):
    """Entries a constant distance apart, with all lanes running."""

    def __init__(self, code: Memory, buffer: Statement, width: int, place: str, stride: int) -> None:
        super().__init__(code, buffer, width, place)
        self.stride = stride
        self.places = [
            self.f.value(f"getelementptr {self.element}, ptr {place}, i64 {k * stride}") for k in range(width)
        ]

    def _fetch_ahead(self) -> None:
        """Rows are read a column at a time, in an order that the processor does not see as a walk through memory."""
        code, size = self.code, self.buffer.args[0]
        step, key = self.stride * self.align, (self.buffer, code.first)
        if type(size) is int and size * self.align >= _UNCACHED and 0 < step <= 2 * _LINE and key not in code.fetched:
            code.fetched.add(key)
            for distance in range(_AHEAD, _AHEAD + step * self.width, _LINE):
                self.f.prefetch(self.place, distance // self.align)

    def load(self) -> str:
        if 0 < self.stride < 4:  # it is quicker to load the entries in between as well, from both ends
            half = self.stride * self.width // 2
            kind, second = self.code.module.type(half, self.element), self.stride * (self.width - 1) + 1 - half
            starts = self.place, self.f.value(f"getelementptr {self.element}, ptr {self.place}, i64 {second}")
            low, high = (self.f.value(f"load {kind}, ptr {x}, align {self.align}, {self.tag}") for x in starts)
            wanted = range(0, self.stride * self.width, self.stride)
            return self.code.pick(low, kind, [k if k < half else half + k - second for k in wanted], high)
        self._fetch_ahead()
        vector = "poison"
        for lane, place in enumerate(self.places):
            entry = self.f.value(f"load {self.element}, ptr {place}, {self.tag}")
            vector = self.f.value(f"insertelement {self.kind} {vector}, {self.element} {entry}, i64 {lane}")
        return vector

    def store(self, value: str) -> None:
        for lane, place in enumerate(self.places):
            entry = self.code.pick(value, self.kind, range(lane, lane + 1))
            self.f.do(f"store {self.element} {entry}, ptr {place}, {self.tag}")


class _Scattered(_Entries):
    def load(self) -> str:
        return self._masked("gather", (f"<{self.width} x ptr>", self.place))

    def store(self, value: str) -> None:
        self._masked("scatter", (f"<{self.width} x ptr>", self.place), value)

    def add(self, value: str) -> None:
        """Lanes may meet at one entry, so they add in turn. An idle one adds to a spare."""
        code, f, pointers, places = self.code, self.f, f"<{self.width} x ptr>", self.place
        if code.mask is not None:
            spare = code.splat(code.variable(self.element), "ptr", self.width)
            places = code.select(code.mask, pointers, self.width, places, spare)
        for lane in range(self.width):
            place, term = (
                code.pick(x, kind, range(lane, lane + 1)) for x, kind in ((places, pointers), (value, self.kind))
            )
            total = code.plus(self.buffer, 1, f.value(f"load {self.element}, ptr {place}, {self.tag}"), term)
            f.do(f"store {self.element} {total}, ptr {place}, {self.tag}")
