-- The debug library may change a function from any Lua code that one of its instructions runs.
local replacement
local function change()
  for level = 2, 4 do
    for number = 1, 9 do
      if debug.getlocal(level, number) == "x" then
        debug.setlocal(level, number, replacement)
        return 0
      end
    end
  end
end
local meta = {}
for event in ("index newindex add sub mul mod pow unm band shl bnot len concat eq lt le"):gmatch("%a+") do
  meta["__" .. event] = change
end
local a, b = setmetatable({}, meta), setmetatable({}, meta)
local function once(_, done) change() if not done then return true end end
local function never() change() end

for _, statement in ipairs{
  "local _ = a.k", "local _ = a[i]", "local _ = a.k + 1", "a.k = 1", "a[i] = 1", "local _ = a + 1",
  "local _ = a - 0", "local _ = a * b", "local _ = a % 2", "local _ = a ^ 2", "local _ = -a",
  "local _ = a & 1", "local _ = a << i", "local _ = ~a", "local _ = #a", "local _ = a .. 'x'",
  "if a == b then io.write('yes ') end", "if a ~= b then io.write('no ') end",
  "if a < b then io.write('yes ') end", "if not (a <= 1) then io.write('no ') end",
  "for _ in once do io.write(x + 1, ' ') end", "for _ in never do end",
  "for _ in ipairs(a) do io.write(x + 1, ' ') break end",
} do
  for _, value in ipairs{math.maxinteger, "10", 0.5} do
    replacement = value
    local source = "local a, b, once, never = ... local x = 1 for i = 1, 1 do %s print(x + 1) end"
    load(source:format(statement))(a, b, once, never)
  end
end

-- From a finalizer, which any allocation may run.
for _, statement in ipairs{"local _ = {}", "local _ = function() return i end", "local _ = i .. ''"} do
  replacement = "10"
  local source = [[local change, x = ..., 1
    setmetatable({}, {__gc = change})
    for i = 1, 1e6 do %s if x ~= 1 then return x + 1 end end]]
  print(load(source:format(statement))(change))
end

-- A hook that a metamethod sets takes hold at the next line.
local lines = {}
local hooking = setmetatable({}, {__index = function()
  debug.sethook(function(_, line) lines[line] = true end, "l")
end})
local first = debug.getinfo(1, "l").currentline
for i = 1, 1 do
  local _ = hooking.k
  local one = i
  local two = one + 1
end
debug.sethook()
print(lines[first + 3], lines[first + 4])

-- A table that its constructor is still filling.
local function tamper()
  for number = 1, 30 do
    local name, value = debug.getlocal(2, number)
    if name == "(temporary)" and type(value) == "table" then
      setmetatable(value, {__newindex = function(_, key) print("new", key) end})
      return 0
    end
  end
end
local function build() for _ = 1, 1 do return {first = tamper(), second = 2} end end
print(next(build()))

-- The value that is closed is the one that the variable has by then.
local function closer(name) return setmetatable({}, {__close = function() print(name) end}) end
local shared = closer("shared")
local function guarded(fails)
  for _ = 1, 1 do
    local x <close> = shared
    local y <close> = shared
    change()
    if fails then error("failed", 0) end
  end
end
replacement = closer("replacement")
print(pcall(guarded))
print(pcall(guarded, true))
replacement = nil
print(pcall(guarded))
