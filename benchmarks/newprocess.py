"""A whole job, to be timed from outside: import one library, build a network, fit the small digits and predict."""

import importlib
import sys

import numpy as np

from benchmarks.networks import Network

DIGITS = Network((64, 64, 10), batch=32, steps=42, epochs=20, activation="tanh", optimizer="adam", lr=3e-3)


def small_digits():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return {"X": X / 16, "y": y}


def main(contender, saved):
    library = importlib.import_module(f"benchmarks.contenders.{contender}")
    data, count = np.load(saved), DIGITS.batch * DIGITS.steps
    X, y = data["X"], data["y"]
    training = library.fit(DIGITS, DIGITS.start(), X[:count], y[:count])[0]
    _, *weights = map(np.asarray, training.answer(training.run()))
    prediction = library.predict(DIGITS, weights, X[count:])[0]
    sys.stdout.buffer.write(np.asarray(prediction.answer(prediction.run())[0]).tobytes())


if __name__ == "__main__":
    main(*sys.argv[1:])
