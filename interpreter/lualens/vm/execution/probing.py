"""The Python that a translation has for its probes. `vm/probes.py` says what they are for."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from lualens.compiler.bytecode import Op
from lualens.vm.generated_names import ACTIVATION, CONTEXT, OUTER_CONTEXT, TRANSLATION
from lualens.vm.probes import ENTRY, starts_line

if TYPE_CHECKING:
    from lualens.vm.execution.blocks import BlockWriter
    from lualens.vm.execution.emitter import Emitter

ARRIVE: Final = "(v := arrive"  # on such a line, a stepped frame stands for the translated one
HAS_ALLOCATED: Final = "heap.debt != heap.counted_debt"


def stop(out: Emitter, previous: int, pc: int) -> str:
    """What stops on this edge, if its line is probed."""
    lines, prototype = out.probes.lines, out.prototype
    if lines and starts_line(prototype, previous, pc) and prototype.lines[pc] in lines:
        return f"if {_arrival(previous, pc)}"
    return ""


def _arrival(previous: int, pc: int) -> str:
    return f"{ARRIVE}({previous}, {pc})) is not GO_ON: return v"


def into_block(out: Emitter, previous: int, pc: int) -> str:
    """The statements for an edge that leads to the start of a block."""
    op = None if previous == ENTRY else out.code[previous].op
    if op is Op.FORPREP:
        return f"is_first{pc} = True" if _tells_first_turn(out, pc) else ""
    text = _count_and_stop(out, previous, pc)
    if op is Op.FORLOOP and _tells_first_turn(out, previous):
        first = _count_and_stop(out, previous - out.code[previous].b, pc)
        first, later = (one.replace("\n", "\n ") or "pass" for one in (first, text))
        text = f"if is_first{previous}:\n is_first{previous} = False\n {first}\nelse:\n {later}"
    if pc <= previous and out.probes.lines is not None and not stop(out, previous, pc):
        text += f"\nif watching and {_arrival(previous, pc)}"
    return text


def _tells_first_turn(out: Emitter, loop: int) -> bool:
    """A numeric `for` is a Python loop, whose FORLOOP also takes the edges of its FORPREP."""
    prepare = loop - out.code[loop].b
    edges = [(one, way + 1) for one in (prepare, loop) for way in (prepare, loop)]
    return out.probes.counts is not None or any(stop(out, *edge) for edge in edges)


def _count_and_stop(out: Emitter, previous: int, pc: int) -> str:
    counts, statements = out.probes.counts, []
    if counts is not None:
        statements.append(f"counters[{counts.counter((previous, pc))}] += 1")
        if previous == ENTRY:
            statements.append(f"if {HAS_ALLOCATED}: count_callers_bytes(vm, {OUTER_CONTEXT})")
    return "\n".join(filter(None, (*statements, stop(out, previous, pc))))


def into_loop(out: Emitter, head: int) -> str:
    """Stepping has counted the edge that leads to `head`, but not the rest of its block."""
    statements = [f"is_first{head} = False"] if out.code[head].op is Op.FORLOOP else []
    if out.probes.counts is not None:
        statements.append(f"{CONTEXT}.cuts[{head}] -= 1")
    return "\n".join(statements)


def around_all(out: BlockWriter) -> tuple[str, str]:
    """A function that counts finds its context. After an error, it notes where it left a block."""
    pc = f"{TRANSLATION}.pc_by_line[error.__traceback__.tb_lineno - 1]"
    on_error = f"except BaseException as error:\n {CONTEXT}.cuts[{pc}] += 1\n raise"
    counters = f"counters = {CONTEXT}.counters\ntry:"
    if out.entry.is_loop:
        return f"{OUTER_CONTEXT}, {CONTEXT} = {ACTIVATION}.contexts\n{counters}", on_error
    prototype = out.constant(out.prototype)
    opening = (
        "thread = vm.thread\n"
        f"try: {CONTEXT} = ({OUTER_CONTEXT} := thread.context).callees[{prototype}]\n"
        f"except (AttributeError, KeyError):\n"
        f" {OUTER_CONTEXT}, {CONTEXT} = vm.profile.enter({prototype})\n"
        f"{counters}\n thread.context = {CONTEXT}"
    )
    return opening, f"{on_error}\nfinally: thread.context = {OUTER_CONTEXT}"
