"""A drawing in each of its forms: words, Jupyter's bundle, and files.

Graphviz, Pillow and Matplotlib are imported only for a form that needs them. Without them, that
form raises DrawingError and the others still work.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Final, TypeAlias

from lualens.messages import message
from lualens_kernel.errors import UsageError
from lualens_kernel.render import chart, markup, words
from lualens_kernel.render.cards import Diagram, Page
from lualens_kernel.render.chart import Chart
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.render.player import page, sheets, storyboard
from lualens_kernel.render.player.animation import Animation
from lualens_kernel.render.player.shapes import Sheet, to_svg
from lualens_kernel.render.theme import DARK, LIGHT, Palette

Drawing: TypeAlias = Diagram | Page | Animation | Chart

DRAWN_FORMATS: Final = ("svg", "png", "pdf", "dot")
SMALLEST_SCALE: Final = 0.25
LARGEST_SCALE: Final = 16
_PNG_SCALE: Final = 2
_NOTEBOOK_ZOOM: Final = 0.85  # as few pixels as can be read, since every picture stores them
_PRINTED_PANELS: Final = 3  # as much of a storyboard as fits on a page


@dataclass(frozen=True)
class Options:
    dark: bool = False
    transparent: bool = False
    scale: float | None = None  # of a PNG or GIF
    step: int | None = None  # of a trace, in place of its storyboard

    def __post_init__(self) -> None:
        if self.scale is not None and not SMALLEST_SCALE <= self.scale <= LARGEST_SCALE:
            low, high = SMALLEST_SCALE, LARGEST_SCALE
            raise UsageError(message("the scale must be from {low} to {high}", low=low, high=high))

    @property
    def palette(self) -> Palette:
        return DARK if self.dark else LIGHT


PLAIN: Final = Options()


def in_words(drawing: Drawing) -> str:
    if isinstance(drawing, Animation):
        return storyboard.in_words(drawing)
    return drawing.text if isinstance(drawing, Page | Chart) else words.in_words(drawing)


def bundle(
    drawing: Drawing, on_no_png: Callable[[DrawingError], object] = lambda error: None
) -> dict[str, str]:
    """The forms for `display_data`. Raises DrawingError if there can be only words.

    The PNG is for LaTeX and plain viewers. If it alone cannot be made, `on_no_png` is told why.
    """
    forms = {"text/plain": in_words(drawing)}
    if isinstance(drawing, Page):
        figure = bundle(drawing.diagram, on_no_png) if drawing.has_figure else {}
        return figure | forms | {"text/html": drawing.html + figure.get("text/html", "")}
    if isinstance(drawing, Chart):
        vector, pixels = _plotted(drawing, ("svg", "png"), Options(scale=1))
        html = markup.figure(vector.decode(), chart.WIDTH, " ".join(drawing.text.splitlines()))
        return forms | {"text/html": html, "image/png": markup.in_base64(pixels)}
    try:
        if isinstance(drawing, Animation):
            forms["text/html"] = page.output(drawing)
            best = [panel for panel in drawing.panels if panel.rank < _PRINTED_PANELS]
            still: Diagram | Sheet = sheets.storyboard_sheet(drawing._replace(panels=best))
        else:
            still = drawing
        with _libraries():
            from lualens_kernel.render import dot, engine

            with engine.laid_out(dot.to_dot(still)) as layout:
                if isinstance(still, Diagram):
                    svg = layout.svg
                    forms["text/html"] = markup.figure(svg.text, svg.width, words.caption(still))
                image = layout.image(_NOTEBOOK_ZOOM)
            from lualens_kernel.render import raster

            forms["image/png"] = markup.in_base64(raster.small_png(image))
    except DrawingError as error:
        if "text/html" not in forms:
            raise
        on_no_png(error)
    return forms


def with_hint(forms: dict[str, str], hint: str) -> dict[str, str]:
    """A bundle with a line under it that is no part of the picture."""
    endings = {"text/plain": f"\n{hint}", "text/html": markup.small_print("div", hint)}
    return {mime: form + endings.get(mime, "") * bool(hint) for mime, form in forms.items()}


def one_line(drawing: Drawing, hint: str) -> dict[str, str]:
    """A bundle that opens to the picture on a click. It has no PNG, which would always be open."""
    assert isinstance(drawing, Diagram)
    with _libraries():
        from lualens_kernel.render import dot, engine

    with engine.laid_out(dot.to_dot(drawing)) as layout:
        figure = markup.figure(layout.svg.text, layout.svg.width, words.caption(drawing))
    line, opened = words.headline(drawing), with_hint({"text/html": figure}, hint)
    return {
        "text/plain": message("[{line}. %{view} draws it.]", line=line, view=drawing.view),
        "text/html": markup.behind_line(line, opened["text/html"]),
    }


def formats_of(drawing: Drawing) -> tuple[str, ...]:
    if isinstance(drawing, Chart):
        return ("svg", "png", "pdf", "html", "txt")
    return (*DRAWN_FORMATS, "html", "txt", *["gif"] * isinstance(drawing, Animation))


def render(drawing: Drawing, format_name: str, options: Options = PLAIN) -> bytes:
    """The bytes of a file. Raises UsageError, which says why, if there is no such form."""
    if format_name not in formats_of(drawing):
        raise UsageError(message("this picture has no .{format} form", format=format_name))
    if format_name == "txt":
        return f"{in_words(drawing)}\n".encode()
    if isinstance(drawing, Animation):
        if format_name == "html":
            return page.page(drawing, dark=options.dark).encode()
        if format_name == "gif":
            return _gif(drawing, options)
        return _still(_sheet(drawing, options.step), format_name, options)
    diagram = drawing.diagram if isinstance(drawing, Page) else drawing
    still = (drawing.sheet if isinstance(drawing, Page) else None) or diagram
    if format_name == "html":
        svg = _still(still, "svg", options).decode()
        svg = drawing.html + svg if isinstance(drawing, Page) and drawing.has_figure else svg
        scheme = "dark" if options.dark else "light"
        style = f"background:{options.palette.paper};color:{options.palette.ink}"
        title = diagram.headline if isinstance(diagram, Chart) else words.headline(diagram)
        body = markup.explorable(svg, svg)
        return markup.document(title, body, scheme, style).encode()
    return _still(still, format_name, options)


def render_frames(
    drawing: Drawing, format_name: str, options: Options = PLAIN
) -> Iterator[tuple[str, bytes]]:
    """Each step of a trace, with its number padded so that the files sort."""
    if not isinstance(drawing, Animation) or format_name not in DRAWN_FORMATS:
        raise UsageError(
            message("frames are the steps of a trace, as .svg, .png, .pdf or .dot files")
        )
    digits = max(len(str(len(drawing.frames))), 2)
    return (
        (f"{number:0{digits}}", _still(sheet, format_name, options))
        for number, sheet in enumerate(sheets.step_sheets(drawing), 1)
    )


def _sheet(animation: Animation, step: int | None) -> Sheet:
    if step is None:
        return sheets.storyboard_sheet(animation)
    if not 1 <= step <= (last := len(animation.frames)):
        raise UsageError(
            message("this trace has steps 1 to {last}, and no step {step}", last=last, step=step)
        )
    return next(islice(sheets.step_sheets(animation), step - 1, None))


def _still(still: Diagram | Sheet | Chart, format_name: str, options: Options) -> bytes:
    if isinstance(still, Chart):
        return _plotted(still, (format_name,), options)[0]
    if isinstance(still, Sheet) and format_name == "svg":
        return to_svg(still, options.palette, transparent=options.transparent).encode()
    with _libraries():
        from lualens_kernel.render import dot, engine

    source = dot.to_dot(still, options.palette, transparent=options.transparent)
    if format_name == "dot":
        return source.encode()
    scale = (options.scale or _PNG_SCALE) if format_name == "png" else 1
    with engine.laid_out(source, scale) as layout:
        if format_name == "svg":
            return layout.svg.text.encode()
        return layout.png() if format_name == "png" else layout.pdf()


def _plotted(drawing: Chart, format_names: tuple[str, ...], options: Options) -> list[bytes]:
    with _libraries():
        from lualens_kernel.render import plotting

    scale = options.scale or _PNG_SCALE
    return plotting.files(drawing, format_names, options.palette, scale, options.transparent)


def _gif(animation: Animation, options: Options) -> bytes:
    with _libraries():
        from lualens_kernel.render import dot, engine, raster

    def image(sheet: Sheet) -> engine.Pixels | bytes:
        with engine.laid_out(dot.to_dot(sheet, options.palette)) as layout:
            return layout.image(scale)

    scale = options.scale or 1
    width, height, _ = _sheet(animation, 1)
    raster.check_gif_size(len(animation.frames), round(width * scale), round(height * scale))
    images = map(image, sheets.step_sheets(animation))
    return raster.gif(images, len(animation.frames), options.palette)


@contextmanager
def _libraries() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise DrawingError(
            message("the package {name} could not be imported", name=error.name)
        ) from None
