"""Makes the syntax tree while Lark parses: one method for each `-> name` in lua.lark.

A method receives the list of its rule's children, tokens included. The builder keeps no state, so
one of them serves every parse.
"""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any, TypeAlias

from lark import Token, Transformer

from lualens.syntax import tree
from lualens.syntax.tree import Block, Expression, Function, Name, Statement

_LOOSEST_FIRST = ("or", "and", "< > <= >= ~= ==", "|", "~", "&", "<< >>", "..", "+ -", "* / // %")
PRECEDENCE = {
    operator: level for level, row in enumerate(_LOOSEST_FIRST) for operator in row.split()
}
_UNARY_PRECEDENCE = len(_LOOSEST_FIRST)
PRECEDENCE["^"] = _UNARY_PRECEDENCE + 1
_RIGHT_ASSOCIATIVE = ("..", "^")

_Children: TypeAlias = list[Any]
_Expressions: TypeAlias = list[Expression]
_Branches: TypeAlias = list[tuple[Expression, Block]]
_Arguments: TypeAlias = tuple[_Expressions, int, int]
# An operator that still lacks its right operand: precedence, token and left operand.
_Waiting: TypeAlias = tuple[int, "LuaToken", Expression | None]


class LuaToken(Token):
    """A token as Lark gets it. `place` is its index in `Tokens`, which knows where it stands."""

    __slots__ = ("place",)
    place: int
    start_pos = end_pos = line = end_line = column = end_column = None


def _name(token: LuaToken) -> Name:
    return Name(token.value, token.place)


def _binding(name: LuaToken, attribute: Name | None = None) -> tree.Binding:
    return tree.Binding(_name(name), attribute)


def _named(value: Expression, target: Expression) -> Expression:
    return value._replace(name=tree.dotted_name(target)) if type(value) is Function else value


def _name_functions(targets: Iterable[Expression], values: _Expressions) -> _Expressions:
    for position, target in zip(range(len(values)), targets, strict=False):
        values[position] = _named(values[position], target)
    return values


def _apply(waiting: list[_Waiting], right: Expression, weakest: int) -> Expression:
    """Give `right` to the waiting operators that bind at least as tightly as `weakest`."""
    while waiting and waiting[-1][0] >= weakest:
        _, operator, left = waiting.pop()
        if left is None:
            right = tree.Unary(operator.value, right, operator.place)
        else:
            right = tree.Binary(left, operator.value, right, operator.place)
    return right


class Builder(Transformer[LuaToken, Block]):
    # Lists

    only = itemgetter(0)
    listed = list

    def append(self, children: _Children) -> list[Any]:
        items: list[Any] = children[0]
        items.append(children[-1])
        return items

    def separated(self, children: _Children) -> list[Any]:
        return children[::2]

    # Statements

    def append_return_and_empty(self, children: _Children) -> Block:
        block, last, semicolon = children
        return [*block, last, tree.Empty(semicolon.place)]

    def return_values(self, children: _Children) -> Statement:
        return tree.Return(children[1] if len(children) > 1 else [], children[0].place)

    def empty(self, children: _Children) -> Statement:
        return tree.Empty(children[0].place)

    def expression_statement(self, children: _Children) -> Statement:
        return tree.ExpressionStatement(children[0])

    def assign_one(self, children: _Children) -> Statement:
        target, _, values = children
        values[0] = _named(values[0], target)
        return tree.Assign([target], values)

    def assign_many(self, children: _Children) -> Statement:
        first, _, rest, _, values = children
        targets = [first, *rest]
        return tree.Assign(targets, _name_functions(targets, values))

    def label(self, children: _Children) -> Statement:
        colons, name, _ = children
        return tree.Label(name.value, colons.place)

    def break_loop(self, children: _Children) -> Statement:
        return tree.Break(children[0].place)

    def goto(self, children: _Children) -> Statement:
        keyword, name = children
        return tree.Goto(name.value, keyword.place)

    def do(self, children: _Children) -> Statement:
        keyword, body, _ = children
        return tree.Do(body, keyword.place)

    def while_loop(self, children: _Children) -> Statement:
        keyword, test, _, body, _ = children
        return tree.While(test, body, keyword.place)

    def repeat_loop(self, children: _Children) -> Statement:
        keyword, body, _, test = children
        return tree.Repeat(body, test, keyword.place)

    def first_branch(self, children: _Children) -> _Branches:
        test, _, body = children
        return [(test, body)]

    def next_branch(self, children: _Children) -> _Branches:
        branches, _, test, _, body = children
        return self.append([branches, (test, body)])

    def if_then(self, children: _Children) -> Statement:
        keyword, branches, _ = children
        return tree.If(branches, None, keyword.place)

    def if_else(self, children: _Children) -> Statement:
        keyword, branches, _, body, _ = children
        return tree.If(branches, body, keyword.place)

    def numeric_for(self, children: _Children) -> Statement:
        keyword, name, _, bounds, _, body, _ = children
        return tree.NumericFor(_name(name), bounds, body, keyword.place)

    def generic_for_one(self, children: _Children) -> Statement:
        keyword, name, _, values, _, body, _ = children
        return tree.GenericFor([_name(name)], values, body, keyword.place)

    def generic_for_many(self, children: _Children) -> Statement:
        keyword, name, _, others, _, values, _, body, _ = children
        return tree.GenericFor(list(map(_name, [name, *others])), values, body, keyword.place)

    # Declarations

    def attribute(self, children: _Children) -> Name:
        return _name(children[1])

    def first_binding(self, children: _Children) -> list[tree.Binding]:
        return [_binding(*children)]

    def next_binding(self, children: _Children) -> list[tree.Binding]:
        return self.append([children[0], _binding(*children[2:])])

    def local(self, children: _Children) -> tree.Declare:
        declared, values = children[1], children[3] if len(children) > 2 else []
        attribute, bindings = declared[0] if len(declared) > 1 else None, declared[-1]
        if Function in map(type, values):
            _name_functions([binding.variable for binding in bindings], values)
        return tree.Declare(False, attribute, bindings, values, children[0].place)

    def global_names(self, children: _Children) -> Statement:
        return self.local(children)._replace(is_global=True)

    def global_all(self, children: _Children) -> Statement:
        keyword, *attribute, star = children
        return self.global_names([keyword, [*attribute, [_binding(star)]]])

    # Functions

    def fixed_parameters(self, children: _Children) -> tree.Parameters:
        return tree.Parameters(list(map(_name, children[0])))

    def varargs(self, children: _Children) -> tree.Parameters:
        name = _name(children[1]) if len(children) > 1 else None
        return tree.Parameters([], children[0].place, name)

    def mixed_parameters(self, children: _Children) -> tree.Parameters:
        names, _, rest = children
        return tree.Parameters(list(map(_name, names)), rest.dots, rest.vararg_name)

    def body(self, children: _Children) -> Function:
        parenthesis, parameters, _, body, end = children
        return Function(parameters, body, parenthesis.place, end.place)

    def body_without_parameters(self, children: _Children) -> Function:
        parenthesis, _, body, end = children
        return Function(tree.Parameters([]), body, parenthesis.place, end.place)

    def function_expression(self, children: _Children) -> Function:
        function: Function = children[1]
        return function._replace(token=children[0].place)

    def function_statement(self, children: _Children) -> Statement:
        keyword, target, function = children
        function = function._replace(token=keyword.place, name=tree.dotted_name(target))
        return tree.FunctionStatement(target, function, keyword.place)

    def method_statement(self, children: _Children) -> Statement:
        keyword, owner, _, name, function = children
        full_name = f"{tree.dotted_name(owner)}:{name.value}"
        function = function._replace(token=keyword.place, name=full_name, is_method=True)
        return tree.FunctionStatement(tree.Field(owner, name.value), function, keyword.place)

    def local_function(self, children: _Children) -> tree.DeclareFunction:
        keyword, _, name, function = children
        function = function._replace(token=keyword.place, name=name.value)
        return tree.DeclareFunction(False, _name(name), function, keyword.place)

    def global_function(self, children: _Children) -> Statement:
        return self.local_function(children)._replace(is_global=True)

    # Operators

    def by_precedence(self, children: _Children) -> Expression:
        """Group operands by the shunting-yard method, which needs no recursion.

        An operation is `[left, operator, rest]` or `[operator, rest]`, and `rest` is either the
        last operand or another operation.
        """
        rest = children[0]
        if len(rest) == 3 and type(rest[2]) is not list:
            left, operator, right = rest
            return tree.Binary(left, operator.value, right, operator.place)
        waiting: list[_Waiting] = []
        while type(rest) is list:
            if len(rest) == 2:
                operator, rest = rest
                waiting.append((_UNARY_PRECEDENCE, operator, None))
            else:
                left, operator, rest = rest
                precedence = PRECEDENCE[operator.value]
                left = _apply(waiting, left, precedence + (operator.value in _RIGHT_ASSOCIATIVE))
                waiting.append((precedence, operator, left))
        return _apply(waiting, rest, 0)

    # Operands

    def literal(self, children: _Children) -> Expression:
        token = children[0]
        return tree.Literal(token.value, token.place)

    def vararg(self, children: _Children) -> Expression:
        return tree.Vararg(children[0].place)

    def name(self, children: _Children) -> Name:
        token = children[0]
        return Name(token.value, token.place)

    def parenthesized(self, children: _Children) -> Expression:
        parenthesis, inner, _ = children
        return tree.Parenthesized(inner, parenthesis.place)

    def field(self, children: _Children) -> Expression:
        left, _, name = children
        return tree.Field(left, name.value)

    def index(self, children: _Children) -> Expression:
        left, _, key, _ = children
        return tree.Index(left, key)

    def call(self, children: _Children) -> Expression:
        left, (arguments, first, last) = children
        return tree.Call(left, None, arguments, first, last)

    def method_call(self, children: _Children) -> Expression:
        left, _, name, (arguments, first, last) = children
        return tree.Call(left, name.value, arguments, first, last)

    def no_arguments(self, children: _Children) -> _Arguments:
        first, last = children
        return [], first.place, last.place

    def arguments(self, children: _Children) -> _Arguments:
        first, values, last = children
        return values, first.place, last.place

    def table_argument(self, children: _Children) -> _Arguments:
        table = children[0]
        return [table], table.token, table.last_token

    def string_argument(self, children: _Children) -> _Arguments:
        place = children[0].place
        return [self.literal(children)], place, place

    def empty_table(self, children: _Children) -> Expression:
        first, last = children
        return tree.Table([], first.place, last.place)

    def table(self, children: _Children) -> Expression:
        return tree.Table(children[1], children[0].place, children[-1].place)

    def named_item(self, children: _Children) -> tree.Pair:
        name, _, value = children
        if type(value) is Function:
            value = _named(value, _name(name))
        return tree.Pair(tree.Literal(name.value, name.place), value, False)

    def keyed_item(self, children: _Children) -> tree.Pair:
        _, key, _, _, value = children
        return tree.Pair(key, value, True)
