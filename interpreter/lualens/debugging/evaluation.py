"""Running typed text as if it stood where a call has stopped.

It is compiled as a function whose upvalues are the variables that it names. A variable that has an
upvalue lends it. Any other is copied into one, and copied back if the text assigns to it.
"""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Final

from lualens.compiler import compile_chunk
from lualens.compiler.bytecode import Op, Prototype
from lualens.debugging.aside import uncounted
from lualens.debugging.outer_names import outer_names
from lualens.debugging.stack import Level, Variable, top_level
from lualens.dialect import Dialect
from lualens.scalars import Value
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm import frames, upvalues
from lualens.vm.errors import LuaError
from lualens.vm.execution.routine import Routine
from lualens.vm.functions import Closure
from lualens.vm.objects import OFF_HEAP, WHITE, Site
from lualens.vm.upvalues import Upvalue

if TYPE_CHECKING:
    from lualens.gc.heap import State

_CHUNK_NAME: Final = "=expression"
_WORD: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MOST_KEPT: Final = 64


class Evaluator:
    def __init__(self, vm: State) -> None:
        self._vm = vm
        # A breakpoint's condition runs again and again.
        self._routine = functools.lru_cache(_MOST_KEPT)(functools.partial(Routine, vm))

    def evaluate(self, level: Level, text: str) -> tuple[Value, ...]:
        """An expression list or statements. Raises LuaSyntaxError, or as `Machine.protect` does."""
        vm, scope = self._vm, level.scope()
        words = dict.fromkeys(("_ENV", *_WORD.findall(text)))
        outside = _from_outside(level, [word for word in words if word not in scope])
        scope = {name: one for name in words if (one := scope.get(name) or outside.get(name))}
        declared = tuple((name, bool(one and one.is_constant)) for name, one in scope.items())
        prototype = _compile(text, declared, vm.dialect)
        used = [scope[one.name or ""] for one in prototype.upvalues]
        for one in used:
            if one.value is _OUT_OF_REACH:
                raise _refusal(f"'{one.name}' is out of reach: this function does not capture it")
        held, count = vm.thread.held, len(vm.thread.held)
        try:
            with uncounted(vm):
                closure = self._closure(prototype, used)
            captured = closure.upvalues[:]
            try:
                return _call(vm, closure, level.frame.varargs())
            finally:
                for one, upvalue in zip(used, captured, strict=True):
                    if one.upvalue is None and upvalue.value is not one.value:
                        _assign(level, one, upvalue.value, is_own=one.name not in outside)
        finally:
            del held[count:]

    def _closure(self, prototype: Prototype, used: list[Variable]) -> Closure:
        """One that only reads is kept off the heap, so that ids and "count" stay as they were."""
        heap, routine = self._vm.heap, self._routine(prototype)
        only_reads = not prototype.children and all(i.op is not Op.SETUPVAL for i in prototype.code)
        if only_reads:
            closure = Closure()
            closure.color, closure.id, closure.site, closure.size = WHITE, OFF_HEAP, routine.site, 0
            closure.routine, closure.code, closure.upvalues = routine, routine.code, []
        else:
            closure = heap.new_closure(routine, [])
        self._vm.thread.held.append(closure)
        for variable in used:
            if (upvalue := variable.upvalue) is None:
                site = Site(prototype, 0, variable.name)
                if only_reads:
                    upvalue = Upvalue()
                    upvalue.color, upvalue.id, upvalue.site, upvalue.size = WHITE, OFF_HEAP, site, 0
                    upvalue.store, upvalue.position = [variable.value], 0
                else:
                    upvalue = heap.new_upvalue([variable.value], 0, site)
                upvalue.closed_by = upvalues.BORN_CLOSED
            closure.upvalues.append(upvalue)
        return closure


_OUT_OF_REACH: Final[Value] = object()


def _from_outside(level: Level, names: list[str]) -> dict[str, Variable]:
    """Those of these names that are not globals, though the call has no such variable."""
    vm = level.vm
    found = {"_ENV": Variable("_ENV", vm.globals, is_constant=True)}
    if vm.globals.get("lualens") is None and "lualens" in names:
        if vm.loaded.get("lualens") is None and vm.registry.get("_PRELOAD").get("lualens"):
            _call(vm, vm.globals.get("require"), ("lualens",))
        found["lualens"] = Variable("lualens", vm.loaded.get("lualens"), is_constant=True)
    assert level.prototype is not None
    if not (level.prototype.chunk_name or "").startswith("@") or level.is_cell:
        found |= {one.name: one for one in top_level(vm) if one.name in names}
    for name, outer in outer_names(level.prototype, level.frame.line).items():
        if outer.is_folded:
            found[name] = Variable(name, outer.constant, is_constant=True)
        elif not (outer.is_top_level and name in found):
            found[name] = Variable(name, _OUT_OF_REACH)
    return {name: found[name] for name in names if name in found}


def _refusal(message: str) -> LuaError:
    error = LuaError(message)
    error.message = message
    return error


@functools.lru_cache(_MOST_KEPT)
def _compile(text: str, declared: tuple[tuple[str, bool], ...], dialect: Dialect) -> Prototype:
    """`declared` has each name, and whether it is a constant."""
    try:
        compile_chunk(body := f"return {text}", _CHUNK_NAME, dialect)
    except LuaSyntaxError as as_expression:
        try:
            compile_chunk(body := text, _CHUNK_NAME, dialect)
        except LuaSyntaxError as as_statements:
            got_further = as_expression.offset - len("return ") > as_statements.offset
            raise (as_expression if got_further else as_statements) from None
    names = ", ".join(name + " <const>" * is_constant for name, is_constant in declared)
    source = f"local {names} = ...; return function(...) {body}\nend"
    return compile_chunk(source, _CHUNK_NAME, dialect).children[0]


@frames.role(frames.CALLS_HOOK)
def _call(vm: State, function: Value, arguments: tuple[Value, ...]) -> tuple[Value, ...]:
    """As in a hook, no other hook is called, and nothing can yield. Nor does a trace follow it."""
    thread, was_in_hook, followers = vm.thread, vm.thread.in_hook, vm.followers
    try:
        thread.in_hook = True
        for follower in followers:
            vm.remove_listener(follower)
        vm.refresh_watching()
        with vm.boundary(), uncounted(vm):
            return vm.protect(function, arguments)
    finally:
        thread.in_hook = was_in_hook
        for follower in followers:
            vm.add_listener(follower)
        vm.refresh_watching()


def _assign(level: Level, variable: Variable, value: Value, is_own: bool) -> None:
    assert variable.register is not None
    if not is_own:
        level.vm.notebook.slots[variable.register] = value
        return
    level.frame.set_register(variable.register, value)
