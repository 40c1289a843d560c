"""The upvalue graph: prototypes, the closures made from them, their upvalues, and the values.

An open upvalue points on into a stack; a closed one holds its value. A table gets a card of its
own, so that two upvalues with one table look different from one shared upvalue.
"""

from collections import Counter, defaultdict
from textwrap import wrap
from typing import Final

from lualens.messages import listed
from lualens.observe.snapshot import Family, Link, Shown, Snapshot, Source, Thing
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.render.theme import counted
from lualens_kernel.views import parts
from lualens_kernel.views.parts import key_of

_MOST_CARDS: Final = 42
_CARD_BUDGETS: Final = (38, 28, 18)  # before stacks and folded cards are added
_FEW_CLOSURES: Final = 4  # so few that the unchanged ones do not crowd a picture of changes
_OF_A_LARGE_FAMILY: Final = 3
_MOST_FOLDED_CARDS: Final = 4
_MOST_UPVALUE_ROWS: Final = 10
_MOST_FIELDS: Final = 5
_SOURCE_WIDTH: Final = 28

# Why a closure is worth showing, best first.
_CHANGED, _NEW, _SHARES_NEWS, _SHARES, _CAPTURES, _BARE = range(6)


def has_news(snapshot: Snapshot) -> bool:
    """Whether a reachable closure has captured a variable, or a captured variable has changed."""
    graph = _Graph(snapshot, with_env=False)
    return any(graph.rank(one) <= _NEW and graph.upvalues_of(one) for one in graph.closures)


def draw(snapshot: Snapshot, *, with_env: bool = False, only_news: bool = False) -> Diagram:
    for budget in _CARD_BUDGETS:
        diagram = _Graph(snapshot, with_env, budget).diagram(only_news)
        if len(diagram.cards) <= _MOST_CARDS:
            break
    return diagram


class _Graph:
    def __init__(self, snapshot: Snapshot, with_env: bool, budget: int = _MOST_CARDS) -> None:
        self.budget = budget
        self.snapshot = snapshot
        self.things = snapshot.objects
        self.with_env = with_env
        alive = [one for one in self.things.values() if snapshot.focus or not one.family.is_garbage]
        self.alive = sorted(alive, key=lambda one: one.id)
        self.closures = [one for one in self.alive if one.source]
        self.census = {
            family: tally
            for family, tally in snapshot.census.items()
            if snapshot.focus or not family.is_garbage
        }
        self.cards: dict[str, Card] = {}
        self.arrows: dict[Arrow, None] = {}
        self.notes: list[Span] = []
        self.upvalues: dict[int, Thing] = {}  # those that have a card

    # Choosing

    def upvalues_of(self, closure: Thing) -> list[Thing]:
        return [
            self.things[link.value.id or 0]
            for link in closure.links
            if link.value.id in self.things
        ]

    def table_in(self, upvalue: Thing) -> Thing | None:
        value = self.things.get(upvalue.links[0].value.id or 0)
        return value if value is not None and value.family.kind == "table" else None

    def has_changed(self, upvalue: Thing) -> bool:
        table = self.table_in(upvalue)
        return upvalue.is_changed or (table is not None and table.is_changed)

    def rank(self, closure: Thing) -> int:
        upvalues = self.upvalues_of(closure)
        if closure.is_changed or any(map(self.has_changed, upvalues)):
            return _CHANGED
        if closure.is_new:
            return _NEW
        captures = [one.capture for one in upvalues if one.capture]
        sharers = (self.things.get(holder) for one in captures for holder in one.holders)
        if any(sharer is not None and sharer.is_new for sharer in sharers):
            return _SHARES_NEWS
        if any(one.holder_count > 1 for one in captures):
            return _SHARES
        return _CAPTURES if upvalues else _BARE

    def choose(self, candidates: list[Thing]) -> list[Thing]:
        chosen: list[Thing] = []
        taken: Counter[Family] = Counter()
        cards: set[object] = set()

        def importance(closure: Thing) -> tuple[int, int]:
            # Where a shared upvalue has changed, a closure whose own has changed too says more.
            return self.rank(closure), -sum(map(self.has_changed, self.upvalues_of(closure)))

        for closure in sorted(candidates, key=importance):
            is_large = self.census[closure.family].objects > parts.LARGEST_UNFOLDED_FAMILY
            if is_large and taken[closure.family] >= _OF_A_LARGE_FAMILY:
                continue
            upvalues = self.upvalues_of(closure)[:_MOST_UPVALUE_ROWS]
            tables = filter(None, map(self.table_in, upvalues))
            needed = {closure.source, *(one.id for one in (closure, *upvalues, *tables))}
            if chosen and len(cards | needed) > self.budget:
                continue
            cards |= needed
            chosen.append(closure)
            taken[closure.family] += 1
        return sorted(chosen, key=lambda one: one.id)

    def diagram(self, only_news: bool) -> Diagram:
        candidates = self.closures
        if only_news and len(candidates) > _FEW_CLOSURES:
            candidates = [one for one in candidates if self.rank(one) <= _SHARES_NEWS]
        if only_news and len(candidates) > _FEW_CLOSURES:
            # A function that captures nothing is news only beside its twins.
            candidates = [
                one
                for one in candidates
                if self.upvalues_of(one) or self.census[one.family].objects > 1
            ]
        chosen = self.choose(candidates)
        for closure in chosen:
            self.add_closure(closure)
        folded = self.fold(chosen, candidates)
        if not only_news:
            unheld = [one for one in self.alive if one.capture and not one.capture.holder_count]
            for upvalue in unheld[: max(self.budget - len(self.cards), 0)]:
                self.add_upvalue(upvalue)
        self.add_prototypes([*((key_of(one.id), one.source) for one in chosen), *folded])
        self.add_stacks()
        if self.snapshot.focus:
            names = listed([value.text for value in self.snapshot.focus])
            self.notes.insert(0, Span(f"Only what is reached from {names}.", "faint"))
        cards, arrows = tuple(self.cards.values()), tuple(self.arrows)
        return Diagram("upvalues", "Upvalues", self.summary(), cards, arrows, (), tuple(self.notes))

    def total(self, kind: str) -> int:
        return sum(tally.objects for family, tally in self.census.items() if family.kind == kind)

    def summary(self) -> str:
        closures, upvalues = self.total("closure"), self.total("upvalue")
        # The census leaves out an `_ENV` that holds the globals.
        links = (link for one in self.closures for _, link in self.numbered_links(one))
        upvalues += len({link.value.id for link in links if link.value.family is None})
        if not upvalues:
            others = "no captured variables"
            return f"{counted(closures, 'closure')}, {others}" if closures else "no closures"
        open_count = sum(tally.open for tally in self.census.values())
        states = f"{open_count:,} open, {upvalues - open_count:,} closed"
        return f"{counted(closures, 'closure')}, {counted(upvalues, 'upvalue')}: {states}"

    # Cards

    def numbered_links(self, closure: Thing) -> list[tuple[int, Link]]:
        numbered = enumerate(closure.links, 1)
        return [(number, link) for number, link in numbered if link.value.family or self.with_env]

    def add_closure(self, closure: Thing) -> None:
        key, links = key_of(closure.id), self.numbered_links(closure)

        def rank(entry: tuple[int, Link]) -> int:
            upvalue = self.things.get(entry[1].value.id or 0)
            return 0 if upvalue is not None and self.has_changed(upvalue) else 1

        rows: list[Row] = []
        kept = parts.keep_in_order(links, _MOST_UPVALUE_ROWS, rank)
        self.cards[key] = Card(key, "closure", closure.name, parts.identity(closure))
        for number, link in kept:
            if link.value.id in self.things:
                self.link(key, len(rows), self.add_upvalue(self.things[link.value.id or 0]))
            elif link.value.family is None:
                self.link(key, len(rows), self.add_env(link.value))
            rows.append(Row(link.label, lead=str(number), mark=parts.was(link)))
        if len(kept) < len(links):
            rows.append(parts.more_row(len(links) - len(kept), "upvalue"))
        if not links:
            rows.append(Row("only _ENV" if closure.links else "no upvalues", style="prose"))
        self.cards[key] = self.cards[key]._replace(rows=tuple(rows), mark="new" * closure.is_new)

    def link(self, source: str, row: int, target: str) -> None:
        self.arrows[Arrow(source, target, source_row=row)] = None

    def add_env(self, upvalue: Shown) -> str:
        key = key_of(upvalue.id)
        rows = (Row("_G", note="the globals"),)
        self.cards[key] = Card(key, "closed", "_ENV", f"closed #{upvalue.id}", rows)
        return key

    def add_upvalue(self, upvalue: Thing) -> str:
        key, capture, link = key_of(upvalue.id), upvalue.capture, upvalue.links[0]
        assert capture is not None
        if key in self.cards:
            return key
        self.upvalues[upvalue.id] = upvalue
        state = "open" if capture.closed_by is None else "closed"
        detail = f"{state} #{upvalue.id}"
        if capture.holder_count != 1:
            count = capture.holder_count
            detail += f", shared by {count:,}" if count else ", in no closure"
        value = parts.value_text(self.things, link.value, upvalue.name)
        value = link.value.text if self.table_in(upvalue) else value
        rows = [Row(value, mark=parts.was(link), note="in the stack" * (state == "open"))]
        if capture.closed_by is not None and (capture.just_closed or upvalue.is_new):
            rows.append(Row(f"closed: {capture.closed_by}", style="prose", tone="changed"))
        self.cards[key] = Card(
            key, state, upvalue.name, detail, tuple(rows), "new" * upvalue.is_new
        )
        if state == "closed":
            self.add_table(upvalue, key, 0)
        return key

    def add_table(self, upvalue: Thing, source: str, row: int) -> None:
        if (table := self.table_in(upvalue)) is None:
            return
        key = key_of(table.id)
        links = parts.keep_in_order(table.links, _MOST_FIELDS, lambda link: link.was is None)
        rows = [parts.field_row(self.things, link, table.id) for link in links]
        if table.link_count > len(links):
            rows.append(parts.more_row(table.link_count - len(links), "entry"))
        detail = ", ".join(filter(None, [parts.identity(table), table.weakness]))
        holder = table.holder and table.holder.family
        name = "" if holder and holder.kind == "upvalue" else table.name
        shown = tuple(rows) or (Row("empty", style="prose"),)
        self.cards.setdefault(key, Card(key, "table", name, detail, shown, "new" * table.is_new))
        self.link(source, row, key)

    def add_stacks(self) -> None:
        """Only the slots that the upvalues in the picture point at.

        They are lowest first, as a closure's upvalues mostly are, so that few arrows cross.
        """
        for stack in self.snapshot.stacks:
            key, rows = f"stack_{key_of(stack.id)}", list[Row]()
            for call in reversed(stack.calls):
                slots = [slot for slot in reversed(call.slots) if slot.upvalue in self.upvalues]
                if slots and (len(stack.calls) > 1 or stack.id > 0):
                    rows.append(Row(f"in {call.name}, {call.site}", style="prose"))
                for slot in slots:
                    upvalue = self.upvalues[slot.upvalue or 0]
                    source = key_of(upvalue.id)
                    pointer = (Row(f"points at slot {slot.number}", style="prose"),)
                    self.cards[source] = self.cards[source]._replace(rows=pointer)
                    self.arrows[Arrow(source, key, "open", 0, len(rows))] = None
                    self.add_table(upvalue, key, len(rows))
                    rows.append(parts.slot_row(self.things, slot))
            if rows:
                self.cards[key] = Card(key, "plain", *parts.thread_heading(stack), tuple(rows))

    def add_prototypes(self, made: list[tuple[str, Source | None]]) -> None:
        cards = {}
        for closure_key, source in made:
            assert source is not None
            key = "prototype_" + source.key.encode().hex()
            most = 2 if len(made) <= 2 * _FEW_CLOSURES else 1
            lines = wrap(source.text.removeprefix("local "), _SOURCE_WIDTH)
            if len(lines) > most:
                lines[most - 1 :] = [" ".join(lines[most - 1 :])[: _SOURCE_WIDTH - 1] + "…"]
            cards[key] = Card(key, "plain", "", f"prototype {source.site}", tuple(map(Row, lines)))
            self.arrows[Arrow(closure_key, key, "prototype")] = None
        self.cards |= cards

    # Folding

    def fold(self, chosen: list[Thing], candidates: list[Thing]) -> list[tuple[str, Source | None]]:
        """A card for the rest of each large family, and a caption for all that is left out."""
        shown = Counter(one.family for one in chosen)
        chosen_ids = {one.id for one in chosen}
        others: dict[Family, list[Thing]] = defaultdict(list)
        for closure in self.closures:
            if closure.id not in chosen_ids:
                others[closure.family].append(closure)
        rest = {family: self.census[family].objects - shown[family] for family in others}
        relevant = {one.family for one in candidates}
        large = [
            family
            for family in sorted(rest, key=lambda family: -rest[family])
            if family in relevant and self.census[family].objects > parts.LARGEST_UNFOLDED_FAMILY
        ][:_MOST_FOLDED_CARDS]
        made: list[tuple[str, Source | None]] = []
        texts = []
        for number, family in enumerate(large):
            texts.append(parts.family_text(family, rest[family], is_rest=shown[family] > 0))
            key = f"closures{number}"
            self.add_folded_closures(key, texts[-1], others[family])
            made += [(key, one) for one in dict.fromkeys(one.source for one in others[family])][:2]
        if texts:
            self.notes.append(Span(f"Folded: {'; '.join(texts)}.", "faint"))
        left_out = self.total("closure") - len(chosen) - sum(rest[family] for family in large)
        if left_out:
            names = [
                f"{one.name or 'closure'} #{one.id}"
                for family in others
                if family not in large
                for one in others[family]
            ]
            which = f" ({listed(names, 3, left_out)})" if names else ""
            advice = "%upvalues #ID draws one"
            self.notes.append(
                Span(f"Not drawn: {counted(left_out, 'closure')}{which}. {advice}.", "faint")
            )
        return made

    def add_folded_closures(self, key: str, text: str, members: list[Thing]) -> None:
        alike = [one for one in members if one.source == members[0].source]
        links = [entry for entry in self.numbered_links(alike[0]) if entry[1].value.family][:4]
        rows = tuple(Row(link.label, lead=str(number)) for number, link in links)
        self.cards[key] = Card(key, "closure", "", text, rows, is_folded=True)
        for row, (number, _) in enumerate(links):
            values = list(dict.fromkeys(one.links[number - 1].value for one in alike))
            for value in values:
                upvalue = self.things.get(value.id or 0)
                if upvalue is not None and (len(values) == 1 or upvalue.id in self.upvalues):
                    self.link(key, row, self.add_upvalue(upvalue))
                elif value.family in self.census:
                    self.link(key, row, self.add_folded_upvalues(value.family))

    def add_folded_upvalues(self, family: Family) -> str:
        key, tally = f"upvalues{list(self.census).index(family)}", self.census[family]
        shown = [one for one in self.upvalues.values() if one.family == family]
        count = tally.objects - len(shown)
        open_count = tally.open - sum(not (one.capture and one.capture.closed_by) for one in shown)
        states = {"open": open_count, "closed": count - open_count}
        text = ", ".join(f"{number:,} {state}" for state, number in states.items() if number)
        title = parts.family_text(family._replace(site=""), count, is_rest=bool(shown))
        tone = "closed" if not open_count else "open" if open_count == count else "plain"
        self.cards[key] = Card(key, tone, "", title, (Row(text, style="prose"),), is_folded=True)
        return key
