"""Keeping a loop: recording one round, with a cell for each thing that a round hands to the next.

    total = 0.0                     store(total, 0, 0.0)
    for i in range(n):        ->    for i in range(n):
        total = total * x               store(total, 0, load(total, 0) * x)

What is handed on, and in what form, shows only when a round has been run. So the round is run again until it keeps to
the forms that it started with.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from autograd.compiler.capture.branches import (
    Unread,
    are_unshared,
    copied,
    failure_of,
    looked_at,
    outliving,
    require_settled,
)
from autograd.compiler.capture.buffers import Column
from autograd.compiler.capture.columns import Same, layout_of
from autograd.compiler.capture.numbers import Whole, kind_of, operand_of, range_of, recorded
from autograd.compiler.capture.objects import ARRAYS, NOTHING, freeze, freeze_copied, is_fresh, storage_of
from autograd.compiler.capture.plain import typed, types_of
from autograd.compiler.capture.state import Again, Place, Region, Site, TooShort, current
from autograd.compiler.capture.unifying import is_lost, unify
from autograd.compiler.ir.statements import LOOPS, Statement, operands, walk
from autograd.compiler.ir.wholes import affine
from autograd.compiler.passes.sharing import cost
from autograd.core.value import Value
from autograd.functions.powers import POW
from autograd.support.recording import trace_error

ENDLESS = 2**56  # rounds, which would take years
_SHORT = 400  # ops, loads and indices: a loop of no more in all is quicker unrolled
_UNROLLABLE = 100_000  # and one of no more still builds in a second or two


@dataclass
class _Carried:
    """A place that the rounds write to."""

    place: Place
    initial: Any
    is_written: bool = False  # whether the journal names it, as opposed to its being a variable of the loop's function
    samples: list[Any] = field(default_factory=list)  # what rounds have left in it, if the next round may read that
    step: int | None = None  # for a whole number that each round adds this to
    may_count: bool = True
    column: Column | None = None
    incoming: Any = None


class KeptLoop:
    """`run(index)` is one round. `goes_on()` says at its end whether there is another, and `enters` whether a first."""

    def __init__(
        self,
        count: Any,
        run: Callable[[Any], object],
        variables: list[Place],
        site: Site,
        goes_on: Callable[[], Any] | None = None,
        enters: Any = True,
    ) -> None:
        self.count, self.run, self.variables, self.site = count, run, variables, site
        self.goes_on, self.enters = goes_on, enters
        self.carried = {place.identity: _Carried(place, place.get()) for place in variables}
        self.regions: list[Region] = []  # of every try
        self.follows_straight_code = not current().statements
        self.surely_runs = enters is True and range_of(count)[0] > 0

    def keep(self) -> None:
        guards = current().guards
        set_before = set(guards.written)
        current().attempt(self._try, self.variables)
        if not self.surely_runs:
            guards.merge([set_before, guards.written])

    def _again(self) -> Again:
        return Again(current().region, lambda: None)

    def _try(self) -> None:
        state = current()
        placer, outer, mark = state.placer, state.region, len(state.journal)
        region = Region(
            placer.body(operand_of(self.count)), outer, self.site, self.count if type(self.count) is int else 0
        )
        self.regions.append(region)
        originals = [x for each in self.carried.values() for x in self._prepare(each)]
        thawed = [each for x in originals for each in storage_of(x) if id(each) not in state.frozen]
        for x in originals:
            freeze(x)
        counts = state.ops, state.copied
        try:
            going = state.run_in(region, lambda: self._round(region))
        except Exception as error:
            if self.surely_runs:
                raise
            return self._never_entered(error, mark)
        finals = {key: each.place.get() for key, each in self.carried.items()}
        if self._finds_more(region, mark) | self._changes_form(finals):
            raise self._again()
        self._refuse_growth(finals)
        self._refuse_if_short(region, state.ops - counts[0], state.copied - counts[1])

        sources = state.run_in(region, lambda: self._hand_on(finals, outer))
        loop = self._close(region, going)
        region.is_open = False
        state.kept.append((self.site, loop))
        state.statements += 1
        state.merges += 1
        is_free = are_unshared(sources, [region]) and (self.surely_runs or not originals)
        self._leave(finals, going is True, is_free)
        for each in thawed if is_free else ():
            state.register(state.frozen, each, None)
        for x in () if is_free else sources:
            freeze(x)
        return None

    def _close(self, region: Region, going: Any) -> Statement:
        placer, count = current().placer, operand_of(self.count)
        if going is True and self.count is not ENDLESS and self.enters is True:
            return placer.close("for", (count,), region.block)
        cell = placer.alloc(1, bool, name="going")
        placer.store(cell, 0, operand_of(self.enters))
        with placer.inside(region.block):
            placer.store(cell, 0, operand_of(going))
        return placer.close("while", (count, cell), region.block)

    def _prepare(self, each: _Carried) -> list[Any]:
        """Give a place its column, if a round may read it. Return the objects that the column holds copies of."""
        is_number = kind_of(each.initial) is not None
        if not each.samples and not is_number:
            each.column = None
            return []
        each.column = self._form(each)
        require_settled(each.place, each.column)
        self._open(each, each.column, looked_at(each.initial))
        return list(copied(each.column, looked_at(each.initial)))

    def _form(self, each: _Carried, *more: Any) -> Column:
        values = [looked_at(each.initial), *each.samples, *more]
        column = unify(values, self.regions, is_variable=True)
        return unify(values, self.regions) if isinstance(column, Same) and kind_of(column.value) else column

    def _open(self, each: _Carried, column: Column, initial: Any) -> None:
        column.allocate(1, current().region)
        column.call(each.place.name)
        if initial is not NOTHING:
            column.put(0, initial)

    def _round(self, region: Region) -> Any:
        state, index = current(), recorded(region.block.counter)
        for each in self.carried.values():
            if each.step is not None:
                each.incoming = looked_at(each.initial) + each.step * index
            else:
                each.incoming = Unread(each.initial) if each.column is None else each.column.get(0)
            for x in copied(each.column, each.incoming) if each.column else ():
                freeze(x)
                _rebirth(x, region)  # it is this round's own, like anything that the round makes
            state.write(each.place, each.incoming) if each.is_written else each.place.set(each.incoming)
        self.run(index)
        return True if self.goes_on is None else self.goes_on()

    def _never_entered(self, error: Exception, mark: int) -> None:
        """Every round would raise, so the program does if there is one."""
        state, failure = current(), failure_of(error)
        state.revert(mark)
        for each in self.carried.values():
            each.place.set(each.initial)
        enters = self.count > 0 if self.enters is True else self.enters
        state.placer.check(operand_of(enters == 0), failure)
        state.statements += 1

    def _finds_more(self, region: Region, mark: int) -> bool:
        """Take note of the attributes, entries and outer variables that the round wrote to."""
        state, found = current(), False
        now = {place.identity: place.get() for place, _ in state.journal[mark:]}
        for key, place in outliving(state.revert(mark), region).items():
            if key not in self.carried:
                self.carried[key] = _Carried(place, place.get(), samples=[now[key]])
                self._finds_step(self.carried[key], now[key], place.get())
                found = True
            self.carried[key].is_written = True
        return found

    def _finds_step(self, each: _Carried, final: Any, incoming: Any) -> bool:
        """Whether it has just turned out that a whole number counts in equal steps, or that it does not after all."""
        step = None
        if kind_of(final) is kind_of(incoming) is kind_of(looked_at(each.initial)) is int and each.may_count:
            with current().placer.sampling():
                terms, step = affine(current().placer.apply("-", operand_of(final), operand_of(incoming)))
            step = None if terms or not step or abs(step) > 2**31 else step
        is_news = step != each.step
        each.step, each.may_count = (None, False) if is_news and each.step is not None else (step, each.may_count)
        return is_news

    def _changes_form(self, finals: dict[Any, Any]) -> bool:
        changed = False
        initials = {
            id(looked_at(x.initial))
            for x in self.carried.values()
            if type(x.incoming) is Unread and x.incoming.was_read
        }
        in_turn = [x for x in finals.values() if isinstance(x, (list, *ARRAYS)) and id(x) in initials]
        for key, final in finals.items():
            each = self.carried[key]
            if each.column is None:
                is_new = each.incoming.was_read and final is not each.incoming and final is not looked_at(each.initial)
            else:
                is_new = self._form(each, final) != each.column
            if is_new:
                each.samples.append(final)
            if is_new and any(x is final for x in in_turn):  # after `a, b, c = b, c, a`, each will hold all three
                each.samples += [x for x in in_turn if layout_of(x) == layout_of(final)]
            changed |= is_new | (each.column is not None and self._finds_step(each, final, each.incoming))
        return changed

    def _refuse_growth(self, finals: dict[Any, Any]) -> None:
        """A factorial or a power outgrows 64 bits within a few rounds. Unrolled, it is one of Python's own ints."""
        if type(self.count) is not int or self.count > 20_000:
            return
        incoming = {x.incoming.statement for x in self.carried.values() if type(x.incoming) is Whole and x.step is None}
        for key, final in finals.items():
            if type(final) is Whole and type(own := self.carried[key].incoming) is Whole:
                terms = affine(final.statement)[0]
                factors = [x for term in terms if term.op == "*" for side in operands(term) for x in affine(side)[0]]
                weight = sum(abs(k) for x, k in terms.items() if x in incoming)
                if own.statement in incoming and (own.statement in factors or (own.statement in terms and weight > 1)):
                    raise trace_error("A whole number could have outgrown 64 bits in a loop", "Use a float.")

    def _refuse_if_short(self, region: Region, ops: int, copied: int) -> None:
        """So is a loop over Values that had to be stored one by one for it, if it does little with them."""
        limit = _SHORT if self.follows_straight_code or range_of(self.count)[1] < 16 else 0
        limit *= not current().is_a_model
        is_short = type(self.count) is int and ops * self.count <= max(limit, 8 * copied)
        if is_short and not any(s.op in LOOPS for s in walk(region.block)):
            raise TooShort
        # Unrolled, `c[k] * x**k` has constant powers, and its passes over an array become one.
        exponents = (s.args[1] for s in walk(region.block) if s.op is POW and type(s.args[1]) is Statement)
        if type(self.count) is int and self.count < 16 and ops <= _SHORT and any(x.op == "float" for x in exponents):
            raise TooShort
        if region.doubt and type(self.count) is int and cost(region.block) * self.count <= _UNROLLABLE:
            raise trace_error(region.doubt, "Unroll the loop.")

    def _hand_on(self, finals: dict[Any, Any], outer: Region) -> list[Any]:
        """Store what the round leaves. Return the objects that the columns now hold copies of."""
        state, sources, stores = current(), [], []
        for key, final in finals.items():
            each = self.carried[key]
            if final is each.incoming or (each.column is None and each.incoming.was_read):
                continue
            if each.column is None:  # no round reads it, so it is only for after the loop
                initial = NOTHING if self.surely_runs else looked_at(each.initial)
                each.column = unify([initial, final], self.regions, is_variable=True)
                state.run_in(outer, partial(self._open, each, each.column, initial))
            things = list(copied(each.column, final))
            sources += things
            for x in things if each.samples and not all(is_fresh(x, self.regions) for x in things) else ():
                freeze_copied(x)
            if any(isinstance(part, Column) and id(part) in state.frozen for x in things for part in storage_of(x)):
                spare = unify([final], self.regions, is_variable=True)  # another variable's store may overwrite it
                spare.allocate(1, state.region)
                spare.put(0, final)
                final = spare.get(0)
            stores.append((each.column, final))
        for column, final in stores:
            if final is not NOTHING:
                column.put(0, final)
        return sources

    def _leave(self, finals: dict[Any, Any], runs_all: bool, is_free: bool) -> None:
        state, runs_all = current(), runs_all and self.enters is True and self.count is not ENDLESS
        for key, final in finals.items():
            each = self.carried[key]
            if each.column is None or (final is each.incoming and not is_lost(each.column)):
                value = each.initial
            elif each.step is not None and runs_all:
                value = looked_at(each.initial) + each.step * self.count
            elif kind_of(final) and not isinstance(final, Value) and (self.surely_runs or final is each.initial):
                value = final
            elif runs_all and type(self.count) is int and (last := self._last_index(final)) is not None:
                value = last
            else:
                value = each.column.get(0)
                if kind_of(final) and self.surely_runs:
                    value = typed(value, types_of(final))
                for x in copied(each.column, value):
                    _rebirth(x, state.region)
                    for part in storage_of(x):
                        state.register(state.frozen, part, None if is_free else part)
            state.write(each.place, value) if each.is_written else each.place.set(value)

    def _last_index(self, final: Any) -> int | None:
        """The loop's own variable is known after it, and so is a multiple of it."""
        terms, constant = affine(final.statement) if type(final) is Whole else ({}, 0)
        counter: Statement = self.regions[-1].block.counter
        return constant + terms[counter] * (self.count - 1) if list(terms) == [counter] else None


def _rebirth(x: Any, region: Region) -> None:
    for part in storage_of(x):
        if isinstance(part, Column):
            part.birth = region
