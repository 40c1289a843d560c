"""A plot as plain data. Notebooks store `Plot`, so its fields keep their names and meanings."""

from typing import Final, Literal, NamedTuple, TypeAlias

from msgspec import Struct

WIDTH: Final = 720  # pixels
HEIGHT: Final = 400

Kind: TypeAlias = Literal["line", "points", "bars", "histogram"]


class Axis(Struct, frozen=True, omit_defaults=True):
    label: str = ""
    is_log: bool = False
    low: float | None = None
    high: float | None = None
    names: tuple[str, ...] = ()  # of the categories at 0, 1, 2...


class Series(Struct, frozen=True, omit_defaults=True):
    """Of a long series, `x` and `y` keep only what can be seen. The other figures are of it all."""

    kind: Kind
    x: list[float | None]  # None is a gap. A histogram has its bins' edges here,
    y: list[float | None]  # and their counts here.
    count: int  # of values that can be drawn
    skipped: int = 0  # holes, NaNs, infinities, and what a logarithmic axis has no place for
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    label: str = ""
    color: str = ""


class Plot(Struct, frozen=True, omit_defaults=True):
    series: list[Series]
    title: str = ""
    x: Axis = Axis()
    y: Axis = Axis()


class Chart(NamedTuple):
    """A plot, with its sentences."""

    plot: Plot
    headline: str
    text: str
    labels: list[str]  # for the legend, if there is one
    note: str
