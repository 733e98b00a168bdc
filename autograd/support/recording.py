"""The state of a thread while `compile` or `fit` records it, and what a `Value` refuses meanwhile.

The refusals are put on the class only while some thread is recording, so eager code pays nothing for them.
"""

from __future__ import annotations

import gc
import linecache
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from types import FrameType
from typing import Any, ParamSpec, Protocol, TypeVar

from autograd.core import value
from autograd.core.ops import OPS
from autograd.core.value import Value
from autograd.support import forks
from autograd.support.conditions import Condition

P = ParamSpec("P")
T = TypeVar("T")
MAX_OPS = 3_000_000
now = value.clock.__next__  # the clock that orders nodes


class TraceError(RuntimeError):
    """The function did something that a recording cannot replay on other inputs."""


class TooLarge(TraceError):
    """The recording passed `MAX_OPS`."""


class Memory(Protocol):
    """A program's memory, as layers and losses use it. A list or an array that lies there is called stored."""

    def call_on_stored(self, f: Callable[..., T], /, *args: Any, **options: Any) -> T: ...

    def is_stored(self, x: Any) -> bool: ...

    def allocated(self, shape: tuple[int, ...]) -> Any:
        """A stored array of zeros."""

    def matrix(self, weights: Any) -> Any:
        """The weights, as a read-only stored array."""

    def viewed(self, x: Any, any_length: bool = False) -> Any:
        """`x` with an array for each stored list. With `any_length` a flat one stays, as its length may be recorded."""

    def listed(self, array: Any) -> list[Any]:
        """A flat array from `allocated`, which nothing else refers to, as a stored list."""

    def op_of(self, x: Any) -> str:
        """The op that made a number which was stored, or all of a stored list or array. It is empty if unknown."""

    def logit_of(self, x: Any) -> Any:
        """None if a number that was stored is no sigmoid. Else its logit wherever it is one, and anything elsewhere."""


@dataclass(eq=False)
class Recording:
    checks: list[tuple[Any, str, Any]] = field(default_factory=list)  # the arguments of each `require`
    ops: int = 0
    since: int = field(default_factory=now)
    is_at_own_work: bool = False
    digits = 53  # binary ones, in a float of the program

    def draws_from_here(self) -> Callable[[Callable[[], Any]], Any]:
        """What runs a function later, with the random numbers that it would get now, and uses none up."""
        return lambda run: run()

    def random_word(self) -> Any:
        """The next word of the program's stream, as a recorded whole number."""
        raise trace_error("A random number was drawn", "Draw outside, and pass the numbers in.")

    @property
    def memory(self) -> Memory | None:
        return None

    def zeros(self, shape: tuple[int, ...], kind: type) -> Any:
        """The recording's own array of zeros, or None for an ordinary array of Values."""
        return None

    def require(self, condition: Any, message: str, shown: Any) -> None:
        self.checks.append((condition, message, shown))

    def derivation(self, inputs: Sequence[Any], names: Sequence[str]) -> Any:
        """What lets `grad` differentiate through loops and branches, or None if there can be none."""
        return None

    def highest_order(self) -> int | None:
        """Of the derivatives that will be taken of what is recorded now, if that is known."""
        return None

    def present(self, x: Any) -> Any:
        """`x` with what it holds now. A list or an array that the program has written to is itself out of date."""
        return x

    def new(self, x: T) -> T:
        """Note that code of ours has just made this array or container."""
        return x

    def used_elsewhere(self, node: Value) -> None:
        """A thread that is not recording is about to read the number of a node."""

    def call(self, f: Callable[..., T], *args: Any) -> T:
        """Call the user's function from code of ours that is not rewritten."""
        return f(*args)

    def callee(self, f: Callable[..., T]) -> Callable[..., T]:
        """What to call in place of `f`, so that its loops and branches are recorded as such."""
        return f


class _ThisThread(threading.local):
    recording: Recording | None = None
    transforms: int = 0  # how many calls of grad and its kin are running


this_thread = _ThisThread()
active: list[Recording] = []  # in all threads; testing it for emptiness is quicker than asking `this_thread`
_calls: dict[tuple[int, object], Recording] = {}  # the running calls of `record`, each with its thread
_lock = forks.fork_safe_lock()
_collector_rests = False


def callee(f: Callable[..., T]) -> Callable[..., T]:
    """`f` as this thread's recording would have it called."""
    return f if this_thread.recording is None else this_thread.recording.callee(f)


def call(f: Callable[..., T], *args: Any) -> T:
    return f(*args) if this_thread.recording is None else this_thread.recording.call(f, *args)


def highest_order() -> int | None:
    return None if this_thread.recording is None else this_thread.recording.highest_order()


def present(x: Any) -> Any:
    return x if this_thread.recording is None else this_thread.recording.present(x)


def new(x: T) -> T:
    return x if this_thread.recording is None else this_thread.recording.new(x)


def memory() -> Memory | None:
    """That of the program which this thread is recording, if it keeps loops."""
    return None if this_thread.recording is None else this_thread.recording.memory


LOOPS: set[Callable[..., Any]] = set()
ON_STORED: dict[Callable[..., Any], Callable[..., Any]] = {}


def scalar_loops(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function of ours that is like those of `arrays/loops/`, and is called through `run` as they are."""
    LOOPS.add(function)
    return function


def takes_stored(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a function of ours that takes and returns stored lists whole. Code that is not rewritten gets real ones."""

    @wraps(function)
    def on_real_lists(*args: P.args, **options: P.kwargs) -> T:
        if active and (found := memory()):
            return call(lambda: found.call_on_stored(function, *args, **options))
        return function(*args, **options)

    ON_STORED[on_real_lists] = function
    return on_real_lists


class _CountingClock:
    def __next__(self) -> int:
        recording = this_thread.recording
        if recording is not None:
            recording.ops += 1
            if recording.ops > MAX_OPS:
                raise too_large()
        return now()


def too_large() -> TooLarge:
    return TooLarge(
        f"The recording passed the limit of {MAX_OPS:,} ops. Compile the body of a long loop and call it repeatedly, "
        "or use program.map for many rows."
    )


def _refusing(plain: Callable[..., Any], problem: str, way_out: str) -> Callable[..., Any]:
    def method(*args: Any) -> Any:
        refuse(problem, way_out)
        for other in active:
            other.used_elsewhere(args[0])
        return plain(*args)

    return method


def _number(node: Value) -> Any:
    """`x.data` is the number with no gradient, and in a recording that is a node too."""
    if this_thread.recording is not None:
        return OPS["stop_gradient"](node)
    for other in active:
        other.used_elsewhere(node)
    return node._data


def _hash(node: Value) -> int:
    recording = this_thread.recording
    if recording is not None and node._order > recording.since and not is_ours(sys._getframe(1)):
        raise trace_error(
            "A recorded value was hashed",
            "A dict or a set would never find it. Compare it with ==, or look it up with take(table, index).",
        )
    return object.__hash__(node)


def _hidden(plain: Callable[[Any], str]) -> Callable[[Value], str]:
    def method(node: Value) -> str:
        label = f", label={node.label!r}" if node.label else ""
        return plain(node) if this_thread.recording is None else f"Value(<recorded>{label})"

    return method


_data, _grad = vars(Value)["data"], vars(Value)["grad"]
_USE_WHERE = (
    "Only `compile` records a branch, and only in a function whose source it can find. Elsewhere use "
    "where(condition, a, b), maximum, minimum, clip or take, and combine conditions with &, | and ~."
)
USE_GRAD = "Use grad(f) or value_and_grad(f) inside the compiled function."
_GUARDED: dict[tuple[Any, str], Any] = {
    (value, "clock"): _CountingClock(),
    (Value, "data"): property(
        _number,
        _refusing(_data.fset, "A Value was changed", "A program would not repeat that. Return the new value instead."),
    ),
    (Value, "grad"): property(_refusing(_grad.fget, "A .grad was read", USE_GRAD), _grad.fset),
    (Value, "backward"): _refusing(Value.backward, "backward() was called", USE_GRAD),
    (Value, "__bool__"): _refusing(Value.__bool__, "Python branched on a Value", _USE_WHERE),
    (Value, "__repr__"): _hidden(Value.__repr__),
    (Condition, "__repr__"): _hidden(Condition.__repr__),
}
_PLAIN = {(owner, name): vars(owner)[name] for owner, name in _GUARDED}


def _install(members: dict[tuple[Any, str], Any]) -> None:
    for (owner, name), member in members.items():
        setattr(owner, name, member)


def record(run: Callable[[Recording], T], recording: Recording | None = None) -> T:
    """Call `run` with this thread marked as recording.

    This is no context manager, because Ctrl-C can strike as an `__exit__` begins, and the mark would stay for good.
    """
    outer, recording, call = this_thread.recording, recording or Recording(), (threading.get_ident(), object())
    try:
        try:
            _calls[call] = this_thread.recording = recording
            _settle()
            return run(recording)
        finally:
            this_thread.recording = outer
            _calls.pop(call, None)
            _settle()
    except BaseException:  # it may have cut the lines above short
        _calls.pop(call, None)
        _settle()
        raise


def _settle() -> None:
    """Bring the process in line with `_calls`, from any state.

    The cycle collector rests while any thread records: graphs have no cycles, and scanning them would take as long as
    building them.
    """
    global _collector_rests
    with _lock:
        active[:] = _calls.values()
        _install(_GUARDED if active else _PLAIN)
        _guard_hashing()
        if active:
            _collector_rests = _collector_rests or gc.isenabled()
            gc.disable()
        elif _collector_rests:
            gc.enable()
            _collector_rests = False


def _guard_hashing() -> None:
    with _lock:
        watching = [each for each in active if not each.is_at_own_work]
        Value.__hash__ = _hash if watching else object.__hash__  # type: ignore[assignment, method-assign]


def own_work(function: Callable[P, T]) -> Callable[P, T]:
    """For code of ours that keeps many nodes in dicts and sets. Watching for hashing would double its time."""

    @wraps(function)
    def unwatched(*args: P.args, **options: P.kwargs) -> T:
        recording = this_thread.recording
        if recording is None or recording.is_at_own_work:
            return function(*args, **options)
        try:
            recording.is_at_own_work = True
            _guard_hashing()
            return function(*args, **options)
        finally:
            recording.is_at_own_work = False
            _guard_hashing()

    return unwatched


def _forget_other_threads() -> None:
    for call in list(_calls):
        if call[0] != threading.get_ident():
            del _calls[call]
    _settle()


forks.in_child(_forget_other_threads)


def is_ours(frame: FrameType) -> bool:
    name = frame.f_globals.get("__name__")
    return type(name) is str and name.startswith(("autograd.", "nn.", "weakref")) and ".capture." not in name


def is_library(frame: FrameType) -> bool:
    """Whether the frame runs our code or a library's on our behalf, as opposed to the user's."""
    return str(frame.f_globals.get("__name__")).partition(".")[0] in ("autograd", "nn", "numpy", "copy", "pickle")


def users_line() -> tuple[str, int]:
    """The file and the line of the user's that is running."""
    frame = sys._getframe()
    while frame.f_back is not None and is_library(frame):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def quoted(place: tuple[str, int]) -> str:
    source = linecache.getline(*place).strip()
    file = "a notebook cell" if "ipykernel" in place[0] else place[0]
    return f"{file}, line {place[1]}:" + (f"\n    {source}" if source else "")


def trace_error(problem: str, way_out: str, place: tuple[str, int] | None = None) -> TraceError:
    """An error that quotes the user's line: the one at `place`, or else the one that is running."""
    return TraceError(f"{problem} while recording, at {quoted(place or users_line())}\n{way_out}")


def refuse(problem: str, way_out: str) -> None:
    """Raise `TraceError` if this thread is recording."""
    if this_thread.recording is not None:
        raise trace_error(problem, way_out)
