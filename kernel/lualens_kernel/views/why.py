"""Why an object is alive: a shortest strong path from a root, and the other references to it."""

from lualens.observe.retention import Hop, Retention
from lualens.observe.snapshot import Shown
from lualens_kernel.render.cards import Arrow, Card, Diagram, Row, Span
from lualens_kernel.render.theme import counted
from lualens_kernel.views import narration, parts
from lualens_kernel.views.parts import key_of

_ROLES = {"local": "local", "global": "global", "field": "field", "upvalue": "upvalue"}
_UNLABELLED = {
    "metatable": "its metatable",
    "key": "one of its keys",
    "value": "its value",
    "stack": "a temporary or a running function",
    "upvalue": "its list of open upvalues",
}
_STRENGTHS = {"weak": "weak", "ephemeron": "while its key lives", "dead key": "its key is dead"}


def draw(retention: Retention) -> Diagram:
    cards: dict[str, Card] = {}
    arrows = []

    def add(value: Shown) -> str:
        key = key_of(value.id)
        cards.setdefault(key, _card(retention, value))
        return key

    if retention.verdict == "finalizer":
        cards["queue"] = Card(
            "queue", "finalizer", "__gc queue", "root", (Row("waiting", style="prose"),)
        )
        first = retention.path[0].holder if retention.path else retention.subject
        arrows.append(Arrow("queue", add(first), "path", 0, 0))
    previous = ""
    for hop in (*retention.path, *retention.others):
        if hop.skipped:
            text = parts.more(hop.skipped - 1, "object")
            cards["gap"] = Card("gap", "plain", "", text, is_folded=True)
            cards[previous] = cards[previous]._replace(rows=(Row("…", style="prose"),))
            arrows += [
                Arrow(previous, "gap", "path", 0),
                Arrow("gap", key_of(hop.holder.id), "path"),
            ]
        source, previous = add(hop.holder), add(hop.target)
        rows = cards[source].rows
        style = "ephemeron" if hop.strength == "dead key" else hop.strength
        if hop in retention.path:
            style = "path" if style == "strong" else "keyed path"
        arrows.append(Arrow(source, previous, style, len(rows), 0 if "path" in style else None))
        cards[source] = cards[source]._replace(rows=(*rows, _row(hop)))
    key = add(retention.subject)
    contents = _contents(retention) or (Row("this object", style="prose"),)
    cards[key] = cards[key]._replace(rows=cards[key].rows + contents)
    summary = {
        "reachable": "it is reachable",
        "finalizer": "it is kept only for a finalizer",
        "unreachable": "nothing keeps it alive",
    }[retention.verdict]
    notes = tuple(_notes(retention))
    title = f"Why {retention.subject.text}?"
    return Diagram("why", title, summary, tuple(cards.values()), tuple(arrows), (), notes)


def _card(retention: Retention, value: Shown) -> Card:
    key, thing = key_of(value.id), retention.things.get(value.id or 0)
    start = retention.path[0].holder if retention.path else retention.subject
    if thing is None:
        title = "globals" if value.text == "_G" else value.text
        if value.id in retention.garbage:
            return Card(key, "garbage", title, "unreachable")
        is_root = value == start or value.text in ("_G", "main thread")
        return Card(key, "plain", title, "root" if is_root else "built in")
    tone = thing.family.kind if thing.family.kind in ("table", "closure") else "plain"
    detail = parts.identity(thing)
    if thing.capture is not None:
        tone = "open" if thing.capture.closed_by is None else "closed"
        detail = f"{tone} {detail}"
    if thing.family.is_garbage:
        tone, detail = "garbage", f"{detail}, unreachable"
    return Card(key, tone, thing.name or thing.former_name, detail)


def _row(hop: Hop) -> Row:
    strength = _STRENGTHS.get(hop.strength, "")
    if hop.label:
        return Row(hop.label, note=strength or _ROLES[hop.via])
    return Row(_UNLABELLED[hop.via], note=strength, style="prose")


def _contents(retention: Retention) -> tuple[Row, ...]:
    """Enough of the object itself to know it by."""
    thing = retention.things.get(retention.subject.id or 0)
    if thing is None:
        return ()
    rows = []
    if thing.family.kind == "table":
        rows = [
            parts.field_row(retention.things, link, thing.id)._replace(mark="")
            for link in thing.links[:3]
        ]
        if thing.link_count > len(rows):
            rows.append(parts.more_row(thing.link_count - len(rows), "entry"))
    if thing.family.site:
        rows.append(Row(f"made at {thing.family.site}", style="prose"))
    return (*rows, *narration.fate(thing))


def _notes(retention: Retention) -> list[Span]:
    notes = []
    if retention.verdict == "finalizer":
        notes.append("Only the queue of objects that wait for __gc leads to it.")
    elif retention.verdict == "unreachable":
        if not retention.other_count:
            notes.append("No other object refers to it.")
        elif retention.weak_count == retention.other_count:
            notes.append("Only weak references remain.")
        elif retention.weak_count:
            notes.append("Only weak references remain, besides those of other garbage.")
        else:
            notes.append("Only unreachable objects refer to it.")
        notes.append("It is garbage that has not been collected yet.")
    elif not retention.path:
        notes.append("It is a root.")
    else:
        length = counted(retention.length, "reference")
        notes.append(f"In bold, a shortest strong path from a root: {length}.")
        notes += [
            f"The dashed one holds only while its key is reachable: see %why #{hop.key_id}."
            for hop in retention.path
            if hop.strength == "ephemeron"
        ][:2]
        if not retention.other_count:
            notes.append("Nothing else refers to it.")
        elif retention.weak_count == retention.other_count:
            notes.append("Every other reference to it is weak.")
        else:
            others = counted(retention.other_count, "other reference")
            notes.append(f"It has {'' if retention.is_count_exact else 'at least '}{others} too.")
    if retention.other_count > len(retention.others):
        notes.append(f"Only {len(retention.others)} of the other references are drawn.")
    return list(map(Span, notes))
