"""Telling the user of modules whose files have changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lualens.editing.modules import Module, Modules
from lualens.messages import message, template
from lualens.scalars import to_text

if TYPE_CHECKING:
    from lualens_kernel.session.session import Session

_MAX_MESSAGE = 1000


class Reloading:
    def __init__(self, session: Session) -> None:
        self._warn = session.warn
        self.modules = session.vm.module_watcher = Modules(session.vm, self)
        self._edits: dict[Module, bytes | None] = {}

    def begin_cell(self) -> None:
        self._edits = {module: module.edit() for module in self.modules.changed()}

    def end_cell(self) -> None:
        """A cell that writes the file is not told so: the note is for one that may be misled."""
        edits, self._edits = self._edits, {}
        for module, content in edits.items():
            is_news = content is not None and content != module.noticed
            if is_news and module.edit() == content and self.modules.find(module.name) is module:
                module.noticed = content
                self._tell(
                    module, template("{file} has changed. %reload or require loads the edit.")
                )

    def reloaded(self, module: Module) -> None:
        self._tell(module, template("Reloaded {file}"))

    def not_reloaded(self, module: Module, error: str | None) -> None:
        if error is None:
            self._tell(module, template("{file} was not reloaded, and the old module stays."))
        else:
            text = template("{file} was not reloaded, and the old module stays: {error}")
            self._tell(module, text, " ".join(to_text(error[:_MAX_MESSAGE]).split()))

    def _tell(self, module: Module, text: str, error: str = "") -> None:
        self._warn(f"[{message(text, file=to_text(module.file.name), error=error)}]")
