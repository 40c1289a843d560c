-- Changes a small heap at random, in every way that needs a write barrier.
local seed, rounds, between = ...
math.randomseed(seed)
local random = math.random
local pool, weak_modes = {}, {"k", "v", "kv"}

local function pick() return pool[random(12)] end
local function keep(value) pool[random(12)] = value end
local function pick_a(kind)
  for _ = 1, 6 do
    local value = pick()
    if type(value) == kind then return value end
  end
end
local function a_table() return pick_a("table") or {} end

local function cell(value)
  return function(new) local old = value; value = new or old; return old end
end

local function worker(held)
  keep(function(new) held = new or held; return held end)
  while true do
    local own <close> = setmetatable({held}, {__close = keep})
    held = coroutine.yield(own) or {}
    if random(8) == 1 then error(held) end
  end
end

local changes = {
  function() keep({}) end,
  function() keep({pick(), pick(), name = pick(), {}}) end,
  function() keep(nil) end,
  function() a_table()[random(4)] = pick() end,
  function() a_table()[random(4)] = {} end,
  function() a_table().name = {pick()} end,
  function() a_table()[pick() or {}] = {pick()} end,
  function() a_table()[{}] = pick() end,
  function() local _, value = next(a_table()); keep(value) end,
  function() local key = next(a_table()); keep(key) end,
  function() local t = a_table(); t[next(t) or 1] = nil end,
  function() table.insert(a_table(), 1, {}) end,
  function() table.move({{}, {}}, 1, 2, 1, a_table()) end,
  function() rawset(a_table(), "raw", {}) end,
  function() setmetatable(a_table(), {pick()}) end,
  function() setmetatable(a_table(), {__mode = weak_modes[random(3)]}) end,
  function() setmetatable({pick()}, {__gc = random(2) == 1 and keep or function() end}) end,
  function() keep(cell(pick())) end,
  function() keep((pick_a("function") or cell())({})) end,
  function() local f = pick_a("function"); if f then debug.setupvalue(f, 1, {}) end end,
  function() local f = pick_a("function"); if f then debug.upvaluejoin(f, 1, cell({}), 1) end end,
  function() keep(coroutine.create(worker)) end,
  function() local co = pick_a("thread"); if co then coroutine.resume(co, {pick()}) end end,
  function() local co = pick_a("thread"); if co then coroutine.resume(co, {pick()}) end end,
  function() local co = pick_a("thread"); if co then coroutine.close(co) end end,
  function() local late; keep(function() return late end); between(); late = {}; between() end,
  function() keep({between(), {}, first = {}, between(), second = {}}) end,
}

for _ = 1, rounds do
  changes[random(#changes)]()
  between()
end
