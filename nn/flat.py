"""The arrays that `parameters().data` and `parameters().grad` give."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd.weights import Array


class Flat(np.ndarray[Any, Any]):
    """Numbers gathered from many places, so no view of them. An edit in place is written back, or it raises.

    The array is read-only, which stops each edit that NumPy does not report. It does report arithmetic on the whole
    array, such as `-=` and `out=`. Results and copies behave as ordinary arrays.
    """

    _source: tuple[Any, str] | None = None  # the parameters, and "data" or "grad"

    @classmethod
    def of(cls, numbers: Array, parameters: Any, field: str) -> Flat:
        numbers.flags.writeable = False
        flat = numbers.view(cls)
        flat._source = parameters, field
        return flat

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        targets = inputs[:1] if method == "at" else options.get("out", ())
        if any(isinstance(x, Flat) and not x.flags.writeable for x in targets):
            if method == "at" or len(targets) > 1:
                raise _read_only()
            return targets[0]._write_back(getattr(ufunc, method), inputs, options)
        options = {key: tuple(map(_plain, x)) if key == "out" else _plain(x) for key, x in options.items()}
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def _write_back(self, compute: Any, inputs: tuple[Any, ...], options: dict[str, Any]) -> Flat:
        # In `before -= p.data`, the user means an older array as a copy, and the model must not receive the result.
        if self._source is None or not np.array_equal(getattr(*self._source), self, equal_nan=True):
            raise _read_only()
        result = compute(*map(_plain, inputs), **options | {"out": np.array(self)})
        setattr(*self._source, result)
        numbers: Any = self.base
        numbers.flags.writeable = True
        numbers[...] = result
        numbers.flags.writeable = False
        return self

    def __setitem__(self, index: Any, numbers: Any) -> None:
        if not self.flags.writeable:
            raise _read_only()
        super().__setitem__(index, numbers)

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)


def _plain(x: Any) -> Any:
    return np.asarray(x) if isinstance(x, Flat) else x


def _read_only() -> ValueError:
    return ValueError(
        "This array is a read-only copy of the parameters' numbers, so the edit would not reach them. Edit its "
        ".copy(), and assign that to parameters.data or parameters.grad."
    )
