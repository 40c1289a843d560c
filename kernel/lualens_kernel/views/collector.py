"""The collector's view: the roots, the heap in its three colours, and the garbage.

A card's colour is the collector's own mark. Whether it lies in the garbage frame is a separate
fact, found by walking the heap, which the collector may not know yet.
"""

from collections.abc import Sequence
from typing import Final

from lualens.gc.collector import ATOMIC, FINALIZE, PAUSE, PROPAGATE, SWEEP
from lualens.gc.references import Strength, Via
from lualens.messages import message, plural, plural_template, template
from lualens.observe.memory.summary import Summary
from lualens.observe.model import NIL, Color, Deed, Holder, Link, Relation, Root, Shown, Thing
from lualens.observe.observer import Observer
from lualens.observe.values import shorten
from lualens.observe.wording import identity, joined
from lualens_kernel.render import measure
from lualens_kernel.render.cards import Arrow, Bar, Card, Diagram, Region, Row, Span
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import census, internals, narration, parts
from lualens_kernel.views.canvas import Canvas, MachineFacts
from lualens_kernel.views.folding import Fold, Folding, fold_key
from lualens_kernel.views.parts import commas, key_of, prose, rest_row
from lualens_kernel.views.registry import Request

_PHASES: Final = (PAUSE, PROPAGATE, ATOMIC, SWEEP, FINALIZE)
_ROOT_TITLES: Final = {
    Root.STACK: template("main thread"),
    Root.GLOBALS: template("globals"),
    Root.LIBRARY: template("library"),
}
_COLOR_COUNTS: Final = {
    Color.WHITE: plural_template("{count} white", "{count} white"),
    Color.GRAY: plural_template("{count} gray", "{count} gray"),
    Color.BLACK: plural_template("{count} black", "{count} black"),
}
_LONGEST_TITLE: Final = 14
_GARBAGE_AFTER_COLUMN: Final = 3
_COLUMNS: Final = 6
_MOST_ROWS: Final = 12
_FILLED_ROWS: Final = 4  # up to this many, rows that lead to no card are shown too
_CARD_BUDGETS: Final = (30, 22, 16, 11, 7)
_WORTH_SCROLLING: Final = 16  # cards
_READABLE_ARROWS: Final = 40
_MOST_ARROWS: Final = 110
_MOST_FURTHER_WAYS: Final = 4
_FAMILIES_OF_A_FOLD: Final = 3


class Facts(MachineFacts, frozen=True):
    steps: tuple[narration.StepTaken, ...] = ()  # the last of those that led here
    step_count: int = 0
    opens_modules: bool = False
    summary: Summary | None = None  # of a large heap


def look(observer: Observer, request: Request) -> Facts:
    """Draw the collector's state and the heap, or advance the collector and draw.

    `step` visits or sweeps one of your objects, `phase` runs to the next phase, and `collect` runs
    a full cycle. In generational mode a step is a whole minor or major collection. A required
    module is one card; `%gc modules:` opens them.
    """
    seen = observer.observe(anchored=True)
    summary = census.take(observer, seen)
    return Facts(seen, opens_modules="modules" in request.flags, summary=summary)


def draw(facts: Facts) -> Diagram:
    """A tangled heap is folded until it can be read."""
    for most_cards in _CARD_BUDGETS:
        diagram = _Heap(facts, most_cards).diagram(facts)
        shape = measure.shape(diagram)
        arrows = sum(arrow.style not in ("beside", "by id") for arrow in diagram.arrows)
        is_short = shape.height <= measure.TALLEST or most_cards <= _WORTH_SCROLLING
        fits = is_short and shape.width <= measure.WIDEST
        if fits and arrows <= _READABLE_ARROWS // (1 + shape.runs_down):
            break
    return diagram


class _Heap(Canvas):
    def __init__(self, facts: Facts, most_cards: int) -> None:
        super().__init__(facts.seen)
        assert self.snapshot.collector is not None
        self.state = self.snapshot.collector
        stepped = {one.id for step in facts.steps for one in (step.subject, *step.found) if one}
        self.folding = Folding(self, facts.only_news, most_cards, stepped, facts.opens_modules)
        self.targets: set[str] = set()
        self.told: set[Arrow] = set()  # those whose row gives their target's id
        self.root_rows: dict[int, int] = {}
        self.origins: dict[int, tuple[str, int | None]] = {}  # of the arrows to folds, by anchor
        self.barriers = {
            (entry.subject.id, entry.details[0].id)
            for entry in self.state.entries
            if entry.deed in (Deed.BACK_BARRIER, Deed.FORWARD_BARRIER)
        }

    def diagram(self, facts: Facts) -> Diagram:
        state, narrator = self.state, narration.Narrator(self)
        self.add_roots()
        for thing in self.folding.shown.values():
            self.add_thing(thing)
        self.add_folds()
        self.add_ways_in()
        is_thinned = self.thin_out()
        self.place_garbage()
        notes = list(narrator.caption(facts.steps, facts.step_count))
        if folded := self.folding.caption():
            notes.append(Span(folded, "faint"))
        if is_thinned:
            note = message("A row with an id and no arrow holds that object too.")
            notes.append(Span(note, "faint"))
        bars = [Bar(after, before) for before, after in state.history]
        regions = (
            Region("queued", "finalizer", message("resurrected until __gc has run")),
            Region("garbage", "garbage", message("unreachable, not collected yet")),
        )
        total = sum(tally.objects for tally in self.census.values())
        return Diagram(
            "gc",
            message("Collector"),
            self.summary(total),
            tuple(self.cards.values()),
            self.arrows(),
            tuple(one for one in regions if any(c.region == one.key for c in self.cards.values())),
            tuple(notes),
            tuple(Span(message(phase), bold=phase == state.phase) for phase in _PHASES),
            (*bars, Bar(state.bytes, state.bytes)) if bars else (),
            (*census.panels(facts.summary), *internals.finalizer_lists(self.snapshot, self.words)),
            is_narrow=True,
        )

    def summary(self, total: int) -> str:
        state = self.state
        garbage = sum(tally.objects for family, tally in self.census.items() if family.is_garbage)
        mode = message("generational") if state.is_generational else message("incremental")
        yours = commas(
            plural("{count} object of yours", "{count} objects of yours", total),
            plural("{count} unreachable", "{count} unreachable", garbage) * bool(garbage),
        )
        mode = commas(mode, message("stopped") * (not state.is_running))
        return f"{mode}; {size_text(state.bytes)}; {yours}"

    # Cards

    def color_mark(self, object_id: int) -> str:
        old = self.changes.colors.get(object_id)
        return message("was {old}", old=message(old)) if old else ""

    def add_roots(self) -> None:
        rows: list[Row] = []
        for key, root in self.snapshot.roots.items():
            title, mark = message(_ROOT_TITLES[key]), self.color_mark(root.id)
            self.root_rows[root.id] = len(rows)
            self.origins[root.id] = "roots", len(rows)
            rows.append(Row(title, "", message(root.color), mark, root.color.value, "heading"))
            is_library = key is Root.LIBRARY
            links = [one for one in root.links if not is_library or self.is_worth_a_row(one, root)]
            self.add_rows(rows, "roots", root.id, links, root.link_count)
        self.add(Card("roots", "plain", message("roots"), "", tuple(rows)))
        queued, rows = self.state.queued, []
        for place, waiting in enumerate(queued.first):
            self.arrow("root_queue", place, waiting)
            rows.append(Row(self.words.named(waiting), lead=str(place + 1)))
        if queued.count > len(rows):
            rows.append(rest_row(parts.more_objects(queued.count - len(rows))))
        if rows:
            self.add(
                Card("root_queue", "finalizer", message("__gc queue"), message("root"), (*rows,))
            )

    def is_worth_a_row(self, link: Link, library: Holder) -> bool:
        """`package.loaded` has every module, which is worth a row only if nothing else has."""
        module = self.thing_of(link.value)
        if module is None or not self.folding.is_closed(module):
            return True
        return module.id in self.folding.shown and self.folding.anchor_of(module) == library.id

    def add_thing(self, thing: Thing) -> None:
        key, is_garbage, rows = key_of(thing.id), thing.family.is_garbage, list[Row]()
        self.origins[thing.id] = key, None
        if self.folding.is_closed(thing):
            rows.append(parts.of_module(thing.family.module))
            if inside := self.folding.inside.get(thing.id):
                rows += self.family_rows(inside)
        else:
            # A closure's `_ENV` is the library's.
            links = [one for one in thing.links if one.value.family or one.via is not Via.UPVALUE]
            count = thing.link_count - len(thing.links) + len(links)
            self.add_rows(rows, key, thing.id, links, count, thing.weak_keys)
        facts = [parts.status(thing), parts.weakness(thing)]
        name, former = self.short_name(thing), self.words.name(thing.id, or_former=True)
        if former and not name and (is_garbage or thing.is_held_for_finalizer):
            facts.append(message("was named {name}", name=former))
        elif is_garbage and thing.family.site:
            facts.append(message("made at {site}", site=thing.family.site))
        rows += [prose(fact) for fact in facts if fact]
        failed = (one.subject.id for one in self.state.entries if one.deed is Deed.FINALIZER_FAILED)
        rows += narration.fate(thing, thing.id in failed)
        what = identity(thing.kind, thing.id)
        detail = commas(
            name and what, message(thing.color), message(thing.age) if thing.age else ""
        )
        mark = self.color_mark(thing.id) or self.new_mark(thing)
        region = "garbage" if is_garbage else "queued" * thing.is_held_for_finalizer
        self.add(Card(key, thing.color.value, name or what, detail, tuple(rows), mark, region))

    def short_name(self, thing: Thing) -> str:
        """The arrows spell out a path, so its last field is name enough."""
        text = self.words.name(thing.id)
        if len(text) <= _LONGEST_TITLE + 4:
            return text
        name = self.snapshot.names[thing.id]
        if name.relation is Relation.METATABLE:
            return message("metatable")
        if name.is_path:
            last = max((n for n, step in enumerate(name.path) if step[0] != "["), default=0)
            text = "…" * bool(last) + joined(*name.path[last:])
        return shorten(text, _LONGEST_TITLE + 4)

    def add_folds(self) -> None:
        for key, fold in self.folding.folds.items():
            colors = [color for color in Color if fold.colors[color]]
            text = commas(*(plural(*_COLOR_COUNTS[color], fold.colors[color]) for color in colors))
            tone = colors[0].value if len(colors) == 1 else "plain"
            rows = self.family_rows(fold) if len(fold.families) > 1 else []
            rows.append(Row(text, note=size_text(fold.bytes), style="prose"))
            title, region = self.folding.text(fold), "garbage" * fold.is_garbage
            self.add(Card(key, tone, "", title, tuple(rows), "", region, is_folded=True))
            if fold.anchor is not None:
                source, row = self.origins[fold.anchor]
                self.connect(Arrow(source, key, source_row=row))

    def add_ways_in(self) -> None:
        """An arrow to each card that no row leads to, from the card that stands for its holder."""
        for thing in self.folding.shown.values():
            if (anchor := self.folding.anchor_of(thing)) is None:
                continue
            key = key_of(thing.id)
            if anchor in self.folding.shown and self.folding.is_closed(self.things[anchor]):
                self.connect(Arrow(key_of(anchor), key))
            elif self.folding.has_folded_holder(thing):
                self.connect(Arrow(fold_key(anchor), key))
            elif key not in self.targets:  # its holder has no room for the row
                source = "roots" if anchor in self.root_rows else key_of(anchor)
                self.connect(Arrow(source, key, source_row=self.root_rows.get(anchor)))

    def thin_out(self) -> bool:
        """In a tangle, keep one way to each object, and all of what the collector is busy with."""
        folding, further = self.folding, set[Arrow]()
        busy = {key_of(one.id) for one in folding.shown.values() if folding.is_busy(one)}
        arrows = [one for one in self.arrows() if one.style == "strong"]
        reached = ["roots", "root_queue"]
        for source in reached:
            for arrow in arrows:
                if arrow.source == source and arrow.target in reached:
                    further.add(arrow)
                elif arrow.source == source:
                    reached.append(arrow.target)
        dead = {key for key, card in self.cards.items() if card.region == "garbage"}
        further |= {one for one in arrows if one.source in dead and one.target in reached}
        further = {one for one in further & self.told if busy.isdisjoint(one[:2])}
        if len(further) <= _MOST_FURTHER_WAYS:
            return False
        arrows = [one._replace(style="by id") if one in further else one for one in self._arrows]
        self._arrows = dict.fromkeys(arrows)
        return True

    def family_rows(self, fold: Fold) -> list[Row]:
        """Its largest families. What modules are made of counts as one."""
        inside = sum(count for family, count in fold.families.items() if family.module)
        texts = [
            (count, parts.family_text(family, count))
            for family, count in fold.families.items()
            if not family.module
        ]
        if inside:
            texts.append((inside, message("{what} inside modules", what=parts.objects(inside))))
        texts.sort(key=lambda entry: -entry[0])
        kept = texts[: _FAMILIES_OF_A_FOLD + (len(texts) == _FAMILIES_OF_A_FOLD + 1)]
        rest = fold.count - sum(count for count, _ in kept)
        return [prose(text) for _, text in kept] + [rest_row(parts.more_objects(rest))] * bool(rest)

    def place_garbage(self) -> None:
        """Never left of the roots; and right of the rest if it has nothing to do with it."""
        arrows = [one for one in self.arrows() if one.style != "by id"]
        garbage = [card.key for card in self.cards.values() if card.region == "garbage"]
        columns, _ = measure.columns(self.cards, arrows)
        anchor = "roots"
        if not any((one.source in garbage) != (one.target in garbage) for one in arrows):
            alive = [key for key in columns if key not in garbage]
            anchor = min(alive, key=lambda key: abs(columns[key] - _GARBAGE_AFTER_COLUMN))
        linked = {key for arrow in arrows for key in (arrow.source, arrow.target)}
        for key in garbage:
            if key in linked and not columns[key]:
                self.connect(Arrow(anchor, key, "beside"))
        # Those without arrows stand in rows, not in one tall column.
        loose = [key for key in garbage if key not in linked]
        across = max(_COLUMNS - 1 - columns[anchor], 1)
        for place, key in enumerate(loose):
            self.connect(Arrow(loose[place - 1] if place % across else anchor, key, "beside"))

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
        on_list = [link.value for link in links if link.via is Via.OPEN_LIST]
        links = [link for link in links if link.via is not Via.OPEN_LIST]
        count -= len(on_list)

        def rank(link: Link) -> int:
            if any(end and end.id in self.folding.shown for end in (link.value, link.key)):
                return 0
            return 1 if self.link_mark(holder, link) else 2

        wanted = sum(rank(link) < 2 for link in links)
        most = max(min(wanted, _MOST_ROWS), _FILLED_ROWS if count <= _MOST_ROWS else 2)
        kept = parts.keep_in_order(links, most, rank)
        leading = self.rows_to_fold(kept)
        for link in kept:
            self.add_link(rows, key, holder, link, weak_keys)
            if leading == [link] and self.is_only_way(holder, link):
                self.origins[holder] = key, len(rows) - 1
        if (rest := count - sum(not link.key or link.value != NIL for link in kept)) > 0:
            if not leading and not on_list:
                self.origins[holder] = key, len(rows)
            for link in links:
                if link not in kept:
                    self.link_arrows(key, len(rows), holder, link, weak_keys)
            others = plural("{count} more reference", "{count} more references", rest)
            rows.append(rest_row(parts.more_entries(rest) if links and links[0].key else others))
        self.add_open_list(rows, key, on_list)

    def rows_to_fold(self, links: Sequence[Link]) -> list[Link]:
        """Those that may lead into the holder's fold. Its arrow leaves a row only if it is sure."""
        return [
            link
            for link in links
            if any(
                end and end.family and end.id not in self.folding.shown
                for end in (link.key, link.value)
            )
        ]

    def is_only_way(self, holder: int, link: Link) -> bool:
        fold = self.folding.folds.get(fold_key(holder))
        if fold is None or holder in self.snapshot.beyond or link.strength is not Strength.STRONG:
            return False
        first = [one.id for one in fold.members if self.folding.step_before(one) == holder]
        return first == [link.value.id]

    def add_link(self, rows: list[Row], key: str, holder: int, link: Link, weak_keys: bool) -> None:
        has_arrow = link.value.id in self.folding.shown and link.value.id != holder
        label = self.words.label(link) or message("on its stack") * (link.via is Via.STACK)
        value = message("(itself)") if link.value.id == holder else self.words.value(link.value)
        is_barrier = (holder, link.value.id) in self.barriers
        mark = message("barrier") if is_barrier else self.link_mark(holder, link)
        note = parts.strength(link)
        if link.key is not None and link.key.family is not None:
            # A key that is an object needs an arrow, and so a row, of its own.
            name = self.snapshot.names.get(link.key.id or 0)
            label = f"[{name.path[0]}]" if name and name.is_variable else label
            key_note = message("weak key") if weak_keys else message("key")
            if link.value != NIL:
                self.arrow(key, len(rows), link.key, "weak" if weak_keys else "strong", holder)
            if link.value.family is None:
                rows.append(Row(f"{label} = {value}", note=key_note, mark=mark))
                return
            rows.append(Row(label, note=key_note))
            label = "  = " + message("value") if has_arrow else " "
        style = "prose" if link.via in (Via.METATABLE, Via.STACK) else "code"
        if has_arrow:
            self.arrow(key, len(rows), link.value, link.strength.value, holder)
            self.told.add(Arrow(key, key_of(link.value.id), source_row=len(rows)))
            text = label or value
            note = commas(f"#{link.value.id}" * bool(label), note)
        else:
            text = f"{label}{': ' if style == 'prose' else ' = '}{value}" if label else value
        rows.append(Row(text, note=note, mark=mark, style=style))

    def add_open_list(self, rows: list[Row], key: str, upvalues: list[Shown]) -> None:
        """A thread keeps its open upvalues alive. That is drawn only where it matters."""
        shown, is_marking = self.folding.shown, self.state.phase in (PROPAGATE, ATOMIC)
        targets = [
            value
            for value in upvalues
            if (upvalue := shown.get(value.id or 0))
            if is_marking or shown.keys().isdisjoint(upvalue.holders)
        ]
        for target in targets:
            self.arrow(key, len(rows), target)
        if targets:
            rows.append(prose(message("open upvalues")))

    def link_arrows(
        self, key: str, row: int | None, holder: int, link: Link, weak_keys: bool
    ) -> None:
        if link.key is not None and link.value != NIL:
            self.arrow(key, row, link.key, "weak" if weak_keys else "strong", holder)
        self.arrow(key, row, link.value, link.strength.value, holder)

    def arrow(
        self, source: str, row: int | None, value: Shown, style: str = "strong", holder: int = 0
    ) -> None:
        target = key_of(value.id)
        if value.id not in self.folding.shown or target == source:
            return
        if len(self._arrows) < _MOST_ARROWS:
            is_barrier = (holder, value.id) in self.barriers and style == "strong"
            self.connect(Arrow(source, target, "barrier" if is_barrier else style, row))
            self.targets |= {target} if style != "weak" else set()
