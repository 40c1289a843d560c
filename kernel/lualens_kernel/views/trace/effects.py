"""What a step changed and printed, in words. A change that is not told is counted."""

from collections.abc import Iterator
from typing import Final

from lualens.gc.references import Via
from lualens.messages import message, plural, plural_template, template
from lualens.observe.model import NIL, Kind, Link, Role, Root, SlotChange
from lualens.observe.trace.events import EventKind, Step
from lualens.observe.values import shorten
from lualens.observe.wording import identity, joined, key_text
from lualens_kernel.views.trace.phrases import Phrases, code

_MOST_CHANGES: Final = 4
_LONGEST_OUTPUT: Final = 60


class Effects:
    """Those that the sentence of an event tells of are kept for it."""

    def __init__(self, step: Step, phrases: Phrases) -> None:
        self._step, self._say = step, phrases
        self._snapshot, changes = step.after.snapshot, step.after.changes
        self.home: tuple[str, bool] | None = None  # where a new closure was put; in a new local?
        self.fresh: list[str] = []  # the variables of a loop's new pass
        self.captured: list[str] = []  # tell of locals declared before the closure was made
        self._told: list[str] = []
        self._untold = changes.unlisted
        kinds = {event.kind for event in step.events}
        self._made = {one.subject.id for one in step.events if one.kind is EventKind.CLOSURE}
        self._starts_pass = not kinds.isdisjoint((EventKind.LOOP, EventKind.ITERATOR))
        written = {event.upvalue for event in step.events if event.kind is EventKind.WRITTEN}
        calls = self._snapshot.running.calls
        parameters = calls[-1].slots if calls and EventKind.CALL in kinds else ()
        for change in changes.slots:
            slot = change.slot
            if not slot.is_variable:
                if step.instruction and slot.role is Role.TEMPORARY and self._has_room():
                    self._assigned(code(f"R{slot.register}"), phrases.value(slot.value or NIL))
            elif slot not in parameters and slot.upvalue not in written:
                self._variable(change)
        for holder, some in changes.links.items():
            for one in some:
                if one.link.via in (Via.FIELD, Via.METATABLE):
                    self._field(holder, one.link)

    def sentences(self) -> list[str]:
        told = list(self._told)
        if gap := self._step.gap:  # the differences may be those of many steps
            if count := self._untold + gap.fields:
                forms = plural_template(
                    "(At least {count} more change.)", "(At least {count} more changes.)"
                )
                told.append(plural(*forms, count))
            told[:0] = [message("Since the last step shown:")] * bool(told)
        elif self._untold:
            told.append(plural("({count} more change.)", "({count} more changes.)", self._untold))
        return [*told, *self._printed()]

    def _has_room(self) -> bool:
        is_full = len(self._told) + len(self.captured) >= _MOST_CHANGES
        self._untold += is_full
        return not is_full

    def _variable(self, change: SlotChange) -> None:
        slot, say, is_new = change.slot, self._say, change.old is None
        name, value = code(slot.name), slot.value or NIL
        if value.id in self._made and not self.home:
            self.home = name, is_new
        elif is_new and slot.role is Role.LOOP_VARIABLE and self._starts_pass:
            self.fresh.append(f"{name} = {say.value(value)}")
        elif not self._has_room():
            return
        elif is_new:
            told = self.captured if slot.upvalue and self._made else self._told
            told.append(message("New local {name} = {value}.", name=name, value=say.value(value)))
        elif slot.upvalue:
            text = template("{target} is now {value}, and open upvalue #{id} sees that.")
            upvalue = say.number(slot.upvalue)
            self._told.append(message(text, target=name, value=say.value(value), id=upvalue))
        else:
            self._assigned(name, say.value(value))

    def _field(self, holder: int, link: Link) -> None:
        if link.value.id in self._made and not self.home:
            self.home = self._target(holder, link), False
        elif self._has_room():
            self._assigned(self._target(holder, link), self._say.value(link.value))

    def _assigned(self, target: str, value: str) -> None:
        target = target[0].upper() + target[1:]
        self._told.append(message("{target} is now {value}.", target=target, value=value))

    def _target(self, holder: int, link: Link) -> str:
        name, spelled = self._snapshot.names.get(holder), self._say.words.name(holder)
        table = code(spelled or identity(Kind.TABLE, holder))
        self._say.number(holder)
        if link.key is None:
            return message("the metatable of {table}", table=table)
        key = key_text(link.key)
        if holder == self._snapshot.roots[Root.GLOBALS].id:
            return message("global {name}", name=code(key))
        if name and name.is_path:
            return code(joined(spelled, key))
        return message("field {key} of {table}", key=code(key), table=table)

    def _printed(self) -> Iterator[str]:
        printed, size = self._step.printed, self._step.own_size
        if size > len(printed):
            yield plural("{count} byte is printed.", "{count} bytes are printed.", size)
        elif size and (text := printed[-size:].decode(errors="replace").removesuffix("\n")):
            text = shorten(text.replace("\t", "  ").replace("\n", "\\n"), _LONGEST_OUTPUT)
            yield message("Printed: {text}.", text=code(text))
        elif size:
            yield message("An empty line is printed.")
