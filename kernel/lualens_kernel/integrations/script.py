"""A notebook as one Lua file, which real Lua can run."""

import contextlib
from collections.abc import Iterator
from pathlib import PurePath
from typing import Final

from nbformat import NotebookNode

from lualens.compiler.bytecode import CellScope
from lualens.compiler.chunks import generate, parse_cell
from lualens.dialect import Dialect
from lualens.observe.values import literal
from lualens.scalars import from_text
from lualens.syntax import tree
from lualens.syntax.errors import LuaSyntaxError
from lualens.syntax.lexer import tokenize
from lualens_kernel.errors import UsageError
from lualens_kernel.integrations.kernels import dialect_of
from lualens_kernel.session import cell_parser
from lualens_kernel.session.session import QUESTION, Session
from lualens_kernel.session.tokens import code_tokens

_MOST_LOCALS: Final = 180  # of Lua's 200 for a function; a top-level loop needs some too
_ONLY_COMPILE: Final = ("bytecode", "scopes")
_STAND_IN: Final = """\
-- Outside a notebook, the functions of the lualens module do nothing.
package.preload.lualens = package.preload.lualens or function()
  return setmetatable({}, {__index = function() return function() end end})
end"""


def as_script(notebook: NotebookNode) -> str:
    writer = _Writer(dialect_of(notebook))
    parts = ["\n".join(writer.cell(cell)) for cell in notebook.cells]
    if any(cell.cell_type == "code" and "lualens" in cell.source for cell in notebook.cells):
        parts.insert(0, _STAND_IN)
    return "\n\n".join(filter(None, [*parts, "end)(...)" * writer.functions])) + "\n"


def _comment(text: str) -> str:
    return "\n".join(f"-- {line}".rstrip() for line in text.strip("\n").split("\n"))


def _string(text: str) -> str:
    return literal(from_text(text))


class _Writer:
    def __init__(self, dialect: Dialect) -> None:
        self.functions = 0  # opened to make room, and closed at the end of the file
        self._dialect = dialect
        self._locals = 0
        self._labels: set[str] = set()

    def cell(self, cell: NotebookNode) -> Iterator[str]:
        text = cell_parser.normalize(cell.source)
        if not text.strip():
            return
        may_fail = "raises-exception" in cell.metadata.get("tags", [])
        errors = [output.get("ename") for output in cell.get("outputs", [])]
        is_lua = cell.cell_type == "code" and not QUESTION.fullmatch(text.strip())
        if not is_lua or (may_fail and "SyntaxError" in errors):
            yield _comment(text)
            return
        position = 0
        pieces = list(cell_parser.split(text))
        for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
            if isinstance(piece, cell_parser.Code):
                yield self._chunk(piece.text.strip("\n"), may_fail)
                position += len(piece.text)
                continue
            if remarks := text[position : piece.start].strip("\n"):
                yield remarks
            yield _comment(text[piece.start : piece.end])
            position = piece.end
            yield from _effect(piece, text[position:])
            if piece.takes_cell and piece.name == "writefile":
                return
            is_stacked = isinstance(following, cell_parser.MagicLine) and following.takes_cell
            is_compiled = piece.takes_cell and piece.name in _ONLY_COMPILE
            if is_compiled and not piece.arguments and not is_stacked:
                yield _comment(text[position:])
                return
        if remarks := text[position:].strip("\n"):
            yield remarks

    def _chunk(self, text: str, may_fail: bool) -> str:
        scope = CellScope.of(())
        try:
            parsed = parse_cell(tokenize(from_text(text), "=", self._dialect), self._dialect, scope)
            generate(parsed, self._dialect, scope)
        except LuaSyntaxError:
            return _comment(f"This is not valid Lua:\n{text}")
        text = _with_result_printed(text, parsed.block)
        if may_fail:
            return f"xpcall(function(...)\n{text}\nend, print, ...)"
        declarations = [
            node for node in parsed.block if isinstance(node, tree.Declare | tree.DeclareFunction)
        ]
        count = sum(
            len(node.bindings) if isinstance(node, tree.Declare) else 1
            for node in declarations
            if not node.is_global
        )
        closes = any(
            attribute and attribute.name == "close"
            for node in declarations
            if isinstance(node, tree.Declare)
            for attribute in (node.attribute, *(one.attribute for one in node.bindings))
        )
        if closes and count == 1:
            text, count = f"do\n{text}\nend", 0
        if any(node.is_global for node in declarations):
            text += "\nglobal *"  # Otherwise later cells could use only the declared ones.
        if (first := code_tokens(text)[:1]) and first[0].text == "(":
            text = f";{text}"  # Otherwise it would call the end of the cell above.
        labels = {node.name for node in parsed.block if isinstance(node, tree.Label)}
        if labels & self._labels or (self._locals and self._locals + count > _MOST_LOCALS):
            self.functions, self._locals, self._labels = self.functions + 1, 0, set()
            text = f";(function(...) -- Room for more locals and labels.\n{text}"
        self._locals += count
        self._labels |= labels
        return text


def _with_result_printed(text: str, block: tree.Block) -> str:
    """Only a file can end with `return`, and no statement is a bare expression."""
    last = next((node for node in reversed(block) if not isinstance(node, tree.Empty)), None)
    if not isinstance(last, tree.Return):
        return text
    tokens = code_tokens(text)[last.token :]
    is_written = tokens[0].text == "return"
    if not is_written and [type(value) for value in last.values] == [tree.Call]:
        return text
    values = [token for token in tokens[is_written:] if token.text != ";"]
    printed = f"print({text[values[0].start : values[-1].end]})" if values else ""
    return text[: tokens[0].start] + printed + text[tokens[-1].end :]


def _effect(magic: cell_parser.MagicLine, rest: str) -> Iterator[str]:
    """Lua for the magics that later cells depend on."""
    words = []
    with contextlib.suppress(UsageError):
        words = Session.split_words(magic.arguments)
    names = [word for word in words if word not in ("-a", "--append")]
    if magic.name == "writefile" and magic.takes_cell and names:
        mode = "ab" if len(names) < len(words) else "wb"
        content = rest if rest.endswith("\n") or not rest else rest + "\n"
        level = ""
        while f"]{level}]" in content:
            level += "="
        file = f'assert(io.open({_string(names[0])}, "{mode}"))'
        yield f"assert({file}:write([{level}[\n{content}]{level}])):close()"
    elif magic.name == "run" and words:
        name = _string(words[0] if PurePath(words[0]).suffix else f"{words[0]}.lua")
        arguments = ", ".join(map(_string, words[1:]))
        yield f"arg = {{[0] = {name}, {arguments}}}\nassert(loadfile({name}))({arguments})"
