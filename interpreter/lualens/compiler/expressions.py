"""Walks expressions. Each leaves the cursor on its last token and gives an `Operand`."""

from collections.abc import Callable
from typing import Any

from lualens.compiler import conditions, functions, operators
from lualens.compiler.bytecode import LIST_COUNT_UNIT, Op
from lualens.compiler.emitter import MAX_REGISTERS, Emitter
from lualens.compiler.operands import (
    Branching,
    Constant,
    Operand,
    Register,
    Results,
    as_key,
    index,
    indexable,
)
from lualens.compiler.progress import MAX_NESTING
from lualens.compiler.scopes import FunctionScope
from lualens.scalars import FALSE, MAX_SHORT_STRING
from lualens.syntax import tree
from lualens.syntax.tree import Expression


def expression(scope: FunctionScope, node: Expression, levels: int = 1) -> Operand:
    """Compile `node`, which counts as `levels` towards the limit on nesting."""
    progress = scope.progress
    progress.depth += levels
    if progress.depth > MAX_NESTING:
        progress.descend(0)
    start = _STARTS.get(type(node))
    if start is not None:
        operand = start(scope, node)
    else:
        # `a.b.c` and `1 + 2 + 3` lean left as far as they are long, so that side is a loop.
        steps: list[Any] = [node]
        while type(steps[-1].left) in _STEPS:
            steps.append(steps[-1].left)
        first = steps[-1].left
        operand = _STARTS[type(first)](scope, first)
        for step in reversed(steps):
            operand = _STEPS[type(step)](scope, operand, step)
    progress.depth -= levels
    return operand


def expression_list(scope: FunctionScope, nodes: list[Expression]) -> Operand | None:
    """Push all the values but the last, which is returned for the caller to place."""
    operand = None
    for node in nodes:
        if operand is not None:
            scope.progress.cursor += 1
            operand.push(scope.code)
        operand = expression(scope, node)
    return operand


def adjust(code: Emitter, last: Operand | None, missing: int) -> None:
    """Push the end of an expression list that has `missing` values too few (or too many)."""
    nils = max(missing, 0)
    code.make_room(nils)
    if isinstance(last, Results):
        # A call or `...` makes up for what is missing, and gives nothing if it is one too many.
        last.spread(code, nils + 1 if missing >= 0 else 0)
        nils = 0
    elif last is not None:
        last.push(code)
    if nils:
        code.load_nil(code.free, nils)
    code.reserve(missing)


def condition(scope: FunctionScope, node: Expression, *, at_next_token: bool = False) -> list[int]:
    """Compile the test of a statement, and return the jumps taken when it fails."""
    operand = expression(scope, node)
    last = operand.last if type(operand) is Branching else operand
    if type(last) is Constant and last.value is None:
        last.value = FALSE
    scope.progress.cursor += at_next_token
    failures = conditions.jump_if(scope.code, operand, False)
    scope.progress.cursor -= at_next_token
    return failures


# Expressions that do not begin with another expression


def _literal(scope: FunctionScope, node: tree.Literal) -> Operand:
    scope.progress.cursor = node.token
    return Constant(node.value)


def _name(scope: FunctionScope, node: tree.Name) -> Operand:
    scope.progress.cursor = node.token
    return scope.resolve(node.name, node.token)


def _vararg(scope: FunctionScope, node: tree.Vararg) -> Operand:
    scope.progress.cursor = node.token - 1
    if not scope.prototype.is_vararg:
        scope.progress.fail_near("cannot use '...' outside a vararg function")
    instruction = scope.code.emit(Op.VARARG, 0, scope.prototype.parameter_count, 1)
    scope.progress.cursor = node.token
    return Results(instruction)


def _parenthesized(scope: FunctionScope, node: tree.Parenthesized) -> Operand:
    scope.progress.cursor = node.token
    operand = expression(scope, node.inner)
    scope.progress.cursor += 1
    return operand.read(scope.code)


def _unary(scope: FunctionScope, node: tree.Unary) -> Operand:
    scope.progress.cursor = node.token
    operand = expression(scope, node.operand)
    if node.operator == "not":
        return conditions.negation(scope.code, operand)
    return operators.unary(scope.code, node.operator, operand, scope.progress.lines[node.token])


def _function(scope: FunctionScope, node: tree.Function) -> Operand:
    return functions.closure(scope, node, scope.progress.lines[node.parenthesis])


def _table(scope: FunctionScope, node: tree.Table) -> Operand:
    code, progress = scope.code, scope.progress
    progress.cursor = node.token - 1
    creation, creation_extra = code.emit(Op.NEWTABLE), code.emit(Op.EXTRAARG)
    table = code.reserve()
    progress.cursor = node.token
    list_count, pair_count = _fill_table(scope, table, node)
    progress.cursor = node.last_token
    creation.a = table
    creation.b = (pair_count - 1).bit_length() + 1 if pair_count else 0
    creation_extra.b, creation.c = divmod(list_count, LIST_COUNT_UNIT)
    creation.k = int(creation_extra.b > 0)
    return Register(table)


def _fill_table(scope: FunctionScope, table: int, node: tree.Table) -> tuple[int, int]:
    """Store a constructor's items. Returns how many list items it is sure to have, and pairs."""
    code, progress = scope.code, scope.progress
    # List items wait in registers and are stored in batches, smaller when registers are scarce.
    spare = MAX_REGISTERS - (code.free - code.base)
    batch_size = spare // 5 if spare >= 160 else 10 if spare >= 80 else 1
    list_count = pair_count = 0
    for item in node.items:
        if isinstance(item, tree.Pair):
            _pair(scope, table, item)
            pair_count += 1
            progress.cursor += 1
            continue
        progress.peek_past_name()  # an `=` might have followed
        value = expression(scope, item)
        is_last = item is node.items[-1]
        progress.cursor = node.last_token if is_last else progress.cursor + 1
        if is_last and isinstance(value, Results):
            value.spread(code)
            _store_items(code, table, list_count - list_count % batch_size, 0)
            return list_count, pair_count
        value.push(code)
        list_count += 1
        if list_count % batch_size == 0:
            _store_items(code, table, list_count - batch_size, batch_size)
    if waiting := list_count % batch_size:
        progress.cursor = node.last_token
        _store_items(code, table, list_count - waiting, waiting)
    return list_count, pair_count


def _pair(scope: FunctionScope, table: int, pair: tree.Pair) -> None:
    code = scope.code
    free = code.free
    key = as_key(code, expression(scope, pair.key, int(pair.bracketed)))
    scope.progress.cursor += 2 if pair.bracketed else 1
    slot = index(code, Register(table), key)
    slot.store(code, expression(scope, pair.value))
    code.free = free


def _store_items(code: Emitter, table: int, stored: int, count: int) -> None:
    extra, stored = divmod(stored, LIST_COUNT_UNIT)
    code.emit(Op.SETLIST, table, count, stored, int(extra > 0))
    if extra:
        code.emit(Op.EXTRAARG, b=extra)
    code.free = table + 1


# Expressions that continue from the operand on their left


def _binary(scope: FunctionScope, left: Operand, node: tree.Binary) -> Operand:
    code, operator = scope.code, node.operator
    scope.progress.cursor = node.token
    if operator in ("and", "or"):
        deciding_truth = operator == "or"
        leaving = conditions.jump_if(code, left, deciding_truth)
        right = expression(scope, node.right)
        return conditions.short_circuit(code, leaving, deciding_truth, right)
    left = operators.hold_left(code, operator, left)
    right = expression(scope, node.right)
    return operators.binary(code, operator, left, right, scope.progress.lines[node.token])


def _field(scope: FunctionScope, left: Operand, node: tree.Field) -> Operand:
    table = indexable(scope.code, left)
    scope.progress.cursor += 2
    return index(scope.code, table, Constant(node.name))


def _index(scope: FunctionScope, left: Operand, node: tree.Index) -> Operand:
    table = indexable(scope.code, left)
    scope.progress.cursor += 1
    key = as_key(scope.code, expression(scope, node.key))
    scope.progress.cursor += 1
    return index(scope.code, table, key)


def _call(scope: FunctionScope, left: Operand, node: tree.Call) -> Operand:
    code, progress = scope.code, scope.progress
    progress.cursor = node.token - 1
    function = left.push(code) if node.method is None else _method(code, left, node.method)
    if progress.tokens.kinds[node.token] == "(":
        last = expression_list(scope, node.arguments)
    else:
        last = expression(scope, node.arguments[0], 0)
    if isinstance(last, Results):
        last.spread(code)
    progress.cursor = node.last_token
    if last is not None and not isinstance(last, Results):
        last.push(code)
    size = 0 if isinstance(last, Results) else code.free - function
    code.free = function + 1
    return Results(code.emit(Op.CALL, function, size, 2, line=progress.lines[node.token]))


def _method(code: Emitter, receiver: Operand, name: str) -> int:
    """Push the method and then its receiver, and return the method's register."""
    source = receiver.in_register(code)
    code.release(source)
    function = code.reserve(2)
    key = Constant(name)
    position = key.as_constant(code) if len(name) <= MAX_SHORT_STRING else None
    if position is not None:
        code.emit(Op.SELF, function, source, position)
    else:
        register = key.push(code)
        code.emit(Op.MOVE, function + 1, source)
        code.emit(Op.GETTABLE, function, source, register)
        code.release(register)
    return function


_STARTS: dict[type, Callable[[FunctionScope, Any], Operand]] = {
    tree.Literal: _literal,
    tree.Name: _name,
    tree.Vararg: _vararg,
    tree.Parenthesized: _parenthesized,
    tree.Unary: _unary,
    tree.Function: _function,
    tree.Table: _table,
}
_STEPS: dict[type, Callable[[FunctionScope, Operand, Any], Operand]] = {
    tree.Binary: _binary,
    tree.Field: _field,
    tree.Index: _index,
    tree.Call: _call,
}
