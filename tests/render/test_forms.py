"""Each kind of drawing in each form, also on machines that lack something."""

import base64
import ctypes
import io
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from PIL import Image

from lualens_kernel.errors import UsageError
from lualens_kernel.render import engine, forms, raster
from lualens_kernel.render.cards import Arrow, Card, Diagram, Page, Row
from lualens_kernel.render.player.animation import Animation, Frame, Listing, Panel
from lualens_kernel.render.player.shapes import Box, Text

DIAGRAM = Diagram(
    "test",
    "Title",
    "two cards",
    (Card("a", "closure", "f", "closure #1", (Row("n"),)), Card("b", "open", "n", "open #2")),
    (Arrow("a", "b", source_row=0),),
)
PAGE = Page(DIAGRAM, "in words", "<div>in HTML</div>")
ANIMATION = Animation(
    "2 steps",
    200,
    60,
    [Box(10, 10, 100, 20, "open-fill"), Text(14, 24, '<a "b" \\N>', "code", "ink")],
    [
        Frame(["Nothing yet."], [], [0], 0, 0, 0, 1, "", ""),
        Frame(["", "n", " is made."], ["line"], [1], 0, 1, 1, 0, "", ""),
    ],
    [Listing("In[1]", [(1, "local n")])],
    [Panel(1, 0, 200, 60, [0, 1])],
)
SIGNATURES = {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF", "dot": b"digraph", "gif": b"GIF8"}
ALL_FORMS = {"text/plain", "text/html", "image/png"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for other systems")
each_image = pytest.mark.parametrize("drawing", [DIAGRAM, ANIMATION], ids=["diagram", "trace"])


def png_in(bundle):
    return Image.open(io.BytesIO(base64.b64decode(bundle["image/png"]))).convert("RGB")


@pytest.mark.parametrize("drawing", [DIAGRAM, PAGE, ANIMATION], ids=["diagram", "page", "trace"])
def test_every_listed_format_can_be_made(drawing):
    for name in forms.formats_of(drawing):
        data = forms.render(drawing, name, forms.Options(dark=True))
        start = SIGNATURES.get(name) or {"html": b"<!DOCTYPE"}.get(name)
        assert data.startswith(start or forms.in_words(drawing).encode())
    with pytest.raises(UsageError, match=r"no \.bmp form"):
        forms.render(drawing, "bmp")


@each_image
def test_a_notebooks_png_is_on_white_paper_to_its_edges(drawing):
    image = png_in(forms.bundle(drawing))
    right, bottom = image.width - 1, image.height - 1
    assert {image.getpixel(at) for at in [(0, 0), (right, 0), (right, bottom)]} == {(255,) * 3}
    assert (0xFE, 0xF3, 0xC7) in {color for _, color in image.getcolors()}  # an open upvalue's


def test_words_need_no_library_and_pictures_say_which_is_missing():
    program = """
import sys
sys.modules.update(graphviz=None, pygraphviz=None, PIL=None)
import pickle
from lualens_kernel.render import forms
from lualens_kernel.render.errors import DrawingError
for drawing in pickle.load(sys.stdin.buffer):
    assert forms.render(drawing, "txt").decode() == forms.in_words(drawing) + "\\n"
    try:
        print(*forms.bundle(drawing))
    except DrawingError as error:
        print(error)
"""
    drawings = pickle.dumps([DIAGRAM, PAGE, ANIMATION])
    said = subprocess.check_output([sys.executable, "-c", program], input=drawings)
    assert said.decode().splitlines() == [
        "the package graphviz could not be imported",
        "text/plain text/html",
        "text/plain text/html",
    ]


@on_linux
@each_image
def test_drawing_needs_no_temporary_folder(drawing, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert set(forms.bundle(drawing)) == ALL_FORMS


@pytest.fixture
def plugins(monkeypatch):
    """Give Graphviz the core, dot and neato plugins, and only those others that are named."""

    class Symbol(ctypes.Structure):
        _fields_ = [("name", ctypes.c_char_p), ("address", ctypes.c_void_p)]

    native = ctypes.CDLL(str(Path(engine.library._graphviz.__file__)))
    native.gvContextPlugins.restype = ctypes.c_void_p
    usual_context = engine.library.gvContextWithBuiltins

    def forget():
        for cached in (engine._context, engine.has_fonts):
            cached.cache_clear()

    def use(*others):
        names = [
            f"gvplugin_{name}_LTX_library"
            for name in ("core", "dot_layout", "neato_layout", *others)
        ]
        addresses = [ctypes.addressof(ctypes.c_int.in_dll(native, name)) for name in names]
        symbols = (Symbol * (len(names) + 1))(*zip(map(str.encode, names), addresses, strict=True))

        def new_context():
            # pygraphviz takes only its own wrappers, so the pointer inside one is replaced.
            wrapper = usual_context()
            pointer = ctypes.c_void_p.from_address(id(wrapper) + object.__basicsize__)
            assert pointer.value == int(wrapper)
            pointer.value = native.gvContextPlugins(symbols, 0)
            return wrapper

        monkeypatch.setattr(engine.library, "gvContextWithBuiltins", new_context)
        forget()

    yield use
    forget()


@on_linux
@each_image
def test_plain_png_and_pdf_are_enough(drawing, plugins, monkeypatch):
    """As with quartz on macOS: one plugin writes `png` and `pdf`, and cairo is out of reach."""
    assert engine._with_cairo()
    painted = forms.bundle(drawing)
    plugins("pango")
    monkeypatch.setattr(engine, "_with_cairo", lambda: None)
    for _ in range(2):
        assert forms.bundle(drawing)["image/png"] == painted["image/png"]
    for name in SIGNATURES.keys() & forms.formats_of(drawing):
        assert forms.render(drawing, name).startswith(SIGNATURES[name])


@on_linux
@each_image
def test_a_png_or_pdf_that_fails_costs_nothing_else(drawing, plugins):
    plugins()
    for name in ("png", "pdf", "png"):
        reasons = []
        assert set(forms.bundle(drawing, reasons.append)) == ALL_FORMS - {"image/png"}
        assert [str(one) for one in reasons] == ["Graphviz could not write this picture as png"]
        with pytest.raises(UsageError, match=f"could not write this picture as {name}"):
            forms.render(drawing, name)
        assert b"closure #1" in forms.render(DIAGRAM, "svg")


def test_the_first_png_of_a_process_keeps_its_styles():
    def png():
        with engine.laid_out("digraph { a -> b [style=invis]; a -> c [color=red] }") as layout:
            return raster.small_png(layout.image(1))

    engine.has_fonts.cache_clear()
    assert png() == png()
