"""`draw`: a picture of a network, as neurons or as layers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from autograd import Value
from autograd.diagrams import Diagram, palette
from autograd.diagrams.markup import cell, colour_key, footer, table, text
from autograd.diagrams.notation import counted, indexed, number, printable
from autograd.diagrams.palette import INK, LINE, MUTED, PAPER, Scale
from autograd.diagrams.sketch import check_choice
from autograd.weights import Array
from nn.activations import name_of
from nn.layers import Layer, Neuron, Sequential
from nn.module import Module
from nn.parameters import Parameters

WIDEST_AUTO = 16  # neurons in a layer, past which "auto" draws layers
WIDEST = 32  # and past which a layer drawn as neurons shows only its ends
ENDS = 4
DEEPEST = 200
MOST_NUMBERS = 40  # weights that can be written on their edges
TAG_SIZE = np.array([0.5, 0.25])  # inches that one of them takes


def draw(model: Module, *, detail: str = "auto", bias: bool = False, weights: bool = False) -> Diagram:
    """Draw a network. The picture shows itself in a notebook, and `export(path)` saves it.

    detail: "neurons" gives a circle for each neuron, and edges whose colour and width show the weights. "layers" gives
        a box for each layer, with its shape, activation and number of weights. "auto" takes neurons if they are few.
    bias: draw each bias as the weight on an input that is always +1.
    weights: write each weight on its edge.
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
        if _width(before) != after.nin:
            raise ValueError(f"{after!r} takes {after.nin} inputs but follows {before!r}; make the two sizes agree.")
    if detail == "auto":
        narrow = dense and max(stages[0].nin, *map(_width, stages)) <= WIDEST_AUTO and len(stages) <= 8
        detail = "neurons" if narrow or (dense and (bias or weights)) else "layers"
    if detail == "layers":
        return _layers(stages)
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
    """One row for each neuron: its weights, then its bias."""
    return layer._span.of(layer._span.weights.array).reshape(-1, layer.nin + 1)


def _width(layer: Layer | Neuron) -> int:
    return len(_matrix(layer))


def _shown(width: int) -> list[int | None]:
    """The neurons of a layer that are drawn. None stands for those between the two ends."""
    return [*range(width)] if width <= WIDEST else [*range(ENDS), None, *range(width - ENDS, width)]


def _neurons(layers: list[Layer | Neuron], bias: bool, weights: bool) -> Diagram:
    widths = [layers[0].nin, *map(_width, layers)]
    columns = [[*_shown(width), *([width] if bias and i < len(layers) else [])] for i, width in enumerate(widths)]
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


def _layers(stages: list[Any]) -> Diagram:
    total = len(Parameters(stage.parameters() for stage in stages if isinstance(stage, Module)))
    summary = f"{counted(total, 'weight')} in all, biases included."
    graph = Diagram._on_paper(rankdir="LR" if len(stages) <= 6 else "TB", ranksep="0.3", label=footer("", [summary]))
    graph.node_attr |= {"shape": "box", "style": "rounded,filled", "margin": "0.18,0.1", "penwidth": "1.6"}
    graph.edge_attr |= {"color": LINE, "penwidth": "2", "arrowsize": "0.8"}
    sizes = [_width(stage) if type(stage) in (Layer, Neuron) else None for stage in stages]
    sizes.insert(0, stages[0].nin if sizes[0] else None)

    def box(position: int, title: str, lines: list[str], **look: str) -> None:
        rows = [cell(text(title, 15, bold=True)), *(cell(text(line, 14, MUTED)) for line in lines)]
        height = 0.7 + 0.5 * np.log10(sizes[position] or 1) if len(stages) <= 6 else 0.5  # a wider layer is taller
        graph.node(f"n{position}", f"<{table(rows)}>", height=f"{height:.2f}", tooltip=" ", **look)

    box(0, "input", [counted(sizes[0], "feature")] if sizes[0] else [], fillcolor=palette.INPUT, color=INK)
    for position, stage in enumerate(stages, 1):
        count = len(stage.parameters()) if isinstance(stage, Module) else 0
        if width := sizes[position]:
            title, lines = f"dense {width:,}", [_activation(stage), f"W: {width} × {stage.nin},  b: {width}"]
        else:
            title, lines = printable(name_of(stage)), _held_layers(stage)
        fill, line = (palette.WEIGHT, palette.WEIGHT_LINE) if count else (PAPER, LINE)
        box(position, title, lines + [counted(count, "weight")] * bool(count), fillcolor=fill, color=line)
    graph.node(f"n{len(sizes)}", f"<{text('output', 15, bold=True)}>", shape="plaintext", style="", margin="0.05")
    for position, size in enumerate(sizes):
        label = f"<{table([cell(text(f'{size:,}', 12, MUTED))], cellpadding=5)}>" if size else None
        graph.edge(f"n{position}", f"n{position + 1}", label)
    return graph


def _held_layers(stage: Any) -> list[str]:
    """A line for each module that a user's own module holds, by the name of its attribute."""
    lines = []
    for name, held in vars(stage).items() if isinstance(stage, Module) else ():
        for module in held if isinstance(held, (list, tuple)) else [held]:
            for each in _stages(module) if isinstance(module, Module) else ():
                known = type(each) in (Layer, Neuron)
                what = f"dense {each.nin} → {_width(each)}, {_activation(each)}" if known else type(each).__name__
                lines.append(printable(f"{name}: {what}"))
    return lines if len(lines) <= 12 else [*lines[:11], f"and {len(lines) - 11:,} more"]
