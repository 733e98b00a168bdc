"""Capturing a function of one row, and its gradient by the leaves and weights that it closed over."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from autograd.arrays.trees import shape_of
from autograd.compiler.capture.arrays import StoredArray
from autograd.compiler.capture.captures import Captures
from autograd.compiler.capture.derivatives import as_array
from autograd.compiler.capture.numbers import operand_of
from autograd.compiler.capture.session import Session, Shape, captured
from autograd.compiler.capture.state import current
from autograd.compiler.ir.draws import has_draws
from autograd.compiler.ir.nests import Survey
from autograd.compiler.ir.statements import Block, Statement, bounds, walk
from autograd.compiler.passes import pipeline
from autograd.compiler.passes.activity import depending_on
from autograd.compiler.passes.aliasing import skip_copies
from autograd.compiler.passes.products import gather_gradients
from autograd.compiler.passes.pruning import prune
from autograd.compiler.passes.sharing import cost
from autograd.core import ops
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.functions.elementwise import scalars

T = TypeVar("T")
SHARE = "share", 0  # the given number by which a row's gradient is multiplied


@dataclass(eq=False)
class RowProgram:
    """It holds no live value, so equal models can share it and its machine code.

    It adds the gradient by each `trained` source of the captures to the given array ("gradient", source).
    """

    statements: Block
    dtype: np.dtype[Any]
    shape: Shape  # of its result
    sizes: list[int]  # of the sources
    trained: list[int]
    has_gradient: bool = False  # whether any can reach them
    built: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def cost(self) -> int:
        return cost(self.statements) + 1

    @cached_property
    def draws(self) -> bool:
        return has_draws(self.statements)

    @cached_property
    def row_bytes(self) -> int:
        """Of the buffers of which each lane needs its own."""
        own = (s for s in walk(self.statements) if s.op == "alloc" and s.detail.is_plain)
        return self.dtype.itemsize * sum(x if type(x := s.args[0]) is int else min(bounds(x)[1], 1024) for s in own)


class RowSession(Session):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.older: dict[Node, None] = {}  # the results of ops from before the recording that it has used
        self.statements += 1
        self.expect_a_model()

    def callee(self, f: Callable[..., T]) -> Callable[..., T]:
        return f if isinstance(f, _Staged) else super().callee(f)

    def _source(self, given: Callable[..., Statement], node: Node) -> tuple[Statement, int] | None:
        if node._operation is not None and node._order < self.since:
            self.older[node] = None
        return super()._source(given, node)

    def nodes_behind(self, values: Sequence[Value]) -> list[Node]:
        """The leaves, weights and older results that these Values, or anything so far, were computed from."""
        for x in values:
            operand_of(x)
        tables = (x if isinstance(x, list) else [x] for x in self.captures.sources)
        return [*self.older, *(node for table in tables for node in table)]

    def one_array(self, result: Any) -> Any:
        """A result as a number or an array. One that has no shape becomes flat."""
        result = as_array(result)
        if isinstance(result, StoredArray):
            return result if result.size != 1 else result[(0,) * result.ndim]
        shape, flat = shape_of(result), scalars(result)
        return flat[0] if len(flat) == 1 else np.array(flat, object).reshape(shape or -1)


class _Staged:
    """Code of ours that calls the user's through the session, and so runs as it is."""

    def __init__(self, run: Callable[..., Any], outside: Mapping[str, Any]) -> None:
        self.run, self.outside = run, outside

    def __call__(self, *args: Any) -> Any:
        session = current()
        for name, thing in self.outside.items():
            session.guards.note(thing, name)
        return self.run(session, *args)


def record_rows(
    run: Callable[..., Any],
    outside: Mapping[str, Any],
    shapes: Sequence[Shape],
    dtype: np.dtype[Any],
    choose: Callable[[Captures], Sequence[int]],
    careful: bool,
) -> tuple[RowProgram, RowSession]:
    """Record `run(session, *row)`, which reads the things named in `outside`.

    `choose` gives the sources to differentiate by, and may add to them. `passes/reverse.py` explains `careful`.
    """

    def finish(session: Any) -> tuple[RowProgram, RowSession]:
        trained = list(choose(session.captures))
        has_gradient = bool(trained) and _ask_for_gradient(session, trained)
        program = pipeline.differentiated(pipeline.tidied(session.top.block), session.new_placer, careful)
        gather_gradients(program)
        program, captures = pipeline.spelled(program, session.new_placer), session.captures
        if skip_copies(program, Survey(program)):  # such as those of `x.data`
            prune(program)
        sizes = [captures.size(source) for source in range(len(captures.sources))]
        return RowProgram(program, dtype, session.structure.shape, sizes, trained, has_gradient), session

    examples = [np.zeros(shape) for shape in shapes]
    return captured(_Staged(run, outside), [...] * len(shapes), examples, dtype, finish, RowSession)


def _ask_for_gradient(session: RowSession, trained: Sequence[int]) -> bool:
    """Return whether the result depends smoothly on the sources. Through `x.data` or a comparison it does not."""
    placer, block = session.placer, session.top.block
    result, share = placer.alloc(), placer.load(placer.alloc(given=SHARE))
    placer.store(result, 0, placer.apply(ops.MUL, share, operand_of(session.outputs[0])))
    sources = list(map(session.captured, trained))
    totals = [placer.alloc(session.captures.size(k), given=("gradient", k), is_output=True) for k in trained]
    given = [s for s in block if s.op == "alloc" and s.detail.given is not None]
    mark = Statement("mark", (), None, block)
    block[:] = [*given, mark, *(s for s in block if s.op != "alloc" or s.detail.given is None)]
    is_reached = result in depending_on(sources, block)
    placer.emit("derive", mark, result, *sources, *totals, detail="adds")
    return is_reached
