-- Finds the cheapest routes over rough ground, by A* with a binary heap.
local size = 16

local Heap = {}
Heap.__index = Heap

function Heap.new(before) return setmetatable({items = {}, before = before}, Heap) end
function Heap:is_empty() return #self.items == 0 end

function Heap:push(item)
  local items = self.items
  table.insert(items, item)
  local i = #items
  while i > 1 and self.before(items[i], items[i // 2]) do
    items[i], items[i // 2] = items[i // 2], items[i]
    i = i // 2
  end
end

function Heap:pop()
  local items = self.items
  items[1], items[#items] = items[#items], items[1]
  local top, i = table.remove(items), 1
  while true do
    local best = i
    for child = 2 * i, math.min(2 * i + 1, #items) do
      if self.before(items[child], items[best]) then best = child end
    end
    if best == i then return top end
    items[i], items[best] = items[best], items[i]
    i = best
  end
end

local SIDE <const> = 30
local COSTS = {["."] = 1, [","] = 2, ["~"] = 5}
local DIRECTIONS = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}}

local function key(x, y) return x .. ":" .. y end

local function make_map(seed)
  local map = {}
  for y = 1, SIDE do
    for x = 1, SIDE do
      seed = seed * 48271 % 2147483647
      local pick = seed % 9 + 1
      map[key(x, y)] = {x = x, y = y, ground = ("....,,~~#"):sub(pick, pick)}
    end
  end
  return map
end

local function find_route(map, from, to)
  local open = Heap.new(function(a, b) return a.estimate < b.estimate end)
  local cost, came_from = {[from] = 0}, {}
  open:push({tile = from, estimate = 0})
  while not open:is_empty() do
    local tile = open:pop().tile
    if tile == to then
      local route = {}
      while tile do
        table.insert(route, 1, tile)
        tile = came_from[tile]
      end
      return route, cost[to]
    end
    for _, direction in ipairs(DIRECTIONS) do
      local neighbour = map[key(tile.x + direction[1], tile.y + direction[2])]
      if not neighbour or not COSTS[neighbour.ground] then goto continue end
      local through = cost[tile] + COSTS[neighbour.ground]
      if through < (cost[neighbour] or math.huge) then
        cost[neighbour], came_from[neighbour] = through, tile
        local remaining = math.abs(to.x - neighbour.x) + math.abs(to.y - neighbour.y)
        open:push({tile = neighbour, estimate = through + remaining})
      end
      ::continue::
    end
  end
  return nil, "no route"
end

local total = 0
for round = 1, size do
  local map = make_map(round)
  local route, cost = find_route(map, map[key(2, 2)], map[key(SIDE - 1, SIDE - 1)])
  total = total + (route and #route * 1000 + cost or #cost)
end
return total
