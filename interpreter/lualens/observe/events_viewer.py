"""What a trace looks at, and the words that it has for values and places."""

from typing import Final

from lualens.compiler.bytecode import Prototype
from lualens.gc.heap import State
from lualens.observe import naming
from lualens.observe.events import Shown
from lualens.scalars import Value, to_text
from lualens.vm import names
from lualens.vm.table import Table
from lualens.vm.values import type_name

_TABLES_REMEMBERED: Final = 16
_LONGEST_STRING: Final = 100


class Viewer:
    """One run's point of view. `mentioned` has the names that its code uses."""

    def __init__(self, vm: State, chunk_name: str, mentioned: set[str]) -> None:
        self.vm = vm
        self.mentioned = mentioned
        self.frames_read = 0
        self.latest_keys: dict[Table, Value] = {}  # of the tables assigned to most recently
        self.chunk_name = chunk_name
        self._library_names: dict[int, str] = {}

    def show(self, value: Value) -> Shown:
        if (text := naming.scalar_text(self.vm, value, _LONGEST_STRING)) is not None:
            return Shown(text)
        if not is_made_by_user(value):
            return Shown(self._library_name(value))
        return Shown(f"{naming.noun(value)} #{value.id}", value.id)

    def _library_name(self, value: Value) -> str:
        if value is self.vm.main_thread:
            return "main thread"
        if value is self.vm.ipairs_step:
            return "ipairs step"
        if value.id not in self._library_names:
            name = names.global_name(self.vm, value) or getattr(value, "name", None)
            self._library_names[value.id] = to_text(name or type_name(value))
        return self._library_names[value.id]

    def place(self, prototype: Prototype, line: int) -> str:
        if line <= 0:
            return ""
        if prototype.chunk_name == self.chunk_name:
            return f"line {line}"
        return naming.position_text(prototype.chunk_name, line)

    def assigning(self, table: Value, key: Value) -> None:
        if type(table) is Table:
            latest = self.latest_keys
            latest.pop(table, None)
            latest[table] = key
            if len(latest) > _TABLES_REMEMBERED:
                del latest[next(iter(latest))]
            if table is self.vm.globals and type(key) is str:
                self.mentioned.add(key)  # a function from an earlier cell may be setting it

    def key_text(self, key: Value) -> str:
        return naming.shorten(key) if naming.is_identifier(key) else f"[{self.show(key).text}]"


def is_made_by_user(value: Value) -> bool:
    return hasattr(value, "color") and value.id > 0
