"""The instructions that move values: constants, locals, upvalues, closures and `...`."""

from lualens.compiler.bytecode import Instruction, Op
from lualens.scalars import FALSE, TRUE
from lualens.vm import upvalues
from lualens.vm.execution.emitter import Emitter, defines, truthy
from lualens.vm.generated_names import SLOTS
from lualens.vm.objects import BLACK, Site


@defines(Op.MOVE)
def move(out: Emitter, i: Instruction) -> None:
    out.move(i.a, i.b)


@defines(Op.LOADI, Op.LOADF)
def load_number(out: Emitter, i: Instruction) -> None:
    out.load(i.a, i.b if i.op is Op.LOADI else float(i.b))


@defines(Op.LOADK, Op.LOADKX)
def load_constant(out: Emitter, i: Instruction) -> None:
    position = i.b if i.op is Op.LOADK else out.take_next().b
    out.load(i.a, out.prototype.constants[position])


@defines(Op.LOADFALSE, Op.LFALSESKIP, Op.LOADTRUE)
def load_boolean(out: Emitter, i: Instruction) -> None:
    out.load(i.a, TRUE if i.op is Op.LOADTRUE else FALSE)
    if i.op is Op.LFALSESKIP:
        out.next_pc += 1


@defines(Op.LOADNIL)
def load_nil(out: Emitter, i: Instruction) -> None:
    for register in range(i.a, i.a + i.b + 1):
        out.write(register, "None")


@defines(Op.GETUPVAL)
def get_upvalue(out: Emitter, i: Instruction) -> None:
    out.write(i.a, out.upvalue(i.b)[1])


@defines(Op.SETUPVAL)
def set_upvalue(out: Emitter, i: Instruction) -> None:
    value = out.read_often(i.a, "v")
    if not out.is_translating:
        out.line(f"set_upvalue(vm, up[{out.constant(i.b)}], {value})")
        return
    upvalue, variable = out.upvalue(i.b)
    out.line(f"{variable} = {value}")
    if not value.known.is_number:
        is_needed = f"{upvalue}.color == {BLACK} and {value}.__class__ in NEEDS_BARRIER"
        out.line(f"if {is_needed}: forward({upvalue}, {value})")


@defines(Op.CLOSURE)
def make_closure(out: Emitter, i: Instruction) -> None:
    child = out.routine.children[i.b]
    sources = []
    for name, in_stack, position in child.prototype.upvalues:
        sources.append((position, Site(out.prototype, child.site.line, name) if in_stack else None))
        if in_stack:
            out.share(position, has_value=position != i.a)
    slots = SLOTS if any(site for _, site in sources) else "None"
    found = f"upvalues_for(vm, {out.constant(tuple(sources))}, {slots}, up)"
    out.write_slowly(i.a, f"new_closure({out.constant(child)}, {found})")


@defines(Op.CLOSE)
def close(out: Emitter, i: Instruction) -> None:
    jumps_out = out.pc in out.prototype.jump_closes
    out.close(i.a, upvalues.JUMP if jumps_out else upvalues.END_OF_BLOCK)


@defines(Op.TBC)
def to_be_closed(out: Emitter, i: Instruction) -> None:
    out.mark_to_close(i.a)


@defines(Op.KEEP)
def keep(out: Emitter, i: Instruction) -> None:
    assert out.prototype.cell is not None
    for variable in out.prototype.cell.declared[: i.a]:
        if variable.register is not None:
            out.share(variable.register)
    out.line(f"vm.notebook.keep({out.constant(i.a)})")


@defines(Op.NOT)
def logical_not(out: Emitter, i: Instruction) -> None:
    out.write(i.a, f"FALSE if {truthy(out.read(i.b))} else TRUE")


@defines(Op.ERRNNIL)
def refuse_defined_global(out: Emitter, i: Instruction) -> None:
    name = out.prototype.constants[i.b - 1] if i.b else "?"
    message = out.constant(f"global '{name}' already defined")
    out.line(f"if {out.read(i.a)} is not None: raise runtime_error({message})")


@defines(Op.VARARGPREP)
def prepare_varargs(out: Emitter, i: Instruction) -> None:
    register = out.prototype.parameter_count
    if out.prototype.has_vararg_table:
        out.write(register, f"new_pack({out.varargs})")
        out.line(f"{out.varargs} = ()\n{out.checkpoint()}")
    elif out.prototype.cell is None and register < out.prototype.register_count:
        out.write(register, "None")


@defines(Op.VARARG)
def get_varargs(out: Emitter, i: Instruction) -> None:
    values = f"unpack_varargs({out.read(i.b)})" if i.k else out.varargs
    if i.c == 0:
        out.line(f"{out.rest} = {values}")
    elif i.c == 2:
        out.write(i.a, f"v[0] if (v := {values}) else None")
    elif i.c > 2:
        out.write_all(i.a, i.c - 1, f"adjusted(vm, {values}, {i.c - 1})")


@defines(Op.GETVARG)
def index_varargs(out: Emitter, i: Instruction) -> None:
    out.write(i.a, f"vararg_at({out.varargs}, {out.read(i.c)})")
