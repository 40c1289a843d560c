-- Areas are remembered for as long as their shapes live, and files say when they are let go.
local function memo(f)
  local cache = setmetatable({}, {__mode = "k"})
  return function(k)
    local v = cache[k]
    if v == nil then v = f(k); cache[k] = v end
    return v
  end
end
local area = memo(function(s) return {value = s.w * s.h, shape = s} end)

local File = {__gc = function(f) print("closing", f.name) end}
local function open(name)
  return setmetatable({name = name}, File)
end

local keep = {w = 2, h = 3}
area(keep)
area{w = 1, h = 1}
open("tmp1")
local log = open("log")
