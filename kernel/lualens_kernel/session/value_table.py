"""A list of records, or a grid, in rows and columns: as HTML and as aligned text."""

from collections.abc import Iterator
from itertools import islice
from typing import Final, NamedTuple

from lualens.messages import message, plural
from lualens.observe.values import entry_count
from lualens.scalars import Value
from lualens.stdlib.scratch import reserve_scratch
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.render.theme import escape, in_columns, visible
from lualens_kernel.session import value_tree
from lualens_kernel.session.pretty_print import (
    MAX_ENTRIES,
    Node,
    PrettyPrinter,
    entries,
    key_text,
    one_line,
)

MAX_COLUMNS: Final = 30  # unless they are asked for by name
MAX_CELLS: Final = 30_000
_CELL_WIDTH: Final = 40
_BYTES_PER_CELL: Final = 2000


class Grid(NamedTuple):
    headings: list[str]
    rows: list[tuple[str, list[Node | None]]]  # each with its key; None is a missing field
    notes: list[str]  # what is left out


def _keyed(table: Table, most: int) -> list[tuple[Value, Value]]:
    first = enumerate(islice(entries(table), most), 1)
    return [(position if key is None else key, value) for position, (key, value) in first]


def is_tabular(node: Node) -> bool:
    """A list of plain tables, which have most of their keys in common."""
    rows = [entry.value for entry in node.entries]
    if node.kind != "table" or node.text != "{" or len(rows) < 2:
        return False
    if any(key is not None or row.kind != "table" for key, row in node.entries):
        return False
    keys = [key for row in rows if row.table for key, _ in _keyed(row.table, MAX_COLUMNS)]
    return 2 * len(keys) > len(rows) * len(set(keys))


def read(
    printer: PrettyPrinter,
    table: Table,
    columns: list[Value] | None = None,
    most: int = MAX_ENTRIES,
) -> Grid:
    """Fields are read raw. A row that is not a table goes in a column of its own."""
    rows = _keyed(table, min(most, MAX_CELLS + 1))
    records = [row for _, row in rows if type(row) is Table]
    notes = []
    if len(rows) < (count := entry_count(table)):
        notes.append(
            message("The first {shown:,} of {count:,} rows.", shown=len(rows), count=count)
        )
    if columns is None:
        keys = dict.fromkeys(key for row in records for key, _ in _keyed(row, MAX_COLUMNS + 1))
        columns = list(keys)
        if all(type(key) is int for key in columns):  # A hole in the first row moves no column.
            columns.sort()
        if len(columns) > MAX_COLUMNS:
            del columns[MAX_COLUMNS:]
            notes.append(message("Only the first {count} columns.", count=MAX_COLUMNS))
    has_values = len(records) < len(rows)
    width = len(columns) + has_values
    if len(rows) * max(width, 1) > MAX_CELLS:
        raise UsageError(f"a table can show {MAX_CELLS:,} cells: ask for fewer rows or columns")
    reserve_scratch(len(rows) * width * _BYTES_PER_CELL)

    def cells(row: Value) -> list[Value]:
        if type(row) is Table:
            return [row.get(column) for column in columns] + [None] * has_values
        return [None] * len(columns) + [row]

    # All in one reading: a __tostring may change the rows.
    values = [*columns, *(one for key, row in rows for one in (key, *cells(row)))]
    nodes = printer.read(values)
    printer.open_objects(nodes)
    unread = iter(nodes)
    headings = [*map(_heading, islice(unread, len(columns))), *[message("(value)")] * has_values]
    lines = [
        (_heading(key), [None if one.kind == "nil" else one for one in islice(unread, width)])
        for key in unread
    ]
    return Grid(headings, lines, notes if rows else [plural("{count} row.", "{count} rows.", 0)])


def _heading(key: Node) -> str:
    """Only a string that could be taken for another key keeps its quotes."""
    if key.kind == "string" and key.text[1].isalpha() and key.text[-1] == '"':
        return key.text if key.text in ('"true"', '"false"') else key.text[1:-1]
    return key.text if key.kind in ("number", "string") else key_text(key)


def _are_numbers(grid: Grid) -> list[bool]:
    columns = zip(*(cells for _, cells in grid.rows), strict=True)
    return [all(one is None or one.kind == "number" for one in column) for column in columns]


def as_html(grid: Grid) -> str:
    sides = ["right" if is_number else "left" for is_number in _are_numbers(grid)]

    def row(key: str, tag: str, contents: Iterator[str]) -> str:
        cells = "".join(
            f'<{tag} style="text-align:{side};white-space:pre">{content}</{tag}>'
            for side, content in zip(sides, contents, strict=True)
        )
        return f'<tr><th style="white-space:pre">{value_tree.faint(key)}</th>{cells}</tr>'

    notes = value_tree.faint(" ".join(grid.notes)) if grid.notes else ""
    if not grid.rows:
        return notes
    body = "".join(
        row(key, "td", (value_tree.branch(one, "", _CELL_WIDTH) if one else "" for one in cells))
        for key, cells in grid.rows
    )
    return (
        '<div style="display:inline-block;max-width:100%;max-height:405px;overflow:auto">'
        '<table style="margin:0;line-height:1.1">'
        f"<thead>{row('', 'th', map(escape, grid.headings))}</thead><tbody>{body}</tbody>"
        f"</table></div><div>{notes}</div>"
    )


def as_text(grid: Grid) -> str:
    if not grid.rows:
        return "\n".join(grid.notes)
    texts = [["", *map(visible, grid.headings)]] + [
        [visible(key), *(_cell_text(one) if one else "" for one in cells)]
        for key, cells in grid.rows
    ]
    to_right = [place for place, is_number in enumerate([True, *_are_numbers(grid)]) if is_number]
    return "\n".join([*in_columns(texts, to_right), *grid.notes])


def _cell_text(node: Node) -> str:
    return visible(one_line(node, _CELL_WIDTH) if node.kind == "table" else node.text)
