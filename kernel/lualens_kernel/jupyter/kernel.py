"""The Jupyter protocol, and nothing of Lua: each request is handed to a `Session`.

Lua runs on the main thread alone. One other thread sends what a running cell has printed so far.
"""

import asyncio
import signal
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ipykernel import kernel_protocol_version  # type: ignore[attr-defined]
from ipykernel.kernelbase import Kernel

from lualens.dialect import LUA_55
from lualens.messages import use_language
from lualens_kernel import __version__
from lualens_kernel.jupyter import consoles
from lualens_kernel.jupyter.history import History
from lualens_kernel.jupyter.interrupts import interrupt_cell
from lualens_kernel.jupyter.pacing import Pacer
from lualens_kernel.jupyter.warm_up import WarmUp
from lualens_kernel.magics import MAGICS
from lualens_kernel.session.output import FLUSH_SECONDS, Content
from lualens_kernel.session.session import Session

if TYPE_CHECKING:
    from lualens_kernel.jupyter.debugger import Panel

# Jupyter kills a kernel that takes five seconds to shut down, and unflushed files with it.
CLOSING_SECONDS = 1.5


class LuaKernel(Kernel):
    implementation = "lualens"
    implementation_version = __version__
    dialect = LUA_55

    msg_types = [*Kernel.msg_types, "comm_open", "comm_msg", "comm_close"]  # noqa: RUF012
    # With subshells, two cells would run at once on one machine.
    control_msg_types = [name for name in Kernel.control_msg_types if "subshell" not in name]  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._execute_sleep = 0  # Output is flushed before the reply, so there is no need to wait.
        self._lua = Session(self.dialect, self, MAGICS)
        self._history = History()
        self._pacer = Pacer()
        self._running = threading.Event()
        self._panel: Panel | None = None
        threading.Thread(target=self._flush_while_running, name="output", daemon=True).start()

    def start(self) -> None:
        super().start()
        self._warm_up = WarmUp(self.dialect, self.io_loop.call_later)

    @property
    def kernel_info(self) -> Content:
        version = self.dialect.version
        return {
            "protocol_version": kernel_protocol_version,
            "implementation": self.implementation,
            "implementation_version": self.implementation_version,
            "language_info": {
                "name": "lua",
                "version": version,
                "mimetype": "text/x-lua",
                "file_extension": ".lua",
                "codemirror_mode": "lua",
                "pygments_lexer": "lua",
            },
            "banner": f"Lua {version} on lualens {__version__}. %help lists the magics.",
            "help_links": [
                {"text": f"Lua {version} manual", "url": f"https://www.lua.org/manual/{version}/"}
            ],
            "supported_features": ["debugger"],
        }

    # The session's frontend

    def publish(self, kind: str, content: Content) -> None:
        for message in consoles.messages_for(self.get_parent("shell"), kind, content):
            self._send(*message)

    def _send(self, kind: str, content: Content) -> None:
        self._pacer.count(kind, content)
        self.send_response(self.iopub_socket, kind, content, ident=self._topic(kind))

    def catch_up(self) -> None:
        self._pacer.wait()

    def read_line(self, prompt: str) -> str | None:
        if not self._allow_stdin:
            return None
        line: str = self.raw_input(prompt)
        return line

    def _flush_while_running(self) -> None:
        while self._running.wait():
            time.sleep(FLUSH_SECONDS)
            self.catch_up()
            if self._running.is_set():
                self._lua.output.flush()

    # Interrupts. The session handles them while it runs a cell. At any other moment of a request
    # one would cost the reply, so it is only noted, for a cell that is about to start.

    def pre_handler_hook(self) -> None:
        self._lua.interrupt_is_waiting = False
        signal.signal(signal.SIGINT, self._note_interrupt)

    def _note_interrupt(self, *_: object) -> None:
        self._lua.interrupt_is_waiting = True

    def post_handler_hook(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._warm_up.put_off()

    async def interrupt_request(self, stream: Any, ident: Any, parent: Content) -> None:
        """This is the control thread. ipykernel's own handler does nothing on Windows."""
        interrupt_cell()
        self.send_response(stream, "interrupt_reply", {"status": "ok"}, ident, channel="control")

    # The debugger's panel

    async def debug_request(self, stream: Any, ident: Any, parent: Content) -> None:
        """This is the control thread, which must not wait for the reply."""
        from lualens_kernel.jupyter.debugger import Panel

        loop = asyncio.get_running_loop()

        def send(content: Content) -> None:
            assert self.session is not None
            self.session.send(stream, "debug_reply", content, parent, ident)

        def reply(content: Content) -> None:
            loop.call_soon_threadsafe(send, content)

        self._panel = self._panel or Panel(self._lua, self)
        self._panel.handle(parent["content"], reply)

    @property
    def is_running(self) -> bool:
        return self._running.is_set()

    def publish_debug_event(self, content: Content) -> None:
        self._send("debug_event", content)

    def between_cells(self, job: Callable[[], None]) -> None:
        self.io_loop.add_callback(job)

    # Comms, which widgets use. This kernel has no targets, so each is closed as it is opened.

    async def comm_open(self, stream: Any, ident: Any, parent: Content) -> None:
        self._send("comm_close", {"comm_id": parent["content"]["comm_id"], "data": {}})

    async def comm_msg(self, stream: Any, ident: Any, parent: Content) -> None:
        """It was sent before our `comm_close` arrived."""

    comm_close = comm_msg

    # Requests

    async def do_execute(
        self,
        code: str,
        silent: bool,
        store_history: bool = True,
        user_expressions: dict[str, str] | None = None,
        allow_stdin: bool = False,
        *,
        cell_id: object = None,
        **_: Any,
    ) -> Content:
        self._allow_stdin = allow_stdin
        self._pacer = Pacer()
        if self._panel is not None:
            self._panel.begin_cell(code)
        self._running.set()
        try:
            outcome = self._lua.execute(
                code,
                count=self.execution_count,
                cell_id=cell_id if cell_id and isinstance(cell_id, str) else None,
                silent=silent,
                expressions=user_expressions,
            )
        finally:
            self._running.clear()
            use_language(self._lua.language)  # for the debugger and help, between cells
        if store_history and not silent:
            self._history.add(self.execution_count, code, outcome.result)
        reply = {"execution_count": self.execution_count}
        if outcome.failure:
            return {**reply, "status": "error", **outcome.failure.content()}
        pages = [{"source": "page", "data": {"text/plain": p}, "start": 0} for p in outcome.pages]
        return {**reply, "status": "ok", "payload": pages, "user_expressions": outcome.expressions}

    async def do_complete(self, code: str, cursor_pos: int) -> Content:
        from lualens_kernel.assist.completion import complete

        start, matches = complete(self._lua, code, cursor_pos)
        span = {"start": start, "end": cursor_pos}
        return {
            "status": "ok",
            "matches": list(matches),
            "cursor_start": start,
            "cursor_end": cursor_pos,
            "metadata": {
                "_jupyter_types_experimental": [
                    {**span, "text": text, "type": kind} for text, kind in matches.items()
                ]
            },
        }

    async def do_inspect(
        self, code: str, cursor_pos: int, detail_level: int = 0, omit_sections: Any = ()
    ) -> Content:
        from lualens_kernel.assist.inspection import inspect_at

        text = inspect_at(self._lua, code, cursor_pos, in_full=detail_level > 0)
        data = {"text/plain": text} if text else {}
        return {"status": "ok", "found": bool(text), "data": data, "metadata": {}}

    async def do_is_complete(self, code: str) -> Content:
        from lualens_kernel.assist.readiness import readiness

        return readiness(self._lua, code)

    async def do_history(
        self,
        hist_access_type: str,
        output: bool,
        raw: bool,
        session: int | None = None,
        start: int | None = None,
        stop: int | None = None,
        n: int | None = None,
        pattern: str | None = None,
        unique: bool = False,
    ) -> Content:
        if hist_access_type == "range":
            entries = self._history.between(session, start, stop)
        else:
            entries = self._history.latest(n, pattern or "*", unique)
        return {"status": "ok", "history": [entry.row(output) for entry in entries]}

    async def do_shutdown(self, restart: bool) -> Content:
        """Stop a running cell. This is the control thread: `close` does the rest."""
        if self._running.is_set():
            await asyncio.sleep(0.2)  # Most clients have just sent an interrupt themselves.
            if self._running.is_set():
                interrupt_cell()
        return {"status": "ok", "restart": restart}

    def _process_children(self) -> list[Any]:
        """ipykernel would end these and wait for them, before `close` can give them their data."""
        return []

    def close(self) -> None:
        """Run the finalizers and flush the files, giving up on a finalizer that never ends."""

        def interrupt_repeatedly() -> None:
            time.sleep(CLOSING_SECONDS)
            while self._running.is_set():
                interrupt_cell()
                time.sleep(0.1)

        if self._panel is not None:
            self._panel.detach()
        self._allow_stdin = False
        self._running.set()
        threading.Thread(target=interrupt_repeatedly, daemon=True).start()
        self._lua.close()
        self._running.clear()
