"""The forward and the backward pass as a list of steps, with every number worked out and written as text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from autograd.diagrams.cards import Card, Link
from autograd.diagrams.notation import Numbers, Spread, abridged, counted, equals, factor, number, partial, size
from autograd.diagrams.picture import Picture

Step = dict[str, Any]

MOST_ROWS = 40

# Why an op gives an operand a local gradient of 0.
_REASONS = {
    "relu": "relu is inactive, since its input is not above 0",
    "stop_gradient": "stop_gradient treats its operand as a constant",
    "maximum": "only the largest operand counts",
    "minimum": "only the smallest operand counts",
    "where": "only the branch that the condition chose counts",
    "take": "only the entry that the index chose counts",
    "logsumexp": "a term of −inf adds nothing to the sum",
    "log_loss": "the class is a whole number",
    "hinge": "the margin is met",
}


class Narrator:
    """A step says what to light, what to reveal from then on, and what to write under the picture."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self.ids, self.sketch = picture, picture.ids, picture.sketch
        self.root = self.sketch.root
        self.uses = Counter(link.source for card in self.sketch.links for link in self._flows(card))
        self.waiting = self.uses.copy()
        self.sums: dict[Card, float] = {}
        self.uncountable: set[Card] = set()

    def steps(self) -> list[Step]:
        computed = [card for card in self.sketch.links if card.spell]
        steps = [self._start(), *map(self._forward, computed)]
        return [*steps, self._seed(), *map(self._backward, reversed(computed))] if self.picture.gradients else steps

    def _spotlight(self, card: Card, links: list[Link]) -> Step:
        near = [self.ids[link.source] for link in links if link not in self.picture.far]
        return {"node": self.ids[card], "edges": [self.ids[link] for link in links], "operands": near}

    def _start(self) -> Step:
        given = [card for card in self.sketch.links if not card.spell]
        return {
            "phase": "forward",
            "title": "The inputs and weights are given. The forward pass computes each other value from its operands.",
            "reveal": [f"{self.ids[card]}_{part}" for card in given for part in ("value", "alarm")],
        }

    def _forward(self, card: Card) -> Step:
        step = self._spotlight(card, self.sketch.links[card])
        reveal = [f"{self.ids[card]}_value", *([f"{self.ids[card]}_alarm"] * (card is self.sketch.nan_value))]
        return step | {
            "phase": "forward",
            "title": _task(card),
            "equation": _worked(card) if self.picture.values else f"{card.name} = {card.formula()}",
            "reveal": reveal if self.picture.gradients else reveal + step["edges"],  # no later step shows their slopes
        }

    def _seed(self) -> Step:
        name = self.root.name
        return {
            "phase": "backward",
            "node": self.ids[self.root],
            "title": f"The backward pass starts at {name}, which changes one for one with itself.",
            "equation": f"{partial(name, name)} = 1",
            "gradients": list(self._show_gradient(self.root, 1.0, final=True)),
        }

    def _flows(self, card: Card) -> list[Link]:
        return [link for link in (*self.sketch.links[card], *card.weights) if link.source.kind != "constant"]

    def _backward(self, card: Card) -> Step:
        edges = [link for link in self.sketch.links[card] if link.source.kind != "constant"]
        step = self._spotlight(card, edges)
        step |= {"phase": "backward", "title": _verdict(card), "gradients": []}
        step["flows"] = [{"id": self.ids[link], **self.picture.flow(link)} for link in edges]
        step["reveal"] = [f"{self.ids[card]}_alarm"]
        if self.waiting[card] > 0:  # for an edge that runs back round a loop, and so is crossed in a later step
            self.uncountable.add(card)
            step["gradients"] += self._show_gradient(card, card.gradient, final=True)
            step["title"] += " The rounds are undone from last to first, and each passes a gradient to the one before."
        rows = []
        for link in self._flows(card):
            total, so_far = self._receive(link)
            rows.append(self._row(card, link) | {"total": total})
            if so_far is not None:
                step["gradients"] += self._show_gradient(link.source, so_far, final=not self.waiting[link.source])
        step["rows"] = rows if len(rows) <= MOST_ROWS else [*rows[: MOST_ROWS - 1], rows[-1]]
        if left_out := len(_receivers(card)) - len(step["rows"]):
            step["note"] = f"Not listed: {counted(left_out, 'more operand')}."
        return step

    def _row(self, card: Card, link: Link) -> dict[str, Any]:
        """upstream × local = downstream, each as a symbol and a number."""
        row: dict[str, Any] = {"upstream": [partial(self.root.name, card.name), number(card.gradient or 0.0)]}
        if link.rule:
            return row | {"instead": f"sends {link.rule}"}
        local, share = link.local or 0.0, number(link.downstream or 0.0)
        if link.downstream is None and not math.isfinite(size(card.gradient or 0.0) * size(local)):
            share = "nothing"  # the engine skips this product, which would be NaN
        pooled = card.caption and isinstance(link.downstream, float)
        return row | {
            "local": [self.sketch.slope_name(card, link), number(local)],
            "downstream": [f"{'in all ' if pooled else ''}to {link.name()}", share],
            "fill": self.picture.scale.fill(link.downstream),
        }

    def _receive(self, link: Link) -> tuple[list[str], Numbers | None]:
        """Add what a link sends to its operand's running sum. Gives the sum as a table cell and as a number."""
        source, share = link.source, link.downstream
        self.waiting[source] -= 1
        waiting, uses, symbol = self.waiting[source], self.uses[source], partial(self.root.name, source.name)
        heading = symbol + " so far" * bool(waiting)
        aside = f", {counted(waiting, 'use')} to come" if waiting else f", the sum over {uses} uses" * (uses > 1)
        whole = source.gradient or 0.0
        if link.rule or isinstance(whole, Spread) or isinstance(share, Spread):
            self.uncountable.add(source)
        if source in self.uncountable:  # ranges do not add up
            return [heading, "…" if waiting else number(whole), aside], None if waiting else whole
        before = self.sums.get(source)
        if isinstance(share, float):
            self.sums[source] = (before or 0.0) + share
        so_far = self.sums.get(source, 0.0)
        if waiting:
            whole = so_far
        elif self.sketch.is_cut and number(so_far) != number(whole):
            return [f"{symbol}, with the uses left out", number(whole)], whole
        working = "" if before is None or share is None else f"{number(before)} + {factor(share)} = "
        return [heading, working + number(whole), aside], whole

    def _show_gradient(self, card: Card, gradient: Numbers | None, final: bool) -> Iterator[dict[str, Any]]:
        shown = {"fill": self.picture.scale.fill(gradient), "final": final}
        if card in self.ids:
            text = self.picture.gradient_text(card, gradient) + ("" if final else " + …")
            yield {"id": f"{self.ids[card]}_gradient", "text": text, **shown}
        for neuron in self.sketch.links if card.kind == "weight" else ():
            for link in neuron.listed_weights():
                if link.source is card:
                    yield {"id": f"{self.ids[link]}_gradient", "text": number(gradient or 0.0, 3), **shown}


def _task(card: Card) -> str:
    what = f"{'Take' if card.is_gathered else 'Compute'} {card.name}" + f" ({card.caption})" * bool(card.caption)
    return what + (f", in the loop of {card.loops[-1].title()}." if card.loops else ".")


def _worked(card: Card) -> str:
    """A value as its formula, in names and then in numbers."""
    working = card.working() if not card.caption and isinstance(card.value, float) else []
    in_numbers = [side.replace("·", " × ") for side in working]  # 2·0.5 is hard to read
    sides = [card.name, card.formula(), *(side for side in in_numbers if side != number(card.value))]
    return " = ".join(dict.fromkeys(sides)) + equals(card.value)


def _receivers(card: Card) -> list[Link]:
    """The links to all that can take a gradient from a card, drawn or not."""
    return [link for link in (*card.links, *card.weights) if link.source.kind != "constant"]


def _verdict(card: Card) -> str:
    """What a card passes back, and the reason where that is nothing."""
    subject, receivers = f"{card.name} = {card.formula()}", _receivers(card)
    blocked = [link for link in receivers if link.stopped_by]
    if not receivers:
        return f"{subject} has only constants as operands, so the gradient stops here."
    if len(blocked) == len(receivers):
        return f"{subject} passes nothing back: {_why_flat(card, blocked)}, so the local gradient is 0."
    if card.gradient is None:
        return f"No gradient reached {card.name}, so it passes nothing back."
    if size(card.gradient) == 0 and not any(size(link.downstream or 0.0) for link in receivers):
        return f"The gradient of {card.name} is 0, so it has nothing to pass back."
    if blocked:
        return f"{subject} passes its gradient back, but not to {_names(blocked)}: {_why_flat(card, blocked)}."
    if all(not link.rule and size(link.local or 0.0) == 0 for link in receivers):
        return f"{subject} passes nothing back: at these numbers its local gradient is 0."
    return f"{subject} passes its gradient back to its operands."


def _names(links: list[Link]) -> str:
    return ", ".join(abridged(list(dict.fromkeys(link.name() for link in links))))


def _why_flat(card: Card, blocked: list[Link]) -> str:
    name, seen = (card.total.name, card.total.value) if card.total else (_names(blocked), blocked[0].seen)
    if blocked[0].stopped_by == "relu" and (card.total or card.formula() == f"relu({name})"):
        return f"relu is inactive, since its input ({name}{equals(seen)}) is not above 0"
    reasons = (_REASONS.get(link.stopped_by, f"the result of {link.stopped_by} is flat here") for link in blocked)
    return ", and ".join(dict.fromkeys(reasons))
