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
    """The image as bytes in mode "L" or "RGB", stretched to `shape` by averaging. What is transparent becomes white."""
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    elif image.mode == "LAB":  # Pillow has no way from here straight to grey
        image = image.convert("RGB")
    return np.asarray(image.convert(mode).resize(shape[::-1], Image.Resampling.BOX))


def rows(images: Sequence[Array] | Array) -> Array:
    """Images of bytes as one row each, from 0 to 1."""
    return np.divide(images, 255.0).reshape(len(images), -1)


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white and a floating-point one black."""
    if image.mode == "I" and image.format == "TIFF":
        raise ValueError("its pixels are signed or 32-bit integers, for which no value is known to mean white")
    levels = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if not 0 <= levels.min() <= levels.max() <= white:
        raise ValueError(f"its pixels should run from 0 to {white} but run from {levels.min()} to {levels.max()}")
    return Image.fromarray(np.rint(levels * (255 / white)).astype(np.uint8))
