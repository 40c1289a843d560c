"""Running a cell under the recorder, for tests that look at steps rather than at pictures."""

import base64
import re

from lualens.observe.events import Kind
from lualens.observe.events_folding import DEFAULT_BUDGET
from lualens_kernel.magics.trace import record
from lualens_kernel.session.session import Body
from lualens_kernel.views.picture import Picture


def steps_of(cells, source, budget=DEFAULT_BUDGET):
    steps = record(cells.session, Body(cells.session, source), budget)
    cells.session.output.end_cell()
    return steps


def events_of(steps, *kinds):
    return [event for step in steps for event in step.events if event.kind in kinds]


def step_with(steps, kind):
    return next(step for step in steps if any(event.kind is kind for event in step.events))


def texts(event):
    return [value.text for value in event.values]


def upvalue_story(steps):
    """What happened to upvalues, which are numbered from 1 in the order of their appearance."""
    numbers = {}
    kinds = Kind.OPENED, Kind.REUSED, Kind.PASSED, Kind.WRITTEN, Kind.CLOSED
    return [
        " ".join(filter(None, [one.kind, f"{one.name}{number}", one.reason, *texts(one)]))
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


def check_picture(moment):
    """Raises unless the stacks, the open lists and the upvalues tell one story."""
    slots = {}
    for stack in moment.stacks:
        rows = [slot for call in stack.calls for slot in call.slots if slot.number is not None]
        numbers = [slot.number for slot in rows]
        assert numbers == sorted(set(numbers))
        pointed_at = {slot.upvalue: slot for slot in rows if slot.upvalue}
        in_order = [pointed_at[id_].number for id_, _ in stack.open_list if id_ in pointed_at]
        assert in_order == sorted(in_order, reverse=True)
        slots |= pointed_at
    for upvalue in moment.upvalues:
        if upvalue.id in slots:
            slot = slots[upvalue.id]
            assert (upvalue.closed_by, upvalue.slot) == (None, slot.number)
            assert upvalue.value == slot.value
            assert upvalue.name in (slot.name, "?") or slot.name.startswith("(")
