"""Random draws that are fresh at each call of eager and compiled code, and repeat after `seed`.

>>> seed(0)
>>> first = uniform()
>>> seed(0)
>>> uniform() == first != uniform()
True
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from autograd.arrays.interface import Shape, as_operand, run, shape_of
from autograd.arrays.loops.elements import mapped
from autograd.functions import cos, log, require, sqrt
from autograd.support import recording, streams
from autograd.support.arguments import count

__all__ = ["normal", "seed", "uniform"]
Size = int | Sequence[int] | None


def seed(n: int | None = None) -> None:
    """Start the draws of this process again from a whole number, or with None from the system's entropy."""
    recording.refuse("autograd.random.seed was called", "Call it before each call of the program instead.")
    streams.restart(None if n is None else count(n, "The seed", least=0))


def uniform(low: Any = 0.0, high: Any = 1.0, size: Size = None) -> Any:
    """`low + (high - low) * u`, for a fresh `u` from 0 up to, but not including, 1.

    It is a `Value` if `low` or `high` is one. With `size`, or with arrays for those two, it is an array of draws.
    """
    low, high = as_operand(low), as_operand(high)
    return low + (high - low) * _draw(_uniform, 1, _shape(size, low, high))


def normal(mean: Any = 0.0, std: Any = 1.0, size: Size = None) -> Any:
    """`mean + std * z`, for a fresh `z` from the standard normal distribution.

    It is a `Value` if `mean` or `std` is one. With `size`, or with arrays for those two, it is an array of draws.
    """
    mean, std = as_operand(mean), as_operand(std)
    shape = _shape(size, mean, std)
    least = np.min(std) if shape_of(std) and std.size else std
    require((least >= 0) | (least != least), "std must not be negative but is {}.", least)
    return mean + std * _draw(_normal, 2, shape)


def _uniform(word: Any, digits: int) -> Any:
    """As many of the top bits as a float holds, so that none rounds up to 1."""
    return (word >> (64 - digits) & 2**digits - 1) * 2.0**-digits


def _normal(first: Any, second: Any, digits: int) -> Any:
    """The Box-Muller transform. The tails come from near 0, where a float32 too has room for 53 bits."""
    radius = sqrt(-2 * log(_uniform(first, 53) + 2.0**-53))
    return radius * cos(2 * math.pi * _uniform(second, digits))


def _draw(formula: Callable[..., Any], words: int, shape: Shape) -> Any:
    """Each number is a formula of the next so many words of the stream."""
    if (recorder := recording.this_thread.recording) is not None:

        def one() -> Any:
            return formula(*[recorder.random_word() for _ in range(words)], recorder.digits)

        return run(mapped, one, shape, float) if shape else one()
    key, first = streams.take(words * math.prod(shape))
    n = first + words * np.arange(math.prod(shape)).reshape(shape) if shape else first
    return formula(*[streams.word(key, n + i) for i in range(words)], 53)


def _shape(size: Size, a: Any, b: Any) -> Shape:
    shapes = shape_of(a), shape_of(b)
    if size is None:
        return np.broadcast_shapes(*shapes) if any(shapes) else ()
    shape = tuple(count(n, "Each length in size", least=0) for n in (size if isinstance(size, Iterable) else [size]))
    if np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"Parameters of the shapes {shapes[0]} and {shapes[1]} do not fit size={shape}; leave it out.")
    return shape
