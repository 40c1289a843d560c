"""Measuring a laid-out picture: where its texts, cards and arrows are."""

import json
from itertools import combinations, pairwise

from lualens_kernel.render import dot, engine

_PIECES = 12  # of each curve


class Geometry:
    """Boxes are (left, bottom, right, top), and an arrow is a line through many points."""

    def __init__(self, diagram):
        with engine.laid_out(dot.to_dot(diagram)) as layout:
            graph = json.loads(layout.render("json"))
            self.width, self.height = layout.svg[1:]
        parts, edges = graph.get("objects", []), graph.get("edges", [])
        self.cards = {one["name"]: _card_box(one) for one in parts if "pos" in one}
        self.texts = [text for one in (graph, *parts, *edges) for text in _texts(one)]
        self.arrows = [(one.get("id"), _line(one)) for one in edges if "_draw_" in one]

    def overlapping_texts(self):
        pairs = combinations(self.texts, 2)
        return [(a, b) for (a, first), (b, second) in pairs if _overlap(first, second)]

    def arrows_through_cards(self):
        return [
            (name, key)
            for name, line in self.arrows
            for key, box in self.cards.items()
            if any(_overlap(box, (*point, *point), 3) for point in _dense(line))
        ]

    def crossings(self):
        """Arrows that only meet at a common end do not cross."""
        return sum(_cross(a, b) for (_, a), (_, b) in combinations(self.arrows, 2))


def _card_box(node):
    x, y = map(float, node["pos"].split(","))
    across, down = float(node["width"]) * 36, float(node["height"]) * 36
    return x - across, y - down, x + across, y + down


def _texts(part):
    size = 0
    for step in part.get("_ldraw_", ()):
        if step["op"] == "F":
            size = step["size"]
        elif step["op"] == "T" and step["text"].strip():
            (x, y), width = step["pt"], step["width"]
            left = x - width * {"l": 0, "c": 0.5, "r": 1}[step["align"]]
            yield step["text"], (left, y, left + width, y + 0.8 * size)


def _line(edge):
    [controls] = [step["points"] for step in edge["_draw_"] if step["op"] in "bB"]
    line = [tuple(controls[0])]
    for start in range(0, len(controls) - 1, 3):
        for piece in range(1, _PIECES + 1):
            points = controls[start : start + 4]
            while len(points) > 1:
                points = [_between(a, b, piece / _PIECES) for a, b in pairwise(points)]
            line.append(points[0])
    return line


def _between(a, b, part):
    return a[0] + (b[0] - a[0]) * part, a[1] + (b[1] - a[1]) * part


def _dense(line):
    for a, b in pairwise(line):
        steps = int(abs(a[0] - b[0]) + abs(a[1] - b[1])) // 10 + 1
        yield from (_between(a, b, step / steps) for step in range(steps))


def _overlap(a, b, margin=1):
    return all(a[n] + margin < b[n + 2] and b[n] + margin < a[n + 2] for n in (0, 1))


def _cross(first, second):
    def side(a, b, c):
        return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])

    def is_near(a, b):
        return abs(a[0] - b[0]) + abs(a[1] - b[1]) < 20

    shared = [
        a for a in (first[0], first[-1]) if any(is_near(a, b) for b in (second[0], second[-1]))
    ]
    return any(
        side(a, b, c) * side(a, b, d) < 0 > side(c, d, a) * side(c, d, b)
        and not any(is_near(a, end) or is_near(b, end) for end in shared)
        for a, b in pairwise(first)
        for c, d in pairwise(second)
    )
