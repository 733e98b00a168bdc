"""What a capture keeps track of: the open loops and branches, what was made in each, and how to undo them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from types import CellType
from typing import Any, NoReturn, TypeVar

from autograd.compiler.capture.guards import Guards
from autograd.compiler.capture.origins import Origins
from autograd.compiler.ir.placing import Placer
from autograd.compiler.ir.statements import Block, Failure, Operand, Statement
from autograd.support import recording
from autograd.support.recording import Recording, trace_error

T = TypeVar("T")
Site = tuple[int, str, int]  # of a loop: the id of its body's code, and the user's file and line
UNSET: Any = object()  # what an unbound variable holds
_DEEPEST, _MOST_TRIES, _FEW_THINGS = 100, 100, 8


@dataclass(eq=False)
class Region:
    """A round of a loop that is being kept, an arm of a recorded branch, or the whole function."""

    block: Block
    parent: Region | None = None
    site: Site | None = None
    rounds: int = 0  # of a loop that could be unrolled
    since: int = field(default_factory=recording.now)
    is_open: bool = True
    doubt: str = ""  # why this loop, if it is small, had better be unrolled

    def is_within(self, other: Region) -> bool:
        return self.block.is_within(other.block)

    def enclosing(self) -> Iterator[Region]:
        region: Region | None = self
        while region is not None:
            yield region
            region = region.parent

    def nearest_open(self) -> Region:
        return self if self.is_open else next(region for region in self.enclosing() if region.is_open)


@dataclass(frozen=True, eq=False)
class Place:
    """Where one object is kept: a variable's cell, an attribute, or the entry of a dict."""

    holder: Any
    key: Any = "cell_contents"
    name: str = ""

    @property
    def identity(self) -> tuple[int, Any]:
        return id(self.holder), self.key

    def get(self) -> Any:
        try:
            return self.holder[self.key] if isinstance(self.holder, dict) else getattr(self.holder, self.key)
        except (ValueError, KeyError, AttributeError):
            return UNSET

    def set(self, value: Any) -> None:
        holder = self.holder
        if isinstance(holder, dict):
            holder.pop(self.key, None) if value is UNSET else holder.__setitem__(self.key, value)
        elif value is not UNSET:
            object.__setattr__(holder, self.key, value)
        elif self.get() is not UNSET:
            object.__delattr__(holder, self.key)

    @property
    def is_variable(self) -> bool:
        return type(self.holder) is CellType


def variables_of(closure: Any) -> list[Place]:
    names = closure.__code__.co_freevars if closure else ()
    return [Place(cell, name=name) for name, cell in zip(names, names and closure.__closure__, strict=True)]


class Again(BaseException):
    """Leave every region inside `region`, do `action` there, and enter them again."""

    def __init__(self, region: Region, action: Callable[[], object]) -> None:
        self.region, self.action = region, action


class TooShort(Exception):
    """The loop is better unrolled."""


def refuse_copy() -> NoReturn:
    raise trace_error(
        "A list or an array was changed in place, and a loop or a branch has chosen or stored it,",
        "The program holds a copy of it, which would miss the change. Make a new one, as with x = x - step for "
        "x -= step, or choose a copy of it in the first place.",
    )


class State(Recording):
    """`is_active` is False only for `IDLE`, under which rewritten code that outlives its recording is plain Python."""

    is_active = rewrites = keeps_loops = True
    is_a_model = False  # then even short loops are kept, so that the passes can find the products in them
    is_in_a_pass = False  # which runs the code of a primitive, on Values
    placer: Placer
    whole_limit = 2.0**53  # up to here a float holds every whole number

    def __init__(self) -> None:
        super().__init__()
        self.region = self.top = Region(Block())
        self.guards, self.origins = Guards(), Origins()
        self.births: dict[int, tuple[Any, Region]] = {}  # of the objects that were made inside a region
        self.journal: list[tuple[Place, Any]] = []  # each write from inside a region, with what it replaced
        self.undoing: list[Callable[[], object]] = []
        self.homes: dict[int, Any] = {}  # by id: the lists and arrays whose numbers are in the program's memory
        self.mirrors: dict[int, Any] = {}  # those of which it has a copy
        self.frozen: dict[int, Any] = {}  # those that must not be written to, since a copy stands for them
        self.stand_ins: dict[int, Any] = {}  # objects among those, whose identity means nothing
        self.written_in_place: dict[int, tuple[Any, int]] = {}  # inside a region, with the time of the last write
        self.callees: dict[int, tuple[Any, Any]] = {}
        self.generators: dict[int, Any] = {}  # the random generators that the function made from a seed
        self.unrolled: dict[Site, str] = {}  # the loops that cannot be kept, and why
        self.short: dict[Site, int] = {}  # those that are not worth keeping, up to this many rounds
        self.suspects: set[Site] = set()  # kept loops that may be to blame if something after them is refused
        self.derivations: list[Any] = []  # the calls of `grad` that are under way
        self.differentiated: set[int] = set()  # the ids of the nodes from outside that their functions read
        self.kept: list[tuple[Site, Any]] = []
        self.statements = 0  # counts what the graph of Values does not show, such as a loop or a store
        self.merges = 0  # counts the branches and loops after which one object may stand for several
        self.copied = 0  # counts the Values that were stored one by one
        self.handled: list[Any] = []  # the errors that the open `try` blocks would catch
        self.types: dict[int, tuple[Any, frozenset[type]]] = {}  # by id: the nodes that may be plain in eager code
        self.bare: dict[int, Any] = {}  # by id: the arrays of Values that NumPy makes alone in eager code
        self.tells_apart = False  # whether a loop finds out which of its variables are sure to be plain
        self.is_in_library = False  # whether a loop of an array function is running, to which all numbers are alike
        self.raising = 0  # how many `raise` statements are making their error

    @property
    def is_in_loop(self) -> bool:
        return bool(self.loops())

    def loops(self) -> list[Region]:
        return [region for region in self.region.enclosing() if region.site]

    def doubt_loops(self, reason: str) -> None:
        """The program might raise where Python would go on, unless the open loops are unrolled."""
        for region in self.loops():
            region.doubt = reason

    def unroll_short(self, length: int) -> None:
        """A few large things are about to be copied into one table. If that is for a loop over them, unroll it."""
        self.unroll([length] if length <= _FEW_THINGS else [])

    def unroll(self, rounds: Container[int]) -> None:
        """Give up an open loop of a model, if it has one of these numbers of rounds."""

        def give_up() -> None:
            raise TooShort

        for region in self.loops() if self.is_a_model else ():
            if region.rounds in rounds and region.parent is not None:
                raise Again(region.parent, give_up)

    def suspect_loops(self) -> None:
        """What is about to be refused would have worked if no loop had been kept."""
        self.suspects.update(site for site, _ in self.kept)

    # Objects

    def made(self, thing: T) -> T:
        if self.region is not self.top:
            self.births[id(thing)] = thing, self.region
        return thing

    def born(self, thing: Any) -> Region:
        known = self.births.get(id(thing))
        return known[1] if known else self.top

    def birth(self, thing: Any) -> Region:
        """The innermost open region that the object belongs to."""
        return self.born(thing).nearest_open()

    def mirror(self, items: Any) -> Any:
        """The program's copy of a real list or tuple."""
        raise NotImplementedError

    def runs_of_leaves(self, values: Sequence[Any]) -> list[tuple[Statement, int, int]]:
        """If all are leaves from outside, the (buffer, start, length) of each stretch of them that lies together."""
        return []

    def write(self, place: Place, value: Any) -> None:
        self.announce(place)
        place.set(value)

    def announce(self, place: Place) -> None:
        if self.birth(place.holder) is not self.region:
            self.journal.append((place, place.get()))

    def on_undo(self, action: Callable[[], object]) -> None:
        if self.undoing:
            self.undoing.append(action)

    def change(self, holder: Any, **fields: Any) -> None:
        """Set attributes of one of our own records, until the present attempt is undone."""
        self.on_undo(partial(vars(holder).update, {name: getattr(holder, name) for name in fields}))
        vars(holder).update(fields)

    def register(self, table: dict[int, Any], thing: Any, entry: Any) -> None:
        """The same for an entry in one of the tables. None removes it."""
        self.on_undo(partial(_set_entry, table, id(thing), table.get(id(thing))))
        _set_entry(table, id(thing), entry)

    def freeze(self, thing: Any) -> None:
        self.register(self.frozen, thing, thing)
        self.suspects.update(region.site for region in self.region.enclosing() if region.site)

    def about_to_look_up(self, *keys: Any) -> None:
        parts = (x for key in keys for x in (key if type(key) is tuple else (key,)))
        if self.stand_ins and any(id(x) in self.stand_ins for x in parts):
            raise trace_error("An object that a recorded index chose was looked up", "Go by its index.")

    def about_to_write(self, *things: Any) -> None:
        """The user's code is changing these objects in place."""
        for thing in things:
            if id(thing) in self.frozen:
                refuse_copy()
            if thing is not None and self.region is not self.top:
                self.written_in_place[id(thing)] = thing, recording.now()

    def do_in(self, region: Region, action: Callable[[], object]) -> None:
        """Do something to an object before the regions that were entered after it was made."""
        if region is not self.region:
            raise Again(region, action)
        action()

    # Regions

    def run_in(self, region: Region, run: Callable[[], T]) -> T:
        if region.block.depth > _DEEPEST:
            raise trace_error(
                f"Loops and branches were nested {_DEEPEST} deep",
                "A recursion whose depth depends on the inputs cannot be compiled. Write it as a `while` loop.",
            )
        outer, self.region = self.region, region
        try:
            with self.placer.inside(region.block):
                return run()
        finally:
            self.region = outer

    def revert(self, mark: int) -> list[Place]:
        """Undo the journal back to `mark`, and return the places that it names."""
        entries, self.journal[mark:] = self.journal[mark:], []
        for place, old in reversed(entries):
            place.set(old)
        return [place for place, _ in entries]

    def attempt(self, run: Callable[[], T], variables: list[Place]) -> T:
        """Call `run`, which enters regions. If it fails, all is as it was."""
        before = [(place, place.get()) for place in variables]
        outermost, start = not self.undoing, len(self.undoing)
        self.undoing.append(lambda: None)
        counts = self.statements, self.ops, self.copied, len(self.kept)
        try:
            for _ in range(_MOST_TRIES):
                marks = len(self.journal), len(self.undoing)
                written = set(self.guards.written)
                try:
                    return run()
                except BaseException as error:
                    self.revert(marks[0])
                    self.guards.written = written
                    for place, value in before:
                        place.set(value)
                    is_mine = type(error) is Again and error.region is self.region
                    self._undo(marks[1] if is_mine else start + 1)
                    del self.kept[counts[3] :]
                    self.ops = counts[1]
                    if not is_mine:
                        self.statements, self.copied = counts[0], counts[2]
                        raise
                    error.action()  # type: ignore[attr-defined]
            self._undo(start + 1)
            raise trace_error(
                "A loop kept changing the form of its variables", "Give each variable one form throughout."
            )
        finally:
            if outermost:
                self.undoing.clear()

    def _undo(self, mark: int) -> None:
        while len(self.undoing) > mark:
            self.undoing.pop()()

    def opaque(self, what: str) -> None:
        """Something is about to happen that could not be undone, or repeated by the program."""
        if self.region is not self.top:
            raise trace_error(
                f"{what} inside a loop or a branch that depends on the inputs,",
                "A program could not repeat that. Do it before the loop or the branch, or write it in plain Python.",
            )

    # Checks

    def would_catch(self, *errors: type[BaseException]) -> bool:
        return any(issubclass(error, kind) for error in errors for kind in self.handled)

    def may_raise(self, *errors: type[BaseException]) -> None:
        if self.would_catch(*errors):
            self.doubt_loops("It may raise an error for a handler to catch")

    def failure(self, error: type[BaseException], message: str, shows: bool = True) -> Failure:
        self.may_raise(error)
        return Failure(error, f"{message} At {recording.quoted(recording.users_line())}", shows)

    def check(self, condition: Operand, error: type[BaseException], message: str, shown: Operand = None) -> None:
        """Raise now if the condition is known to fail, and else when the program runs."""
        if condition is False and type(shown) in (int, type(None)):
            raise error(message.replace("{}", str(shown)))
        if condition is not True:
            self.statements += 1
            self.placer.check(condition, self.failure(error, message, shown is not None), 0 if shown is None else shown)


def _set_entry(table: dict[int, Any], key: int, entry: Any) -> None:
    table.pop(key, None) if entry is None else table.__setitem__(key, entry)


IDLE = State()
IDLE.is_active = False


def current() -> State:
    state = recording.this_thread.recording
    return state if isinstance(state, State) else IDLE


def site_of(body: Any) -> Site:
    """Our own loops, such as that of `sum`, are told apart by the user's line that called them."""
    return id(body.__code__), *recording.users_line()
