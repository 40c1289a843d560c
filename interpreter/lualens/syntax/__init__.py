"""From source text to a syntax tree, with Lua's own error messages.

lua.lark    the grammar           lexer.py      text to tokens
tables.py   its LALR tables       literals.py   what a string literal means
parser.py   runs the tables       builder.py    one method for each rule
tree.py     the nodes             diagnosis.py  what to say when the parser is stuck
"""

from lualens.syntax.lexer import KEYWORDS, Piece, scan

__all__ = ["KEYWORDS", "Piece", "scan"]
