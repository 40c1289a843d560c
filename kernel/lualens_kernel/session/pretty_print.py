"""Values as text: tables spelled out the way one would type them, and big things abbreviated.

Spelling takes two steps. A value first becomes a `Node`, within an allowance of entries, so that
the work is bounded however big or tangled the value is. The node is then fitted to lines.

The allowance is spent breadth first. Tables take turns by how many others they compete with on the
way down, so three settings beside 500 users are read in full before any one user is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from lualens.gc.heap import State
from lualens.observe.values import entry_count, is_identifier, literal, show
from lualens.scalars import Value, to_text
from lualens.vm.table import Table
from lualens.vm.values import address, display_type_name, type_name

WIDTH = 80
INDENT = "  "
MAX_DEPTH = 8
MAX_ENTRIES = 100  # of one table
MAX_TOTAL_ENTRIES = 1000
MAX_NESTED_STRING = 200
MAX_STRING = 10_000
SMALLEST_SHARE = 20  # Some whole records say more than the first fields of them all.


class Node:
    """What has been read of a value."""

    def __init__(self, kind: str, text: str, table: Table | None = None) -> None:
        self.kind = kind  # Lua's type, "cycle", or "custom" for what __tostring gave
        self.text = text  # of a table, its opening brace
        self.table = table
        self.enclosing: tuple[Table, ...] = ()
        self.entries: list[Entry] = []
        self.size = 0  # how many entries the table has, read or not

    @property
    def unread(self) -> int:
        return self.size - len(self.entries)


class Entry(NamedTuple):
    key: Node | None  # None in the list part
    value: Node

    @property
    def label(self) -> str:
        """What goes before the value, such as `x = `."""
        return "" if self.key is None else f"{key_text(self.key)} = "


def quote(string: str, limit: int = MAX_NESTED_STRING) -> str:
    rest = f"... ({len(string):,} bytes)" if len(string) > limit else ""
    return literal(string[:limit]) + rest


def _abbreviate(string: str, limit: int) -> str:
    if len(string) <= limit:
        return to_text(string)
    return f"{to_text(string[:limit])}... ({len(string):,} bytes)"


class PrettyPrinter:
    """Reads the values of one cell's result, or one value.

    It runs no Lua code itself. `custom` may: it gives a value's own text, or None. Whatever is
    about to be spelled is added to `held`, which its owner can keep from the collector.
    """

    def __init__(
        self,
        vm: State,
        custom: Callable[[Value], str | None] = lambda _: None,
        held: list[Value] | None = None,
        allowance: int = MAX_TOTAL_ENTRIES,
    ) -> None:
        self._vm = vm
        self._custom = custom
        self._held = [] if held is None else held
        self._allowance = allowance
        self._own_texts: dict[Value, str | None] = {}
        self._sizes: dict[Table, int] = {}
        self._first_entries: dict[Table, list[tuple[Value, Value]]] = {}

    def result(self, value: Value) -> str:
        return fitted(self.results([value])[0])

    def brief(self, value: Value, width: int = 60) -> str:
        return one_line(self.read([value])[0], width)

    def results(self, values: Iterable[Value]) -> list[Node]:
        """As `lua -i` would print them, so a string is bare."""
        return self.read(values, is_result=True)

    def read(self, values: Iterable[Value], is_result: bool = False) -> list[Node]:
        """The values share one allowance."""
        values = list(values)
        self._held += values
        nodes = [self._node(value, (), is_result) for value in values]
        self._fill([node for node in nodes if node.kind == "table"])
        return nodes

    def open_objects(self, nodes: Iterable[Node]) -> None:
        """Read the fields behind each __tostring too. They are raw: no more Lua is run."""
        objects = [one for one in walk(nodes) if one.kind == "custom" and one.table is not None]
        PrettyPrinter(self._vm, allowance=self._allowance)._fill(objects)

    def _node(self, value: Value, enclosing: tuple[Table, ...], is_result: bool = False) -> Node:
        table = value if type(value) is Table else None
        if (text := self._own_text(value)) is not None:
            limit = MAX_STRING if is_result else MAX_NESTED_STRING
            node = Node("custom", _abbreviate(text, limit), table)
        elif type(value) is str:
            return Node("string", _abbreviate(value, MAX_STRING) if is_result else quote(value))
        elif table is None:
            text = _identity(value) if hasattr(value, "id") else show(self._vm, value).text
            return Node(type_name(value), text)
        elif table in enclosing:
            return Node("cycle", f"<cycle: {_identity(table)}>")
        else:
            name = _abbreviate(display_type_name(table), MAX_NESTED_STRING)
            node = Node("table", "{" if name == "table" else f"{name} {{", table)
        if table is not None:
            node.enclosing, node.size = enclosing, self._size(table)
        return node

    def _own_text(self, value: Value) -> str | None:
        """An object is asked once, however often it is shown."""
        if not hasattr(value, "id"):
            return self._custom(value)
        if value not in self._own_texts:
            self._own_texts[value] = self._custom(value)
        return self._own_texts[value]

    def _size(self, table: Table) -> int:
        if table not in self._sizes:
            self._sizes[table] = entry_count(table)
        return self._sizes[table]

    def _fill(self, tops: list[Node]) -> None:
        allowance = self._allowance
        # By the number of rivals and then by depth. Each group takes its turn, smallest first.
        waiting = defaultdict(list, {(1, 0): tops})
        while waiting and allowance > 0:
            rivals, depth = turn = min(waiting)
            group = sorted(waiting.pop(turn), key=lambda node: node.size)
            for position, node in enumerate(group):
                share = allowance // (len(group) - position + bool(waiting))
                self._read_entries(node, min(max(share, SMALLEST_SHARE), allowance))
                allowance -= len(node.entries)
                inner = [one for one in _children(node) if one.kind == "table" and one.size]
                if inner and depth + 1 < MAX_DEPTH:
                    waiting[rivals * len(inner), depth + 1] += inner

    def _read_entries(self, node: Node, most: int) -> None:
        table = node.table
        if table is None or not most:
            return
        if table not in self._first_entries:
            self._first_entries[table] = list(islice(entries(table), min(node.size, MAX_ENTRIES)))
            for entry in self._first_entries[table]:
                self._held += entry
        enclosing = (*node.enclosing, table)
        node.entries = [
            Entry(self._key(key, enclosing), self._node(value, enclosing))
            for key, value in self._first_entries[table][:most]
        ]

    def _key(self, key: Value, enclosing: tuple[Table, ...]) -> Node | None:
        if type(key) is str and len(key) <= MAX_NESTED_STRING and is_identifier(key):
            return Node("name", key)
        return None if key is None else self._node(key, enclosing)


def _identity(value: Value) -> str:
    return f"{_abbreviate(display_type_name(value), MAX_NESTED_STRING)}: {address(value)}"


def entries(table: Table) -> Iterator[tuple[Value, Value]]:
    """First the list part, with None for its keys, then the rest in `next`'s order."""
    length = 0
    while (value := table.get(length + 1)) is not None:
        length += 1
        yield None, value
    for key, value in table.items():
        if not (type(key) is int and 1 <= key <= length):
            yield key, value


def _children(node: Node) -> Iterator[Node]:
    return (one for entry in node.entries for one in entry if one is not None)


def walk(nodes: Iterable[Node]) -> list[Node]:
    """These nodes and all that they hold, level by level."""
    found = list(nodes)
    for node in found:
        found += _children(node)
    return found


def key_text(key: Node) -> str:
    return key.text if key.kind == "name" else f"[{flattened(key)}]"


def _labelled(node: Node) -> list[tuple[str, Node]]:
    rest = [("", Node("more", f"... {node.unread:,} more"))] if node.unread else []
    return [(entry.label, entry.value) for entry in node.entries] + rest


def flattened(node: Node) -> str:
    if node.kind != "table":
        return node.text
    if node.size and not node.entries:
        return node.text + "...}"
    return f"{node.text}{', '.join(label + flattened(one) for label, one in _labelled(node))}}}"


def one_line(node: Node, width: int) -> str:
    text = flattened(node)
    return text if len(text) <= width else text[: width - 3] + "..."


def fitted(node: Node, margin: str = "", taken: int = 0) -> str:
    """`node` on one line if it fits after `taken` columns, or else an entry to a line."""
    flat = flattened(node)
    if node.kind != "table" or not node.entries or taken + len(flat) <= WIDTH:
        return flat
    inner = margin + INDENT
    lines: list[str] = []
    can_join = False
    for label, item in _labelled(node):
        text = f"{label}{fitted(item, inner, len(inner + label) + 1)},"
        is_small = not label and (item.kind != "table" or bool(item.size and not item.entries))
        if is_small and can_join and len(lines[-1]) + 1 + len(text) <= WIDTH:
            lines[-1] += f" {text}"
        else:
            lines.append(inner + text)
        can_join = is_small
    return "\n".join([node.text, *lines, margin + "}"])
