"""The debug library."""

from itertools import islice

from lualens import compiler
from lualens.scalars import FALSE, TRUE, Value, boolean, from_bytes
from lualens.syntax.errors import LuaSyntaxError, short_source
from lualens.vm import closing, frames, hooks, names, protection, tracebacks, upvalues
from lualens.vm.frames import Frame
from lualens.vm.functions import FUNCTION_TYPES, Closure, NativeClosure
from lualens.vm.host import say
from lualens.vm.machine import Machine
from lualens.vm.native import (
    ABSENT,
    Library,
    Native,
    argument_error,
    check_any,
    check_function,
    check_integer,
    check_string,
    optional_integer,
    optional_string,
    type_error,
)
from lualens.vm.objects import BLACK, LightUserdata, Userdata
from lualens.vm.table import Table
from lualens.vm.thread import Thread

library = Library()


def open_library(vm: Machine) -> Table:
    return library.open(vm)


def _thread_first(vm: Machine, arguments: tuple[Value, ...]) -> tuple[Thread, int, list[Value]]:
    """The thread that the call is about, how many arguments named it, and three more."""
    skipped = int(bool(arguments) and type(arguments[0]) is Thread)
    others = [*arguments[skipped:], ABSENT, ABSENT, ABSENT][:3]
    return arguments[0] if skipped else vm.thread, skipped, others


def _frame_at(vm: Machine, thread: Thread, level: int) -> Frame | None:
    return next(islice(frames.of_thread(vm, thread), level, None), None) if level >= 0 else None


@library.function("getinfo")
def getinfo(fn: Native, *arguments: Value) -> Value:
    vm = fn.vm
    thread, skipped, (subject, options, _) = _thread_first(vm, arguments)
    options = optional_string(options, skipped + 2, "flnSrtu")
    if options.startswith(">"):
        raise argument_error(skipped + 2, "invalid option '>'")
    frame: Frame | None
    if type(subject) in FUNCTION_TYPES:
        frame = Frame()
        frame.function = subject
        frame.prototype = subject.prototype if type(subject) is Closure else None
    else:
        frame = _frame_at(vm, thread, check_integer(subject, skipped + 1))
    if frame is None:
        return None
    if not set(options) <= set("SlutnrLf"):
        raise argument_error(skipped + 2, "invalid option")
    info = vm.heap.new_table()
    for option in options:
        for name, value in _fields(vm, frame, option).items():
            info.set(vm.heap, name, value)
    return info


def _fields(vm: Machine, frame: Frame, option: str) -> dict[str, Value]:
    prototype = frame.prototype
    if option == "S":
        source = "=[C]" if prototype is None else prototype.chunk_name
        first = -1 if prototype is None else prototype.line_defined
        return {
            "source": "=?" if source is None else source,
            "short_src": vm.heap.new_string(short_source(source)),
            "linedefined": first,
            "lastlinedefined": -1 if prototype is None else prototype.last_line_defined,
            "what": "C" if prototype is None else "Lua" if first else "main",
        }
    if option == "l":
        return {"currentline": frame.line if frame.pc >= 0 else -1}
    if option == "u":
        return {
            "nups": len(frame.function.upvalues),
            "nparams": 0 if prototype is None else prototype.parameter_count,
            "isvararg": boolean(prototype is None or prototype.is_vararg),
        }
    if option == "n":
        kind, name = names.called_as(frame) or ("", None)
        return {"name": name, "namewhat": kind}
    if option == "t":
        extra = frame.extra_arguments if vm.dialect.runtime.call_chain_limit else None
        return {"istailcall": boolean(frame.is_tail_call), "extraargs": extra}
    if option == "r":
        return {"ftransfer": frame.transfer[0], "ntransfer": frame.transfer[1]}
    if option == "f":
        return {"func": frame.function}
    if prototype is None:
        return {}
    lines = vm.heap.new_table()
    for line in prototype.lines[prototype.is_vararg :]:
        lines.set(vm.heap, line, TRUE)
    return {"activelines": lines}


def _local_name(frame: Frame, number: int) -> str | None:
    prototype = frame.prototype
    if number < 0:
        return "(vararg)" if -number <= len(frame.varargs()) else None
    if prototype is not None and (name := names.local_name(prototype, frame.pc, number - 1)):
        return name
    if prototype is not None and prototype.cell is not None:
        if owner := frame.function.routine.vm.notebook.owners.get(number - 1):
            return str(owner.variable.name)
    if 0 < number <= frame.top():
        return "(C temporary)" if prototype is None else "(temporary)"
    return None


def _frame_of_local(vm: Machine, thread: Thread, level: Value, position: int) -> Frame:
    frame = _frame_at(vm, thread, check_integer(level, position))
    if frame is None:
        raise argument_error(position, "level out of range")
    return frame


@library.function("getlocal")
def getlocal(fn: Native, *arguments: Value) -> Value:
    thread, skipped, (subject, number, _) = _thread_first(fn.vm, arguments)
    number = check_integer(number, skipped + 2)
    if type(subject) in FUNCTION_TYPES:
        is_closure = type(subject) is Closure
        return names.local_name(subject.prototype, 0, number - 1) if is_closure else None
    frame = _frame_of_local(fn.vm, thread, subject, skipped + 1)
    if (name := _local_name(frame, number)) is None:
        return None
    return name, frame.expose(number - 1) if number > 0 else frame.varargs()[-number - 1]


@library.function("setlocal")
def setlocal(fn: Native, *arguments: Value) -> Value:
    thread, skipped, (level, number, value) = _thread_first(fn.vm, arguments)
    level, number = check_integer(level, skipped + 1), check_integer(number, skipped + 2)
    frame = _frame_of_local(fn.vm, thread, level, skipped + 1)
    check_any(value, skipped + 3)
    name = _local_name(frame, number)
    if name is not None and number > 0:
        closing.replace_pending(fn.vm, thread, level, number - 1, value)
        frame.set_register(number - 1, value)
    elif name is not None:
        varargs = frame.varargs()
        frame.set_varargs((*varargs[: -number - 1], value, *varargs[-number:]))
    return name


def _upvalue_position(function: Value, number: Value, first_argument: int) -> int | None:
    number = check_integer(number, first_argument + 1)
    count = len(check_function(function, first_argument).upvalues)
    return number - 1 if 0 < number <= count else None


def _upvalue_name(function: Value, position: int) -> str:
    if type(function) is not Closure:
        return ""
    return function.prototype.upvalues[position].name or "(no name)"


@library.function("getupvalue")
def getupvalue(fn: Native, function: Value = ABSENT, number: Value = ABSENT, *_: Value) -> Value:
    if (position := _upvalue_position(function, number, 1)) is None:
        return ()
    held = function.upvalues[position]
    return _upvalue_name(function, position), held.value if type(function) is Closure else held


@library.function("setupvalue")
def setupvalue(
    fn: Native, function: Value = ABSENT, number: Value = ABSENT, value: Value = ABSENT, *_: Value
) -> Value:
    check_any(value, 3)
    if (position := _upvalue_position(function, number, 1)) is None:
        return ()
    if type(function) is Closure:
        upvalue = function.upvalues[position]
        old_value = upvalue.value
        upvalues.set_value(fn.vm, upvalue, value)
        for listener in fn.vm.listeners:
            listener.upvalue_set(upvalue, old_value)
    else:
        _replace_upvalue(fn.vm, function, position, value)
    return _upvalue_name(function, position)


def _replace_upvalue(
    vm: Machine, function: Closure | NativeClosure, position: int, replacement: Value
) -> None:
    if function.color == BLACK:
        vm.heap.forward_barrier(function, replacement)
    function.upvalues[position] = replacement


@library.function("upvalueid")
def upvalueid(fn: Native, function: Value = ABSENT, number: Value = ABSENT, *_: Value) -> Value:
    if (position := _upvalue_position(function, number, 1)) is None:
        return None
    if type(function) is Closure:
        return LightUserdata(function.upvalues[position].id)
    return LightUserdata(abs(function.id) + (position + 1 << 40))


@library.function("upvaluejoin")
def upvaluejoin(fn: Native, *arguments: Value) -> Value:
    target, target_number, source, source_number = (*arguments, *[ABSENT] * 4)[:4]
    if (to := _upvalue_position(target, target_number, 1)) is None:
        raise argument_error(2, "invalid upvalue index")
    if (of := _upvalue_position(source, source_number, 3)) is None:
        raise argument_error(4, "invalid upvalue index")
    for position, function in ((1, target), (3, source)):
        if type(function) is not Closure:
            raise argument_error(position, "Lua function expected")
    target.routine.deoptimize()
    _replace_upvalue(fn.vm, target, to, source.upvalues[of])
    for listener in fn.vm.listeners:
        listener.upvalue_joined(target, to)
    return ()


@library.function("sethook")
def sethook(fn: Native, *arguments: Value) -> Value:
    vm, heap = fn.vm, fn.vm.heap
    thread, skipped, (function, mask, count) = _thread_first(vm, arguments)
    hook = None
    if function is not None and function is not ABSENT:
        mask = check_string(mask, skipped + 2)
        check_function(function, skipped + 1)
        hook = hooks.Hook(mask, optional_integer(count, skipped + 3, 0))
    functions = vm.registry.get(hooks.HOOKS_KEY)
    if type(functions) is not Table:
        functions = heap.new_table()
        functions.set(heap, "__mode", "k")
        functions.meta = functions
        vm.registry.set(heap, hooks.HOOKS_KEY, functions)
    functions.set(heap, thread, None if hook is None else function)
    was_watching = vm.watching
    thread.hook = hook if hook is not None and (hook.mask or hook.count) else None
    vm.refresh_watching()
    # Nobody was watching when this call began, so nobody else will announce its return.
    if not was_watching and (hook := hooks.active_hook(vm)) is not None and "r" in hook.mask:
        hooks.call_hook(vm, "return")
    return ()


@library.function("gethook")
def gethook(fn: Native, *arguments: Value) -> Value:
    thread = _thread_first(fn.vm, arguments)[0]
    if thread.hook is None:
        return None
    return hooks.hook_function(fn.vm, thread), thread.hook.mask, thread.hook.count


@library.function("traceback")
def traceback(fn: Native, *arguments: Value) -> Value:
    vm = fn.vm
    thread, skipped, (message, level, _) = _thread_first(vm, arguments)
    if message is None or message is ABSENT:
        heading = ""
    elif type(message) in (str, int, float):
        heading = check_string(message, skipped + 1) + "\n"
    else:
        return message
    level = optional_integer(level, skipped + 2, int(thread is vm.thread))
    stack = islice(frames.of_thread(vm, thread), level, None) if level >= 0 else iter(())
    return vm.heap.new_string(heading + tracebacks.text(tracebacks.entries(vm, stack)))


@library.function("getmetatable")
def getmetatable(fn: Native, value: Value = ABSENT, *_: Value) -> Value:
    return value.meta if type(value) is Table else fn.vm.metatable(check_any(value, 1))


@library.function("setmetatable")
def setmetatable(fn: Native, value: Value = ABSENT, meta: Value = ABSENT, *_: Value) -> Value:
    if meta is not None and type(meta) is not Table:
        raise type_error(meta, 2, "nil or table")
    fn.vm.set_metatable(value, meta)
    return value


@library.function("getregistry")
def getregistry(fn: Native, *_: Value) -> Value:
    return fn.vm.registry


@library.function("getuservalue")
def getuservalue(fn: Native, value: Value = None, number: Value = None, *_: Value) -> Value:
    """Files, the only userdata there are, have no user values."""
    optional_integer(number, 2, 1)
    return None


@library.function("setuservalue")
def setuservalue(
    fn: Native, userdata: Value = ABSENT, value: Value = ABSENT, number: Value = None, *_: Value
) -> Value:
    optional_integer(number, 3, 1)
    if type(userdata) is not Userdata:
        raise type_error(userdata, 1, "userdata")
    check_any(value, 2)
    return None


@library.function("debug")
def debug(fn: Native, *_: Value) -> Value:
    """Run each line that the user types, until `cont`."""
    vm = fn.vm
    while True:
        say(vm.host.stderr, "lua_debug> ")
        command = from_bytes(vm.host.stdin.readline())
        if command in ("", "cont\n"):
            return ()
        try:
            chunk = vm.instantiate(compiler.compile_chunk(command, "=(debug command)", vm.dialect))
        except LuaSyntaxError as error:
            outcome: tuple[Value, ...] = FALSE, error.message
        else:
            outcome = protection.try_call(vm, chunk, ())
        if outcome[0] is FALSE:
            say(vm.host.stderr, vm.tostring(outcome[1]) + "\n")
