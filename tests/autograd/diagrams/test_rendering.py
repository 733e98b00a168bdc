import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graphviz
import pytest
from PIL import Image

from autograd import Value, draw
from autograd.diagrams import rendering
from tests.autograd.diagrams.graphs import LABELS, example


@pytest.mark.parametrize(
    ("name", "start"), [("g.svg", b"<?xml"), ("g.png", b"\x89PNG"), ("g.PDF", b"%PDF"), ("g.dot", b"digraph")]
)
def test_export_goes_by_suffix_and_needs_no_dot_program(tmp_path, monkeypatch, name, start):
    monkeypatch.setenv("PATH", "")
    assert draw(example()["L"]).export(tmp_path / name).read_bytes().startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg, \.png, \.pdf, \.dot"):
        draw(Value(1)).export(tmp_path / "graph.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("format", ["json", "xdot", "xdot1.4", "vrml", "webp", "tiff", "json:core"])
def test_a_format_that_would_crash_or_fail_is_refused(format):
    with pytest.raises(ValueError, match=r"use one of svg, .*png, .*pdf"):
        draw(Value(2) * 3 + 1).pipe(format)


def test_every_format_that_is_offered_works():
    diagram = draw(Value(2) * 3 + 1)
    assert [format for format in rendering.PIPED_FORMATS if not diagram.pipe(format)] == []


def test_it_is_a_digraph(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    diagram = draw(Value(1))
    diagram.node("extra", "my note")
    assert isinstance(diagram, graphviz.Digraph)
    assert "my note" in Path(diagram.render(tmp_path / "g", format="svg")).read_text(encoding="utf-8")


def test_without_pygraphviz_the_dot_program_is_asked_for(monkeypatch):
    monkeypatch.setattr(rendering, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(graphviz.ExecutableNotFound):
        draw(Value(1)).pipe("svg")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_labels_reach_a_pdf_as_typed(tmp_path):
    path = draw(sum(Value(1, label) for label in LABELS), "graph").export(tmp_path / "g.pdf")
    text = subprocess.run(["pdftotext", path, "-"], capture_output=True, encoding="utf-8", check=True).stdout
    assert [label for label in LABELS if label.replace(" ", "") not in text.replace(" ", "")] == []


def test_a_notebook_gets_svg_and_an_opaque_png():
    bundle, _ = draw(example()["L"])._repr_mimebundle_()
    assert "<svg" in bundle["image/svg+xml"]
    assert Image.open(io.BytesIO(bundle["image/png"])).convert("RGBA").getpixel((3, 3)) == (255, 255, 255, 255)


def test_the_first_picture_prints_nothing():
    code = "from autograd import *; draw(Value(1, 'θ₁') * 2)._repr_mimebundle_()"
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_threads_can_render_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: draw(example()["L"]).pipe("svg"), range(8)))) == 1
