"""Keeping a long run short.

Two steps are *alike* when the same kinds of thing happened at the same instruction, under the same
statement of the cell. A run that fits the budget is kept whole. In a longer one, only the first few
of each likeness are kept, so the first passes of a loop stay, and so does a rare branch in its
millionth pass. What is left out is counted, in a gap before the next step that is kept.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Final, cast

from msgspec.structs import replace

from lualens.gc.references import Via
from lualens.observe.trace.events import EventKind, Gap, Step

DEFAULT_BUDGET: Final = 300
ALIKE_KEPT: Final = 3
PRINTED_KEPT: Final = 400
_LAST_RESORT: Final = 10  # steps kept for errors when all other room has gone
# Reading a deep stack or a big heap takes time. This many frames and objects end the recording.
_MAX_WORK: Final = 1_500_000

# Two items for the place, then the kind, manner and cause of each event.
Likeness = tuple[Hashable, ...]


class _Alike:
    __slots__ = ("is_repeated", "kinds", "seen", "skipped")

    def __init__(self, likeness: Likeness) -> None:
        self.kinds = cast("tuple[EventKind, ...]", likeness[2::3])
        self.seen = 0
        self.skipped = 0  # since the last step that was kept
        self.is_repeated = False  # one has been skipped


class Folder:
    def __init__(self, budget: int) -> None:
        self.count = 0
        self.work = 0
        self.is_complete = True
        self._budget = budget
        self._alike: dict[Likeness, _Alike] = {}
        self._kept: list[tuple[Step, _Alike, int]] = []  # with how many alike came before
        self._skipped: list[_Alike] = []

    def wants(self, likeness: Likeness) -> bool:
        """Count a step. If it is wanted, pass it to `keep`."""
        self.count += 1
        if (alike := self._alike.get(likeness)) is None:
            alike = self._alike[likeness] = _Alike(likeness)
        alike.seen += 1
        if self.count <= self._budget and self.work < _MAX_WORK:
            return True
        if alike.seen <= ALIKE_KEPT:
            room = 2 * self._budget - len(self._kept)
            if room > 0 and self.work < _MAX_WORK:
                return True
            is_error = EventKind.ERROR in alike.kinds
            if is_error and room > -_LAST_RESORT and self.work < 2 * _MAX_WORK:
                return True
        if not alike.skipped:
            self._skipped.append(alike)
        alike.skipped += 1
        return False

    def keep(self, step: Step, likeness: Likeness) -> None:
        if self._skipped or not self.is_complete:
            counts: Counter[EventKind] = Counter()
            total = sum(alike.skipped for alike in self._skipped)
            for alike in self._skipped:
                for kind in alike.kinds:
                    counts[kind] += alike.skipped
                alike.skipped, alike.is_repeated = 0, True
            step = replace(step, gap=Gap(total, dict(counts), self.is_complete))
            self._skipped.clear()
        alike = self._alike.get(likeness) or _Alike(likeness)
        self._kept.append((step, alike, alike.seen - 1))

    def steps(self) -> list[Step]:
        """Repeats that were kept while the run might still have fitted are folded too."""
        wanted = (before < ALIKE_KEPT or not alike.is_repeated for _, alike, before in self._kept)
        return fold([step for step, _, _ in self._kept], wanted)


def fold(steps: Sequence[Step], wanted: Iterable[bool]) -> list[Step]:
    """The wanted steps, and always the last, with the others in their gaps."""
    kept: list[Step] = []
    dropped: list[Step] = []
    for step, is_wanted in zip(steps, wanted, strict=True):
        if is_wanted or step is steps[-1]:
            kept.append(_absorb(dropped, step) if dropped else step)
            dropped = []
        else:
            dropped.append(step)
    return kept


def _changed_fields(step: Step) -> int:
    changes = step.after.changes
    links = (one.link for some in changes.links.values() for one in some)
    return changes.unlisted + sum(link.via in (Via.FIELD, Via.METATABLE) for link in links)


def _absorb(dropped: list[Step], step: Step) -> Step:
    run = [*dropped, step]
    gaps = [one.gap for one in run if one.gap is not None]
    counts = Counter(event.kind for one in dropped for event in one.events)
    for gap in gaps:
        counts.update(gap.counts)
    return replace(
        step,
        gap=Gap(
            len(dropped) + sum(gap.steps for gap in gaps),
            dict(counts),
            all(gap.is_complete for gap in gaps),
            sum(gap.fields for gap in gaps) + sum(map(_changed_fields, dropped)),
        ),
        printed=b"".join(one.printed for one in run)[-PRINTED_KEPT:],
        printed_size=sum(one.printed_size for one in run),
    )
