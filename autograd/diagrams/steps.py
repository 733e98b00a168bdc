"""The forward and the backward pass as a list of steps, with every number worked out and written as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd.diagrams.cards import Card, Link
from autograd.diagrams.notation import Numbers, Spread, counted, ends, equals, factor, number, partial
from autograd.diagrams.picture import Picture

Step = dict[str, Any]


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
        return [self._start(), *map(self._forward, computed), self._seed(), *map(self._backward, reversed(computed))]

    def _start(self) -> Step:
        given = [card for card in self.sketch.links if not card.spell]
        return {
            "phase": "forward",
            "title": "The inputs and weights are given. The forward pass computes each other value from its operands.",
            "reveal": [f"{self.ids[card]}_{part}" for card in given for part in ("value", "alarm")],
        }

    def _forward(self, card: Card) -> Step:
        working = card.working() if not card.caption and isinstance(card.value, float) else []
        in_numbers = [side.replace("·", " × ") for side in working]  # 2·0.5 is hard to read
        sides = [card.name, card.formula(), *(side for side in in_numbers if side != number(card.value))]
        return {
            "phase": "forward",
            "node": self.ids[card],
            "edges": [self.ids[link] for link in self.sketch.links[card]],
            "title": f"Compute {card.name}" + (f" ({card.caption})." if card.caption else "."),
            "equation": " = ".join(dict.fromkeys(sides)) + equals(card.value),
            "reveal": [f"{self.ids[card]}_value", *([f"{self.ids[card]}_alarm"] * (card is self.sketch.nan_value))],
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
        step: Step = {"phase": "backward", "node": self.ids[card], "rows": [], "gradients": []}
        step["title"] = f"{card.name} = {card.formula()} passes its gradient back to its operands."
        if card.gradient is None:
            step["title"] = f"No gradient reached {card.name}, so it passes nothing back."
        edges = [link for link in self.sketch.links[card] if link.source.kind != "constant"]
        step["edges"] = [self.ids[link] for link in edges]
        step["flows"] = [{"id": self.ids[link], **self.picture.flow(link)} for link in edges]
        step["reveal"] = [f"{self.ids[card]}_alarm"]
        for link in self._flows(card):
            total, so_far = self._receive(link)
            step["rows"].append(self._row(card, link) | {"total": total})
            if so_far is not None:
                step["gradients"] += self._show_gradient(link.source, so_far, final=not self.waiting[link.source])
        return step

    def _row(self, card: Card, link: Link) -> dict[str, Any]:
        """upstream × local = downstream, each as a symbol and a number."""
        row: dict[str, Any] = {"upstream": [partial(self.root.name, card.name), number(card.gradient or 0.0)]}
        if link.rule:
            return row | {"instead": f"sends {link.rule}"}
        if link.downstream is None:
            return row | {"instead": "sends nothing" + (": not selected" if link.local is None else "")}
        assert link.local is not None
        pooled = card.caption and isinstance(link.downstream, float)
        return row | {
            "local": [partial(card.name, link.source.name), number(link.local)],
            "downstream": [f"{'in all ' if pooled else ''}to {link.source.name}", number(link.downstream)],
            "fill": self.picture.scale.fill(link.downstream),
        }

    def _receive(self, link: Link) -> tuple[list[str], Numbers | None]:
        """Add what a link sends to its operand's running sum. Gives the sum as a symbol and working, and a number."""
        source, share = link.source, link.downstream
        self.waiting[source] -= 1
        waiting, uses, symbol = self.waiting[source], self.uses[source], partial(self.root.name, source.name)
        note = f" so far, {counted(waiting, 'use')} to come" if waiting else f", the sum over {uses} uses" * (uses > 1)
        whole = source.gradient or 0.0
        if link.rule or isinstance(whole, Spread) or isinstance(share, Spread):
            self.uncountable.add(source)
        if source in self.uncountable:  # ranges do not add up
            return [symbol + note, "…" if waiting else number(whole)], None if waiting else whole
        before = self.sums.get(source)
        if isinstance(share, float):
            self.sums[source] = (before or 0.0) + share
        so_far = self.sums.get(source, 0.0)
        if waiting:
            whole = so_far
        elif number(so_far) != number(whole) and not np.isclose(so_far, ends(whole)[0], atol=1e-9 * abs(before or 0)):
            return [f"{symbol}, with the uses left out", number(whole)], whole
        working = "" if before is None or share is None else f"{number(before)} + {factor(share)} = "
        return [symbol + note, working + number(whole)], whole

    def _show_gradient(self, card: Card, gradient: Numbers | None, final: bool) -> Iterator[dict[str, Any]]:
        shown = {"fill": self.picture.scale.fill(gradient), "final": final}
        if card in self.ids:
            text = self.picture.gradient_text(card, gradient) + ("" if final else " + …")
            yield {"id": f"{self.ids[card]}_gradient", "text": text, **shown}
        for neuron in self.sketch.links if card.kind == "weight" else ():
            for link in neuron.listed_weights():
                if link.source is card:
                    yield {"id": f"{self.ids[link]}_gradient", "text": number(gradient or 0.0, 3), **shown}
