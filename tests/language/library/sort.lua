-- Equal elements end up in the same order as in real Lua.
local people = {}
for i = 1, 40 do people[i] = {id = i, age = i * 7 % 5} end
table.sort(people, function(a, b) return a.age < b.age end)
for i, person in ipairs(people) do people[i] = person.id end
print(table.concat(people, " "))
local numbers = {2, 1.0, 0.0, 1, -0.0, 2.0, 0, 1}
table.sort(numbers)
print(table.concat(numbers, " "))
print(pcall(table.sort, {1, 2, 3, 4, 5}, function() return true end))
print(pcall(table.sort, {1, "a", 2}))
print(pcall(table.sort, {1, 2}, "not a function"))
