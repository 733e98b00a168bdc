"""Train a small GPT on 32,033 given names, a letter at a time, and let it make up new ones."""

import sys

import numpy as np

import nn

LETTERS = "abcdefghijklmnopqrstuvwxyz."  # the full stop comes before a name, and ends it
END, PLACES, WIDTH = LETTERS.index("."), 16, 32


class Block(nn.Module):
    """Each place listens to those before it, and then works on what it heard."""

    def __init__(self, rng):
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, dtype="float32"), nn.LayerNorm(WIDTH, dtype="float32")
        self.attention = nn.Attention(WIDTH, heads=4, seed=rng, dtype="float32")
        self.network = nn.MLP(WIDTH, [4 * WIDTH, WIDTH], seed=rng, dtype="float32")

    def __call__(self, xs):
        xs = xs + self.attention(self.first_norm(xs))
        return xs + [self.network(x) for x in self.second_norm(xs)]


class GPT(nn.Module):
    """For each place in a name, a score for each letter that could come next."""

    def __init__(self, rng, depth=1):
        self.letters = nn.Embedding(len(LETTERS), WIDTH, seed=rng, dtype="float32")
        self.places = nn.Embedding(PLACES, WIDTH, seed=rng, dtype="float32")
        self.blocks = nn.Sequential(*(Block(rng) for _ in range(depth)))
        self.readout = nn.Layer(WIDTH, len(LETTERS), None, seed=rng, dtype="float32")

    def __call__(self, tokens):
        xs = self.blocks(self.letters(tokens) + self.places(range(PLACES)))
        return [self.readout(x) for x in xs]


def loss(scores, targets):
    """The mean over a name's letters and its end. A target of -1 is padding."""
    total, count = 0.0, 0
    for row, target in zip(scores, targets, strict=True):
        if target >= 0:
            total += nn.cross_entropy(row, target)
            count += 1
    return total / count


def examples(names):
    """For "emma", X is ".emma" and y is "emma.", each padded."""
    X, y = np.full((len(names), PLACES), END), np.full((len(names), PLACES), -1)
    for i, name in enumerate(names):
        tokens = [LETTERS.index(letter) for letter in name]
        X[i, 1 : len(name) + 1], y[i, : len(name) + 1] = tokens, [*tokens, END]
    return X, y


def make_up(model, count, rng, temperature=0.8):
    """Draw each letter by its probability, given those before it."""
    X = np.full((count, PLACES), END)
    for place in range(1, PLACES):
        scores = model.predict(X)[:, place - 1] / temperature
        X[:, place] = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)  # which is a draw from their softmax
    return ["".join(LETTERS[token] for token in row[1:]).partition(".")[0] for row in X]


def main():
    try:
        names = nn.datasets.names()
    except (OSError, ValueError) as error:
        sys.exit(str(error))  # it says which file to supply, and where
    rng = np.random.default_rng(0)
    model = GPT(rng)
    optimizer = nn.Adam(model.parameters(), lr=lambda step: 0.01 * 0.9995**step)
    history = nn.fit(model, *examples(names), loss, optimizer, epochs=4, seed=0)
    print(f"Loss per letter: {history.loss[-1]:.2f}, where guessing gives {np.log(len(LETTERS)):.2f}")
    known = set(names)
    new = [name for name in dict.fromkeys(make_up(model, 40, rng)) if name and name not in known]
    print("New names:", ", ".join(name.capitalize() for name in new[:20]))


if __name__ == "__main__":
    main()
