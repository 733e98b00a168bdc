"""What every loader returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from autograd.weights import Array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Examples `X` with class numbers `y`, which index the names in `classes`. It unpacks as `X, y`.

    Each row of `X` is a text, or an image flattened from `image_shape` with pixels from 0 (black) to 1 (white).
    `files` says where each row came from, if it came from a file of its own.
    """

    X: Array
    y: Array
    classes: tuple[str, ...]
    image_shape: tuple[int, ...] | None = None
    files: Array | None = None

    def __iter__(self) -> Iterator[Array]:
        return iter((self.X, self.y))

    @property
    def images(self) -> Array:
        """`X` with each row folded back into a picture."""
        if self.image_shape is None:
            raise AttributeError("This data set holds no images; its examples are in X.")
        return self.X.reshape(len(self.X), *self.image_shape)

    def split(self, test: float = 0.2, seed: int | None = 0) -> tuple[Dataset, Dataset]:
        """Shuffled training and test sets with the same mix of classes. `test` is a share, or a number of rows."""
        from sklearn.model_selection import train_test_split

        train, held_out = train_test_split(range(len(self.y)), test_size=test, random_state=seed, stratify=self.y)
        return self._rows(train), self._rows(held_out)

    def _rows(self, rows: Any) -> Dataset:
        return replace(self, X=self.X[rows], y=self.y[rows], files=None if self.files is None else self.files[rows])

    def __repr__(self) -> str:
        examples = f"images of {'×'.join(map(str, self.image_shape))}" if self.image_shape else "examples"
        return f"<{len(self.y):,} {examples}: {', '.join(self.classes)}>"
