"""The values that a picture magic is asked about.

Running Lua makes objects and may start a collection. So `#12`, and paths such as `a.b[1]` or
`cache[key]`, are read straight from the machine, and only other expressions are run.
"""

import re
from collections import deque

from lualens.observe.retention import find_object
from lualens.scalars import Value, from_text
from lualens.vm.table import Table
from lualens_kernel.errors import UsageError
from lualens_kernel.session.session import Session
from lualens_kernel.session.tokens import Token, code_tokens

_PLAIN_STRING = re.compile(r"""(["'])[^\\]*\1""")
_LONGEST_INDEX_CHAIN = 100


class _NeedsLua(Exception):
    """Only running the expression can give its value."""


def values_of(session: Session, expressions: str) -> tuple[Value, ...]:
    reader = _Reader(session, deque(code_tokens(expressions)))
    try:
        values = [reader.expression()]
        while reader.accept(","):
            values.append(reader.expression())
        if not reader.tokens:
            return tuple(values)
    except (_NeedsLua, RecursionError):
        pass
    return session.evaluate(expressions)


class _Reader:
    def __init__(self, session: Session, tokens: deque[Token]) -> None:
        self._vm = session.vm
        self._variables = session.notebook.variables()
        self.tokens = tokens

    def accept(self, symbol: str) -> bool:
        found = bool(self.tokens) and self.tokens[0].text == symbol
        if found:
            self.tokens.popleft()
        return found

    def _take(self, kind: str) -> str:
        if not self.tokens or self.tokens[0].kind != kind:
            raise _NeedsLua
        return self.tokens.popleft().text

    def _integer(self) -> int:
        text = self._take("number")
        if not (text.isdecimal() and len(text) < 18):
            raise _NeedsLua
        return int(text)

    def expression(self) -> Value:
        if self.accept("#"):
            value: Value = find_object(self._vm, object_id := self._integer())
            if value is None:
                raise UsageError(
                    f"there is no object #{object_id}: it has been freed, or never was"
                )
        elif (name := self._take("name")) in self._variables:
            value = self._variables[name]
        else:
            environment = self._variables.get("_ENV", self._vm.globals)
            value = environment if name == "_ENV" else self._index(environment, name)
        while True:
            if self.accept("."):
                value = self._index(value, self._take("name"))
            elif self.accept("["):
                value = self._index(value, self._key())
                if not self.accept("]"):
                    raise _NeedsLua
            else:
                return value

    def _key(self) -> Value:
        if self.tokens and self.tokens[0].kind == "number":
            return self._integer()
        if self.tokens and _PLAIN_STRING.fullmatch(self.tokens[0].text):
            return from_text(self._take("string")[1:-1])
        return self.expression()

    def _index(self, container: Value, key: Value) -> Value:
        for _ in range(_LONGEST_INDEX_CHAIN):
            if type(container) is not Table:
                break
            value = container.get(key)
            container = self._vm.metafield(container, "__index")
            if value is not None or container is None:
                return value
        raise _NeedsLua
