"""`and`, `or`, `not` and the conditions of statements, which all compile to jumps."""

from lualens.compiler.bytecode import Op
from lualens.compiler.emitter import Emitter
from lualens.compiler.operands import Branching, Comparison, Constant, Operand, Pending
from lualens.scalars import boolean, is_truthy


def _parts(operand: Operand) -> tuple[Operand, list[int], list[int]]:
    if type(operand) is Branching:
        return operand.last, operand.when_true, operand.when_false
    return operand, [], []


def _joined(last: Operand, when_true: list[int], when_false: list[int]) -> Operand:
    return Branching(last, when_true, when_false) if when_true or when_false else last


def jump_if(code: Emitter, operand: Operand, truth: bool) -> list[int]:
    """The jumps taken when `operand` has that truth. Otherwise control goes straight on."""
    last, when_true, when_false = _parts(operand.read(code))
    leaving, staying = (when_true, when_false) if truth else (when_false, when_true)
    if type(last) is Comparison:
        if not truth:
            last.negate(code)
        leaving.append(last.jump)
    elif type(last) is Pending and last.instruction.op is Op.NOT:
        code.take_back()
        code.emit(Op.TEST, last.instruction.b, k=int(not truth))
        leaving.append(code.jump())
    elif type(last) is not Constant or is_truthy(last.value) == truth:
        register = last.in_register(code)
        code.release(register)
        code.emit(Op.TESTSET, 0, register, k=int(truth))
        leaving.append(code.jump())
    code.land(staying)
    return leaving


def short_circuit(code: Emitter, leaving: list[int], truth: bool, right: Operand) -> Operand:
    """The value of `left or right` or `left and right`, given `jump_if(left, truth)`."""
    last, when_true, when_false = _parts(right.read(code))
    if truth:
        leaving += when_true
        return _joined(last, leaving, when_false)
    leaving += when_false
    return _joined(last, when_true, leaving)


def negation(code: Emitter, operand: Operand) -> Operand:
    last, when_true, when_false = _parts(operand.read(code))
    if type(last) is Constant:
        last = Constant(boolean(not is_truthy(last.value)))
    elif type(last) is Comparison:
        last.negate(code)
    else:
        register = last.in_register(code)
        code.release(register)
        last = Pending(code.emit(Op.NOT, 0, register))
    # The result is a boolean, never one of the values tested.
    for jump in filter(code.carries_value, when_true + when_false):
        code.deliver(jump, None)
    return _joined(last, when_false, when_true)
