-- Young objects stored into old ones survive, whichever way they were stored.
for _, mode in ipairs{"incremental", "generational"} do
  collectgarbage(mode)
  local watched = setmetatable({}, {__mode = "v"})
  local old, list, moved, boxed = {}, {1, 2, 3, 4}, {1, 2}, nil
  local function store(value) boxed = value end
  collectgarbage()
  for round = 1, 8 do
    local function kept(slot) local value = {round}; watched[slot] = value; return value end
    old.field = kept(1)
    store(kept(2))
    setmetatable(old, kept(3))
    table.insert(list, kept(4))
    table.insert(list, 1, kept(5))
    table.move({kept(6), kept(7)}, 1, 2, 1, moved)
    collectgarbage("step")
    collectgarbage("step")
    for slot = 1, 7 do assert(watched[slot][1] == round) end
  end
  print(mode, #list, boxed[1], moved[2][1])
end
