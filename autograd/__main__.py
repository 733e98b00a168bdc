"""`python -m autograd "c*(a + 2*b)" a=3 b=1 c=-2`: the value and the gradients of a formula, and a picture of it."""

from __future__ import annotations

import argparse
import io
import keyword
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from autograd.core.value import Value
from autograd.diagrams import draw, explain, step_through
from autograd.diagrams.formulas import evaluate
from autograd.diagrams.notation import number, partial
from autograd.diagrams.rendering import FORMATS, suffix_of
from autograd.diagrams.survey import Survey


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="python -m autograd",
        description="Print the value of a formula and its gradient with respect to each input.",
        epilog='example: python -m autograd "d = 2*b; L = c*(a + d)" a=3 b=1 c=-2 -o graph.svg',
        allow_abbrev=False,
    )
    parser.add_argument("formula", help="arithmetic with + - * / ^ and functions such as exp, log, tanh and relu")
    parser.add_argument("inputs", nargs="*", default=[], metavar="name=number", help="the number for each name")
    parser.add_argument(
        "-o", "--output", action="append", default=[], metavar="FILE", help="write a .svg, .png, .pdf, .dot or .html"
    )
    parser.add_argument("--show", choices=("graph", "forward", "backward"), default="backward", help="how far to go")
    parser.add_argument("--local", action="store_true", help="draw each edge's local gradient")
    parser.add_argument("--explain", action="store_true", help="write out the chain rule for each gradient")
    return parser


def _inputs(assignments: Sequence[str]) -> dict[str, Value]:
    inputs = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name.isidentifier() or not text:
            raise ValueError(
                f"Expected name=number, as in x=3, but got {assignment[:40]!r}. Put the formula in quotes."
            )
        if name in inputs or keyword.iskeyword(name):
            raise ValueError(f"{name} is given twice." if name in inputs else f"{name} is reserved; use another name.")
        try:
            inputs[name] = Value(float(text.replace("−", "-")), name)
        except ValueError:
            raise ValueError(f"{name} needs a number, such as 3 or -0.5, but got {text[:40]!r}.") from None
    return inputs


def _run(options: argparse.Namespace) -> None:
    suffixes = [suffix_of(path, (*FORMATS, "html")) for path in options.output]
    inputs = _inputs(options.inputs)
    root = evaluate(options.formula, inputs)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        root.backward()
    name = Survey(root).name(root)
    print(f"{name} = {number(root.data, 12, '-')}")
    for label, value in inputs.items():
        print(explain(root, value) if options.explain else f"{partial(name, label)} = {number(value.grad, 12, '-')}")
    for warning in caught:
        print(f"warning: {warning.message}", file=sys.stderr)
    for path, suffix in zip(options.output, suffixes, strict=True):
        if suffix == "html":
            step_through(root, options.show, local=options.local or None).export(path)
        else:
            draw(root, options.show, local=options.local).export(path)


def main(arguments: Sequence[str]) -> None:
    parser = _parser()
    # A formula may begin with a minus sign. After a space, argparse does not take it for an option.
    shielded = [
        f" {each}" if each[:1] == "-" and each[1:2] != "-" and each not in ("-o", "-h") else each for each in arguments
    ]
    try:
        _run(parser.parse_intermixed_args(shielded))
    except (ValueError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would have no ∂
    main(sys.argv[1:])
