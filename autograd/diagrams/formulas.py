"""Reading a typed formula into a graph. Python's parser reads the text, but nothing in it is ever run."""

from __future__ import annotations

import ast
import difflib
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from autograd import functions
from autograd.core import ops
from autograd.core.value import Value
from autograd.functions.powers import POW
from autograd.functions.rounding import FLOORDIV, MOD
from autograd.support.conditions import GREATER, GREATER_EQUAL, LESS, LESS_EQUAL

LONGEST = 1000  # characters
DEEPEST = 200

_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_UNARY = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    erf erfc erfcx ndtr log_ndtr gamma lgamma digamma sigmoid logit relu softplus floor ceil trunc rint sign
    stop_gradient"""
_BINARY = "atan2 hypot logaddexp xlogy xlog1py"
_POOLING = "maximum minimum sum mean norm logsumexp"
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: ops.ADD,
    ast.Sub: ops.SUB,
    ast.Mult: ops.MUL,
    ast.Div: ops.DIV,
    ast.Mod: MOD,
    ast.FloorDiv: FLOORDIV,
    ast.Pow: lambda x, y: (POW if isinstance(y, Value) else ops.POW_CONSTANT)(x, y),
    ast.USub: ops.NEG,
    ast.UAdd: operator.pos,
    ast.Lt: LESS,
    ast.LtE: LESS_EQUAL,
    ast.Gt: GREATER,
    ast.GtE: GREATER_EQUAL,
}
# Each function with its number of arguments, or None if it takes a list of them.
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int | None]] = {
    **{name: (getattr(functions, name), 1) for name in _UNARY.split()},
    **{name: (getattr(functions, name), 2) for name in _BINARY.split()},
    **{name: (getattr(functions, name), None) for name in _POOLING.split()},
    "abs": (ops.ABS, 1),
    "where": (functions.where, 3),
    "clip": (functions.clip, 3),
}
_FUNCTIONS |= {"ln": _FUNCTIONS["log"], "max": _FUNCTIONS["maximum"], "min": _FUNCTIONS["minimum"]}
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "÷": "/", "\n": " ", "\r": " "})
# A number or a bracket, and then a name or a bracket. The exponent of 1e5 is part of its number.
_IMPLIED_PRODUCT = re.compile(r"((?<![\w.])(?:\d+\.?\d*|\.\d+)(?![\d.]|[eE][-+]?\d)|\))\s*([^\W\d]\w*|\()")


class FormulaError(ValueError):
    """The formula cannot be read. The message is one line."""


def evaluate(formula: str, inputs: Mapping[str, Value]) -> Value:
    """The graph of a formula in the `inputs`. It may name its steps, as in "d = 2*b; L = c*(a + d)".

    >>> evaluate("y = 3*x^2", {"x": Value(2)})
    Value(data=12.0, grad=0.0, label='y')
    """
    if len(formula) > LONGEST:
        raise FormulaError(f"The formula has {len(formula):,} characters but the limit is {LONGEST:,}; use Python.")
    # Python's parser reads ϕ as φ, and so on.
    known: dict[str, Any] = {unicodedata.normalize("NFKC", name): value for name, value in inputs.items()}
    result = None
    for step in _parse(formula.translate(_SPELLINGS).strip()):
        if not isinstance(step, (ast.Assign, ast.Expr)):
            raise FormulaError(f"Expected arithmetic, or name = arithmetic, but got {_quoted(step)}.")
        result = _evaluate(step.value, known, 0)
        if isinstance(step, ast.Assign):
            target = step.targets[0]
            if len(step.targets) > 1 or not isinstance(target, ast.Name) or target.id in known:
                raise FormulaError(f"The left of = must be one new name but is {_quoted(target)}.")
            is_new = isinstance(result, Value) and not result.label
            result = result if is_new else ops.COPY(result) if isinstance(result, Value) else Value(result)
            result.label, known[target.id] = target.id, result
    if result is None:
        raise FormulaError('The formula is empty; try "x^2" x=3.')
    return result if isinstance(result, Value) else Value(result, "L")


def _parse(text: str) -> list[ast.stmt]:
    if "#" in text:  # Python would drop the rest in silence
        raise FormulaError("A formula cannot hold #.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text).body
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:  # the last two are for deep nesting
        _refuse_implied_product(text)
        raise FormulaError(f"Cannot read the formula: {getattr(error, 'msg', 'it is malformed')}.") from None


def _refuse_implied_product(text: str) -> None:
    if found := _IMPLIED_PRODUCT.search(text):
        raise FormulaError(f"A product needs a *: write {found[1]}*{found[2]} for {found[0]}.")


def _quoted(node: ast.AST) -> str:
    try:
        return repr(ast.unparse(node)[:40])
    except RecursionError:
        return "something else"


def _evaluate(node: ast.expr, known: dict[str, Any], depth: int) -> Any:
    if depth > DEEPEST:
        raise FormulaError(f"The formula is over {DEEPEST} operations deep; use sum(a, b, ...), or Python.")

    def apply(function: Callable[..., Any], *operands: ast.expr) -> Any:
        result = function(*[_evaluate(operand, known, depth + 1) for operand in operands])
        return result if isinstance(result, Value) else float(result)

    match node:
        case ast.Constant(value) if type(value) in (int, float):
            return float(str(value))  # a whole number too large for a float becomes inf
        case ast.Name(name) if name in known or name in _CONSTANTS:
            return known.get(name, _CONSTANTS.get(name))
        case ast.Name(name) if name in _FUNCTIONS:
            raise FormulaError(f"{name} is a function; write {name}(x).")
        case ast.Name(name):
            product = f", or write {'*'.join(name)}" if all(letter in known for letter in name) else ""
            raise FormulaError(f"Unknown name {name}; give it a number, as in {name}=1{product}.")
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            function, arity = _FUNCTIONS[name]
            if not arguments or arity not in (None, len(arguments)):
                raise FormulaError(f"{name} takes {arity or '1 or more'} argument(s) but got {len(arguments)}.")
            return apply(function if arity else lambda *values: function(values), *arguments)
        case ast.Call(ast.Name(name)) if name in known:
            raise FormulaError(f"A product needs a *: write {name}*(...) for {name}(...).")
        case ast.Call(ast.Name(name)) if name not in _FUNCTIONS:
            close = difflib.get_close_matches(name.lower(), _FUNCTIONS, 1)
            advice = f"did you mean {close[0]}?" if close else f"there are {', '.join(sorted(_FUNCTIONS))}."
            raise FormulaError(f"Unknown function {name}; {advice}")
        case ast.Call(ast.Constant() | ast.BinOp() | ast.UnaryOp() | ast.Call()):
            raise FormulaError("A product needs a *: write 2*(a + b) for 2(a + b).")
    raise FormulaError(f"A formula has numbers, names, + - * / ^, < > and functions, but not {_quoted(node)}.")
