"""All that the machine knows of memory: how to get it, count it and report writes to it.

`gc.heap.Heap` provides this. Code that needs the collector itself takes a `gc.heap.State`, which is
a machine whose `heap` is known to be that one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from lualens.scalars import Value

if TYPE_CHECKING:
    from lualens.compiler.bytecode import Prototype
    from lualens.dialect.runtime import Runtime
    from lualens.vm.execution.routine import Routine
    from lualens.vm.functions import Closure, Code, LightNative, NativeClosure
    from lualens.vm.objects import Collectable, Site, Userdata
    from lualens.vm.table import Table, TablePlan
    from lualens.vm.thread import Thread
    from lualens.vm.upvalues import Upvalue


class Memory(Protocol):
    runtime: Runtime
    threads: list[Thread]
    has_huge_string: bool
    short_strings: dict[str, str]  # the string table
    debt: int
    counted_debt: int  # `debt` is above this by the bytes that `probes` has not yet counted

    # Allocation. It may run the collector and its finalizers, or raise OutOfMemoryError.

    @property
    def new_string(self) -> Callable[[str], str]: ...
    def new_table(self, array_size: int = 0, hash_size: int = 0) -> Table: ...
    def new_sequence(self, values: Sequence[Value], hash_size: int = 0) -> Table: ...
    def new_pack(self, values: Sequence[Value]) -> Table: ...
    def make_table(
        self, plan: TablePlan, array: list[Value], hash_part: dict[Value, Value]
    ) -> Table: ...
    def new_closure(self, routine: Routine, upvalues: list[Upvalue]) -> Closure: ...
    def new_upvalue(self, store: list[Value], position: int, site: Site) -> Upvalue: ...
    def new_thread(self, body: Value) -> Thread: ...
    def new_userdata(self, payload: Value, meta: Table | None) -> Userdata: ...
    def new_native(self, name: str, code: Code) -> LightNative: ...
    def new_native_closure(
        self, name: str, code: Code, upvalues: list[Value], extra_bytes: int = 0
    ) -> NativeClosure: ...

    # Accounting.

    @property
    def limit(self) -> int: ...
    @property
    def room(self) -> int: ...
    def reserve(self, size: int) -> None: ...
    def count_code(self, prototypes: Sequence[Prototype]) -> None: ...
    def free_string(self, string: str) -> None: ...
    def grow(self, table: Table, size: int) -> None: ...
    def resize_stack(self, thread: Thread, slots: int, records: int) -> None: ...
    def weigh_stack(self, thread: Thread, weight: int) -> None: ...
    def leave_room(self) -> None: ...
    def add_overhead(self, size: int) -> None: ...

    # What the collector must hear of.

    @property
    def back_barrier(self) -> Callable[[Collectable, Value], None]: ...
    @property
    def forward_barrier(self) -> Callable[[Collectable, Value], None]: ...
    @property
    def notice_metatable(self) -> Callable[[Collectable, Table], None]: ...
    def close(self) -> None: ...


class Overhead:
    """Bytes that real Lua would not need. They count against the limit until Python frees this."""

    _size = 0  # also of one whose making an interrupt has cut short

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def add(self, size: int) -> None:
        self._size += size
        self._memory.add_overhead(size)

    def __del__(self) -> None:
        if self._size:
            self._memory.add_overhead(-self._size)
