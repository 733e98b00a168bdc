"""The checks of a student's engine, tried on right pieces of several styles and on the usual slips."""

import graphlib
import math
import xml.etree.ElementTree as ET
from functools import partial

import pytest

from nn.course import check_engine


class Value:
    def __init__(self, data, operands=(), local_gradients=()):
        self.data, self.operands, self.local_gradients, self.grad = data, operands, local_gradients, 0

    def __add__(self, other):
        other = other if isinstance(other, Value) else type(self)(other)
        return type(self)(self.data + other.data, (self, other), (1, 1))

    def __mul__(self, other):
        other = other if isinstance(other, Value) else type(self)(other)
        return type(self)(self.data * other.data, (self, other), (other.data, self.data))

    def __pow__(self, n):
        return type(self)(self.data**n, (self,), (n * self.data ** (n - 1),))

    def tanh(self):
        return type(self)(math.tanh(self.data), [self], [1 / math.cosh(self.data) ** 2])

    def __sub__(self, other):
        return self + other * -1

    def __truediv__(self, other):
        return self * other**-1

    def __rtruediv__(self, other):
        return self**-1 * other

    __rmul__ = __mul__

    def backward(self):
        sweeping()(self)


def changed(**fields):
    """A Value that keeps these in place of what it is given. A field is a function of that, or None to leave it out."""

    class Changed(Value):
        def __init__(self, *args):
            super().__init__(*args)
            for name, change in fields.items():
                setattr(self, name, change(getattr(self, name))) if change else delattr(self, name)

    return Changed


def stepping(update):
    def pass_back(node):
        for operand, local in zip(node.operands, node.local_gradients, strict=True):
            operand.grad = update(operand.grad, node, local)

    return pass_back


pass_back = stepping(lambda old, node, local: old + node.grad * local)
overwriting = stepping(lambda old, node, local: node.grad * local)


def by_index(node):
    for i in range(len(node.local_gradients)):
        node.operands[i].grad += node.local_gradients[i] * node.grad


def by_dict(node):
    for operand, local in dict(zip(node.operands, node.local_gradients, strict=True)).items():
        operand.grad += node.grad * local


def first_only(node):
    if node.operands:
        node.operands[0].grad += node.grad * node.local_gradients[0]


def crossed(node):
    for operand, local in zip(node.operands, node.local_gradients[::-1], strict=True):
        operand.grad += node.grad * local


def upwards(node):
    for operand, local in zip(node.operands, node.local_gradients, strict=True):
        node.grad += operand.grad * local


def onwards(node):
    pass_back(node)
    for operand in node.operands:
        onwards(operand)


def depth_first(root, key=id, seen=None, order=None):
    seen, order = set() if seen is None else seen, [] if order is None else order
    if key(root) not in seen:
        seen.add(key(root))
        for operand in root.operands:
            depth_first(operand, key, seen, order)
        order.append(root)
    return order


def every_path(root):
    return [node for operand in root.operands for node in every_path(operand)] + [root]


def nearest_first(root):
    found = [root]
    for node in found:
        found += [operand for operand in dict.fromkeys(node.operands) if operand not in found]
    return found[::-1]


def on_entry(root):
    return list(dict.fromkeys([root, *(node for operand in root.operands for node in on_entry(operand))]))


def remembering():
    return partial(depth_first, key=lambda node: node, seen=set())


def endless(root):
    while root.operands:
        pass


def sweeping(visit=pass_back, order=lambda root: reversed(depth_first(root)), seed=lambda root: 1):
    def backward(root):
        root.grad = seed(root)
        for node in order(root):
            visit(node)

    return backward


def recursive(root):
    root.grad = 1
    onwards(root)


def by_shares(node, share=1):
    node.grad += share
    for operand, local in zip(node.operands, node.local_gradients, strict=True):
        by_shares(operand, share * local)


def clearing_first(root):
    for node in depth_first(root):
        node.grad = 0
    sweeping()(root)


def descending(*stages, move=lambda w, rate: -rate * w.grad):
    def step(loss, weights, rate):
        for stage in stages:
            if stage == "backward":
                loss.backward()
            if stage == "own backward":
                sweeping()(loss)
            for w in weights:
                w.grad = 0 if stage == "clear" else w.grad
                w.data += move(w, rate) if stage == "move" else 0

    return step


def in_place(x, y):
    x.data += y.data
    return x


def by_recursion(x, y):
    return Value(by_recursion(x, y), (x, y), (1, 1))


class Overwriting(Value):
    def backward(self):
        sweeping(overwriting)(self)


def op(name):
    return partial(getattr(check_engine, name), Value=Value)


# For each check: how to call it, right answers, and wrong answers with a piece of the hint that each must get.
PIECES = {
    "value": (
        check_engine.value,
        [Value, changed(operands=list, local_gradients=list, data=float)],
        [
            (changed(grad=None), "no attribute grad"),
            (changed(grad=None, operands=None, local_gradients=None), "three dots"),
            (changed(grad=lambda _: 1), "grad = 1"),
            (changed(grad=lambda _: None), "grad = None"),
            (changed(operands=set), "a set loses"),
            (changed(operands=lambda nodes: [node.data for node in nodes]), "hold the nodes"),
            (changed(data=lambda _: 0), "should be 3.0"),
        ],
    ),
    "add": (
        op("add"),
        [Value.__add__, lambda x, y: Value(x.data + y.data, [y, x], [1.0, 1.0])],
        [
            (lambda x, y: Value(..., ..., ...), "three dots"),
            (lambda x, y: x.data + y.data, "remembers nothing"),
            (lambda x, y: Value(x.data + y.data), "the nodes x and y"),
            (lambda x, y: Value(x.data + y.data, (x.data, y.data), (1, 1)), "not their numbers"),
            (lambda x, y: Value(x.data + y.data, {x, y}, (1, 1)), "a set has no order"),
            (lambda x, y: Value(x.data + y.data, (x, y), (1,)), "one local gradient for each"),
            (lambda x, y: Value(x.data + y.data, (x, y), (x.data, y.data)), "operands' values"),
            (lambda x, y: Value(x.data + y.data, (x, y), (x.grad, y.grad)), "does not wait"),
            (lambda x, y: Value(x.data - y.data, (x, y), (1, 1)), "should give -1"),
            (in_place, "changes an operand"),
            (by_recursion, "calls this very function"),
        ],
    ),
    "multiply": (
        op("multiply"),
        [Value.__mul__, lambda x, y: Value(x.data * y.data, (y, x), (x.data, y.data))],
        [
            (lambda x, y: Value(x.data * y.data, (x, y), (x.data, y.data)), "wrong way round"),
            (lambda x, y: Value(x.data * y.data, (x, y), (1, 1)), "rule for a sum"),
            (lambda x, y: Value(x.data * y.data, (x, y), (y, x)), "plain numbers"),
        ],
    ),
    "power": (
        op("power"),
        [Value.__pow__, lambda x, n: Value(x.data**n, (x,), (n * x.data**n / x.data,))],
        [
            (lambda x, n: Value(x.data**n, x, (n * x.data ** (n - 1),)), "comma"),
            (lambda x, n: Value(x.data**n, (x,), n * x.data ** (n - 1)), "comma"),
            (lambda x, n: Value(x.data**n, (x, n), (1, 0)), "x alone"),
            (lambda x, n: Value(x.data**n, (x,), (n * x.data**n,)), "Lower the exponent"),
            (lambda x, n: Value(x.data**n, (x,), (n * x.data**n - 1,)), "brackets"),
            (lambda x, n: Value(x.data**n, (x,), (n * x.data,)), "square alone"),
            (lambda x, n: Value(x.data**n.data), "exponent is a plain number"),
            (lambda x, n: Value(x.data ^ n), "not x^2"),
        ],
    ),
    "tanh": (
        op("tanh"),
        [Value.tanh],
        [
            (lambda x: Value(math.tanh(x.data), (x,), (1 - x.data**2,)), "not the operand"),
            (lambda x: Value(math.tanh(x.data), (x,), (1 - math.tanh(x.data),)), "Square the result"),
            (lambda x: Value(math.tanh(x)), "number inside the node"),
        ],
    ),
    "pass_back": (
        check_engine.pass_back,
        [pass_back, by_index],
        [
            (overwriting, "gets 21 from p and 6 from q, but one has overwritten the other. Write +="),
            (by_dict, "both operands"),
            (first_only, "every operand"),
            (crossed, "other operand's share"),
            (onwards, "one step only"),
            (upwards, "own grad"),
            (stepping(lambda old, node, local: old + local), "local gradient alone"),
            (stepping(lambda old, node, local: old + node.grad), "upstream gradient alone"),
            (stepping(lambda old, node, local: old + node.grad + local), "does not add them"),
            (stepping(lambda old, node, local: old + node.data * local), "not its data"),
            (stepping(lambda old, node, local: old - node.grad * local), "minus sign"),
            (stepping(lambda old, node, local: node), "should be a number"),
            (lambda node: setattr(node, "grad", 1), "own grad"),
            (lambda node: setattr(node.operands[0], "data", 1), "operand's data"),
        ],
    ),
    "topological_order": (
        check_engine.topological_order,
        [
            depth_first,
            lambda root: graphlib.TopologicalSorter({x: x.operands for x in nearest_first(root)}).static_order(),
        ],
        [
            (every_path, "t is there more than once"),
            (nearest_first, "has p before its operand h"),
            (lambda root: on_entry(root)[::-1], "must wait for all its users"),
            (on_entry, "root should come last"),
            (lambda root: depth_first(root)[::-1], "root should come last"),
            (lambda root: depth_first(root)[:-1], "The root belongs"),
            (lambda root: [node for node in depth_first(root) if node.operands], "The leaves belong"),
            (lambda root: [*root.operands, root], "any depth"),
            (lambda root: [node.data for node in depth_first(root)], "the nodes themselves"),
            (lambda root: set(depth_first(root)), "a list"),
            (partial(depth_first, key=lambda node: node.data), "same number"),
            (remembering(), "kept between calls"),
            (partial(depth_first, order=[]), "kept between calls"),
            (lambda root: list(dict.fromkeys(every_path(root))), "follows every path"),
            (endless, "never ends"),
        ],
    ),
    "backward": (
        check_engine.backward,
        [sweeping(), sweeping(by_index), clearing_first],
        [
            (sweeping(seed=lambda root: 0), "set the root's grad to 1"),
            (lambda root: pass_back(root), "set the root's grad to 1"),
            (sweeping(seed=lambda root: root.data), "set the root's grad to 1"),
            (sweeping(order=depth_first), "The order is wrong"),
            (sweeping(order=lambda root: nearest_first(root)[::-1]), "The order is wrong: h handed on"),
            (sweeping(order=lambda root: [root]), "Every node needs its turn"),
            (sweeping(order=lambda root: [root, *reversed(depth_first(root))]), "twice"),
            (sweeping(overwriting), "Write +="),
            (sweeping(lambda node: None), "your pass_back"),
            (sweeping(order=lambda root: ...), "three dots"),
            (recursive, "h handed on its gradient more than once"),
            (by_shares, "follows every path"),
        ],
    ),
    "engine": (
        check_engine.engine,
        [Value],
        [(Overwriting, "the engines disagree"), (changed(grad=None), "finish the steps above")],
    ),
    "step": (
        check_engine.step,
        [
            descending("clear", "backward", "move"),
            descending("backward", "move", "clear"),
            descending("clear", "own backward", "move"),
        ],
        [
            (descending("backward", "move"), "Set each to 0"),
            (descending("backward", "clear", "move"), "cleared before they were used"),
            (descending("clear", "backward"), "Change w.data"),
            (descending("clear", "backward", "move", move=lambda w, rate: -rate * w), "w.data"),
            (descending("clear", "move"), "was not called"),
            (descending("clear", "backward", "move", move=lambda w, rate: rate * w.grad), "uphill"),
            (descending("clear", "backward", "move", move=lambda w, rate: -w.grad), "by the rate"),
        ],
    ),
}


@pytest.mark.parametrize("name", check_engine.__all__)
def test_right_pieces_pass_and_slips_get_their_hints(name, capsys):
    judge, right, wrong = PIECES[name]
    for answer in right:
        assert judge(answer) is None
        assert capsys.readouterr().out.startswith("Correct!")
    for answer, hint in wrong:
        judge(answer)
        said = capsys.readouterr().out
        assert said.startswith("Not yet") and hint in said


@pytest.mark.parametrize("name", check_engine.__all__)
def test_nonsense_gets_a_hint_and_no_traceback(name, capsys):
    for nonsense in [..., None, "five", math.nan, 1j, {"a": 1}, [[1, 2], [3]], 0, Value(1), Value(1, 2, "a")]:
        for answer in (nonsense, lambda *_, nonsense=nonsense: nonsense):
            PIECES[name][0](answer)
            assert capsys.readouterr().out.startswith("Not yet")


def test_a_right_sweep_is_set_beside_both_second_opinions(capsys):
    check_engine.backward(sweeping())
    _, *rows = capsys.readouterr().out.splitlines()
    assert [row.split()[0] for row in rows] == ["yours", "glassgrad", "finite"]
    assert all(row.endswith("(48, 32, 6)") for row in rows)  # of xw(xw + b), at 2, 3 and 4


def test_the_picture_of_a_slip_marks_the_wrong_gradients_alone():
    svg = ET.fromstring(check_engine.topological_order(nearest_first).pipe("svg"))
    boxes = [[line.text for line in box.findall(".//{*}text")] for box in svg.findall(".//{*}g[@class='node']")]
    assert len(boxes) == 6
    assert [box for box in boxes if len(box) == 4] == [
        ["x", "2", "your grad: 30", "should be 48"],
        ["w", "3", "your grad: 20", "should be 32"],
    ]
