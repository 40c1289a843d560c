"""One name for each table, for a whole trace.

The shortest path to a table changes as a program runs: a cursor walks a list, and each node is
`node` in turn. A card that took each of those names could not be followed. So a table has only the
name that it ends with, which is the one that a still view would give it, or, if it does not last,
the name that it has longest. In a step where that path does not lead to it, it goes by its id.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from lualens.observe.model import Kind, Link, Name, Relation, Root, Snapshot
from lualens.observe.wording import key_text


def with_steady_names(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    had: dict[int, Counter[Name]] = defaultdict(Counter)
    for snapshot in snapshots:
        for table in _tables(snapshot):
            if name := snapshot.names.get(table):
                had[table][name] += 1
    chosen = {table: names.most_common(1)[0][0] for table, names in had.items()}
    chosen |= snapshots[-1].names

    def renamed(snapshot: Snapshot) -> Snapshot:
        names = dict(snapshot.names)
        for table in _tables(snapshot):
            if table in chosen and names.get(table) != chosen[table]:
                names.pop(table, None)
                if table in _ends_of(chosen[table], snapshot):
                    names[table] = chosen[table]
        return replace(snapshot, names=names)

    return list(map(renamed, snapshots))


def _tables(snapshot: Snapshot) -> list[int]:
    return [one.id for one in snapshot.objects.values() if one.kind is Kind.TABLE]


def _ends_of(name: Name, snapshot: Snapshot) -> set[int | None]:
    """What the path is seen to lead to. Several variables may have its first name."""
    if name.relation is not Relation.ITSELF:
        return set()

    def under(key: str, links: Sequence[Link]) -> set[int | None]:
        return {
            one.value.id for one in links if one.value.id and one.key and key_text(one.key) == key
        }

    variable, *keys = name.path
    things = snapshot.objects
    slots = (slot for stack in snapshot.stacks for call in stack.calls for slot in call.slots)
    found = under(variable, snapshot.roots[Root.GLOBALS].links)
    found |= {slot.value.id for slot in slots if slot.name == variable and slot.value}
    found |= {one.links[0].value.id for one in things.values() if one.family.variable == variable}
    for key in keys:
        found = under(key, [link for one in found if one in things for link in things[one].links])
    return found
