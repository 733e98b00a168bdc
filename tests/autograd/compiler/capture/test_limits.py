"""An index out of range, an endless loop and a history that is too large end in errors, and leave the program whole."""

import _thread
import gc
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import autograd as ag
from autograd.support import recording
from tests.autograd.compiler.capture.verdicts import N

TABLE = [1.0 * i for i in range(20)]


def triple_until(x):
    while x < 50:
        x = 3 * x
    return x


def endless_in_one_round(xs):
    return sum(triple_until(x) for x in xs)


def interrupted(call):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        call()
    timer.join()
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("bad", [20, -21, 2**62])
def test_an_index_out_of_range_names_the_line(bad, either_backend):
    program = ag.compile(lambda x, i: x * TABLE[i], 1.0, 0)
    with pytest.raises(IndexError, match=rf"(?s)index {bad} is out of range for 20 items.*TABLE\[i\]"):
        program(1.0, bad)
    assert program(2.0, -1) == 38


@pytest.mark.parametrize("bad", [0.5, np.nan, np.inf, 1e300])
def test_an_index_must_be_whole(bad):
    with pytest.raises(TypeError, match="whole number"):
        ag.compile(lambda i: TABLE[i], 0)(bad)


def test_a_write_out_of_range_names_the_first_such_row(either_backend):
    def f(i):
        counts = [0.0] * 20
        counts[i] += 1
        return counts[3]

    program, rows = ag.compile(f, 0), np.full(1000, 3)
    rows[[617, 900]] = 10**9
    with pytest.raises(IndexError, match=r"(?i)row 617"):
        program.map(rows)
    assert program.map(rows[:600]).sum() == 600


@pytest.mark.parametrize("f", [triple_until, ag.grad(triple_until)])
def test_an_endless_loop_is_interrupted(f, either_backend):
    program = ag.compile(f, 1.0)
    before = program(2.0)
    interrupted(lambda: program(0.0))
    assert program(2.0) == before


def test_an_endless_row_is_interrupted(either_backend):
    program, rows = ag.compile(triple_until, 1.0), np.full(100_000, 2.0)
    program.map(rows[:10])
    rows[[5, -5]] = 0
    interrupted(lambda: program.map(rows))
    assert (program.map(rows[6:100]) == 54).all()


def test_an_endless_round_of_a_loop_that_threads_share_is_interrupted():
    pytest.importorskip("llvmlite")
    xs = np.full(100_000, 2.0)
    program = ag.compile(endless_in_one_round, xs)
    assert program(xs) == 54 * len(xs)
    interrupted(lambda: program(np.r_[xs[1:], 0.0]))
    assert program(xs) == 54 * len(xs)


def test_an_interrupted_recording_leaves_eager_code_as_it_was():
    def f(x):
        for i in range(N):
            if x > i:
                raise KeyboardInterrupt
        return x

    with pytest.raises(KeyboardInterrupt):
        ag.compile(f, 1.0)
    assert not recording.active and ag.Value(2.0).data == 2 and gc.isenabled()


def test_lists_that_are_too_large(either_backend):
    def f(x, n):
        a = [x * i for i in range(n)]
        return a[n // 2] + a[-1]

    program = ag.compile(f, 1.0, 3)
    for n in (2**29, 2**61):
        with pytest.raises(MemoryError, match="GiB"):
            program(1.0, n)
    assert program(1.0, 5) == 6


def test_a_history_that_is_too_large(either_backend):
    def f(xs, n):
        y = 0.0
        for i in range(n):
            y = ag.sin(y + xs[i % 8])
        return y

    program = ag.compile(ag.grad(f), np.ones(8), 3)
    with pytest.raises(MemoryError, match="GiB"):
        program(np.ones(8), 2**40)
    np.testing.assert_allclose(program(np.ones(8), 20), ag.grad(f)(np.ones(8), 20))


def test_the_size_limit_names_the_loop_and_the_reason(monkeypatch):
    def f(x):
        for i in range(10**9):
            x = x * len(str(i))
        return x

    monkeypatch.setattr(recording, "MAX_OPS", 1000)
    with pytest.raises(ag.TraceError, match=r"(?s)range\(10\*\*9\).*turned into text"):
        ag.compile(f, 1.0)


def test_threads_compile_and_fail_side_by_side():
    shared = ag.compile(lambda x, i: triple_until(x) * TABLE[i], 1.0, 0)

    def work(i):
        with pytest.raises(IndexError, match=str(100 + i)):
            shared(2.0, 100 + i)
        return ag.compile(triple_until, 1.0)(2.0) + shared(2.0, i)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [54 + 54 * i for i in range(8)]


def test_a_program_keeps_no_scratch_and_then_nothing_at_all():
    made = []

    def compiled(data):
        def f(x):
            scratch = np.zeros(N)
            made.append(weakref.ref(scratch))
            for i in range(N):
                scratch[i] = data[i] * x[i % 2]
            return sum(v * v for v in scratch)

        return ag.compile(ag.grad(f), [1.0, 1.0])

    data = np.ones(N)
    program, outside = compiled(data), weakref.ref(data)
    assert program([1.0, 2.0]).tolist() == [N, 2 * N]
    gc.collect()
    assert made and not any(ref() is not None for ref in made)
    del program, data
    gc.collect()
    assert outside() is None
