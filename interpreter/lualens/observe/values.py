"""A live value as a fact. Nothing here depends on the rest of the heap."""

from operator import countOf
from typing import Final
from zlib import crc32

from lualens.gc.heap import State
from lualens.numbers import format_number
from lualens.observe.model import Family, Kind, Place, Shown
from lualens.observe.reachability import is_users
from lualens.scalars import Value, to_bytes, to_text
from lualens.syntax import KEYWORDS
from lualens.syntax.errors import short_source
from lualens.vm.functions import Closure, LightNative, NativeClosure
from lualens.vm.objects import LightUserdata, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread
from lualens.vm.upvalues import Upvalue

LONGEST_STRING: Final = 100
LONGEST_NAME: Final = 26
_KINDS: Final[dict[type, Kind]] = {
    Table: Kind.TABLE,
    Closure: Kind.CLOSURE,
    Upvalue: Kind.UPVALUE,
    Thread: Kind.COROUTINE,
    Userdata: Kind.USERDATA,
    NativeClosure: Kind.NATIVE,
    LightNative: Kind.NATIVE,
}
_ESCAPES: Final = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_DIGESTED: Final = 2**20  # bytes; of a longer string, a sample


def show(vm: State, value: Value, is_garbage: bool = False, longest: int = LONGEST_STRING) -> Shown:
    kind = type(value)
    if kind is str:
        if len(value) <= longest:
            return Shown(literal(value))
        start = to_bytes(value[: 4 * longest]).decode(errors="surrogateescape")[:longest]
        if (size := len(start.encode(errors="surrogateescape"))) == len(value):
            return Shown(literal(value))
        digest = crc32(to_bytes(value[:: len(value) // _DIGESTED + 1]))
        return Shown(literal(value[:size]), length=len(value), digest=digest)
    if kind is int or kind is float:
        return Shown(format_number(value, vm.dialect))
    if kind is LightUserdata:
        return Shown(f"#{value.id}" if value.id else "NULL", Kind.POINTER)
    if kind not in _KINDS:
        return Shown("nil" if value is None else repr(value))
    family = family_of(vm, value, is_garbage) if is_users(vm, value) else None
    is_file = kind is Userdata and hasattr(value.payload, "is_open")
    return Shown("", Kind.FILE if is_file else _KINDS[kind], value.id, family)


def family_of(vm: State, one: Value, is_garbage: bool) -> Family:
    kind, site, module = type(one), one.site, module_of(vm, one)
    if site is None:
        return Family(_KINDS[kind], None, "", is_garbage, module=module)
    variable = variable_name(site.name) if kind is Upvalue else ""
    place = place_of(site.prototype.chunk_name, site.line)
    return Family(_KINDS[kind], place, variable, is_garbage, module=module)


def module_of(vm: State, one: Value) -> str:
    """The required file that made it while it loaded, if any did."""
    watcher = vm.module_watcher
    if watcher is None or (one.site and not watcher.is_module_code(one.site.prototype.chunk_name)):
        return ""
    return (name := watcher.maker_of(one.id)) and variable_name(name)


def is_made_by_module(vm: State, one: Value) -> bool:
    """While it loaded, or by one of its functions since."""
    chunk_name = one.site and one.site.prototype.chunk_name
    watcher = vm.module_watcher
    return bool(watcher and (watcher.maker_of(one.id) or watcher.is_module_code(chunk_name)))


def chunk_label(chunk_name: str | None) -> str:
    """As Lua's messages show it."""
    return to_text(short_source(chunk_name))


def place_of(chunk_name: str | None, line: int) -> Place:
    return Place(shorten_path(chunk_label(chunk_name)), line)


def shorten_path(path: str) -> str:
    """Its end tells most."""
    return path if len(path) <= LONGEST_NAME else "…" + path[1 - LONGEST_NAME :]


def literal(string: str) -> str:
    """Readable UTF-8 stays as it is, and other bytes are escaped."""
    text = to_bytes(string).decode(errors="surrogateescape")
    if text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    return f'"{"".join(map(_escaped, text))}"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return "".join(f"\\{byte:03}" for byte in character.encode(errors="surrogateescape"))


def shorten(text: str, most: int = LONGEST_NAME) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def variable_name(name: str | None) -> str:
    """A stripped chunk has none."""
    return shorten(to_text(name[:200])) if name else "?"


def is_identifier(key: Value) -> bool:
    return type(key) is str and key.isascii() and key.isidentifier() and key not in KEYWORDS


def entry_count(table: Table) -> int:
    array, values = table.array, table.hash.values()
    return len(array) - array.count(None) + len(values) - countOf(values, None)


def kind_of(one: Value) -> Kind:
    """As in a family, a file counts as a userdata."""
    return _KINDS[type(one)]
