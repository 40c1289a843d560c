"""From source text to a syntax tree, with Lua's own error messages.

lua.lark       the grammar               lexer.py      text to tokens
lalr.py        Lark's parser for it      literals.py   what a string literal means
lark_cache.py  where Lark keeps tables   builder.py    one method for each rule
parser.py      the entry point           tree.py       the nodes
diagnosis.py   what to say when the parser is stuck
"""

from lualens.syntax.lexer import KEYWORDS, Piece, scan

__all__ = ["KEYWORDS", "Piece", "scan"]
