"""The upvalue graph: prototypes, the closures made from them, their upvalues, and the values.

An open upvalue points on into a stack; a closed one holds its value. A table gets a card of its
own, so that two upvalues with one table look different from one shared upvalue.
"""

from collections import Counter, defaultdict
from textwrap import wrap
from typing import Final

from msgspec.structs import replace

from lualens.messages import listed, message
from lualens.observe.model import Family, Kind, Link, Shown, Source, Thing
from lualens.observe.observer import Observer
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import MOST_UPVALUE_ROWS, Canvas, MachineFacts
from lualens_kernel.views.parts import counted, key_of
from lualens_kernel.views.registry import Request

_MOST_CARDS: Final = 42
_CARD_BUDGETS: Final = (38, 28, 18)  # before stacks and folded cards are added
_FEW_CLOSURES: Final = 4  # so few that the unchanged ones do not crowd a picture of changes
_OF_A_LARGE_FAMILY: Final = 3
_MOST_FOLDED_CARDS: Final = 4
_MOST_FIELDS: Final = 5
_SOURCE_WIDTH: Final = 28

# Why a closure is worth showing, best first.
_CHANGED, _NEW, _SHARES_NEWS, _SHARES, _CAPTURES, _BARE = range(6)


class Facts(MachineFacts, frozen=True):
    with_env: bool = False


def look(observer: Observer, request: Request) -> Facts:
    """Draw the closures, their upvalues and their prototypes.

    With values, or ids such as #12, only what they reach is drawn. Each closure's _ENV is left out
    while it holds the globals; `%upvalues env:` draws it too.
    """
    return Facts(observer.observe(request.values), with_env="env" in request.flags)


def has_news(facts: Facts) -> bool:
    """Whether a reachable closure has captured a variable, or a captured variable has changed."""
    graph = _Graph(facts)
    return any(graph.rank(one) <= _NEW and graph.upvalues_of(one) for one in graph.closures)


def draw(facts: Facts) -> Diagram:
    for budget in _CARD_BUDGETS:
        diagram = _Graph(facts, budget).diagram(facts.only_news)
        if len(diagram.cards) <= _MOST_CARDS:
            break
    return diagram


class _Graph(Canvas):
    def __init__(self, facts: Facts, budget: int = _MOST_CARDS) -> None:
        super().__init__(facts.seen)
        self.budget = budget
        self.with_env = facts.with_env
        if not self.snapshot.focus:
            self.census = {key: one for key, one in self.census.items() if not key.is_garbage}
        alive = (one for one in self.things.values() if one.family in self.census)
        self.alive = sorted(alive, key=lambda one: one.id)
        self.closures = [one for one in self.alive if one.source]
        self.notes: list[Span] = []
        self.upvalues: dict[int, Thing] = {}  # those that have a card

    # Choosing

    def upvalues_of(self, closure: Thing) -> list[Thing]:
        return [one for link in closure.links if (one := self.thing_of(link.value))]

    def table_in(self, upvalue: Thing) -> Thing | None:
        value = upvalue.links[0].value
        return self.thing_of(value) if value.kind is Kind.TABLE else None

    def has_changed(self, upvalue: Thing | None) -> bool:
        table = upvalue and self.table_in(upvalue)
        return any(one and self.is_changed(one) for one in (upvalue, table))

    def rank(self, closure: Thing) -> int:
        upvalues = self.upvalues_of(closure)
        if self.is_changed(closure) or any(map(self.has_changed, upvalues)):
            return _CHANGED
        if self.is_new(closure):
            return _NEW
        if any(holder > self.changes.newer_than for one in upvalues for holder in one.holders):
            return _SHARES_NEWS
        if any(one.holder_count > 1 for one in upvalues):
            return _SHARES
        return _CAPTURES if upvalues else _BARE

    def is_large(self, family: Family) -> bool:
        return self.census[family].objects > parts.LARGEST_UNFOLDED_FAMILY

    def choose(self, candidates: list[Thing]) -> list[Thing]:
        chosen: list[Thing] = []
        taken: Counter[Family] = Counter()
        cards: set[object] = set()

        def importance(closure: Thing) -> tuple[int, int]:
            # Where a shared upvalue has changed, a closure whose own has changed too says more.
            return self.rank(closure), -sum(map(self.has_changed, self.upvalues_of(closure)))

        for closure in sorted(candidates, key=importance):
            if self.is_large(closure.family) and taken[closure.family] >= _OF_A_LARGE_FAMILY:
                continue
            upvalues = self.upvalues_of(closure)[:MOST_UPVALUE_ROWS]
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
            self.add_with_upvalues(closure)
        folded = self.fold(chosen, candidates)
        if not only_news:
            unheld = [
                one for one in self.alive if one.kind is Kind.UPVALUE and not one.holder_count
            ]
            for upvalue in unheld[: max(self.budget - len(self.cards), 0)]:
                self.add_with_table(upvalue)
        self.add_prototypes([*((key_of(one.id), one.source) for one in chosen), *folded])
        for stack in self.snapshot.stacks:
            slots = [
                one for call in stack.calls for one in call.slots if one.upvalue in self.upvalues
            ]
            calls = [n for n, call in enumerate(stack.calls) if any(s in slots for s in call.slots)]
            if slots:
                self.add_stack(stack, calls, slots, is_excerpt=True)
        if self.snapshot.focus:
            names = listed(list(map(self.words.named, self.snapshot.focus)))
            note = message("Only what is reached from {names}.", names=names)
            self.notes.insert(0, Span(note, "faint"))
        cards, title = tuple(self.cards.values()), message("Upvalues")
        return Diagram("upvalues", title, self.summary(), cards, self.arrows(), (), (*self.notes,))

    def total(self, kind: Kind) -> int:
        return sum(tally.objects for family, tally in self.census.items() if family.kind is kind)

    def summary(self) -> str:
        closures, upvalues = self.total(Kind.CLOSURE), self.total(Kind.UPVALUE)
        # The census leaves out an `_ENV` that holds the globals.
        links = (link for one in self.closures for link in self.links_of(one))
        upvalues += len({link.value.id for link in links if link.value.family is None})
        made = counted(Kind.CLOSURE, closures)
        if not upvalues:
            bare = message("{closures}, no captured variables", closures=made)
            return bare if closures else message("no closures")
        opened = sum(tally.open for tally in self.census.values())
        return message(
            "{closures}, {upvalues}: {open:,} open, {closed:,} closed",
            closures=made,
            upvalues=counted(Kind.UPVALUE, upvalues),
            open=opened,
            closed=upvalues - opened,
        )

    # Cards

    def links_of(self, closure: Thing) -> list[Link]:
        return [link for link in closure.links if link.value.family or self.with_env]

    def add_with_upvalues(self, closure: Thing) -> None:
        def rank(link: Link) -> int:
            return not self.has_changed(self.thing_of(link.value))

        links = parts.keep_in_order(self.links_of(closure), MOST_UPVALUE_ROWS, rank)
        self.add_closure(closure, links)
        for link in links:
            if upvalue := self.thing_of(link.value):
                self.add_with_table(upvalue)
            elif link.value.family is None:
                self.add_env(link.value)

    def add_env(self, upvalue: Shown) -> None:
        rows = (Row("_G", note=message("the globals")),)
        detail = message("closed #{id}", id=upvalue.id)
        self.add(Card(key_of(upvalue.id), "closed", "_ENV", detail, rows))

    def add_with_table(self, upvalue: Thing) -> None:
        self.upvalues[upvalue.id] = upvalue
        self.add_upvalue(upvalue)
        if table := self.table_in(upvalue):
            self.add_table(table, _MOST_FIELDS)

    def add_prototypes(self, made: list[tuple[str, Source | None]]) -> None:
        most = 2 if len(made) <= 2 * _FEW_CLOSURES else 1
        for closure_key, source in made:
            assert source is not None
            key = "prototype_" + f"{source.site}/{source.number}".encode().hex()
            lines = wrap(source.text.removeprefix("local "), _SOURCE_WIDTH)
            if len(lines) > most:
                lines[most - 1 :] = [" ".join(lines[most - 1 :])[: _SOURCE_WIDTH - 1] + "…"]
            detail = message("prototype {site}", site=source.site)
            self.add(Card(key, "plain", "", detail, tuple(map(Row, lines))))
            self.connect(Arrow(closure_key, key, "prototype"))

    # Folding

    def fold(self, chosen: list[Thing], candidates: list[Thing]) -> list[tuple[str, Source | None]]:
        """A card for the rest of each large family, and a caption for all that is left out."""
        shown = Counter(one.family for one in chosen)
        others: dict[Family, list[Thing]] = defaultdict(list)
        for closure in self.closures:
            if key_of(closure.id) not in self.cards:
                others[closure.family].append(closure)
        rest = {family: self.census[family].objects - shown[family] for family in others}
        relevant = {one.family for one in candidates}
        by_size = sorted(rest, key=lambda family: -rest[family])
        large = [one for one in by_size if one in relevant and self.is_large(one)]
        made: list[tuple[str, Source | None]] = []
        texts = []
        left_out = self.total(Kind.CLOSURE) - len(chosen)
        for number, family in enumerate(large[:_MOST_FOLDED_CARDS]):
            texts.append(parts.family_text(family, rest[family], is_rest=shown[family] > 0))
            key, members = f"closures{number}", others.pop(family)
            self.add_folded_closures(key, texts[-1], members)
            made += [(key, one) for one in dict.fromkeys(one.source for one in members)][:2]
            left_out -= rest[family]
        if texts:
            self.notes.append(Span(message("Folded: {what}.", what="; ".join(texts)), "faint"))
        if left_out:
            named = (Shown("", one.kind, one.id, one.family) for m in others.values() for one in m)
            what = counted(Kind.CLOSURE, left_out)
            if names := list(map(self.words.named, named)):
                what += f" ({listed(names, 3, left_out)})"
            note = message("Not drawn: {what}. %upvalues #ID draws one.", what=what)
            self.notes.append(Span(note, "faint"))
        return made

    def add_folded_closures(self, key: str, text: str, members: list[Thing]) -> None:
        alike = [one for one in members if one.source == members[0].source]
        links = [link for link in alike[0].links if link.value.family][:4]
        rows = tuple(Row(link.name, lead=str(link.number)) for link in links)
        self.add(Card(key, "closure", "", text, rows, is_folded=True))
        for row, link in enumerate(links):
            values = list(dict.fromkeys(one.links[link.number - 1].value for one in alike))
            for value in values:
                upvalue = self.thing_of(value)
                if upvalue is not None and (len(values) == 1 or upvalue.id in self.upvalues):
                    self.add_with_table(upvalue)
                    self.connect(Arrow(key, key_of(upvalue.id), source_row=row))
                elif value.family in self.census:
                    self.connect(Arrow(key, self.add_folded_upvalues(value.family), source_row=row))

    def add_folded_upvalues(self, family: Family) -> str:
        key, tally = f"upvalues{list(self.census).index(family)}", self.census[family]
        shown = [one for one in self.upvalues.values() if one.family == family]
        count = tally.objects - len(shown)
        opened = tally.open - sum(not one.closed_by for one in shown)
        states = parts.commas(
            message("{count:,} open", count=opened) * (opened > 0),
            message("{count:,} closed", count=count - opened) * (opened < count),
        )
        title = parts.family_text(replace(family, site=None), count, is_rest=bool(shown))
        tone = "closed" if not opened else "open" if opened == count else "plain"
        self.add(Card(key, tone, "", title, (parts.prose(states),), is_folded=True))
        return key
