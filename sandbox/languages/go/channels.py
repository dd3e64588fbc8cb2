"""In the knock-out, whoever waits for a send that was abandoned is abandoned too, and so does not time out."""

from tree_sitter import Node

from sandbox.languages.go.syntax import HOOKS, Edit, field, instead, parts, text


def unsent(statement: Node) -> list[str]:
    """What stands for the statement, if it is a send."""
    channel = field(statement, "channel") if statement.type == "send_statement" else None
    return [f"{HOOKS}.Unsent({text(channel)}) <- struct{{}}{{}}"] if channel and channel.type == "identifier" else []


def awaited(node: Node) -> list[Edit]:
    """For a receive outside the head of a `case`."""
    channel = _received(node)
    is_plain = node.parent and node.parent.type != "receive_statement"
    return [instead(channel, f"{HOOKS}.Await({text(channel)})")] if channel and is_plain else []


def cases(statement: Node) -> str:
    """What is added to a `select`."""
    heads = filter(None, (field(clause, "communication") for clause in parts(statement)))
    channels = filter(None, (_received(field(head, "right") or head) for head in heads))
    return "".join(f"case <-{HOOKS}.Unsent({text(channel)}): {HOOKS}.Abandon()\n" for channel in channels)


def _received(node: Node) -> Node | None:
    """Only a channel that is named, since it is evaluated a second time."""
    is_receive = node.type == "unary_expression" and text(field(node, "operator")) == "<-"
    channel = field(node, "operand") if is_receive else None
    return channel if channel and channel.type == "identifier" else None
