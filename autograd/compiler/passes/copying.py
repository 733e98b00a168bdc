"""Writing statements out again. The passes that do so override the steps that they change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from autograd.compiler.ir.builder import Builder
from autograd.compiler.ir.statements import Block, Operand, Statement


class Copier:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.new: dict[Any, Any] = {}  # for each statement and each body, its copy

    def operand(self, x: Operand) -> Operand:
        return self.new.get(x, x) if type(x) is Statement else x

    def copy_all(self, statements: Iterable[Statement]) -> None:
        new = self.new
        for s in statements:
            new[s] = self.copy(s, *[new.get(x, x) if type(x) is Statement else x for x in s.args])

    def copy(self, s: Statement, *args: Operand) -> Operand:
        builder = self.builder
        if s.is_pure:
            return builder.apply(s.op, *args)
        if not s.bodies:
            return builder.emit(s.op, *args, kind=s.kind, detail=s.detail)
        bodies = [Block(builder.block) if s.op == "if" else builder.body(args[0]) for _ in s.bodies]
        for old, body in zip(s.bodies, bodies, strict=True):
            self.new[old] = body
            if old.counter is not None:
                self.new[old.counter] = body.counter
            with builder.inside(body):
                self.copy_body(s, old)
        return builder.close(s.op, args, *bodies, detail=s.detail)

    def copy_body(self, s: Statement, body: Block) -> None:
        self.copy_all(body)
