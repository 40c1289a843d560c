"""JupyterLab's debugger panel: the Debug Adapter Protocol, as Jupyter carries it.

Requests arrive on the control thread, which answers those that need no look at the machine. The
others are jobs for the main thread, which does them between cells, or while it waits at a stop.
The control thread never waits for one, so an interrupt can end an expression that runs for ever.
"""

import logging
import queue
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Final, Protocol, TypeVar

from lualens.compiler.bytecode import Prototype
from lualens.debugging.debugger import MOST_LEVELS, Resume, Stop
from lualens.debugging.stack import Level, Variable, top_level
from lualens.messages import message
from lualens.observe.paths import NeedsLuaError, Paths
from lualens.observe.values import chunk_label, is_identifier
from lualens.scalars import Value, from_text, to_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm.errors import Failure, LuaExit
from lualens.vm.interrupts import interruptible, uninterruptible
from lualens_kernel.errors import UsageError
from lualens_kernel.jupyter import debugger_sources
from lualens_kernel.jupyter.debugger_sources import Sources
from lualens_kernel.jupyter.debugger_variables import VariableTree
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.session import inspecting
from lualens_kernel.session.output import Content
from lualens_kernel.session.pretty_print import PrettyPrinter
from lualens_kernel.session.session import Session

Kind = TypeVar("Kind")
Reply = Callable[[Content], None]

THREAD: Final = 1  # Coroutines are not threads here: one stack lists them all.
_WAKE_SECONDS: Final = 0.1  # On Windows, no interrupt ends a wait.
_EDIT_SECONDS: Final = 1.5
_MOST_FRAMES: Final = 200
_RESUMES: Final = {
    "continue": Resume.CONTINUE,
    "next": Resume.OVER,
    "stepIn": Resume.INTO,
    "stepOut": Resume.OUT,
}


class Connection(Protocol):
    @property
    def is_running(self) -> bool:
        """A cell is."""

    def publish_debug_event(self, content: Content) -> None: ...

    def between_cells(self, job: Callable[[], None]) -> None:
        """Do this on the main thread, as soon as that is free."""


class Panel:
    lasts_one_run = False

    def __init__(self, session: Session, connection: Connection) -> None:
        self._session = session
        self._connection = connection
        self._sources = Sources(session.cell_texts)
        self._tree = VariableTree(lambda: session.vm)
        self._numbers = count(1)
        self._jobs: deque[Callable[[], None]] = deque()
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._is_started = False
        self._stop: Stop | None = None
        self._resume: Resume | None = None
        self._released: Stop | None = None  # by a front end that may be back at once
        # JupyterLab reads a frame's variables again only when its id changes.
        self._frame_ids_from = 0
        self._notebook_variables: list[Content] = []
        self._at_once: dict[str, Callable[[Content], Content | None]] = {
            "debugInfo": self._debug_info,
            "initialize": self._initialize,
            "attach": self._attach,
            "configurationDone": lambda _: None,
            "disconnect": lambda _: self.detach(),
            "dumpCell": lambda given: {"sourcePath": self._sources.add(_get(given, "code", str))},
            "source": self._source,
            "setBreakpoints": self._set_breakpoints,
            "setExceptionBreakpoints": self._set_error_filters,
            "threads": lambda _: {"threads": [{"id": THREAD, "name": "Lua"}]},
            "pause": self._pause,
        }
        self._as_jobs: dict[str, Callable[[Content], Content | None]] = {
            **{name: partial(self._go_on, resume) for name, resume in _RESUMES.items()},
            "stackTrace": self._stack_trace,
            "scopes": self._scopes,
            "variables": self._variables,
            "evaluate": self._evaluate,
            "copyToGlobals": self._copy_to_globals,
            "inspectVariables": self._inspect_variables,
            "richInspectVariables": self._render,
            "modules": self._modules,
        }

    # Requests and replies

    def handle(self, request: Content, reply: Reply) -> None:
        """On the control thread. `reply` is called once, on either thread."""
        command = str(request.get("command"))
        answer = partial(self._answer, request, reply)
        if command not in self._as_jobs:
            answer(self._at_once.get(command, partial(_refuse_unknown, command)))
        elif self._stop is None and self._connection.is_running:
            answer(partial(self._while_running, command))
        else:
            self._jobs.append(partial(answer, self._as_jobs[command]))
            self._wakeups.put(None)
            self._connection.between_cells(self._do_jobs)

    def _answer(
        self, request: Content, reply: Reply, handler: Callable[[Content], Content | None]
    ) -> None:
        outcome: Content
        try:
            given = _get(request, "arguments", dict, {})
            outcome = {"success": True, "body": handler(given) or {}}
        except (UsageError, DrawingError) as error:
            outcome = {"success": False, "message": str(error)}
        except Exception as error:
            logging.getLogger(__name__).exception("A debug request met a fault in lualens")
            outcome = {"success": False, "message": f"{type(error).__name__}: {error}"}
        asked = {"request_seq": request.get("seq", 0), "command": request.get("command")}
        reply({"type": "response", "seq": next(self._numbers), "body": {}, **asked, **outcome})

    def _event(self, name: str, **body: object) -> None:
        content = {"type": "event", "seq": next(self._numbers), "event": name, "body": body}
        self._connection.publish_debug_event(content)

    def _do_jobs(self) -> None:
        while self._jobs and self._resume is None:
            self._jobs.popleft()()

    def _while_running(self, command: str, _given: Content) -> Content:
        """The panel asks for these at every output, and again when the cell has ended."""
        if command == "inspectVariables":
            return {"variables": self._notebook_variables}
        if command == "modules":
            return self._modules({})
        raise UsageError(message("the program is running"))

    def begin_cell(self, code: str) -> None:
        """JupyterLab sends an edited cell's breakpoints only a second after the last key."""
        self._tree.forget()
        if self._is_started:
            self._session.debugger.cancel_step()  # a pause that came too late for the last cell
        deadline = time.monotonic() + _EDIT_SECONDS
        while self._sources.awaits_breakpoints(code) and time.monotonic() < deadline:
            time.sleep(0.02)

    # What the debugger asks

    def breakpoints_in(self, prototype: Prototype) -> Mapping[int, str]:
        return self._sources.breakpoints_in(prototype)

    @uninterruptible
    def stopped(self, stop: Stop) -> Resume:
        text = ""
        if stop.error is not None:
            text = PrettyPrinter(stop.debugger.vm).result(stop.error.value)
            self._session.warn(message("[Stopped at an error: {error}]", error=text))
        elif stop.faulty_condition:
            self._session.warn(text := inspecting.faulty_condition(stop))
        self._session.output.flush()
        self._stop = stop
        self._frame_ids_from += MOST_LEVELS
        try:
            self._event(
                "stopped", reason=stop.reason, threadId=THREAD, allThreadsStopped=True, text=text
            )
            while self._resume is None and self._is_started and self._released is not stop:
                self._wait()
                self._do_jobs()
            return self._resume or Resume.CONTINUE
        finally:
            self._stop = self._resume = self._released = None
            self._tree.forget()
            self._do_jobs()  # each is told that there is no stop
            self._event("continued", threadId=THREAD, allThreadsContinued=True)

    @interruptible
    def _wait(self) -> None:
        with suppress(queue.Empty):
            self._wakeups.get(timeout=_WAKE_SECONDS)

    # On the control thread

    def _debug_info(self, _given: Content) -> Content:
        breakpoints = self._sources.breakpoints.items()
        return {
            "isStarted": self._is_started,
            "hashMethod": "Murmur2",
            "hashSeed": debugger_sources.HASH_SEED,
            "tmpFilePrefix": debugger_sources.PREFIX,
            "tmpFileSuffix": debugger_sources.SUFFIX,
            "breakpoints": [{"source": path, "breakpoints": ones} for path, ones in breakpoints],
            "stoppedThreads": [THREAD] if self._stop and not self._resume else [],
            "richRendering": True,
            "copyToGlobals": True,
            "exceptionPaths": [],
        }

    def _initialize(self, _given: Content) -> Content:
        self._start()
        filters = {
            "uncaught": message("Errors that end the cell"),
            "caught": message("Errors that pcall or coroutine.resume catches"),
        }
        return {
            "supportsConditionalBreakpoints": True,
            "supportsConfigurationDoneRequest": True,
            "supportsModulesRequest": True,
            "exceptionBreakpointFilters": [
                {"filter": name, "label": text, "description": text, "default": False}
                for name, text in filters.items()
            ],
        }

    def _attach(self, _given: Content) -> None:
        self._start()
        self._event("initialized")

    def _start(self) -> None:
        self._is_started = True
        self._session.debugger.attach(self)

    def detach(self) -> None:
        """A program that has stopped goes on."""
        self._sources.clear_breakpoints()
        if self._is_started:
            self._session.debugger.attach(None)
            self._is_started, self._released = False, self._stop
            self._wakeups.put(None)

    def _source(self, given: Content) -> Content:
        path = _get(_get(given, "source", dict), "path", str)
        return {"content": self._sources.text(path), "mimeType": "text/x-lua"}

    def _set_breakpoints(self, given: Content) -> Content:
        path = _get(_get(given, "source", dict), "path", str)
        asked = _get(given, "breakpoints", list, [])
        wanted = [_get(one, "line", int) for one in asked]
        conditions = [_get(one, "condition", str, "").strip() for one in asked]
        lines: list[int | None] = list(wanted)
        # After a restart, the front end may set breakpoints before it has sent their cell again.
        with suppress(UsageError):
            if wanted:
                source = self._sources.lua_in(path)
                lines = inspecting.lines_with_code(source, self._session.dialect, wanted)
        pairs = zip(lines, conditions, strict=True)
        self._sources.set_breakpoints(path, {line: one for line, one in pairs if line is not None})
        self._session.debugger.refresh()
        self._sources.note_told(path)
        return {
            "breakpoints": [
                {"verified": line is not None, "line": line or first, "source": {"path": path}}
                for line, first in zip(lines, wanted, strict=True)
            ]
        }

    def _set_error_filters(self, given: Content) -> None:
        filters, debugger = _get(given, "filters", list), self._session.debugger
        debugger.stops_at_caught = "caught" in filters
        debugger.stops_at_uncaught = "uncaught" in filters

    def _pause(self, _given: Content) -> None:
        if self._is_started and self._connection.is_running and self._stop is None:
            self._session.debugger.pause()

    def _modules(self, _given: Content) -> Content:
        modules = [
            {"id": number, "name": to_text(name), "path": self._sources.name_of(path)}
            for number, (name, path) in enumerate(self._session.reloading.modules.files())
        ]
        return {"modules": modules, "totalModules": len(modules)}

    # On the main thread

    def _stopped(self) -> Stop:
        if self._stop is None:
            raise UsageError(message("the program has not stopped"))
        return self._stop

    def _level(self, given: Content, key: str = "frameId") -> Level:
        levels, number = self._stopped().levels(), _get(given, key, int, 1)
        if number < 1 or (level := _in_lua(levels, (number - 1) % MOST_LEVELS + 1)) is None:
            raise UsageError(message("there is no frame {number}", number=number))
        return level

    def _go_on(self, resume: Resume, _given: Content) -> Content:
        self._stopped()
        self._resume = resume
        return {"allThreadsContinued": True}

    def _stack_trace(self, given: Content) -> Content:
        levels = self._stopped().levels()
        start = max(_get(given, "startFrame", int, 0), 0)
        end = start + (_get(given, "levels", int, 0) or _MOST_FRAMES)
        frames = [self._frame(levels, number) for number in range(1, len(levels) + 1)[start:end]]
        return {"stackFrames": frames, "totalFrames": len(levels)}

    def _frame(self, levels: list[Level], number: int) -> Content:
        level = levels[number - 1]
        name = inspecting.call_name(level)
        if level.thread is not level.vm.main_thread:
            name = message("{function} (coroutine #{id})", function=name, id=level.thread.id)
        frame: Content = {"id": self._frame_ids_from + number, "name": name, "column": 1}
        if level.prototype is None:
            frame["presentationHint"] = "subtle"
        line, source = 0, {"name": "?", "path": ""}  # JupyterLab cannot do without a source
        if (lua := _in_lua(levels, number)) and lua.prototype:
            line, paths = max(lua.frame.line, 0), self._sources.paths_of(lua.prototype)
            source = {"name": chunk_label(lua.prototype.chunk_name), "path": paths[0]}
        return {**frame, "line": line, "source": source}

    def _scopes(self, given: Content) -> Content:
        tree, frame = self._tree, partial(self._level, given)
        tree.listed = {to_text(name): one.value for name, one in frame().scope().items()}
        scopes = {
            message("Locals"): lambda: tree.variables([*frame().locals, *_varargs(frame())]),
            message("Upvalues"): lambda: tree.variables(frame().own_upvalues),
            message("Globals"): self._globals,
        }
        return {
            "scopes": [
                {"name": name, "variablesReference": tree.reference(children), "expensive": False}
                for name, children in scopes.items()
            ]
        }

    def _globals(self) -> list[Content]:
        session = self._session
        pairs = session.vm.globals.items()
        keys = [key for key, value in pairs if not session.is_standard_global(key, value)]
        return self._tree.fields(session.vm.globals, keys, "_G")

    def _variables(self, given: Content) -> Content:
        children = self._tree.children(_get(given, "variablesReference", int))
        start = max(_get(given, "start", int, 0), 0)
        return {"variables": children[start:][: _get(given, "count", int, 0) or None]}

    def _inspect_variables(self, _given: Content) -> Content:
        if self._stop is None:
            self._tree.listed = {}
            own = self._tree.variables(top_level(self._session.vm))
            hidden = {one["name"] for one in own}
            self._notebook_variables = own + [g for g in self._globals() if g["name"] not in hidden]
        return {"variables": self._notebook_variables}

    def _evaluate(self, given: Content) -> Content:
        text, level = _get(given, "expression", str), self._level(given)
        if _get(given, "frameId", int, 1) % MOST_LEVELS == 1:  # any other would be unselected
            self._frame_ids_from += MOST_LEVELS
        try:
            values = self._stopped().evaluate(level, from_text(text))
        except (Failure, LuaSyntaxError) as error:
            problem = to_text(error.message)
        except KeyboardInterrupt:
            problem = "interrupted!"
        except LuaExit:
            problem = message("os.exit does nothing here: interrupt the kernel to end the cell")
        else:
            one = self._tree.entry(f"({text})", values[0]) if len(values) == 1 else {}
            reference = one.get("variablesReference", 0)
            return {"result": inspecting.results(level.vm, values), "variablesReference": reference}
        if given.get("context") == "repl":  # JupyterLab's console does not say what went wrong
            self._session.warn(problem)
        raise UsageError(problem)

    def _value_named(self, name: str, level: Level | None) -> Value:
        """The panel gives a variable's name, or only the key of a field that it has listed."""
        vm = self._session.vm
        scope = level.scope().values() if level else top_level(vm)
        known = {one.name: one.value for one in scope}
        if name not in known and name in self._tree.listed:
            return self._tree.listed[name]
        with suppress(NeedsLuaError, ValueError):
            (value,) = Paths(vm, known).read(name)
            if value is not None or name in known:
                return value
        raise UsageError(message("there is no variable {name} here", name=name))

    def _render(self, given: Content) -> Content:
        from lualens_kernel.render import forms

        name = _get(given, "variableName", str)
        try:
            value = self._value_named(name, self._level(given) if self._stop else None)
        except UsageError as error:  # JupyterLab would go on showing the last picture
            return {"data": {"text/plain": str(error)}, "metadata": {}}
        picture = inspecting.picture(self._session.vm, (value,), name)
        return {"data": forms.bundle(picture.drawing), "metadata": picture.metadata()}

    def _copy_to_globals(self, given: Content) -> None:
        vm, name = self._session.vm, _get(given, "dstVariableName", str)
        if not is_identifier(name):
            raise UsageError(message("{name} cannot be the name of a global", name=name))
        level = self._level(given, "srcFrameId")
        vm.globals.set(vm.heap, name, self._value_named(_get(given, "srcVariableName", str), level))


def _in_lua(levels: list[Level], number: int) -> Level | None:
    """A native has no line and no variables, so the Lua function that called it stands in."""
    return next((one for one in levels[number - 1 :] if one.prototype), None)


def _varargs(level: Level) -> list[Variable]:
    values = level.frame.varargs()[:100]
    return [Variable(f"...[{number}]", value) for number, value in enumerate(values, 1)]


def _get(given: Any, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    value = given.get(key) if type(given) is dict else None
    value = default if value is None else value
    if type(value) is not kind:
        raise UsageError(message("the request has no proper '{key}'", key=key))
    return value


def _refuse_unknown(command: str, _given: Content) -> None:
    raise UsageError(message("there is no debug request '{command}'", command=command))
