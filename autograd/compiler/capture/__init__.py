"""From a user's function to statements.

`source` finds the function's syntax tree, and `rewriting` sends all that it does through `hooks`. On plain numbers and
objects a hook is ordinary Python. Where it meets a recorded condition, count or index, it writes a branch, a loop or a
load. `objects`, `columns` and `unifying` hold lists and other objects in the program's memory, `guards` watches what
comes from outside, and `session` runs it all.

A loop is first tried once with a recorded index. Whatever would make that one round stand wrongly for the others raises
`TraceError` before it has any effect. The round is then undone, and the loop is unrolled.
"""
