"""`step_through`: a page that plays the forward pass and then the backward pass."""

from __future__ import annotations

import base64
import html
import json
import os
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from autograd.core.value import Value
from autograd.diagrams.picture import Picture
from autograd.diagrams.rendering import Diagram, suffix_of
from autograd.diagrams.sketch import Opened, check_choice, sketch
from autograd.diagrams.steps import Narrator
from autograd.diagrams.survey import check_value

NOTEBOOK_WIDTH, PANEL_HEIGHT, ROW_HEIGHT = 900, 170, 40  # pixels
NOTEBOOK_BARS, SHORTEST_FRAME = 140, 440  # what a notebook's menus and tabs take of the window; the least that works
SCRIPTS = ("picture.js", "panel.js", "camera.js", "controls.js")


@np.errstate(all="ignore")
def step_through(
    root: Value,
    show: str = "backward",
    *,
    local: bool | None = None,
    detail: str = "auto",
    direction: str = "auto",
    max_nodes: int | None = None,
    opened: Opened = False,
) -> Stepper:
    """Play the computation of `root` and of its gradients, node by node. The options are those of `draw`.

    With `show="forward"` it stops after the forward pass, and with "graph" it goes through the formulas alone.
    `local` is on if there is a backward pass, unless you say otherwise.

    The result shows itself in a notebook, and `export("pass.html")` writes a page that needs no Python or network.
    """
    check_choice("show", show, ("graph", "forward", "backward"))
    check_value(root, "root")
    shown, local = sketch(root, detail, max_nodes, opened), show == "backward" if local is None else local
    live = Picture(shown, show, local, "right" if direction == "auto" else direction, live=True)
    still = Picture(shown, show, local, direction)
    return Stepper(live.diagram(), Narrator(live).steps(), still.diagram(), shown.root.name)


def _asset(name: str) -> str:
    return files("autograd.diagrams").joinpath("page").joinpath(name).read_text(encoding="utf-8")


class Stepper:
    """What `step_through` returns. `html` is the whole page."""

    def __init__(self, live: Diagram, steps: list[dict[str, Any]], still: Diagram, name: str) -> None:
        svg = live.pipe("svg", encoding="utf-8")
        width, height = map(float, re.findall(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg)[0])
        self._height = round(min(max(height * min(1.15, NOTEBOOK_WIDTH / width), 260), 480))
        self._height += PANEL_HEIGHT + ROW_HEIGHT * min(8, max(len(step.get("rows", ())) for step in steps))
        self._still = still
        self.html = Template(_asset("page.html")).substitute(
            title=html.escape(f"Backpropagation from {name}"),
            style=_asset("style.css"),
            picture=svg[svg.index("<svg") :],
            steps=json.dumps(steps, ensure_ascii=False).replace("<", "\\u003c"),  # or a label could end the script
            script="\n".join(map(_asset, SCRIPTS)),
        )

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a file whose name ends in .html."""
        suffix_of(path, ("html", "htm"))
        Path(path).write_bytes(self.html.encode())
        return Path(path)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None, **_: Any) -> Any:
        png, width = self._still._still_picture()
        # The floor is for editors whose window is only as tall as the output, where the frame would shrink for ever.
        height = f"min({self._height}px, max({SHORTEST_FRAME}px, 100vh - {NOTEBOOK_BARS}px))"
        # An untrusted notebook strips the frame, and then nothing hides the still picture that follows it.
        page = (
            "<div><style>iframe.glassgrad-stepper + img { display: none !important; }</style>"
            f'<iframe class="glassgrad-stepper" title="Backpropagation, step by step" sandbox="allow-scripts" '
            f'style="width: 100%; height: {height}; border: 0" srcdoc="{html.escape(self.html)}"></iframe>'
            f'<img width="{width}" alt="The finished pass. Trust this notebook to step through it." '
            f'src="data:image/png;base64,{base64.b64encode(png).decode()}"></div>'
        )
        return {"text/html": page, "image/png": png}, {"image/png": {"width": width}}

    def __repr__(self) -> str:
        return "<Stepper: show it in a notebook, or export() it to an .html file>"
