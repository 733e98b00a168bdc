"""Replacing each `derive` by the statements that compute it, in whichever mode is cheaper.

    start = mark()                          y = f(load(x, 0))
    y = f(load(x, 0))                 ->    dy = ...
    store(result, 0, y)                     store(jacobian, 0, dy)
    derive(start, result, x, jacobian)      check(dy is finite)

Forward mode costs a pass for each input, and reverse mode one for each output and a history. Inner derivatives go
first, so an outer one finds plain statements, and they nest to any order.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, pairwise

from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.placing import Placer
from autograd.compiler.ir.statements import LOOPS, Block, Doubt, Failure, Statement, derived, effects, operands, walk
from autograd.compiler.passes.activity import depending_on
from autograd.compiler.passes.copying import Copier
from autograd.compiler.passes.forward import Tangents
from autograd.compiler.passes.fusing import following
from autograd.compiler.passes.history import History
from autograd.compiler.passes.keeping import keep_buffers, rounds_of
from autograd.compiler.passes.products import product_in
from autograd.compiler.passes.pruning import prune
from autograd.compiler.passes.reverse import Transposer
from autograd.compiler.passes.sharing import is_elementary, sharing
from autograd.core import ops
from autograd.core.ops import OPS
from autograd.support.conditions import AND, EQUAL, GREATER_EQUAL, LESS

_AT_ONCE = 12  # directions in forward mode
_MOST_SLOPES = 2**13  # of one op
_DOUBT = Failure(Doubt, "")


def expand_innermost(program: Block, new_placer: Callable[[Block], Placer], careful: bool) -> bool:
    """Expand each derivative that holds no other. Return whether there was any."""
    marks = [s for s in walk(program) if s.op in ("mark", "derive")]
    used = {s.args[0] for s in marks if s.op == "derive"}  # a call of `grad` may raise, or need no statements after all
    marks = [s for s in marks if s.op == "derive" or s in used]
    innermost = [s for before, s in pairwise(marks) if s.op == "derive" and s.args[0] is before]
    for derive in innermost:
        block, placer = derive.block, new_placer(program)
        start, end = block.index(derive.args[0]), block.index(derive)
        region, block[start : end + 1] = block[start + 1 : end], []
        with placer.at(block, start):
            _Derivative(placer, derive, region, careful).write()
    return bool(innermost)


class _Derivative:
    def __init__(self, placer: Placer, derive: Statement, region: list[Statement], careful: bool) -> None:
        self.placer, self.region, self.result, self.careful = placer, region, derive.args[1], careful
        self.sources, self.adds = derived(derive), derive.detail == "adds"
        self.inputs, self.outputs = sum(source.args[0] for source, _ in self.sources), self.result.args[0]
        self.active = depending_on([self.result, *(source for source, _ in self.sources)], region)
        inner = set(walk(region))
        used = dict.fromkeys(x for s in (derive, *walk(region)) for x in operands(s))
        self.outer = [x for x in used if x in self.active and x not in inner]

    def write(self) -> None:
        if self.adds:  # whoever sums the gradients also looks for a NaN
            keep_buffers(self.region, self.placer.block, self.active)
            self._reverse()
            return
        is_cheaper = self.inputs <= self.outputs * (4 if self._needs_history(self.region) else 1)
        if self.careful:  # the modes can differ between NaN and infinity, so choose as eager code does
            is_cheaper = self.outputs > 2 * self.inputs
        if is_cheaper and self.inputs <= _AT_ONCE:
            self._forward(self.region, self.active, self.result, 0, self.inputs)
        elif is_cheaper and self.inputs < self.outputs and self._is_repeatable():
            self._forward_in_passes()
        else:
            self._reverse()
        if not self.careful:
            self._doubt()

    def _needs_history(self, statements: list[Statement]) -> bool:
        """A decomposition needs next to none, since it writes each entry once."""
        for s in filter(self.active.__contains__, statements):
            if s.op in LOOPS and any(x.detail.is_written_once and x.block is s.block for x in effects([s])[1]):
                continue
            if (s.op in LOOPS and not sharing(s)) or any(map(self._needs_history, s.bodies)):
                return True
        return False

    def _is_repeatable(self) -> bool:
        return effects(self.region)[1] - set(walk(self.region)) <= {self.result}

    def _forward(
        self, region: list[Statement], active: set[Statement], result: Statement, first: object, count: int
    ) -> None:
        """The derivatives by `count` inputs, from the input `first` on."""
        placer = self.placer
        tangents = Tangents(placer, active, count, self.careful)
        for buffer in self.outer:
            size = placer.emit("length", buffer, kind=int) if buffer.detail.grows else buffer.args[0]
            tangents.shadow(buffer, size, zeroed=True)

        def for_each_input(act: Callable[[int, Statement, Statement, object], None]) -> None:
            starts = accumulate((source.args[0] for source, _ in self.sources), initial=0)
            for (source, jacobian), start in zip(self.sources, starts, strict=False):
                for k in range(count):
                    j = placer.apply("+", first, k - start)
                    inside = placer.apply(GREATER_EQUAL, j, 0), placer.apply(LESS, j, source.args[0])
                    arms = Block(placer.block), Block(placer.block)
                    if (holds := placer.apply(AND, *inside)) is not False:
                        with placer.inside(arms[0]):
                            act(k, source, jacobian, j)
                        placer.close("if", (holds,), *arms)

        def collect(k: int, source: Statement, jacobian: Statement, j: object) -> None:
            for i in placer.rounds(self.outputs):
                place = placer.apply("+", placer.apply("*", i, source.args[0]), j)
                placer.store(jacobian, place, placer.load(tangents.of[result][k], i))

        for_each_input(lambda k, source, _, j: tangents.write("store", source, j, k, 1.0))
        changed, starts = effects(region)[1], accumulate((source.args[0] for source, _ in self.sources), initial=0)
        if type(first) is int:
            tangents.first_inputs = {
                x: i - first for (x, _), i in zip(self.sources, starts, strict=False) if x not in changed
            }
        tangents.push(region)
        for_each_input(collect)

    def _forward_in_passes(self) -> None:
        placer = self.placer
        placer.block += self.region
        with placer.loop(-(-self.inputs // 4)) as group:
            first = placer.apply("*", group, 4)
            placer.block.known, start = {}, len(placer.block)
            copier = Copier(placer)
            copier.copy_all(self.region)
            copy, placer.block[start:], placer.block.known = placer.block[start:], [], {}
            result = copier.operand(self.result)
            self._forward(copy, depending_on([result, *self.outer], copy), result, first, 4)

    def _reverse(self) -> None:
        placer, block = self.placer, self.placer.block
        first = placer.emit("mark")
        block += self.region
        transposer = Transposer(placer, self.active, self.careful, survey := Survey(self.region))
        kept = self._worth_keeping(transposer, survey) if self.adds else []
        with placer.loop(self.outputs) as i:
            transposer.mirrors[block] = body = placer.block
            transposer.allocate([*self.outer, *(s for s in self.region if s.op == "alloc" and s in self.active)])
            for source, total in self.sources if self.adds else ():
                transposer.shadows[source][0] = total
            transposer.deposit(self.result, i, 1.0)
            transposer.transpose(self.region)
            for source, jacobian in () if self.adds else self.sources:
                size = source.args[0]
                placer.copy(transposer.shadows[source][0], 0, jacobian, placer.apply("*", i, size), size)
        sweep = block[-1]
        prune(block, [sweep], [jacobian for _, jacobian in self.sources])
        forward = block[block.index(first) + 1 : -1]
        history = History(block, forward, transposer.origins, kept)
        moved, later = self._last_loop(history, forward, body, transposer.origins)
        history.restore(list(body), moved)
        block[:] = [s for s in block if s not in (first, moved) and s not in later] + later

    def _worth_keeping(self, transposer: Transposer, survey: Survey) -> list[Statement]:
        """In a model's short loops, the slopes of functions such as `exp`, and the products. Neither is replayed."""
        kept = []
        for s in [s for s in walk(self.region) if s in self.active and s.block is not self.placer.block]:
            is_dear = is_elementary(s) and len(s.args) == 1 and OPS.get(s.op.name) is s.op
            if (is_dear or (s.bodies and product_in(s))) and rounds_of(
                around := survey.around(s, self.placer.block)
            ) <= _MOST_SLOPES:
                kept += [s, *transposer.find_slopes(s)] if is_dear else [] if product_in(around[-1]) else [s]
        return kept

    def _last_loop(
        self, history: History, forward: list[Statement], sweep: Block, origins: dict[Statement, Statement]
    ) -> tuple[Statement | None, list[Statement]]:
        """A loop whose results the sweep does not need, and what does need them. Its replay can stand in for it, so a
        sum and its gradient take one pass over the data.
        """
        undone = [origins[s] for s in sweep if s in origins and s.op == "for"]
        loop = undone[0] if undone and self.outputs == 1 else None
        if loop is None or not history.can_replay(loop) or not (found := sharing(loop)) or not found.in_any_order:
            return None, []
        later = following(loop, forward[forward.index(loop) + 1 :])
        needed = {x for s in walk(sweep) for x in (*operands(s), origins.get(s))}
        results = {*later, *effects([loop, *later])[1]} - set(walk([loop]))
        return (loop, later) if needed.isdisjoint(results) else (None, [])

    def _doubt(self) -> None:
        placer = self.placer
        total = placer.alloc(zeroed=True, name="doubt")
        for _, jacobian in self.sources:
            for i in placer.rounds(jacobian.args[0]):
                placer.add(total, 0, placer.apply(ops.MUL, placer.load(jacobian, i), 0.0))
        placer.check(placer.apply(EQUAL, placer.load(total), 0.0), _DOUBT)
