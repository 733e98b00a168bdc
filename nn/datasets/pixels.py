"""Pictures of any size and colour mode, as rows of numbers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image

from autograd.support.arguments import count
from autograd.weights import Array

Size = int | tuple[int, int]


def height_and_width(size: Size) -> tuple[int, int]:
    """Check a `size` argument."""
    sides = tuple(size) if isinstance(size, (tuple, list)) else (size, size)
    if len(sides) != 2:
        raise ValueError(f"size is one side of a square, or (height, width), but is {size!r}.")
    return count(sides[0], "size"), count(sides[1], "size")


def pixels(image: Image.Image, shape: tuple[int, int], mode: str = "L") -> Array:
    """An 8-bit image as bytes in mode "L" or "RGB", stretched to `shape` by averaging. Transparency becomes white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    elif image.mode == "LAB":  # Pillow has no way from here straight to grey
        image = image.convert("RGB")
    return np.asarray(image.convert(mode).resize(shape[::-1], Image.Resampling.BOX))


def rows(images: Sequence[Array] | Array) -> Array:
    """Images of bytes as one row each, from 0 to 1."""
    return np.divide(images, 255.0).reshape(len(images), -1)
