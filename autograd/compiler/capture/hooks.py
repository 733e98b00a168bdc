"""What rewritten code calls. On plain numbers and objects, each hook does what Python would have done."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import resolve_name
from typing import Any

import numpy as np

from autograd.compiler.capture import control
from autograd.compiler.capture.access import Attributes, Items, attribute, attribute_or, item
from autograd.compiler.capture.calls import callee, handed_over, holds_recorded, shown
from autograd.compiler.capture.control import branch, choose, each, until
from autograd.compiler.capture.expressions import OPERATORS
from autograd.compiler.capture.guards import is_users
from autograd.compiler.capture.lists import collect
from autograd.compiler.capture.numbers import kind_of
from autograd.compiler.capture.objects import NOTHING, Maybe, Unsettled
from autograd.compiler.capture.operators import binary, in_place, is_, is_in, logical, mapping, negation, unary
from autograd.compiler.capture.replacements import DECLINED, REPLACEMENTS
from autograd.compiler.capture.sequences import Generator, decided, exported, pull, split
from autograd.compiler.capture.state import Again, current, variables_of
from autograd.support.recording import TraceError, trace_error

__all__ = [
    "NOTHING",
    "Attributes",
    "Generator",
    "Items",
    "attribute",
    "binary",
    "branch",
    "callee",
    "choose",
    "collect",
    "decided",
    "each",
    "handed_over",
    "in_place",
    "is_",
    "is_in",
    "item",
    "mapping",
    "pull",
    "shown",
    "unary",
    "until",
]

span, not_, and_, or_ = slice, negation, partial(logical, control.and_), partial(logical, control.or_)

# Variables


def read(x: Any) -> Any:
    return x.get() if isinstance(x, Unsettled) else x


def returned(x: Any) -> Any:
    """What a function returns. Only a variable can take a result that is None for some inputs."""
    if not isinstance(x, Unsettled):
        return x
    return x if type(x) is Maybe and sys._getframe(2).f_code is _into_a_variable.__code__ else x.get()


def optional_callee(f: Any) -> Any:
    """`callee`, for a result that goes straight into a variable which is tested for None."""
    return partial(_into_a_variable, callee(f))


def _into_a_variable(f: Any, /, *args: Any, **options: Any) -> Any:
    return f(*args, **options)


def made(x: Any) -> Any:
    return current().made(x)


def own(cells: Any) -> None:
    """These variables are new, and inner functions may assign them."""
    for place in variables_of(cells):
        current().made(place.holder)


def rebinding(cells: Any) -> None:
    for place in variables_of(cells):
        current().announce(place)


def assigned(cells: Any, value: Any) -> Any:
    """`:=`, which inside a lambda would make a variable of the lambda's."""
    (place,) = variables_of(cells)
    current().write(place, value)
    return value


def opaque(what: str) -> None:
    current().opaque(what)


def defined(kind: type) -> None:
    if current().is_active:
        current().guards.own[id(kind)] = kind


def imported(module: Any, name: str) -> None:
    current().guards.note(module, name)


def imported_from(name: str | None, level: int, names: tuple[str, ...]) -> None:
    package = sys._getframe(1).f_globals.get("__package__")
    module = sys.modules[resolve_name("." * level + (name or ""), package)]
    for key in names if is_users(module) else ():
        current().guards.entry(vars(module), key, f"{module.__name__}.{key}")


def unpack(value: Any, pattern: tuple[Any, ...]) -> list[Any]:
    if type(value) is tuple and len(value) == len(pattern) and all(type(x) is str and x[:1] != "*" for x in pattern):
        return value  # type: ignore[return-value]
    items: list[Any] = []
    for part, x in zip(pattern, split(value, pattern), strict=True):
        items += [unpack(x, part)] if type(part) is tuple else x if part[:1] == "*" else [x]
    return items


def new_set(items: Any) -> Any:
    return made(set(pull(items)))


def new_dict(pairs: Any) -> Any:
    return made(dict(pull(pairs)))


# Exceptions and other statements


def raising(make: Callable[[], Any]) -> Any:
    state = current()
    state.raising += 1
    try:
        error = make()
    finally:
        state.raising -= 1
    error = error() if isinstance(error, type) else error
    if isinstance(error, BaseException):
        vars(error)["raised_by_the_user"] = True
    return error


class Trying:
    """Around the body of a `try`. A program has no handlers, so it must raise whatever Python would have caught."""

    def __init__(self, handled: Callable[[], Any]) -> None:
        self.kinds = [kind or BaseException for kind in handled()]

    def __enter__(self) -> None:
        self.outer = current().handled
        if current().is_active:
            current().handled = [*self.outer, *self.kinds]

    def __exit__(self, *details: Any) -> None:
        current().handled = self.outer


class Suppressing(Trying):
    """`contextlib.suppress`, which is a `try` by another name."""

    def __exit__(self, *details: Any) -> Any:
        super().__exit__()
        error = details[1]
        return isinstance(error, tuple(self.kinds)) and not _is_the_recordings(error)


def _is_the_recordings(error: object) -> bool:
    return current().is_active and isinstance(error, (TraceError, Again))


def caught() -> None:
    """At the start of a handler, which must not swallow what the recording raised."""
    if _is_the_recordings(sys.exc_info()[1]):
        raise


def entering(manager: Any) -> Any:
    if not isinstance(manager, (np.errstate, Suppressing)):
        current().opaque("A `with` block was entered")
    return manager


def matched(subject: Any) -> Any:
    if holds_recorded(subject) and not isinstance(subject, (list, tuple)):
        raise trace_error("`match` was given a recorded number", "Use `if` and `elif`.")
    current().guards.everything(subject)
    return exported(subject)


def _on_numbers(name: str, *args: Any, **options: Any) -> Any:
    """An operator that is called as a function."""
    if options or len(args) not in (1, 2) or not all(map(kind_of, args)):
        return DECLINED
    return (unary if len(args) == 1 else binary)(name, *args)


REPLACEMENTS.update(
    {
        getattr: attribute_or,
        operator.getitem: item,
        suppress: lambda *kinds: Suppressing(lambda: kinds),
        hasattr: lambda holder, name: attribute_or(holder, name, NOTHING) is not NOTHING,
        pow: partial(_on_numbers, "pow"),
        **{getattr(operator, f"__{name}__"): partial(_on_numbers, name) for name in OPERATORS.values()},
        setattr: lambda holder, name, value: Attributes(holder).__setitem__(name, value),
        abs: lambda x: unary("abs", x),
        divmod: lambda a, b: (binary("floordiv", a, b), binary("mod", a, b)),
    }
)
