"""The help for Lua's library, from library.txt: a heading, then its text indented."""

import re
from functools import cache
from pathlib import Path


@cache
def entries() -> dict[str, str]:
    """Each entry, heading included, by the name that starts it."""
    text = Path(__file__).with_name("library.txt").read_text(encoding="utf-8")
    found = re.finditer(r"^([\w.:]+).*(?:\n .*)+", text, re.MULTILINE)
    return {entry[1]: entry[0] for entry in found}


def page(name: str) -> str | None:
    """An entry. A library's is followed by the headings of its members."""
    members = [
        "    " + entry.partition("\n")[0]
        for member, entry in entries().items()
        if member.startswith(f"{name}.")
    ]
    return "\n".join([entries()[name], "", *members]) if members else entries().get(name)


def members(library: str) -> dict[str, str]:
    """The names in a library that is not loaded yet, each with the kind of thing that it is."""
    prefix = library.removesuffix(".safe") + "."
    return {
        name.removeprefix(prefix): "function" if entry.startswith(f"{name}(") else "field"
        for name, entry in entries().items()
        if name.startswith(prefix)
    }
