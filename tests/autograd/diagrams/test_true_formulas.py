"""Each formula in a box holds for the numbers that the box stands for.

The formulas are read as text, by the rules that docs/diagrams.md gives a reader, and worked out with NumPy.
"""

import ast
import operator
import random
import re
import unicodedata

import numpy as np
import pytest
from scipy import special

import autograd
import nn
from autograd import Value
from autograd.diagrams.indexing import Subscripts
from autograd.diagrams.sketch import sketch
from tests.autograd.diagrams.graphs import named


def flat(*parts):
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


def cross_entropy(z, target):
    return -special.log_softmax(z) @ (target if len(target) > 1 else np.eye(len(z))[int(target[0])])


FUNCTIONS = {
    **{name: getattr(np, name) for name in ("tanh", "sin", "exp", "log", "log1p", "abs", "where", "dot", "equal")},
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": special.expit,
    "softplus": lambda x: np.logaddexp(0, x),
    "sech2": lambda x: np.cosh(x) ** -2,
    "copy": flat,
    "stop_gradient": flat,
    "take": lambda values, index: values[int(index[0])],
    "sum": lambda *xs: flat(*xs).sum(),
    "mean": lambda *xs: flat(*xs).mean(),
    "maximum": lambda *xs: flat(*xs).max(),
    "norm": lambda *xs: np.linalg.norm(flat(*xs)),
    "logsumexp": lambda *xs: special.logsumexp(flat(*xs)),
    "softmax": special.softmax,
    "log_softmax": special.log_softmax,
    "cross_entropy": cross_entropy,
    "squared_error": lambda a, b: 0.5 * np.sum((a - b) ** 2),
    "hinge": lambda score, y: np.maximum(0, 1 - y * score),
    "binary_cross_entropy": lambda p, y: -y * np.log(p) - (1 - y) * np.log1p(-p),
    "binary_cross_entropy_with_logits": lambda z, y: np.logaddexp(0, z) - y * z,
}
OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.MatMult: lambda a, b: a @ b if a.ndim == 2 else a * b,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.Gt: np.greater,
    ast.BitAnd: np.logical_and,
}
SIGNS = str.maketrans({"−": "-", "×": "*", "·": "@", "^": "**", "≠": "!=", "\xa0": " ", "ᵀ": ".T"})


class Reader:
    """Works out the formulas of a picture from the names and numbers of its boxes."""

    def __init__(self, shown):
        self.view, cards = shown.view, {*shown.links, *(link.source for card in shown.links for link in card.links)}
        cards = [card for card in cards if card.name]
        self.boxes = {card.name: np.array([[card.value]]) if card.numbers is None else card.numbers for card in cards}
        assert len(self.boxes) == len(cards)
        self.matrices, self.whole = {}, {}
        layers = sorted((card for card in cards if card.name.startswith("W")), key=lambda card: card.time)
        for card in layers:
            layer, numbers = card.name[1:], self.boxes.pop(card.name)
            self.whole |= {card.name: numbers[:, :-1], f"b{layer}": numbers[:, -1]}
            for (row, column), weight in np.ndenumerate(numbers):
                unit = "₁₂₃₄₅"[row] * (len(numbers) > 1)
                name = f"b{unit}" if column == numbers.shape[1] - 1 else f"w{unit}{'₁₂₃₄₅'[column]}"
                self.whole[name + layer] = flat(weight)
            self.whole |= {label: self.whole[name] for label, name in (part.split(" = ") for part in card.labels)}
        if layers:
            self.boxes["w"] = flat(*(card.numbers for card in layers))[:, None]
        for card in cards:
            for unit, label in re.findall(r"^unit \[(\d+)\]: ([^,\n]*)$", "\n".join(card.labels), re.MULTILINE):
                self.boxes.setdefault(label, card.numbers[:, [int(unit)]])
        self.names = sorted([*self.boxes, *self.whole], key=len, reverse=True)

    def parse(self, formula):
        """None if terms were left out of it."""
        names = "|".join(map(re.escape, self.names))
        code = re.sub(rf"(?<!\w)({names})(?![a-z_])", lambda name: f"_{self.names.index(name[0])} ", formula)
        code = re.sub("[⁰¹²³⁴-⁹]+", lambda power: "**" + unicodedata.normalize("NFKC", power[0]), code)
        return (
            None if "…" in code else ast.parse(re.sub(r"\b(\d+)i\b", r"\1*i", code.translate(SIGNS)), mode="eval").body
        )

    def check(self, card, formula):
        subscripts = Subscripts(1) if card.numbers is None else self.view.formula(card).subscripts
        self.letters, self.copies, got = subscripts.letters, subscripts.copies, []
        for copy in range(self.copies):
            self.copy = copy
            got.append(self.value(formula))
        assert flat(*got) == pytest.approx(flat(self.boxes[card.name]), rel=1e-9, abs=1e-9), card.formula()

    def lined_up(self, items):
        if len(items) >= self.copies:
            return np.array_split(items, self.copies)[self.copy]
        return items[[self.copy * len(items) // self.copies]]

    def index(self, node):
        letters = {letter: np.array(picks[self.copy]) for letter, picks in self.letters.items()}
        return eval(ast.unparse(ast.Subscript(ast.Name("s_"), node)), {"s_": np.s_}, letters)

    def value(self, node):
        match node:
            case ast.Constant(number):
                return flat(number)
            case ast.Name("inf"):
                return flat(np.inf)
            case ast.Name(code):
                name = self.names[int(code[1:])]
                return self.whole[name] if name in self.whole else self.lined_up(self.boxes[name].ravel())
            case ast.Subscript(ast.Name(code), subscript):
                numbers, index = self.boxes[self.names[int(code[1:])]], self.index(subscript)
                if isinstance(index, tuple):
                    return flat(numbers[index])
                is_unit = numbers.shape[1] > 1 and not isinstance(index, slice) and not ast.unparse(subscript).isupper()
                return flat((self.lined_up(numbers) if is_unit else numbers).ravel()[index])
            case ast.Subscript(call, subscript):
                return flat(self.value(call)[self.index(subscript)])
            case ast.Attribute(matrix, "T"):
                return self.value(matrix).T
            case ast.List(items):
                return flat(*map(self.value, items))
            case ast.UnaryOp(ast.USub(), operand):
                return -self.value(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return flat(OPERATORS[type(op)](self.value(left), self.value(right)))
            case ast.Call(ast.Name(function), arguments):
                return flat(FUNCTIONS[function](*map(self.value, arguments)))
        raise AssertionError(f"Cannot read {ast.unparse(node)}")


def checked_formulas(root, **options):
    shown = sketch(root, max_nodes=500, **options)
    reader = Reader(shown)
    parsed = [(card, reader.parse(card.formula())) for card in shown.links if card.spell]
    for card, formula in parsed:
        if formula is not None:
            reader.check(card, formula)
    return [card.formula() for card, formula in parsed if formula is not None]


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


# Where row i finds an operand: its latest value, the one `at` a fixed place, or one in a place or row that varies.
WAYS = [
    lambda rows, i, at, rng: rows[i][-1],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rows[i][at],
    lambda rows, i, at, rng: rng.choice(rows[i]),
    lambda rows, i, at, rng: rng.choice(rows[i][3:]),
    lambda rows, i, at, rng: rows[i - 1][at],
    lambda rows, i, at, rng: rows[i // 2][at],
    lambda rows, i, at, rng: rng.choice(rows)[at],
]


def random_batch(seed):
    """The results of one random program on each of several rows, or a loss that is made from them."""
    rng = random.Random(seed)
    model = nn.MLP(2, [3, rng.choice([1, 2, 3])], "tanh", rng.choice([None, "tanh"]), seed=seed)
    shared = [Value(rng.uniform(-1, 1), rng.choice(["", f"s{i}"])) for i in range(2)] + [model.parameters()[4]]
    shared[2].label = rng.choice(["", "price"])
    leaf = rng.choice([lambda x, label: x, lambda x, label: Value(x), Value])
    uses_model, has_labels, rows = rng.random() < 0.7, rng.random() < 0.4, []
    for i in range(rng.choice([1, 2, 3, 7, 20])):
        x = [leaf(rng.randint(-99, 99) / 50, f"in{j}_{i}") for j in range(2)]
        row = list(np.ravel(model(x))) if uses_model else [shared[0] * x[0], shared[1] * x[1]]
        rows.append([*shared, named(row[0], f"pred {i}") if has_labels else row[0], *row[1:]])
    for _ in range(rng.randint(1, 4)):
        step, size, numbers = rng.choice(STEPS), len(rows[0]), [rng.randint(-8, 8) / 4 for _ in rows]
        picks = [(rng.choice(WAYS), rng.randrange(size)) for _ in range(3)]
        results = [step(*(way(rows, i, at, rng) for way, at in picks), numbers[i]) for i in range(len(rows))]
        rows = [[*row, result] for row, result in zip(rows, results, strict=True)]
    outputs = [row[-1] for row in rows]
    ends = [
        lambda: outputs,
        lambda: sum(outputs) / 4,
        lambda: autograd.mean(rng.sample(outputs, len(outputs))),
        lambda: autograd.norm(outputs[::2]) + autograd.sum(outputs[1:]),
        lambda: autograd.dot(outputs, outputs[::-1]),
        lambda: sum(autograd.mean([*outputs[: i + 1], *[0.5] * (i % 5)]).sin() for i in range(len(outputs))),
        lambda: sum(outputs) + 0.5 * sum(w * w for w in model.parameters()),
        lambda: sum(outputs) + sum(a * b for a, b in zip(model.parameters(), model.parameters()[1:], strict=False)),
    ]
    return rng.choice(ends)()


@pytest.mark.parametrize("opened", [False, True])
@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_folded_formulas_hold(first_seed, opened):
    seeds = range(first_seed, first_seed + 50)
    formulas = [each for seed in seeds for each in checked_formulas(random_batch(seed), detail="layers", opened=opened)]
    assert len(formulas) > 200
    assert sum("[j]" in formula for formula in formulas) > 5


@pytest.mark.parametrize("seed", range(20))
def test_the_formulas_of_single_values_hold(seed):
    rng = random.Random(seed)
    values = [Value(rng.uniform(-1, 1), rng.choice(["", "h"])) for _ in range(3)]
    for _ in range(6):
        values.append(rng.choice(STEPS)(values[-1], *rng.choices(values, k=2), rng.randint(-8, 8) / 4))
    for detail in ("neurons", "products"):
        assert checked_formulas(values[-1], detail=detail)


def test_the_formulas_of_a_gradient_hold():
    model = nn.MLP(2, [3, 3, 1], "tanh", seed=0)
    slopes = [autograd.grad(lambda t, row=row: model([t, row]))(Value(row / 4)) for row in range(15)]
    assert any("ᵀ" in formula for formula in checked_formulas(sum(slopes), detail="layers"))


def test_a_false_formula_is_caught():
    shown = sketch(sum(Value(i).sin() for i in range(20)), "layers", None)
    reader, (_, sines, _) = Reader(shown), shown.links
    reader.check(sines, reader.parse("sin(x₁)"))
    with pytest.raises(AssertionError):
        reader.check(sines, reader.parse("sin(x₁[0])"))
