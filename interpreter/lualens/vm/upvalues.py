"""Upvalues: how a closure reaches a variable of an enclosing function.

An upvalue is a pointer, `store[position]`. While the variable is alive the upvalue is *open*, and
points at its slot in the stack. When the variable leaves the stack the upvalue is *closed*: the
value is copied into a cell of its own, and the pointer moves there. No closure is touched.

Each thread lists its open upvalues in order of slot, with at most one for a slot. That is how two
closures over one variable come to share one upvalue.
"""

from __future__ import annotations

from bisect import bisect_right
from operator import attrgetter
from typing import TYPE_CHECKING, Final

from lualens.scalars import Value
from lualens.vm.interrupts import uninterruptible
from lualens.vm.objects import BLACK, Collectable, Site

if TYPE_CHECKING:
    from lualens.vm.machine import Machine

# Why an upvalue closed. The first four are Lua's ways out of a scope.
END_OF_BLOCK: Final = "end of block"
RETURN: Final = "return"
JUMP: Final = "break or goto"
ERROR: Final = "error"
COROUTINE_CLOSED: Final = "coroutine closed"
COROUTINE_COLLECTED: Final = "coroutine collected"
REDECLARED: Final = "redeclared"
UNDECLARED: Final = "declaration removed"
BORN_CLOSED: Final = "made by load"


class Upvalue(Collectable):
    __slots__ = ("closed_by", "position", "store")
    store: list[Value]  # the slots of a frame while open, its own cell once closed
    position: int
    closed_by: str | None  # None while open

    @property
    def value(self) -> Value:
        return self.store[self.position]


def upvalues_for(
    vm: Machine,
    sources: tuple[tuple[int, Site | None], ...],
    slots: list[Value],
    enclosing: list[Upvalue],
) -> list[Upvalue]:
    """A new closure captures variables of the running function, and shares upvalues of that one."""
    found = []
    for position, site in sources:
        found.append(enclosing[position] if site is None else capture(vm, slots, position, site))
    return found


@uninterruptible
def capture(vm: Machine, slots: list[Value], register: int, site: Site) -> Upvalue:
    """The open upvalue of a variable of the running function, made if it has none yet."""
    open_list = vm.thread.open_upvalues
    place = len(open_list)
    if place > 255 and slots is vm.notebook.slots:  # no other frame can have so many
        place = bisect_right(open_list, register, key=attrgetter("position"))
    while place and (above := open_list[place - 1]).store is slots and above.position >= register:
        if above.position == register:
            return above
        place -= 1
    upvalue = vm.heap.new_upvalue(slots, register, site)
    open_list.insert(place, upvalue)
    return upvalue


@uninterruptible
def close_from(vm: Machine, slots: list[Value], register: int, reason: str) -> None:
    """Close the running function's upvalues from `register` up."""
    open_list = vm.thread.open_upvalues
    while open_list and (top := open_list[-1]).store is slots and top.position >= register:
        close(vm, open_list.pop(), reason)


def close(vm: Machine, upvalue: Upvalue, reason: str) -> None:
    value = upvalue.store[upvalue.position]
    upvalue.store = [value]
    upvalue.position = 0
    upvalue.closed_by = reason
    if upvalue.color == BLACK:
        vm.heap.forward_barrier(upvalue, value)
    if vm.followers:
        for listener in vm.followers:
            listener.upvalue_closed(upvalue)


def set_value(vm: Machine, upvalue: Upvalue, value: Value) -> None:
    if upvalue.color == BLACK:
        vm.heap.forward_barrier(upvalue, value)
    upvalue.store[upvalue.position] = value
