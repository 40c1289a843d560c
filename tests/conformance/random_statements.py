"""Random Lua statements and functions, for `random_programs`.

They always end: loops have fixed bounds, and a budget of statements is kept while writing them.
"""

import contextlib

from random_expressions import KINDS, Expressions, Variable

PRELUDE = """\
counter = 0
local function show(...)
  local values = table.pack(...)
  for i = 1, values.n do
    local kind = type(values[i])
    if kind == "table" or kind == "function" or kind == "thread" then values[i] = kind end
  end
  print(table.unpack(values, 1, values.n))
end
local function pause(...) if coroutine.isyieldable() then return coroutine.yield(...) end end
local Object = {}
local function new(value) return setmetatable({value = value}, Object) end
local function plain(v) return type(v) == "table" and v.value or v end
"""
OBJECTS = """\
for _, event in ipairs{"add", "sub", "mul", "div", "mod", "pow", "idiv", "band", "bor", "bxor"} do
  Object["__" .. event] = function(a, b) return new(plain(a) * #event - plain(b)) end
end
function Object.__unm(a) return new(-a.value) end
function Object.__len(a) pause("len") return a.value end
function Object.__eq(a, b) return a.value == b.value end
function Object.__lt(a, b) pause("lt") return plain(a) < plain(b) end
function Object.__le(a, b) return plain(a) <= plain(b) and 1 or nil end
function Object.__concat(a, b) return type(a) .. type(b) end
function Object.__call(a, n) counter = counter + 1 return n, a end
function Object.__newindex(a, k, v) rawset(a, "last", v) end
Object.__index = {get = function(self, n) return self.value + n end}
"""
RESOURCES = """\
local function resource(name, fails)
  return setmetatable({}, {__close = function(_, ...)
    show("close", name, ...) pause("closing")
    if fails then error("in close " .. name) end
  end})
end
"""
FOR_RANGES = [
    "1.0, 2, 0.5",
    "3, 1, -1",
    "1, 0",
    "1, 2.5",
    "0.1, 0.35, 0.1",
    "math.maxinteger - 2, math.maxinteger",
    "math.mininteger + 2, -math.huge, -1",
    "math.maxinteger - 3, 1e100, 2",
    "0, math.maxinteger, math.maxinteger",
    "1, $integer % 4",
    "$integer % 3, -1, -2",
    "1, 3, $integer % 3",
]
SIMPLE_STATEMENTS = [
    "show($any, $any)",
    "show($integer, $number, $boolean)",
    "show($number .. $string)",
    "counter = counter + $integer",
    "do local t = $list; t[#t + 1] = $integer; if #t == 7 then table.remove(t, 1) end end",
    "do local t = $list; t[$integer % #t + 1] = $integer end",
    "do local t = $list; t[1], t[#t] = t[#t], t[1] end",
    "$record.x = $integer",
    "$record.y, $record.z = $number, $any",
    "$record[$string] = $any",
    "$object.extra = $any",
    "show(pause($any))",
    "$list[$any] = $integer",
    "$record[$number] = $any",
    "do local t = {$any, $any, $any}; t[$integer % 3 + 1] = nil; t[5] = $any; show(t[2], t[5]) end",
    "do local t, n = {a = 1, b = 2, [0] = 4, 8}, 0; for k, v in pairs(t) do t[k] = nil; n = n + v "
    "end show(n, next(t)) end",
    "do local print, _ENV = show, {x = $any}; y = x; print(x, y, counter) end",
    "show(pcall(function(a, b) return a + b, a // b, a % b, a & b end, $any, $any))",
    "show(pcall(function(a, b) return a < b, a .. b, #a end, $any, $any))",
]
# What a translation might be tempted to assume, changed while it runs.
SURPRISES = [
    "local old = math.floor; math.floor = function(x) return old(x) + 1 end",
    "math.abs, math.sqrt = math.ceil, math.abs",
    "string.upper, string.byte = string.reverse, string.len",
    "string.sub = function() return 'sub' end",
    "math.max, math.min = math.min, math.max",
    "ipairs = pairs",
    "Object.__index = {get = function(_, n) return -n end, missing = 'found'}",
    "Object.__index = function(_, k) if k == 'get' then return function() return 9 end end end",
    "Object.__eq, Object.__newindex = nil",
    "setmetatable($list, {__index = function(_, k) return k == 4 and 4 or nil end})",
    "setmetatable($record, {__newindex = function(t, k, v) show('set', k); rawset(t, k, v) end})",
    "setmetatable($record, nil).y = 1",
    "debug.setmetatable(nil, {__add = function() return 1 end, __len = function() return 2 end})",
    "debug.setmetatable(true, {__mul = function() return 0.5 end, __index = {x = 3}})",
    "getmetatable('').__add = function() return 11 end",
    "debug.sethook(function() end, 'l')",
    "debug.sethook()",
    "counter = counter + 0.0",
]


class Program(Expressions):
    def __init__(self, random, version):
        super().__init__(random)
        self.version = version
        self.names = 0
        self.depth = 0
        self.exits = []  # the statements that leave a loop or a block from here

    def source(self):
        text = PRELUDE
        if self.chance(0.3):
            text += "collectgarbage('generational')\n"
        self.budget = 600
        body = "".join(self.declaration() for _ in range(3))
        for _ in range(self.pick(1, 2, 3)):
            body += self.function_declaration()
        for _ in range(2):
            self.budget = 600
            body += self.pick(self.protected, self.protected, self.coroutine, self.hot_calls)()
        body += self.statement()
        body += f"show(counter, {', '.join(v.name for v in self.visible(*KINDS))})\n"
        return text + OBJECTS * ("new(" in body) + RESOURCES * ("resource(" in body) + body

    def fresh(self, prefix="v"):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextlib.contextmanager
    def scope(self, *variables, **changes):
        """Declare variables and change attributes, until the end of the block."""
        changes["variables"] = [*self.variables, *variables]
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        yield
        vars(self).update(before)

    def block(self, *variables, **changes):
        with self.scope(*variables, depth=self.depth + 1, **changes):
            return "".join(self.statement() for _ in range(self.pick(1, 2, 2, 3, 4)))

    def statement(self):
        self.budget -= self.repeats
        simple = [self.assignment] * 4 + [self.declaration] * 2 + [self.simple] * 3
        simple += [self.leave, self.call_statement, self.several]
        nested = [self.branch, self.numeric_for] * 2 + [
            *(self.generic_for, self.counted_loop, self.labelled_block, self.closing),
            *(self.function_declaration, self.protected, self.coroutine, self.closures_in_loop),
            *(self.recursion, self.jumps),
        ]
        may_nest = self.budget > 10 * self.repeats and self.chance(0.75 / (1 + self.depth))
        return self.pick(*(nested if may_nest and self.depth < 5 else simple))()

    def simple(self):
        if self.chance(0.08):
            when = self.pick("$integer % 16 == 13", "$integer == 47", "$boolean")
            return self.fill(f"if {when} then {self.pick(*SURPRISES)} end\n", 0)
        if self.chance(0.02):
            return self.pick("collectgarbage('step')\n", "collectgarbage()\n" * (self.repeats < 5))
        return ";" + self.fill(self.pick(*SIMPLE_STATEMENTS), self.pick(1, 2)) + "\n"

    def declaration(self):
        kind = self.pick(*KINDS)
        value, is_constant = self.expression(kind), self.chance(0.1)
        shadowed = [variable.name for variable in self.visible(kind) if variable.assignable]
        name = self.pick(*shadowed) if shadowed and self.chance(0.15) else self.fresh()
        self.variables.append(Variable(name, kind, not is_constant))
        return f"local {name}{' <const>' * is_constant} = {value}\n"

    def assignment(self):
        candidates = [variable for variable in self.visible(*KINDS) if variable.assignable]
        if not candidates:
            return self.declaration()
        targets = [self.pick(*candidates) for _ in range(self.pick(1, 1, 1, 2))]
        values = [self.expression(target.kind) for target in targets]
        if targets[0].kind in ("integer", "number") and self.chance(0.4):
            values[0] = f"{targets[0].name} {self.pick('+', '-', '*')} {values[0]}"
        return f"{', '.join(target.name for target in targets)} = {', '.join(values)}\n"

    def several(self):
        values, names = self.values(), [self.fresh() for _ in range(self.pick(2, 3))]
        self.variables += [Variable(name, "any") for name in names]
        return f"local {', '.join(names)} = {values}\n"

    def call_statement(self):
        call = self.call() or self.values()
        return self.pick(f"show({call})\n", f"show(table.pack({call}).n, ({{{call}}})[2])\n")

    def leave(self):
        ways = [*self.exits, *self.exits, "return"]
        if self.chance(0.3):
            ways += "error('failed')", "error('up', 2)", "error({})", "error(counter)"
        way = self.pick(*ways)
        if way == "return":
            way = self.return_statement()
        return f"if {self.expression('boolean')} then {way} end\n"

    def return_statement(self):
        if self.chance(0.3) and (call := self.call()):
            return f"return {call}"
        return f"return {self.expression('integer')}" + f", {self.values()}" * self.chance(0.5)

    def branch(self):
        text = f"if {self.expression(self.pick('boolean', 'boolean', 'any'))} then\n{self.block()}"
        if self.chance(0.3):
            text += f"elseif {self.expression('boolean')} then\n{self.block()}"
        return text + (f"else\n{self.block()}" if self.chance(0.5) else "") + "end\n"

    def passes(self):
        """Enough for a loop to become hot, if the budget allows."""
        return min(self.pick(2, 3, 5, 50, 70), max(2, self.budget // (6 * self.repeats)))

    def loop_body(self, passes, *variables):
        label = self.fresh("continue") if self.chance(0.3) else None
        exits = [*self.exits, "break", *([f"goto {label}"] if label else [])]
        body = self.block(*variables, repeats=self.repeats * passes, exits=exits)
        return f"do\n{body}end\n::{label}::\n" if label else body

    def numeric_for(self):
        name, passes, kind = self.fresh("i"), self.passes(), "integer"
        bounds = self.pick(f"1, {passes}", f"{passes}, 1, -1", f"0, {2 * passes}, 2")
        if self.chance(0.3):
            with self.scope(wildness=0):
                bounds, passes, kind = self.fill(self.pick(*FOR_RANGES), 0), 4, "number"
        # 5.4 lets the body assign to the variable, without any effect on the loop.
        variable = Variable(name, kind, assignable=self.version == "5.4")
        return f"for {name} = {bounds} do\n{self.loop_body(passes, variable)}end\n"

    def generic_for(self):
        key, value, passes = self.fresh("k"), self.fresh(), self.passes()
        step = f"function(n, i) if i < n then return i + 1, i * i end end, {passes}, 0"
        iterator = self.pick(
            "ipairs({table.unpack($list, 1, 4)})",
            "pairs({$integer, $integer, $integer})",
            "next, {$integer, $integer}",
            f"ipairs({{('z'):rep({passes}):byte(1, -1)}})",
            step,
            f"{step}, resource('{key}')",
            f"coroutine.wrap(function() for i = 1, {passes} do coroutine.yield(i, -i) end end)",
        )
        iterator = self.fill(iterator, 1)
        body = self.loop_body(passes, Variable(key, "integer", False), Variable(value, "integer"))
        return f"for {key}, {value} in {iterator} do\n{body}end\n"

    def counted_loop(self):
        name, label, passes = self.fresh("n"), self.fresh("again"), self.passes()
        count = Variable(name, "integer", assignable=False)
        start, step = f"do local {name} = 0\n", f"{name} = {name} + 1\n"
        repeats = self.repeats * passes
        match self.pick("while", "repeat", "goto"):
            case "while":
                loop = f"while {name} < {passes} do\n{step}{self.loop_body(passes, count)}end"
            case "repeat":
                with self.scope(count, repeats=repeats, exits=[*self.exits, "break"]):
                    body = self.declaration()
                    body += self.block()
                    done = self.expression("boolean", 1)
                loop = f"repeat\n{step}{body}until {name} >= {passes} or {done}"
            case _:
                body = self.block(count, repeats=repeats)
                loop = f"::{label}::\n{step}{body}if {name} < {passes} then goto {label} end"
        return f"{start}{loop}\nend\n"

    def jumps(self):
        """Labels with jumps in all directions, such as into the middle of a loop."""
        fuel, labels = self.fresh("n"), [self.fresh("at") for _ in range(3)]
        passes = self.passes()
        ways = [f"{fuel} = {fuel} + 1; if {fuel} < {passes} then goto {to} end" for to in labels]
        text = f"do local {fuel} = 0\n"
        for label in labels:
            with self.scope(Variable(fuel, "integer", False), repeats=self.repeats * passes):
                condition = self.expression("boolean", 1)
                body = self.block(exits=[*self.exits, *ways])
            text += f"if {condition} then {self.pick(*ways)} end\n::{label}:: do\n{body}end\n"
        return f"{text}{self.pick(*ways)}\nend\n"

    def labelled_block(self):
        label = self.fresh("out")
        return f"do do\n{self.block(exits=[*self.exits, f'goto {label}'])}end ::{label}:: end\n"

    def closing(self):
        name = self.fresh("c")
        value = self.pick(*[f"resource('{name}')"] * 4, f"resource('{name}', true)", "nil", "false")
        return f"do local {name} <close> = {value}\n{self.block()}end\n"

    def function(self, budget):
        """The parameters and body of a function, and the cost of a call."""
        first, second, rest = self.fresh("a"), self.fresh("b"), self.pick("", "", ", ...")
        parameters = [Variable(first, "integer"), Variable(second, "any")]
        body = ""
        if rest and self.version == "5.5" and self.chance(0.3):
            rest = ", ...rest"
            body = self.pick("show(rest.n, rest[1])\n", f"rest[1] = {first}\n", "show(rest)\n")
        changes = {"repeats": 1, "budget": budget, "exits": [], "has_varargs": bool(rest)}
        with self.scope(*parameters, depth=self.depth + 1, **changes):
            body += "".join(self.statement() for _ in range(self.pick(1, 2, 3, 4)))
            body += self.return_statement()
            cost = budget - self.budget + 1
        return f"({first}, {second}{rest})\n{body}\nend", cost

    def function_now(self):
        """A function that is called once, here."""
        text, cost = self.function(self.budget // self.repeats)
        self.budget -= cost * self.repeats
        return "function" + text

    def function_declaration(self):
        name = self.fresh("f")
        text, cost = self.function(self.pick(4, 12, 40))
        self.variables.append(Variable(name, "function", False, cost))
        return self.pick(f"local function {name}{text}\n", f"local {name} = function{text}\n")

    def hot_calls(self):
        text = self.function_declaration()
        name = self.variables[-1].name
        with self.scope(Variable("i", "integer"), repeats=60):
            arguments = self.fill("$integer, $any", 1)
        # Late in the loop, the function meets types that it has not seen.
        late = self.fill(self.pick("$number", "$any", "$integer", "'7'"), 0)
        return (
            f"{text}for i = 1, 50 do show(pcall({name}, {arguments})) end\n"
            f"show(pcall({name}, {late}, {late}))\n"
        )

    def protected(self):
        function, arguments = self.function_now(), self.fill("$integer, $any", 1)
        if self.chance(0.3):
            handler = "function(e) show('handler', e) return e, 2 end"
            return f"show(xpcall({function}, {handler}, {arguments}))\n"
        return f"show(pcall({function}, {arguments}))\n"

    def coroutine(self):
        function, arguments = self.function_now(), self.fill("$integer, $any", 1)
        resumes = self.pick(1, 2, 4, 30)
        if self.chance(0.3):
            return (
                f"do local step = coroutine.wrap({function})\n"
                f"for _ = 1, {min(resumes, 4)} do show(pcall(step, {arguments})) end end\n"
            )
        return (
            f"do local co = coroutine.create({function})\n"
            f"for _ = 1, {resumes} do show(coroutine.resume(co, {arguments}))\n"
            "if coroutine.status(co) == 'dead' then break end end\n"
            + self.pick("", "show(coroutine.close(co))\n")
            + "end\n"
        )

    def closures_in_loop(self):
        made, name, shared = self.fresh("made"), self.fresh("i"), self.fresh()
        with self.scope(Variable(name, "integer", False), Variable(shared, "integer")):
            text, cost = self.function(3)
            after = self.block(repeats=self.repeats * 3, exits=["break"])
        self.budget -= 6 * cost * self.repeats
        return (
            f"do local {made} = {{}}\nfor {name} = 1, 3 do local {shared} = {name} * 10\n"
            f"{made}[{name}] = function{text}\n{after}end\n"
            f"for round = 1, 2 do for _, f in ipairs({made}) do show(f(round)) end end end\n"
        )

    def recursion(self):
        name, depth, levels = self.fresh("f"), self.fresh("n"), self.passes()
        with self.scope(Variable(depth, "integer", False), has_varargs=True, exits=[]):
            body = self.block(repeats=self.repeats * levels)
        again = self.pick("{}", "({})", "1, {}", "select(2, pcall(function() return 1 end)), {}")
        call = again.format(f"{name}({depth} - 1, {self.pick('...', depth, '(...), 1')})")
        return (
            f"do local function {name}({depth}, ...)\nif {depth} == 0 then return ... end\n"
            f"do\n{body}end\nreturn {call}\nend\nshow({name}({levels}, 'start')) end\n"
        )
