"""The page of a profile. Each part is made once, and then set as text, as HTML and as shapes."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Final, NamedTuple

from lualens.messages import grouped, listed, message, plural
from lualens.observe.costs import Cost, Costs, Measure, Root, Source
from lualens_kernel.render import grid, markup, words
from lualens_kernel.render.cards import Diagram, Page, Span
from lualens_kernel.render.grid import GridRow
from lualens_kernel.render.player.shapes import Sheet, to_svg
from lualens_kernel.render.theme import LIGHT, visible
from lualens_kernel.views.profile import flame
from lualens_kernel.views.profile.labels import function_name, shade, share, short_place

Facts = Costs

_MOST_FUNCTIONS: Final = 12
_MOST_RANGES: Final = 12


class _Part(NamedTuple):
    title: str
    detail: str
    lines: list[str]
    html: str
    sheet: Sheet


def draw(costs: Costs) -> Page:
    whole = _sum(costs.functions)
    total = whole.of(costs.measure)
    own = message("each function's own cost, without the Lua functions that it calls")
    parts = [_grid_part(message("Functions"), own, list(_function_rows(costs, total)))]
    if total:
        parts.append(_flame_part(costs, total))
    for source in costs.sources:
        if source.text:
            rows = list(_source_rows(source, costs.measure, total))
            parts.append(_grid_part(source.name, _coverage(source), rows))
    summary = message(
        "{instructions}, {bytes} allocated, {calls}",
        instructions=plural("{count} instruction", "{count} instructions", whole.instructions),
        bytes=plural("{count} byte", "{count} bytes", whole.bytes),
        calls=plural("{count} call", "{count} calls", sum(one.calls for one in costs.functions)),
    )
    diagram = Diagram("profile", message("Profile"), summary, notes=tuple(map(Span, _notes(costs))))
    lines, html = [words.headline(diagram)], []
    for part in parts:
        lines += ["", f"{part.title}: {part.detail}", *part.lines]
        heading = markup.titled(part.title, part.detail)
        html += [markup.element("div", "margin:10px 0 2px", heading), part.html]
    lines += ["", *(note.text for note in diagram.notes)]
    text = "\n".join(map(visible, lines))
    sheet = grid.report(diagram, [(part.title, part.detail, part.sheet) for part in parts])
    return Page(diagram, text, markup.page(diagram, "".join(html)), sheet=sheet)


def _sum(costs: Sequence[Cost]) -> Cost:
    return Cost(sum(one.instructions for one in costs), sum(one.bytes for one in costs))


def _grid_part(title: str, detail: str, rows: list[GridRow]) -> _Part:
    return _Part(
        title, detail, grid.text_lines(rows), grid.html(rows), grid.sheet(rows, flame.WIDTH)
    )


def _flame_part(costs: Costs, total: int) -> _Part:
    bars = flame.bars(costs, total)
    lines, sheet = flame.in_words(bars, total), flame.sheet(bars, total)
    html = markup.figure(to_svg(sheet, LIGHT), sheet.width, "; ".join(map(str.strip, lines)))
    detail = message("each function below its caller, as wide as its whole cost, shaded by its own")
    return _Part(message("Flame graph"), detail, lines, html, sheet)


def _figures(cost: Cost, measure: Measure, total: int) -> tuple[str, ...]:
    size = grouped(cost.bytes) if cost.bytes else ""
    return share(cost.of(measure), total), grouped(cost.instructions), size


def _headings() -> tuple[str, ...]:
    return message("share"), message("instructions"), message("bytes")


def _function_rows(costs: Costs, total: int) -> Iterator[GridRow]:
    yield GridRow((*_headings(), message("calls")), message("function"), "faint")
    shown, rest = costs.functions[:_MOST_FUNCTIONS], costs.functions[_MOST_FUNCTIONS:]
    names = [function_name(costs, one) for one in shown]
    for one, name in zip(shown, names, strict=True):
        yield GridRow(
            (*_figures(one, costs.measure, total), grouped(one.calls)),
            f"{name:<{max(map(len, names))}}  {short_place(costs, one)}",
            shade(one.of(costs.measure), total),
        )
    if rest:
        calls = sum(one.calls for one in rest)
        text = plural("{count} more function", "{count} more functions", len(rest))
        yield GridRow((*_figures(_sum(rest), costs.measure, total), grouped(calls)), text, "faint")


def _source_rows(source: Source, measure: Measure, total: int) -> Iterator[GridRow]:
    yield GridRow((*_headings(), message("runs"), message("line")), "", "faint")
    lines = {one.number: one for one in source.lines}
    numbers = sorted({*lines, *source.text})
    for is_shown, run in groupby(numbers, source.text.__contains__):
        if not is_shown:
            hidden = [lines[number] for number in run]
            text = plural("{count} more line of code", "{count} more lines of code", len(hidden))
            yield GridRow((*_figures(_sum(hidden), measure, total), "", "…"), text, "faint")
            continue
        for number in run:
            line, tone = lines.get(number), ""
            figures: tuple[str, ...] = ("",) * 4
            if line is not None and line.has_run:
                figures = (*_figures(line, measure, total), grouped(line.runs))
                tone = shade(line.of(measure), total)
            elif line is not None:
                figures, tone = ("", "", "", message("never ran")), "plain"
            yield GridRow((*figures, str(number)), source.text[number], tone)


def _coverage(source: Source) -> str:
    runs = groupby(source.lines, lambda line: line.has_run)
    missed = [list(run) for has_run, run in runs if not has_run]
    if not missed:
        return message("no line was missed")
    ranges = [f"{run[0].number}" + f"-{run[-1].number}" * (len(run) > 1) for run in missed]
    return plural(
        "{count} line never ran: {lines}",
        "{count} lines never ran: {lines}",
        sum(map(len, missed)),
        lines=listed(ranges, _MOST_RANGES),
    )


def _notes(costs: Costs) -> Iterator[str]:
    if costs.measure is Measure.BYTES:
        yield message("Shares, shades and widths are of the bytes allocated, freed or not.")
    else:
        yield message(
            "Shares, shades and widths are of instructions. The work inside a library function, "
            "such as table.sort, takes time but no instructions."
        )
    if any(path.caller is Root.OVERFLOW for path in costs.paths):
        yield message(
            "There were too many chains of calls, or too long ones, to tell all apart. The rest "
            'are counted under "callers not recorded".'
        )
    unseen = [one.name for one in costs.sources if not one.text]
    if unseen:
        count = len(unseen) + costs.other_sources
        yield message("Source not shown: {names}.", names=listed(unseen, 3, count))
    if any(line.number not in one.text for one in costs.sources for line in one.lines):
        yield message("%%profile lines=N shows more source, and the .json export has every line.")
