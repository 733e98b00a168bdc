import copy
import gc
import pickle

import pytest

import autograd
import nn
from autograd import Value
from autograd.diagrams.sketch import sketch
from autograd.functions.named import Result, named


def formula(root, **options):
    return sketch(root, "auto", None, **options).root.formula()


def running_sums(xs):
    sums = [xs[0]]
    for x in xs[1:]:
        sums.append(sums[-1] + x)
    return named("cumsum", sums, xs=xs)


def test_a_result_is_the_same_node_in_all_but_name():
    x = Value(0.25)
    loss = nn.hinge(x, 1)
    loss.backward()
    assert (loss.op, loss.label, loss.data, x.grad) == ("relu", "", 0.75, -1)
    assert repr(loss) == "Value(data=0.75, grad=1.0)"


def test_results_may_be_arguments_or_depend_on_each_other():
    xs = [Value(i, label) for i, label in enumerate("abc")]
    sums = running_sums(xs)
    autograd.sum(sums).backward()
    assert [x.grad for x in xs] == [3, 2, 1]
    assert [formula(each) for each in sums] == [f"cumsum([a, b, c])[{i}]" for i in range(3)]


def test_a_layer_can_be_a_box():
    layer, x = nn.Layer(1, 1, "tanh", seed=0), Value(0.5, "x")
    out = named("Gate", layer([x]), x=x, weights=list(layer.parameters()))
    box = sketch(out, "auto", None).root
    assert box.formula() == "Gate(x, [w₁, b])"
    assert box.links[0].local == pytest.approx((1 - out.data**2) * layer.weight[0, 0])


def test_boxes_nest():
    x = Value(0.5, "x")
    outer = named("outer", nn.hinge(x, 1), x=x)
    assert formula(outer) == "outer(x)"
    assert "hinge(x, 1)" in [card.formula() for card in sketch(outer, "auto", None, "outer").links]


def test_a_box_that_would_be_false_stays_open():
    x, hidden = Value(2, "x"), Value(3, "hidden")
    assert formula(named("scale", x * hidden, x=x)) == "x × hidden"
    changed = nn.hinge(x, -1)
    changed.data = 100
    assert "hinge" not in formula(changed)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_keeps_its_box_and_the_labels_of_its_units(duplicate):
    cat, dog = nn.Layer(1, 2, None, seed=0)([1.0])
    cat.label, dog.label = "cat", "dog"
    assert formula(duplicate(nn.cross_entropy([cat, dog], 1))) == "cross_entropy([cat, dog], 1)"


def test_nothing_is_marked_while_recording():
    kinds = set()

    def loss(x):
        kinds.add(type(result := nn.hinge(x, 1)))
        return result

    assert autograd.compile(loss, 0.5)(0.25) == 0.75
    assert Result not in kinds


def test_a_call_is_freed_with_its_result_and_needs_no_collector():
    freed = []

    class Tracked(Value):
        def __del__(self):
            freed.append(self.label)

    gc.disable()
    try:
        loss = Tracked(0.5, "input")
        for _ in range(20_000):  # and freeing a deep graph must not overflow the stack
            loss = nn.hinge(loss, 1)
        del loss
    finally:
        gc.enable()
    assert freed == ["input"]
