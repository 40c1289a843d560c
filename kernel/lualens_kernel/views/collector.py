"""The collector's view: the roots, the heap in its three colours, and the garbage.

A card's colour is the collector's own mark. Whether it lies in the garbage frame is a separate
fact, found by walking the heap, which the collector may not know yet.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Final

from lualens.observe.naming import shorten
from lualens.observe.snapshot import Family, Link, Shown, Snapshot, Thing
from lualens_kernel.render import measure
from lualens_kernel.render.cards import Arrow, Bar, Card, Diagram, Region, Row, Span
from lualens_kernel.render.theme import counted, size_text
from lualens_kernel.views import narration, parts
from lualens_kernel.views.folding import Folding
from lualens_kernel.views.parts import key_of

PHASES: Final = ("pause", "propagate", "atomic", "sweep", "finalize")
_COLORS: Final = ("white", "gray", "black")
_ROOT_TITLES: Final = {"stack": "main thread", "globals": "globals", "library": "library"}
_LONGEST_TITLE: Final = 14
_GARBAGE_AFTER_COLUMN: Final = 3
_STRENGTHS: Final = {"weak": "weak", "ephemeron": "while key lives"}
_COLUMNS: Final = 6
_MOST_ROWS: Final = 12
_FILLED_ROWS: Final = 4  # up to this many, rows that lead to no card are shown too
_CENSUS_FROM: Final = 250  # objects
_CENSUS_LINES: Final = 6
_CARD_BUDGETS: Final = (30, 22, 16, 11, 7)
_READABLE_ARROWS: Final = 40
_MOST_ARROWS: Final = 110
_REGIONS: Final = (
    Region("queued", "finalizer", "resurrected until __gc has run"),
    Region("garbage", "garbage", "unreachable, not collected yet"),
)


def doomed(snapshot: Snapshot) -> set[int]:
    """The garbage whose end a program can see: it has a finalizer, or a weak table has it."""
    things = snapshot.objects.values()
    ends = {
        end.id
        for table in things
        if table.weakness and not table.family.is_garbage
        for link in table.links
        for end in (link.key, link.value)
        if end is not None
    }
    return {
        one.id
        for one in things
        if one.family.is_garbage and one.family.kind != "userdata"
        if one.id in ends or one.finalization == "marked"
    }


def draw(snapshot: Snapshot, *, only_news: bool = False, story: Sequence[str] = ()) -> Diagram:
    """`story` tells of the steps that led here. A tangled heap is folded until it can be read."""
    for most_cards in _CARD_BUDGETS:
        diagram = _diagram(snapshot, Folding(snapshot, only_news, most_cards), story)
        shape = measure.shape(diagram)
        arrows = sum(arrow.style != "beside" for arrow in diagram.arrows)
        most_arrows = _READABLE_ARROWS // 2 if shape.runs_down else _READABLE_ARROWS
        if shape.width <= measure.WIDEST and arrows <= most_arrows:
            break
    return diagram


def _diagram(snapshot: Snapshot, folding: Folding, story: Sequence[str]) -> Diagram:
    heap = _Heap(snapshot, folding)
    state = snapshot.collector
    total = sum(tally.objects for tally in snapshot.census.values())
    garbage = sum(tally.objects for family, tally in snapshot.census.items() if family.is_garbage)
    mode = state.mode if state.is_running else f"{state.mode}, stopped"
    summary = f"{mode}; {size_text(state.bytes)}; {counted(total, 'object')} of yours"
    summary += f", {garbage:,} unreachable" * bool(garbage)
    cards = heap.cards()
    notes = [*(Span(line, bold=line is story[-1]) for line in story), *narration.notes(snapshot)]
    if folded := heap.folding.caption():
        notes.append(Span(folded, "faint"))
    bars = [Bar(after, before, kind) for kind, before, after in state.history]
    return Diagram(
        "gc",
        "Collector",
        summary,
        tuple(cards),
        tuple(heap.arrows),
        tuple(one for one in _REGIONS if any(card.region == one.key for card in cards)),
        tuple(notes),
        tuple(Span(phase, bold=phase == state.phase) for phase in PHASES),
        (*bars, Bar(state.bytes, state.bytes, "now")) if bars else (),
        _census(snapshot) if total >= _CENSUS_FROM else (),
        is_narrow=True,
    )


def _census(snapshot: Snapshot) -> tuple[Card, Card]:
    """Everything counted: by kind, and by the lines whose objects take the most room."""
    counts: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for family, tally in snapshot.census.items():
        counts[family.kind] += tally.objects
        sizes[family.kind] += tally.bytes
    rows = []
    for kind, size in sizes.most_common():
        text = parts.family_text(Family(kind, "", "", False), counts[kind], is_rest=False)
        rows.append(Row(text, note=size_text(size), style="plain"))
    by_kind, rows = rows, []
    largest = sorted(snapshot.census.items(), key=lambda entry: -entry[1].bytes)
    for family, tally in largest[:_CENSUS_LINES]:
        text = parts.family_text(family, tally.objects, is_rest=False)
        text += ", unreachable" * family.is_garbage
        rows.append(Row(text, note=size_text(tally.bytes), style="plain"))
    if rest := sum(tally.objects for _, tally in largest[_CENSUS_LINES:]):
        rows.append(parts.more_row(rest, "object"))
    by_kind += [Row("", style="plain")] * (len(rows) - len(by_kind))  # to be as tall
    return (
        Card("kinds", "plain", "By kind", "", tuple(by_kind)),
        Card("lines", "plain", "By the line that made them", "", tuple(rows)),
    )


def _short(name: str) -> str:
    """The arrows spell out a path, so its last step is name enough."""
    if len(name) <= _LONGEST_TITLE:
        return name
    return (
        "metatable"
        if name.startswith("metatable of")
        else shorten(re.split(r"[.…](?=\w+(?:\[|$))", name)[-1], _LONGEST_TITLE + 4)
    )


class _Heap:
    def __init__(self, snapshot: Snapshot, folding: Folding) -> None:
        self.snapshot = snapshot
        self.things = snapshot.objects
        self.folding = folding
        self.arrows: list[Arrow] = []
        self._barriers = {
            (event.subject.id, event.details[0].id)
            for event in snapshot.collector.events
            if event.kind.endswith("barrier")
        }

    def cards(self) -> list[Card]:
        cards = [self.roots()]
        if self.snapshot.collector.queue:
            cards.append(self.queue())
        cards += map(self.card, self.folding.shown.values())
        for fold in self.folding.folds:
            colors = [f"{n:,} {name}" for name, n in zip(_COLORS, fold.colors, strict=True) if n]
            tone = _COLORS[fold.colors.index(max(fold.colors))] if len(colors) == 1 else "plain"
            rows = (Row(", ".join(colors), note=size_text(fold.bytes), style="prose"),)
            region = "garbage" * fold.is_garbage
            cards.append(Card(fold.key, tone, "", fold.text, rows, "", region, is_folded=True))
        self.link_folds()
        self.place_garbage(cards)
        return cards

    def place_garbage(self, cards: list[Card]) -> None:
        """Never left of the roots; and right of the rest if it has nothing to do with it."""
        garbage = [card.key for card in cards if card.region == "garbage"]
        columns, _ = measure.columns([card.key for card in cards], self.arrows)
        anchor = "roots"
        if not any((one.source in garbage) != (one.target in garbage) for one in self.arrows):
            alive = [key for key in columns if key not in garbage]
            anchor = min(alive, key=lambda key: abs(columns[key] - _GARBAGE_AFTER_COLUMN))
        linked = {key for arrow in self.arrows for key in (arrow.source, arrow.target)}
        first = [key for key in garbage if not columns[key] and key in linked]
        self.arrows += [Arrow(anchor, key, "beside") for key in first]
        # Those without arrows stand in rows, not in one tall column.
        loose = [key for key in garbage if key not in linked]
        across = max(_COLUMNS - 1 - columns[anchor], 1)
        for place, key in enumerate(loose):
            self.arrows.append(Arrow(loose[place - 1] if place % across else anchor, key, "beside"))

    def roots(self) -> Card:
        rows: list[Row] = []
        for root in self.snapshot.roots:
            mark = f"was {root.old_color}" if root.old_color else ""
            title = _ROOT_TITLES[root.key]
            rows.append(Row(title, note=root.color, mark=mark, tone=root.color, style="heading"))
            self.add_rows(rows, "roots", root.id, root.links, root.link_count)
        return Card("roots", "plain", "roots", "", tuple(rows))

    def queue(self) -> Card:
        state, rows = self.snapshot.collector, list[Row]()
        for place, waiting in enumerate(state.queue):
            self.arrow("root_queue", place, waiting)
            rows.append(Row(waiting.text, lead=str(place + 1)))
        if state.queue_count > len(rows):
            rows.append(parts.more_row(state.queue_count - len(rows), "object"))
        return Card("root_queue", "finalizer", "__gc queue", "root", tuple(rows))

    def card(self, thing: Thing) -> Card:
        key = key_of(thing.id)
        rows: list[Row] = []
        if thing.capture is not None and self.folding.has_own_card(thing.links[0].value):
            self.arrow(key, None, thing.links[0].value, holder=thing.id)
        else:
            # A closure's `_ENV` and a file's metatable are the library's.
            links = [
                link
                for link in thing.links
                if link.value.family or thing.family.kind in ("table", "upvalue")
            ]
            count = thing.link_count - len(thing.links) + len(links)
            self.add_rows(rows, key, thing.id, links, count, "weak keys" in thing.weakness)
        facts = [thing.status, thing.weakness]
        if thing.former_name and (thing.family.is_garbage or thing.is_held_for_finalizer):
            facts.append(f"was named {thing.former_name}")
        elif thing.family.is_garbage:
            facts.append(thing.family.site and f"made at {thing.family.site}")
        rows += [Row(fact, style="prose") for fact in facts if fact]
        rows += narration.fate(thing, self.snapshot)
        title = _short(thing.name) or parts.identity(thing)
        words = [thing.name and parts.identity(thing), thing.color, thing.age]
        detail = ", ".join(filter(None, words))
        mark = f"was {thing.old_color}" if thing.old_color else "new" * thing.is_new
        region = "garbage" if thing.family.is_garbage else "queued" * thing.is_held_for_finalizer
        return Card(key, thing.color, title, detail, tuple(rows), mark, region)

    # Rows and their arrows

    def add_rows(
        self,
        rows: list[Row],
        key: str,
        holder: int,
        links: Sequence[Link],
        count: int,
        weak_keys: bool = False,
    ) -> None:
        on_list = [link for link in links if link.via == "upvalue" and not link.label]
        links = [link for link in links if link not in on_list]
        count -= len(on_list)

        def rank(link: Link) -> int:
            ends = (link.value.id, link.key and link.key.id)
            return (
                0 if any(end in self.folding.shown for end in ends) else 2 - (link.was is not None)
            )

        wanted = sum(rank(link) < 2 for link in links)
        most = max(min(wanted, _MOST_ROWS), _FILLED_ROWS if count <= _MOST_ROWS else 2)
        kept = parts.keep_in_order(links, most, rank)
        for link in kept:
            self.add_link(rows, key, holder, link, weak_keys)
        if count > len(kept):
            for link in links:
                if link not in kept:
                    self.link_arrows(key, len(rows), holder, link, weak_keys)
            noun = "entry" if links and links[0].via == "field" else "reference"
            rows.append(parts.more_row(count - len(kept), noun))
        self.add_open_list(rows, key, on_list)

    def add_link(self, rows: list[Row], key: str, holder: int, link: Link, weak_keys: bool) -> None:
        has_arrow = self.folding.has_own_card(link.value) and link.value.id != holder
        label, value = link.label, parts.ITSELF if link.value.id == holder else link.value.text
        mark = "barrier" if (holder, link.value.id) in self._barriers else parts.was(link)
        note = _STRENGTHS.get(link.strength, "") if link.value.family else ""
        if link.key is not None and link.key.family is not None:
            # A key that is an object needs an arrow, and so a row, of its own.
            thing = self.things.get(link.key.id or 0)
            label = f"[{thing.name}]" if thing and thing.name.isidentifier() else label
            self.arrow(key, len(rows), link.key, "weak" if weak_keys else "strong", holder)
            key_note = "weak key" if weak_keys else "key"
            if link.value.family is None:
                rows.append(Row(f"{label} = {value}", note=key_note, mark=mark))
                return
            rows.append(Row(label, note=key_note))
            label = "  = value" if has_arrow else " "
        style = "prose" if link.via in ("metatable", "stack") else "code"
        label = label or ("on its stack" if link.via == "stack" else "")
        if has_arrow:
            self.arrow(key, len(rows), link.value, link.strength, holder)
            text = label or value
        else:
            text = f"{label}{': ' if style == 'prose' else ' = '}{value}" if label else value
        rows.append(Row(text, note=note, mark=mark, style=style))

    def add_open_list(self, rows: list[Row], key: str, links: list[Link]) -> None:
        """A thread keeps its open upvalues alive. That is drawn only where it matters."""
        is_marking = self.snapshot.collector.phase in ("propagate", "atomic")
        targets = [
            link.value
            for link in links
            if (upvalue := self.folding.shown.get(link.value.id or 0)) and upvalue.capture
            if is_marking or self.folding.shown.keys().isdisjoint(upvalue.capture.holders)
        ]
        for target in targets:
            self.arrow(key, len(rows), target)
        if targets:
            rows.append(Row("open upvalues", style="prose"))

    def link_arrows(
        self, key: str, row: int | None, holder: int, link: Link, weak_keys: bool
    ) -> None:
        if link.key is not None:
            self.arrow(key, row, link.key, "weak" if weak_keys else "strong", holder)
        self.arrow(key, row, link.value, link.strength, holder)

    def arrow(
        self, source: str, row: int | None, value: Shown, style: str = "strong", holder: int = 0
    ) -> None:
        target = self.folding.card_for(value)
        if target in (None, source) or len(self.arrows) >= _MOST_ARROWS:
            return
        # One arrow places the card of all the rest; more would make it a hub.
        if not self.folding.has_own_card(value) and any(a.target == target for a in self.arrows):
            return
        if (holder, value.id) in self._barriers and style == "strong":
            style = "barrier"
        arrow = Arrow(source, str(target), style, row)
        if arrow not in self.arrows:
            self.arrows.append(arrow)

    def link_folds(self) -> None:
        """What is folded refers to things too. The members that the snapshot describes show how."""
        for fold in self.folding.folds:
            for member in fold.members:
                for link in member.links:
                    if fold.is_garbage and not self.folding.has_own_card(link.value):
                        continue
                    target = self.folding.card_for(link.value)
                    # The catch-all would point at everything, so it points only where it must.
                    is_needed = fold.is_family or not any(a.target == target for a in self.arrows)
                    if target != fold.key and is_needed:
                        self.link_arrows(fold.key, None, 0, link, "weak keys" in member.weakness)
        for thing in self.folding.shown.values():
            source = thing.holder and self.folding.card_for(thing.holder)
            if source and not any(arrow.target == key_of(thing.id) for arrow in self.arrows):
                self.arrows.append(Arrow(source, key_of(thing.id)))
