"""How the dialects differ in the standard library."""

from typing import NamedTuple


class Library(NamedTuple):
    has_table_create: bool


LUA_55 = Library(has_table_create=True)
LUA_54 = Library(has_table_create=False)
