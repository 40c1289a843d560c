"""The reachable heap in V8's `.heapsnapshot` format, which Chrome's DevTools opens.

Nodes and edges are flat lists of numbers, whose fields the file's header names. A reader works out
the dominators itself, from the edges that are not weak.
"""

from collections.abc import Iterator
from typing import Final

import msgspec

from lualens.gc.heap import State
from lualens.gc.references import Strength, Via
from lualens.observe.baseline import newest_id
from lualens.observe.memory.families import Families
from lualens.observe.memory.graph import ROOT, HeapGraph, identity
from lualens.observe.memory.retained import tree_edges
from lualens.observe.names import Namer
from lualens.observe.reachability import COLLECTABLE
from lualens.observe.values import place_of, shorten, show, variable_name
from lualens.observe.wording import joined, key_text, name_text
from lualens.python_gc import without_python_collector
from lualens.scalars import Value, to_text
from lualens.vm.execution.routine import Routine
from lualens.vm.functions import Closure, NativeClosure
from lualens.vm.table import Table

_NODE_FIELDS: Final = ("type", "name", "id", "self_size", "edge_count", "detachedness")
_NODE_TYPES: Final = (
    *("hidden", "array", "string", "object", "code", "closure", "regexp", "number", "native"),
    *("synthetic", "concatenated string", "sliced string", "symbol", "bigint", "object shape"),
)
_EDGE_TYPES: Final = ("context", "element", "property", "internal", "hidden", "shortcut", "weak")
_CONTEXT, _ELEMENT, _PROPERTY, _INTERNAL, _, _, _WEAK = range(len(_EDGE_TYPES))
_LONGEST_TEXT: Final = 1024
_LARGEST_INDEX: Final = 2**31 - 1


@without_python_collector()
def heap_snapshot(vm: State) -> bytes:
    return msgspec.json.encode(_Writer(HeapGraph(vm)).document())


class _Writer:
    def __init__(self, graph: HeapGraph) -> None:
        self._graph, self._families = graph, Families(graph)
        self._namer = Namer(graph.vm, graph.reach)
        self._texts: dict[str, int] = {}
        self._first_free_id = newest_id(graph.vm) + 1
        self._titles: dict[tuple[int, Value], str] = {}

    def document(self) -> dict[str, object]:
        graph, nodes, edges = self._graph, list[int](), list[int]()
        for node, targets in enumerate(tree_edges(graph)):
            one, first_edge = graph.nodes[node], len(edges)
            for kind, name, target in self._edges(node, targets):
                label = name if isinstance(name, int) else self._text(name)
                edges += kind, label, target * len(_NODE_FIELDS)
            kind_name, title = self._describe(node, one)
            count = (len(edges) - first_edge) // 3
            nodes += _NODE_TYPES.index(kind_name), self._text(title), self._id(node, one)
            nodes += graph.sizes[node], count, 0
        meta = {
            "node_fields": _NODE_FIELDS,
            "node_types": [_NODE_TYPES, "string", *["number"] * (len(_NODE_FIELDS) - 2)],
            "edge_fields": ("type", "name_or_index", "to_node"),
            "edge_types": [_EDGE_TYPES, "string_or_number", "node"],
            "location_fields": ("object_index", "script_id", "line", "column"),
        }
        counts = {"node_count": len(graph.nodes), "edge_count": len(edges) // 3}
        # Readers stream the file, and expect this order.
        return {
            "snapshot": {"meta": meta, **counts, "trace_function_count": 0},
            "nodes": nodes,
            "edges": edges,
            "locations": [],
            "strings": list(self._texts),
        }

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _id(self, node: int, one: Value) -> int:
        """The user's objects keep their ids. Whatever has none comes after them."""
        has_id = ROOT < node < self._graph.first_unlisted and one.id > 0
        return int(one.id if has_id else self._first_free_id + node)

    def _describe(self, node: int, one: Value) -> tuple[str, str]:
        """DevTools sorts objects into classes by this name."""
        if node == ROOT:
            return "synthetic", ""
        if type(one) is str:
            return "string", shorten(to_text(one[: 4 * _LONGEST_TEXT]), _LONGEST_TEXT)
        if type(one) in (Routine, Closure):
            prototype = one.prototype
            site = place_of(prototype.chunk_name, prototype.line_defined)
            title = f"{variable_name(prototype.name or 'function')} {site}"
            return "code" if type(one) is Routine else "closure", title
        if type(one) is NativeClosure:
            return "closure", one.name
        number, meta = self._families.of[node], getattr(one, "meta", None)
        if (family := self._families.family(number)) is None:
            return "object", self._name(one) or "(library)"
        if (number, meta) not in self._titles:
            given = meta and meta.hash.get("__name")
            name = (
                shorten(to_text(given[:200])) if type(given) is str else meta and self._name(meta)
            )
            words = (name or family.kind, family.variable, str(family.site or ""))
            self._titles[number, meta] = " ".join(filter(None, words))
        return "object", self._titles[number, meta]

    def _name(self, one: Value) -> str:
        name = self._namer.name(one)
        return "" if name is None else joined(*name.path) if name.is_path else name_text(name)

    def _edges(self, node: int, targets: list[int]) -> Iterator[tuple[int, str | int, int]]:
        """Each of `targets` keeps it alive. Other references are weak."""
        graph, holder = self._graph, self._graph.nodes[node]
        keeping, told = set(targets), set()
        is_object = ROOT < node < graph.first_unlisted
        for via, strength, labels, values in graph.reach.holdings(holder) if is_object else ():
            for label, value in zip(labels, values, strict=True):
                if type(value) not in COLLECTABLE and type(value) is not str:
                    continue
                if target := graph.numbers.get(identity(value)):
                    kind, name = self._label(holder, via, label)
                    is_strong = strength is Strength.STRONG or type(value) is str
                    if target in keeping and is_strong:
                        told.add(target)
                        yield kind, name, target
                    else:
                        yield _WEAK, str(name), target
        for place, target in enumerate(dict.fromkeys(targets)):
            if target not in told:
                yield (
                    (_ELEMENT, place, target)
                    if node == ROOT
                    else (_INTERNAL, self._role(node, target), target)
                )

    def _role(self, node: int, target: int) -> str:
        """Of an edge that is none of its holder's values."""
        one = self._graph.nodes[target]
        if type(one) is Routine:
            return "code"
        if type(holder := self._graph.nodes[node]) is Routine:
            return "constant"
        is_key = type(holder) is Table and holder.hash.get(one) is not None
        return "key" if is_key else "paired in a weak table"

    def _label(self, holder: Value, via: Via, label: Value) -> tuple[int, str | int]:
        if via is Via.FIELD and type(label) is int and 0 <= label <= _LARGEST_INDEX:
            return _ELEMENT, label
        if via is Via.FIELD and type(label) is str:
            return _PROPERTY, to_text(label[:_LONGEST_TEXT])
        if via is Via.FIELD:
            return _PROPERTY, key_text(show(self._graph.vm, label))
        if via is Via.UPVALUE:
            return _CONTEXT, variable_name(holder.prototype.upvalues[label - 1].name)
        return (_CONTEXT, variable_name(label)) if via is Via.LOCAL else (_INTERNAL, via.value)
