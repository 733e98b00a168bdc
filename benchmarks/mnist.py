"""Two networks trained on the whole of MNIST, by LeCun and Cortes."""

import os
import sys
import time
from pathlib import Path

import numpy as np

import nn
from benchmarks.contenders.glassgrad_models import convolutional
from benchmarks.rows import CONVOLUTIONS


def _read(folder, part, count):
    images, labels = (nn.datasets.read_idx(folder / f"{part}-{x}-ubyte.gz") for x in ("images-idx3", "labels-idx1"))
    return images[:count] / np.float32(255), labels[:count]


def _run(title, model, shape, optimizer, lr, epochs, batch, data):
    """Train with a learning rate that falls in a straight line to 0."""
    (X, y), (X_test, y_test) = ((images.reshape(-1, *shape), labels) for images, labels in data)
    steps, start = epochs * len(X) / batch, time.perf_counter()
    optimizer = optimizer(model.parameters(), lambda step: lr * max(0.0, 1 - step / steps))
    nn.fit(model, X, y, nn.cross_entropy, optimizer, epochs, batch, seed=0, progress=False)
    fitted = time.perf_counter()
    accuracy = float((model.predict(X_test).argmax(axis=1) == y_test).mean())
    seconds = {"fit": fitted - start, "predict": time.perf_counter() - fitted}
    return {"title": title, "epochs": epochs, "accuracy": accuracy, **seconds}


def runs(quick):
    """The test accuracy of each network, and the seconds that it took with its build."""
    folder = Path(os.environ.get("GLASSGRAD_DATA", ".")).expanduser() / "mnist"
    if not (folder / "train-images-idx3-ubyte.gz").is_file():
        print("Set GLASSGRAD_DATA to a folder whose `mnist` holds MNIST's four gzipped IDX files.", file=sys.stderr)
        return []
    data = [_read(folder, part, 500 if quick else None) for part in ("train", "t10k")]
    dense, convolutions = nn.MLP(784, [128, 10], seed=0, dtype="float32"), convolutional(CONVOLUTIONS)
    return [
        _run("784-128-10, SGD", dense, (784,), nn.SGD, 0.4, 10, 64, data),
        _run("Two convolutions with pooling, Adam", convolutions, (1, 28, 28), nn.Adam, 3e-3, 2, 32, data),
    ]
