"""An input as a script of one line."""

from __future__ import annotations

import ast
import re
from typing import Any

from .values import SUBJECT, Input, Names, Value, form, named

# What has to be done with a result before its code runs.
FINISHES = {
    "iterator": form("list({0})"),
    "coroutine": form("{1}({0})", named("asyncio", "run")),
    "async_generator": form("{1}((lambda g: (_ async for _ in g if False))({0}).asend(None))", named("asyncio", "run")),
    "context": form("{0}.__enter__()"),
}
_RUN = re.compile(r"(.{1,12}?)\1{29,}", re.DOTALL)


def script(given: Input, finish: str) -> str:
    names, call, statements = Names(), given.call, list[Value]()
    if given.steps:
        statements = [form("obj = {0}", call.parts[0]), *given.steps]
        call = call.having(0, SUBJECT)
    if finish:
        call = FINISHES[finish]._replace(parts=(call, *FINISHES[finish].parts))
    written = ast.parse("; ".join(map(names.write, [*statements, call])))
    text = "; ".join([*names.imports(), *(ast.unparse(_Tidy().visit(one)) for one in written.body)])
    return "".join(letter if letter.isascii() else ascii(letter)[1:-1] for letter in text)


class _Tidy(ast.NodeTransformer):
    def visit_Starred(self, node: ast.Starred) -> object:
        return [self.visit(item) for item in node.value.elts] if isinstance(node.value, ast.List) else node

    def visit_Constant(self, node: Any) -> ast.AST:
        value = node.value
        if type(value) is int and value > 10**9 and str(value).rstrip("0") == "1":
            return ast.BinOp(ast.Constant(10), ast.Pow(), ast.Constant(len(str(value)) - 1))
        if not isinstance(value, str) or not (run := _RUN.search(value)):
            return ast.Constant(value)
        text: Any = ast.BinOp(ast.Constant(run[1]), ast.Mult(), ast.Constant(len(run[0]) // len(run[1])))
        if before := value[: run.start()]:
            text = ast.BinOp(ast.Constant(before), ast.Add(), text)
        if after := value[run.end() :]:
            text = ast.BinOp(text, ast.Add(), self.visit(ast.Constant(after)))
        return text  # type: ignore[no-any-return]
