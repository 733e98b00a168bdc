"""`draw`: a computation graph as a picture."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import graphviz

from autograd.core.value import Value
from autograd.diagrams import palette
from autograd.diagrams.cards import Card, Link
from autograd.diagrams.markup import broken, cell, colour_key, footer, lines_of, table, text
from autograd.diagrams.notation import Numbers, Spread, ends, equals, number, partial
from autograd.diagrams.palette import ALARM, INK, LINE, MUTED, PAPER, Scale
from autograd.diagrams.rendering import Diagram
from autograd.diagrams.sketch import Opened, Sketch, check_choice, sketch

_LOOKS = {
    "op": {"style": "rounded,filled", "fillcolor": PAPER, "color": LINE, "penwidth": "1.3"},
    "input": {"style": "rounded,filled", "fillcolor": palette.INPUT, "color": INK, "penwidth": "2.2"},
    "weight": {"style": "filled", "fillcolor": palette.WEIGHT, "color": palette.WEIGHT_LINE, "penwidth": "2.2"},
    "constant": {"style": "rounded,dashed", "color": LINE, "penwidth": "1"},
}
_FRAME = {"style": "rounded,filled", "color": palette.LOOP_LINE, "labeljust": "l", "labelloc": "t", "margin": "14"}
_FRAME |= {"class": "loop", "tooltip": " "}
LONGEST_EDGE = 8  # ranks
CROWD = 12  # edges between neurons, past which the layers move apart
PAGE_WIDTH = 1200  # points, past which the text is too small once the picture is fitted to a page


def draw(
    root: Value | Iterable[Any],
    show: str = "backward",
    *,
    local: bool = False,
    detail: str = "auto",
    direction: str = "auto",
    max_nodes: int | None = None,
    opened: Opened = False,
) -> Diagram:
    """Draw the graph that computes `root`. The picture shows itself in a notebook, and `export(path)` saves it.

    root: a Value, or a list or array of them. Several are drawn without gradients, which belong to one output.
    show: "graph" for the formulas alone, "forward" to add the values, "backward" to add the gradients of `root` too.
        They are computed afresh: `backward()` is not needed, and no `.grad` changes.
    local: write each edge's local gradient on it.
    detail: "layers", "neurons" or "products". "auto" takes the most open one that is small enough to read.
    direction: "right" or "down". "auto" turns a long graph to run down the page.
    max_nodes: past this many nodes, the graph is folded or cut near the root.
    opened: True, or the names of the functions, such as "cross_entropy" or "matmul", whose boxes are opened.
        `detail="products"` opens them all.
    """
    check_choice("show", show, ("graph", "forward", "backward"))
    return Picture(sketch(root, detail, max_nodes, opened), show, local, direction).diagram()


class Picture:
    """A sketch in DOT. If it is `live`, each number gets an id by which the stepper can show and hide it."""

    def __init__(self, sketch: Sketch, show: str, local: bool, direction: str, live: bool = False) -> None:
        check_choice("direction", direction, ("auto", "right", "down"))
        self.sketch, self.local, self.live = sketch, local, live
        self.values, self.gradients = show != "graph", show == "backward" and sketch.has_gradients
        self.lacks_gradients = show == "backward" and not sketch.has_gradients
        self.down = direction == "down" or (direction == "auto" and _is_long(sketch))
        links = [link for links in sketch.links.values() for link in links]
        self.ids: dict[Card | Link, str] = {card: f"n{i}" for i, card in enumerate(sketch.links)}
        self.ids |= {link: f"e{i}" for i, link in enumerate(links)}
        weights = [link for card in sketch.links for link in card.listed_weights()]
        self.ids |= {link: f"w{i}" for i, link in enumerate(weights)}
        # An edge across many ranks is hard to follow, and Graphviz takes cubic time to route it.
        depth = sketch.depths()
        self.spans = {link: depth[link.source] - depth[card] for card in depth for link in sketch.links[card]}
        self.far = {link for link, span in self.spans.items() if span > LONGEST_EDGE}
        self.crowded = sum(len(links) for card, links in sketch.links.items() if card.weights) > CROWD
        self.ways_back = {(x.source, card) for card in sketch.links for x in sketch.links[card] if x.is_carried}
        self.fan_out = Counter(link.source for link in links)
        self.scale = Scale.of(card.gradient for card in [*sketch.links, *(link.source for link in weights)])

    def diagram(self) -> Diagram:
        graph = Diagram._on_paper(rankdir="TB" if self.down else "LR", nodesep="0.4" if self.local else "0.3")
        graph.graph_attr |= {"ranksep": "0.3" if self.down or self.local else "0.5", "label": self._footer()}
        if self.crowded:
            graph.graph_attr |= {"nodesep": "0.2"} if self.live else {}  # no labels stand between its neurons
            tallest = max(Counter(self.sketch.depths().values()).values())
            graph.graph_attr["ranksep"] = f"{min(0.25 * tallest, 3.0):.2f}"
            graph.graph_attr["splines"] = "line" if max(self.spans.values()) == 1 else "polyline"  # around the cards
        if len(self.ids) > 150:  # bound the search for a better layout
            graph.graph_attr |= {"nslimit": "2", "mclimit": "0.3"}
        graph.node_attr |= {"shape": "box", "margin": "0.07,0.05", "width": "0.4", "height": "0.36"}
        graph.edge_attr |= {"color": LINE, "penwidth": "1.3", "arrowsize": "0.75"}
        self._add_cards(graph, list(self.sketch.links))
        for card, links in self.sketch.links.items():
            for link in links:
                tail, source = self.ids[link.source], link.source
                if link in self.far:
                    tail, look = f"{self.ids[link]}_from", _LOOKS[source.kind] | {"penwidth": "1", "tooltip": " "}
                    graph.node(tail, f"<{text(source.name, 13)}>", **look)
                look, nodes = self._edge(card, link), (tail, self.ids[card])
                if link in self.sketch.returning:  # Graphviz routes it best as an edge that runs forward
                    look, nodes = {"dir": "back"} | look | {"weight": "1", "class": "returning"}, nodes[::-1]
                graph.edge(*nodes, id=self.ids[link], **look)
            if hidden := len(card.links) - len(links):
                stub = f"{self.ids[card]}_more"
                graph.node(stub, f"<{text(f'⋯ {hidden:,} more', 13, MUTED)}>", shape="plaintext")
                graph.edge(stub, self.ids[card], style="dotted")
        return graph

    def _add_cards(self, graph: Any, cards: list[Card], depth: int = 0) -> None:
        """Those that are in more than `depth` loops go into a frame."""
        framed = defaultdict(list)
        for card in cards:
            if len(card.loops) > depth:
                framed[card.loops[depth]].append(card)
            else:
                graph.node(self.ids[card], f"<{self._label(card)}>", id=self.ids[card], **self._look(card))
        for loop, inside in framed.items():
            title = text(loop.title(), 15, palette.LOOP_LINE, bold=True)
            look = _FRAME | {"label": f"<{title}>", "fillcolor": palette.LOOPS[depth % 2]}
            frame = graphviz.Digraph(f"cluster_{self.ids[inside[0]]}_{depth}", graph_attr=look)
            self._add_cards(frame, inside, depth + 1)
            graph.subgraph(frame)

    def gradient_text(self, card: Card, gradient: Numbers | None) -> str:
        return broken(partial(self.sketch.root.name, card.name)) + equals(gradient or 0.0)

    def flow(self, link: Link) -> dict[str, str]:
        """How an edge looks once the backward pass has crossed it."""
        if link.rule:
            return {}
        if link.downstream is None:
            return {"style": "dashed", "penwidth": "1"}
        width = 1.2 + 1.8 * self.scale.strength(link.downstream)
        return {"color": self.scale.line(link.downstream), "penwidth": f"{width:.2f}"}

    def _id(self, part: Card | Link, role: str) -> str | None:
        return f"{self.ids[part]}_{role}" if self.live else None

    def _alarm(self, card: Card) -> str:
        if self.values and card is self.sketch.nan_value:
            return "NaN began here"
        return "NaN gradient began here" if self.gradients and card is self.sketch.nan_gradient else ""

    def _look(self, card: Card) -> dict[str, str]:
        look = {**_LOOKS[card.kind], "class": card.kind, "tooltip": card.kind}
        if len(card.links) > 2 or card.weights or card.is_product:  # keep neurons and the terms of a sum in their order
            look["ordering"] = "in"
        if card.weights:
            look["class"] += " neuron"
        if card.stacked:
            look |= {"peripheries": "2", "penwidth": "1.3"}
        return look | {"color": ALARM, "penwidth": "3"} if self._alarm(card) else look

    def _label(self, card: Card) -> str:
        if not card.name:
            return table([cell(text(number(card.value), 14, MUTED))])
        rows = [cell(text(card.caption, 12, MUTED))] if card.caption else []
        rows.append(cell(text(f"{card.name} = {card.formula()}" if card.spell else card.name, 15, bold=True, wrap=36)))
        rows += [cell(text(line, 12, MUTED, wrap=48)) for line in [*card.find_notes(), *card.labels]]
        if self.values and card.weights:
            rows.append(cell(self._weights(card)))
        if self.values:
            content, size = number(card.value), 14 if isinstance(card.value, Spread) else 17
            if card.total:
                content, size = f"{card.total.name}{equals(card.total.value)},  {card.name}{equals(card.value)}", 14
            rows.append(cell(text(content, size), id=self._id(card, "value")))
        if self.gradients and card.kind != "constant":
            content = self.gradient_text(card, card.gradient)
            room = 7 * max(map(len, lines_of(content, 60))) + (
                52 if self.live else 16
            )  # the stepper also shows partial sums here
            rows.append(self._pill(text(content, 14, wrap=60), card.gradient, self._id(card, "gradient"), room))
        if alarm := self._alarm(card):
            rows.append(cell(text(alarm, 13, ALARM, bold=True), id=self._id(card, "alarm")))
        return table(rows, cellspacing=1)

    def _pill(self, content: str, gradient: Numbers | None, id: str | None, width: int) -> str:
        return cell(content, bgcolor=self.scale.fill(gradient), style="rounded", cellpadding=3, width=width, id=id)

    def _weights(self, card: Card) -> str:
        """A neuron's weights as a small table, with a column for each."""
        columns, size = [], 14 if self.live else 12  # the stepper zooms until its smallest numbers can be read
        for link in card.listed_weights():
            weight = link.source
            column = [
                cell(text(weight.name, size, palette.WEIGHT_LINE)),
                cell(text(number(link.seen, 3), size), width=52),
            ]
            if self.gradients:
                content = text(number(weight.gradient or 0.0, 3), size)
                column.append(self._pill(content, weight.gradient, self._id(link, "gradient"), 52))
            columns.append(column)
        if hidden := len(card.weights) - len(columns):
            words = [f"{hidden:,} more", "⋯", "⋯"][: len(columns[0])]
            columns.insert(-1, [cell(text(word, 12, MUTED)) for word in words])
        titles = ["", "value", "gradient"][: len(columns[0])]
        columns.insert(0, [cell(text(title, 11, MUTED), align="right") for title in titles])
        rows = map("".join, zip(*columns, strict=True))
        return table(rows, bgcolor=palette.WEIGHT, cellspacing=4 if self.live else 2, cellpadding=1)

    def _edge(self, card: Card, link: Link) -> dict[str, str]:
        source = link.source
        if not source.name:  # a plain number sits right beside the op that uses it
            return {"penwidth": "1", "minlen": "0"}
        look = {}
        if card.weights:
            look = {"tailport": "s", "headport": "n"} if self.down else {"tailport": "e", "headport": "w"}
            if not self.crowded:  # leave room for the edges between two layers to cross
                look["minlen"] = "3" if self.fan_out[source] > 1 else "2"
        elif card.is_product and source.kind != "weight" and self.fan_out[source] > 1:
            look = {"minlen": "3"}
        if source.kind == "constant":
            return look | {"penwidth": "1"}
        # Heavy edges are kept straight, so the main line of the computation is, and the inputs make way.
        is_blocked = link.downstream is None and not link.rule
        look["weight"] = "1" if is_blocked else "8" if source.spell else "2"
        if (card, source) in self.ways_back:  # room for a label keeps it off the edge that runs back beside it
            look["label"] = f"<{table([cell(width=16, height=16)])}>"
        if link.rule:
            look["penwidth"] = "2.2"
        elif link.is_carried:
            look["label"] = f"<{text(' next round ', 12, palette.LOOP_LINE)}>"
        elif self.local and not card.is_gathered and not (self.live and self.crowded and card.weights):
            slope = text(number(link.local or 0.0), 14)
            rows = [cell(text(self.sketch.slope_name(card, link), 11, MUTED)), cell(slope)]
            look["label"] = f"<{table(rows, cellpadding=0, cellspacing=3)}>"
        if self.live:
            return look | {"dir": "both"}
        return look | self.flow(link) if self.gradients else look

    def _footer(self) -> str:
        kinds = {card.kind for card in self.sketch.links}
        key = ""
        for kind in ("input", "weight", "constant"):
            if kind in kinds:
                look, width = _LOOKS[kind], 6 * len(kind) + 18
                style = {"input": "rounded", "constant": "rounded,dashed"}.get(kind)
                box = table(
                    [cell(text(kind, 11, MUTED), width=width - 2)],
                    border=1,
                    color=look["color"],
                    bgcolor=look.get("fillcolor"),
                    style=style,
                    fixedsize="true",  # or a wide note would stretch it
                    width=width,
                    height=21,
                )
                key += cell(box)
        if self.gradients:
            key += cell(width=8) + colour_key("gradient", self.scale)
            if any(low < 0 < high for low, high in (ends(card.gradient or 0.0) for card in self.sketch.links)):
                key += cell(text("both signs", 11), bgcolor=Scale(3).fill(Spread(-1, 1)))
            links = [link for links in self.sketch.links.values() for link in links if link.source.kind != "constant"]
            if any(self.flow(link).get("style") for link in links):
                key += cell(width=8) + cell(text("- - -  no gradient passes", 11, MUTED))
        notes = [note for note in self.sketch.notes if self.values or not note.startswith("NaN")]
        notes += ["Gradients belong to one output. To see them, draw one, or the sum."] * self.lacks_gradients
        return footer(key, notes + ["A small box with only a name stands for the node of that name."] * bool(self.far))


def _is_long(sketch: Sketch) -> bool:
    """Whether the graph is too wide to run across a page, and would be much narrower running down it."""
    ranks = defaultdict(list)
    for card, depth in sketch.depths().items():
        letters = min(36, max(len(card.name) + len(card.formula()), len(card.caption), 14 if card.name else 2))
        if card.loops:  # the range of its gradient is the longest line
            letters = max(letters, len(card.name) + 26)
        ranks[depth].append(40 + 7 * letters)
    across, down = sum(map(max, ranks.values())), max(map(sum, ranks.values()))
    return across > PAGE_WIDTH and down < 0.7 * across
