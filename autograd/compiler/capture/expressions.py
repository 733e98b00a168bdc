"""Rewriting expressions so that each step goes through a hook.

a[i] + f(x)            binary("add", item(a, i), callee(f)(x))
p if c else q          choose(c, lambda: p, lambda: q)
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from autograd.compiler.capture.syntax import CannotRewrite, asks_for_none, cells, holds, hook, in_scope, name, thunk

OPERATORS: dict[Any, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne"},
}
_TESTS = {ast.Is: "is_", ast.IsNot: "is_", ast.In: "is_in", ast.NotIn: "is_in"}
_READ_THEIR_FRAME = {"locals", "vars", "dir", "eval", "exec", "globals"}


class Expressions(ast.NodeTransformer):
    def __init__(self, owner: str | None) -> None:
        self.owner = owner  # the class around the code
        self.merged: set[str] = set()  # variables that a loop or a branch may have left without a plain value
        self.assignable: set[str] = set()  # the targets of `:=` that have a cell, which a hook can assign
        self.this: str | None = None  # the first parameter, for super()

    def visit(self, node: ast.AST) -> Any:
        new = super().visit(node)
        if isinstance(new, ast.expr) and hasattr(node, "lineno"):
            ast.copy_location(new, node)
        return new

    def mangled(self, identifier: str) -> str:
        is_private = identifier.startswith("__") and not identifier.endswith("__") and (self.owner or "").strip("_")
        return f"_{(self.owner or '').lstrip('_')}{identifier}" if is_private else identifier

    def pattern(self, target: ast.expr) -> Any:
        """The form of an unpacking: a tuple of patterns, "*" before a starred name, and the name for any other."""
        if isinstance(target, (ast.Tuple, ast.List)):
            return tuple(map(self.pattern, target.elts))
        if isinstance(target, ast.Starred):
            return "*" + str(self.pattern(target.value))
        return self.mangled(target.id) if isinstance(target, ast.Name) else ""

    def is_pinned(self, nodes: Sequence[ast.AST]) -> bool:
        """Whether they would mean something else inside a lambda."""
        targets = {x.target.id for x in in_scope(nodes) if isinstance(x, ast.NamedExpr)}
        return not targets <= self.assignable or holds(nodes, ast.Yield, ast.YieldFrom, ast.Await)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        value, target = self.visit(node.value), node.target
        return (
            hook("assigned", cells([target.id]), value)
            if target.id in self.assignable
            else ast.NamedExpr(target, value)
        )

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return hook("read", node) if node.id in self.merged and isinstance(node.ctx, ast.Load) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return hook("attribute", self.visit(node.value), self.mangled(node.attr))
        return ast.Subscript(
            hook("Attributes", self.visit(node.value)), ast.Constant(self.mangled(node.attr)), node.ctx
        )

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            return hook("item", self.visit(node.value), self.visit(node.slice))
        return ast.Subscript(hook("Items", self.visit(node.value)), self.visit(node.slice), node.ctx)

    def visit_Slice(self, node: ast.Slice) -> ast.expr:
        return hook("span", *(x and self.visit(x) for x in (node.lower, node.upper, node.step)))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return hook("binary", OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return hook("not_", self.visit(node.operand))
        if isinstance(node.operand, ast.Constant):
            return node
        return hook("unary", OPERATORS[type(node.op)], self.visit(node.operand))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        if self.is_pinned(node.values[1:]):
            return ast.BoolOp(node.op, [hook("handed_over", self.visit(x)) for x in node.values])
        *firsts, result = map(self.visit, node.values)
        for first in reversed(firsts):
            result = hook("and_" if isinstance(node.op, ast.And) else "or_", first, thunk(result))
        return result  # type: ignore[no-any-return]

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        is_pinned = self.is_pinned([node.body, node.orelse])
        test, yes, no = map(self.visit, (node.test, node.body, node.orelse))
        return ast.IfExp(hook("decided", test), yes, no) if is_pinned else hook("choose", test, thunk(yes), thunk(no))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        if len(node.ops) > 1 and self.is_pinned(node.comparators):
            raise CannotRewrite
        left = node.left if asks_for_none(node) and isinstance(node.left, ast.Name) else self.visit(node.left)
        if asks_for_none(node) and isinstance(node.left, ast.Subscript):
            left.args.append(ast.Constant(True))  # type: ignore[union-attr]
        return self._chain(left, node.ops, list(map(self.visit, node.comparators)))

    def _chain(self, left: ast.expr, ops: list[ast.cmpop], rights: list[ast.expr]) -> ast.expr:
        if ops[1:]:  # the middle operand is computed once
            first, middle = f"__first{len(ops)}__", f"__middle{len(ops)}__"
            test, rest = (
                self._chain(name(first), ops[:1], [name(middle)]),
                self._chain(name(middle), ops[1:], rights[1:]),
            )
            return ast.Call(thunk(hook("and_", test, thunk(rest)), [first, middle]), [left, rights[0]], [])
        kind = type(ops[0])
        test = hook(_TESTS[kind], left, *rights) if kind in _TESTS else hook("binary", OPERATORS[kind], left, *rights)
        return hook("not_", test) if kind in (ast.IsNot, ast.NotIn) else test

    def visit_Call(self, node: ast.Call) -> ast.expr:
        called = node.func.id if isinstance(node.func, ast.Name) else None
        if called in _READ_THEIR_FRAME and (called != "vars" or not node.args):
            raise CannotRewrite
        if called == "super" and not node.args and self.this:
            return ast.Call(node.func, [name("__class__"), name(self.this)], [])
        keywords = [ast.keyword(x.arg, self.visit(x.value)) for x in node.keywords]
        for keyword in keywords:
            keyword.value = keyword.value if keyword.arg else hook("mapping", keyword.value)
        return ast.Call(hook("callee", self.visit(node.func)), list(map(self.visit, node.args)), keywords)

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        value = self.visit(node.value)
        return ast.Starred(hook("pull", value) if isinstance(node.ctx, ast.Load) else value, node.ctx)

    def visit_List(self, node: ast.List) -> ast.expr:
        self.generic_visit(node)
        return hook("made", node) if isinstance(node.ctx, ast.Load) else node

    def visit_Set(self, node: ast.Set) -> ast.expr:
        return hook("new_set", ast.List(list(map(self.visit, node.elts)), ast.Load()))

    def visit_Dict(self, node: ast.Dict) -> ast.expr:
        keys = [key and self.visit(key) for key in node.keys]
        values = [
            self.visit(x) if key else hook("mapping", self.visit(x)) for key, x in zip(keys, node.values, strict=True)
        ]
        return hook("made", ast.Dict(keys, values))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        spec = node.format_spec and self.visit(node.format_spec)
        return ast.FormattedValue(hook("shown", self.visit(node.value)), node.conversion, spec)

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        return hook("collect", self._generator(node, node.elt))

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        return hook("new_set", self._generator(node, node.elt))

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        return hook("new_dict", self._generator(node, ast.Tuple([node.key, node.value], ast.Load())))

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        return self._generator(node, node.elt)

    def _generator(self, node: Any, element: ast.expr) -> ast.expr:
        """`(e for x in xs if c)` is `Generator(xs, lambda x: (cells of x, [(None, "x", [lambda: c])], lambda: e))`."""
        clauses: list[ast.comprehension] = node.generators
        targets = [x for clause in clauses for x in ast.walk(clause.target)]
        if self.is_pinned([node]) or any(isinstance(x, (ast.Attribute, ast.Subscript)) for x in targets):
            return self._plain_generator(clauses, element)
        names = sorted({x.id for x in targets if isinstance(x, ast.Name)})
        first, outer = self.visit(clauses[0].iter), self.merged
        self.merged = outer | set(names)
        parts = [
            [i and thunk(self.visit(x.iter)), self.pattern(x.target), [thunk(self.visit(test)) for test in x.ifs]]
            for i, x in enumerate(clauses)
        ]
        scope = thunk([cells(names), parts, thunk(self.visit(element))], names)
        self.merged = outer
        return hook("Generator", first, scope)

    def _plain_generator(self, clauses: list[ast.comprehension], element: ast.expr) -> ast.expr:
        for clause in clauses:
            if not isinstance(clause.target, ast.Name):
                raise CannotRewrite
            clause.iter = hook("pull", self.visit(clause.iter))
            clause.ifs = [hook("decided", self.visit(test)) for test in clause.ifs]
        return hook("made", ast.GeneratorExp(self.visit(element), clauses))
