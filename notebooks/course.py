"""The furniture of the notebooks: panels, sliders, and the check under each exercise."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import Markdown, display

import autograd


def panels(count: int, height: float = 3.4) -> Any:
    """A row of `count` matplotlib Axes that fits the page, or the only one."""
    return plt.subplots(1, count, figsize=(min(4.8 * count, 10), height), dpi=80, layout="constrained")[1]


def sliders(picture: Callable[..., Any], **knobs: tuple[Sequence[Any], Any]) -> None:
    """Show the figure that `picture` draws, and draw it again whenever a slider moves.

    Each knob is an argument of `picture`, given as `(choices, first choice)`. The figure is an ordinary output, so it
    stays in a saved notebook. A slider needs a kernel; with GLASSGRAD_STILL set, a caption takes its place.
    """
    controls = {
        name: ipywidgets.SelectionSlider(
            options=[(str(choice), choice) for choice in choices],
            value=first,
            description=name.replace("_", " "),
            continuous_update=False,
            style={"description_width": "7em"},
            layout={"width": "32em"},
        )
        for name, (choices, first) in knobs.items()
    }

    def figure() -> Any:
        picture(**{name: control.value for name, control in controls.items()})
        drawn = plt.gcf()
        plt.close(drawn)  # or the notebook would show it a second time
        return drawn

    if os.environ.get("GLASSGRAD_STILL"):
        settings = ", ".join(f"{control.description} = {control.label}" for control in controls.values())
        display(Markdown(f"*Shown with {settings}. Run the notebook to move the sliders.*"))
    else:
        display(ipywidgets.VBox(list(controls.values())))
    shown = display(figure(), display_id=True)
    for control in controls.values():
        control.observe(lambda _: shown.update(figure()), "value")


def check(answer: Any, expected: Any) -> None:
    """Say whether `answer` is right. `expected` is the numbers that it should equal, or a function that judges it."""
    if any(part is ... for part in np.asarray(answer, dtype=object).flat):
        print("Not yet: put your answer in place of the three dots.")
    elif expected(answer) if callable(expected) else _same(answer, expected):
        print("Correct!")
    else:
        print("Not yet: that is not it. Try again, or open the solution below.")


def _same(answer: Any, expected: Any) -> bool:
    answer, expected = autograd.numbers(answer), autograd.numbers(expected)
    return np.shape(answer) == np.shape(expected) and np.allclose(answer, expected, rtol=1e-4, atol=1e-9)
