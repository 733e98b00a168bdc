"""Reading a picture's formulas as text, by the rules that docs/diagrams.md gives, and working them out in NumPy."""

import ast
import operator
import re
import unicodedata

import numpy as np
import pytest
from scipy import special

from autograd.diagrams.indexing import Subscripts
from autograd.diagrams.sketch import sketch


def flat(*parts):
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


def cross_entropy(z, target):
    return -special.log_softmax(z) @ (target if len(target) > 1 else np.eye(len(z))[int(target[0])])


FUNCTIONS = {
    **{name: getattr(np, name) for name in ("tanh", "sin", "exp", "log", "log1p", "abs", "where", "dot", "equal")},
    "cos": np.cos,
    "atan": np.arctan,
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
        shapes = {card.name: re.search(r"(?:^|→ )(\([\d, ]*\))$", card.caption) for card in cards}
        self.shapes, self.whole = {name: ast.literal_eval(found[1]) for name, found in shapes.items() if found}, {}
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
        code = unicodedata.normalize("NFKC", code.replace("ᵀ", ".T")) if "…" not in code else code
        return (
            None if "…" in code else ast.parse(re.sub(r"\b(\d+)i\b", r"\1*i", code.translate(SIGNS)), mode="eval").body
        )

    def check_gathered(self, card):
        """A box such as "x, then v" or "x or v", which computes nothing. False if parts were left out of it."""
        formula, numbers = card.formula(), flat(card.numbers)
        self.letters, self.copies, self.copy = self.view.gathered[card].subscripts.letters, 1, 0
        if "…" in formula or "a constant" in formula or any(link.source.kind == "weight" for link in card.links):
            return False
        if " or " in formula:
            choices = [self.value(self.parse(part)) for part in formula.split(" or ")]
            counts = [int(count.replace(",", "")) for count in re.findall(r"([\d,]*\d) [fc]", card.find_notes()[0])]
            assert np.isin(numbers, flat(*choices)).all() and sum(counts) == len(numbers)
            assert all(
                np.isin(numbers, each).sum() >= n for each, n, _ in zip(choices, counts, card.links, strict=False)
            )
        else:
            got = flat(*(self.value(self.parse(part)) for part in formula.split(", then ")))
            assert got[: len(numbers) if ", then " in formula else None] == pytest.approx(numbers, rel=1e-3), formula
        return True

    def on_arrays(self, card, formula):
        """A call whose arguments take the shapes that its box gives."""
        if isinstance(formula, ast.Subscript):
            return flat(self.on_arrays(card, formula.value)[self.index(formula.slice)])
        shapes = iter(map(ast.literal_eval, re.findall(r"\(.*?\)", card.caption.replace("scalar", "()"))))
        if isinstance(formula, ast.BinOp):
            return flat(np.matmul(*(self.value(side).reshape(next(shapes)) for side in (formula.left, formula.right))))
        function = getattr(np, formula.func.id, None) or getattr(np.linalg, formula.func.id)
        arguments = [
            x.value if isinstance(x, ast.Constant) else self.value(x).reshape(next(shapes)) for x in formula.args
        ]
        return flat(function(*arguments, **{x.arg: ast.literal_eval(x.value) for x in formula.keywords}))

    def check(self, card, formula):
        subscripts = Subscripts(1) if card.numbers is None else self.view.formula(card).subscripts
        self.letters, self.copies, got = subscripts.letters, subscripts.copies, []
        for copy in range(self.copies):
            self.copy = copy
            got.append(self.on_arrays(card, formula) if "→" in card.caption else self.value(formula))
        assert flat(*got) == pytest.approx(flat(self.boxes[card.name]), rel=1e-9, abs=1e-9), card.formula()

    def lined_up(self, items):
        if len(items) >= self.copies:
            return items.reshape(self.copies, -1, *items.shape[1:])[self.copy]
        return items[[self.copy * len(items) // self.copies]]

    def index(self, node):
        letters = {
            unicodedata.normalize("NFKC", letter): np.array(picks[self.copy]) for letter, picks in self.letters.items()
        }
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
            case ast.Attribute(ast.Name(code), "T") if (name := self.names[int(code[1:])]) in self.shapes:
                return flat(self.boxes[name].reshape(self.shapes[name]).T)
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


def checked_formulas(root, detail, **options):
    return checked(sketch(root, detail, 500, **options))


def checked(shown):
    """The formulas of a sketch that could be read whole, once they have all been found true."""
    reader = Reader(shown)
    parsed = [(card, reader.parse(card.formula())) for card in shown.links if card.spell and not card.is_gathered]
    for card, formula in parsed:
        if formula is not None:
            reader.check(card, formula)
    gathered = [card for card in shown.links if card.is_gathered and reader.check_gathered(card)]
    return [card.formula() for card in (*(card for card, formula in parsed if formula is not None), *gathered)]
