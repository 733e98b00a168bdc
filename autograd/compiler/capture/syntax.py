"""Questions about syntax trees, and shorthand for writing them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

HOOKS = "__hooks__"
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class CannotRewrite(Exception):
    """The function does something that would not survive being cut into closures. It runs as it is."""


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


def assign(identifier: str, value: Any) -> ast.stmt:
    return ast.Assign([ast.Name(identifier, ast.Store())], expression(value))


def expression(value: Any) -> ast.expr:
    if isinstance(value, list):
        return ast.Tuple(list(map(expression, value)), ast.Load())
    return value if isinstance(value, ast.expr) else ast.Constant(value)


def hook(called: str, *args: Any) -> ast.Call:
    return ast.Call(ast.Attribute(name(HOOKS), called, ast.Load()), list(map(expression, args)), [])


def parameters(names: Iterable[str] = ()) -> ast.arguments:
    return ast.arguments([], [ast.arg(each) for each in names], None, [], [], None, [])


def thunk(value: Any, names: Iterable[str] = ()) -> ast.Lambda:
    return ast.Lambda(parameters(names), expression(value))


def cells(names: Iterable[str]) -> ast.Lambda:
    """A function that is never called. Its closure lets a hook read and write these variables."""
    return thunk([name(each) for each in sorted(names)])


def function(identifier: str, arguments: ast.arguments, body: Sequence[ast.stmt]) -> ast.FunctionDef:
    node: Any = ast.parse(f"def {identifier}(): pass").body[0]  # its fields differ between versions of Python
    node.args, node.body = arguments, list(body) or [ast.Pass()]
    del node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
    return node  # type: ignore[no-any-return]


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and all below them, but for the bodies of functions and classes, and the targets of comprehensions."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        inner = getattr(node, "body", None) if isinstance(node, SCOPES) else None
        skipped = inner if isinstance(inner, list) else [inner, isinstance(node, ast.comprehension) and node.target]
        pending += [child for child in ast.iter_child_nodes(node) if not any(child is x for x in skipped)]


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that the nodes assign or delete."""
    found = set()
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (*SCOPES, ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping)):
            found.add(getattr(node, "name", None) or getattr(node, "rest", None) or "")
    return found - {""}


def holds(nodes: Iterable[ast.AST], *kinds: type) -> bool:
    return any(isinstance(node, kinds) for node in in_scope(nodes))


def is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def asks_for_none(node: ast.Compare) -> bool:
    return isinstance(node.ops[0], (ast.Is, ast.IsNot)) and is_none(node.comparators[0])


def tested_for_none(nodes: Iterable[ast.AST]) -> set[str]:
    tests = (x for x in nodes if isinstance(x, ast.Compare) and asks_for_none(x))
    return {x.left.id for x in tests if isinstance(x.left, ast.Name)}


def jumps(node: ast.AST) -> set[type]:
    """Which of `break`, `continue` and `return` can leave the statement."""
    if isinstance(node, (ast.Break, ast.Continue, ast.Return)):
        return {type(node)}
    if isinstance(node, (*SCOPES, ast.expr)):
        return set()
    if isinstance(node, (ast.For, ast.While)):
        inner = set().union(*map(jumps, node.body)) & {ast.Return}
        return inner.union(*map(jumps, node.orelse))
    return set().union(*map(jumps, ast.iter_child_nodes(node)))


def always_jumps(body: Sequence[ast.stmt]) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ast.If):
        return always_jumps(last.body) and always_jumps(last.orelse)
    return isinstance(last, (ast.Break, ast.Continue, ast.Return))
