local t = {"a", "b", "c"}
table.insert(t, "d"); table.insert(t, 1, "z"); table.insert(t, 6, "e")
print(table.concat(t), table.remove(t), table.remove(t, 1), table.remove(t, 5), table.concat(t, ",", 2, 3))
print(table.concat(table.move(t, 1, 3, 2)), table.concat(table.move(t, 2, 4, 1)))
print(table.unpack({1, 2}, 0, 3))
print(table.pack(nil, nil).n, table.remove({}), table.concat{1, 2.5, "x"})
print(pcall(table.insert, t, 9, 1))
print(pcall(table.insert, t))
print(pcall(table.concat, {1, {}}))
print(pcall(table.unpack, {}, 1, 1e7))
print(pcall(table.unpack, 5))
print(pcall(table.concat, "text"))
if table.create then print(#table.create(9, 9), pcall(table.create, -1)) end

local items = {3, 1, 2}
local logged = setmetatable({}, {
  __len = function() return #items end,
  __index = function(_, i) io.write("get", i, " "); return items[i] end,
  __newindex = function(_, i, v) io.write("set", i, " "); items[i] = v end,
})
table.insert(logged, 1, 4)
print(table.remove(logged, 2))
print(table.concat(logged, ","))
