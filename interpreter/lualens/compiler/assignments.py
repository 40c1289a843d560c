"""Statements that declare variables or assign to them."""

from itertools import count

from lualens.compiler import expressions, functions
from lualens.compiler.bytecode import Op
from lualens.compiler.emitter import MAX_WIDE_OPERAND, Emitter
from lualens.compiler.operands import Constant, Folded, Operand, Register, Slot
from lualens.compiler.scopes import FunctionScope, Storage, Variable
from lualens.syntax import tree


def assign(scope: FunctionScope, node: tree.Assign) -> None:
    code, progress = scope.code, scope.progress
    targets: list[Operand] = []
    for target_node in node.targets:
        target = expressions.expression(scope, target_node, 0)
        if targets:
            if isinstance(target_node, tree.Name):
                _protect_earlier_targets(scope, targets, target)
            progress.descend()
        _check_assignable(scope, target_node)
        targets.append(target)
        progress.cursor += 1
    last = expressions.expression_list(scope, node.values)
    progress.depth -= len(targets) - 1
    if last is not None and len(node.values) == len(targets):
        targets.pop().store(code, last)
    else:
        expressions.adjust(code, last, len(targets) - len(node.values))
    for target in reversed(targets):
        target.store(code, Register(code.free - 1))


def function_statement(scope: FunctionScope, node: tree.FunctionStatement) -> None:
    line = scope.progress.lines[node.token]
    target = expressions.expression(scope, node.target, 0)
    if scope.progress.language.checks_function_name_first:
        _check_assignable(scope, node.target)
    closure = functions.closure(scope, node.function, line)
    _check_assignable(scope, node.target)
    target.store(scope.code, closure)
    scope.code.lines[-1] = line


def _check_assignable(scope: FunctionScope, target: tree.Expression) -> None:
    if isinstance(target, tree.Name):
        variable = scope.declaration_of(*target)
        if variable is not None and variable.attribute is not None:
            scope.progress.fail(
                f"attempt to assign to const variable '{target.name}'",
                target.token,
                loop_variable=target.name if variable.is_loop_control else None,
            )
    elif not isinstance(target, tree.Field | tree.Index):
        scope.progress.fail_near("syntax error")


def _protect_earlier_targets(scope: FunctionScope, earlier: list[Operand], target: Operand) -> None:
    """In `t[i], i = 1, 2` the stores run right to left, so `t[i]` needs a copy of the old `i`."""
    copy = scope.code.free
    redirected = [slot.redirect(target, copy) for slot in earlier if isinstance(slot, Slot)]
    if any(redirected):
        target.read(scope.code).load(scope.code, copy)
        scope.code.reserve()


def declare(scope: FunctionScope, node: tree.Declare) -> None:
    progress = scope.progress
    progress.cursor = node.token
    if node.attribute is not None and not progress.language.has_list_attributes:
        progress.fail_near("<name> expected")
    shared = _attribute(scope, node, node.attribute)
    storage = Storage.GLOBAL if node.is_global else Storage.REGISTER
    variables: list[Variable] = []
    for name, attribute_name in node.bindings:
        progress.cursor = name.token
        scope.announce(len(variables) + 1)
        attribute = _attribute(scope, node, attribute_name) or shared
        if attribute == "close" and any(other.attribute == "close" for other in variables):
            progress.fail("multiple to-be-closed variables in local list", name.token)
        variables.append(Variable(*name, attribute, storage))
    if node.values:
        progress.cursor += 1
    if node.is_global:
        _declare_globals(scope, variables, node.values)
    else:
        _declare_locals(scope, variables, node.values)


def _attribute(scope: FunctionScope, node: tree.Declare, attribute: tree.Name | None) -> str | None:
    if attribute is None:
        return None
    name, token = attribute
    scope.progress.cursor = token + 1
    if name not in ("const", "close"):
        scope.progress.fail(f"unknown attribute '{name}'", token)
    if name == "close" and node.is_global:
        scope.progress.fail("global variables cannot be to-be-closed", token)
    return name


def _declare_locals(
    scope: FunctionScope, variables: list[Variable], values: list[tree.Expression]
) -> None:
    last = expressions.expression_list(scope, values)
    missing = len(variables) - len(values)
    if missing == 0 and variables[-1].attribute == "const" and isinstance(last, Constant | Folded):
        variables[-1].storage, variables[-1].constant = Storage.FOLDED, last.value
    else:
        expressions.adjust(scope.code, last, missing)
    homes = [scope.home(variable) for variable in variables]
    _move_home(scope.code, homes[: -1 if variables[-1].storage is Storage.FOLDED else None])
    for variable, home in zip(variables, homes, strict=True):
        scope.declare(variable, home)
    for variable in variables:
        if variable.attribute == "close":
            scope.mark_to_be_closed()
            scope.code.emit(Op.TBC, variable.register)


def _move_home(code: Emitter, homes: list[int | None]) -> None:
    """The values of new locals lie in a row. Some go home, and the others close up the gaps."""
    following = count(code.local_top)
    for source, home in enumerate(homes, code.local_top):
        register = next(following) if home is None else home
        if register != source:
            code.emit(Op.MOVE, register, source)


def _declare_globals(
    scope: FunctionScope, variables: list[Variable], values: list[tree.Expression]
) -> None:
    code, progress = scope.code, scope.progress
    if values:
        line = progress.next_line()
        slots = []
        for variable in variables:
            slots.append(scope.global_slot(variable.name, progress.cursor))
            progress.descend()
        last = expressions.expression_list(scope, values)
        expressions.adjust(code, last, len(variables) - len(values))
        progress.depth -= len(variables)
        for variable, slot in zip(reversed(variables), reversed(slots), strict=True):
            _check_undefined(scope, variable.name, line)
            slot.store(code, Register(code.free - 1))
    for variable in variables:
        scope.declare(variable)


def _check_undefined(scope: FunctionScope, name: str, line: int) -> None:
    """Emit the check that a global which is being given its first value has none yet."""
    code = scope.code
    register = scope.global_slot(name, scope.progress.cursor).push(code)
    code.lines[-1] = line
    position = code.constant(name)
    code.emit(Op.ERRNNIL, register, position + 1 if position < MAX_WIDE_OPERAND else 0, line=line)
    code.release(register)


def declare_function(scope: FunctionScope, node: tree.DeclareFunction) -> None:
    """The name comes into scope before the body, so the function can call itself."""
    code, progress = scope.code, scope.progress
    name, token = node.variable
    progress.cursor = token
    scope.announce(1)
    variable = Variable(name, token, None, Storage.GLOBAL if node.is_global else Storage.REGISTER)
    home, top = scope.home(variable), code.local_top
    scope.declare(variable, home)
    slot = scope.global_slot(name, token) if node.is_global else None
    closure = functions.closure(scope, node.function, progress.next_line())
    if slot is not None:
        line = progress.lines[node.token]
        _check_undefined(scope, name, line)
        slot.store(code, closure)
        code.lines[-1] = line
    elif variable.record is not None:
        if home is not None:
            code.emit(Op.MOVE, home, top)
        variable.record.start_pc = len(code.instructions)
