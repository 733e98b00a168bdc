"""Two names for one list, array or object must go on meaning one thing, in a kept loop and after a branch."""

import copy
import operator
from collections import deque, namedtuple
from dataclasses import dataclass, field, replace

import numpy as np

import autograd as ag
from tests.autograd.compiler.capture.verdicts import N, kept, refused, right, unrolled

# Lists


@kept
def test_two_names_for_a_list(x):
    a = b = [x[0], x[1], 0.0]
    for i in range(N):
        a[i % 3] = 0.5 * b[0] + 0.3 * b[2] * x[1] + x[0]
    return b[0] + b[1]


@kept
def test_list_is_read_before_it_is_written(x):
    a, total = [x[0], 1.0], 0
    for _ in range(N):
        total += a[0]
        a[0] = a[0] * 0.9
    return total


@kept
def test_list_of_ints_takes_floats(x):
    a = [0] * 20
    for i in range(N):
        a[i % 20] += x[0] * i
    return a[3] * a[-1]


@kept
def test_list_is_rebound(x):
    u = [x[0], x[1]]
    for _ in range(N):
        u = [u[1], 0.5 * ag.sin(u[0] * u[1]) + x[0]]
    return u[0]


@kept
def test_list_from_the_last_round(x):
    for i in range(N):
        u = [x[0] * i, x[1]]
    return u[0] * u[1]


@right
def test_list_grows_while_it_is_walked(x):
    a, total = [x[0]] * N, 0.0
    for v in a:
        total += v
        if len(a) < N + 10:
            a.append(v * 2)
    return total


@kept
def test_list_is_written_ahead_of_the_walk(x):
    a, total = [x[0]] * N, 0.0
    for i, v in enumerate(a):
        a[(i + 1) % N] = 0.9 * v + x[1]
        total += v
    return total


@kept
def test_slice_is_a_copy(x):
    a, total = [x[0] * i for i in range(N)], 0.0
    for i, v in enumerate(a[1:]):
        a[(i + 2) % N] = x[1]
        total += v
    return total + a[5]


@kept
def test_lists_are_swapped(x):
    u, v = [x[0]] * 40, [0.0] * 40
    first = u
    for _ in range(N + 1):
        for j in range(40):
            v[j] = 0.5 * u[j - 1] + x[1] * 0.01 * j
        u, v = v, u
    return u[3] + 2 * v[5] + 3 * first[7]


@kept
def test_three_lists_take_turns(x):
    old, now, new = [0.0] * 40, [x[0]] * 40, [0.0] * 40
    for _ in range(40):
        for j in range(1, 39):
            new[j] = 2 * now[j] - old[j] + 0.1 * x[1] ** 2 * (now[j - 1] - 2 * now[j] + now[j + 1])
        old, now, new = now, new, old
    return now[7]


@right
def test_name_for_the_list_of_the_round_before(x):
    now, total = [x[0], x[1]], 0.0
    for _ in range(N):
        before = now
        now[0] = 0.5 * now[0] + x[1]
        total += before[0]
        now = [now[1], now[0]]
    return total


@right
def test_two_variables_take_one_new_list(x):
    a, b = [x[0]], [x[1]]
    for _ in range(N):
        a[0] += 1.0
        a = b = [0.5 * b[0]]
    a[0] = 7.0
    return b[0] * x[0]


@right
def test_first_round_writes_to_the_initial_list(x):
    start = u = [x[0], x[1]]
    for _ in range(N):
        u[0] = u[0] * 0.5
        u = [u[1], u[0] + x[0]]
    return start[0] + u[0]


@right
def test_history_of_one_list(x):
    state, history = [x[0]], []
    for _ in range(N):
        state[0] = state[0] * 0.99 + x[1]
        history.append(state)
    return history[0][0]


@right
def test_list_that_each_round_writes_is_handed_on(x):
    state, before, total = [x[0], 1.0], (0.0, [0.0, 0.0]), 0.0
    for i in range(N):
        state[0] = state[0] * 0.99 + x[1]
        total += before[1][0]
        before = (1.0 * i, state)
    return total


@kept
def test_list_is_rebuilt_longer(x):
    row = [x[0]]
    for _ in range(40):
        row = [0.5 * (a + b) for a, b in zip([x[1]] + row, row + [0.0], strict=True)]  # noqa: RUF005
    return row[20] + len(row)


@right
def test_branch_chooses_between_lists_of_two_lengths(x):
    chosen = [x[0]] if x[0] > 0 else [x[1], x[0], 3.0]
    return sum(chosen) * len(chosen)


@kept
def test_history_of_copies(x):
    state, history = [x[0], 1.0], []
    for _ in range(N):
        state[0] = state[0] * 0.99 + x[1]
        history.append(state[:])
    return history[3][0] + history[-1][0]


@right
def test_appended_list_is_then_changed(x):
    rows = []
    for i in range(N):
        row = [x[0], 0.0]
        rows.append(row)
        row[1] = x[1] * i
    return rows[5][1] + rows[-1][1]


@kept
def test_plus_equals_keeps_the_list(x):
    a = b = [x[0]]
    for i in range(N):
        a += [x[1] * i]
    return b[-1] * len(b)


@kept
def test_stack(x):
    stack, total = [x[0]], 0.0
    for i in range(N):
        if i % 3 == 2 or (x[1] > 0 and i % 7 == 0):
            total += stack.pop() if stack else 1.0
        else:
            stack.append(x[1] * i)
    return total + len(stack)


@right
def test_methods_after_a_loop(x):
    a = [x[0] * i for i in range(N)]
    b = a
    a.reverse()
    a.insert(0, x[1])
    del a[2]
    return b[0] + b[1] + b[2] + len(b)


@right
def test_deep_copy_of_a_table(x):
    table = [[0.0] * 3 for _ in range(40)]
    for i in range(N):
        table[i % 40][1] += i
    other = copy.deepcopy(table)
    other[3][1] = 0.0
    return x[0] * table[3][1] + x[1] * other[4][1]


# Tables


@right
def test_rows_are_one_list(x):
    rows = [[0.0] * 3] * 3
    for i in range(N):
        rows[i % 3][0] += x[0]
    return rows[0][0]


@kept
def test_row_is_named_before_the_loop(x):
    rows = [[x[0], 0.0], [x[1], 1.0]]
    first = rows[0]
    for i in range(N):
        rows[i % 2][0] *= 1.01
    return first[0]


@kept
def test_rows_are_swapped(x):
    rows = [[x[0], 0.0], [x[1], 1.0]]
    first = rows[0]
    for i in range(N + 1):
        rows[0], rows[1] = rows[1], rows[0]
        rows[i % 3 % 2][0] *= 1.01
    return rows[0][0] + 2 * first[0]


@right
def test_comprehension_shares_a_list(x):
    shared = [x[0]]
    table = [[shared] for _ in range(N)]
    table[0][0][0] = x[1]
    return table[1][0][0]


@right
def test_comprehension_repeats_a_row(x):
    row = [x[0], 0.0]
    table = [row for _ in range(N)]
    row[0] = x[1]
    return table[7][0]


@right
def test_shallow_copy_shares_the_rows(x):
    table = [[x[0] * i, 0.0] for i in range(N)]
    other = list(table)
    for i in range(N):
        other[i][1] = x[1] * i
    return table[9][1]


@right
def test_row_is_in_two_tables(x):
    row = [x[0], 0.0]
    a, b = [row, [1.0, 2.0]], [[3.0, 4.0], row]
    for i in range(N):
        a[i % 2][0] += 0.01 * b[i % 3 % 2][0]
        b[i % 2][0] *= 0.99
    return row[0] + x[1]


@kept
def test_row_is_replaced_and_the_old_one_lives(x):
    table, total = [[x[0], 1.0], [x[1], 2.0]], 0.0
    for i in range(N):
        old = table[i % 2]
        table[i % 2] = [old[1], 0.5 * old[0]]
        total += old[0]
    return total


@kept
def test_ragged_table(x):
    table = [[x[0] * j + x[1] for j in range(i + 1)] for i in range(40)]
    return sum(row[-1] * len(row) for row in table)


@right
def test_tuples_that_hold_lists(x):
    bodies = [([x[0] * i], 1.0 + i) for i in range(N)]
    for place, mass in bodies:
        place[0] += x[1] * mass
    return bodies[4][0][0]


@right
def test_list_of_sets(x):
    sets = [set() for _ in range(N)]
    sets[0].add(1)
    return x[0] * (1 + len(sets[1]))


@right
def test_list_of_dicts(x):
    records = [{"mass": x[0]} for _ in range(N)]
    records[0]["mass"] = x[1]
    return records[1]["mass"]


@right
def test_list_of_iterators(x):
    sources = [iter((1.0, 2.0)) for _ in range(N)]
    return x[0] * next(sources[0]) + x[1] * next(sources[1])


@right
def test_rows_from_filter_are_written(x):
    table = [[x[0] * i, 0.0] for i in range(N)]
    for row in filter(None, table):
        row[1] = x[0]
    return table[0][1] + x[1]


@right
def test_rows_from_operator_are_written(x):
    table = [[x[0] * i, 0.0] for i in range(N)]
    operator.itemgetter(3)(table)[1] = x[1]
    operator.getitem(table, 4)[1] = x[1]
    return table[3][1] + table[4][1] + x[0]


@right
def test_rows_in_a_dict_are_written(x):
    table = [[x[0] * i, 0.0] for i in range(N)]
    d = dict(enumerate(table))
    d[3][1] = x[1]
    return table[3][1] + x[0]


@right
def test_list_of_the_round_before_is_shorter(x):
    a, t = [x[0]], 0.0
    for _ in range(40):
        b = a
        a = [v * 0.5 for v in a] + [x[1]]
        t += b[-1] * len(b)
    return t + b[0]


@right
def test_lists_of_two_lengths_are_swapped_and_written(x):
    a, b = [x[0]], [x[1], 1.0, 2.0]
    first = a
    for _ in range(N + 1):
        a[0] = a[0] * 0.9 + 1
        a, b = b, a
    return first[0]


@right
def test_history_of_growing_lists(x):
    row, rows = [x[0]], []
    for _ in range(30):
        rows.append(row)
        row = [v + x[1] for v in row] + [1.0]
    return rows[7][3] + rows[-1][0]


@right
def test_growing_list_is_written(x):
    a = [x[0]]
    for _ in range(40):
        a = a + [x[1]]  # noqa: RUF005
        a[0] = a[0] * 0.9
        a.append(1.0)
    return sum(a)


@right
def test_list_of_nones_is_filled(x):
    memo = [None] * 40
    for i in range(N):
        if memo[i % 40] is None:
            memo[i % 40] = x[0] * i
    return memo[7]


# Branches


@right
def test_branch_chooses_which_list_to_write(x):
    a, b = [x[0], 0.0], [x[1], 0.0]
    chosen = a if x[0] > 0 else b
    chosen[1] = 5.0
    return a[1] * x[0] + b[1] * x[1]


@refused("changed in place")
def test_branch_chooses_between_an_old_list_and_a_new_one(x):
    start = [x[0], x[1]]
    chosen = start if x[0] > 0 else [0.0, 0.0]
    start[0] = 1.0
    return chosen[0]


@right
def test_branch_chooses_which_array_to_write(x):
    a, b = ag.zeros(3), ag.zeros(3)
    chosen = a if x[0] > 0 else b
    chosen[1] = x[1]
    return a[1] + 2 * b[1]


@right
def test_append_in_one_arm(x):
    a = [x[0]]
    if x[1] > 0:
        a.append(x[1] * 3)
    return a[-1] * len(a)


# Arrays


@kept
def test_arrays_are_swapped(x):
    u, v = ag.zeros(40) + x[0], ag.zeros(40)
    first = u
    for _ in range(N + 1):
        v[1:] = 0.5 * u[:-1] + x[1]
        u, v = v, u
    return u[3] + 2 * v[5] + 3 * first[7]


@kept
def test_view_is_taken_before_the_loop(x):
    a = ag.zeros((4, 3))
    column, backwards = a[:, 1], a[::-1]
    for i in range(N):
        a[i % 4, i % 3] += x[0] * i + 0.001 * column[0]
    return column[2] + backwards[0, 0] * x[1]


@kept
def test_write_through_a_transpose(x):
    a = ag.zeros((5, 7))
    for i in range(N):
        a.T[i % 7][i % 5] += x[0] * i
    return a[2, 3] + a.reshape(-1)[8] * x[1]


@kept
def test_overlapping_slices(x):
    a = ag.array(np.arange(40.0)) * x[0]
    for _ in range(N // 10):
        a[1:] += 0.1 * x[1] * a[:-1]
    return a[-1]


@kept
def test_array_in_a_dict_is_changed_in_place(x):
    d, total = {"a": np.zeros(2)}, 0.0
    for _ in range(N):
        d["a"] += 1.0
        total += x[0] * d["a"][0]
    return total


@right
def test_plus_equals_on_an_array_with_two_names(x):
    a = b = x * 1.0
    for _ in range(N):
        a += 0.01 * b[0]
    return b[1]


@kept
def test_rebinding_leaves_the_other_name_alone(x):
    a = b = x * 1.0
    for _ in range(N):
        a = a + 0.01 * b[0]
    return b[1] + a[1]


@right
def test_array_from_the_round_before_is_changed(x):
    start = u = x * 1.0
    for _ in range(N):
        u *= 0.99
        u = u + 0.01
    return start[0] + u[1]


@right
def test_history_of_one_array(x):
    u, history = x * 1.0, []
    for _ in range(N):
        u *= 0.99
        history.append(u)
    return history[0][0]


@kept
def test_history_of_new_arrays(x):
    u, history = x, []
    for _ in range(N):
        u = u * 0.99 + x[1]
        history.append(u)
    return np.array(history)[::7, 0].sum()


@right
def test_view_of_a_rebound_array(x):
    u, total = ag.zeros(40) + x[0], 0.0
    tail = u[1:]
    for _ in range(N):
        u[1] = x[1]
        total += tail[0]
        u = u * 0.99
        tail = u[1:]
    return total


@kept
def test_array_of_ints_rounds_what_it_is_given(x):
    counts = np.zeros(5, int)
    for i in range(N):
        counts[i % 5] += 1
        counts[0] = counts[1] * 1.5
    return x[0] * counts[0] + x[1] * counts[4]


@right
def test_plain_array_is_read_by_numpy_after_the_loop(x):
    a = np.zeros(40)
    for i in range(N):
        a[i % 40] += i
    return x[0] * float(np.median(a)) + x[1] * np.fft.fft(a)[1].real


@right
def test_copy_of_a_plain_array_is_taken_before_a_write(x):
    a, total = np.arange(5.0), 0.0
    for i in range(N):
        total += a[i % 5] * x[0]
    a[2] = 100.0
    a.sort()
    for i in range(N):
        total += a[i % 4] * x[1]
    return total


@right
def test_write_through_flat(x):
    a, total = np.arange(5.0), 0.0
    for i in range(N):
        total += a[i % 5] * x[0]
    a.flat[2] = 100.0
    for i in range(N):
        total += a[i % 4] * x[1]
    return total


@right
def test_arrays_in_a_list_are_changed_in_place(x):
    points = [x * float(i) for i in range(40)]
    for point in points:
        point += x[1]
    return sum(point[0] for point in points)


@right
def test_arithmetic_on_the_argument(x):
    return sum((x * 2)[k] for k in range(2))


@kept
def test_argument_is_written(x):
    x = x.copy()
    for i in range(N):
        x[i % 2] = ag.sin(x[0] + x[1])
    return x[0]


# Dicts and objects

Point = namedtuple("Point", "p q")


@dataclass
class Body:
    p: float
    q: float = 0.0
    trail: list = field(default_factory=list)

    def step(self, force):
        self.q += 0.01 * force
        self.p += 0.01 * self.q


@dataclass(frozen=True)
class Vector:
    p: float
    q: float

    def __add__(self, other):
        return Vector(self.p + other.p, self.q + other.q)

    def __rmul__(self, scale):
        return Vector(scale * self.p, scale * self.q)


class Slotted:
    __slots__ = ("total",)

    def __init__(self, total):
        self.total = total


@kept
def test_entry_of_a_dict(x):
    d = {"total": 0.0}
    for i in range(N):
        d["total"] += x[0] * i
    return d["total"]


@kept
def test_dict_is_rebuilt(x):
    d = {"p": x[0], "q": x[1]}
    for _ in range(N):
        d = {"p": d["p"] + 0.01 * d["q"], "q": d["q"] - 0.01 * d["p"]}
    return d["p"]


@right
def test_dict_is_read_whole_in_the_loop(x):
    d, total = {"p": x[0], "q": x[1]}, 0.0
    for _ in range(N):
        total += sum(d.values()) + d.get("p") + dict(d)["p"] + {**d}["p"]
        d["p"] = d["p"] * 0.99
    return total


@right
def test_entry_is_first_set_in_the_loop(x):
    d = {}
    for _ in range(N):
        d["total"] = d["total"] * 0.9 + x[0] if "total" in d else x[1]
    return d["total"]


@right
def test_entry_holds_a_list_that_is_rebound(x):
    d = {"u": [x[0], x[1]]}
    for _ in range(N):
        d["u"] = [d["u"][1], 0.5 * d["u"][0] + x[0]]
    return d["u"][0]


@unrolled
def test_index_is_a_key(x):
    d = {}
    for i in range(N):
        d[i % 7] = d.get(i % 7, 0.0) + x[0] * i
    return d[3]


@unrolled
def test_deque(x):
    window = deque([x[0], x[1]], maxlen=2)
    for _ in range(N):
        window.append(0.5 * window[0] + 0.4 * window[1] + x[0])
    return window[-1]


@kept
def test_attributes_of_a_dataclass(x):
    body = same = Body(x[0])
    for _ in range(N):
        body.step(-x[1] * same.p)
        body.trail.append(body.p)
    return same.p + same.trail[17]


@kept
def test_frozen_dataclass_with_operators(x):
    v = Vector(x[0], x[1])
    for _ in range(N):
        v = v + 0.01 * Vector(v.q, -v.p)
    return v.p


@right
def test_dataclass_is_replaced(x):
    v = Vector(x[0], x[1])
    for _ in range(N):
        v = replace(v, p=v.p * 0.99 + v.q)
    return v.p


@kept
def test_named_tuple(x):
    point = Point(x[0], x[1])
    for _ in range(N):
        point = Point(point.p + 0.01 * point.q, q=point.q - 0.01 * point.p)
    return point.p


@right
def test_named_tuple_is_replaced(x):
    point = Point(x[0], x[1])
    for _ in range(N):
        point = point._replace(p=point.p * 0.99 + point.q)
    return point.p


@kept
def test_slots(x):
    box = Slotted(x[0])
    for i in range(N):
        box.total += x[1] * i
    return box.total


@right
def test_list_of_slotted_objects(x):
    boxes = [Slotted(1.0) for _ in range(N)]
    boxes[0].total = x[0]
    return boxes[1].total * x[1]


@right
def test_objects_are_swapped(x):
    a, b = Body(x[0]), Body(x[1])
    first = a
    for _ in range(N + 1):
        a.p = 0.5 * a.p + 0.4 * b.p + 1
        a, b = b, a
    return first.p + 2 * a.p


@kept
def test_few_objects_in_a_list(x):
    bodies = [Body(x[0] * i) for i in range(3)]
    for _ in range(N):
        for body in bodies:
            body.step(x[1] - body.p)
    return bodies[2].p


@right
def test_attribute_is_written_through_vars(x):
    body = Body(x[0])
    for _ in range(N):
        body.p = body.p * 0.9
        vars(body)["p"] += x[1]
    return body.p


@right
def test_attribute_is_written_through_its_dict(x):
    body = Body(x[0])
    for _ in range(N):
        body.p = body.p * 0.9
        body.__dict__["p"] += x[1]
    return body.p


@right
def test_linked_list(x):
    chain = None
    for i in range(N):
        chain = (x[0] * i, chain)
    return chain[0] + chain[1][1][0]
