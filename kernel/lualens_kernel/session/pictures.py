"""A session's pictures: what the next ones are compared with, and what follows each cell.

Marks such as `new` and `was 0` count from the start of the cell, or from the cell's last picture
of the same view. Views and Graphviz are imported only when something is drawn.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Final

from lualens.gc.journal import Journal, journal_of, set_journal
from lualens.observe.baseline import Baseline, object_count
from lualens.scalars import Value
from lualens.vm.objects import Collectable
from lualens_kernel.errors import UsageError

if TYPE_CHECKING:
    from lualens.observe.snapshot import Snapshot
    from lualens_kernel.render.cards import Diagram
    from lualens_kernel.session.session import Session
    from lualens_kernel.views.picture import Picture

MAIN_VIEWS: Final = ("upvalues", "open", "gc")
LARGEST_AUTOMATIC_HEAP: Final = 100_000  # objects
_MOST_NAMES: Final = 2000


class Settings:
    survives_reset = True

    def __init__(self) -> None:
        self.after_each_cell: tuple[str, ...] | None = None  # None is `auto`
        self.told_of_no_fonts = False


class Studio:
    def __init__(self) -> None:
        self.last: Picture | None = None
        self.last_of: dict[str, Picture] = {}
        self.waiting: list[Callable[[], None]] = []  # what `%%` magics will draw
        self.is_stepping = False  # `%gc step` has left a cycle unfinished
        self._doomed: set[int] = set()  # as the last snapshot had them
        self._drawn: set[str] = set()  # in this cell
        self._at_start: Baseline | None = None
        self._baselines: dict[str, Baseline] = {}
        self._names: dict[int, str] = {}
        self._untold: tuple[int, Journal | None] = (0, None)  # of the last cell that ran Lua
        self._told_of_large_heap = False
        self._is_still = False
        self._shared: tuple[Baseline, Journal | None, Snapshot] | None = None

    # Around a cell

    def begin_cell(self, session: Session) -> None:
        self._drawn, self._baselines, self.waiting = set(), {}, []
        self._at_start = self._new_baseline(session)
        set_journal(session.vm, Journal())

    def end_cell(self, session: Session) -> None:
        try:
            chosen = session.state(Settings).after_each_cell
            if chosen is None:
                self._draw_news(session)
            with self.at_one_instant():
                for view in chosen or ():
                    if view not in self._drawn:
                        self.draw(session, view)
        finally:
            if self._has_run_lua(session):
                self._untold = session.count, journal_of(session.vm)
            self.is_stepping &= session.vm.heap.collector.phase != "pause"
            self._at_start, self._baselines = None, {}
            set_journal(session.vm, None)

    def _has_run_lua(self, session: Session) -> bool:
        """Every chunk that runs makes a closure, and one that frees it leaves a journal."""
        journal = journal_of(session.vm)
        if self._at_start is None or (journal is not None and any(journal.counts.values())):
            return True
        return next(self._at_start.new_objects(), None) is not None

    def _new_baseline(self, session: Session) -> Baseline:
        baseline = Baseline(session.vm, self._names)
        self._names.update(baseline.names)
        for oldest in list(islice(self._names, max(len(self._names) - _MOST_NAMES, 0))):
            del self._names[oldest]
        return baseline

    def baseline(self, session: Session, view: str) -> Baseline:
        if self._at_start is None:  # a silent cell, or just after %reset
            self.begin_cell(session)
        assert self._at_start is not None
        return self._baselines.get(view, self._at_start)

    def _draw_news(self, session: Session) -> None:
        """`auto`. A cell that has drawn what it wants gets no more."""
        before = self._at_start
        if before is None or self._drawn or session.interrupted:
            return
        about_upvalues, about_lists = before.may_concern_upvalues(), before.may_concern_open_lists()
        about_collector = before.concerns_collector(self.is_stepping)
        if not (about_upvalues or about_lists or about_collector or before.may_have_let_go()):
            return
        if object_count(session.vm) > LARGEST_AUTOMATIC_HEAP:
            if not self._told_of_large_heap:
                self._told_of_large_heap = True
                session.warn(
                    f"[Above {LARGEST_AUTOMATIC_HEAP:,} objects, pictures are drawn only when "
                    "asked for: %upvalues, %open, %gc.]"
                )
            return
        from lualens_kernel.views import collector, open_list, upvalues

        known = self._doomed
        snapshot = self.snapshot(session, "")
        diagrams = []
        if about_upvalues and upvalues.has_news(snapshot):
            diagrams.append(upvalues.draw(snapshot, only_news=True))
        if about_lists and open_list.has_news(snapshot):
            diagrams.append(open_list.draw(snapshot, only_news=True))
        if about_collector or self._doomed - known:
            diagrams.append(collector.draw(snapshot, only_news=True))
        for diagram in diagrams:
            self.show(session, picture_of(diagram, snapshot))

    # Making pictures

    @contextmanager
    def at_one_instant(self) -> Iterator[None]:
        """Pictures drawn in here share a snapshot, until `machine_may_change` is called."""
        was_still, self._is_still = self._is_still, True
        try:
            yield
        finally:
            self._is_still, self._shared = was_still, None

    def machine_may_change(self) -> None:
        """Lua or the collector is about to run, and may itself call `draw`."""
        self._is_still, self._shared = False, None

    def snapshot(
        self,
        session: Session,
        view: str,
        focus: Sequence[Value] = (),
        notable: Sequence[Value] = (),
    ) -> Snapshot:
        from lualens.observe.taking import take_snapshot
        from lualens_kernel.views.collector import doomed

        since, journal = self.baseline(session, view), journal_of(session.vm)
        can_share = self._is_still and not focus and not notable
        if can_share and self._shared and self._shared[0] is since and self._shared[1] is journal:
            return self._shared[2]
        snapshot = take_snapshot(session.vm, since, focus=focus, notable=notable)
        if can_share:
            self._shared = since, journal, snapshot
        things = snapshot.objects.values()
        self._doomed = self._doomed if focus else doomed(snapshot)
        self._names.update({one.id: one.name for one in things if _is_telling(one.name)})
        return snapshot

    def picture(
        self, session: Session, view: str, values: Sequence[Value] = (), *, with_env: bool = False
    ) -> Picture:
        """A main view of the machine as it is now, or `why` for the one value."""
        from lualens_kernel.views import open_list, upvalues

        if view == "why":
            return self._why(session, values)
        for value in values:
            _require_object(session, value, "reaches no closures or upvalues")
        if view == "gc":
            return self._collector(session)
        snapshot = self.snapshot(session, view, values)
        if view == "upvalues":
            return picture_of(upvalues.draw(snapshot, with_env=with_env), snapshot)
        return picture_of(open_list.draw(snapshot), snapshot)

    def _collector(self, session: Session) -> Picture:
        """In a cell of magics alone, it tells what the collector did in the last cell of Lua."""
        from lualens_kernel.views import collector

        self.baseline(session, "gc")
        count, earlier = self._untold
        journal, looks_back = journal_of(session.vm), not self._has_run_lua(session)
        try:
            set_journal(session.vm, earlier if looks_back else journal)
            snapshot = self.snapshot(session, "gc")
        finally:
            set_journal(session.vm, journal)
        story = [f"In cell {count}:"] if looks_back and snapshot.collector.events else []
        return picture_of(collector.draw(snapshot, story=story), snapshot)

    def _why(self, session: Session, values: Sequence[Value]) -> Picture:
        from lualens.observe.retention import explain
        from lualens_kernel.views import why
        from lualens_kernel.views.picture import Picture

        if len(values) > 1:
            raise UsageError(
                f"why needs one value, and that gives {len(values):,}: "
                "parentheses around a call keep only its first"
            )
        if not values:
            raise UsageError("why needs one value, as in %why cache[1], or an id, as in %why #12")
        _require_object(session, values[0], "is not on the collector's list")
        retention = explain(session.vm, values[0], self.baseline(session, "why"))
        return Picture("why", why.draw(retention))

    def draw(
        self, session: Session, view: str, values: Sequence[Value] = (), *, with_env: bool = False
    ) -> None:
        self.show(session, self.picture(session, view, values, with_env=with_env))

    def show(self, session: Session, picture: Picture) -> None:
        from lualens_kernel.render.errors import DrawingError
        from lualens_kernel.render.forms import bundle

        view = picture.view
        self.last = self.last_of[view] = picture
        self._drawn.add(view)
        if view in MAIN_VIEWS:
            self._baselines[view] = self._new_baseline(session)
        if view == "gc":
            set_journal(session.vm, Journal())
            self._untold = (0, None)
        settings = session.state(Settings)

        def tell_once(error: DrawingError) -> None:
            if not settings.told_of_no_fonts:
                settings.told_of_no_fonts = True
                session.warn(f"[Pictures have no PNG form: {error}.]")

        try:
            forms = bundle(picture.drawing, tell_once)
        except DrawingError as error:
            session.warn(f"[This picture is in words only: {error}.]")
            forms = {"text/plain": picture.words()}
        session.display(forms, picture.metadata())


def picture_of(diagram: Diagram, snapshot: Snapshot) -> Picture:
    from lualens.observe.document import as_document
    from lualens_kernel.views.picture import Picture

    return Picture(diagram.view, diagram, extras={"snapshot": as_document(snapshot)})


def _is_telling(name: str) -> bool:
    return name[:1] not in ("", "…") and name != "metatable"


def _require_object(session: Session, value: Value, complaint: str) -> None:
    from lualens.vm.values import type_name

    if not isinstance(value, Collectable):
        kind = type_name(value)
        what = {"nil": "nil", "function": "a library function"}.get(kind, f"a {kind}")
        raise UsageError(f"that is {what}, which {complaint}: give a table, closure or coroutine")


def draw_for_lua(session: Session, arguments: tuple[Value, ...]) -> None:
    view, *values = arguments or ("upvalues",)
    if type(view) is not str or view not in (*MAIN_VIEWS, "why"):
        raise UsageError(
            """bad argument #1 to 'draw' ("upvalues", "open", "gc" or "why" expected)"""
        )
    if values and view in ("open", "gc"):
        raise UsageError(f"""bad argument #2 to 'draw' (the "{view}" view takes no values)""")
    session.state(Studio).draw(session, view, values)
