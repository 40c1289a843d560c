"""What each name means: declarations, blocks, and the capture of locals as upvalues.

A name is the innermost declaration of it. If that belongs to an enclosing function, every function
in between gets an upvalue for it, and its block is marked as having something to close. A name
with no declaration is a field of whatever `_ENV` means there.
"""

from enum import Enum, auto
from typing import NamedTuple

from lualens.compiler.bytecode import LocalVariable, Op, Prototype, UpvalueDescriptor
from lualens.compiler.cells import CellTop
from lualens.compiler.emitter import Emitter
from lualens.compiler.jumps import Block, Jumps
from lualens.compiler.operands import (
    Constant,
    Folded,
    Operand,
    Register,
    Slot,
    Upvalue,
    VarargTable,
    index,
    indexable,
)
from lualens.compiler.progress import Progress
from lualens.scalars import Value

MAX_LOCALS = 200
MAX_UPVALUES = 255
ENVIRONMENT = "_ENV"
ANY_GLOBAL = "*"


class Storage(Enum):
    REGISTER = auto()
    VARARG_TABLE = auto()  # a register too, but filled only if the table is needed
    FOLDED = auto()
    GLOBAL = auto()


class Variable:
    """One declaration. `token` is None if the source does not spell it out."""

    __slots__ = (
        "attribute",
        "block",
        "constant",
        "is_captured",
        "is_loop_control",
        "name",
        "owner",
        "record",
        "register",
        "shadows",
        "storage",
        "token",
    )

    def __init__(
        self,
        name: str,
        token: int | None = None,
        attribute: str | None = None,
        storage: Storage = Storage.REGISTER,
    ) -> None:
        self.name = name
        self.token = token
        self.attribute = attribute  # "const" or "close"; either makes it read-only
        self.storage = storage
        self.register = 0
        self.constant: Value = None
        self.is_captured = False
        self.is_loop_control = False
        self.owner: FunctionScope | None = None  # None only for the chunk's own `_ENV`
        self.block: Block | None = None
        self.shadows: Variable | None = None
        self.record: LocalVariable | None = None


class Use(NamedTuple):
    """A name in an expression. `environment` is the `_ENV` through which a global is reached."""

    token: int
    function: "FunctionScope"
    variable: Variable | None
    environment: Variable | None


class Departure(NamedTuple):
    """A place where control leaves `block`, and the variables that may go out of scope there."""

    token: int
    function: "FunctionScope"
    block: Block
    variables: list[Variable]


class Journal:
    """What the compiler decided about names, kept only for whoever asks."""

    def __init__(self) -> None:
        # Each variable, and the token after which it is in scope.
        self.declarations: list[tuple[Variable, int]] = []
        self.uses: list[Use] = []
        self.endings: list[Departure] = []
        self.exits: list[Departure] = []  # by `return`, `break` or `goto`


class Names:
    """The declarations in scope, through all the functions that are being compiled."""

    def __init__(self, cell: CellTop | None, journal: Journal | None) -> None:
        self.visible: dict[str, Variable] = {}
        self.global_declarations = 0
        self.journal = journal
        self.main: FunctionScope | None = None
        self.cell = cell

    def forget(self) -> None:
        """Break the reference cycles, so that the tokens are freed as soon as compiling ends."""
        self.visible.clear()
        self.main = self.cell = None

    def find(self, name: str) -> Variable | None:
        variable = self.visible.get(name)
        if variable is None and self.cell and (inherited := self.cell.scope.find(name)):
            # Earlier cells may have left thousands, so each is set up on its first mention.
            _, register, attribute, constant = inherited
            storage = Storage.FOLDED if register is None else Storage.REGISTER
            variable = self.visible[name] = Variable(name, None, attribute, storage)
            variable.register, variable.constant = register or 0, constant
            variable.owner = self.main
        return variable


class FunctionScope:
    """A function that is being compiled."""

    def __init__(
        self, code: Emitter, names: Names, parent: "FunctionScope | None", is_cell: bool = False
    ) -> None:
        self.code = code
        self.prototype: Prototype = code.prototype
        self.progress: Progress = code.progress
        self.names = names
        self.parent = parent
        self.is_cell = is_cell
        self.variables: list[Variable] = []
        self.upvalue_positions: dict[Variable, int] = {}
        self.needs_close = False
        self._locals_at_home = 0
        self.jumps = Jumps(code, self.variables)
        self.block = Block(None, 0, code.local_top)
        self.block.outlives_function = is_cell
        if parent is None:
            names.main = self
            environment = Variable(ENVIRONMENT)
            if names.find(ENVIRONMENT) is None:
                names.visible[ENVIRONMENT] = environment
            self.upvalue_positions[environment] = 0
            self.prototype.upvalues.append(UpvalueDescriptor(ENVIRONMENT, True, 0))

    # Declaring

    def announce(self, count: int) -> None:
        """Check that there is room for the `count` locals that a statement has named so far."""
        if len(self.variables) + count > MAX_LOCALS and self.progress.language.limits_local_names:
            self.code.exceed("local variables", MAX_LOCALS)

    def home(self, variable: Variable) -> int | None:
        """For a top-level local of a cell, the register below the cell's own that is to hold it."""
        cell = self.names.cell
        if cell is None or not self.block.outlives_function or variable.storage is Storage.GLOBAL:
            return None
        return cell.home(variable, variable.storage is Storage.FOLDED)

    def declare(self, variable: Variable, home: int | None = None) -> None:
        """Bring `variable` into scope. A local gets the lowest register that no local has."""
        code, names = self.code, self.names
        variable.owner, variable.block = self, self.block
        variable.shadows = names.find(variable.name)
        names.visible[variable.name] = variable
        self.variables.append(variable)
        self.progress.check_length(len(self.variables), "variable declarations")
        if variable.storage is Storage.GLOBAL:
            names.global_declarations += 1
        elif variable.storage is not Storage.FOLDED:
            if home is None:
                variable.register = code.local_top
                code.local_top += 1
            else:
                variable.register = home
                self._locals_at_home += 1
            variable.record = LocalVariable(
                variable.name, variable.register, len(code.instructions), 0
            )
            self.prototype.locals.append(variable.record)
            self.progress.check_length(len(self.prototype.locals), "local variables")
            if code.local_top - code.base + self._locals_at_home > MAX_LOCALS:
                code.exceed("local variables", MAX_LOCALS)
        if names.journal is not None:
            names.journal.declarations.append((variable, self.progress.cursor))

    def mark_to_be_closed(self) -> None:
        self.block.needs_close = self.block.forbids_tail_calls = self.needs_close = True

    # Blocks

    def enter_block(self, *, is_loop: bool = False) -> Block:
        self.block = Block(self.block, len(self.variables), self.code.local_top, is_loop)
        return self.block

    def note_exit(self, token: int) -> None:
        if self.names.journal is not None:
            self.names.journal.exits.append(Departure(token, self, self.block, self.variables[:]))

    def leave_block(self, *, at_next_token: bool = False) -> None:
        block, code, names = self.block, self.code, self.names
        token = self.progress.cursor + at_next_token
        # A function's outermost block is closed by its RETURN.
        if block.needs_close and block.parent is not None:
            code.prototype.block_ends[len(code.instructions)] = self.progress.lines[token]
            code.emit(Op.CLOSE, block.first_register)
        if block.gotos or block.labels:
            self.jumps.leave(block)
        leaving = self.variables[block.first_variable :]
        del self.variables[block.first_variable :]
        for variable in reversed(leaving):
            if variable.shadows is None:
                del names.visible[variable.name]
            else:
                names.visible[variable.name] = variable.shadows
            if variable.record is not None:
                variable.record.end_pc = len(code.instructions)
            elif variable.storage is Storage.GLOBAL:
                names.global_declarations -= 1
        if names.journal is not None:
            names.journal.endings.append(Departure(token, self, block, leaving))
        code.free = code.local_top = block.first_register
        self.block = block.parent or block

    # Resolving

    def declaration_of(self, name: str, token: int) -> Variable | None:
        """The declaration that governs `name`; None for a global that needs none."""
        names = self.names
        variable = names.find(name)
        if variable is None and names.global_declarations:
            variable = names.visible.get(ANY_GLOBAL)
            if variable is None:
                self.progress.fail(f"variable '{name}' not declared", token)
        return variable

    def resolve(self, name: str, token: int) -> Operand:
        variable = self.declaration_of(name, token)
        is_global = variable is None or variable.storage is Storage.GLOBAL
        if self.names.journal is not None:
            environment = self.names.find(ENVIRONMENT) if is_global else None
            self.names.journal.uses.append(Use(token, self, variable, environment))
        if (cell := self.names.cell) is not None:
            self._note_use(cell, name, variable)
        if variable is None or is_global:
            return self.global_slot(name, token)
        return self._reach(variable)

    def _note_use(self, cell: CellTop, name: str, variable: Variable | None) -> None:
        if variable is not None and variable.storage is not Storage.GLOBAL:
            cell.note_use(self, name, variable)
        elif self.names.visible[ENVIRONMENT].owner is None and name not in self.names.visible:
            cell.note_use(self, name, None)

    def global_slot(self, name: str, token: int) -> Slot:
        environment = self.names.visible[ENVIRONMENT]
        if environment.storage is Storage.GLOBAL:
            self.progress.fail(f"{ENVIRONMENT} is global when accessing variable '{name}'", token)
        if self.names.cell is not None and environment.owner is not None:
            self.names.cell.note_use(self, ENVIRONMENT, environment)
        return index(self.code, indexable(self.code, self._reach(environment)), Constant(name))

    def _reach(self, variable: Variable) -> Operand:
        if variable.storage is Storage.FOLDED:
            return Folded(variable.constant)
        if variable.owner is not self:
            return Upvalue(self._capture(variable))
        if variable.storage is Storage.VARARG_TABLE:
            return VarargTable(variable.register)
        return Register(variable.register)

    def _capture(self, variable: Variable) -> int:
        """The position of this function's upvalue for `variable`, which is made on first use."""
        position = self.upvalue_positions.get(variable)
        if position is not None:
            return position
        parent = self.parent
        assert parent is not None
        if variable.owner is parent:
            descriptor = UpvalueDescriptor(variable.name, True, variable.register)
            variable.is_captured = parent.needs_close = True
            if variable.block is not None:
                variable.block.needs_close = True
            if variable.storage is Storage.VARARG_TABLE:
                parent.prototype.has_vararg_table = True
        else:
            descriptor = UpvalueDescriptor(variable.name, False, parent._capture(variable))
        position = self.upvalue_positions[variable] = len(self.prototype.upvalues)
        if position >= MAX_UPVALUES:
            self.code.exceed("upvalues", MAX_UPVALUES)
        self.prototype.upvalues.append(descriptor)
        return position
