"""Pattern items as a Python regular expression, which backtracks in the same order as Lua."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from lualens.stdlib.patterns.items import (
    ANY,
    BackReference,
    Capture,
    CharacterSet,
    Close,
    End,
    Frontier,
    Item,
    Open,
    Single,
)

_QUANTIFIERS: Final = {"": "", "*": "*", "+": "+", "-": "*?", "?": "?"}
_RUN: Final = re.compile(b"\1+")
_NOT_A_BYTE: Final = "\u0100"


def translate(items: Sequence[Item], captures: Sequence[Capture]) -> re.Pattern[str]:
    """The items must include no `Balanced` and no `Fault`."""
    parts = []
    unclosed = 0
    after_run = False
    for item in items:
        match item:
            case Single(members, repeat):
                # Before a plain character, `re` gives back a whole run in one step, and it looks
                # for Ctrl-C only every few thousand steps. A set of two keeps the steps small.
                if after_run and len(members) == 1:
                    members |= {_NOT_A_BYTE}
                parts.append(_one_of(members) + _QUANTIFIERS[repeat])
            case Open(capture) if captures[capture - 1] is Capture.POSITION:
                parts.append("()")
            case Open():
                parts.append("(")
                unclosed += 1
            case Close():
                parts.append(")")
                unclosed -= 1
            case BackReference(capture):
                parts.append(rf"(?:\{capture})")
            case Frontier(members) if "\0" in members:
                # Beyond both ends of the subject, Lua sees a zero byte.
                parts.append("(?<={0})(?!{0})".format(_one_of(ANY - members)))
            case Frontier(members):
                parts.append("(?<!{0})(?={0})".format(_one_of(members)))
            case End():
                parts.append(r"\Z")
        after_run = type(item) is Single and item.repeat in ("*", "+")
    return re.compile("".join(parts) + ")" * unclosed, re.DOTALL)


@lru_cache(maxsize=512)
def _one_of(members: CharacterSet) -> str:
    if members == ANY:
        return "."
    if len(members) <= 1:
        return re.escape(min(members, default=_NOT_A_BYTE))
    negated = len(members) > len(ANY) // 2
    flags = bytearray(ord(_NOT_A_BYTE) + 1)
    for member in ANY - members if negated else members:
        flags[ord(member)] = 1
    # `re` reads a set far sooner as ranges.
    runs = (map(chr, (run.start(), run.end() - 1)) for run in _RUN.finditer(flags))
    listed = "".join("-".join(map(re.escape, dict.fromkeys(ends))) for ends in runs)
    return f"[^{listed}]" if negated else f"[{listed}]"
