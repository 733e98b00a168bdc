"""A Graphviz graph that renders with no Graphviz installed."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import graphviz

from autograd.diagrams.palette import FONT, INK, PAPER
from autograd.support.forks import hold_during_fork

FORMATS = ("svg", "png", "pdf", "dot")
# What the Graphviz inside pygraphviz can write. It lists json, xdot and vrml too, but they crash the process.
PIPED_FORMATS = (
    *("svg", "svgz", "svg_inline", "png", "jpg", "jpeg", "jpe", "gif", "wbmp", "pdf", "ps", "ps2", "eps", "fig", "pic"),
    *("pov", "tk", "dot", "gv", "canon", "plain", "plain-ext", "json0", "dot_json", "xdot_json"),
    *("cmap", "cmapx", "cmapx_np", "imap", "imap_np"),
)
PIXELS_PER_POINT = 2
LONGEST_PNG_SIDE = 8000  # pixels
NOTEBOOK_WIDTH = 800

_lock = hold_during_fork(threading.RLock())  # Graphviz keeps its state in globals


def suffix_of(path: str | os.PathLike[str], allowed: tuple[str, ...]) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in allowed:
        endings = ", ".join(f".{each}" for each in allowed)
        raise ValueError(f"The file name gives the format, so it must end in {endings}, but it is {str(path)!r}.")
    return suffix


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """The bundled Fontconfig grumbles about a newer system's settings. It writes from C, past `sys.stderr`."""
    with tempfile.TemporaryFile() as caught:
        original = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
            caught.seek(0)
            lines = caught.read().decode(errors="replace").splitlines(keepends=True)
            sys.stderr.writelines(line for line in lines if not line.startswith("Fontconfig"))


class Diagram(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that shows itself in a notebook and exports to a file."""

    @classmethod
    def _on_paper(cls, **attributes: str) -> Diagram:
        """An empty diagram. It brings its own white ground, so it reads the same on a light page and a dark one."""
        type_ = {"fontname": FONT, "fontcolor": INK}
        graph_attr = {"bgcolor": PAPER, "pad": "0.2", **type_, **attributes}
        return cls(engine=attributes.get("layout"), graph_attr=graph_attr, node_attr=type_, edge_attr=type_)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the picture as svg, png, pdf or dot, as the suffix of `path` says."""
        suffix = suffix_of(path, FORMATS)
        Path(path).write_bytes(self.source.encode() if suffix == "dot" else self.pipe(suffix))
        return Path(path)

    def pipe(self, format: str | None = None, *, encoding: str | None = None, engine: str | None = None) -> Any:
        """The rendered picture, as bytes, or as text if an `encoding` is given."""
        format, engine, graph = format or self.format, engine or self.engine, self.copy()
        if format == "png":
            dpi = 72 * PIXELS_PER_POINT
            graph.graph_attr = {"dpi": str(dpi), "size": f"{LONGEST_PNG_SIDE / dpi:.0f}", **graph.graph_attr}
        if find_spec("pygraphviz") is None:
            return graphviz.Digraph.pipe(graph, format=format, engine=engine, encoding=encoding, quiet=True)
        if str(format).partition(":")[0] not in PIPED_FORMATS:
            raise ValueError(f"A diagram cannot be rendered as {format!r}; use one of {', '.join(PIPED_FORMATS)}.")
        import pygraphviz

        with _lock, _without_font_warnings():
            data = pygraphviz.AGraph(string=graph.source).draw(format=format, prog=engine)
        return data.decode(encoding) if encoding else data

    def _render(self, engine: str, format: str, filepath: str, outfile: Any = None, **_: Any) -> str:
        """The last step of `Digraph.render` and `view`, which would otherwise look for a `dot` program."""
        target = Path(outfile or f"{filepath}.{format}")
        target.write_bytes(self.pipe(format, engine=engine))
        return str(target)

    def _still_picture(self) -> tuple[bytes, int]:
        """A PNG, and the width at which to show it."""
        png = self.pipe("png")
        return png, int.from_bytes(png[16:20], "big") * 96 // (72 * PIXELS_PER_POINT)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None, **_: Any) -> Any:
        png, width = self._still_picture()  # an untrusted notebook hides SVG
        svg = self.pipe("svg", encoding="utf-8")
        if width > NOTEBOOK_WIDTH:  # JupyterLab would cut it off; with no size of its own it fits the cell
            svg = re.sub(r'<svg width="[^"]*" height="[^"]*"', "<svg", svg, count=1)
        return {"image/svg+xml": svg, "image/png": png}, {"image/png": {"width": width}}

    def __repr__(self) -> str:
        return "<Diagram: show it in a notebook, or export() it to a file>"
