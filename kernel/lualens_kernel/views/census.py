"""The panels under the picture of a large heap, which say where its bytes are."""

from typing import Final

from lualens.messages import message
from lualens.observe.memory.families import Families
from lualens.observe.memory.graph import HeapGraph
from lualens.observe.memory.summary import Share, Summary, summarize
from lualens.observe.model import Observation
from lualens.observe.observer import Observer
from lualens.python_gc import without_python_collector
from lualens_kernel.render.cards import Card, Row
from lualens_kernel.render.theme import size_text
from lualens_kernel.views.memory import phrases

_FROM_OBJECTS: Final = 250
_FROM_BYTES: Final = 256 << 10
_LINES: Final = 4


@without_python_collector()
def take(observer: Observer, seen: Observation) -> Summary | None:
    """None for a heap so small that the picture says it all."""
    objects = sum(tally.objects for tally in seen.snapshot.census)
    if objects < _FROM_OBJECTS and observer.vm.heap.total_bytes < _FROM_BYTES:
        return None
    return summarize(Families(HeapGraph(observer.vm, observer.reachability)), _LINES)


def panels(summary: Summary | None) -> tuple[Card, ...]:
    if summary is None:
        return ()
    by_kind, by_line = (list(map(_row, one)) for one in (summary.by_kind, summary.by_line))
    by_kind += [Row("", style="plain")] * (len(by_line) - len(by_kind))  # to be as tall
    return (
        Card("kinds", "plain", message("By kind"), size_text(summary.bytes), tuple(by_kind)),
        Card(
            "lines",
            "plain",
            message("By the line that made them"),
            message("%heap says who holds them"),
            tuple(by_line),
        ),
    )


def _row(share: Share) -> Row:
    text = f"{size_text(share.bytes)}: {phrases.share_text(share)}"
    return Row(text, note=phrases.why(share.handle), style="plain")
