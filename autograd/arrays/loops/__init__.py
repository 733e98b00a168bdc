"""The array functions as plain scalar Python. Eager code runs them on Values, and `compile` keeps their loops.

The compiler rewrites every function under this folder, so they keep to what it can follow: `for` over a range, `if`,
`while`, `a[i, j]`, ops, and one another. They call no NumPy, allocate with `zeros` alone, and choose with `WHERE` where
they can. Their callers check shapes, broadcast and move axes. The innermost loop runs along the last axis.
"""
