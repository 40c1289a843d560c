"""A diagram as DOT. Every card is a table in Graphviz's HTML-like labels; a point is a pixel."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from textwrap import wrap
from typing import Final

from graphviz import Digraph

from lualens.messages import message
from lualens_kernel.render import measure
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.render.theme import MONO, SANS, Palette, escape, size_text, visible

BARE: Final = 'border="0" cellborder="0" cellspacing="0"'
_CHART_HEIGHT: Final = 34
_NARROWEST_CAPTION: Final = 520


def graph_of(diagram: Diagram, palette: Palette) -> Digraph:
    return Writer(diagram, palette).write()


def label_text(text: str) -> str:
    # Graphviz reads `\N` and the like as its own, even in these labels.
    return escape(visible(text).replace("\\", "\\\\")) or " "


def arrow_id(arrow: Arrow) -> str:
    """It tells figure.js what the arrow joins."""
    ends = (arrow.source, arrow.source_row, arrow.target, arrow.target_row)
    return "/".join("" if end is None else str(end) for end in ends)


@lru_cache(maxsize=1024)
def font(text: str, color: str, size: int = 0, face: str = "", bold: bool = False) -> str:
    attributes = f' point-size="{size}"' * bool(size) + f' face="{face}"' * bool(face)
    content = f"<b>{label_text(text)}</b>" if bold else label_text(text)
    return f'<font color="{color}"{attributes}>{content}</font>'


class Writer:
    def __init__(self, diagram: Diagram, palette: Palette) -> None:
        self.diagram = diagram
        self.palette = palette
        self.shape = measure.shape(diagram)
        self.cards = {card.key: card for card in diagram.cards}
        self.has_lists = any(arrow.style == "next" for arrow in diagram.arrows)
        self.rows_with_arrows: dict[str, set[int | None]] = defaultdict(set)
        for arrow in diagram.arrows:
            if arrow.style != "by id":
                self.rows_with_arrows[arrow.source].add(arrow.source_row)

    def write(self) -> Digraph:
        diagram, palette = self.diagram, self.palette
        graph = Digraph(diagram.view)
        graph.attr(
            rankdir="TB" if self.shape.runs_down else "LR",
            fontname=SANS,
            fontsize="12",
            label=f"<{self._caption()}>",
            labelloc="t",
            labeljust="l",
            nodesep="0.4" if self.shape.runs_down else "0.26" if self.has_lists else "0.17",
            ranksep=f"{self.shape.gap / 72:.2f}",
            pad="0.12",
            margin="0",
            newrank=str(self._ranks_across_frames()).lower(),
            # Caps on the search for a good layout, which cannot be interrupted.
            nslimit="20",
            mclimit="1",
        )
        if diagram.has_lanes:
            graph.attr(pack="28", packmode="array_ir1")
        graph.attr("node", shape="plain", fontname=SANS, fontsize="11")
        graph.attr("edge", color=palette.faint, arrowsize="0.7")
        self._cards(graph, "")
        for region in diagram.regions:
            tone = palette.tones[region.tone]
            ink = palette.faint if region.tone == "plain" else tone.line
            frame = Digraph(f"cluster_{region.key}")
            frame.attr(
                label=f"<{font(region.label, ink)}>",
                style="rounded,dashed,filled",
                margin="9",
                color=tone.line,
                fillcolor=tone.fill,
            )
            self._cards(frame, region.key)
            graph.subgraph(frame)
        self._stack_up(graph)
        for arrow in diagram.arrows:
            self._arrow(graph, arrow)
        return graph

    def _ranks_across_frames(self) -> bool:
        """That is narrower, but dot then leads a long arrow out of a frame through other cards."""
        cards, arrows = self.cards, self.diagram.arrows
        if not self.diagram.regions:
            return False
        column, _ = measure.columns(cards, arrows)
        return not any(
            abs(column[one.target] - column[one.source]) > 1
            for one in arrows
            if one.style != "by id" and cards[one.source].region and not cards[one.target].region
        )

    def _color(self, tone: str) -> str:
        if tone in self.palette.tones:
            return self.palette.tones[tone].line
        return self.palette.faint if tone == "faint" else self.palette.ink

    # Cards

    def _cards(self, graph: Digraph, region: str) -> None:
        for card in self._bottom_up():
            if card.region == region:
                graph.node(card.key, f"<{self._card(card)}>", id=card.key)

    def _bottom_up(self) -> Sequence[Card]:
        """Graphviz stacks unconnected parts from the bottom up, and the first belongs on top."""
        diagram = self.diagram
        if self.has_lists:
            return diagram.cards[::-1]
        if self.shape.runs_down or diagram.regions or diagram.has_lanes:
            return diagram.cards
        part = measure.connected(self.cards, diagram.arrows)
        return sorted(diagram.cards, key=lambda card: -part[card.key])

    def _card(self, card: Card) -> str:
        tone = self.palette.tones[card.tone]
        lead_width = max((len(row.lead) for row in card.rows), default=0)
        has_tails = any(row.note or row.mark for row in card.rows)
        heading = self._heading(card)
        rows = "".join(
            f"<tr>{self._row(row, place, lead_width, has_tails)}</tr>"
            for place, row in enumerate(card.rows)
        )
        rule = ' border="1" sides="b"' * (
            card.tone == "white" and not card.is_folded and bool(rows)
        )
        style = ' style="dashed"' if card.is_folded else ""
        return (
            f'<table border="1" cellborder="0" cellspacing="0" cellpadding="3"{style} '
            f'color="{tone.line}" bgcolor="{self.palette.paper}">'
            f'<tr><td port="head" align="left" colspan="{1 + has_tails}" cellpadding="5" '
            f'bgcolor="{tone.fill}"{rule}>{heading}</td></tr>{rows}</table>'
        )

    def _heading(self, card: Card) -> str:
        tone = self.palette.tones[card.tone]
        title = card.title and font(card.title + " ", tone.ink, 13, bold=True)
        # Not bold, or it would read as part of the title.
        mark = card.mark and font(f"  {card.mark}", tone.mark, 12)
        if self.shape.is_narrow and title and card.detail:
            detail = font(card.detail, tone.faint, 11)
            return f'{title}{mark}<br align="left"/>{detail}<br align="left"/>'
        detail = " " * bool(title) + card.detail + " " * bool(mark)
        return title + font(detail, tone.faint, 12) + mark

    def _row(self, row: Row, place: int, lead_width: int, has_tails: bool) -> str:
        tone = self.palette.tones[row.tone or "plain"]
        if row.spans:
            text = "".join(self._span(span, 12, MONO) for span in row.spans if span.text)
        elif row.style == "code":
            text = font(row.text, tone.ink, 12, MONO)
        elif row.style == "heading":
            text = font(row.text, tone.ink, 12, bold=True)
        else:
            text = font(row.text, tone.faint if row.style == "prose" and not row.tone else tone.ink)
        if lead_width and (row.lead or row.style == "code"):
            text = font(f"{row.lead:>{lead_width}} ", tone.faint, 12, MONO) + text
        tail = row.note and font(row.note + ", " * bool(row.mark), tone.faint)
        tail += row.mark and font(row.mark, tone.mark)
        fill = f' bgcolor="{tone.fill}"' if row.tone else ""
        if not tail:
            span = ' colspan="2"' * has_tails
            return f'<td align="left" port="row{place}"{span}{fill}>{text}</td>'
        return (
            f'<td align="left" port="row{place}"{fill}>{text}</td>'
            f'<td align="right" port="end{place}"{fill}>{tail}</td>'
        )

    def _span(self, span: Span, size: int, face: str = "") -> str:
        return font(span.text, self._color(span.tone), size, face, span.bold)

    # Arrows

    def _stack_up(self, graph: Digraph) -> None:
        above = [arrow for arrow in self.diagram.arrows if arrow.style == "above"]
        columns, part = defaultdict(list), measure.connected(self.cards, above)
        for arrow in above:
            columns[part[arrow.source]].append((arrow.source, arrow.target))
        for pairs in columns.values():
            column = Digraph(graph_attr={"rank": "same"}, edge_attr={"style": "invis"})
            column.edges(pairs)
            graph.subgraph(column)

    def _arrow(self, graph: Digraph, arrow: Arrow) -> None:
        name = arrow_id(arrow)
        if arrow.style in ("by id", "above"):
            return
        if arrow.style == "next":
            with graph.subgraph() as column:
                column.attr(rank="same")
                column.edge(arrow.target, arrow.source, dir="back", id=name)
            return
        if arrow.style == "prototype":
            dotted = {"dir": "back", "style": "dotted", "arrowtail": "empty"}
            graph.edge(arrow.target, arrow.source, id=name, **dotted)
            return
        looks = {
            "keyed path": {"color": self.palette.ink, "penwidth": "2", "style": "dashed"},
            "open": {"color": self._color("open"), "penwidth": "1.6"},
            "barrier": {"color": self._color("changed"), "penwidth": "2"},
            "path": {"color": self.palette.ink, "penwidth": "2", "weight": "10"},
            "weak": {"style": "dashed", "arrowhead": "empty"},
            "ephemeron": {"style": "dashed"},
            "beside": {"style": "invis"},
        }
        graph.edge(*self._ends(arrow), id=name, **looks.get(arrow.style, {}))

    def _ends(self, arrow: Arrow) -> tuple[str, str]:
        """Arrows leave a row on the right, and arrive on the left unless they are going back."""
        source, target = arrow.source, arrow.target
        if arrow.style == "beside":
            return source, target
        goes_back = (source, target) in self.shape.backward
        if self.shape.runs_down and len(self.rows_with_arrows[source]) == 1:
            return source, target
        side = "w" if goes_back and source != target and not self.shape.runs_down else "e"
        if arrow.source_row is not None:
            source += self._port(source, arrow.source_row, side)
        else:
            source += f":head:{side}"  # from anywhere else, it would seem to be some row's
        if arrow.target_row is not None and not self.shape.runs_down:
            target += self._port(target, arrow.target_row, "w")
        elif goes_back:
            target += ":head:e"
        elif not self.shape.runs_down:
            target += ":head:w"
        return source, target

    def _port(self, key: str, place: int, side: str) -> str:
        row = self.cards[key].rows[place]
        return f":{'end' if side == 'e' and (row.note or row.mark) else 'row'}{place}:{side}"

    # The caption

    def _caption(self) -> str:
        diagram, palette = self.diagram, self.palette
        title = font(diagram.title + "  ", palette.ink, 15, bold=True)
        notes = list(diagram.notes)
        if diagram.stages:
            title += font("  ›  ", palette.faint, 13).join(map(self._stage, diagram.stages))
            notes.insert(0, Span(diagram.summary, "faint"))
        else:
            title += font(diagram.summary, palette.faint, 12)
        room = min(self.shape.width, measure.NOTEBOOK_WIDTH) - 170 * bool(diagram.chart)
        letters = int(max(room, _NARROWEST_CAPTION) / 5.7)
        lines = [title] + [
            # Browsers set text a little wider than Graphviz measures it.
            self._span(note._replace(text=line + " " * (len(line) // 12)), 12)
            for note in notes
            for line in wrap(visible(note.text), letters, break_on_hyphens=False)
        ]
        lines += [" "] * (3 - len(lines) if diagram.chart else 0)
        rows = "".join(f'<tr><td align="left">{line}</td></tr>' for line in lines)
        if diagram.cards:
            rows += '<tr><td height="4" cellpadding="0"></td></tr>'
        if diagram.panels:
            cells = "".join(f'<td valign="top">{self._card(one)}</td>' for one in diagram.panels)
            panels = f'<table border="0" cellspacing="4" cellpadding="0"><tr>{cells}</tr></table>'
            rows += f'<tr><td align="left">{panels}</td></tr>'
        text = f'<table {BARE} cellpadding="2">{rows}</table>'
        if not diagram.chart:
            return text
        return (
            f'<table {BARE} cellpadding="0"><tr><td valign="top">{text}</td><td width="18"></td>'
            f'<td valign="top">{self._chart()}</td></tr></table>'
        )

    def _stage(self, stage: Span) -> str:
        if stage.bold:
            return f"<u>{font(stage.text, self.palette.ink, 13, bold=True)}</u>"
        return font(stage.text, self.palette.faint, 13)

    def _chart(self) -> str:
        """A bar for each collection: what it kept, and above that what it freed."""
        bars, palette = self.diagram.chart, self.palette
        tallest = max(max(bar.high, bar.low) for bar in bars)
        columns = []
        for bar in bars:
            kept = max(1, round(_CHART_HEIGHT * bar.low / tallest))
            freed = max(0, round(_CHART_HEIGHT * bar.high / tallest) - kept)
            color = palette.ink if bar is bars[-1] else palette.tones["plain"].line
            parts = [(freed, palette.tones["garbage"].line), (kept, color)]
            blocks = "".join(
                f'<tr><td fixedsize="true" width="7" height="{height}" bgcolor="{fill}"></td></tr>'
                for height, fill in parts
                if height
            )
            size = f'fixedsize="true" width="7" height="{kept + freed}"'
            columns.append(
                f'<td valign="bottom"><table {BARE} cellpadding="0" {size} valign="bottom">'
                f"{blocks}</table></td>"
            )
        width = 9 * len(bars) + 2
        key = font(", ", palette.faint, 10).join(
            font(word, self._color(tone), 10)
            for word, tone in [
                (message("kept"), "faint"),
                (message("freed"), "garbage"),
                (message("now"), ""),
            ]
        )
        title = message("heap by cycle, peak {size}", size=size_text(tallest))
        heading = font(title, palette.faint, 10)
        return (
            f'<table {BARE} cellpadding="0" fixedsize="true" width="156" '
            f'height="{_CHART_HEIGHT + 34}" valign="top"><tr><td align="left">{heading}</td></tr>'
            f'<tr><td><table border="0" cellspacing="2" cellpadding="0" align="left" '
            f'fixedsize="true" width="{width}" height="{_CHART_HEIGHT + 4}">'
            f"<tr>{''.join(columns)}</tr></table></td></tr>"
            f'<tr><td align="left">{key}</td></tr></table>'
        )
