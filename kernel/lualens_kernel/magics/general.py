"""The magics that any kernel has: variables, timing, files, limits and help."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lualens import messages
from lualens.messages import message, template
from lualens.observe.values import is_identifier
from lualens.scalars import from_text, to_text
from lualens.stdlib.system import from_system
from lualens.vm import entry
from lualens.vm.values import TYPE_NAMES, type_name
from lualens_kernel.errors import UsageError, known_language
from lualens_kernel.files import write_files
from lualens_kernel.magics.registry import cell_magic, line_magic
from lualens_kernel.session.pretty_print import PrettyPrinter, quote
from lualens_kernel.session.session import Body, Session

MAX_LISTED_VARIABLES = 500
_UNITS = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?) *([KMGT]?)(?:I?B)?", re.IGNORECASE | re.ASCII)
_SMALLEST_MEMORY_LIMIT = 2**20


def no_arguments(spelling: str, arguments: str) -> None:
    if arguments:
        raise UsageError(f"{spelling} takes no arguments, but was given: {arguments}")


def _table(rows: list[tuple[str, ...]]) -> str:
    from lualens_kernel.render.theme import in_columns

    return "\n".join(in_columns(rows))


@line_magic("who", usage="%who [TYPE ...]")
def who(session: Session, arguments: str) -> None:
    """List your top-level locals and globals, with their values.

    Name types, such as `function` or `table`, to list only those. No metamethod is run.
    """
    types = arguments.split()
    for wanted in types:
        if wanted not in TYPE_NAMES.values():
            known = ", ".join(dict.fromkeys(TYPE_NAMES.values()))
            raise UsageError(f"'{wanted}' is not one of Lua's types: {known}")
    variables = [(name, "local", value) for name, value in session.notebook.variables().items()]
    variables += [
        (name, "global", value)
        for name, value in session.vm.globals.items()
        if type(name) is str and not session.is_standard_global(name, value)
    ]
    variables = [entry for entry in variables if not types or type_name(entry[2]) in types]
    rows: list[tuple[str, ...]] = [
        (
            name if is_identifier(name) else quote(name, 30),
            scope,
            type_name(value),
            PrettyPrinter(session.vm, allowance=20).brief(value),
        )
        for name, scope, value in variables[:MAX_LISTED_VARIABLES]
    ]
    session.say(_table(rows) or message("No variables."))
    if len(variables) > len(rows):
        session.say(message("... and {count:,} more", count=len(variables) - len(rows)))


@line_magic("reset", usage="%reset")
def reset(session: Session, arguments: str) -> None:
    """Forget every variable and start a new Lua state.

    Finalizers run and open files are closed. Limits, %diagrams and %language stay.
    """
    no_arguments("%reset", "" if arguments == "-f" else arguments)  # IPython needs the -f.
    session.reset()


@cell_magic("time", usage="%%time")
def timed(session: Session, arguments: str, body: Body) -> None:
    """Run the cell, and say how long it took."""
    from lualens_kernel.session.timing import duration

    no_arguments("%%time", arguments)
    processor, wall = time.process_time(), time.perf_counter()
    body.run()
    processor, wall = time.process_time() - processor, time.perf_counter() - wall
    session.say(
        message(
            "CPU time: {processor}, wall time: {wall}",
            processor=duration(processor),
            wall=duration(wall),
        )
    )


@contextlib.contextmanager
def _file(name: str, verb: str) -> Iterator[Path]:
    try:
        yield Path(os.path.expanduser(name))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise UsageError(f"cannot {verb} {name}: {cause}") from None


@line_magic("run", usage="%run FILE [ARGUMENT ...]")
def run(session: Session, arguments: str) -> None:
    """Run a Lua file as if it were a cell, so that its top-level locals stay.

    The file's name and arguments are put in the global `arg`. The .lua may be left off.
    Running the same file again is like running a cell again: its locals are the same variables.
    """
    words = session.split_words(arguments)
    if not words:
        raise UsageError("usage: %run FILE [ARGUMENT ...]")
    with _file(words[0], "read") as path:
        if not path.is_file() and Path(f"{path}.lua").is_file():
            path = Path(f"{path}.lua")
        text = path.read_bytes().decode("utf-8-sig", "surrogateescape")
        identity = path.resolve()

    def run_file() -> None:
        prototype = session.compile(re.sub(r"\A#.*", "", text), f"@{path}")
        vm = session.vm
        arg = vm.heap.new_table()
        vm.globals.set(vm.heap, "arg", arg)
        for index, word in enumerate([str(path), *words[1:]]):
            arg.set(vm.heap, index, from_text(word))
        session.run_chunk(prototype, tuple(map(from_text, words[1:])))
        session.reach_end()

    session.as_cell(identity, f"@{path}", run_file)


@dataclass
class _Folders:
    survives_reset = True
    previous: str | None = None


@line_magic("cd", usage="%cd [FOLDER | -]")
def change_folder(session: Session, arguments: str) -> None:
    """Change the working folder, or with no argument show it. `%cd -` goes back.

    File names, `require` and child processes all start from there.
    """
    folders = session.state(_Folders)
    is_quoted = arguments.startswith(("'", '"'))
    name = " ".join(session.split_words(arguments)) if is_quoted else arguments
    if arguments == "-":
        if folders.previous is None:
            raise UsageError(message("%cd has no earlier folder to go back to"))
        name = folders.previous
    with _file(name or os.curdir, "change to") as path:
        left = None
        with contextlib.suppress(FileNotFoundError):  # It may have been deleted.
            left = os.getcwd()
        os.chdir(path)
        os.environ["PWD"] = os.getcwd()
    if name:
        folders.previous = left
    session.say(to_text(from_system(os.environ["PWD"])))


@line_magic("reload", usage="%reload [NAME]")
def reload(session: Session, arguments: str) -> None:
    """Load the modules whose files have changed again, or the one named.

    A module's table, classes and functions keep their identity, so your variables and instances get
    the new code. Its own variables start afresh. A `require` at the top level of a cell does this
    too.
    """
    modules, words = session.reloading.modules, session.split_words(arguments)
    if len(words) > 1:
        raise UsageError("usage: %reload [NAME]")
    chosen = modules.changed()
    if words:
        name = from_text(words[0])
        dotted = re.sub(r"[/\\]", ".", name.removesuffix(".lua"))
        if (module := modules.find(name) or modules.find(dotted)) is None:
            known = ", ".join(to_text(one.name) for one in modules.loaded()) or "none"
            raise UsageError(f"'{words[0]}' is not among the modules loaded from files: {known}")
        chosen = [module]
    if not chosen:
        session.say(message("No loaded module has changed."))
    entry.run_for_host(session.vm, lambda: modules.reload(chosen, lambda _: True))


@cell_magic("writefile", usage="%%writefile [-a] FILE")
def writefile(session: Session, arguments: str, body: Body) -> None:
    """Write the rest of the cell to a file, or with -a add it to the end."""
    words = session.split_words(arguments)
    names = [word for word in words if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("usage: %%writefile [-a] FILE (put a name with spaces in quotes)")
    appends = len(names) < len(words)
    text = body.text if body.text.endswith("\n") or not body.text else body.text + "\n"
    with _file(names[0], "write") as path:
        done = template("Appended to {file}") if appends else template("Overwrote {file}")
        done = done if path.exists() else template("Wrote {file}")
        write_files([(path, text.encode())], append=appends)
    session.say(message(done, file=names[0]))


def _size(amount: int) -> str:
    unit = max((unit for unit in _UNITS if _UNITS[unit] <= max(amount, 1)), key=_UNITS.__getitem__)
    return f"{amount / _UNITS[unit]:.4g} {unit}B"


@line_magic("limits", usage="%limits [memory SIZE | output SIZE | displays COUNT]")
def limits(session: Session, arguments: str) -> None:
    """Show the limits on memory and output, or change one.

    memory    the size of Lua's heap, as collectgarbage("count") measures it
    output    how much text one cell may show
    displays  how many pictures and other displays one cell's Lua code may show

    A size is written like 500K, 64M or 2G.
    """
    heap, output = session.vm.heap, session.output
    if arguments:
        name, *rest = arguments.split(maxsplit=1)
        size = _SIZE.fullmatch("".join(rest))
        if name not in ("memory", "output", "displays") or size is None:
            raise UsageError(f"usage: {session.magics['%limits'].usage}, as in %limits memory 2G")
        amount = int(float(size[1]) * _UNITS[size[2].upper()])
        if name == "output":
            output.text_limit = amount
        elif name == "displays":
            output.display_limit = amount
        elif amount < _SMALLEST_MEMORY_LIMIT:
            raise UsageError(f"{_size(amount)} is too little memory: give a unit, as in 2G")
        else:
            heap.limit = amount
    rows: list[tuple[str, ...]] = [
        ("memory", _size(heap.limit)),
        ("output", message("{amount} a cell", amount=_size(output.text_limit))),
        ("displays", message("{amount} a cell", amount=messages.grouped(output.display_limit))),
    ]
    session.say(_table(rows))


@line_magic("language", usage="%language [en | es]")
def language(session: Session, arguments: str) -> None:
    """Choose the language of pictures, traces, notes and hints, or show it.

    en is English and es is Spanish. Lua's own messages and names stay as Lua gives them.
    """
    if not arguments:
        session.say(session.language)
        return
    session.language = known_language(arguments)
    messages.use_language(session.language)


@line_magic("help", usage="%help [NAME]")
def show_help(session: Session, arguments: str) -> None:
    """List the magics, or explain a magic, a library function or one of your variables."""
    if arguments:
        from lualens_kernel.assist.inspection import explain

        session.say(explain(session, arguments, in_full=True))
        return
    magics = session.magics.all()
    session.say(_table([(m.spelling, m.description.partition("\n")[0]) for m in magics]))
    session.say(
        "\n%help NAME, NAME? or Shift-Tab explains a magic, a library function or a variable.\n"
        "%help lualens describes drawing and rich output from Lua."
    )
