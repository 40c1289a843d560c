-- Sorting: table.sort on numbers, strings and records, and a merge sort written in Lua.
local size = 20

local seed = 7
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local function merge_sort(list)
  if #list < 2 then return list end
  local left, right = {}, {}
  for i, value in ipairs(list) do
    table.insert(i <= #list // 2 and left or right, value)
  end
  left, right = merge_sort(left), merge_sort(right)
  local merged, i, j = {}, 1, 1
  while i <= #left or j <= #right do
    if j > #right or (i <= #left and left[i] <= right[j]) then
      merged[#merged + 1], i = left[i], i + 1
    else
      merged[#merged + 1], j = right[j], j + 1
    end
  end
  return merged
end

local total = 0
for _ = 1, size do
  local numbers, words, people, few = {}, {}, {}, {}
  for i = 1, 1000 do
    numbers[i] = random(1000000)
    words[i] = "w" .. random(100000)
    people[i] = {age = random(90), id = i}
  end
  for i = 1, 300 do few[i] = random(1000) end
  table.sort(numbers)
  table.sort(words)
  table.sort(people, function(a, b)
    if a.age ~= b.age then return a.age > b.age end
    return a.id < b.id
  end)
  total = total + numbers[500] + #words[10] + people[77].id + merge_sort(few)[100]
end
return total
