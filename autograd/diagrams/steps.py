"""The forward and the backward pass as a list of steps, with every number worked out and written as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from autograd.diagrams.cards import Card, Link
from autograd.diagrams.notation import Numbers, counted, equals, factor, number, partial
from autograd.diagrams.picture import Picture

Step = dict[str, Any]


class Narrator:
    """A step says what to light, what to reveal from then on, and what to write under the picture."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self.ids, self.sketch = picture, picture.ids, picture.sketch
        self.root = self.sketch.root
        self.arrived: dict[Card, list[Numbers | None]] = {}
        self.expected = Counter(link.source for card in self.sketch.links for link in self._flows(card))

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
        in_numbers = card.working() if not card.caption and isinstance(card.value, float) else []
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
        step: Step = {"phase": "backward", "node": self.ids[card], "rows": [], "gradients": [], "flows": []}
        step["title"] = f"{card.name} = {card.formula()} passes its gradient back to its operands."
        if card.gradient is None:
            step["title"] = f"No gradient reached {card.name}, so it passes nothing back."
        step["edges"] = [self.ids[link] for link in self.sketch.links[card] if link.source.kind != "constant"]
        step["reveal"] = [f"{self.ids[card]}_alarm"]
        for link in self._flows(card):
            source = link.source
            shares = self.arrived.setdefault(source, [])
            shares.append(link.downstream)
            final = len(shares) == self.expected[source]
            numbers = [share for share in shares if isinstance(share, float)]
            countable = isinstance(source.value, float) and not link.rule
            so_far = source.gradient if final else _running_sum(numbers) if countable else None
            if final or countable:
                step["gradients"] += self._show_gradient(source, so_far, final)
            step["rows"].append(
                self._row(card, link) | self._total(source, numbers if countable else [], so_far, final)
            )
            if link in self.sketch.links[card]:
                look = self.picture.flow(link)
                step["flows"].append({"id": self.ids[link], **look})
        return step

    def _row(self, card: Card, link: Link) -> dict[str, Any]:
        """upstream × local = downstream, each as a symbol and a number."""
        row: dict[str, Any] = {"to": link.source.name}
        row["upstream"] = [partial(self.root.name, card.name), number(card.gradient or 0.0)]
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

    def _total(self, source: Card, shares: list[float], so_far: Numbers | None, final: bool) -> dict[str, Any]:
        """The gradient of an operand, with the running sum if it has several uses."""
        symbol, uses = partial(self.root.name, source.name), self.expected[source]
        waiting = uses - len(self.arrived[source])
        if waiting:
            symbol += f" so far, {counted(waiting, 'use')} to come"
        elif uses > 1:
            symbol += f", the sum over {uses} uses"
        if not final and not isinstance(so_far, float):
            return {"total": [symbol, "…"]}
        total = number(so_far or 0.0)
        if self.sketch.is_cut and final and shares and number(_running_sum(shares)) != total:
            return {"total": [f"{partial(self.root.name, source.name)}, with the uses left out", total]}
        if len(shares) > 1 and number(_running_sum(shares)) == total:
            total = (
                f"{number(_running_sum(shares[:-1]))} + {factor(shares[-1])} = {total}"
                if self.arrived[source][-1] is not None
                else total
            )
        return {"total": [symbol, total]}

    def _show_gradient(self, card: Card, gradient: Numbers | None, final: bool) -> Iterator[dict[str, Any]]:
        shown = {"fill": self.picture.scale.fill(gradient), "final": final}
        if card in self.ids:
            text = self.picture.gradient_text(card, gradient) + ("" if final else " + …")
            yield {"id": f"{self.ids[card]}_gradient", "text": text, **shown}
        for neuron in self.sketch.links if card.kind == "weight" else ():
            for link in neuron.weights:
                if link.source is card:
                    yield {"id": f"{self.ids[link]}_gradient", "text": number(gradient or 0.0, 3), **shown}


def _running_sum(shares: list[float]) -> float:
    total = 0.0
    for share in shares:  # in the engine's order; the built-in sum rounds differently
        total += share
    return total
