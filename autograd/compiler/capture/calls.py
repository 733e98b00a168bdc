"""What to call in place of a function while recording.

the user's, with its source     the same, rewritten
a built-in such as `sum`        its replacement
ours, NumPy's and the like      itself, on real lists and arrays. It is trusted to change nothing
a layer or a loss               itself, on lists as they are. `models` lets it view those as arrays
anything else                   itself, but not in a loop or a branch, and with a watch on all that it can reach
"""

from __future__ import annotations

import dataclasses
import inspect
import pickle
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType
from typing import Any

import numpy as np

from autograd.arrays.objects import as_value_array
from autograd.compiler.capture import arrays, lists, prelude
from autograd.compiler.capture.arithmetic import converted
from autograd.compiler.capture.arrays import StoredArray, live, owner_of
from autograd.compiler.capture.dtypes import Method, as_numpy_would
from autograd.compiler.capture.guards import ATOMS, GENERATORS, is_installed, is_ours, is_users, package_of, state_of
from autograd.compiler.capture.libraries import as_one_array, in_place_of_scipy
from autograd.compiler.capture.numbers import kind_of
from autograd.compiler.capture.objects import stored_list
from autograd.compiler.capture.plain import may_be_plain, typed
from autograd.compiler.capture.replacements import DECLINED, REPLACEMENTS, refuse_draw
from autograd.compiler.capture.rewriting import is_rewritten, rewritten
from autograd.compiler.capture.sequences import Lazy, exported, require_own
from autograd.compiler.capture.source import codes_in
from autograd.compiler.capture.state import current, variables_of
from autograd.compiler.capture.ties import with_numpys_ties
from autograd.core.ops import Op
from autograd.core.value import Value
from autograd.functions.primitives import Primitive
from autograd.support import streams
from autograd.support.recording import LOOPS, ON_STORED, trace_error

Function = Callable[..., Any]
_OUR_LOOPS = ("autograd.arrays.loops.", "autograd.compiler.capture.prelude")
_SCALAR_MODULES = ("autograd.functions", "autograd.random")
_PURE_PACKAGES = {"math", "cmath", "itertools", "operator", "_operator", "numpy"}
_PURE = {
    abs,
    callable,
    complex,
    dict,
    divmod,
    frozenset,
    hash,
    issubclass,
    next,
    pow,
    set,
    slice,
    sorted,
    filter,
    partial,
}
_PURE |= {bool, int, float, range, tuple, sum, max, min, any, all, round, reversed, iter, isinstance, super, ord, chr}
_THREADS = {"threading", "concurrent", "multiprocessing", "joblib"}
_TEXT = {str, repr, format, ascii}
_CHANGING = {"put", "putmask", "place", "copyto", "fill_diagonal", "put_along_axis", "at", "fill", "sort", "partition"}
_CHANGING |= {"resize", "itemset", "setitem", "delitem", "seterr", "load", "save", "loadtxt", "savetxt", "fromfile"}
_OF_ONE_ARRAY = {"sum", "prod", "mean", "average", "var", "std", "max", "min", "median", "argmax", "argmin", "cumsum"}
_OF_ONE_ARRAY |= {
    "amax",
    "amin",
    "diff",
    "sort",
    "dot",
    "where",
    "trapezoid",
    "interp",
    "reduce",
    "transpose",
    "reshape",
    "ravel",
    "clip",
}
_READING = {
    "get",
    "keys",
    "values",
    "items",
    "copy",
    "index",
    "count",
    "union",
    "intersection",
    "difference",
    "issubset",
}


def callee(f: Any) -> Any:
    state, kind = current(), type(f)
    if not state.is_active or (kind is FunctionType and is_rewritten(f.__code__)):
        return f
    known = state.callees.get(id(f))
    if known is None:
        known = f, _find(f)
        if kind in (FunctionType, Op, type, np.ufunc) or (kind is BuiltinFunctionType and inspect.ismodule(f.__self__)):
            state.callees[id(f)] = known
    return known[1]


def _find(f: Any) -> Any:
    state, kind = current(), type(f)
    if kind.__hash__ is not None and not is_users(kind) and kind is not MethodType and f in REPLACEMENTS:
        return partial(_replaced, REPLACEMENTS[f], f)
    if kind is FunctionType and f in ON_STORED and state.memory:
        return partial(state.memory.call_on_stored, ON_STORED[f])
    if kind is FunctionType and (f in LOOPS or str(f.__globals__.get("__name__")).startswith(_OUR_LOOPS)):
        new = rewritten(f)
        return partial(_our_loop, new) if new else partial(_trusted, f)
    if kind is FunctionType and f.__module__ == "autograd.functions":  # such as `relu`, which gives an array for a list
        return lambda *args, **options: _trusted(
            f, *[as_one_array(x) if stored_list(x) else x for x in args], **options
        )
    if kind is Method:
        return f
    if kind is FunctionType and (ours := in_place_of_scipy(f)):
        return lambda *args, **options: _trusted(ours, *map(as_one_array, args), **options)
    if kind is FunctionType and is_users(f) and state.rewrites:
        return partial(_installed, f) if is_installed(f) else _followed(f)
    if kind is MethodType and isinstance(f.__self__, GENERATORS):
        return _drawing(f)
    if kind is MethodType and (is_users(f.__func__) or _takes_stored(f.__func__)):
        return partial(callee(f.__func__), f.__self__)
    if kind is partial:
        return partial(callee(f.func), *f.args, **f.keywords)
    if isinstance(f, type) and is_users(f):
        return _constructor(f)
    call = getattr(kind, "__call__", None)  # noqa: B004
    if isinstance(call, FunctionType) and (is_users(kind) or _takes_stored(call)):
        if state.guards.name_of(f):
            state.guards.note(kind, kind.__name__)
            state.guards.attribute(kind if state.guards.name_of(kind) else f, "__call__")
        return partial(callee(call), f)
    return _plain(f)


def _takes_stored(f: Any) -> bool:
    return type(f) is FunctionType and f in ON_STORED and current().rewrites


def _followed(f: FunctionType) -> Function:
    if (new := rewritten(f)) is None:
        return _plain(f)
    current().guards.function(f)
    return new


def _installed(f: FunctionType, /, *args: Any, **options: Any) -> Any:
    """Code from a package is followed only if it may meet a recorded number."""
    state, given = current(), [*args, *options.values()]
    given += [part for x in given if is_users(type(x)) for part in getattr(x, "__dict__", {}).values()]
    given += [part for x in given if type(x) is dict for part in x.values()]
    is_plain = not any(holds_recorded(x) or stored_list(x) or (is_users(x) and not is_installed(x)) for x in given)
    return (_plain(f) if is_plain and state.region is state.top else _followed(f))(*args, **options)


def _plain(f: Any) -> Function:
    """How to call a function that is not rewritten."""
    holder = (
        getattr(f, "__self__", None) if isinstance(f, (BuiltinFunctionType, MethodType, MethodWrapperType)) else None
    )
    name = str(getattr(f, "__name__", type(f).__name__))
    if isinstance(holder, GENERATORS) or str(getattr(f, "__module__", "")).startswith(("numpy.random", "secrets")):
        return _drawing(f)
    if type(holder) is list:
        return _list_method(holder, name)
    if isinstance(holder, (dict, set)):
        return partial(_container_method, f, holder, name)
    if isinstance(holder, str) or (isinstance(f, type | BuiltinFunctionType) and f in _TEXT):
        return lambda *args, **options: f(*map(shown, args), **{key: shown(x) for key, x in options.items()})
    if isinstance(f, type) and issubclass(f, BaseException):
        return lambda *args, **options: f(*map(shown, args), **options)
    origin = getattr(f, "__func__", f)
    package = package_of(holder if inspect.ismodule(holder) else origin)
    if is_ours(origin) and not (isinstance(f, type) and package == "nn"):
        return partial(_trusted, f)
    if isinstance(f, np.vectorize) or (isinstance(f, np.ufunc) and name.endswith("(vectorized)")):
        return partial(unseen, f)
    if isinstance(holder, (np.ndarray, np.ufunc)) or isinstance(f, np.ufunc) or package in _PURE_PACKAGES:
        current().guards.everything(f)
        return partial(_numpy, f, name, holder)
    if holder is None or inspect.ismodule(holder):
        is_pure = isinstance(f, type | BuiltinFunctionType) and f in _PURE
    else:
        is_pure = isinstance(holder, (*ATOMS, tuple))
    return partial(_pure if is_pure else unseen, f)


def _replaced(replacement: Function, original: Function, /, *args: Any, **options: Any) -> Any:
    result = replacement(*args, **options)
    return _plain(original)(*args, **options) if result is DECLINED else result


def _our_loop(f: Function, /, *args: Any, **options: Any) -> Any:
    state = current()
    was, state.is_in_library = state.is_in_library, state.is_in_library or f.__globals__ is not vars(prelude)
    try:
        return _live(f(*args, **options))
    finally:
        state.is_in_library = was


def _live(result: Any) -> Any:
    if type(result) is tuple:
        return tuple(map(_live, result))
    return live(result) if isinstance(result, np.ndarray) else result


def _drawing(f: Function) -> Function:
    if id(getattr(f, "__self__", None)) not in current().generators:
        refuse_draw()
    return partial(unseen, f)


def _constructor(kind: type) -> Function:
    if issubclass(kind, tuple) and hasattr(kind, "_fields") and kind.__new__.__module__.startswith("namedtuple"):
        return kind
    if issubclass(kind, BaseException):
        return _plain(kind)
    if kind.__new__ is not object.__new__ or type(kind).__call__ is not type.__call__:
        return partial(unseen, kind)

    def construct(*args: Any, **options: Any) -> Any:
        new: Any = current().made(object.__new__(kind))
        init: Any = kind.__init__
        if dataclasses.is_dataclass(kind) and init.__code__.co_filename.startswith("<") and _is_bare(kind):
            init(new, *args, **options)
        elif init is not object.__init__ or args or options:
            callee(init)(new, *args, **options)
        return new

    return construct


def _is_bare(kind: Any) -> bool:
    """Whether the `__init__` that a dataclass was given only stores its arguments."""
    has_factory = any(field.default_factory is not dataclasses.MISSING for field in dataclasses.fields(kind))
    return not has_factory and not hasattr(kind, "__post_init__")


def _list_method(holder: list[Any], name: str) -> Function:
    if name in lists.METHODS:
        return partial(lists.METHODS[name], holder)
    if name in ("index", "count") and (stored_list(holder) or holds_recorded(holder)):
        return partial(_search, holder, name)
    if name in _READING:
        return partial(_read, holder, name)
    return lambda *args, **options: lists.real(holder, name)(
        *args, **{k: callee(x) if callable(x) else x for k, x in options.items()}
    )


def _read(holder: list[Any], name: str, *args: Any) -> Any:
    current().about_to_look_up(*args)
    return getattr(exported(holder), name)(*map(exported, args))


def _search(holder: list[Any], name: str, wanted: Any, *ends: Any) -> Any:
    if ends or not kind_of(wanted):
        return _read(holder, name, wanted, *ends)
    return callee(getattr(prelude, name))(holder, wanted)


def _container_method(f: Function, holder: Any, name: str, /, *args: Any, **options: Any) -> Any:
    state = current()
    state.about_to_look_up(*args[:1])
    if name == "get" and (outside := state.guards.name_of(holder)):
        state.guards.entry(holder, args[0], f"{outside}[{args[0]!r}]")
    elif name in _READING or name in ("pop", "popitem", "setdefault"):
        state.guards.contents(holder)
    if name not in ("get", "pop", "setdefault"):  # the others, such as `update`, read what they are given
        for other in args:
            state.guards.contents(other)
    if name not in _READING:
        state.about_to_write(holder)
        state.guards.altered.add(id(holder))
        if state.birth(holder) is not state.region:
            state.opaque(f"A {type(holder).__name__}'s {name}() was called")
    result = f(*args, **options)
    return state.made(result) if name == "copy" else result


def shown(x: Any) -> Any:
    """A thing that is about to become text. That of a recorded number would not be its own."""
    state = current()
    if isinstance(x, Value) and state.is_active:
        if state.raising:
            return _Unknown()
        if may_be_plain(x) or state.is_in_loop:
            state.suspect_loops()
            raise trace_error(
                "A recorded number was turned into text", "Its digits are not known until the program runs."
            )
    state.guards.contents(x)
    if type(x) in (list, tuple) and holds_recorded(x := exported(x)):
        return type(x)(map(shown, x))
    return x if isinstance(x, ATOMS) else exported(x)


class _Unknown:
    def __format__(self, spec: str = "") -> str:
        return "<a recorded number>"

    __repr__ = __format__


def _is_data(x: Any, depth: int = 0) -> bool:
    """Whether a library can use it without running the user's code."""
    if isinstance(x, (list, tuple)):
        return depth < 32 and all(isinstance(item, ATOMS) or _is_data(item, depth + 1) for item in x)
    if isinstance(x, Iterator) and not isinstance(x, map):
        require_own(x)
    return not is_users(x) if callable(x) else not is_users(type(x)) and package_of(type(x)) != "functools"


def _trusted(f: Function, /, *args: Any, **options: Any) -> Any:
    """One of ours. It calls the user's functions through `callee`, and writes to arrays through loops of its own."""
    if not options and type(f) in (Op, FunctionType) and all(isinstance(x, (Value, float, int)) for x in args):
        return _of_plain_numbers(f, _born(f(*args), args), args)
    state = current()
    holder = getattr(f, "__self__", f)
    for thing in (holder, *args, *options.values()):
        if not callable(thing) or is_ours(type(thing)):
            state.guards.everything(thing)
    if isinstance(holder, Primitive):
        for part in (holder.function, holder.derivative):
            state.guards.note(part, holder.name)
            state.guards.everything(part)
    args, options = tuple(map(exported, args)), {key: exported(x) for key, x in options.items()}
    given = [*args, *options.values()]
    return _of_plain_numbers(f, _born(f(*args, **options), _within([holder, *given])), given)


def _of_plain_numbers(f: Function, result: Any, given: Sequence[Any]) -> Any:
    """Eagerly, our scalar functions and draws make a plain number of plain ones."""
    is_scalar = type(f) is Op or (type(f) is FunctionType and str(f.__module__).startswith(_SCALAR_MODULES))
    if not is_scalar or not isinstance(result, Value) or not all(map(kind_of, given)):
        return result
    if not any(isinstance(x, Value) for x in given):
        return typed(result, [float])
    return converted(result, np.bool_ if kind_of(result) is bool else float, *given)


def _pure(f: Function, /, *args: Any, **options: Any) -> Any:
    given = [*args, *options.values()]
    if not all(map(_is_data, given)):
        return unseen(f, *args, **options)
    for thing in given:
        current().guards.everything(thing)
    if f not in (next, dict, partial):  # these three hand their arguments on, and must not hand on copies
        args, options = tuple(map(exported, args)), {key: exported(x) for key, x in options.items()}
    result = f(*args, **options)
    if not isinstance(result, (*ATOMS, np.ndarray, StoredArray)):
        for original, copy in zip(given, args, strict=False):
            _freeze_rows(copy if stored_list(original) else None)
    return result if f is next else _born(result, _within([getattr(f, "__self__", None), *given]))


def _freeze_rows(table: Any) -> None:
    """A function may have handed on the rows of this copy of a table, and the table would miss a write to one."""
    for row in table if isinstance(table, (list, tuple)) else ():
        if type(row) is list:
            current().freeze(row)
            current().suspect_loops()
        _freeze_rows(row)


def _numpy(f: Function, name: str, holder: Any, /, *args: Any, **options: Any) -> Any:
    """NumPy's functions are pure, but for those that are known to write to an argument."""
    is_method = isinstance(holder, np.ndarray)
    writes = "out" in options or (isinstance(f, np.ufunc) and len(args) > f.nin)
    if not writes and (name not in _CHANGING or (name in ("sort", "partition", "resize") and not is_method)):
        takes_arrays = isinstance(f, np.ufunc) or name in _OF_ONE_ARRAY
        compute = partial(with_numpys_ties, name, partial(_pure, f))
        return as_numpy_would(f, compute, *(map(as_one_array, args) if takes_arrays else args), **options)
    target = options.get("out") if "out" in options else args[-1] if writes else holder if is_method else args[0]
    if isinstance(target, StoredArray):
        return _trusted(f, *args, **options)
    if not isinstance(target, np.ndarray):
        return unseen(f, *args, **options)
    given = [exported(x) for x in (*args, *options.values()) if x is not target]
    new = arrays.for_writing(target, target.dtype != object and any(map(holds_recorded, given)))
    f = getattr(new, name) if is_method else f
    _trusted(
        f, *[new if x is target else x for x in args], **{k: new if x is target else x for k, x in options.items()}
    )
    return target if writes else None


def holds_recorded(x: Any) -> bool:
    if isinstance(x, (list, tuple)):
        return any(map(holds_recorded, x))
    return isinstance(x, (Value, StoredArray)) or (isinstance(x, np.ndarray) and x.dtype == object)


def _within(things: Iterable[Any], depth: int = 0) -> list[Any]:
    """The objects and what they hold. A function may return any of those, or a view of one, as `a.reshape` does."""
    found = [x for x in things if not isinstance(x, ATOMS)]
    holders = [x.values() if isinstance(x, dict) else x for x in found if isinstance(x, (list, tuple, dict))]
    return found + [x for each in holders if depth < 4 for x in _within(each, depth + 1)]


def _born(result: Any, given: Any) -> Any:
    """Note that what a trusted function returns is new, unless it was given that."""
    state = current()
    if isinstance(result, np.ndarray):
        result, owner = as_value_array(result), owner_of(result)
        if not any(isinstance(x, np.ndarray) and owner_of(x) is owner for x in given) and id(owner) not in state.homes:
            state.births.get(id(owner)) or state.guards.name_of(owner) or state.made(owner)
    elif type(result) is tuple and not any(result is x for x in given):
        return tuple([_born(x, given) if isinstance(x, np.ndarray) else x for x in result])
    elif isinstance(result, (list, dict, set, Iterator)) and not any(result is x for x in given):
        state.made(result)
    return result


def _parts(x: Any, is_leaving: bool) -> Iterable[Any]:
    """What other code can reach through `x`. A rewritten function looks after itself, but only in this thread."""
    if is_installed(x) and callable(x):
        return ()
    if isinstance(x, FunctionType) and is_users(x) and (is_leaving or not is_rewritten(x.__code__)):
        outer = [x.__globals__.get(name) for code in codes_in(x.__code__) for name in code.co_names]
        return [*(place.get() for place in variables_of(x)), *filter(current().guards.name_of, outer)]
    if isinstance(x, (dict, list, tuple)):
        return x.values() if isinstance(x, dict) else x
    return getattr(x, "__dict__", {}).values() if is_users(type(x)) else ()


def _handed_over(x: Any, seen: set[int], is_leaving: bool) -> Any:
    """`x` for code that may do anything with it: every list and array that it holds becomes real."""
    if isinstance(x, ATOMS) or id(x) in seen:
        return x
    if current().guards.name_of(x):
        current().guards.everything(x)
        return x
    seen.add(id(x))
    if isinstance(x, np.ndarray):
        return arrays.settle(x)
    if stored_list(x):
        lists.settle(x)
    if isinstance(x, Lazy):
        return map(exported, x)
    for part in _parts(x, is_leaving):
        if _handed_over(part, seen, is_leaving) is not part and isinstance(part, np.ndarray):
            raise trace_error(
                "An array that recorded code had written to went to other code inside another object",
                "Make that array with autograd.zeros or autograd.array.",
            )
    return x


def handed_over(x: Any, is_leaving: bool = False) -> Any:
    return _handed_over(x, set(), is_leaving)


def _global_draws() -> object:
    return random.getstate(), pickle.dumps(np.random.get_state(legacy=False)), streams.position()


def unseen(f: Function, /, *args: Any, **options: Any) -> Any:
    state = current()
    state.opaque(f"{getattr(f, '__name__', type(f).__name__)}, whose code cannot be followed, was called")
    handed_over(getattr(f, "__self__", f))
    if is_users(f) or isinstance(f, MethodType):
        state.guards.note(f if not isinstance(f, MethodType) else f.__func__, getattr(f, "__name__", "a function"))
    state.guards.everything(getattr(f, "__func__", f))
    hand_over = partial(handed_over, is_leaving=package_of(getattr(f, "__func__", f)) in _THREADS)
    args, options = tuple(map(hand_over, args)), {key: hand_over(x) for key, x in options.items()}
    sources = [(x, state_of(x)) for x in state.guards.consumable]
    draws = None if isinstance(f, BuiltinFunctionType) else _global_draws()
    result = f(*args, **options)
    for source, before in sources:
        if state_of(source) != before:
            refuse_draw() if isinstance(source, GENERATORS) else require_own(source)
    if draws is not None and draws != _global_draws():
        refuse_draw()
    _forget_copies()
    return as_value_array(result) if isinstance(result, np.ndarray) else result


def _forget_copies() -> None:
    """Real lists and arrays may have changed, so the program's copies of them are no longer of use."""
    state = current()
    state.mirrors = {key: entry for key, entry in state.mirrors.items() if state.guards.name_of(entry[0])}
    for owner, numbers, *test in list(state.homes.values()):
        if test and test[0] and numbers.is_shared and not test[0]():
            if numbers.is_lent:
                raise trace_error(
                    "Other code changed an array that a recorded index had taken a row of", "Copy the row."
                )
            state.register(state.homes, owner, None)
