"""Given names, for models that write a letter at a time."""

from __future__ import annotations

from nn.datasets.sources import fetch


def names() -> list[str]:
    """32,033 given names of 2 to 15 letters from a to z. They are not in random order, so shuffle before you split.

    The US Social Security Administration's list for 2018, as gathered by Andrej Karpathy.
    """
    return fetch("names", "names.txt").decode().split()
