"""Random Lua expressions, for `random_programs`.

Each variable has a kind, and expressions mostly respect it, so that programs get far. Now and then
an operand is of any kind at all, which exercises conversions, metamethods and error messages.
"""

import re
from typing import NamedTuple

INTEGERS = (
    "0 1 2 3 5 7 10 63 64 127 128 129 255 256 65535 65536 (-1) (-2) (-127) (-128) (-64) 2147483648 "
    "9007199254740993 4611686018427387904 0x7fffffffffffffff 0x8000000000000000 "
    "math.maxinteger math.mininteger"
).split()
FLOATS = (
    "0.0 (-0.0) 0.5 1.0 2.0 (-1.5) 3.25 0.1 1e15 1e100 1e308 5e-324 (2^53) (2^63) (-2^63) "
    "math.huge (-math.huge) (0/0)"
).split()
STRINGS = ['""', '"a"', '"b"', '"abc"', '"10"', '"0x10"', '"1e1"', '" 3 "', r'"\0\255"', '"x y"']
KINDS = ["integer", "integer", "number", "string", "any", "list", "record", "object"]


class Variable(NamedTuple):
    name: str
    kind: str
    assignable: bool = True
    cost: int = 0  # of a call, for a function


class Expressions:
    def __init__(self, random):
        self.random = random
        self.variables = []
        self.has_varargs = False
        self.wildness = random.choice([0, 0.002, 0.01, 0.04])
        self.repeats = 1  # how often the code being written runs, in one call of its function
        self.budget = 0  # how many more statements that call may run

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def visible(self, *kinds):
        newest = {variable.name: variable for variable in self.variables}
        return [variable for variable in newest.values() if variable.kind in kinds]

    def variable(self, *kinds):
        candidates = self.visible(*kinds)
        if candidates and self.chance(0.6):
            candidates = candidates[-3:]
        return self.pick(*candidates).name if candidates else None

    def fill(self, template, depth=2):
        """Replace each `$kind` by an expression."""
        return re.sub(r"\$([a-z]+)", lambda found: self.expression(found[1], depth), template)

    def expression(self, kind, depth=2):
        if self.chance(self.wildness):
            return f"({self.expression('any', depth - 1)})"
        if depth <= 0 or self.chance(0.25):
            return self.atom(kind)
        if kind in ("integer", "any") and self.chance(0.15) and (call := self.call(depth - 1)):
            return f"({call})"
        if kind == "any" and self.chance(0.6):
            return self.expression(self.pick(*KINDS, "boolean"), depth)
        return self.fill(self.pick(*TEMPLATES[kind]), depth - 1)

    def atom(self, kind):
        if kind == "any" and self.chance(0.6):
            kind = self.pick(*KINDS, "boolean")
        kinds = ("number", "integer") if kind == "number" and self.chance(0.3) else (kind,)
        if self.chance(0.75 if kind in ("integer", "number") else 0.9):
            if name := self.variable(*kinds):
                return name
        match kind:
            case "integer":
                return self.pick(*INTEGERS[: self.pick(6, len(INTEGERS))])
            case "number":
                return self.pick(*FLOATS[: self.pick(8, len(FLOATS))], "1", "3")
            case "string":
                return f"({self.pick(*STRINGS)})"
            case "boolean":
                return self.pick("true", "false")
            case "any":
                return "(...)" if self.has_varargs and self.chance(0.5) else "(nil)"
        return self.fill(TEMPLATES[kind][0], 0)

    def values(self, depth=1):
        """A list of expressions, whose last may have any number of values."""
        values = [self.expression("any", depth) for _ in range(self.pick(1, 1, 2, 3))]
        if self.has_varargs and self.chance(0.4):
            values.append(self.pick("...", "select('#', ...)", "select(2, 0, ...)"))
        elif self.chance(0.25) and (call := self.call(depth - 1)):
            values.append(call)
        elif self.chance(0.1):
            values.append(self.fill("table.unpack($list, 1, $integer % 4)", 0))
        return ", ".join(values)

    def callee(self):
        """A function that there is still time to call."""
        functions = [f for f in self.visible("function") if f.cost * self.repeats <= self.budget]
        if not functions:
            return None
        function = self.pick(*functions)
        self.budget -= function.cost * self.repeats
        return function.name

    def call(self, depth=1):
        """Functions take an integer and anything else, and return the same."""
        if depth < 0 or (name := self.callee()) is None:
            return None
        others = ", " + self.values(depth) if self.chance(0.5) else ""
        return f"{name}({self.expression('integer', depth)}{others})"


def _binary(left, operators, right):
    return [f"(${left} {operator} ${right})" for operator in operators.split()]


TEMPLATES = {
    "integer": [
        *_binary("integer", "+ + + - - * * & | ~ << >>", "integer"),
        "($integer + 1)",
        "($integer - 1)",
        "($integer // ($integer | 1))",
        "($integer % ($integer | 1))",
        "($integer // 3)",
        "($integer % 7)",
        "($integer % -5)",
        "($integer & 0xff)",
        "($integer >> 3)",
        "($integer << 5)",
        "($integer >> -2)",
        "(3 << $integer)",
        "($integer // -1)",
        "(100 - $integer)",
        "(($integer & 0xffff) * ($integer % 1000) + ($integer >> 60))",
        "($integer + 0x7ffffffffffffff0)",
        "($integer * 6364136223846793005)",
        "(- $integer)",
        "(~ $integer)",
        "(#$string)",
        "(#$list)",
        "(#$object)",
        "($list[$integer % 5] or 0)",
        "$list[1]",
        "$record.x",
        "$object.value",
        "$object:get($integer)",
        "$object($integer)",
        "($boolean and $integer or $integer)",
        "(math.tointeger($number) or 4)",
        "math.max($integer, $integer)",
        "math.abs($integer)",
        "(string.byte($string, $integer % 3) or 0)",
        "counter",
    ],
    "number": [
        *_binary("number", "+ + - - * * /", "number"),
        *_binary("integer", "+ - * /", "number"),
        *_binary("number", "+ - *", "integer"),
        "($number // ($number + 0.0))",
        "($number % ($number + 0.0))",
        "($number ^ 2)",
        "($number ^ $number)",
        "($integer / $integer)",
        "($number % 2)",
        "($number // 1)",
        "($number * 0.5)",
        "($number / 0)",
        "($number % -2.5)",
        "($integer ^ 0.5)",
        "(2 ^ $integer)",
        "(- $number)",
        "math.floor($number)",
        "math.sqrt($number)",
        "math.abs($number)",
        "math.min($number, $number)",
        "(tonumber($string) or 0.5)",
        "('10' + $number)",
        "$record.y",
    ],
    "string": [
        "($string .. $string):sub(-9)",
        "($string .. $integer .. $string):sub(1, 12)",
        "($integer .. '')",
        "($object .. $string)",
        "string.sub($string, $integer, $integer)",
        "string.upper($string)",
        "string.char($integer % 26 + 97)",
        "type($any)",
        "(math.type($number) or '')",
        "('%d'):format($integer)",
    ],
    "boolean": [
        *_binary("integer", "< <= > >= == ~=", "integer"),
        *_binary("number", "< <= > >= == ~=", "number"),
        *_binary("number", "< >= ==", "integer"),
        *_binary("string", "< <= ==", "string"),
        *_binary("object", "< <= == ~=", "object"),
        *_binary("any", "== ~=", "any"),
        *_binary("boolean", "and and or or", "boolean"),
        "($integer % 2 == 0)",
        "($integer % 3 ~= 1)",
        "($integer > 45)",
        "($number <= 1.0)",
        "($any == 1)",
        "($any ~= 'a')",
        "($any == true)",
        "($object > 2)",
        "(not $any)",
        "($any == nil)",
        "(type($any) == 'number')",
    ],
    "any": [
        *_binary("any", "and or", "any"),
        "($boolean and $any or $any)",
        "$record.z",
        "$record[$any]",
        "$list[$number]",
        "$object.missing",
        "rawequal($any, $any)",
        "(select(-1, $any, $any))",
    ],
    "list": [
        "({$integer, $integer, $integer})",
        "({$integer})",
        "table.pack($integer, $integer)",
        "({$integer, table.unpack($list, 1, 1)})",
    ],
    "record": [
        "({x = $integer, y = $number})",
        "({x = $integer, y = $number, z = $any, [true] = $any, $any})",
        "setmetatable({x = $integer}, {__index = {y = $number, z = $any}})",
    ],
    "object": [
        "new($integer)",
        *_binary("object", "+ - * // & ~", "object"),
        *_binary("object", "+ % | /", "integer"),
        *_binary("integer", "+ - ^", "object"),
        "(- $object)",
    ],
}
