"""The panels under the picture of a large heap, which say where its bytes are."""

from collections import Counter
from typing import Final

from lualens.messages import message
from lualens.observe.model import Kind, Snapshot
from lualens_kernel.render.cards import Card, Row
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import parts
from lualens_kernel.views.parts import commas, rest_row

_CENSUS_FROM: Final = 250  # objects
_CENSUS_LINES: Final = 6


def panels(snapshot: Snapshot) -> tuple[Card, ...]:
    """Everything counted: by kind, and by the lines whose objects take the most room."""
    if sum(tally.objects for tally in snapshot.census) < _CENSUS_FROM:
        return ()
    counts: Counter[Kind] = Counter()
    sizes: Counter[Kind] = Counter()
    for tally in snapshot.census:
        counts[tally.family.kind] += tally.objects
        sizes[tally.family.kind] += tally.bytes
    by_kind = [
        Row(parts.counted(kind, counts[kind]), note=size_text(size), style="plain")
        for kind, size in sizes.most_common()
    ]
    largest = sorted(snapshot.census, key=lambda one: (one.family.is_mixed, -one.bytes))
    by_line = []
    for tally in largest[:_CENSUS_LINES]:
        text = parts.family_text(tally.family, tally.objects)
        text = commas(text, message("unreachable") * tally.family.is_garbage)
        by_line.append(Row(text, note=size_text(tally.bytes), style="plain"))
    if rest := sum(tally.objects for tally in largest[_CENSUS_LINES:]):
        by_line.append(rest_row(parts.more_objects(rest)))
    by_kind += [Row("", style="plain")] * (len(by_line) - len(by_kind))  # to be as tall
    return (
        Card("kinds", "plain", message("By kind"), "", tuple(by_kind)),
        Card("lines", "plain", message("By the line that made them"), "", tuple(by_line)),
    )
