"""What is timed, against whom, and the ratio to reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from benchmarks import formulas
from benchmarks.cases import Case
from benchmarks.networks import Network

OURS = "glassgrad"
NAMES = {
    OURS: "glassgrad",
    "micrograd": "micrograd",
    "jax": "JAX",
    "torch": "PyTorch",
    "casadi": "CasADi",
    "casadi_c": "CasADi",
    "sklearn": "scikit-learn",
}
GRADIENT_PEERS, NETWORK_PEERS = ("jax", "torch", "casadi"), ("jax", "torch", "sklearn")


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    kind: str  # a function of the contenders, or "process"
    work: Network | Callable | str  # a network, what makes a formula or a case, or where a new process finds its data
    peers: tuple[str, ...]
    target: float | None = None  # the best peer's time over ours
    threads: tuple[int, ...] = (1, 2)
    aside: tuple[str, ...] = ()  # forms that are reported but not ranked
    memory: bool = False
    seconds: float = 0.6  # spent on repeats of each form

    @property
    def tolerance(self):
        """How far two answers may differ, relative to their size."""
        if self.kind == "fit" and self.work.dtype == "float32":
            return 2e-2  # rounding tips a few ReLUs the other way, and training carries that on
        if self.kind == "fit" and self.work.optimizer == "adam":
            return 1e-3  # scikit-learn adds Adam's epsilon before the correction, not after
        return 1e-5 if getattr(self.work, "dtype", None) == "float32" else 1e-9


def _eager(name, title, kind, work, target, **options):
    return Row(f"eager-{name}", f"Eager: {title}", kind, work, ("micrograd",), target, (1,), seconds=2, **options)


def _call(name, title, work, target, peers=GRADIENT_PEERS, **options):
    return Row(f"call-{name}", f"Compiled gradient: {title}", "call", work, peers, target, (1,), **options)


def _build(name, title, steps):
    work = partial(formulas.oscillator, steps)
    return Row(f"build-{name}", f"Record and compile: {title}", "build", work, ("casadi",), 0.25, (2,), seconds=0)


def _network(kind, name, title, network, target):
    return Row(f"{kind}-{name}", f"`{kind}`: {title}", kind, network, NETWORK_PEERS, target)


def _process(name, title, data, target):
    return Row(name, f"New process: {title}", "process", data, ("jax", "torch"), target)


def _program(family, name, target=1, **options):
    title = f"{FAMILIES[family]}: `{name}`"
    return Row(f"{family}-{name}", title, "program", Case(family, name), ("jax",), target, seconds=0.3, **options)


def _variant(row, suffix, title, **case):
    title, work = f"{row.title}{title}", replace(row.work, **case)
    return replace(row, name=f"{row.name}-{suffix}", title=title, work=work, target=2)


FAMILIES = {"loops": "Loops", "arrays": "Arrays"}
BUILD_LIMITS = {"loops": 0.5, "arrays": 1.5}  # seconds
MEAN_TARGET = 2  # for the geometric mean of a family's gradients
PRODUCT_LIMITS = {"jvp": 3, "hvp": 6}  # times the function's own time
PENDULUM, KEPLER, COUNTS = _program("loops", "pendulum"), _program("loops", "kepler"), _program("arrays", "counts")
PROGRAMS = [
    PENDULUM,
    KEPLER,
    *(_program("loops", name) for name in ("ball", "regression", "heat")),
    _program("loops", "log_determinant", aside=("LAPACK",)),
    *(_program("loops", name) for name in ("lookup", "groups", "epidemic")),
    _variant(KEPLER, "map", " under `map`, a million rows", task="map"),
    COUNTS,
    _program("arrays", "kalman"),
    _program("arrays", "gaussian_process", target=0.5),
    *(_program("arrays", name) for name in ("wave", "ratings", "bearings")),
    _variant(COUNTS, "hessian", ", Hessian", task="hessian"),
]


def _beside(row, task=None, scale=1, peers=(), seconds=0):
    """A row that is timed along with one of the programs, and has no line in the summary."""
    work = replace(row.work, task=task or row.work.task, scale=scale)
    return replace(row, name=f"{row.name} {work.task} ×{scale}", work=work, peers=peers, threads=(2,), seconds=seconds)


# By the name of the program's row. JAX is there to check the products' answers.
TENFOLD = {row.name: _beside(row, scale=10) for row in PROGRAMS if row is not KEPLER}
PRODUCTS = {
    row.name: [_beside(row, task, peers=("jax",) * (task != "value"), seconds=0.2) for task in ("value", "jvp", "hvp")]
    for row in PROGRAMS
    if (row.work.family, row.work.task) == ("arrays", "gradient")
}
RESIDENT = {  # each with the most MB that it may add
    PENDULUM.name: [(_beside(PENDULUM), 100), *((_beside(PENDULUM, "value", scale), None) for scale in (1, 10))],
    COUNTS.name: [(_beside(COUNTS), 50), (_beside(COUNTS, "hessian"), None)],
}

OSCILLATOR = partial(formulas.oscillator, 1000)
SMALL = Network((2, 16, 16, 1), batch=100, steps=100, epochs=50)
TANH = Network((4, 32, 16, 4), batch=32, steps=100, epochs=50, activation="tanh", optimizer="adam", lr=1e-3)
WIDE = {bits: Network((784, 128, 10), batch=64, steps=200, epochs=4, dtype=f"float{bits}") for bits in (32, 64)}
WIDEST = Network((784, 1000, 500, 1), batch=32, steps=100, epochs=2, lr=1e-3, dtype="float32")

ROWS = [
    _eager("expression", "10-op expression", "eager", formulas.expression, 3),
    _eager("oscillator", "oscillator, 1,000 steps", "eager", OSCILLATOR, 6, memory=True),
    _eager("step", "hand-written step, 2-16-16-1, batch 100", "step", replace(SMALL, steps=1, epochs=1), 50),
    _call("expression", "10-op expression, ordinary call", formulas.expression, 3, aside=("buffer",)),
    _call(
        "oscillator", "oscillator, 1,000 steps", OSCILLATOR, 2, (*GRADIENT_PEERS, "casadi_c"), aside=("generated C",)
    ),
    _call("rosenbrock", "Rosenbrock, 1,000 inputs", partial(formulas.rosenbrock, 1000), 2),
    _call("irregular", "irregular graph, 10,000 ops", partial(formulas.irregular, 10_000), 2),
    Row(
        "map",
        "`map`: Black-Scholes with its gradient, a million rows",
        "rows",
        partial(formulas.black_scholes, 1_000_000),
        GRADIENT_PEERS,
        2,
    ),
    *PROGRAMS,
    _network("fit", "small", "2-16-16-1, ReLU, SGD, batch 100", SMALL, 2),
    _network("fit", "tanh", "4-32-16-4, tanh, Adam, batch 32", TANH, 2),
    *(_network("fit", f"wide{bits}", f"784-128-10, batch 64, {net.dtype}", net, 1) for bits, net in WIDE.items()),
    _network("fit", "widest", "784-1000-500-1, batch 32, float32", WIDEST, 1),
    *(
        _network("predict", f"wide{bits}", f"784-128-10, 12,800 rows, {net.dtype}", net, 1)
        for bits, net in WIDE.items()
    ),
    _network("predict", "batch", "784-128-10, 64 rows, float32", replace(WIDE[32], steps=1), 1),
    _build("1k", "oscillator, 1,000 steps", 1000),
    _build("10k", "oscillator, 10,000 steps", 10_000),
    _process("process", "import, fit the small digits, predict", "file", 2),
    _process("process-sklearn", "the same, with scikit-learn's `load_digits`", "sklearn", None),
]


def _swept(widths, batch):
    network = Network(widths, batch, steps=50, activation="tanh", dtype="float32")
    guess = 2e-6 + network.flops(training=True) / network.steps / 3e10  # a step's seconds, to make runs of like length
    network = replace(network, epochs=max(1, round(0.04 / guess / network.steps)))
    title = f"{'-'.join(map(str, widths))}, batch {batch}"
    return Row(f"sweep {title}", title, "fit", network, ("jax",), seconds=0.3)


SWEEP = [
    *(_swept((width, width, width, 1), 32) for width in (1, 3, 7, 16, 17, 31, 32, 33, 127, 128, 257)),
    *(_swept((64, 64, 10), batch) for batch in (1, 2, 7, 16, 17, 31, 32, 33, 127)),
]
BUSY = [replace(row, seconds=1.5) for row in ROWS if row.name in ("fit-small", "fit-wide32", "fit-widest")]
