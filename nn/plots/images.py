"""Many small images side by side."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from autograd.support.arguments import count
from autograd.weights import Array
from nn.plots import style
from nn.plots.inputs import class_labels, class_name

MOST_IMAGES = 400


def image_grid(
    images: Any,
    labels: Any = None,
    ax: Axes | None = None,
    *,
    predicted: Any = None,
    classes: Any = None,
    columns: int = 8,
) -> Axes:
    """Up to 400 images, each with its label beneath. `classes` names the labels.

    `images` is shaped `(n, height, width)`, `(n, height, width, 3)`, or `(n, pixels)` for flattened grey squares. Grey
    images share one scale from black to white; if any number is negative, as in weights, it runs from blue through
    white at 0 to red. Where `predicted` differs from the label, the image is framed and its caption gives both.
    """
    tiles = _tiles(images)
    captions, wrong = _captions(labels, predicted, classes, len(tiles))
    columns = min(count(columns, "columns"), max(1, len(tiles)))
    rows = max(1, math.ceil(len(tiles) / columns))
    height = tiles.shape[1] / tiles.shape[2]  # a tile is 1 wide
    across, down = 1.1, height + (0.1 if not any(captions) else 0.52 if any(wrong) else 0.34)
    ax = style.axes(ax, (0.2 + 0.8 * columns * across, 0.5 + 0.8 * rows * down))
    shades = {} if tiles.ndim == 4 else style.shades(tiles, "gray")
    for index, tile in enumerate(tiles):
        left, top = across * (index % columns), down * (index // columns)
        ax.imshow(tile, extent=(left, left + 1, top + height, top), interpolation="nearest", **shades)
        color, width = (style.VERMILION, 2.5) if wrong[index] else ("#CCCCCC", 0.5)
        ax.add_patch(Rectangle((left, top), 1, height, fill=False, edgecolor=color, linewidth=width))
        if captions[index]:
            look: dict[str, Any] = {"ha": "center", "va": "top", "fontsize": "small", "parse_math": False}
            ax.text(left + 0.5, top + height + 0.05, captions[index], color=color if wrong[index] else None, **look)
    ax.set(xlim=(-0.05, columns * across - 0.05), ylim=(rows * down - 0.05, -0.05))
    ax.set_axis_off()
    return ax


def _tiles(images: Any) -> Array:
    tiles = np.asarray(images)
    if tiles.ndim == 2 and (side := math.isqrt(tiles.shape[1])) ** 2 == tiles.shape[1]:
        tiles = tiles.reshape(len(tiles), side, side)
    if tiles.ndim < 3 or tiles.shape[3:] not in ((), (1,), (3,), (4,)):
        raise ValueError(
            f"Expected images shaped (n, height, width) or (n, height, width, 3) but got {tiles.shape}; reshape them."
        )
    if len(tiles) > MOST_IMAGES:
        raise ValueError(f"A grid holds up to {MOST_IMAGES} images but got {len(tiles):,}; pass a slice such as [:32].")
    tiles = tiles.astype(float)
    if tiles.shape[3:] in ((), (1,)):
        return tiles.reshape(tiles.shape[:3])
    low, high = tiles.min(initial=0), tiles.max(initial=1)
    return (tiles - low) / ((255 if low == 0 and 2 <= high <= 255 else high) - low)  # type: ignore[no-any-return]


def _captions(labels: Any, predicted: Any, names: Any, length: int) -> tuple[list[str], list[bool]]:
    """Each image's caption, and whether its prediction is wrong."""
    given = [class_labels(each, length).tolist() for each in (predicted, labels) if each is not None]
    if not given:
        return [""] * length, [False] * length
    pairs = [
        (class_name(guess, names), class_name(truth, names)) for guess, truth in zip(given[0], given[-1], strict=True)
    ]
    return [a if a == b else f"✗ {a}\n(is {b})" for a, b in pairs], [a != b for a, b in pairs]
