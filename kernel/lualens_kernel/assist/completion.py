"""What could come next at the cursor."""

import contextlib
import glob
import os
import re
from pathlib import Path

from lualens.observe import paths
from lualens.scalars import to_text
from lualens.stdlib.modules import BUILT_IN
from lualens.syntax import KEYWORDS
from lualens_kernel.assist import manual
from lualens_kernel.assist.cursor import infer, value_ending
from lualens_kernel.session import cell_parser
from lualens_kernel.session.inference import Inferred
from lualens_kernel.session.session import Session
from lualens_kernel.session.tokens import Token, code_tokens, tokens

MAX_MATCHES = 1000
_MAGICS_OF_FILES = ("run", "writefile", "export")
_FILE_FUNCTIONS = ("dofile", "loadfile", "open", "lines")

# Each match, with the kind of thing that it is.
Matches = dict[str, str]


def complete(session: Session, code: str, cursor: int) -> tuple[int, Matches]:
    """Where the word being typed starts, and what could replace it."""
    before = code[:cursor]
    word, matches = _complete_magic(session, before) or _complete_lua(
        session, cell_parser.without_magics(before), cell_parser.without_magics(code)
    )
    fitting = sorted(
        (text for text in matches if text.startswith(word)),
        key=lambda text: (text.startswith("_"), text),
    )
    return len(before) - len(word), {text: matches[text] for text in fitting[:MAX_MATCHES]}


def _complete_magic(session: Session, before: str) -> tuple[str, Matches] | None:
    line = before[before.rfind("\n") + 1 :].lstrip()
    if not line.startswith("%"):
        return None
    # With a letter added, a bare % is read as the magic that it is about to be.
    *_, last = cell_parser.split(before + "x")
    if not isinstance(last, cell_parser.MagicLine):
        return None
    magics = {magic.spelling: magic for magic in session.magics.all()}
    spelling, *arguments = line.split(" ")
    if not arguments:
        return spelling, dict.fromkeys(magics, "magic")
    if last.name == "help" and arguments[-1].startswith("%"):
        return arguments[-1], dict.fromkeys(magics, "magic")
    if last.name == "cd":
        folders = (path for path in _paths(arguments[-1]) if path.endswith("/"))
        return arguments[-1], dict.fromkeys(folders, "path")
    if last.name in _MAGICS_OF_FILES:
        return arguments[-1], _paths(arguments[-1])
    usage = magics[spelling].usage.removeprefix(spelling) if spelling in magics else ""
    word, matches = _complete_lua(session, " ".join(arguments))
    if "EXPR" not in usage and "NAME" not in usage:
        matches = {}
    return word, matches | dict.fromkeys(re.findall(r"\b[a-z]{2,}\b", usage), "keyword")


def _complete_lua(session: Session, before: str, whole: str = "") -> tuple[str, Matches]:
    last = next(reversed(list(tokens(before))), None)
    earlier = code_tokens(before)
    word = ""
    if last is not None and last.end == len(before):
        if last.kind == "string" and not last.finished and last.text[0] in "'\"":
            return last.text[1:], _complete_string(session, earlier[:-1], last.text[1:])
        if last.kind in ("string", "comment", "number"):
            return "", {}
        if last.kind in ("name", "keyword"):
            word = earlier.pop().text
    if earlier and earlier[-1].text in (".", ":"):
        inference, owner = value_ending(session, earlier[:-1], before, whole)
        matches = _kinds(inference.fields(owner, word), "field")
        if owner.live is None:
            matches |= manual.members(owner.library_name)
        if earlier[-1].text == ":":
            matches = {name: kind for name, kind in matches.items() if kind == "function"}
        return word, matches
    matches = dict.fromkeys(KEYWORDS, "keyword")
    if session.dialect.language.has_global_declarations:
        matches["global"] = "keyword"
    known = infer(session, before.removesuffix(word), whole).visible(word)
    return word, matches | _kinds(known, "variable")


def _kinds(found: dict[str, Inferred], otherwise: str) -> Matches:
    return {name: one.kind or otherwise for name, one in found.items()}


def _complete_string(session: Session, earlier: list[Token], typed: str) -> Matches:
    function = next((token.text for token in earlier[:-3:-1] if token.text != "("), None)
    if function == "require":
        return _modules(session, typed)
    return _paths(typed) if function in _FILE_FUNCTIONS else {}


def _starting_with(prefix: str) -> list[str]:
    with contextlib.suppress(OSError, ValueError):
        return glob.glob(glob.escape(prefix) + "*")
    return []


def _paths(typed: str) -> Matches:
    found = (path for path in _starting_with(typed) if path.isprintable())
    return {path + "/" * os.path.isdir(path): "path" for path in found}


def _modules(session: Session, typed: str) -> Matches:
    vm = session.vm
    package = paths.fields(vm, vm.loaded.get("package"))
    found = [*BUILT_IN, *paths.fields(vm, vm.loaded), *paths.fields(vm, package.get("preload"))]
    search_path = package.get("path")
    for template in to_text(search_path).split(";") if type(search_path) is str else ():
        head, mark, tail = template.partition("?")
        for path in _starting_with(head + typed.replace(".", os.sep)) if mark else ():
            stem = path.removeprefix(head).removesuffix(tail)
            if stem.isprintable() and os.path.isfile(head + stem + tail):
                found.append(".".join(Path(stem).parts))
    return dict.fromkeys(found, "module")
