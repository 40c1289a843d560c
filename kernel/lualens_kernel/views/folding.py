"""Which objects get a card in the collector's view, and which are folded together.

What the collector is busy with comes first, then what is new, then garbage, then what is near a
root. Each brings along the objects on its path. The rest of a large family becomes one card, and
all that remains becomes another.
"""

from collections import Counter
from collections.abc import Collection
from typing import Final, NamedTuple

from lualens.messages import message, plural
from lualens.observe.model import Age, Color, Family, Shown, Thing
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas

_MOST_OF_NEWS: Final = 16
_FEW: Final = 8  # so few that they are all shown, even in a picture of what changed
_MOST_OF_A_LARGE_HEAP: Final = 16
_MOST_FAMILY_CARDS: Final = 6
_FEW_LEFT: Final = 3  # a family with no more left than this joins the other objects
_LITTLE_GARBAGE: Final = 10
_SAMPLE_OF_GARBAGE: Final = 3
_LONGEST_PATH: Final = 6

_STEPPED, _BUSY, _CHANGED, _GARBAGE, _OTHER = range(5)


class Fold(NamedTuple):
    key: str
    text: str
    is_garbage: bool
    is_family: bool
    colors: tuple[int, ...]
    bytes: int
    members: list[Thing]  # those that the snapshot describes


class Folding:
    def __init__(
        self, canvas: Canvas, only_news: bool, most_cards: int, stepped: Collection[int | None] = ()
    ) -> None:
        self._most_cards = most_cards
        self._canvas = canvas
        self._snapshot = canvas.snapshot
        self._things = canvas.things
        self._stepped = stepped
        self._busy = self._find_busy()
        self.shown = self._choose(only_news and len(self._things) > _FEW)
        self.folds: list[Fold] = []
        self._fold_of: dict[Family, str] = {}
        self._large: list[Family] = []
        self._fold()

    def card_for(self, value: Shown) -> str | None:
        if value.id in self.shown:
            return parts.key_of(value.id)
        return None if value.family is None else self._fold_of.get(value.family)

    def has_own_card(self, value: Shown) -> bool:
        """It is shown, or its family is."""
        return value.id in self.shown or value.family in self._large

    def caption(self) -> str:
        texts = [
            message("{what} (unreachable)", what=fold.text) if fold.is_garbage else fold.text
            for fold in self.folds
        ]
        return message("Folded: {what}.", what="; ".join(texts)) if texts else ""

    def _find_busy(self) -> set[int | None]:
        state = self._snapshot.collector
        assert state is not None
        busy = {one.id for one in (*state.gray.first, *state.gray_again.first, *state.queued.first)}
        busy |= {one.id for entry in state.entries for one in (entry.subject, *entry.details)}
        for thing in self._things.values():
            if thing.finalization or thing.age is Age.TOUCHED:
                busy.add(thing.id)
            if thing.weak_keys or thing.weak_values:
                busy |= {thing.id, *thing.entry_ids()}
        return busy

    def _rank(self, thing: Thing) -> int:
        if thing.id in self._stepped:
            return _STEPPED
        if thing.id in self._busy:
            return _BUSY
        if self._canvas.is_new(thing) or self._canvas.is_changed(thing):
            return _CHANGED
        return _GARBAGE if thing.family.is_garbage else _OTHER

    def _order(self, thing: Thing) -> tuple[int, bool, int]:
        """Of garbage, what last had a name is the easiest to recognize."""
        name = self._snapshot.names.get(thing.id)
        was_named = thing.family.is_garbage and name and name.is_former and name.is_variable
        return self._rank(thing), not self._canvas.is_new(thing), -thing.id if was_named else 0

    def _choose(self, only_news: bool) -> dict[int, Thing]:
        census = self._canvas.census
        most = min(self._most_cards, _MOST_OF_NEWS) if only_news else self._most_cards
        if not self._snapshot.is_complete:
            most = min(most, _MOST_OF_A_LARGE_HEAP)
        chosen: set[int] = set()
        taken: Counter[Family] = Counter()
        alive = sum(not one.family.is_garbage for one in self._things.values())
        garbage, most_garbage = 0, max(most // 3, most - alive)
        # Running a cell again leaves much old garbage, of which a sample is enough.
        old = sum(
            one.family.is_garbage and not self._canvas.is_new(one) for one in self._things.values()
        )
        most_old = most_garbage if old <= _LITTLE_GARBAGE else min(most_garbage, _SAMPLE_OF_GARBAGE)
        for thing in sorted(self._things.values(), key=self._order):
            rank = self._rank(thing)
            if thing.id in chosen or (only_news and rank == _OTHER):
                continue
            is_large = census[thing.family].objects > parts.LARGEST_UNFOLDED_FAMILY
            if is_large and taken[thing.family] >= (3 if rank <= _BUSY else 2) + (rank == _STEPPED):
                continue
            allowance = most_garbage if self._canvas.is_new(thing) else most_old
            if thing.family.is_garbage and rank > _BUSY and garbage >= allowance:
                continue
            path = [thing]
            while len(path) < _LONGEST_PATH and (holder := self._canvas.thing_of(path[-1].holder)):
                if holder.id in chosen or (is_large and holder.family == thing.family):
                    break
                path.append(holder)
            # The members of a large family are worth a card only near the start of their path.
            if is_large and rank > _BUSY and not self._stands_out(path, taken):
                continue
            if len(chosen) + len(path) <= most:
                chosen.update(one.id for one in path)
                taken.update(one.family for one in path)
                garbage += thing.family.is_garbage
        left = [one for one in self._things.values() if one.id not in chosen]
        if not self._snapshot.is_complete:
            left = [
                one for one in left if census[one.family].objects <= _FEW_LEFT + taken[one.family]
            ]
        if len(left) == 1:
            chosen.add(left[0].id)
        return {one.id: one for one in self._things.values() if one.id in chosen}

    def _stands_out(self, path: list[Thing], taken: Counter[Family]) -> bool:
        census = self._canvas.census
        return all(
            taken[one.family] < 2 or census[one.family].objects <= parts.LARGEST_UNFOLDED_FAMILY
            for one in path
        )

    def _fold(self) -> None:
        census = self._canvas.census
        shown = Counter(one.family for one in self.shown.values())
        rest = Counter({family: tally.objects for family, tally in census.items()}) - shown
        largest = rest.most_common(min(_MOST_FAMILY_CARDS, self._most_cards // 3))
        self._large = large = [
            family for family, count in largest if count > _FEW_LEFT and not family.is_mixed
        ]
        for family in large:
            text = parts.family_text(family, rest[family], is_rest=shown[family] > 0)
            self._add_fold([family], text)
        for is_garbage in (False, True):
            families = [one for one in rest if one not in large and one.is_garbage == is_garbage]
            if families:
                count = sum(rest[family] for family in families)
                text = plural("{count} other object", "{count} other objects", count)
                self._add_fold(families, text, is_family=False)

    def _add_fold(self, families: list[Family], text: str, is_family: bool = True) -> None:
        key = f"fold{len(self.folds)}"
        self._fold_of |= dict.fromkeys(families, key)
        tallies = [self._canvas.census[family] for family in families]
        described = [one for one in self._things.values() if self._fold_of.get(one.family) == key]
        shown = [one for one in described if one.id in self.shown]
        colors = tuple(
            sum(tally.colors[place] for tally in tallies) - sum(one.color == color for one in shown)
            for place, color in enumerate(Color)
        )
        size = sum(tally.bytes for tally in tallies) - sum(one.bytes for one in shown)
        members = [one for one in described if one.id not in self.shown]
        self.folds.append(Fold(key, text, families[0].is_garbage, is_family, colors, size, members))
