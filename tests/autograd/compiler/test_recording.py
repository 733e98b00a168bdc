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


def newton(x):
    while abs(x * x - 2) > 1e-9:
        x = (x + 2 / x) / 2
    return x


def softmax_by_data(x):
    top = max(z.data for z in (x, 2 * x))
    return (x - top).exp()


@pytest.mark.parametrize(
    ("f", "way_out"),
    [
        (lambda x: x * x if x > 0 else -3 * x, "where"),
        (lambda x: max(x, 0), "maximum"),
        (lambda x: x or 1, "where"),
        (lambda x: ag.where(0 < x < 1, x, 0), "&"),
        (lambda x: sorted([x, 2 * x]), "where"),
        (newton, "where"),
        (softmax_by_data, r"stop_gradient\(maximum\(\.\.\.\)\)"),
        (lambda x: ag.numbers(x), "stop_gradient"),
        (lambda x: float(f"{x:.2f}"), "stop_gradient"),
        (lambda x: x.backward(), r"grad\(f\)"),
        (lambda x: x.grad, r"grad\(f\)"),
        (lambda x: setattr(x, "data", 2), "Return the new value"),
        (lambda x: x + random.random(), "Draw outside"),
        (lambda x: x + random.gauss(0, 1), "Draw outside"),
        (lambda x: x + np.random.randn(), "Draw outside"),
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


def test_captured_numbers_cannot_be_read_either():
    k, model = Value(2), nn.Layer(1, 1)
    inner = ag.compile(lambda x: k * x, 0.0)
    for f in (
        lambda x: x * k.data,
        lambda x: x if k > 0 else -x,
        lambda x: x * model.neurons[0].b.data,
        lambda x: x * inner(1.0),
    ):
        with pytest.raises(TraceError):
            ag.compile(f, 1.0)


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
    k.data, table[0] = 5, 100  # a plain array is a constant of the recording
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
        with pytest.raises(TraceError):
            bool(x)
        return x + 1

    assert ag.compile(f, 0.0)(1.0) == 2
    assert seen[:3] == [6, 1, 8]


def test_endless_recording_is_refused(monkeypatch):
    assert recording.MAX_OPS >= 2_000_000
    monkeypatch.setattr(recording, "MAX_OPS", 5000)

    def endless(x):
        while True:
            x = x + 1

    with pytest.raises(TraceError, match="limit of 5,000 ops"):
        ag.compile(endless, 0.0)
    assert ag.compile(lambda x: sum([x] * 4000), 0.0)(1.0) == 4000
    assert sum([Value(1)] * 6000).data == 6000  # eager code has no limit
