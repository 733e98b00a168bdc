"""An image file as the picture that a viewer would show. Pillow leaves some of what a file says to its caller."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import PIL
from PIL import Image
from PIL.ExifTags import Base as Tag

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_WHITE_IS_ZERO, _SIGNED = 0, 2  # a TIFF's PhotometricInterpretation and SampleFormat
_IS_OLD_PILLOW = tuple(map(int, PIL.__version__.split(".")[:2])) < (13, 1)  # which does not run on Python 3.10


def read_image(file: Path, formats: list[str], side: int) -> Image.Image:
    """The first frame, upright and in 8 bits, with enough detail to be shrunk to `side` pixels."""
    # Given a path and not a stream, Pillow maps a plain TIFF into memory, and scrambles it if it is stored sideways.
    with file.open("rb") as stream, Image.open(stream, formats=formats) as image:
        tiff = getattr(image, "tag_v2", {})
        if _SIGNED in tiff.get(Tag.SampleFormat, ()) or (tiff and image.mode == "I"):
            raise ValueError("its pixels are signed or 32-bit integers, for which no value is known to mean white")
        if "transparency" in image.info and image.tile and image.tile[0][3] == "RGB;16B":
            raise ValueError("it marks a 16-bit colour as transparent, and Pillow keeps too few bits to find it")
        if _IS_OLD_PILLOW and _needs_new_pillow(image, tiff):
            raise ValueError(f"Pillow {PIL.__version__} misreads the layout of its pixels, which 13.1 reads")
        # A JPEG decodes much faster at a fraction of its size. Eight times the result keeps the averages accurate.
        image.draft(None, (8 * side, 8 * side))
        image.load()
        # Pillow's exif_transpose also writes the other tags out again, and fails on any that has the wrong type.
        turn = _UPRIGHT.get(image.getexif().get(Tag.Orientation, 1))
        picture = _eight_bits(image, tiff) if image.mode.startswith(("I", "F")) else image
        return picture if turn is None else picture.transpose(turn)


def _needs_new_pillow(image: Any, tiff: Mapping[int, Any]) -> bool:
    if not tiff:
        return "transparency" in image.info and any(tile[3] in ("L;2", "L;4") for tile in image.tile)
    if tiff.get(Tag.Compression, 1) != 1:
        return bool(image.mode == "F" and image.tag_v2.prefix == b"MM")  # its bytes are swapped twice
    is_inverted = tiff.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    return tiff.get(Tag.PlanarConfiguration) == 2 and (is_inverted or set(tiff.get(Tag.BitsPerSample, ())) != {8})


def _eight_bits(image: Image.Image, tiff: Mapping[int, Any]) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit picture white and a floating-point one black."""
    levels = np.asarray(image)
    top = 1 if image.mode == "F" else 2 ** tiff.get(Tag.BitsPerSample, (16,))[0] - 1
    if not 0 <= levels.min() <= levels.max() <= top:
        raise ValueError(f"its pixels should run from 0 to {top} but run from {levels.min()} to {levels.max()}")
    shades = np.rint(levels * (255 / top)).astype(np.uint8)
    if tiff.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
        shades = 255 - shades
    if "transparency" in image.info:
        shades[levels == image.info["transparency"]] = 255
    return Image.fromarray(shades)
