"""The Lua module `lualens` under `lualens run`, where it has only `breakpoint`."""

from lualens.debugging.debugger import Debugger
from lualens.gc.heap import State
from lualens.scalars import Value
from lualens.stdlib import files
from lualens.vm.native import Library, Native
from lualens_kernel.session import prompt


def library(vm: State) -> Library:
    module, debugger, host = Library(), Debugger(vm), vm.host

    def write(text: str) -> None:
        files.flush_all()
        host.stdout.flush()
        host.stderr.write(text.encode(errors="replace"))
        host.stderr.flush()

    def ask(text: str) -> str | None:
        write(text)
        line: bytes = host.stdin.readline()
        return line.decode(errors="replace") if line else None

    def say(text: str) -> None:
        write(f"{text}\n")

    @module.function("breakpoint")
    def stop_here(_: Native, *rest: Value) -> Value:
        from lualens_kernel.render.forms import in_words

        console = prompt.Console(ask, say, lambda picture: say(in_words(picture.drawing)))
        return prompt.stop_here(debugger, console)

    return module
