"""A chart as SVG, PNG and PDF, by Matplotlib. It needs no window, and ignores `matplotlibrc`."""

import gc
import io
import logging
import re
import warnings
from itertools import cycle
from typing import Any, Final

import numpy as np

from lualens.messages import message
from lualens_kernel.render.chart import HEIGHT, WIDTH, Axis, Chart, Series
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.theme import Palette

# Importing it may log that it is making a cache of fonts, which is not the cell's output.
logging.getLogger("matplotlib").setLevel(logging.ERROR)

from matplotlib import colors, style, ticker  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

_DPI: Final = 96  # as in a browser
_TONES: Final = ("table", "open", "closed", "changed", "closure", "garbage", "finalizer")
_DASHES: Final = ("-", "--", ":")  # for when the colours run out
_MARKERS: Final = "os^Dv"
_MOST_MARKED: Final = 50  # points of a line
_MOST_SHAPES: Final = 2000  # More than this go into an SVG or a PDF as pixels.
_MOST_NAMES: Final = 40
_LETTERS_ACROSS: Final = 80
_PAINT: Final = re.compile(
    rb'(?<= style=")([^"<>]*?)(fill|stroke): (#\w{6});? ?([^"<>]*")(?=[^<>]*>)'
)
_NO_DATES: Final[dict[str, dict[str, None]]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}


def is_color(text: str) -> bool:
    return colors.is_color_like(text)


def files(
    chart: Chart, format_names: tuple[str, ...], palette: Palette, scale: float, transparent: bool
) -> list[bytes]:
    """`scale` is that of a PNG."""
    try:
        with style.context(["default", _settings(palette)]), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as of a letter that only the browser has
            return _saved(_figure(chart, palette), format_names, scale, transparent)
    except (ValueError, OverflowError) as error:
        raise DrawingError(message("Matplotlib could not draw it: {why}", why=error)) from None
    finally:
        gc.collect(0)  # A figure is full of cycles, and Python's collector is off while Lua runs.


def _saved(
    figure: Figure, format_names: tuple[str, ...], scale: float, transparent: bool
) -> list[bytes]:
    contents = []
    for name in format_names:
        buffer = io.BytesIO()
        dpi = _DPI * (scale if name == "png" else 2)
        metadata = _NO_DATES.get(name)
        figure.savefig(buffer, format=name, dpi=dpi, transparent=transparent, metadata=metadata)
        figure.set_layout_engine("none")  # Everything has its place now.
        data = buffer.getvalue()
        contents.append(_as_our_svg(data) if name == "svg" else data)
    return contents


def _as_our_svg(svg: bytes) -> bytes:
    """Fit to go in a page, and with colours as attributes, where a dark theme looks for them."""
    svg = svg[svg.index(b"<svg") :]
    for _ in "fill", "stroke":
        svg = _PAINT.sub(rb'\1\4 \2="\3"', svg)
    return svg


def _settings(palette: Palette) -> dict[str, Any]:
    return {
        "figure.facecolor": palette.paper,
        "axes.facecolor": palette.paper,
        "text.color": palette.ink,
        "axes.labelcolor": palette.ink,
        "axes.edgecolor": palette.faint,
        "xtick.color": palette.faint,
        "ytick.color": palette.faint,
        "grid.color": palette.tones["plain"].fill,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 8),
        "legend.frameon": False,
        "text.parse_math": False,  # A dollar sign is a dollar sign.
        "svg.fonttype": "none",
        "svg.hashsalt": "lualens",
        "pdf.fonttype": 42,
        "agg.path.chunksize": 2000,
    }


def _figure(chart: Chart, palette: Palette) -> Figure:
    plot = chart.plot
    figure = Figure((WIDTH / _DPI, HEIGHT / _DPI), _DPI, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xscale("log" if plot.x.is_log else "linear")
    axes.set_yscale("log" if plot.y.is_log else "linear")
    shapes = [
        _draw(axes, plot.series, number, one.color or palette.tones[tone].line)
        for number, (one, tone) in enumerate(zip(plot.series, cycle(_TONES)))
    ]
    axes.set_title(plot.title, wrap=False)
    axes.set(xlabel=plot.x.label, ylabel=plot.y.label)
    axes.set_xlim(plot.x.low, plot.x.high)
    axes.set_ylim(plot.y.low, plot.y.high)
    if axes.xaxis_inverted() or axes.yaxis_inverted():
        raise DrawingError(message("no value lies within the limits of the axes"))
    _mark(axes.xaxis, plot.x, [one.x for one in plot.series])
    _mark(axes.yaxis, plot.y, [one.y for one in plot.series])
    if chart.labels:
        figure.legend(shapes, chart.labels, loc="outside right upper", fontsize="small")
    if chart.note:
        figure.supxlabel(chart.note, fontsize="small", color=palette.faint)
    return figure


def _draw(axes: Axes, every: list[Series], number: int, color: str) -> Any:
    series = every[number]
    x, y = np.array(series.x, dtype=float), np.array(series.y, dtype=float)
    alike = [one for one in every if one.kind == series.kind]
    position = sum(one.kind == series.kind for one in every[:number])
    is_dense = len(x) > _MOST_SHAPES
    if series.kind == "histogram":
        return axes.stairs(y, x, fill=True, color=color, alpha=0.5 if len(alike) > 1 else 0.9)
    if series.kind == "bars":
        places = np.unique([place for one in alike for place in one.x])
        width = 0.8 * (np.diff(places).min() if len(places) > 1 else 1) / len(alike)
        return axes.bar(x + width * (position - (len(alike) - 1) / 2), y, width, color=color)
    if series.kind == "points":
        marker, size = _MARKERS[position % len(_MARKERS)], 2.5 if is_dense else 5
        return axes.plot(x, y, marker, color=color, ms=size, mew=0, rasterized=is_dense)[0]
    # A point between two gaps is on no line, and would not be seen.
    is_gap = np.pad(np.isnan(y), 1, constant_values=True)
    is_marked = is_gap[:-2] & is_gap[2:] | (series.count <= _MOST_MARKED)
    return axes.plot(
        x,
        y,
        color=color,
        linestyle=_DASHES[number // len(_TONES) % len(_DASHES)],
        linewidth=1 if is_dense else 1.5,
        marker="o" if (is_marked & ~is_gap[1:-1]).any() else "",
        markevery=is_marked.tolist(),
        ms=3.5,
        rasterized=len(x) > 5 * _MOST_SHAPES,
    )[0]


def _mark(ruler: Any, axis: Axis, columns: list[list[float | None]]) -> None:
    """Put ticks along an axis."""
    if axis.names:
        step = -(-len(axis.names) // _MOST_NAMES)
        names = axis.names[::step]
        is_crowded = len(names) * (max(map(len, names)) + 2) > _LETTERS_ACROSS
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ruler.set_ticks(range(0, len(axis.names), step), names, **slant)
        ruler.grid(False)
    elif axis.is_log:  # Matplotlib's own labels are mathematics, which is turned off.
        low, high = ruler.get_view_interval()
        ruler.set_major_formatter("{x:g}")
        ruler.set_minor_formatter(ticker.NullFormatter())
        if high < 10 * low:
            ruler.set_major_locator(ticker.AutoLocator())
        elif high < 100 * low:
            ruler.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    elif all(one is None or one == round(one) for column in columns for one in column):
        ruler.get_major_locator().set_params(integer=True)
