"""The file itself: safetensors, with a format version, a checksum and some JSON in the metadata."""

from __future__ import annotations

import errno
import hashlib
import json
import os
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from autograd.weights import Array
from nn.storage.constants import DTYPES, decode
from nn.storage.contents import Record

VERSION = 2


@dataclass
class Saved:
    version: int
    architecture: dict[str, Record]
    weights: dict[str, Array]
    constants: dict[str, Any]


def write(path: Path, architecture: dict[str, Record], constants: dict[str, Any], tensors: dict[str, Array]) -> None:
    tensors = {name: np.array(array, order="C") for name, array in tensors.items()}
    metadata = {
        "glassgrad.version": str(VERSION),
        "glassgrad.architecture": json.dumps(architecture),
        "glassgrad.constants": json.dumps(constants),
    }
    metadata["glassgrad.checksum"] = _checksum(metadata, tensors)
    _replace_file(path, safetensors.numpy.save(tensors, metadata))


def _checksum(metadata: dict[str, str], tensors: dict[str, Array]) -> str:
    arrays = {name: np.asarray(x, x.dtype.newbyteorder("<")) for name, x in sorted(tensors.items())}
    texts = [metadata.get(f"glassgrad.{key}") for key in ("version", "architecture", "constants")]
    digest = hashlib.sha256(
        json.dumps([*texts, *([name, x.dtype.str, x.shape] for name, x in arrays.items())]).encode()
    )
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()


def read(path: Path) -> Saved:
    with path.open("rb") as stream:
        start = stream.read(9)
    if start[8:] != b"{":  # safetensors opens with eight bytes of length, then JSON
        if len(start) < 9:
            raise damaged(path, f"it has only {len(start)} bytes")
        raise ValueError(
            f"{path} is not a glassgrad model: expected safetensors from nn.save, but it starts {start!r}."
        )
    try:
        with safe_open(path, framework="numpy") as file:
            metadata, names = file.metadata() or {}, file.keys()
            version = _version(metadata, path)
            if odd := {file.get_slice(name).get_dtype() for name in names} - DTYPES:
                raise damaged(path, f"it has a tensor of type {odd.pop()}")
            tensors = {name: file.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise damaged(path, str(error)) from error
    if version > 1 and metadata.get("glassgrad.checksum") != _checksum(metadata, tensors):
        raise damaged(path, "its contents do not match its checksum")
    try:
        architecture = {name: dict(record) for name, record in json.loads(metadata["glassgrad.architecture"]).items()}
        codes = json.loads(metadata["glassgrad.constants"]) if version > 1 else {}
        constants = {name: decode(code, tensors) for name, code in codes.items()}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(path, f"its metadata cannot be read ({error!r})") from error
    if odd := {str(array.dtype) for array in tensors.values()} - {"float32", "float64"}:
        raise damaged(path, f"its weights should be float32 or float64 but some are {odd.pop()}")
    return Saved(version, architecture, tensors, constants)


def _version(metadata: dict[str, str], path: Path) -> int:
    if not any(key.startswith("glassgrad.") for key in metadata):
        raise ValueError(
            f"{path} is not a glassgrad model: it is a safetensors file that nn.save did not write. "
            "Read it with safetensors.numpy.load_file, and assign its arrays to layer.weight and layer.bias."
        )
    version = metadata.get("glassgrad.version", "")
    if not version.isdecimal() or int(version) < 1:
        raise damaged(path, f"its format version is {version!r}")
    if int(version) > VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the {VERSION} that this glassgrad reads; "
            "upgrade glassgrad."
        )
    return int(version)


def damaged(path: Any, detail: str) -> ValueError:
    return ValueError(f"{path} is truncated or damaged: {detail}. Copy or save it again.")


def _replace_file(path: Path, data: bytes) -> None:
    """Write beside the file and rename, so that a reader, or a crash, sees the old bytes or the new and never a mix."""
    target = path.resolve()  # a link stays a link
    # A rename would also replace what a plain write must not: a device, or a file marked read-only.
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        code = errno.EISDIR if target.is_dir() else errno.EACCES
        raise OSError(code, "Expected a file that may be overwritten; choose another name", str(path))
    prefix = (
        f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}."  # the name itself may be too long to extend
    )
    for left_behind in target.parent.glob(f"{prefix}*.tmp"):  # by a save that was killed
        with suppress(OSError):
            left_behind.unlink()
    try:
        while not _write_through(target.with_name(f"{prefix}{secrets.token_hex(8)}.tmp"), target, data):
            pass
    except OSError as error:
        error.filename = str(path)  # the user never chose the draft's name
        raise


def _write_through(draft: Path, target: Path, data: bytes) -> bool:
    """False if the draft went missing, as when another save to the same path took it for one that was left behind."""
    stream = draft.open("xb")
    try:
        with stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except FileNotFoundError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True
