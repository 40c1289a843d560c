"""What a path such as `a.b[1]`, `cache[key]` or `#12` stands for, found by raw reads.

Running Lua makes objects and may start a collection, so pictures and help read paths this way.
`__index` is followed only to tables.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Final

from lualens.gc.heap import State
from lualens.observe.values import is_identifier
from lualens.scalars import Value, from_text
from lualens.syntax import tree
from lualens.syntax.lexer import tokenize
from lualens.syntax.parser import parse
from lualens.vm.table import Table

_MOST_FIELDS: Final = 5000


class NeedsLuaError(Exception):
    """Only running the expression can give its value, or its error."""


class NoSuchObjectError(NeedsLuaError):
    """The argument is the id."""


class Paths:
    def __init__(self, vm: State, variables: Mapping[str, Value]) -> None:
        """`variables` are the top-level locals in scope."""
        self._vm = vm
        self._variables = variables
        self._environment = variables.get("_ENV", vm.globals)

    def read(self, text: str) -> tuple[Value, ...]:
        """One or more, with commas between them."""
        parsed = parse(tokenize(from_text(f"return {text}"), "=path", self._vm.dialect))
        match None if parsed.error else parsed.block:
            case [tree.Return(values=expressions)]:
                with suppress(RecursionError):
                    return tuple(map(self._read, expressions))
        raise NeedsLuaError

    def value_at(self, path: str) -> Value:
        """Nil where that cannot be told."""
        with suppress(NeedsLuaError):
            return next(iter(self.read(path)), None)

    def visible(self, prefix: str = "") -> dict[str, Value]:
        """The top-level locals, and the globals that they do not hide."""
        own = {name: value for name, value in self._variables.items() if name.startswith(prefix)}
        return fields(self._vm, self._environment, prefix) | own

    def _read(self, expression: tree.Expression) -> Value:
        match expression:
            case tree.Unary("#", tree.Literal(int(object_id))):
                for one in self._vm.heap.newest_first():
                    if one.id == object_id:
                        return one
                raise NoSuchObjectError(object_id)
            case tree.Literal(value):
                return value
            case tree.Parenthesized(inner):
                return self._read(inner)
            case tree.Name("_ENV"):
                return self._environment
            case tree.Name(name) if name in self._variables:
                return self._variables[name]
            case tree.Name(name):
                return _index(self._vm, self._environment, name)
            case tree.Field(left, name):
                return _index(self._vm, self._read(left), name)
            case tree.Index(left, key):
                return _index(self._vm, self._read(left), self._read(key))
        raise NeedsLuaError


def fields(vm: State, value: Value, prefix: str = "") -> dict[str, Value]:
    """The fields that can be written after a dot, and start with `prefix`."""
    found: dict[str, Value] = {}
    for table in _lookup_chain(vm, value):
        for key, entry in table.hash.items() if type(table) is Table else ():
            if entry is not None and is_identifier(key) and key.startswith(prefix):
                found.setdefault(key, entry)
                if len(found) == _MOST_FIELDS:
                    return found
    return found


def _index(vm: State, container: Value, key: Value) -> Value:
    last = None
    for last in _lookup_chain(vm, container):
        if type(last) is Table and (value := last.get(key)) is not None:
            return value
    if type(last) is not Table or vm.metafield(last, "__index") is not None:
        raise NeedsLuaError
    return None


def _lookup_chain(vm: State, value: Value) -> Iterator[Value]:
    """The value and its `__index`es, as far as the first function or the first repeat."""
    seen: set[int] = set()
    while value is not None and id(value) not in seen:
        is_handler = bool(seen) and type(value) is not Table
        seen.add(id(value))
        yield value
        value = None if is_handler else vm.metafield(value, "__index")
