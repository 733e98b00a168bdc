"""The code for nests of loops that have a kernel: products, and copies between rows and lanes.

To a kernel, the lanes of an outer loop are one more axis. It knows no masks, so idle lanes are dealt with here.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from autograd.compiler.ir.nests import copy_in, is_counted
from autograd.compiler.ir.statements import Statement
from autograd.compiler.ir.wholes import Affine, affine
from autograd.compiler.llvm.kernels.products import can_multiply, multiply
from autograd.compiler.llvm.kernels.tiles import extent
from autograd.compiler.llvm.kernels.transposes import transpose
from autograd.compiler.llvm.loops.memory import Memory
from autograd.compiler.passes.products import Axis, Product

_FEWEST_WARMED = 2048
_MOST_MASKED = 2**20  # numbers of an operand that is copied so as to leave out idle lanes


def _written_next(loop: Statement, target: Statement) -> list[tuple[Statement, Affine]]:
    """The stretches of given arrays that the next loop writes, entry by entry from a product's result."""
    after = next((s for s in loop.block[loop.block.index(loop) + 1 :] if s.bodies), None)
    if after is None or not is_counted(after) or after.args != target.args or target.args[0] < _FEWEST_WARMED:
        return []
    body, found = after.bodies[0], []
    for s in (s for s in body if s.op == "store" and s.args[0].detail.given is not None):
        terms, constant = affine(s.args[1])
        if terms.pop(body.counter, 0) == 1 and all(x.op == "index" and loop.block.is_within(x.block) for x in terms):
            found.append((s.args[0], (terms, constant)))
    return found


class Nests(Memory):
    def scratch(self, purpose: str, size: int) -> str:
        """Room for so many floats, which this thread may use until it next asks for the same purpose."""
        entries = 1 << max(size * self.module.dtype.itemsize // 8, 8).bit_length()
        return self.header(self.layout.entry(f"{purpose} {entries}", entries))

    # Products

    def product(self, loop: Statement, product: Product) -> bool:
        """Return False if it must be written as plain loops."""
        axes, (_, _, target) = self._axes(product), product.buffers
        is_blank = self.layout.filled.get(target) is loop
        if axes is None or not can_multiply(self.module, axes):
            if is_blank:
                self._clear(product)
            return False
        pointers = [self._start(*pair) for pair in zip(product.buffers, product.starts, strict=True)]
        warmed = [] if self.lanes else [self._start(*pair) for pair in _written_next(loop, target)]
        varying = [k for k, buffer in enumerate(product.buffers) if self.width(buffer) > 1]

        def run(*pointers: str, overwrites: bool = is_blank) -> None:
            multiply(self.f, axes, [*pointers, *warmed], overwrites, lambda size: self.scratch("packed", size))

        if self.mask is None or self.is_unmasked(target) or is_blank:
            run(*pointers)
        elif 2 in varying:
            self.f.clear(sums := self.scratch("sums", size := extent(axes, 3)), size)
            run(*pointers[:2], sums, overwrites=False)
            self._each_vector(size, pointers[2], lambda new, old: self.plus(target, self._width, old, new), sums, True)
        else:  # all lanes add to the same entries
            for k in varying:
                copy = self.scratch(f"factor{k}", size := extent(axes, k + 1))
                self._each_vector(size, copy, lambda new, _: new, pointers[k], False)
                pointers[k] = copy
            run(*pointers)
        return True

    def _clear(self, product: Product) -> None:
        f, width = self.f, self.width(product.buffers[2])
        place = self._start(product.buffers[2], product.starts[2])
        with ExitStack() as stack:
            for axis in (axis for axis in product.axes if axis.c):
                place = f.at(place, f.index((stack.enter_context(f.loop(axis.length)).index, axis.c * width)))
            f.store("zeroinitializer", place, 0, width)

    @property
    def _width(self) -> int:
        return self.lanes.width if self.lanes else 1

    def _axes(self, product: Product) -> list[Axis] | None:
        widths = [self.width(buffer) for buffer in product.buffers]
        axes = [Axis(x.length, *(step * n for step, n in zip(x[1:], widths, strict=True))) for x in product.axes]
        if self.lanes is None:
            return axes
        counter, steps = self.lanes.body.counter, []
        for (terms, _), width in zip(product.starts, widths, strict=True):
            if any(self.width(x) > 1 and (x is not counter or width > 1 or self.mask is not None) for x in terms):
                return None
            steps.append(1 if width > 1 else terms.get(counter, 0))
        if not any(steps) and not self._is_outer(product.buffers[2]):
            return axes  # all lanes share one result
        is_simple = max(widths[:2]) > 1 and all(min(x[1:]) >= 0 for x in axes)
        is_small = all(extent(axes, k + 1) <= _MOST_MASKED for k, width in enumerate(widths) if width > 1)
        can_mask = is_simple and is_small and (widths[2] > 1 or min(widths[:2]) > 1)
        needs_mask = self.mask is not None and not self.is_unmasked(product.buffers[2])
        return None if needs_mask and not can_mask else [*axes, Axis(self.lanes.width, *steps)]

    def _start(self, buffer: Statement, start: Affine) -> str:
        kind = f"[{self.width(buffer)} x {self.module.scalar}]"
        return self.f.value(f"getelementptr {kind}, ptr {self.pointer(buffer)}, i64 {self.sum_of(*start)}")

    def _each_vector(self, size: int, target: str, new: Callable[[str, str], str], source: str, keeps: bool) -> None:
        """Set the running lanes of the target from those of the source. It `keeps` the others, or they become 0."""
        f, width = self.f, self._width
        with f.loop(size, width) as i:
            old = f.load(target, i.index, width) if keeps else "zeroinitializer"
            f.store(self.where_running(float, new(f.load(source, i.index, width), old), old), target, i.index, width)

    # Copies

    def transposing(self, loop: Statement) -> bool:
        """Return False unless the loop copies between a row that each lane has elsewhere and the lanes' own buffer."""
        found = copy_in(loop) if self.lanes and not self._width % self.module.lanes else None
        if found is None or loop.args[0] < 4:
            return False
        f, width, (far, own) = self.f, self._width, found if self._is_outer(found[0].args[0]) else found[::-1]
        starts = [affine(s.args[1]) for s in (far, own)]
        for terms, _ in starts:
            del terms[loop.bodies[0].counter]
        differs = [self.width(*terms) > 1 for terms, _ in starts]
        if differs != [True, False] or not self._is_outer(far.args[0]) or self.width(own.args[0]) == 1:
            return False
        if own.op == "add" or (own.op == "store" and self.mask is not None and not self.is_unmasked(own.args[0])):
            return False
        whole, (terms, constant) = self.type_of(int, width), starts[0]
        indices = self.literal(constant, width)
        for x, factor in terms.items():
            term = f.pure(f"mul {whole} {self.get(x, width)}, {self.literal(factor, width)}")
            indices = f.pure(f"add {whole} {indices}, {term}")
        kind = f"<{width} x ptr>"
        rows = f.value(f"getelementptr {self.module.scalar}, ptr {self.pointer(far.args[0])}, {whole} {indices}")
        if self.mask is not None:
            spare = self.splat(self.scratch("idle", loop.args[0]), "ptr", width)
            rows = self.select(self.mask, kind, width, rows, spare)
        f.do(f"store {kind} {rows}, ptr {(table := self.scratch('rows', 2 * width))}, align 8")
        transpose(f, far.op, table, width, loop.args[0], self._start(own.args[0], starts[1]))
        return True
