"""Makes the syntax tree: one method for each `-> name` in lua.lark.

A method receives the rule's children in order, a token as its index.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

from lualens.syntax import tree
from lualens.syntax.lexer import Tokens
from lualens.syntax.tree import Block, Expression, Function, Name, Statement

_LOOSEST_FIRST = ("or", "and", "< > <= >= ~= ==", "|", "~", "&", "<< >>", "..", "+ -", "* / // %")
_PRECEDENCE = {
    operator: level for level, row in enumerate(_LOOSEST_FIRST) for operator in row.split()
}
_UNARY_PRECEDENCE = len(_LOOSEST_FIRST)
_PRECEDENCE["^"] = _UNARY_PRECEDENCE + 1
_RIGHT_ASSOCIATIVE = ("..", "^")

_Expressions: TypeAlias = list[Expression]
_Branches: TypeAlias = list[tuple[Expression, Block]]
_Declared: TypeAlias = tuple[Name | None, list[tree.Binding]]
_Arguments: TypeAlias = tuple[_Expressions, int, int]
# Operands and operator tokens in source order.
_Operation: TypeAlias = list[Expression | int]


def _named(value: Expression, target: Expression) -> Expression:
    return value._replace(name=tree.dotted_name(target)) if type(value) is Function else value


def _name_functions(targets: Iterable[Expression], values: _Expressions) -> _Expressions:
    for position, target in zip(range(len(values)), targets, strict=False):
        values[position] = _named(values[position], target)
    return values


class Builder:
    def __init__(self, tokens: Tokens) -> None:
        self._kinds = tokens.kinds
        self._values = tokens.values

    # Lists

    def empty_list(self) -> list[Any]:
        return []

    def first(self, item: Any) -> list[Any]:
        return [item]

    def append(self, items: list[Any], item: Any) -> list[Any]:
        items.append(item)
        return items

    def next(self, items: list[Any], _separator: int, item: Any) -> list[Any]:
        items.append(item)
        return items

    def separated(self, *children: Any) -> list[Any]:
        return list(children[::2])

    # Statements

    def append_return_and_empty(self, block: Block, last: Statement, semicolon: int) -> Block:
        return [*block, last, tree.Empty(semicolon)]

    def return_values(self, token: int, values: _Expressions | None = None) -> Statement:
        return tree.Return(values or [], token)

    def empty(self, token: int) -> Statement:
        return tree.Empty(token)

    def expression_statement(self, expression: Expression) -> Statement:
        return tree.ExpressionStatement(expression)

    def assign_one(self, target: Expression, _equals: int, values: _Expressions) -> Statement:
        values[0] = _named(values[0], target)
        return tree.Assign([target], values)

    def assign_many(
        self, first: Expression, _comma: int, rest: _Expressions, _equals: int, values: _Expressions
    ) -> Statement:
        targets = [first, *rest]
        return tree.Assign(targets, _name_functions(targets, values))

    def label(self, token: int, name: int, _close: int) -> Statement:
        return tree.Label(self._values[name], token)

    def break_loop(self, token: int) -> Statement:
        return tree.Break(token)

    def goto(self, token: int, name: int) -> Statement:
        return tree.Goto(self._values[name], token)

    def do(self, token: int, body: Block, _end: int) -> Statement:
        return tree.Do(body, token)

    def while_loop(self, token: int, test: Expression, _do: int, body: Block, _: int) -> Statement:
        return tree.While(test, body, token)

    def repeat_loop(self, token: int, body: Block, _until: int, test: Expression) -> Statement:
        return tree.Repeat(body, test, token)

    def first_branch(self, test: Expression, _then: int, body: Block) -> _Branches:
        return [(test, body)]

    def next_branch(
        self, branches: _Branches, _elseif: int, test: Expression, _then: int, body: Block
    ) -> _Branches:
        return self.append(branches, (test, body))

    def if_then(self, token: int, branches: _Branches, _end: int) -> Statement:
        return tree.If(branches, None, token)

    def if_else(self, token: int, branches: _Branches, _: int, body: Block, _end: int) -> Statement:
        return tree.If(branches, body, token)

    def numeric_for(self, *children: Any) -> Statement:
        token, name, _, bounds, _, body, _ = children
        return tree.NumericFor(self.name(name), bounds, body, token)

    def generic_for_one(self, *children: Any) -> Statement:
        token, name, _, values, _, body, _ = children
        return tree.GenericFor([self.name(name)], values, body, token)

    def generic_for_many(self, *children: Any) -> Statement:
        token, name, _, others, _, values, _, body, _ = children
        return tree.GenericFor(list(map(self.name, [name, *others])), values, body, token)

    # Declarations

    def attribute(self, _open: int, name: int, _close: int) -> Name:
        return self.name(name)

    def binding(self, name: int, attribute: Name | None = None) -> tree.Binding:
        return tree.Binding(self.name(name), attribute)

    def declared(self, bindings: list[tree.Binding]) -> _Declared:
        return None, bindings

    def declared_with_attribute(self, attribute: Name, bindings: list[tree.Binding]) -> _Declared:
        return attribute, bindings

    def local(
        self, token: int, declared: _Declared, _equals: int = 0, values: _Expressions | None = None
    ) -> tree.Declare:
        attribute, bindings = declared
        values = _name_functions((binding.variable for binding in bindings), values or [])
        return tree.Declare(False, attribute, bindings, values, token)

    def global_names(self, *children: Any) -> Statement:
        return self.local(*children)._replace(is_global=True)

    def global_all(self, token: int, star: int) -> Statement:
        return self.global_names(token, (None, [self.binding(star)]))

    def global_all_with_attribute(self, token: int, attribute: Name, star: int) -> Statement:
        return self.global_names(token, (attribute, [self.binding(star)]))

    # Functions

    def fixed_parameters(self, names: list[int]) -> tree.Parameters:
        return tree.Parameters(list(map(self.name, names)))

    def varargs(self, dots: int, name: int | None = None) -> tree.Parameters:
        return tree.Parameters([], dots, None if name is None else self.name(name))

    def mixed_parameters(self, names: list[int], _: int, rest: tree.Parameters) -> tree.Parameters:
        return rest._replace(names=list(map(self.name, names)))

    def body(self, start: int, names: tree.Parameters, _: int, body: Block, end: int) -> Function:
        return Function(names, body, start, end)

    def body_without_parameters(self, start: int, _close: int, body: Block, end: int) -> Function:
        return Function(tree.Parameters([]), body, start, end)

    def function_expression(self, token: int, function: Function) -> Function:
        return function._replace(token=token)

    def function_statement(self, token: int, target: Expression, function: Function) -> Statement:
        function = function._replace(token=token, name=tree.dotted_name(target))
        return tree.FunctionStatement(target, function, token)

    def method_statement(
        self, token: int, owner: Expression, colon: int, name: int, function: Function
    ) -> Statement:
        full_name = f"{tree.dotted_name(owner)}:{self._values[name]}"
        function = function._replace(token=token, name=full_name, is_method=True)
        return tree.FunctionStatement(self.field(owner, colon, name), function, token)

    def local_function(
        self, token: int, _keyword: int, name: int, function: Function
    ) -> tree.DeclareFunction:
        function = function._replace(token=token, name=self._values[name])
        return tree.DeclareFunction(False, self.name(name), function, token)

    def global_function(self, *children: Any) -> Statement:
        return self.local_function(*children)._replace(is_global=True)

    # Operators

    def pair(self, operator: int, operand: Expression) -> _Operation:
        return [operator, operand]

    def prefix_again(self, operator: int, rest: _Operation) -> _Operation:
        # Unary operators are tokens in a row, so the first one stands for the whole run.
        rest[0] = operator
        return rest

    def first_operation(self, left: Expression, operator: int, term: _Operation) -> _Operation:
        return [left, operator, *term]

    def next_operation(self, operation: _Operation, operator: int, term: _Operation) -> _Operation:
        operation += (operator, *term)
        return operation

    def by_precedence(self, operation: _Operation) -> Expression:
        """Group operands by the shunting-yard method, which needs no recursion."""
        kinds = self._kinds
        # Operators that still lack their right operand: precedence, token and left operand.
        waiting: list[tuple[int, int, Expression | None]] = []
        operand: Expression | None = None

        def apply_waiting(right: Expression, weakest: int) -> Expression:
            while waiting and waiting[-1][0] >= weakest:
                _, token, left = waiting.pop()
                if left is None:
                    right = tree.Unary(kinds[token], right, token)
                else:
                    right = tree.Binary(left, kinds[token], right, token)
            return right

        for item in operation:
            if not isinstance(item, int):
                operand = item
            elif operand is None:
                while kinds[item] in ("not", "-", "#", "~"):
                    waiting.append((_UNARY_PRECEDENCE, item, None))
                    item += 1
            else:
                precedence = _PRECEDENCE[kinds[item]]
                left = apply_waiting(operand, precedence + (kinds[item] in _RIGHT_ASSOCIATIVE))
                waiting.append((precedence, item, left))
                operand = None
        assert operand is not None
        return apply_waiting(operand, 0)

    # Operands

    def literal(self, token: int) -> Expression:
        return tree.Literal(self._values[token], token)

    def vararg(self, token: int) -> Expression:
        return tree.Vararg(token)

    def name(self, token: int) -> Name:
        return Name(self._values[token], token)

    def parenthesized(self, token: int, inner: Expression, _close: int) -> Expression:
        return tree.Parenthesized(inner, token)

    def field(self, left: Expression, _dot: int, name: int) -> Expression:
        return tree.Field(left, self._values[name])

    def index(self, left: Expression, _open: int, key: Expression, _close: int) -> Expression:
        return tree.Index(left, key)

    def call(self, left: Expression, arguments: _Arguments) -> Expression:
        return tree.Call(left, None, *arguments)

    def method_call(self, left: Expression, _: int, name: int, arguments: _Arguments) -> Expression:
        return tree.Call(left, self._values[name], *arguments)

    def no_arguments(self, first: int, last: int) -> _Arguments:
        return [], first, last

    def arguments(self, first: int, values: _Expressions, last: int) -> _Arguments:
        return values, first, last

    def table_argument(self, table: tree.Table) -> _Arguments:
        return [table], table.token, table.last_token

    def string_argument(self, token: int) -> _Arguments:
        return [self.literal(token)], token, token

    def empty_table(self, first: int, last: int) -> Expression:
        return tree.Table([], first, last)

    def table(self, first: int, items: list[Expression | tree.Pair], *closing: int) -> Expression:
        return tree.Table(items, first, closing[-1])

    def named_item(self, name: int, _equals: int, value: Expression) -> tree.Pair:
        if type(value) is Function:
            value = _named(value, self.name(name))
        return tree.Pair(self.literal(name), value, False)

    def keyed_item(self, *children: Any) -> tree.Pair:
        _, key, _, _, value = children
        return tree.Pair(key, value, True)
