"""A notebook's state, and what it means to run a cell. It knows Jupyter's messages but no sockets.

A cell is stretches of Lua between magic lines. Each stretch runs as a chunk in the notebook's
frame, and the first failure ends the cell. A `%%` magic is handed the rest of the cell as a `Body`.

Interrupts are let in only inside `attempt`, so that whenever one comes, the cell is wound up and
answered.
"""

import contextlib
import gc
import re
import shlex
import threading
from collections.abc import Callable, Container, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from lualens import messages
from lualens.compiler.bytecode import Prototype
from lualens.dialect import Dialect
from lualens.editing.top_level import Run
from lualens.messages import message, template
from lualens.notebook import Notebook
from lualens.observe.paths import Paths
from lualens.scalars import Value, from_text
from lualens.state import new_machine
from lualens.stdlib import files, processes
from lualens.vm import interrupts
from lualens.vm.errors import Interrupted, LuaExit
from lualens.vm.host import Host
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens_kernel.errors import UsageError
from lualens_kernel.session import cell_parser, notes
from lualens_kernel.session.failures import Failure, LastError, describe, syntax_errors_in
from lualens_kernel.session.magic_table import MagicTable
from lualens_kernel.session.output import Content, Output, Stream
from lualens_kernel.session.pictures import Pictures, PictureSettings
from lualens_kernel.session.reloading import Reloading
from lualens_kernel.session.results import Presenter
from lualens_kernel.session.stdin import Stdin

if TYPE_CHECKING:
    from lualens.debugging.debugger import Debugger

State = TypeVar("State")

MAX_STACKED_MAGICS = 20
_NO_DIAGRAM = template("[No diagram: {reason}]")
_NO_NOTES = template("[No notes: {reason}]")
_WORTH_FREEING = 2**20  # bytes
_INTERRUPTS = (KeyboardInterrupt, Interrupted)
# `name?` or `?name`, with two marks for more detail.
QUESTION = re.compile(r"\?\??%{0,2}[\w.:]+|%{0,2}[\w.:]+\?\??")


class Frontend(Protocol):
    def publish(self, kind: str, content: Content) -> None:
        """Deliver one of Jupyter's output messages."""

    def catch_up(self) -> None:
        """Wait, if messages are being published faster than they can be taken."""

    def read_line(self, prompt: str) -> str | None:
        """Ask the user for a line. None means that there is nobody to ask."""


@dataclass
class Outcome:
    """What the reply to a cell says."""

    failure: Failure | None = None
    result: str | None = None
    pages: list[str] = field(default_factory=list)
    expressions: dict[str, Content] = field(default_factory=dict)


class Body(NamedTuple):
    """A cell, or what is left of one after a `%%` magic."""

    session: "Session"
    text: str
    first_line: int = 1
    depth: int = 0

    @property
    def chunk_name(self) -> str:
        return f"=In[{self.session.count}]"

    @property
    def source(self) -> str:
        """The Lua alone, on the lines that it has in the cell."""
        return "\n" * (self.first_line - 1) + cell_parser.without_magics(self.text)

    @property
    def starts_with_cell_magic(self) -> bool:
        first = next(cell_parser.split(self.text), None)
        return isinstance(first, cell_parser.MagicLine) and first.takes_cell

    @property
    def has_reset(self) -> bool:
        pieces = cell_parser.split(self.text)
        return any(isinstance(one, cell_parser.MagicLine) and one.name == "reset" for one in pieces)

    def compile(self) -> Prototype:
        return self.session.compile(self.source, self.chunk_name)

    def run(self) -> bool:
        """Run it, show its result or its error, and say whether it reached its end."""
        return self.session.attempt(self._run_pieces)

    def _run_pieces(self) -> None:
        session = self.session
        ahead = cell_parser.DeclarationsAhead(self.text, self.first_line, session.dialect)
        for piece in cell_parser.split(self.text, self.first_line):
            if isinstance(piece, cell_parser.Code):
                source = "\n" * (piece.line - 1) + piece.text
                ahead.line = piece.line
                session.run_chunk(session.compile(source, self.chunk_name, ahead))
            elif not piece.takes_cell:
                session.magic_line = piece.line
                session.magics[f"%{piece.name}"].function(session, piece.arguments)
                if session.has_stopped:
                    return
            elif self.depth >= MAX_STACKED_MAGICS:
                raise UsageError(f"a cell can have at most {MAX_STACKED_MAGICS} %% magics")
            else:
                rest = Body(session, self.text[piece.end :], piece.line + 1, self.depth + 1)
                session.magics[f"%%{piece.name}"].function(session, piece.arguments, rest)
                return
        session.reach_end()


class Session:
    def __init__(self, dialect: Dialect, frontend: Frontend, magics: MagicTable) -> None:
        self.dialect = dialect
        self.magics = magics
        self.language: str = messages.ENGLISH
        self.count = 0
        self.magic_line = 0  # of the last `%` magic to start, in its cell
        self.output = Output(frontend.publish, frontend.catch_up)
        self.interrupted = False  # the present cell was
        self.interrupt_is_waiting = False  # one came just before the cell began
        self._frontend = frontend
        self._stdin = Stdin(self.ask)
        self._outcome = Outcome()
        self.has_stopped = False
        self._picture_settings = PictureSettings()
        self._states: dict[type, Any] = {}
        self._handlers = contextlib.ExitStack()
        self._cell_id: str | None = None
        self.cell_texts: dict[str, list[str]] = {}  # by the name of their chunks
        self._debugger: Debugger | None = None
        self._dropped_bytes = 0  # of the machines that %reset has replaced
        self._start_machine()

    def _start_machine(self) -> None:
        streams = Stream(self.output, "stdout"), Stream(self.output, "stderr")
        self.vm = new_machine(self.dialect, Host(self._stdin, *streams, pipes_children=True))
        self.notebook = Notebook(self.vm)
        self.reloading = Reloading(self)
        self.pictures = Pictures(self.vm, self.output, self._picture_settings)
        self.presenter = Presenter(self)
        self._has_opened_module = False
        loader = self.vm.heap.new_native("lualens", lambda _fn, *_: self._open_module())
        self.vm.registry.get("_PRELOAD").set(self.vm.heap, "lualens", loader)
        self._standard_globals = dict(self.vm.globals.items())
        self.last_error = LastError(self.vm)
        self.vm.add_listener(self.last_error)
        if self._debugger is not None:
            self._debugger.move_to(self.vm)

    @property
    def debugger(self) -> "Debugger":
        if self._debugger is None:
            from lualens.debugging.debugger import Debugger

            self._debugger = Debugger(self.vm)
        return self._debugger

    def _open_module(self) -> Value:
        from lualens_kernel.session import lua_module

        self._has_opened_module = True
        return lua_module.library(self).open(self.vm)

    # Running a cell

    @uninterruptible
    def execute(
        self,
        code: str,
        *,
        count: int,
        cell_id: str | None = None,
        silent: bool = False,
        expressions: dict[str, str] | None = None,
    ) -> Outcome:
        """`cell_id` is the same each time that a front end runs the same cell."""
        self.count, self._cell_id = count, cell_id
        with self._cell(silent=silent):
            if not silent:
                self.cell_texts.setdefault(f"=In[{count}]", []).append(code)
                may_ask = self._has_opened_module or "%" in code or "lualens" in code
                self._aside(partial(self.pictures.begin_cell, may_ask))
            if not self.has_stopped:
                self.as_cell(cell_id, f"=In[{count}]", partial(self._run_cell, code))
            if not silent:
                self._aside(self.reloading.end_cell, _NO_NOTES)
                self._aside(
                    partial(
                        self.pictures.end_cell, count, self.interrupted, self.failure is not None
                    )
                )
            if self.failure is None:
                for name, expression in (expressions or {}).items():
                    self._outcome.expressions[name] = self._user_expression(expression)
        return self._outcome

    @contextlib.contextmanager
    def _cell(self, *, silent: bool) -> Iterator[None]:
        self._outcome = Outcome()
        self.interrupted = self.has_stopped = False
        self._stdin.discard()
        self.output.begin_cell(silent=silent)
        with self._handlers, messages.in_language(self.language):
            self._handle_interrupts()
            try:
                yield
            finally:
                if self._debugger is not None:
                    self._debugger.end_run()
                self.output.end_cell()
        if self._dropped_bytes > _WORTH_FREEING:
            self._dropped_bytes = 0
            gc.collect()  # An old machine is full of cycles, and no memory limit counts it.

    def _handle_interrupts(self) -> None:
        if threading.current_thread() is threading.main_thread():
            self._handlers.enter_context(interrupts.handling(self.vm))

    @uninterruptible
    def as_cell(self, identity: Hashable | None, name: str, action: Callable[[], object]) -> None:
        """Do something whose top-level locals belong together, and are known by `identity`."""
        self.notebook.begin_run(identity, from_text(name))
        self.attempt(action)
        run = self.notebook.end_run()  # which is of another notebook, after a %reset
        self._aside(partial(_tell_leftovers, run, self), _NO_NOTES)

    def reach_end(self) -> None:
        """All of the cell has run, so whatever it has not declared is no longer its own."""
        self.notebook.top_level.runs[-1].reached_end = True

    def _run_cell(self, code: str) -> None:
        code = cell_parser.normalize(code)
        if self.interrupt_is_waiting:
            self.interrupt_is_waiting = False
            raise KeyboardInterrupt
        if QUESTION.fullmatch(code.strip()):
            subject = code.strip().strip("?")
            self._outcome.pages.append(self.magics.explain(self, subject, in_full="??" in code))
        else:
            self.reloading.begin_cell()
            Body(self, code).run()

    @uninterruptible
    def attempt(self, action: Callable[[], object]) -> bool:
        """Do part of the cell, and show what stops it. True if nothing has stopped the cell."""
        if problem := self._problem_with(action):
            self._stop(problem)
        return not self.has_stopped

    def _stop(self, problem: BaseException) -> None:
        self.has_stopped = True
        self.output.settle()
        if isinstance(problem, LuaExit) and problem.status == 0:
            self.warn(
                message("os.exit ended this cell. The kernel and your variables are still here.")
            )
        else:
            failure = describe(problem, self)
            self.output.send("error", failure.content())
            self._outcome.failure = self._outcome.failure or failure

    def _problem_with(self, action: Callable[[], object]) -> BaseException | None:
        try:
            _interruptibly(action)
        except BaseException as problem:
            self.interrupted |= isinstance(problem, _INTERRUPTS)
            return problem
        return None

    def _aside(self, action: Callable[[], None], loss: str = _NO_DIAGRAM) -> None:
        """Work on pictures or notes, whose failure is not the cell's."""
        problem = self._problem_with(action)
        if isinstance(problem, _INTERRUPTS):
            self._stop(problem)  # The cell must fail, or Run All would carry on.
        elif problem:
            self.warn(message(loss, reason=describe(problem, self).value))

    def _user_expression(self, expression: str) -> Content:
        data: Content = {"text/plain": ""}
        problem = self._problem_with(
            lambda: data.update(self.presenter.bundle(self.evaluate(expression)))
        )
        if problem is not None:
            return {"status": "error", **describe(problem, self).content()}
        return {"status": "ok", "data": data, "metadata": {}}

    def ask(self, prompt: str) -> str | None:
        self.output.flush()
        line = self._frontend.read_line(prompt)
        if line is None:
            self.warn(message("[There is no input box here, so the standard input is at its end.]"))
        return line

    # For magics

    @property
    def failure(self) -> Failure | None:
        return self._outcome.failure

    @property
    def printed(self) -> int:
        return self.output.printed

    def run_chunk(self, prototype: Prototype, arguments: tuple[Value, ...] = ()) -> None:
        """Run compiled Lua in the notebook's frame, and show what it returns."""
        values = self.notebook.run(prototype, *arguments)
        if values:
            data = self.presenter.bundle(values)
            self._outcome.result = data["text/plain"]
            self.output.settle()
            content = {"execution_count": self.count, "data": data, "metadata": {}}
            self.output.send("execute_result", content)

    def evaluate(self, expressions: str) -> tuple[Value, ...]:
        from lualens.debugging.aside import uncounted

        with syntax_errors_in(expressions), uncounted(self.vm):
            return self.notebook.evaluate(expressions)

    def compile(
        self, source: str, chunk_name: str, declared_later: Container[str] = ()
    ) -> Prototype:
        with syntax_errors_in(source):
            return self.notebook.compile(source, chunk_name, declared_later)

    @property
    def paths(self) -> Paths:
        return Paths(self.vm, self.notebook.variables())

    def is_standard_global(self, name: str, value: Value) -> bool:
        """The machine started with this global, and the user has not replaced it."""
        return self._standard_globals.get(name) is value

    def say(self, text: str) -> None:
        self.output.line("stdout", text)

    def warn(self, text: str) -> None:
        self.output.line("stderr", text)

    def state(self, kind: type[State]) -> State:
        """This session's one object of a class, made when first asked for."""
        if kind not in self._states:
            self._states[kind] = kind()
        state: State = self._states[kind]
        return state

    @staticmethod
    def split_words(arguments: str) -> list[str]:
        """Words, quoted if they have spaces. A backslash is itself, as in a Windows path."""
        words = shlex.shlex(arguments, posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""
        try:
            return list(words)
        except ValueError:
            raise UsageError(f"a quotation mark is not closed in: {arguments}") from None

    # Ending

    @uninterruptible
    def reset(self) -> None:
        """Close the machine and start a new one. Settings stay."""
        memory_limit = self.vm.heap.limit
        self._dropped_bytes += memory_limit - self.vm.heap.room
        self._close_machine()
        self._start_machine()
        self.vm.heap.limit = memory_limit
        self.notebook.begin_run(self._cell_id, f"=In[{self.count}]")
        self._handle_interrupts()
        self._states = {
            kind: state
            for kind, state in self._states.items()
            if getattr(kind, "survives_reset", False)
        }
        self._aside(self.pictures.begin_cell)  # The rest of the cell starts afresh.

    @uninterruptible
    def close(self) -> None:
        with self._cell(silent=True):
            self._close_machine()

    def _close_machine(self) -> None:
        # Jupyter soon kills a kernel that is closing, so data goes first and children come last.
        self._problem_with(files.flush_all)
        ending = processes.Ending(self.vm.host)
        self._finish(self.vm.close)
        self._problem_with(files.flush_all)
        self._finish(ending.wait)

    def _finish(self, action: Callable[[], object]) -> None:
        """An interrupt gives up on one finalizer or child. The rest is still done."""
        while isinstance(self._problem_with(action), _INTERRUPTS):
            self.warn(message("[A finalizer was interrupted.]"))


def _tell_leftovers(run: Run, session: Session) -> None:
    for note in notes.about_run(session.notebook.top_level, run):
        session.warn(note)


@interruptible
def _interruptibly(action: Callable[[], object]) -> None:
    action()
