"""Who retains the memory: a ranked tree, its summaries, and a picture of the heaviest holders."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Final

from lualens.messages import listed, message
from lualens.observe.memory.families import Part
from lualens.observe.memory.ranking import Branch, Ranking, rank
from lualens.observe.memory.summary import Share
from lualens.observe.model import Family, Kind
from lualens.observe.observer import Observer
from lualens.observe.values import shorten
from lualens_kernel.render.cards import Arrow, Card, Diagram, Page, Row, Span
from lualens_kernel.render.theme import size_text
from lualens_kernel.views import parts
from lualens_kernel.views.memory import outline, phrases
from lualens_kernel.views.memory.outline import Line, Outline
from lualens_kernel.views.registry import Request

_OPEN_FROM: Final = 0.2  # of all the bytes
_DRAWN_FROM: Final = 0.04
_MOST_CARDS: Final = 9
_MOST_COLUMNS: Final = 4
_LONGEST_TITLE: Final = 26

Facts = Ranking


def look(observer: Observer, request: Request) -> Facts:
    """Rank what retains the memory: all of it, or what only these objects keep alive.

    An object retains what collections would free if nothing referred to it. Each row opens to
    what it holds, and ends with what to give %why.
    """
    return rank(observer, request.values)


def draw(facts: Facts) -> Page:
    return _Report(facts).page()


def _weight(branch: Branch) -> int:
    return branch.retained or branch.dominated


def _is_cut_short(branch: Branch) -> bool:
    if branch.children:
        return any(map(_is_cut_short, branch.children))
    return branch.part is Part.OBJECTS and branch.dominated > branch.own


class _Report:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.phrases = phrases.Phrases(facts.names)
        self.total = max(facts.summary.bytes, 1)

    def page(self) -> Page:
        facts, summary = self.facts, self.facts.summary
        columns = (message("retained"), message("own"))
        outlines = [Outline(message("By holder"), columns, list(map(self.line, facts.branches)))]
        for title, shares in (
            (message("By kind"), summary.by_kind),
            (message("By the line that made them"), summary.by_line),
            (message("By class"), summary.by_class),
        ):
            outlines.append(Outline(title, columns, list(map(self.share, shares)), is_open=False))
        heading = Diagram("heap", *self.heading(), notes=tuple(map(Span, self.notes())))
        diagram = self.diagram(heading)
        page = outline.page(heading, outlines)
        return page._replace(diagram=diagram, has_figure=bool(diagram.arrows))

    def heading(self) -> tuple[str, str]:
        facts, size = self.facts, size_text(self.facts.summary.bytes)
        if facts.focus:
            names = listed(list(map(self.phrases.words.named, facts.focus)))
            return message("Heap of {names}", names=names), message("{size} retained", size=size)
        garbage = sum(one.bytes for one in facts.summary.by_kind if one.part is Part.GARBAGE)
        return message("Heap"), message(
            "{size}, of which {garbage} is garbage", size=size, garbage=size_text(garbage)
        )

    def notes(self) -> Iterator[str]:
        facts = self.facts
        for value in facts.unreachable:
            yield message("Nothing keeps {name} alive.", name=self.phrases.words.named(value))
        if facts.shared_bytes:
            yield message(
                "A further {size} is reachable from here, but is held in other ways too.",
                size=size_text(facts.shared_bytes),
            )
        if facts.finalizers:
            yield phrases.finalizers_note(facts.finalizers)
        if facts.branches:
            yield message(
                "Retained is what collections would free if nothing referred to it. What several "
                "things hold stands under the nearest holder of them all. A group may retain more "
                "than the sum of its members, which is its figure."
            )
        if any(map(_is_cut_short, facts.branches)):
            yield message("To see more of what a row holds, give its name or id to %heap.")

    # The tree

    def label(self, branch: Branch, parent: Branch | None) -> tuple[str, str]:
        """Its name, and what it is."""
        subject, group = (
            branch.subject,
            phrases.group_text(branch.part, branch.count, branch.family),
        )
        if subject is None:
            return "", group
        is_in_upvalue = bool(parent and parent.family and parent.family.kind is Kind.UPVALUE)
        name = self.phrases.name(subject, with_owner=branch.count == 1 and not is_in_upvalue)
        if branch.count == 1:
            if subject.value.kind is Kind.UPVALUE:  # its name has the word already
                site = subject.value.family and subject.value.family.site
                return name, parts.commas(f"#{subject.value.id}", str(site or ""))
            return name, self.phrases.what(subject.value)
        if branch.is_chain:
            return name, message("{objects}, linked", objects=group)
        if subject.value.kind is Kind.UPVALUE or not (name or branch.part is Part.STRINGS):
            return "", group
        if branch.part is Part.STRINGS:
            name = " = ".join(filter(None, [name, self.phrases.what(subject.value)]))
        return "", message("{objects}, such as {name}", objects=group, name=name)

    def line(self, branch: Branch, parent: Branch | None = None) -> Line:
        retained, below = size_text(_weight(branch)), ""
        if branch.count == 1 and branch.subject and branch.retained is None:
            retained = f"≥ {retained}"
        elif elsewhere := _weight(branch) - branch.dominated:
            below = message(
                "{size} of that is in entries of weak tables, and is listed under their other ends",
                size=size_text(elsewhere),
            )
        return Line(
            *self.label(branch, parent),
            (retained, size_text(branch.own) * (branch.part is not Part.REST)),
            branch.handle,
            _weight(branch) / self.total,
            [self.line(child, branch) for child in branch.children],
            branch.dominated >= _OPEN_FROM * self.total,
            below,
        )

    def share(self, share: Share) -> Line:
        figures = size_text(max(share.retained, share.bytes))
        return Line(
            "",
            self.phrases.class_text(share),
            (figures, size_text(share.bytes)),
            share.handle,
            share.bytes / self.total,
        )

    # The picture

    def diagram(self, heading: Diagram) -> Diagram:
        """Where a branch is too deep to fit, a holder of little but one other is passed over."""
        cards, arrows, order = [], [], count()
        if not self.facts.focus:
            cards.append(Card("roots", "plain", message("roots"), ""))
        waiting: list[tuple[int, int, int, str, Branch, Branch | None]] = []

        def offer(branches: Sequence[Branch], column: int, key: str, parent: Branch | None) -> None:
            for one in branches:
                if one.subject and _weight(one) >= _DRAWN_FROM * self.total:
                    heapq.heappush(waiting, (-_weight(one), next(order), column, key, one, parent))

        offer(self.facts.branches, len(cards), "roots" * len(cards), None)
        while waiting and len(cards) < _MOST_CARDS:
            _, number, column, source, branch, parent = heapq.heappop(waiting)
            while (heir := self.heir(branch)) and column + self.depth(branch) > _MOST_COLUMNS + 1:
                if heir.count > 1:
                    break
                branch, parent = heir, branch
            cards.append(self.card(key := f"holder{number}", branch, parent))
            arrows += [Arrow(source, key)] * bool(source)
            if column < _MOST_COLUMNS:
                offer(branch.children, column + 1, key, branch)
        note = Span(
            message("Each is alive only by way of the one before it, in one step or more."), "faint"
        )
        return heading._replace(
            title=message("Heaviest holders"),
            cards=tuple(cards),
            arrows=tuple(arrows),
            notes=(note,),
            is_narrow=True,
        )

    def heir(self, branch: Branch) -> Branch | None:
        """The child that has nearly all of its bytes."""
        first = branch.children[0] if branch.children else None
        is_all = first and first.subject and first.dominated > (1 - _DRAWN_FROM) * branch.dominated
        return first if is_all else None

    def depth(self, branch: Branch) -> int:
        drawn = (one for one in branch.children if _weight(one) >= _DRAWN_FROM * self.total)
        return 1 + max(map(self.depth, drawn), default=0)

    def card(self, key: str, branch: Branch, parent: Branch | None) -> Card:
        assert branch.subject is not None
        family, is_group = branch.family, branch.count > 1
        if is_group:
            title = phrases.group_text(branch.part, branch.count, family and Family(family.kind))
            detail = parts.commas(*([family.variable, str(family.site or "")] if family else []))
            if branch.is_chain and (name := self.label(branch, parent)[0]):
                title, detail = name, parts.commas(title, detail)
        else:
            title, detail = (
                self.label(branch, parent)[0],
                self.phrases.words.value(branch.subject.value),
            )
        rows = (
            Row(message("retained"), note=self.line(branch).figures[0], style="plain"),
            Row(message("own"), note=size_text(branch.own), style="plain"),
        )
        tone = parts.tone_of(family.kind) if family else "plain"
        return Card(key, tone, shorten(title, _LONGEST_TITLE), detail, rows, is_folded=is_group)
