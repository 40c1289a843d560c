"""Which of our kernels a notebook is for."""

from nbformat import NotebookNode

from lualens.dialect import DIALECTS, LUA_55, Dialect
from lualens_kernel.errors import UsageError


def dialect_of(notebook: NotebookNode) -> Dialect:
    kernel = notebook.metadata.get("kernelspec", {})
    if str(kernel.get("language", "lua")).lower() != "lua":
        raise UsageError(f"this notebook is written in {kernel['language']}, not in Lua")
    return DIALECTS.get(str(kernel.get("name")).removeprefix("lualens-"), LUA_55)
