"""Finding the totals that a loop only adds to, so that its rounds need not wait for one another.

    for i in range(n):                  for i in range(n):
        t = load(total, 0)        ->        add(total, 0, x)
        store(total, 0, t + x)

The loaded number may pass through branches and inner loops, as long as all that happens to it is addition.
"""

from __future__ import annotations

from collections import defaultdict

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import ACCESSES, Block, Failure, Statement, effects, operands, substitute, walk
from autograd.core import ops
from autograd.support.conditions import AND, GREATER, LESS
from autograd.support.selected import WHERE

Users = dict[Statement, list[Statement]]
_TOO_LARGE = Failure(OverflowError, "A count that a loop adds to is {}, too near the limit of 64 bits. Use a float.")


def find_totals(program: Block, in_cells: bool = True) -> bool:
    """Return whether there were any."""
    everything = list(walk(program))
    users: Users = defaultdict(list)
    for s in everything:
        for x in operands(s):
            users[x].append(s)
    position = {s: i for block in (program, *(b for s in everything for b in s.bodies)) for i, s in enumerate(block)}
    found = False
    guards: list[tuple[Block, Statement]] = []
    for store in everything:  # inner loops end first, and an inner total may carry an outer one
        if store.op != "store" or store.args[0].detail.holds is bool or not _is_repeated(store):
            continue
        load = _latest_access(store, position) if in_cells or not store.args[0].is_cell else None
        carriers = None if load is None else _carriers(load, store, users)
        if load is not None and carriers is not None and (store.args[0].is_cell or len(carriers) == 2):
            found = True
            users[store.args[0]].remove(load)
            substitute(users[load], {load: -0.0 if load.kind is float else 0})
            store.op = "add"
            if any(s.op == "fits +" for x in carriers for s in users[x]):
                guards.append((store.block, store.args[0]))
    for block, cell in guards:
        _guard(block, cell)
    return found


def _is_repeated(store: Statement) -> bool:
    """Whether a loop lies between the store and its buffer."""
    block = store.block
    while block is not store.args[0].block and block.counter is None and block.parent is not None:
        block = block.parent
    return block is not store.args[0].block and block.counter is not None


def _latest_access(store: Statement, position: dict[Statement, int]) -> Statement | None:
    """The load of the same entry, if that is the last thing before the store to touch its buffer."""
    buffer, index, _ = store.args
    for s in reversed(store.block[max(position[store] - 5000, 0) : position[store]]):
        if s.op in ACCESSES and s.args[0] is buffer:
            return s if s.op == "load" and (s.args[1] is index or s.args[1] == index) else None
        if s.op in ("mark", "derive") or (s.bodies and any(buffer in touched for touched in effects([s]))):
            break
    return None


def _carriers(load: Statement, store: Statement, users: Users) -> set[Statement] | None:
    """The values and cells that hold the loaded number plus something, or None if it is put to any other use."""
    carriers, pending = {load}, [load]
    while pending:
        x = pending.pop()
        for s in users[x]:
            if s is store or (x.op == "alloc" and s.op in ("store", "add")):
                continue
            if s.op == "fits +" and type(s.args[1]) is int and abs(s.args[1]) < 2**12 and store.args[0].is_cell:
                continue  # counting takes years to overflow
            if s.op == "store" and s.args[0].is_cell and s.args[0].block.is_within(load.block):
                s = s.args[0]
            elif s.op not in (ops.ADD, ops.SUB, WHERE, "+", "-", "load") or (s.op == "load" and s.args[0] is not x):
                return None
            if s not in carriers:
                carriers.add(s)
                pending.append(s)

    def is_sound(s: Statement) -> bool:
        held = [type(x) is Statement and x in carriers for x in s.args]
        if s.op == "alloc":
            return not s.detail.zeroed and all(
                (t.args[2] in carriers) == (t.op == "store") for t in users[s] if t.op != "load"
            )
        if s.op in (ops.ADD, "+"):
            return sum(held) == 1
        return s.op == "load" or held == ([False, True, True] if s.op is WHERE else [True, False])

    sound = store.args[2] in carriers and store.args[1] not in carriers and all(map(is_sound, carriers))
    return carriers if sound else None


def _guard(block: Block, cell: Statement) -> None:
    """Check once, outside the loop, that a count has room."""
    while block.parent is not cell.block and block.parent is not None:
        block = block.parent
    home = cell.block
    builder = Builder()
    with builder.at(home, next(i for i, s in enumerate(home) if block in s.bodies)):
        count = builder.load(cell)
        room = builder.apply(LESS, count, 2**62), builder.apply(GREATER, count, -(2**62))
        builder.check(builder.apply(AND, *room), _TOO_LARGE, count)
