"""The hooks for `if`, `for` and `while`: whether to record a branch, and whether to keep a loop or unroll it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from autograd.compiler.capture.branches import fork
from autograd.compiler.capture.loops import ENDLESS, KeptLoop
from autograd.compiler.capture.numbers import offset, operand_of
from autograd.compiler.capture.objects import UNSETTLED_READ
from autograd.compiler.capture.sequences import Generator, Indexed, InTurn, Lazy, indexed, pull, truth, unknown_rest
from autograd.compiler.capture.state import Place, Site, TooShort, current, site_of, variables_of
from autograd.core.value import Value
from autograd.support import recording
from autograd.support.recording import TraceError, trace_error

Thunk = Callable[[], Any]
_FEW = 4  # rounds that are always unrolled
_FEW_OBJECTS = 8
_PLAIN_ROUNDS, _PLAIN_OPS = 32, 100  # how long a `while` runs on a plain condition before it is kept


def _nothing() -> None:
    pass


def branch(condition: Any, yes: Thunk, no: Thunk, cells: Any) -> Thunk:
    """What to call for an `if`. The caller calls it, which leaves more of the stack to a recursion."""
    holds = condition if type(condition) is bool else truth(condition)
    if type(holds) is bool:
        return yes if holds else no
    fork(holds, (yes, no), variables_of(cells))
    return _nothing


def choose(condition: Any, yes: Thunk, no: Thunk) -> Any:
    holds = condition if type(condition) is bool else truth(condition)
    return (yes() if holds else no()) if type(holds) is bool else fork(holds, (yes, no), [])


def and_(first: Any, second: Thunk) -> Any:
    return choose(holds := truth(first), second, lambda: False if holds is first else first)


def or_(first: Any, second: Thunk) -> Any:
    return choose(holds := truth(first), lambda: True if holds is first else first, second)


def not_(x: Any) -> Any:
    holds = truth(x)
    return not holds if type(holds) is bool else ~holds


def _when(holds: Any, run: Thunk, variables: list[Place]) -> None:
    if holds is True:
        run()
    elif holds is not False:
        fork(holds, (lambda: (run(), None)[1], _nothing), variables)


def reason_in(error: Exception) -> str:
    """The first line of its message, without the name of the file."""
    reason = re.sub(r",? while recording, at .*, (line \d+):$", r" (\1)", str(error).partition("\n")[0])
    return reason or type(error).__name__


def try_keeping(loop: KeptLoop, must: bool) -> bool:
    """Keep a loop if that is right and worth it. One that `must` be kept cannot be unrolled."""
    state, site, count = current(), loop.site, loop.count
    if not must and (
        not state.is_active or not state.keeps_loops or site in state.unrolled or state.short.get(site, 0) >= count
    ):
        return False
    try:
        loop.keep()
    except TooShort:
        state.short[site] = count
        return False
    except Exception as error:
        if must or isinstance(error, (recording.TooLarge, MemoryError)):
            raise
        state.unrolled[site] = reason_in(error)
        return False
    return True


def each(source: Any, body: Callable[[Any], None], cells: Any, stopped: Thunk | None) -> None:
    run_over(source, body, variables_of(cells), stopped, body)


def run_over(
    source: Any, body: Callable[[Any], None], variables: list[Place], stopped: Thunk | None, named: Any
) -> None:
    """`named` is the function whose code tells this loop from others."""
    items = indexed(source)
    if items is not None:
        if not _run_indexed(source, items, body, variables, stopped, named):
            return
    elif type(source) is Generator and source.pulling is None:
        source.pulling = unknown_rest()
        _run_clauses(source, 0, body, [*variables, *source.variables], stopped)
    else:
        for item in pull(source):
            _when(not stopped or not_(stopped()), lambda: body(item), variables)  # noqa: B023
            if stopped and (has_stopped := stopped()) is not False:
                if has_stopped is True:
                    break
                if isinstance(source, Iterator):
                    raise trace_error(
                        "A loop over an iterator stopped at a point that depends on the inputs",
                        "Make a list of the items first, or write a `while` loop.",
                    )
        return
    if isinstance(source, Lazy):
        source.take_over(to_the_end=stopped is None)


def _run_indexed(
    source: Any, items: Indexed, body: Callable[[Any], None], variables: list[Place], stopped: Thunk | None, named: Any
) -> bool:
    """Return whether it is left to the program how many items are taken."""
    count = items.length()

    def keep(first: int, enters: Any = True) -> bool:
        def one_round(index: Any) -> None:
            body(items.at(offset(first, (index, 1)) if first else index))
            if operand_of(items.length()) != operand_of(count):
                raise trace_error("A list changed its length in a loop over it", "Loop over a copy, or use `while`.")

        goes_on = stopped and (lambda: not_(stopped()))
        loop = KeptLoop(count - first if first else count, one_round, variables, site_of(named), goes_on, enters)
        return try_keeping(loop, must=type(count) is not int)

    unrolled, site, may_settle = current().unrolled, None, False
    few = 1 if current().is_a_model else _FEW_OBJECTS if items.holds_objects else _FEW
    if type(count) is not int or count > few:
        was_tried = (site := site_of(named)) in unrolled
        if keep(0):
            return True
        may_settle = not was_tried and unrolled.get(site, "").startswith(UNSETTLED_READ)
    rest = InTurn(items)
    if isinstance(source, Lazy):  # the body, or the code after a `break`, may take items too
        source.take_over(to_the_end=False)
        source.pulling = rest
    with Unrolling(site):
        while (going := not stopped or not_(stopped())) is not False and rest.has_more():
            if site and may_settle and rest.taken == 1 and items.length() == count:
                del unrolled[site]  # often only the first round differs, as when an array goes in and lists come out
                if keep(1, going):
                    return True
            index, rest.taken = rest.taken, rest.taken + 1
            body(items.at(index)) if going is True else _when(going, lambda: body(items.at(index)), variables)  # noqa: B023
    return type(going) is not bool


def _run_clauses(
    generator: Generator, depth: int, body: Callable[[Any], None], variables: list[Place], stopped: Thunk | None
) -> None:
    """The `for` and `if` parts of a generator expression, as the loops and branches that they stand for."""
    source, pattern, tests = generator.clauses[depth]

    def passed(count: int) -> None:
        if count < len(tests):
            _when(truth(tests[count]()), lambda: passed(count + 1), variables)
        elif depth + 1 < len(generator.clauses):
            _run_clauses(generator, depth + 1, body, variables, stopped)
        else:
            body(generator.element())

    def one_round(item: Any) -> None:
        generator.bind(pattern, item)
        passed(0)

    run_over(source() if depth else generator.first, one_round, variables, stopped, source or generator.element)


def until(test: Thunk, body: Thunk, cells: Any, stopped: Thunk | None) -> None:
    state, variables = current(), variables_of(cells)

    def goes_on() -> Any:
        return truth(test()) if stopped is None else _unless(stopped(), test, variables)

    rounds, start, site = 0, state.ops, site_of(body)
    with Unrolling(site):
        while (going := goes_on()) is not False:
            is_long = rounds >= _PLAIN_ROUNDS or state.ops - start > _PLAIN_OPS
            if (going is not True or is_long) and try_keeping(
                KeptLoop(ENDLESS, lambda _: body(), variables, site, goes_on, going), must=going is not True
            ):
                return
            body()
            rounds += 1


def _unless(has_stopped: Any, test: Thunk, variables: list[Place]) -> Any:
    if isinstance(has_stopped, Value):
        return fork(has_stopped, (lambda: False, lambda: truth(test())), variables)
    return not has_stopped and truth(test())


class Unrolling:
    """Names the loop, and why it was not kept, if the recording passes its size limit meanwhile."""

    def __init__(self, site: Site | None) -> None:
        self.site = site

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        if isinstance(error, recording.TooLarge) and self.site and (reason := current().unrolled.get(self.site)):
            raise TraceError(
                f"The recording passed the limit of {recording.MAX_OPS:,} ops in the loop at "
                f"{recording.quoted(self.site[1:])}\nThat loop had to be unrolled: {reason}."
            ) from None
