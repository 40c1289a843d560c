"""The bytecode and scopes views, which need only what the compiler gives."""

import json
import random
import re
from contextlib import suppress
from gettext import NullTranslations
from xml.etree import ElementTree

import msgspec
import pytest
from grammar_samples import Generator, our_error

from lualens import messages
from lualens.compiler import compile_chunk
from lualens.compiler.binary import dump, undump
from lualens.compiler.bytecode import CellScope, CellVariable
from lualens.compiler.resolution import resolve_names
from lualens.dialect import LUA_54, LUA_55
from lualens_kernel.render import forms
from lualens_kernel.views import bytecode, scopes

COUNTER = """local function counter()
  local n = 0
  return function()
    return function() n = n + 1 end
  end
end"""


def stored(source, inherited=(), dialect=LUA_55):
    """Each view, with its facts as JSON."""
    scope = None if inherited is None else CellScope.of(inherited)
    resolution = resolve_names(source, "=In[1]", dialect, scope)
    both = {bytecode: bytecode.facts_of(resolution.prototype), scopes: scopes.facts_of(resolution)}
    for view, facts in both.items():
        data = msgspec.json.encode(facts)
        assert msgspec.json.decode(data, type=view.Facts) == facts
        yield view, data


def pictures(*arguments):
    return [
        view.draw(msgspec.json.decode(data, type=view.Facts)) for view, data in stored(*arguments)
    ]


def parsed(picture):
    """The page, without the style sheet that follows it."""
    root = ElementTree.fromstring(picture.html.replace("&nbsp;", " "))
    page, style = root
    assert "mathjax_ignore" in root.get("class").split() and style.tag == "style"
    return page


def test_bytecode_marks_capturing_and_closing():
    text = pictures(COUNTER)[0].text
    assert re.search(r"CLOSURE .*\[captures\] .* it captures R0 \(n\)", text)
    assert re.search(r"RETURN .*\[closes\]", text)
    assert "line 5: return function() … end" in text
    assert "upvalues: U0 n ← parent's R0" in text
    assert "upvalues: U0 n ← parent's U0" in text


def test_a_cell_does_not_claim_to_close_its_top_level():
    assert "[closes]" not in pictures("local n; g = function() return n end")[0].text


def test_bytecode_needs_neither_source_nor_names():
    stripped = undump(dump(compile_chunk(COUNTER, "=x", LUA_55), True), "=x", LUA_55)
    assert "write R0 to upvalue 0" in bytecode.draw(bytecode.facts_of(stripped)).text


def test_scopes_labels_names_and_tells_each_chain_once():
    text = pictures(COUNTER)[1].text
    assert "local n‹R0↑› = 0" in text
    assert "n‹U0› = n‹U0› + 1" in text
    chain = "n: U0 of function at line 4 ← U0 of function at line 3 ← R0 of counter (line 2)"
    assert text.count(chain) == 1
    assert "[closes] n: return leaves the function" in text


def test_scopes_points_out_a_function_that_misses_itself():
    source = "local f = function() f() end"
    assert "[not in scope yet] Here 'f' is a global" in pictures(source)[1].text
    rerun = pictures(source, [CellVariable("f", 0)])[1].text
    assert "Here 'f' is the local f of an earlier cell" in rerun
    assert "[shadows] f replaces the local f of an earlier cell" in rerun
    assert "f hides" in pictures("do local f end", [CellVariable("f", 0)])[1].text


@pytest.mark.parametrize(
    "text", ['</script><b a="\'">', "$x$ & $y$", "\0\1\x7f\xff\xc3", "x" * 2**20]
)
def test_any_string_stays_text(text):
    for picture in pictures(f"local s <const> = [[{text}]]\nprint(s)"):
        root = parsed(picture)
        assert {node.tag for node in root.iter()} <= {
            "div",
            "span",
            "b",
            "sub",
            "table",
            "tr",
            "td",
        }
        assert "$" not in picture.html
        assert len(picture.html) < 20_000
        assert not text.isprintable() or text[:20] in "".join(root.itertext())


def test_a_long_program_says_what_is_left_out():
    listing, names = pictures("x = y\n" * 1000)
    assert "1,602 instructions left out" in listing.text
    assert "700 lines left out" in names.text


@pytest.mark.parametrize("dialect", [LUA_55, LUA_54], ids=["5.5", "5.4"])
def test_random_programs_give_well_formed_html(dialect):
    for seed in range(40):
        source = Generator(random.Random(seed), dialect).program()
        if our_error(source, dialect) is None:
            for picture in pictures(source, None if seed % 2 else (), dialect):
                assert picture.diagram.title in "".join(parsed(picture).itertext())


def test_constants_that_json_lacks_are_stored():
    source = (
        'local big <const> = 1e999; local odd <const> = "\xff\xc3"; x = {big, -1e999, odd, 0/0}'
    )
    listing, names = pictures(source)
    assert "set R1 to inf" in listing.text and r'"\255\195"' in listing.text
    assert "big‹=inf›" in names.text


def test_facts_stay_small_whatever_the_program():
    name = "n" * 10_000
    nested = "return function() " * 60 + "return n, n, n" + " end" * 60
    source = f"local {name}, n\n" + f"f({name})\n" * 250 + nested.replace(" return", "\nreturn")
    for _, data in stored(source):
        assert len(data) < 100_000
    assert "U0 of function at line 5 ← … ← R0 of the cell (line 1)" in (
        pictures("local n\n" + "return function()\n" * 11 + "return n" + " end" * 11)[1].text
    )


def test_stored_facts_are_told_in_the_present_language(monkeypatch):
    class Capitals(NullTranslations):
        def gettext(self, text):
            return re.sub(r"{.*?}|([a-z])", lambda at: at[0].upper() if at[1] else at[0], text)

        def ngettext(self, one, many, count):
            return self.gettext(one if count == 1 else many)

    source = (
        "local N = 0; local F = function(...) F(N, G, ...) end; for I = 1, 2 do local N = I end"
    )
    both = list(stored(source))
    monkeypatch.setattr(messages, "catalogue", Capitals())
    assert list(stored(source)) == both
    for view, data in both:
        page = view.draw(msgspec.json.decode(data, type=view.Facts))
        text = f"{page.text} {' '.join(parsed(page).itertext())}"
        text = re.sub("for state|vararg table", "", text)  # Lua's own names for hidden locals
        assert set(re.findall("[a-z]{3,}", text)) <= {"local", "function", "end", "for"}


def test_damaged_facts_are_refused_or_drawn_as_text():
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    chooser = random.Random(1)
    for view, data in stored(COUNTER + "\nlocal k <const> = 1; local f = function() f(k) end"):
        for _ in range(300):
            document = json.loads(data)
            holder, key = chooser.choice(list(places(document)))
            holder[key] = chooser.choice([None, -1, 10**18, "", "<u>{x}\0", [], {}, True])
            with suppress(ValueError, KeyError, IndexError, TypeError, msgspec.ValidationError):
                page = view.draw(msgspec.convert(document, view.Facts))
                assert not list(parsed(page).iter("u"))
                assert forms.render(page, "dot")
