"""Turning blocks and jumps back into Python's loops and branches, since Python has no goto.

Each loop is first treated as one node, which leaves a graph without cycles. There, a node with one
way in is written where the jump to it is, and a node with several is written after the node that
dominates it. A jump that must pass over such a node sets a flag, and the node tests it.

A `goto` into the middle of a loop fits none of this. `dispatch` handles any graph, more slowly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Final

from lualens.vm.execution.blocks import Block
from lualens.vm.execution.registers import Line

_LEAVES = ("return", "continue", "break", "raise")
_DEEPEST: Final = 90  # Python allows 100 levels of indentation


class UnstructuredError(Exception):
    """Some loop can be entered at two places, or the branches nest too deeply."""


def indented(lines: list[Line]) -> list[Line]:
    """In place: each line is used once."""
    for line in lines:
        line.depth += 1
        if line.depth > _DEEPEST:
            raise UnstructuredError
    return lines


def _under(pc: int, header: str, body: list[Line]) -> list[Line]:
    return [Line(pc, header), *indented(body or [Line(pc, "pass")])]


def _leaves(lines: list[Line]) -> bool:
    return bool(lines) and lines[-1].depth == 0 and lines[-1].text.startswith(_LEAVES)


def _is_one_if(lines: list[Line]) -> bool:
    outer = [line.text for line in lines if line.depth == 0]
    return (
        all(text.endswith(":") for text in outer)
        and outer[0].startswith("if ")
        and all(text.startswith("el") for text in outer[1:])
    )


def _choice(pc: int, condition: str, yes: list[Line], no: list[Line]) -> list[Line]:
    """An `if`, laid out to nest as little as possible."""
    if (not _leaves(no), not no, len(no)) < (not _leaves(yes), not yes, len(yes)):
        is_negated = condition.startswith("not (")  # and then all of it is in those brackets
        condition, yes, no = condition[5:-1] if is_negated else f"not ({condition})", no, yes
    needs_no_else = _leaves(yes) or not no
    lines = _under(pc, f"if {condition}:", yes)
    if needs_no_else:
        return lines + no
    if _is_one_if(no):
        return [*lines, Line(no[0].pc, "el" + no[0].text), *no[1:]]
    return lines + _under(pc, "else:", no)


def _reverse_postorder(blocks: dict[int, Block]) -> list[int]:
    start = next(iter(blocks))
    order, seen = [], {start}
    stack = [(start, sorted(blocks[start].successors))]
    while stack:
        successors = stack[-1][1]
        if not successors:
            order.append(stack.pop()[0])
        elif (successor := successors.pop()) not in seen:
            seen.add(successor)
            stack.append((successor, sorted(blocks[successor].successors)))
    return order[::-1]


class _Graph:
    def __init__(self, blocks: dict[int, Block]) -> None:
        self.blocks = blocks
        self.rank = {node: rank for rank, node in enumerate(_reverse_postorder(blocks))}
        self.predecessors = defaultdict(list)
        for node, block in blocks.items():
            for successor in block.successors:
                self.predecessors[successor].append(node)
        # The members of each loop, by its header. A `for` is one even if it never repeats.
        self.loops = {node: {node} for node, block in blocks.items() if block.iteration}
        for node, block in blocks.items():
            for successor in block.successors:
                if self.rank[successor] <= self.rank[node]:
                    self._add_to_loop(successor, node)
        for header, members in self.loops.items():
            members.update([one for one in self.exits(header) if self._ends_inside(header, one)])
        self.flagged: set[int] = set()

    def _ends_inside(self, header: int, node: int) -> bool:
        """A return needs no way out of the loop, unless it comes after the last turn of a `for`."""
        ways_in, is_for = self.predecessors[node], self.blocks[header].iteration
        is_after = is_for and node == self.blocks[header].successors[1]
        return not self.blocks[node].successors and len(ways_in) == 1 and not is_after

    def _add_to_loop(self, header: int, last: int) -> None:
        members = self.loops.setdefault(header, {header})
        pending = [last]
        while pending:
            if (node := pending.pop()) not in members:
                if self.rank[node] < self.rank[header]:
                    raise UnstructuredError
                members.add(node)
                pending += self.predecessors[node]

    def exits(self, header: int) -> list[int]:
        members = self.loops[header]
        return sorted({one for node in members for one in self.blocks[node].successors} - members)


class _Region:
    """The body of one loop, or the whole function, with each inner loop as a single node."""

    def __init__(self, graph: _Graph, header: int | None) -> None:
        self.graph = graph
        self.header = header
        self.members = set(graph.rank) if header is None else graph.loops[header]
        self.exits = [] if header is None else graph.exits(header)
        self.entry = next(iter(graph.blocks)) if header is None else header
        self.joins: dict[int, list[int]] = defaultdict(list)  # by the node that dominates them
        ways_in: dict[int, list[int]] = defaultdict(list, {self.entry: []})
        dominator: dict[int, int] = {}
        for node in sorted(self.members, key=graph.rank.__getitem__):
            if node not in ways_in:
                continue  # inside an inner loop
            if ways_in[node]:
                dominator[node] = self._common_dominator(ways_in[node], dominator)
                if len(ways_in[node]) > 1:
                    self.joins[dominator[node]].append(node)
            for successor in self._successors(node):
                if successor != header and successor in self.members:
                    ways_in[successor].append(node)

    def _is_inner_loop(self, node: int) -> bool:
        return node != self.header and node in self.graph.loops

    def _successors(self, node: int) -> list[int]:
        graph = self.graph
        return graph.exits(node) if self._is_inner_loop(node) else graph.blocks[node].successors

    def _common_dominator(self, nodes: list[int], dominator: dict[int, int]) -> int:
        common, rank = nodes[0], self.graph.rank
        for node in nodes:
            other = node
            while other != common:
                if rank[other] > rank[common]:
                    other = dominator[other]
                else:
                    common = dominator[common]
        return common

    def write(self) -> list[Line]:
        body = self._node(self.entry, [])
        if self.header is None:
            return body
        block = self.graph.blocks[self.header]
        if block.iteration is None:
            return _under(block.last_pc, "while True:", body)
        exhausted = block.on_the_way[1] + self._note_exit(block.last_pc, block.successors[1])
        loop = _under(block.last_pc, "for {} in {}:".format(*block.iteration), body)
        return loop + (_under(block.last_pc, "else:", exhausted) if exhausted else [])

    def _node(self, node: int, ahead: list[int]) -> list[Line]:
        """`ahead` has the joins that are written later, in the order that control meets them."""
        joins = self.joins[node]
        ahead = joins + ahead
        pc = self.graph.blocks[node].last_pc
        lines = [Line(pc, f"flag{join} = False") for join in joins] + self._own_lines(node, ahead)
        for place, join in enumerate(joins):
            body = self._node(join, ahead[place + 1 :])
            lines += _under(pc, f"if flag{join}:", body) if join in self.graph.flagged else body
        return lines

    def _own_lines(self, node: int, ahead: list[int]) -> list[Line]:
        block = self.graph.blocks[node]
        pc = block.last_pc
        if self._is_inner_loop(node):
            after: list[Line] = []
            for place, target in enumerate(self.graph.exits(node)):
                way = self._go(pc, target, ahead)
                after = _choice(pc, f"exit{node} == {target}", way, after) if place else way
            return _Region(self.graph, node).write() + after
        targets = block.successors[:1] if block.iteration else block.successors
        ways = [
            lines + self._go(pc, target, ahead)
            for lines, target in zip(block.on_the_way, targets, strict=False)
        ]
        if block.condition is not None:
            return block.lines + _choice(pc, block.condition, *ways)
        return block.lines + (ways[0] if ways else [])

    def _go(self, pc: int, target: int, ahead: list[int]) -> list[Line]:
        if target == self.header:
            return [Line(pc, "continue")]
        if target not in self.members:
            return [*self._note_exit(pc, target), Line(pc, "break")]
        if target not in ahead:
            return self._node(target, ahead)
        self.graph.flagged.update(ahead[: ahead.index(target)])
        return [Line(pc, f"flag{target} = True")]

    def _note_exit(self, pc: int, target: int) -> list[Line]:
        return [Line(pc, f"exit{self.header} = {target}")] if len(self.exits) > 1 else []


def structured(blocks: dict[int, Block]) -> list[Line]:
    """It starts with the first of the blocks. Raises UnstructuredError."""
    graph = _Graph(blocks)
    lines = _Region(graph, None).write()
    needed = {f"flag{join}" for join in graph.flagged}
    kept = [
        line for line in lines if not line.text.startswith("flag") or line.text.split()[0] in needed
    ]
    # Dropping a flag may have emptied a branch.
    filled = []
    for line, following in zip(kept, [*kept[1:], Line(0, "")], strict=True):
        filled.append(line)
        if line.text.endswith(":") and following.depth <= line.depth:
            filled.append(Line(line.pc, "pass", line.depth + 1))
    return filled


def dispatch(blocks: dict[int, Block]) -> list[Line]:
    """One loop that finds the next block by bisection."""

    def write(start: int) -> list[Line]:
        block = blocks[start]
        for line in chain(block.lines, *block.on_the_way):  # `structured` may have been at them
            line.depth = 0
        pc = block.last_pc
        ways = [
            [*lines, Line(pc, f"block = {target}")]
            for lines, target in zip(block.on_the_way, block.successors, strict=False)
        ]
        if block.iteration is not None:
            targets, iterator = block.iteration
            return [
                Line(pc, f"{iterator} = iter({iterator})"),
                *_under(pc, f"for {targets} in {iterator}:", [*ways[0], Line(pc, "break")]),
                *_under(pc, "else:", ways[1]),
            ]
        if block.condition is not None:
            return block.lines + _choice(pc, block.condition, *ways)
        return block.lines + (ways[0] if ways else [])

    first = next(iter(blocks))
    choice = _bisection(first, sorted(blocks), write)
    return [Line(first, f"block = {first}"), *_under(first, "while True:", choice)]


def _bisection(pc: int, starts: list[int], write: Callable[[int], list[Line]]) -> list[Line]:
    if len(starts) == 1:
        return write(starts[0])
    half = len(starts) // 2
    lower, upper = _bisection(pc, starts[:half], write), _bisection(pc, starts[half:], write)
    return _choice(pc, f"block < {starts[half]}", lower, upper)
