"""`lualens run`: a script, run as the `lua` command would run it.

The options are read by hand, as `lua` reads them: they take effect in order, and everything after
the script's name belongs to the script.

Programs start the Lua that runs them by the first word in `arg`. So that word is a command of its
own for each dialect, `lualens-5.5` or `lualens-5.4`, which stands for `lualens run --lua VERSION`.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
from typing import IO, Any, Final, TextIO

from lualens.dialect import DIALECTS, LUA_55
from lualens.gc.heap import State
from lualens.scalars import Value, from_text, to_bytes, to_text
from lualens.state import new_machine
from lualens.stdlib import files, loading, package
from lualens.stdlib.system import from_system
from lualens.vm import interrupts
from lualens.vm.errors import Failure, LuaError, LuaExit
from lualens.vm.host import Host
from lualens.vm.table import Table
from lualens_kernel import __version__

USAGE: Final = """\
usage: lualens run [OPTIONS] [SCRIPT [ARGUMENTS]]

  --lua VERSION   5.5 (the default) or 5.4
  --memory MB     the limit on Lua's memory, in megabytes
  --profile FILE  write a profile: .html, .svg, .png, .pdf, .dot, .txt, .json or .folded
  -e CODE         run CODE
  -l [NAME=]MOD   require MOD into the global NAME, or MOD
  -v              show the version
  -E              ignore LUA_INIT, LUA_PATH and LUA_CPATH
  -W              turn warnings on
  --              what follows is the script, even if it starts with "-"
  -               the script is standard input, as it is without SCRIPT, -e and -v"""

_WAITING_BYTES: Final = 2 << 20  # Nobody looks at this collector, so its garbage may wait.


class UsageError(Exception):
    pass


class Invocation:
    """What a command line asks for."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = list(arguments)  # without --lua and --profile, once they are read
        self.dialect = LUA_55
        self.megabytes: int | None = None
        self.profile: str | None = None
        self.options: list[tuple[str, str]] = []  # lua's own, in order, each with its argument
        self.script_at = 0
        while self.script is not None and self._read_option(self.script):
            pass

    def _read_option(self, word: str) -> bool:
        """False when the options have ended."""
        if word == "-" or not word.startswith("-"):
            return False
        start = self.script_at
        self.script_at += 1
        option, _, attached = word.partition("=") if word[1] == "-" else (word[:2], "", word[2:])
        if option == "--lua":
            version = attached or self._argument_of(option)
            if version not in DIALECTS:
                raise UsageError(f"unknown version '{version}': choose {' or '.join(DIALECTS)}")
            self.dialect = DIALECTS[version]
        elif option == "--profile":
            self.profile = attached or self._argument_of(option)
        elif option == "--memory":
            size = attached or self._argument_of(option)
            if not size.isdecimal() or not int(size):
                raise UsageError(f"'--memory' needs a number of megabytes, not '{size}'")
            self.megabytes = int(size)
        elif option in ("-e", "-l"):
            self.options.append((option, attached or self._argument_of(option)))
        elif word in ("-v", "-E", "-W", "-h", "--help", "--"):
            self.options.append((word, ""))
        elif word == "-i":
            raise UsageError("there is no '-i': for a prompt, run jupyter console --kernel lualens")
        else:
            raise UsageError(f"unrecognized option '{word}'")
        if option in ("--lua", "--profile"):  # The script's `arg` does not have them.
            del self.arguments[start : self.script_at]
            self.script_at = start
        return word != "--"

    def _argument_of(self, option: str) -> str:
        if self.script_at == len(self.arguments):
            raise UsageError(f"'{option}' needs argument")
        self.script_at += 1
        return self.arguments[self.script_at - 1]

    def has(self, *wanted: str) -> bool:
        return any(option in wanted for option, _ in self.options)

    @property
    def script(self) -> str | None:
        return self.arguments[self.script_at] if self.script_at < len(self.arguments) else None

    @property
    def reads_standard_input(self) -> bool:
        if self.script is None:
            return not self.has("-e", "-v")
        return self.script == "-" and not self.has("--")


def main(argv: list[str]) -> int:
    try:
        invocation = Invocation(argv)
    except UsageError as error:
        print(f"lualens: {error}\n{USAGE}", file=sys.stderr)
        return 1
    if invocation.has("-h", "--help") or (not invocation.arguments and os.isatty(0)):
        print(USAGE)
        return 0
    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # End quietly under `| head`.
    gc.disable()  # The machine calls Python's collector itself, when that is worth it.
    host = Host(_reopen(sys.stdin, "rb"), _reopen(sys.stdout, "wb"), _reopen(sys.stderr, "wb"))
    vm = new_machine(invocation.dialect, host)
    if invocation.megabytes is not None:
        vm.heap.limit = invocation.megabytes << 20
    try:
        with interrupts.handling(vm):
            if invocation.profile is None:
                vm.heap.collector.waiting_bytes = _WAITING_BYTES
                return _run_and_close(vm, invocation)
            from lualens_kernel.cli.profile import run_profiled

            return run_profiled(vm, invocation.profile, lambda: _run_and_close(vm, invocation))
    finally:
        files.flush_all()
        gc.freeze()  # Nor need Python take the heap apart before the process ends.


def as_lua_55() -> int:
    return main(["--lua", "5.5", *sys.argv[1:]])


def as_lua_54() -> int:
    return main(["--lua", "5.4", *sys.argv[1:]])


def _own_command(version: str) -> str:
    """It is installed beside whichever of our commands was started."""
    folder, started = os.path.split(sys.argv[0])
    return os.path.join(folder if started.startswith("lualens") else "", f"lualens-{version}")


def _reopen(stream: TextIO | None, mode: str) -> IO[Any]:
    """A standard stream, buffered whatever Python's options say. The shell may have closed it."""
    return open(os.devnull, mode) if stream is None else open(stream.fileno(), mode, closefd=False)


def _run_and_close(vm: State, invocation: Invocation) -> int:
    # In `lua` too, a C function lies under the main chunk. Scripts count the levels below them to
    # learn whether they are run or required.
    def launch(_fn: Value, *_: Value) -> Value:
        _run(vm, invocation)
        return ()

    status = 0
    try:
        vm.protect(vm.heap.new_native("?", launch))
    except LuaExit as request:
        if not request.close:
            return request.status & 0xFF
        status = request.status
    except Failure as failure:
        _report(vm, failure)
        status = 1
    try:
        vm.close()
    except LuaExit as request:
        status = request.status
    except Failure as failure:
        _report(vm, failure)
    return status & 0xFF


def _run(vm: State, invocation: Invocation) -> None:
    words = [*map(from_system, [_own_command(vm.dialect.version), *invocation.arguments])]
    script_at = 0 if invocation.script is None else invocation.script_at + 1
    table = vm.heap.new_sequence(words[script_at + 1 :], script_at + 1)
    for index, word in enumerate(words[: script_at + 1], -script_at):
        table.set(vm.heap, index, word)
    vm.globals.set(vm.heap, "arg", table)
    loader = vm.heap.new_native("lualens", lambda _fn, *_: _open_module(vm))
    vm.registry.get("_PRELOAD").set(vm.heap, "lualens", loader)
    vm.heap.collector.set_generational(True)  # as `lua` does

    if invocation.has("-v"):
        vm.host.stdout.write(f"Lua {vm.dialect.version} (lualens {__version__})\n".encode())
    if invocation.has("-E"):
        package.set_paths(vm, vm.loaded.get("package"), from_environment=False)
    elif variable := package.lua_variable(vm, "LUA_INIT"):
        name, code = variable
        if code.startswith("@"):
            vm.call(loading.load_file(vm, code[1:]), ())
        else:
            vm.call(loading.load_chunk(vm, code, "=" + name), ())
    for option, argument in invocation.options:
        if option == "-e":
            vm.call(loading.load_chunk(vm, from_system(argument), "=(command line)"), ())
        elif option == "-l":
            _require(vm, from_system(argument))
        elif option == "-W":
            vm.warnings_on = True
    if invocation.script is not None or invocation.reads_standard_input:
        function = loading.load_file(
            vm, None if invocation.reads_standard_input else words[script_at]
        )
        vm.call(function, () if invocation.script is None else _script_arguments(vm))


def _open_module(vm: State) -> Value:
    from lualens_kernel.cli import terminal

    return terminal.library(vm).open(vm)


def _require(vm: State, request: str) -> None:
    name, is_named, module = request.partition("=")
    if not is_named:
        name, module = request.partition("-")[0], request
    vm.assign(vm.globals, name, vm.call_for_value(vm.index(vm.globals, "require"), (module,)))


def _script_arguments(vm: State) -> tuple[Value, ...]:
    """They come from `arg`, which the options may have changed."""
    table = vm.index(vm.globals, "arg")
    if type(table) is not Table:
        raise LuaError("'arg' is not a table")
    return tuple(table.get(index + 1) for index in range(vm.border(table)))


def _hint(vm: State, failure: LuaError) -> str:
    with contextlib.suppress(OSError):  # The script may have used up the open files.
        from lualens_kernel.session import hints

        context = hints.Context(vm, {}, ())
        return hints.for_error(to_text(failure.message), failure.traceback, context)
    return ""


def _report(vm: State, failure: Failure) -> None:
    text = f"lualens: {failure.message}\n"
    value = failure.value if isinstance(failure, LuaError) else ""
    speaks_for_itself = type(value) is not str and vm.metafield(value, "__tostring") is not None
    # With only the launcher on the stack, no Lua code was running: the script did not load.
    if len(failure.traceback) > 1 and not speaks_for_itself:
        text += failure.traceback_text + "\n"
    if isinstance(failure, LuaError) and (hint := _hint(vm, failure)):
        text += f"hint: {from_text(hint)}\n"
    files.flush_all()
    with contextlib.suppress(OSError):
        vm.host.stderr.write(to_bytes(text))
        vm.host.stderr.flush()
