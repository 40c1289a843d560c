"""How holders, paths and shares of the heap read."""

from typing import Final

from lualens.gc.references import Strength, Via
from lualens.messages import message, plural, plural_template, template
from lualens.observe.memory.families import Part
from lualens.observe.memory.subjects import Route, Subject
from lualens.observe.memory.summary import Share
from lualens.observe.model import Family, Kind, Link, Name, Shown
from lualens.observe.wording import Wording, joined
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import parts

_COUNTED: Final = {
    Part.STRINGS: plural_template("{count} string", "{count} strings"),
    Part.CODE: plural_template("code of {count} function", "code of {count} functions"),
    Part.STACKS: plural_template("{count} stack", "{count} stacks"),
    Part.GROWTH: plural_template("room in {count} older table", "room in {count} older tables"),
    Part.REST: plural_template("{count} more object", "{count} more objects"),
    Part.OBJECTS: plural_template(
        "{count} object with no metatable", "{count} objects with no metatable"
    ),
}
_UNCOUNTED: Final = {
    Part.LIBRARY: template("the library and Lua's own state"),
    Part.GARBAGE: template("garbage, not collected yet"),
}
_STEPS: Final = {
    Via.UPVALUE: template("upvalue {name}"),
    Via.LOCAL: template("local {name}"),
    Via.METATABLE: template("its metatable"),
    Via.KEY: template("one of its keys"),
    Via.STACK: template("its stack"),
    Via.OPEN_LIST: template("its open upvalues"),
    Via.CODE: template("its code"),
}


def group_text(part: Part, count: int, family: Family | None = None) -> str:
    if family:
        return parts.family_text(family, count)
    return message(_UNCOUNTED[part]) if part in _UNCOUNTED else plural(*_COUNTED[part], count)


def share_text(share: Share) -> str:
    text = group_text(share.part, share.count, share.family)
    if share.string_bytes * 10 < share.bytes:
        return text
    size = size_text(share.string_bytes)
    return message("{objects}, with {size} of strings", objects=text, size=size)


def finalizers_note(count: int) -> str:
    return plural(
        "That includes {count} object with a __gc, which goes a cycle later, unless revived.",
        "That includes {count} objects with a __gc, which go a cycle later, unless revived.",
        count,
    )


def why(handle: str) -> str:
    return f"%why {handle}"


class Phrases:
    def __init__(self, names: dict[int, Name]) -> None:
        self._names = names
        self.words = Wording(names)

    def path(self, value: Shown) -> str:
        """Its name, at full length."""
        name = self._names.get(value.id or 0)
        if name is None or not name.is_path:
            return self.words.name(value.id)
        return "…" * (len(name.path) == 1 and not name.is_variable) + joined(*name.path)

    def name(self, subject: Subject, *, with_owner: bool = True) -> str:
        """`bus.handlers.resize`, or `upvalue inbox of post`. It may have none."""
        value, link = subject.value, subject.label
        if link is not None:
            return self.words.label(link) if link.via in (Via.FIELD, Via.LOCAL) else ""
        path, name = self.path(value), self._names.get(value.id or 0)
        if subject.owner is None or name is None or not with_owner:
            return message("upvalue {name}", name=path) if value.kind is Kind.UPVALUE else path
        if subject.owner.kind is Kind.COROUTINE and value.kind is not Kind.UPVALUE:
            text = template("local {name} of {owner}")
        elif name.is_variable:
            text = template("upvalue {name} of {owner}")
        else:
            text = template("{name}, in an upvalue of {owner}")
        return message(text, name=path, owner=self.path(subject.owner) or self.what(subject.owner))

    def what(self, value: Shown) -> str:
        """`table #3 of In[1]:8`."""
        text = self.words.value(value)
        site = value.family and value.family.site
        return message("{objects} of {site}", objects=text, site=site) if site else text

    def class_text(self, share: Share) -> str:
        if share.metatable is None:
            return share_text(share)
        name = share.class_name or self.path(share.metatable) or self.what(share.metatable)
        return plural("{count} of class {name}", "{count} of class {name}", share.count, name=name)

    def route(self, route: Route) -> str:
        """`bus.handlers.resize[1] → upvalue window`."""
        pieces = [self.words.named(route.start)]
        links = list(route.links)
        if links and route.starts_at_variable:
            pieces = [self.words.label(links.pop(0))]
        is_joinable = True
        for place, link in enumerate(links, len(route.links) - len(links)):
            if route.gap and place == len(route.links) // 2:
                pieces.append(plural("{count} more step", "{count} more steps", route.gap))
                is_joinable = False
            if link.via is Via.FIELD:
                key = self._key(link)
                pieces.append(joined(pieces.pop(), key) if is_joinable else key)
                is_joinable = True
            elif link.via in _STEPS:
                pieces.append(message(_STEPS[link.via], name=link.name))
                is_joinable = bool(link.name)
        return " → ".join(pieces)

    def _key(self, link: Link) -> str:
        key = self.words.label(link)
        is_ephemeron = link.strength is Strength.EPHEMERON
        return message("{key} (while that key lives)", key=key) if is_ephemeron else key
