-- Permutations from a generator.
local function permute(items, n)
  if n <= 1 then return coroutine.yield(items) end
  for i = 1, n do
    items[n], items[i] = items[i], items[n]
    permute(items, n - 1)
    items[n], items[i] = items[i], items[n]
  end
end
local function permutations(items)
  return coroutine.wrap(function() permute(items, #items) end)
end
local letters = {"a", "b", "c", "d"}
local upcoming = permutations(letters)
local seen = {}
for i = 1, 5 do
  seen[i] = table.concat(upcoming())
end
print(table.concat(seen, " "))
print(#letters)
