"""`%gc step`, `%gc phase` and `%gc collect`: advance the collector, and draw what happened."""

from collections import deque
from typing import Final

from lualens.gc import stepping
from lualens.gc.heap import State
from lualens.observe.survey import is_users
from lualens.scalars import Value
from lualens.vm.objects import GRAY
from lualens_kernel.errors import UsageError
from lualens_kernel.session.pictures import Studio, picture_of
from lualens_kernel.session.session import Session
from lualens_kernel.views import collector, narration

MOST_STEPS: Final = 100_000
_REMEMBERED: Final = 5  # steps, and objects found by each


def advance(session: Session, words: list[str]) -> None:
    studio, vm = session.state(Studio), session.vm
    studio.baseline(session, "gc")
    studio.machine_may_change()
    steps: deque[tuple[narration.StepTaken, list[Value]]] = deque(maxlen=_REMEMBERED)
    count, story = 1, []
    if words == ["collect"]:
        stepping.collect(vm)
        story = ["Ran a full collection."]
    elif words == ["phase"] and vm.heap.collector.phase in ("propagate", "sweep", "finalize"):
        story = [f"Ran the {vm.heap.collector.phase} phase to its end."]
        stepping.finish_phase(vm)
    else:  # The other phases are one step long.
        count = step_count(words)
        steps.extend(_visible_step(vm) for _ in range(count))
    studio.is_stepping = True
    notable = [one for _, objects in reversed(steps) for one in objects]
    snapshot = studio.snapshot(session, "gc", notable=notable)
    story = story or narration.tell_steps([step for step, _ in steps], count, snapshot)
    studio.show(session, picture_of(collector.draw(snapshot, story=story), snapshot))


def step_count(words: list[str]) -> int:
    if words in (["phase"], ["collect"]):
        return 1
    if words[0] != "step" or len(words) > 2:
        raise UsageError("%gc takes nothing, or one of: step, step N, phase, collect")
    count = words[1] if len(words) == 2 else "1"
    if not (count.isdecimal() and len(count) < 10 and 1 <= int(count) <= MOST_STEPS):
        raise UsageError(f"the number of steps must be from 1 to {MOST_STEPS:,}, not {count[:20]}")
    return int(count)


def _visible_step(vm: State) -> tuple[narration.StepTaken, list[Value]]:
    """Steps on objects that no picture shows, such as a cell's own closure, go by uncounted."""
    while True:
        kind, subject, found = stepping.take_step(vm)
        if subject is None or subject in (vm.main_thread, vm.globals) or is_users(vm, subject):
            break
    users = [one for one in found if is_users(vm, one)]
    step = narration.StepTaken(
        kind,
        None if subject is None else subject.id,
        tuple(one.id for one in users[:_REMEMBERED]),
        len(users),
        stays_gray=kind == "visit" and subject is not None and subject.color == GRAY,
    )
    return step, [*filter(None, [subject]), *users[:_REMEMBERED]]
