"""A session without Jupyter, which keeps what each cell showed: for exports and for tests."""

from collections import deque
from dataclasses import dataclass, field

from lualens.dialect import LUA_55, Dialect
from lualens_kernel.magics import MAGICS
from lualens_kernel.session.failures import Failure
from lualens_kernel.session.output import Content
from lualens_kernel.session.session import Session


@dataclass
class Transcript:
    """The messages that one cell sent, as (type, content), and readings of them."""

    messages: list[tuple[str, Content]] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)  # what `name?` answered

    def contents(self, kind: str) -> list[Content]:
        return [content for sent, content in self.messages if sent == kind]

    def _stream(self, name: str) -> str:
        return "".join(part["text"] for part in self.contents("stream") if part["name"] == name)

    @property
    def stdout(self) -> str:
        return self._stream("stdout")

    @property
    def stderr(self) -> str:
        return self._stream("stderr")

    @property
    def result(self) -> str | None:
        results = self.contents("execute_result")
        return results[-1]["data"]["text/plain"] if results else None

    @property
    def error(self) -> Failure | None:
        for error in self.contents("error"):
            return Failure(error["ename"], error["evalue"], error["traceback"])
        return None

    @property
    def displays(self) -> list[Content]:
        return self.contents("display_data")

    @property
    def pictures(self) -> list[Content]:
        return [display for display in self.displays if "lualens" in display["metadata"]]

    @property
    def views(self) -> list[str]:
        return [picture["metadata"]["lualens"]["view"] for picture in self.pictures]


class Recorder:
    def __init__(self, dialect: Dialect = LUA_55) -> None:
        self.session = Session(dialect, self, MAGICS)
        self._transcript = Transcript()
        self._input: deque[str] = deque()

    def run(
        self, code: str, inputs: tuple[str, ...] = (), cell_id: str | None = None
    ) -> Transcript:
        """Run a cell, or with the same `cell_id` run it again. `inputs` are the lines typed."""
        self._transcript = transcript = Transcript()
        self._input = deque(inputs)
        outcome = self.session.execute(code, count=self.session.count + 1, cell_id=cell_id)
        transcript.pages = outcome.pages
        return transcript

    def publish(self, kind: str, content: Content) -> None:
        self._transcript.messages.append((kind, content))

    def catch_up(self) -> None:
        """A list is never behind."""

    def read_line(self, prompt: str) -> str | None:
        return self._input.popleft() if self._input else None
