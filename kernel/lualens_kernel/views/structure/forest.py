"""Which arrows place their targets: each card is put by at most one, and never in a circle."""

from collections.abc import Collection, Iterator, Sequence

from lualens_kernel.render.cards import Arrow


def placing(
    cards: Sequence[str], arrows: Sequence[Arrow], roots: Collection[str], nodes: Collection[str]
) -> tuple[Arrow, ...]:
    """The arrows, with `puts` left only on those. `nodes` are the cards of lists and trees.

    A list or a tree stays in one piece, whatever else points into it.
    """
    parents: dict[str, Arrow] = {}

    def ancestors(key: str) -> Iterator[str]:
        yield key
        while key in parents:
            yield (key := parents[key].source)

    def claim(arrow: Arrow) -> bool:
        if not arrow.puts or arrow.target in parents or arrow.target in ancestors(arrow.source):
            return False
        parents[arrow.target] = arrow
        return True

    for card in cards:
        pending = [card]
        for key in pending:
            for arrow in arrows:
                is_branch = arrow.source == key and key in nodes and arrow.target in nodes
                if is_branch and not arrow.label and claim(arrow):
                    pending.append(arrow.target)
    # A class is put by its subclass rather than by an object, so that a chain reads along one line.
    classes = {arrow.target for arrow in arrows if arrow.label}
    for arrow in sorted(arrows, key=lambda one: not (one.label and one.source in classes)):
        if arrow.target not in roots or arrow.label or arrow.source not in cards:
            claim(arrow)
    return tuple(one if parents.get(one.target) is one else one._replace(puts="") for one in arrows)


def paired(arrows: Sequence[Arrow]) -> tuple[Arrow, ...]:
    """In a tree or a graph, one arrow with two heads stands for a reference each way."""
    found = list(arrows)
    for place in sorted(range(len(found)), key=lambda place: not found[place].puts):
        arrow = found[place]
        backs = (
            number
            for number, one in enumerate(found)
            if (one.target, one.source) == arrow[:2] and not one.puts and _is_plain(one)
        )
        may_pair = arrow.source_cell is not None and _is_plain(arrow)
        if may_pair and (back := next(backs, place)) != place:
            found[place] = arrow._replace(style="both ways")
            found[back] = found[back]._replace(style="by id")
    return tuple(found)


def _is_plain(arrow: Arrow) -> bool:
    return arrow.style == "strong" and not arrow.label and arrow.target_row is None
