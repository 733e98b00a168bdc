"""Models whose shape could mislead the compiler, and models that several threads use."""

import threading

import numpy as np
import pytest

import autograd as ag
import nn
from autograd.compiler.llvm.kernels import products


class Tables(nn.Module):
    def __init__(self, f, *sizes):
        rng = np.random.default_rng(0)
        self.f, self.tables = f, [list(map(ag.Value, rng.uniform(-1, 1, size).tolist())) for size in sizes]

    def __call__(self, x):
        return self.f(x, *self.tables)


def loss(output, y):
    return output * y


def same_as_eager(model, rows, width):
    X = np.random.default_rng(1).uniform(-1, 1, (rows, width))
    outputs = [model(x) for x in X]
    (sum(outputs) / rows).backward()
    fun, start = nn.objective(model, X, np.ones(rows), loss)
    fun(0.5 * start)
    assert fun(start)[1] == pytest.approx(np.array(model.parameters().grad), abs=1e-11)
    assert model.predict(X) == pytest.approx([x.data for x in outputs], abs=1e-11)


@pytest.mark.parametrize("rows", [1, 9])
def test_negative_steps(rows):
    def f(x, w):
        return sum([ag.tanh(sum(w[40 - i - j] * x[j] for j in range(12))) for i in range(17)])

    same_as_eager(Tables(f, 41), rows, 12)


@pytest.mark.parametrize("rows", [1, 9])
def test_a_gradient_that_has_the_shape_of_an_outer_product_but_is_none(rows):
    def f(x, w):
        sums = [0.0] * 12
        for i in range(9):
            for j in range(12):
                sums[j] += w[12 * i + j] * x[j]
        return sum(ag.tanh(z) for z in sums)

    same_as_eager(Tables(f, 108), rows, 12)


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize("steps", [5, 8, 19])
def test_kept_sums_start_from_zero_in_each_round(rows, steps):
    def f(x, w):
        total = 0.0
        for t in range(steps):
            h = [ag.sin(x[j] * x[t]) for j in range(6)]
            sums = [sum(w[6 * i + j] * h[j] for j in range(6)) for i in range(7)]
            total += sum(ag.tanh(z) * z for z in sums)
        return ag.sin(total)

    same_as_eager(Tables(f, 42), rows, 19)


@pytest.mark.parametrize("rows", [1, 9])
def test_a_long_sum_that_fills_one_column_leaves_the_others(rows, monkeypatch):
    def f(x, w):
        total = 0.0
        for t in range(3):
            table = [0.0] * 45
            for column in range(5):
                h = [ag.sin(x[j] * x[t] + column) for j in range(40)]
                for i in range(9):
                    for j in range(40):
                        table[5 * i + column] += w[40 * i + j] * h[j]
            total += sum(ag.tanh(z) * z for z in table)
        return ag.sin(total)

    monkeypatch.setattr(products, "_CACHED", 1024)
    same_as_eager(Tables(f, 360), rows, 40)


@pytest.mark.parametrize("rows", [1, 9])
def test_a_factor_that_was_read_before_its_list_changed(rows):
    def f(x, w):
        h, sums = ag.zeros(12), ag.zeros(9)
        for j in range(12):
            h[j] = ag.sin(x[j])
        factor = h[3]
        for j in range(11):
            h[j + 1] = h[j] * h[j]
        for j in range(12):
            for i in range(9):
                sums[i] += w[i + j] * factor
        return sum(ag.tanh(z) for z in sums) + sum(h)

    same_as_eager(Tables(f, 20), rows, 12)


@pytest.mark.parametrize("rows", [1, 9])
def test_a_product_whose_result_is_one_variable(rows):
    def f(x, w):
        total = x[0]
        for i in range(9):
            total += sum(w[12 * i + j] * x[j] for j in range(12))
        return ag.sin(total)

    same_as_eager(Tables(f, 108), rows, 12)


def test_a_long_sum_whose_last_stretch_is_one_term(monkeypatch):
    def f(x, w):
        sums = [sum(w[41 * i + j] * x[41 * k + j] for j in range(41)) for i in range(3) for k in range(3)]
        return sum(ag.tanh(z) for z in sums)

    monkeypatch.setattr(products, "_CACHED", 16)
    same_as_eager(Tables(f, 123), 1, 123)


def test_threads_that_record_one_model_at_once_all_leave_dropout_off():
    X = np.random.default_rng(0).normal(size=(5, 4))
    for seed in range(5):
        model = nn.Sequential(nn.Layer(4, 9 + seed, seed=0), nn.Dropout(0.5), nn.Layer(9 + seed, 2, None, seed=1))
        results, start = [], threading.Barrier(4)

        def work(model=model, results=results, start=start):
            start.wait()
            results.append(model.predict(X))

        threads = [threading.Thread(target=work) for _ in range(4)]
        for act in (threading.Thread.start, threading.Thread.join):
            list(map(act, threads))
        assert model.training and model.layers[1].training
        model.eval()
        assert np.array(results) == pytest.approx(np.array([[[y.data for y in model(x)] for x in X]] * 4))
