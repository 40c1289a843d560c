"""Which tables are the nodes of a list or a tree, told from how they refer to each other."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Final

from lualens.observe.model import NIL, Holder, Kind, Link, Shown

# Structure cannot tell left from right, or which way a doubly linked list runs. Custom can.
_SPELLED_SIDES: Final = (
    ("left", "right"),
    ("izquierda", "derecha"),
    ("izquierdo", "derecho"),
    ("izq", "der"),
)
_SIDES: Final = (*_SPELLED_SIDES, ("l", "r"), ("lhs", "rhs"), ("lo", "hi"), ("low", "high"))
_SIDE_NAMES: Final = frozenset(name for pair in _SIDES for name in pair)
_FORWARD: Final = ("next", "nxt", "succ", "cdr", "rest", "siguiente", "sig", "resto")
_BACKWARD: Final = ("prev", "previous", "pred", "back", "parent", "up", "anterior", "ant", "padre")
_MOST_BRANCHES: Final = 8


def index_of(link: Link) -> int | None:
    text = link.key.text if link.key else ""
    return int(text) if text.removeprefix("-").isdecimal() else None


def field_of(link: Link) -> str:
    """Its key, if that is a name."""
    text = link.key.text if link.key and not link.key.length else ""
    return text[1:-1] if text.startswith('"') and text[1:-1].isidentifier() else ""


def entries_of(table: Holder) -> list[Link]:
    return [link for link in table.links if link.key and link.value != NIL]


def link_name(table: Holder, link: Link) -> str:
    """Its key, if that could be a node's link: a name, or an index of a pair like `{1, rest}`."""
    is_pair = table.link_count <= 2 and index_of(link) in (1, 2)
    return f"[{index_of(link)}]" if is_pair else field_of(link)


def is_link_name(name: str) -> bool:
    """By custom, so that its absence is worth a row."""
    return name in (*_FORWARD, *_BACKWARD, *_SIDE_NAMES)


class Shapes:
    def __init__(self, tables: Mapping[int, Holder], named: Collection[int | None]) -> None:
        """The `named` are those that the user knows by themselves."""
        self._tables = tables
        self._fields = {
            key: {name: one.value for one in entries_of(table) if (name := link_name(table, one))}
            for key, table in tables.items()
        }
        # By node: the fields that lead on, in the order to draw them, and those that lead back.
        self.forward: dict[int, list[str]] = {}
        self.backward: dict[int, list[str]] = {}
        for nodes, links in self._linked_groups():
            self._orient(nodes, links)
        # The tables that only list a node's children or neighbours, and are drawn in its card.
        self.branch_lists = self._branch_lists(named)

    def is_list(self, node: int) -> bool:
        forward = self.forward.get(node, ())
        return len(forward) == 1

    def _table_in(self, node: int, field: str) -> int | None:
        value = self._fields[node].get(field, NIL)
        return value.id if value.id in self._tables else None

    def _leads_to_node(self, node: int, field: str, other: int) -> bool:
        def data(one: int) -> set[str]:
            return {key for key, value in self._fields[one].items() if value.kind is not Kind.TABLE}

        if field.startswith("__") or not self._fields[other] or node == other:
            return False
        if field.startswith("["):
            is_nested = self._tables[node].link_count == self._tables[other].link_count == 1
            is_nested &= self._table_in(other, field) is not None
            return is_nested or (bool(data(node)) and data(node) == data(other))
        if field in _SIDE_NAMES or self._table_in(other, field):
            return True
        if field in _FORWARD + _BACKWARD and self._fields[node].keys() & self._fields[other]:
            return True
        return bool(data(node)) and data(node) == data(other)

    def _linked_groups(self) -> Iterator[tuple[list[int], list[tuple[int, str, int]]]]:
        links = [
            (node, field, other)
            for node, fields in self._fields.items()
            for field in fields
            if (other := self._table_in(node, field)) and self._leads_to_node(node, field, other)
        ]
        group = {node: {node} for node in self._tables}
        for node, _, other in links:
            if group[node] is not group[other]:
                group.update(dict.fromkeys(merged := group[node] | group[other], merged))
        by_group = defaultdict(list)
        for link in links:
            by_group[min(group[link[0]])].append(link)
        return ((sorted(group[first]), found) for first, found in by_group.items())

    def _orient(self, nodes: list[int], links: list[tuple[int, str, int]]) -> None:
        fields = list(dict.fromkeys(field for _, field, _ in links))
        fields.sort(key=lambda field: (field not in _FORWARD, field in _BACKWARD))
        forward: list[str] = []
        for field in fields:
            # A field leads back if it only ever returns along those that lead on.
            returns = (
                any(self._table_in(other, one) == node for one in forward)
                for node, name, other in links
                if name == field
            )
            if not (
                forward and (field in _BACKWARD or (field not in _SIDE_NAMES and all(returns)))
            ):
                forward.append(field)
        backward = [field for field in fields if field not in forward]
        for left, right in _SIDES:
            others = [one for one in forward if one not in (left, right)]
            if len(others) < len(forward) and ((left, right) in _SPELLED_SIDES or not others):
                forward = [left, *others, right]
        # Two tables and one reference are no list, unless its name says so.
        if len(links) == 1 and forward[0] not in (*_FORWARD, *_SIDE_NAMES):
            return
        if len(forward) <= _MOST_BRANCHES:
            self.forward |= dict.fromkeys(nodes, forward)
            self.backward |= dict.fromkeys(nodes, backward)

    def _branch_lists(self, named: Collection[int | None]) -> set[int]:
        def members(table: int) -> list[Shown]:
            return [link.value for link in entries_of(self._tables[table])]

        ends = [end for one in self._tables.values() for k in one.links for end in (k.key, k.value)]
        held = [end.id for end in ends if end and end.id]
        lists = [
            (node, field, table)
            for node, fields in self._fields.items()
            for field in fields
            if (table := self._table_in(node, field)) and not field.startswith("__")
            if table not in named and table not in self.forward and held.count(table) == 1
            if len(members(table)) == self._tables[table].link_count <= _MOST_BRANCHES
            if all(link.key and not link.key.kind for link in self._tables[table].links)
            if all(one.kind is Kind.TABLE for one in members(table))
        ]
        recurring = {
            field
            for _, field, table in lists
            for member in members(table)
            if member.id in self._tables and self._table_in(member.id or 0, field)
        }
        # A card has room for the arrows of only one.
        chosen = {node: table for node, field, table in lists if field in recurring}
        return {
            table
            for node, table in chosen.items()
            if table not in chosen and (node not in self.forward or self.is_list(node))
        }
