"""`draw`: a picture of a network, as neurons or as layers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from autograd import Value
from autograd.arrays.interface import Shape
from autograd.diagrams import Diagram, palette
from autograd.diagrams.markup import cell, colour_key, footer, table, text
from autograd.diagrams.notation import counted, indexed, number, printable
from autograd.diagrams.palette import INK, LINE, MUTED, PAPER, Scale
from autograd.diagrams.sketch import check_choice
from autograd.support.arguments import count
from autograd.weights import Array
from nn.activations import name_of
from nn.layers import Embedding, Layer, Neuron, Sequential, flatten
from nn.layers.base import BuiltIn, Sizes, is_built_in
from nn.layers.sequential import name_of_ours
from nn.module import Module
from nn.parameters import Parameters

WIDEST_AUTO = 16  # neurons in a layer, past which "auto" draws layers
WIDEST = 32  # and past which a layer drawn as neurons shows only its ends
ENDS = 4
DEEPEST = 200
MOST_NUMBERS = 40  # weights that can be written on their edges
TAG_SIZE = np.array([0.5, 0.25])  # inches that one of them takes
_IN_THE_SHAPES = {"nin", "nout", "count", "width", "eps"}  # settings that a box need not spell out


def draw(
    model: Module, *, detail: str = "auto", bias: bool = False, weights: bool = False, shape: Shape | None = None
) -> Diagram:
    """Draw a network. The picture shows itself in a notebook, and `export(path)` saves it.

    detail: "neurons" gives a circle for each neuron, and edges whose colour and width show the weights. "layers" gives
        a box for each layer, with its shape, activation and number of weights. "auto" takes neurons if they are few.
    bias: draw each bias as the weight on an input that is always +1.
    weights: write each weight on its edge.
    shape: that of an example, such as `(1, 28, 28)`, for the sizes that the layers alone leave open.
    """
    check_choice("detail", detail, ("auto", "layers", "neurons"))
    if not isinstance(model, Module):
        way_out = "Use autograd.draw for a Value." if isinstance(model, Value) else "Pass an MLP, a Layer or the like."
        raise TypeError(f"nn.draw takes a Module but got a {type(model).__name__}. {way_out}")
    stages = list(_stages(model))
    if not 1 <= len(stages) <= DEEPEST:
        raise ValueError(f"nn.draw takes a model of 1 to {DEEPEST} layers but this one has {len(stages)}.")
    dense = all(type(stage) in (Layer, Neuron) for stage in stages)
    for before, after in pairwise(stages if dense else ()):
        if before.nout != after.nin:
            raise ValueError(f"{after!r} takes {after.nin} inputs but follows {before!r}; make the two sizes agree.")
    if detail == "auto":
        narrow = dense and max(stages[0].nin, *(stage.nout for stage in stages)) <= WIDEST_AUTO and len(stages) <= 8
        detail = "neurons" if narrow or (dense and (bias or weights)) else "layers"
    if detail == "layers":
        return _layers(stages, _shapes(stages, shape))
    if not dense:
        raise ValueError(
            'Only a stack of plain Layers can be drawn as neurons. Use detail="layers", '
            "or autograd.draw(model(x)) to see how this model is wired."
        )
    return _neurons(stages, bias, weights)


def _stages(model: Any) -> Iterator[Any]:
    """What runs, in order. A module with a `__call__` of its own is one stage, because its wiring is unknown."""
    if isinstance(model, Sequential) and type(model).__call__ is Sequential.__call__:
        for module in model.layers:
            yield from _stages(module)
    else:
        yield model


def _matrix(layer: Layer | Neuron) -> Array:
    """One row for each neuron: its weights, then its bias if it has one."""
    return layer._span.of(layer._span.weights.array).reshape(layer.nout, -1)


def _shown(width: int) -> list[int | None]:
    """The neurons of a layer that are drawn. None stands for those between the two ends."""
    return [*range(width)] if width <= WIDEST else [*range(ENDS), None, *range(width - ENDS, width)]


def _neurons(layers: list[Layer | Neuron], bias: bool, weights: bool) -> Diagram:
    widths = [layers[0].nin, *(layer.nout for layer in layers)]
    biased = [*(bias and layer._span.weights.biased for layer in layers), False]
    columns = [[*_shown(width), *[width] * has_bias] for width, has_bias in zip(widths, biased, strict=True)]
    edges = [
        (depth, source, target, float(_matrix(layer)[target, source]))
        for depth, layer in enumerate(layers)
        for target in _shown(widths[depth + 1])
        for source in columns[depth]
        if source is not None and target is not None
    ]
    if weights and len(edges) > MOST_NUMBERS:
        raise ValueError(
            f"weights=True has room for {MOST_NUMBERS} numbers but this picture has {len(edges):,}; "
            "read them from layer.weight."
        )
    scale, tallest = Scale.of(weight for *_, weight in edges), max(map(len, columns))
    pitch = 1.15 if weights else 0.8 if tallest <= 10 else 0.64  # inches
    gap = max(3.2 if weights else 1.9, 0.3 * pitch * tallest)
    hidden = any(None in column for column in columns)
    notes = [f"A layer of over {WIDEST} shows its first and last {ENDS}."] if hidden else []
    graph = Diagram._on_paper(
        layout="neato", outputorder="edgesfirst", label=footer(colour_key("weight", scale), notes)
    )
    graph.node_attr |= {"shape": "circle", "fixedsize": "shape", "width": "0.54", "style": "filled", "color": INK}
    places = {
        (depth, unit): (depth * gap, ((len(column) - 1) / 2 - row) * pitch)
        for depth, column in enumerate(columns)
        for row, unit in enumerate(column)
    }

    def put(name: str, label: str, place: Any, **look: str) -> None:
        graph.node(name, f"<{label}>", pos=f"{place[0]:.3f},{place[1]:.3f}!", tooltip=" ", **look)

    plain = {"shape": "plain", "style": "", "fixedsize": "false"}
    for (depth, unit), place in places.items():
        if unit is None:
            put(f"gap{depth}", text("⋮", 22, MUTED), place, **plain)
        elif unit == widths[depth]:
            put(f"n{depth}_{unit}", text("+1", 14, MUTED), place, style="filled,dashed", fillcolor=PAPER, color=LINE)
        else:
            letter = "x" if depth == 0 else "y" if depth == len(layers) else "a"
            layer = depth if letter == "a" and len(layers) > 2 and max(widths) < 10 else None
            name = indexed(letter, *([unit + 1] if widths[depth] > 1 else []), layer=layer)
            look = {"fillcolor": palette.INPUT, "penwidth": "2"} if depth == 0 else {"fillcolor": PAPER}
            put(f"n{depth}_{unit}", text(name, 13 if len(name) > 3 else 15), place, **look)
    for depth, width in enumerate(widths):
        title = "input" if depth == 0 else "output layer" if depth == len(layers) else f"hidden layer {depth}"
        size = counted(width, "feature") if depth == 0 else f"{width:,} × {_activation(layers[depth - 1])}"
        heading = table([cell(text(title, 14, bold=True)), cell(text(size, 12, MUTED))], cellpadding=1)
        put(f"title{depth}", heading, (depth * gap, (tallest - 1) / 2 * pitch + 0.7), **plain)
    for depth, source, target, weight in sorted(edges, key=lambda edge: abs(edge[3])):  # the strong ones on top
        stroke = 0.5 + (3.5 if len(edges) <= 100 else 2) * scale.strength(weight) ** 2
        look = {"color": scale.line(weight, palest=0.2), "penwidth": f"{stroke:.2f}", "tooltip": number(weight)}
        arrow = {"arrowsize": "0.55"} if len(edges) <= MOST_NUMBERS else {"arrowhead": "none"}
        graph.edge(f"n{depth}_{source}", f"n{depth + 1}_{target}", **look, **arrow)
    lines = [(np.array(places[d, source]), np.array(places[d + 1, target])) for d, source, target, _ in edges]
    for (depth, source, target, weight), spot in zip(edges, _clear_spots(lines) if weights else (), strict=False):
        tag = table([cell(text(number(weight, 2), 11))], bgcolor=scale.fill(weight), style="rounded")
        put(f"w{depth}_{source}_{target}", tag, spot, **plain)
    return graph


def _clear_spots(lines: list[tuple[Array, Array]]) -> Iterator[Array]:
    """For each line, the point on it that is furthest from the other lines and from the points chosen before."""
    shares = np.linspace(0.0, 1.0, 61)[:, None]
    points = np.array([start + shares * (end - start) for start, end in lines]) / TAG_SIZE
    taken = np.empty((0, 2))
    for i, own in enumerate(points[:, 11:-13]):  # away from the neurons and the arrowhead
        others = np.delete(points, i, axis=0).reshape(-1, 2)
        to_lines, to_tags = (np.abs(own[:, None] - each).max(2).min(1, initial=1.3) for each in (others, taken))
        best = own[np.argmax(to_lines + 3 * to_tags - 0.001 * np.abs(np.arange(len(own)) - len(own) / 2))]
        taken = np.vstack([taken, best])
        yield best * TAG_SIZE


def _activation(layer: Layer | Neuron) -> str:
    return printable(name_of(layer.activation))


def _shapes(stages: list[Any], given: Shape | None) -> list[Sizes | None]:
    """That of the input and of each stage's output, as far as they can be told without running the user's code."""
    if given is not None:
        given = tuple(count(n, "Each length in shape") for n in (given if isinstance(given, Iterable) else [given]))
    shapes: list[Sizes | None] = [given]
    for stage in stages:
        shape = shapes[-1]
        if not isinstance(stage, BuiltIn) or not is_built_in(stage):
            if stage is flatten:
                shape = None if shape is None or str in map(type, shape) else (math.prod(shape),)
            shapes.append(shape if name_of_ours(stage) else None)
            continue
        if shape is None:
            shape = shapes[-1] = stage._input_shape()
        if shape and type(stage) in (Layer, Neuron) and shape[:-1] == ("tokens",):  # it may be a single one
            shape = shape[-1:]
        shapes.append(None if shape is None else stage._output_shape(shape))
    return shapes


def _described(stage: Any) -> tuple[str, list[str]]:
    """The title of a stage's box, and the lines under it."""
    if not isinstance(stage, BuiltIn) or not is_built_in(stage):
        return printable(name_of(stage)), _held_layers(stage)
    shapes = [" × ".join(map(str, tensor.shape)) for tensor in stage._tensors().values()]
    if isinstance(stage, (Layer, Neuron)):
        parts = (f"{letter}: {shape}" for letter, shape in zip("Wb", shapes, strict=False))
        return f"dense {stage.nout:,}", [_activation(stage), ",  ".join(parts)]
    settings = [(key, x) for key, x in stage._arguments().items() if x and key not in _IN_THE_SHAPES]
    line = ", ".join(key if x is True else f"{key} {x}" for key, x in settings)
    tensors = [f"{name}: {shape}" for name, shape in zip(stage._tensors(), shapes, strict=True)]
    return type(stage).__name__, [line] * bool(line) + tensors


def _layers(stages: list[Any], shapes: list[Sizes | None]) -> Diagram:
    total = len(Parameters(stage.parameters() for stage in stages if isinstance(stage, Module)))
    summary = f"{counted(total, 'weight')} in all, biases included."
    graph = Diagram._on_paper(rankdir="LR" if len(stages) <= 6 else "TB", ranksep="0.3", label=footer("", [summary]))
    graph.node_attr |= {"shape": "box", "style": "rounded,filled", "margin": "0.18,0.1", "penwidth": "1.6"}
    graph.edge_attr |= {"color": LINE, "penwidth": "2", "arrowsize": "0.8"}
    sizes = [shape[0] if shape and len(shape) == 1 and type(shape[0]) is int else None for shape in shapes]

    def box(position: int, title: str, lines: list[str], **look: str) -> None:
        rows = [cell(text(title, 15, bold=True)), *(cell(text(line, 14, MUTED)) for line in lines)]
        height = 0.7 + 0.5 * np.log10(sizes[position] or 1) if len(stages) <= 6 else 0.5  # a wider layer is taller
        graph.node(f"n{position}", f"<{table(rows)}>", height=f"{height:.2f}", tooltip=" ", **look)

    unit = "token" if type(stages[0]) is Embedding else "feature"
    box(0, "input", [counted(sizes[0], unit)] if sizes[0] else [], fillcolor=palette.INPUT, color=INK)
    for position, stage in enumerate(stages, 1):
        (title, lines), held = _described(stage), len(stage.parameters()) if isinstance(stage, Module) else 0
        fill, line = (palette.WEIGHT, palette.WEIGHT_LINE) if held else (PAPER, LINE)
        box(position, title, lines + [counted(held, "weight")] * bool(held), fillcolor=fill, color=line)
    graph.node(f"n{len(sizes)}", f"<{text('output', 15, bold=True)}>", shape="plaintext", style="", margin="0.05")
    for position, shape in enumerate(shapes):
        lengths = " × ".join(n if isinstance(n, str) else f"{n:,}" for n in shape or ())
        label = f"<{table([cell(text(lengths, 12, MUTED))], cellpadding=5)}>" if lengths else None
        graph.edge(f"n{position}", f"n{position + 1}", label)
    return graph


def _held_layers(stage: Any) -> list[str]:
    """A line for each module that a user's own module holds, by the name of its attribute."""
    lines = []
    for name, held in vars(stage).items() if isinstance(stage, Module) else ():
        for module in held if isinstance(held, (list, tuple)) else [held]:
            for each in _stages(module) if isinstance(module, Module) else ():
                if type(each) in (Layer, Neuron):
                    what = f"dense {each.nin} → {each.nout}, {_activation(each)}"
                else:
                    what = repr(each) if is_built_in(each) else name_of_ours(each) or type(each).__name__
                lines.append(printable(f"{name}: {what}"))
    return lines if len(lines) <= 12 else [*lines[:11], f"and {len(lines) - 11:,} more"]
