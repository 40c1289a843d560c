"""The variable that one of Lua's messages names."""

import re

NIL_VALUE = re.compile(
    r"attempt to (.*) a nil value \((global|field|method|local|upvalue) '(\w{1,100})'\)$"
)
_BLAMED = re.compile(r"\((?:global|field|method|local|upvalue|constant) '(\w+)'\)$")


def culprit(error: str) -> str | None:
    """The variable that a run-time error blames."""
    blamed = _BLAMED.search(error)
    return blamed[1] if blamed else None


def nil_variable(error: str) -> tuple[str, str] | None:
    """The kind and name of the global, field or method whose being nil caused a run-time error."""
    missing = NIL_VALUE.search(error)
    return (missing[2], missing[3]) if missing and missing[2] not in ("local", "upvalue") else None
