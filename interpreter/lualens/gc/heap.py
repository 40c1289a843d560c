"""The heap: makes every collectable object, lists it, and counts its bytes.

Allocation adds to `debt`; when that is above zero, the next allocation first lets the collector
work. Strings and prototypes are not on the list of objects: `strings` looks after them.

`total_bytes` is what real Lua would count. Stacks and code take far more in Python: that is
*overhead*, which counts against the limit but is hidden from the program and sets no pace.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import TYPE_CHECKING, Final

from lualens.dialect import Dialect
from lualens.gc.collector import Collector
from lualens.gc.finalizers import Finalizers
from lualens.gc.sizes import prototype_bytes, prototype_strings, state_bytes, thread_bytes
from lualens.gc.strings import Strings
from lualens.scalars import Value
from lualens.vm import coroutines
from lualens.vm.errors import OutOfMemoryError
from lualens.vm.functions import Closure, Code, LightNative, NativeClosure, register_native
from lualens.vm.host import Host
from lualens.vm.interrupts import uninterruptible
from lualens.vm.machine import Machine
from lualens.vm.objects import WHITE, Collectable, Site, Userdata
from lualens.vm.table import NO_ARRAY, NO_HASH, Table, TablePlan, plan_table, room_for
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.vm.execution.routine import Routine

DEFAULT_LIMIT: Final = 512 * 1024 * 1024
_UPVALUE_BYTES: Final = 40
_USERDATA_BYTES: Final = 48
_NATIVE_CLOSURE_BYTES: Final = 32
_VALUE_BYTES: Final = 16
_FEW_VALUES: Final = 16
_HUGE_STRINGS_IN_LIMIT: Final = 32
_MARGIN: Final = 64  # a collection at the limit must leave this part of it free
_MOST_ROOM_LEFT: Final = 256 << 10


class State(Machine):
    """A machine with this heap and its collector."""

    heap: Heap

    def __init__(self, dialect: Dialect, host: Host) -> None:
        super().__init__(dialect, host, Heap)


class Heap:
    def __init__(self, vm: State) -> None:
        self.vm = vm
        self.runtime = vm.dialect.runtime
        # Every object is in one of these lists, or in the collector's unswept one. The
        # incremental mode uses only the last two.
        self.old: list[Collectable] = []
        self.promoted: list[Collectable] = []  # became old in the last minor collection
        self.survivors: list[Collectable] = []
        self.young: list[Collectable] = []
        self.threads: list[Thread] = []

        self.short_strings: dict[str, str] = {}
        self.strings = Strings(self)
        self.new_string = self.strings.new_string

        self.debt = -(2**62)  # nothing is collected before `start`
        self.counted_debt = self.debt
        self._threshold = state_bytes(self) - self.debt
        self.unlisted_bytes = 0  # of strings and prototypes
        self.overhead = 0
        self.has_huge_string = False  # so that `..` must check the limit before it joins
        self.huge_size = DEFAULT_LIMIT // _HUGE_STRINGS_IN_LIMIT
        self._limit = DEFAULT_LIMIT
        self._ceiling = DEFAULT_LIMIT  # the limit, or a little more after `leave_room`
        self._stress = False
        self._ids = self._library_ids = count(0, -1)
        self._pack_plans = [plan_table(self.runtime, None, size, 1) for size in range(_FEW_VALUES)]
        self.finalizers = Finalizers(self)
        self.collector = Collector(self)
        self.back_barrier = self.collector.back_barrier
        self.forward_barrier = self.collector.forward_barrier
        self.notice_metatable = self.finalizers.notice

    def start(self) -> None:
        """The library is in place: what is made from now on is the user's."""
        self._ids = count(1)
        self.collector.collect()

    def close(self) -> None:
        self.finalizers.run_all()
        for thread in self.threads:
            if thread.status == "suspended":  # Python would never free its stack
                coroutines.discard(self.vm, thread)

    def objects(self) -> Iterator[Collectable]:
        """Every object that has not been swept, oldest first."""
        unswept = islice(self.collector.unswept, self.collector.swept_count, None)
        return chain(self.old, self.promoted, self.survivors, unswept, self.young)

    def newest_first(self) -> Iterator[Collectable]:
        unswept = self.collector.unswept
        return chain(
            reversed(self.young),
            islice(reversed(unswept), len(unswept) - self.collector.swept_count),
            *map(reversed, (self.survivors, self.promoted, self.old)),
        )

    # Accounting.

    @property
    def total_bytes(self) -> int:
        return self._threshold + self.debt

    @property
    def room(self) -> int:
        """What is left of the limit, without a collection."""
        return self._limit - self.total_bytes - self.overhead

    @property
    def limit(self) -> int:
        """Past this many bytes, allocation fails with "not enough memory"."""
        return self._limit

    @limit.setter
    def limit(self, limit: int) -> None:
        self._limit = self._ceiling = limit
        self.huge_size = limit // _HUGE_STRINGS_IN_LIMIT
        self.note_longest_string(self.unlisted_bytes)
        self.allow(-self.debt)

    @property
    def stress(self) -> bool:
        """Collect at every opportunity, to show up a missing root or barrier."""
        return self._stress

    @stress.setter
    def stress(self, stress: bool) -> None:
        self._stress = stress
        self.allow(0)

    def allow(self, credit: int) -> None:
        """Let the program allocate `credit` bytes before the collector's next turn."""
        total, uncounted = self.total_bytes, self.debt - self.counted_debt
        self.debt = 1 if self._stress else -min(credit, self._ceiling - total - self.overhead)
        self._threshold, self.counted_debt = total - self.debt, self.debt - uncounted

    def reserve(self, size: int) -> None:
        """Fail now if `size` more bytes would pass the limit even after a collection."""
        if self._threshold + self.debt + self.overhead + size > self._ceiling:
            if size <= self._limit:
                self.collector.collect_in_emergency()
            # With next to nothing won, a program would go on to collect at every allocation.
            if self.total_bytes + self.overhead + size > self._ceiling - self._limit // _MARGIN:
                raise OutOfMemoryError

    def leave_room(self) -> None:
        """Lua has stopped. However full the heap is, a short chunk must be able to empty it."""
        room = min(self._limit // _MARGIN, _MOST_ROOM_LEFT)
        self._ceiling = max(self._limit, self.total_bytes + self.overhead + room)
        self.allow(-self.debt)

    @uninterruptible
    def count_code(self, prototypes: Sequence[Prototype]) -> None:
        """A new chunk, with its strings. The collector's turn comes at the next allocation."""
        constants = chain.from_iterable(map(prototype_strings, prototypes))
        size = sum(map(prototype_bytes, prototypes))
        size += sum(map(self.strings.add_constant, constants))
        self.has_huge_string |= size > self.huge_size
        self.debt += size
        self.unlisted_bytes += size

    def free_string(self, string: str) -> None:
        self.strings.free_string(string)

    def prepare_for_string(self, size: int) -> None:
        if self.debt + size > 0:
            self._pay(size)
        if size > self.huge_size:
            self.has_huge_string = True

    def grow(self, table: Table, size: int) -> None:
        if self.debt + size > 0:
            self.reserve(size)
        self.debt += size
        table.size += size

    def correct(self, size: int) -> None:
        """The collector found that many bytes more (or fewer) in use. The debt stays as it is."""
        self._threshold += size

    def resize(self, change: int) -> None:
        """Something grows, which runs up a debt, or shrinks. This never fails."""
        if change > 0:
            self.debt += change
        else:
            self.correct(change)

    @uninterruptible
    def resize_stack(self, thread: Thread, slots: int, records: int) -> None:
        """A deep stack is memory too, and counting it keeps the cycles that scan it rare."""
        thread.slots, thread.records = slots, records
        size = thread_bytes(self.runtime, thread)
        self.resize(size - thread.size)
        self.counted_debt += max(size - thread.size, 0)  # it is no one instruction's doing
        self._set_stack(thread, size, thread.weight)

    def weigh_stack(self, thread: Thread, weight: int) -> None:
        """What the stack takes in Python. All that its `size` does not cover is overhead."""
        self._set_stack(thread, thread.size, weight)

    def _set_stack(self, thread: Thread, size: int, weight: int) -> None:
        change = max(weight - size, 0) - max(thread.weight - thread.size, 0)
        thread.size, thread.weight = size, weight
        if change:
            self.add_overhead(change)

    def add_overhead(self, size: int) -> None:
        """This never fails: if it passes the limit, the next allocation does."""
        self.overhead += size
        if size > 0 and self._threshold + self.overhead > self._ceiling:
            self.allow(-self.debt)

    def note_longest_string(self, length: int) -> None:
        self.has_huge_string = length > self.huge_size

    def _pay(self, size: int) -> None:
        self.collector.take_turn()
        self.reserve(size)

    # Allocation. These are the hottest functions in the machine, so each stands alone.

    def make_table(
        self, plan: TablePlan, array: list[Value], hash_part: dict[Value, Value]
    ) -> Table:
        site, size, array_size, hint, room = plan
        if self.debt > 0:
            self._pay(size)
        self.debt += size
        table = Table()
        table.color = WHITE
        table.id = next(self._ids)
        table.site = site
        table.size = size
        table.array = array
        table.array_size = array_size
        table.hint = hint
        table.hash = hash_part
        table.room = room
        table.meta = table.order = None
        self.young.append(table)
        return table

    def new_table(self, array_size: int = 0, hash_size: int = 0) -> Table:
        plan = plan_table(self.runtime, None, array_size, room_for(hash_size))
        self.reserve(plan[1])
        array = [None] * (array_size + 1) if array_size else NO_ARRAY
        return self.make_table(plan, array, {} if hash_size else NO_HASH)

    def new_sequence(self, values: Sequence[Value], hash_size: int = 0) -> Table:
        table = self.new_table(len(values), hash_size)
        if values:
            table.array[1:] = values
        return table

    def new_pack(self, values: Sequence[Value]) -> Table:
        """The values, with their count in `n`: what `table.pack` and a named `...` give."""
        if 0 < len(values) < len(self._pack_plans):
            plan = self._pack_plans[len(values)]
            return self.make_table(plan, [None, *values], {"n": len(values)})
        table = self.new_sequence(values, 1)
        table.hash["n"] = len(values)
        return table

    def new_closure(self, routine: Routine, upvalues: list[Upvalue]) -> Closure:
        size = routine.closure_bytes
        if self.debt > 0:
            self._pay(size)
        self.debt += size
        closure = Closure()
        closure.color = WHITE
        closure.id = next(self._ids)
        closure.site = routine.site
        closure.size = size
        closure.routine = routine
        closure.code = routine.code
        closure.upvalues = upvalues
        self.young.append(closure)
        return closure

    def new_upvalue(self, store: list[Value], position: int, site: Site) -> Upvalue:
        """The collector does not run here: the closure that wants this upvalue gives it a turn."""
        self.debt += _UPVALUE_BYTES
        upvalue = Upvalue()
        upvalue.color = WHITE
        upvalue.id = next(self._ids)
        upvalue.site = site
        upvalue.size = _UPVALUE_BYTES
        upvalue.store = store
        upvalue.position = position
        upvalue.closed_by = None
        self.young.append(upvalue)
        return upvalue

    def new_thread(self, body: Value) -> Thread:
        thread = Thread(body)
        self._enlist(thread, thread_bytes(self.runtime, thread))
        self.threads.append(thread)
        return thread

    def new_userdata(self, payload: Value, meta: Table | None) -> Userdata:
        userdata = Userdata()
        userdata.payload = payload
        userdata.meta = None
        self._enlist(userdata, _USERDATA_BYTES)
        self.vm.set_metatable(userdata, meta)
        return userdata

    def new_native(self, name: str, code: Code) -> LightNative:
        native = LightNative()
        native.id = next(self._library_ids)
        self._equip(native, name, code, [])
        return native

    def new_native_closure(
        self, name: str, code: Code, upvalues: list[Value], extra_bytes: int = 0
    ) -> NativeClosure:
        native = NativeClosure()
        self._equip(native, name, code, upvalues)
        self._enlist(native, _NATIVE_CLOSURE_BYTES + _VALUE_BYTES * len(upvalues) + extra_bytes)
        return native

    def _equip(
        self, native: LightNative | NativeClosure, name: str, code: Code, upvalues: list[Value]
    ) -> None:
        register_native(code)
        native.vm = self.vm
        native.name = name
        native.code = code
        native.upvalues = upvalues

    def _enlist(self, new: Collectable, size: int) -> None:
        if self.debt > 0:
            self._pay(size)
        self.debt += size
        new.color = WHITE
        new.id = next(self._ids)
        new.site = None
        new.size = size
        self.young.append(new)
