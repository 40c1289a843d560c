"""Where the failure happened, which decides what can be advised."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from lualens.gc.heap import State
from lualens.scalars import Value


class Context(NamedTuple):
    vm: State
    variables: Mapping[str, Value]  # the notebook's top-level locals
    magics: Collection[str]  # by spelling; there are none outside a notebook

    @property
    def is_notebook(self) -> bool:
        return bool(self.magics)
