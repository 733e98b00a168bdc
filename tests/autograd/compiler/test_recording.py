"""A program is never silently stale."""

import copy
import gc
import random
import threading

import numpy as np
import pytest

import autograd as ag
import nn
from autograd import TraceError, Value
from autograd.support import recording


@pytest.mark.parametrize(
    ("f", "way_out"),
    [
        (lambda x: sorted([x, 2 * x]), "where"),
        (lambda x: float(f"{x:.2f}"), "digits"),
        (lambda x: x.backward(), r"grad\(f\)"),
        (lambda x: x.grad, r"grad\(f\)"),
        (lambda x: setattr(x, "data", 2), "Return the new value"),
        (lambda x: x + random.random(), "Draw outside"),
        (lambda x: x + random.gauss(0, 1), "Draw outside"),
        (lambda x: x + np.random.randn(), "Draw outside"),
        (lambda x: x + np.random.default_rng().random(), "Draw outside"),
    ],
)
def test_refused_with_the_line_and_the_way_out(f, way_out):
    with pytest.raises(TraceError, match=rf"(?s)test_recording\.py, line \d+:\n    \S.*{way_out}"):
        ag.compile(f, 1.0)
    assert Value(2) > 1  # the recording has ended
    assert gc.isenabled()


def test_deep_copy_is_refused_at_the_users_line():
    with pytest.raises(TraceError, match=r"(?s)test_recording\.py.*copy only the list"):
        ag.compile(lambda x: copy.deepcopy([x]), 1.0)


def test_data_is_the_number_with_no_gradient():
    def softmax(x):
        top = max(z.data for z in (x, 2 * x))
        return (x - top).exp() + ag.numbers(x)

    program = ag.compile(ag.value_and_grad(softmax), 1.0)
    for x in (-900.0, 0.5):
        assert program(x) == pytest.approx(ag.value_and_grad(softmax)(x))


def test_the_numbers_of_captured_values_are_read_afresh():
    k, model = Value(2), nn.Layer(1, 1)
    program = ag.compile(lambda x: (x * k.data, x if k > 0 else -x, x * model.neurons[0].b.data), 1.0)
    k.data, model.bias = -3, [5]
    assert program(2.0) == (-6, -2, 10)


def test_a_program_that_reads_values_cannot_be_called_while_recording():
    k = Value(2)
    inner = ag.compile(lambda x: k * x, 0.0)
    with pytest.raises(TraceError, match="frozen"):
        ag.compile(lambda x: x * inner(1.0), 1.0)


@pytest.mark.parametrize("read", [lambda m: m.weight[0, 0], lambda m: m.bias[0], lambda m: m.get_weights()[0]])
def test_arrays_of_weights_are_not_frozen(read):
    layer = nn.Layer(1, 1)
    with pytest.raises(TraceError):
        ag.compile(lambda x: x * read(layer), 1.0)


def test_leaves_are_read_afresh_and_inner_nodes_recomputed():
    k = Value(2)
    square, table = k * k, np.array([1.0])
    program = ag.compile(ag.value_and_grad(lambda x: k * x * x + square + table[0]), 0.0)
    assert program(3.0) == (23, 12)
    k.data = 5
    assert program(3.0) == (71, 30)
    assert np.array_equal(program.map([3.0, 0.0]), [[71, 26], [30, 0]])


def test_captured_condition_is_recomputed():
    k = Value(2)
    chosen = ag.where(k > 0, k, 7)
    program = ag.compile(ag.grad(lambda x: x * chosen), 0.0)
    k.data = -1
    assert program(1.0) == 7


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_weights_are_read_afresh(dtype):
    layer = nn.Layer(2, 1, None, dtype=dtype)
    earlier = layer([1.0, 1.0])
    program = ag.compile(lambda x: (layer(x), layer.neurons[0].b * 2, earlier), [0, 0])
    program([0, 0])
    layer.weight, layer.bias = [[1, 2]], [3]
    assert program([10, 100]) == (213, 6, 6)
    layer.neurons[0].w[0].data = 0
    assert program([10, 100]) == (203, 6, 5)


def test_recording_is_per_thread():
    seen = []

    def elsewhere():
        x = Value(3)
        (x * x if x > 0 else x).backward()
        seen.extend([x.grad, ag.grad(ag.sin)(0.0), ag.compile(lambda y: 2 * y, 0.0)(4.0)])

    def f(x):
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        return x + 1

    assert ag.compile(f, 0.0)(1.0) == 2
    assert seen[:3] == [6, 1, 8]


def test_endless_recording_is_refused(monkeypatch):
    assert recording.MAX_OPS >= 2_000_000
    monkeypatch.setattr(recording, "MAX_OPS", 5000)

    def endless(x):
        while True:
            x = x + 1
            print(end="")

    with pytest.raises(TraceError, match=r"(?s)limit of 5,000 ops in the loop at .*while True.*print, whose code"):
        ag.compile(endless, 0.0)
    assert ag.compile(lambda x: sum([x] * 4000), 0.0)(1.0) == 4000
    assert sum([Value(1)] * 6000).data == 6000  # eager code has no limit
