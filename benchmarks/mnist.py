"""784-128-10 trained on the whole of MNIST, by LeCun and Cortes."""

import os
import time
from pathlib import Path

import numpy as np

import nn

SCHEDULE = (8, 0.25), (2, 0.03)  # epochs, and their learning rate


def _read(folder, part):
    images = nn.datasets.read_idx(folder / f"{part}-images-idx3-ubyte.gz")
    return images.reshape(len(images), -1) / np.float32(255), nn.datasets.read_idx(
        folder / f"{part}-labels-idx1-ubyte.gz"
    )


def train():
    """The test accuracy, and the seconds from reading the files to the last prediction. None without the files."""
    folder = Path(os.environ.get("GLASSGRAD_DATA", ".")).expanduser() / "mnist"
    if not (folder / "train-images-idx3-ubyte.gz").is_file():
        return None
    start = time.perf_counter()
    (X, y), (X_test, y_test) = _read(folder, "train"), _read(folder, "t10k")
    read = time.perf_counter()
    model = nn.MLP(784, [128, 10], seed=0, dtype="float32")
    for epochs, lr in SCHEDULE:
        nn.fit(model, X, y, nn.cross_entropy, nn.SGD(model.parameters(), lr), epochs, 64, seed=0, progress=False)
    fitted = time.perf_counter()
    accuracy = float((model.predict(X_test).argmax(axis=1) == y_test).mean())
    epochs = sum(epochs for epochs, _ in SCHEDULE)
    return {"accuracy": accuracy, "epochs": epochs, "fit": fitted - read, "seconds": time.perf_counter() - start}
