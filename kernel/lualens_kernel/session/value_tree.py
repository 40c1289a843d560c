"""Values as HTML trees that fold and open with no script.

They have no paper of their own, and a notebook that is not trusted keeps no style sheet. So text
takes the notebook's colour, or one that is as far from white as from black.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Final

from lualens.messages import plural
from lualens_kernel.render.theme import MONO, escape
from lualens_kernel.session.pretty_print import WIDTH, Entry, Node, flattened, one_line

CLASS: Final = "lualens-value"
FAINT: Final = "#777777"
_COLORS: Final = {
    "string": "#cc4e14",
    "number": "#18864b",
    "boolean": "#9a55dd",
    "nil": FAINT,
    "cycle": FAINT,
}
_LINES_AT_FIRST: Final = 24
_MARKER_WIDTH: Final = "14px"


def output(content: str) -> str:
    style = f"font-family:{MONO};font-size:13px;line-height:1.5;white-space:pre-wrap"
    return f'<div class="{CLASS} mathjax_ignore tex2jax_ignore" style="{style}">{content}</div>'


def faint(text: str) -> str:
    return f'<span style="color:{FAINT}">{escape(text)}</span>'


def leaf(node: Node) -> str:
    text = "<br>".join(escape(line.expandtabs()) for line in flattened(node).split("\n"))
    color = _COLORS.get(node.kind)
    return f'<span style="color:{color}">{text}</span>' if color else text


def trees(nodes: list[Node]) -> str:
    """A tree takes whole lines, and other values stand side by side."""
    return "".join(
        branch(node, "", WIDTH, _open_at_first(node)) + "\t" * (not node.entries) for node in nodes
    ).removesuffix("\t")


def branch(node: Node, label: str, width: int, opened: frozenset[Node] = frozenset()) -> str:
    """`label` is HTML. A closed table shows as much of its text as fits in `width`."""
    if not node.entries:
        return label + leaf(node) + (f" {_size(node)}" if node.size else "")
    if node.kind == "custom":
        summary = leaf(node)
    elif len(flattened(node)) <= width:
        summary = escape(flattened(node))
    else:
        summary = f"{escape(one_line(node, width))} {_size(node)}"
    lines = "".join(_lines(node, opened))
    return (
        f"<details{' open' * (node in opened)}>"
        f'<summary style="cursor:pointer">{label}{summary}</summary>'
        f'<div style="margin-left:4px;padding-left:{_MARKER_WIDTH};border-left:1px solid {FAINT}">'
        f"{lines}</div></details>"
    )


def _size(node: Node) -> str:
    return faint(plural("{count} entry", "{count} entries", node.size))


def _is_list_item(entry: Entry) -> bool:
    return entry.key is None and entry.value.table is None


def _runs(node: Node) -> Iterator[tuple[int, list[Entry]]]:
    """The entries of each line, and the first one's position. A list's plain items share one."""
    position = 1
    for is_shared, group in groupby(node.entries, _is_list_item):
        for run in [list(group)] if is_shared else [[entry] for entry in group]:
            yield position, run
            position += len(run)


def _lines(node: Node, opened: frozenset[Node]) -> Iterator[str]:
    for position, run in _runs(node):
        value, last = run[0].value, position + len(run) - 1
        text = run[0].label or (f"[{position}] " if len(run) == 1 else f"[{position}..{last}] ")
        label = escape(text) if run[0].label else faint(text)
        if len(run) > 1:
            yield _line(label + ", ".join(leaf(entry.value) for entry in run))
        else:
            content = branch(value, label, max(WIDTH - len(text), WIDTH // 2), opened)
            yield content if value.entries else _line(content)
    if node.unread:
        yield _line(faint(plural("... {count} more", "... {count} more", node.unread)))


def _line(content: str) -> str:
    return f'<div style="margin-left:{_MARKER_WIDTH}">{content}</div>'


def _open_at_first(top: Node) -> frozenset[Node]:
    """The tables that are too wide for a line: the top one, and others while there is room."""
    opened, room, waiting = set[Node](), _LINES_AT_FIRST, [top]
    for node in waiting:
        if node.kind == "table" and len(flattened(node)) > WIDTH:
            lines = len(list(_runs(node)))
            if node is top or lines <= room:
                opened.add(node)
                room -= lines
                waiting += [entry.value for entry in node.entries]
    return frozenset(opened)
