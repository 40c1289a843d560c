"""Timing code. It is counted first, so that the counts do not depend on this machine's speed."""

import time
from typing import Final

from lualens.compiler import compile_chunk
from lualens.compiler.bytecode import Prototype, all_functions
from lualens.messages import message, plural
from lualens.scalars import Value, from_text
from lualens.syntax.errors import LuaSyntaxError
from lualens.vm.counting import counting
from lualens.vm.machine import Machine
from lualens_kernel.session.failures import syntax_errors_in
from lualens_kernel.session.session import Session

_ROUNDS: Final = 5
_ROUND_SECONDS: Final = 0.1
_COUNTED_RUNS: Final = 100
_COUNTED_WORK: Final = 1_000_000  # instructions and bytes; a dear statement gets fewer runs
_REPEATER: Final = "function(runs, once) for _ = 1, runs do once() end end"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def measure(
    session: Session, line: int, setup: str, code: str, runs: int | None, rounds: int | None
) -> None:
    """`setup` and then `code` start on that line of the cell."""
    vm, name, margin = session.vm, f"=In[{session.count}]", "\n" * (line - 1)
    typed = setup + code
    setup, code = (_as_statement(session, margin, one, name) for one in (setup, code))
    source = (
        f"{margin}return (function() {setup}; return {_REPEATER}, function() {code}\nend end)()"
    )
    chunk = session.notebook.compile(source, name)
    _show_as_typed(chunk, from_text(f"{margin}{typed}"))
    repeater, once = session.notebook.run(chunk)
    repeater.prototype.chunk_name, repeater.prototype.chunk_text = "=%timeit", None

    def repeat(count: int) -> float:
        start = time.perf_counter()
        vm.protect(repeater, (count, once))
        return time.perf_counter() - start

    instructions, size = _count(vm, repeater, once, 1)
    affordable = max(_COUNTED_WORK // (instructions + size + 1), 1)
    counted = min(runs or _COUNTED_RUNS, _COUNTED_RUNS, affordable)
    later = _count(vm, repeater, once, counted - 1)
    instructions, size = instructions + later[0], size + later[1]
    if runs is None:
        runs = 1
        while (seconds := repeat(runs)) < _ROUND_SECONDS:
            runs *= 10 if seconds < _ROUND_SECONDS / 10 else 2
    rounds = rounds or _ROUNDS
    best = min(repeat(runs) for _ in range(rounds)) / runs
    text = message(
        "time {time}, instructions {instructions}, bytes {bytes} for each run "
        "(time: best of {rounds} of {runs}; counts: mean of the first {counted})",
        time=duration(best),
        instructions=_mean(instructions, counted),
        bytes=_mean(size, counted),
        rounds=plural("{count} round", "{count} rounds", rounds),
        runs=plural("{count} run", "{count} runs", runs),
        counted=counted,
    )
    session.say(text)


def _as_statement(session: Session, margin: str, code: str, name: str) -> str:
    """An expression becomes a declaration. Raises the error of the code as it was typed."""
    with syntax_errors_in(margin + code):
        try:
            _parse(session, margin + code, name)
        except LuaSyntaxError as error:
            try:
                _parse(session, code := f"local _ = {code}", name)
            except LuaSyntaxError:
                raise error from None
    return code


def _show_as_typed(prototype: Prototype, text: str) -> None:
    """A traceback quotes the user's lines, without the functions that were put around them."""
    for function in all_functions(prototype):
        function.chunk_text = text


def _parse(session: Session, source: str, name: str) -> None:
    compile_chunk(from_text(source), name, session.dialect)


def _count(vm: Machine, repeater: Value, once: Value, runs: int) -> tuple[int, int]:
    """The instructions and bytes of that many runs, less those of the functions around the code."""
    with counting(vm) as profile:
        vm.protect(repeater, (runs, once))
    own = [one for one in profile.contexts if one.prototype is not repeater.prototype]
    final_returns = profile.counts_of(once.prototype).totals().instructions[-1]
    instructions = sum(one.instructions for one in own) - final_returns
    return instructions, sum(sum(one.bytes.values()) for one in own)


def _mean(total: int, runs: int) -> str:
    return f"{total / runs:,.2f}".rstrip("0").removesuffix(".")
