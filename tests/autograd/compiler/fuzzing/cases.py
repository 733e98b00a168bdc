"""A random program with its inputs, and its comparison with eager code."""

import builtins
import linecache
import pickle
import platform
import random
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np

import autograd as ag
from autograd.compiler import engines, kernels
from autograd.compiler.batches import mapping
from autograd.compiler.capture import control, loops
from autograd.compiler.interpreter import flow as numpy_flow
from autograd.compiler.llvm import target
from autograd.compiler.llvm.kernels import products as product_kernels
from autograd.compiler.llvm.loops import flow, memory, nests, parts, stencils
from autograd.compiler.passes import derivatives, fusing, history, pipeline, products, spreading
from tests.autograd.compiler.fuzzing import helpers
from tests.autograd.compiler.fuzzing.products import ProductWriter
from tests.autograd.compiler.fuzzing.writing import LARGEST_PICK, LENGTHS, PICKS, Writer

# What the programs are meant to reach: a function, and what its arguments and its result then are.
FEATURES = {
    "kept loops": (loops.KeptLoop, "_close", lambda *_: True),
    "lanes": (flow.Flow, "_lanes_loop", lambda *_: True),
    "masked branches": (flow.Flow, "_may_run_idle", lambda *_: True),
    "masked loops": (flow.Flow, "_scalar_loop", lambda code, s, *_: code.width(s) > 1),
    "rounds in NumPy": (numpy_flow.Frame, "_at_once", lambda *_: True),
    "gaps": (flow.Flow, "_lanes_loop", lambda _, s, lanes, __: any(terms for terms, _ in lanes.shared.gaps)),
    "scattered adds": (memory._Scattered, "add", lambda *_: True),
    "stencils": (stencils, "begin", lambda *_: True),
    "fusion": (fusing, "_join", lambda *args: args[-1]),
    "contraction": (fusing, "_contract", lambda *args: args[-1]),
    "forward mode": (derivatives._Derivative, "_forward", lambda *_: True),
    "reverse mode": (derivatives._Derivative, "_reverse", lambda *_: True),
    "replay": (history.History, "_replay", lambda *_: True),
    "history": (history.History, "_save", lambda *_: True),
    "saved copies": (history.History, "_new_history", lambda *args: len(args) == 5),
    "careful form": (engines, "_careful_form", lambda *_: True),
    "threads": (spreading, "_cut", lambda *_: True),
    "parts": (parts.Layout, "_new", lambda _, statements, *__: not statements),
}
NAMES = {name: getattr(ag, name) for name in ag.__all__ if not hasattr(builtins, name)} | vars(helpers) | {"np": np}
TRANSFORMS = {"value": 2, "value_and_grad": 12, "jacobian": 2, "hessian": 1}


class Case:
    """A program, its inputs and the settings to compile it under, all from one seed."""

    features = FEATURES

    def __init__(self, seed, size=8):
        self.seed, self.reached = seed, set()
        r = random.Random(seed)
        (self.transform,) = r.choices(list(TRANSFORMS), list(TRANSFORMS.values()))
        inputs, readings = self._write(r, size)
        self.dtype = "float32" if r.random() < 0.12 else "float64"
        self.mapped = r.choice([(0,), (1,), (0, 2), (0, 1, 2)]) if r.random() < 0.2 else ()
        self.rows = r.choice((3, 5, 9, 19)) if self.mapped else 2
        self.settings = [each for chance, each in settings(r) if r.random() < chance]
        numbers = np.random.default_rng(seed)
        floats = [numbers.uniform(-1.5, 1.5, (self.rows + 1, n)).astype(self.dtype) for n in (inputs, readings)]
        self.arguments = [
            *(x.astype(float) for x in floats),
            numbers.integers(0, LARGEST_PICK + 1, (self.rows + 1, PICKS)),
        ]
        for i in {0, 1, 2} - set(self.mapped or (0, 1, 2)):
            self.arguments[i][:-1] = self.arguments[i][0]

    def _write(self, r, size):
        is_second = self.transform == "hessian"
        inputs, readings = r.choice((1, 2, 3, 5) if is_second else (1, 2, 3, 5, 6, 9, 17, 24)), r.choice(LENGTHS)
        writer = Writer(r, inputs, readings, r.randint(1, max(size // (1 + is_second), 1)), 100 if is_second else 400)
        self.source = writer.function(r.choice((2, 3, 20)) if self.transform == "jacobian" else 0)
        return inputs, readings

    def __str__(self):
        settings = [each for _, each in self.settings]
        return f"# seed {self.seed}: {self.transform}, {self.dtype}, mapped {self.mapped}, {settings}\n{self.source}"

    def _plain(self, **more):
        name, names = f"<random program {self.seed}>", NAMES | more
        linecache.cache[name] = len(self.source), None, self.source.splitlines(keepends=True), name
        exec(compile(self.source, name, "exec"), names)
        return names["f"]

    def function(self):
        return self._plain() if self.transform == "value" else getattr(ag, self.transform)(self._plain())

    def check(self):
        """What became of it. A wrong result raises."""
        with ExitStack() as stack, np.errstate(all="ignore"):
            for owner, values in self.settings:
                stack.enter_context(mock.patch.multiple(owner, **values))
            for label, (owner, name, test) in self.features.items():
                stack.enter_context(mock.patch.object(owner, name, self._watched(getattr(owner, name), label, test)))
            return self._check()

    def _check(self):
        f = self.function()
        rows = [[x[row] for x in self.arguments] for row in range(self.rows + 1)]
        example = rows.pop()
        try:
            self.program = ag.compile(f, *example, dtype=self.dtype)
        except ag.TraceError as error:
            return f"refused: {error}"
        except IndexError:
            assert _outcome(f, example) is IndexError, "compile raised what eager code does not"
            return "raises"
        if self.seed % 20 == 7:
            self.program = pickle.loads(pickle.dumps(self.program))
        self.reached.update(["unrolled loops"] * bool(self.program._notes))
        verdicts = {self._compare(f, *each) for each in zip(rows, self._results(rows), strict=True)}
        return "ill-conditioned" if "ill-conditioned" in verdicts else "equal" if "equal" in verdicts else "raises"

    def _watched(self, function, label, test):
        def watched(*args, **keywords):
            result = function(*args, **keywords)
            self.reached.update([label] * bool(test(*args, result)))
            return result

        return watched

    def _results(self, rows):
        if self.mapped:
            try:
                results = self.program.map(
                    *(x[:-1] if i in self.mapped else x[0] for i, x in enumerate(self.arguments))
                )
            except IndexError as error:
                singles = [_outcome(self.program, row) for row in rows]
                first = [x is IndexError for x in singles].index(True)
                assert str(error).startswith(f"In row {first}:"), error
                return singles
            results = results if self.transform == "value_and_grad" else [results]
            return list(np.hstack([np.reshape(x, (self.rows, -1)) for x in results]))
        return [_outcome(self.program, row) for row in rows]

    def _compare(self, f, row, result):
        expected, tolerance = _outcome(f, row), 1e-9 if self.dtype == "float64" else 1e-3
        if agree(result, expected, tolerance):
            return "raises" if result is IndexError else "equal"
        noise = np.random.default_rng(0)  # rounding may flip a branch, or grow in a chaotic loop
        for _ in range(12):
            nearby = [x * (1 + noise.normal(0, 8 * np.finfo(self.dtype).eps, x.shape)) for x in row[:2]]
            if not agree(_outcome(f, [*nearby, row[2]]), expected, tolerance / 4):
                return "ill-conditioned"
        raise AssertionError(f"compiled code gives\n{result}\nand eager code\n{expected}")


class ProductCase(Case):
    features = {  # noqa: RUF012
        "products taken out": (products, "_take_out", lambda *args: args[-1]),
        "skipped copies": (pipeline, "skip_copies", lambda *args: args[-1]),
        "skipped clearing": (pipeline, "skip_clearing", lambda *args: args[-1]),
        "kernels": (nests.Nests, "product", lambda *args: args[-1]),
        "masked kernels": (nests.Nests, "_each_vector", lambda *_: True),
        "packing": (product_kernels, "pack", lambda *_: True),
        "cut sums": (product_kernels, "_cut", lambda *args: args[-1][1] < args[-1][0].length),
        "shared products": (spreading, "_cut_product", lambda loop, *_: loop not in loop.block),
    }

    def __init__(self, seed, size=4):
        super().__init__(seed, size)
        r = random.Random(-seed)
        lowered = *product_settings(r), (0.8, (control, {"_FEW": 1}))
        self.settings += [each for chance, each in lowered if r.random() < chance]

    def _write(self, r, size):
        self.transform = r.choice(("value", "value_and_grad", "value_and_grad", "value_and_grad", "jvp", "hvp"))
        writer = ProductWriter(r, r.randint(1, size), 150 if self.transform == "hvp" else r.choice((100, 400, 1500)))
        self.source = writer.function()
        return sum(writer.sizes), writer.readings

    def function(self):
        if self.transform not in ("jvp", "hvp"):
            return super().function()
        f = self._plain()

        def slope(x, data, picks):
            return ag.grad(lambda t: f(x + t * np.cos(np.arange(len(x))), data, picks))(0.0)

        return slope if self.transform == "jvp" else ag.grad(slope)


def product_settings(r):
    cached = r.choice((256, 1024, 4096))
    return [(0.5, (product_kernels, {"_CACHED": cached, "_STREAMED": cached // 8, "_DEEP": r.choice((4, 80))}))]


def settings(r):
    """Limits are lowered so that small programs take the paths of large ones."""
    host = target.host()
    others = [target.Target(host.triple, host.cpu, host.features, width, 32) for width in (16, 32, 64)]
    if platform.machine().lower() in ("x86_64", "amd64"):
        others[0] = target.Target.describe(host.triple, "x86-64", "+sse2")
    return [
        (0.7, (loops, {"_SHORT": 0})),
        (0.25, (spreading, {"_WORTH_THREADS": r.choice((20, 300))})),
        (0.15, (parts, {"_LONGEST": 10, "_RUN": r.choice((4, 12, 40))})),
        (0.15, (parts, {"_INLINE": 0})),
        (0.1, (flow, {"FULL_TANK": 200})),
        (0.3, (target, {"host": partial(others.__getitem__, r.randrange(3))})),
        (0.2, (kernels, {"has_llvm": bool})),
        (0.7, (numpy_flow, {"_FEWEST": 2, "_ROOM": r.choice((300, 3000, 2**20))})),
        (0.3, (mapping, {"_LONG": 0})),
        (0.3, (pipeline, {"_LONG": 0})),
        (0.3, (parts, {"_MOST_SCHEDULED": 0})),
    ]


def _outcome(f, row):
    try:
        result = f(*(x.copy() for x in row))
    except IndexError:
        return IndexError
    pieces = result if type(result) is tuple else [result]
    return np.array([x.data if isinstance(x, ag.Value) else x for piece in pieces for x in np.ravel(piece)], float)


def agree(a, b, tolerance):
    if a is IndexError or b is IndexError:
        return a is b
    scale = np.abs(b[np.isfinite(b)]).max(initial=1.0)
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True)
