"""The order of the passes."""

from __future__ import annotations

from collections.abc import Callable, Collection

from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.placing import Placer
from autograd.compiler.ir.statements import Block, effects, walk
from autograd.compiler.passes.aliasing import skip_copies
from autograd.compiler.passes.arguments import fitted
from autograd.compiler.passes.clearing import skip_clearing
from autograd.compiler.passes.derivatives import expand_innermost
from autograd.compiler.passes.fusing import fuse
from autograd.compiler.passes.products import join_totals, separate
from autograd.compiler.passes.pruning import prune
from autograd.compiler.passes.sharing import cost
from autograd.compiler.passes.simplifying import short_loops, simplified
from autograd.compiler.passes.spelling import Speller, only_spelled
from autograd.compiler.passes.spreading import spread
from autograd.compiler.passes.totals import find_totals

NewPlacer = Callable[..., Placer]  # from a block and, if it is not `Placer`, the class
_LONG = 500  # statements


def is_straight(program: Block) -> bool:
    """Whether it is long, and its loops are few and short. The passes would take most of the build and gain nothing."""
    compounds = [s for s in program if s.bodies or s.op == "derive"] if len(program) > _LONG else None
    if compounds is None or any(s.op == "derive" for s in walk(compounds)):
        return False
    return cost(compounds, unknown=2**40) < len(program)


def straight(program: Block, new_placer: NewPlacer) -> Block:
    """All that is done to such a program, in place of the next three steps."""
    program.known = {}
    accesses = [s for s in program if type(s.op) is str]
    read = effects(accesses)[0]
    unread = sum(s.op == "store" and s.args[0] not in read and not s.args[0].detail.given for s in accesses)
    if 50 * unread > len(program):  # as when a loop over a list was tried, and then unrolled
        prune(program)
    return only_spelled(program, new_placer(Block(), Speller))  # type: ignore[arg-type]


def tidied(program: Block) -> Block:
    """A copy that does no more than it must."""
    program = simplified(program)
    prune(program)
    if not any(s.bodies for s in program):
        return program
    if find_totals(program):
        prune(program)
        program = simplified(program)
        prune(program)
    if join_totals(Survey(program)):
        prune(program)
    for _ in range(5):  # a buffer that has moved into a loop may now move into an inner one
        if changed := separate(program):
            prune(program)
        survey = Survey(program)
        if skip_clearing(survey) | skip_copies(program, survey):
            prune(program)
            changed = True
        if not (fuse(program) or changed or short_loops(program)):
            break
        program = simplified(program, unrolled=short_loops(program))
        prune(program)
    return program


def differentiated(recorded: Block, new_placer: NewPlacer, careful: bool) -> Block:
    """The program with its derivatives written out. `reverse` says what `careful` means."""
    program = simplified(recorded)
    if any(s.op == "derive" for s in walk(program)) and find_totals(program, in_cells=False):
        prune(program)  # the gradient of `u[i] += x` is then read, and not also taken out and put back
    while expand_innermost(program, new_placer, careful):
        program = tidied(program)
    return program


def spelled(program: Block, new_placer: NewPlacer) -> Block:
    """The program in the ops that every backend has. None of the user's code is left in it."""
    program = simplified(program, new_placer(Block(), Speller))
    prune(program)
    return program


def for_call(program: Block, whole: Collection[object], mapped: Collection[object]) -> Block:
    if not whole and not mapped and is_straight(program):
        return program
    program = simplified(fitted(program, whole, mapped))
    prune(program)
    if not mapped:  # `map` gives its rows to threads itself
        spread(program)
    return program
