"""The second phase of a round of descent: sum the rows' gradients for a strip of weights, and update the strip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from autograd.compiler.llvm.ir import Function, Index, Module
from autograd.compiler.tape.code.products import Product, multiply, tile_shape
from autograd.compiler.tape.code.speller import Speller
from autograd.compiler.tape.instructions import Tape
from autograd.compiler.tape.layout import FIRST_EXTRA, GRADIENT, WEIGHTS, source_offsets
from autograd.compiler.tape.recipe import Sum

_STRIP_BYTES = 48_000  # a strip's gradient is used up while it is still in the cache
_CACHED_BYTES = 100_000  # a larger matrix comes from the shared cache or from another core, and is worth prefetching


@dataclass
class Round:
    """The registers that a strip's code reads."""

    rows: str
    opens: str  # i1: is this the first round of its batch?
    closes: str
    coefficients: str
    memory: str
    depth: int  # the rows of `memory`
    stride: int  # and their length
    scratch: str  # this thread's own
    buffers: dict[int, tuple[str, int]]  # for each output of the tape, the (pointer, stride) of its buffer


def strip_height(module: Module, tape: Tape, total: Sum) -> int:
    rows, columns = tape.sources[total.source]
    if total.entries:
        return rows
    _, height, _ = tile_shape(rows, -(-columns // module.lanes), module.target.registers)
    return min(rows, height * max(1, min(_STRIP_BYTES // (height * columns * module.dtype.itemsize), 8)))


def write_strip(
    f: Function, tape: Tape, total: Sum, first: Index, height: int, now: Round, whole_batch: bool, updates: bool
) -> None:
    """Sum the gradient of `height` rows of a source. If a round is a `whole_batch`, it never leaves the scratch."""
    rows, columns = tape.sources[total.source]
    weights = f.at(now.memory, f.index(source_offsets(tape)[total.source], (first, columns)))
    gradient = now.scratch if whole_batch else f.at(weights, GRADIENT * now.stride)
    overwrites = whole_batch and bool(total.products)
    if not overwrites:
        with f.when(now.opens):
            f.clear(gradient, height * columns)
    large = whole_batch and rows * columns * f.module.dtype.itemsize > _CACHED_BYTES
    warms = tuple(row * now.stride for row in range(now.depth) if row != GRADIENT) if large else ()
    for term, (upstream, inputs, _) in enumerate(total.products):
        (a, a_stride), (b, b_stride) = now.buffers[upstream], now.buffers[inputs]
        start = "zero" if overwrites and term == 0 else "c"
        product = Product(height, columns, 0, a_stride, 1, b_stride, columns, start, warms=warms if term == 0 else ())
        multiply(f, product, f.at(a, f.index((first, a_stride))), b, gradient, now.rows, weights)
    if total.entries:
        _add_entries(f, total, gradient, f.at(now.scratch, height * columns), now)
    if updates:
        with f.when(now.closes):
            count = height * columns
            f.do(f"call void @update(ptr {weights}, ptr {gradient}, ptr {now.coefficients}, i64 {count})")


def _add_entries(f: Function, total: Sum, gradient: str, sums: str, now: Round) -> None:
    """Add the gradients of entries that were used as scalars. A product with a row of ones sums them over the rows."""
    module, count, name = f.module, len(total.entries), f"entries{total.source}"
    module.definitions["one"] = f"@one = private constant {module.scalar} 1.0"
    indices = ", ".join(f"i64 {index}" for index in total.entries)
    module.definitions[name] = f"@{name} = private constant [{count} x i64] [{indices}]"
    rows, stride = now.buffers[total.entry_output]
    multiply(f, Product(1, count, 0, 0, 0, stride, 0, "zero"), "@one", rows, sums, now.rows)
    with f.loop(count) as entry:
        index = f.entry(f"@{name}", entry.index, "i64")
        f.store(
            f.value(f"fadd {module.scalar} {f.load(gradient, index, 1)}, {f.load(sums, entry.index, 1)}"),
            gradient,
            index,
            1,
        )


def write_update(module: Module, update: Tape, rows: int, stride: int) -> None:
    """Define `@update`, which runs the tape on `%count` consecutive columns of a memory with so many rows."""
    parameters = "ptr noalias %weights, ptr noalias %gradient, ptr noalias %coefficients, i64 %count"
    with module.function("update", parameters) as f:
        whole = f.value(f"and i64 %count, {-module.lanes}")
        spans: Sequence[tuple[Index, Index, int]] = ((0, whole, module.lanes), (whole, "%count", 1))
        for start, stop, lanes in spans:
            with f.when(f.value(f"icmp slt i64 {start}, {stop}")):
                shared = [f.splat(f.load("%coefficients", i, 1), lanes) for i in range(len(update.inputs) - rows)]
                with f.loop(stop, lanes, start) as column:
                    here = f.at("%weights", column.index)
                    own = [
                        f.load("%gradient", column.index, lanes)
                        if row == GRADIENT
                        else f.load(here, row * stride, lanes)
                        for row in range(rows)
                    ]
                    speller = Speller(f, update, lanes, (own + shared).__getitem__)
                    for position, instruction in enumerate(update.instructions):
                        if instruction[0] not in ("input", "constant"):
                            speller.compute(position)
                    for row, output in zip((WEIGHTS, *range(FIRST_EXTRA, rows)), update.outputs, strict=False):
                        f.store(speller.number(output), here, row * stride, lanes)
