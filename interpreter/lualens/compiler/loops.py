"""The four loops.

Each has an outer block, which `break` leaves, around the block of one iteration. The visible
variables belong to the inner one, so each iteration has its own and closes them as it ends.
"""

from lualens.compiler import expressions, statements
from lualens.compiler.bytecode import Op
from lualens.compiler.emitter import MAX_WIDE_OPERAND, Emitter
from lualens.compiler.operands import Constant
from lualens.compiler.scopes import FunctionScope, Variable
from lualens.syntax import tree

LOOP_STATE = "(for state)"


def while_loop(scope: FunctionScope, node: tree.While) -> None:
    code, progress = scope.code, scope.progress
    progress.cursor = node.token
    start = code.here()
    exits = expressions.condition(scope, node.condition)
    scope.enter_block(is_loop=True)
    progress.cursor += 1
    statements.block(scope, node.body)
    code.aim(code.jump(), start)
    progress.cursor += 1
    scope.leave_block()
    code.land(exits)


def repeat_loop(scope: FunctionScope, node: tree.Repeat) -> None:
    code, progress = scope.code, scope.progress
    progress.cursor = node.token
    start = code.here()
    scope.enter_block(is_loop=True)
    iteration = scope.enter_block()
    statements.sequence(scope, node.body)
    progress.cursor += 1
    again = expressions.condition(scope, node.condition)
    if iteration.needs_close:
        _close_and_repeat(code, again, iteration.first_register, start)
    else:
        code.land(again, start)
    scope.leave_block()
    scope.leave_block()


def _close_and_repeat(code: Emitter, again: list[int], first_register: int, start: int) -> None:
    """The condition sees the body's locals, so going round again needs a CLOSE of its own."""
    done = code.jump()
    code.land(again)
    code.emit(Op.CLOSE, first_register)
    code.aim(code.jump(), start)
    code.land([done])


def numeric_for(scope: FunctionScope, node: tree.NumericFor) -> None:
    code = scope.code
    state_size = _begin(scope, 3, [node.variable])
    for bound in node.bounds:
        scope.progress.cursor += 1
        expressions.expression(scope, bound).push(code)
    if len(node.bounds) == 2:
        Constant(1).push(code)
    for _ in range(state_size):
        scope.declare(Variable(LOOP_STATE))
    _iterate(scope, [node.variable], node.body, scope.progress.lines[node.token], is_generic=False)


def generic_for(scope: FunctionScope, node: tree.GenericFor) -> None:
    code, progress = scope.code, scope.progress
    state_size = _begin(scope, 4, node.variables)
    progress.cursor += 1
    line = progress.next_line()
    last = expressions.expression_list(scope, node.values)
    expressions.adjust(code, last, 4 - len(node.values))
    for _ in range(state_size):
        scope.declare(Variable(LOOP_STATE))
    scope.mark_to_be_closed()
    # TFORCALL copies the iterator and its two arguments above the state.
    code.make_room(code.local_top + 3 - code.free)
    _iterate(scope, node.variables, node.body, line, is_generic=True)


def _begin(scope: FunctionScope, value_count: int, names: list[tree.Name]) -> int:
    """Open a `for` that starts from `value_count` values, and return how many stay hidden."""
    scope.enter_block(is_loop=True)
    state_size = value_count if scope.progress.language.loop_variable_is_copy else value_count - 1
    for count, name in enumerate(names, state_size + 1):
        scope.progress.cursor = name.token
        scope.announce(count)
    return state_size


def _iterate(
    scope: FunctionScope, names: list[tree.Name], body: tree.Block, line: int, *, is_generic: bool
) -> None:
    code, progress = scope.code, scope.progress
    base = scope.block.first_register
    progress.cursor += 1
    preparation = code.emit(Op.TFORPREP if is_generic else Op.FORPREP, base)
    start = len(code.instructions)
    code.free = code.local_top
    scope.enter_block()
    variables = [Variable(*name) for name in names]
    if not progress.language.loop_variable_is_copy:
        variables[0].attribute, variables[0].is_loop_control = "const", True
    for variable in variables:
        scope.declare(variable)
    code.reserve(len(variables))
    statements.block(scope, body)
    scope.leave_block(at_next_token=True)
    preparation.b = code.here() - start
    if is_generic:
        code.emit(Op.TFORCALL, base, 0, len(variables), line=line)
    distance = len(code.instructions) + 1 - start
    if distance > MAX_WIDE_OPERAND:
        progress.fail_near("control structure too long")
    code.emit(Op.TFORLOOP if is_generic else Op.FORLOOP, base, distance, line=line)
    progress.cursor += 1
    scope.leave_block()
