"""The heap checker holds whatever the program does between two steps of the collector."""

import random
from pathlib import Path

import pytest

from lualens.gc import stepping
from lualens.gc.checker import HeapError, check_heap, reachable
from lualens.stdlib.loading import load_chunk
from oracle import TIERS, machine, run_on, use_tier

MUTATOR = (Path(__file__).parent / "mutator.lua").read_text()


def mutate(seed, mode, rounds=200, vm=None):
    vm = vm or machine()
    use_tier(vm, TIERS[seed % 3])
    run_on(vm, f"collectgarbage('{mode}') collectgarbage('stop')")
    chance = random.Random(seed)
    collector = vm.heap.collector
    problems = []

    def between(_native, *_):
        roll = chance.random()
        if collector.is_generational and collector.phase == "pause" and roll < 0.97:
            if roll < 0.3:
                collector.step()
        elif collector.phase != "atomic" or roll < 0.1:  # linger where most objects are black
            for _ in range(chance.choice((0, 1, 3, 12, 30))):
                collector.advance(chance.choice((1, 1, 20)))
                if collector.phase == "atomic":
                    break
        try:
            check_heap(vm)
        except HeapError as problem:
            problems.append(problem)
        return ()

    arguments = seed, rounds, vm.heap.new_native("between", between)
    vm.protect(load_chunk(vm, MUTATOR, "=mutator"), arguments)
    return vm, problems


@pytest.mark.parametrize("mode", ["incremental", "generational"])
@pytest.mark.parametrize("seed", range(8))
def test_random_mutation_between_single_steps(seed, mode):
    vm, problems = mutate(seed, mode)
    assert problems == []
    assert len(vm.heap.collector.history) > 2

    # Finalizers may resurrect more that has finalizers; once none is left, two cycles clear all.
    while len(vm.heap.finalizers.marked) > 3 or vm.heap.finalizers.queue:
        stepping.collect(vm)
    stepping.collect(vm)
    stepping.collect(vm)
    check_heap(vm)
    assert set(vm.heap.objects()) == reachable(vm)


@pytest.mark.parametrize("mode", ["incremental", "generational"])
def test_the_checker_notices_a_missing_barrier(mode):
    vm = machine()
    vm.heap.back_barrier = vm.runtime["back"] = lambda holder, value: None
    _, problems = mutate(1, mode, vm=vm)
    assert any("black, but refers to white" in str(problem) for problem in problems)


def test_the_byte_count_returns_to_where_it_was():
    vm, _ = mutate(3, "incremental")
    for _ in range(4):
        stepping.collect(vm)
    listed = sum(one.size for one in vm.heap.objects())
    fresh = machine()
    overhead = fresh.heap.total_bytes - fresh.heap.unlisted_bytes
    overhead -= sum(one.size for one in fresh.heap.objects())
    assert vm.heap.total_bytes == overhead + listed + vm.heap.unlisted_bytes
