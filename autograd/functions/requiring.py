"""`require`: an assertion that compiled code repeats at every call."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.functions.elementwise import scalars
from autograd.support import recording


def require(condition: Any, message: str, shown: Any = None) -> None:
    """Raise `ValueError(message)` unless `condition` holds. In a recording, the check runs at every call.

    The number `shown`, if given, replaces `{}` in the message. Sequences of either go element by element.
    """
    current = recording.this_thread.recording
    if isinstance(condition, Iterable):
        conditions = np.array(scalars(condition), dtype=object)
        for each, number in np.broadcast(conditions, np.array(shown, dtype=object).ravel()):
            require(each, message, number)
    elif current is not None and isinstance(condition, Value):
        current.require(condition, message, shown)
    elif not condition:
        raise ValueError(fill_in(message, shown._data if isinstance(shown, Value) else shown))


def fill_in(message: str, shown: float | None) -> str:
    """The message of a failed `require`."""
    return message if shown is None else message.replace("{}", str(shown).removesuffix(".0"))
