"""The one formula that holds for every member of a group, and the links to what it reads."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from autograd.arrays.vectors import DENSE, TRANSPOSED, Element, Vector
from autograd.core.backward import Node
from autograd.diagrams.boxes import Box
from autograd.diagrams.cards import Card, Link
from autograd.diagrams.folded_cards import FoldedCards
from autograd.diagrams.indexing import LISTED, Subscripts, legend
from autograd.diagrams.notation import Spread, bracketed, factor, listed, spell_call, summarise
from autograd.diagrams.operations import Operation
from autograd.diagrams.pools import Pool
from autograd.weights import Weight, Weights


@dataclass
class Uses:
    """One run of operands, as each copy of a formula uses it in turn. The lists have an entry for each use."""

    copies: list[int]  # which copy it is in
    operands: list[Any]
    seen: list[Any]
    slopes: list[float | None]  # of the whole formula, through any ops written into it
    stopped_by: list[str]  # the op at which that slope became None

    def by_copy(self, entries: Sequence[Any]) -> list[list[Any]]:
        if len(entries) == self.copies[-1] + 1:
            return [[entry] for entry in entries]
        ends = np.searchsorted(self.copies, range(self.copies[-1] + 2)).tolist()
        return [list(entries[start:stop]) for start, stop in pairwise(ends)]


class Piece(NamedTuple):
    """Part of a formula. It is written late, from a text for each link, as the names are not yet told apart."""

    write: Callable[[Sequence[str]], str]
    op: str = ""  # its outermost op, which decides on brackets
    is_list: bool = False


def _fixed(text: str, is_list: bool = False) -> Piece:
    return Piece(lambda parts: text, is_list=is_list)


def _of_link(link: int, subscript: str, is_list: bool) -> Piece:
    return Piece(lambda parts: parts[link] + subscript, is_list=is_list)


class FoldedFormula:
    def __init__(self, cards: FoldedCards, members: list[Any], card_of: Callable[[Node | Pool], Card]) -> None:
        self.cards, self.groups, self.survey = cards, cards.groups, cards.survey
        self.card_of = card_of
        self.links: list[Link] = []
        self.lists_weights = False  # whether it reads the weights of all layers as one list
        # The results of one call read the same arguments, so they count as one copy.
        call = self._box = self.survey.calls.get(members[0])
        copies = [list(each) for _, each in groupby(members, self.survey.calls.get)] if call else members
        self.members, self.subscripts = [copy[0] for copy in copies] if call else members, Subscripts(len(copies))
        # Where the local gradient is a matrix, a link has a rule in its place.
        self._has_slopes = (
            call.results == 1 and not call.weights if call else not isinstance(members[0], (Vector, Element))
        )
        self._upstream = list(map(self.survey.gradients.get, self.members))
        self._formula, self._which = self._piece(self.members, [1.0] * len(copies), [""] * len(copies)), ""
        if call and call.results > 1:
            self._which = self.subscripts.of_results(
                [[each._position for each in copy] for copy in copies], call.results
            )

    def notes(self) -> list[str]:
        return (
            legend(self.subscripts.letters) + [f"{self.cards.all_weights}: the weights and biases"] * self.lists_weights
        )

    def spell(self, parts: Sequence[str]) -> str:
        formula = self._formula.write(parts)
        return self._box.picked(formula, self._which) if self._box else formula

    def _piece(self, nodes: list[Any], outer: Sequence[float | None], stopped_by: Sequence[str]) -> Piece:
        """The formula of the `nodes`, one for each copy. The whole formula has the slopes `outer` by them."""
        operations, runs = self.groups.with_runs(nodes)
        first, group = operations[0], self.groups.of[nodes[0]]
        local = [
            operation.local_gradients() if self._has_slopes and slope is not None else [None] * len(operation.operands)
            for operation, slope in zip(operations, outer, strict=True)
        ]
        arguments: list[list[Piece]] = [[] for _ in first.arguments()]
        for run in runs[0]:
            copies = [copy for copy, each in enumerate(runs) for _ in each[run]]
            spots = copies, [at for each in runs for at in each[run]]
            slopes: list[Any] = [local[copy][at] for copy, at in zip(*spots, strict=True)]
            uses = Uses(
                copies,
                [operations[copy].operands[at] for copy, at in zip(*spots, strict=True)],
                [operations[copy].numbers[at] for copy, at in zip(*spots, strict=True)],
                [x if x is None else outer[copy] * x for copy, x in zip(copies, slopes, strict=True)],
                [
                    stopped_by[copy] or first.op.name if x is None else ""
                    for copy, x in zip(copies, slopes, strict=True)
                ],
            )
            if pool := self.groups.pools.get((group, run)):
                arguments[run[0]] += self._read_pool(first, uses, pool, [pool.picks[run, x.step] for x in operations])
            else:
                arguments[run[0]] += self._read(first, run[0], uses)
        return Piece(lambda parts: self._write(first, arguments, parts), first.op.name)

    def _write(self, operation: Operation, arguments: list[list[Piece]], parts: Sequence[str]) -> str:
        node, pieces = operation.node, [piece for argument in arguments for piece in argument]
        texts = [[piece.write(parts) for piece in argument] for argument in arguments]
        if isinstance(node, Element):
            return texts[0][0]
        z = self.survey.weighted_sum(node) if isinstance(node, Vector) else None
        if z or operation.op is DENSE or operation.op is TRANSPOSED:
            total = f"{texts[0][0]}{'ᵀ' * (operation.op is TRANSPOSED)}·{listed(texts[1])}"
            total += f" + {self.survey.in_layer('b', z._left[0])}" if z and z._left[0].biased else ""
            return spell_call(operation.op.name, [total]) if z and z is not node else total
        return operation.spell(texts, [piece.op for piece in pieces], any(piece.is_list for piece in pieces))

    def _read(self, operation: Operation, argument: int, uses: Uses) -> list[Piece]:
        """What the formula calls one run of operands."""
        first = uses.operands[0]
        if not isinstance(first, Node):
            return self._read_constants(operation, argument, uses)
        if self.groups.of.get(first) in self.cards.hosts:
            return [self._piece(uses.operands, uses.slopes, uses.stopped_by)]
        link = len(self.links)
        if isinstance(first, Weight):  # only they can come from several cards
            sources = list(map(self.card_of, uses.operands))
            for source in dict.fromkeys(sources):
                self._add_link(source, uses, [k for k, each in enumerate(sources) if each is source])
            return self._with_part_named(link, self._read_weights(operation, uses))
        self._add_link(self.card_of(first), uses)
        if isinstance(first, Weights):
            return [Piece(lambda parts: parts[link])]
        return self._with_part_named(link, self._read_part(operation, uses))

    def _read_pool(self, operation: Operation, uses: Uses, pool: Pool, picks: list[list[int]]) -> list[Piece]:
        link = len(self.links)
        self._add_link(self.card_of(pool), uses)
        found = self._subscripts(operation, picks, len(pool.items))
        return self._with_part_named(link, [_of_link(link, *each) for each in found])

    def _with_part_named(self, link: int, pieces: list[Piece]) -> list[Piece]:
        if len(self.links) == link + 1 and isinstance(self.links[link].source.value, Spread):
            self.links[link].find_part = lambda: self._name_part(pieces, link)
        return pieces

    def _name_part(self, pieces: list[Piece], link: int) -> str:
        """What a link's gradient is for: z[0] or price, and not all of z or W."""
        name = self.links[link].source.name
        whole = bracketed(name)
        names = list(dict.fromkeys(piece.write([whole] * (link + 1)) for piece in pieces))
        return name if names == [whole] else listed(names)

    def _read_part(self, operation: Operation, uses: Uses) -> list[Piece]:
        """The numbers that a run reads from the card of the latest link."""
        link, whole = len(self.links) - 1, self.groups.whole(uses.operands[0])
        rows, width = self.groups.size(self.groups.of[whole])
        if isinstance(operation.node, Element):  # the root, which reads itself from its layer
            picks = [[self.groups.row[whole] * width + operation.node._left[1]]]
        elif isinstance(uses.operands[0], Vector):
            picks = [list(range(self.groups.row[x] * width, (self.groups.row[x] + 1) * width)) for x in uses.operands]
        else:
            picks = uses.by_copy(list(map(self.groups.place, uses.operands)))
        if len(shape := self.cards.shapes.get(self.groups.of[whole], ())) == 2 and min(shape) > 1:
            turned = np.arange(rows).reshape(shape).T.ravel().tolist()
            if isinstance(operation.op, Box) and all(each == turned for each in picks):
                return [_of_link(link, "ᵀ", True)]

        def piece(subscript: str, is_list: bool) -> Piece:
            unit = subscript.strip("[]")
            if width > 1 and unit.isdigit() and (label := self.cards.unit_name(whole, int(unit))):
                return _fixed(bracketed(label))
            return _of_link(link, subscript, is_list)

        return [piece(*each) for each in self._subscripts(operation, picks, rows, width)]

    def _subscripts(
        self, operation: Operation, picks: list[list[int]], rows: int, width: int = 1
    ) -> list[tuple[str, bool]]:
        """Each with whether it stands for several numbers."""
        found = self.subscripts.of(list(map(sorted, picks)) if operation.is_unordered else picks, rows, width)
        return [(subscript, len(found) < max(map(len, picks))) for subscript in found]

    def _read_weights(self, operation: Operation, uses: Uses) -> list[Piece]:
        sizes = [weights.array.size for weights in self.survey.layers]
        starts = dict(zip(self.survey.layers, accumulate(sizes, initial=0), strict=False))
        picks = uses.by_copy([starts[weight._weights] + weight._index for weight in uses.operands])
        if len(picks[0]) <= LISTED and all(each == picks[0] for each in picks):
            return [_fixed(bracketed(self.cards.weight_name(weight))) for weight in uses.operands[: len(picks[0])]]
        self.lists_weights = True
        found = self._subscripts(operation, picks, sum(sizes))
        return [_fixed(self.cards.all_weights + subscript, is_list) for subscript, is_list in found]

    def _read_constants(self, operation: Operation, argument: int, uses: Uses) -> list[Piece]:
        """A constant gets a name, and so a card, if it is the input of a layer or differs from use to use."""
        is_array = isinstance(uses.seen[0], np.ndarray)
        rows = [seen.tolist() for seen in uses.seen] if is_array else uses.by_copy(uses.seen)
        if not is_array and len(rows[0]) <= LISTED and all(row == rows[0] for row in rows):
            return [_fixed(factor(number)) for number in rows[0]]
        name = "x" if is_array and self.survey.weighted_sum(operation.node) else ""
        name, shape = operation.op.describe(argument) if isinstance(operation.op, Box) else (name, ())
        if len(set(map(len, rows))) == 1:
            numbers, found = np.array(rows, dtype=float), [("", len(rows[0]) > 1)]
        else:
            numbers, ends = np.hstack(rows)[:, None], accumulate(map(len, rows), initial=0)
            found = self._subscripts(operation, [list(range(*each)) for each in pairwise(ends)], len(numbers))
        card, link = self.cards.constant(numbers, name, operation.node, shape), len(self.links)
        self.links.append(Link(card, card.value))
        return [_of_link(link, *each) for each in found]

    def _add_link(self, source: Card, uses: Uses, which: Sequence[int] | None = None) -> None:
        """For all the uses, or for those `which` read that card."""
        if not self._has_slopes:
            self.links.append(Link(source, source.value, rule=self._matrix_rule(source), stopped_by=self._shut_layer()))
            return
        which = range(len(uses.slopes)) if which is None else which
        slopes, upstream = [uses.slopes[k] for k in which], [self._upstream[uses.copies[k]] for k in which]
        shares = [x * slope for x, slope in zip(upstream, slopes, strict=True) if x is not None and slope is not None]
        link = Link(source, summarise([uses.seen[k] for k in which]))
        if slopes.count(None) == len(slopes):
            link.stopped_by = uses.stopped_by[which[0]]
        elif isinstance(source.value, Spread):
            link.local = summarise([slope or 0.0 for slope in slopes])
        else:  # one number, which a copy may read several times, as in x + x + x
            link.local = summarise(np.bincount(uses.copies, [slope or 0.0 for slope in uses.slopes]))
        if shares:
            shares += [0.0] * (len(shares) < len(slopes))  # from the uses that send nothing
            link.downstream = summarise(shares if isinstance(source.value, Spread) else sum(shares))
        self.links.append(link)

    def _shut_layer(self) -> str:
        """The name of the activation, if this is a layer of ReLUs that are all inactive."""
        is_relu = isinstance(self.members[0], Vector) and self.members[0]._operation.name == "relu"
        return "relu" if is_relu and not any(np.any(layer._data > 0) for layer in self.members) else ""

    def _matrix_rule(self, source: Card) -> str:
        node = self.members[0]
        if not isinstance(node, Vector) or not (z := self.survey.weighted_sum(node)):
            return "upstream · Jacobian" if node in self.survey.calls else "upstream × local, unit by unit"
        delta = "upstream" if z is node else f"(upstream ⊙ {node._operation.name}′)"
        return f"{delta} · inputᵀ" if source.kind == "weight" else f"{self.survey.in_layer('W', z._left[0])}ᵀ · {delta}"
