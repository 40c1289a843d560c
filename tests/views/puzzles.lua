-- A notebook of puzzles. Each line of dashes starts a cell.
local List = require "pl.List"
local stringx = require "pl.stringx"
local json = require "dkjson"
---
local input = [[
1000
2000

4000

5000
6000]]
local function groups(text) return List(stringx.split(text, "\n\n")) end
---
local function total(group) return List(stringx.split(group)):map(tonumber):reduce("+") end
local totals = groups(input):map(total)
print(totals:minmax())
---
local SCORES = {X = 1, Y = 2, Z = 3}
local function score(line) return SCORES[line:sub(3, 3)] end
List {"A Y", "B X", "C Z"}:map(score)
---
local Set = require "pl.Set"
local function letters(text) return Set(List(text)) end
print(Set.len(letters("vJrwpWtw") * letters("hcsFMMfp")))
---
local class = require "pl.class"
local Stack = class()
function Stack:_init() self.items = List() end
function Stack:push(item) self.items:append(item) end
function Stack:pop() return self.items:pop() end
---
local stacks = {Stack(), Stack()}
local function move(from, to) stacks[to]:push(stacks[from]:pop()) end
stacks[1]:push("Z"); stacks[1]:push("N")
---
move(1, 2)
print(json.encode(stacks[2].items))
---
local packets = json.decode("[[1,[2,3]],[[1],4],[9],[]]")
local function depth(packet)
  if type(packet) ~= "table" then return 0 end
  local most = 0
  for _, part in ipairs(packet) do most = math.max(most, depth(part)) end
  return most + 1
end
---
local function sorted_by(list, key)
  table.sort(list, function(a, b) return key(a) < key(b) end)
  return list
end
print(json.encode(sorted_by(packets, depth)))
---
local known = {}
local function paths(n)
  if n < 2 then return 1 end
  known[n] = known[n] or paths(n - 1) + paths(n - 2)
  return known[n]
end
print(paths(30))
---
print(paths(40) .. nil)
---
local slow_square = require("pl.utils").memoize(function(n) return n * n end)
local seen = {}
for i = 1, 3000 do seen[i % 7] = List {slow_square(i % 10)} end
collectgarbage()
---
require("pl.pretty").dump {part1 = totals[1], part2 = paths(10)}
