"""What names and fields will hold, worked out from source that has not run and may be unfinished.

The parser closes whatever is open where a chunk ends, so the text before any place has a tree. A
walk over it follows tables, functions, metatables and aliases. Where the source says nothing, the
values that exist now do. No Lua runs, so a result is a good guess and no more.
"""

from __future__ import annotations

import contextlib
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Final, NamedTuple

from lualens.observe import paths
from lualens.observe.values import is_identifier
from lualens.scalars import Value
from lualens.stdlib import base, io, package, string
from lualens.syntax import tree
from lualens.syntax.lexer import tokenize
from lualens.syntax.parser import Parsed, parse
from lualens.vm.functions import Native
from lualens.vm.table import Table
from lualens.vm.values import type_name
from lualens_kernel.session.tokens import can_end_statement, tokens

if TYPE_CHECKING:
    from lualens.gc.heap import State

# Parsing is given up, or not begun, past this many characters.
_MOST_PARSED: Final = 100_000
_MOST_REPAIRS: Final = 10

# Keys in `Inferred.fields` that no field can have.
_METATABLE: Final = "(metatable)"
_INSTANCE: Final = "(instance)"  # what `self` is in a class's methods
_ELEMENT: Final = "(element)"  # of a list, or under keys that are worked out
_RESULT: Final = "(result)"

_OPENS_FILE: Final = {io.library.functions[name] for name in ("open", "popen", "tmpfile")}
_MAKES_STRING: Final = {
    string.library.functions[name] for name in ("char", "lower", "rep", "reverse", "sub", "upper")
}


class Definition(NamedTuple):
    """A function as the source has it."""

    name: str
    parameters: list[str]
    source: str
    span: tuple[int, int]


@dataclass(eq=False)
class Inferred:
    kind: str = ""  # Lua's name of the type, if that is known
    live: Value = None  # the value, if it exists now
    library_name: str = ""  # such as "math.pow", whether or not this Lua has it
    definition: Definition | None = None
    fields: dict[str, Inferred] = field(default_factory=dict)
    like: list[Inferred] = field(default_factory=list)  # it has their fields too


def _existing(value: Value, library_name: str = "") -> Inferred:
    return Inferred("" if value is None else type_name(value), value, library_name)


def _joined(written: Inferred, live: Value) -> Inferred:
    """Code that has run before has left a value, which tells more if it is of the same kind."""
    if live is None or written.live is not None or written.kind not in ("", type_name(live)):
        return written
    return replace(written, kind=type_name(live), live=live)


Scope = ChainMap[str, Inferred]


class Inference:
    """The names at the end of `before`. `whole`, if given, is the chunk that it begins.

    Both are Lua strings. `variables` are the top-level locals that exist.
    """

    def __init__(
        self, vm: State, variables: Mapping[str, Value], before: str, whole: str = ""
    ) -> None:
        self._vm = vm
        self._paths = paths.Paths(vm, variables)
        self._variables = variables
        self._outer: dict[str, Inferred] = {}  # globals, and the locals of earlier cells
        self._assigned: set[str] = set()
        self._made: dict[int, Inferred] = {}  # by offset, so that both walks fill the same tables
        self._functions: list[Inferred] = []
        self._scope = Scope()
        self._last_scopes = {0: self._scope}  # of the last block at each depth
        if len(whole) > len(before):
            # The line that is being typed would hide the methods and globals below it.
            self._walk(self._repaired(_without_line(whole, len(before)), len(whole)))
        self._walk(parsed := self._repaired(before, before.rfind("\n")))
        supplied = parsed.tokens.kinds[parsed.bad_token :] if parsed.error else []
        depth = supplied.count("end") + supplied.count("until")
        self._scope = self._last_scopes.get(depth, self._scope)

    def visible(self, prefix: str = "") -> dict[str, Inferred]:
        """The variables in scope whose names start with `prefix`."""
        found = {name: _existing(value) for name, value in self._paths.visible(prefix).items()}
        written = (name for name in (*self._assigned, *self._scope) if name.startswith(prefix))
        return found | {name: self._variable(name) for name in written}

    def evaluate(self, expression: str) -> Inferred:
        self._parsed = parse(tokenize(f"return {expression}", "=", self._vm.dialect))
        self._made = {}
        match None if self._parsed.error else self._parsed.block:
            case [tree.Return([value])]:
                with contextlib.suppress(RecursionError):
                    return self._value(value)
        return Inferred()

    def fields(self, owner: Inferred, prefix: str = "") -> dict[str, Inferred]:
        """Those that can be written after a dot, and start with `prefix`."""
        found: dict[str, Inferred] = {}
        for one in self._providers(owner):
            for name, value in paths.fields(self._vm, one.live, prefix).items():
                found.setdefault(name, _existing(value))
            for name, written in one.fields.items():
                is_defined = written.kind or not written.library_name
                if name.startswith(prefix) and is_identifier(name) and is_defined:
                    if name not in found or written.kind:
                        found[name] = written
        return found

    # Parsing

    def _repaired(self, source: str, end: int) -> Parsed:
        """Its tree, without the lines before `end` that do not parse."""
        source = source if len(source) <= _MOST_PARSED else ""
        for _ in range(min(_MOST_REPAIRS, _MOST_PARSED // (len(source) + 1)) + 1):
            parsed = parse(tokenize(source, "=", self._vm.dialect))
            error, token, starts = parsed.error, parsed.bad_token, parsed.tokens.starts
            if error is None or error.incomplete:
                break
            # An unfinished line is found out at the first word of the next one.
            if token and "\n" in (last := source[starts[token - 1] : starts[token]]):
                is_misplaced = re.search("<eof> expected|unexpected symbol", error.message)
                token -= not (is_misplaced and can_end_statement(next(tokens(last))))
            if starts[token] > end:
                break
            source = _without_line(source, starts[token])
        return parsed

    def _walk(self, parsed: Parsed) -> None:
        self._parsed, self._scope = parsed, Scope()
        self._last_scopes = {0: self._scope}
        with contextlib.suppress(RecursionError):
            for statement in parsed.block:
                self._statement(statement)

    def _is_supplied(self, token: int) -> bool:
        """The parser made it up, to close the chunk."""
        return self._parsed.error is not None and token >= self._parsed.bad_token

    def _made_at(self, token: int, kind: str) -> Inferred:
        if self._is_supplied(token):
            return Inferred()
        return self._made.setdefault(self._parsed.tokens.starts[token], Inferred(kind))

    # Statements

    def _block(self, body: tree.Block, variables: Mapping[str, Inferred] | None = None) -> None:
        outer = self._scope
        names = {name: one for name, one in (variables or {}).items() if is_identifier(name)}
        self._scope = self._last_scopes[len(outer.maps)] = outer.new_child(names)
        for statement in body:
            self._statement(statement)
        self._scope = outer

    def _statement(self, node: tree.Statement) -> None:
        match node:
            case tree.Declare(is_global, _, bindings, values):
                inferred = [self._value(value) for value in values]
                if not (values and self._is_supplied(tree.first_token(values[-1]))):
                    for binding, value in zip_longest(bindings, inferred[: len(bindings)]):
                        self._declare(binding.variable, value or Inferred(), is_global)
            case tree.DeclareFunction(is_global, variable, function):
                self._declare(variable, self._made_at(function.parenthesis, "function"), is_global)
                self._declare(variable, self._function(function), is_global)
            case tree.FunctionStatement(tree.Field(left) as target, function) if function.is_method:
                self._assign(target, self._function(function, self._instance(self._value(left))))
            case tree.FunctionStatement(target, function):
                self._assign(target, self._function(function))
            case tree.Assign(targets, values):
                inferred = [self._value(value) for value in values]
                for target, value in zip_longest(targets, inferred[: len(targets)]):
                    self._assign(target, value or Inferred())
            case tree.ExpressionStatement(expression):
                self._value(expression)
            case tree.Return(values):
                inferred = [self._value(value) for value in values]
                if inferred and self._functions and (inferred[0].kind or inferred[0].like):
                    self._functions[-1].fields[_RESULT] = inferred[0]
            case tree.Do(body) | tree.While(body=body) | tree.Repeat(body):
                self._block(body)
            case tree.If(branches, otherwise):
                for condition, body in branches:
                    self._value(condition)
                    self._block(body)
                if otherwise is not None:
                    self._block(otherwise)
            case tree.NumericFor(variable, _, body):
                self._block(body, {variable.name: Inferred("number")})
            case tree.GenericFor(variables, values, body):
                iterator, *_ = [self._value(value) for value in values]
                names = {variable.name: Inferred() for variable in variables}
                if len(variables) > 1:
                    names[variables[1].name] = iterator.fields.get(_ELEMENT, Inferred())
                self._block(body, names)

    def _declare(self, variable: tree.Name, value: Inferred, is_global: bool) -> None:
        if not is_identifier(name := variable.name):
            return
        if is_global:
            self._assign(variable, value)
        elif len(self._scope.maps) == 1:
            self._scope[name] = _joined(value, self._variables.get(name))
        else:
            self._scope[name] = value

    def _assign(self, target: tree.Expression, value: Inferred) -> None:
        match target:
            case tree.Name(name):
                holder = next((one for one in self._scope.maps if name in one), self._outer)
                old = self._variable(name)
                if holder is self._outer and is_identifier(name):
                    self._assigned.add(name)
            case tree.Field(left, name) | tree.Index(left, tree.Literal(str(name))):
                owner = self._value(left)
                holder, old = owner.fields, self._field(owner, name)
            case tree.Index(left):
                holder, name = self._value(left).fields, _ELEMENT
                old = holder.get(name, Inferred())
            case _:
                return
        # What is known is not given up for what is not, as in `self.next = nil`.
        is_telling = value.kind or value.like or not (old.kind or old.like)
        holder[name] = _joined(value, old.live) if is_telling else old

    # Expressions

    def _value(self, node: tree.Expression) -> Inferred:
        match node:
            case tree.Literal(value) if value is not None:
                return Inferred(type_name(value))
            case tree.Name(name):
                return self._variable(name)
            case tree.Parenthesized(inner):
                return self._value(inner)
            case tree.Field(left, name) | tree.Index(left, tree.Literal(str(name))):
                return self._field(self._value(left), name)
            case tree.Index(left, key):
                literal = key.value if isinstance(key, tree.Literal) else self._value(key).live
                return self._element(self._value(left), literal)
            case tree.Table():
                return self._table(node)
            case tree.Function():
                return self._function(node)
            case tree.Call():
                return self._call(node)
            case tree.Unary(_, operand):
                self._value(operand)
            case tree.Binary(left, operator, right):
                first, second = self._value(left), self._value(right)
                if operator == "..":
                    return Inferred("string")
                if operator in ("and", "or"):
                    return first if operator == "or" and first.kind else second
        return Inferred()

    def _variable(self, name: str) -> Inferred:
        if name in self._scope:
            return self._scope[name]
        if name not in self._outer:
            self._outer[name] = self._named(self._paths.value_at(name), name)
        return self._outer[name]

    def _named(self, value: Value, name: str) -> Inferred:
        """A library has its own name, and what is missing has the one that it was sought by."""
        if type(value) is Table:
            loaded = self._vm.loaded.items()
            name = next((key for key, one in loaded if one is value and type(key) is str), "")
        return _existing(value, name if value is None or type(value) is Table else "")

    def _providers(self, owner: Inferred) -> Iterator[Inferred]:
        """Itself, and all that it gets fields from."""
        waiting, seen = [owner], set()
        while waiting:
            if id((one := waiting.pop(0)).fields) in seen:
                continue
            seen.add(id(one.fields))
            yield one
            waiting += one.like
            if one.kind == "string":
                yield self._named(self._vm.metafield("", "__index"), "")
            if (meta := one.fields.get(_METATABLE)) is not None:
                if (index := self._own_field(meta, "__index")) is not None:
                    waiting += index, self._instance(meta)

    def _own_field(self, owner: Inferred, name: str) -> Inferred | None:
        live = paths.fields(self._vm, owner.live, name).get(name)
        if name in owner.fields:
            return _joined(owner.fields[name], live)
        return None if live is None else owner.fields.setdefault(name, self._named(live, ""))

    def _field(self, owner: Inferred, name: str) -> Inferred:
        library = ""
        for one in self._providers(owner):
            if (found := self._own_field(one, name)) is not None:
                return found
            library = library or one.library_name
        return Inferred(library_name=library and f"{library}.{name}".removeprefix("_G."))

    def _element(self, owner: Inferred, key: Value = None) -> Inferred:
        live = None
        if type(owner.live) is Table:
            if key is not None:
                return _existing(owner.live.get(key))
            live = next(owner.live.items(), (None, None))[1]
        written = (one.fields[_ELEMENT] for one in self._providers(owner) if _ELEMENT in one.fields)
        return _like(next(written, None) or _existing(live))

    def _instance(self, owner: Inferred) -> Inferred:
        return owner.fields.setdefault(_INSTANCE, Inferred(like=[owner]))

    def _table(self, node: tree.Table) -> Inferred:
        table = self._made_at(node.token, "table")
        for item in node.items:
            match item:
                case tree.Pair(tree.Literal(str(name)), value):
                    table.fields[name] = self._value(value)
                case tree.Pair(_, value) | value:
                    element = table.fields.setdefault(_ELEMENT, inferred := self._value(value))
                    if element is not inferred and element.kind == inferred.kind == "table":
                        element.fields = inferred.fields | element.fields
        return table

    def _function(self, node: tree.Function, instance: Inferred | None = None) -> Inferred:
        function, chunk = self._made_at(node.parenthesis, "function"), self._parsed.tokens
        names = [one.name for one in node.parameters.names if not self._is_supplied(one.token)]
        variables = {name: Inferred() for name in names}
        if instance is not None:
            variables = {"self": instance, **variables}
        if function.definition is None or not self._is_supplied(node.last_token):
            span = chunk.starts[node.token], chunk.starts[node.last_token] + len("end")
            parameters = [*variables, *["..."] * (node.parameters.dots is not None)]
            function.definition = Definition(node.name or "", parameters, chunk.source, span)
        self._functions.append(function)
        self._block(node.body, variables)
        self._functions.pop()
        return function

    def _call(self, node: tree.Call) -> Inferred:
        callee = self._value(node.left)
        if node.method is not None:
            callee = self._field(callee, node.method)
        arguments = [self._value(argument) for argument in node.arguments]
        code = callee.live.code if isinstance(callee.live, Native) else None
        match arguments, node.arguments:
            case [table, meta], _ if code is base.library.functions["setmetatable"]:
                table = table if table.live is not None or table.kind else _like(table, "table")
                table.fields[_METATABLE] = meta
                self._instance(meta).like.append(table)
                return table
            case [first, *_], _ if code is base.library.functions["assert"]:
                return first
            case [table], _ if callee.live is not None and callee.live in self._traversals():
                return Inferred(fields={_ELEMENT: self._element(table)})
            case _, [tree.Literal(str(name))] if code is package.require:
                return self._named(self._vm.loaded.get(name), name)
        if code in _OPENS_FILE:
            return _like(_existing(self._vm.registry.get("_IO_input")))
        if code in _MAKES_STRING:
            return Inferred("string")
        result, model = self._made_at(node.last_token, ""), callee.fields.get(_RESULT, Inferred())
        result.kind, result.like = model.kind, [model]
        return result

    def _traversals(self) -> tuple[Value, ...]:
        return self._vm.globals.get("pairs"), self._vm.globals.get("ipairs")


def _like(model: Inferred, kind: str = "") -> Inferred:
    """Another value of the same shape."""
    return Inferred(kind or model.kind, like=[model])


def _without_line(source: str, offset: int) -> str:
    """Spaces take its place, so that all else stays where it is."""
    start = source.rfind("\n", 0, offset) + 1
    end = (source + "\n").index("\n", offset)
    return source[:start] + " " * (end - start) + source[end:]
