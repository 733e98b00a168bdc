"""The graphs that the diagram tests share, and ways to read a picture back."""

import random
import re
from xml.etree import ElementTree

import numpy as np

import autograd
import nn
from autograd import Value

LABELS = ["x<0", "a->b", "w_{1}", "R&D", r"\nabla L", "a|b", 'say "hi"', "it's", "</script>", "θ₁"]
LABELS += [r"\Theta \N \G \E \H \L", "end\\", "&amp;", "<b>bold</b>", "$steps", "<!--"]
COMPOUND = {label for label in LABELS if re.search(r"[ <>&|]", label)}
SVG = "{http://www.w3.org/2000/svg}"


def as_operand(label):
    return f"({label})" if label in COMPOUND else label


def named(value, label):
    value.label = label
    return value


def example():
    a, b, c = Value(3, "a"), Value(1, "b"), Value(-2, "c")
    d = named(2 * b, "d")
    e = named(a + d, "e")
    return {value.label: value for value in (a, b, c, d, e, named(c * e, "L"))}


def small_network(activation="tanh"):
    model, x = nn.MLP(2, [3, 1], activation, seed=1), [Value(0.5, "p"), Value(-1, "q")]
    return model, x, nn.squared_error(model(x), 1)


def batch_loss(rows=20):
    model = nn.MLP(2, [16, 16, 1], seed=0)
    losses = [nn.hinge(model(x), np.sign(x[0])) for x in np.random.default_rng(0).normal(size=(rows, 2))]
    return model, sum(losses) / rows + 0.01 * sum(w * w for w in model.parameters())


def random_graph(seed, size=8):
    """Labelled values, each computed from earlier ones. The last is the root."""
    rng = random.Random(seed)
    values = [Value(rng.uniform(-2, 2), f"i{i}") for i in range(3)]
    ops = [
        lambda x, y: x + y,
        lambda x, y: x * y,
        lambda x, y: 2 - x,
        lambda x, y: x.tanh(),
        lambda x, y: x**2,
        lambda x, y: autograd.maximum(x, y),
        lambda x, y: autograd.dot([x, y], [y, 0.5]),
    ]
    for i in range(size):
        values.append(named(rng.choice(ops)(values[-1], rng.choice(values)), f"n{i}"))
    return values


def parts(diagram, kind):
    tree = ElementTree.fromstring(diagram.pipe("svg"))
    return [group for group in tree.iter(f"{SVG}g") if kind in group.get("class", "").split()]


def lines(group):
    return [text.text.replace("\xa0", " ") for text in group.iter(f"{SVG}text")]


def cards(diagram):
    """The lines of text in each node, by the name that it shows."""
    found = {}
    for texts in sorted(map(lines, parts(diagram, "node")), key=len):  # a card wins over a tag that stands for it
        heading = texts[1] if re.match(r"layer |[\d,]+ \S|\(\d+,", texts[0]) else texts[0]
        found[heading.split(" = ")[0]] = texts
    return found


def all_text(diagram):
    return " ".join(lines(parts(diagram, "graph")[0]))


def read(text):
    """The number that a line ends in."""
    return float(text.split()[-1].replace("−", "-").strip("()"))


STEPS = [
    lambda a, b, c, number: a + b,
    lambda a, b, c, number: a - b,
    lambda a, b, c, number: a * b,
    lambda a, b, c, number: a - (b - c),
    lambda a, b, c, number: a + b + c + number,
    lambda a, b, c, number: (number - a).tanh() ** 2,
    lambda a, b, c, number: -(a.sin() + b) / (1 + c * c),
    lambda a, b, c, number: (-a.tanh()) ** 3,
    lambda a, b, c, number: (a < b) * c + (a != c),
    lambda a, b, c, number: autograd.where((a > 0) & (b < number), b, c),
    lambda a, b, c, number: autograd.dot([a + 1, b], [c, number]),
    lambda a, b, c, number: autograd.dot([a, b, c], [c, a, b]).tanh(),
    lambda a, b, c, number: autograd.maximum(a, b, number),
    lambda a, b, c, number: autograd.logsumexp([a, 0.0, c]),
    lambda a, b, c, number: autograd.take([a, b, c], Value(number > 0)),
    lambda a, b, c, number: nn.softmax([a, b, c])[int(number > 0)] * 2,
    lambda a, b, c, number: autograd.dot(nn.log_softmax([a, b]), [c, 1]),
    lambda a, b, c, number: nn.cross_entropy([a, b, c], int(number > 0)),
    lambda a, b, c, number: nn.cross_entropy([a, b], [0.25, 0.75] if number > 0 else [1, 0]),
    lambda a, b, c, number: nn.squared_error([a, b], [number, 1]).tanh(),
    lambda a, b, c, number: autograd.norm(nn.softmax([a, b, c])[int(number > 0) :]),
    lambda a, b, c, number: nn.hinge(a, 1 if number > 0 else -1),
    lambda a, b, c, number: nn.binary_cross_entropy(a.tanh().sigmoid(), float(number > 0)),
    lambda a, b, c, number: nn.binary_cross_entropy_with_logits(a, 0.25),
]
