"""Values as short text, and objects by the names that the user's program has for them."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Final

from lualens.numbers import format_number
from lualens.scalars import Value, to_bytes, to_text
from lualens.syntax import KEYWORDS
from lualens.syntax.errors import short_source
from lualens.vm import frames, names
from lualens.vm.functions import Closure, LightNative, NativeClosure
from lualens.vm.objects import Collectable, LightUserdata, Site, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State
    from lualens.observe.survey import Survey

KINDS: Final[dict[type, str]] = {
    Table: "table",
    Closure: "closure",
    Upvalue: "upvalue",
    Thread: "coroutine",
    Userdata: "userdata",
    NativeClosure: "native",
}
LONGEST_STRING: Final = 24
_LONGEST_NAME: Final = 26
_LONGEST_PATH: Final = 6
_ESCAPES: Final = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def shorten(text: str, most: int = _LONGEST_NAME) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def escape_character(character: str) -> str:
    """As a literal has it. A byte that is not UTF-8 comes as a surrogate escape."""
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return "".join(f"\\{byte:03}" for byte in character.encode(errors="surrogateescape"))


def quoted(string: str, most: int = LONGEST_STRING) -> str:
    """The start of a Lua string as a literal. Readable UTF-8 stays, and other bytes are escaped."""
    text = to_bytes(string[: 4 * most + 4]).decode(errors="surrogateescape")
    spelled = ""
    for character in text:
        if len(spelled) >= most:
            return f'"{spelled}…" ({len(string):,} bytes)'
        spelled += escape_character(character)
    return f'"{spelled}"'


def scalar_text(vm: State, value: Value, longest_string: int) -> str | None:
    """None for an object or a function."""
    if type(value) is str:
        return quoted(value, longest_string)
    if type(value) is int or type(value) is float:
        return format_number(value, vm.dialect)
    if type(value) is LightUserdata:
        return f"pointer to #{value.id}"
    if hasattr(value, "id"):
        return None
    return "nil" if value is None else repr(value)


def entry_count(table: Table) -> int:
    values = list(table.hash.values())
    return len(table.array) - table.array.count(None) + len(values) - values.count(None)


def is_identifier(key: Value) -> bool:
    return type(key) is str and key.isascii() and key.isidentifier() and key not in KEYWORDS


def variable_name(name: str | None) -> str:
    """A stripped chunk has none."""
    return shorten(to_text(name[:200])) if name else "?"


def upvalue_name(upvalue: Upvalue) -> str:
    return variable_name(upvalue.site.name if upvalue.site else None)


def position_text(chunk_name: str | None, line: int) -> str:
    chunk = to_text(short_source(chunk_name))
    chunk = chunk if len(chunk) <= _LONGEST_NAME else "…" + chunk[1 - _LONGEST_NAME :]
    return f"{chunk}:{line}" if line > 0 else chunk


def site_text(site: Site | None) -> str:
    return "" if site is None else position_text(site.prototype.chunk_name, site.line)


def noun(one: Collectable) -> str:
    if type(one) is Userdata and one.meta is not None and one.meta.hash.get("__name") == "FILE*":
        return "file"
    return "function" if type(one) is NativeClosure else KINDS[type(one)]


class Namer:
    def __init__(self, vm: State, survey: Survey, longest_string: int = LONGEST_STRING) -> None:
        self._vm = vm
        self._survey = survey
        self._longest_string = longest_string
        self._names: dict[Value, str] = {
            **{meta: f"{kind} metatable" for kind, meta in vm.type_metatables.items()},
            vm.main_thread: "main thread",
            vm.globals: "_G",
            vm.loaded: "package.loaded",
            vm.registry: "registry",
        }

    def text(self, value: Value) -> str:
        """A scalar as it would be typed, the library's objects by name, and the rest by id."""
        if type(value) is LightNative:
            return f"function {value.name}"
        if (text := scalar_text(self._vm, value, self._longest_string)) is not None:
            return text
        if value.id < 1:
            return self.name(value) or f"library {noun(value)}"
        return f"{noun(value)} #{value.id}"

    def key_text(self, key: Value) -> str:
        if is_identifier(key):
            return shorten(key)
        return f"[{quoted(key, 16) if type(key) is str else self.text(key)}]"

    def name(self, one: Collectable) -> str:
        if one not in self._names:
            # After `local s = string`, the table is still best known as `string`.
            given = one.id < 1 and names.global_name(self._vm, one)
            self._names[one] = (
                variable_name(given) if given else self._name_by_path(one) or _own_name(one)
            )
        return self._names[one]

    def _name_by_path(self, one: Collectable) -> str:
        """Climb through fields to a variable: `account.log[2]`."""
        if type(one) is Upvalue:
            return ""
        fields: list[str] = []
        while len(fields) < _LONGEST_PATH:
            holder = self._survey.holders.get(one)
            if holder is None:
                return _join(self._names.get(one, ""), fields)
            reference = self._survey.reference(holder, one)
            assert reference is not None
            if reference.via == "local":
                is_hidden = reference.label.startswith("(")
                return _join("" if is_hidden else variable_name(reference.label), fields)
            if type(holder) is Upvalue:
                # A function passed as `f` is better known by the name that it was defined with.
                return (not fields and _own_name(one)) or _join(_own_name(holder), fields)
            if type(holder) is Thread and not fields and not _own_name(one):
                return self._name_on_stack(holder, one)
            if reference.via == "metatable" and not fields:
                owner = self._survey.holders.get(holder)
                # Climbing only one metatable keeps a long chain of them from recursing.
                is_plain = not (type(owner) is Table and owner.meta is holder)
                name = self.name(holder) if is_plain and self._is_near_root(holder) else ""
                return f"metatable of {name}" if 0 < len(name) <= 14 else "metatable"
            if reference.via == "field":
                is_object = isinstance(reference.label, Collectable) and reference.label.id > 0
                key = f"[#{reference.label.id}]" if is_object else self.key_text(reference.label)
                if holder is self._vm.globals and is_identifier(reference.label):
                    return _join(key, fields)
                fields.insert(0, key if key.startswith("[") else f".{key}")
            elif type(holder) is not NativeClosure:  # `coroutine.wrap` shares its name
                return _join("", fields)
            one = holder
        return "…" + fields[-1].removeprefix(".")

    def _name_on_stack(self, thread: Thread, one: Collectable) -> str:
        outermost = deque(frames.of_thread(self._vm, thread), maxlen=1)
        body = outermost[0].function if outermost else thread.body
        if one is not body or thread is self._vm.main_thread or not self._is_near_root(thread):
            return ""
        return shorten(f"body of {self.name(thread) or f'#{thread.id}'}")

    def _is_near_root(self, one: Value) -> bool:
        for _ in range(_LONGEST_PATH):
            if (one := self._survey.holders.get(one)) is None:
                return True
        return False


def _own_name(one: Collectable) -> str:
    if type(one) is Upvalue:
        return upvalue_name(one)
    if type(one) is Closure and one.prototype.name:
        return variable_name(one.prototype.name)
    return ""


def _join(start: str, fields: list[str]) -> str:
    if not start:
        return fields[-1][1:] if fields and fields[-1].startswith(".") else ""
    whole = start + "".join(fields)
    if len(whole) <= _LONGEST_NAME or len(fields) < 2:
        return shorten(whole, _LONGEST_NAME + 8)
    return f"{shorten(start, 15).removesuffix('…')}…{shorten(fields[-1].removeprefix('.'), 16)}"
