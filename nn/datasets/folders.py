"""A user's own images, in a folder with one subfolder per class."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from nn.datasets.dataset import Dataset
from nn.datasets.decoding import read_image
from nn.datasets.pixels import Size, height_and_width, pixels, rows

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".jp2", ".webp", ".avif", ".heic", ".heif"}
SUFFIXES = PHOTO_SUFFIXES | {".png", ".gif", ".bmp", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".pnm"}
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}


def image_folder(
    path: str | os.PathLike[str],
    size: Size = 28,
    color: bool = False,
    classes: Sequence[str] | None = None,
    skip_broken: bool = False,
) -> Dataset:
    """The images under `path/<class>/`, upright, stretched to `size`, and grey unless `color`.

    `classes` picks subfolders and fixes their numbers; by default it is every one that holds an image, by name.
    Hidden files and files with other suffixes are ignored. An image that cannot be read is an error, unless
    `skip_broken`. The result's `files` lists those that were read.
    """
    root, shape = Path(path).expanduser(), height_and_width(size)
    listing = _files_by_class(root, classes)
    # Pillow goes by content, and would hand PostScript that is named .jpg to Ghostscript.
    formats = sorted({kind for suffix, kind in Image.registered_extensions().items() if suffix in SUFFIXES})
    images, labels, files, broken = [], [], [], []
    for label, listed in enumerate(listing.values()):
        for file in listed:
            try:
                images.append(pixels(read_image(file, formats, max(shape)), shape, "RGB" if color else "L"))
            except Exception as error:  # on a malformed file, Pillow's decoders raise errors of every kind
                reason = "not in a format that Pillow reads" if isinstance(error, UnidentifiedImageError) else error
                broken.append(f"\n  {file.relative_to(root)}: {reason}")
            else:
                labels.append(label)
                files.append(file)
    if broken and not (skip_broken and images):
        hint = ", or pass skip_broken=True" if images else ""
        raise ValueError(
            f"{len(broken)} of the images in {root} cannot be read. Remove them or convert them to PNG{hint}."
            + "".join(broken[:20])
        )
    return Dataset(rows(images), np.array(labels), tuple(listing), images[0].shape, np.array(files, dtype=object))


def _files_by_class(root: Path, classes: Sequence[str] | None) -> dict[str, list[Path]]:
    found = {entry.name: list(_images_under(entry)) for entry in _visible(root) if entry.is_dir()}
    found = {name: files for name, files in found.items() if files}
    if not found:
        raise ValueError(
            f"{root} has no subfolder with images. Expected one per class, as in {root / 'cat' / '1.jpg'}."
        )
    if classes is None:
        # With no images directly in it, a lone folder or one called "train" holds the classes and is not one.
        for name, files in found.items():
            if (len(found) == 1 or name.lower() in SPLITS) and all(file.parent != root / name for file in files):
                raise ValueError(
                    f"Expected a subfolder per class in {root}, but {name!r} seems to hold the classes. "
                    f"Pass {root / name}, or name the classes with classes={list(found)}."
                )
        return found
    if isinstance(classes, str) or not 0 < len(classes) == len(set(classes) & set(found)):
        raise ValueError(f"classes must list different subfolders with images, from {list(found)}, but is {classes!r}.")
    return {name: found[name] for name in classes}


def _images_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    above = (*above, folder.resolve())
    for entry in _visible(folder):
        if not entry.is_dir():
            if entry.suffix.lower() in SUFFIXES:
                yield entry
        elif not any(each.is_relative_to(entry.resolve()) for each in above):  # a link may lead back up
            yield from _images_under(entry, above)


def _visible(folder: Path) -> list[Path]:
    """A folder's entries in the same order on every system, less those that tools and archives leave behind."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name != "__MACOSX")
    return sorted(entries, key=lambda entry: (entry.name.casefold(), entry.name))
