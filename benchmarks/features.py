"""The notebook's tools, each as a user calls it, on a small input and on one ten times larger."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from kernels import LUALENS, PATIENCE, Kernel, started
from report import Report, WrongResult, milliseconds
from scaling import ALLOWANCE, LINEAR

SLOWEST = 2  # seconds, on the larger input


class Feature(NamedTuple):
    """`SIZE` stands for the size, and a line with `EACH` is repeated for each number up to it."""

    setup: str
    use: str | Callable[[Kernel], object]  # a cell that shows something, or another request
    size: int = 10_000


def sized(code: str, size: int) -> str:
    lines = (
        line.replace("EACH", str(number))
        for line in code.replace("SIZE", str(size)).splitlines()
        for number in range(1, size + 1 if "EACH" in line else 2)
    )
    return "\n".join(lines)


def _completions(kernel: Kernel) -> object:
    return kernel.client.complete("t.key1", reply=True, timeout=PATIENCE)["content"]["matches"]


def _debug(kernel: Kernel, command: str, **arguments: object) -> Any:
    content = {"type": "request", "seq": 1, "command": command, "arguments": arguments}
    kernel.client.control_channel.send(kernel.client.session.msg("debug_request", content))
    return kernel.client.get_control_msg(timeout=PATIENCE)["content"].get("body")


def _variables(kernel: Kernel) -> object:
    """The debugger's panel lists the notebook's variables, and `t` is opened."""
    _debug(kernel, "initialize")
    _debug(kernel, "attach")
    [t] = (one for one in _debug(kernel, "inspectVariables")["variables"] if one["name"] == "t")
    fields = _debug(kernel, "variables", variablesReference=t["variablesReference"])["variables"]
    _debug(kernel, "disconnect")
    return fields


RECORDS = "for i = 1, SIZE do t[i] = {id = i, name = 'user ' .. i} end"
KEYS = "for i = 1, SIZE do t['key' .. i] = {i} end"
LINKED = "for i = 1, SIZE do t = {value = i, next = t} end"
TREE = "local function tree(n) return n > 0 and {tree(n // 2), tree(n // 2)} end t = tree(SIZE)"
CLOSURES = "for i = 1, SIZE do local n = i t[i] = function() n = n + 1 end end"
TRACE = f"%%trace\nt = {{}}\n{CLOSURES}"
FUNCTIONS = "function t.fEACH(n) return {n + EACH} end t.fEACH(1)"
FAILING = "local function down(n) if n == 0 then return t.x.y end return 1 + down(n - 1) end"

FEATURES = {
    "draw-records": Feature(RECORDS, "%draw t"),
    "draw-list": Feature(LINKED, "%draw t"),
    "draw-cards": Feature(TREE, "%draw t cards=SIZE", 20),
    "upvalues": Feature(CLOSURES, "%upvalues"),
    "player": Feature("", TRACE, 9),
    "heap": Feature(RECORDS, "%heap"),
    "leaks": Feature("", f"%%leaks\nt = {{}} {RECORDS}"),
    "why": Feature(LINKED + " last = t while last.next do last = last.next end", "%why last"),
    "why-line": Feature(f"load([[local t = ... {RECORDS}]], '@app.lua')(t)", "%why app.lua:1"),
    "heapsnapshot": Feature(RECORDS, "%export heap.heapsnapshot"),
    "debug": Feature(f"{RECORDS} {FAILING} down(SIZE // 10)", "%debug"),
    "variables": Feature(KEYS, _variables),
    "profile": Feature("", f"%%profile\n{FUNCTIONS}", 100),
    "timeit": Feature("", f"%timeit -n 1 -r 1 t = {{}} {RECORDS}"),
    "result-tree": Feature(KEYS, "t"),
    "result-table": Feature(RECORDS, "lualens.table(t)"),
    "plot": Feature("for i = 1, SIZE do t[i] = math.sin(i) end", "lualens.plot(t)"),
    "completion": Feature(KEYS, _completions),
    "export-json": Feature(RECORDS, "%export state.json", 1000),
    "export-pdf": Feature(f"{TREE}\n%draw t cards=SIZE", "%export tree.pdf", 20),
    "export-html": Feature(TRACE, "%export run.html", 9),
    "export-gif": Feature(TRACE, "%export run.gif", 2),
}


def feature_time(kernel: Kernel, feature: Feature, size: int, repeats: int) -> float:
    kernel.run("%reset\n%diagrams off\nt, lualens = {}, require 'lualens'")
    kernel.run(sized(feature.setup, size), may_fail=feature.use == "%debug")
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        if callable(feature.use):
            shown = feature.use(kernel)
        else:
            _, output = kernel.run(sized(feature.use, size))
            shown = not output.stderr and (output.displays or output.result or output.stdout)
        times.append(time.perf_counter() - start)
        if not shown:
            raise WrongResult(f"{feature.use!r} showed nothing, or complained")
    return min(times)


def features(report: Report) -> None:
    """Each of the notebook's tools: the time at ten times the size, over the time at the size"""
    larger = {}
    with started(LUALENS) as kernel:
        for name in report.chosen(FEATURES):
            feature = FEATURES[name]
            small, large = (
                feature_time(kernel, feature, size, report.repeats)
                for size in (feature.size, 10 * feature.size)
            )
            note = f"at {10 * feature.size:,}: {milliseconds(large)} against {milliseconds(small)}"
            report.at_most(name, large / small, ALLOWANCE * LINEAR, "x", note)
            larger[name] = large
    if larger:
        slowest = max(larger, key=larger.__getitem__)
        report.at_most("the slowest, at the larger size", larger[slowest], SLOWEST, " s", slowest)
