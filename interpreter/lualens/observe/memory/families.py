"""The nodes of a graph sorted into those that are alike, and what to give `%why` for them."""

from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from itertools import compress, count, islice
from typing import Final

from msgspec.structs import replace

from lualens.gc.references import Via
from lualens.gc.sizes import LONGEST_SHORT_STRING
from lualens.observe.memory.graph import ROOT, HeapGraph
from lualens.observe.model import Family, Place
from lualens.observe.reachability import COLLECTABLE, is_users
from lualens.observe.values import LONGEST_NAME, family_of, is_identifier, literal
from lualens.scalars import Value
from lualens.vm.names import global_name


class Part(StrEnum):
    """Of the heap's bytes."""

    OBJECTS = "objects"  # the user's
    STRINGS = "strings"
    CODE = "code"
    STACKS = "stacks"
    LIBRARY = "library"  # with the state itself
    GARBAGE = "garbage"
    GROWTH = "growth"  # of tables that were there before
    REST = "rest"  # whatever there is no room to list


LIBRARY, STRINGS, CODE = range(3)
FIRST_USERS: Final = 3
LIBRARY_HANDLE: Final = "package.loaded"


class Families:
    """`of[node]` is LIBRARY, STRINGS, CODE, or the number of one of the user's families."""

    def __init__(self, graph: HeapGraph) -> None:
        self.graph = graph
        numbers: dict[Family, int] = {}
        # A site is slow to hash, and many objects share one.
        by_origin: dict[type, dict[int, int]] = {kind: {} for kind in COLLECTABLE}
        self.of = [LIBRARY]
        for one in islice(graph.nodes, 1, graph.first_unlisted):
            if (number := by_origin[type(one)].get(id(one.site))) is None:
                family = replace(family_of(graph.vm, one, is_garbage=False), module="")
                number = numbers.setdefault(family, FIRST_USERS + len(numbers))
                by_origin[type(one)][id(one.site)] = number
            self.of.append(number)
        self._families = list(numbers)
        # Only what has no line of its own can be the library's or a cell's.
        unsure = {n for one, n in numbers.items() if not (one.site and one.site.line)}
        for node in compress(count(), map(unsure.__contains__, self.of)):
            if not is_users(graph.vm, graph.nodes[node]):
                self.of[node] = LIBRARY
        unlisted = graph.nodes[graph.first_unlisted :]
        self.of += [STRINGS if type(one) is str else CODE for one in unlisted]

    def family(self, number: int) -> Family | None:
        return self._families[number - FIRST_USERS] if number >= FIRST_USERS else None

    def part(self, number: int) -> Part:
        return (Part.LIBRARY, Part.STRINGS, Part.CODE, Part.OBJECTS)[min(number, FIRST_USERS)]

    def sort(self, nodes: Iterable[int]) -> dict[int, list[int]]:
        found: dict[int, list[int]] = defaultdict(list)
        numbers = self.of
        for node in nodes:
            found[numbers[node]].append(node)
        return dict(found)

    def handle(self, node: int) -> str:
        """What `%why` takes for this node, or else for the nearest thing that holds it."""
        graph = self.graph
        one = graph.nodes[node]
        if type(one) is str and len(one) <= LONGEST_SHORT_STRING:
            return literal(one)
        if type(one) is str and (path := _path_of_string(graph, node)):
            return path
        while node >= graph.first_unlisted:
            node = graph.parents[node]
        return LIBRARY_HANDLE if node == ROOT else object_handle(graph, graph.nodes[node])

    def group_handle(self, number: int, example: int) -> str:
        site = (family := self.family(number)) and family.site
        return str(site) if site and _can_be_typed(site) else self.handle(example)


def _path_of_string(graph: HeapGraph, node: int) -> str | None:
    vm, (number, (via, _, label, _)) = graph.vm, graph.last_reference(node)
    holder = graph.nodes[number]
    if via is Via.LOCAL and holder is vm.main_thread:
        # A later local of that name may hide it.
        return (
            str(label) if dict(vm.notebook.named_values()).get(label) is graph.nodes[node] else None
        )
    table = (
        f"(#{holder.id})"
        if holder.id > 0
        else "_G"
        if holder is vm.globals
        else global_name(vm, holder)
    )
    if via is not Via.FIELD or not table:
        return None
    if type(label) is int:
        return f"{table}[{label}]"
    return f"{table}.{label}" if is_identifier(label) and len(label) <= LONGEST_NAME else None


def object_handle(graph: HeapGraph, one: Value) -> str:
    if one.id > 0:
        return f"#{one.id}"
    if one is graph.vm.main_thread:
        return "(coroutine.running())"
    return "_G" if one is graph.vm.globals else LIBRARY_HANDLE


def _can_be_typed(site: Place) -> bool:
    """A chunk that `load` made is named by its own code."""
    return site.line > 0 and site.chunk.isprintable() and not site.chunk.endswith('"]')
