"""No crash and no hang, whatever the host allows. Each test has a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

pytest.importorskip("llvmlite")
needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs a system on which forking is usual")

PRELUDE = """
import faulthandler, os, signal, sys, threading, time, warnings
faulthandler.dump_traceback_later(100, exit=True)
warnings.simplefilter("always", RuntimeWarning)
import numpy as np
import autograd as ag, nn

def work(k=1.0):
    '''A call, a map and a fit, each compiled anew for each k. The map is large enough for threads.'''
    ag.set_threads(2)
    slope, x = ag.compile(ag.grad(lambda x: k * ag.sin(x)), 0.0), np.linspace(0, 1, 500_000)
    assert slope(0.0) == k and np.allclose(slope.map(x), k * np.cos(x))
    model = nn.Neuron(1, None)
    nn.fit(model, [0, 1], [1, 3], nn.squared_error, nn.SGD(model.parameters(), 0.5), epochs=200, progress=False)
    assert abs(model.predict([2])[0] - 5) < 1e-6
    return "worked"

def in_a_child(f):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            f()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0

def compile_for_ever(started):
    def f(x):
        for i in range(30):
            x = ag.sin(x) * i + ag.exp(x) * k
        return x
    for k in range(10**9):
        program = ag.compile(ag.grad(f), 0.0)
        started.set()
        program.map([1.0])
"""

# Linux's PR_SET_MDWE: from now on, memory that was not executable cannot become so.
SANDBOX = """
import ctypes
if ctypes.CDLL(None).prctl(65, *map(ctypes.c_ulong, (1, 0, 0, 0))):
    sys.exit(77)
"""


def run(*parts):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    code = "\n".join(map(dedent, (PRELUDE, *parts)))
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=120)
    if done.returncode == 77:
        pytest.skip("this system cannot set the scene")
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done


def test_work_goes_on_while_python_shuts_down():
    done = run("""
        import atexit
        class Last:
            def __del__(self, slope=ag.compile(ag.sin, 0.0), x=np.zeros(2_000_000), set_threads=ag.set_threads):
                set_threads(3)
                print(sys.is_finalizing(), slope.map(x).max())
        def late():
            threading.main_thread().join()
            print(work())
            Last.__del__(None)
        atexit.register(lambda: print(work(2.0)))
        threading.Thread(target=late).start()
        last = Last()
    """)
    assert done.stdout.split() == ["worked", "False", "0.0", "worked", "True", "0.0"]


def test_exit_waits_for_a_daemon_thread_to_leave_llvm_but_exit_functions_can_still_use_it():
    done = run("""
        import atexit
        asked, answered = threading.Event(), threading.Event()
        def daemon():
            asked.wait()
            print(work(2.0))
            from llvmlite.binding import ffi
            with ffi.lib._lock:  # stands for a long call
                answered.set()
                time.sleep(0.5)
                print("left")
        atexit.register(lambda: (asked.set(), answered.wait()))
        threading.Thread(target=daemon, daemon=True).start()
        work()
    """)
    assert done.stdout.split() == ["worked", "left"]


def test_no_thread_can_be_started():
    done = run("""
        try:
            threading.stack_size(2**60)
        except ValueError:
            sys.exit(77)
        try:
            threading.Thread(target=print).start()
        except RuntimeError:
            print(work())
    """)
    assert done.stdout == "worked\n"


@needs_fork
@pytest.mark.parametrize("moment", ["during the first import", "during a compilation"])
def test_fork_while_another_thread_compiles(moment):
    run(f"""
        import logging  # it complains if it is first imported during a fork
        started = threading.Event()
        threading.Thread(target=compile_for_ever, args=(started,), daemon=True).start()
        for module in ("autograd.compiler.passes", "numpy.random", "llvmlite.binding") if {"import" in moment} else ():
            while module not in sys.modules:
                time.sleep(0.0005)
            in_a_child(work)
        for _ in range(3 * {"compilation" in moment}):
            started.wait()
            from llvmlite.binding import ffi
            while ffi.lib._lock._lock.acquire(blocking=False):
                ffi.lib._lock._lock.release()
                time.sleep(0.001)
            in_a_child(work)
    """)


@needs_fork
def test_fork_during_a_backward_pass_or_a_recording():
    run("""
        import gc
        inside, leave = threading.Semaphore(0), threading.Event()
        def pause(x):
            inside.release()
            leave.wait()
            return 1.0
        def child():
            x = ag.Value(3)
            (x * x).backward()
            assert x.grad == 6 and work() and gc.isenabled()
        slow = ag.primitive(float, pause)
        for target in (slow(ag.Value(1)).backward, lambda: ag.compile(pause, 0.0)):
            threading.Thread(target=target, daemon=True).start()
            inside.acquire()
        in_a_child(child)
    """)


@needs_fork
def test_fork_while_other_threads_draw_and_show_progress():
    run("""
        def train():
            nn.fit(nn.Neuron(1, seed=0), [0, 1], [0, 1], nn.squared_error, epochs=1)
        def draw():
            assert b"<svg" in ag.draw(ag.Value(1) * 2).pipe("svg")
        class Slow:
            def write(self, text):
                time.sleep(0.002)
        def repeat(f):
            while True:
                f()
        sys.stdout, sys.stdout.flush = Slow(), lambda: None
        train(), draw()
        for f in (train, draw):
            threading.Thread(target=repeat, args=(f,), daemon=True).start()
        for _ in range(8):
            time.sleep(0.01)
            in_a_child(lambda: (train(), draw()))
    """)


@needs_fork
def test_a_child_of_multiprocessing_has_threads_that_compile_and_help():
    run("""
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        from autograd.compiler.threads import in_parallel
        def child():
            signal.alarm(60)
            ThreadPoolExecutor().submit(work, 2.0).result()
            in_parallel(lambda _, both=threading.Barrier(2): both.wait(), 2)
        work()
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
        assert process.exitcode == 0
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
@pytest.mark.parametrize("before", ["", "work()"], ids=["from the start", "later"])
def test_memory_may_not_become_executable(before):
    done = run(before, SANDBOX, "print(work(2.0), work(3.0))")
    assert done.stdout == "worked worked\n"
    assert done.stderr.count("RuntimeWarning: ") == done.stderr.count("cannot allocate executable memory") == 1


def test_llvmlite_cannot_load_its_library():
    done = run("""
        import llvmlite.utils
        llvmlite.utils.get_library_name = lambda: "absent.so"
        print(work(), work(2.0))
    """)
    assert done.stdout == "worked worked\n"
    assert done.stderr.count("RuntimeWarning: ") == done.stderr.count("llvmlite cannot be used") == 1


@pytest.mark.skipif(os.name != "posix", reason="needs pthread_kill")
def test_ctrl_c_waits_for_helpers_and_their_errors_arrive():
    done = run("""
        from autograd.compiler.threads import in_parallel
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ag.set_threads(2)
        both = threading.Barrier(2)
        def interrupt(thread):
            both.wait()
            if thread:
                for _ in range(3):
                    time.sleep(0.1)
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                time.sleep(0.1)
                print("finished")
        for job in (interrupt, lambda thread: (both.wait(), 1 / (1 - thread))):
            try:
                in_parallel(job, 2)
            except BaseException as error:
                print(type(error).__name__)
    """)
    assert done.stdout.split() == ["finished", "KeyboardInterrupt", "ZeroDivisionError"]


def test_ctrl_c_at_any_moment_of_a_recording_leaves_nothing_behind():
    run("""
        import gc, itertools
        from autograd.support import recording
        class Own(nn.Module):
            def __call__(self, x):
                return 2 * x[0]
        def interrupt(frame, event, _):  # Python looks for signals as a function begins, and after a call into C
            near = recording.__file__ in (frame.f_code.co_filename, frame.f_back and frame.f_back.f_code.co_filename)
            if near and event in ("call", "c_return") and next(moments) == chosen:
                raise KeyboardInterrupt
        Own().predict([[1]])
        for collecting in (True, False):
            gc.enable() if collecting else gc.disable()
            for chosen in itertools.count():
                moments = itertools.count()
                try:
                    sys.setprofile(interrupt)
                    Own().predict([[1]])
                    sys.setprofile(None)
                    break
                except KeyboardInterrupt:  # a notebook keeps the traceback, and so every frame
                    assert gc.isenabled() == collecting and not recording.active and ag.Value(1) > 0, chosen
            assert chosen > 10
    """)


def test_ctrl_c_inside_llvmlite_leaves_garbage_that_is_safe_to_collect():
    run("""
        import gc
        from llvmlite import binding
        for k, name in enumerate(["create_mcjit_compiler", "finalize_object", "get_function_address"]):
            def interrupt(frame, event, _):
                if event == "call" and frame.f_code.co_name == name:
                    raise KeyboardInterrupt
            try:
                sys.setprofile(interrupt)
                ag.compile(lambda x: x + k, 0.0)(1.0)
                sys.exit("It was not interrupted.")
            except KeyboardInterrupt as error:
                error.cycle = error
            gc.collect()
        work()
    """)


def test_threadpool_limits_are_honoured():
    run("""
        import _thread
        from threadpoolctl import threadpool_info, threadpool_limits
        from autograd.support import blas
        if not any(library["num_threads"] > 1 for library in threadpool_info()):
            sys.exit(77)
        started, start = [], _thread.start_new_thread
        _thread.start_new_thread = lambda *arguments: started.append(start(*arguments))
        X = np.ones((2000, 100))
        with threadpool_limits(1):
            assert ag.get_threads() == 1
            nn.MLP(100, [100, 1]).predict(X)
        fun, w = nn.objective(nn.MLP(100, [500, 1]), X, X[:, 0], nn.squared_error)
        with threadpool_limits(1):
            fun(w)
        assert not started
        with blas.single_threaded():  # the estimators' own limit is for BLAS alone
            fun(w)
        assert started
    """)
