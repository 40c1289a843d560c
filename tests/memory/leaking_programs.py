"""Programs that leak and programs that do not: the setup, the work, and the true holder."""

from pathlib import Path

PENLIGHT = Path("/usr/share/lua/5.4")  # Debian's lua-penlight
FIND_PENLIGHT = f"package.path = '{PENLIGHT}/?.lua;' .. package.path\n"

BUS = """
local Bus = {}
Bus.__index = Bus
function Bus:on(event, handler)
  self.handlers[event] = self.handlers[event] or {}
  table.insert(self.handlers[event], handler)
end
function Bus:off(event) table.remove(self.handlers[event]) end
bus = setmetatable({handlers = {}}, Bus)
bus:on("quit", print)
function open_window(i)
  local window = {title = "window " .. i, pixels = ("x"):rep(2000) .. i}
  bus:on("resize", function() window.dirty = true end)
  return window
end
"""
LRU = """
local order, values, oldest, newest = {}, {}, 1, 0
function remember(key)
  newest = newest + 1
  order[newest], values[key] = key, {key, ("v"):rep(100)}
  if newest - oldest >= 50 then
    values[order[oldest]] = nil
    order[oldest] = nil
    oldest = oldest + 1
  end
end
for i = 1000, 1200 do remember("key" .. i) end
"""

LEAKING = {
    "handlers": (BUS, "for i = 1, 200 do open_window(i) end", "bus.handlers.resize"),
    "one handler": (BUS + "open_window(0)", "open_window(1)", "bus.handlers.resize"),
    "a cache in an upvalue": (
        """do
          local memo = {}
          function square(n) memo[n] = memo[n] or {value = n * n} return memo[n].value end
        end""",
        "for i = 1, 300 do square(i) end",
        "upvalue memo of square",
    ),
    "strings": (
        "app = {log = {lines = {}}, name = 'app'}",
        "for i = 1, 300 do table.insert(app.log.lines, ('request %d'):format(i)) end",
        "app.log.lines",
    ),
    "one growing string": (
        "report = '' function note(text) report = report .. text end note(('x'):rep(500))",
        "for i = 1, 100 do note('line ' .. i) end",
        "report",
    ),
    "numbers": (
        "stats = {samples = {}}",
        "for i = 1, 1000 do stats.samples[i] = i / 2 end",
        "stats.samples",
    ),
    "suspended coroutines": (
        """scheduler = {waiting = {}}
        function spawn(task)
          local thread = coroutine.create(task)
          coroutine.resume(thread)
          scheduler.waiting[thread] = true
        end""",
        "for i = 1, 40 do spawn(function() local buffer = {i, i} coroutine.yield() end) end",
        "scheduler.waiting",
    ),
    "a coroutine's local": (
        """worker = coroutine.wrap(function(job)
          local done = {}
          while true do done[#done + 1] = {job} job = coroutine.yield() end
        end)
        worker(0)""",
        "for i = 1, 100 do worker(i) end",
        "local done of worker",
    ),
    "weak values that their keys hold": (
        "views = setmetatable({}, {__mode = 'v'})",
        "for i = 1, 100 do local model = {view = {}} views[model] = model.view end",
        "views",
    ),
    "weak keys that the values hold": (
        "successors = setmetatable({}, {__mode = 'k'}) first = {}",
        "local last = first for i = 1, 100 do successors[last] = {} last = successors[last] end"
        " last = nil",
        "successors",
    ),
    "weak keys that are strings": (
        "sessions = setmetatable({}, {__mode = 'k'})",
        "for i = 1, 100 do local key = 'user' .. i sessions[key] = {key = key} end",
        "sessions",
    ),
    "a linked list": (
        "editor = {} function edit(text) editor.undo = {text = text, previous = editor.undo} end",
        "for i = 1, 300 do edit('change ' .. i) end",
        "editor.undo",
    ),
    "a chain of closures": (
        "function hook() local old = on_tick on_tick = function() return old and old() end end",
        "for i = 1, 100 do hook() end",
        "on_tick",
    ),
    "a field of each of many": (
        "users = {} for i = 1, 60 do users[i] = {history = {}} end",
        "for n = 1, 5 do for _, user in ipairs(users) do user.history[n] = {n} end end",
        "users",
    ),
    "accidental globals": ("", "for i = 1, 200 do _G['item' .. i] = {i} end", "_G"),
    "code": (
        "rules = {}",
        "for i = 1, 50 do rules[i] = load('return function(x) return x + ' .. i .. ' end')() end",
        "rules",
    ),
    "Penlight's memoize": (
        FIND_PENLIGHT + "utils = require 'pl.utils'",
        "for i = 1, 100 do utils.string_lambda('|x| x + ' .. i) end",
        "upvalue cache of utils.string_lambda",
    ),
}

SOUND = {
    "garbage": ("", "for i = 1, 2000 do local t = {i, 'text' .. i} t.self = t end"),
    "handlers that are removed": (
        BUS + "open_window(0)",
        "for i = 1, 200 do open_window(i) end for i = 1, 200 do bus:off('resize') end",
    ),
    "a bounded cache": (LRU, "for i = 2000, 2500 do remember('key' .. i) end"),
    "weak values": (
        "cache = setmetatable({}, {__mode = 'v'})",
        "for i = 1, 300 do cache['key' .. i] = {i} cache[{}] = {} end",
    ),
    "weak keys that only their own values hold": (
        "notes = setmetatable({}, {__mode = 'k'})",
        "for i = 1, 300 do local key = {} notes[key] = {about = key} end",
    ),
    "finished and abandoned coroutines": (
        "",
        "for i = 1, 50 do local step = coroutine.wrap(function() coroutine.yield({}) end)"
        " step() if i % 2 == 0 then step() end end",
    ),
    "finalizers that wait": (
        "Handle = {__gc = function() end}",
        "for i = 1, 2000 do setmetatable({('x'):rep(100)}, Handle) end",
    ),
    "a replaced buffer": (
        "function render(n) frame = {} for i = 1, 100 do frame[i] = {n, i} end end render(0)",
        "for n = 1, 20 do render(n) end",
    ),
    "a pool": (
        "pool = {} for i = 1, 20 do pool[i] = {x = 0} end",
        "for i = 1, 500 do local one = table.remove(pool) one.x = i table.insert(pool, 1, one) end",
    ),
    "deep recursion": (
        "function depth(n) return n > 0 and 1 + depth(n - 1) or 0 end",
        "depth(5000);",
    ),
    "a whole program": (
        "",
        BUS + "for i = 1, 200 do open_window(i) bus:off('resize') end",
    ),
    "Penlight's lists": (
        FIND_PENLIGHT + "List = require 'pl.List' List.range(1, 3):map(tostring):join(',');",
        "for i = 1, 50 do local text = List.range(1, 20):map(tostring):join(',') end",
    ),
}
