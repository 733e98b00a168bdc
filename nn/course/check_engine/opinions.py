"""The two second opinions on a student's gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd.weights import Array
from nn.course.judging import spelled

STEP = 1e-6


def differences(f: Callable[..., float], point: Sequence[float]) -> Array:
    """The central difference of `f` in each of its arguments."""
    nudges = STEP * np.eye(len(point))
    return np.array([(f(*(point + h).tolist()) - f(*(point - h).tolist())) / (2 * STEP) for h in nudges])


def side_by_side(heading: str, yours: Any, ours: Any, by_differences: Any) -> str:
    rows = {"yours": yours, "glassgrad": ours, "finite differences": by_differences}
    return "\n".join([f"{heading}:", *(f"{name:>20}  {spelled(numbers)}" for name, numbers in rows.items())])
