"""Which objects get a card in the collector's view, and which are folded together.

What the collector is busy with comes first, then what is new, then garbage, then what is near a
root. Each brings along the objects on its path.

Every other reachable object is folded under its anchor: the last card on its shortest path from a
root. So a fold's one arrow comes from a card that leads to all of it, and any path through the fold
is a real one. Folds of garbage, and the one of all the small remainders, have no arrows at all.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Final

from lualens.messages import message, plural
from lualens.observe.model import Age, Color, Family, Root, Tally, Thing
from lualens_kernel.views import parts
from lualens_kernel.views.canvas import Canvas

_MOST_OF_NEWS: Final = 16
_FEW: Final = 8  # so few that they are all shown, even in a picture of what changed
_MOST_OF_A_LARGE_HEAP: Final = 16
_MOST_FOLDS: Final = 6
_FEW_LEFT: Final = 3  # no more than this are not worth a fold of their own
_LITTLE_GARBAGE: Final = 10
_SAMPLE_OF_GARBAGE: Final = 3
_LONGEST_PATH: Final = 6
_LEAST_WEIGHT: Final = 30  # objects

_STEPPED, _BUSY, _CHANGED, _GARBAGE, _OTHER = range(5)


class Fold:
    """Objects that share a card."""

    def __init__(self, anchor: int | None = None, *, is_garbage: bool = False) -> None:
        self.anchor = anchor
        self.is_garbage = is_garbage
        self.families: Counter[Family] = Counter()
        self.colors: Counter[Color] = Counter()
        self.bytes = 0
        self.members: list[Thing] = []  # those that the snapshot describes

    @property
    def count(self) -> int:
        return self.families.total()

    def add(self, tally: Tally, sign: int = 1) -> None:
        self.families[tally.family] += sign * tally.objects
        self.colors.update({color: sign * n for color, n in zip(Color, tally.colors, strict=True)})
        self.bytes += sign * tally.bytes


def fold_key(anchor: int) -> str:
    return f"fold_{parts.key_of(anchor)}"


def _outside_modules(tallies: Iterable[Tally]) -> int:
    return sum(one.objects for one in tallies if not one.family.module)


def _tally_of(thing: Thing) -> Tally:
    white, gray, black = (int(thing.color is color) for color in Color)
    return Tally(thing.family, 1, thing.bytes, (white, gray, black))


class Folding:
    def __init__(
        self,
        canvas: Canvas,
        only_news: bool,
        most_cards: int,
        stepped: Collection[int | None] = (),
        opens_modules: bool = False,
    ) -> None:
        self._most_cards = most_cards
        self._canvas = canvas
        self._snapshot = canvas.snapshot
        self._things = canvas.things
        self._stepped = stepped
        self._opens_modules = opens_modules
        self._root_ids = {root.id for root in self._snapshot.roots.values()}
        self._busy = self._find_busy()
        self._heavy = self._find_heavy()
        self.shown = self._choose(only_news and len(self._things) > _FEW)
        self.folds: dict[str, Fold] = {}  # by their cards' keys
        self.inside: dict[int, Fold] = {}  # what the cards of modules stand for, besides themselves
        self._fold()

    def is_closed(self, thing: Thing) -> bool:
        """It is part of a required module that nobody has asked to see into."""
        is_wanted = self._opens_modules or thing.id in self._stepped
        return bool(thing.family.module) and not is_wanted

    def is_busy(self, thing: Thing) -> bool:
        return self._rank(thing) <= _BUSY or thing.color is Color.GRAY

    def anchor_of(self, thing: Thing) -> int | None:
        """The id of the last root or shown object before it."""
        step = self.step_before(thing)
        while step in self._things and step not in self.shown:
            step = self.step_before(self._things[step])
        return step if step in self.shown or step in self._root_ids else None

    def step_before(self, thing: Thing) -> int | None:
        holder = thing.holder.id if thing.holder else None
        return self._snapshot.anchors.get(thing.id, holder)

    def text(self, fold: Fold) -> str:
        family, *others = fold.families
        if others or family.is_mixed:
            is_rest = fold.anchor is None
            other = plural("{count} other object", "{count} other objects", fold.count)
            return other if is_rest else parts.objects(fold.count)
        is_rest = any(one.family == family for one in self.shown.values())
        return parts.family_text(family, fold.count, is_rest=is_rest)

    def caption(self) -> str:
        texts = [
            message("{what} (unreachable)", what=self.text(fold))
            if fold.is_garbage
            else self.text(fold)
            for fold in self.folds.values()
        ]
        if count := sum(fold.count for fold in self.inside.values()):
            what = parts.objects(count)
            texts.append(message("{what} behind modules, which %gc modules: opens", what=what))
        return message("Folded: {what}.", what="; ".join(texts)) if texts else ""

    def _find_heavy(self) -> set[int]:
        """The objects through which a good part of a large heap is reached."""
        beyond = self._snapshot.beyond
        weights = Counter({key: _outside_modules(tallies) for key, tallies in beyond.items()})
        for thing in reversed(self._things.values()):
            weights[self.step_before(thing) or 0] += weights[thing.id] + (not thing.family.module)
        least = max(_outside_modules(self._snapshot.census) // 10, _LEAST_WEIGHT)
        return {key for key, weight in weights.items() if weight >= least}

    def _find_busy(self) -> set[int | None]:
        state = self._snapshot.collector
        assert state is not None
        busy = {one.id for one in (*state.gray.first, *state.gray_again.first, *state.queued.first)}
        busy |= {one.id for entry in state.entries for one in (entry.subject, *entry.details)}
        for thing in self._things.values():
            if self.is_closed(thing):
                continue
            if thing.finalization or thing.age is Age.TOUCHED:
                busy.add(thing.id)
            if thing.weak_keys or thing.weak_values:
                busy |= {thing.id, *thing.entry_ids()}
        return busy

    def _rank(self, thing: Thing) -> int:
        if thing.id in self._stepped:
            return _STEPPED
        if thing.id in self._busy and not self.is_closed(thing):
            return _BUSY
        if self._canvas.is_new(thing) or self._canvas.is_changed(thing):
            return _CHANGED
        return _GARBAGE if thing.family.is_garbage else _OTHER

    def _order(self, thing: Thing) -> tuple[int, bool, bool, int]:
        """Of garbage, what last had a name is the easiest to recognize."""
        name = self._snapshot.names.get(thing.id)
        was_named = thing.family.is_garbage and name and name.is_former and name.is_variable
        is_old, is_light = not self._canvas.is_new(thing), thing.id not in self._heavy
        return self._rank(thing), is_old, is_light, -thing.id if was_named else 0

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
            if thing.id in chosen or (only_news and rank == _OTHER) or self._is_inside(thing):
                continue
            if self.is_closed(thing) and (only_news or self._is_only_loaded(thing)):
                continue
            is_large = census[thing.family].objects > parts.LARGEST_UNFOLDED_FAMILY
            if is_large and taken[thing.family] >= (3 if rank <= _BUSY else 2) + (rank == _STEPPED):
                continue
            allowance = most_garbage if self._canvas.is_new(thing) else most_old
            if thing.family.is_garbage and rank > _BUSY and garbage >= allowance:
                continue
            path = [thing]
            for holder in self._holders(thing):
                is_alike = is_large and holder.family == thing.family
                if holder.id in chosen or is_alike or len(path) == _LONGEST_PATH:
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
        if len(left) == 1 and not self._is_inside(left[0]):
            chosen.add(left[0].id)
        return {one.id: one for one in self._things.values() if one.id in chosen}

    def _holders(self, thing: Thing) -> Iterator[Thing]:
        while holder := self._canvas.thing_of(thing.holder):
            thing = holder
            if not self._is_inside(holder):
                yield holder

    def _is_inside(self, thing: Thing) -> bool:
        """A module's card is the first of its objects on a path."""
        holder = thing.holder and thing.holder.family
        return self.is_closed(thing) and (thing.family.is_garbage or bool(holder and holder.module))

    def _is_only_loaded(self, module: Thing) -> bool:
        """No variable holds it, as with the modules that a library requires for itself."""
        is_in_library = self.step_before(module) == self._snapshot.roots[Root.LIBRARY].id
        return is_in_library and module.id not in self._heavy

    def _stands_out(self, path: list[Thing], taken: Counter[Family]) -> bool:
        census = self._canvas.census
        return all(
            taken[one.family] < 2 or census[one.family].objects <= parts.LARGEST_UNFOLDED_FAMILY
            for one in path
        )

    def _fold(self) -> None:
        groups: dict[int | None, list[Tally]] = defaultdict(list)
        members: dict[int | None, list[Thing]] = defaultdict(list)
        for key, tallies in self._snapshot.beyond.items():
            is_card = key in self.shown or key not in self._things
            groups[key if is_card else self.anchor_of(self._things[key])] += tallies
        for thing in self._things.values():
            if thing.id not in self.shown:
                groups[anchor := self.anchor_of(thing)].append(_tally_of(thing))
                members[anchor].append(thing)
        groups.pop(None, None)
        sizes = Counter({key: sum(one.objects for one in group) for key, group in groups.items()})
        most = min(_MOST_FOLDS, self._most_cards // 3)
        wanted = {key for key, count in sizes.most_common(most) if count > _FEW_LEFT}
        # A card whose holder is folded needs that fold, or nothing would lead to it.
        wanted |= {
            self.anchor_of(one) for one in self.shown.values() if self.has_folded_holder(one)
        }
        counted = list(map(_tally_of, self.shown.values()))
        for anchor, group in groups.items():
            is_module = anchor in self.shown and self.is_closed(self.shown[anchor])
            if anchor is not None and (is_module or anchor in wanted):
                fold = Fold(anchor)
                fold.members = members[anchor]
                for tally in group:
                    fold.add(tally)
                counted += group
                if is_module:
                    self.inside[anchor] = fold
                else:
                    self.folds[fold_key(anchor)] = fold
        for is_garbage in (False, True):
            self._fold_the_rest(counted, is_garbage)

    def has_folded_holder(self, thing: Thing) -> bool:
        holder = thing.holder
        return holder is not None and holder.family is not None and holder.id not in self.shown

    def _fold_the_rest(self, counted: list[Tally], is_garbage: bool) -> None:
        rest = Fold(is_garbage=is_garbage)
        for tallies, sign in ((self._snapshot.census, 1), (counted, -1)):
            for tally in tallies:
                if tally.family.is_garbage == is_garbage:
                    rest.add(tally, sign)
        rest.families = +rest.families
        if rest.count:
            self.folds["garbage" if is_garbage else "others"] = rest
