"""What to use in place of a well-known C module."""

import re

from lualens.messages import message
from lualens_kernel.session.hints import other_luas

_NOT_LOADED = re.compile(
    r"module '(\w+)[\w.]*' (?:not found:\n|from file .*\n\tlualens cannot load C modules)"
)
# Each is written in Lua, and runs in both dialects.
_STAND_INS = {
    "lpeg": "github.com/pygy/LuLPeg",
    "lxp": "github.com/manoelcampos/xml2lua",
    "lyaml": "github.com/api7/lua-tinyyaml",
    "md5": "github.com/kikito/md5.lua",
    "zlib": "github.com/SafeteeWoW/LibDeflate",
}
_WITHOUT_STAND_IN = ("lsqlite3", "luasql", "luv", "openssl", "posix", "socket", "ssl")


def for_missing_module(error: str) -> str:
    name = failed[1] if (failed := _NOT_LOADED.search(error)) else ""
    if name in _STAND_INS:
        return message(
            "{name} is a C module, which lualens cannot load. A stand-in written in Lua is at "
            "{address}.",
            name=name,
            address=_STAND_INS[name],
        )
    if name in _WITHOUT_STAND_IN:
        return message("{name} is a C module, which lualens cannot load", name=name)
    if name == "rapidjson":
        return message('rapidjson is a C module, but require "cjson" is built in')
    if name in ("ffi", "jit"):
        return message("{name} is part of LuaJIT, and no other Lua has it built in", name=name)
    return other_luas.for_bit_library(name) if name in other_luas.BIT_LIBRARIES else ""
