"""The upvalue graph: prototypes, the closures made from them, their upvalues, and the values.

An open upvalue points on into a stack; a closed one holds its value. A table gets a card of its
own, so that two upvalues with one table look different from one shared upvalue. In a busy picture
a closure names its prototype's line instead of pointing at it. A required module is one card.
"""

from collections import Counter, defaultdict
from collections.abc import Collection
from textwrap import wrap
from typing import Final

from msgspec.structs import replace

from lualens.messages import listed, message, plural
from lualens.observe.model import Captures, Family, Kind, Link, Shown, Source, Thing
from lualens.observe.observer import Observer
from lualens_kernel.render import measure
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.views import arrangement, parts
from lualens_kernel.views.canvas import MOST_UPVALUE_ROWS, Canvas, MachineFacts
from lualens_kernel.views.parts import counted, key_of
from lualens_kernel.views.registry import Request

_MOST_CARDS: Final = 42
_CARD_BUDGETS: Final = (38, 28, 18)  # before stacks, prototypes and folded cards are added
_FEW_CLOSURES: Final = 4  # so few that the unchanged ones do not crowd a picture of changes
_MOST_WITH_PROTOTYPES: Final = 6  # closures
_MOST_MODULES: Final = 4
_OF_A_LARGE_FAMILY: Final = 3
_MOST_FOLDED_CARDS: Final = 4
_MOST_FIELDS: Final = 5
_SOURCE_WIDTH: Final = 28

# Why a closure is worth showing, best first.
_CHANGED, _NEW, _SHARES_NEWS, _SHARES, _CAPTURES, _BARE = range(6)


class Facts(MachineFacts, frozen=True):
    with_env: bool = False
    opens_modules: bool = False


def look(observer: Observer, request: Request) -> Facts:
    """Draw the closures, their upvalues and their prototypes.

    With values, or ids such as #12, only what they reach is drawn. Each closure's _ENV is left out
    while it holds the globals; `%upvalues env:` draws it too. A required module is one card, unless
    it is among the values; `%upvalues modules:` opens them all.
    """
    seen, flags = observer.observe(request.values), request.flags
    return Facts(seen, opens_modules="modules" in flags, with_env="env" in flags)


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
        asked = {one.family.module for one in self.snapshot.focus if one.family}
        modules = () if facts.opens_modules else (family.module for family in self.census)
        self.closed_modules = [one for one in dict.fromkeys(modules) if one and one not in asked]
        outside = (one for one in alive if not self.is_in_closed_module(one.family))
        self.alive = sorted(outside, key=lambda one: one.id)
        self.closures = [one for one in self.alive if one.source]
        self.notes: list[Span] = []
        self.upvalues: dict[int, Thing] = {}  # those that have a card
        self.modules_drawn: set[str] = set()

    # Choosing

    def upvalues_of(self, closure: Thing) -> list[Thing]:
        return [one for link in self.links_of(closure) if (one := self.thing_of(link.value))]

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
            needed = {one.id for one in (closure, *upvalues, *tables)}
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
        self.add_modules(only_news)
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
        return self.arranged([*((key_of(one.id), one.source) for one in chosen), *folded])

    def arranged(self, made: list[tuple[str, Source | None]]) -> Diagram:
        """`made` has the cards of closures, each with its prototype."""
        holders = defaultdict(list)
        closures = list(dict.fromkeys(key for key, _ in made))
        for arrow in self.arrows():
            if arrow.source in closures:
                holders[arrow.target].append(arrow.source)
        column = arrangement.together(closures, holders.values())
        tangling = arrangement.tangling(column, self.arrows())
        is_busy = len(column) > _MOST_WITH_PROTOTYPES or bool(
            len(arrangement.crossings(column, self.arrows())) > 2
        )
        if is_busy:
            self.name_prototypes(made)
        else:
            self.add_prototypes(made)
        arrows = self.without_arrows_to(tangling)
        # A card that nothing leads to would be put anywhere.
        loose = measure.connected(self.cards, arrows)
        for key in self.cards if column else ():
            if loose[key] not in map(loose.get, column):
                arrows.append(Arrow(holders.get(key, column)[-1], key, "beside"))
                loose = measure.connected(self.cards, arrows)
        cards = tuple(self.cards[key] for key in dict.fromkeys([*column, *self.cards]))
        diagram = Diagram("upvalues", message("Upvalues"), self.summary(), notes=(*self.notes,))
        diagram = diagram._replace(cards=cards, arrows=tuple(arrows), is_narrow=is_busy)
        return arrangement.stacked(diagram, column, may_cut=is_busy)

    def without_arrows_to(self, upvalues: list[str]) -> list[Arrow]:
        """The rows that they would leave take their upvalue's colour."""
        arrows = list(self.arrows())
        for place, arrow in enumerate(arrows):
            if arrow.target in upvalues and arrow.source_row is not None:
                arrows[place] = arrow._replace(style="by id")
                card, tone = self.cards[arrow.source], self.cards[arrow.target].tone
                rows = list(card.rows)
                rows[arrow.source_row] = rows[arrow.source_row]._replace(tone=tone)
                self.add(card._replace(rows=tuple(rows)))
        if upvalues:
            left = (one for one in self.upvalues.values() if key_of(one.id) in upvalues)
            names = [f"{one.family.variable} #{one.id}" for one in left]
            note = message(
                "Shaded rows have no arrow, to keep the rest clear: follow their ids to {names}.",
                names=listed(names or ["_ENV"], 4, len(upvalues)),
            )
            self.notes.append(Span(note, "faint"))
        return arrows

    def total(self, kind: Kind, modules: Collection[str] | None = None) -> int:
        return sum(
            tally.objects
            for family, tally in self.census.items()
            if family.kind is kind and (modules is None or family.module in modules)
        )

    def summary(self) -> str:
        closures, upvalues = self.total(Kind.CLOSURE), self.total(Kind.UPVALUE)
        # The census leaves out an `_ENV` that holds the globals.
        links = (link for one in self.closures for link in self.links_of(one))
        if self.snapshot.is_complete and not self.closed_modules:
            upvalues += len({link.value.id for link in links if link.value.family is None})
        made = counted(Kind.CLOSURE, closures)
        if not upvalues:
            bare = message("{closures}, no captured variables", closures=made)
            return bare if closures else message("no closures")
        opened = sum(tally.open for tally in self.census.values())
        return message(
            "{closures}, {upvalues}: {open}, {closed}",
            closures=made,
            upvalues=counted(Kind.UPVALUE, upvalues),
            open=plural("{count} open", "{count} open", opened),
            closed=plural("{count} closed", "{count} closed", upvalues - opened),
        )

    # Cards

    def links_of(self, closure: Thing) -> list[Link]:
        """Not those that a module's function shares with the module."""
        links = (link for link in closure.links if link.value.family or self.with_env)
        return [link for link in links if not self.is_in_closed_module(link.value.family)]

    def is_in_closed_module(self, family: Family | None) -> bool:
        return family is not None and family.module in self.closed_modules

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
        if (table := self.table_in(upvalue)) and self.is_in_closed_module(table.family):
            self.add_module(table.family.module, self.heading(table))
        elif table:
            self.add_table(table, _MOST_FIELDS)

    def add_module(self, name: str, heading: Card) -> None:
        count = self.total(Kind.CLOSURE, [name])
        inside = plural("which has {count} closure", "which has {count} closures", count)
        self.add(heading._replace(rows=(parts.of_module(name), parts.prose(inside))))
        self.modules_drawn.add(name)

    def add_modules(self, only_news: bool) -> None:
        """A card for each of those nearest a variable, and a caption for them all."""
        for table in () if only_news else self.things.values():
            name = table.family.module
            is_wanted = name in self.closed_modules and name not in self.modules_drawn
            is_table = table.kind is Kind.TABLE and table.family in self.census
            if is_wanted and is_table and len(self.modules_drawn) < _MOST_MODULES:
                self.add_module(name, self.heading(table))
        if count := self.total(Kind.CLOSURE, self.closed_modules):
            note = message(
                "Inside modules ({names}): {closures}. %upvalues modules: draws them.",
                names=listed(self.closed_modules, 3),
                closures=counted(Kind.CLOSURE, count),
            )
            self.notes.append(Span(note, "faint"))

    def name_prototypes(self, made: list[tuple[str, Source | None]]) -> None:
        for key, source in made:
            if source and not (card := self.cards[key]).is_folded:
                self.add(card._replace(detail=parts.commas(card.detail, str(source.site))))

    def add_prototypes(self, made: list[tuple[str, Source | None]]) -> None:
        for closure_key, source in made:
            assert source is not None
            key = "prototype_" + f"{source.site}/{source.number}".encode().hex()
            lines = wrap(source.text.removeprefix("local "), _SOURCE_WIDTH)
            if len(lines) > 2:
                lines[1:] = [" ".join(lines[1:])[: _SOURCE_WIDTH - 1] + "…"]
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
        in_modules = self.total(Kind.CLOSURE, self.closed_modules)
        left_out = self.total(Kind.CLOSURE) - in_modules - len(chosen)
        folded = {family: self.captures_of(family, others[family]) for family in large}
        for family in large[:_MOST_FOLDED_CARDS]:
            for captures in folded[family]:
                if len(captures.holders) == 1 and not captures.others:
                    self.add_with_table(self.things[next(iter(captures.holders))])
        for number, family in enumerate(large[:_MOST_FOLDED_CARDS]):
            texts.append(parts.family_text(family, rest[family], is_rest=shown[family] > 0))
            key, members = f"closures{number}", others.pop(family)
            self.add_folded_closures(key, texts[-1], rest[family], folded[family])
            made += [(key, one) for one in dict.fromkeys(one.source for one in members)][:2]
            left_out -= rest[family]
        if texts:
            self.notes.append(Span(message("Folded: {what}.", what="; ".join(texts)), "faint"))
        if left_out:
            named = (one.shown for m in others.values() for one in m)
            what = counted(Kind.CLOSURE, left_out)
            if names := list(map(self.words.named, named)):
                what += f" ({listed(names, 3, left_out)})"
            note = message("Not drawn: {what}. %upvalues #ID draws one.", what=what)
            self.notes.append(Span(note, "faint"))
        return made

    def captures_of(self, family: Family, described: list[Thing]) -> list[Captures]:
        """What the folded closures hold: those that are described, and the rest of the family."""
        tally = self.census[family]
        if not tally.captures and tally.objects > sum(c.family == family for c in self.closures):
            return []  # an early sample does not say
        omitted = (one for one in tally.captures if not self.is_in_closed_module(one.family))
        found = {one.family: replace(one, holders=dict(one.holders)) for one in omitted}
        for closure in described:
            for upvalue in self.upvalues_of(closure):
                holders = found.setdefault(upvalue.family, Captures(upvalue.family, {})).holders
                holders[upvalue.id] = holders.get(upvalue.id, 0) + 1
        return list(found.values())[:_MOST_FIELDS]

    def add_folded_closures(self, key: str, text: str, count: int, held: list[Captures]) -> None:
        """Each row says how many of them hold its upvalue, or how many upvalues they hold."""
        rows: list[Row] = []
        for captures in held:
            name = captures.family.variable
            drawn = [one for one in captures.holders if one in self.upvalues]
            for upvalue in drawn:
                self.connect(Arrow(key, key_of(upvalue), source_row=len(rows)))
                some = message("#{id}, in {count:,}", id=upvalue, count=captures.holders[upvalue])
                every = message("#{id}, in all", id=upvalue)
                rows.append(Row(name, note=every if captures.holders[upvalue] == count else some))
            if others := len(captures.holders) - len(drawn) + captures.others:
                if target := self.add_folded_upvalues(captures.family, others):
                    self.connect(Arrow(key, target, source_row=len(rows)))
                rows.append(Row(name, note=counted(Kind.UPVALUE, others)))
        self.add(Card(key, "closure", "", text, tuple(rows), is_folded=True))

    def add_folded_upvalues(self, family: Family, held: int) -> str | None:
        """One card stands for the rest of a family, so only what holds them all may point at it."""
        key, tally = f"upvalues{list(self.census).index(family)}", self.census[family]
        shown = [one for one in self.upvalues.values() if one.family == family]
        count = tally.objects - len(shown)
        if held != count:
            return None
        opened = tally.open - sum(not one.closed_by for one in shown)
        states = parts.commas(
            plural("{count} open", "{count} open", opened) * (opened > 0),
            plural("{count} closed", "{count} closed", count - opened) * (opened < count),
        )
        title = parts.family_text(replace(family, site=None), count, is_rest=bool(shown))
        tone = "closed" if not opened else "open" if opened == count else "plain"
        self.add(Card(key, tone, "", title, (parts.prose(states),), is_folded=True))
        return key
