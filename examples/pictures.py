"""Draw the pictures of docs/diagrams.md: `python examples/pictures.py [folder]`."""

import sys
from pathlib import Path

import numpy as np

import nn
from autograd import Value, array, draw, relu
from autograd.diagrams import Diagram


def pictures() -> dict[str, Diagram]:
    a, b, c = Value(3, "a"), Value(1, "b"), Value(-2, "c")
    d = 2 * b
    e = a + d
    L = c * e
    d.label, e.label, L.label = "d", "e", "L"

    small = nn.MLP(2, [3, 1], "tanh", seed=1)
    model = nn.MLP(2, [16, 16, 1], seed=0)
    rows = np.random.default_rng(0).normal(size=(100, 2))
    classifier = nn.MLP(2, [3, 2], "tanh", seed=1)
    batch = [([i / 50 - 1, i % 7 / 7], i % 3 % 2) for i in range(100)]
    mean_loss = sum(nn.cross_entropy(classifier(x), label) for x, label in batch) / 100

    k, angle, speed = Value(4.9, "k"), Value(1, "θ₀"), Value(0, "ω₀")
    for _ in range(1000):
        speed = speed - 0.01 * k * angle.sin()
        angle = angle + 0.01 * speed
        speed.label, angle.label = "ω", "θ"

    A, y = array([[Value(x) for x in row] for row in rows[:6]]), rows[:6, 0] ** 2
    fitted = np.linalg.solve(A.T @ A, A.T @ y)
    images = nn.Sequential(
        nn.Conv2d(1, 4, 3, seed=0), relu, nn.MaxPool2d(2), nn.flatten, nn.Layer(36, 10, None, seed=0)
    )
    return {
        "graph": draw(L),
        "graph-local": draw(L, local=True),
        "graph-neuron": draw(nn.Neuron(2, "tanh", seed=4)([Value(0.5), Value(-1)])),
        "graph-network": draw(nn.squared_error(small([0.5, -1]), 1)),
        "graph-batch": draw(sum(nn.hinge(model(x), np.sign(x[0])) for x in rows) / 100),
        "graph-closed": draw(mean_loss),
        "graph-opened": draw(mean_loss, opened="cross_entropy"),
        "graph-loop": draw(angle, direction="right"),
        "graph-arrays": draw(np.linalg.norm(fitted)),
        "graph-convolution": draw(nn.cross_entropy(images(np.eye(8)[None]), 3)),
        "network": nn.draw(small, bias=True, weights=True),
        "network-layers": nn.draw(nn.MLP(784, [1000, 500, 1], output_activation="sigmoid", seed=0)),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
    folder.mkdir(parents=True, exist_ok=True)
    for name, diagram in pictures().items():
        print(diagram.export(folder / f"{name}.svg"))
