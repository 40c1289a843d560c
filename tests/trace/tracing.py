"""Running a cell under the recorder, for tests that look at steps rather than at pictures."""

import base64
import re

from lualens.observe.model import Kind as ObjectKind
from lualens.observe.trace.events import EventKind as Kind
from lualens.observe.trace.events import How
from lualens.observe.trace.folding import DEFAULT_BUDGET
from lualens.observe.trace.steps import Options
from lualens.observe.wording import Wording
from lualens_kernel.session.session import Body
from lualens_kernel.session.tracing import record
from lualens_kernel.views.picture import Picture


def steps_of(cells, source, budget=DEFAULT_BUDGET):
    cells.session.count += 1
    recording = record(Body(cells.session, source), Options(budget))
    cells.session.output.end_cell()
    return recording.steps


def events_of(steps, *kinds):
    return [event for step in steps for event in step.events if event.kind in kinds]


def step_with(steps, kind):
    return next(step for step in steps if any(event.kind is kind for event in step.events))


def snapshot_at(steps, kind):
    return step_with(steps, kind).after.snapshot


def things(snapshot, kind):
    return [one for one in snapshot.objects.values() if one.kind is ObjectKind(kind)]


def texts(event):
    return [value.text or f"{value.kind} #{value.id}" for value in event.values]


def manner(event):
    return event.how if event.how is How.TAIL_CALL else event.cause or event.how or ""


def name_in(snapshot, value):
    return Wording(snapshot.names).name(value.id) if value else None


def upvalue_story(steps):
    """What happened to upvalues, which are numbered from 1 in the order of their appearance."""
    numbers = {}
    kinds = Kind.OPENED, Kind.REUSED, Kind.PASSED, Kind.WRITTEN, Kind.CLOSED
    return [
        " ".join(filter(None, [one.kind, f"{one.name}{number}", manner(one), *texts(one)]))
        for one in events_of(steps, *kinds)
        for number in [numbers.setdefault(one.upvalue, len(numbers) + 1)]
    ]


def traced(cells, source, options=""):
    """The output of `%%trace`. The source's first line is the cell's second."""
    [output] = cells.run(f"%%trace {options}\n{source.lstrip()}").pictures
    assert output["metadata"]["lualens"]["view"] == "trace"
    return output


def film_in(output):
    return Picture.from_output(output).drawing


def storyboard_images(output):
    found = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", output["data"]["text/html"])
    return [base64.b64decode(one) for one in found]


def check_picture(snapshot):
    """Raises unless the stacks, the open lists and the upvalues tell one story."""
    slots = {}
    for stack in snapshot.stacks:
        rows = [slot for call in stack.calls for slot in call.slots]
        numbers = [slot.number for slot in rows]
        assert numbers == sorted(set(numbers))
        pointed_at = {slot.upvalue: slot for slot in rows if slot.upvalue}
        in_order = [pointed_at[one].number for one in stack.open if one in pointed_at]
        assert in_order == sorted(in_order, reverse=True)
        slots |= pointed_at
    for upvalue in things(snapshot, "upvalue"):
        if slot := slots.get(upvalue.id):
            assert (upvalue.closed_by, upvalue.slot) == (None, slot.number)
            assert upvalue.links[0].value == slot.value
            assert name_in(snapshot, upvalue) in (slot.name, "?")
