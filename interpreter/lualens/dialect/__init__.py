"""Everything in which Lua 5.4 and 5.5 differ. No other code asks for a version number."""

from dataclasses import dataclass

from lualens.dialect import language, library, runtime


@dataclass(frozen=True, eq=False)
class Dialect:
    version: str
    language: language.Language
    runtime: runtime.Runtime
    library: library.Library


LUA_55 = Dialect("5.5", language.LUA_55, runtime.LUA_55, library.LUA_55)
LUA_54 = Dialect("5.4", language.LUA_54, runtime.LUA_54, library.LUA_54)
DIALECTS = {dialect.version: dialect for dialect in (LUA_55, LUA_54)}
