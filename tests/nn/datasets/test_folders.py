"""A user's own folder of images."""

import os

import numpy as np
import pytest
from PIL import Image

from nn.datasets import image_folder

QUARTERS = np.array([[0, 85], [170, 255]], np.uint8)


def picture(height=32, width=32):
    return Image.fromarray(QUARTERS).resize((width, height), Image.Resampling.NEAREST)


@pytest.fixture
def put(tmp_path):
    def put(name, content=None, **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            (content or picture()).save(path, **options)
        return path

    return put


def test_every_size_mode_and_suffix_gives_the_same_pixels(put, tmp_path):
    levels = np.asarray(picture())
    see_through = Image.merge("LA", [Image.new("L", (32, 32)), Image.fromarray(255 - levels)])
    palette = Image.fromarray(levels // 85).convert("P")
    palette.putpalette([0] * 3 + [85] * 3 + [170] * 3 + [0] * 3)
    sideways = Image.Exif()
    sideways[0x0112] = 6
    files = [
        put("a/tiny.png", picture(2, 2)),
        put("a/wide.BMP", picture(6, 200).convert("RGB")),
        put("a/large.JPG", picture(1280, 960).convert("RGB"), quality=95),
        put("a/print.Jpeg", picture().convert("CMYK"), quality=95),
        put("a/phone.jpg", picture(64, 32).rotate(90, expand=True), exif=sideways, quality=95),
        put("a/scan.tif", picture(64, 32).rotate(90, expand=True), exif=sideways),
        put("a/misnamed.jpg", format="PNG"),
        put("a/alpha.PNG", see_through),
        put("a/colour alpha.webp", see_through.convert("RGBA"), lossless=True),
        put("a/palette.gif", palette, transparency=3),
        put("a/moving.gif", save_all=True, append_images=[picture().rotate(180)]),
        put("a/deep.png", Image.fromarray(levels.astype(np.uint16) * 257)),
        put("a/float.TIFF", Image.fromarray(levels.astype(np.float32) / 255)),
        put("a/lab.tif", picture().convert("RGB").convert("LAB")),
        put("a/2024/été.pgm"),
    ]
    for color in (False, True):
        data = image_folder(tmp_path, size=2, color=color)
        assert sorted(data.files) == sorted(files) and data.image_shape == ((2, 2, 3) if color else (2, 2))
        for file, image in zip(data.files, data.images, strict=True):
            assert np.abs(image.T - QUARTERS.T / 255).max() < 0.02, file.name


def test_colour_and_shape_are_kept_in_order(put, tmp_path):
    put("red/1.png", Image.new("RGB", (9, 9), (255, 0, 51)))
    put("white/1.png", Image.new("1", (9, 9), 1))
    data = image_folder(tmp_path, size=(2, 5), color=True)
    assert data.X.shape == (2, 30) and data.images.shape == (2, 2, 5, 3)
    assert data.images[:, 1, 4].tolist() == [[1, 0, 0.2], [1, 1, 1]]


def test_strays_are_ignored_and_classes_go_by_name(put, tmp_path):
    for name in ("Dog/2.png", "Dog/1.png", "cat/1.png", "cover.png", ".cache/1.png", "cat/.ipynb_checkpoints/1.png"):
        put(name)
    for name in (".DS_Store", "cat/Thumbs.db", "cat/._1.png", "cat/notes.txt", "__MACOSX/cat/1.png", "docs/paper.pdf"):
        put(name, b"not an image")
    (tmp_path / "empty").mkdir()
    data = image_folder(str(tmp_path))
    assert data.classes == ("cat", "Dog") and data.y.tolist() == [0, 1, 1] and data.X.shape == (3, 784)
    assert [file.name for file in data.files] == ["1.png", "1.png", "2.png"]
    assert image_folder(tmp_path, classes=["Dog", "cat"]).y.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match=r"from \['cat', 'Dog'\]"):
        image_folder(tmp_path, classes=["dog"])


def test_broken_images_are_named_and_not_dropped_unasked(put, tmp_path):
    whole = put("a/good.png", Image.effect_noise((64, 64), 50)).read_bytes()
    put("a/cut.png", whole[: len(whole) // 2])
    put("a/empty.jpg", b"")
    put("a/photo.HEIC", b"\0\0\0\x18ftypheic")
    put("a/script.jpg", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n")
    put("a/unscaled.tif", Image.new("F", (4, 4), 200.0))
    put("a/wide.tif", Image.new("I", (4, 4), 200))
    with pytest.raises(ValueError, match=r"(?s)6 of.*cut.png.*empty.jpg.*HEIC.*script.jpg: not in.*unscaled.*wide"):
        image_folder(tmp_path)
    assert [file.name for file in image_folder(tmp_path, skip_broken=True).files] == ["good.png"]


def test_the_wrong_folder_is_noticed(put, tmp_path):
    put("pets/train/cat/1.png")
    put("pets/test/cat/1.png")
    for folder in (tmp_path, tmp_path / "pets"):
        with pytest.raises(ValueError, match="seems to hold the classes"):
            image_folder(folder)
    with pytest.raises(ValueError, match="no subfolder with images"):
        image_folder(tmp_path / "pets/train/cat")
    with pytest.raises(FileNotFoundError):
        image_folder(tmp_path / "absent")
    with pytest.raises(ValueError, match="size must be at least 1"):
        image_folder(tmp_path / "pets/train", size=0)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_links_are_followed_but_not_in_circles(put, tmp_path):
    put("pets/cat/1.png")
    put("pets/dog/1.png")
    (tmp_path / "pets/cat/more").symlink_to(put("elsewhere/2.png").parent)
    (tmp_path / "pets/cat/up").symlink_to(tmp_path / "pets")
    assert image_folder(tmp_path / "pets").y.tolist() == [0, 0, 1]
