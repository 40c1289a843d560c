"""Choosing the few steps whose pictures tell the story.

Each kind of event has a worth, which falls each time that the like of it is chosen. So a storyboard
has one picture of everything that happened before it has two of anything.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Final

from lualens.observe.trace.events import Event, Step
from lualens.observe.trace.events import EventKind as Kind

DEFAULT_PANELS: Final = 6
_WORTH: Final = {
    Kind.CLOSED: 100,
    Kind.ERROR: 95,
    Kind.REUSED: 90,
    Kind.OPENED: 90,
    Kind.CLOSE: 85,
    Kind.FINALIZER: 85,
    Kind.JOINED: 85,
    Kind.FOR: 70,
    Kind.WRITTEN: 70,
    Kind.YIELD: 70,
    Kind.PASSED: 65,
    Kind.INDEX: 60,
    Kind.NEWINDEX: 60,
    Kind.REHASH: 60,
    Kind.COLLECTOR: 60,
    Kind.ITERATOR: 50,
    Kind.COLLECTION: 50,
    Kind.END: 48,
    Kind.RESUME: 40,
    Kind.TO_CLOSE: 35,
    Kind.MARKED: 35,
    Kind.METAMETHOD: 30,
    Kind.CALL: 20,
    Kind.CLOSURE: 15,
    Kind.LINE: 14,
    Kind.RETURN: 13,
    Kind.LOOP: 12,
}
# The least worth of a picture while there are only a few, and once there are enough.
_FEW: Final = 4
_LEAST_OF_FEW: Final = 5
_LEAST: Final = 21
_AGAIN: Final = 0.5  # the same kind of event, for the same reason
_SAME_LINE: Final = 0.6


def kinds_in(step: Step) -> dict[Kind, None]:
    return dict.fromkeys(kind for event in step.events for kind in event.kinds)


def key_steps(steps: Sequence[Step], count: int, kinds: Collection[Kind] = ()) -> list[int]:
    """The places of at most `count` steps, best first. With `kinds`, the first steps of those."""
    if asked := [n for n, step in enumerate(steps) if not kinds_in(step).keys().isdisjoint(kinds)]:
        return asked[:count]
    times: Counter[object] = Counter()

    def worth(event: Event, step: Step) -> float:
        same_line = _SAME_LINE ** times[event.kind, step.source, step.lines]
        return _WORTH.get(event.kind, 0) * _AGAIN ** times[_sort_of(event)] * same_line

    def best_worth(number: int) -> float:
        return max(worth(event, steps[number]) for event in steps[number].events)

    remaining = list(range(len(steps)))
    chosen: list[int] = []
    while remaining and len(chosen) < count:
        best = max(remaining, key=best_worth)
        if chosen and best_worth(best) < (_LEAST_OF_FEW if len(chosen) < _FEW else _LEAST):
            break
        remaining.remove(best)
        chosen.append(best)
        step = steps[best]
        times.update({_sort_of(event) for event in step.events})
        times.update({(event.kind, step.source, step.lines) for event in step.events})
    return chosen


def _sort_of(event: Event) -> object:
    return event.kind if event.kind is Kind.LINE else (event.kind, event.how, event.cause)
