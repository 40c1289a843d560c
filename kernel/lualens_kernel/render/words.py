"""A diagram in words, for terminals and screen readers: a paragraph to a card."""

from collections import defaultdict
from unicodedata import name as character_name

from lualens.messages import message, template
from lualens_kernel.render.cards import PLACING, Arrow, Card, Diagram, Row
from lualens_kernel.render.theme import size_text, visible

_ARROWS = {
    "strong": template("-> {target}"),
    "path": template("=> {target}"),
    "keyed path": template("=> (while its key lives) {target}"),
    "weak": template("-> (weak) {target}"),
    "ephemeron": template("-> (while its key lives) {target}"),
    "prototype": template("made from {target}"),
    "next": template("next: {target}"),
}


def headline(diagram: Diagram) -> str:
    summary = diagram.summary
    if stage := next((stage.text for stage in diagram.stages if stage.bold), ""):
        summary = message("phase {stage}; {summary}", stage=stage, summary=summary)
    is_question = character_name(diagram.title[-1:] or " ", "").endswith("QUESTION MARK")
    return f"{diagram.title}{'' if is_question else ':'} {summary}"


def caption(diagram: Diagram) -> str:
    return " ".join([f"{headline(diagram)}.", *(note.text for note in diagram.notes)])


def in_words(diagram: Diagram) -> str:
    cards = {card.key: card for card in diagram.cards}
    leaving: dict[tuple[str, int | None], list[str]] = defaultdict(list)
    for arrow in diagram.arrows:
        # A cell has its target's id, and several arrows after one row would read as a path.
        if arrow.style not in PLACING and arrow.source_cell is None:
            leaving[arrow.source, arrow.source_row].append(_arrow(arrow, cards[arrow.target]))
    lines = [headline(diagram), *(note.text for note in diagram.notes)]
    for region, label in [("", ""), *((one.key, one.label) for one in diagram.regions)]:
        margin = "  " if region else ""
        if label:
            lines.append(f"{label}:")
        for card in (*diagram.panels, *diagram.cards):
            if card.region == region:
                lines.append(margin + _join(card_name(card), _bracket(card.mark)))
                for place, row in enumerate(card.rows):
                    if row.text:
                        lines.append(f"{margin}  {_join(_row(row), *leaving[card.key, place])}")
                lines += [f"{margin}  {arrow}" for arrow in leaving[card.key, None]]
    if diagram.chart:
        sizes = ", ".join(size_text(bar.low) for bar in diagram.chart[-8:-1])
        lines.append(message("Heap after the last collections: {sizes}.", sizes=sizes))
    return "\n".join(map(visible, lines))


def _join(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _bracket(mark: str) -> str:
    return mark and f"[{mark}]"


def card_name(card: Card) -> str:
    return (
        f"{card.title} ({card.detail})" if card.title and card.detail else card.title or card.detail
    )


def _row(row: Row) -> str:
    note = row.note and f"({row.note})"
    return _join(row.lead and f"{row.lead}:", row.text, note, _bracket(row.mark))


def _arrow(arrow: Arrow, target: Card) -> str:
    slot = "" if arrow.target_row is None else target.rows[arrow.target_row].lead
    name = (
        message("slot {slot} of {card}", slot=slot, card=card_name(target))
        if slot
        else card_name(target)
    )
    return message(_ARROWS.get(arrow.style, _ARROWS["strong"]), target=name)
