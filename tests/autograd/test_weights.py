"""The entries of a weight matrix, as Values."""

import sys
from concurrent.futures import ThreadPoolExecutor

import nn


def test_threads_lose_no_gradient_of_a_shared_weight():
    layer = nn.Layer(1, 1, None)
    weight = layer.parameters()[0]
    losses = [weight * 1.0, weight * 1.0, weight * 1.0, layer([1.0])]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(losses)) as pool:
            list(pool.map(lambda loss: [loss.backward() for _ in range(3000)], losses))
    finally:
        sys.setswitchinterval(interval)
    assert weight.grad == 3000 * len(losses)


def test_the_gradient_of_a_weight_is_a_plain_float():
    weight = nn.Neuron(1).w[0]
    (3 * weight).backward()
    weight.grad += 1
    assert type(weight.grad) is float and repr(weight).endswith("grad=4.0)")
