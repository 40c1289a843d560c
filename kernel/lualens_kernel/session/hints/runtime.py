"""Hints for code that failed as it ran."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from lualens.messages import grouped, message
from lualens.scalars import to_text
from lualens.stdlib.modules import BUILT_IN
from lualens.syntax.literals import NEWLINE
from lualens.vm.tracebacks import TracebackEntry
from lualens_kernel.session.hints import other_luas
from lualens_kernel.session.hints.blame import NIL_VALUE, culprit
from lualens_kernel.session.hints.context import Context
from lualens_kernel.session.hints.magics import for_misplaced_magic, magic_starting
from lualens_kernel.session.hints.modules import for_missing_module
from lualens_kernel.session.hints.syntax import for_syntax_error
from lualens_kernel.session.inference import Inference
from lualens_kernel.session.tokens import code_tokens, expression_ending, expression_start

_LONGEST_LINE = 10_000


def for_error(error: str, traceback: Sequence[TracebackEntry], context: Context) -> str:
    # A file's syntax error may have come by way of `require`, `assert` or `error`.
    if (fault := context.vm.last_fault) is not None and to_text(fault.message) in error:
        return for_syntax_error(fault, context)
    if error == "not enough memory":
        return _for_memory(context)
    if error.endswith("attempt to call a table value (for iterator 'for iterator')"):
        return message("to loop over a table t, write 'in pairs(t)' or 'in ipairs(t)'")
    if error.endswith("attempt to add a 'string' with a 'string'"):
        return message("Lua joins strings with ..")
    failing = next((entry for entry in traceback if entry.line > 0), None)
    if failing is None or failing.chunk_text is None:
        return for_missing_module(error)
    if (failing.chunk_name or "").startswith("@"):  # A module cannot see the notebook's locals.
        context = context._replace(variables={})
    *above, line = NEWLINE.split(failing.chunk_text, maxsplit=failing.line)[: failing.line]
    return for_missing_module(error) or _for_line(error, above, line[:_LONGEST_LINE], context)


def _for_memory(context: Context) -> str:
    megabytes = round(context.vm.heap.limit / 2**20)
    parts = {"limit": grouped(megabytes), "more": 4 * megabytes}
    if context.is_notebook:
        return message(
            "Lua's heap is limited to {limit} MB. Let some data go, or raise it: "
            "%limits memory {more}M",
            **parts,
        )
    return message("Lua's heap is limited to {limit} MB. To raise it: --memory {more}", **parts)


def _for_line(error: str, above: list[str], line: str, context: Context) -> str:
    def infer(column: int) -> Inference:
        return Inference(context.vm, context.variables, "\n".join([*above, line[:column]]))

    if re.search("attempt to (perform arithmetic|mod a)", error):
        if (magic := magic_starting(line)) in context.magics:
            if magic.lstrip("%") not in infer(0).visible():
                return for_misplaced_magic(context)
    if "attempt to call a" in error and line.lstrip().startswith(tuple("({'\"")):
        if (blamed := culprit(error)) is None or blamed not in line:
            return message(
                "Lua reads a line that starts with a bracket or a quote as a call of what ends "
                "the line above. To part them, begin this line with ;"
            )
    if (missing := NIL_VALUE.search(error)) is None:
        return ""
    action, kind, name = missing.groups()
    tokens, is_field = code_tokens(line), kind in ("field", "method")
    uses = {
        expression_ending(tokens[: index + 1]): index
        for index, token in enumerate(tokens)
        if token.text == name and is_field == (index > 0 and tokens[index - 1].text in (".", ":"))
    }
    if len(uses) != 1:  # With more, the error does not say which one is to blame.
        return ""
    [(expression, index)] = uses.items()
    if not expression:
        return ""
    inference = infer(tokens[expression_start(tokens[: index + 1])].start)
    sought = inference.evaluate(expression).library_name
    owner = inference.evaluate(expression_ending(tokens[: index - 1])) if is_field else None
    if owner is not None and not owner.kind and (kind, name) == ("method", "gfind"):
        sought = "string.gfind"
    if action == "call" and (hint := other_luas.for_missing_function(sought)):
        return hint
    if action == "index" and sought in other_luas.BIT_LIBRARIES:
        function = "".join(token.text for token in tokens[index + 2 : index + 3])
        if hint := other_luas.for_bit_function(sought, function):
            return hint
    if kind == "global" and (name in BUILT_IN or (name == "lualens" and context.is_notebook)):
        return message('first write: local {name} = require "{name}"', name=name)
    if kind in ("local", "upvalue"):
        return ""
    known = inference.visible() if owner is None else inference.fields(owner)
    return _for_misspelling(name, [other for other in known if other != name])


def _for_misspelling(name: str, others: list[str]) -> str:
    same_letters = [other for other in others if other.lower() == name.lower()]
    nearest = same_letters or get_close_matches(name, others, 1, cutoff=0.74)
    return message("did you mean '{name}'?", name=nearest[0]) if nearest else ""
