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
        is_free = arrow.target not in parents and arrow.target not in ancestors(arrow.source)
        if is_free := is_free and bool(arrow.puts):
            parents[arrow.target] = arrow
        return is_free

    for card in cards:
        pending = [card]
        for key in pending:
            for arrow in arrows:
                is_branch = arrow.source == key and key in nodes and arrow.target in nodes
                if is_branch and not arrow.label and claim(arrow):
                    pending.append(arrow.target)
    for arrow in arrows:
        if arrow.target not in roots or arrow.label or arrow.source not in cards:
            claim(arrow)
    return tuple(one if parents.get(one.target) is one else one._replace(puts="") for one in arrows)
