"""What the checks share: reading a student's answer, comparing it, and saying what is wrong with it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ParamSpec

import numpy as np

import autograd
from autograd.weights import Array

Arguments = ParamSpec("Arguments")

BLANK = "put your answer in place of the three dots."


class NotYet(Exception):
    """Raised by a check, with a hint for the student, and perhaps a picture of what went wrong."""

    def __init__(self, hint: str, picture: object = None) -> None:
        super().__init__(hint)
        self.picture = picture


def exercise(judge: Callable[Arguments, str | None]) -> Callable[Arguments, object]:
    """Make a check that prints its verdict. `judge` raises `NotYet`, or returns, with a remark if it has one.

    The check returns the hint's picture, if there is one, so that a cell which ends in the check shows it.
    """

    @functools.wraps(judge)
    def check(*args: Arguments.args, **kwargs: Arguments.kwargs) -> object:
        try:
            with np.errstate(all="ignore"):
                remark = judge(*args, **kwargs)
        except NotYet as hint:
            print(f"Not yet: {hint}")
            return hint.picture
        print(f"Correct! {remark}" if remark else "Correct!")
        return None

    return check


def numbers_in(answer: Any, shape: tuple[int, ...] | None = None, what: str = "your answer") -> Array:
    """The finite numbers in `answer`, in `shape` if one is given. Axes of length 1 make no difference."""
    require_written(answer, what)
    if any(isinstance(part, complex) for part in _parts(answer)):
        raise NotYet(f"{what} is a complex number. Look for the root of a negative number.")
    if callable(answer):
        raise NotYet(f"{what} is a function. Call it, to get numbers.")
    try:
        if isinstance(answer, list | tuple) or (isinstance(answer, set) and shape is None):
            found = np.array([np.squeeze(autograd.numbers(each)) for each in answer], dtype=float)
        else:
            found = np.array(autograd.numbers(answer), dtype=float)
    except (TypeError, ValueError):
        raise NotYet(f"{what} should be {_described(shape)}, but is {answer!r:.80}.") from None
    if shape is not None and found.squeeze().shape != tuple(size for size in shape if size != 1):
        raise NotYet(f"{what} should be {_described(shape)}, but is {_described(found.shape)}.")
    if not np.isfinite(found).all():
        raise NotYet(f"{what} is {spelled(found)}. Look for a division by 0, or the root or log of a negative number.")
    return found if shape is None else found.reshape(shape)


def compare(answer: Any, right: Any, hint: str, slips: Mapping[str, Any]) -> None:
    """Pass numbers that are `right` to three significant digits. `slips` maps a hint to the numbers that earn it."""
    found = numbers_in(answer, np.shape(right))
    if _rounds_to(right, found):
        return
    for advice, wrong in slips.items():
        if _rounds_to(wrong, found):
            raise NotYet(advice)
    if np.allclose(found, right, rtol=0.03, atol=0):
        raise NotYet(f"close, but not right to three significant digits. {hint}")
    raise NotYet(f"it is not {spelled(found)}. {hint}")


def compare_function(
    answer: Any,
    right: Callable[..., Any],
    trials: Iterable[tuple[Any, ...]],
    hint: str,
    slips: Mapping[str, Callable[..., Any]],
) -> None:
    """Pass a function that gives what `right` does for each tuple of arguments in `trials`.

    `slips` maps a hint to the wrong function that earns it.
    """
    tried = []
    for arguments in trials:
        expected = right(*arguments)
        tried.append((arguments, result_of(answer, arguments, np.shape(expected), hint), expected))
    for arguments, found, expected in tried:
        if not close(found, expected):
            earned = (
                advice for advice, wrong in slips.items() if all(close(got, wrong(*each)) for each, got, _ in tried)
            )
            outcome = f"{_call(answer, arguments)} gives {spelled(found)}, and should give {spelled(expected)}."
            raise NotYet(f"{outcome if found.size <= 3 else 'the numbers are wrong.'} {next(earned, hint)}")


def result_of(function: Any, arguments: tuple[Any, ...], shape: tuple[int, ...] | None, hint: str) -> Array:
    """The numbers that a student's function returns."""
    require_function(function)
    call = _call(function, arguments)
    with attempt(call, hint):
        try:
            result = function(*(np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments))
        except AttributeError:  # it may be written with the methods of a Value, such as z.sigmoid()
            result = function(*(autograd.Value(each) if isinstance(each, float) else each for each in arguments))
    return numbers_in(result, shape, f"the result of {call}")


def require_function(function: Any) -> None:
    if not callable(function):
        raise NotYet(BLANK if function is ... else f"the check needs a function, but got {function!r:.80}.")


def require_written(answer: Any, what: str) -> None:
    """Refuse the three dots, and the None of a function that returns nothing, wherever they stand in `answer`."""
    parts = list(_parts(answer))
    if any(part is ... for part in parts):
        raise NotYet(BLANK)
    if any(part is None for part in parts):
        raise NotYet(f"{what} is None. Did you forget a `return`?")


@contextmanager
def attempt(call: str, hint: str, known: Mapping[str, str] | None = None) -> Iterator[None]:
    """Turn an error in the student's code into a hint. `known` maps words of an error's message to a better one."""
    try:
        yield
    except NotYet:
        raise
    except Exception as error:
        known = dict.fromkeys(["for ^", "bitwise_xor"], "In Python a power is written x**2, not x^2.") | {
            **(known or {})
        }
        hint = next((advice for words, advice in known.items() if words in str(error)), hint)
        raise NotYet(f"{call} raises an error. {hint}\n{type(error).__name__}: {error}") from None


def spelled(numbers: Any) -> str:
    """Numbers as a sentence can hold them."""
    texts = [f"{number + 0.0:.6g}" for number in np.ravel(numbers)]
    return texts[0] if len(texts) == 1 else f"({', '.join(texts[:6])}{', …' * (len(texts) > 6)})"


def _parts(answer: Any) -> Iterable[Any]:
    if isinstance(answer, list | tuple):
        for each in answer:
            yield from _parts(each)
    elif isinstance(answer, np.ndarray) and answer.dtype == object:
        yield from answer.flat
    else:
        yield answer


def _described(shape: tuple[int, ...] | None) -> str:
    if shape is None:
        return "numbers"
    if len(shape) > 1:
        return f"an array of shape {shape}"
    return "one number" if shape in ((), (1,)) else f"{shape[0]} numbers"


def _call(function: Any, arguments: tuple[Any, ...]) -> str:
    def spell(argument: Any) -> str:
        if isinstance(argument, np.ndarray):
            return f"<shape {argument.shape}>"
        return argument.__name__ if callable(argument) else spelled(argument)

    return f"{getattr(function, '__name__', 'f')}({', '.join(map(spell, arguments))})"


def close(found: Any, right: Any) -> bool:
    return bool(np.allclose(found, right, rtol=1e-4, atol=1e-7))


def _rounds_to(right: Any, found: Array) -> bool:
    """Whether `found` is within half a unit of the third significant digit of `right`."""
    size = np.maximum(np.abs(right), 1e-9)
    return bool((abs(found - right) <= 0.5001 * 10 ** (np.floor(np.log10(size)) - 2)).all())
