"""Random programs that attack a translation's guesses, for `random_programs`.

Each has one subject: a function, or a loop, over the same few variables. In the first turns these
get their usual values. In each later one a variable gets an odd value, or `meddle` changes
something behind the subject's back. An error shows the subject's line and locals, and the next turn
follows. A surprise is chosen outside the subject: a new branch in there would be a miss of its own.
"""

import re

from random_expressions import FLOATS, INTEGERS, Variable
from random_statements import OBJECTS, PRELUDE, RESOURCES, SURPRISES, Program

# Variables that depend on the order of `pairs` start with `_`, and are never shown.
TOOLS = """\
getmetatable(io.stdin).__gc = nil
local unnamed = {["nil"] = true, ["(temporary)"] = true, ["(C temporary)"] = true}
local function locals(level)
  local values = {}
  for place = 1, 60 do
    local name, value = debug.getlocal(level + 1, place)
    if unnamed[tostring(name)] then break end
    if name:find("^%a") then values[#values + 1] = value or false end
  end
  show(debug.getinfo(level + 1, "l").currentline, table.unpack(values))
end
local function handler(message)
  if tostring(message):find("overflow") then return "overflow" end
  locals(debug.getinfo(2, "S").what == "C" and 3 or 2)
  return message
end
local function class(fields, parent) return setmetatable(fields, parent and {__index = parent}) end
local Top = {name = "top", get = function(_, n) return n end}
local Middle = class({middle = 2}, Top)
local Bottom = class({bottom = 3}, Middle)
local Logged = {__index = function(_, k) locals(2) return k ~= 4 and k ~= 9 and 7 or nil end,
  __newindex = function(t, k, v) show("new", k, v) end, __len = function() return 2 end}
local function without(t, key) t[key] = nil return t end
local function count(limit, n) if n < limit then return n + 1, n, -n, 4 end end
local function some(n, ...) return table.unpack({...}, 1, n) end
local turn, up, subject, kept = 0, 1
local function by_turn(a, b, c) return turn > 6 and c or turn > 4 and b or a end
"""
# An old table, and a way to see whether the collector has missed a store into it.
HOLDER = """\
local old, weak = {0, x = 0}, setmetatable({}, {__mode = "v"})
local function young() weak[1] = {} return weak[1] end
local function survives() collectgarbage("step") return weak[1] ~= nil end
collectgarbage("generational") collectgarbage()
"""
NUMBER_METHODS = "debug.setmetatable(0, {__index = {itself = function(n) return n end}})\n"
ANYTHING = ["nil", "false", "true", "'2'", "'x'", "1.0", "0", "{}", "io.stdin", "new(2)", "type"]
EDGES = [*INTEGERS[6:], "0x3fffffff", "0x40000000", "(-0x40000000)", "0xffffffff", "(-1)", "0"]
# By variable: its kind, the values of which it usually has one, and further odd ones.
VARIABLES = {
    "i": ("integer", ["turn", "turn % 3", "turn << 59", "-turn"], [*EDGES, "2.0", "0.5"]),
    "j": ("integer", ["2", "turn % 2 + 1", "0x7fffffff", "turn * 0x9e3779b97f4a7c15"], EDGES),
    "x": ("number", ["turn / 4", "turn", "turn % 2 == 0 and 1 or 1.5"], FLOATS + EDGES[-12:]),
    "s": ("string", ["'abc'", "'k' .. turn"], ["''", "'10'", "'#'", "12", "{1, 2}", "nil", "nil"]),
    "l": (
        "any",  # It gets holes, where `#` may give any border.
        ["{1, 2, 3}", "{turn, 2, 3, 4, x = 1}", "{[1] = 5, [2] = 6, [3] = 7}", "class({4, 5, 6})"],
        [
            *("{1, nil, 3}", "{[0] = 9, [-1] = 8, 1}", "{1.5, 'two', 3}", "class({1}, {7, 8, 9})"),
            *("setmetatable({1, nil, nil}, Logged)", "without({1, 2, 3}, 2)", "'abc'"),
        ],
    ),
    "r": (
        "record",
        [
            *("{x = 1, y = 2.5}", "class({x = turn, y = 1}, Bottom)", "class({x = 1, y = 2}, Top)"),
            *(
                "class({y = 0.5}, {x = 4})",
                "class({x = 2, y = 3}, turn % 2 == 0 and Middle or Top)",
            ),
        ],
        [
            *("without({x = 1, y = 2}, 'x')", "class(without({x = 1, y = 2}, 'x'), {x = 6})"),
            *("setmetatable({x = 1, y = 1}, Logged)", "setmetatable({}, Logged)"),
            *("class({x = 1, y = 2, name = 'own', get = rawequal}, Bottom)", "class({x = 1}, 'x')"),
            *("class({x = 0.5, y = 2}, class({}, Bottom))", "setmetatable({x = 1, y = 2}, {})"),
            "class({x = 1, y = 2}, class({}, setmetatable({}, Logged)))",
        ],
    ),
    "key": (
        "any",
        ["1", "turn % 3 + 1", "'x'", "turn + 4", "turn % 2 == 0 and 2 or 'y'", "turn % 5"],
        ["-1", "-3", "0", "2.0", "-0.0", "1.5", "0/0", "2^53", "math.mininteger", "4", "'name'"],
    ),
    "fn": (
        "any",
        ["some", "math.max", "select", "function(a, b) return b, a end", "assert", "math.floor"],
        ["function() end", "function(...) return 1, 2, 3, ... end", "pause", "pcall", "error"],
    ),
    "o": (
        "any",
        ["class({}, Bottom)", "class({}, Middle)", "class({}, class({}, Bottom))"],
        [
            *("class({name = 1}, Bottom)", "class({}, class({name = 2}, Top))", "class({}, Top)"),
            *("class({}, class({name = 3}, Bottom))", "class({}, {})", "setmetatable({}, Logged)"),
        ],
    ),
    "walk": (
        "any",
        ["pairs", "ipairs", "function() return count, 3, 0 end"],
        [
            *("function(t) return next, t, nil, resource('next') end", "pairs", "ipairs"),
            *("function(t) return ipairs(t), t, -2 end", "function() return next, {4, 5}, 1 end"),
            *("function() return count, 2, 0, resource('count') end", "function() end"),
            *("function() return ('abc'):gmatch('()(.)') end", "function(t) return rawget, t end"),
        ],
    ),
}
NAMES = ", ".join(VARIABLES)

# `@` is a number that may be assigned to; `%word` is one of CHOICES[word].
CHOICES = {
    "ring": ["+", "-", "*", "*", "<<"],
    "bits": ["& 0xff", "~ j", ">> 3", ">> j", "| 1", "& 0xffffffff", "+ i", "* 3"],
    "operator": "+ - * / // % ^ & | ~ << >> < <= == ..".split(),
    "value": ["i", "j", "x", "s", "key", "@", "1", "0.5", "'3'", "(nil)"],
    "number": ["i", "j", "x", "@", "1", "2", "(x * 0)", "(x * 0 + 1)", "(i % 3)", "(-1)", "2.5"],
    "table": ["l", "l", "r"],
    "key": ["key", "key", "i", "j", "x", "s", "1", "0", "i % 4", "j - 2", "(i & 3) - 1"],
    "field": ["x", "x", "y", "name", "middle", "bottom", "missing"],
    "unary": "type assert math.abs math.floor math.ceil math.sqrt math.exp math.sin".split(),
    "several": ["fn(j, i, x)", "some(i % 4, i, j, x)", "...", "s:byte(1, j % 4)", "select(j, ...)"],
    "walk": [
        *("pairs(l)", "pairs(r)", "next, l", "ipairs(l)", "ipairs(l)", "count, 3, 0"),
        *["walk(l)", "walk{5, 6, x = 7}"] * 4,
    ],
    "step": ["1", "x * 0 + 1", "j // j"],
    "thrice": ["fuel = (fuel or 0) + 1 if fuel % 3 == 0 then break end"],
    "names": ["v", "_, v", "_, v", "_, v, w", "_, _, v, w"],
    "test": ["turn % 2 == 0", "turn % 3 == 0", "turn > 7", "turn < 3", "i < j", "key == 1"],
}
ARITHMETIC = [
    "@ = @ %ring %number",
    "@ = (@ %ring j) %bits",
    "if i < j then @ = (i * j) %bits end do local v = key or i show(v) end",
    "do local v = i %ring j; local w = v %bits; meddle() show(v, w) end",
    "do local v = i %ring j; local w = v %bits; if %test then v = x end show(w, v %operator j) end",
    "do local v = i %ring j; local w = v %bits; show(l[key] + w, v) end",
    "do local v = i %ring j; local w = v %bits; show((function() return v, w end)()) end",
    "do local v = i %ring j; local w = v %bits; show(v:itself()) end",
    "if x < 9 then for n = %step, 2, %step do show(n) %thrice end end",
    "do local v = j; for _ = 1, 3 do v = v %ring j; @ = v %bits end show(v) end",
    "show(%value %operator %value)",
    "show(i, (%number %ring %number) %operator %number, - %number)",
    "if x < 9 then for n = %number, %number, %number do show(n, l[n]) %thrice end end",
    "for n = j, j + 1 do show(n + 1, n * n, l[n]) %thrice end",
]
TABLES = [
    "show(i, %table[%key], j)",
    "%table[%key] = %value show(l[1], l[3], l[-1], l[0], r.x)",
    "show(r.%field, r.%field)",
    "r.%field = %value",
    "r.x = r.x %ring %number",
    "do local t = setmetatable({x = 1}, Logged); local alias, v = t, t.x; alias.x = s; t.x = v end",
    "show(o.name, o.%field, o:get(i))",
    "do local v = r.x; meddle() r.x = v; show(rawget(r, 'x')) end",
    "do local v = r.x; r[key] = nil; r.x = v; show(rawget(r, 'x')) end",
    "do local t = {i, j}; show(#t) setmetatable(t, turn > 8 and Logged or {}) show(#t) end",
    "show(r.get and r:get(i), s:upper(), s:len())",
    "%table[key] = i show(#l < 99, #s)",
    "do local t = {a = %value, b = l[key], c = i, j, %several}; t.d = x; show(t.a, t.b, t[2]) end",
    "do local t = {a = 1, b = 2, c = 3}; meddle() t.d = %value; show(t.d) end",
    "do local t = setmetatable({}, getmetatable(r)); show(t.%field) end",
    "show(setmetatable(l, getmetatable(r)) == l, l[5])",
]
BARRIERS = [
    "old.x = young() show(survives())",
    "old[1] = young() show(survives())",
    "kept = young() show(survives())",
    "do local t = {x = 1}; survives() survives() t.x = young() show(survives(), t.x) end",
    "do local t = {a = survives(), b = survives(), young()}; show(survives(), t[1]) end",
    "do local t = {}; survives() survives() setmetatable(t, young()) show(survives(), t) end",
]
CALLS = [
    "show(%unary(%value))",
    "show((%unary(%several)))",
    "%unary(%value, %value)",
    "do local a, b, c = %unary(%value) show(a, b, c) end",
    "show(math.min(%value, %value), math.max(%number, %value, %number))",
    "show(string.byte(s, %number), (s:byte(j)))",
    "show(select('#', %several), (select(%value, i, j)), (select(j, ...)))",
    "show(i, %several)",
    "show(fn(%several))",
    "do local a, b = %several; show(a, b, #{%several}) end",
    "show(i, j, meddle(), i, x + 1)",
    "if %test then return %unary(%value) end",
    "if %test then return i, %several end",
]
WALKS = [
    "do local n = 0 for %names in %walk do n = n + (math.type(v) and v // 1 % 64 or 1) end "
    "show(n) end",
    "do local t, n = %table, 0 for k in pairs(t) do n = n + 1; t[k] = nil end show(n, next(t)) end",
    "for k, v in ipairs(l) do show(k, v) l[k + 1] = k < 2 and v or nil if k > 2 then break end end",
    "for _k, _v, w in %walk do meddle() if w then show(w) end end",
]
UPVALUES = [
    "up = up + 1 show(up)",
    "do local before = up; meddle() up = %value; show(before, up) up = 1 end",
    "if %test then kept = function() i = 3 return j end end",
    "if type(kept) == 'function' then show(i + 1, kept(), i + 1) end",
]
MEDDLING = [
    *SURPRISES[:5],
    *["if debug.getlocal(2, %place) == '%name' then debug.setlocal(2, %place, %odd) end"] * 6,
    *["locals(2)"] * 4,
    "local n = 0 debug.sethook(function(_, line) n = n + 1 show(line) "
    "if n > 4 then debug.sethook() end end, 'l')",
    "for n = 11, 40 do local name, t = debug.getlocal(2, n) "
    "if name == 't' then setmetatable(t, Logged) end end",
    "local _, r = debug.getlocal(2, 6) if type(r) == 'table' then "
    "setmetatable(r, Logged).x = nil end",
    *[
        "local other = 50 for n = 1, 20 do if debug.getupvalue(subject, n) == 'up' then "
        f"debug.{change} end end"
        for change in (
            "upvaluejoin(subject, n, function() return other end, 1)",
            "setupvalue(subject, n, 0.5)",
        )
    ],
    "collectgarbage()",
    "pause('meddling')",
    "error('meddled')",
    "Middle.name, Bottom.get = 'middle', function() return 'bottom' end",
    "Top.name, Middle.middle, Bottom.missing = nil, nil, 'found'",
    "getmetatable(Bottom).__index = Logged.__index",
    "setmetatable(Top, {__index = Bottom})",
    "setmetatable(Middle, nil)",
    "getmetatable('').__index = class({len = type}, string)",
    "select, assert = some, rawequal",
    "getmetatable(io.stdin).__newindex = Logged.__newindex",
]
# Each runs `{}` until the turns are used up. The iterator or the step differs from call to call.
LOOPS = [
    "for _ = 1, 99 do {} end",
    "for n = by_turn(1, 1, 99), 50, by_turn(1, 0.5, -1) do {} end",
    "while true do {} end",
    "repeat local last = turn {} until last > 99",
    "::again:: do {} end goto again",
    "for _ in by_turn(ipairs, ipairs, pairs){{('x'):rep(30):byte(1, -1)}} do {} end",
    "for _n in pairs{{a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, 7}} do {} end",
    "for n in count, 99, 0, turn > 4 and resource('loop') or nil do {} end",
    "for _ = 1, 99 do for n = 1, 3 do {} end end",
    "local c <close> = resource('outer') for _ = 1, 99 do {} end",
    "for _ = 1, 99 do local c <close> = turn % 3 == 0 and resource('inner') {} end",
]
SUBJECTS = [
    "subject = function{}",
    "do local function make(up) return function{} end subject = make(1) again = make end",
    "do local up = 2 subject = function{} end",
]
WARM_TURNS, TURNS = 6, 18


class Surprising(Program):
    def source(self):
        self.wildness, self.budget = 0, 14
        self.topics = [
            self.pick(ARITHMETIC, ARITHMETIC, TABLES, TABLES, CALLS, WALKS, UPVALUES)
            for _ in range(2)
        ] + [BARRIERS] * self.chance(0.06)
        self.variables = [Variable(name, kind) for name, (kind, _, _) in VARIABLES.items()]
        self.has_varargs, self.depth = True, 2
        body = "".join(self.statement() for _ in range(self.pick(1, 2, 3, 4)))
        used = [name for name in VARIABLES if re.search(rf"\b{name}\b", body)] or ["i"]
        text = self.turns(used, "meddle" in body) + self.subject(body)
        parts = [(OBJECTS, "new("), (RESOURCES, "resource("), (TOOLS, ""), (HOLDER, "young(")]
        parts.append((NUMBER_METHODS, "itself"))
        return PRELUDE + "".join(part for part, sign in parts if sign in text) + text

    def statement(self):
        if self.chance(0.15):
            return super().statement()
        text = self.choose(self.pick(*self.pick(*self.topics)))
        return f";{text if self.has_varargs else text.replace('...', 'x')}\n"

    def choose(self, template):
        def one(found):
            if found[0] == "@":
                return self.pick("i", "i", "j", "x", "up")
            return self.choose(self.pick(*CHOICES[found[1]]))

        return re.sub(r"@|%([a-z]+)", one, template)

    def odd_value(self, name):
        _, usual, odd = VARIABLES[name]
        return self.pick(*self.pick(odd, odd, odd, usual, ANYTHING))

    def turns(self, used, is_meddled):
        """`values` starts a turn, and says what the variables get in it."""
        usual = ", ".join(self.pick(*choices) for _, choices, _ in VARIABLES.values())
        changes, meddling = "", ""
        for turn in range(WARM_TURNS + 1, TURNS):
            name = self.pick(*used)
            if self.chance(0.4 if is_meddled else 0.08):
                trick = self.pick(*MEDDLING).replace("%odd", self.odd_value(name))
                trick = trick.replace("%name", name)
                trick = trick.replace("%place", str([*VARIABLES].index(name) + 1))
                meddling += f"if turn == {turn} then {trick} end\n"
            else:
                changes += f"if turn == {turn} then {name} = {self.odd_value(name)} end\n"
        return (
            f"local function values()\nturn = turn + 1\nlocal {NAMES} = {usual}\n{changes}"
            f"return {NAMES}, some(turn < 9 and 2 or turn % 4, 1, 2, 3)\nend\n"
            f"local function meddle()\n{meddling}end\n"
        )

    def subject(self, body):
        body = f"do {body} end {self.pick('', 'meddle()')}"
        if self.chance(0.5):
            # It leaves now and then, to come in again. A new branch sends it back to stepping.
            leaves = (
                f"turn >= {TURNS} or turn == {self.pick(1, 2, 4)} or turn == {self.pick(7, 11)}"
            )
            capture = self.pick("", "kept = function() return i, l end")
            body = self.pick(*LOOPS).format(
                f"\nif {leaves} then {capture} break end {NAMES} = values()\n{body}\n"
            )
            body = f"if turn > 6 then show(turn) end\nrepeat {body} until true"
        text = self.pick(*SUBJECTS).format(f"({NAMES}, ...)\n{body}\nreturn i, j, x, up\nend")
        attempt = "show(xpcall(subject, handler, values()))"
        if self.chance(0.2):
            attempt = (
                f"local co = coroutine.create(function() {attempt} end)\n"
                "repeat show(coroutine.resume(co)) until coroutine.status(co) == 'dead'"
            )
        return (
            f"{text}\nwhile turn < {TURNS} do\n{attempt}\n"
            "if again and turn % 5 == 0 then subject = again(turn) end\nend\n"
        )
