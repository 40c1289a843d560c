"""Papermill's parameters as Lua.

Papermill has no entry point for a language. It does load every engine when it starts, so this
module offers the usual engine under our name, and registers the translator as it is imported.
"""

import math
from collections.abc import Mapping
from typing import Any, Final

from nbformat import NotebookNode
from papermill.engines import NBClientEngine
from papermill.exceptions import PapermillException
from papermill.models import Parameter
from papermill.translators import papermill_translators

ENGINE: Final = NBClientEngine
_INTEGERS: Final = range(-(2**63), 2**63)


class LuaTranslator:
    """Every run of papermill imports this module, so ours are imported only for a Lua notebook."""

    def __init__(self) -> None:
        self._constants: set[str] = set()

    def inspect(self, cell: NotebookNode) -> list[Parameter]:
        """For `--help-notebook`. Papermill also asks just before it calls `codify`."""
        from lualens_kernel.integrations.defaults import defaults_in

        found = defaults_in(cell.source)
        self._constants = {one.name for one in found if one.is_constant}
        return [Parameter(one.name, one.type_name, one.source, one.comment) for one in found]

    def codify(self, parameters: Mapping[str, Any], comment: str = "Parameters") -> str:
        """Assignments, which set a top-level local if there is one, and otherwise a global."""
        from lualens.observe.values import is_identifier

        constants, self._constants = self._constants, set()
        lines = [f"-- {comment}"]
        for name, value in parameters.items():
            target = name if is_identifier(name) else f"_ENV{_key(name)}"
            target = f"local {name} <const>" if name in constants else target
            lines.append(f"{target} = {_lua(value)}")
        return "\n".join(lines) + "\n"


def _lua(value: Any) -> str:
    from lualens.observe.values import literal

    if value is None or isinstance(value, bool):
        return {None: "nil", True: "true", False: "false"}[value]
    if isinstance(value, int):
        if int(value) not in _INTEGERS:
            raise PapermillException(
                f"{value} is too large for a Lua integer: give it as a float, or with -r as text"
            )
        return "math.mininteger" if value == _INTEGERS.start else str(int(value))
    if isinstance(value, float):
        if math.isfinite(value):
            return repr(float(value))
        return "0/0" if math.isnan(value) else "1/0" if value > 0 else "-1/0"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_lua(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple | set):
        return "{" + ", ".join(map(_lua, value)) + "}"
    # Anything else, such as a date in YAML, is its text.
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")
    return literal(data.decode("latin-1"))


def _key(key: Any) -> str:
    if key is None or key != key:
        raise PapermillException(f"a Lua table cannot have the key {_lua(key)}")
    return f"[{_lua(key)}]"


papermill_translators.register("lua", LuaTranslator())
