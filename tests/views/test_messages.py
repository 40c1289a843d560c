"""Every sentence comes from the catalogue, so a stored picture can be told in another language."""

import ast
import re
from gettext import NullTranslations
from pathlib import Path
from string import Formatter

import pytest
from sample_programs import PROGRAMS

import lualens
import lualens_kernel
from lualens import messages
from lualens_kernel.export.formats import render_saved


def templates_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        name = getattr(getattr(node, "func", None), "id", "")
        if name in ("message", "template", "plural", "plural_template"):
            texts = tuple(one.value for one in node.args if isinstance(one, ast.Constant))
            assert not any(isinstance(one, ast.JoinedStr) for one in node.args), path
            yield texts[:2] if name.startswith("plural") else next(iter(texts), "")


CATALOGUE = {
    text
    for package in (lualens, lualens_kernel)
    for path in Path(package.__file__).parent.rglob("*.py")
    for text in templates_in(path)
}


class Blanking(NullTranslations):
    """A language with no letters. It keeps a message's parts, and refuses one that is unknown."""

    def gettext(self, text):
        if text not in CATALOGUE:
            pytest.fail(f"not in the catalogue: {text}")
        return self._blanked(text)

    def ngettext(self, one, many, count):
        if (one, many) not in CATALOGUE:
            pytest.fail(f"not in the catalogue: {one}")
        return self._blanked(many)

    def _blanked(self, text):
        return re.sub(r"(\{.*?\})|[A-Za-z]", lambda match: match[1] or "·", text)


def test_parts_are_named():
    for entry in CATALOGUE:
        for text in filter(None, [entry] if isinstance(entry, str) else entry):
            fields = [name for _, name, _, _ in Formatter().parse(text) if name is not None]
            assert all(re.match(r"[a-zA-Z]", name) for name in fields), text


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_english_is_stored(cells, name, monkeypatch):
    first, *rest = PROGRAMS[name]
    sources = [f"%%trace steps=40\n{first}", *rest, "%upvalues\n%open\n%gc"]
    outputs = [one for source in sources for one in cells.run(source).pictures]
    monkeypatch.setattr(messages, "catalogue", Blanking())
    told = "".join(render_saved(output, "txt").decode() for output in outputs)
    # What is left is Lua's: the program's own words, the library's names, and its error messages.
    own = "".join(PROGRAMS[name]) + "In G ENV __index nil true false wrapped ipairs step next"
    own += " package loaded"
    own += " why coroutine running package path loaded"
    words = set(re.findall(r"[A-Za-z]{2,}", re.sub(r'"[^"\n]*"|In\[\d+\]:\d+: .*', "", told)))
    assert {word for word in words if word not in own} <= {"KB", "MB"}
