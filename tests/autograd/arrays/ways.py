"""Ways to compile array code on a few numbers, so that it takes the paths of a long program or a large array."""

import linecache
from contextlib import ExitStack
from unittest import mock

import autograd as ag
from autograd.compiler.capture import arrays, derivatives, session, unifying

# The line above a block. The program is given n, so it has to keep the loop or the branch.
PLACES = {"straight": "if True:", "loop": "for _ in range(n):", "branch": "if n > 1:"}


def defined(source, names):
    """The function `f` of a text, which the compiler can find as it finds a notebook's cell."""
    file, names = f"<case {hash(source)}>", {**names, "__name__": "case"}
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), names)
    return names["f"]


def compiled(f, *examples, stored=False):
    """If `stored`, every array of more than one number is in the program's memory."""
    limits = [(module, "SMALL") for module in (arrays, derivatives, session, unifying)]
    limits += [(session, "_MOST_AS_VALUES")]
    with ExitStack() as stack:
        for holder, name in limits if stored else ():
            stack.enter_context(mock.patch.object(holder, name, 1))
        return ag.compile(f, *examples)


def eagerly(f, *args):
    return f(*args)


def on_small_arrays(f, *args):
    return compiled(f, *args)(*args)


def on_stored_arrays(f, *args):
    return compiled(f, *args, stored=True)(*args)


WAYS = [eagerly, on_small_arrays, on_stored_arrays]
