"""From a recording to the animation that the player, the storyboard and the files all show."""

import json
from collections.abc import Sequence
from typing import Final

import msgspec
from msgspec.structs import replace

from lualens.messages import message, plural
from lualens.observe.model import Fact
from lualens.observe.trace.events import Code, EventKind, Recording, Step
from lualens.observe.trace.folding import fold
from lualens.python_gc import without_python_collector
from lualens_kernel.render.player.animation import Animation, Frame, Listing, animate
from lualens_kernel.render.theme import visible
from lualens_kernel.views.trace import sentences
from lualens_kernel.views.trace.cards import diagrams_of
from lualens_kernel.views.trace.key_steps import DEFAULT_PANELS, key_steps, kinds_in

MAX_BYTES: Final = 600_000  # of the animation as JSON; the player's copy is about twice as long
_COMPRESSION: Final = 20  # at least, of the facts


class Facts(Fact, frozen=True):
    recording: Recording
    panel_count: int = DEFAULT_PANELS  # the most steps in the storyboard
    kinds: tuple[EventKind, ...] = ()  # if any, it has the first steps with these


@without_python_collector()
def fitted(facts: Facts) -> tuple[Facts, Animation]:
    """Drawn, with as many of the last steps folded as it takes to keep the output small."""
    while True:
        animation, steps = draw(facts), facts.recording.steps
        text = json.dumps(animation)
        size = len(text) + 4 * sum(map(text.count, "<>&$'"))  # the player's copy escapes these
        size = max(size, len(msgspec.json.encode(facts)) // _COMPRESSION)
        if size <= MAX_BYTES or len(steps) <= 2:
            return facts, animation
        room = int(len(steps) * 0.8 * MAX_BYTES / size)
        kept = fold(steps, (number < room for number in range(len(steps))))
        facts = replace(facts, recording=replace(facts.recording, steps=tuple(kept)))


def draw(facts: Facts) -> Animation:
    steps, listings = facts.recording.steps, facts.recording.listings
    accounts = [sentences.describe(step, facts.recording) for step in steps]
    frames = [
        Frame(
            account.pieces,
            [kind.value for kind in kinds_in(step)],
            [],
            step.source,
            *step.lines,
            step.next_line,
            _printed(step),
            sentences.describe_gap(step.gap) if step.gap else "",
            step.code,
            step.instruction,
            step.next_instruction,
        )
        for step, account in zip(steps, accounts, strict=True)
    ]
    return animate(
        _summary(steps),
        frames,
        diagrams_of(steps, [account.named for account in accounts]),
        [
            Listing(visible(one.name), [(n, visible(text)) for n, text in one.lines])
            for one in listings
        ],
        key_steps(steps, facts.panel_count, facts.kinds),
    )._replace(codes=list(map(_listing_of, facts.recording.codes)))


def _listing_of(code: Code) -> Listing:
    lines = [
        (number, f"{explanation.opcode:<10} {operands}".rstrip())
        for number, (operands, explanation) in code.instructions.items()
    ]
    if code.site.line > 0:
        return Listing(message("function at {site}", site=visible(str(code.site))), lines)
    return Listing(message("main function of {site}", site=visible(code.site.chunk)), lines)


def _summary(steps: Sequence[Step]) -> str:
    gaps = [step.gap for step in steps if step.gap]
    kept, total = len(steps), len(steps) + sum(gap.steps for gap in gaps)
    if not gaps:
        return plural("{count} step", "{count} steps", kept)
    if all(gap.is_complete for gap in gaps):
        return message("{kept:,} of {total:,} steps; the rest are folded", kept=kept, total=total)
    return message(
        "{kept:,} of more than {total:,} steps; the rest are folded", kept=kept, total=total
    )


def _printed(step: Step) -> str:
    text = step.printed.decode(errors="replace")
    if left_out := step.printed_size - len(step.printed):
        text = f"{plural('[… {count} byte …]', '[… {count} bytes …]', left_out)}\n{text}"
    return "\n".join(visible(line.expandtabs()) for line in text.split("\n"))
