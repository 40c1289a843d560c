"""A node of the graph as a fact: what it is, what the program calls it, and the way to it."""

from typing import Final

from lualens.gc.references import Via
from lualens.observe.memory.families import Families
from lualens.observe.memory.graph import ROOT
from lualens.observe.model import Fact, Link, Shown
from lualens.observe.observer import Observer
from lualens.observe.reading import Detail
from lualens.observe.values import is_identifier
from lualens.vm.functions import Closure
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

_STEPS_AT_EACH_END: Final = 5
DETAIL: Final = Detail(whole_table=0, first_entries=3, first_held=0, leading=0)


class Subject(Fact, frozen=True):
    value: Shown
    handle: str  # for `%why`
    # If its name starts at an upvalue or at a coroutine's local: that closure or coroutine.
    owner: Shown | None = None
    label: Link | None = None  # of a string: the reference to it


class Route(Fact, frozen=True):
    """A shortest path from a root."""

    start: Shown
    links: tuple[Link, ...]
    gap: int = 0  # references left out of the middle
    starts_at_variable: bool = False  # the first is a global, or a local of the main thread


class Describer:
    def __init__(self, observer: Observer, families: Families) -> None:
        self.families = families
        self.graph = families.graph
        self.reader = observer.reader(self.graph.reach, DETAIL)

    def subject(self, node: int) -> Subject:
        """Of an object or a string."""
        graph, reader = self.graph, self.reader
        one, handle = graph.nodes[node], self.families.handle(node)
        if type(one) is str:
            holder, reference = graph.last_reference(node)
            return Subject(
                reader.shown(one), handle, None, reader.link(graph.nodes[holder], reference)
            )
        return Subject(reader.named(one), handle, self._owner(node))

    def _owner(self, node: int) -> Shown | None:
        graph = self.graph
        one = graph.nodes[node]
        name = self.reader.names.get(one.id)
        if name is None or not name.is_path or (type(one) is Closure and one.prototype.name):
            return None
        for _ in range(len(name.path) - (type(one) is Upvalue)):
            node = graph.parents[node]
        start = graph.nodes[node]
        if type(start) is Upvalue:
            start = graph.nodes[graph.parents[node]]
        elif type(start) is not Thread:
            return None
        return None if start is graph.vm.main_thread else self.reader.named(start)

    def route(self, node: int) -> Route:
        graph, path = self.graph, [node]
        while graph.parents[path[-1]] != ROOT:
            path.append(graph.parents[path[-1]])
        steps = [one for one in path[-2::-1] if one < graph.first_unlisted or one == node]
        gap = max(len(steps) - 2 * _STEPS_AT_EACH_END, 0)
        del steps[_STEPS_AT_EACH_END : _STEPS_AT_EACH_END + gap]
        links = []
        for step in steps:
            holder, reference = graph.last_reference(step)
            target = None if reference.via is Via.CODE else reference.target
            links.append(self.reader.link(graph.nodes[holder], reference._replace(target=target)))
        start = graph.nodes[path[-1]]
        is_variable = bool(links) and (
            (links[0].via is Via.LOCAL and start is graph.vm.main_thread)
            or (
                start is graph.vm.globals and is_identifier(graph.last_reference(steps[0])[1].label)
            )
        )
        return Route(self.reader.named(start), tuple(links), gap, is_variable)
