"""What random programs call, besides NumPy and `autograd`."""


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
