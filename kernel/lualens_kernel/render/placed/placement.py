"""Where each card goes. The arrows that put their targets form trees, laid out from the leaves up.

A block is a card with all that it puts, by the places of their top left corners.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple, TypeAlias

from lualens_kernel.render.cards import Arrow, Diagram
from lualens_kernel.render.measure import NOTEBOOK_WIDTH
from lualens_kernel.render.placed.sizes import prose_width, size_of

_ACROSS: Final = 36  # for an arrow to the right
_ALONG: Final = 26  # between the nodes of a list
_DOWN: Final = 34  # for an arrow downwards
_BETWEEN: Final = 16  # between cards that no arrow joins
_ROOM: Final = NOTEBOOK_WIDTH - 20
_TALLEST: Final = 480  # a column of cards, before another is begun


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


Block: TypeAlias = dict[str, Box]


def place(diagram: Diagram) -> Block:
    return _Placer(diagram).place()


def width_of(diagram: Diagram) -> int:
    return bounds(place(diagram).values()).right


def bounds(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def _moved(block: Block, across: int, down: int) -> Block:
    return {key: box.moved(across, down) for key, box in block.items()}


def _at(block: Block, left: int, top: int) -> Block:
    box = bounds(block.values())
    return _moved(block, left - box.left, top - box.top)


def _width(block: Block) -> int:
    box = bounds(block.values())
    return box.right - box.left


def _after(placed: Block, block: Block, gap: int) -> Block:
    """Moved right until it is clear of what is placed, level by level."""
    overlaps = (
        one.right + gap - other.left
        for one in placed.values()
        for other in block.values()
        if one.top < other.bottom + _DOWN and other.top < one.bottom + _DOWN
    )
    return _moved(block, max([0, *overlaps]), 0)


def _under(placed: Block, block: Block, gap: int) -> Block:
    """Moved down until it is clear of what is placed, column by column."""
    overlaps = (
        one.bottom + gap - other.top
        for one in placed.values()
        for other in block.values()
        if one.left < other.right + _BETWEEN and other.left < one.right + _BETWEEN
    )
    return _moved(block, 0, max([0, *overlaps]))


class _Placer:
    def __init__(self, diagram: Diagram) -> None:
        self._sizes = {card.key: size_of(card) for card in diagram.cards}
        self._put: dict[tuple[str, str], list[Arrow]] = defaultdict(list)
        for arrow in diagram.arrows:
            self._put[arrow.source, arrow.puts].append(arrow)
        put = {arrow.target for arrow in diagram.arrows if arrow.puts}
        self._roots = [key for key in self._sizes if key not in put]
        # Arrows that put nothing need lanes between the cards.
        loose = sum(not arrow.puts for arrow in diagram.arrows)
        self._between = _BETWEEN + 4 * min(loose, 5)

    def place(self) -> Block:
        """Roots go under each other, and in further columns while those fit."""
        placed: Block = {}
        column: Block = {}
        left = 0
        for root in self._roots:
            block = _under(column, _at(self._block(root, _ROOM), left, 0), self._between + 8)
            right = (
                bounds((placed | block).values()).right
                if not placed
                else bounds(placed.values()).right
            )
            is_tall = placed and bounds(block.values()).bottom > _TALLEST
            if is_tall and right + _ACROSS + _width(block) <= _ROOM:
                left, column = right + _ACROSS, {}
                block = _at(block, left, 0)
            elif left and left + _width(block) > _ROOM:
                left, column = 0, dict(placed)
                block = _under(placed, _at(block, 0, 0), self._between + 8)
            placed |= block
            column |= block
        return _at(placed, 0, 0)

    def _block(self, key: str, room: int) -> Block:
        """Its first card is at 0, 0."""
        if self._put[key, "next"]:
            return self._list(key, room)
        block = self._with_below(key, self._put[key, "below"], room)
        return self._with_right(block, key, room)

    def _card(self, key: str) -> Block:
        return {key: Box(0, 0, self._sizes[key].width, self._sizes[key].height)}

    def _list(self, first: str, room: int) -> Block:
        """In a row, and in further rows if it is long. What a node holds hangs under it."""
        nodes = [first]
        while following := self._put[nodes[-1], "next"]:
            nodes.append(following[0].target)
        placed: Block = {}
        line: Block = {}
        for node in nodes:
            held = self._put[node, "below"] + self._put[node, "right"]
            block = self._with_below(node, held, room, is_centred=False)
            gap = _ALONG + 14 * any(self._put[one, "right"] for one in line)
            block = _after(line, block, gap)
            if line and block[node].right > room:
                placed |= _under(placed, line, _DOWN)
                line, block = {}, _moved(block, -block[node].left, 0)
            line |= block
        return placed | _under(placed, line, _DOWN)

    def _with_below(
        self, key: str, arrows: Sequence[Arrow], room: int, is_centred: bool = True
    ) -> Block:
        """Side by side in their order, and in further tiers if there are many."""
        placed, size = self._card(key), self._sizes[key]
        tiers: list[Block] = [{}]
        for arrow in arrows:
            block = _after(tiers[-1], self._block(arrow.target, room), self._between)
            if tiers[-1] and len(arrows) > 2 and _width(tiers[-1] | block) > room:
                tiers.append({})
                block = _moved(block, -block[arrow.target].left, 0)
            tiers[-1] |= block
        for tier in filter(None, tiers):
            own = [one for one in arrows if one.target in tier]
            middles = [(tier[one.target].left + tier[one.target].right) // 2 for one in own]
            across = size.width // 2 - (middles[0] + middles[-1]) // 2
            if len(arrows) == 1 and (cell := arrows[0].source_cell) is not None:
                # An only child stays on its own side.
                lean = size.cell_middle(cell) - size.width // 2
                across += lean * 2 if len(size.columns) == 2 else lean
            if not is_centred:
                across = -bounds(tier.values()).left
            elif len(tiers) > 1:
                across = (size.width - _width(tier)) // 2 - bounds(tier.values()).left
            # Arrows that fan out far need more height, or they would be nearly level.
            spread = max(abs(middle + across - size.width // 2) for middle in middles)
            down = bounds(placed.values()).bottom + _DOWN + min(spread // 16, 24)
            placed |= _moved(tier, across, down)
        return placed

    def _with_right(self, block: Block, key: str, room: int) -> Block:
        """Each level with its row if it can be, or else lower. With no room left, underneath."""
        size, column = self._sizes[key], Block()
        arrows = self._put[key, "right"]
        gap = max(
            [_ACROSS + 2 * min(len(arrows), 12), *(prose_width(a.label) + 26 for a in arrows)]
        )
        left = size.width + gap
        for arrow in arrows:
            target, row = self._sizes[arrow.target], size.row_middle(arrow.source_row or 0)
            if left + target.width > room:
                child = self._block(arrow.target, room)
                bottom = bounds((block | column).values()).bottom
                block |= _at(child, 0, bottom + _DOWN)
                continue
            child = self._block(arrow.target, room - left)
            top = max(row - target.height + 12, 0) if len(arrows) == 1 else 0
            child = _moved(child, left - bounds(child.values()).left, top)
            child = _under(column, child, self._between - 4)
            moved = _after(block, child, _ALONG)
            fits = bounds(moved.values()).right - bounds(block.values()).left <= room + 100
            column |= _under(block | column, moved if fits else child, self._between - 4)
        return block | column
