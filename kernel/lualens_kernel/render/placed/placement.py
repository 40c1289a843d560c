"""Where each card goes. The arrows that put their targets form trees, laid out from the leaves up.

A block is a card with all that it puts, by the places of their top left corners.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple, TypeAlias

from lualens_kernel.render.cards import Arrow, Diagram
from lualens_kernel.render.measure import NOTEBOOK_WIDTH
from lualens_kernel.render.placed.sizes import prose_width, size_of

LANE: Final = 5  # for an arrow that passes down beside a column of cards
MOST_LANES: Final = 6
_ACROSS: Final = 36  # for an arrow to the right
_ALONG: Final = 26  # between the nodes of a list
_DOWN: Final = 34  # for an arrow downwards
_BETWEEN: Final = 16  # between cards that no arrow joins
_ROOM: Final = NOTEBOOK_WIDTH - 20
_WIDEST: Final = 1150  # the page scales it down a little
_TALLEST: Final = 480  # a column of cards, before another is begun


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def moved(self, across: int, down: int) -> "Box":
        return Box(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def overlaps(self, other: "Box") -> bool:
        return all(self[n] < other[n + 2] and other[n] < self[n + 2] for n in (0, 1))

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)


Block: TypeAlias = dict[str, Box]


def place(diagram: Diagram) -> Block:
    """If that is too wide, the two leaves under a node overlap, one lower than the other."""
    roomy = _Placer(diagram, is_tight=False).place()
    if _width(roomy) <= _ROOM:
        return roomy
    return min(roomy, _Placer(diagram, is_tight=True).place(), key=_width)


def awkwardness(diagram: Diagram) -> tuple[int, int]:
    """By how much it is too wide, and how many arrows must turn back round their own card."""
    boxes, turns = place(diagram), 0
    for arrow in diagram.arrows:
        source, target = boxes[arrow.source], boxes[arrow.target]
        if arrow.style != "by id" and not arrow.puts:
            is_cell = arrow.source_cell is not None
            turns += target.top < source.bottom if is_cell else target.left < source.right
    return max(_width(boxes) - _WIDEST, 0), turns


def bounds(boxes: Iterable[Sequence[int]]) -> Box:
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
        if one.left < other.right + _ALONG and other.left < one.right + _ALONG
    )
    return _moved(block, 0, max([0, *overlaps]))


class _Placer:
    def __init__(self, diagram: Diagram, is_tight: bool) -> None:
        self._is_tight = is_tight
        self._sizes = {card.key: size_of(card) for card in diagram.cards}
        self._put: dict[tuple[str, str], list[Arrow]] = defaultdict(list)
        for arrow in diagram.arrows:
            self._put[arrow.source, arrow.puts].append(arrow)
        put = {arrow.target for arrow in diagram.arrows if arrow.puts}
        self._roots = [key for key in self._sizes if key not in put]
        # Arrows that put nothing need lanes between the cards.
        loose = sum(not arrow.puts and arrow.style != "by id" for arrow in diagram.arrows)
        self._between = _BETWEEN + 4 * min(loose, 5)

    def place(self) -> Block:
        """Roots go under each other, and in further columns while those fit."""
        placed: Block = {}
        column: Block = {}
        left = 0
        for root in self._roots:
            block = _under(column, _at(self._block(root, _ROOM), left, 0), self._between + 8)
            right = max((box.right for box in placed.values()), default=0)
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
        if sum(self._sizes[node].width + _ALONG for node in nodes) <= room + _WIDEST - _ROOM:
            room += _WIDEST - _ROOM  # rather than begin a second row for so little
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
        if not arrows:
            return self._card(key)
        size = self._sizes[key]
        under = self._side_by_side([self._block(arrow.target, room) for arrow in arrows], room)
        middles = [(under[one.target].left + under[one.target].right) // 2 for one in arrows]
        across = size.width // 2 - (min(middles) + max(middles)) // 2
        if len(arrows) == 1 and (cell := arrows[0].source_cell) is not None:
            # An only child stays on its own side.
            lean = size.cell_middle(cell) - size.width // 2
            across += lean * 2 if len(size.columns) == 2 else lean
        if not is_centred:
            across = -bounds(under.values()).left
        # Arrows that fan out far need more height, or they would be nearly level.
        spread = (max(middles) - min(middles)) // 300
        return self._card(key) | _moved(under, across, size.height + _DOWN + 16 * min(spread, 3))

    def _side_by_side(self, blocks: Sequence[Block], room: int) -> Block:
        """In their order. Too many for that stand in columns, with lanes for their arrows."""
        if self._is_tight and [len(block) for block in blocks] == [1, 1]:
            first = bounds(blocks[0].values())
            left = first.right + _BETWEEN - _width(blocks[1]) // 2
            return blocks[0] | _at(blocks[1], left, first.bottom + _BETWEEN + 4)
        for height in range(1, len(blocks) + 1):
            placed: Block = {}
            for start in range(0, len(blocks), height):
                column: Block = {}
                for block in blocks[start : start + height]:
                    column |= _under(column, block, self._between + 4)
                if height > 1 and placed:
                    gap = _BETWEEN + LANE * min(height, MOST_LANES + 1)
                    column = _at(column, bounds(placed.values()).right + gap, 0)
                placed |= _after(placed, column, self._between)
            if len(blocks) <= 2 or _width(placed) <= room:
                break
        return placed

    def _with_right(self, block: Block, key: str, room: int) -> Block:
        """Each under the one before. With no room left, they go under the card instead."""
        size, arrows, column = self._sizes[key], self._put[key, "right"], Block()
        labels = (prose_width(arrow.label) + _ALONG for arrow in arrows)
        left = size.width + max([_ACROSS + 3 * min(len(arrows), 12), *labels])
        for arrow in arrows:
            target = self._sizes[arrow.target]
            if left + target.width > room:
                child = self._block(arrow.target, room)
                block |= _at(child, 0, bounds((block | column).values()).bottom + _DOWN)
                continue
            child = self._block(arrow.target, room - left)
            # An only child is as low as a level arrow needs.
            lowest = size.row_middle(arrow.source_row or 0) - target.height + 12
            child = _at(child, left, max(lowest, 0) * (len(arrows) == 1))
            child = _under(column, child, self._between - 4)
            beside = _after(block, child, _ALONG)
            if _width(block | beside) <= room and beside == _under(column, beside, _BETWEEN - 4):
                column |= beside
            else:
                column |= _under(block | column, child, self._between - 4)
        return block | column
