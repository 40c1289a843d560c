"""Labels, `goto` and `break`.

A goto may leave blocks whose locals are captured, and must then close them. That is not known until
those blocks end, since the capture may come after the goto. So each goto is followed by a spare
CLOSE and waits with its block. When a block ends, its gotos either find their label or move out to
the enclosing block, and one that turns out to need the CLOSE changes places with it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from lualens.compiler.bytecode import Instruction, Op
from lualens.compiler.emitter import Emitter

if TYPE_CHECKING:
    from lualens.compiler.scopes import Variable

BREAK = "break"  # a keyword, so no label in the source has this name


class Place(NamedTuple):
    """A label or a goto, with how many variables and local registers are in scope there."""

    name: str
    token: int
    pc: int
    variable_count: int
    local_top: int
    must_close: bool = False


class Block:
    __slots__ = (
        "first_register",
        "first_variable",
        "forbids_tail_calls",
        "gotos",
        "is_loop",
        "labels",
        "needs_close",
        "outlives_function",
        "parent",
    )

    def __init__(
        self,
        parent: "Block | None",
        first_variable: int,
        first_register: int,
        is_loop: bool = False,
    ) -> None:
        self.parent = parent
        self.first_variable = first_variable
        self.first_register = first_register
        self.is_loop = is_loop
        self.needs_close = False  # one of its locals is captured or to be closed
        self.forbids_tail_calls: bool = parent is not None and parent.forbids_tail_calls
        self.outlives_function = False  # the top level of a cell
        self.labels: dict[str, Place] = {}
        self.gotos: list[Place] = []

    def enclosing(self) -> list["Block"]:
        """This block and those around it in the same function, innermost first."""
        blocks = [self]
        while blocks[-1].parent is not None:
            blocks.append(blocks[-1].parent)
        return blocks


class Jumps:
    """The gotos of one function, whose variables in scope are `variables`."""

    def __init__(self, code: Emitter, variables: Sequence["Variable"]) -> None:
        self._code = code
        self._progress = code.progress
        self._variables = variables
        # For each goto's token, how many variables are still in scope where it lands.
        self.survivors: dict[int, int] = {}

    def add_goto(self, block: Block, name: str, token: int) -> None:
        code = self._code
        block.gotos.append(Place(name, token, code.jump(), len(self._variables), code.local_top))
        code.emit(Op.CLOSE, 0, 1)
        self._progress.check_length(len(block.gotos), "labels/gotos")

    def add_label(self, block: Block, name: str, token: int, ends_block: bool) -> None:
        progress = self._progress
        for outer in block.enclosing():
            if name in outer.labels:
                line = progress.lines[outer.labels[name].token]
                repeated = max(token, outer.labels[name].token)
                progress.fail(f"label '{name}' already defined on line {line}", repeated)
        label = Place(name, token, self._code.here(), len(self._variables), self._code.local_top)
        if ends_block:
            # Nothing runs after it, so the block's locals are already out of scope.
            label = _at_start_of(block, label)
        block.labels[name] = label
        progress.check_length(len(block.labels), "labels/gotos")
        if progress.language.checks_goto_at_label:
            for goto in block.gotos:
                if goto.variable_count >= label.variable_count:
                    break
                if goto.name == name:
                    self._reject(goto)

    def leave(self, block: Block) -> None:
        if block.is_loop and any(goto.name == BREAK for goto in block.gotos):
            block.labels[BREAK] = _at_start_of(block, Place(BREAK, 0, self._code.here(), 0, 0))
        unresolved = []
        for goto in block.gotos:
            if goto.name in block.labels:
                self._connect(block, goto, block.labels[goto.name])
            else:
                if block.needs_close and goto.local_top > block.first_register:
                    goto = goto._replace(must_close=True)
                unresolved.append(_at_start_of(block, goto))
        if block.parent is not None:
            block.parent.gotos += unresolved
        elif unresolved:
            name, token = unresolved[0].name, unresolved[0].token
            line = self._progress.lines[token]
            if name == BREAK:
                self._progress.fail(f"break outside loop at line {line}", token)
            self._progress.fail(f"no visible label '{name}' for <goto> at line {line}", token)

    def _connect(self, block: Block, goto: Place, label: Place) -> None:
        if goto.variable_count < label.variable_count:
            self._reject(goto)
        if block.outlives_function and label.pc > goto.pc:
            # Skipping to the end of a cell ends the scope of none of its locals.
            label = goto._replace(pc=label.pc)
        self.survivors[goto.token] = label.variable_count
        jump = goto.pc
        if goto.must_close or (block.needs_close and label.variable_count < goto.variable_count):
            instructions = self._code.instructions
            instructions[jump + 1] = instructions[jump]
            instructions[jump] = Instruction(Op.CLOSE, label.local_top)
            self._code.prototype.jump_closes.add(jump)
            jump += 1
        self._code.aim(jump, label.pc)

    def _reject(self, goto: Place) -> None:
        message = self._progress.language.goto_into_scope_message.format(
            label=goto.name,
            line=self._progress.lines[goto.token],
            name=self._variables[goto.variable_count].name,
        )
        self._progress.fail(message, goto.token)


def _at_start_of(block: Block, place: Place) -> Place:
    return place._replace(variable_count=block.first_variable, local_top=block.first_register)
