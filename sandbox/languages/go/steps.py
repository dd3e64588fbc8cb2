"""The probe's statements as the knock-out abandons them: what each reads, declares and assigns."""

from dataclasses import dataclass

from tree_sitter import Node

from sandbox.languages.go.scopes import declared, uses
from sandbox.languages.go.syntax import CLAUSES, field, parts, text, walk

_BODIES = ("block", "statement_list")


@dataclass(frozen=True)
class Step:
    node: Node
    # One name and its value, out of a statement that has several.
    pair: tuple[Node, Node] | None = None
    # The statement in its header was made a step of its own.
    is_opened: bool = False

    @property
    def operator(self) -> str:
        return " := " if self.node.type == "short_var_declaration" else " = "

    @property
    def declares(self) -> list[Node]:
        return self._own(declared(self.node))

    @property
    def assigns(self) -> list[Node]:
        return self._own(assigned(self.node))

    def values(self) -> list[Node]:
        """Of a declaration or an assignment."""
        specs = (node for node in walk(self.node, skip=("var_spec", "expression_list")) if node.type == "var_spec")
        listed = [field(self.node, "right"), *(field(spec, "value") for spec in specs)]
        return [self.pair[1]] if self.pair else [value for each in listed for value in parts(each)]

    def nodes(self) -> list[Node]:
        """What is evaluated before any statement inside it."""
        if self.pair or self.node.type == "short_var_declaration":
            return self.values()
        if field(self.node, "initializer") and not self.is_opened:
            return []
        return header(self.node)

    def needs(self) -> list[Node]:
        names = (name for node in self.nodes() for name in uses(node))
        return [name for name in names if name not in self.assigns or text(field(self.node, "operator")) != "="]

    def _own(self, names: list[Node]) -> list[Node]:
        return [name for name in names if not self.pair or name == self.pair[0]]


def steps(statement: Node) -> list[Step]:
    """In `a, b := f(), 1`, only `a` needs the cited code."""
    while statement.type == "labeled_statement" and len(parts(statement)) > 1:
        statement = parts(statement)[1]
    if statement.type in ("labeled_statement", "empty_statement"):
        return []
    left, right = parts(field(statement, "left")), parts(field(statement, "right"))
    read = {name.text for value in right for name in uses(value)}
    is_apart = all(name.type == "identifier" and name.text not in (*read, b"_") for name in left)
    if 1 < len(left) == len(right) and is_apart and all(value.type != "nil" for value in right):
        return [Step(statement, pair) for pair in zip(left, right, strict=True)]
    return [Step(statement)]


def assigned(node: Node) -> list[Node]:
    """The variables that it gives a new value as a whole."""
    targets = parts(field(node, "left")) if node.type == "assignment_statement" else []
    return [target for target in targets if target.type == "identifier"]


def header(node: Node) -> list[Node]:
    if node.type == "block":
        return []
    outside = (field(node, "initializer"), field(node, "alternative"), field(node, "alias"))
    own = [each for each in parts(node) if each not in outside and each.type not in _BODIES]
    nested = (header(each) if each.type in CLAUSES else [each] for each in own)
    return [each for group in nested for each in group]
