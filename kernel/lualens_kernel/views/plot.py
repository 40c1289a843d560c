"""The plot that `lualens.plot` asks for, and what it says in words."""

from typing import Final, TypeAlias

from lualens.messages import listed, message, plural, plural_template
from lualens_kernel.render.chart import Axis, Chart, Plot, Series

Facts: TypeAlias = Plot

_LISTED: Final = 12
_SIZES: Final = {
    "line": plural_template("a line through {count} point", "a line through {count} points"),
    "points": plural_template("{count} point", "{count} points"),
    "bars": plural_template("{count} bar", "{count} bars"),
    "histogram": plural_template("a histogram of {count} value", "a histogram of {count} values"),
}


def draw(plot: Plot) -> Chart:
    headline = message("Plot: {title}", title=plot.title) if plot.title else message("Plot")
    labels = [
        one.label or message("series {number}", number=number)
        for number, one in enumerate(plot.series, 1)
    ]
    note = ""
    if skipped := sum(one.skipped for one in plot.series):
        note = plural(
            "{count} value is missing or has no place on these axes.",
            "{count} values are missing or have no place on these axes.",
            skipped,
        )
    lines = [
        headline,
        _axis_in_words("x", plot.x),
        _axis_in_words("y", plot.y),
        *(_in_words(one, label, plot.x) for one, label in zip(plot.series, labels, strict=True)),
        note,
    ]
    has_legend = len(labels) > 1 or plot.series[0].label not in ("", plot.y.label, plot.x.label)
    return Chart(plot, headline, "\n".join(filter(None, lines)), labels * has_legend, note)


def _axis_in_words(name: str, axis: Axis) -> str:
    if axis.is_log:
        return message("{axis}, logarithmic: {label}", axis=name, label=axis.label or name)
    return f"{name}: {axis.label}" if axis.label else ""


def _in_words(series: Series, label: str, axis: Axis) -> str:
    size = plural(*_SIZES[series.kind], series.count)
    if series.x_range is None or series.y_range is None:
        return f"{label}: {size}."
    left, right, low, high = map(_number, (*series.x_range, *series.y_range))
    if series.kind == "histogram":
        return message(
            "{label}: {size} from {left} to {right}. Its bins hold {counts}.",
            label=label,
            size=size,
            left=left,
            right=right,
            counts=listed([_number(one or 0) for one in series.y], 2 * _LISTED),
        )
    if axis.names or series.count <= _LISTED:
        points = [
            f"({axis.names[int(x)] if axis.names else _number(x)}, {_number(y)})"
            for x, y in zip(series.x, series.y, strict=True)
            if x is not None and y is not None
        ]
        return f"{label}: {size}: {listed(points, _LISTED, series.count)}."
    return message(
        "{label}: {size}, with x from {left} to {right} and y from {low} to {high}.",
        label=label,
        size=size,
        left=left,
        right=right,
        low=low,
        high=high,
    )


def _number(value: float) -> str:
    return f"{value:.14g}" if value == round(value) else f"{value:.6g}"
