"""What the sections share: their options, repeated timing, and lines that judge a figure."""

import gc
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class WrongResult(Exception):
    """The measured code did not do its job, so its time means nothing."""


@dataclass
class Report:
    only: list[str] = field(default_factory=list)
    repeats: int = 3
    profile: bool = False
    modules: list[Path] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if not self.only or name in self.only]

    def at_most(self, what: str, figure: float, target: float, unit: str, note: str = "") -> None:
        self._judge(what, figure, f"<= {target:,g}{unit}", figure <= target, unit, note)

    def at_least(self, what: str, figure: float, target: float, unit: str, note: str = "") -> None:
        self._judge(what, figure, f">= {target:,g}{unit}", figure >= target, unit, note)

    def _judge(
        self, what: str, figure: float, target: str, holds: bool, unit: str, note: str
    ) -> None:
        shown = (f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}") + unit
        verdict = "holds" if holds else "MISSES"
        print(f"{what:<48} {shown:>10}  {target:<12} {verdict:<6}  {note}".rstrip(), flush=True)
        if not holds:
            self.misses.append(f"{what}: {shown}, target {target}")


def cpu_time(work: Callable[[], T]) -> tuple[float, T]:
    gc.collect()  # The previous measurement's garbage is not this one's cost.
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"
