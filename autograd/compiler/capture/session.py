"""Recording a function for `compile`: its arguments, its result, and the tries that it may take."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from autograd.arrays.trees import as_scalars, branches, like, map_tree, unflatten
from autograd.compiler.capture import arrays, calls
from autograd.compiler.capture.arrays import SMALL, StoredArray, owner_of
from autograd.compiler.capture.branches import looked_at
from autograd.compiler.capture.buffers import Numbers
from autograd.compiler.capture.captures import Captures
from autograd.compiler.capture.control import reason_in
from autograd.compiler.capture.derivatives import Derivation, Entry, as_argument, as_array, entries, flat_buffer
from autograd.compiler.capture.models import ModelState
from autograd.compiler.capture.numbers import offset, operand_of, recorded
from autograd.compiler.capture.objects import items_of, stored_list
from autograd.compiler.capture.sequences import exported
from autograd.compiler.capture.state import Place, Region, Site
from autograd.compiler.capture.unifying import mirror
from autograd.compiler.ir.draws import DRAWS, USED
from autograd.compiler.ir.placing import Placed, Placer
from autograd.compiler.ir.statements import MOST, Block, Buffer, Failure, Statement, effects
from autograd.compiler.passes.activity import depending_on
from autograd.compiler.passes.sharing import cost
from autograd.core.backward import Node
from autograd.core.value import Value
from autograd.functions.selection import TAKE, index_check
from autograd.support import recording
from autograd.support.recording import TraceError, trace_error
from autograd.weights import Array, Weight, Weights

T = TypeVar("T")
Shape = tuple[int, ...]
_LONG = 3000  # ops
_MOST_AS_VALUES = 4096  # a larger argument is a stored array from the start


class Output:
    """Stands for one number or array in what the function returned."""

    def __init__(self, index: int, shape: Shape, sequence: Callable[[Any], Any] | None) -> None:
        self.index, self.shape = index, shape
        self.sequence = sequence  # what rebuilds it, if it was a long list or tuple of numbers


class Session(ModelState):
    """One run of the function. Afterwards, `outputs` holds a number, a list of numbers or a stored array for each."""

    stores_arrays, stored_by_choice = True, False  # whether arrays that could be made of Values are stored, and any was

    def __init__(self, dtype: np.dtype[Any], unrolled: dict[Site, str], rewrites: bool) -> None:
        super().__init__()
        self.unrolled, self.rewrites, self.whole_limit = unrolled, rewrites, 2.0 ** (np.finfo(dtype).nmant + 1)
        self.captures, self.outputs = Captures(), list[Any]()
        self.structure: Any = None
        self._reached: set[int] = set()  # by other threads: the ids of nodes that do not depend on the inputs
        self.refusal: TraceError | None = None  # one that another thread met
        self.digits = np.finfo(dtype).nmant + 1
        self._stream: Statement | None = None
        self._words = Place({"drawn": 0}, "drawn", "drawn")  # loops and branches carry it like any other whole number
        self.new_placer(self.top.block)

    def new_placer(self, program: Block, kind: type[Placer] = Placer) -> Placer:
        """From now on, what the user's code records goes into this program. A pass runs a primitive's code that way."""
        self.is_in_a_pass = program is not self.top.block
        self._given = cache(partial(_given, program))
        self.placer = kind(program, partial(self._source, self._given))
        return self.placer

    def _source(self, given: Callable[..., Statement], node: Node) -> tuple[Statement, int] | None:
        if isinstance(node, Entry) and node._order > self.since:
            buffer = node.home()
            return None if buffer is None else (buffer, node.position)
        if node._operation is TAKE and node._order < self.since and id(node) not in self._reached:
            self._reached.add(id(node))
            self.require(*index_check(node))
        if node._operation is not None:
            return None
        source, index = (self.captures.source(node), 0) if type(node) is Weights else self.captures.place(node)
        return given(("capture", source), self.captures.size(source) if source else MOST), index

    def captured(self, source: int) -> Statement:
        """The buffer of one of the `captures`."""
        if source and not self.is_in_a_pass:
            self.expect_a_model()
        return self._given(("capture", source), self.captures.size(source) if source else MOST)

    def has_differentiated_through(self, leaf: Value) -> bool:
        """Whether a derivative was taken, of a function that may have read this leaf from outside."""
        nodes = (leaf, leaf._weights) if isinstance(leaf, Weight) else (leaf,)
        return bool(self.derivations) and any(id(x) in self.differentiated or x in self.captures for x in nodes)

    def expect_a_model(self) -> None:
        self.is_a_model, self.placer.few = True, 1

    def runs_of_leaves(self, values: Sequence[Any]) -> list[tuple[Statement, int, int]]:
        are_leaves = set(map(type, values)) <= {Value, Weight} and not any(map(attrgetter("_operation"), values))
        are_leaves = are_leaves and max(map(attrgetter("_order"), values)) < self.since
        return [(self.captured(k), *run) for k, *run in self.captures.runs(values)] if are_leaves else []  # type: ignore[misc]

    # What the rest of the engine asks of a recording

    def mirror(self, items: Any) -> Any:
        return mirror(items)

    def callee(self, f: Callable[..., T]) -> Callable[..., T]:
        return calls.callee(f)  # type: ignore[no-any-return]

    def call(self, f: Callable[..., T], *args: Any) -> T:
        if not self.is_in_a_pass or self.placer.block is self.region.block:
            return exported(calls.callee(f)(*args))  # type: ignore[no-any-return]
        # A pass is running a primitive's code. What that allocates belongs where the pass has got to.
        outer = self.top, self.region, self.homes, self.mirrors
        self.top = self.region = Region(self.placer.block)
        self.homes, self.mirrors = {}, {}
        try:
            return self.call(f, *args)
        finally:
            self.top, self.region, self.homes, self.mirrors = outer

    def zeros(self, shape: Shape, kind: type) -> Any:
        size = math.prod(shape)
        is_optional = SMALL < size <= _MOST_AS_VALUES and self.region is self.top
        self.stored_by_choice |= is_optional
        if size > SMALL and self.rewrites and (self.stores_arrays or not is_optional):
            return arrays.zeros(shape, kind)
        return arrays.live(self.made(np.full(shape, kind(0), object)))

    def require(self, condition: Any, message: str, shown: Any) -> None:
        if self.is_in_a_pass:  # a primitive's checks were recorded where it was called
            return
        if self.region is not self.top:
            self.statements += 1
        placer, failure = self.placer, Failure(ValueError, message, shown is not None)
        holds = placer.convert(placer.place(condition), bool)
        placer.check(holds, failure, placer.place(0 if shown is None else shown))

    def random_word(self) -> Any:
        if self.is_in_a_pass:
            raise trace_error("A primitive drew a random number", "Draw outside it, and pass the number in.")
        self._stream = self._stream or _given(self.top.block, DRAWS, 2, int)
        placer, used = self.placer, looked_at(self._words.get())
        self.write(self._words, offset(used, (1, 1)))
        key, first = placer.load(self._stream, 0), placer.load(self._stream, 1)
        return recorded(placer.apply("draw", key, placer.apply("+", first, operand_of(used))))

    def draws_from_here(self) -> Callable[[Callable[[], Any]], Any]:
        start = looked_at(self._words.get())

        def rewound(run: Callable[[], T]) -> T:
            if self._stream is None:
                return run()
            later = looked_at(self._words.get())
            self.write(self._words, start)
            result = run()
            self.write(self._words, later)
            return result

        return rewound

    def store_words_used(self) -> None:
        """End the program by saying how far it has got in its stream, if it has one."""
        if self._stream is not None:
            self.placer.store(self.placer.alloc(1, int, given=USED, is_output=True), 0, operand_of(self._words.get()))

    def present(self, x: Any) -> Any:
        self.guards.everything(x)
        return x if isinstance(x, dict) else as_array(x)

    def new(self, x: T) -> T:
        self.made(owner_of(x) if isinstance(x, np.ndarray) else x)
        return x

    def derivation(self, inputs: Sequence[Any], names: Sequence[str]) -> Derivation:
        present = list(map(as_array, inputs))
        given = [
            x if isinstance(x, StoredArray) else as_scalars(x, name) for x, name in zip(present, names, strict=True)
        ]
        return Derivation(given, present)

    def highest_order(self) -> int | None:
        """A model's loss, and a primitive's code in a pass, are differentiated with no call of `grad` around them."""
        return None if self.is_a_model or self.is_in_a_pass else sum(each.is_open for each in self.derivations)

    def used_elsewhere(self, node: Value) -> None:
        """Another thread is about to read the number of a node, which must not depend on this recording."""
        pending: list[Node] = [node]
        while pending:
            each = pending.pop()
            if each._order > self.since and id(each) not in self._reached:
                if isinstance(each, (Entry, Placed)):
                    self.refusal = trace_error(
                        "Another thread branched on a recorded value, or read its number,",
                        "Do that work in the thread that called compile.",
                    )
                    raise self.refusal
                self._reached.add(id(each))
                self._alive.append(each)
                pending += [x for x in each._operands() if isinstance(x, Node)]

    # Running the function

    def run(self, f: Callable[..., Any], forms: list[Any], examples: Sequence[Array]) -> None:
        self._alive: list[Node] = []
        self.guards.note(f, getattr(f, "__name__", "self").strip("<>"))
        result = self.callee(f)(*unflatten(forms, [self._argument(i, x) for i, x in enumerate(examples)]))
        self.structure = map_tree(self._output, self._plain(result), _is_long_row)
        if self.refusal is not None:
            raise self.refusal
        if (name := self.guards.changed()) is not None:
            way_out = "Update it in a callback" if self.is_a_model else "Pass the state in and return the new one"
            raise TraceError(
                f"The function read {name}, from outside itself, and changed it. A program would not repeat that. "
                f"{way_out}. For a cache, call the function once first."
            )
        if self.keeps_loops and self._is_mostly_straight():
            raise _MostlyStraight
        self._store_outputs()
        self.kept.clear()  # whatever goes wrong from here on, no loop is to blame

    def _argument(self, i: int, example: Array) -> Any:
        buffer = cache(partial(_given, self.top.block, ("argument", i), example.size))
        if example.size > (SMALL if self.is_a_model else _MOST_AS_VALUES) and self.rewrites:
            numbers = Numbers(float)
            numbers.birth, numbers.made, numbers.size, numbers.is_shared = self.top, buffer(), example.size, True
            self.statements += 1
            return StoredArray(numbers, example.shape)
        return as_argument(entries(example.ravel().tolist(), buffer, are_copies=False), example.shape)

    def _plain(self, x: Any) -> Any:
        """The result with real lists, but for long ones of numbers."""
        if (
            (view := stored_list(x))
            and isinstance(view.column, Numbers)
            and type(view.length) is int
            and view.length > SMALL
        ):
            return _LongList(as_array(x))
        if isinstance(x, (list, tuple)):
            return like(x)(map(self._plain, items_of(x)))
        if (parts := branches(x)) is None:
            return exported(x)
        self.guards.everything(x)
        return like(x)(map(self._plain, parts.values()))

    def _output(self, leaf: Any) -> Output | None:
        if leaf is None:
            return None
        sequence = list if type(leaf) is _LongList else like(leaf) if isinstance(leaf, (list, tuple)) else None
        array = leaf.array if type(leaf) is _LongList else leaf
        array = array if isinstance(array, StoredArray) else as_scalars(array, "The function's result")
        if not array.size:
            raise ValueError("The function's result holds an empty array; a program returns at least one number.")
        self.outputs.append(
            array if isinstance(array, StoredArray) else list(array.flat) if array.shape else array.item()
        )
        return Output(len(self.outputs) - 1, array.shape, sequence)

    def _store_outputs(self) -> None:
        self.placer.place_together(x for output in self.outputs for x in (output if type(output) is list else [output]))
        for i, output in enumerate(self.outputs):
            flat_buffer(
                output if isinstance(output, (list, StoredArray)) else [output], given=("output", i), is_output=True
            )

    def _is_mostly_straight(self) -> bool:
        """A long straight program needs no passes, and a few short loops are not worth losing that."""
        loops = [loop for _, loop in self.kept]
        are_counted = all(loop.op == "for" and type(loop.args[0]) is int for loop in loops)
        return not self.is_a_model and self.ops > _LONG and bool(loops) and are_counted and cost(loops) < self.ops

    def forget(self) -> None:
        """Let go of the user's objects. A program may keep the session, to write the careful form of a gradient."""
        for table in (self.births, self.homes, self.mirrors, self.frozen, self.written_in_place, self.callees):
            table.clear()
        self.outputs, self._alive, self.stand_ins = [], [], {}
        self.types, self.bare = {}, {}

    def to_blame(self) -> set[Site]:
        """The kept loops that made plain numbers into recorded ones, or that froze a list."""
        program = [*self.top.block, *(loop for _, loop in self.kept)]
        varying = depending_on(
            (s for s in self.top.block if s.op == "alloc" and s.detail.given), program, smoothly=False
        )
        constant = {
            site
            for site, loop in self.kept
            if any(not x.block.is_within(loop.bodies[0]) and x not in varying for x in effects([loop])[1])
        }
        return (constant | self.suspects & {site for site, _ in self.kept}) - self.unrolled.keys()


class _MostlyStraight(Exception):
    pass


class _LongList:
    def __init__(self, array: StoredArray) -> None:
        self.array = array


def _is_long_row(x: Any) -> bool:
    """Such a result is compiled as one array."""
    return type(x) in (list, tuple) and len(x) >= 16 and all(isinstance(item, (Value, float)) for item in x)


def _given(program: Block, key: tuple[str, int], size: int, holds: type = float) -> Statement:
    program.insert(0, buffer := Statement("alloc", (size,), None, program, Buffer(holds, given=key)))
    return buffer


def captured(
    f: Callable[..., Any],
    forms: list[Any],
    examples: Sequence[Array],
    dtype: np.dtype[Any],
    finish: Callable[[Session], T],
    kind: type[Session] = Session,
) -> T:
    """Record `f` on arguments of these forms with the examples as their leaves, and call `finish` while recording.

    A loop that was kept may turn out to have computed something that later code needs as a plain number. Then `f` runs
    again with that loop unrolled. So it does with arrays of Values, if a stored one may be to blame. A recursion too
    deep for rewritten code runs again as it is.
    """
    unrolled: dict[Site, str] = {}
    rewrites, keeps_loops, stores_arrays, first = True, True, True, None
    while True:
        session = kind(dtype, unrolled, rewrites)
        session.keeps_loops, session.stores_arrays = keeps_loops, stores_arrays
        try:
            return recording.record(lambda _: finish(session.run(f, forms, examples) or session), session)  # type: ignore[func-returns-value]  # noqa: B023
        except _MostlyStraight:
            keeps_loops = False
        except Exception as error:
            session.guards.restore()
            if isinstance(error, RecursionError) and rewrites:
                rewrites = False
            elif first is not None and "passed the limit" in str(error):
                raise first from None
            elif blamed := session.to_blame():
                first = first or error
                unrolled.update(dict.fromkeys(blamed, f"Later code needed its results: {reason_in(error)}"))
            elif stores_arrays and session.stored_by_choice and not isinstance(error, recording.TooLarge):
                first, stores_arrays = first or error, False
            else:
                raise
        finally:
            session.forget()
