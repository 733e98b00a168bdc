"""Each construct of Python, in a loop that is long enough to be kept or under a condition on the inputs."""

import contextlib
import enum
import functools
import itertools
import math
import operator
import random

import numpy as np
import pytest

import autograd as ag
from tests.autograd.compiler.capture.verdicts import N, kept, refused, right, unrolled

# Jumps


@kept
def test_return_from_nested_loops(x):
    total = x[0]
    for i in range(N):
        for j in range(N):
            if j > i or j == 7:
                continue
            total += x[1] * x[1] * 0.1
            if total > 5:
                return total * j
    return total


@kept
def test_while_in_while(x):
    a, k = x[0], 0
    while True:
        b = a * a + 2.0
        while b > 1:
            b = b * 0.5 * ag.cos(x[1])
        a, k = a + b, k + 1
        if a > 20 or k > 100:
            break
    return a


@kept
def test_else_of_a_loop(x):
    for i in range(N):
        if i * x[0] > 250:
            y = x[1] * i
            break
    else:
        y = x[0] ** 2
    return y


@kept
def test_else_of_an_inner_loop_continues_the_outer(x):
    total = 0.0
    for n in range(2, 60):
        for d in range(2, n):
            if n % d == 0:
                break
        else:
            total += x[0] * n
            continue
        total += x[1]
    return total


@kept
def test_inner_loop_of_no_rounds(x):
    total = x[0]
    for i in range(N):
        for j in range(i, 20, 3):
            total = total * 0.99 + x[1] * j
    return total + i + j


@kept
def test_condition_of_a_while_has_an_effect(x):
    calls = [0.0]

    def going(a):
        calls[0] += 1
        return a < 30

    a = x[0]
    while going(a):
        a += 1.0
    return a * calls[0]


@kept
def test_walrus(x):
    a = x[0] ** 2 + 1
    while (b := a * 1.5) < 100:
        a = b
    return a + b


@right
def test_walrus_in_a_comprehension(x):
    total = 0.0
    sums = [total := total + x[0] * i for i in range(N)]
    return sums[7] + total


@right
def test_walrus_after_and(x):
    if x[0] > 0 and (y := x[1] * 2) > 0.5:
        return y
    return x[0]


@right
def test_walrus_in_a_conditional_expression(x):
    return (y := x[0] * 2) * y if x[1] > 0 else x[1]


@kept
def test_walrus_in_a_filter_and_in_a_chain(x):
    def clipped(v):
        return w if -1 < v < (w := v * v) or (w := 2 * v) > 1 else v

    total = sum(y * y for i in range(N) if (y := clipped(x[0] + i / N)) > 0.5)
    return total + y


@kept
def test_walrus_under_a_condition_in_a_loop(x):
    total, last = 0.0, x[1]
    for i in range(N):
        if i % 3 and (last := last * 0.99 + x[0] / 50) > 0.5:
            total += last
    while total > 1 and (half := total / 2) > x[0]:
        total, last = half, last + half
    return total + last


@refused("not been assigned", UnboundLocalError)
def test_walrus_that_was_not_reached(x):
    return (x[0] > 0 and (y := x[1])) + y


@right
def test_walrus_in_a_lambda_is_its_own(x):
    doubled = lambda v: (y := 2 * v) * y  # noqa: E731
    return (y := x[0]) + doubled(x[1]) + y


TABLE = np.sin(np.arange(40.0))


@kept
def test_a_slice_starts_where_the_inputs_say(x):
    signal, total = x[1] * TABLE, 0.0
    for k in range(N):
        i = int(10 * x[0]) + k % 3 - 2
        total += signal[i : i + 3] @ TABLE[i : i + 6 : 2] if i >= 0 else signal[i - 5 : i - 2].sum()
        signal[abs(i) : abs(i) + 2] *= 0.99
    return total


@pytest.mark.parametrize("start", [38, 40, -3, -1, -41])
def test_a_slice_that_passes_an_end_raises(start):
    program = ag.compile(lambda i: TABLE[i : i + 3], 0)
    assert program(37).tolist() == TABLE[37:].tolist() and program(-40).tolist() == TABLE[:3].tolist()
    with pytest.raises(IndexError, match=f"from {start} passes an end"):
        program(start)


def test_the_two_ends_of_a_slice_are_read_apart():
    def windows(starts, change):
        starts[int(starts[1])] = 0
        first = starts[int(starts[0])]
        starts[int(starts[0])] += change
        return TABLE[first : starts[int(starts[0])] + 2]

    starts = np.arange(1, 31)
    program = ag.compile(windows, starts, 0)
    assert program(starts, 0).tolist() == TABLE[2:4].tolist()
    with pytest.raises(IndexError, match="must be 2 long"):
        program(starts, 1)


def test_a_block_is_chosen_by_an_argument():
    program = ag.compile(lambda k: TABLE[8 * k : (k + 1) * 8], 0)
    assert program.map(np.arange(5)).tolist() == TABLE.reshape(5, 8).tolist()


@unrolled
def test_the_last_slices_are_short(x):
    starts = np.arange(40)
    return sum(x[0] * TABLE[i : i + 3].sum() for i in range(40)) + sum(x[1] * TABLE[i : i + 3].sum() for i in starts)


@right
def test_roll_by_a_recorded_shift(x):
    shift, grid = int(30 * x[0]), x[1] * TABLE.reshape(5, 8)
    rolled = np.roll(grid, shift) + np.roll(grid, (shift, 1), (1, 0)) * np.roll(TABLE.reshape(5, 8), -shift, axis=0)
    return np.sum(rolled * grid) + np.roll(x, shift)[0]


@kept
def test_roll_by_the_index_of_a_loop(x):
    signal = x[0] * TABLE + x[1]
    return sum(np.roll(signal, lag) @ np.roll(TABLE, 2 * lag) / (1 + lag) for lag in range(N))


@kept
def test_loop_variable_is_assigned(x):
    total = 0.0
    for i in range(N):
        i = i * 2
        total += x[0] * i
    return total + i


@right
def test_and_and_or_give_their_operands(x):
    return ((x[0] > 0 and x[1]) or x[0] * 3) + (0 < x[0] < 1) * x[1] + (not x[1] > 0) * x[0]


# Variables that may hold nothing


@kept
def test_none_until_the_first_round(x):
    before, total = None, 0.0
    for i in range(N):
        now = ag.sin(x[0] * i)
        if before is not None:
            total += now * before
        before = now
    return total


@kept
def test_none_unless_something_is_found(x):
    found = None
    for i in range(N):
        if x[0] * i > 100:
            found = x[1] * i
            break
    return x[0] if found is None else found


@right
def test_function_returns_none_or_a_number(x):
    def root(v):
        if v > 0:
            return ag.sqrt(v)

    found = root(x[0])
    return x[1] if found is None else found


@kept
def test_search_returns_none_or_a_pair(x):
    def bracket(f):
        for i in range(N):
            if f(i) > 100:
                return i - 1, i

    ends = bracket(lambda i: x[0] * i)
    return x[0] if ends is None else x[1] * ends[0]


@kept
def test_first_round_changes_the_form_of_a_variable(x):
    state = (x[0], x[1])
    for i, scale in enumerate(np.linspace(0, 1, N)):
        state = [state[1] * scale, state[0] + 0.01 * i]
        if state[1] > 50 * x[1] ** 2:
            break
    return state[0] + i


@right
def test_none_is_chosen(x):
    found = x[1] if x[0] > 0 else None
    return x[0] if found is None else found


@refused("is None for these inputs", TypeError)
def test_none_or_a_number_is_tested_for_truth(x):
    found = x[1] if x[0] > 0 else None
    return found if found else x[0]


@refused("is None for these inputs", TypeError)
def test_none_or_a_number_is_passed_on(x):
    def either(a, b):
        return b if a is None else a

    found = None
    if x[0] > 0:
        found = x[1]
    return either(found, x[0])


@refused("not been assigned", UnboundLocalError)
def test_variable_is_unbound_on_one_path(x):
    if x[0] > 0:
        y = x[1]
    return y


@kept
def test_variable_from_the_round_before_is_unbound_at_first(x):
    total = 0.0
    for i in range(N):
        if i > 0:
            total += before  # noqa: F821
        before = x[0] * i  # noqa: F841
    return total


@right
def test_del(x):
    for i in range(N):
        y = x[0] * i
        z = y
        del y
    return z


@right
def test_string_changes_from_round_to_round(x):
    mode, total = "up", 0.0
    for _ in range(N):
        total += x[0] if mode == "up" else x[1]
        mode = "down" if mode == "up" else "up"
    return total


@refused("one str or another")
def test_string_depends_on_the_inputs(x):
    mode = "up" if x[0] > 0 else "down"
    return x[0] if mode == "up" else x[1]


class Phase(enum.IntEnum):
    SOLID = 0
    LIQUID = 1


@right
def test_enum(x):
    phase, total = Phase.SOLID, 0.0
    for i in range(N):
        total += x[0] if phase is Phase.SOLID else x[1]
        phase = Phase.LIQUID if i == 7 else phase
    return total


# Whole numbers


@unrolled
def test_power_of_two_outgrows_64_bits(x):
    n = 1
    for _ in range(N):
        n *= 2
    return x[0] * n


@unrolled
def test_fibonacci_outgrows_64_bits(x):
    a, b = 0, 1
    for _ in range(N):
        a, b = b, a + b
    return x[0] * (a % 1000)


@right
def test_factorial_outgrows_64_bits_in_a_while(x):
    n, k, total = 1, 1, 0.0
    while k < 100:
        n *= k
        k += 1
        total += x[0] ** k / n
    return total


@refused("passed 64 bits", OverflowError)
def test_pascals_triangle_outgrows_64_bits(x):
    row = [1] + [0] * 80
    for _ in range(80):
        for j in range(80, 0, -1):
            row[j] += row[j - 1]
    return x[0] * (row[40] % 1000)


@right
def test_product_outgrows_64_bits_before_its_remainder(x):
    seed, total = 1, 0.0
    for _ in range(N):
        seed = (seed * 6364136223846793005 + 1) % (2**61 - 1)
        total += x[0] * (seed % 10)
    return total


@right
def test_power_of_the_index(x):
    return sum(x[0] * (i**9 % 7) + x[1] * (2**i % 5) + x[0] / 3**i + (-1) ** i for i in range(N))


@right
def test_factorial_of_the_index(x):
    return sum(x[0] ** i / math.factorial(i) + math.comb(i, 2) * x[1] for i in range(100))


@kept
def test_generator_of_31_bits(x):
    seed, total = 1, 0.0
    for _ in range(10 * N):
        seed = (seed * 1103515245 + 12345) % 2**31
        total += x[0] * (seed >> 28 ^ 3)
    return total


@right
def test_int_that_later_becomes_a_float_stays_exact(x):
    a = [2**60 + 1] * 40
    for i in range(N):
        a[i % 20] = x[0] * i
    return x[1] * (a[30] - 2**60) + a[0]


@kept
def test_division_of_negative_numbers(x):
    return sum(x[(i - 20) % 3 - 1] * ((i - 20) // 3 + (i - 20) // -7 + (i - 20) % -4) for i in range(N))


@kept
def test_rounding(x):
    return sum(x[1] * (int(x[0] * i) + round(i / 2) + math.floor(-i / 3) + divmod(i, 7)[1]) for i in range(N))


@kept
def test_truth_values_are_whole_numbers(x):
    count = 0
    for i in range(N):
        count += i % 7 > 2
    return x[0] * count + x[int(count > 3)]


@right
def test_bits_of_truth_values(x):
    return sum(x[0] * ((i > 5) ^ (i > 9)) + x[1] * ((i > 3) & i) - (i < 7) + ((i > 2) << 2) for i in range(N))


@refused("out of range for 2 items", IndexError)
def test_index_out_of_range(x):
    return sum(x[i] for i in range(N))


# Tests of type and identity


@kept
def test_index_in_a_set(x):
    return sum(x[0] * (2.0 if i in {1, 2} else 1.0) + x[1] * (i not in range(3, 50, 4)) for i in range(N))


@unrolled
def test_identity_of_a_condition(x):
    total = x[1]
    for i in range(N):
        if (i < 5) is True:
            total += x[0]
    return total


@kept
def test_types(x):
    a, total = [x[0]] * 40, 0.0
    for i in range(N):
        a[i % 40] += x[1]
        total += a[0] if isinstance(a, list) and type(i) is int and isinstance(i > 1, bool) else 0.0
    return total


@right
def test_type_of_a_total(x):
    total = 0.0
    for i in range(N):
        total += i / 2
    return x[0] if isinstance(total, float) and not hasattr(total, "grad") else x[1]


@right
def test_numpy_asks_for_the_type(x):
    return sum(x[0] if np.isscalar(i) else x[1] for i in range(N))


@right
def test_equal_floats(x):
    return x[0] if x[1] == x[1] * 1.0 else x[1]


@right
def test_lists_and_tuples_are_compared(x):
    return sum(x[0] if (i % 3, i % 5) == (1, 2) or [i, 1] < [7, 0] else x[1] for i in range(N))


@unrolled
def test_index_becomes_text(x):
    return sum(x[0] * len(f"{i}") for i in range(N))


@right
def test_list_becomes_text(x):
    return sum(x[0] * len(str([i])) for i in range(N))


# Ties, and what is not reached


@kept
def test_tied_maximum(x):
    return max(x[0], x[0] * 1.0 + (x[1] - x[1])) + min(x[1] * (k % 7) for k in range(N))


@kept
def test_maximum_with_a_key(x):
    best = max(range(N), key=lambda i: ag.sin(x[0] * i))
    return best * x[1]


@right
def test_maximum_of_tuples(x):
    score, place = max((ag.sin(x[0] * i), i) for i in range(N))
    return score + place * x[1]


@kept
def test_infinite_slope_in_an_arm(x):
    total = x[0]
    for i in range(N):
        if i > 0:
            total += ag.sqrt(x[1] * x[1] * i)
    return total


@kept
def test_infinite_slope_before_an_arm(x):
    total = x[0]
    for i in range(N):
        root = ag.sqrt(x[1] * x[1] * i)
        if i > 0:
            total += root
    return total


@kept
def test_infinite_slope_is_overwritten(x):
    root = 0.0
    for i in range(N):
        root = ag.sqrt(x[1] * x[1] * i)
    return root


@kept
def test_data_has_no_gradient(x):
    total = x[0]
    for _ in range(N):
        total = 0.9 * total + total.data * 0.01 * x[1]
    return total


# Closures


@kept
def test_nonlocal_counter(x):
    calls = 0

    def count():
        nonlocal calls
        calls += 1
        return calls

    return sum(x[0] * count() for _ in range(N)) + calls


@right
def test_closure_outlives_its_round(x):
    for i in range(N):
        f = lambda: i * x[0]  # noqa: B023, E731
    return f()


@right
def test_closures_in_a_comprehension(x):
    late, early = [lambda: i * x[0] for i in range(N)], [lambda i=i: i * x[1] for i in range(N)]  # noqa: B023
    return late[3]() + early[3]()


def counter():
    count = 0

    def step():
        nonlocal count
        count += 1
        return count

    return step


@right
def test_each_closure_has_its_own_state(x):
    counters = [counter() for _ in range(N)]
    return counters[0]() * x[0] + counters[1]() * x[1]


@right
def test_closure_is_made_afresh_in_each_round(x):
    step, total = counter(), 0.0
    for _ in range(N):
        total += x[0] * step()
        step = counter()
        step()
    return total


@right
def test_closures_are_composed(x):
    def shifted(f):
        return lambda v: f(v) + x[1]

    f = ag.sin
    for _ in range(40):
        f = shifted(f)
    return f(x[0])


@kept
def test_closure_reads_a_variable_that_the_loop_assigns(x):
    def scaled():
        return scale * x[1]

    total = 0.0
    for i in range(N):
        scale = x[0] * i
        total += scaled()
    return total


@right
def test_default_argument_holds_state(x):
    def remember(v, seen=[0.0]):  # noqa: B006
        seen[0] += v
        return seen[0]

    return sum(remember(x[0]) for _ in range(N))


@right
def test_attribute_of_a_function(x):
    def count():
        count.calls += 1
        return count.calls

    count.calls = 0
    return sum(x[0] * count() for _ in range(N))


def doubled(f):
    @functools.wraps(f)
    def wrapper(*args, **options):
        return 2 * f(*args, **options)

    return wrapper


@doubled
def ramp(v, *, slope=1.0):
    return slope * v if v > 0 else 0.0


@kept
def test_decorator(x):
    return sum(ramp(x[0] * i - 5, slope=x[1]) for i in range(N))


@right
def test_cache(x):
    @functools.cache
    def ways(n):
        return 1 if n < 2 else ways(n - 1) + ways(n - 2)

    return sum(x[0] / ways(i) for i in range(N))


@right
def test_recursion_of_a_fixed_depth(x):
    def fold(v, depth):
        return v if depth == 0 else fold(v * 0.5 if v > 1 else v * 3 + x[1], depth - 1)

    return fold(x[0], 40)


@right
def test_deep_recursion(x):
    def power(n):
        return 1.0 if n == 0 else power(n - 1) * 0.999 + x[0]

    return power(700)


@refused("recursion")
def test_recursion_whose_depth_depends_on_the_inputs(x):
    def halve(v):
        return v if v < 0.1 else halve(v / 2)

    return halve(x[0])


# Iterators


@right
def test_generator_is_read_twice(x):
    squares = (v * v for v in x)
    return sum(squares) + sum(squares)


@right
def test_generator_is_read_late(x):
    scale = 1.0
    terms = (scale * x[0] * i for i in range(N))
    scale = 2.0
    return sum(terms)


@right
def test_loop_stops_and_the_iterator_goes_on(x):
    numbers, total = enumerate(range(N)), 0.0
    for i, _ in numbers:
        total += x[0] * i
        if i == N - 50:
            break
    return total + x[1] * next(numbers)[0]


@right
def test_iterator_is_advanced_in_its_own_loop(x):
    numbers, total = (x[0] * i for i in range(N)), 0.0
    for v in numbers:
        total += v * next(numbers)
    return total


@right
def test_short_loop_advances_its_own_iterator(x):
    numbers, total = zip(range(4), range(4), strict=True), 0.0
    for a, _ in numbers:
        total += x[0] * a + x[1] * next(numbers)[0]
    return total


@right
def test_iterator_is_zipped_with_itself(x):
    numbers = iter([x[0] * i for i in range(N)])
    return sum(a * b for a, b in zip(numbers, numbers, strict=True))


@right
def test_generator_has_an_effect_on_the_variable_of_its_loop(x):
    total = x[0]
    for term in (0.01 * total for _ in range(N)):
        total += term
    return total


@unrolled
def test_generator_function(x):
    def orbit(v):
        while True:
            yield v
            v = ag.cos(v)

    steps = orbit(x[0])
    return sum(next(steps) for _ in range(N))


@right
def test_generator_function_is_looped_over(x):
    def orbit(v):
        for i in range(N):
            if i % 2:
                yield v
            v = ag.cos(v)

    return sum(orbit(x[0]))


@refused("branched")
def test_generator_function_branches_on_the_inputs(x):
    def folded(v):
        for _ in range(5):
            if v > 1:
                v = v - 1
            v = v * 1.7
            yield v

    return sum(folded(x[0]))


@right
def test_itertools(x):
    grid = [x[0] * i for i in range(40)]
    total = sum(a * b for a, b in itertools.pairwise(grid)) + list(itertools.accumulate(grid))[-1]
    for i, j in itertools.product(range(3), range(20)):
        total += grid[i + j] * x[1]
    return total + functools.reduce(operator.add, itertools.chain(grid, grid))


@right
def test_itertools_is_handed_a_list_that_then_changes(x):
    a = [0.0] * 40
    for i in range(N):
        a[i % 40] += x[0]
    for i, (left, _) in enumerate(itertools.pairwise(a)):
        a[(i + 3) % 40] = left + x[1]
    return a[-1]


@kept
def test_comprehension_with_a_condition(x):
    chosen = [x[1] * i * j for i in range(40) if i * x[0] < 9 for j in range(i)]
    return sum(chosen) / len(chosen)


@kept
def test_any_and_all(x):
    return x[0] * any(x[0] * i > 400 for i in range(N)) + x[1] * all(x[1] * i >= 0 for i in range(N))


@right
def test_starred_names(x):
    first, *middle, last = [x[0] * i + x[1] for i in range(40)]
    return first + max(*middle) + last


@unrolled
def test_generator_from_a_seed(x):
    python, numpy = random.Random(0), np.random.default_rng(0)
    return sum(x[0] * python.random() + x[1] * numpy.normal() for _ in range(N))


@right
def test_generator_from_a_bit_generator(x):
    return x[0] * np.random.Generator(np.random.PCG64(3)).normal()


# Classes


class Ticker:
    count = 0

    @property
    def next(self):
        self.count += 1
        return self.count


class Spring:
    def __init__(self, stiffness):
        self.__stiffness = stiffness

    def force(self, v):
        return -self.__stiffness * v if v > 0 else 0.0

    @classmethod
    def of(cls, v):
        return cls(v * v)

    @staticmethod
    def clipped(v):
        return min(v, 1.0)

    @functools.cached_property
    def period(self):
        return 1 / ag.sqrt(self.__stiffness)


class Damped(Spring):
    def __init__(self, stiffness):
        super().__init__(stiffness)
        self.__stiffness = 0.1

    def force(self, v):
        if v < -1:
            return super().force(-v)
        return super().force(v) + self.__stiffness


@kept
def test_property_has_an_effect(x):
    ticker = Ticker()
    return sum(x[0] * ticker.next for _ in range(N))


@kept
def test_private_names_and_super(x):
    spring = Damped.of(x[0])
    return sum(spring.clipped(spring.force(x[1] * (i - 100))) for i in range(N))


@right
def test_cached_property(x):
    spring = Spring.of(x[0])
    return sum(spring.period * i for i in range(N))


@right
def test_class_is_defined_inside(x):
    class Meter:
        total = 0.0

        def add(self, v):
            Meter.total += v

    for i in range(N):
        Meter().add(x[0] * i)
    return Meter.total


# Other statements


@right
def test_match(x):
    total = 0.0
    for i in range(N):
        match i % 3, "a":
            case 0, _:
                total += x[0]
            case rest, "a" if rest > 1:
                total += x[1] * rest
    return total


@right
def test_handler_for_an_index(x):
    a, total = [x[0] * i for i in range(N)], 0.0
    for i in range(N):
        try:
            total += a[i + 1]
        except IndexError:
            total += x[1]
    return total


@right
def test_handler_for_a_division(x):
    total = 0.0
    for i in range(N):
        try:
            total += x[0] * (1 / (i - 5))
        except ZeroDivisionError:
            total += x[1]
    return total


@right
def test_handler_for_the_users_own_error(x):
    total = 0.0
    for i in range(N):
        try:
            if i % 7 == 0:
                raise KeyError(i)
            total += x[0]
        except KeyError:
            total += x[1]
    return total


@right
def test_handler_is_outside_the_loop(x):
    total = 0.0
    try:
        for i in range(N):
            total += x[0] * math.sqrt(100 - i)
    except ValueError:
        total += x[1]
    return total


@right
def test_error_is_suppressed(x):
    total = 0.0
    with contextlib.suppress(ValueError):
        for i in range(N):
            total += x[0] * math.sqrt(100 - i)
    return total


@kept
def test_finally(x):
    total = 0.0
    for i in range(N):
        try:
            if i * x[0] > 50:
                continue
            total += x[1]
        finally:
            total *= 0.99
    return total


@right
def test_context_manager_has_an_effect(x):
    depth = [0]

    @contextlib.contextmanager
    def deeper():
        depth[0] += 1
        yield depth[0]

    total = 0.0
    for _ in range(N):
        with deeper() as level:
            total += x[0] * level
    return total


@refused("must be positive", ValueError)
def test_raise_in_an_arm(x):
    if x[0] < 0:
        raise ValueError(f"x must be positive but is {x[0]}")
    return x[0]


def test_print_runs_in_every_round(capsys):
    def f(x):
        for i in range(N):
            print(i)
            x = x * 0.5
        return x

    assert ag.compile(f, 1.0)(2.0) == 2.0 * 0.5**N
    assert capsys.readouterr().out.split() == list(map(str, range(N)))


@pytest.mark.parametrize("bad", [lambda i: 1 / (i - 5), lambda i: math.log(i), lambda i: math.exp(10.0 * i)])
def test_plain_numbers_give_what_values_would(bad):
    """Python raises on these. A program may do so too, or else must not pass for finite."""

    def f(x):
        return sum(x * bad(i) for i in range(N))

    with contextlib.suppress(ArithmeticError, ValueError):
        assert not math.isfinite(ag.compile(f, 1.0)(1.0))
