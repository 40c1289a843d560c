"""Closures that hold far more than they use: an upvalue keeps a whole value, not the parts read."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Final, NamedTuple

from lualens.compiler.bytecode import Op, Prototype
from lualens.observe.memory.graph import HeapGraph
from lualens.observe.model import Fact, Place, Shown
from lualens.observe.values import place_of, show, variable_name
from lualens.scalars import Value
from lualens.vm.functions import Closure
from lualens.vm.table import Table
from lualens.vm.upvalues import Upvalue

_LEAST_UNUSED: Final = 512  # bytes, in one upvalue
_TIMES_THE_USED: Final = 4
_MOST_TOLD: Final = 3
_MOST_KEYS: Final = 4
_METAMETHODS: Final = ("__index", "__newindex", "__len")  # they are given the whole table


class Capture(Fact, frozen=True):
    """The upvalues of one variable, whose closures use only some fields, or only the length."""

    function: Place
    variable: str
    keys: tuple[Shown, ...]
    key_count: int
    count: int
    unused_bytes: int
    handle: str  # for `%why`


class _Use(NamedTuple):
    closure: Closure
    keys: frozenset[Value]
    unused: int
    upvalue: Upvalue


def wasteful_captures(
    graph: HeapGraph, nodes: Iterable[int], weights: Sequence[int]
) -> tuple[Capture, ...]:
    """Of the upvalues among `nodes`. `weights` are the bytes on and beyond each node."""
    sharers: dict[Value, list[Closure]] = {
        graph.nodes[node]: []
        for node in nodes
        if weights[node] > _LEAST_UNUSED and type(graph.nodes[node]) is Upvalue
        if graph.nodes[node].closed_by
    }
    for closure in graph.nodes if sharers else ():
        for upvalue in closure.upvalues if type(closure) is Closure else ():
            if upvalue in sharers:
                sharers[upvalue].append(closure)
    keys_used, found = cache(_keys_used), defaultdict(list)
    for upvalue, closures in sharers.items():
        uses = [keys_used(one.prototype, one.upvalues.index(upvalue)) for one in closures]
        if uses and None not in uses and _is_plain(upvalue.value):
            keys = frozenset().union(*filter(None, uses))
            used = sum(
                weights[node] for key in keys if (node := graph.find(upvalue.value.get(key)))
            )
            unused = weights[graph.numbers[upvalue.value]] - used
            if unused > max(_TIMES_THE_USED * used, _LEAST_UNUSED):
                found[upvalue.site].append(_Use(closures[0], keys, unused, upvalue))
    captures = [_capture(graph, uses) for uses in found.values()]
    return tuple(sorted(captures, key=lambda one: -one.unused_bytes)[:_MOST_TOLD])


def _capture(graph: HeapGraph, uses: list[_Use]) -> Capture:
    closure, _, _, upvalue = uses[0]
    prototype, keys = closure.prototype, {key for use in uses for key in use.keys}
    return Capture(
        place_of(prototype.chunk_name, prototype.line_defined),
        variable_name(prototype.upvalues[closure.upvalues.index(upvalue)].name),
        tuple(show(graph.vm, key) for key in sorted(keys, key=str)[:_MOST_KEYS]),
        len(keys),
        len(uses),
        sum(use.unused for use in uses),
        f"#{upvalue.id}",
    )


def _is_plain(value: Value) -> bool:
    if type(value) is not Table:
        return False
    handlers = (value.meta.hash.get(name) for name in _METAMETHODS) if value.meta else ()
    return all(one is None or type(one) is Table for one in handlers)


def _keys_used(prototype: Prototype, place: int) -> frozenset[Value] | None:
    """The constant keys under which the code indexes an upvalue. None if it does more with it."""
    passed_on = (one for child in prototype.children for one in child.upvalues if not one.in_stack)
    if any(one.position == place for one in passed_on):
        return None
    keys = set()
    for this, following in pairwise(prototype.code):
        if this.op is Op.GETTABUP and this.b == place:
            keys.add(prototype.constants[this.c])
        elif this.op is Op.SETTABUP and this.a == place:
            keys.add(prototype.constants[this.b])
        elif this.op is Op.GETUPVAL and this.b == place:
            if following.op not in (Op.LEN, Op.GETI) or not following.a == following.b == this.a:
                return None
            keys.update([following.c] * (following.op is Op.GETI))
    return frozenset(keys)
