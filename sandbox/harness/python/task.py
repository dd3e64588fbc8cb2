"""The worker's task, checked and compiled once for all its runs."""

from __future__ import annotations

import ast
import os
import sys

from ..common.refusal import Refusal
from .catches import watch_catches
from .cited import mark_cited_lines
from .conduct import Conduct
from .handlers import let_tripwire_through, may_catch_all
from .intent import read_intent
from .knock_out import make_abandonable
from .syntax import PROBE_FILE, span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

RUNTIME = "Python " + sys.version.split()[0]
_UNCOMPILABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


class Task:
    def __init__(self, order: dict[str, Any], root: str, limits: dict[str, Any]) -> None:
        self._order, self._token = order, os.urandom(16).hex()
        self.root, self.limits = root, limits
        self.timeout: float = order["timeout"]
        self.expects_hang = "hangs" in order["expect"]
        self._workdir = self._inside(order["workdir"])
        if not os.path.isdir(self._workdir):
            raise Refusal("workdir_missing", f"The probe's `workdir`, {order['workdir']}, is no folder of the source.")
        self._cited_file = self._inside(order["cited"]["path"]) if order["cited"] else ""
        self._cited_code = self._compile_cited(**order["cited"]) if order["cited"] else None
        try:
            self._compile_probe()
        except _UNCOMPILABLE as error:
            raise Refusal("probe_syntax", f"The probe is not valid {RUNTIME}: {error}.") from None

    def _inside(self, path: str) -> str:
        real = os.path.realpath(f"{self.root}/{path}")
        return real if f"{real}/".startswith(self.root + "/") else ""

    def _compile_cited(self, path: str, source: str, lines: tuple[int, int] | None) -> CodeType:
        if not os.path.isfile(self._cited_file):
            raise Refusal("cited_file_missing", f"{path} is not in the sandbox's copy of the source; check the path.")
        content = source.encode("latin-1")
        try:
            module = ast.parse(content, path)
            if lines and not mark_cited_lines(module, content, *lines, self._token):
                raise Refusal("nothing_to_run", f"The cited lines of {path} hold no code that runs; cite a statement.")
            if may_catch_all(content):
                let_tripwire_through(module, self._token)
            return compile(module, self._cited_file, "exec", dont_inherit=True)
        except _UNCOMPILABLE as error:
            reason = f"The sandbox's {RUNTIME} cannot compile {path} ({error}); it may need a newer image."
            raise Refusal("cited_file_unreadable", reason) from None

    def _compile_probe(self) -> None:
        module = ast.parse(self._order["script"], PROBE_FILE)
        self.loop_lines = {line for node in ast.walk(module) if isinstance(node, ast.While) for line in span(node)}
        self._intent = read_intent(module)
        conduct = Conduct(module, self._token)
        self.objection = conduct.objection()
        watch_catches(module, self._token)
        self._probe_code = compile(conduct.visit(module), PROBE_FILE, "exec", dont_inherit=True)
        self._knock_out: tuple[CodeType, set[int]] | None = None

    def _compile_knock_out(self) -> tuple[CodeType, set[int]]:
        # Parsed afresh: the handlers that `watch_catches` adds would pass for the probe's own.
        module = ast.parse(self._order["script"], PROBE_FILE)
        try:
            guarded_lines = make_abandonable(Conduct(module, self._token).visit(module), self._token)
            return compile(module, PROBE_FILE, "exec", dont_inherit=True), guarded_lines
        except _UNCOMPILABLE:
            raise Refusal("control_failed", "The probe nests too deeply for the knock-out; flatten it.") from None

    def job(self, knock_out: bool) -> dict[str, object]:
        """What `runner` needs."""
        if knock_out and not self._knock_out:
            self._knock_out = self._compile_knock_out()
        code, guarded_lines = self._knock_out if knock_out and self._knock_out else (self._probe_code, set())
        folders = [folder + below for folder in (self._workdir, self.root) for below in ("", "/src")]
        return {
            "root": self.root,
            "workdir": self._workdir,
            "import_path": [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)],
            "token": self._token,
            "cited_file": self._cited_file,
            "cited_code": self._cited_code,
            "probe_code": code,
            "knock_out": knock_out,
            "guarded_lines": guarded_lines,
            "intent": self._intent,
            "uses_runpy": "runpy" in self._order["script"],
            "exit_is_exception": self._order["expect"].get("raises", "").split(".")[-1] == "SystemExit",
            "limits": self.limits,
        }
