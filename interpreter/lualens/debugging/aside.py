"""Lua that runs in the middle of a program and is no part of it: a typed expression, or a check."""

from collections.abc import Iterator
from contextlib import contextmanager

from lualens.vm import probes
from lualens.vm.machine import Machine


@contextmanager
def uncounted(vm: Machine) -> Iterator[None]:
    """A profile that is being taken leaves out what runs meanwhile."""
    profile, heap = vm.profile, vm.heap
    if profile is None:
        yield
        return
    unassigned = heap.debt - heap.counted_debt
    try:
        vm.profile = None
        probes.refresh(vm)
        yield
    finally:
        vm.profile, heap.counted_debt = profile, heap.debt - unassigned
        probes.refresh(vm)
