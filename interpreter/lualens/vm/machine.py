"""One Lua state, and what the library and the host do with it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Final, Self
from weakref import WeakKeyDictionary, WeakValueDictionary

from lualens.compiler.bytecode import Op, Prototype
from lualens.compiler.instructions import FORMS, is_constant
from lualens.dialect import Dialect
from lualens.numbers import format_number
from lualens.scalars import FALSE, TRUE, Value
from lualens.vm import (
    borders,
    calls,
    entry,
    indexing,
    names,
    operators,
    probes,
    stack_sizes,
    stacks,
    upvalues,
)
from lualens.vm.events import Listener
from lualens.vm.execution import runtime, stepping
from lualens.vm.execution.routine import PATIENCE, Routine
from lualens.vm.functions import Closure
from lualens.vm.host import Host, ModuleWatcher, say
from lualens.vm.interrupts import uninterruptible
from lualens.vm.memory import Memory, Overhead
from lualens.vm.native import library_error
from lualens.vm.notebook_frame import NotebookFrame
from lualens.vm.objects import BLACK, Collectable, Site, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.values import TYPE_NAMES, address

if TYPE_CHECKING:
    from lualens.syntax.errors import Fault
    from lualens.vm.counting import Profile
    from lualens.vm.greenlets import Runners

_AS_NEW_FIELD: Final = {(Op.SETFIELD, "S")}
_AS_FIELD: Final = {(op, "S") for op in (*names.READS_TABLE, *names.WRITES_TABLE)}


class Machine:
    def __init__(self, dialect: Dialect, host: Host, make_heap: Callable[[Self], Memory]) -> None:
        self.dialect = dialect
        self.host = host
        self.listeners: tuple[Listener, ...] = ()
        self.followers: tuple[Listener, ...] = ()  # those of them that follow instructions
        self.watching = False  # someone wants to see each instruction
        self.line_listener: Listener | None = None  # these two say which `probes` are wanted
        self.profile: Profile | None = None
        self.routines: WeakValueDictionary[int, Routine] = WeakValueDictionary()
        self.bound: set[Closure] = set()  # those that have a translation of their own
        self.call_watched = stepping.call  # for `calls`, which `stepping` itself needs
        self.eager = False  # translate every function at its first call; for tests
        self.patience = PATIENCE  # tests lower it, so that guesses are made early and miss often
        # Some chunk may call `collectgarbage("count")`. Only then is it worth the time to count
        # what only waits for the collector, such as a stack's spare room or the text of a number.
        self.reads_count = False
        self._unseen_names = {"collectgarbage", "count"}
        self.interrupt_pending = False
        self.warnings_on = False
        self.last_fault: Fault | None = None  # of a chunk that did not load; for the host's hints
        self.entry_frame: FrameType | None = None  # where the host called into Lua
        self.stack_credit = 0  # see `stacks`
        self.deep_threads: dict[Thread, int] = {}  # and the recursion limit that each needs
        self.tail_credit = self.tail_allowance = stacks.TAIL_CREDIT  # see `calls`
        self.tail_call: tuple[Closure, tuple[Value, ...]] | None = None
        self.type_metatables: dict[str, Table | None] = {}
        self.handlers_running = 0
        self.handling_overflow = False
        self.finalizing: Collectable | None = None  # whose `__gc` is running
        # The iterators of `pairs` and `ipairs`, which a `for` need not really call.
        self.next_function: Value = None
        self.ipairs_step: Value = None
        self.runners: Runners | None = None  # until the first resume
        self.runner_depth = 0  # how deep the stack was then
        self.chunk_overheads: WeakKeyDictionary[Prototype, Overhead] = WeakKeyDictionary()
        self.notebook = NotebookFrame(self)
        self.module_watcher: ModuleWatcher | None = None
        from_middle = dialect.runtime.border_from_middle
        self.border = borders.border_near_hint if from_middle else borders.border_from_end

        self.heap = heap = make_heap(self)
        self.thread = self.main_thread = heap.new_thread(None)
        self.main_thread.status = "running"
        self.main_thread.calls = stack_sizes.HOST_CALLS
        self.main_thread.top = stack_sizes.HOST_SLOTS
        self.globals = heap.new_table()
        self.loaded = heap.new_table()  # package.loaded
        self.registry = heap.new_table(3)
        self.registry.set(heap, dialect.runtime.registry_main_thread, self.main_thread)
        self.registry.set(heap, 2, self.globals)
        self.registry.set(heap, "_LOADED", self.loaded)
        self.runtime = runtime.namespace(self)

    # For the host.

    def instantiate(self, prototype: Prototype) -> Closure:
        """A closure of a chunk's main function, with the globals as its first upvalue."""
        routine = Routine(self, prototype)
        prototypes = routine.reserve_chunk()
        closure = self.heap.new_closure(routine, [])
        self.heap.count_code(prototypes)
        self.thread.held.append(closure)
        for descriptor in prototype.upvalues:
            value = None if closure.upvalues else self.globals
            upvalue = self.heap.new_upvalue([value], 0, Site(prototype, 0, descriptor.name))
            upvalue.closed_by = upvalues.BORN_CLOSED
            closure.upvalues.append(upvalue)
            if closure.color == BLACK:
                self.heap.forward_barrier(closure, upvalue)
        self.thread.held.pop()
        return closure

    def notice_constants(self, prototype: Prototype) -> None:
        if not self.reads_count:
            found = self._unseen_names.intersection(prototype.constants)
            # Linters and compilers list every global in a table, and call none of them by that.
            if "collectgarbage" in found and _uses(prototype, "collectgarbage") == _AS_NEW_FIELD:
                found.remove("collectgarbage")
            if "count" in found and _uses(prototype, "count") <= _AS_FIELD:
                found.remove("count")
            self._unseen_names -= found
            if not self._unseen_names:
                self.reads_count = self.runtime["reads_count"] = True
                probes.refresh(self)

    def protect(self, function: Value, arguments: tuple[Value, ...] = ()) -> tuple[Value, ...]:
        """Call into Lua. Raises LuaError, Interrupted or LuaExit, after unwinding."""
        return entry.run_for_host(self, lambda: calls.call_nested(self, function, arguments))

    def close(self) -> None:
        """End the state: every object that is marked for finalization is finalized."""
        entry.run_for_host(self, self.heap.close)

    def warn(self, message: str) -> None:
        if self.warnings_on:
            say(self.host.stderr, f"Lua warning: {message}\n")

    def add_listener(self, listener: Listener) -> None:
        if listener not in self.listeners:
            self._set_listeners((*self.listeners, listener))

    def remove_listener(self, listener: Listener) -> None:
        self._set_listeners(tuple(one for one in self.listeners if one is not listener))

    @uninterruptible
    def _set_listeners(self, listeners: tuple[Listener, ...]) -> None:
        self.listeners = listeners
        self.followers = tuple(one for one in listeners if one.follows_instructions)
        self.refresh_watching()

    def refresh_watching(self) -> None:
        thread = self.thread
        hooked = thread.hook is not None and not thread.in_hook
        self.watching = self.runtime["watching"] = hooked or bool(self.followers)

    # For natives. Like real Lua's C functions, they cannot be yielded across.

    @contextlib.contextmanager
    def boundary(self) -> Iterator[None]:
        """Lua code that runs inside this block cannot yield out of it."""
        thread = self.thread
        thread.boundaries += 1
        try:
            yield
        finally:
            thread.boundaries -= 1

    def call(self, function: Value, arguments: tuple[Value, ...]) -> tuple[Value, ...]:
        thread = self.thread
        thread.boundaries += 1
        try:
            return calls.call_nested(self, function, arguments)
        finally:
            thread.boundaries -= 1

    def call_for_value(self, function: Value, arguments: tuple[Value, ...]) -> Value:
        results = self.call(function, arguments)
        return results[0] if results else None

    @contextlib.contextmanager
    def predicate(self, function: Value) -> Iterator[Callable[[Value, Value], bool]]:
        """A Lua function of two values as a Python one, cheap to call many times."""

        def holds(a: Value, b: Value) -> bool:
            result: Value
            if self.watching:
                result = calls.call(self, function, (a, b))
            else:
                result = function.code(function, a, b)
            if type(result) is tuple:
                result = calls.first_result(self, result)
            return result is not None and result is not FALSE

        with self.boundary():
            thread = calls.nest(self)
            yield holds
            thread.nesting -= 1

    def index(self, container: Value, key: Value) -> Value:
        """`container[key]`, with metamethods."""
        if type(container) is Table:
            value = container.get(key)
            if value is not None or container.meta is None:
                return value
        with self.boundary():
            return indexing.index(self, container, key)

    def assign(self, container: Value, key: Value, value: Value) -> None:
        """`container[key] = value`, with metamethods."""
        if type(container) is Table and container.meta is None:
            indexing.assign(self, container, key, value)
        else:
            with self.boundary():
                indexing.assign(self, container, key, value)

    def length(self, value: Value) -> Value:
        """`#value`, with metamethods. `border(table)` is the raw length."""
        with self.boundary():
            return operators.length(self, value)

    def less_than(self, a: Value, b: Value) -> bool:
        with self.boundary():
            return operators.less_than(self, a, b)

    def equals(self, a: Value, b: Value) -> bool:
        with self.boundary():
            return operators.equals(self, a, b)

    def tostring(self, value: Value) -> str:
        kind = type(value)
        if kind is Table or kind is Userdata or TYPE_NAMES[kind] in self.type_metatables:
            handler = self.metafield(value, "__tostring")
            if handler is not None:
                value = self.call_for_value(handler, (value,))
                kind = type(value)
                if kind not in (str, int, float):
                    raise library_error("'__tostring' must return a string")
        if type(value) is str:
            return value
        if kind is int or kind is float:
            return format_number(value, self.dialect)
        if value is None:
            return "nil"
        if value is TRUE or value is FALSE:
            return repr(value)
        name = self.metafield(value, "__name")
        return f"{name if type(name) is str else TYPE_NAMES[kind]}: {address(value)}"

    def string_of(self, value: Value) -> str:
        """`tostring`, counted. The value itself, or what `__tostring` gives, is no new string."""
        is_given = type(value) is str or self.metafield(value, "__tostring") is not None
        text = self.tostring(value)
        return text if is_given else self.heap.new_string(text)

    def metatable(self, value: Value) -> Table | None:
        if type(value) is Table or type(value) is Userdata:
            return value.meta
        return self.type_metatables.get(TYPE_NAMES[type(value)])

    def metafield(self, value: Value, name: str) -> Value:
        meta = value.meta if type(value) is Table else self.metatable(value)
        return None if meta is None else meta.hash.get(name)

    def set_metatable(self, value: Value, meta: Table | None) -> None:
        if type(value) is not Table and type(value) is not Userdata:
            self.type_metatables[TYPE_NAMES[type(value)]] = meta
            return
        if meta is not None:
            if value.color == BLACK:
                self.heap.forward_barrier(value, meta)
            if "__gc" in meta.hash or "__mode" in meta.hash:
                self.heap.notice_metatable(value, meta)
        value.meta = meta


def _uses(prototype: Prototype, name: str) -> set[tuple[Op, str]]:
    return {
        (one.op, role)
        for one in prototype.code
        for role, operand in zip(FORMS[one.op].roles, (one.a, one.b, one.c), strict=True)
        if is_constant(role, one) and prototype.constants[operand] == name
    }
