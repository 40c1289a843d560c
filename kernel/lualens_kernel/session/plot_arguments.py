"""What the arguments of `lualens.plot` mean. Tables are read raw, so no Lua runs.

    plot([x,] y [, options])

Options may also stand in the table of data, as in `plot{1, 4, 9, title = "Squares"}`.
"""

import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any, Final, NamedTuple, TypeAlias, get_args

import numpy as np

from lualens.observe.values import shorten
from lualens.scalars import FALSE, TRUE, Value, to_text
from lualens.stdlib.scratch import reserve_scratch
from lualens.vm.table import Table
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError
from lualens_kernel.render.chart import Axis, Kind, Plot
from lualens_kernel.render.plotting import is_color
from lualens_kernel.render.theme import visible
from lualens_kernel.session.plot_series import Numbers, RawSeries, summarized
from lualens_kernel.session.pretty_print import quote

MAX_SERIES: Final = 20
MAX_CATEGORIES: Final = 1000
MAX_BINS: Final = 1000
LARGEST: Final = 1e150  # Axes square their sizes.
_LONGEST_TITLE: Final = 80
_LONGEST_NAME: Final = 30
_BYTES_PER_VALUE: Final = 100
_OF_SERIES: Final = ("x", "y", "kind", "label", "color")
_OF_AXIS: Final = ("label", "log", "min", "max")
_OPTIONS: Final = (*_OF_SERIES, "title", "bins", *(a + name for a in "xy" for name in _OF_AXIS))
_TAKE_NUMBERS: Final = ("bins", "xmin", "xmax", "ymin", "ymax")
_NUMBERS: Final = {int, float}

Options: TypeAlias = Mapping[str, Value]


class _Column(NamedTuple):
    """A table's entries. A list has None for its holes, and no keys."""

    values: list[Value]
    keys: list[Value] | None = None

    @property
    def first(self) -> Value:
        return next((value for value in self.values if value is not None), None)


class _Source(NamedTuple):
    """One series, as it was given."""

    x: _Column | None
    y: _Column
    options: Options


def read_plot(arguments: Sequence[Value]) -> Plot:
    x, y, options = _separate(arguments)
    sources = _sources(x, y, options)
    if len(sources) > MAX_SERIES:
        raise UsageError(f"there are {len(sources):,} series, and {MAX_SERIES} is the most")
    reserve_scratch(sum(len(one.y.values) for one in sources) * _BYTES_PER_VALUE)
    categories: dict[str, int] = {}
    series = [_series(source, categories) for source in sources]
    if categories and not all(one.has_categories or not len(one.x) for one in series):
        raise UsageError("one series has strings for x, and another has numbers")
    is_histogram = all(one.kind == "histogram" for one in series)
    x_field, y_field = (one if type(one) is str else "" for one in map(options.get, "xy"))
    names = tuple(_short_text(name, _LONGEST_NAME) for name in categories)
    x_axis = _axis("x", options, y_field if is_histogram else x_field, names)
    y_axis = _axis("y", options, "" if is_histogram else y_field, ())
    drawn = summarized(series, x_axis, y_axis, _bins(options))
    if not any(one.count for one in drawn):
        where = " on a logarithmic axis" * (x_axis.is_log or y_axis.is_log)
        raise UsageError(f"there is no number that can be drawn{where}")
    return Plot(drawn, _text(options, "title", _LONGEST_TITLE), x_axis, y_axis)


def _separate(arguments: Sequence[Value]) -> tuple[_Column | None, _Column, Options]:
    """x, y and the options."""
    tables = list(arguments)
    while tables and tables[-1] is None:
        tables.pop()
    if not 1 <= len(tables) <= 3:
        raise UsageError("give it y, or x and y, and then any options: plot({1, 4, 9}, {...})")
    for position, table in enumerate(tables, 1):
        if type(table) is not Table:
            raise UsageError(f"argument #{position} must be a table, not {_described(table)}")
    has_options = len(tables) == 3 or (len(tables) == 2 and _is_options(tables[1]))
    given = _options(tables.pop(), _OPTIONS) if has_options else {}
    *x, y = tables
    # Beside other numbers under names, as in a count of words, `title = 3` is data.
    is_by_name = y.get(1) is None and not any(type(value) is Table for _, value in y.items())
    inline = {
        key: value
        for key in _OPTIONS
        if (value := y.get(key)) is not None
        and not (is_by_name and type(value) in _NUMBERS and key not in _TAKE_NUMBERS)
    }
    return _column(x[0]) if x else None, _column(y, tuple(inline)), {**inline, **given}


def _is_options(table: Table) -> bool:
    """Not a list, nor lists by name."""
    if any(type(key) is not str for key, _ in table.items()):
        return False
    return not any(table.items()) or any(
        key in _OPTIONS or type(value) is not Table for key, value in table.items()
    )


def _options(table: Table, known: Sequence[str]) -> dict[str, Value]:
    for key, _ in table.items():
        if key not in known:
            raise _unknown_option(key, known)
    return dict(table.items())


def _unknown_option(key: Value, known: Sequence[str]) -> UsageError:
    close = get_close_matches(key[:_LONGEST_NAME], known, 1) if type(key) is str else []
    advice = f'did you mean "{close[0]}"?' if close else f"there are {', '.join(known)}"
    return UsageError(f"{_key_text(key)} is not an option here: {advice}")


def _column(table: Table, without: Sequence[str] = ()) -> _Column:
    """It is a list if more than half of the places from 1 to its last key are filled."""
    reserve_scratch((len(table.array) + len(table.hash)) * _BYTES_PER_VALUE)
    values = list(table.array[1:])
    rest = {
        key: value
        for key, value in chain([(0, table.array[0])], table.hash.items())
        if value is not None and key not in without
    }
    while values and values[-1] is None:
        values.pop()
    count = len(values) - values.count(None) + len(rest)
    if all(type(key) is int and key > 0 for key in rest):
        length = max(rest, default=len(values))
        if length < 2 * count or not count:
            values += [None] * (length - len(values))
            for key, value in rest.items():
                values[key - 1] = value
            return _Column(values)
    entries = {key: value for key, value in enumerate(values, 1) if value is not None} | rest
    kinds = set(map(type, entries))
    if str in kinds and len(kinds) > 1:
        raise _unknown_option(next(key for key in entries if type(key) is str), _OPTIONS)
    keys = sorted(entries) if kinds <= _NUMBERS else list(entries)
    return _Column([entries[key] for key in keys], keys)


def _sources(x: _Column | None, y: _Column, options: Options) -> list[_Source]:
    if type(options.get("x")) is Table:
        x = _column(options["x"])
    if not y.values and type(options.get("y")) is Table:
        y = _column(options["y"])
    first = y.first
    if type(first) is not Table:
        if str in (type(options.get("x")), type(options.get("y"))):
            raise UsageError("x and y can name fields only in a list of records")
        return [_Source(x, y, options)]
    for key, row in zip(y.keys or range(1, len(y.values) + 1), y.values, strict=True):
        if type(row) is not Table and type(key) is str:
            raise _unknown_option(key, _OPTIONS)
        if type(row) is not Table and row is not None:
            raise UsageError(f"entry {_key_text(key)} is {_described(row)}, and others are tables")
    fields: Value = options.get("y")
    if type(first.get("y")) is not Table:
        is_listed = type(fields) is Table and type(fields.get(1)) is not Table
        if is_listed or (fields is not None and type(fields) is not Table):
            return _from_records(x, y, options, _column(fields).values if is_listed else [fields])
        if first.get("y") is not None:
            has_x = x is None and first.get("x") is not None
            return _from_records(x, y, {"x": "x" if has_x else None, **options}, ["y"])
        if x is None and y.keys is None and _are_pairs(y.values):
            return _from_records(x, y, {**options, "x": 1}, [2])
        if y.keys is None and any(type(key) is str for key, _ in first.items()):
            raise UsageError('for a list of records, name the fields: {x = "day", y = "price"}')
    names = y.keys or [None] * len(y.values)
    rows = [(name, row) for name, row in zip(names, y.values, strict=True) if row is not None]
    if len(rows) > MAX_SERIES:
        raise UsageError(
            f"there are {len(rows):,} series, and {MAX_SERIES} is the most. "
            "If these are rows, name their columns: {x = 1, y = {2, 3}}"
        )
    return [_one_of_several(x, row, name, options) for name, row in rows]


def _are_pairs(rows: list[Value]) -> bool:
    return all(row is None or row.get(3) is None for row in rows) and all(
        row is None or row.get(1) is not None for row in rows
    )


def _one_of_several(x: _Column | None, table: Table, name: Value, shared: Options) -> _Source:
    options = {**shared, "label": name}
    if type(table.get("y")) is Table:
        options |= _options(table, _OF_SERIES)
        table = table.get("y")
        if options.get("x") is not None and type(options["x"]) is not Table:
            raise UsageError(f"a series' x must be a list, not {_described(options['x'])}")
        x = x if options.get("x") is None else _column(options["x"])
    y = _column(table)
    if x is None and type(y.first) is Table and set(map(type, y.values)) == {Table}:
        return _from_records(None, y, {**options, "x": 1}, [2])[0]
    return _Source(x, y, options)


def _from_records(
    x: _Column | None, rows: _Column, options: Options, fields: list[Value]
) -> list[_Source]:
    def column(field: Value) -> _Column:
        values = [None if row is None else row.get(field) for row in rows.values]
        if values.count(None) == len(values):
            raise UsageError(f"no record has the field {_key_text(field)}")
        return _Column(values, rows.keys)

    if len(fields) > MAX_SERIES:
        raise UsageError(f"y names {len(fields):,} fields, and {MAX_SERIES} is the most")
    if options.get("x") is not None and type(options["x"]) is not Table:
        x = column(options["x"])
    is_one = len(fields) == 1
    return [
        _Source(x, column(field), options if is_one else {**options, "label": field})
        for field in fields
    ]


def _series(source: _Source, categories: dict[str, int]) -> RawSeries:
    x, y, options = source
    label = _text(options, "label", _LONGEST_NAME)
    if x is not None and x.keys != y.keys:
        x, y = _paired(x, y)
    if x is not None and len(x.values) != len(y.values):
        raise UsageError(
            f"x has {len(x.values):,} values, and {label or 'y'} has {len(y.values):,}. "
            "For a gap at the end, write false"
        )
    heights = _numbers(y, label or "y")
    kind = options.get("kind")
    if kind is not None and kind not in get_args(Kind):
        kinds = ", ".join(map(quote, get_args(Kind)))
        raise UsageError(f"kind must be one of {kinds}, not {_described(kind)}")
    if (color := _text(options, "color", _LONGEST_NAME)) and not is_color(color):
        raise UsageError(f'"{color}" is not a color: use a name such as "teal", or "#008080"')
    if kind == "histogram":
        if x is not None:
            raise UsageError("a histogram takes one list of values, and no x")
        return RawSeries(kind, heights, heights, label, color)
    if x is None and y.keys is not None:
        x = _Column(y.keys)
    if x is None:
        return RawSeries(kind or "line", np.arange(1.0, len(heights) + 1), heights, label, color)
    if type(x.first) is str:
        return RawSeries(kind or "bars", _places(x, categories), heights, label, color, True)
    return RawSeries(kind or "line", _numbers(x, "x"), heights, label, color)


def _paired(x: _Column, y: _Column) -> tuple[_Column, _Column]:
    """Each x with the y of the same key."""
    xs, ys = (
        dict(zip(one.keys or range(1, len(one.values) + 1), one.values, strict=True))
        for one in (x, y)
    )
    for key in ys:
        if key not in xs and ys[key] is not None:
            raise UsageError(f"y has the key {_key_text(key)}, and x has not")
    return x, _Column([ys.get(key) for key in xs], x.keys)


def _numbers(column: _Column, name: str) -> Numbers:
    values = column.values
    if not set(map(type, values)) <= {*_NUMBERS, type(None)}:
        values = [None if value is FALSE else value for value in values]
        for position, value in enumerate(values):
            if value is not None and type(value) not in _NUMBERS:
                key = column.keys[position] if column.keys else position + 1
                raise UsageError(f"{name}[{_key_text(key)}] is {_described(value)}, not a number")
    numbers = np.array(values, dtype=float)
    if (np.abs(numbers[np.isfinite(numbers)]) > LARGEST).any():
        raise UsageError(f"{name} has a number beyond {LARGEST:g}: plot its logarithm")
    return numbers


def _places(x: _Column, categories: dict[str, int]) -> Numbers:
    """Strings take the places 0, 1, 2... in the order in which they first come."""
    for position, name in enumerate(x.values, 1):
        if type(name) is str:
            categories.setdefault(name, len(categories))
        elif name is not None and name is not FALSE:
            raise UsageError(f"x[{position}] is {_described(name)}, and others are strings")
        if len(categories) > MAX_CATEGORIES:
            raise UsageError(f"x has over {MAX_CATEGORIES:,} different strings: use numbers")
    return np.array(list(map(categories.get, x.values)), dtype=float)


def _axis(name: str, options: Options, field: str, names: tuple[str, ...]) -> Axis:
    is_log = options.get(f"{name}log", FALSE)
    if is_log is not TRUE and is_log is not FALSE:
        raise UsageError(f"{name}log must be true or false, not {_described(is_log)}")
    if is_log is TRUE and names:
        raise UsageError("an axis of strings cannot be logarithmic")
    limits: list[Any] = []
    for key in f"{name}min", f"{name}max":
        limit = options.get(key)
        if limit is not None and not (type(limit) in _NUMBERS and abs(limit) <= LARGEST):
            raise UsageError(f"{key} must be a finite number, not {_described(limit)}")
        if limit is not None and is_log is TRUE and limit <= 0:
            raise UsageError(f"{key} must be above 0 on a logarithmic axis")
        limits.append(None if limit is None else float(limit))
    low, high = limits
    if None not in limits and low >= high:
        raise UsageError(f"{name}min must be less than {name}max")
    label = _text({f"{name}label": field, **options}, f"{name}label", _LONGEST_TITLE)
    return Axis(label, is_log is TRUE, low, high, names)


def _bins(options: Options) -> int | None:
    bins = options.get("bins")
    if bins is None:
        return None
    if type(bins) not in _NUMBERS or not 1 <= bins <= MAX_BINS or bins != math.floor(bins):
        raise UsageError(f"bins must be a whole number from 1 to {MAX_BINS:,}")
    return int(bins)


def _text(options: Options, key: str, most: int) -> str:
    value = options.get(key)
    if value is not None and type(value) not in (str, int, float):
        raise UsageError(f"{key} must be a string, not {_described(value)}")
    return "" if value is None else _short_text(str(value), most)


def _short_text(string: str, most: int) -> str:
    return shorten(visible(to_text(string[: 4 * most + 4])), most)


def _key_text(key: Value) -> str:
    if type(key) is str:
        return quote(key, _LONGEST_NAME)
    return str(key) if type(key) in _NUMBERS else _described(key)


def _described(value: Value) -> str:
    if type(value) is str or type(value) in _NUMBERS:
        return f"the {type_name(value)} {_key_text(value)}"
    return "nil" if value is None else f"a {type_name(value)}"
