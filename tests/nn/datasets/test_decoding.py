"""Image files that Pillow alone would misread. They are written byte by byte, since it cannot write them."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from nn.datasets import decoding, image_folder

SHADES = np.array([[0, 1], [2, 3]]) / 3


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / "class").mkdir()
        (tmp_path / "class" / name).write_bytes(content)
        return image_folder(tmp_path, size=2).images[0]

    return read


def directory(numbers, extra=b""):
    """A TIFF header and its tags, which is also the form of EXIF."""
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, number) for tag, number in sorted(numbers.items())) + extra
    return b"II*\0" + struct.pack("<IH", 8, len(entries) // 12) + entries + bytes(4)


def tiff(body, bits, white_is_zero=False, sample_format=1, orientation=1, planar=1):
    tags = {256: 2, 257: 2, 258: bits, 262: int(not white_is_zero), 273: 0, 274: orientation, 279: len(body)}
    tags |= {284: planar, 339: sample_format}
    return directory(tags | {273: len(directory(tags))}) + body


def png(levels, transparent):
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 2, 2, 16, 0 if levels.ndim == 2 else 2, 0, 0, 0),
        b"tRNS": np.array(transparent, ">u2").tobytes(),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks.items()
    )


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tag_of_the_wrong_type_does_not_keep_a_photo_sideways(kind, orientation, read):
    stored = Image.fromarray(np.uint8(SHADES * 255)).resize((32, 32), Image.Resampling.NEAREST)
    resolution_as_text = struct.pack("<HHI4s", 282, 2, 3, b"72")
    stored.save(file := io.BytesIO(), kind, exif=b"Exif\0\0" + directory({274: orientation}, resolution_as_text))
    stored.getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(stored))[::16, ::16] / 255
    assert read(f"photo.{kind}", file.getvalue()) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "content",
    [
        tiff(((1 - SHADES) * 65535).round().astype("<u2").tobytes(), 16, white_is_zero=True),
        tiff(np.rot90((1 - SHADES) * 65535).round().astype("<u2").tobytes(), 16, white_is_zero=True, orientation=6),
        tiff((1 - SHADES).astype("<f4").tobytes(), 32, white_is_zero=True, sample_format=3),
        tiff(bytes([255, 170, 85, 0]), 8, white_is_zero=True),
        tiff(bytes.fromhex("000555aaafff"), 12),
    ],
    ids=["16 bits", "sideways", "floats", "8 bits", "12 bits"],
)
def test_a_tiff_says_what_white_is(content, read):
    assert read("scan.tif", content) == pytest.approx(SHADES)


def test_a_transparent_shade_is_told_from_its_neighbour(read):
    content = png(np.array([[0x5555, 0x5556], [0, 0xFFFF]]), 0x5555)
    assert read("deep.png", content) == pytest.approx(np.array([[1, 1 / 3], [0, 1]]))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("signed.tif", tiff(bytes([128, 213, 42, 127]), 8, sample_format=2), "signed"),
        ("keyed.png", png(np.zeros((2, 2, 3)), [0x5500] * 3), "transparent"),
    ],
    ids=["signed", "keyed"],
)
def test_what_cannot_be_read_right_is_refused_by_name(name, content, reason, read):
    with pytest.raises(ValueError, match=f"{name}: .*{reason}"):
        read(name, content)


def test_what_an_old_pillow_misreads_is_refused(read, monkeypatch):
    monkeypatch.setattr(decoding, "_IS_OLD_PILLOW", True)
    with pytest.raises(ValueError, match=r"planar\.tif: Pillow .* misreads"):
        read("planar.tif", tiff(bytes([255, 170, 85, 0]), 8, white_is_zero=True, planar=2))
