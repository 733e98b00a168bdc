"""Where random bits come from. Word `n` of a stream is a hash of the stream's key and `n`, so a compiled loop can
compute its words side by side, and the reverse sweep can compute them again.
"""

from __future__ import annotations

import random
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograd.support import forks

# SplitMix64: a step along a sequence, then rounds of `z = (z ^ z >> shift) * factor`.
STEP = 0x9E3779B97F4A7C15
ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)
_ALL = 2**64 - 1


def word(key: Any, n: Any) -> Any:
    """Word `n` of a stream, as a signed number of 64 bits. The arguments are ints, or arrays of int64."""
    is_array = type(key) is not int or type(n) is not int
    if is_array:
        key, n = (np.atleast_1d(x).astype(np.uint64) for x in (key, n))
    z = (key + (n + 1) * STEP) & _ALL
    for shift, factor in ROUNDS:
        z = (z ^ z >> shift) * factor & _ALL
    return z.view(np.int64) if is_array else z - (z >> 63 << 64)


@dataclass
class Stream:
    key: int
    count: int = 0  # of the words that are used
    branches: int = 0
    is_lent: bool = False

    def branch(self) -> Stream:
        """A new stream. Its key is a word from before the start of this one, which no draw reaches."""
        self.branches += 1
        return Stream(word(self.key, -1 - self.branches))

    def give_back(self, used: int) -> None:
        with _lock:
            self.count += used
            self.is_lent = False


def _started(seed: int | None) -> Stream:
    return Stream(random.Random(seed).getrandbits(64) - 2**63)


_stream, _lock, _forking = _started(None), forks.fork_safe_lock(), threading.local()


def restart(seed: int | None) -> None:
    global _stream
    with _lock:
        _stream = _started(seed)


def _free() -> Stream:
    """Nobody knows how far a lent stream has got, so whoever needs one meanwhile goes on with a branch of it."""
    global _stream
    if _stream.is_lent:
        _stream = _stream.branch()
    return _stream


def take(count: int) -> tuple[int, int]:
    """Use up that many words of the global stream. Return its key, and the number of the first."""
    with _lock:
        stream = _free()
        stream.count += count
        return stream.key, stream.count - count


def lend() -> Stream:
    """The global stream, for a program that knows only at its end how many words it has used."""
    with _lock:
        stream = _free()
        stream.is_lent = True
        return stream


def fresh_key() -> int:
    """The key of a new stream, drawn from the global one."""
    return int(word(*take(1)))


def position() -> tuple[int, int]:
    return _stream.key, _stream.count


def _before_fork() -> None:
    with _lock:
        _forking.stream = _stream.branch()


def _in_child() -> None:
    global _stream
    _stream = _forking.stream


forks.in_child(_in_child, prepare=_before_fork)
