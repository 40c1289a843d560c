"""Lark's tables, kept between runs, since building them takes longer than a start may.

Lark's own cache is a pickle, which can run code. What it would pickle is kept as plain data here.
"""

import marshal
import sys
from contextlib import suppress
from typing import Any

import lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from lualens.cache import CACHE


def cached_lark(grammar: str, **options: Any) -> lark.Lark:
    """`Lark(grammar, **options)`, from the cache if it is there."""
    settings = {name: value for name, value in options.items() if type(value) in (str, bool)}
    key = ascii(("parser", grammar, settings, lark.__version__)).encode()
    if (stored := CACHE.read(key)) is not None:
        with suppress(KeyError, TypeError):  # A later Lark may lay its data out differently.
            saved = marshal.loads(stored)
            saved["data"]["options"] |= options
            if "lexer" in options:
                saved["data"]["parser"]["lexer_conf"]["lexer_type"] = options["lexer"]
            return lark.Lark.load(saved)
    parser = lark.Lark(grammar, **options)
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    CACHE.write(key, marshal.dumps(_plain({"data": data, "memo": memo})))
    return parser


def _plain(value: Any) -> Any:
    """Tokens become strings. Objects, which come from the options, are left out."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, str):
        return sys.intern(str(value))  # which makes the parser's lookups quicker
    return value if isinstance(value, int) else None
