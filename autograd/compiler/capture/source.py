"""Finding the syntax tree of a function. A text counts only if it compiles to the very code that would run, so a file
that was edited after its import is not mistaken for it.
"""

from __future__ import annotations
import __future__

import ast
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType

Definition = ast.FunctionDef | ast.Lambda
_FAR = 10**6  # lines


def definition_of(function: FunctionType) -> tuple[Definition, str | None] | None:
    """The function's own tree, and the name of the class around it."""
    for text in _texts(function):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the user has seen them once
            if (found := _search(text, function.__code__)) is not None:
                return found
    return None


def _texts(function: FunctionType) -> Iterator[str]:
    """Those that the function may have come from."""
    code, names = function.__code__, function.__globals__
    yield "".join(linecache.getlines(code.co_filename, names))
    linecache.checkcache(code.co_filename)  # the file may have been edited and imported again
    yield "".join(linecache.getlines(code.co_filename, names))
    yield "".join(getattr(linecache, "_getlines_from_code", lambda _: [])(code))  # the prompt, from Python 3.13 on
    if code.co_filename == "<string>" and sys.argv[:1] == ["-c"]:
        yield from sys.orig_argv[1:]
    if code.co_filename == "<stdin>" and (readline := sys.modules.get("readline")):  # the older prompt
        typed = (f"{readline.get_history_item(i + 1)}\n" for i in range(readline.get_current_history_length()))
        statements = re.findall(r"(?m)^(?:@.*\n)*\S.*\n(?:[ \t)\]}].*\n)*", "".join(typed))
        yield from (text for text in reversed(statements) if code.co_name.strip("<>") in text)
    if code.co_filename.startswith("<timed") and "get_ipython" in names:  # only IPython's history has these
        shell = names["get_ipython"]()
        for cell in reversed(shell.history_manager.input_hist_raw):
            yield from map(shell.transform_cell, re.findall(r"%%time\b.*\n((?s:.*))", cell))
            yield from re.findall(r"%time +(.*)", cell)


@lru_cache(maxsize=16)
def _parsed(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _search(text: str, code: CodeType) -> tuple[Definition, str | None] | None:
    module = _parsed(text)
    tops = [top for top in module if _first_line(top) <= code.co_firstlineno <= (top.end_lineno or 0)]  # as in `a; b`
    candidates = [found for top in tops for found in _definitions(top, None) if _could_be(found[0], code)]
    # A notebook compiles one statement at a time, and the bytecode depends on the imports beside a function.
    for context in (tops, module):
        for node, owner in reversed(candidates):
            rivals = [other for other, _ in candidates if other not in ast.walk(node)]
            if _yields(context, code, rivals):
                return node, owner
    return None


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(x.lineno for x in (node, *getattr(node, "decorator_list", ())))


def _could_be(node: Definition, code: CodeType) -> bool:
    return _first_line(node) == code.co_firstlineno and getattr(node, "name", "<lambda>") == code.co_name


def _definitions(node: ast.AST, owner: str | None) -> Iterator[tuple[Definition, str | None]]:
    if isinstance(node, Definition):
        yield node, owner
    for child in ast.iter_child_nodes(node):
        yield from _definitions(child, node.name if isinstance(node, ast.ClassDef) else owner)


def _yields(statements: list[ast.stmt], code: CodeType, rivals: list[Definition]) -> bool:
    """Whether the statements compile to `code`, when other lambdas on its line are moved away."""
    moved = [ast.Lambda(rival.args, rival.body) for rival in rivals]  # type: ignore[arg-type]
    for rival, place in zip(rivals, moved, strict=True):
        ast.copy_location(place, rival)
        rival.lineno = rival.end_lineno = _FAR
        rival.end_col_offset = rival.col_offset
    try:
        flags = code.co_flags & __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        compiled = compile(ast.Module(statements, []), code.co_filename, "exec", flags, dont_inherit=True)
    finally:
        for rival, place in zip(rivals, moved, strict=True):
            ast.copy_location(rival, place)
    return code in codes_in(compiled)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)
