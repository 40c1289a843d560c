"""Values as text: tables spelled out the way one would type them, and big things abbreviated.

Spelling takes two steps. A value first becomes a tree of text, within an allowance of entries, so
that the work is bounded however big or tangled the value is. The tree is then fitted to lines.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from lualens.gc.heap import State
from lualens.observe.values import entry_count, is_identifier, literal, show
from lualens.scalars import Value, to_text
from lualens.vm.table import Table
from lualens.vm.values import address, display_type_name

WIDTH = 80
INDENT = "  "
MAX_DEPTH = 8
MAX_ENTRIES = 100  # of one table
MAX_TOTAL_ENTRIES = 1000
MAX_NESTED_STRING = 200
MAX_STRING = 10_000


@dataclass
class _Braces:
    opening: str
    entries: list[tuple[str, "str | _Braces"]]  # each with what goes before it, such as "x = "


def quote(string: str, limit: int = MAX_NESTED_STRING) -> str:
    rest = f"... ({len(string):,} bytes)" if len(string) > limit else ""
    return literal(string[:limit]) + rest


def _abbreviate(string: str, limit: int) -> str:
    if len(string) <= limit:
        return to_text(string)
    return f"{to_text(string[:limit])}... ({len(string):,} bytes)"


class PrettyPrinter:
    """Spells one cell's result, or one value.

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
        self._enclosing: list[Table] = []

    def result(self, value: Value) -> str:
        """As `lua -i` would print it, so a string is bare."""
        text = self._custom(value)
        if text is None and type(value) is str:
            text = value
        if text is not None:
            return _abbreviate(text, MAX_STRING)
        return _fit(self._plain(value), "", 0)

    def brief(self, value: Value, width: int = 60) -> str:
        """On one line."""
        text = _flatten(self._tree(value))
        return text if len(text) <= width else text[: width - 3] + "..."

    def _tree(self, value: Value) -> str | _Braces:
        text = self._custom(value)
        return self._plain(value) if text is None else _abbreviate(text, MAX_NESTED_STRING)

    def _plain(self, value: Value) -> str | _Braces:
        if type(value) is str:
            return quote(value)
        if type(value) is Table:
            return self._table(value)
        return _identity(value) if hasattr(value, "id") else show(self._vm, value).text

    def _table(self, table: Table) -> str | _Braces:
        if any(table is outer for outer in self._enclosing):
            return f"<cycle: {_identity(table)}>"
        kind = _abbreviate(display_type_name(table), MAX_NESTED_STRING)
        opening = "{" if kind == "table" else f"{kind} {{"
        if len(self._enclosing) >= MAX_DEPTH or self._allowance <= 0:
            return opening + ("...}" if any(table.items()) else "}")
        # Taken before going deeper, so that one huge field does not hide its neighbours.
        shown = list(islice(_entries(table), min(MAX_ENTRIES, self._allowance)))
        self._allowance -= len(shown)
        hidden = entry_count(table) - len(shown)
        for entry in shown:
            self._held += entry
        self._enclosing.append(table)
        entries = [(self._label(key), self._tree(value)) for key, value in shown]
        self._enclosing.pop()
        if hidden:
            entries.append(("", f"... {hidden:,} more"))
        return _Braces(opening, entries)

    def _label(self, key: Value) -> str:
        if key is None:
            return ""
        if type(key) is str and len(key) <= MAX_NESTED_STRING and is_identifier(key):
            return f"{key} = "
        return f"[{_flatten(self._tree(key))}] = "


def _identity(value: Value) -> str:
    return f"{_abbreviate(display_type_name(value), MAX_NESTED_STRING)}: {address(value)}"


def _entries(table: Table) -> Iterator[tuple[Value, Value]]:
    """First the list part, with None for its keys, then the rest in `next`'s order."""
    length = 0
    while (value := table.get(length + 1)) is not None:
        length += 1
        yield None, value
    for key, value in table.items():
        if not (type(key) is int and 1 <= key <= length):
            yield key, value


def _flatten(tree: str | _Braces) -> str:
    if isinstance(tree, str):
        return tree
    return f"{tree.opening}{', '.join(label + _flatten(item) for label, item in tree.entries)}}}"


def _fit(tree: str | _Braces, margin: str, taken: int) -> str:
    """`tree` on one line if it fits after `taken` columns, or else an entry to a line."""
    flat = _flatten(tree)
    if isinstance(tree, str) or not tree.entries or taken + len(flat) <= WIDTH:
        return flat
    inner = margin + INDENT
    lines: list[str] = []
    can_join = False
    for label, item in tree.entries:
        text = f"{label}{_fit(item, inner, len(inner + label) + 1)},"
        is_small = not label and isinstance(item, str)
        if is_small and can_join and len(lines[-1]) + 1 + len(text) <= WIDTH:
            lines[-1] += f" {text}"
        else:
            lines.append(inner + text)
        can_join = is_small
    return "\n".join([tree.opening, *lines, margin + "}"])
