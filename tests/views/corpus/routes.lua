-- Shortest routes between towns.
local towns = {}
local function town(name)
  towns[name] = towns[name] or {name = name, roads = {}}
  return towns[name]
end
local function road(a, b, length)
  town(a).roads[town(b)] = length
  town(b).roads[town(a)] = length
end
road("A", "B", 7); road("A", "C", 9); road("A", "F", 14); road("B", "C", 10)
road("B", "D", 15); road("C", "D", 11); road("C", "F", 2); road("D", "E", 6); road("E", "F", 9)
local function distances(start)
  local best, done = {[start] = 0}, {}
  while true do
    local nearest
    for place, far in pairs(best) do
      if not done[place] and (not nearest or far < best[nearest]) then nearest = place end
    end
    if not nearest then return best end
    done[nearest] = true
    for place, length in pairs(nearest.roads) do
      best[place] = math.min(best[place] or math.huge, best[nearest] + length)
    end
  end
end
local from_a = distances(towns.A)
print(from_a[towns.E])
