"""Facts as short text: the one way in which a value, a key or a name reads, in every view."""

import re
from collections.abc import Mapping
from typing import Final

from lualens.gc.references import Via
from lualens.messages import message, plural, template
from lualens.observe.model import Call, Kind, Link, Name, Relation, Shown
from lualens.observe.values import LONGEST_NAME, is_identifier, shorten

SHORT_STRING: Final = 24
_LONGEST_KEY: Final = 16
_LONGEST_OWNER: Final = 14
_CHARACTER: Final = re.compile(r"\\\d{3}|\\?.")
_IDENTITIES: Final = {
    Kind.TABLE: template("table #{id}"),
    Kind.CLOSURE: template("closure #{id}"),
    Kind.UPVALUE: template("upvalue #{id}"),
    Kind.COROUTINE: template("coroutine #{id}"),
    Kind.USERDATA: template("userdata #{id}"),
    Kind.FILE: template("file #{id}"),
    Kind.NATIVE: template("function #{id}"),
}
_RELATIONS: Final = {
    Relation.METATABLE: template("metatable of {path}"),
    Relation.BODY: template("body of {path}"),
    Relation.TYPE_METATABLE: template("{path} metatable"),
    Relation.MAIN_THREAD: template("main thread"),
    Relation.REGISTRY: template("registry"),
    Relation.CHUNK: template("main chunk"),
}


def identity(kind: Kind, object_id: int | None) -> str:
    return message(_IDENTITIES[kind], id=object_id)


def scalar_text(value: Shown, most: int = SHORT_STRING, with_size: bool = True) -> str:
    """A long string is cut between two characters, and says how long it is."""
    if not value.text.startswith('"') or (len(value.text) - 2 <= most and not value.length):
        return value.text
    characters = _CHARACTER.findall(value.text[1:-1])
    start = ""
    for character in characters:
        if len(start) >= most:
            break
        start += character
    if len(start) == len(value.text) - 2 and not value.length:
        return value.text
    size = value.length or sum(1 if one[0] == "\\" else len(one.encode()) for one in characters)
    if not with_size:
        return f'"{start}…"'
    cut = plural("{text} ({count} byte)", "{text} ({count} bytes)", size, text=f'"{start}…"')
    return cut if value.length or len(cut) < len(value.text) else value.text


def key_text(key: Shown) -> str:
    """As a step of a path: `x`, `[1]`, `["a b"]`, or `[#7]` for an object."""
    if key.text.startswith('"') and is_identifier(key.text[1:-1]) and not key.length:
        return shorten(key.text[1:-1])
    return f"[{scalar_text(key, _LONGEST_KEY, with_size=False) or f'#{key.id}'}]"


def joined(*steps: str) -> str:
    return "".join(step if step[0] == "[" else f".{step}" for step in steps).removeprefix(".")


def name_text(name: Name) -> str:
    text = joined(*name.path)
    if len(text) > LONGEST_NAME and len(name.path) > 2:
        text = f"{shorten(name.path[0], 15).removesuffix('…')}…{shorten(name.path[-1], 16)}"
    if name.relation is Relation.METATABLE and not 0 < len(text) <= _LONGEST_OWNER:
        return message("metatable")
    if name.relation in _RELATIONS:
        text = message(_RELATIONS[name.relation], path=text)
    return "…" * (name.relation is Relation.DEEP) + shorten(text, LONGEST_NAME + 8)


class Wording:
    """For the values of one snapshot, which has their names."""

    def __init__(self, names: Mapping[int, Name], longest_string: int = SHORT_STRING) -> None:
        self._names = names
        self._longest_string = longest_string

    def name(self, object_id: int | None, or_former: bool = False) -> str:
        name = None if object_id is None else self._names.get(object_id)
        return name_text(name) if name and (or_former or not name.is_former) else ""

    def value(self, value: Shown) -> str:
        """A scalar as it would be typed, the library's objects by name, and the rest by id."""
        if value.kind is None:
            return scalar_text(value, self._longest_string)
        if value.kind is Kind.POINTER:
            return message("pointer to {address}", address=value.text)
        if value.family is not None:
            return identity(value.kind, value.id)
        return self.name(value.id) or message("an object of the library")

    def named(self, value: Shown) -> str:
        """With its name in place of its kind, if it has or had one: `cache #7`."""
        name = self.name(value.id, or_former=True) or (value.family and value.family.variable)
        return f"{name} #{value.id}" if name and (value.id or 0) > 0 else self.value(value)

    def function(self, call: Call) -> str:
        if call.function is None:
            return message("notebook")
        return self.name(call.function.id) or message("function")

    def label(self, link: Link) -> str:
        owner = self.value(link.owner) if link.owner else ""
        if link.via is Via.METATABLE:
            return name_text(
                Name((owner or link.name,) * bool(owner or link.name), Relation.METATABLE)
            )
        if link.key is None:
            return link.name
        key = key_text(link.key) if link.key.kind is None else f"[{self.value(link.key)}]"
        return joined(owner, key) if owner else key
