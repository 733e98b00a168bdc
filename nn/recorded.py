"""Recording a model on the user's behalf, for `predict`, `fit` and `objective`, and not doing so twice."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby
from operator import is_not
from types import MethodType
from typing import Any

import numpy as np

from autograd import Value
from autograd.compiler.backend import has_llvm
from autograd.compiler.batches.evaluating import evaluate
from autograd.compiler.batches.recording import RowProgram, RowSession, record_rows
from autograd.compiler.capture.captures import Captures
from autograd.compiler.capture.guards import Guards
from autograd.compiler.ir.running import Failed
from autograd.compiler.ir.statements import Doubt
from autograd.support import recording
from autograd.support.forks import fork_safe_lock
from autograd.support.recording import TraceError
from autograd.weights import Array, Weights
from nn.keeping import kept_for
from nn.module import Module, in_mode
from nn.parameters import Parameters, Span
from nn.reach import refuse_unheld
from nn.rows import features, require_same_order
from nn.walk import left_unchanged, notes, walk

Loss = Callable[[Any, Any], Any]
_KEPT_BY_A_MODEL, _KEPT_FORMS = 8, 64
_lock = fork_safe_lock()  # a recording sets the mode of modules, which other threads' models may hold too


def dtype_of(parameters: Parameters) -> np.dtype[Any]:
    """float32 if every layer is, and else float64."""
    types = {part.weights.array.dtype for part in parameters._parts if type(part) is Span}
    return np.result_type(*types) if types else np.dtype(float)


@dataclass(frozen=True)
class Wanted:
    """What to record: a model's output or, with a loss, that. `careful` is explained in `passes/reverse.py`."""

    shapes: tuple[tuple[int, ...], ...]
    dtype: np.dtype[Any]
    training: bool = False
    careful: bool = False


@dataclass(eq=False)
class Recorded:
    wanted: Wanted
    loss: Loss | None
    trained: list[Span | Value]
    program: RowProgram
    captures: Captures
    check: Callable[[], None] | None

    @cached_property
    def places(self) -> list[tuple[int, int, int]]:
        return places_of(self.trained, self.captures)

    def is_current(self) -> bool:
        """Whether all that the recording read is as it was. Leaves and weights do not count: they are read afresh."""
        try:
            return self.check is None or not self.check()
        except TraceError:
            return False


def recorded(model: Any, loss: Loss | None, wanted: Wanted, trained: Sequence[Span | Value] = ()) -> Recorded:
    """The program for one row, with the gradient by the `trained` parts if there are any."""
    with _lock:
        store = kept_for(model).setdefault("recordings", {})
        key = wanted, loss if type(loss) is MethodType else id(loss), bool(trained), has_llvm()
        known: Recorded | None = store.pop(key, None)
        if known is None or not _are_same(known.trained, trained) or not known.is_current():
            known = _record_or_share(model, loss, wanted, list(trained))
        store[key] = known
        for old in list(store)[:-_KEPT_BY_A_MODEL]:
            store.pop(old, None)
    return known


def dtype_for(model: Any, trained: Parameters) -> np.dtype[Any]:
    """As `dtype_of`. A recording can tell without listing the parameters, which may take as long as many steps."""
    for known in list(kept_for(model).get("recordings", {}).values()):
        if _are_same(known.trained, trained._parts) and known.is_current():
            return known.wanted.dtype  # type: ignore[no-any-return]
    return dtype_of(Parameters(model.parameters()))


def _are_same(parts: Sequence[Any], others: Sequence[Any]) -> bool:
    return len(parts) == len(others) and all(
        type(a) is type(b) is Span and a.weights is b.weights and (a.start, a.stop) == (b.start, b.stop)
        for a, b in compress(zip(parts, others, strict=True), map(is_not, parts, others))
    )


_by_form: dict[object, tuple[RowProgram, list[int]]] = {}  # with the number of the matrix that each source is


def _record_or_share(model: Any, loss: Loss | None, wanted: Wanted, trained: list[Any]) -> Recorded:
    """Models of our own layers and of one form have one program, as the many networks of a grid search do."""
    matrices: dict[Weights, int] = {}
    with in_mode(model, wanted.training) as modules:
        form = model._form(matrices) if isinstance(model, Module) else None
        numbers = {matrices.get(getattr(part, "weights", None)) for part in trained}  # type: ignore[arg-type]
        is_general = form is not None and None not in numbers and (loss is None or _is_our_function(loss))
        key = form, loss, wanted, frozenset(numbers), has_llvm()
        if is_general and (known := _by_form.pop(key, None)):
            program, in_order, guards = known[0], list(matrices), Guards()
            captures = Captures.of([in_order[number] for number in known[1]])
            guards.note(model, type(model).__name__)
            guards.everything(model)
        else:
            program, captures, guards = _record(model, loss, wanted, trained, is_ours_alone=form is not None)
        if is_general and not captures.sources[0] and all(type(x) is Weights for x in captures.sources[1:]):
            _by_form[key] = program, [matrices[x] for x in captures.sources[1:]]  # type: ignore[index]
            for old in list(_by_form)[:-_KEPT_FORMS]:
                _by_form.pop(old, None)
        guards.forget(modules, "training")  # we set it, whatever it was
    return Recorded(wanted, loss, trained, program, captures, guards.checker())


def _is_our_function(loss: Loss) -> bool:
    home = str(getattr(loss, "__module__", ""))
    return home.startswith("nn.") and getattr(sys.modules.get(home), getattr(loss, "__name__", ""), None) is loss


def _record(
    model: Any, loss: Loss | None, wanted: Wanted, trained: list[Any], is_ours_alone: bool
) -> tuple[RowProgram, Captures, Guards]:
    used: list[Any] = []

    def run(session: RowSession, x: Any, *target: Any) -> Any:
        session.guards.written |= {(id(getattr(y, "__dict__", y)), name) for y in holders for name in notes(y)}
        result = _returned(session.callee(model)(x), "model")
        used[:] = session.nodes_behind([part.thing for part in walk(result) if isinstance(part.thing, Value)])
        if loss is not None:
            result = _returned(session.callee(loss)(result, *target), "loss")
        result = session.one_array(result)
        if loss is not None and getattr(result, "size", 1) != 1:
            raise TypeError(f"The loss must return one number for one example but returned {result.size}.")
        return result

    def choose(captures: Captures) -> list[int]:
        """Also those that the loss does not use: momentum and decay still move them."""
        return sorted({source for source, _, _ in places_of(trained, captures)})

    outside = {type(model).__name__: model, getattr(loss, "__name__", "loss").strip("<>"): loss}
    restoring: Any = nullcontext([]) if is_ours_alone else left_unchanged(model)
    with restoring as holders:
        program, session = record_rows(run, outside, wanted.shapes, wanted.dtype, choose, wanted.careful)
        if not is_ours_alone:
            refuse_unheld(model, used, session.since, trained)
    return program, session.captures, session.guards


def _returned(result: Any, by: str) -> Any:
    if result is None:
        raise TypeError(f"The {by} returned None. Check that each path through it ends in a `return`.")
    return result


def places_of(parts: Sequence[Span | Value], captures: Captures) -> list[tuple[int, int, int]]:
    """The (source, start, length) of each stretch of these parameters, in their order."""
    places: list[tuple[int, int, int]] = []
    for kind, group in groupby(parts, type):
        same: list[Any] = list(group)
        places += [(captures.source(x.weights), x.start, len(x)) for x in same] if kind is Span else captures.runs(same)
    return places


def results(model: Any, known: Recorded, data: Sequence[Array], prefix: str = "") -> Array:
    """For each row, under the weights as they are now. A failed check names the first row to fail."""
    wanted = known.wanted
    try:
        return evaluate(known.program, data, known.captures.read(wanted.dtype))
    except Failed as failed:
        if failed.failure.error is not Doubt:
            raise failed.error(f"In {prefix}row {failed.row}: ") from None
    careful = Wanted(wanted.shapes, wanted.dtype, wanted.training, careful=True)
    return results(model, recorded(model, known.loss, careful), data, prefix)


def losses(model: Any, loss: Loss, X: Array, y: Array, prefix: str = "", training: bool = False) -> Array:
    known = recorded(model, loss, Wanted((X.shape[1:], y.shape[1:]), X.dtype, training))
    return results(model, known, (X, y), prefix)


def predict(model: Any, X: Any) -> Array:
    if recording.active:
        recording.refuse("predict was called", "Its result would be frozen. Call the model itself instead.")
    if type(X) is not np.ndarray:
        require_same_order(X, getattr(model, "_columns", []))
    kept = kept_for(model)
    known = kept["predictor"] if "predictor" in kept and kept["predictor"].is_current() else None
    dtype = known.wanted.dtype if known else dtype_of(Parameters(model.parameters()))
    rows = features(X, dtype)
    if known is None or known.wanted.shapes[0] != rows.shape[1:]:
        try:
            known = kept["predictor"] = recorded(model, None, Wanted((rows.shape[1:],), dtype))
        except ValueError as error:
            if np.ndim(X) == 1:
                raise ValueError(f"{error} A flat X is many rows of one feature; for one example pass [x].") from error
            raise
    return results(model, known, (rows,))
