"""What names mean in the notebook, found by raw reads. `__index` is followed only to tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lualens.scalars import Value, from_text
from lualens.vm.machine import Machine
from lualens.vm.table import Table
from lualens_kernel.session.tokens import Token, is_name

if TYPE_CHECKING:
    from lualens_kernel.session.session import Session

MAX_FIELDS = 5000


def _lookup_chain(vm: Machine, value: Value) -> Iterator[Table]:
    """The tables in which a field of `value` is looked for, in order."""
    seen = set()
    if type(value) is not Table:
        value = None if value is None else vm.metafield(value, "__index")
    while type(value) is Table and value.id not in seen:
        seen.add(value.id)
        yield value
        value = vm.metafield(value, "__index")


def field(vm: Machine, value: Value, key: Value) -> Value:
    found = (table.get(key) for table in _lookup_chain(vm, value))
    return next((entry for entry in found if entry is not None), None)


def fields(vm: Machine, value: Value, prefix: str = "") -> dict[str, Value]:
    """The fields that can be written after a dot, and start with `prefix`."""
    found: dict[str, Value] = {}
    for table in _lookup_chain(vm, value):
        for key, entry in table.hash.items():
            if type(key) is str and entry is not None and key.startswith(prefix) and is_name(key):
                found.setdefault(key, entry)
                if len(found) == MAX_FIELDS:
                    return found
    return found


def _environment(session: Session) -> Value:
    return session.notebook.variables().get("_ENV", session.vm.globals)


def visible(session: Session, prefix: str = "") -> dict[str, Value]:
    """The top-level locals, and the globals that they do not hide."""
    variables = session.notebook.variables()
    own = {name: value for name, value in variables.items() if name.startswith(prefix)}
    return fields(session.vm, _environment(session), prefix) | own


def resolve(session: Session, path: Sequence[Value]) -> Value:
    """The value of a name followed by keys. A path that starts with None is a string literal's."""
    first, *keys = path
    variables = session.notebook.variables()
    if first is None:
        value: Value = ""
    elif first in variables:
        value = variables[first]
    else:
        value = field(session.vm, _environment(session), first)
    for key in keys:
        value = field(session.vm, value, key)
    return value


def path_ending(tokens: Sequence[Token]) -> list[Value] | None:
    """The path that the last tokens spell, as in `a.b[1]["c"]:d`, unless it needs code run."""
    keys: list[Value] = []
    end = len(tokens)
    while end:
        recent = tokens[max(end - 3, 0) : end]
        shape = [token.text if token.kind == "symbol" else token.kind for token in recent]
        if shape[-2:] in ([".", "name"], [":", "name"]):
            keys.append(recent[-1].text)
            end -= 2
        elif shape[-1] == "name":
            return [recent[-1].text, *reversed(keys)]
        elif shape == ["[", "number", "]"] and recent[1].text.isdecimal():
            keys.append(int(recent[1].text[:20]))
            end -= 3
        elif shape == ["[", "string", "]"]:
            keys.append(from_text(recent[1].text[1:-1]))
            end -= 3
        elif shape == ["(", "string", ")"] and (end == 3 or tokens[end - 4].kind != "name"):
            return [None, *reversed(keys)]
        else:
            break
    return None
