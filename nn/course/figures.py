"""Figures for a notebook's page, and sliders that redraw them."""

from __future__ import annotations

import copy
import io
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from types import FunctionType
from typing import Any

import matplotlib.pyplot as plt
import numpy as np


def panels(count: int, height: float = 3.4) -> Any:
    """A row of `count` matplotlib Axes that fits the page, or the only one."""
    return plt.subplots(1, count, figsize=(min(4.8 * count, 10), height), dpi=80, layout="constrained")[1]


def sliders(picture: Callable[..., Any], **knobs: tuple[Sequence[Any], Any]) -> None:
    """Show the figure that `picture` draws, and draw it again whenever a slider moves.

    Each knob is an argument of `picture`, given as `(choices, first choice)`. `picture` goes on seeing the notebook's
    variables as they are now. With GLASSGRAD_STILL set, or without ipywidgets, a caption takes the sliders' place.
    """
    from IPython.display import publish_display_data

    publish: Callable[[dict[str, Any]], None] = publish_display_data
    picture = _with_own_variables(picture)
    png = _png(picture, {name: first for name, (_, first) in knobs.items()})
    shown: dict[str, Any] = {"image/png": png, "text/plain": "<Figure>"}
    installed = find_spec("ipywidgets") is not None
    if installed and not os.environ.get("GLASSGRAD_STILL"):
        shown = _live(picture, knobs, png)._repr_mimebundle_() | shown  # the PNG is for viewers that have no widgets
    else:
        settings = ", ".join(f"{_spoken(name)} = {first}" for name, (_, first) in knobs.items())
        way = "Run the notebook" if installed else "Install ipywidgets and restart Jupyter"
        publish({"text/markdown": f"*Shown with {settings}. {way} to move the sliders.*"})
    publish(shown)


def _live(picture: Callable[..., Any], knobs: dict[str, tuple[Sequence[Any], Any]], png: bytes) -> Any:
    """The sliders above the picture. It is a widget too, as a reloaded page loses track of an ordinary output."""
    import ipywidgets

    controls = {
        name: ipywidgets.SelectionSlider(
            options=[(str(choice), choice) for choice in choices],
            value=first,
            description=_spoken(name),
            continuous_update=False,
            style={"description_width": "7em"},
            layout={"width": "32em", "max_width": "95%"},
        )
        for name, (choices, first) in knobs.items()
    }
    image, messages = ipywidgets.Image(value=png, layout={"align_self": "flex-start"}), ipywidgets.Output()

    def redraw(_: object) -> None:
        messages.clear_output()
        with messages:  # which shows what is printed or raised
            try:
                image.value = _png(picture, {name: control.value for name, control in controls.items()})
            except BaseException:
                image.layout.display = "none"  # it belongs to other settings
                raise
            image.layout.display = None

    for control in controls.values():
        control.observe(redraw, "value")
    return ipywidgets.VBox([*controls.values(), image, messages])


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _png(picture: Callable[..., Any], settings: dict[str, Any]) -> bytes:
    """What `picture` draws. Its figures are closed, or the notebook would show them a second time."""
    others, file = set(plt.get_fignums()), io.BytesIO()
    try:
        picture(**settings)
        plt.gcf().savefig(file, format="png", bbox_inches="tight")
    finally:
        for number in set(plt.get_fignums()) - others:
            plt.close(number)
    return file.getvalue()


def _with_own_variables(picture: Callable[..., Any]) -> Callable[..., Any]:
    """`picture` with a copy of its global variables, so that no later cell can change its data or its helpers."""
    if not isinstance(picture, FunctionType):
        return picture
    notebook = picture.__globals__
    variables = dict(notebook)

    def kept(value: Any) -> Any:
        if isinstance(value, FunctionType) and value.__globals__ is notebook:
            function = FunctionType(value.__code__, variables, value.__name__, value.__defaults__, value.__closure__)
            function.__kwdefaults__ = value.__kwdefaults__
            return function
        return copy.copy(value) if isinstance(value, np.ndarray) else value

    variables.update({name: kept(value) for name, value in variables.items()})
    frozen: Callable[..., Any] = kept(picture)
    return frozen
