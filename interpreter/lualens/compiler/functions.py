"""Compiles a whole function: a chunk's main function, or one written inside another."""

from lualens.compiler import statements
from lualens.compiler.bytecode import CellScope, LocalVariable, Op, Prototype
from lualens.compiler.cells import CellTop
from lualens.compiler.emitter import MAX_WIDE_OPERAND, Emitter
from lualens.compiler.operands import Operand, Pending, Register
from lualens.compiler.progress import Progress
from lualens.compiler.scopes import FunctionScope, Journal, Names, Storage, Variable
from lualens.syntax import tree


def main_function(
    progress: Progress,
    block: tree.Block,
    inherited: CellScope | None,
    journal: Journal | None,
) -> Prototype:
    """The main function of a chunk or, given `inherited`, of a cell."""
    prototype = _new_prototype(progress)
    prototype.is_vararg = True
    prototype.span = (0, len(progress.tokens.source))
    cell = None if inherited is None else CellTop(inherited, block)
    code = Emitter(prototype, progress, base=0 if inherited is None else inherited.base)
    scope = FunctionScope(code, Names(cell, journal), None, cell is not None)
    scope.block.forbids_tail_calls = scope.is_cell
    code.emit(Op.VARARGPREP, line=1)
    statements.sequence(scope, block)
    if cell is not None:
        prototype.cell = cell.layout(statements.cell_variables(scope))
    # Real Lua insists on the end of the chunk before it misses a goto's label.
    if not progress.tokens.is_cut:
        _finish(scope)
    scope.names.forget()
    prototype.locals[:0] = [
        LocalVariable(name, register, 0, len(prototype.code))
        for name, register, _, _ in (prototype.cell.inherited if prototype.cell else ())
        if register is not None
    ]
    return prototype


def closure(parent: FunctionScope, node: tree.Function, line: int) -> Operand:
    """Compile a nested function, and push a closure of it."""
    progress = parent.progress
    prototype = _new_prototype(progress)
    prototype.name = node.name
    prototype.line_defined = line
    prototype.last_line_defined = progress.lines[node.last_token]
    starts = progress.tokens.starts
    prototype.span = (starts[node.token], starts[node.last_token] + len("end"))
    siblings = parent.prototype.children
    siblings.append(prototype)
    progress.check_length(len(siblings), "functions", MAX_WIDE_OPERAND)

    scope = FunctionScope(Emitter(prototype, progress), parent.names, parent)
    _parameters(scope, node)
    statements.sequence(scope, node.body)
    progress.cursor = node.last_token
    register = Pending(parent.code.emit(Op.CLOSURE, 0, len(siblings) - 1)).push(parent.code)
    _finish(scope)
    return Register(register)


def _new_prototype(progress: Progress) -> Prototype:
    tokens = progress.tokens
    return Prototype(progress.dialect, tokens.chunk_name, chunk_text=tokens.source)


def _parameters(scope: FunctionScope, node: tree.Function) -> None:
    progress = scope.progress
    names, dots, vararg_name = node.parameters
    progress.cursor = node.parenthesis
    if node.is_method:
        scope.declare(Variable("self"))
    for count, name in enumerate(names, 1):
        progress.cursor = name.token
        scope.announce(count)
    if dots is not None:
        progress.cursor = dots
    if vararg_name is not None:
        if not progress.language.has_named_varargs:
            progress.fail_near("')' expected")
        progress.cursor = vararg_name.token
    for name in names:
        scope.declare(Variable(*name))
    scope.prototype.parameter_count = len(scope.variables)
    if dots is not None:
        scope.prototype.is_vararg = True
        scope.code.emit(Op.VARARGPREP)
        if vararg_name is not None:
            scope.declare(Variable(*vararg_name, "const", Storage.VARARG_TABLE))
        elif progress.language.has_named_varargs:
            scope.declare(Variable("(vararg table)"))
    scope.code.reserve(len(scope.variables))
    progress.cursor += 1


def _finish(scope: FunctionScope) -> None:
    line = scope.progress.lines[scope.progress.cursor] if scope.progress.cursor >= 0 else 1
    scope.code.emit(Op.RETURN0, scope.code.local_top, 1, line=line)
    scope.leave_block()
    scope.code.finish(scope.needs_close)
