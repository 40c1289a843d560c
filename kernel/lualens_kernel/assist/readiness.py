"""Whether a console should run what has been typed, or wait for another line."""

from lualens_kernel.session import cell_parser
from lualens_kernel.session.failures import SourceError
from lualens_kernel.session.output import Content
from lualens_kernel.session.session import QUESTION, Session
from lualens_kernel.session.tokens import Nesting, tokens


def readiness(session: Session, code: str) -> Content:
    code = cell_parser.normalize(code)
    if QUESTION.fullmatch(code.strip()):
        return {"status": "complete"}
    pieces = list(cell_parser.split(code))
    # Nothing marks the end of a %% magic's body, so an empty line does.
    takes_cell = any(
        isinstance(piece, cell_parser.MagicLine) and piece.takes_cell for piece in pieces
    )
    if takes_cell and code.rpartition("\n")[2].strip():
        return {"status": "incomplete", "indent": ""}
    if pieces and isinstance(last := pieces[-1], cell_parser.Code):
        try:
            session.compile(last.text, "=input")
        except SourceError as problem:
            if not problem.error.incomplete:
                return {"status": "invalid"}
            return {"status": "incomplete", "indent": _indent(last.text)}
    return {"status": "complete"}


def _indent(code: str) -> str:
    nesting = Nesting()
    for token in tokens(code):
        if not token.finished:
            return ""  # Spaces would become part of the string.
        nesting.follow(token)
    lines_with_openers = {code.rfind("\n", 0, token.start) for token in nesting.open}
    return "  " * len(lines_with_openers)
