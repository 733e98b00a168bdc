"""The subscripts that say which numbers of a folded box a formula reads."""

from __future__ import annotations

import numpy as np

from autograd.diagrams.notation import abridged, indexed
from autograd.weights import Array

LISTED = 3  # up to this many numbers from one box are named one by one
_LETTERS = "jkmnpq"

Letters = dict[str, list[list[int]]]  # what each letter is in each copy: one index, or under a capital a list of them


def legend(letters: Letters) -> list[str]:
    """A line for each letter, such as "j = 1, 0, 0, …, 1"."""
    lines = []
    for letter, picks in letters.items():
        shown = [", ".join(abridged(list(map(str, each)))) for each in picks]
        shown = abridged([f"({each})" for each in shown], 3) if letter.isupper() else abridged(shown, 6)
        lines.append(f"{letter} = {', '.join(shown)}")
    return lines


class Subscripts:
    """Those of one formula, which stands for `copies` computations. `letters` holds each index that it has used.

    A name with no subscript means the part of that box that lines up with each copy: its equal share, in order.
    """

    def __init__(self, copies: int) -> None:
        self.copies = copies
        self.letters: Letters = {}

    def of(self, picks: list[list[int]], rows: int, width: int = 1) -> list[str]:
        """What follows a box's name, once or several times, if each copy reads its `picks` of rows × width numbers."""
        total, first = rows * width, picks[0]
        if all(len(each) == len(first) for each in picks):
            table = np.array(picks)
            if self._lines_up(table, total):
                return [""]
            if 1 < len(first) == width < total and (table == table[:, :1] // width * width + np.arange(width)).all():
                return [f"[{self._index(table[:, 0] // width)}, :]"]
            if len(first) > 1 and (table == first[0] + np.arange(len(first))).all():
                return ["[:]" if len(first) == total else f"[{first[0]}:{first[-1] + 1}]"]
            if len(first) <= LISTED:
                return [self._single(column, rows, width) for column in table.T]
        return [f"[{self._letter(picks)}]"]

    def of_results(self, picks: list[list[int]], results: int) -> str:
        """What follows a call, if each copy is the `picks` of its results."""
        if all(each == list(range(results)) for each in picks):
            return ""
        first = picks[0]
        if len(first) > 1 and all(each == list(range(first[0], first[0] + len(first))) for each in picks):
            return f"[{first[0]}:{first[-1] + 1}]"
        return f"[{self._index(np.ravel(picks)) if set(map(len, picks)) == {1} else self._letter(picks)}]"

    def _lines_up(self, table: Array, total: int) -> bool:
        if table.size == total:
            return bool((table.ravel() == np.arange(total)).all())
        if table.shape[1] > 1 or self.copies % total:
            return False
        return bool((table.ravel() == np.arange(self.copies) // (self.copies // total)).all())

    def _single(self, column: Array, rows: int, width: int) -> str:
        if self._lines_up(column[:, None], rows * width):
            return ""
        row, unit = np.divmod(column, width)
        if width == 1 or self._lines_up(row[:, None], rows):
            return f"[{self._index(unit if width > 1 else row)}]"
        return f"[{self._index(row)}, {self._index(unit)}]"

    def _index(self, column: Array) -> str:
        """An index that is `column[k]` in copy k."""
        start, steps = int(column[0]), set(np.diff(column).tolist())
        if steps <= {0}:
            return str(start)
        period = int(column.max()) + 1
        if len(steps) == 1 and (step := steps.pop()) > 0:
            formula = f"{step if step > 1 else ''}i" + (f" + {start}" if start else "")
        elif self.copies >= 2 * period and (column == np.arange(self.copies) % period).all():
            formula = f"i % {period}"
        else:
            return self._letter([[index] for index in column.tolist()])
        self.letters["i"] = [[copy] for copy in range(self.copies)]
        return formula

    def _letter(self, picks: list[list[int]]) -> str:
        for letter, known in self.letters.items():
            if known == picks:
                return letter
        taken = len(self.letters.keys() - {"i"})
        letter = _LETTERS[taken] if taken < len(_LETTERS) else indexed("j", taken)
        letter = letter if all(len(each) == 1 for each in picks) else letter.upper()
        self.letters[letter] = picks
        return letter
