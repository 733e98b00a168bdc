"""Rewriting a function so that its loops and branches go through hooks. Each body becomes a closure.

    for x in xs:                    def body(item):
        if x < 0:                       nonlocal x, total, stop
            break             ->        x, stop = item, False
        total += x                      def yes(): nonlocal stop; stop = True
                                        def no(): nonlocal total; total += x
                                        branch(x < 0, yes, no)
                                    each(xs, body, lambda: stop)

A jump sets a flag, and what follows it runs only if the flag is not set.
"""

from __future__ import annotations
import __future__

import ast
import copy
import inspect
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from itertools import count
from types import CellType, CodeType, FunctionType
from typing import Any

from autograd.compiler.capture.expressions import OPERATORS, Expressions
from autograd.compiler.capture.source import codes_in, definition_of
from autograd.compiler.capture.syntax import (
    HOOKS,
    CannotRewrite,
    always_jumps,
    assign,
    bound_names,
    cells,
    function,
    holds,
    hook,
    in_scope,
    is_none,
    jumps,
    name,
    parameters,
    tested_for_none,
    thunk,
)

_RESULT, _RETURNED, _OWN_NAME = "__result__", "__returned__", "__rewritten__"
_MARK = object()  # the last constant of each rewritten code object


@dataclass
class _Scope:
    """The function that is being rewritten."""

    is_generator: bool = False  # then its control flow stays as it is
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)
    loops: list[int] = field(default_factory=list)  # the numbers of those around the present statement
    shared: set[str] = field(default_factory=set)  # its variables that bodies assign
    optional: set[str] = field(default_factory=set)  # those that it tests for None


class _Rewriter(Expressions):
    def __init__(self, owner: str | None) -> None:
        super().__init__(owner)
        self.scope, self._numbers = _Scope(), count()

    def visit_Lambda(self, node: ast.Lambda) -> ast.expr:
        outer, self.assignable = self.assignable, set()
        self.generic_visit(node)
        self.assignable = outer
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> list[ast.stmt]:
        outer = self.scope, self.merged, self.this, self.assignable
        node.decorator_list = [hook("callee", self.visit(x)) for x in node.decorator_list]
        node.args.defaults = list(map(self.visit, node.args.defaults))
        node.args.kw_defaults = [x and self.visit(x) for x in node.args.kw_defaults]
        inner = list(in_scope(node.body))
        self.scope = scope = _Scope(holds(node.body, ast.Yield, ast.YieldFrom))
        scope.globals = {each for x in inner if isinstance(x, ast.Global) for each in x.names}
        scope.nonlocals = {each for x in inner if isinstance(x, ast.Nonlocal) for each in x.names}
        self.assignable = {x.target.id for x in inner if isinstance(x, ast.NamedExpr)} - scope.globals
        scope.shared = self.assignable - scope.nonlocals
        lent = {each for x in ast.walk(node) if isinstance(x, ast.Nonlocal) for each in x.names} | self.assignable
        merging = (x for x in inner if isinstance(x, (ast.If, ast.For, ast.While)) or _chooses_none(x))
        scope.optional = tested_for_none(inner) - scope.globals - scope.nonlocals
        self.merged = self.merged | lent | bound_names(merging) | scope.optional
        self.this = next((x.arg for x in (*node.args.posonlyargs, *node.args.args)), None)
        own = bound_names(node.body) | {x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg)}
        lent = lent & own - scope.nonlocals - scope.globals

        body = self.block(node.body if scope.is_generator else [*node.body, ast.Return(ast.Constant(None))])
        if not scope.is_generator:
            start = [assign(_RESULT, ast.Attribute(name(HOOKS), "NOTHING", ast.Load())), assign(_RETURNED, False)]
            body = [*start, *body, ast.Return(hook("returned", name(_RESULT)))]
        # A bare annotation makes a variable local, and leaves it unbound.
        declared = [ast.AnnAssign(ast.Name(x, ast.Store()), ast.Constant(0), None, 1) for x in sorted(scope.shared)]
        births = [ast.Expr(hook("own", cells(lent)))] if lent else []
        node.body = [*self._declarations(scope.globals, scope.nonlocals), *declared, *births, *body]
        self.scope, self.merged, self.this, self.assignable = outer
        return [node]

    def _declarations(self, global_names: set[str], nonlocal_names: set[str]) -> list[ast.stmt]:
        kinds = (ast.Global, global_names), (ast.Nonlocal, nonlocal_names)
        return [kind(sorted(names)) for kind, names in kinds if names]

    def block(self, statements: Sequence[ast.stmt]) -> list[ast.stmt]:
        out: list[ast.stmt] = []
        for i, node in enumerate(statements):
            rest, leaves = list(statements[i + 1 :]), not self.scope.is_generator and jumps(node)
            if leaves and isinstance(node, ast.If) and (always_jumps(node.body) or always_jumps(node.orelse)):
                (node.orelse if always_jumps(node.body) else node.body).extend(rest)
                rest = []
            elif leaves and always_jumps([node]):
                rest = []
            new = self._announced(node) + self.visit(node)
            out += [ast.copy_location(x, node) if hasattr(node, "lineno") else x for x in new]
            if leaves:
                return out + (self._unless(self._jumped(), rest) if rest else [])
        return out or [ast.Pass()]

    def _announced(self, node: ast.stmt) -> list[ast.stmt]:
        """What tells the hooks that a statement is about to assign variables from outside the function."""
        names = bound_names([node.test] if isinstance(node, (ast.If, ast.While)) else [node])
        calls = [hook("rebinding", cells(names & self.scope.nonlocals))] if names & self.scope.nonlocals else []
        calls += [hook("opaque", "A global variable was assigned")] if names & self.scope.globals else []
        return list(map(ast.Expr, calls))

    def _jumped(self) -> str:
        return f"__skip{self.scope.loops[-1]}__" if self.scope.loops else _RETURNED

    def _unless(self, flag: str, statements: list[ast.stmt]) -> list[ast.stmt]:
        guarded = self._branch(name(flag), [], self.block(statements))
        return [ast.copy_location(x, statements[0]) if hasattr(statements[0], "lineno") else x for x in guarded]

    def _closures(self, *bodies: tuple[list[str], list[ast.stmt]]) -> tuple[list[ast.stmt], list[ast.expr], ast.expr]:
        """A definition for each body, their names, and the cells of the variables that they assign."""
        definitions, assigned, scope = [], set(), self.scope
        for arguments, body in bodies:
            names = {x for x in bound_names(body) if not x.startswith(("__body", "__temporary"))}
            names |= {x for inner in body for x in _assigned_within(inner)}
            definition = function(
                f"__body{next(self._numbers)}__",
                parameters(arguments),
                [*self._declarations(scope.globals, names - scope.globals), *body],
            )
            definition.assigns = names  # type: ignore[attr-defined]
            definitions.append(definition)
            assigned |= names - scope.globals - scope.nonlocals
        scope.shared |= assigned
        return list(definitions), [name(x.name) for x in definitions], cells(assigned)

    def _branch(self, test: ast.expr, yes: list[ast.stmt], no: list[ast.stmt]) -> list[ast.stmt]:
        definitions, arms, variables = self._closures(([], yes), ([], no))
        return [*definitions, ast.Expr(ast.Call(hook("branch", test, *arms, variables), [], []))]

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        test, yes, no = self.visit(node.test), self.block(node.body), self.block(node.orelse)
        return [ast.If(hook("decided", test), yes, no)] if self.scope.is_generator else self._branch(test, yes, no)

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        item, source = f"__temporary{next(self._numbers)}__", self.visit(node.iter)
        node.body.insert(0, ast.copy_location(ast.Assign([node.target], name(item)), node))
        if self.scope.is_generator:
            target = ast.Name(item, ast.Store())
            return [ast.For(target, hook("pull", source), self.block(node.body), self.block(node.orelse))]
        return self._loop(node, [item], "each", source)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        if self.scope.is_generator:
            return [ast.While(hook("decided", self.visit(node.test)), self.block(node.body), self.block(node.orelse))]
        test = ast.copy_location(ast.Return(self.visit(node.test)), node)
        return self._loop(node, [], "until", [*self._announced(node), test])

    def _loop(self, node: ast.For | ast.While, arguments: list[str], called: str, source: Any) -> list[ast.stmt]:
        number, leaves = next(self._numbers), set().union(*map(jumps, node.body))
        stop, stops = f"__stop{number}__", bool(leaves - {ast.Continue})
        flags = [f"__skip{number}__"] * bool(leaves) + [stop] * stops
        if ast.Return in leaves:  # a round starts only if no flag is set, which the hooks could not know otherwise
            flags += [_RETURNED, *(f"__{kind}{n}__" for n in self.scope.loops for kind in ("skip", "stop"))]
        self.scope.loops.append(number)
        body = [*(assign(flag, False) for flag in flags), *self.block(node.body)]
        self.scope.loops.pop()
        definitions, closures, variables = self._closures(
            (arguments, body), *([([], source)] if called == "until" else [])
        )
        stopped = thunk(hook("read", name(stop))) if stops else None
        call = hook(called, closures[1] if called == "until" else source, closures[0], variables, stopped)
        after = [] if not node.orelse else self._unless(stop, node.orelse) if stops else self.block(node.orelse)
        call = ast.copy_location(call, node.test if isinstance(node, ast.While) else node.iter)
        return [*([assign(stop, False)] if stops else []), *definitions, ast.Expr(call), *after]

    def _jump(self, node: ast.stmt) -> list[ast.stmt]:
        if self.scope.is_generator:
            return [self.generic_visit(node)]  # type: ignore[list-item]
        loops = self.scope.loops if isinstance(node, ast.Return) else self.scope.loops[-1:]
        kinds = ("skip",) if isinstance(node, ast.Continue) else ("skip", "stop")
        flags = [assign(f"__{kind}{n}__", True) for n in loops for kind in kinds]
        if isinstance(node, ast.Return):
            return [assign(_RESULT, node.value and self.visit(node.value)), assign(_RETURNED, True), *flags]
        return flags

    visit_Break = visit_Continue = visit_Return = _jump

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        if _chooses_none(node) and isinstance(choice := node.value, ast.IfExp):
            yes, no = (ast.copy_location(ast.Assign(node.targets, x), node) for x in (choice.body, choice.orelse))
            return self.visit_If(ast.If(choice.test, [yes], [no]))
        is_optional = all(isinstance(x, ast.Name) and x.id in self.scope.optional for x in node.targets)
        is_call = isinstance(node.value, ast.Call)
        value, out = self.visit(node.value), []
        if is_optional and is_call and isinstance(value.func, ast.Call):
            value.func = hook("optional_callee", *value.func.args)
        if len(node.targets) > 1:
            out, value = [assign(kept := f"__temporary{next(self._numbers)}__", value)], name(kept)
        for target in node.targets:
            pattern = self.pattern(target)
            out.append(
                ast.Assign([self.visit(target)], hook("unpack", value, pattern) if type(pattern) is tuple else value)
            )
        return out

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else []

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        target, before = node.target, []
        new: ast.expr
        if isinstance(target, ast.Name):
            old, new = self.visit(name(target.id)), target
        else:
            written, (holder, key) = self.visit(target), (f"__temporary{next(self._numbers)}__" for _ in "12")
            before = [assign(holder, written.value), assign(key, written.slice)]
            old, new = (ast.Subscript(name(holder), name(key), use) for use in (ast.Load(), ast.Store()))
        return [*before, ast.Assign([new], hook("in_place", OPERATORS[type(node.op)], old, self.visit(node.value)))]

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        error = ast.Raise(ast.Call(name("AssertionError"), [node.msg] if node.msg else [], []), None)
        return self.visit_If(ast.If(node.test, [], [ast.copy_location(error, node)])) if __debug__ else []

    def visit_Raise(self, node: ast.Raise) -> list[ast.stmt]:
        error = node.exc and self.visit(node.exc)
        error = hook("raising", thunk(error)) if error and not self.is_pinned([error]) else error
        return [ast.Raise(error, node.cause and self.visit(node.cause))]

    def visit_Try(self, node: ast.Try) -> list[ast.stmt]:
        if not self.scope.is_generator and any(map(jumps, node.finalbody)):
            raise CannotRewrite
        left = not self.scope.is_generator and any(map(jumps, node.body))
        caught = [x.type and self.visit(copy.deepcopy(x.type)) for x in node.handlers]
        node.body = [ast.With([ast.withitem(hook("Trying", thunk(caught)))], self.block(node.body))]
        for handler in node.handlers:
            handler.body = [ast.Expr(hook("caught")), *self.block(handler.body)]
        if node.orelse:
            node.orelse = self._unless(self._jumped(), node.orelse) if left else self.block(node.orelse)
        node.finalbody = node.finalbody and self.block(node.finalbody)
        return [node]

    def visit_With(self, node: ast.With) -> list[ast.stmt]:
        for item in node.items:
            item.context_expr = hook("entering", self.visit(item.context_expr))
            item.optional_vars = item.optional_vars and self.visit(item.optional_vars)
        node.body = self.block(node.body)
        return [node]

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        node.subject = hook("matched", self.visit(node.subject))
        for case in node.cases:
            case.guard, case.body = case.guard and hook("decided", self.visit(case.guard)), self.block(case.body)
        return [node]

    def _plain(self, node: ast.stmt) -> list[ast.stmt]:
        return [self.generic_visit(node)]  # type: ignore[list-item]

    visit_Expr = visit_Delete = visit_Pass = _plain

    def _importing(self, node: ast.Import | ast.ImportFrom) -> list[ast.stmt]:
        if isinstance(node, ast.Import):
            return [node, *(ast.Expr(hook("imported", name(x), x)) for x in sorted(bound_names([node])))]
        return [node, ast.Expr(hook("imported_from", node.module, node.level, tuple(x.name for x in node.names)))]

    visit_Import = visit_ImportFrom = _importing

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> list[ast.stmt]:
        return []

    visit_Nonlocal = visit_Global

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        return [ast.Expr(hook("opaque", "A class was defined")), node, ast.Expr(hook("defined", name(node.name)))]

    def _refuse(self, node: ast.AST) -> Any:
        raise CannotRewrite

    visit_AsyncFunctionDef = visit_TryStar = visit_TypeAlias = visit_TemplateStr = _refuse


def _chooses_none(node: ast.AST) -> bool:
    """`y = x if c else None`. It becomes a statement, since only a variable can hold what may be None."""
    if not isinstance(node, ast.Assign) or not isinstance(node.value, ast.IfExp):
        return False
    has_none = is_none(node.value.body) or is_none(node.value.orelse)
    return has_none and all(isinstance(x, ast.Name) for x in node.targets)


def _assigned_within(statement: ast.stmt) -> set[str]:
    """The variables that the closures below a rewritten statement assign."""
    return {x for node in in_scope([statement]) for x in getattr(node, "assigns", ())}


def is_rewritten(code: CodeType) -> bool:
    return bool(code.co_consts) and code.co_consts[-1] is _MARK


def rewritten(original: FunctionType) -> FunctionType | None:
    """The function with the same globals, closure and defaults, or None if its source is not to be had."""
    code = _rewritten_code(_ByCode(original))
    if code is None:
        return None
    known = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
    known[HOOKS] = CellType(import_module("autograd.compiler.capture.hooks"))
    closure = tuple(known[each] for each in code.co_freevars)
    new = FunctionType(code, original.__globals__, original.__name__, original.__defaults__, closure)
    new.__kwdefaults__, new.__qualname__ = original.__kwdefaults__, original.__qualname__
    return new


class _ByCode:
    """A key for the cache, which must not keep the function's closure alive."""

    def __init__(self, original: FunctionType) -> None:
        self.key = original.__code__, original.__code__.co_filename
        self.function: FunctionType | None = original

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByCode) and self.key == other.key


@lru_cache(maxsize=1024)
def _rewritten_code(key: _ByCode) -> CodeType | None:
    original, key.function, (code, file) = key.function, None, key.key
    try:
        if original is None or (found := definition_of(original)) is None:
            return None
        node, owner = copy.deepcopy(found[0]), found[1]
        if isinstance(node, ast.Lambda):
            node = ast.copy_location(function("f", node.args, [ast.copy_location(ast.Return(node.body), node)]), node)
        node.name, node.decorator_list, node.args.defaults = _OWN_NAME, [], []
        node.args.kw_defaults = [None] * len(node.args.kwonlyargs)
        rewriter = _Rewriter(owner)
        rewriter.merged = set(code.co_freevars)
        factory: Any = function("factory", parameters([*code.co_freevars, HOOKS]), rewriter.visit(node))
        if owner is not None:  # private names are mangled as they were
            factory, inner = ast.parse(f"class {owner}: pass").body[0], factory
            factory.body = [inner]
        module = _located(ast.Module([factory], []), node)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compiled = compile(module, file, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    except (CannotRewrite, RecursionError, SyntaxError):
        return None
    return _marked(next(x for x in codes_in(compiled) if x.co_name == _OWN_NAME), code.co_name)


def _located(tree: ast.Module, start: ast.AST) -> ast.Module:
    """Give each new node the place of the nearest old one above it."""
    pending: list[tuple[ast.AST, ast.AST]] = [(tree, start)]
    while pending:
        node, place = pending.pop()
        if "lineno" in node._attributes:
            place = node if hasattr(node, "lineno") else ast.copy_location(node, place)
        if isinstance(node, (ast.Call, ast.Attribute)) and getattr(node, "end_lineno", 0) != node.lineno:
            node.end_lineno, node.end_col_offset = node.lineno, node.col_offset  # or a call counts as on its last line
        pending += [(child, place) for child in ast.iter_child_nodes(node)]
    return tree


def _marked(code: CodeType, called: str) -> CodeType:
    """A body takes the name of its function, for the sake of tracebacks. A class in it was left as it is."""
    if not code.co_flags & inspect.CO_NEWLOCALS:
        return code
    called = called if code.co_name.startswith(("__body", _OWN_NAME)) else code.co_name
    constants = [_marked(x, called) if isinstance(x, CodeType) else x for x in code.co_consts]
    return code.replace(co_consts=(*constants, _MARK), co_name=called)
