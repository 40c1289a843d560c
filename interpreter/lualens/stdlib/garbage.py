"""`collectgarbage`."""

from typing import cast

from lualens.gc.heap import Heap
from lualens.scalars import Value, boolean
from lualens.vm.native import Library, Native, check_option, optional_integer

library = Library()

_COMMON = ("collect", "count", "step", "stop", "restart", "isrunning")
_MODES = ("incremental", "generational")
_LARGEST_PARAMETER = 396_800


@library.function("collectgarbage")
def collectgarbage(fn: Native, option: Value = None, *arguments: Value) -> Value:
    heap = cast(Heap, fn.vm.heap)
    collector = heap.collector
    has_param = heap.runtime.collector_has_param_option
    tuning = ("param",) if has_param else ("setpause", "setstepmul")
    option = check_option(option, 1, _COMMON + _MODES + tuning, "collect")
    first, second, third = (*arguments, None, None, None)[:3]
    if option == "param":
        name = check_option(first, 2, collector.parameters)
        value = optional_integer(second, 3, -1)
        return -1 if heap.finalizers.running else _tune(heap, name, value)
    if heap.finalizers.running:
        return None
    if option == "count":
        return heap.total_bytes / 1024
    if option == "isrunning":
        return boolean(collector.is_running)
    if option in tuning:
        return _tune(heap, option.removeprefix("set"), max(optional_integer(first, 2, 0), 0))
    if option not in ("stop", "restart"):
        for listener in fn.vm.listeners:
            listener.collector_called()
    if option == "step":
        return boolean(_step(heap, optional_integer(first, 2, 0)))
    if option in _MODES:
        if not has_param:
            _tune_mode(heap, option, first, second, third)
        previous = _MODES[collector.is_generational]
        collector.set_generational(option == "generational")
        return previous
    if option == "collect":
        collector.collect()
    else:
        collector.is_running = option == "restart"
        if collector.is_running:
            heap.allow(0)
    return 0


def _step(heap: Heap, size: int) -> bool:
    """As if that much had been allocated; with 0, enough for one step."""
    heap.allow(-heap.debt - size * heap.runtime.collector_step_unit if size > 0 else 0)
    return heap.debt >= 0 and heap.collector.step()


def _tune(heap: Heap, name: str, value: int) -> int:
    """Set a parameter, unless the value is negative. Returns what it was."""
    previous = heap.collector.parameters[name]
    if value >= 0:
        heap.collector.parameters[name] = _as_stored(heap, value)
    return previous


def _as_stored(heap: Heap, value: int) -> int:
    """Real Lua keeps each parameter in one byte, so it reads back rounded."""
    if not heap.runtime.collector_has_param_option:
        return value // 4 % 256 * 4
    in_128ths = -(-min(value, _LARGEST_PARAMETER) * 128 // 100)
    dropped = max(in_128ths.bit_length() - 5, 0)
    return (in_128ths >> dropped << dropped) * 100 // 128


def _tune_mode(heap: Heap, mode: str, *arguments: Value) -> None:
    first, second, third = (optional_integer(one, at, 0) for at, one in enumerate(arguments, 2))
    parameters = heap.collector.parameters
    if mode == "generational":
        parameters["minormul"] = first if first > 0 else parameters["minormul"]
    else:
        _tune(heap, "pause", first or -1)
        parameters["stepsize"] = 1 << min(third, 62) if third > 0 else parameters["stepsize"]
    _tune(heap, "minormajor" if mode == "generational" else "stepmul", second or -1)
