"""Random programs and mutations of them, and what real Lua and we say about a source."""

import re
import sys

from lupa import lua54, lua55

from lualens.compiler import compile_chunk
from lualens.dialect import LUA_54, LUA_55
from lualens.scalars import from_bytes, to_bytes
from lualens.syntax.errors import LuaSyntaxError

# The machine raises this limit; these tests use the compiler without a machine.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))

_LOAD = b"function(source) return select(2, load(source, '=chunk', 't')) or nil end"
_REAL_ERROR = {
    LUA_55: lua55.LuaRuntime(encoding=None).eval(_LOAD),
    LUA_54: lua54.LuaRuntime(encoding=None).eval(_LOAD),
}


def real_error(source, dialect):
    message = _REAL_ERROR[dialect](to_bytes(source))
    return message and from_bytes(message).partition("\nstack traceback:")[0]


def our_error(source, dialect):
    try:
        compile_chunk(source, "=chunk", dialect)
    except LuaSyntaxError as error:
        return error.message
    return None


NAMES = ["a", "b", "c", "t", "f", "global", "self", "long_" * 9]
LITERALS = [
    *["nil", "true", "false", "0", "1", "2", "127", "128", "129", "255", "256", "65536", "65537"],
    *["0.0", "1.0", "0.5", "128.0", "1e10", "1e17", "1e308", "1e999", "0x7fffffffffffffff", "3."],
    *["0xA.8p1", ".5e-1", "9223372036854775808", '"s"', "'a'", '""', "[[x\ny]]", "[==[\n]]]==]"],
    *[r'"\65\x41\u{20AC}\n\\"', '"a\\z \n b"', '"a\\\nb"', '"' + "w" * 41 + '"'],
]
BINARY = [*"+-*/%^&|~<>", "//", "<<", ">>", "..", "==", "~=", "<=", ">=", *["and", "or"] * 4]
GAPS = [" "] * 12 + ["\n", "\n", "\r\n", "\n\r", "\r", " --c\n", " --[[\n]] ", "\t"]


class Generator:
    """Random programs that follow the grammar, with line breaks between any two tokens."""

    def __init__(self, random, dialect):
        self.random = random
        self.is_55 = dialect is LUA_55
        self.in_loop = False
        self.in_vararg = True
        self.labels = 0

    def program(self):
        # Enough constants, now and then, that later ones do not fit in an operand.
        filler = ["t={", *(f"'k{n}'," for n in range(252)), "}"] if self.chance(0.1) else []
        return "".join(word + self.random.choice(GAPS) for word in filler + self.block(3))

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        return self.random.choice([*NAMES, "_ENV"] if self.chance(0.1) else NAMES)

    def commas(self, make, least=1):
        items = [make() for _ in range(self.random.randint(least, 3))]
        return [word for item in items for word in (",", *item)][1:]

    def values(self, depth, least=1):
        return self.commas(lambda: self.expression(depth), least)

    def expression(self, depth):
        roll = self.random.random() * (1 if depth > 0 else 0.45)
        if roll < 0.22:
            return [self.random.choice(LITERALS)]
        if roll < 0.45:
            return ["..." if self.in_vararg and roll > 0.43 else self.name()]
        if roll < 0.72:
            operator = self.random.choice(BINARY)
            return [*self.expression(depth - 1), operator, *self.expression(depth - 1)]
        if roll < 0.8:
            return [self.random.choice(["not", "not", "-", "#", "~"]), *self.expression(depth - 1)]
        if roll < 0.93:
            return self.suffixed(depth - 1)
        return self.table(depth - 1) if roll < 0.97 else ["function", *self.body(depth - 1)]

    def table(self, depth):
        def item():
            keys = [[], [], [self.name(), "="], ["[", *self.expression(depth), "]", "="]]
            return self.random.choice(keys) + self.expression(depth)

        items = self.commas(item, 0)
        return ["{", *items, *([";"] if items and self.chance(0.3) else []), "}"]

    def suffixed(self, depth):
        words = ["(", *self.expression(depth + 1), ")"] if self.chance(0.4) else [self.name()]
        while self.chance(0.45):
            words += self.call(depth) if self.chance(0.5) else self.subscript(depth)
        return words

    def subscript(self, depth):
        return [".", self.name()] if self.chance(0.5) else ["[", *self.expression(depth), "]"]

    def call(self, depth):
        method = [":", self.name()] if self.chance(0.3) else []
        if self.chance(0.2):
            return method + (self.table(depth) if self.chance(0.5) else ["[[\n]]"])
        return [*method, "(", *self.values(depth, 0), ")"]

    def body(self, depth):
        outer = self.in_loop, self.in_vararg
        self.in_loop, self.in_vararg = False, self.chance(0.4)
        words = self.commas(lambda: [self.name()], 0)
        if self.in_vararg:
            words += [",", "..."] if words else ["..."]
            words += [self.name()] if self.is_55 and self.chance(0.5) else []
        words = ["(", *words, ")", *self.block(depth), "end"]
        self.in_loop, self.in_vararg = outer
        return words

    def loop_body(self, depth):
        outer, self.in_loop = self.in_loop, True
        words = self.block(depth)
        self.in_loop = outer
        return words

    def block(self, depth):
        count = self.random.randint(0, 2 + max(depth, 0)) if depth >= 0 else 0
        words = [word for _ in range(count) for word in self.statement(depth - 1)]
        if self.chance(0.15):
            words += ["return", *self.values(depth, 0), *[";"] * self.chance(0.3)]
        return words

    def binding(self):
        attribute = self.random.choice(
            [[]] * 12 + [["<", "const", ">"]] * 3 + [["<", "close", ">"]]
        )
        return [self.name(), *attribute]

    def target(self):
        return [self.name(), *(self.subscript(0) if self.chance(0.5) else [])]

    def statement(self, depth):
        kind = self.random.randrange(17)
        if kind < 3:
            values = ["=", *self.values(2)] if self.chance(0.8) else []
            return ["local", *self.commas(self.binding), *values]
        if kind < 5:
            return [*self.commas(self.target), "=", *self.values(2)]
        if kind == 5:
            return [";", *self.suffixed(1), *self.call(1)]
        if kind == 6:
            words = ["if", *self.expression(3), "then", *self.block(depth)]
            while self.chance(0.3):
                words += ["elseif", *self.expression(2), "then", *self.block(depth)]
            return [*words, *(["else", *self.block(depth)] if self.chance(0.4) else []), "end"]
        if kind == 7:
            return ["while", *self.expression(2), "do", *self.loop_body(depth), "end"]
        if kind == 8:
            return ["repeat", *self.loop_body(depth), "until", *self.expression(2)]
        if kind == 9:
            return [
                "for",
                self.name(),
                "=",
                *self.values(1, 2),
                "do",
                *self.loop_body(depth),
                "end",
            ]
        if kind == 10:
            head = ["for", *self.commas(lambda: [self.name()]), "in", *self.values(1)]
            return [*head, "do", *self.loop_body(depth), "end"]
        if kind == 11:
            path = self.random.choice([[], [".", "x"], [":", "m"], [".", "x", ":", "m"]])
            return ["function", self.name(), *path, *self.body(depth)]
        if kind == 12:
            scope = "global" if self.is_55 and self.chance(0.1) else "local"
            return [scope, "function", self.name(), *self.body(depth)]
        if kind == 13:
            self.labels += 1
            label, goto = ["::", f"l{self.labels}", "::"], ["goto", f"l{self.labels}"]
            inner = ["do", *self.statement(depth), *goto, *self.statement(depth), "end"]
            parts = [label, self.random.choice([goto, inner]), self.statement(depth)]
            self.random.shuffle(parts)
            return ["do", *(word for part in parts for word in part), "end"]
        if kind == 14 and self.in_loop:
            return ["break"]
        if kind == 15 and self.is_55 and self.chance(0.4):
            values = ["=", *self.values(1)] if self.chance(0.5) else []
            return ["global", "*", "global", *self.commas(self.binding), *values]
        return ["local", self.name(), "<", "const", ">", "=", *self.expression(1)]


INTRUDERS = [
    *NAMES,
    *BINARY,
    *"(){}[],;.:=#\"'\\!$@\0\x7f\xe2\n",
    *["...", "::", "::l1::", "goto", "goto l1", "break", "return", "local", "function", "end"],
    *["if", "then", "else", "elseif", "while", "do", "for", "in", "repeat", "until", "not", "nil"],
    *["<const>", "<close>", "<other>", "global a", "global<const>*", "[[", "[=", "--[[", "--[=["],
    *["1x", "0x", "1e+", "1..2", ".5.", "0x.p1", r'"\q"', r'"\xg"', r'"\x1"', r'"\256"', r'"\u"'],
    *[r'"\u{"', r'"\u{1"', r'"\u{80000000}"', r'"\u{0123456789}"', r'"\0a"', '"\\', "'\\z\n"],
]


def mutate(source, random):
    pieces = re.findall(r"\w+|.", source, re.DOTALL)
    for _ in range(random.choice([1, 1, 2])):
        place = random.randint(0, len(pieces))
        roll = random.random()
        if roll < 0.1:
            del pieces[place:]
        elif roll < 0.35:
            del pieces[place : place + random.randint(1, 4)]
        else:
            pieces[place : place + (roll < 0.55)] = [f" {random.choice(INTRUDERS)} "]
    return "".join(pieces)
