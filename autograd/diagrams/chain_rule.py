"""`explain`: the chain rule for one gradient, written out with its numbers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np

from autograd.core.value import Value
from autograd.diagrams.cards import Card, tell_apart
from autograd.diagrams.equations import Derivative, Equation, Explanation
from autograd.diagrams.notation import counted, number
from autograd.diagrams.paths import Paths
from autograd.diagrams.scalars import ScalarView
from autograd.diagrams.survey import Survey, check_value

MOST_PATHS = 6  # that are written out one by one
LONGEST_PATH = 10
PATHS_SEARCHED = 64  # some may turn out to pass nothing back
MOST_TERMS = 4
MOST_FACTORS = 5
MOST_EQUATIONS = 3

Path = list[tuple[Value, Derivative]]  # from an operand towards the root: each user, and its local gradient


@np.errstate(all="ignore")
def explain(root: Value, wrt: Value) -> Explanation:
    """The chain rule for ∂root/∂wrt. It prints as text, and a notebook shows it as LaTeX. No `.grad` changes.

    >>> a, b, c = Value(3, "a"), Value(1, "b"), Value(-2, "c")
    >>> d = 2 * b
    >>> e = a + d
    >>> d.label, e.label = "d", "e"
    >>> explain(c * e, b)
    ∂L/∂b = ∂L/∂e · ∂e/∂d · ∂d/∂b = -2 · 1 · 2 = -4
    """
    check_value(root, "root")
    check_value(wrt, "wrt")
    return _Explainer(Survey(root)).explain(wrt)


class _Explainer:
    def __init__(self, survey: Survey) -> None:
        (self.root,) = survey.outputs
        self.view, self.paths = ScalarView(survey, "sums"), Paths(survey)

    def explain(self, wrt: Value) -> Explanation:
        total, count = self._gradient(wrt), self.paths.count(wrt)
        if wrt is self.root:
            return Explanation([Equation(total, [])])
        paths = self._few_paths(wrt) if count <= PATHS_SEARCHED else None
        if paths == [] or next(self._edges(wrt), None) is None:
            why = "No path from {0} to {1} passes a gradient back." if count else "{1} was not computed from {0}."
            return Explanation([Equation(total, [])], [why.format(total.by.name, total.of.name)])
        if paths:
            equations = [Equation(total, [[local for _, local in reversed(path)] for path in paths])]
            _mark_direct(paths)
            blocked = int(count) - len(paths)
            notes = [f"Left out: {counted(blocked, 'path')} along which no gradient passes."] if blocked else []
        else:
            equations = list(islice(self._step_by_step(wrt), MOST_EQUATIONS))
            notes = [_how_many(count)]
            if equations[0].is_abridged:
                uses = f"{total.by.name} is used {len(self.paths.users(wrt)):,} times, and the sum has a term for each"
                notes.insert(0, f"{uses}. These have the largest upstream gradients.")
        tell_apart(sorted(_cards(equations), key=lambda card: card.time))
        return Explanation(equations, notes)

    def _gradient(self, value: Value) -> Derivative:
        card = self.view.card(value)
        return Derivative(self.view.roots[0], card, card.gradient or 0.0)

    def _edges(self, value: Value, largest_first: bool = False) -> Iterator[tuple[Value, Derivative]]:
        """The uses of `value` along which a gradient comes back, from the earliest, or by their upstream gradients."""
        source, users = self.view.card(value), list(dict.fromkeys(self.paths.users(value)))
        if largest_first:
            users.sort(key=lambda user: -abs(self.view.survey.gradient(user) or 0.0))
        for user in users:
            card = self.view.card(user)
            for link in card.links if card.gradient is not None else ():
                if link.source is source and link.local is not None:
                    yield user, Derivative(card, source, link.local)

    def _few_paths(self, wrt: Value) -> list[Path] | None:
        """Every path that passes a gradient, unless they are too many or too long to read."""
        done: list[Path] = []
        growing: list[Path] = [[edge] for edge in self._edges(wrt)]
        while growing:
            path = growing.pop(0)
            if len(path) > LONGEST_PATH:
                return None
            if path[-1][0] is self.root:
                done.append(path)
            else:
                growing[:0] = [[*path, edge] for edge in self._edges(path[-1][0])]
        return done if len(done) <= MOST_PATHS else None

    def _step_by_step(self, value: Value) -> Iterator[Equation]:
        """What backpropagation does: upstream × local over the uses of a value, and then the same for an upstream."""
        while value is not self.root and (edges := list(islice(self._edges(value), MOST_TERMS + 1))):
            is_abridged = len(edges) > MOST_TERMS
            if is_abridged:  # in a long loop, the first rounds may get next to nothing
                edges = list(islice(self._edges(value, largest_first=True), MOST_TERMS - 1))
            paths = [[edge] for edge in edges]
            while len(paths) == 1 and len(paths[0]) < MOST_FACTORS - 1:
                onward = list(islice(self._edges(paths[0][-1][0]), 2))
                if len(onward) != 1:
                    break
                paths[0] += onward
            _mark_direct(paths)
            terms = []
            for path in paths:
                end = path[-1][0]
                upstream = [] if end is self.root else [self._gradient(end)]
                terms.append(upstream + [local for _, local in reversed(path)])
                path[-1][1].direct |= end is self.root and len(paths) > 1
            yield Equation(self._gradient(value), terms, is_abridged)
            value = self.root if is_abridged else paths[0][-1][0]


def _how_many(paths: float) -> str:
    if paths == 1:
        return "The one path is long. An upstream gradient is the product of all the factors beyond it."
    many = f"{paths:,.0f}" if paths < 1e15 else f"about {number(paths)}" if paths < np.inf else "over 1e308"
    return f"There are {many} paths. An upstream gradient is the sum over all those beyond it."


def _mark_direct(paths: list[Path]) -> None:
    """Where one value also reaches another by a second route, ∂y/∂x alone would not say which is meant."""
    for path in paths:
        for _, local in path:
            for other in paths:
                stops = [other[0][1].by, *(each.of for _, each in other)]
                if local.by in stops and local.of in stops and (local.by, local.of) not in pairwise(stops):
                    local.direct = True
            local.direct |= sum(link.source is local.by for link in local.of.links) > 1


def _cards(equations: list[Equation]) -> list[Card]:
    return list(dict.fromkeys(card for equation in equations for card in equation.cards()))
