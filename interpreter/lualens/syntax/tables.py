"""The LALR tables that Lark builds from lua.lark.

Importing Lark and analysing the grammar take longer than `lualens run` may take in all, so the
tables are kept beside the grammar as plain JSON. They carry the grammar's checksum: after an edit
they are built in memory until `python -m lualens.syntax.tables` saves them again.
"""

import json
import os
import zlib
from typing import Any, NamedTuple

from lualens.syntax.lexer import END, NAME, NUMBER, STRING

GRAMMAR_PATH = os.path.join(os.path.dirname(__file__), "lua.lark")
TABLES_PATH = os.path.join(os.path.dirname(__file__), "lua.tables.json")


class State(NamedTuple):
    """One state of the parser. State 0 is the first."""

    # The token kind or rule whose recognition leads here.
    symbol: str
    # The next state after each token kind or rule.
    moves: dict[str, int]
    # The rule that ends here, if any: its name, its length and its builder method.
    rule: tuple[str, int, str | None] | None
    # The only tokens before which `rule` ends. None means any that has no move, so that the parser
    # finishes what it can before it complains, and stops where real Lua's parser would.
    lookahead: list[str] | None


def load() -> list[State]:
    grammar = _read(GRAMMAR_PATH)
    saved = json.loads(_read(TABLES_PATH))
    if saved["grammar"] != zlib.crc32(grammar.encode()):
        return build(grammar)
    return [State(*state) for state in saved["states"]]


def build(grammar: str) -> list[State]:
    from lark import Lark
    from lark.parsers.lalr_analysis import Shift

    lark: Any = Lark(grammar, parser="lalr", lexer="basic", keep_all_tokens=True)
    table = lark.parser.parser.parser.parse_table
    kinds = {terminal.name: terminal.pattern.value for terminal in lark.terminals}
    kinds |= {"NAME": NAME, "NUMBER": NUMBER, "STRING": STRING, "$END": END}

    # Lark's numbering changes from run to run; the order of discovery does not.
    found = [(table.start_states["start"], "")]
    numbers = {found[0][0]: 0}
    states = []
    for lark_state, symbol in found:
        actions = {kinds.get(name, str(name)): a for name, a in table.states[lark_state].items()}
        moves, rules, lookahead = {}, set(), []
        for name, (action, argument) in sorted(actions.items()):
            if action is not Shift:
                alias = argument.alias and str(argument.alias)
                rules.add((str(argument.origin.name), len(argument.expansion), alias))
                lookahead.append(name)
                continue
            if argument not in numbers:
                numbers[argument] = len(found)
                found.append((argument, name))
            moves[name] = numbers[argument]
        if len(rules) > 1:
            raise ValueError(f"more than one rule ends in the same parser state: {rules}")
        rule = rules.pop() if rules else None
        is_choosy = rule is not None and "suffixed" in moves
        states.append(State(symbol, moves, rule, lookahead if is_choosy else None))
    return states


def saved_form() -> str:
    """What lua.tables.json should hold."""
    grammar = _read(GRAMMAR_PATH)
    states = ",\n".join(json.dumps(state, separators=(",", ":")) for state in build(grammar))
    return f'{{"grammar":{zlib.crc32(grammar.encode())},"states":[\n{states}\n]}}\n'


def _read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


if __name__ == "__main__":
    text = saved_form()
    with open(TABLES_PATH, "w", encoding="utf-8", newline="\n") as output:
        output.write(text)
