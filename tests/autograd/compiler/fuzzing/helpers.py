"""What random programs call, besides NumPy and `autograd`."""

import autograd as ag


def halved(a, limit):
    while abs(a) > limit:
        a = a * 0.5
    return a


def first_above(items, level):
    for item in items:
        if item > level:
            return item
    return level * 0.5


def nudge(items, i, a):
    items[i] = 0.5 * items[i] + a


def slope(a, b, rounds):
    def iterated(t):
        for _ in range(rounds):
            t = ag.sin(t * b + 0.5) if t > -0.3137 else 0.5 * t * t
        return t

    return 0.1 * ag.grad(iterated)(a)


def descended(items, target):
    """One step down the gradient of a function of many inputs."""

    def misfit(point):
        state = 0.0
        for p in point:
            state = ag.sin(state + p * target)
        return state

    return [item - 0.1 * g for item, g in zip(items, ag.grad(misfit)(ag.array(items)), strict=True)]


def last_peak(items):
    stack = [items[0]]
    for item in items:
        if len(stack) > 1 and stack[-1] < item - 0.0137:
            stack.pop()
        stack.append(item)
    return stack[len(stack) // 2]
