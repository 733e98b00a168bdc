"""The labels of nodes, and how far they keep nodes apart in a folded picture."""

from __future__ import annotations

import re
from collections import Counter

from autograd.arrays.vectors import Vector
from autograd.core.backward import Node
from autograd.diagrams.notation import printable

FEW = 12  # up to this many inputs, or labels, are all kept apart
SHORT_SERIES = 4  # of labels such as h1, h2, h3


def label_of(node: Node) -> str:
    """A layer of one unit goes by that unit's label."""
    if type(node) is Vector:
        return unit_labels(node).get(0, "") if len(node) == 1 else ""
    label = getattr(node, "label", "")
    return "" if type(label) is str and not label else printable(label)


def unit_labels(vector: Vector) -> dict[int, str]:
    return {unit: text for unit, label in (vector._labels or {}).items() if (text := printable(label))}


def stems_of(labels: set[str]) -> dict[str, str]:
    """What of each label keeps nodes apart.

    x1 and x2 count as one in a long series or among many labels. Among still more, all labels do.
    """
    series = {label: re.sub(r"[\d₀-₉]+", "0", label) for label in labels}
    lengths, are_many = Counter(series.values()), len(labels - {""}) > FEW
    stems = {label: stem if are_many or lengths[stem] > SHORT_SERIES else label for label, stem in series.items()}
    return stems if len(set(stems.values())) <= 2 * FEW else {label: label and "any" for label in labels}
