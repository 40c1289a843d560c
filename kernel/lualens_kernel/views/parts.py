"""Words and rows that several views have in common."""

from collections.abc import Callable, Sequence
from typing import Final, TypeVar

from lualens.gc.references import Strength
from lualens.messages import message, plural, plural_template, template
from lualens.observe.model import Family, Kind, Link, Thing
from lualens_kernel.render.cards import Row

Item = TypeVar("Item")

LARGEST_UNFOLDED_FAMILY: Final = 8

# Facts whose value is their own message: colours, ages, phases, statuses and reasons for closing.
TERMS: Final = (
    *(template("white"), template("gray"), template("black")),
    *(template("young"), template("survivor"), template("old"), template("touched")),
    *(template("pause"), template("propagate"), template("atomic"), template("sweep")),
    *(template("finalize"), template("running"), template("suspended"), template("normal")),
    *(template("dead"), template("end of block"), template("return"), template("break or goto")),
    *(template("error"), template("coroutine closed"), template("coroutine collected")),
    *(
        template("redeclared"),
        template("declaration removed"),
        template("made by load"),
        template("open"),
        template("closed"),
    ),
)
_COUNTS: Final = {
    Kind.TABLE: plural_template("{count} table", "{count} tables"),
    Kind.CLOSURE: plural_template("{count} closure", "{count} closures"),
    Kind.UPVALUE: plural_template("{count} upvalue", "{count} upvalues"),
    Kind.COROUTINE: plural_template("{count} coroutine", "{count} coroutines"),
    Kind.USERDATA: plural_template("{count} userdata", "{count} userdata"),
    Kind.NATIVE: plural_template("{count} library function", "{count} library functions"),
}
_FURTHER: Final = {
    Kind.TABLE: plural_template("{count} more table", "{count} more tables"),
    Kind.CLOSURE: plural_template("{count} more closure", "{count} more closures"),
    Kind.UPVALUE: plural_template("{count} more upvalue", "{count} more upvalues"),
    Kind.COROUTINE: plural_template("{count} more coroutine", "{count} more coroutines"),
    Kind.USERDATA: plural_template("{count} more userdata", "{count} more userdata"),
    Kind.NATIVE: plural_template("{count} more library function", "{count} more library functions"),
}
# Functions that the library makes, and to which Lua gives no name.
_UNNAMED_FUNCTIONS: Final = (
    *(template("gmatch iterator"), template("lines iterator")),
    *(template("codes iterator"), template("directory iterator")),
    *(template("wrapped coroutine"), template("ipairs step"), template("searcher")),
)
_WEAKNESS: Final = template("weak keys"), template("weak values"), template("weak keys and values")


def key_of(object_id: int | None) -> str:
    return f"o{object_id}".replace("-", "_")


def counted(kind: Kind, count: int, *, is_rest: bool = False) -> str:
    return plural(*(_FURTHER if is_rest else _COUNTS)[kind], count)


def objects(count: int) -> str:
    return plural("{count} object", "{count} objects", count)


def more_objects(count: int) -> str:
    return plural("{count} more object", "{count} more objects", count)


def more_entries(count: int) -> str:
    return plural("{count} more entry", "{count} more entries", count)


def more_calls(count: int) -> str:
    return plural("{count} more call", "{count} more calls", count)


def family_text(family: Family, count: int, *, is_rest: bool = False) -> str:
    """`997 more closures of In[2]:4`."""
    text = f"{counted(family.kind, count, is_rest=is_rest)} {family.variable}".rstrip()
    return message("{objects} of {site}", objects=text, site=family.site) if family.site else text


def of_module(name: str) -> Row:
    return prose(message("made by the module {name}", name=name))


def status(thing: Thing) -> str:
    """Of a coroutine. For a library function, its name."""
    is_name = thing.kind is Kind.NATIVE and thing.status not in _UNNAMED_FUNCTIONS
    return thing.status if is_name else thing.status and message(thing.status)


def weakness(thing: Thing) -> str:
    mode = thing.weak_keys + 2 * thing.weak_values
    return message(_WEAKNESS[mode - 1]) if mode else ""


def strength(link: Link) -> str:
    """Only a reference to an object can be weak."""
    if link.strength is Strength.STRONG or not link.value.family:
        return ""
    return message("weak") if link.strength is Strength.WEAK else message("while key lives")


def tone_of(kind: Kind) -> str:
    return {Kind.TABLE: "table", Kind.CLOSURE: "closure"}.get(kind, "plain")


def prose(text: str, tone: str = "") -> Row:
    return Row(text, tone=tone, style="prose")


def rest_row(text: str) -> Row:
    return prose(f"… {text}")


def commas(*texts: str) -> str:
    return ", ".join(filter(None, texts))


def keep_in_order(items: Sequence[Item], most: int, rank: Callable[[Item], int]) -> list[Item]:
    """The best, by lowest rank, in their own order. One is never left out alone."""
    if len(items) <= most + 1:
        return list(items)
    best = sorted(range(len(items)), key=lambda place: rank(items[place]))[:most]
    return [items[place] for place in sorted(best)]
