"""Programs as people write them. Each must compile as it stands, with its loops kept."""

import math

import numpy as np

import autograd as ag
from tests.autograd.compiler.capture.verdicts import kept

DATA = np.random.default_rng(0).normal(size=(200, 2))
READINGS = DATA[:, 0].tolist()


@kept
def test_adaptive_runge_kutta(x):
    def slope(t, y):
        return [y[1], -(1 + x[0] ** 2) * y[0] - 0.1 * x[1] * y[1]]

    def moved(y, h, *pairs):
        return [y[i] + h * sum(c * k[i] for c, k in pairs) for i in range(len(y))]

    t, h, y = 0.0, 0.1, [1.0, 0.0]
    while t < 2:
        h = min(h, 2 - t)
        k1 = slope(t, y)
        k2 = slope(t + h / 2, moved(y, h, (0.5, k1)))
        k3 = slope(t + 0.75 * h, moved(y, h, (0.75, k2)))
        new = moved(y, h, (2 / 9, k1), (1 / 3, k2), (4 / 9, k3))
        rough = moved(y, h, (7 / 24, k1), (1 / 4, k2), (1 / 3, k3), (1 / 8, slope(t + h, new)))
        error = max(abs(a - b) for a, b in zip(new, rough, strict=True))
        if error < 1e-3:
            t, y = t + h, new
        h *= min(2.0, max(0.2, 0.9 * (1e-3 / (error + 1e-12)) ** (1 / 3)))
    return y[0]


@kept
def test_bisection(x):
    def f(v):
        return v**3 + v - x[0]

    low, high = x[1] - 10, x[1] + 10
    if f(low) * f(high) > 0:
        raise ValueError("no root in the bracket")
    while high - low > 1e-6:
        middle = (low + high) / 2
        if f(middle) == 0:
            return middle
        elif f(low) * f(middle) < 0:
            high = middle
        else:
            low = middle
    return (low + high) / 2


@kept
def test_gaussian_elimination(x):
    n = 9
    a = [[ag.sin(x[0] * (i + 1) * (j + 1) ** 2) + (i == j) for j in range(n)] + [x[1] * i] for i in range(n)]
    for k in range(n):
        pivot = max(range(k, n), key=lambda i: abs(a[i][k]))
        a[k], a[pivot] = a[pivot], a[k]
        for i in range(k + 1, n):
            factor = a[i][k] / a[k][k]
            a[i] = [p - factor * q for p, q in zip(a[i], a[k], strict=True)]
    solution = [0.0] * n
    for i in reversed(range(n)):
        solution[i] = (a[i][n] - sum(a[i][j] * solution[j] for j in range(i + 1, n))) / a[i][i]
    return solution[0]


@kept
def test_gaussian_elimination_on_an_array(x):
    n = 6
    a = np.sin(x[0] * DATA[: n * n, 0].reshape(n, n)) + x[1] * np.eye(n)
    determinant = 1.0
    for k in range(n):
        pivot = k
        for i in range(k + 1, n):
            if abs(a[i, k]) > abs(a[pivot, k]):
                pivot = i
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            determinant = -determinant
        determinant *= a[k, k]
        for i in range(k + 1, n):
            a[i] -= a[i, k] / a[k, k] * a[k]
    return determinant


@kept
def test_viterbi(x):
    means, states = [x[0], x[1], 0.0], range(3)
    scores, pointers = [0.0, 0.0, 0.0], []
    for reading in READINGS:
        row, new = [], []
        for s in states:
            best = max(states, key=lambda p: scores[p] - (p != s))
            row.append(best)
            new.append(scores[best] - (best != s) - (reading - means[s]) ** 2)
        scores = new
        pointers.append(row)
    state = scores.index(max(scores))
    path = []
    for row in reversed(pointers):
        path.append(state)
        state = row[state]
    path.reverse()
    return max(scores) + sum(means[s] for s in path[:50])


@kept
def test_edit_distance(x):
    a, b = list(b"the quick brown fox jumps over"), list(b"a quack brawn fix jumped over it")
    previous = [j * x[0] ** 2 for j in range(len(b) + 1)]
    for i, left in enumerate(a, 1):
        row = [i * x[0] ** 2]
        for j, right in enumerate(b, 1):
            cost = 0 if left == right else x[1] ** 2
            row.append(min(previous[j] + x[0] ** 2, row[-1] + x[0] ** 2, previous[j - 1] + cost))
        previous = row
    return previous[-1]


@kept
def test_time_warping(x):
    n = 30
    table = [[math.inf] * (n + 1) for _ in range(n + 1)]
    table[0][0] = 0
    for i in range(1, n + 1):
        for j in range(max(1, i - 5), min(n, i + 5) + 1):
            cost = (x[0] * READINGS[i] - READINGS[n + j] + x[1]) ** 2
            table[i][j] = cost + min(table[i - 1][j], table[i][j - 1], table[i - 1][j - 1])
    return table[n][n]


@kept
def test_bodies_as_tuples(x):
    places = [(3 * p + x[0], 3 * q * x[1]) for p, q in DATA[:10]]
    speeds = [(0.0, 0.0)] * len(places)
    for _ in range(6):
        forces = []
        for i, (p, q) in enumerate(places):
            fp = fq = 0.0
            for j, (r, s) in enumerate(places):
                if i != j:
                    cube = ((r - p) ** 2 + (s - q) ** 2 + 0.1) ** 1.5
                    fp += (r - p) / cube
                    fq += (s - q) / cube
            forces.append((fp, fq))
        speeds = [(u + 0.1 * f, v + 0.1 * g) for (u, v), (f, g) in zip(speeds, forces, strict=True)]
        places = [(p + 0.1 * u, q + 0.1 * v) for (p, q), (u, v) in zip(places, speeds, strict=True)]
    return places[0][0]


@kept
def test_binomial_tree(x):
    n, up = 40, ag.exp(0.05 + 0.01 * x[0])
    chance = (1.001 - 1 / up) / (up - 1 / up)
    values = [max(1 + 0.1 * x[1] - up ** (2 * j - n), 0) for j in range(n + 1)]
    for i in range(n - 1, -1, -1):
        values = [
            max((chance * values[j + 1] + (1 - chance) * values[j]) / 1.001, 1 + 0.1 * x[1] - up ** (2 * j - i))
            for j in range(i + 1)
        ]
    return values[0]


@kept
def test_collatz(x):
    n, steps = int(abs(x[0]) * 100) + 27, 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps * x[1]


@kept
def test_mandelbrot(x):
    total = 0.0
    for row in range(8):
        for column in range(8):
            p, q, re, im = x[0] - column / 4, x[1] * row / 7, 0.0, 0.0
            for count in range(20):  # noqa: B007
                re, im = re * re - im * im + p, 2 * re * im + q
                if re * re + im * im > 4:
                    break
            total += count + ag.log(1 + re * re + im * im)
    return total


@kept
def test_insertion_sort(x):
    a = [x[0] * p + x[1] * q for p, q in DATA[:40]]
    for i in range(1, len(a)):
        key, j = a[i], i - 1
        while j >= 0 and a[j] > key:
            a[j + 1] = a[j]
            j -= 1
        a[j + 1] = key
    return a[10] - a[len(a) // 2]


@kept
def test_quicksort_with_a_stack(x):
    a = [x[0] * p + x[1] * q for p, q in DATA[:40]]
    stack = [(0, len(a) - 1)]
    while stack:
        low, high = stack.pop()
        if low >= high:
            continue
        i = low
        for j in range(low, high):
            if a[j] < a[high]:
                a[i], a[j] = a[j], a[i]
                i += 1
        a[i], a[high] = a[high], a[i]
        stack += [(low, i - 1), (i + 1, high)]
    return a[10]


@kept
def test_cubic_spline(x):
    n = 60
    knots, ys = [i / 10 for i in range(n)], [x[0] * v for v in READINGS[:n]]
    upper, right = [0.0], [0.0]
    for i in range(1, n - 1):
        pivot = 4 - upper[-1]
        upper.append(1 / pivot)
        right.append((600 * (ys[i + 1] - 2 * ys[i] + ys[i - 1]) - right[-1]) / pivot)
    second = [0.0] * n
    for i in range(n - 2, 0, -1):
        second[i] = right[i] - upper[i] * second[i + 1]
    at, low, high = 3.03 + x[1], 0, n - 1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (low, middle) if knots[middle] > at else (middle, high)
    t = (at - knots[low]) * 10
    return (1 - t) * ys[low] + t * ys[high] + (t**3 - t) * second[high] / 600


@kept
def test_kalman_filter(x):
    state, covariance, step, total = np.zeros(2), np.eye(2), np.array([[1, 0.1], [0, 1]]), 0.0
    for reading in DATA[:60, 0]:
        state, covariance = step @ state, step @ covariance @ step.T + x[0] ** 2 * np.eye(2)
        surprise, spread = reading - state[0], covariance[0, 0] + x[1] ** 2
        gain = covariance[:, 0] / spread
        state, covariance = state + gain * surprise, covariance - np.outer(gain, covariance[0])
        total += surprise**2 / spread + np.log(spread)
    return total


@kept
def test_conjugate_gradients(x):
    def times(v):
        return [(3 + x[0] ** 2) * v[i] - (v[i - 1] if i else 0) - (v[i + 1] if i + 1 < n else 0) for i in range(n)]

    def dot(a, b):
        return sum(p * q for p, q in zip(a, b, strict=True))

    n = 40
    solution, residual = [0.0] * n, [v + x[1] for v in READINGS[:n]]
    direction, size = residual[:], dot(residual, residual)
    for _ in range(100):
        image = times(direction)
        step = size / dot(direction, image)
        solution = [s + step * d for s, d in zip(solution, direction, strict=True)]
        residual = [r - step * v for r, v in zip(residual, image, strict=True)]
        new = dot(residual, residual)
        if new < 1e-2:
            break
        direction, size = [r + new / size * d for r, d in zip(residual, direction, strict=True)], new
    return solution[7]


@kept
def test_k_means(x):
    centres = [x[0], x[1], 0.1]
    for _ in range(10):
        totals, counts = [0.0] * 3, [0] * 3
        for v in READINGS[:60]:
            nearest = min(range(3), key=lambda k: abs(v - centres[k]))
            totals[nearest] += v + 0.1 * x[0]
            counts[nearest] += 1
        centres = [t / c if c else old for t, c, old in zip(totals, counts, centres, strict=True)]
    return centres[0] - centres[1]


@kept
def test_shortest_path(x):
    n = 14
    distance, done = [0.0] + [math.inf] * (n - 1), [False] * n
    for _ in range(n):
        nearest = -1
        for v in range(n):
            if not done[v] and (nearest < 0 or distance[v] < distance[nearest]):
                nearest = v
        done[nearest] = True
        for v in range(n):
            length = (x[0] * DATA[nearest * n + v, 0] + x[1]) ** 2
            distance[v] = min(distance[v], distance[nearest] + length)
    return sum(distance)


@kept
def test_knapsack(x):
    best = [0.0] * 41
    for weight, worth in [(3 + i * 7 % 11, x[0] + x[1] * READINGS[i]) for i in range(20)]:
        for room in range(40, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + worth)
    return best[-1] + x[0]


@kept
def test_series_to_a_tolerance(x):
    term, total, k = 1.0, 0.0, 0
    while abs(term) > 1e-14:
        total += term
        k += 1
        term *= -((x[0] * x[1] / 2) ** 2) / k**2
    return total


@kept
def test_simpsons_rule(x):
    def integrate(f, a, b, n=400):
        h = (b - a) / n
        return h / 3 * (f(a) + f(b) + sum((4 if i % 2 else 2) * f(a + i * h) for i in range(1, n)))

    return integrate(lambda t: np.exp(-x[0] * t * t), 0, x[1])


@kept
def test_forward_algorithm(x):
    moves = np.log([[0.9, 0.1], [0.2, 0.8]])
    alpha = [0.0, 0.0]
    for v in READINGS:
        alpha = [ag.logsumexp([alpha[p] + moves[p, s] for p in (0, 1)]) - (v - x[s]) ** 2 for s in (0, 1)]
    return ag.logsumexp(alpha)


@kept
def test_moving_average(x):
    prices, worst, peak = [100.0], 0.0, -math.inf
    for change in READINGS:
        average = sum(prices[-5:]) / len(prices[-5:])
        prices.append(average + x[0] * change + 0.01 * x[1])
        peak = max(peak, prices[-1])
        worst = max(worst, 1 - prices[-1] / peak)
    return worst


@kept
def test_relaxation_on_a_grid(x):
    u = ag.zeros((8, 8))
    u[0], u[:, -1] = x[0], x[1]
    for _ in range(1000):
        old = u.copy()
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        if np.abs(u - old).max() < 5e-2:
            break
    return u[3, 4]


@kept
def test_histogram(x):
    bins = [0.0] * 10
    for v in READINGS:
        place = 5 + x[0] * v + x[1]
        k = math.floor(place)
        if 0 <= k < len(bins) - 1:
            bins[k] += k + 1 - place
            bins[k + 1] += place - k
    return -sum(b * ag.log(b) for b in bins if b > 0)


@kept
def test_sieve_and_euclid(x):
    is_prime, total = [True] * 300, 0.0
    for p in range(2, len(is_prime)):
        if is_prime[p]:
            for multiple in range(p * p, len(is_prime), p):
                is_prime[multiple] = False
            a, b = p + 1, 360
            while b:
                a, b = b, a % b
            total += a * x[1] / p ** x[0]
    return total
