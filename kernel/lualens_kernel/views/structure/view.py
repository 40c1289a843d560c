"""Values as a data structure: a card for each object, and a caption for what is left out."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from lualens.gc.references import Via
from lualens.messages import listed, message, plural
from lualens.observe.model import NIL, Holder, Kind, Shown, Slot, Stack, Thing
from lualens.observe.observer import Observer
from lualens.observe.structure import Structure, observe_structure
from lualens.observe.values import shorten
from lualens.observe.wording import scalar_text
from lualens.syntax import scan
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.render.placed import placement
from lualens_kernel.render.words import card_name
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import MOST_UPVALUE_ROWS, Canvas, MachineFacts, stack_key
from lualens_kernel.views.parts import key_of, prose
from lualens_kernel.views.registry import VIEWS, Request
from lualens_kernel.views.structure.forest import paired, placing
from lualens_kernel.views.structure.shapes import Shapes, field_of
from lualens_kernel.views.structure.tables import Home, TableCard

CARDS: Final = 40
_MOST_VALUES: Final = 30
_MOST_ARROWS_TO_A_CLASS: Final = 4
_MOST_ARROWS_TO_AN_UPVALUE: Final = 2
_MOST_CHAINS: Final = 3
_CARDLESS_IDS: Final = 3
_LETTERS_PER_CARD: Final = 13  # of the limit on cards, for a table that is cut short
_LETTERS_AROUND: Final = 2  # a cell's borders
_LONGEST_GIVEN_STRING: Final = 100
_VALUES: Final = "values"


class Facts(MachineFacts, frozen=True):
    structure: Structure = Structure()
    expressions: tuple[str, ...] = ()  # one for each value, if that can be told
    value_count: int = 0
    cards: int = CARDS
    depth: int = 0


def look(observer: Observer, request: Request) -> Facts:
    """Draw values as a data structure: arrays, lists, trees, grids, objects and their classes.

    An id such as #12 stands for that object. Nothing is left out below 40 cards; `cards=N` moves
    that limit, and `depth=N` draws only N levels.
    """
    cards = request.options.get("cards", CARDS)
    depth = request.options.get("depth", VIEWS["draw"].options["depth"])
    values, expressions = request.values, tuple(_split(request.expressions))
    seen, structure = observe_structure(observer, values[:_MOST_VALUES], cards, depth)
    expressions = expressions[:_MOST_VALUES] if len(expressions) == len(values) else ()
    return Facts(seen, False, structure, expressions, len(values), cards, depth)


def _split(expressions: str) -> Iterator[str]:
    start = nesting = 0
    for piece in scan(expressions):
        text = expressions[piece.start : piece.end]
        nesting += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if text == "," and not nesting:
            yield shorten(expressions[start : piece.start].strip())
            start = piece.end
    if expressions:
        yield shorten(expressions[start:].strip())


def draw(facts: Facts) -> Diagram:
    """Trees and arrays lead downwards, unless leading to the right is clearer."""
    upright = _Picture(facts, in_rows=False).diagram()
    if not any(cost := placement.awkwardness(upright)):
        return upright
    sideways = _Picture(facts, in_rows=True).diagram()
    return sideways if placement.awkwardness(sideways) < cost else upright


class _Picture(Canvas):
    def __init__(self, facts: Facts, in_rows: bool) -> None:
        super().__init__(facts.seen)
        self.facts, self.structure, self.in_rows = facts, facts.structure, in_rows
        self.tables: dict[int, Holder] = {one.id: one for one in self.structure.library}
        self.tables |= {key: one for key, one in self.things.items() if one.kind is Kind.TABLE}
        self.given = [value.id for value in self.snapshot.focus]
        self.grid_rows = set(self.structure.rows)
        self.is_cut = False
        variables = [key for key, thing in self.things.items() if self.has_variable(thing)]
        carded = {key: one for key, one in self.tables.items() if key not in self.grid_rows}
        self.shapes = Shapes(carded, {*self.given, *variables, *self.structure.grids})
        if self.snapshot.has_internals:
            self.shapes.branch_lists.clear()
        self.homes: dict[str, Home] = {}
        self.notes: list[str] = []

    def diagram(self) -> Diagram:
        self.add_values()
        for holder in (*self.structure.library, *self.things.values()):
            if holder.id not in self.grid_rows and holder.id not in self.shapes.branch_lists:
                self.add_object(holder)
        self.notes += self.lookups()
        branching = {self.homes[key_of(one)].card for one in self.shapes.branch_lists}
        arrows = self.thinned([self.settled(one) for one in self._arrows])
        branching |= {one.target for one in arrows if one.source in branching and not one.label}
        arrows = placing(
            [key for key in self.cards if key != _VALUES],
            arrows,
            [key_of(one) for one in self.given],
            branching | set(map(key_of, self.shapes.forward)),
        )
        arrows = paired(arrows)
        if any(one.style == "both ways" for one in arrows):
            self.notes.append(message("An arrow with two heads stands for a reference each way."))
        omissions = " ".join(self.omissions())
        return Diagram(
            "draw",
            shorten(", ".join(self.facts.expressions), 60) or message("Values"),
            self.summary(),
            tuple(self.cards.values()),
            arrows,
            notes=(*map(Span, self.notes), *[Span(omissions, "faint")] * bool(omissions)),
            is_placed=True,
        )

    # Cards

    def new_mark(self, thing: Thing) -> str:
        """Where everything is new, that tells nothing."""
        return "" if all(map(self.is_new, self.things.values())) else super().new_mark(thing)

    def heading(self, thing: Thing) -> Card:
        """The arrows spell out a path, so only a variable's name is given."""
        card = super().heading(thing)
        if self.has_variable(thing) or thing.kind is Kind.UPVALUE:
            return card
        return card if thing.id in self.given else card._replace(title="")

    def has_variable(self, thing: Thing) -> bool:
        """Off the paths from the roots, a name of one word is only the last field."""
        name, holder = self.snapshot.names.get(thing.id), thing.holder
        is_in_table = holder is None or (holder.kind is Kind.TABLE and holder.family is not None)
        return bool(name and name.is_variable and not is_in_table)

    def add_values(self) -> None:
        """They get a card where some have none of their own, or two are the same object."""
        focus, typed = self.snapshot.focus, self.facts.expressions
        drawn = {one for one in self.given if one in self.things or one in self.tables}
        if len(drawn) == self.facts.value_count:
            return
        rows = []
        for place, value in enumerate(focus):
            text = self.words.value(value)
            text = text if value.kind else scalar_text(value, _LONGEST_GIVEN_STRING)
            self.connect(Arrow(_VALUES, key_of(value.id), source_row=place, puts="right"))
            if typed and typed[place] != text:
                text = (
                    f"({typed[place]}) = {text}"
                    if " " in typed[place]
                    else f"{typed[place]} = {text}"
                )
            rows.append(Row(text, "" if typed or len(focus) == 1 else str(place + 1)))
        if rest := self.facts.value_count - len(focus):
            rows.append(parts.rest_row(plural("{count} more value", "{count} more values", rest)))
        self.add(Card(_VALUES, "plain", "", message("values"), tuple(rows)))

    def add_object(self, holder: Holder) -> None:
        if not isinstance(holder, Thing):
            name = self.words.name(holder.id)
            self.add_cells(holder, Card(key_of(holder.id), "table", name, message("built in")))
        elif holder.kind is Kind.TABLE:
            self.add_cells(holder, self.heading(holder))
        elif holder.kind is Kind.CLOSURE:
            links = [link for link in holder.links if link.value.family]
            self.add_closure(holder, links[:MOST_UPVALUE_ROWS])
        elif holder.kind is Kind.UPVALUE:
            self.add_upvalue(replace(holder, slot=None))
        elif holder.kind is Kind.COROUTINE:
            stack = next(one for one in self.snapshot.stacks if one.id == holder.id)
            self.homes[key_of(holder.id)] = Home(stack_key(stack))
            self.add_stack(stack)
        else:
            self.add_opaque(holder)

    def add_cells(self, table: Holder, heading: Card) -> None:
        table = self.without_long_tail(self.trimmed(table))
        builder = TableCard(self, self.shapes, table, self.in_rows, self.homes)
        self.add(builder.build(heading, table.id in self.structure.grids))
        self._arrows |= dict.fromkeys(builder.arrows)

        self.is_cut |= builder.is_cut

    def trimmed(self, table: Holder) -> Holder:
        """A long run of ids with no card says no more than their count."""
        cardless = [
            link
            for link in table.links
            if link.key and not self.thing_of(link.key) and not self.thing_of(link.value)
            if Kind.TABLE
            in (link.key.family and link.key.kind, link.value.family and link.value.kind)
        ]
        if table.id not in self.structure.grids:
            cardless = cardless[_CARDLESS_IDS:] * (len(cardless) > 2 * _CARDLESS_IDS)
        return replace(table, links=tuple(one for one in table.links if one not in cardless))

    def without_long_tail(self, table: Holder) -> Holder:
        """Of a table that cannot be drawn whole, a few lines tell as much as a screenful."""
        if table.is_whole or table.id in self.structure.grids:
            return table
        room, kept = _LETTERS_PER_CARD * self.facts.cards, []
        for link in table.links:
            room -= len(self.words.value(link.value)) + _LETTERS_AROUND
            is_plain = link.key and not (link.key.kind or link.value.kind)
            if room > 0 or not is_plain or self.link_mark(table.id, link):
                kept.append(link)
        return replace(table, links=tuple(kept))

    def add_opaque(self, thing: Thing) -> None:
        """A userdata, a file, or a function of the library that holds something."""
        status = parts.status(thing)
        rows = [prose(status)] if status else []
        for link in thing.links:
            self._connect_table(key_of(thing.id), len(rows), link.value)
            is_metatable = link.via is Via.METATABLE
            rows.append(
                self.field_row(thing.id, link)
                if is_metatable
                else Row(self.words.value(link.value))
            )
        self.add(self.heading(thing)._replace(rows=tuple(rows)))

    def _connect_table(self, key: str, row: int, value: Shown) -> None:
        if self.thing_of(value):
            self.connect(Arrow(key, key_of(value.id), source_row=row))

    def _slot_row(self, stack: Stack, place: int, slot: Slot) -> Row:
        self._connect_table(stack_key(stack), place, slot.value or NIL)
        return super()._slot_row(stack, place, replace(slot, upvalue=None))

    def connect(self, arrow: Arrow) -> None:
        super().connect(arrow._replace(puts="right" * (arrow.target_row is None)))

    # Arrows

    def settled(self, arrow: Arrow) -> Arrow:
        """An object that is drawn inside another's card is pointed at there."""
        if home := self.homes.get(arrow.target):
            puts = arrow.puts if home.row is None else ""
            return arrow._replace(target=home.card, target_row=home.row, puts=puts)
        return arrow

    def thinned(self, arrows: list[Arrow]) -> tuple[Arrow, ...]:
        """Arrows from every node to their class, or to one upvalue, would hide the structure."""
        arrows = [one for one in arrows if one.target in self.cards]
        for card in self.cards.values():
            is_upvalue = card.tone in ("open", "closed")
            inward = [a for a in arrows if a.target == card.key and (a.label or is_upvalue)]
            most = _MOST_ARROWS_TO_AN_UPVALUE if is_upvalue else _MOST_ARROWS_TO_A_CLASS
            if len(inward) > most:
                # Those of a class's own chain stay, and one of the given values'.
                classes = {one.target for one in arrows if one.label}
                kept = [one for one in inward if one.source in classes][:_MOST_ARROWS_TO_A_CLASS]
                kept += [one for one in inward if one.source in map(key_of, self.given)][:1]
                hidden = inward[1:] if is_upvalue else [one for one in inward if one not in kept]
                arrows = [a._replace(style="by id", puts="") if a in hidden else a for a in arrows]
                self.notes.append(
                    plural(
                        "{count} row leads to {table} by its id alone, with no arrow.",
                        "{count} rows lead to {table} by its id alone, with no arrow.",
                        len(hidden),
                        table=card_name(card),
                    )
                )
        return tuple(arrows)

    # The caption

    def summary(self) -> str:
        kinds = Counter(thing.family.kind for thing in self.things.values())
        kinds[Kind.TABLE] += len(self.structure.library)
        values = plural("{count} value", "{count} values", self.facts.value_count)
        return (
            parts.commas(*(parts.counted(one, kinds[one]) for one in Kind if kinds[one])) or values
        )

    def lookups(self) -> Iterator[str]:
        """The `__index` chains of the tables that are no part of another's."""
        chains = {key: list(self.chain(table)) for key, table in self.tables.items()}
        inner = {step.id for chain in chains.values() for step in chain}
        owners: dict[tuple[Shown, ...], list[str]] = {}
        for key, chain in chains.items():
            if chain and (key not in inner or key in self.given) and key in self.things:
                owners.setdefault(tuple(chain), []).append(self.called(self.things[key].shown))
        for steps, names in list(owners.items())[:_MOST_CHAINS]:
            yield message(
                "The __index chain of {tables}: {chain}.",
                tables=listed(names, 2),
                chain=" → ".join(map(self.called, steps)) + " → …" * self.goes_on(steps[-1]),
            )

    def called(self, value: Shown) -> str:
        """As its card does."""
        thing = self.thing_of(value)
        has_name = thing and thing.kind is Kind.TABLE and self.heading(thing).title
        return self.words.named(value) if has_name else self.words.value(value)

    def handler(self, table: Holder) -> Shown | None:
        """Its metatable's `__index`: nil if it has none, and None if the picture cannot tell."""
        meta = table.metatable.value if table.metatable else NIL
        if meta.id not in self.tables:
            return NIL if meta == NIL else None
        links, count = self.tables[meta.id].links, self.tables[meta.id].link_count
        absent = NIL if len(links) >= count else None
        return next((one.value for one in links if field_of(one) == "__index"), absent)

    def chain(self, table: Holder) -> Iterator[Shown]:
        seen = set()
        while (step := self.handler(table)) and step != NIL and step.id not in seen:
            seen.add(step.id)
            yield step
            if step.id not in self.tables:
                return
            table = self.tables[step.id]

    def goes_on(self, last: Shown) -> bool:
        if last.id in self.tables:
            return self.handler(self.tables[last.id]) != NIL
        return last.kind is Kind.TABLE and last.family is not None

    def omissions(self) -> Iterator[str]:
        structure, facts = self.structure, self.facts
        is_exact = structure.is_counted and facts.value_count == len(self.given)
        counts = (parts.counted(*entry) for entry in structure.left_out)
        if (what := parts.commas(*counts)) and is_exact:
            yield message("Not drawn: {what}.", what=what)
        elif what:
            yield message("Not drawn: at least {what}.", what=what)
        if structure.is_deep:
            yield message("depth={depth} goes a level further.", depth=facts.depth + 1)
        if structure.is_full and facts.cards < (most := VIEWS["draw"].options["cards"]):
            yield message(
                "cards={cards} draws more.", cards=min(2 * max(facts.cards, CARDS // 2), most)
            )
        elif structure.is_full and any(
            len(one.links) < one.link_count for one in self.tables.values()
        ):
            yield message("Draw a part to see more, as in %draw {{table.unpack(t, 601, 700)}}.")
        if what or self.is_cut:
            yield message("%draw #ID goes on from any object.")
        if structure.methods:
            yield message(
                "Methods have no cards: %draw #{id} draws one with its upvalues.",
                id=structure.methods[0],
            )
