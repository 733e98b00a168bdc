"""The code for a contest in lanes: each lane keeps its own winner, with the round that it came from."""

from __future__ import annotations

from autograd.compiler.ir.statements import LEAST, MOST
from autograd.compiler.llvm.loops.lanes import Lanes
from autograd.compiler.llvm.loops.memory import Memory
from autograd.compiler.passes.contests import Contest


class Winners:
    def __init__(self, code: Memory, lanes: Lanes, contest: Contest) -> None:
        """Before the lanes begin, give each a copy of the cells."""
        self.code, self.lanes, self.contest = code, lanes, contest
        f, width = code.f, lanes.width
        self._outer = {x: code.cell(x) for x in contest.cells}
        self._variables = {x: code.cells[x] for x in contest.cells if x in code.cells}  # the rest lie in the frame
        for x, place in self._outer.items():
            element, kind = code.element(x.detail.holds), code.type_of(x.detail.holds, width)
            code.cells[x] = code.variable(kind)
            copies = code.splat(f.value(f"load {element}, ptr {place}"), element, width)
            f.do(f"store {kind} {copies}, ptr {code.cells[x]}")
        self._whole = code.type_of(int, width)
        self._rounds = code.variable(self._whole)
        f.do(f"store {self._whole} {code.literal(-1, width)}, ptr {self._rounds}")

    def note(self) -> None:
        """Right after the test."""
        code, width, whole = self.code, self.lanes.width, self._whole
        wins, now = code.narrowed(code.get(self.contest.test, width)), code.get(self.lanes.body.counter, width)
        rounds = code.select(wins, whole, width, now, code.f.value(f"load {whole}, ptr {self._rounds}"))
        code.f.do(f"store {whole} {rounds}, ptr {self._rounds}")

    def choose(self) -> None:
        """After the last round, put the best lane's numbers into the cells."""
        code, f, width = self.code, self.code.f, self.lanes.width
        lane = code.call(f"cttz.i{width}", f"i{width}", (f"i{width}", code.bits(self._best(), width)), ("i1", "false"))
        for x, place in self._outer.items():
            kind = code.type_of(x.detail.holds, width)
            value = f.value(
                f"extractelement {kind} {f.value(f'load {kind}, ptr {code.cells.pop(x)}')}, i{width} {lane}"
            )
            f.do(f"store {code.element(x.detail.holds)} {value}, ptr {place}")
        code.cells |= self._variables

    def _best(self) -> str:
        """A mask of the lanes that hold the winner. A score of NaN is the one that all began with."""
        code, contest, width = self.code, self.contest, self.lanes.width
        holds = contest.best.detail.holds
        scores = code.f.value(f"load {code.type_of(holds, width)}, ptr {code.cells[contest.best]}")
        tied = self._at_extreme(scores, holds, contest.seeks_largest)
        never = code.literal(MOST if contest.first_wins else LEAST, width)
        rounds = code.select(tied, self._whole, width, code.f.value(f"load {self._whole}, ptr {self._rounds}"), never)
        return self._at_extreme(rounds, int, not contest.first_wins)

    def _at_extreme(self, vector: str, holds: type, is_largest: bool) -> str:
        code, width = self.code, self.lanes.width
        element, kind = code.element(holds), code.type_of(holds, width)
        name = ("f" if holds is float else "s") + ("max" if is_largest else "min")
        extreme = code.call(f"vector.reduce.{name}.{code.suffix(element, width)}", element, (kind, vector))
        equal = "fcmp ueq" if holds is float else "icmp eq"
        return code.f.value(f"{equal} {kind} {vector}, {code.splat(extreme, element, width)}")
