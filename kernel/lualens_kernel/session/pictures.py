"""Showing pictures: those that a cell asks for, and those that follow it.

Most cells draw nothing, so the views and the renderers are imported at the first picture.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Final

from lualens.gc.collector import PAUSE
from lualens.gc.heap import State
from lualens.messages import message
from lualens.observe.baseline import object_count
from lualens.python_gc import without_python_collector
from lualens.scalars import Value
from lualens.vm.objects import Collectable
from lualens.vm.values import type_name
from lualens_kernel.errors import UsageError
from lualens_kernel.render.errors import DrawingError
from lualens_kernel.session.automatic import Choice, News
from lualens_kernel.session.output import Output
from lualens_kernel.session.watch import Watch
from lualens_kernel.views.registry import INTERNALS, VIEWS, Request, Takes

if TYPE_CHECKING:
    from lualens.observe.observer import Observer
    from lualens_kernel.views.picture import Picture

LARGEST_AUTOMATIC_HEAP: Final = 100_000  # objects


@dataclass
class PictureSettings:
    """They outlive the machine."""

    after_each_cell: tuple[str, ...] | None = None  # None is `auto`
    has_told_of_no_png: bool = False
    has_told_of_auto: bool = False


class Pictures:
    def __init__(self, vm: State, output: Output, settings: PictureSettings) -> None:
        self.watch = Watch(vm)
        self.settings = settings
        self.last: dict[str, Picture] = {}  # of each view, the latest last
        self.is_stepping = False  # `%gc step` has left a cycle unfinished
        self._vm = vm
        self._output = output
        self._drawn: set[str] = set()  # in this cell
        self._has_told_of_large_heap = False

    def begin_cell(self, may_ask: bool = True) -> None:
        """`may_ask` is whether the cell has any way to ask for a picture."""
        self._drawn = set()
        self.watch.begin_cell(may_draw=may_ask or self.settings.after_each_cell != ())

    def end_cell(self, count: int, was_interrupted: bool, has_failed: bool) -> None:
        chosen, self.watch.is_ending = self.settings.after_each_cell, True
        try:
            # A cell that has drawn what it wants gets no more from `auto`.
            if chosen is None and not self._drawn and not was_interrupted:
                self._draw_news(has_failed)
            with self.watch.at_one_instant():
                for view in chosen or ():
                    if view not in self._drawn:
                        self.draw(view, self.look(view, Request()))
        finally:
            self.is_stepping &= self._vm.heap.collector.phase != PAUSE
            self.watch.end_cell(count)

    def _draw_news(self, has_failed: bool) -> None:
        news = News(self.watch, self.is_stepping)
        if not news.is_possible():
            return
        if object_count(self._vm) <= LARGEST_AUTOMATIC_HEAP:
            if choice := news.choose():
                self._draw_unasked(choice._replace(is_open=choice.is_open and not has_failed))
        elif news.may_be_open() and not self._has_told_of_large_heap:
            self._has_told_of_large_heap = True
            text = message(
                "[Above {count:,} objects, pictures are drawn only when asked for: %upvalues, "
                "%open, %gc.]",
                count=LARGEST_AUTOMATIC_HEAP,
            )
            self._output.line("stderr", text)

    def _draw_unasked(self, choice: Choice) -> None:
        from lualens_kernel.views.picture import Picture

        hint = message(
            "Drawn by %diagrams auto. For more pictures, %diagrams upvalues open gc; "
            "for none, %diagrams off."
        )
        hint *= not self.settings.has_told_of_auto
        self.settings.has_told_of_auto |= choice.is_open
        self.show(Picture.of(choice.view, choice.facts), hint, is_open=choice.is_open)

    @without_python_collector()
    def look(self, view: str, request: Request) -> object:
        """The facts for a view of the machine as it is now."""
        _check_values(view, request.values)
        return VIEWS[view].module.look(self.observer(view, request), request)

    def observer(self, view: str, request: Request) -> Observer:
        observer = self.watch.observer(view)
        return observer.with_internals() if INTERNALS in request.flags else observer

    def draw(self, view: str, facts: object) -> None:
        from lualens_kernel.views.picture import Picture

        self.show(Picture.of(view, facts))

    def show(self, picture: Picture, hint: str = "", *, is_open: bool = True) -> None:
        """Display it, keep it for `%export`, and count that view's changes from here."""
        from lualens_kernel.render import forms
        from lualens_kernel.views import collector
        from lualens_kernel.views.canvas import MachineFacts

        self._drawn.add(picture.view)
        if isinstance(picture.facts, MachineFacts):
            self.watch.restart(picture.view, isinstance(picture.facts, collector.Facts))
        self.last.pop(picture.view, None)
        self.last[picture.view] = picture
        try:
            if is_open:
                data = forms.bundle(picture.drawing, self._tell_of_no_png)
                data = forms.with_hint(data, hint)
            else:
                data = forms.one_line(picture.drawing, hint)
        except DrawingError as error:
            if not is_open:
                return
            text = message("[This picture is in words only: {reason}.]", reason=error)
            self._output.line("stderr", text)
            data = {"text/plain": forms.in_words(picture.drawing)}
        self._output.send("display_data", {"data": data, "metadata": picture.metadata()})

    def _tell_of_no_png(self, error: DrawingError) -> None:
        if not self.settings.has_told_of_no_png:
            self.settings.has_told_of_no_png = True
            text = message("[Pictures have no PNG form: {reason}.]", reason=error)
            self._output.line("stderr", text)


def _check_values(view: str, values: tuple[Value, ...]) -> None:
    takes = VIEWS[view].takes
    if takes is Takes.NOTHING and values:
        raise UsageError(f'the "{view}" view takes no values')
    if takes is Takes.ONE and len(values) > 1:
        raise UsageError(
            f"{view} needs one value, and that gives {len(values):,}: "
            "parentheses around a call keep only its first"
        )
    if takes is Takes.ONE and not values:
        raise UsageError(
            f"{view} needs one value, as in %{view} cache[1], or an id, as in %{view} #12"
        )
    if takes is Takes.VALUES and not values:
        raise UsageError(f"there is no value to draw: give one, as in %{view} list")
    for value in () if takes is Takes.VALUES else values:
        if not isinstance(value, Collectable) and (takes, type(value)) != (Takes.ONE, str):
            kind = type_name(value)
            what = {"nil": "nil", "function": "a library function"}.get(kind, f"a {kind}")
            raise UsageError(
                f"that is {what}, which is not one of the collector's objects: "
                "give a table, closure or coroutine"
            )
