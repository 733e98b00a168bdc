"""The compiled elementary functions against mpmath, with and without fused multiply-add."""

import math
import re
from functools import cache

import numpy as np
import pytest
from mpmath import mp

import autograd
from autograd.compiler.llvm import elementary, target
from autograd.compiler.llvm.ir import Module
from autograd.core.ops import OPS
from tests.autograd.op_table import ROWS

llvm = pytest.importorskip("llvmlite.binding")

ELEMENTARY = {row.op: row for row in ROWS if row.op in elementary.FORMULAS and not row.bitwise}
UNDERFLOW_TOO_SOON = ("erfc", "ndtr", "log_ndtr", "inverse_mills")  # in SciPy
COMPOSED = {
    "sigmoid": (lambda x: x.sigmoid(), lambda x: 1 / (1 + mp.exp(-x))),
    "softplus": (lambda x: x.softplus(), lambda x: mp.log1p(mp.exp(x))),
    "sech2": (autograd.grad(lambda x: x.tanh()), lambda x: mp.sech(x) ** 2),
}
SSE2 = "x86_64-unknown-linux-gnu", "x86-64", "+sse2"
AVX2 = "x86_64-unknown-linux-gnu", "haswell", "+avx,+avx2,+fma"
AVX512 = "x86_64-unknown-linux-gnu", "skylake-avx512", "+avx,+avx2,+fma,+avx512f"
NEON = "aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"

every_function = pytest.mark.parametrize("name", sorted(ELEMENTARY))
every_dtype = pytest.mark.parametrize("dtype", ["float64", "float32"])


@pytest.fixture(autouse=True)
def quiet_and_precise():
    with np.errstate(all="ignore"), mp.workprec(120):
        yield


@pytest.fixture(params=["host", "sse2"])
def processor(request):
    host = target.host()
    if request.param == "host":
        return host
    if not host.triple.startswith("x86"):
        pytest.skip("needs an x86 processor")
    return target.Target.describe(host.triple, *SSE2[1:])


def arity(name):
    return len(ELEMENTARY[name].points[0])


def write(name, dtype, processor, lanes=None):
    """A loop over the rows of `%x`, and of `%y` for a second operand."""
    module = Module(processor, np.dtype(dtype))
    lanes = lanes or module.lanes
    with (
        module.function("main", "ptr %count, ptr %out, ptr %x" + ", ptr %y" * (arity(name) - 1)) as f,
        f.loop(f.entry("%count", 0, "i64"), lanes) as row,
    ):
        operands = [f.load(array, row.index, lanes) for array in ["%x", "%y"][: arity(name)]]
        f.store(elementary.emit(f, name, lanes, *operands), "%out", row.index, lanes)
    return module


def run(name, operands, processor, lanes=None):
    count, dtype = len(operands[0]), operands[0].dtype
    arrays = [np.array([count], np.int64), *(np.resize(x, count + 32) for x in (np.zeros(1, dtype), *operands))]
    write(name, dtype, processor, lanes).load()(*map(target.pointer, arrays))
    return arrays[1][:count]


def edges(dtype):
    info = np.finfo(dtype)
    whole = 2.0**info.nmant
    sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1 - info.epsneg, 1, 1 + info.eps, 2, 2.5, 3]
    sizes += [whole / 2 - 1, whole / 2 - 0.5, whole / 2 + 1, whole + 1, 2 * whole, info.max, math.inf]
    return np.array([*sizes, *np.negative(sizes), math.nan], dtype)


def points(dtype):
    rng, info, count = np.random.default_rng(0), np.finfo(dtype), 100
    limits = np.log(np.array([info.max, info.tiny, info.smallest_subnormal], float))
    limits = np.array([*limits, limits[2] - math.log(2), 12_000, 13_000_000], dtype)
    groups = [
        edges(dtype),
        np.frombuffer(rng.bytes(count * info.bits // 8), dtype),
        *(rng.uniform(-size, size, count) for size in (4 * float(info.tiny), 1, 3, 20, 1.1 * limits[0])),
        np.exp(rng.uniform(-40, 18, count)) * rng.choice([-1, 1], count),
        np.round(np.exp(rng.uniform(0, 17, count))) * math.pi / 2,
        *(near + np.exp(rng.uniform(-30, 0, 20)) * rng.choice([-1, 1], 20) for near in (-1, 1, 1.4616321449683623, 2)),
        rng.uniform(limits[3], limits[1], count),  # where exp is subnormal
        *(limits * (1 + step * info.eps) for step in range(-2, 3)),
    ]
    return np.concatenate(groups).astype(dtype)


@cache
def cases(name, dtype):
    """Operands, and the true results. NumPy speaks for zeros, infinities and NaN, where mpmath has other rules."""
    operands = [x := points(dtype)]
    if name == "pow":
        rng, grid = np.random.default_rng(1), np.meshgrid(edges(dtype), edges(dtype))
        y = rng.uniform(-1.1, 1.02, len(x)) * np.log(np.finfo(dtype).max) / np.log(abs(x))  # results of every size
        y = np.where(x < 0, np.round(y), y)
        operands = [np.r_[x, x, grid[0].flat], np.r_[y, rng.permutation(x), grid[1].flat].astype(dtype)]
    elif arity(name) == 2:
        rng, grid = np.random.default_rng(1), np.meshgrid(edges(dtype), edges(dtype))
        y = np.r_[x * rng.uniform(-2, 2, len(x)), rng.permutation(x), grid[1].flat]
        operands = [np.r_[x, x, grid[0].flat], y.astype(dtype)]
    elif name in ("gamma", "lgamma", "digamma"):
        operands = [x[~((x < 0) & (x > -math.inf))]]  # test_gammas_of_negative_numbers has the rest
    return operands, [truth(name, point) for point in np.transpose(operands).astype(float)]


def truth(name, point):
    row = ELEMENTARY[name]
    guess = row.ieee(*point)
    if name in UNDERFLOW_TOO_SOON and 5 < abs(point[0]) < 40 and guess == 0:
        guess = 1.0
    is_plain = 0 < abs(guess) < math.inf and np.isfinite(point).all() and point.all()
    return row.exact(*map(mp.mpf, point)) if is_plain else guess


def assert_close(got, expected, operands, ulps=4, floor=0):
    """Within `ulps` of the result, or of `floor` if that is larger, and with the right sign even on a zero."""
    rounded = np.array([float(x) for x in expected]).astype(got.dtype)
    gaps = np.spacing(np.clip(abs(rounded), floor, np.finfo(got.dtype).max * 0.75).astype(got.dtype))
    errors = np.array(
        [float(abs(mp.mpf(float(x)) - y) / float(gap)) for x, y, gap in zip(got, expected, gaps, strict=True)]
    )
    right = ((errors <= ulps) | (got == rounded)) & (np.signbit(got) == np.signbit(rounded))
    wrong = ~(right | np.isnan(got) & np.isnan(rounded))
    assert not wrong.any(), f"at {[x[wrong] for x in operands]}: got {got[wrong]}, expected {rounded[wrong]}"


@every_dtype
@every_function
def test_within_four_ulp(name, dtype, processor):
    operands, expected = cases(name, dtype)
    for lanes in (1, None):
        assert_close(run(name, operands, processor, lanes), expected, operands)


@every_dtype
@every_function
def test_a_lane_depends_on_neither_its_neighbours_nor_their_number(name, dtype):
    operands, _ = cases(name, dtype)
    expected = run(name, operands, target.host(), 2)
    for lanes in (4, 8, 16, 32):
        order = np.random.default_rng(lanes).permutation(len(expected))
        np.testing.assert_array_equal(run(name, [x[order] for x in operands], target.host(), lanes), expected[order])


@every_dtype
@every_function
def test_single_calls_and_map(name, dtype):
    operands, expected = cases(name, dtype)
    program = autograd.compile(lambda *xs: OPS[name](*xs), *[0.5] * len(operands), dtype=dtype)
    assert_close(program.map(*operands), expected, operands)
    assert_close(np.array([program(*row) for row in zip(*operands, strict=True)], dtype), expected, operands)


@every_dtype
@pytest.mark.parametrize("name", COMPOSED)
def test_functions_composed_of_them(name, dtype):
    function, exact = COMPOSED[name]
    x = points(dtype)
    x = x[abs(x) < 1000]
    assert_close(autograd.compile(function, 0.5, dtype=dtype).map(x), [exact(mp.mpf(float(each))) for each in x], [x])


@every_dtype
@pytest.mark.parametrize("name", ["gamma", "lgamma", "digamma"])
def test_gammas_of_negative_numbers(name, dtype):
    x = -abs(points(dtype))
    x = x[(x < 0) & (x > (-170 if name == "gamma" else -math.inf))]  # SciPy's gamma underflows too soon
    floor = np.log(3 - x) if name == "digamma" else 0
    assert_close(
        run(name, [x], target.host()), [truth(name, point) for point in x[:, None].astype(float)], [x], 8, floor
    )


@every_dtype
@pytest.mark.parametrize("name", ["logit", "logaddexp", "xlogy", "xlog1py"])
def test_logarithms_of_probabilities(name, dtype):
    row, rng = next(row for row in ROWS if row.op == name), np.random.default_rng(0)
    p = np.r_[rng.random(300), np.exp(rng.uniform(-80, 0, 100)), 0.5 + rng.normal(size=100) * 1e-4].astype(dtype)
    x = rng.normal(scale=20, size=len(p)).astype(dtype)
    operands = {"logit": [p], "logaddexp": [x, np.log(p)]}.get(name, [x, p])
    expected = [row.exact(*map(mp.mpf, point)) for point in np.transpose(operands).tolist()]
    found = autograd.compile(row.call, *row.points[0], dtype=dtype).map(*operands)
    assert_close(found, expected, operands, floor=int(name == "logaddexp"))


@every_dtype
def test_whole_results_are_exact(dtype, processor):
    n = np.arange(1, 11)
    for name, x, expected in [
        ("log10", 10.0**n, n),
        ("log2", 2.0**-n, -n),
        ("exp2", n, 2**n),
        ("cbrt", (7 * n) ** 3, 7 * n),
        ("gamma", 2 * n, [float(math.factorial(2 * k - 1)) for k in n]),
    ]:
        np.testing.assert_array_equal(run(name, [x.astype(dtype)], processor), np.array(expected, dtype))


@pytest.mark.parametrize("terms", [2, 30], ids=["written out", "called"])
def test_rare_arguments_among_usual_ones_in_a_longer_program(terms):
    def series(x):
        return sum((x * k).sin() + 0.75 ** abs(x * k) for k in range(1, terms))

    x = np.resize([0.3, 1e22, -7.0, 2.0, 5e7], 101)
    expected = [series(autograd.Value(each)).data for each in x]
    assert autograd.compile(series, 0.5).map(x) == pytest.approx(expected, abs=1e-13)


@every_dtype
def test_whole_powers_of_whole_numbers_are_exact(dtype, processor):
    rows = [(x, y, x**y) for x in range(-40, 41) for y in range(12) if abs(x**y) < 2 ** np.finfo(dtype).nmant]
    x, y, expected = np.array(rows, dtype).T
    np.testing.assert_array_equal(run("pow", [x, y], processor), expected)


@every_dtype
@pytest.mark.parametrize("name", ["tanh", "erf", "sin", "cos"])
def test_bounded_functions_never_pass_one(name, dtype, processor):
    x = np.r_[np.linspace(0, 25, 100_000), np.arange(10_000) * math.pi / 2].astype(dtype)
    assert abs(run(name, [x], processor)).max() == 1


@pytest.mark.parametrize(
    ("name", "factor"), [("tanh", 1 / math.log(2)), ("erf", 1 / math.log(2)), ("sin", 2 / math.pi)]
)
def test_a_value_and_its_slope_reduce_their_argument_once(name, factor, monkeypatch):
    modules, load = [], Module.load
    monkeypatch.setattr(Module, "load", lambda module, **rest: modules.append(module) or load(module, **rest))
    for f in (getattr(autograd, name), autograd.value_and_grad(getattr(autograd, name))):
        autograd.compile(f, 0.5).map(np.ones(1000))
    alone, both = ("\n".join(module.definitions.values()).count(module.literal(factor, 1)) for module in modules)
    assert alone == both > 0


@every_dtype
@pytest.mark.parametrize("description", [SSE2, AVX2, AVX512, NEON], ids=lambda description: description[1])
def test_no_processor_falls_back_to_one_lane_at_a_time(description, dtype):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    processor = target.Target.describe(*description)
    # Only the detour for a negative argument of gamma or lgamma converts between the two widths.
    on_one_float = (
        r"\tv?(add|sub|mul|div|fn?madd\d+|ucomi|cvt(?!s[sd]2)\w+)s[sd]\t|\tf(add|sub|mul|div|madd|cmp)\t[sd]\d"
    )
    for name in ELEMENTARY:
        module = target.parse("\n".join(write(name, dtype, processor).definitions.values()))
        module.triple = processor.triple
        module.verify()
        assembly = processor.machine().emit_assembly(module)
        assert re.search(r"mulp[sd]|madd\d+p[sd]|fmla\tv", assembly), name
        assert not re.search(on_one_float, assembly), name
