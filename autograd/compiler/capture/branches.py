"""A branch on a recorded condition. Both arms run, each from the same state, and what they changed is merged.

    if x > 0:               if x > 0:
        y = log(x)    ->        store(y, 0, log(x))
                            else:
                                store(y, 0, the old y)

Short arms of plain arithmetic become `where`, which leaves a straight program straight.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from autograd.compiler.capture.buffers import Column, Numbers
from autograd.compiler.capture.columns import Optional, Record, Rows, Same, Views, fields_of
from autograd.compiler.capture.numbers import operand_of
from autograd.compiler.capture.objects import NOTHING, Maybe, Unsettled, freeze_copied, is_fresh, resolved, storage_of
from autograd.compiler.capture.plain import VALUE, typed
from autograd.compiler.capture.state import UNSET, Place, Region, current
from autograd.compiler.capture.unifying import is_lost, unify
from autograd.compiler.ir.statements import Block, Failure
from autograd.core.value import Value, make_node
from autograd.support import recording
from autograd.support.recording import TraceError, trace_error
from autograd.support.selected import WHERE

_SHORT_ARMS = 200  # ops
# Unless the user's own `raise` made it, one of these is likelier to come from the recording than from the inputs.
_NOT_FROM_THE_INPUTS = (TypeError, AttributeError, NameError, NotImplementedError)


class Unread(Unsettled):
    """What a variable held before a loop, while it is not yet known whether a round needs that."""

    def __init__(self, value: Any) -> None:
        self.value, self.was_read = value, False

    def look(self) -> Any:
        self.was_read = True
        return looked_at(self.value)

    def get(self) -> Any:
        if (value := self.look()) is UNSET:
            raise UnboundLocalError("A variable was read before it was assigned.")
        return resolved(value)


def looked_at(x: Any) -> Any:
    return x.look() if type(x) is Unread else x


def failure_of(error: BaseException) -> Failure:
    """An error that an arm raised while it was recorded, to be raised by the program if it takes that arm."""
    is_own = getattr(error, "raised_by_the_user", False)
    if isinstance(error, (TraceError, RecursionError, MemoryError)) or (
        isinstance(error, _NOT_FROM_THE_INPUTS) and not is_own
    ):
        raise error
    current().may_raise(type(error))
    trace, place = error.__traceback__, recording.users_line()
    while trace is not None:
        if not recording.is_library(trace.tb_frame):
            place = trace.tb_frame.f_code.co_filename, trace.tb_lineno
        trace = trace.tb_next
    message = f"{error} At {recording.quoted(place)}".lstrip()
    try:
        type(error)(message)
    except Exception:
        return Failure(RuntimeError, f"{type(error).__name__}: {message}", shows=False)
    return Failure(type(error), message, shows=False)


def copied(column: Column, value: Any) -> Iterator[Any]:
    """The objects in `value` that could be changed in place, and of which the column holds a copy."""
    value = value.value if type(value) is Maybe else value
    if value is NOTHING or value is None or value is UNSET:
        return
    if isinstance(column, Optional):
        yield from copied(column.inner, value)
    elif isinstance(column, Rows) or (isinstance(column, Record) and not isinstance(value, tuple)):
        yield value
    if isinstance(column, Record) and not all(isinstance(part, (Numbers, Same)) for part in column.fields):
        with current().placer.sampling():
            items = fields_of(value)
        for part, item in zip(column.fields, items, strict=True):
            yield from copied(part, item)


def are_unshared(things: Sequence[Any], regions: Sequence[Region]) -> bool:
    """Whether copies can take the place of these objects, because nothing else refers to them."""
    keys = [id(each) for x in things for each in storage_of(x)]
    return (
        len(set(keys)) == len(keys)
        and current().frozen.keys().isdisjoint(keys)
        and all(is_fresh(x, regions) for x in things)
    )


def require_settled(place: Place, column: Column) -> None:
    """Only a variable is read through a hook that could deal with an object that may not be there."""
    if not place.is_variable and (is_lost(column) or isinstance(column, Optional)):
        raise trace_error(
            f"{place.name or place.key!r} changed its form, or was first set, in a loop or a branch",
            "Give it a number before the loop or the branch.",
        )


def outliving(written: Sequence[Place], region: Region) -> dict[Any, Place]:
    return {place.identity: place for place in written if not current().born(place.holder).is_within(region)}


def fork(condition: Value, arms: Sequence[Callable[[], Any]], variables: list[Place]) -> Any:
    """Record both arms, and return what the one that is taken returns."""
    return current().attempt(lambda: _fork(condition, arms, variables), variables)


def _fork(condition: Value, arms: Sequence[Callable[[], Any]], variables: list[Place]) -> Any:
    state = current()
    regions, before = [Region(Block(state.placer.block), state.region) for _ in arms], [x.get() for x in variables]
    counts, error = (state.statements, state.ops), None
    written: dict[Any, Place] = {}
    outcomes: list[dict[Any, Any] | None] = []  # for each arm that did not raise, its result and what it left in places
    set_before, set_by_arms = state.guards.written, []
    for region, arm in zip(regions, arms, strict=True):
        mark, state.guards.written = len(state.journal), set(set_before)
        try:
            result = state.run_in(region, arm)
        except Exception as raised:
            error, result = raised, None
            with state.placer.inside(region.block):
                state.placer.check(False, failure_of(raised))
            state.statements += 1
            outcomes.append(None)
        else:
            set_by_arms.append(state.guards.written)
            changed = [*variables, *(place for place, _ in state.journal[mark:])]
            outcomes.append(dict([(None, result), *((place.identity, place.get()) for place in changed)]))
        written |= outliving(state.revert(mark), region)
        for variable, value in zip(variables, before, strict=True):
            variable.set(value)
    state.guards.merge(set_by_arms or [set_before])
    if error is not None and outcomes == [None, None]:
        raise error

    places: dict[Any, Place | None] = {None: None, **{place.identity: place for place in variables}, **written}
    merges = []
    for key, place in places.items():
        old = place and place.get()
        values = [NOTHING if outcome is None else outcome.get(key, old) for outcome in outcomes]
        if any(x is not NOTHING and x is not old for x in values) or place is None:
            values = list(map(looked_at, values))
            merges.append((place, values, unify(values, regions, is_variable=True)))
    is_short = state.statements == counts[0] and state.ops - counts[1] <= _SHORT_ARMS and not state.is_in_loop
    if is_short and all(_is_plain(column) for _, _, column in merges):
        merged = [_selected(column, condition, *values) for _, values, column in merges]
    else:
        merged = _through_memory(condition, regions, merges)
    for region in regions:
        region.is_open = False
    _freeze_shared([(column, values, new) for (_, values, column), new in zip(merges, merged, strict=True)], regions)
    for (place, _, column), new in zip(merges[1:], merged[1:], strict=True):
        assert place is not None
        require_settled(place, column)
        state.write(place, new) if place.identity in written else place.set(new)
    state.merges += 1
    return resolved(merged[0])


def _through_memory(condition: Value, regions: list[Region], merges: list[tuple[Any, list[Any], Column]]) -> list[Any]:
    state = current()
    test = state.placer.convert(operand_of(condition), bool)
    for place, values, column in merges:
        column.allocate(1, state.region)
        column.call(place.name if place else "")
        for region, value in zip(regions, values, strict=True):
            if value is not NOTHING:
                state.run_in(region, lambda: column.put(0, value))  # noqa: B023
    state.placer.close("if", (test,), *(region.block for region in regions))
    state.statements += 1
    return [column.get(0) for _, _, column in merges]


def _freeze_shared(merges: list[tuple[Column, list[Any], Any]], regions: list[Region]) -> None:
    sources = [[x for column, values, _ in merges for x in copied(column, values[arm])] for arm in (0, 1)]
    if not all(are_unshared(things, regions) for things in sources):
        for thing in (*sources[0], *sources[1], *(x for column, _, new in merges for x in copied(column, new))):
            freeze_copied(thing)


def _is_plain(column: Column) -> bool:
    if isinstance(column, Numbers):
        return column.kind is not int
    return not isinstance(column, (Rows, Views)) and all(map(_is_plain, column.parts()))


def _selected(column: Column, condition: Value, yes: Any, no: Any) -> Any:
    if isinstance(column, Same):
        return column.value
    if yes is NOTHING or no is NOTHING:
        return no if yes is NOTHING else yes
    if isinstance(column, Record):
        parts = zip(column.fields, fields_of(yes), fields_of(no), strict=True)
        return column.build([_selected(part, condition, a, b) for part, a, b in parts])
    if isinstance(column, Optional):
        pairs = [
            (x.value, x.is_there) if type(x) is Maybe else (NOTHING, False) if x is column.absent else (x, True)
            for x in (yes, no)
        ]
        values, flags = zip(*pairs, strict=True)
        return Maybe(
            _selected(column.inner, condition, *values), _selected(column.flags, condition, *flags), column.absent
        )
    chosen = make_node(WHERE, (condition, yes, no))
    assert isinstance(column, Numbers)
    return typed(chosen != 0 if column.kind is bool else chosen, column.types or VALUE)
