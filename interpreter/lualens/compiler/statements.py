"""Walks blocks and statements. Each leaves the cursor on its last token and no temporaries."""

from collections.abc import Callable
from functools import cache
from typing import Any

from lualens.compiler import assignments, expressions, loops
from lualens.compiler.bytecode import CellVariable, Op
from lualens.compiler.emitter import MAX_OPERAND
from lualens.compiler.jumps import BREAK
from lualens.compiler.operands import Results
from lualens.compiler.scopes import FunctionScope, Storage
from lualens.syntax import tree

_BLOCK_ENDS = ("end", "else", "elseif", "<eof>")


def block(scope: FunctionScope, body: tree.Block) -> None:
    scope.enter_block()
    sequence(scope, body)
    scope.leave_block(at_next_token=True)


def sequence(scope: FunctionScope, body: tree.Block) -> None:
    """Compile statements in the block that is open."""
    if not body:
        return
    code, progress = scope.code, scope.progress
    handlers = _handlers()
    is_top_of_cell = scope.block.outlives_function
    labels: list[tree.Label] = []
    progress.descend()
    for node in body:
        if isinstance(node, tree.Label):
            progress.cursor = node.token + 2
            labels.append(node)
        elif isinstance(node, tree.Empty):
            progress.cursor = node.token
        else:
            if labels:
                _place_labels(scope, labels)
            starts_with_global = progress.tokens.values[progress.cursor + 1] == "global"
            if starts_with_global and progress.language.has_global_declarations:
                progress.peek_past_name()  # a declaration might have followed
            handlers[type(node)](scope, node)
            code.free = code.local_top
            declares = is_top_of_cell and isinstance(node, tree.Declare | tree.DeclareFunction)
            if declares and progress.tokens.kinds[tree.first_token(node)] == "local":
                _keep(scope)
    if labels:
        _place_labels(scope, labels)
    progress.depth -= 1


def cell_variables(scope: FunctionScope) -> list[CellVariable]:
    """The locals that a cell has declared, when its top level is the only open block."""
    return [
        CellVariable(
            variable.name,
            None if variable.storage is Storage.FOLDED else variable.register,
            variable.attribute,
            variable.constant,
        )
        for variable in scope.variables
        if variable.storage is not Storage.GLOBAL
    ]


def _keep(scope: FunctionScope) -> None:
    scope.code.emit(Op.KEEP, len(scope.variables) - scope.names.global_declarations)


def _place_labels(scope: FunctionScope, labels: list[tree.Label]) -> None:
    """Place, and forget, a run of labels with only semicolons between them."""
    tokens, following = scope.progress.tokens, scope.progress.cursor + 1
    ends_block = tokens.kinds[following] in _BLOCK_ENDS
    for name, token in reversed(labels):
        scope.jumps.add_label(scope.block, name, token, ends_block)
    if scope.block.outlives_function and (cell := scope.names.cell) is not None:
        # A jump back to here takes the locals declared since then out of scope.
        last_gotos = scope.progress.last_gotos()
        if ends := [end for name, token in labels if (end := last_gotos.get(name, 0)) > token]:
            cell.loop_end = max(cell.loop_end, *ends)
            _keep(scope)
    labels.clear()


def _call(scope: FunctionScope, node: tree.ExpressionStatement) -> None:
    operand = expressions.expression(scope, node.expression, 0)
    if not isinstance(operand, Results):
        scope.progress.fail_near("syntax error")
    operand.spread(scope.code, 0)


def _do(scope: FunctionScope, node: tree.Do) -> None:
    scope.progress.cursor = node.token
    block(scope, node.body)
    scope.progress.cursor += 1


def _if(scope: FunctionScope, node: tree.If) -> None:
    code, progress = scope.code, scope.progress
    progress.cursor = node.token
    exits = []
    for branch in node.branches:
        condition, body = branch
        failures = expressions.condition(
            scope, condition, at_next_token=progress.language.tests_at_then
        )
        progress.cursor += 1
        block(scope, body)
        if node.otherwise is not None or branch is not node.branches[-1]:
            exits.append(code.jump())
        code.land(failures)
        progress.cursor += 1
    if node.otherwise is not None:
        block(scope, node.otherwise)
        progress.cursor += 1
    code.land(exits)


def _goto(scope: FunctionScope, node: tree.Goto) -> None:
    scope.progress.cursor = node.token + 1
    token = node.token + scope.progress.language.goto_has_line_of_name
    scope.note_exit(token)
    scope.jumps.add_goto(scope.block, node.name, token)


def _break(scope: FunctionScope, node: tree.Break) -> None:
    progress = scope.progress
    is_in_loop = any(outer.is_loop for outer in scope.block.enclosing())
    if not is_in_loop and progress.language.checks_break_at_once:
        progress.cursor = node.token - 1
        progress.fail_near("break outside loop")
    joins_test = progress.language.tests_at_then and progress.tokens.kinds[node.token - 1] == "then"
    progress.cursor = node.token - joins_test
    scope.note_exit(node.token)
    scope.jumps.add_goto(scope.block, BREAK, node.token)
    progress.cursor = node.token


def _return(scope: FunctionScope, node: tree.Return) -> None:
    code = scope.code
    scope.progress.cursor = node.token
    scope.note_exit(node.token)
    first, count = code.local_top, len(node.values)
    last = expressions.expression_list(scope, node.values)
    if last is None:
        code.emit(Op.RETURN0, first, 1)
    elif isinstance(last, Results):
        last.spread(code)
        if count == 1 and last.instruction.op is Op.CALL and not scope.block.forbids_tail_calls:
            last.instruction.op = Op.TAILCALL
        code.emit(Op.RETURN, first, 0)
    elif count == 1:
        code.emit(Op.RETURN1, last.in_register(code), 2)
    else:
        last.push(code)
        if count >= MAX_OPERAND:
            code.exceed("returns", MAX_OPERAND)
        code.emit(Op.RETURN, first, count + 1)


@cache
def _handlers() -> dict[type, Callable[[FunctionScope, Any], None]]:
    # Built on first use, because the walking modules import each other as Lua's grammar does.
    return {
        tree.ExpressionStatement: _call,
        tree.Assign: assignments.assign,
        tree.Declare: assignments.declare,
        tree.DeclareFunction: assignments.declare_function,
        tree.FunctionStatement: assignments.function_statement,
        tree.Do: _do,
        tree.If: _if,
        tree.While: loops.while_loop,
        tree.Repeat: loops.repeat_loop,
        tree.NumericFor: loops.numeric_for,
        tree.GenericFor: loops.generic_for,
        tree.Goto: _goto,
        tree.Break: _break,
        tree.Return: _return,
    }
