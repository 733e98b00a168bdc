"""Computing and writing whole arrays, and NumPy's indexing by arrays, for when either side is recorded."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.arrays.interface import (
    Shape,
    as_array,
    as_operand,
    broadcast,
    is_numbers,
    kind_of,
    rearranged,
    run,
    shape_of,
    widest,
)
from autograd.arrays.loops import elements
from autograd.arrays.objects import ARRAYS, Shaped, as_value_array, is_recording, plain
from autograd.arrays.scalars import Scalar, same
from autograd.arrays.selections import Selection, is_basic, refuse
from autograd.core.value import Value
from autograd.support.protocols import CUTS_THE_GRAPH
from autograd.support.selected import WHERE


def mapped(function: Scalar, kind: type, *operands: Any) -> Any:
    """`function` of each element of the operands, which broadcast. It gives a scalar of that `kind`."""
    operands = tuple(map(as_operand, operands))
    shapes = [x.shape for x in operands if isinstance(x, ARRAYS)]
    if not shapes:
        return function(*operands)
    if is_recording():
        shape = np.broadcast_shapes(*shapes)
        return run(elements.mapped, function, shape, kind, *[broadcast(x, shape) for x in operands])
    with np.errstate(all="ignore"):  # NumPy would report the flags that Python's floats leave behind
        out = np.frompyfunc(function, len(operands), 1)(*map(boxed, operands))  # the same loop, in C
    return as_value_array(out) if kind is float else out.astype(kind)


def boxed(x: Any) -> Any:
    """`x` in a form that NumPy will not hand back to us."""
    return np.array(x, object) if isinstance(x, Value) else plain(x)


def converted(x: Any, kind: type) -> Any:
    """A copy of that kind. Numbers become whole by rounding towards 0."""
    have = kind_of(x)
    if have is kind:
        return mapped(same, kind, x)
    if kind is bool:
        return mapped(lambda v: v != 0, bool, x)
    return run(elements.whole, as_array(x)) if have is float else mapped(lambda v: v * kind(1), kind, x)


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`np.where`."""
    operands = [as_operand(x) for x in (condition, if_true, if_false)]
    if not is_recording() and is_numbers(operands[0]):  # no node is needed to say which was chosen
        return as_value_array(np.where(*map(boxed, operands)))
    return mapped(WHERE, widest(*map(kind_of, operands[1:])) if is_recording() else float, *operands)


def _fitted(source: Any, shape: Shape) -> Any:
    """The source of an assignment, broadcast to the shape of its target."""
    extra = max(len(shape_of(source)) - len(shape), 0)
    try:
        if extra and source.shape[:extra] == (1,) * extra:
            source = source[(0,) * extra]
        return broadcast(source, shape)
    except ValueError:
        raise ValueError(f"could not broadcast input array from shape {source.shape} into shape {shape}") from None


def require_room(target: Any, source: Any) -> None:
    """Raise if `target` cannot hold the elements of `source`."""
    if is_numbers(target) and (is_recording() or kind_of(source) is float):
        raise TypeError(CUTS_THE_GRAPH)


def assign(target: Any, source: Any, fresh: bool = False) -> None:
    """`target[...] = source`. A `fresh` source shares no memory with the target."""
    source = as_operand(source)
    require_room(target, source)
    if not is_recording():
        plain(target)[...] = boxed(source)
        return
    target = as_array(target)
    if target.is_same_view(source):  # the last step of `a[1:] += b`
        return
    if isinstance(source, Shaped) and not fresh and target.overlaps(source):
        source = converted(source, kind_of(source))
    run(elements.copy_into, target, _fitted(source, target.shape))


def _entries(index: Any) -> tuple[Any, ...]:
    return index if isinstance(index, tuple) else (index,)


def has_arrays(index: Any) -> bool:
    """Whether the index is an advanced one, which copies."""
    return any(isinstance(entry, (list, tuple, range, *ARRAYS)) for entry in _entries(index))


def picks_one(a: Any, index: Any) -> bool:
    """Whether the index names a single element."""
    entries = _entries(index)
    basic = any(entry is None or entry is ... or isinstance(entry, slice) for entry in entries)
    return len(entries) == a.ndim and not basic and not has_arrays(entries)


def _is_recorded_mask(entry: Any) -> bool:
    return isinstance(entry, ARRAYS) and not is_numbers(entry) and kind_of(entry) is bool


def _spelled_out(shape: Shape, index: Any) -> list[Any]:
    """The index with a slice, None or an array of whole numbers for each entry, and an entry for each axis."""
    given: list[Any] = [x if x is None or x is ... or isinstance(x, slice) else as_array(x) for x in _entries(index)]
    if any(map(_is_recorded_mask, given)):
        refuse()
    widths = [0 if x is None or x is ... else x.ndim if is_numbers(x) and x.dtype == bool else 1 for x in given]
    if sum(widths) > len(shape):
        raise IndexError(f"too many indices for array: it is {len(shape)}-dimensional, but {sum(widths)} were indexed")
    if sum(x is ... for x in given) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    entries: list[Any] = []
    axis = 0
    for x, width in zip(given, widths, strict=True):
        if x is ...:
            width = len(shape) - sum(widths)
            entries += [slice(None)] * width or [...]  # even an empty one keeps arrays apart
        elif is_numbers(x) and x.dtype == bool:
            if x.shape != shape[axis : axis + width]:
                raise IndexError(f"boolean index of shape {x.shape} did not match indexed array of shape {shape}")
            entries += np.nonzero(x)
        elif is_numbers(x) and x.size and x.dtype.kind not in "iu":
            raise IndexError("arrays used as indices must be of integer (or boolean) type")
        else:
            entries.append(converted(x, int) if isinstance(x, Shaped) and kind_of(x) is float else x)
        axis += width
    return entries


def _plan(a: Any, index: Any) -> tuple[Any, list[Any], range]:
    """A view that has the axes indexed by arrays first, those arrays broadcast, and the result's axes for them."""
    entries = _spelled_out(a.shape, index)
    positions = [k for k, x in enumerate(entries) if isinstance(x, ARRAYS)]
    axes = [k - sum(x is ... for x in entries[:k]) for k in positions]
    try:
        shape = np.broadcast_shapes(*(entries[k].shape for k in positions))
    except ValueError:
        raise IndexError("shape mismatch: indexing arrays could not be broadcast together") from None
    basic = tuple(slice(None) if k in positions else x for k, x in enumerate(entries))
    view = rearranged(a, lambda v: np.moveaxis(v[basic], axes, range(len(axes))))
    first = axes[0] if positions[-1] - positions[0] < len(positions) else 0  # NumPy's rule for arrays that are apart
    return view, [broadcast(entries[k], shape) for k in positions], range(first, first + len(shape))


def _masked(a: Any, index: Any) -> tuple[Any, Any] | None:
    """For an index that starts with a recorded mask: the mask, and the view that the rest of the index gives."""
    mask, *rest = _entries(index) or (None,)
    if not _is_recorded_mask(mask) or not is_basic(tuple(rest)):
        return None
    if mask.shape != a.shape[: mask.ndim]:
        raise IndexError(f"boolean index of shape {mask.shape} did not match indexed array of shape {a.shape}")
    return mask, a[(*[slice(None)] * mask.ndim, *rest)]


def _selection(mask: Any, a: Any) -> Selection:
    return Selection(mask.flatten(), a.copy().reshape(mask.size, *a.shape[mask.ndim :]))


def _put_where(mask: Any, a: Any, values: Any) -> None:
    selection = _selection(mask, a)
    rows = as_array(selection.beside(values))
    rows = broadcast(rows, selection.rows.shape).reshape(a.shape) if isinstance(values, Selection) else rows
    assign(a, choose(mask[(..., *[None] * (a.ndim - mask.ndim))], rows, a), fresh=True)


def get(a: Any, index: Any) -> Any:
    """`a[index]`, for an index with arrays in it."""
    if masked := _masked(a, index):
        return _selection(*masked)
    view, indices, axes = _plan(a, index)
    out = run(elements.gather, view, indices, kind_of(a))
    return rearranged(out, lambda v: np.moveaxis(v, range(len(axes)), axes)) if out.ndim else out[()]


def put(a: Any, index: Any, values: Any, combine: Scalar | None = None) -> None:
    """`a[index] = values`, for any index but that of one element. `combine` is as in `elements.scatter`."""
    if combine is None and (masked := _masked(a, index)):
        _put_where(*masked, values)
        return
    values = as_operand(values)
    require_room(a, values)
    if not has_arrays(index) and not (combine and picks_one(a, index)):
        assign(a[index], values if combine is None else mapped(combine, kind_of(a), a[index], values))
    else:
        view, indices, axes = _plan(a, index)
        shape = list(view.shape[len(indices) :])
        shape[axes.start : axes.start] = indices[0].shape
        if isinstance(values, Shaped) and as_array(a).overlaps(values):
            values = converted(values, kind_of(values))
        values = broadcast(as_array(_fitted(as_array(values), tuple(shape))), tuple(shape))
        run(
            elements.scatter,
            view,
            indices,
            rearranged(values, lambda v: np.moveaxis(v, axes, range(len(axes)))),
            combine,
        )
