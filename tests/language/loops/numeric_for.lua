local function run(...)
  local first, last, step = ...
  local seen = {}
  print(select(2, pcall(function()
    for i = first, last, step do seen[#seen + 1] = i end
  end)) or table.concat(seen, " "))
end
run(1, 3, 1); run(3, 1, -1); run(1, 0, 1); run(1, 2.5, 1); run(1, 2, 0.5); run(1.0, 2, 1)
run(math.maxinteger - 1, math.huge, 1); run(math.mininteger + 1, math.mininteger, -1)
run(1, math.maxinteger, math.maxinteger); run(1, 0 / 0, 1)
run(1, 2, 0); run("x", 2, 1); run(1, {}, 1); run(1, 2, nil)
local limit = 2
for i = 1, limit do limit = 10; print(i) end
