"""Ordinary programs in every still view of the machine, measured as Graphviz lays them out."""

from pathlib import Path

import pytest
from geometry import Geometry
from sample_programs import card, diagram_of

from lualens.observe.reachability import is_users
from lualens_kernel.render import forms
from lualens_kernel.render.cards import Page
from lualens_kernel.views.registry import VIEWS, Takes

CORPUS = {path.stem: path for path in sorted(Path(__file__).with_name("corpus").glob("*.lua"))}


@pytest.fixture(autouse=True)
def _only_words(monkeypatch):
    monkeypatch.setattr(forms, "bundle", lambda drawing, _: {"text/plain": forms.in_words(drawing)})


def pictures_of(cells, name):
    """A view that needs values gets the program's last tables, or else its last functions."""
    output = cells.run(CORPUS[name].read_text(encoding="utf-8"))
    assert (output.error, output.stderr) == (None, "")
    if output.pictures:
        yield "auto", diagram_of(output)
    vm = cells.session.vm
    variables = [*vm.globals.items(), *vm.notebook.named_values()]
    named = sorted(
        (
            (hasattr(value, "hash"), place, name)
            for place, (name, value) in enumerate(variables)
            if is_users(vm, value)
        ),
    )
    names = [name for _, _, name in named]
    for view, entry in VIEWS.items():
        values = {Takes.ONE: names[-1], Takes.VALUES: ", ".join(names[-2:])}.get(entry.takes, "")
        if entry.takes is not None:
            drawing = diagram_of(cells.run(f"%{view} {values}"))
            yield view, drawing.diagram if isinstance(drawing, Page) else drawing


def test_the_corpus_is_of_ordinary_size():
    sizes = [path.read_bytes().count(b"\n") for path in CORPUS.values()]
    assert len(sizes) >= 25 and 20 <= min(sizes) <= max(sizes) <= 80


@pytest.mark.parametrize("name", CORPUS)
def test_nothing_overlaps(cells, name):
    for view, diagram in pictures_of(cells, name):
        geometry = Geometry(diagram)
        assert (view, geometry.overlapping_texts()) == (view, [])
        assert (view, geometry.arrows_through_cards()) == (view, [])
        assert geometry.width < 1300, view
        assert name != "bank" or geometry.crossings() <= 5, view


def test_the_measures_notice_a_tangle(cells):
    diagram = dict(pictures_of(cells, "bank"))["upvalues"]
    arrows = [one._replace(style=one.style.replace("by id", "strong")) for one in diagram.arrows]
    geometry = Geometry(diagram._replace(arrows=arrows))
    assert geometry.crossings() > 5
    geometry.cards["all"] = (0, 0, geometry.width, geometry.height)
    geometry.texts *= 2
    assert geometry.arrows_through_cards() and geometry.overlapping_texts()


def test_closures_that_share_sit_together_and_rows_carry_ids(cells):
    diagram = dict(pictures_of(cells, "bank"))["upvalues"]
    titles = [one.title for one in diagram.cards if one.tone == "closure"]
    owners = [title.partition(".")[0] for title in titles if "." in title]
    assert owners == ["alice"] * 3 + ["bob"] * 3 + ["carol"] * 3
    assert titles[-4:] == [f"handlers[{n}]" for n in range(1, 5)]
    assert not any(one.style == "prototype" for one in diagram.arrows)
    deposit = card(diagram, "bob.deposit")
    assert deposit.detail == "closure #12, In[1]:5"
    assert [(row.text, row.note) for row in deposit.rows] == [("balance", "#11"), ("total", "#3")]
    assert "2: total (#3) -> total (open #3, shared by 7)" in forms.in_words(diagram)


def test_no_card_is_titled_new(cells):
    cells.run("""%%gc
        %%upvalues
        ConnectionPoolManager = {new = function() end}
        do local n = 0; held = {[function() return n end] = setmetatable({}, {})} end""")
    for picture in cells.session.pictures.last.values():
        geometry = Geometry(picture.drawing._replace(is_narrow=True))
        for left, _, _, top in geometry.cards.values():
            starts = (
                text
                for text, box in geometry.texts
                if 0 < box[0] - left < 12 and 0 < top - box[1] < 25
            )
            assert next(starts).strip() != "new"
