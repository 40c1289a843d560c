"""From a program's numbers to the series that a plot stores.

A notebook should not hold a million points for a picture some 700 pixels wide. A long series is
thinned to those of its own points that give the same picture: no peak and no outlier is lost.
"""

from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lualens_kernel.errors import UsageError
from lualens_kernel.render.chart import HEIGHT, WIDTH, Axis, Kind, Series

MAX_BARS: Final = 1000
MAX_TURNS: Final = 100_000  # of a line that goes back and forth, after thinning
MAX_CROSSINGS: Final = 3000  # of the whole width. Drawing takes time by the length of the line.
KEPT_WHOLE: Final = 5000
_MOST_AUTOMATIC_BINS: Final = 60

Numbers: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]


class RawSeries(NamedTuple):
    kind: Kind
    x: Numbers  # NaN is a hole. A histogram has its values in both.
    y: Numbers
    label: str
    color: str
    has_categories: bool = False


def summarized(every: list[RawSeries], x: Axis, y: Axis, bins: int | None) -> list[Series]:
    samples = [one.x[_has_place(one.x, x)] for one in every if one.kind == "histogram"]
    edges = _edges(np.concatenate(samples), x, bins) if samples else np.empty(0)
    return [
        _histogram(one, x, edges) if one.kind == "histogram" else _series(one, x, y)
        for one in every
    ]


def _has_place(values: Numbers, axis: Axis) -> NDArray[np.bool_]:
    is_finite: NDArray[np.bool_] = np.isfinite(values)
    return is_finite & (values > 0) if axis.is_log else is_finite


def _range(values: Numbers) -> tuple[float, float] | None:
    return (float(values.min()), float(values.max())) if len(values) else None


def _listed(values: Numbers) -> list[float | None]:
    return [value if value == value else None for value in values.tolist()]


def _edges(values: Numbers, axis: Axis, bins: int | None) -> Numbers:
    """All of a plot's histograms share their bins, so that they can be compared."""
    values = values[(values >= _or(axis.low, -np.inf)) & (values <= _or(axis.high, np.inf))]
    if not len(values):
        raise UsageError("the histogram has no value that can be drawn")
    low, high = _or(axis.low, values.min()), _or(axis.high, values.max())
    count = bins or min(int(2 * len(values) ** (1 / 3)) + 1, _MOST_AUTOMATIC_BINS)
    if axis.is_log:
        return np.geomspace(*((low, high) if low < high else (low / 2, high * 2)), count + 1)
    if bins is None and (values == np.round(values)).all() and max(-low, high) < 2**52:
        # Each bin takes as many whole numbers as the next, or the bars would form a comb.
        span = high - low + 1
        step = 1 if span <= _MOST_AUTOMATIC_BINS else np.ceil(span / count)
        return np.asarray(np.floor(low) - 0.5 + step * np.arange(np.ceil(span / step) + 1))
    margin = max(abs(low) / 2, 0.5) * (low == high)
    return np.linspace(low - margin, high + margin, count + 1)


def _or(limit: float | None, default: float) -> float:
    return default if limit is None else limit


def _histogram(raw: RawSeries, axis: Axis, edges: Numbers) -> Series:
    values = raw.x[_has_place(raw.x, axis) & (raw.x >= edges[0]) & (raw.x <= edges[-1])]
    counts = np.histogram(values, edges)[0].astype(float)
    skipped, ranges = len(raw.x) - len(values), (_range(values), _range(counts))
    x, y = _listed(edges), _listed(counts)
    return Series(raw.kind, x, y, len(values), skipped, *ranges, raw.label, raw.color)


def _series(raw: RawSeries, x_axis: Axis, y_axis: Axis) -> Series:
    is_drawn = _has_place(raw.x, x_axis) & _has_place(raw.y, y_axis)
    x, y = raw.x[is_drawn], raw.y[is_drawn]
    count, ranges = len(x), (_range(x), _range(y))
    kept = np.arange(count)
    gaps_before = np.cumsum(~is_drawn, dtype=np.intp)[is_drawn]
    if raw.kind == "bars":
        _check_bars(x)
    elif count > KEPT_WHOLE and raw.kind == "points":
        cells = _cells(x, x_axis, WIDTH // 2), _cells(y, y_axis, HEIGHT // 2)
        kept = np.sort(np.unique(cells[0] + 1j * cells[1], return_index=True)[1])
    elif count > KEPT_WHOLE:
        kept, gaps_before = _thinned_line(x, y, x_axis, y_axis, gaps_before)
    x, y = x[kept], y[kept]
    if raw.kind == "line":
        breaks = np.flatnonzero(np.diff(gaps_before[kept])) + 1
        x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    skipped = len(raw.x) - count
    return Series(raw.kind, _listed(x), _listed(y), count, skipped, *ranges, raw.label, raw.color)


def _check_bars(x: Numbers) -> None:
    if len(x) > MAX_BARS:
        raise UsageError(f'{len(x):,} bars are over {MAX_BARS:,}: use a "line" or a "histogram"')
    if len(np.unique(x)) < len(x):
        raise UsageError('two bars have the same x: add them up, or use kind = "points"')


def _cells(values: Numbers, axis: Axis, across: int) -> Numbers:
    """Which of `across` steps along the axis each value is in. Beyond its limits they go on."""
    ends = np.array([_or(axis.low, values.min()), _or(axis.high, values.max())])
    if axis.is_log:
        values, ends = np.log(values), np.log(ends)
    return np.asarray(np.floor((values - ends[0]) / (ends[1] - ends[0] or 1) * across))


def _thinned_line(
    x: Numbers, y: Numbers, x_axis: Axis, y_axis: Axis, gaps_before: Indices
) -> tuple[Indices, Indices]:
    """Of each pass through a column of pixels: the first, last, lowest and highest point.

    Also the count of gaps before each point, without those that are too narrow to see.
    """
    columns = np.clip(_cells(x, x_axis, 2 * WIDTH), -1, 2 * WIDTH + 1)
    rows = _cells(y, y_axis, 2 * HEIGHT)
    is_new = np.diff(columns, prepend=np.nan) != 0
    is_break = np.diff(gaps_before, prepend=0) != 0
    if is_break.sum() > KEPT_WHOLE:
        is_break &= is_new
    is_new |= is_break
    starts, passes = np.flatnonzero(is_new), np.cumsum(is_new) - 1
    ends = np.append(starts[1:], len(x)) - 1
    extremes = []
    for extreme in np.minimum, np.maximum:
        found = np.flatnonzero(y == extreme.reduceat(y, starts)[passes])
        extremes.append(found[np.diff(passes[found], prepend=-1) != 0])
    kept = np.unique(np.concatenate([starts, ends, *extremes]))
    if len(kept) > MAX_TURNS:  # A path that wanders: once is enough for each visit to a pixel.
        kept = np.flatnonzero(is_new | (np.diff(rows, prepend=np.nan) != 0))
    if len(kept) > MAX_TURNS or np.abs(np.diff(columns)).sum() > MAX_CROSSINGS * 2 * WIDTH:
        raise UsageError(
            'this line goes back and forth too often to draw: sort it by x, or use kind = "points"'
        )
    return kept, np.cumsum(is_break)
