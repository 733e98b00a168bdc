"""The code for loops, branches and checks, and for the functions that hold them.

Each function returns 0, the number of the check that failed, or -1 if Python raised an exception on its behalf. Loops
use up fuel, and when that runs out the program lets Python run for a moment, so that Ctrl-C is heard.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from autograd.compiler.ir.builder import ARITHMETIC
from autograd.compiler.ir.statements import (
    ACCESSES,
    LOOPS,
    Block,
    Failure,
    Statement,
    bounds,
    effects,
    kind_of,
    operands,
    walk,
)
from autograd.compiler.llvm.ir import Function, Module
from autograd.compiler.llvm.loops import parts, stencils, team
from autograd.compiler.llvm.loops.lanes import Lanes
from autograd.compiler.llvm.loops.nests import Nests
from autograd.compiler.llvm.loops.parts import PARAMETERS, Layout, Part
from autograd.compiler.llvm.loops.stencils import Stencil
from autograd.compiler.llvm.loops.winners import Winners
from autograd.compiler.llvm.spelling import spell
from autograd.compiler.llvm.target import Effort
from autograd.compiler.passes.sharing import cost
from autograd.core.ops import NEG

FULL_TANK = 2**25  # instructions: about a hundredth of a second


def write(module: Module, layout: Layout) -> list[tuple[Failure, type]]:
    """Write the program as `main(frame, shared)`. Return its checks, with the kind of number that each shows."""
    failures: list[tuple[Failure, type]] = []
    for part in layout.parts:
        with module.function(f"part{part.number}", PARAMETERS, "i32", layout.effort(part), inline=False) as f:
            Flow(f, layout, part, failures).write()
    if has_team := any(part.spread for part in layout.parts):
        team.write(module, layout)
        layout.requests.add(parts.SPREAD)
    if layout.requests:
        _write_ask(module)
    with module.function("main", PARAMETERS, "i32", Effort.SOME) as f:
        thread = f.value(f"call ptr {f.entry('%frame', parts.SAVE)}()")  # which lets go of the GIL
        f.do(f"store ptr {thread}, ptr {f.at('%frame', parts.THREAD, 'i64')}")
        ways = [lambda name=name: [f.value(f"call i32 @{name}({PARAMETERS})")] for name in ("part0", "help")]
        (status,) = f.either(f.value("icmp eq ptr %frame, %shared"), "i32", *ways) if has_team else ways[0]()
        f.do(f"call void {f.entry('%frame', parts.RESTORE)}(ptr {thread})")
        f.do(f"ret i32 {status}")
    return failures


def _write_ask(module: Module) -> None:
    with module.function("ask", "ptr %frame", "i32", Effort.SOME, inline=False) as f:
        f.do(f"call void {f.entry('%frame', parts.RESTORE)}(ptr {f.entry('%frame', parts.THREAD)})")
        result = f.value(f"call ptr {f.entry('%frame', parts.CALL)}(ptr {f.entry('%frame', parts.CALLBACK)})")
        f.do(f"call void {f.entry('%frame', parts.RELEASE)}(ptr {result})")
        f.value(f"call ptr {f.entry('%frame', parts.SAVE)}()")
        f.do(f"ret i32 {f.value('sext i1 ' + f.value(f'icmp eq ptr {result}, null') + ' to i32')}")


class Flow(Nests):
    def __init__(self, f: Function, layout: Layout, part: Part, failures: list[tuple[Failure, type]]) -> None:
        super().__init__(f, layout, part)
        self.failures = failures
        self.fuel, self.is_paid = self.variable("i64"), layout.is_whole(part)
        self.winners: dict[Statement, Winners] = {}  # by the test of their contest

    def write(self) -> None:
        f, part, home = self.f, self.part, self.layout.home
        self._move("i64", self.header(parts.FUEL), self.fuel)
        layout, inside = self.layout, walk(part.statements)
        if self.is_optimised:
            used = dict.fromkeys(x for s in inside for x in layout.needs(s) if home[x] is not part)
        else:  # values are fetched where they are used
            buffers = (x for s in inside if type(s.op) is str for x in operands(s) if x.op == "alloc")
            used = dict.fromkeys(x for x in buffers if home[x] is not part)
        for x in used if not part.calls_others else ():
            if x.is_cell:
                self._move(self.type_of(x.detail.holds, self.width(x)), self.in_frame(x, self.width(x)), self.cell(x))
            elif x.op != "alloc" or not x.detail.grows:
                self.registers[x] = self.pointer(x) if x.op == "alloc" else self.fetch(x)
        if part.spread is not None:
            self.define(part.spread.bodies[0].counter, f.value(f"load i64, ptr {self.header(parts.PART)}"))
        self.block(part.statements)
        for x in effects(part.statements)[1] if not part.calls_others else ():
            if x.is_cell and x in self.layout.crossing:
                self._move(self.type_of(x.detail.holds, self.width(x)), self.cell(x), self.in_frame(x, self.width(x)))
        self._move("i64", self.fuel, self.header(parts.FUEL))
        f.do("ret i32 0")
        self.finish()

    def _move(self, kind: str, source: str, target: str) -> None:
        self.f.do(f"store {kind} {self.f.value(f'load {kind}, ptr {source}, align 1')}, ptr {target}, align 1")

    def block(self, statements: Sequence[Statement]) -> None:
        for s in statements:
            if self.layout.home[s] is not self.part:
                if s in self.layout.starts:
                    self._call_out(f"@part{self.layout.starts[s].number}({PARAMETERS})")
            elif s.op in ARITHMETIC and self.is_long_and_straight:
                self.arithmetic(s)
            elif s.op is NEG and self.is_long_and_straight:  # in a hurry, LLVM flips a sign in an integer register
                self.define(s, spell(self.f, "*", 1, self.get(s.args[0]), self.get(-1.0)))
            elif s.is_pure:
                self.define(s, self.compute(s))
                if s in self.winners:
                    self.winners[s].note()
            elif s.op in ACCESSES:
                value = self.access(s)
                if s.op == "load":
                    self.define(s, value)
            elif s.op == "length":
                self.define(s, self.length(s.args[0]))
            elif s.op == "alloc":
                self.alloc(s)
            elif s.op == "grow":
                self.grow(*s.args)
            elif s.op == "check":
                self._check(s)
            elif s.op == "if":
                self._branch(s)
            else:
                self._loop(s)

    def _call_out(self, call: str) -> None:
        self._move("i64", self.fuel, self.header(parts.FUEL))
        self.leave_unless_zero(self.f.value(f"call i32 {call}"))
        self._move("i64", self.header(parts.FUEL), self.fuel)

    def _check(self, s: Statement) -> None:
        f, (condition, shown) = self.f, s.args
        width = self.lanes.width if self.lanes else 1
        fails = self.negated(self.get(condition, width), width)
        fails = self.narrowed(fails) if self.lanes else fails
        with self.rarely(self.any(fails, width), returns=True):
            lane = (
                "0"
                if width == 1
                else self.call(f"cttz.i{width}", f"i{width}", (f"i{width}", self.bits(fails, width)), ("i1", "false"))
            )
            for x, entry in ((shown, parts.SHOWN), (self.layout.row_of(s) or 0, parts.ROW)):
                value = self.get(x, width)
                value = (
                    value
                    if width == 1
                    else f.value(f"extractelement {self.type_of(kind_of(x), width)} {value}, i{width} {lane}")
                )
                f.do(f"store {self.element(kind_of(x))} {value}, ptr {self.header(entry)}")
            self.failures.append((s.detail, kind_of(shown)))
            f.do(f"ret i32 {len(self.failures)}")

    def _branch(self, s: Statement) -> None:
        f, width = self.f, self.width(s)
        holds = self.get(s.args[0], width)
        if width == 1:
            name = f.label()
            f.do(f"br i1 {holds}, label %{name}.0, label %{name}.1")
            for i, body in enumerate(s.bodies):
                f.start(f"{name}.{i}")
                with f.scope():
                    self.block(body)
                f.do(f"br label %{name}.end")
            f.start(f"{name}.end")
            return
        for body, taken in zip(s.bodies, (holds, self.negated(holds, width)), strict=True):
            with self.masked(mask := self.narrowed(taken)):
                if self._may_run_idle(body):
                    self.block(body)
                else:
                    with f.when(self.any(mask, width)):
                        self.block(body)

    def _may_run_idle(self, body: Block) -> bool:
        """Whether an arm is harmless, and cheap enough, to run with no lane in it."""
        assert self.lanes is not None
        for s in walk(body):
            differs = s.op in ACCESSES and self.width(s.args[1]) > 1 and self.lanes.stride(s.args[1]) != 0
            is_masked = differs or (s.op in ACCESSES and s.args[0].is_cell)
            if not (s.is_pure or is_masked or s.is_cell or s.op in ("if", "check")):
                return False
        return cost(body) <= 60

    # Loops

    def _burn(self, amount: int) -> None:
        f = self.f
        left = f.value(f"sub i64 {f.value(f'load i64, ptr {self.fuel}')}, {min(amount, FULL_TANK)}")
        f.do(f"store i64 {left}, ptr {self.fuel}")
        with self.rarely(f.value(f"icmp slt i64 {left}, 0")):
            self.ask(parts.POLL)
            f.do(f"store i64 {FULL_TANK}, ptr {self.fuel}")

    def _loop(self, s: Statement) -> None:
        if s.detail.spread:
            number, listens = self.layout.starts[s.bodies[0].counter].number, self.literal(not s.detail.whole, 1)
            self._call_out(f"@share({PARAMETERS}, i64 {number}, i64 {self.get(s.args[0])}, i1 {listens})")
            return
        was_paid, most = self.is_paid or s.detail.whole, cost([s], unknown=2**40)
        product, before = self.layout.products.get(s), (self.is_paid, self.f.is_in_loop)
        self.is_paid = was_paid or most <= FULL_TANK  # a short loop pays for all its rounds at once
        if (self.is_paid or product) and not was_paid:
            self._burn(most)
        lanes, self.f.is_in_loop = self.layout.lanes.get(s), True
        if not (self.product(s, product) if product else self.transposing(s)):
            self._scalar_loop(s) if lanes is None else self._lanes_loop(s, lanes)
        self.is_paid, self.f.is_in_loop = before

    def _round(self, body: Sequence[Statement]) -> None:
        if not self.is_paid:
            self._burn(cost([s for s in body if s.op not in LOOPS], unknown=1) + 4)
        self.block(body)

    @contextmanager
    def _repeat(self) -> Iterator[str]:
        """An endless loop. It gives the label of its end."""
        f, name = self.f, self.f.label()
        f.do(f"br label %{name}")
        f.start(name)
        with f.scope():
            yield f"{name}.end"
        f.do(f"br label %{name}")
        f.start(f"{name}.end")

    def _go_on_if(self, condition: str, end: str) -> None:
        name = self.f.label()
        self.f.do(f"br i1 {condition}, label %{name}, label %{end}")
        self.f.start(name)

    def _new_counter(self) -> str:
        done = self.variable("i64")
        self.f.do(f"store i64 0, ptr {done}")
        return done

    def _advance(self, counter: str, step: object) -> None:
        done = self.f.value(f"load i64, ptr {counter}")
        self.f.do(f"store i64 {self.f.value(f'add nsw i64 {done}, {step}')}, ptr {counter}")

    def _scalar_loop(self, s: Statement) -> None:
        """One round at a time. Inside lanes it goes on as long as any of them does."""
        f, (body,), width = self.f, s.bodies, self.width(s)
        count, counter = self.largest(s.args[0]), self._new_counter()
        with self._repeat() as end:
            done = f.value(f"load i64, ptr {counter}")
            self._go_on_if(f.value(f"icmp slt i64 {done}, {count}"), end)
            index = f.value(f"sub i64 {f.value(f'sub i64 {count}, 1')}, {done}") if s.detail.backwards else done
            tests = []
            if self.width(s.args[0]) > 1:
                indices, counts = self.splat(index, "i64", width), self.get(s.args[0], width)
                tests.append(f.value(f"icmp slt {self.type_of(int, width)} {indices}, {counts}"))
            if s.op == "while":
                going = f.value(f"load {self.type_of(bool, self.width(s.args[1]))}, ptr {self.cell(s.args[1])}")
                tests.append(going if self.width(s.args[1]) == width else self.splat(going, "i1", width))
            with self.masked(self.mask):
                for test in tests:
                    if width > 1:
                        self.mask = test = self.narrowed(test)
                    self._go_on_if(self.any(test, width), end)
                self.define(body.counter, index)
                self._round(body)
            self._advance(counter, 1)

    def _lanes_loop(self, s: Statement, lanes: Lanes) -> None:
        f, width, count = self.f, lanes.width, self.get(s.args[0])
        are_apart = (
            "true"  # whether no two accesses meet within one vector. If they might, one lane does all the rounds
        )
        for gap in lanes.shared.gaps:
            distance = self.call("abs.i64", "i64", ("i64", self.sum_of(*gap)), ("i1", "false"))
            is_far = f.value(f"icmp uge i64 {f.value(f'sub i64 {distance}, 1')}, {width - 1}")
            are_apart = f.value(f"and i1 {are_apart}, {is_far}")
        cells = [
            x
            for x in effects([s])[1]
            if x.is_cell
            and any(t.op == "add" and t.args[0] is x for t in walk([s]))
            and not x.block.is_within(lanes.body)
        ]
        cells.sort(key=[t.args[0] for t in walk([s]) if t.op == "add"].index)
        self.winners = {contest.test: Winners(self, lanes, contest) for contest in lanes.contests}
        self.lanes, counter = lanes, self._new_counter()
        for x in cells:
            kind = self.type_of(x.detail.holds, width)
            self.totals[x] = self.variable(kind)
            f.do(f"store {kind} {self._nothing(x, width)}, ptr {self.totals[x]}")
        is_even = type(s.args[0]) is int and s.args[0] % width == 0 and not lanes.shared.gaps
        if is_even or (lanes.is_written_twice and bounds(s.args[0])[1] >= width):
            found = stencils.stencils(s, lanes)
            for stencil in found:
                stencils.begin(self, stencil)
            self._vectors(s, count, counter, are_apart, is_whole=True, shifted=found)
            self.first = f.value(f"load i64, ptr {counter}")
            for stencil in found:
                reach = self.select(
                    f.value(f"icmp sgt i64 {self.first}, 0"), "i64", 1, str(max(stencil.shifts.values())), "0"
                )
                with self.masked(self._first_lanes(reach)):
                    stencils.add_shifted(self, stencil, is_last=True)
        if not is_even:
            if lanes.is_written_twice and not cells and not self.winners:  # the last few rounds are not worth wide code
                self.lanes = replace(lanes, width=self.module.lanes)
            self._vectors(s, count, counter, are_apart, is_whole=False)
        sums = {}
        for x in cells:
            sums[x] = self.total(f.value(f"load {self.type_of(x.detail.holds, width)}, ptr {self.totals.pop(x)}"), x)
        for winners in self.winners.values():
            winners.choose()
        self.lanes, self.winners = None, {}
        for x, total in sums.items():
            kind = self.element(x.detail.holds)
            total = self.plus(x, 1, f.value(f"load {kind}, ptr {self.cell(x)}"), total)
            f.do(f"store {kind} {total}, ptr {self.cell(x)}")

    def _first_lanes(self, count: str) -> str:
        assert self.lanes is not None
        width = self.lanes.width
        return self.f.value(f"icmp slt {self.type_of(int, width)} {self.counting()}, {self.splat(count, 'i64', width)}")

    def _vectors(
        self, s: Statement, count: str, counter: str, are_apart: str, is_whole: bool, shifted: Sequence[Stencil] = ()
    ) -> None:
        assert self.lanes is not None
        f, width, whole = self.f, self.lanes.width, self.type_of(int, self.lanes.width)
        with self._repeat() as end:
            done = f.value(f"load i64, ptr {counter}")
            left = f.value(f"sub i64 {count}, {done}")
            enough = f.value(f"icmp sge i64 {left}, {width if is_whole else 1}")
            self._go_on_if(f.value(f"and i1 {enough}, {are_apart}") if is_whole else enough, end)
            taken, mask = str(width), None
            if not is_whole:
                taken = self.select(are_apart, "i64", 1, f.least(left, width), "1")
                mask = self._first_lanes(taken)
            self.first = f.value(f"sub i64 {left}, {taken}") if s.detail.backwards else done
            rounds = f.value(f"add {whole} {self.splat(self.first, 'i64', width)}, {self.counting()}")
            self.define(self.lanes.body.counter, rounds)
            with self.masked(mask):
                self._round([t for t in self.lanes.body if all(t not in stencil.shifts for stencil in shifted)])
                for stencil in shifted:
                    stencils.add_shifted(self, stencil)
            self._advance(counter, taken)
