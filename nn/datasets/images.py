"""Doodles of cats and dogs, handwritten digits, and the IDX format that the digits come in."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from autograd.weights import Array
from nn.datasets.dataset import Dataset
from nn.datasets.pixels import Size, height_and_width, pixels, rows
from nn.datasets.sources import fetch

IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def doodles(size: Size = 28) -> Dataset:
    """1,000 doodles of cats, then 1,000 of dogs, white on black. A `size` other than 28 resamples them.

    From the Quick, Draw! data set, by Google and the game's players. CC BY 4.0.
    """
    shape = height_and_width(size)
    data = fetch("quickdraw-cat-dog", "cats1000.bin") + fetch("quickdraw-cat-dog", "dogs1000.bin")
    images = np.frombuffer(data, np.uint8).reshape(-1, 28, 28)
    return Dataset(_resampled(images, shape), np.repeat([0, 1], 1000), ("cat", "dog"), shape)


def digits(size: Size = 28) -> Dataset:
    """The 10,000 handwritten digits of MNIST's test set, white on black. A `size` other than 28 resamples them.

    By LeCun and Cortes.
    """
    shape = height_and_width(size)
    names = "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"
    images, labels = (_parse_idx(fetch("mnist", name), name) for name in names)
    return Dataset(_resampled(images, shape), labels.astype(int), tuple("0123456789"), shape)


def read_idx(path: str | os.PathLike[str]) -> Array:
    """The array in an IDX file, gzipped or not, with the file's own shape and type of number."""
    return _parse_idx(Path(path).read_bytes(), path)


def _parse_idx(data: bytes, name: object) -> Array:
    """IDX is two zero bytes, a type code, the number of axes, the length of each, then big-endian numbers."""
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        zeros, code, axes = struct.unpack_from(">HBB", data)
        if zeros or code not in IDX_TYPES:
            raise ValueError(f"{name} is not an IDX file: expected two zero bytes and a type, but got {data[:4]!r}.")
        shape = struct.unpack_from(f">{axes}I", data, 4)
    except (EOFError, gzip.BadGzipFile, struct.error, zlib.error) as error:
        raise ValueError(f"{name} is truncated or damaged: {error}. Copy it again.") from error
    dtype, body = np.dtype(IDX_TYPES[code]), memoryview(data)[4 + 4 * axes :]
    if len(body) != (needed := math.prod(shape) * dtype.itemsize):
        raise ValueError(
            f"{name} is truncated or damaged: shape {shape} needs {needed:,} bytes but it has {len(body):,}. "
            "Copy it again."
        )
    return np.frombuffer(body, dtype).reshape(shape).astype(dtype.newbyteorder("="))


def _resampled(images: Array, shape: tuple[int, int]) -> Array:
    return rows(images if shape == images.shape[1:] else [pixels(Image.fromarray(image), shape) for image in images])
