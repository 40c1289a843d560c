"""A program does the same, with the same ids and "count", whatever the debugger does meanwhile."""

import random
import sys
from pathlib import Path

import pytest

from lualens.debugging.debugger import Debugger, Resume
from oracle import TIERS, machine, run_on, use_tier

sys.path.insert(0, str(Path(__file__).parents[1] / "conformance"))
import random_programs


class Wanderer:
    """Sets breakpoints at random, reads every variable at each stop, and goes on at random."""

    lasts_one_run = False

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.stops = 0
        self.move_breakpoints()

    def move_breakpoints(self):
        conditions = ("", "not print", "print ~= nil")
        lines = self.chance.sample(range(1, 120), 25 if self.stops < 60 else 0)
        self.lines = {line: self.chance.choice(conditions) for line in lines}

    def breakpoints_in(self, prototype):
        return self.lines

    def stopped(self, stop):
        self.stops += 1
        for level in stop.levels()[:3]:
            level.scope()
        self.move_breakpoints()
        stop.debugger.refresh()
        stop.debugger.stops_at_caught = self.stops < 60
        return self.chance.choice(list(Resume)) if self.stops < 60 else Resume.CONTINUE


def outcome(seed, front):
    vm = machine(random_programs.version_of(seed))
    use_tier(vm, TIERS[seed // 3 % 3])
    if front is not None:
        Debugger(vm).attach(front)
    result = run_on(vm, random_programs.either_program(seed))
    return result, vm.heap.total_bytes, [one.id for one in vm.heap.objects()]


@pytest.mark.parametrize("first", [0, 20])
def test_random_programs_are_not_disturbed(first):
    stops = 0
    for seed in range(first, first + 20):
        front = Wanderer(seed)
        assert outcome(seed, front) == outcome(seed, None), f"seed {seed}"
        stops += front.stops
    assert stops > 400
