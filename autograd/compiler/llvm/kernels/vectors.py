"""Moving numbers between memory and registers, and from lane to lane."""

from __future__ import annotations

from collections.abc import Sequence

from autograd.compiler.llvm.ir import Function, Index


def load_some(f: Function, pointer: str, offset: Index, count: int) -> str:
    """A whole vector, of which only the first `count` lanes are read. The others are 0."""
    lanes = f.module.lanes
    if count & (count - 1):
        return f.masked("load", lanes, ("ptr", f.at(pointer, offset)), _first(count, lanes))
    some = f.load(pointer, offset, count)
    picks = [i if i < count else lanes for i in range(lanes)]
    return some if count == lanes else f.shuffle(f.resize(some, count, lanes), "zeroinitializer", lanes, picks)


def store_some(f: Function, vector: str, pointer: str, offset: Index, count: int, adds: bool = False) -> None:
    lanes = f.module.lanes
    if adds:
        vector = f.value(f"fadd {f.module.type(lanes)} {load_some(f, pointer, offset, count)}, {vector}")
    if count & (count - 1):
        f.masked("store", lanes, ("ptr", f.at(pointer, offset)), _first(count, lanes), vector)
    else:
        f.store(f.resize(vector, lanes, count), pointer, offset, count)


def _first(count: int, lanes: int) -> str:
    return f"<{', '.join('i1 true' if i < count else 'i1 false' for i in range(lanes))}>"


def lane_sums(f: Function, vectors: Sequence[str]) -> str:
    """A vector whose lane k is the sum of the lanes of the k-th vector."""
    lanes = span = f.module.lanes
    while span > 1:  # each sum is still spread over `span` lanes
        low = [i for i in range(2 * lanes) if i % span < span // 2]
        span //= 2
        pairs = zip(vectors[::2], [*vectors[1::2], "zeroinitializer"], strict=False)
        halves = [[f.shuffle(*pair, lanes, [i + shift for i in low]) for shift in (0, span)] for pair in pairs]
        vectors = [f.value(f"fadd {f.module.type(lanes)} {a}, {b}") for a, b in halves]
    return vectors[0]


def transposed(f: Function, block: list[str]) -> list[str]:
    """Transpose a square of vectors by swapping its off-diagonal halves, then quarters, and so on."""
    lanes, span = len(block), len(block) // 2
    while span:
        low = [lanes + i - span if i & span else i for i in range(lanes)]
        for i in (i for i in range(lanes) if not i & span):
            pair = block[i], block[i + span]
            block[i], block[i + span] = f.shuffle(*pair, lanes, low), f.shuffle(*pair, lanes, [k + span for k in low])
        span //= 2
    return block
