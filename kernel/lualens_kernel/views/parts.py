"""Pieces that several views draw in the same way."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Final, TypeVar

from lualens.observe.snapshot import Family, Link, Shown, Slot, Stack, Thing
from lualens_kernel.render.cards import Row
from lualens_kernel.render.theme import counted

Item = TypeVar("Item")

LARGEST_UNFOLDED_FAMILY: Final = 8
ITSELF: Final = "(itself)"


def key_of(object_id: int | None) -> str:
    return f"o{object_id}".replace("-", "_")


def identity(thing: Thing) -> str:
    return f"{thing.noun} #{thing.id}"


def name_of(thing: Thing) -> str:
    return thing.name or identity(thing)


def value_text(things: Mapping[int, Thing], value: Shown, label: str = "") -> str:
    """An object's name is added unless it only repeats the label that it stands beside."""
    thing = things.get(value.id or 0)
    if thing is None or not thing.name or " " in thing.name:
        return value.text
    if label and thing.name.endswith(label):
        return value.text
    return f"{thing.noun} #{thing.id} ({thing.name})"


def was(link: Link) -> str:
    if link.was is None:
        return ""
    return "new" if link.was == "nil" and link.via == "field" else f"was {link.was}"


def field_row(things: Mapping[int, Thing], link: Link, holder: int) -> Row:
    value = ITSELF if link.value.id == holder else value_text(things, link.value, link.label)
    if link.via == "metatable":
        return Row(f"metatable: {value}", style="prose")
    return Row(f"{link.label} = {value}", mark=was(link))


def more_row(count: int, noun: str) -> Row:
    return Row(f"… {more(count, noun)}", style="prose")


def more(count: int, noun: str) -> str:
    return counted(count, f"more {noun}")


def family_text(family: Family, count: int, *, is_rest: bool) -> str:
    """`997 more closures of In[2]:4`."""
    noun = "library function" if family.kind == "native" else family.kind
    words = [more(count, noun) if is_rest else counted(count, noun), family.variable]
    return " ".join(filter(None, words)) + (family.site and f" of {family.site}")


def keep_in_order(items: Sequence[Item], most: int, rank: Callable[[Item], int]) -> list[Item]:
    """The best, by lowest rank, in their own order. One is never left out alone."""
    if len(items) <= most + 1:
        return list(items)
    best = sorted(range(len(items)), key=lambda place: rank(items[place]))[:most]
    return [items[place] for place in sorted(best)]


def thread_heading(stack: Stack) -> tuple[str, str]:
    if stack.id < 1:
        return "main thread", "stack"
    state = stack.status if stack.is_reachable else f"{stack.status}, unreachable"
    return stack.name, f"coroutine #{stack.id}, {state}"


def slot_row(things: Mapping[int, Thing], slot: Slot) -> Row:
    text = slot.name
    if slot.value is not None:
        text += f" = {value_text(things, slot.value, slot.name)}"
    upvalue = things.get(slot.upvalue or 0)
    return Row(
        text,
        lead=str(slot.number),
        note=slot.role,
        mark=was(upvalue.links[0]) if upvalue else "",
        tone="open" if slot.upvalue else "",
    )


def holder_names(things: Mapping[int, Thing], ids: Iterable[int]) -> list[str]:
    return [name_of(things[one]) if one in things else f"closure #{one}" for one in ids]
