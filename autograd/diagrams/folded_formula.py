"""The one formula that holds for every member of a group, and the links to what it reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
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
from autograd.weights import Weight, Weights


class Use(NamedTuple):
    operand: Any
    seen: Any
    local: float | None  # the slope of the whole formula, through any ops written into it
    stopped_by: str = ""  # the op at which that slope became None


Uses = list[list[Use]]  # of one run of operands, by each member


class Piece(NamedTuple):
    """Part of a formula. It is written late, from a text for each link, as the names are not yet told apart."""

    write: Callable[[Sequence[str]], str]
    op: str = ""  # its outermost op, which decides on brackets
    is_list: bool = False


def _fixed(text: str, is_list: bool = False) -> Piece:
    return Piece(lambda parts: text, is_list=is_list)


class FoldedFormula:
    def __init__(self, cards: FoldedCards, members: list[Any], card_of: Callable[[Node], Card]) -> None:
        self.cards, self.groups, self.survey = cards, cards.groups, cards.survey
        self.card_of = card_of
        self.links: list[Link] = []
        self.lists_weights = False  # whether it reads the weights of all layers as one list
        # The results of one call read the same arguments, so they count as one copy.
        copies = [list(each) for _, each in groupby(members, lambda node: id(self.survey.calls.get(node, node)))]
        self.members, self.subscripts = [copy[0] for copy in copies], Subscripts(len(copies))
        call = self._box = self.survey.calls.get(members[0])
        # Where the local gradient is a matrix, a link has a rule in its place.
        self._has_slopes = (
            call.results == 1 and not call.weights if call else not isinstance(members[0], (Vector, Element))
        )
        self._formula, self._which = self._piece(self.members, [Use(None, None, 1.0)] * len(copies)), ""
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

    def _piece(self, nodes: list[Any], outer_uses: Sequence[Use]) -> Piece:
        uses_by_run: dict[Any, Uses] = defaultdict(list)
        for (operation, runs), (_, _, outer, stopped_by) in zip(self.groups.with_runs(nodes), outer_uses, strict=True):
            has_slopes = self._has_slopes and outer is not None
            slopes = operation.local_gradients() if has_slopes else [None] * len(operation.operands)
            uses = [
                Use(operand, seen, None, stopped_by or operation.op.name)
                if slope is None or outer is None
                else Use(operand, seen, outer * slope)
                for operand, seen, slope in zip(operation.operands, operation.numbers, slopes, strict=True)
            ]
            for run, positions in runs.items():
                uses_by_run[run].append([uses[at] for at in positions])
        first = self.groups.operation(nodes[0])
        arguments: list[list[Piece]] = [[] for _ in first.arguments()]
        for (argument, *_), run_uses in uses_by_run.items():
            arguments[argument] += self._read(first, argument, run_uses)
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
        first = uses[0][0].operand
        if not isinstance(first, Node):
            return self._read_constants(operation, argument, uses)
        if self.groups.of.get(first) in self.cards.hosts:
            return [self._piece([use.operand for (use,) in uses], [use for (use,) in uses])]
        link = len(self.links)
        self._add_links(uses)
        if isinstance(first, Weights):
            return [Piece(lambda parts: parts[link])]
        pieces = self._read_weights(operation, uses) if isinstance(first, Weight) else self._read_part(operation, uses)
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
        link, whole = len(self.links) - 1, self.groups.whole(uses[0][0].operand)
        rows, width = len(self.groups.members[self.groups.of[whole]]), np.size(whole._data)
        picks = [[index for use in each for index in self._indices(operation, use.operand, width)] for each in uses]
        if len(shape := self.cards.shapes.get(self.groups.of[whole], ())) == 2 and min(shape) > 1:
            turned = np.arange(rows).reshape(shape).T.ravel().tolist()
            if isinstance(operation.op, Box) and all(each == turned for each in picks):
                return [Piece(lambda parts: parts[link] + "ᵀ", is_list=True)]

        def piece(subscript: str, is_list: bool) -> Piece:
            unit = subscript.strip("[]")
            if width > 1 and unit.isdigit() and (label := self.cards.unit_name(whole, int(unit))):
                return _fixed(bracketed(label))
            return Piece(lambda parts: parts[link] + subscript, is_list=is_list)

        return [piece(*each) for each in self._subscripts(operation, picks, rows, width)]

    def _indices(self, operation: Operation, operand: Any, width: int) -> Sequence[int]:
        """Where an operand lies among the numbers of its card."""
        start = self.groups.row[self.groups.whole(operand)] * width
        if isinstance(operation.node, Element):  # the root, which reads itself from its layer
            operand = operation.node
        if isinstance(operand, Element):
            return [start + operand._left[1]]
        return range(start, start + width)

    def _subscripts(
        self, operation: Operation, picks: list[list[int]], rows: int, width: int = 1
    ) -> list[tuple[str, bool]]:
        """Each with whether it stands for several numbers."""
        found = self.subscripts.of(list(map(sorted, picks)) if operation.is_unordered else picks, rows, width)
        return [(subscript, len(found) < max(map(len, picks))) for subscript in found]

    def _read_weights(self, operation: Operation, uses: Uses) -> list[Piece]:
        sizes = [weights.array.size for weights in self.survey.layers]
        starts = dict(zip(self.survey.layers, accumulate(sizes, initial=0), strict=False))
        picks = [[starts[use.operand._weights] + use.operand._index for use in each] for each in uses]
        if len(picks[0]) <= LISTED and all(each == picks[0] for each in picks):
            return [_fixed(bracketed(self.cards.weight_name(use.operand))) for use in uses[0]]
        self.lists_weights = True
        found = self._subscripts(operation, picks, sum(sizes))
        return [_fixed(self.cards.all_weights + subscript, is_list) for subscript, is_list in found]

    def _read_constants(self, operation: Operation, argument: int, uses: Uses) -> list[Piece]:
        """A constant gets a name, and so a card, if it is the input of a layer or differs from use to use."""
        is_array = isinstance(uses[0][0].seen, np.ndarray)
        rows = [each[0].seen.tolist() if is_array else [use.seen for use in each] for each in uses]
        if not is_array and len(rows[0]) <= LISTED and all(row == rows[0] for row in rows):
            return [_fixed(factor(number)) for number in rows[0]]
        name = "x" if is_array and self.survey.weighted_sum(operation.node) else ""
        name = operation.op.argument_name(argument) if isinstance(operation.op, Box) else name
        if len(set(map(len, rows))) == 1:
            numbers, found = np.array(rows, dtype=float), [("", len(rows[0]) > 1)]
        else:
            numbers, ends = np.hstack(rows)[:, None], accumulate(map(len, rows), initial=0)
            found = self._subscripts(operation, [list(range(*each)) for each in pairwise(ends)], len(numbers))
        card, link, ((subscript, is_list),) = self.cards.constant(numbers, name, operation.node), len(self.links), found
        self.links.append(Link(card, card.value))
        return [Piece(lambda parts: parts[link] + subscript, is_list=is_list)]

    def _add_links(self, uses: Uses) -> None:
        """One for each card that the run reads. Only weights can come from several."""
        by_source = defaultdict(list)
        for member, each in zip(self.members, uses, strict=True):
            for use in each:
                by_source[self.card_of(use.operand)].append((use, self.survey.gradients.get(member)))
        for source, found in by_source.items():
            if not self._has_slopes:
                self.links.append(
                    Link(source, source.value, rule=self._matrix_rule(source), stopped_by=self._shut_layer())
                )
                continue
            is_stopped = all(use.local is None for use, _ in found)
            shares = [upstream * use.local for use, upstream in found if upstream is not None and use.local is not None]
            link = Link(source, summarise([use.seen for use, _ in found]))
            if is_stopped:
                link.stopped_by = found[0][0].stopped_by
            elif isinstance(source.value, Spread):
                link.local = summarise([use.local or 0.0 for use, _ in found])
            else:  # one number, which a copy may read several times, as in x + x + x
                link.local = summarise([sum(use.local or 0.0 for use in each) for each in uses])
            if shares:
                shares += [0.0] * (len(shares) < len(found))  # from the uses that send nothing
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
