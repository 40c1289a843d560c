"""A table's card: arrays, sets and maps as cells in a row, grids as grids, the rest as fields."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Final, NamedTuple

from lualens.gc.references import Via
from lualens.messages import message, plural
from lualens.observe.model import NIL, Holder, Kind, Link, Shown, Thing
from lualens_kernel.render.cards import Arrow, Card, Cell, Row
from lualens_kernel.render.placed import sizes
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas
from lualens_kernel.views.parts import key_of, prose, rest_row
from lualens_kernel.views.structure.shapes import (
    Shapes,
    entries_of,
    field_of,
    index_of,
    is_link_name,
    link_name,
)

_WIDEST_ROW: Final = 940
_WIDEST_WRAPPED_ROW: Final = 760
_LONGEST_HOLE: Final = 3  # a longer run of nils is one cell
_MOST_FIELD_ROWS: Final = 12  # more scalars than this go side by side
_DOT: Final = "•"  # in place of an id, where a row of those would be too wide
_SMALLEST_SET: Final = 3
_MOST_HANGING: Final = 3  # under a node of a list
_FEWEST_HANGING_FIELDS: Final = 7  # fewer are a column to the right


class Entry(NamedTuple):
    cell: Cell
    link: Link | None = None  # None for a hole


class Home(NamedTuple):
    """Where an object is drawn."""

    card: str
    row: int | None = None


class TableCard:
    """Builds one. Its arrows lead to objects' own keys, wherever those turn out to be drawn."""

    def __init__(
        self, canvas: Canvas, shapes: Shapes, table: Holder, in_rows: bool, homes: dict[str, Home]
    ) -> None:
        """With `in_rows`, what leads to a card is never a cell. It adds to `homes`."""
        self._canvas = canvas
        self._shapes = shapes
        self._table = table
        self._in_rows = in_rows
        self._homes = homes
        self._key = key_of(table.id)
        self._rows: list[Row] = []
        self.arrows: list[Arrow] = []
        self.is_cut = False  # it is a grid that is too wide

    def build(self, heading: Card, is_grid: bool) -> Card:
        table, shapes = self._table, self._shapes
        forward, backward = shapes.forward.get(table.id, []), shapes.backward.get(table.id, [])
        entries = entries_of(table)
        joints = {
            name: one for one in entries if (name := link_name(table, one)) in forward + backward
        }
        branches = [one for one in entries if one.value.id in shapes.branch_lists]
        data = [one for one in entries if one not in branches and one not in joints.values()]
        is_list = shapes.is_list(table.id)
        is_tree = not is_list and any(map(joints.get, forward))
        # Arrows leave cells downwards, so cells with arrows must be the last row.
        may_hang = not (self._in_rows or is_tree or branches)
        last = self._add_data(data, is_grid, may_hang)
        self._rows += self._removed_rows(forward + backward)
        metatables = [table.metatable] if table.metatable else []
        if (rest := table.link_count - len(entries) - len(metatables)) > 0:
            self._rows.append(rest_row(parts.more_entries(rest)))
        if not table.link_count:
            self._rows.append(prose(message("empty")))
        self._add_field_rows(metatables)
        self._add_node_rows([one for one in backward if is_list or one in joints], joints, "")
        if is_list or (is_tree and self._in_rows):
            self._add_node_rows(forward, joints, "next" if is_list else "right")
        elif is_tree:
            last = [self._entry(table, joints.get(field), field) for field in forward]
        self._rows += self._canvas.internal_rows(self._key)
        for branch in branches:
            last = self._add_branch_list(branch)
        self._add_cell_row(last)
        return heading._replace(rows=tuple(self._rows))

    def _add_data(self, links: list[Link], is_grid: bool, may_hang: bool) -> list[Entry]:
        """Returns the cells that have arrows, which it leaves for the last row."""
        table = self._table
        # With internals, a row of cells would pass for the array part, so it has only that.
        parts = None if is_grid or not isinstance(table, Thing) else table.parts

        def is_numbered(link: Link) -> bool:
            index = index_of(link)
            return index is not None and (parts is None or 0 <= index <= parts.array_capacity)

        numbered = sorted(filter(is_numbered, links), key=_index)
        fields = [one for one in links if not is_numbered(one)]
        if is_grid:
            self._add_fields(fields if numbered else [])
            self._add_grid(numbered or fields)
        elif self._shapes.is_list(table.id):
            # What a node holds hangs under it, clear of the list's own arrows.
            held = [
                one for one in links if self._has_card(one) and not self._canvas.thing_of(one.key)
            ]
            held *= may_hang and len(held) <= _MOST_HANGING
            self._add_fields([one for one in links if one not in held])
            return [self._entry(table, one) for one in held]
        elif not any(map(self._has_card, numbered)):
            held = [one for one in fields if self._has_card(one)]
            may_hang &= len(held) >= _FEWEST_HANGING_FIELDS and not numbered
            hanging = self._hanging([self._entry(table, one) for one in held]) if may_hang else []
            self._add_fields([one for one in fields if not (hanging and one in held)])
            self._add_cells(self._sequence(table, numbered))
            return hanging
        else:
            self._add_fields(fields)
            if may_hang and (hanging := self._hanging(self._sequence(table, numbered))):
                return hanging
            self._add_field_rows(numbered)
        return []

    # Values.

    def _has_card(self, link: Link) -> bool:
        ends = (end for end in (link.key, link.value) if end and end.id != self._table.id)
        return any(map(self._canvas.thing_of, ends))

    def _text(self, holder: Holder, value: Shown) -> str:
        """Where an arrow shows what it is, its id is enough."""
        if value.id == holder.id:
            return message("(itself)")
        return f"#{value.id}" if self._canvas.thing_of(value) else self._canvas.words.value(value)

    def _class_text(self, value: Shown) -> str:
        thing = self._canvas.thing_of(value)
        if thing and thing.kind is Kind.TABLE and thing.id != self._table.id:
            return f"{self._canvas.heading(thing).title} #{thing.id}".lstrip()
        return self._text(self._table, value)

    def _arrow(self, link: Link, puts: str, cell: int | None = None) -> None:
        """From the row that is added next."""
        if self._canvas.thing_of(link.value) and link.value.id != self._table.id:
            ends = self._key, key_of(link.value.id)
            row, label = len(self._rows), _label(link)
            arrow = Arrow(*ends, link.strength.value, row, source_cell=cell, puts=puts, label=label)
            self.arrows.append(arrow)

    # One to a row.

    def _add_fields(self, links: Sequence[Link]) -> None:
        scalars = [one for one in links if not self._has_card(one)]
        is_set = len(links) == len(entries_of(self._table)) and all(
            one.value.text == "true" for one in links
        )
        if is_set and len(scalars) == len(links) >= _SMALLEST_SET:
            self._rows.append(prose(message("keys, each with the value true")))
            words = self._canvas.words
            self._add_cells([Entry(self._cell(one, words.value(one.key or NIL))) for one in links])
        elif len(scalars) > _MOST_FIELD_ROWS:
            self._add_cells([self._entry(self._table, one) for one in scalars])
            self._add_field_rows([one for one in links if self._has_card(one)])
        else:
            self._add_field_rows(links)

    def _add_field_rows(self, links: Sequence[Link], puts: str = "right") -> None:
        canvas, table = self._canvas, self._table
        for link in links:
            label, value = canvas.words.label(link), self._text(table, link.value)
            mark = canvas.link_mark(table.id, link)
            if _label(link):
                value = self._class_text(link.value)
            if link.via is Via.METATABLE:
                self._arrow(link, puts)
                self._rows.append(Row(f"{label}: {value}", mark=mark, style="prose"))
                continue
            if key := canvas.thing_of(link.key):
                is_weak = isinstance(table, Thing) and table.weak_keys
                style, row = "weak" if is_weak else "strong", len(self._rows)
                self.arrows.append(Arrow(self._key, key_of(key.id), style, row, puts=puts))
                label, note = f"[#{key.id}]", message("weak key") if is_weak else message("key")
                if not canvas.thing_of(link.value):
                    self._rows.append(Row(f"{label} = {value}", note=note, mark=mark))
                    continue
                # The key and the value each need an arrow, and so a row.
                self._rows.append(Row(label, note=note))
                label = " "
            self._arrow(link, puts)
            self._rows.append(Row(f"{label} = {value}", note=parts.strength(link), mark=mark))

    def _removed_rows(self, except_for: Collection[str]) -> Iterator[Row]:
        canvas, table = self._canvas, self._table
        for link in table.links:
            mark = link.value == NIL and canvas.link_mark(table.id, link)
            if mark and field_of(link) not in except_for:
                yield Row(f"{canvas.words.label(link)} = nil", mark=mark)

    def _add_node_rows(self, fields: Sequence[str], links: Mapping[str, Link], puts: str) -> None:
        for field in fields:
            if field in links:
                self._add_field_rows([links[field]], puts)
            elif self._table.is_whole and is_link_name(field):
                self._rows.append(Row(f"{field} = nil"))

    def _add_branch_list(self, link: Link) -> list[Entry]:
        table = self._canvas.things[link.value.id or 0]
        self._homes[key_of(table.id)] = Home(self._key, len(self._rows))
        text = f"{self._canvas.words.label(link)} = #{table.id}"
        mark = self._canvas.link_mark(self._table.id, link)
        entries = entries_of(table)
        self._rows.append(
            Row(text, note=parts.strength(link) or message("empty") * (not entries), mark=mark)
        )
        if self._in_rows:
            for one in entries:
                self._arrow(one, "right")
                entry = f"  {self._canvas.words.label(one)} = {self._text(table, one.value)}"
                self._rows.append(Row(entry, mark=self._canvas.link_mark(table.id, one)))
            return []
        return [self._entry(table, one) for one in entries]

    # Side by side.

    def _cell(self, link: Link, text: str, label: str = "", holder: Holder | None = None) -> Cell:
        mark = self._canvas.link_mark((holder or self._table).id, link)
        return Cell(text, label, "changed" * bool(mark), mark)

    def _entry(self, holder: Holder, link: Link | None, label: str = "") -> Entry:
        if link is None:
            return Entry(Cell("nil" if holder.is_whole else "…", label, "faint"))
        index = index_of(link)
        label = self._canvas.words.label(link) if index is None else str(index)
        return Entry(self._cell(link, self._text(holder, link.value), label, holder), link)

    def _sequence(self, holder: Holder, links: Sequence[Link]) -> list[Entry]:
        """With its holes, unless it is so sparse that it is no array."""
        entries, expected = [], 1
        is_dense = bool(links) and _index(links[-1]) <= 4 * len(links) + _LONGEST_HOLE
        for link in links:
            hole = range(expected, _index(link) * is_dense)
            labels = map(str, hole) if len(hole) <= _LONGEST_HOLE else [f"{hole[0]}…{hole[-1]}"]
            entries += [self._entry(holder, None, label) for label in labels]
            entries.append(self._entry(holder, link))
            expected = max(_index(link) + 1, 1)
        return entries

    def _hanging(self, entries: list[Entry]) -> list[Entry]:
        """As one row of cells with arrows, or none if that would read badly."""
        links = [link for _, link in entries if link]
        # Lists read better each to the right of its key.
        if any(self._shapes.is_list(one.value.id or 0) for one in links):
            return []
        if any(_label(one) or self._canvas.thing_of(one.key) for one in links):
            return []
        dotted = [
            Entry(cell._replace(text=_DOT) if link and self._has_card(link) else cell, link)
            for cell, link in entries
        ]
        fitting = (
            row
            for row in (entries, dotted)
            if sum(sizes.cell_width(cell) for cell, _ in row) <= _WIDEST_ROW
        )
        return next(fitting, [])

    def _add_cells(self, entries: Sequence[Entry]) -> None:
        widths = [sizes.cell_width(entry.cell) for entry in entries]
        across = len(entries)
        if sum(widths) > _WIDEST_ROW:
            across = max(_WIDEST_WRAPPED_ROW // max(widths), 1)
            across -= across % 5 if across > 5 else 0
        for start in range(0, len(entries), across or 1):
            self._add_cell_row(entries[start : start + across])

    def _add_cell_row(self, entries: Sequence[Entry]) -> None:
        for place, (_, link) in enumerate(entries):
            if link:
                self._arrow(link, "below", place)
        if cells := tuple(entry.cell for entry in entries):
            told = (
                cell._replace(text=f"#{link.value.id}") if link and cell.text == _DOT else cell
                for cell, link in entries
            )
            self._rows.append(Row(", ".join(map(_in_words, told)), cells=cells))

    def _add_grid(self, links: Sequence[Link]) -> None:
        canvas = self._canvas
        rows = {link: canvas.things[link.value.id or 0] for link in links}
        by_key = [{one.key: one for one in entries_of(row)} for row in rows.values()]
        keys = {key: link for row in by_key for key, link in row.items()}
        columns = sorted(keys, key=lambda key: (index_of(keys[key]) is None, _index(keys[key])))
        grid = [
            [self._entry(row, own.get(key)).cell for key in columns]
            for row, own in zip(rows.values(), by_key, strict=True)
        ]
        labels = [self._entry(self._table, keys[key]).cell.label for key in columns]
        grid = [[c._replace(label=n) for c, n in zip(row, labels, strict=True)] for row in grid]
        widths = (max(map(sizes.cell_width, column)) for column in zip(*grid, strict=True))
        across = sum(total <= _WIDEST_ROW - 150 for total in accumulate(widths)) or 1
        self._rows.append(Row("", cells=tuple(Cell("", one) for one in ["", *labels[:across]])))
        for (link, row), own, cells in zip(rows.items(), by_key, grid, strict=True):
            self._homes[key_of(row.id)] = Home(self._key, len(self._rows))
            index, mark = canvas.words.label(link), canvas.link_mark(self._table.id, link)
            shown = [Cell("", f"{index} #{row.id}", mark=mark)]
            del cells[across:]
            while cells and cells[-1].tone == "faint" and cells[-1].label.isdecimal():
                cells.pop()  # a short row ends where its entries do
            shown += [cell._replace(label="") for cell in cells]
            texts = list(map(_in_words, cells))
            if rest := row.link_count - bool(row.metatable) - len(own.keys() & columns[:across]):
                texts.append(plural("… {count} more", "… {count} more", rest))
                shown.append(Cell("", texts[-1]))
                self.is_cut = True
            contents = ", ".join(texts) or message("empty")
            text = f"{index} = {canvas.words.value(link.value)}{mark and f' [{mark}]'}: {contents}"
            self._rows.append(Row(text, cells=tuple(shown)))
        if metatable := next(iter(rows.values())).metatable:
            self._arrow(metatable, "right")
            value = self._class_text(metatable.value)
            self._rows.append(prose(message("metatable of each row: {value}", value=value)))


def _label(link: Link) -> str:
    """For the arrows that a lookup follows."""
    if link.via is Via.METATABLE:
        return message("metatable")
    return field_of(link) if field_of(link) in ("__index", "__newindex") else ""


def _index(link: Link) -> int:
    return index_of(link) or 0


def _in_words(cell: Cell) -> str:
    key = cell.label if cell.label[:1] == "[" or cell.label.isidentifier() else f"[{cell.label}]"
    text = f"{key} = {cell.text}" if cell.label else cell.text
    return f"{text} [{cell.mark}]" if cell.mark else text
